#include "base/sort.h"

#include <stdlib.h>

int ock_compare_numbers(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static int descending(const void *left, const void *right)
{
    return -ock_compare_numbers(left, right);
}

static int by_key_and_index(const void *left, const void *right)
{
    const ock_keyed *a = left, *b = right;
    const int order = ock_compare_numbers(&a->key, &b->key);
    return order != 0 ? order : (a->index > b->index) - (a->index < b->index);
}

void ock_sort_ascending(size_t count, double *values)
{
    qsort(values, count, sizeof *values, ock_compare_numbers);
}

void ock_sort_descending(size_t count, double *values)
{
    qsort(values, count, sizeof *values, descending);
}

void ock_sort_keyed(size_t count, ock_keyed *items)
{
    qsort(items, count, sizeof *items, by_key_and_index);
}

/* Hoare's selection, as Wirth gives it. */
double ock_select(size_t count, double *values, size_t index)
{
    const ptrdiff_t wanted = (ptrdiff_t)index;
    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
        const double pivot = values[wanted];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (pivot < values[right])
                right--;
            if (left <= right) {
                const double moved = values[left];
                values[left++] = values[right];
                values[right--] = moved;
            }
        }
        low = right < wanted ? left : low;
        high = wanted < left ? right : high;
    }
    return values[index];
}
