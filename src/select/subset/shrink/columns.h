/* The columns of a ridge problem, as all threads share them and as one thread multiplies by them.
 */
#ifndef OCK_SELECT_SUBSET_SHRINK_COLUMNS_H
#define OCK_SELECT_SUBSET_SHRINK_COLUMNS_H

#include "columns/quantised.h"
#include "columns/view.h"

/* loss + penalty · Σ β², over the standardised columns that are not in a kept term. Immutable. */
typedef struct ock_shrunken {
    const ock_sample *sample;
    ock_targets targets; /* a quadratic loss's response is centred, about... */
    double level;        /* ...this */
    double squares;      /* of the response, about its mean */
    double weight, penalty;
    double unit, shift;       /* the search's loss is objective / unit + shift */
    double rounding;          /* the most that this can change a bound on the objective */
    double *centres, *scales; /* as in a view */
    ock_column_list kept;     /* the unpenalised columns that are not aliased */
    bool separated;           /* they have no finite estimates */
    const ock_quantised_columns *quantised; /* or NULL */
    double product_work;                    /* nanoseconds for a typical column times a vector */
    double least_correlation;               /* of a column with its neighbours */
} ock_shrunken;

/* Fills in all but `unit`, `shift`, `kept` and `separated`. `rows` is the number that the columns'
 * correlations were measured on. O(n p). */
ock_status ock_shrunken_of(const ock_sample *sample, double lambda, size_t rows, int threads,
                           ock_arena *arena, ock_shrunken *shrunken, ock_error *error);

/* `data` is the problem's, or holds some of its columns. */
static inline double ock_penalty_of(const ock_shrunken *shrunken, const ock_dataset *data,
                                    size_t column)
{
    return data->terms[data->columns[column].term].keep ? 0 : shrunken->penalty;
}

enum { OCK_MOST_NEIGHBOURS = 32 };

/* The other columns that are clearly correlated with one, the closest first. */
typedef struct {
    size_t count;
    size_t columns[OCK_MOST_NEIGHBOURS];
    bool is_copy[OCK_MOST_NEIGHBOURS]; /* standardised, it is the same but for its sign */
} ock_correlated;

/* One thread's access to the columns. It must not be moved. */
typedef struct {
    const ock_shrunken *shrunken;
    ock_column_view view;
    ock_dot_bounds bounds;
    ock_column_list varying;           /* the columns that are not constant */
    const ock_correlated **neighbours; /* by column; NULL until they are asked for */
    double *vector, *other;            /* scratch, by row... */
    double *products;                  /* ...and by column */
    double work;                       /* nanoseconds so far */
} ock_shrink_columns;

/* The arena must last, and records any later failure. */
ock_status ock_shrink_columns_open(const ock_shrunken *shrunken, ock_arena *arena,
                                   ock_shrink_columns *self, ock_error *error);

/* Sets sizes[i] to |column i · residuals|, or to an upper bound that is close to it. */
void ock_bound_products(ock_shrink_columns *self, ock_column_list list, double *residuals,
                        double *sizes);

/* The first call for a column takes a pass over all. */
const ock_correlated *ock_correlated_with(ock_shrink_columns *self, size_t column);

#endif
