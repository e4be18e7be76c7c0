/* Adding a number to a column's slope in every class changes no probability. These choose that
 * number as glmnet does, wherever the penalty leaves it free. */
#ifndef OCK_PENALTY_CLASSES_H
#define OCK_PENALTY_CLASSES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t classes, size;
    double *slopes; /* `size` for each class */
    const double *centres;
    double *levels; /* by class: the linear predictor at the centres */
} ock_class_slopes;

/* Makes an unpenalised column's slopes sum to 0. */
void ock_centre_at_mean(ock_class_slopes model, size_t index);

/* Makes their median 0. With an even number of classes a lasso is indifferent between the two
 * middle slopes. `scratch` has room for the classes. */
void ock_centre_at_median(ock_class_slopes model, size_t index, double *scratch);

/* Last, makes the intercepts sum to 0. */
void ock_centre_intercepts(ock_class_slopes model);

#endif
