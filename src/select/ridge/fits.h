/* The solutions of a ridge problem for several λ, and how good they are. */
#ifndef OCK_SELECT_RIDGE_FITS_H
#define OCK_SELECT_RIDGE_FITS_H

#include "base/names.h"
#include "model/path.h"
#include "select/ridge/problem.h"

typedef struct {
    double df, loss, kkt;
    double theta; /* the family's shape; 0 if it has none */
    unsigned flags;
} ock_ridge_fit;

typedef struct {
    ock_numbers lambdas;  /* descending and positive */
    ock_ridge_fit *each;  /* by λ */
    double *coefficients; /* a column of [γ; θ; level] for each λ */
} ock_ridge_fits;

/* With coefficients of 0. */
ock_status ock_ridge_fits_make(const ock_ridge_problem *problem, ock_numbers lambdas,
                               ock_arena *arena, ock_ridge_fits *fits, ock_error *error);

/* Each fit's loss on the rows that the problem's sample leaves out. */
ock_status ock_ridge_losses(const ock_ridge_problem *problem, const ock_ridge_fits *fits,
                            const ock_sample *sample, double *losses, ock_error *error);

/* Sets each fit's loss and kkt from the data, independently of how it was solved. */
ock_status ock_ridge_check(const ock_ridge_problem *problem, ock_ridge_fits *fits,
                           ock_error *error);

/* Sets the kkt of a model that was fitted without a penalty, taking λ as 1 for its unit. */
ock_status ock_ridge_check_unpenalised(const ock_ridge_problem *problem, ock_model *model,
                                       ock_error *error);

void ock_ridge_fits_pack(const ock_ridge_problem *problem, const ock_ridge_fits *fits,
                         ock_buffer *buffer);
/* Appends a model for each packed fit. */
ock_status ock_ridge_fits_append(const ock_ridge_problem *problem, ock_numbers lambdas,
                                 ock_reader *packed, ock_path *path, ock_error *error);

/* The same pair, for a receiver that does not have the problem. */
void ock_ridge_fits_export(const ock_ridge_problem *problem, const ock_ridge_fits *fits,
                           ock_buffer *buffer);
ock_status ock_ridge_fits_import(ock_numbers lambdas, ock_reader *packed, ock_path *path,
                                 ock_error *error);

#endif
