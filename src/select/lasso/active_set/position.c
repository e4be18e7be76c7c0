#include "select/lasso/active_set/position.h"

enum { MOST_HALVINGS = 40 };

double ock_objective(const ock_descent *solver)
{
    const ock_smooth *smooth = solver->smooth;
    double penalty = 0;
    for (size_t i = 0; i < smooth->active_count; i++) {
        const size_t j = smooth->active[i];
        const double size = fabs(smooth->beta[j]);
        penalty += smooth->penalties[j] * size * (solver->l1 + solver->l2 * size / 2);
    }
    return solver->value + penalty;
}

double ock_noise(const ock_descent *solver)
{
    return 1e-13 * fmax(pow(solver->smooth->spread, 2), fabs(solver->value));
}

/* Rounding in the linear predictor reaches a gradient through the curvature, which in a logistic
 * model is at most a quarter and about the loss. */
double ock_tolerance_at(const ock_descent *solver, double lambda, double size)
{
    const ock_smooth *smooth = solver->smooth;
    const double curvature = smooth->quadratic     ? 1
                             : smooth->is_logistic ? fmin(0.25, solver->value)
                                                   : smooth->total_curvature / smooth->weight;
    return fmax(solver->precision * lambda, 5e-16 * (4 * smooth->spread + curvature * size));
}

/* A column's gradients sum to 0 over the classes, so its last class can miss by all the others. */
static double worst_sum(const ock_descent *solver, const double *residual)
{
    const ock_smooth *smooth = solver->smooth;
    double *sums = solver->column_sums, worst = 0;
    for (size_t i = 0; i < smooth->active_count; i++)
        sums[ock_column_of(smooth, smooth->active[i])] += residual[i];
    for (size_t i = 0; i < smooth->active_count; i++) {
        double *sum = &sums[ock_column_of(smooth, smooth->active[i])];
        worst = fabs(*sum) > worst ? fabs(*sum) : worst;
        *sum = 0;
    }
    return worst;
}

void ock_find_residual(ock_descent *solver, double *residual)
{
    const ock_smooth *smooth = solver->smooth;
    double worst = 0, size = 0, sum = 0;
    for (size_t i = 0; i < smooth->active_count; i++) {
        const size_t j = smooth->active[i];
        residual[i] = smooth->gradient[j] - ock_wanted_gradient(solver, j);
        worst = fabs(residual[i]) > worst ? fabs(residual[i]) : worst;
        size += fabs(smooth->beta[j]);
        sum += residual[i];
    }
    if (!isfinite(sum + size)) { /* which the comparisons would pass over */
        worst = INFINITY;
        size = 0;
    }
    solver->error = smooth->classes > 2 ? fmax(worst, worst_sum(solver, residual)) : worst;
    solver->tolerance = ock_tolerance_at(solver, solver->lambda, size);
}

void ock_descent_evaluate(ock_descent *solver, bool measure)
{
    ock_smooth *smooth = solver->smooth;
    for (size_t i = 0; !measure && i < smooth->active_count; i++)
        smooth->gradient[smooth->active[i]] = ock_wanted_gradient(solver, smooth->active[i]);
    solver->value = smooth->ops->move(smooth, measure);
    solver->measured = measure;
    ock_find_residual(solver, solver->residual);
}

static void go_along(ock_descent *solver, double length)
{
    ock_smooth *smooth = solver->smooth;
    for (size_t i = 0; i < smooth->active_count; i++) {
        const size_t j = smooth->active[i];
        smooth->beta[j] = solver->saved_beta[i];
        const double step = length * solver->step[i];
        smooth->beta[j] = ock_crosses(solver, j, step * (1 + 1e-14)) ? 0 : smooth->beta[j] + step;
    }
    ock_descent_evaluate(solver, true);
}

void ock_descend(ock_descent *solver, double length)
{
    const double start = ock_objective(solver) + ock_noise(solver);
    go_along(solver, length);
    for (int halvings = 0; halvings < MOST_HALVINGS && !(ock_objective(solver) <= start);
         halvings++)
        go_along(solver, length /= 2);
}

/* A column identical to an active one seems to violate by as much as that one's error, and a
 * column's last class by rounding too. */
size_t ock_find_violators(ock_descent *solver)
{
    ock_smooth *smooth = solver->smooth;
    const double error =
        smooth->classes > 1 ? fmax(solver->error, solver->tolerance) : solver->error;
    return smooth->ops->violators(smooth, solver->l1, solver->tolerance + error, solver->entrants);
}
