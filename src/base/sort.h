/* Sorting numbers, and ranking things by a number. No value or key may be NaN. */
#ifndef OCK_BASE_SORT_H
#define OCK_BASE_SORT_H

#include <stddef.h>

/* Orders two doubles, for bsearch. */
int ock_compare_numbers(const void *left, const void *right);

void ock_sort_ascending(size_t count, double *values);
void ock_sort_descending(size_t count, double *values);

/* The value with this index in ascending order. It reorders the values, in O(count) on average. */
double ock_select(size_t count, double *values, size_t index);

typedef struct {
    double key;
    size_t index;
} ock_keyed;

/* By ascending key, and then by index. Negate the keys to put the largest first. */
void ock_sort_keyed(size_t count, ock_keyed *items);

#endif
