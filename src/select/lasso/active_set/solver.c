#include "select/lasso/active_set/solver.h"

#include <cblas.h>
#include <string.h>

#include "base/util.h"
#include "penalty/penalty.h"
#include "select/lasso/active_set/active.h"
#include "select/lasso/active_set/dual.h"

/* Block steps end after so many without a gain, or so many in all; single moves likewise. */
enum { BLOCK_PATIENCE = 5, BLOCK_STEPS = 100, SINGLE_PATIENCE = 30 };

/* The plain solver takes over where conjugate gradients would be quicker on over this many columns,
 * and after this many single moves that each needed a fresh factor. */
enum { FEWEST_HANDED_OVER = 400, MOST_SLOW_MOVES = 40 };

static const double fullest_for_blocks = 0.98;

/* As a share of the residuals' size. Such a step leaves a twentieth of itself to go, or less. */
static const double last_step = 1e-5;

void ock_descent_free(ock_descent *solver)
{
    ock_active_factor_free(&solver->factor);
    ock_buffer_free(&solver->products);
}

static void pose_step(ock_descent *solver)
{
    ock_find_residual(solver, solver->step);
    ock_secant_before(&solver->history, solver->step);
    ock_active_factor_pose(&solver->factor, solver->step);
}

/* Solves for the step, and lists the columns that it takes across zero; but if `only_new`, just
 * those that are at zero now. */
static size_t solve_step(ock_descent *solver, bool only_new)
{
    const ock_smooth *smooth = solver->smooth;
    const double shrink = 1 / solver->scale;
    size_t count = 0;
    ock_active_factor_solve(&solver->factor, solver->step);
    ock_secant_after(&solver->history, solver->step);
    for (size_t i = 0; i < smooth->active_count; i++) {
        const size_t j = smooth->active[i];
        solver->step[i] *= shrink;
        if (ock_crosses(solver, j, solver->step[i]) && !(only_new && smooth->beta[j] != 0))
            solver->leaving[count++] = i;
    }
    return count;
}

/* Drops those columns until there are none. */
static void find_step(ock_descent *solver, bool only_new)
{
    const bool exact = ock_is_exact(solver);
    if (!solver->is_posed)
        pose_step(solver);
    solver->is_posed = false;
    for (size_t count; (count = solve_step(solver, only_new)) > 0;) {
        if (!exact)
            ock_active_foresee_drop(solver, count);
        ock_active_drop(solver, count);
        if (!exact)
            pose_step(solver);
    }
}

/* Newton's decrement: about how far the step moves the fitted values. */
static double decrement(const ock_descent *solver, const double *residual)
{
    double product = 0;
    for (size_t i = 0; i < solver->smooth->active_count; i++)
        product += solver->step[i] * residual[i];
    return sqrt(fabs(product));
}

/* Along a logistic path the curvature falls much alike in all directions. */
static double scale_at(const ock_descent *solver, double total_curvature)
{
    const bool scales =
        solver->l2 == 0 && total_curvature > 0 && solver->factor_total_curvature > 0;
    return scales ? total_curvature / solver->factor_total_curvature : 1;
}

static void block_step(ock_descent *solver, bool remeasure)
{
    ock_smooth *smooth = solver->smooth;
    const bool exact = ock_is_exact(solver);
    const double before = smooth->total_curvature;
    solver->scale = scale_at(solver, before * solver->trend);
    solver->trend = 1;
    if (!solver->has_step)
        find_step(solver, false);
    solver->has_step = false;
    if (!exact) {
        ock_find_residual(solver, solver->values);
        solver->reach = decrement(solver, solver->values) / solver->error;
    }
    for (size_t i = 0; i < smooth->active_count; i++)
        smooth->beta[smooth->active[i]] += solver->step[i];
    ock_descent_evaluate(solver, remeasure || !exact);
    if (!exact) {
        /* The history is that of the factor's Hessian, which the true one is a multiple of. */
        cblas_dscal((int)smooth->active_count,
                    scale_at(solver, (before + smooth->total_curvature) / 2), solver->step, 1);
        ock_secant_record(&solver->history, solver->step, solver->values, solver->residual);
    }
    solver->scale = scale_at(solver, smooth->total_curvature);
}

/* Whether one more step is so short that a prediction needs no check of where it ends. */
static bool is_last_step(ock_descent *solver)
{
    const ock_smooth *smooth = solver->smooth;
    /* Held-out loss is flat where the penalty is slight and the rows are many. */
    const double slope =
        2.5 * solver->lambda * sqrt((double)smooth->active_count) + 3 / sqrt(smooth->row_cost);
    const double allowed =
        last_step * sqrt(2 * (smooth->quadratic ? solver->value : fmin(fabs(solver->value), 1))) *
        (smooth->quadratic ? 1 : fmax(1, fmin(5, 0.15 / slope)));
    if (!solver->smooth->only_predicts || !(solver->error * solver->reach < 6 * allowed))
        return false;
    pose_step(solver);
    solver->has_step = solve_step(solver, false) == 0;
    return solver->has_step && decrement(solver, solver->residual) < allowed;
}

/* Goes as far as the signs hold and the objective falls. Returns whether a column was dropped. */
static bool single_move(ock_descent *solver)
{
    ock_smooth *smooth = solver->smooth;
    solver->scale = 1;
    find_step(solver, true);
    ock_active_save(solver);
    double length = 1;
    for (size_t i = 0; i < smooth->active_count; i++)
        if (ock_crosses(solver, smooth->active[i], solver->step[i]))
            length = fmin(length, -smooth->beta[smooth->active[i]] / solver->step[i]);
    ock_descend(solver, length);
    size_t count = 0;
    for (size_t i = 0; i < smooth->active_count; i++)
        if (ock_crosses(solver, smooth->active[i], 0))
            solver->leaving[count++] = i;
    if (count > 0) {
        ock_active_drop(solver, count);
        ock_find_residual(solver, solver->residual);
    }
    return count > 0;
}

/* A column that depends on the active ones is forced in: the step is then a long one that leaves
 * the fit as it is, up to where another column drops out. */
static ock_status solve_by_single_moves(ock_descent *solver, bool admit, ock_error *error)
{
    double least_objective = INFINITY, least_error = INFINITY;
    bool blocked = false;
    ock_descent_evaluate(solver, true);
    solver->is_posed = false;
    for (size_t idle = 0; idle < SINGLE_PATIENCE; idle++) {
        if (!blocked && !ock_is_exact(solver))
            OCK_TRY(ock_active_refresh(solver, error));
        if (solver->error <= fmax(solver->tolerance, 1e-9 * solver->lambda) || idle > 5) {
            const size_t count = admit ? ock_find_violators(solver) : 0;
            if (count == 0 && solver->error <= solver->tolerance)
                return OCK_OK;
            OCK_TRY(ock_active_admit(solver, ock_min(1, ock_active_shortlist(solver, count, 1)),
                                     true, error));
        }
        solver->slow_moves += admit && !blocked && !solver->smooth->quadratic;
        blocked = single_move(solver);
        const double reached = ock_objective(solver);
        if (reached < least_objective - 1e-2 * ock_noise(solver) ||
            solver->error < least_error / 2) {
            least_objective = fmin(least_objective, reached);
            least_error = fmin(least_error, solver->error);
            idle = 0;
        }
        OCK_TRY(ock_check_stop(error));
    }
    return OCK_OK;
}

static ock_status admit_some(ock_descent *solver, size_t count, ock_error *error)
{
    const ock_smooth *smooth = solver->smooth;
    const size_t size = smooth->active_count;
    size_t most = solver->l1 > 0 ? 16 + size / 2 : count;
    if (solver->l2 == 0)
        most = ock_min(most, 1 + (smooth->rank - ock_min(size, smooth->rank)) * 3 / 4);
    return ock_active_admit(solver, ock_active_shortlist(solver, count, most), false, error);
}

/* In multiplications at the speed of matrix products, of which a step's are slower. */
static double step_cost(const ock_descent *solver)
{
    const double size = (double)solver->smooth->active_count, rows = solver->smooth->row_cost;
    return 3 * size * (size + 2 * rows) + 40 * rows + 2000;
}

static double refresh_cost(const ock_descent *solver)
{
    const ock_smooth *smooth = solver->smooth;
    const double size = (double)smooth->active_count, rows = smooth->row_cost;
    /* In single precision, each pair of classes has a matrix of all their columns, in 16 bits. */
    const bool by_pairs = smooth->is_approximate && smooth->classes > 1;
    const double order = by_pairs ? fmin(size, (double)smooth->stride) : size;
    const double matrices = by_pairs ? (double)(smooth->classes * (smooth->classes - 1)) / 6 : 1;
    return matrices * order * (order + 24) * rows / 2 + size * (size + 24) * (size / 4 + 10) +
           4 * rows;
}

static ock_status refresh_if_due(ock_descent *solver, size_t steps, ock_error *error)
{
    if (ock_is_exact(solver))
        return OCK_OK;
    /* On many rows, a fresh factor often makes even the second step needless. */
    const double needless = steps >= 2 ? 1 : steps == 1 && solver->smooth->is_approximate ? 0.2 : 0;
    solver->wasted += needless * step_cost(solver);
    const double foreseen = solver->smooth->quadratic ? 4 * step_cost(solver) : 0;
    const bool is_far = solver->l2 > solver->factor_l2 || solver->l2 < solver->factor_l2 / 4;
    const bool due = solver->wasted + foreseen > refresh_cost(solver);
    return is_far || (due && (steps == (size_t)!solver->smooth->quadratic || steps > 6))
               ? ock_active_refresh(solver, error)
               : OCK_OK;
}

/* Sets *solved if it gets there. */
static ock_status solve_by_blocks(ock_descent *solver, size_t entrants, bool remeasure,
                                  bool *solved, ock_error *error)
{
    double least = ock_objective(solver), last_error = INFINITY;
    for (size_t steps = 0, idle = 0; steps < BLOCK_STEPS && idle < BLOCK_PATIENCE && !*solved;
         steps++) {
        OCK_TRY(refresh_if_due(solver, steps, error));
        OCK_TRY(admit_some(solver, entrants, error));
        const bool exact = ock_is_exact(solver);
        if (!exact)
            ock_active_save(solver);
        block_step(solver, remeasure);
        const double reached = ock_objective(solver);
        if (!exact && !(reached <= least + 0.05 * fabs(least) + ock_noise(solver))) {
            ock_active_restore(solver);
            ock_descent_evaluate(solver, true);
            return ock_active_refresh(solver, error);
        }
        idle =
            reached < least - ock_noise(solver) || solver->error < last_error * 0.8 ? 0 : idle + 1;
        least = fmin(least, reached);
        last_error = entrants > 0 ? solver->error : fmin(last_error, solver->error);
        entrants = ock_find_violators(solver);
        solver->owes_step =
            entrants == 0 && solver->error > solver->tolerance && is_last_step(solver);
        *solved = entrants == 0 && (solver->owes_step || solver->error <= solver->tolerance);
    }
    return OCK_OK;
}

static void set_lambda(ock_descent *solver, double lambda)
{
    solver->lambda = lambda;
    solver->l1 = lambda * solver->alpha;
    solver->l2 = lambda * (1 - solver->alpha);
}

/* As a linear lasso nears one column for each row, a block step drops and admits ever more columns.
 * So its strides shorten, and in the end it takes only single moves. */
static double fullness(const ock_descent *solver)
{
    const ock_smooth *smooth = solver->smooth;
    const bool saturates = smooth->quadratic && solver->alpha == 1;
    return saturates ? fmin(1, (double)smooth->active_count / (double)smooth->rows) : 0;
}

/* A column's last class can lie on its threshold all along, to within the others' errors. */
static double foreseen_slack(const ock_descent *solver)
{
    const double of_classes = solver->smooth->classes > 1 ? 3 * solver->error : 0;
    return 1e-3 * solver->l1 + 4 * solver->tolerance + of_classes;
}

/* The path is piecewise linear, or nearly, so the last stretch shows which columns will enter. */
static ock_status solve_at(ock_descent *solver, double lambda, bool remeasure, ock_error *error)
{
    ock_smooth *smooth = solver->smooth;
    const double from = solver->lambda, behind = solver->last_lambda - from;
    const double ahead = behind > 0 && lambda < from ? fmin(4, (from - lambda) / behind) : 0;
    solver->last_lambda = lambda < from && from <= solver->top ? from : 0;
    set_lambda(solver, lambda);
    solver->trend = ahead > 0 && !smooth->quadratic
                        ? pow(smooth->total_curvature / solver->start_total_curvature, ahead / 2)
                        : 1;
    solver->start_total_curvature = smooth->total_curvature;
    if (remeasure)
        ock_descent_evaluate(solver, true);
    size_t entrants =
        smooth->ops->foresee(smooth, solver->l1, foreseen_slack(solver), ahead, solver->entrants);
    /* With no last stretch to go by, most would be wrong, and a full model has no room for them. */
    if (ahead == 0 && lambda < from && fullness(solver) > 0.5)
        entrants = 0;
    bool solved = solver->owes_step = solver->has_step = false;
    const bool iterates =
        ock_conjugate_cost(solver) < refresh_cost(solver) / 3 + 8 * step_cost(solver);
    if (iterates && ock_dual_suits(solver)) {
        OCK_TRY(ock_solve_by_dual(solver, entrants, &solved, error));
        solver->gave_up = !solved;
    } else if (iterates && smooth->active_count > FEWEST_HANDED_OVER) {
        solver->gave_up = true;
    } else if (fullness(solver) < fullest_for_blocks) {
        OCK_TRY(solve_by_blocks(solver, entrants, remeasure, &solved, error));
    }
    if (!solved && smooth->is_approximate && solver->history.count > 0) {
        OCK_TRY(ock_active_refresh(solver, error));
        OCK_TRY(solve_by_blocks(solver, ock_find_violators(solver), remeasure, &solved, error));
    }
    solver->gave_up |= !solved && (smooth->is_approximate || solver->slow_moves > MOST_SLOW_MOVES);
    if (!solved && !solver->gave_up)
        OCK_TRY(solve_by_single_moves(solver, true, error));
    OCK_CHECK_MEMORY(smooth->arena, error);
    return ock_check_stop(error);
}

/* A λ that is a smaller share of the last is reached in stages. */
static double longest_stride(const ock_descent *solver)
{
    return fmax(0.7, 0.55 + 0.4 * fullness(solver));
}

ock_status ock_descent_go(ock_descent *solver, double lambda, bool remeasure, ock_error *error)
{
    const double lowest = fmax(lambda, 1e-8 * solver->top);
    for (double from;
         (from = fmin(solver->lambda, solver->top)) * longest_stride(solver) > lowest &&
         !solver->gave_up;) {
        const double stages = fmax(2, ceil(log(lowest / from) / log(longest_stride(solver))));
        OCK_TRY(solve_at(solver, from * pow(lowest / from, 1 / stages), false, error));
    }
    return solver->gave_up ? OCK_OK : solve_at(solver, lambda, remeasure, error);
}

void ock_descent_return(ock_descent *solver, const ock_point *point)
{
    solver->saved_count = point->count;
    memcpy(solver->saved_columns, point->columns, point->count * sizeof *point->columns);
    memcpy(solver->saved_beta, point->beta, point->count * sizeof *point->beta);
    ock_active_restore(solver);
    solver->factor_l2 = -1;
    solver->last_lambda = 0;
    set_lambda(solver, point->lambda);
}

static ock_status allocate(ock_descent *solver, ock_error *error)
{
    ock_arena *arena = solver->smooth->arena;
    const size_t width = solver->smooth->width;
    solver->signs = OCK_NEW(arena, double, width);

    solver->entrants = OCK_NEW(arena, ock_entrant, width);
    solver->leaving = OCK_NEW(arena, size_t, width);
    solver->residual = OCK_NEW(arena, double, width);
    solver->step = OCK_NEW(arena, double, width);
    solver->values = OCK_NEW(arena, double, width);
    solver->saved_columns = OCK_NEW(arena, size_t, width);
    solver->saved_beta = OCK_NEW(arena, double, width);
    solver->column_sums = OCK_NEW(arena, double, solver->smooth->classes > 2 ? width : 0);
    const bool always_exact = solver->smooth->quadratic && solver->alpha == 1;
    solver->history.capacity = width;
    solver->history.room = OCK_NEW(arena, double, always_exact ? 0 : width * 2 * OCK_SECANT_DEPTH);
    OCK_CHECK_MEMORY(arena, error);
    return ock_active_factor_reserve(&solver->factor, 1, error);
}

/* Makes the intercepts active, and returns how many unpenalised columns it has listed as entrants.
 * The commonest of several classes has neither. */
static size_t list_unpenalised(ock_descent *solver)
{
    ock_smooth *smooth = solver->smooth;
    size_t count = 0, reference = smooth->classes > 1 ? 0 : OCK_NONE;
    for (size_t k = 1; k < smooth->classes; k++)
        reference = smooth->levels[k] > smooth->levels[reference] ? k : reference;
    for (size_t k = 0; k < smooth->classes; k++) {
        const size_t first = k * smooth->stride, end = first + smooth->stride - !smooth->quadratic;
        for (size_t j = first; k != reference && j < end; j++)
            if (smooth->penalties[j] == 0)
                solver->entrants[count++].column = j;
        if (smooth->quadratic || k == reference)
            continue;
        smooth->beta[end] =
            smooth->levels[k] - (smooth->classes > 1 ? smooth->levels[reference] : 0);
        smooth->active[smooth->active_count++] = end;
        smooth->is_active[end] = true;
    }
    return count;
}

ock_status ock_descent_start(ock_smooth *smooth, double alpha, double precision,
                             ock_descent *solver, ock_error *error)
{
    *solver = (ock_descent){
        .smooth = smooth,
        .alpha = alpha,
        .precision = precision,
        .factor = {.limit = smooth->rank + 1, .dependent = smooth->is_approximate ? 1e-4 : 1e-11}};
    OCK_TRY(allocate(solver, error));
    const size_t count = list_unpenalised(solver);
    ock_descent_evaluate(solver, true);
    OCK_TRY(ock_active_refresh(solver, error));
    OCK_TRY(ock_active_admit(solver, count, false, error));

    solver->gave_up =
        smooth->is_approximate && smooth->active_count < count + ock_intercept_count(smooth);
    /* Only for the tolerance, which single precision could not meet at λ = 0. */
    solver->lambda = smooth->is_approximate ? smooth->spread : 0;
    if (smooth->active_count > 0)
        OCK_TRY(solve_by_single_moves(solver, false, error));
    solver->gave_up |= !smooth->quadratic && !(solver->error <= 1e-6 * smooth->spread);
    const double top = smooth->ops->top(smooth);
    solver->top = top > 1e-13 * smooth->spread ? top / fmax(alpha, OCK_LEAST_ALPHA) : 0;
    set_lambda(solver, solver->top);
    OCK_CHECK_MEMORY(smooth->arena, error);
    return OCK_OK;
}
