/* The fast path "lasso.anchors", which spares most of the passes over the blocks that stay at zero.
 * It makes a wide group lasso about twice as fast.
 *
 * Scores are linear in the residuals, and along a path the residuals lie close to the span of some
 * earlier ones, the anchors, at which all scores are known. So a score is a combination of those,
 * plus a remainder that the Cauchy-Schwarz inequality bounds. */
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "solve/proximal/state.h"

/* Anchors are nearly parallel, so their cross-products' diagonal is raised by this share. */
static const double damping = 1e-12;

void ock_set_anchor(ock_proximal *self)
{
    ock_anchors *anchors = &self->anchors;
    const size_t slot = anchors->count++ % OCK_ANCHORS, rows = self->targets.rows;
    double *scaled = anchors->residuals + slot * self->predictors;
    for (size_t i = 0; i < self->predictors; i++)
        scaled[i] = self->residuals[i] / sqrt(ock_target_weight(&self->targets, i % rows));
    memcpy(anchors->scores + slot * self->coefficients, self->score,
           self->coefficients * sizeof(double));
    anchors->checks = 1;
    anchors->checked = self->checked.size;
}

/* Sets the anchors' factors, and returns the length of what they leave of the residuals. */
static double project(const ock_proximal *self, int count, double *factors)
{
    const int length = (int)self->predictors;
    const double *anchors = self->anchors.residuals;
    double *left = self->moved, products[OCK_ANCHORS * OCK_ANCHORS];
    memcpy(left, self->residuals, self->predictors * sizeof *left);
    for (size_t i = 0; self->targets.weights && i < self->predictors; i++)
        left[i] /= sqrt(self->targets.weights[i % self->targets.rows]);
    for (int a = 0; a < count; a++) {
        const double *own = anchors + (size_t)a * self->predictors;
        factors[a] = cblas_ddot(length, own, 1, left, 1);
        for (int b = 0; b <= a; b++)
            products[a * count + b] =
                cblas_ddot(length, own, 1, anchors + (size_t)b * self->predictors, 1) *
                (a == b ? 1 + damping : 1);
    }
    if (LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'U', count, 1, products, count, factors, count) != 0)
        return INFINITY;
    cblas_dgemv(CblasColMajor, CblasNoTrans, length, count, -1, anchors, length, factors, 1, 1,
                left, 1);
    /* Rounding in the combination is at most a little of each of its terms. */
    double rounding = 0;
    for (int a = 0; a < count; a++)
        rounding += 1e-12 * fabs(factors[a]) *
                    cblas_dnrm2(length, anchors + (size_t)a * self->predictors, 1);
    return cblas_dnrm2(length, left, 1) + rounding;
}

bool ock_clear_by_anchors(ock_proximal *self)
{
    ock_anchors *anchors = &self->anchors;
    ock_block_set *checked = &self->checked;
    const int count = (int)ock_min(anchors->count, OCK_ANCHORS);
    double factors[OCK_ANCHORS], *estimates = self->packed;
    const double remainder = count > 0 ? project(self, count, factors) : INFINITY;
    if (!isfinite(remainder))
        return false;
    cblas_dgemv(CblasColMajor, CblasNoTrans, (int)self->coefficients, count, 1, anchors->scores,
                (int)self->coefficients, factors, 1, 0, estimates, 1);
    const double l1 = self->lambda * self->settings.alpha,
                 reach = remainder * sqrt(self->view.weight);
    ock_block_set_clear(checked);
    for (size_t b = 0; b < self->blocks.slope_blocks; b++) {
        const ock_coefficient_block *block = &self->blocks.items[b];
        if (self->standing[b] >= OCK_WORKING)
            continue;
        const double level = block->penalty->lambda_max(block->size, estimates + block->first);
        if (level + reach * sqrt(block->norm_bound) < l1 * block->factor)
            self->entry_levels[b] = level / block->factor;
        else
            ock_block_set_add(checked, b);
    }
    /* A new anchor is due once a check costs more than the mean since the last, with that one. */
    anchors->checked += checked->size;
    return checked->size * ++anchors->checks < anchors->checked;
}
