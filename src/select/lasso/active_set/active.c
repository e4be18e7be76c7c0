#include "select/lasso/active_set/active.h"

#include <string.h>

#include "base/sort.h"
#include "base/util.h"

/* Factors the `count` columns that follow the factor's own in the active list. */
static ock_status extend_factor(ock_descent *solver, size_t count, const double *side, bool *kept,
                                ock_error *error)
{
    ock_smooth *smooth = solver->smooth;
    const size_t size = solver->factor.size, listed = size + count;
    ock_buffer_clear(&solver->products);
    double *products = ock_buffer_extend(&solver->products, listed * count * sizeof(double));
    if (!products)
        return OCK_NO_MEMORY(error);
    OCK_TRY(ock_active_factor_reserve(&solver->factor, count, error));
    smooth->ops->hessian(smooth, smooth->active, listed, count, products);
    for (size_t c = 0; c < count; c++)
        products[c * listed + size + c] +=
            solver->factor_l2 * smooth->penalties[smooth->active[size + c]];
    ock_active_factor_append(&solver->factor, count, products, side, kept);
    return OCK_OK;
}

ock_status ock_active_admit(ock_descent *solver, size_t count, bool forced, ock_error *error)
{
    ock_smooth *smooth = solver->smooth;
    for (size_t first = 0; first < count; first += OCK_APPEND_BLOCK) {
        const ock_entrant *entrants = solver->entrants + first;
        const size_t size = ock_min(OCK_APPEND_BLOCK, count - first);
        bool kept[OCK_APPEND_BLOCK];
        for (size_t c = 0; c < size; c++) {
            smooth->active[smooth->active_count + c] = entrants[c].column;
            solver->signs[entrants[c].column] = copysign(1, entrants[c].gradient);
            kept[c] = forced;
        }
        solver->is_posed = ock_is_exact(solver) && first + size == count;
        for (size_t i = 0; solver->is_posed && i < smooth->active_count + size; i++)
            solver->step[i] = smooth->gradient[smooth->active[i]] -
                              ock_wanted_gradient(solver, smooth->active[i]);
        const size_t known = smooth->active_count;
        OCK_TRY(extend_factor(solver, size, solver->is_posed ? solver->step : NULL, kept, error));
        const double *products = (const double *)solver->products.data;
        for (size_t c = 0; c < size; c++) {
            if (!kept[c])
                continue;
            ock_history_extend(&solver->history, products + c * (known + size), known);
            smooth->active[smooth->active_count++] = entrants[c].column;
            smooth->is_active[entrants[c].column] = true;
        }
    }

    return OCK_OK;
}

size_t ock_active_shortlist(ock_descent *solver, size_t count, size_t most)
{
    if (count <= most)
        return count;
    for (size_t i = 0; i < count; i++)
        solver->values[i] = solver->entrants[i].excess;
    ock_sort_descending(count, solver->values);
    const double least = solver->values[most - 1] * (1 - 1e-6) - solver->tolerance / 2;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (solver->entrants[i].excess >= least)
            solver->entrants[kept++] = solver->entrants[i];
    return kept;
}

void ock_active_foresee_drop(ock_descent *solver, size_t count)
{
    ock_smooth *smooth = solver->smooth;
    double *column = solver->values;
    for (size_t r = 0; r < count; r++) {
        const double beta = smooth->beta[smooth->active[solver->leaving[r]]];
        if (beta == 0)
            continue;
        ock_active_factor_column(&solver->factor, solver->leaving[r], column);
        ock_history_undo(&solver->history, solver->leaving[r], column);
        for (size_t i = 0; i < smooth->active_count; i++)
            smooth->gradient[smooth->active[i]] += solver->scale * beta * column[i];
    }
}

void ock_active_drop(ock_descent *solver, size_t count)
{
    ock_smooth *smooth = solver->smooth;
    size_t kept = 0;
    for (size_t i = 0, r = 0; i < smooth->active_count; i++) {
        const size_t j = smooth->active[i];
        if (r < count && solver->leaving[r] == i) {
            solver->values[r++] = smooth->beta[j];
            smooth->beta[j] = 0;
            smooth->is_active[j] = false;
        } else {
            smooth->active[kept++] = j;
        }
    }
    smooth->active_count = kept;
    ock_active_factor_remove(&solver->factor, count, solver->leaving, solver->values);
    ock_history_remove(&solver->history, count, solver->leaving);
}

ock_status ock_active_refresh(ock_descent *solver, ock_error *error)
{
    ock_smooth *smooth = solver->smooth;
    smooth->ops->fix_hessian(smooth);
    ock_active_factor_clear(&solver->factor);
    solver->history.count = 0;
    solver->history.order = smooth->active_count;
    solver->factor_l2 = solver->l2;
    solver->factor_total_curvature = smooth->total_curvature;
    solver->wasted = 0;
    solver->has_step = false;
    while (solver->factor.size < smooth->active_count) {
        /* Narrow blocks waste less on the half of their corner that is not used. */
        const size_t size =
            ock_min(OCK_APPEND_BLOCK / 2, smooth->active_count - solver->factor.size);
        bool kept[OCK_APPEND_BLOCK];
        memset(kept, true, sizeof kept);
        OCK_TRY(extend_factor(solver, size, NULL, kept, error));
    }
    return OCK_OK;
}

void ock_active_save(ock_descent *solver)
{
    const ock_smooth *smooth = solver->smooth;
    solver->saved_count = smooth->active_count;
    for (size_t i = 0; i < smooth->active_count; i++) {
        solver->saved_columns[i] = smooth->active[i];
        solver->saved_beta[i] = smooth->beta[smooth->active[i]];
    }
}

void ock_active_restore(ock_descent *solver)
{
    ock_smooth *smooth = solver->smooth;
    for (size_t i = 0; i < smooth->active_count; i++) {
        smooth->beta[smooth->active[i]] = 0;
        smooth->is_active[smooth->active[i]] = false;
    }
    smooth->active_count = 0;
    for (size_t i = 0; i < solver->saved_count; i++) {
        const size_t j = solver->saved_columns[i];
        if (solver->saved_beta[i] == 0 && smooth->penalties[j] > 0)
            continue;
        smooth->active[smooth->active_count++] = j;
        smooth->beta[j] = solver->saved_beta[i];
        solver->signs[j] = copysign(1, smooth->beta[j]);
        smooth->is_active[j] = true;
    }
}
