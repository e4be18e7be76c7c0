/* A sample: rows of a dataset, with weights. The training rows, a fold and a bootstrap draw are
 * all samples. A "position" counts within the sample, a "row" within the dataset. */
#ifndef OCK_DATA_SAMPLE_H
#define OCK_DATA_SAMPLE_H

#include "data/dataset.h"
#include "kernel/packed.h"

typedef struct {
    const ock_dataset *data;
    size_t count;
    const size_t *rows;    /* ascending, repeated in a bootstrap draw; NULL for 0 .. count-1 */
    const double *weights; /* by position, all positive; NULL for all 1 */
    const struct ock_gram *gram; /* its cross-products, if they are known already */
} ock_sample;

static inline size_t ock_sample_row(const ock_sample *sample, size_t position)
{
    return sample->rows ? sample->rows[position] : position;
}

static inline double ock_sample_weight(const ock_sample *sample, size_t position)
{
    return sample->weights ? sample->weights[position] : 1;
}

/* The column index that stands for the response. */
static inline size_t ock_response_column(const ock_sample *sample)
{
    return sample->data->column_count;
}

double ock_sample_total_weight(const ock_sample *sample);

/* A column's values at `count` positions from `start`: in place if possible, else in `scratch`. */
const double *ock_sample_read(const ock_sample *sample, size_t column, size_t start, size_t count,
                              double *scratch);

/* What the sample's models are fitted to, prepared by its family. The arena records a failure. */
ock_targets ock_sample_targets(const ock_sample *sample, ock_arena *arena);

/* A column's packed calls, by row, or NULL if it is not a genotype. See kernel/packed.h. */
const uint8_t *ock_sample_calls(const ock_sample *sample, size_t column);

/* The sample's rows as the packed kernels take them. A repeated row gets the sum of its weights. */
ock_status ock_sample_packed_rows(const ock_sample *sample, ock_arena *arena, ock_packed_rows *rows,
                                  ock_error *error);

static inline bool ock_has_nonzeros(const ock_dataset *data)
{
    return data->bank && data->bank->nonzeros;
}

/* A sparse column's entries, by row of the dataset. `rows` is NULL if it is not sparse, or has so
 * many entries that reading it at the sample's positions is about as quick. */
ock_nonzeros ock_sample_nonzeros(const ock_sample *sample, size_t column);

/* Finds a sample's positions from the dataset's rows, by which sparse columns go. */
typedef struct {
    const int32_t *first;  /* row r is at the positions first[r] .. first[r + 1] - 1 */
    const double *weights; /* their sum, by row */
    double total;
} ock_row_lookup;

/* Empty unless the dataset has sparse columns. The arena records a failure. O(rows). */
ock_row_lookup ock_row_lookup_of(const ock_sample *sample, ock_arena *arena);

/* O(entries). */
ock_moments ock_nonzeros_moments(ock_nonzeros entries, const ock_row_lookup *rows);

/* Some positions of some columns. */
typedef struct {
    size_t start, count;
    size_t width;
    const size_t *columns; /* NULL for the `width` columns from `first` */
    size_t first;
} ock_block;

static inline size_t ock_block_column(ock_block block, size_t index)
{
    return block.columns ? block.columns[index] : block.first + index;
}

/* The weighted moments of each column of a block that covers all positions. */
ock_status ock_sample_moments(const ock_sample *sample, ock_block block, int threads,
                              ock_moments *moments, ock_error *error);

/* Fills a column-major tile with (x - centres[i]) * scales[i] * factors[position - start] for the
 * block's i-th column, and 0 where x is missing. `scales` and `factors` may be NULL. */
void ock_sample_tile(const ock_sample *sample, ock_block block, const double *centres,
                     const double *scales, const double *factors, double *tile, size_t stride);

/* The square roots of the weights, as factors for a tile; NULL where there are no weights. */
const double *ock_sample_root_weights(const ock_sample *sample, ock_arena *arena);

/* The sample that holds position i of `whole` copies[i] times. */
ock_status ock_sample_take(const ock_sample *whole, const uint32_t *copies, ock_arena *arena,
                           ock_sample *part, ock_error *error);

#endif
