/* A problem's columns and response, centred, weighted and scaled to length 1.
 *
 * They are those of a QR factor, unless that would cost more than it saves: among thousands of
 * columns that outnumber the rows, or are sparse or packed. The problem is then unfactored, and
 * multiplies by its columns in the form in which they are stored. */
#ifndef OCK_SELECT_SUBSET_COLUMNS_H
#define OCK_SELECT_SUBSET_COLUMNS_H

#include "columns/view.h"
#include "select/subset/problem.h"

typedef struct ock_unfactored {
    /* Every column is loaded. Local search uses this view; a tree takes ock_view_share of it. */
    ock_column_view view;
    bool dense;     /* the view holds a value for every row of every column */
    size_t *all;    /* 0, 1... up to the view's constant column */
    double *shares; /* by position: of the sample's weight */
    double *roots;  /* of the shares */
    double *response;
    double product_work; /* nanoseconds for one column's product with one of many vectors */
} ock_unfactored;

/* The first sets the problem's `factor` and `unfactored`, and the second its `correlations`. */
ock_status ock_subset_load_columns(ock_subset_problem *problem, int threads, ock_arena *arena,
                                   ock_error *error);

ock_status ock_subset_correlate(ock_subset_problem *problem, ock_arena *arena, ock_error *error);

/* The length of a column as a vector. */
static inline size_t ock_subset_height(const ock_subset_problem *problem)
{
    return problem->unfactored ? problem->sample->count : problem->factor.height;
}

/* The nanoseconds of one product of two columns, among many. */
static inline double ock_subset_product_work(const ock_subset_problem *problem)
{
    return problem->unfactored ? problem->unfactored->product_work
                               : (double)problem->factor.height / 16;
}

/* Room for vectors that lie end to end, as a view needs them. The arena records a failure. */
double *ock_subset_new_vectors(const ock_subset_problem *problem, size_t count, ock_arena *arena);

/* Writes a column, or with the problem's width the response. Any thread may call it. */
void ock_subset_read(const ock_subset_problem *problem, size_t column, double *vector);

/* Each column's product with a vector, which it may overwrite. */
void ock_subset_dots(const ock_subset_problem *problem, double *vector, double *products);

/* Sets, for each listed column, a row of its products with every column and then the response.
 * With a factor, `scratch` has room for the listed columns. Returns the nanoseconds of work. */
double ock_subset_products(const ock_subset_problem *problem, ock_column_list list, double *scratch,
                           double *rows);

/* As ock_factor_restrict. */
ock_status ock_subset_restrict(const ock_subset_problem *problem, const size_t *columns,
                               size_t count, ock_arena *arena, ock_factor *part, ock_error *error);

#endif
