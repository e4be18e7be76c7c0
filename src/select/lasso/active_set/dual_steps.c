/* Block pivoting around the dual solver: admit the likely columns, solve, drop wrong signs. */
#include "base/fast_paths.h"
#include "select/lasso/active_set/active.h"
#include "select/lasso/active_set/dual.h"

enum { MOST_STEPS = 20 };

bool ock_dual_suits(const ock_descent *solver)
{
    return 3 * (double)solver->smooth->active_count > solver->smooth->row_cost &&
           ock_dual_applies(solver) && ock_fast_path("lasso.dual");
}

/* The condition number is that of independent columns, unless the last λ showed it to be worse. */
double ock_conjugate_cost(const ock_descent *solver)
{
    const ock_smooth *smooth = solver->smooth;
    if (!smooth->by_row.view || solver->l2 == 0)
        return INFINITY;
    const double size = (double)smooth->active_count, rows = smooth->row_cost;
    const double curvature = smooth->quadratic ? 1 : smooth->total_curvature / smooth->weight;
    const double largest = pow(1 + sqrt(size / rows), 2) * (smooth->is_logistic ? 0.16 : curvature);
    const double passes = fmax(8 + 5 * sqrt(1 + largest / solver->l2), solver->passes);
    return ock_dual_suits(solver) ? (passes * 2 * rows + 15 * size) * rows
                                  : passes * 6 * size * rows;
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

/* The steps need not descend, so if they do not settle it goes back to where it began. */
ock_status ock_solve_by_dual(ock_descent *solver, size_t entrants, bool *solved, ock_error *error)
{
    bool settled = false;
    ock_active_save(solver);
    solver->factor_l2 = -1;
    solver->error = solver->passes = 0;
    for (size_t steps = 0; steps < MOST_STEPS && !settled; steps++) {
        const double *kernel = NULL;
        admit_all(solver, entrants);
        OCK_TRY(ock_dual_kernel(solver, &kernel, error));
        const bool converged = ock_dual_solve(solver, steps == 0, steps == 0 ? 0.003 : 0);
        const bool dropped = drop_zeros(solver);
        entrants = ock_find_violators(solver);
        settled = converged && !dropped && entrants == 0;
    }
    if (!settled)
        ock_active_restore(solver);
    ock_descent_evaluate(solver, true);
    *solved = settled && solver->error <= 2 * solver->tolerance;
    return OCK_OK;
}
