/* A sample's columns and response as centred, weighted vectors of length 1 (0 if constant). They
 * are those of a triangular factor, or are formed from the data whenever they are needed. */
#ifndef OCK_SELECT_STEP_NORMALISED_COLUMNS_H
#define OCK_SELECT_STEP_NORMALISED_COLUMNS_H

#include "columns/pass.h"
#include "model/least_squares.h"

typedef struct {
    const ock_sample *sample;
    size_t height, width; /* the response is column `width` */
    double *centres, *lengths;
    double weight;
    ock_factor factor; /* its `r` is NULL unless the rows are compressed */
    int team;          /* for products with it */

    /* Where they are not: */
    const double *roots; /* of the weights */
    ock_column_pass *pass;
    double *several; /* scratch for ock_normalised_cross; NULL where that would not pay */
} ock_normalised;

ock_status ock_normalised_of(const ock_sample *sample, bool compress, int threads, ock_arena *arena,
                             ock_normalised *normalised, ock_error *error);

void ock_normalised_read(const ock_normalised *normalised, size_t column, double *vector);

/* Removes the part along the constant that rounding has left in a vector. */
void ock_normalised_centre(const ock_normalised *normalised, double *vector);

/* The product of a centred vector with each column but the response. O(height width). */
void ock_normalised_products(const ock_normalised *normalised, const double *vector,
                             double *products);

/* The same for each of OCK_PASS_VECTORS normalised columns, `width` apart, in one pass over the
 * data. */
void ock_normalised_cross(const ock_normalised *normalised, const size_t *columns,
                          double *products);

#endif
