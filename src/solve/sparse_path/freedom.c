/* Degrees of freedom, from random vectors (Hutchinson 1989). With H and P the Hessians of the loss
 * and the penalty in a model's own coefficients, the ridge fit to a response Xu is (H + P)⁻¹H u.
 * So if u is P^-½ times random signs, u'P times that fit estimates the trace of (H + P)⁻¹H. */
#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "base/util.h"
#include "solve/sparse_path/lanes.h"

enum { PROBES = 2, MOST_STEPS = 1000 };

/* As a share of the penalty's gradient. The estimate's error is of the order of its square. */
static const double precision = 1e-2;

/* The sign depends on the column alone, so that the estimate moves smoothly with λ. */
static double probe_at(const ock_lane_column *column, size_t lane)
{
    const uint64_t signs = XXH3_64bits(&column->column, sizeof column->column);
    return column->l2 == 0 ? 0 : (signs >> lane % PROBES & 1 ? 1 : -1) / sqrt(column->l2);
}

/* Starts each lane at its u, which leaves no residuals, and holds the zeros where they are. */
static void pose_probes(ock_lanes *lanes)
{
    for (size_t w = 0; w < lanes->working_count; w++) {
        const ock_lane_column *column = &lanes->columns.items[lanes->working[w]];
        ock_lane_coefficient *at = &lanes->coefficients[lanes->working[w]];
        const float probes[PROBES] = {(float)probe_at(column, 0), (float)probe_at(column, 1)};
        for (size_t l = 0; l < OCK_MOST_LANES; l++) {
            const bool is_in = at->beta.floats[l] != 0;
            at->beta.floats[l] = is_in ? probes[l % PROBES] : 0;
            at->inverse.floats[l] = is_in ? at->inverse.floats[l] : 0;
        }
    }
    memset(lanes->residuals, 0, lanes->rows * sizeof(ock_line));
    for (size_t l = 0; l < OCK_MOST_LANES; l++)
        lanes->l1[l] = lanes->residual_sum[l] = lanes->momentum[l] = 0;
    lanes->is_logistic = lanes->has_kinks = lanes->nonnegative = false;
}

static void solve_probes(ock_lanes *lanes)
{
    bool moves[OCK_MOST_LANES];
    lanes->steps->measure(lanes);
    for (size_t steps = 0, moving = 1; moving > 0 && steps < MOST_STEPS; steps++) {
        moving = 0;
        for (size_t l = 0; l < OCK_MOST_LANES; l++)
            moving += moves[l] =
                lanes->violations.squares[l] > precision * precision * lanes->penalty_squares[l];
        if (moving > 0)
            lanes->steps->step(lanes, moves);
    }
}

/* Adds each lane's share to its model's df, and clears the coefficients. */
static void collect(ock_lanes *lanes, size_t count, const ock_sparse_model *models)
{
    double traces[OCK_MOST_LANES] = {0};
    for (size_t w = 0; w < lanes->working_count; w++) {
        const ock_lane_column *column = &lanes->columns.items[lanes->working[w]];
        ock_lane_coefficient *at = &lanes->coefficients[lanes->working[w]];
        const double pulls[PROBES] = {column->l2 * probe_at(column, 0),
                                      column->l2 * probe_at(column, 1)};
        for (size_t l = 0; l < OCK_MOST_LANES; l++)
            traces[l] += column->l2 > 0 ? pulls[l % PROBES] * at->beta.floats[l]
                                        : at->inverse.floats[l] != 0;
        *at = (ock_lane_coefficient){0};
        lanes->is_working[lanes->working[w]] = false;
    }
    for (size_t m = 0; m < count; m++)
        *models[m].df = fmax((traces[PROBES * m] + traces[PROBES * m + 1]) / PROBES, 0);
}

ock_status ock_lanes_estimate_df(const ock_lane_problem *problem, size_t count,
                                 const ock_sparse_model *models, ock_error *error)
{
    enum { BATCH = OCK_MOST_LANES / PROBES };
    OCK_SCOPED(ock_arena, arena);
    ock_lanes lanes;
    OCK_TRY(ock_lanes_open(problem, true, &arena, &lanes, error));
    for (size_t first = 0; first < count; first += BATCH) {
        const size_t size = ock_min(BATCH, count - first);
        for (size_t l = 0; l < OCK_MOST_LANES; l++)
            ock_lanes_load(problem, &models[first + ock_min(l / PROBES, size - 1)], l, &lanes);
        ock_lanes_list_working(&lanes);
        lanes.is_logistic = lanes.linear != NULL;
        lanes.steps->evaluate(&lanes);
        pose_probes(&lanes);
        solve_probes(&lanes);
        collect(&lanes, size, models + first);
    }
    return OCK_OK;
}
