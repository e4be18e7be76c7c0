/* Lasso paths, and their optimality conditions worked out plainly. */
#ifndef TEST_LASSO_H
#define TEST_LASSO_H

#include "select/lasso.h"
#include "support/problem.h"

/* The default grid, and one of 25 values. */
extern const ock_lasso_settings default_lasso, brief_lasso;

/* The seed picks one of five shapes, the family and whether rows are weighted. */
problem *seeded_problem(uint64_t seed, double correlation, ock_arena *arena);

void fit_lasso(ock_lasso_settings settings, const ock_sample *sample, const ock_path *guide,
               ock_path *path);

/* Column j's weighted product with the residuals, after standardising, and its deviation. */
double plain_gradient(const problem *made, size_t j, const double *residuals, double *spread);

/* Of the optimality conditions, over λ. */
double worst_violation(const problem *made, const ock_model *model, double alpha);

void assert_optimal(const problem *made, const ock_path *path, double alpha);

#endif
