/* Cross-products in the making. The sums are taken about provisional centres and moved to the means
 * at the end, so the data is read once. */
#ifndef OCK_DATA_CROSS_H
#define OCK_DATA_CROSS_H

#include "data/gram.h"

enum { OCK_CROSS_ROWS = 256, OCK_CROSS_STRIDE = OCK_CROSS_ROWS + 8, OCK_CROSS_PANEL = 512 };

typedef struct {
    const ock_sample *sample;
    const double *roots; /* of the weights */
    ock_gram *gram; /* its means are the provisional centres, and its lower triangle the sums */
    double *sums;   /* of the weighted offsets from the centres */
    double *tile;   /* OCK_CROSS_ROWS rows of every column */
} ock_cross;

/* Takes the centres from a few rows. `gram` is allocated, and zero. */
ock_status ock_cross_start(const ock_sample *sample, ock_gram *gram, ock_arena *arena,
                           ock_cross *cross, ock_error *error);

/* Puts one column of the rows from `start` into the tile. */
void ock_cross_load(const ock_cross *cross, size_t start, size_t column);

/* Adds the loaded tile to the sums. */
void ock_cross_add(const ock_cross *cross, size_t start);

/* The same for the square of OCK_CROSS_PANEL columns whose corner is at (row, column). */
void ock_cross_add_square(const ock_cross *cross, size_t start, size_t row, size_t column);

/* Adds all rows. */
ock_status ock_cross_add_all(const ock_cross *cross, int threads, ock_error *error);

/* Moves to the means, and fills in the upper triangle. If the centres were so far off that digits
 * would be lost, the rows are first read again. */
ock_status ock_cross_finish(const ock_cross *cross, int threads, ock_error *error);

void ock_mirror_lower(size_t order, double *matrix);

/* Mirrors a sample's matrix, and clears the columns that are constant but for rounding. */
void ock_gram_complete(ock_gram *gram);

#endif
