#include "select/lasso/active_set/history.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/util.h"

static size_t depth(const ock_secant *history)
{
    return ock_min(history->count, OCK_SECANT_DEPTH);
}

void ock_history_extend(ock_secant *history, const double *products, size_t known)
{
    for (size_t slot = 0; slot < depth(history); slot++) {
        ock_secant_step(history, slot)[history->order] = 0;
        ock_secant_fall(history, slot)[history->order] =
            cblas_ddot((int)known, products, 1, ock_secant_step(history, slot), 1);
    }
    history->order++;
}

void ock_history_undo(ock_secant *history, size_t index, const double *products)
{
    for (size_t slot = 0; slot < depth(history); slot++)
        cblas_daxpy((int)history->order, -ock_secant_step(history, slot)[index], products, 1,
                    ock_secant_fall(history, slot), 1);
}

static void cut(double *vector, size_t size, size_t count, const size_t *indices)
{
    for (size_t r = 0; r < count; r++) {
        const size_t from = indices[r] + 1, end = r + 1 < count ? indices[r + 1] : size;
        memmove(vector + from - r - 1, vector + from, (end - from) * sizeof(double));
    }
}

/* A step that lay mostly in the removed columns says little of the others, and is switched off. */
void ock_history_remove(ock_secant *history, size_t count, const size_t *indices)
{
    const size_t before = history->order;
    history->order -= count;
    for (size_t slot = 0; slot < depth(history); slot++) {
        cut(ock_secant_step(history, slot), before, count, indices);
        cut(ock_secant_fall(history, slot), before, count, indices);
        const double curvature = cblas_ddot((int)history->order, ock_secant_step(history, slot), 1,
                                            ock_secant_fall(history, slot), 1);
        history->curvatures[slot] =
            curvature > 0.7 * history->curvatures[slot] ? curvature : INFINITY;
    }
}
