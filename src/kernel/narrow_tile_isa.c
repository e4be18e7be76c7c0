#include "kernel/narrow_tile.h"

#include <string.h>

#include "kernel/quad.h"

enum { QUADS = 8, BAND = 4 * QUADS };

OCK_INLINE void solve_band(size_t rows, size_t order, const double *tile, size_t stride,
                           const double *root, const double *inverses, double *squares)
{
    ock_quad solved[OCK_NARROW_TILE][QUADS] __attribute__((aligned(64))), totals[QUADS] = {0};
    for (size_t j = 0; j < order; j++) {
        ock_quad padded[QUADS] = {0}, rest[QUADS];
        const ock_quad *given = rows == BAND
                                    ? (const ock_quad *)(tile + j * stride)
                                    : memcpy(padded, tile + j * stride, rows * sizeof *tile);
        for (size_t q = 0; q < QUADS; q++)
            rest[q] = given[q];
        for (size_t i = 0; i < j; i++)
            for (size_t q = 0; q < QUADS; q++)
                rest[q] -= root[j * order + i] * solved[i][q];
        for (size_t q = 0; q < QUADS; q++) {
            solved[j][q] = rest[q] * inverses[j];
            totals[q] += solved[j][q] * solved[j][q];
        }
    }
    memcpy(squares, totals, rows * sizeof *squares);
}

void OCK_ISA_NAME(ock_solved_squares)(size_t count, size_t order, const double *tile,
                                      const double *root, double *squares)
{
    double inverses[OCK_NARROW_TILE];
    for (size_t j = 0; j < order; j++)
        inverses[j] = 1 / root[j * order + j];
    size_t row = 0;
    for (; row + BAND <= count; row += BAND)
        solve_band(BAND, order, tile + row, count, root, inverses, squares + row);
    if (row < count)
        solve_band(count - row, order, tile + row, count, root, inverses, squares + row);
}
