/* A least-squares problem that stands for the loss near one fitted model. For a linear model it is
 * the loss itself; for others it is the problem of one step of reweighted least squares. */
#ifndef OCK_SELECT_SUBSET_QUADRATIC_H
#define OCK_SELECT_SUBSET_QUADRATIC_H

#include "select/subset/problem.h"

/* Products of centred columns, by dataset column. The response is column `problem->width`. */
typedef struct ock_quadratic {
    const ock_subset_problem *problem;
    size_t size;
    const size_t *columns; /* of the model */
    double *products;      /* column-major, size by width + 1: the model's columns with all */
    double *responses;     /* each column with the response */
    double **blocks;       /* by term: its columns with each other, in the upper triangle */
    double **cache;        /* by column, width + 1: NULL, or products that hold for every model */
    double work;           /* nanoseconds so far */
    void *state;           /* NULL, or what the kind of node keeps from model to model */
    ock_arena *arena;      /* which lasts as long as the quadratic */
} ock_quadratic;

/* Fills in the products, responses and blocks. `fit` is the model's, unless the loss is linear. */
typedef ock_status ock_expander(ock_quadratic *quadratic, const ock_model *fit, ock_error *error);

ock_expander ock_expand_linear, ock_expand_glm;
/* For several classes. It predicts additions alone, and those roughly. */
ock_expander ock_expand_classes;

#endif
