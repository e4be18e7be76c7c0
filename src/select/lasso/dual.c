#include "select/lasso/dual.h"

#include <cblas.h>
#include <string.h>

#include "base/util.h"
#include "select/lasso/cache.h"

enum { MOST_ROWS = 2500, MOST_PASSES = 300, PIECE = 64 };

struct ock_dual {
    int rows;
    double *kernel, *pull; /* K and Σ s z */
    double *held;          /* by column: the sign with which it is in those sums, or 0 */
    size_t *members, member_count;
    double *roots, *solution, *rest, *direction, *product;
    double *tile; /* columns that have yet to be added to K, or taken from it */
    int waiting;
};

bool ock_dual_applies(const ock_descent *solver)
{
    const ock_smooth *smooth = solver->smooth;
    bool applies = smooth->quadratic && smooth->by_row.cache && solver->l2 > 0 &&
                   smooth->row_cost <= MOST_ROWS;
    for (size_t i = 0; applies && i < smooth->active_count; i++)
        applies = smooth->penalties[smooth->active[i]] > 1e-4;
    return applies;
}

static ock_status start(ock_descent *solver, ock_error *error)
{
    const ock_smooth *smooth = solver->smooth;
    const ock_column_cache *cache = smooth->by_row.cache;
    const size_t rows = cache->sample->count;
    ock_arena *arena = smooth->arena;
    struct ock_dual *dual = OCK_NEW(arena, struct ock_dual, 1);
    OCK_CHECK_MEMORY(arena, error);
    *dual = (struct ock_dual){.rows = (int)rows,
                              .kernel = OCK_NEW(arena, double, rows *rows),
                              .held = OCK_NEW(arena, double, smooth->width),
                              .members = OCK_NEW(arena, size_t, smooth->width),
                              .tile = OCK_NEW(arena, double, PIECE * cache->length)};
    double **vectors[] = {&dual->pull, &dual->roots,     &dual->solution,
                          &dual->rest, &dual->direction, &dual->product};
    for (size_t v = 0; v < OCK_COUNT(vectors); v++)
        *vectors[v] = OCK_NEW(arena, double, rows);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < rows; i++)
        dual->roots[i] = sqrt(smooth->by_row.shares[i]);
    solver->dual = dual;
    return OCK_OK;
}

/* `way` is 1 to add and -1 to take away. */
static void flush(struct ock_dual *dual, const ock_column_cache *cache, double way)
{
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, dual->rows, dual->waiting, way, dual->tile,
                (int)cache->length, 1, dual->kernel, dual->rows);
    dual->waiting = 0;
}

static void hold(struct ock_dual *dual, const ock_smooth *smooth, size_t j, double sign)
{
    const ock_column_cache *cache = smooth->by_row.cache;
    const double root = sqrt(smooth->penalties[j]), factor = 1 / root;
    const double change = (sign - dual->held[j]) * root;
    double *column = dual->tile + (size_t)dual->waiting++ * cache->length;
    memset(column, 0, cache->length * sizeof(double));
    for (size_t c = 0; c < cache->chunks; c++)
        ock_cache_combine(cache, c, &j, 1, &factor, column + c * cache->chunk);
    for (int i = 0; i < dual->rows; i++) {
        column[i] *= dual->roots[i];
        dual->pull[i] += change * column[i];
    }
    dual->held[j] = sign;
    if (dual->waiting == PIECE)
        flush(dual, cache, sign == 0 ? -1 : 1);
}

ock_status ock_dual_kernel(ock_descent *solver, const double **kernel, ock_error *error)
{
    const ock_smooth *smooth = solver->smooth;
    if (!solver->dual)
        OCK_TRY(start(solver, error));
    struct ock_dual *dual = solver->dual;
    for (size_t i = 0; i < dual->member_count; i++) {
        const size_t j = dual->members[i];
        if (!smooth->is_active[j] || solver->signs[j] != dual->held[j])
            hold(dual, smooth, j, 0);
    }
    flush(dual, smooth->by_row.cache, -1);
    for (size_t i = 0; i < smooth->active_count; i++) {
        const size_t j = dual->members[i] = smooth->active[i];
        if (dual->held[j] == 0)
            hold(dual, smooth, j, solver->signs[j]);
    }
    flush(dual, smooth->by_row.cache, 1);
    dual->member_count = smooth->active_count;
    *kernel = dual->kernel;
    return OCK_OK;
}

static void multiply(struct ock_dual *dual, double l2, const double *vector)
{
    cblas_dcopy(dual->rows, vector, 1, dual->product, 1);
    cblas_dsymv(CblasColMajor, CblasLower, dual->rows, 1 / l2, dual->kernel, dual->rows, vector, 1,
                1, dual->product, 1);
}

/* Starts from the last solution. No gradient is wrong by more than the norm of `rest`. */
static bool find_residuals(ock_descent *solver, double share)
{
    struct ock_dual *dual = solver->dual;
    const int rows = dual->rows;
    const double *response = solver->smooth->by_row.response, ratio = solver->l1 / solver->l2;
    multiply(dual, solver->l2, dual->solution);
    for (int i = 0; i < rows; i++)
        dual->direction[i] = dual->rest[i] =
            dual->roots[i] * response[i] + ratio * dual->pull[i] - dual->product[i];
    double squares = cblas_ddot(rows, dual->rest, 1, dual->rest, 1);
    const double enough = solver->tolerance * solver->tolerance;
    const double goal = fmax(enough, share * share * squares);
    for (size_t pass = 0; pass < MOST_PASSES && squares > goal; pass++, solver->passes++) {
        multiply(dual, solver->l2, dual->direction);
        const double last = squares;
        const double length = last / cblas_ddot(rows, dual->direction, 1, dual->product, 1);
        cblas_daxpy(rows, length, dual->direction, 1, dual->solution, 1);
        cblas_daxpy(rows, -length, dual->product, 1, dual->rest, 1);
        squares = cblas_ddot(rows, dual->rest, 1, dual->rest, 1);
        const double turn = squares / last;
        for (int i = 0; i < rows; i++)
            dual->direction[i] = dual->rest[i] + turn * dual->direction[i];
    }
    return squares <= enough;
}

bool ock_dual_solve(ock_descent *solver, double share)
{
    ock_smooth *smooth = solver->smooth;
    const struct ock_dual *dual = solver->dual;
    const bool converged = find_residuals(solver, share);
    const double *residuals = smooth->by_row.residuals;
    for (int i = 0; i < dual->rows; i++)
        smooth->by_row.residuals[i] = dual->roots[i] * dual->solution[i];
    ock_cache_products(smooth->by_row.cache, smooth->active, smooth->active_count, &residuals, 1,
                       solver->values);
    for (size_t i = 0; i < smooth->active_count; i++) {
        const size_t j = smooth->active[i];
        const double penalty = smooth->penalties[j];
        smooth->beta[j] =
            (solver->values[i] - solver->l1 * penalty * solver->signs[j]) / (solver->l2 * penalty);
    }
    return converged;
}
