#include "select/lasso/active_set/dual.h"

#include <cblas.h>
#include <string.h>

#include "base/util.h"
#include "kernel/logit.h"
#include "linalg/orthogonal.h"
#include "solve/conjugate.h"

enum { MOST_ROWS = 2500, MOST_PASSES = 300, MOST_NEWTON_STEPS = 12, PIECE = 64 };

struct ock_dual {
    int rows;
    double *kernel, *pull; /* K and Σ s z */
    double *held;          /* by column: the sign with which it is in those sums, or 0 */
    size_t *members, member_count;
    double *tile; /* columns that have yet to be added to K, or taken from it */
    int waiting;

    int unpenalised_count;
    double *unpenalised, *basis, *triangle; /* U, and the QR factors of D U */
    double *theta;

    double *roots;              /* of the shares */
    double *residuals, *fitted; /* e and u */
    double *actual;             /* the residuals that u leaves */
    double *scales;             /* D: the roots of the rows' curvatures at u */
    double *pushed;             /* K e / l2 */
    double *target, *rest, *direction, *scaled, *product, *scratch;
};

bool ock_dual_applies(const ock_descent *solver)
{
    const ock_smooth *smooth = solver->smooth;
    bool applies = smooth->by_row.view && (smooth->quadratic || smooth->is_logistic) &&
                   solver->l2 > 0 && smooth->row_cost <= MOST_ROWS;
    double unpenalised = 0;
    for (size_t i = 0; applies && i < smooth->active_count; i++) {
        const double penalty = smooth->penalties[smooth->active[i]];
        unpenalised += penalty == 0;
        applies = penalty > 1e-4 || (penalty == 0 && 2 * unpenalised < smooth->row_cost);
    }
    return applies;
}

static ock_status start(ock_descent *solver, ock_error *error)
{
    const ock_smooth *smooth = solver->smooth;
    const ock_column_view *view = smooth->by_row.view;
    const size_t rows = view->sample->count;
    ock_arena *arena = smooth->arena;
    size_t unpenalised = 0;
    for (size_t j = 0; j < smooth->width; j++)
        unpenalised += smooth->penalties[j] == 0 && unpenalised < rows;
    struct ock_dual *dual = OCK_NEW(arena, struct ock_dual, 1);
    OCK_CHECK_MEMORY(arena, error);
    *dual =
        (struct ock_dual){.rows = (int)rows,
                          .kernel = OCK_NEW_DENSE(arena, double, rows *rows),
                          .held = OCK_NEW(arena, double, smooth->width),
                          .members = OCK_NEW(arena, size_t, smooth->width),
                          .tile = OCK_NEW(arena, double, PIECE * view->length),
                          .unpenalised = OCK_NEW(arena, double, unpenalised *rows + view->length),
                          .basis = OCK_NEW(arena, double, unpenalised *rows),
                          .triangle = OCK_NEW(arena, double, unpenalised *unpenalised),
                          .scratch = OCK_NEW(arena, double, 2 * rows),
                          .theta = OCK_NEW(arena, double, unpenalised)};
    double **vectors[] = {&dual->pull,   &dual->roots,     &dual->residuals, &dual->fitted,
                          &dual->actual, &dual->scales,    &dual->pushed,    &dual->target,
                          &dual->rest,   &dual->direction, &dual->scaled,    &dual->product};
    for (size_t v = 0; v < OCK_COUNT(vectors); v++)
        *vectors[v] = OCK_NEW(arena, double, rows);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < rows; i++)
        dual->roots[i] = sqrt(smooth->by_row.shares[i]);
    solver->dual = dual;
    return OCK_OK;
}

/* ---- The sums over the active columns ---- */

static void read_column(const struct ock_dual *dual, const ock_column_view *view, size_t j,
                        double factor, double *column)
{
    ock_view_read(view, j, column);
    for (int i = 0; i < dual->rows; i++)
        column[i] *= factor * dual->roots[i];
}

/* `way` is 1 to add and -1 to take away. */
static void flush(struct ock_dual *dual, const ock_column_view *view, double way)
{
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, dual->rows, dual->waiting, way, dual->tile,
                (int)view->length, 1, dual->kernel, dual->rows);
    dual->waiting = 0;
}

static void hold(struct ock_dual *dual, const ock_smooth *smooth, size_t j, double sign)
{
    const ock_column_view *view = smooth->by_row.view;
    const double root = sqrt(smooth->penalties[j]);
    double *column = dual->tile + (size_t)dual->waiting++ * view->length;
    read_column(dual, view, j, 1 / root, column);
    cblas_daxpy(dual->rows, (sign - dual->held[j]) * root, column, 1, dual->pull, 1);
    dual->held[j] = sign;
    if (dual->waiting == PIECE)
        flush(dual, view, sign == 0 ? -1 : 1);
}

ock_status ock_dual_kernel(ock_descent *solver, const double **kernel, ock_error *error)
{
    const ock_smooth *smooth = solver->smooth;
    const ock_column_view *view = smooth->by_row.view;
    if (!solver->dual)
        OCK_TRY(start(solver, error));
    struct ock_dual *dual = solver->dual;
    for (size_t i = 0; i < dual->member_count; i++) {
        const size_t j = dual->members[i];
        if (!smooth->is_active[j] || solver->signs[j] != dual->held[j])
            hold(dual, smooth, j, 0);
    }
    flush(dual, view, -1);
    dual->member_count = dual->unpenalised_count = 0;
    for (size_t i = 0; i < smooth->active_count; i++) {
        const size_t j = smooth->active[i];
        if (smooth->penalties[j] == 0) {
            read_column(dual, view, j, 1,
                        dual->unpenalised + (size_t)dual->unpenalised_count++ * dual->rows);
            continue;
        }
        dual->members[dual->member_count++] = j;
        if (dual->held[j] == 0)
            hold(dual, smooth, j, solver->signs[j]);
    }
    flush(dual, view, 1);
    *kernel = dual->kernel;
    return OCK_OK;
}

/* ---- A Newton step: with e = D v, (I + D K D / l2) v + D U θ = target ---- */

/* Sets the actual residuals and the scales from u. */
static void evaluate(struct ock_dual *dual, const ock_smooth *smooth)
{
    const double *response = smooth->by_row.response;
    for (int i = 0; i < dual->rows; i++) {
        dual->scales[i] = 1;
        dual->actual[i] = dual->fitted[i] / dual->roots[i];
        if (smooth->quadratic)
            dual->actual[i] = response[i] - dual->actual[i];
    }
    if (!smooth->quadratic)
        (*OCK_ISA_PICK(ock_logit))((size_t)dual->rows, dual->actual, response, NULL, dual->actual,
                                   dual->scales);
    for (int i = 0; i < dual->rows; i++) {
        dual->actual[i] *= dual->roots[i];
        dual->scales[i] = sqrt(dual->scales[i] + 1e-14);
    }
}

/* Recovers u from the smooth part's residuals. */
static void start_from_smooth(struct ock_dual *dual, const ock_smooth *smooth)
{
    for (int i = 0; i < dual->rows; i++) {
        const double residual = smooth->by_row.residuals[i] / smooth->by_row.shares[i];
        const double response = smooth->by_row.response[i];
        const double miss = fmax(1e-14, fmin(fabs(residual), 1 - 1e-14));
        const double linear =
            smooth->quadratic ? response - residual : (2 * response - 1) * log((1 - miss) / miss);
        dual->fitted[i] = dual->roots[i] * linear;
        dual->residuals[i] = dual->roots[i] * residual;
    }
    evaluate(dual, smooth);
}

static void factor_unpenalised(struct ock_dual *dual)
{
    const size_t rows = (size_t)dual->rows, count = (size_t)dual->unpenalised_count;
    for (size_t c = 0; c < count; c++) {
        double *column = dual->basis + c * rows;
        for (size_t i = 0; i < rows; i++)
            column[i] = dual->scaled[i] = dual->scales[i] * dual->unpenalised[c * rows + i];
        ock_append_unit(rows, c, dual->basis, 0, dual->theta);
        ock_project_once(rows, c + 1, dual->basis, dual->scaled, dual->triangle + c * count);
    }
}

/* Takes the span of D U out of a vector, and leaves its coordinates in `theta`. */
static void project(struct ock_dual *dual, double *vector)
{
    if (dual->unpenalised_count > 0)
        ock_project_once((size_t)dual->rows, (size_t)dual->unpenalised_count, dual->basis, vector,
                         dual->theta);
}

/* Sets `scaled` to D times the direction, and `product` to K / l2 times that. */
static void multiply(struct ock_dual *dual, double l2, const double *direction)
{
    for (int i = 0; i < dual->rows; i++)
        dual->scaled[i] = dual->scales[i] * direction[i];
    cblas_dsymv(CblasColMajor, CblasLower, dual->rows, 1 / l2, dual->kernel, dual->rows,
                dual->scaled, 1, 0, dual->product, 1);
}

/* Sets what the equations lack at the present e, with the best θ, and returns its squared length.
 */
static double find_rest(struct ock_dual *dual)
{
    for (int i = 0; i < dual->rows; i++)
        dual->rest[i] = dual->target[i] - dual->residuals[i] / dual->scales[i] -
                        dual->scales[i] * dual->pushed[i];
    project(dual, dual->rest);
    return cblas_ddot(dual->rows, dual->rest, 1, dual->rest, 1);
}

/* Linearises at u, and returns the error of the present e. */
static double pose(struct ock_dual *dual, double l1, double l2)
{
    factor_unpenalised(dual);
    for (int i = 0; i < dual->rows; i++) {
        dual->target[i] = dual->actual[i] / dual->scales[i] +
                          dual->scales[i] * (dual->fitted[i] + l1 / l2 * dual->pull[i]);
        dual->direction[i] = dual->residuals[i] / dual->scales[i];
    }
    project(dual, dual->direction);
    multiply(dual, l2, dual->direction);
    cblas_dcopy(dual->rows, dual->scaled, 1, dual->residuals, 1);
    cblas_dcopy(dual->rows, dual->product, 1, dual->pushed, 1);
    find_rest(dual);
    project(dual, dual->rest);
    return sqrt(cblas_ddot(dual->rows, dual->rest, 1, dual->rest, 1));
}

static void apply_system(void *context, const double *in, double *out)
{
    const ock_descent *solver = context;
    struct ock_dual *dual = solver->dual;
    multiply(dual, solver->l2, in);
    for (int i = 0; i < dual->rows; i++)
        out[i] = in[i] + dual->scales[i] * dual->product[i];
    project(dual, out);
}

/* Returns the error that is left, which no gradient's exceeds. */
static double find_residuals(ock_descent *solver, double goal)
{
    struct ock_dual *dual = solver->dual;
    const int rows = dual->rows;
    const ock_linear_system system = {.order = (size_t)rows,
                                      .context = solver,
                                      .multiply = apply_system,
                                      .by_length = true,
                                      .scratch = dual->scratch};
    memset(dual->direction, 0, system.order * sizeof(double));
    solver->passes +=
        (double)ock_conjugate_gradients(&system, goal, MOST_PASSES, dual->rest, dual->direction);
    multiply(dual, solver->l2, dual->direction);
    cblas_daxpy(rows, 1, dual->scaled, 1, dual->residuals, 1);
    cblas_daxpy(rows, 1, dual->product, 1, dual->pushed, 1);
    return cblas_dnrm2(rows, dual->rest, 1);
}

/* Moves θ and u to go with e. Returns by how much the residuals there differ from the linearised
 * ones. */
static double take_step(ock_descent *solver)
{
    struct ock_dual *dual = solver->dual;
    const int rows = dual->rows, unpenalised = dual->unpenalised_count;
    double *foreseen = dual->product;
    find_rest(dual);
    for (int i = 0; i < rows; i++) {
        foreseen[i] = dual->actual[i] + dual->scales[i] * dual->scales[i] * dual->fitted[i];
        dual->fitted[i] = dual->pushed[i] - solver->l1 / solver->l2 * dual->pull[i];
    }
    if (unpenalised > 0) {
        cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, unpenalised,
                    dual->triangle, unpenalised, dual->theta, 1);
        cblas_dgemv(CblasColMajor, CblasNoTrans, rows, unpenalised, 1, dual->unpenalised, rows,
                    dual->theta, 1, 1, dual->fitted, 1);
    }
    for (int i = 0; i < rows; i++)
        foreseen[i] -= dual->scales[i] * dual->scales[i] * dual->fitted[i];
    evaluate(dual, solver->smooth);
    cblas_daxpy(rows, -1, dual->actual, 1, foreseen, 1);
    return solver->smooth->quadratic ? 0 : sqrt(cblas_ddot(rows, foreseen, 1, foreseen, 1));
}

static void set_coefficients(ock_descent *solver)
{
    ock_smooth *smooth = solver->smooth;
    const struct ock_dual *dual = solver->dual;
    const double *theta = dual->theta;
    for (int i = 0; i < dual->rows; i++)
        smooth->by_row.residuals[i] = dual->roots[i] * dual->residuals[i];
    ock_view_dots(smooth->by_row.view, (ock_column_list){smooth->active_count, smooth->active},
                  ock_one_vector(smooth->by_row.residuals), solver->values);
    for (size_t i = 0; i < smooth->active_count; i++) {
        const size_t j = smooth->active[i];
        const double penalty = smooth->penalties[j];
        smooth->beta[j] = penalty == 0
                              ? *theta++
                              : (solver->values[i] - solver->l1 * penalty * solver->signs[j]) /
                                    (solver->l2 * penalty);
    }
}

bool ock_dual_solve(ock_descent *solver, bool fresh, double share)
{
    const bool quadratic = solver->smooth->quadratic;
    double goal = solver->tolerance, left = INFINITY;
    if (fresh)
        start_from_smooth(solver->dual, solver->smooth);
    for (size_t step = 0; step < (quadratic ? 1 : MOST_NEWTON_STEPS) && left > goal; step++) {
        const double before = pose(solver->dual, solver->l1, solver->l2);
        goal = step == 0 ? fmax(goal, share * before) : goal;
        left = find_residuals(solver, quadratic ? goal : fmax(goal, 1e-3 * before));
        left = quadratic ? left : left / 2; /* no scale is over a half */
        left += take_step(solver);
    }
    set_coefficients(solver);
    return left <= solver->tolerance;
}
