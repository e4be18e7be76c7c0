#include "study/sweep/curve.h"

#include <math.h>

#include "data/design/variable.h"
#include "model/tally.h"

enum { PROBES = OCK_CURVE_NODES + OCK_BAND_POINTS, NEWTON_STEPS = 5 };

/* Gauss-Legendre quadrature for a mean over [-1, 1], by Newton's method on the Legendre polynomial.
 * It is exact below degree 2 * count. */
static void legendre_nodes(size_t count, double *nodes, double *weights)
{
    const double n = (double)count;
    for (size_t i = 0; i < count; i++) {
        double x = -cos(M_PI * ((double)i + 0.75) / (n + 0.5)), slope = 1;
        for (int step = 0; step < NEWTON_STEPS; step++) {
            double value = 1, lower = 0;
            for (size_t degree = 1; degree <= count; degree++) {
                const double d = (double)degree;
                const double higher = ((2 * d - 1) * x * value - (d - 1) * lower) / d;
                lower = value;
                value = higher;
            }
            slope = n * (x * value - lower) / (x * x - 1);
            x -= value / slope;
        }
        nodes[i] = x;
        weights[i] = 1 / ((1 - x * x) * slope * slope);
    }
}

static void space_evenly(size_t count, double *x)
{
    for (size_t i = 0; i < count; i++)
        x[i] = (2 * (double)i - (double)(count - 1)) / (double)(count - 1);
}

static double *values_at(ock_numbers curve, size_t count, const double *x, ock_arena *arena)
{
    double *values = OCK_NEW(arena, double, count);
    for (size_t i = 0; values && i < count; i++)
        for (size_t power = curve.count; power-- > 0;)
            values[i] = values[i] * x[i] + curve.items[power];
    return values;
}

ock_status ock_curve_lay_out(ock_population *population, double **truth, ock_arena *arena,
                             ock_error *error)
{
    const ock_sweep_cell *cell = &population->cell;
    double *x = OCK_NEW(arena, double, cell->n), *probe_x = OCK_NEW(arena, double, PROBES);
    double *weights = OCK_NEW(arena, double, PROBES);
    double *basis = OCK_NEW(arena, double, cell->n * cell->p);
    double *probe_basis = OCK_NEW(arena, double, PROBES * cell->p);
    OCK_CHECK_MEMORY(arena, error);
    space_evenly(cell->n, x);
    legendre_nodes(OCK_CURVE_NODES, probe_x, weights);
    space_evenly(OCK_BAND_POINTS, probe_x + OCK_CURVE_NODES);

    const ock_frame frame = {.source = "the curve", .table.rows = cell->n};
    const ock_field field = {.name = "x", .values = x};
    ock_variable polynomial;
    OCK_TRY(ock_polynomial_learn((ock_cells){&frame, &field, NULL}, cell->p, arena, &polynomial,
                                 error));
    ock_polynomial_expand(&polynomial, cell->n, x, basis);
    ock_polynomial_expand(&polynomial, PROBES, probe_x, probe_basis);

    population->basis = basis;
    population->fixed_signal = values_at(cell->curve, cell->n, x, arena);
    population->probes = (ock_probes){.weights = weights, .x = probe_x};
    *truth = values_at(cell->curve, PROBES, probe_x, arena);
    OCK_CHECK_MEMORY(arena, error);
    ock_tally spread = {0};
    for (size_t i = 0; i < OCK_CURVE_NODES; i++)
        ock_tally_add(&spread, (*truth)[i], weights[i]);
    population->signal = cell->nonzero > 0 ? spread.squares : 0;
    return ock_dataset_of_matrix(PROBES, cell->p, probe_basis, *truth, cell->family, arena,
                                 &population->probes.data, error);
}
