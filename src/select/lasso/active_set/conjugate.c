#include "select/lasso/active_set/conjugate.h"

#include <cblas.h>

#include "base/fast_paths.h"
#include "select/lasso/active_set/active.h"
#include "select/lasso/active_set/dual.h"

enum { MOST_STEPS = 200, MOST_DUAL_STEPS = 20, MOST_PASSES = 500 };

/* Each by index. */
typedef struct {
    double *rest, *direction, *product, *inverse_diagonal;
} vectors;

static bool suits_dual(const ock_descent *solver)
{
    return !solver->dual_failed &&
           3 * (double)solver->smooth->active_count > solver->smooth->row_cost &&
           ock_dual_applies(solver) && ock_fast_path("lasso.dual");
}

/* The condition number is that of independent columns, unless the last λ showed it to be worse. */
double ock_conjugate_cost(const ock_descent *solver)
{
    const ock_smooth *smooth = solver->smooth;
    if (!smooth->ops->curve || solver->l2 == 0)
        return INFINITY;
    const double size = (double)smooth->active_count, rows = smooth->row_cost;
    const double largest = (1 + sqrt(size / rows)) * (smooth->quadratic ? 1 : 0.4);
    const double passes = 8 + 5 * sqrt(1 + largest * largest / solver->l2);
    if (suits_dual(solver))
        return (fmax(passes, solver->passes) * 2 * rows + 15 * size) * rows;
    return fmax(passes, solver->passes) * 6 * size * rows;
}

/* Solves for the step until the residual is `share` of what it was. */
static void find_step(ock_descent *solver, vectors v, double share)
{
    ock_smooth *smooth = solver->smooth;
    const size_t size = smooth->active_count;
    double goal = 0, last = INFINITY;
    for (size_t i = 0; i < size; i++) {
        const double own = smooth->quadratic ? 1 : 0.15;
        v.inverse_diagonal[i] = 1 / (own + solver->l2 * smooth->penalties[smooth->active[i]]);
        v.rest[i] = solver->residual[i];
        v.direction[i] = solver->step[i] = 0;
    }
    for (size_t pass = 0; pass < MOST_PASSES; pass++, solver->passes++) {
        double squares = 0;
        for (size_t i = 0; i < size; i++)
            squares += v.rest[i] * v.rest[i] * v.inverse_diagonal[i];
        goal = pass == 0 ? share * share * squares : goal;
        if (!(squares > goal))
            return;
        for (size_t i = 0; i < size; i++)
            v.direction[i] = v.rest[i] * v.inverse_diagonal[i] + squares / last * v.direction[i];
        smooth->ops->curve(smooth, v.direction, v.product);
        for (size_t i = 0; i < size; i++)
            v.product[i] += solver->l2 * smooth->penalties[smooth->active[i]] * v.direction[i];
        const double length = squares / cblas_ddot((int)size, v.direction, 1, v.product, 1);
        cblas_daxpy((int)size, length, v.direction, 1, solver->step, 1);
        cblas_daxpy((int)size, -length, v.product, 1, v.rest, 1);
        last = squares;
    }
}

/* Returns whether any column was dropped. */
static bool drop_zeros(ock_descent *solver)
{
    ock_smooth *smooth = solver->smooth;
    const size_t before = smooth->active_count;
    smooth->active_count = 0;
    for (size_t i = 0; i < before; i++) {
        const size_t j = smooth->active[i];
        smooth->is_active[j] = !ock_crosses(solver, j, 0);
        if (smooth->is_active[j])
            smooth->active[smooth->active_count++] = j;
        else
            smooth->beta[j] = 0;
    }
    return smooth->active_count < before;
}

static void admit_all(ock_descent *solver, size_t count)
{
    ock_smooth *smooth = solver->smooth;
    for (size_t i = 0; i < count; i++) {
        const size_t j = smooth->active[smooth->active_count++] = solver->entrants[i].column;
        smooth->is_active[j] = true;
        solver->signs[j] = copysign(1, solver->entrants[i].gradient);
    }
}

/* Steps that need not descend, so if they do not settle it goes back to where it began. */
static ock_status solve_by_rows(ock_descent *solver, size_t entrants, ock_error *error)
{
    bool settled = false;
    ock_active_save(solver);
    solver->error = 0;
    for (size_t steps = 0; steps < MOST_DUAL_STEPS && !settled; steps++) {
        const double *kernel = NULL;
        admit_all(solver, entrants);
        OCK_TRY(ock_dual_kernel(solver, &kernel, error));
        const bool converged = ock_dual_solve(solver, steps == 0, steps == 0 ? 0.003 : 0);
        const bool dropped = drop_zeros(solver);
        entrants = ock_find_violators(solver);
        settled = converged && !dropped && entrants == 0;
    }
    if (!settled) {
        solver->dual_failed = true;
        ock_active_restore(solver);
    }
    ock_arrive(solver, true);
    return OCK_OK;
}

ock_status ock_solve_conjugately(ock_descent *solver, size_t entrants, ock_error *error)
{
    ock_smooth *smooth = solver->smooth;
    const size_t width = smooth->width;
    if (!solver->conjugate_room)
        solver->conjugate_room = OCK_NEW(smooth->arena, double, 4 * width);
    OCK_CHECK_MEMORY(smooth->arena, error);
    double *room = solver->conjugate_room;
    const vectors v = {room, room + width, room + 2 * width, room + 3 * width};
    solver->factor_l2 = -1;
    solver->passes = 0;
    if (suits_dual(solver)) {
        OCK_TRY(solve_by_rows(solver, entrants, error));
        entrants = ock_find_violators(solver);
        if (entrants == 0 && solver->error <= solver->tolerance)
            return OCK_OK;
    }
    for (size_t steps = 0; steps < MOST_STEPS; steps++, solver->passes++) {
        admit_all(solver, entrants);
        ock_find_residual(solver, solver->residual);
        smooth->ops->fix_hessian(smooth);
        /* While the active set changes, an exact step is wasted. */
        const double wanted = fmax(0.003, fmin(0.3, 0.4 * solver->tolerance / solver->error));
        find_step(solver, v, entrants > 0 ? 0.05 : wanted);
        ock_active_save(solver);
        ock_descend(solver, 1);
        if (drop_zeros(solver))
            ock_find_residual(solver, solver->residual);
        entrants = ock_find_violators(solver);
        if (entrants == 0 && solver->error <= solver->tolerance)
            break;
        OCK_TRY(ock_check_stop(error));
    }
    return OCK_OK;
}
