/* How well a method estimates each slope: the performance measures of Morris, White and Crowther
 * (2019), with their Monte Carlo standard errors, in the tables `slopes` and `estimates`. */
#ifndef OCK_STUDY_SWEEP_SLOPES_H
#define OCK_STUDY_SWEEP_SLOPES_H

#include "study/sweep/sweep.h"
#include "table/spool.h"

/* Past this many rows, the table `slopes` is left out. */
enum { OCK_MOST_SLOPE_ROWS = 200000 };

/* The methods times the columns, summed over the cells. */
double ock_slope_rows(const ock_sweep *sweep);

/* A fit, as its replicate reported it. */
typedef struct {
    const ock_model *model;              /* NULL if it failed */
    const ock_slope_interval *intervals; /* by the model's slopes, or NULL */
    const size_t *hits;                  /* NULL, or what a screen selected, which may be more */
    size_t hit_count;
} ock_reported_fit;

/* Whether the model's i-th column has a slope other than 0, in any class. */
static inline bool ock_has_slope(const ock_model *model, size_t i)
{
    bool has = false;
    for (size_t k = 0; k < ock_predictors(model->classes); k++)
        has |= model->slopes[k * model->size + i] != 0;
    return has;
}

/* Zeroed, they are closed. */
typedef struct {
    ock_spool slopes, estimates; /* one that is not wanted has no table */
    const ock_population *population;
    size_t cell;
    struct ock_slope_tallies *tallies; /* of that cell: by method, then by column */
} ock_slope_tables;

/* `estimates` counts the columns of all the fits. */
ock_status ock_slope_tables_open(ock_slope_tables *tables, const ock_sweep *sweep, size_t estimates,
                                 ock_result *result, ock_error *error);
/* The arena records a failure. */
void ock_slope_tables_start_cell(ock_slope_tables *tables, const ock_population *population,
                                 size_t cell, size_t methods, ock_arena *arena);
ock_status ock_slope_tables_add(ock_slope_tables *tables, size_t replicate, size_t method,
                                const ock_reported_fit *fit, ock_error *error);
/* Copies a fit's rows, from `first`, of an earlier table `estimates`. */
ock_status ock_slope_tables_copy(ock_slope_tables *tables, size_t method, const ock_table *earlier,
                                 size_t first, ock_error *error);
/* A method's tallies; see saved.h. */
void ock_slope_tables_save(const ock_slope_tables *tables, size_t method, ock_buffer *saved);
void ock_slope_tables_load(ock_slope_tables *tables, size_t method, ock_reader *saved);
/* `fits` counts those that succeeded, and `tests` says whether the method gives intervals. */
ock_status ock_slope_tables_finish_method(ock_slope_tables *tables, size_t method, size_t fits,
                                          bool tests, ock_error *error);
ock_status ock_slope_tables_close(ock_slope_tables *tables, ock_error *error);
void ock_slope_tables_free(ock_slope_tables *tables);

enum { OCK_COVERAGE, OCK_INTERVAL_LENGTH, OCK_POWER, OCK_TYPE_1_ERROR, OCK_INTERVAL_MEASURES };

/* One fit's means over its slopes; NaN where there is nothing to average. A slope that is not in
 * the model is not rejected. */
void ock_measure_intervals(const ock_population *population, const ock_reported_fit *fit,
                           double *measures);

#endif
