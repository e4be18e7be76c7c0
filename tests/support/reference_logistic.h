/* Logistic regression that shares no code with the product: slow, and hard to mislead. */
#ifndef TEST_REFERENCE_LOGISTIC_H
#define TEST_REFERENCE_LOGISTIC_H

#include <stddef.h>

enum { REFERENCE_COLUMNS = 5 };

typedef struct {
    size_t rows;
    double *x[REFERENCE_COLUMNS], *y, *w;
} logistic_data;

typedef struct {
    double deviance;
    double beta[REFERENCE_COLUMNS + 1]; /* the intercept, and then a slope for each column */
} reference_fit;

/* The fit of the columns whose bits are set in `mask`, from a start that has no others. */
reference_fit fit_reference(const logistic_data *data, unsigned mask, reference_fit start);

/* Half the deviance's downhill gradient at `beta`. */
void reference_score(const logistic_data *data, const double *beta, double *score);

#endif
