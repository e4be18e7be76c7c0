/* Newton's system in the blocks that are not zero. Conjugate gradients solve it from products with
 * the columns. They are preconditioned by its diagonal until their products have cost as much as a
 * Cholesky factor would, and then by such a factor, which serves later systems in the same way. */
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "base/util.h"
#include "solve/conjugate.h"
#include "solve/proximal/state.h"

/* For one system: the most, and about how many it takes with a recent factor. */
enum { MOST_PRODUCTS = 400, PRODUCTS_WITH_FACTOR = 8 };
/* Degrees of freedom are exact for this many coefficients, and for more if that costs little. */
enum { ALWAYS_EXACT_DF = 150, EXACT_DF_COST = 100000000, PROBES = 2 };

/* In multiplications of a matrix product, for a product with one vector: each row of a dense
 * column, entry of a sparse one, and predictor or coefficient; and each entry of the factor. */
static const double dense_cost = 6, sparse_cost = 25, overhead = 20, solve_cost = 4;
/* How many times quicker a dense product is for each vector of a batch. */
static const double batch_gain = 2;
/* Raises the factor's diagonal by this share at first, so that dependent columns have one too. */
static const double least_damping = 1e-11;

/* Along some directions only the ridge bends the objective: those that change no predictor, and
 * those that change all classes alike. An even diagonal keeps the steps from straying into them. */
static void set_diagonal(ock_proximal *self)
{
    ock_newton_system *system = &self->system;
    const size_t size = system->support.size, *coefficients = system->support.coefficients;
    const double *ridge = system->penalty.diagonal;
    const bool all_classes = self->settings.alpha == 0 && self->settings.penalty->symmetric;
    const size_t together = all_classes ? self->blocks.classes : 1;
    double loss = 0, penalty = 0;
    for (size_t i = 0; i < size; i++) {
        double own = self->diagonal[coefficients[i]];
        for (size_t k = 0; together > 1 && k < together; k++)
            own = fmax(own, self->diagonal[coefficients[i] / together * together + k]);
        system->diagonal[i] = own + ridge[i] > 0 ? own + ridge[i] : 1;
        loss += ridge[i] > 0 ? own : 0;
        penalty += ridge[i];
    }
    for (size_t i = 0; size > self->predictors && system->support.count == size && i < size; i++)
        system->diagonal[i] = ridge[i] > 0 ? ridge[i] * (1 + loss / penalty) : system->diagonal[i];
}

void ock_pose_system(ock_proximal *self, const double *beta)
{
    ock_newton_system *system = &self->system;
    ock_block_set *support = &system->support;
    const ock_penalty_derivatives all = system->penalty;
    ock_block_set_clear(support);
    for (size_t b = 0; b < self->working.count; b++) {
        const ock_coefficient_block *block = ock_block_at(&self->working, b);
        const size_t at = support->size;
        if (ock_is_zero(block, beta) && self->working.blocks[b] < self->blocks.slope_blocks)
            continue;
        ock_block_set_add(support, self->working.blocks[b]);
        block->penalty->derivatives(
            ock_penalty_on(self, block), beta + block->first,
            (ock_penalty_derivatives){all.gradient + at, all.diagonal + at, all.rank_one + at});
    }
    set_diagonal(self);
    const double classes = (double)self->blocks.classes;
    system->product_cost =
        overhead * (double)(self->predictors + support->size) +
        ock_view_cost(&self->view, (ock_column_list){support->width, support->columns},
                      dense_cost + 2 * (classes - 1), sparse_cost * classes);
}

/* Multiplies `count` packed vectors by the loss's Hessian, in place. */
static void apply_loss(ock_proximal *self, size_t count, double *vectors)
{
    const ock_block_set *support = &self->system.support;
    memset(self->moved, 0, count * self->predictors * sizeof(double));
    ock_block_set_combine(support, count, vectors, self->moved, self->by_column);
    for (size_t v = 0; v < count; v++)
        ock_hessian_apply(self->family, &self->targets, self->curvatures,
                          self->moved + v * self->predictors, self->pushed + v * self->predictors);
    ock_block_set_dots(support, count, self->pushed, vectors, self->by_column);
}

/* out += the penalty's Hessian times `in`. */
static void add_penalty(const ock_proximal *self, const double *in, double *out)
{
    const ock_block_set *support = &self->system.support;
    const ock_penalty_derivatives *penalty = &self->system.penalty;
    for (size_t i = 0; i < support->size; i++)
        out[i] += penalty->diagonal[i] * in[i];
    for (size_t b = 0, at = 0; support->count < support->size && b < support->count; b++) {
        const size_t end = at + ock_block_at(support, b)->size;
        double along = 0;
        for (size_t i = at; i < end; i++)
            along += penalty->rank_one[i] * in[i];
        for (; at < end; at++)
            out[at] -= along * penalty->rank_one[at];
    }
}

static void multiply(void *context, const double *in, double *out)
{
    ock_proximal *self = context;
    apply_loss(self, 1, memcpy(out, in, self->system.support.size * sizeof(double)));
    add_penalty(self, in, out);
}

/* Solves with the diagonal less each block's part of rank one (Sherman and Morrison 1950). */
static void solve_by_blocks(const ock_newton_system *system, const double *in, double *out)
{
    const ock_block_set *support = &system->support;
    const double *rank_one = system->penalty.rank_one;
    for (size_t i = 0; i < support->size; i++)
        out[i] = in[i] / system->diagonal[i];
    for (size_t b = 0, at = 0; support->count < support->size && b < support->count; b++) {
        const size_t end = at + ock_block_at(support, b)->size;
        double along = 0, left = 1;
        for (size_t i = at; i < end; i++) {
            along += rank_one[i] * out[i];
            left -= rank_one[i] * rank_one[i] / system->diagonal[i];
        }
        along /= fmax(left, 1e-12);
        for (; at < end; at++)
            out[at] += along * rank_one[at] / system->diagonal[at];
    }
}

/* The factor serves the coefficients that it has, and the diagonal the others. */
static void precondition(void *context, const double *in, double *out)
{
    const ock_newton_system *system = &((ock_proximal *)context)->system;
    const ock_stale_factor *factor = &system->factor;
    const size_t *coefficients = system->support.coefficients;
    const int order = (int)factor->order;
    solve_by_blocks(system, in, out);
    if (order == 0)
        return;
    memset(factor->side, 0, (factor->order + 1) * sizeof(double));
    for (size_t i = 0; i < system->support.size; i++)
        factor->side[factor->row_of[coefficients[i]]] = in[i];
    cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, order, factor->lower, order,
                factor->side + 1, 1);
    cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, order, factor->lower, order,
                factor->side + 1, 1);
    for (size_t i = 0; i < system->support.size; i++)
        if (factor->row_of[coefficients[i]])
            out[i] = factor->side[factor->row_of[coefficients[i]]];
}

/* ---- The factor ---- */

static void form_loss_hessian(ock_proximal *self, double *matrix)
{
    const size_t order = self->system.support.size;
    memset(matrix, 0, order * order * sizeof(double));
    for (size_t j = 0; j < order; j++)
        matrix[j * order + j] = 1;
    const size_t batch = order <= OCK_LARGEST_FACTOR ? OCK_HESSIAN_BATCH : 1;
    for (size_t first = 0; first < order; first += batch)
        apply_loss(self, ock_min(batch, order - first), matrix + first * order);
}

/* Sets the lower triangle from the upper one, which holds the loss's Hessian, and adds the rest. */
static void complete_lower(const ock_newton_system *system, const double *loss_diagonal,
                           double damping, double *matrix)
{
    const ock_block_set *support = &system->support;
    const double *rank_one = system->penalty.rank_one;
    const size_t order = support->size;
    for (size_t b = 0, j = 0; b < support->count; b++)
        for (const size_t end = j + ock_block_at(support, b)->size; j < end; j++) {
            for (size_t i = j + 1; i < order; i++)
                matrix[j * order + i] = matrix[i * order + j];
            matrix[j * order + j] = loss_diagonal[j] + system->penalty.diagonal[j] +
                                    damping * (loss_diagonal[j] + system->diagonal[j]);
            for (size_t i = j; i < end; i++)
                matrix[j * order + i] -= rank_one[i] * rank_one[j];
        }
}

static void forget_factor(ock_stale_factor *factor)
{
    for (; factor->order > 0; factor->order--)
        factor->row_of[factor->coefficients[factor->order - 1]] = 0;
}

/* Sets the lower triangle to the system's Cholesky factor, and returns whether there is one. Leaves
 * the loss's Hessian in the upper triangle and `loss_diagonal`. */
static bool form_factor(ock_proximal *self, double *matrix, double *loss_diagonal)
{
    const int order = (int)self->system.support.size;
    form_loss_hessian(self, matrix);
    cblas_dcopy(order, matrix, order + 1, loss_diagonal, 1);
    for (int attempt = 0; attempt < 4; attempt++) {
        complete_lower(&self->system, loss_diagonal, least_damping * pow(1e3, attempt), matrix);
        if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', order, matrix, order) == 0)
            return true;
    }
    return false;
}

static ock_status factorise(ock_proximal *self, ock_error *error)
{
    const ock_block_set *support = &self->system.support;
    ock_stale_factor *factor = &self->system.factor;
    const size_t order = support->size;
    if (order > factor->capacity) {
        factor->capacity = ock_min(order + order / 2, OCK_LARGEST_FACTOR);
        factor->lower = OCK_NEW(self->arena, double, factor->capacity * factor->capacity);
        OCK_CHECK_MEMORY(self->arena, error);
    }
    forget_factor(factor);
    factor->wasted = 0;
    factor->order = form_factor(self, factor->lower, factor->side) ? order : 0;
    for (size_t i = 0; i < factor->order; i++)
        factor->row_of[factor->coefficients[i] = support->coefficients[i]] = i + 1;
    return OCK_OK;
}

/* In products; infinite if the system is too large. */
static double factor_cost(const ock_proximal *self)
{
    const double order = (double)self->system.support.size;
    const double gain = ock_has_nonzeros(self->view.sample->data) ? 1 : batch_gain;
    return order > OCK_LARGEST_FACTOR
               ? INFINITY
               : order / gain + order * order * order / 5 / self->system.product_cost;
}

static size_t iterate(ock_proximal *self, double goal, double most)
{
    ock_newton_system *system = &self->system;
    const ock_linear_system posed = {system->support.size, self, multiply, precondition,
                                     .scratch = system->conjugate_scratch};
    return ock_conjugate_gradients(&posed, goal, (size_t)fmin(most, MOST_PRODUCTS),
                                   system->residual, system->step);
}

ock_status ock_solve_system(ock_proximal *self, double goal, ock_error *error)
{
    ock_newton_system *system = &self->system;
    ock_stale_factor *factor = &system->factor;
    const double order = (double)system->support.size;
    /* A factor that has fallen far behind the support is worse than none. */
    if ((double)factor->order < 0.8 * order)
        forget_factor(factor);
    /* In products: a product with its triangular solves, and this system's iterations. */
    const double with_factor = 1 + solve_cost * order * order / system->product_cost;
    const double each = factor->order > 0 ? with_factor : 1;
    const double expected = PRODUCTS_WITH_FACTOR * with_factor;
    const double allowed = (expected + fmax(factor_cost(self) - factor->wasted, 0)) / each;
    memset(system->step, 0, system->support.size * sizeof(double));
    const size_t products = iterate(self, goal, allowed);
    factor->wasted += fmax((double)products * each - expected, 0);
    const bool is_due =
        (double)products + 1 > allowed || (products == MOST_PRODUCTS && isfinite(allowed));
    if (!is_due || ock_largest_size(system->support.size, system->residual) <= goal)
        return OCK_OK;
    OCK_TRY(factorise(self, error));
    iterate(self, goal, PRODUCTS_WITH_FACTOR);
    return OCK_OK;
}

/* ---- Degrees of freedom ---- */

/* Adds tr H (H + P)⁻¹ from what form_factor left, which it overwrites. */
static void add_trace(size_t order, double *matrix, const double *loss_diagonal, double *sum)
{
    if (order == 0)
        return;
    LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'L', (int)order, matrix, (int)order);
    for (size_t j = 0; j < order; j++) {
        *sum += matrix[j * order + j] * loss_diagonal[j];
        for (size_t i = j + 1; i < order; i++)
            *sum += 2 * matrix[j * order + i] * matrix[i * order + j];
    }
}

/* A factor that is small enough to keep also serves the next λ. */
static ock_status exact_df(ock_proximal *self, double *df, ock_error *error)
{
    const ock_stale_factor *factor = &self->system.factor;
    const size_t order = self->system.support.size;
    if (order > ALWAYS_EXACT_DF && order > self->predictors + self->predictors / 4)
        return ock_add_hat_trace(self, df, error);
    OCK_SCOPED(ock_arena, scratch);
    double *matrix = OCK_NEW(&scratch, double, order *order);
    double *loss_diagonal = OCK_NEW(&scratch, double, order);
    OCK_CHECK_MEMORY(&scratch, error);
    if (order > OCK_LARGEST_FACTOR) {
        add_trace(form_factor(self, matrix, loss_diagonal) ? order : 0, matrix, loss_diagonal, df);
        return OCK_OK;
    }
    OCK_TRY(factorise(self, error));
    add_trace(factor->order, memcpy(matrix, factor->lower, order * order * sizeof(double)),
              factor->side, df);
    return OCK_OK;
}

/* A sign that depends on the coefficient alone, so that the estimate moves smoothly with λ. */
static double probe_sign(size_t coefficient, int probe)
{
    const uint64_t key[2] = {coefficient, (uint64_t)probe};
    return XXH3_64bits(key, sizeof key) & 1 ? 1 : -1;
}

/* The mean of z'(H + P)⁻¹H z, over vectors z of signs scaled by the diagonal. */
static ock_status estimate_df(ock_proximal *self, double *df, ock_error *error)
{
    static const double precision = 3e-2;
    ock_newton_system *system = &self->system;
    const size_t size = system->support.size, *coefficients = system->support.coefficients;
    for (int probe = 0; probe < PROBES; probe++) {
        for (size_t i = 0; i < size; i++)
            system->residual[i] = probe_sign(coefficients[i], probe) / sqrt(system->diagonal[i]);
        apply_loss(self, 1, system->residual);
        OCK_TRY(
            ock_solve_system(self, precision * ock_largest_size(size, system->residual), error));
        for (size_t i = 0; i < size; i++)
            *df += probe_sign(coefficients[i], probe) * sqrt(system->diagonal[i]) *
                   system->step[i] / PROBES;
    }
    return OCK_OK;
}

/* Of a column that all classes use, one slope is not a parameter. */
static size_t count_free_slopes(const ock_proximal *self)
{
    const ock_block_set *support = &self->system.support;
    const size_t classes = self->blocks.classes, *at = support->coefficients;
    const size_t slopes = support->size - (self->blocks.count - self->blocks.slope_blocks);
    size_t count = slopes;
    for (size_t i = 0; classes > 1 && i + classes <= slopes; i++)
        count -= at[i] % classes == 0 && at[i + classes - 1] == at[i] + classes - 1;
    return count;
}

ock_status ock_proximal_df(ock_proximal *solver, bool *exact, double *df, ock_error *error)
{
    const ock_newton_system *system = &solver->system;
    const size_t intercepts = solver->blocks.count - solver->blocks.slope_blocks;
    ock_pose_system(solver, solver->beta);
    if (ock_largest_size(system->support.size, system->penalty.diagonal) == 0) {
        *df = (double)count_free_slopes(solver);
        *exact = true;
        return OCK_OK;
    }
    /* With classes, the sum of the intercepts is not a parameter. */
    *df = (double)(solver->targets.classes > 0) - (double)intercepts;
    *exact = *exact || system->support.size <= ALWAYS_EXACT_DF ||
             factor_cost(solver) * system->product_cost <= EXACT_DF_COST;
    OCK_TRY(*exact ? exact_df(solver, df, error) : estimate_df(solver, df, error));
    *df = fmax(*df, 0);
    return OCK_OK;
}
