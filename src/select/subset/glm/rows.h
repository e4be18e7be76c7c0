/* The working copy of a sample, on which trials and local search work. */
#ifndef OCK_SELECT_SUBSET_GLM_ROWS_H
#define OCK_SELECT_SUBSET_GLM_ROWS_H

#include "kernel/logit.h"
#include "model/least_squares.h"

/* The slot of a column that has been merged with others, and so cannot be dropped by itself. */
#define OCK_MERGED 0

typedef struct {
    size_t count, stride;
    double *values; /* the working columns, by slot, each padded with zeros */
    /* Unless this is NULL, only the first is held, and others are standardised when they are used.
     */
    const ock_sample *sample;
    const double *centres, *scales;
    ock_family family;
    ock_targets targets;
    bool logistic;              /* the response is binary, with no offset, and these two are set: */
    double *response, *weights; /* `weights` may be NULL */
    size_t *slots;              /* by dataset column */
    size_t fixed;               /* the first slots are in every fit: a 1, then what was merged */
    double weight, null_level, null_loss;
    double shift;          /* as in the problem */
    double null_curvature; /* summed over the rows, unless `logistic` */
    double blur;           /* the share by which rounding may have moved a deviance */
} ock_working_rows;

/* Lays out `count` rows of `width` dataset columns in `memory`, which is zeroed and aligned. */
size_t ock_working_rows_bytes(size_t count, size_t width);
ock_working_rows *ock_working_rows_lay_out(void *memory, size_t count, size_t width, bool weighted);

/* Sets the weight and the null model, from the response. */
void ock_working_rows_fit_null(ock_working_rows *rows);

/* All rows and columns, standardised. `factor` is that of all columns; they are copied if it has a
 * triangle. NULL if memory has run out.
 */
const ock_working_rows *ock_working_rows_of(const ock_sample *sample, const ock_factor *factor,
                                            double shift, ock_arena *arena);

/* The family's `evaluate`, with the search's shift. */
static inline double ock_working_rows_evaluate(const ock_working_rows *rows, const double *linear,
                                               double *residuals, double *curvatures)
{
    if (rows->logistic)
        return OCK_ISA_PICK(ock_logit)(rows->count, linear, rows->response, rows->weights,
                                       residuals, curvatures);
    return rows->family->evaluate(&rows->targets, linear, residuals, curvatures) + rows->shift;
}

/* Sets the linear predictors to a level plus the offset. */
void ock_working_rows_level(const ock_working_rows *rows, double level, double *linear);

static inline double *ock_working_rows_column(const ock_working_rows *rows, size_t slot)
{
    return rows->values + slot * rows->stride;
}

#endif
