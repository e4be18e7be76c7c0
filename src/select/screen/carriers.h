/* The carriers of a rare column: the few rows that differ from its commonest value. They hardly
 * move the kept columns' coefficients, so the column's slope is nearly that of these rows alone. */
#ifndef OCK_SELECT_SCREEN_CARRIERS_H
#define OCK_SELECT_SCREEN_CARRIERS_H

#include "select/screen/null.h"

typedef struct {
    size_t count;      /* 0 if the column is not rare */
    size_t *positions; /* with room for ock_most_carriers, as has the next */
    double *excesses;  /* over... */
    double origin;     /* ...the commonest value */
} ock_carriers;

size_t ock_most_carriers(const ock_null *null);

/* The arena records a failure. */
ock_carriers ock_carriers_make(const ock_null *null, ock_arena *arena);

/* From a column by position. The null model is logistic, here and below. O(n). */
void ock_carriers_find(const ock_null *null, const double *values, ock_carriers *carriers);

/* Whether the likelihood rises for ever with the slope. */
bool ock_carriers_separate(const ock_null *null, const ock_carriers *carriers);

/* The slope on top of the null model's predictor, and its standard error: Firth's if the carriers
 * separate the classes. O(carriers). */
double ock_carriers_slope(const ock_null *null, const ock_carriers *carriers, double *se);

/* Gives a variant whose carriers separate the classes that slope as its estimate, if the score test
 * supplies the p-value and the rows are many (Mbatchou et al. 2021). Returns whether it did. */
bool ock_estimate_by_carriers(const ock_null *null, const ock_carriers *carriers, ock_test *test);

#endif
