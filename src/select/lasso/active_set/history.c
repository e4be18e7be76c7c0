#include "select/lasso/active_set/history.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/util.h"

ock_status ock_history_init(size_t most_columns, ock_arena *arena, ock_history *history,
                            ock_error *error)
{
    *history = (ock_history){0};
    double *room = OCK_NEW(arena, double, most_columns * 2 * OCK_HISTORY_DEPTH);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t slot = 0; slot < OCK_HISTORY_DEPTH; slot++) {
        history->steps[slot] = room + 2 * slot * most_columns;
        history->falls[slot] = history->steps[slot] + most_columns;
    }
    return OCK_OK;
}

static size_t depth(const ock_history *history)
{
    return ock_min(history->count, OCK_HISTORY_DEPTH);
}

static double dot(const ock_history *history, const double *a, const double *b)
{
    return cblas_ddot((int)history->size, a, 1, b, 1);
}

void ock_history_clear(ock_history *history, size_t size)
{
    history->count = 0;
    history->size = size;
}

void ock_history_extend(ock_history *history, const double *products, size_t known)
{
    for (size_t slot = 0; slot < depth(history); slot++) {
        history->steps[slot][history->size] = 0;
        history->falls[slot][history->size] =
            cblas_ddot((int)known, products, 1, history->steps[slot], 1);
    }
    history->size++;
}

void ock_history_undo(ock_history *history, size_t index, const double *products)
{
    for (size_t slot = 0; slot < depth(history); slot++)
        cblas_daxpy((int)history->size, -history->steps[slot][index], products, 1,
                    history->falls[slot], 1);
}

static void cut(double *vector, size_t size, size_t count, const size_t *indices)
{
    for (size_t r = 0; r < count; r++) {
        const size_t from = indices[r] + 1, end = r + 1 < count ? indices[r + 1] : size;
        memmove(vector + from - r - 1, vector + from, (end - from) * sizeof(double));
    }
}

/* A step that lay mostly in the removed columns says little of the others, and is switched off. */
void ock_history_remove(ock_history *history, size_t count, const size_t *indices)
{
    const size_t before = history->size;
    history->size -= count;
    for (size_t slot = 0; slot < depth(history); slot++) {
        cut(history->steps[slot], before, count, indices);
        cut(history->falls[slot], before, count, indices);
        const double curvature = dot(history, history->steps[slot], history->falls[slot]);
        history->curvatures[slot] =
            curvature > 0.7 * history->curvatures[slot] ? curvature : INFINITY;
    }
}

void ock_history_record(ock_history *history, const double *step, const double *before,
                        const double *after, double scale)
{
    const size_t slot = history->count++ % OCK_HISTORY_DEPTH;
    for (size_t i = 0; i < history->size; i++) {
        history->steps[slot][i] = step[i];
        history->falls[slot][i] = (before[i] - after[i]) * (1 / scale);
    }
    const double curvature = dot(history, step, history->falls[slot]);
    history->curvatures[slot] = curvature > 0 ? curvature : INFINITY;
}

void ock_history_before(ock_history *history, double *gradient)
{
    for (size_t age = 1; age <= depth(history); age++) {
        const size_t slot = (history->count - age) % OCK_HISTORY_DEPTH;
        history->shares[slot] =
            dot(history, history->steps[slot], gradient) / history->curvatures[slot];
        cblas_daxpy((int)history->size, -history->shares[slot], history->falls[slot], 1, gradient,
                    1);
    }
}

void ock_history_after(const ock_history *history, double *step)
{
    for (size_t age = depth(history); age > 0; age--) {
        const size_t slot = (history->count - age) % OCK_HISTORY_DEPTH;
        const double back = dot(history, history->falls[slot], step) / history->curvatures[slot];
        cblas_daxpy((int)history->size, history->shares[slot] - back, history->steps[slot], 1, step,
                    1);
    }
}
