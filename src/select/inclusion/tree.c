#include "select/inclusion/tree.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "model/criteria.h"
#include "model/least_squares.h"
#include "select/inclusion/space.h"

/* Added to each column in a direction of its own. It is below the data's rounding, and keeps every
 * pivot positive, so that the walk needs no special case for aliased columns. */
static const double nudge = 1e-16;

bool *ock_tree_fixed_terms(const ock_dataset *data, bool hierarchy, ock_arena *arena)
{
    bool *fixed = OCK_NEW(arena, bool, data->term_count);
    for (size_t t = data->term_count; fixed && t-- > 0;) {
        const ock_term *term = &data->terms[t];
        fixed[t] |= term->keep;
        for (size_t i = 0; hierarchy && fixed[t] && i < term->parent_count; i++)
            fixed[term->parents[i]] = true;
    }
    return fixed;
}

static size_t level_of(const ock_model_tree *tree, size_t term)
{
    for (size_t level = 0; level < tree->level_count; level++)
        if (tree->levels[level].term == term)
            return level;
    return OCK_NONE;
}

/* False while one of the term's free parents has no level yet. */
static bool find_needs(const ock_model_tree *tree, const ock_term *term, const size_t *widths,
                       uint64_t *needs)
{
    for (size_t i = 0; i < term->parent_count; i++) {
        const size_t level = level_of(tree, term->parents[i]);
        if (level != OCK_NONE)
            *needs |= 1ULL << level;
        else if (widths[term->parents[i]] > 0)
            return false;
    }
    return true;
}

/* Wide terms go near the root, which is visited least; parents go before their children. */
void ock_tree_order(const ock_dataset *data, const size_t *widths, bool hierarchy,
                    ock_model_tree *tree)
{
    for (;;) {
        ock_tree_level next = {.first = tree->free};
        for (size_t t = 0; t < data->term_count; t++) {
            uint64_t needs = 0;
            if (widths[t] > next.width && level_of(tree, t) == OCK_NONE &&
                (!hierarchy || find_needs(tree, &data->terms[t], widths, &needs)))
                next = (ock_tree_level){t, tree->free, widths[t], needs};
        }
        tree->levels[tree->level_count] = next;
        if (next.width == 0)
            return;
        tree->level_count++;
        tree->free += next.width;
    }
}

/* Which columns some model can hold, found against an orthonormal basis of the fixed ones. */
typedef struct {
    const ock_factor *factor;
    double *basis, *shares;
    size_t rank;
    bool *usable;
} sieve;

/* Gram-Schmidt, twice over, which is enough to stay orthogonal. */
static bool extend_basis(sieve *s, size_t column)
{
    const int height = (int)s->factor->height, rank = (int)s->rank;
    double *rest = s->basis + s->rank * s->factor->height;
    cblas_dcopy(height, s->factor->r + column * s->factor->height, 1, rest, 1);
    for (int pass = 0; pass < 2 && rank > 0; pass++) {
        cblas_dgemv(CblasColMajor, CblasTrans, height, rank, 1, s->basis, height, rest, 1, 0,
                    s->shares, 1);
        cblas_dgemv(CblasColMajor, CblasNoTrans, height, rank, -1, s->basis, height, s->shares, 1,
                    1, rest, 1);
    }
    const double length = cblas_dnrm2(height, rest, 1);
    if (length <= OCK_ALIASED)
        return false;
    cblas_dscal(height, 1 / length, rest, 1);
    s->rank++;
    return true;
}

static size_t sift_term(sieve *s, const ock_term *term)
{
    const size_t before = s->rank;
    for (size_t j = term->first; j < term->first + term->width; j++)
        s->usable[j] = extend_basis(s, j);
    return s->rank - before;
}

/* Each free term's usable columns. A term with none is in no model, and nor are its children. */
static void sift(sieve *s, const ock_dataset *data, const bool *fixed, bool hierarchy,
                 size_t *widths)
{
    for (size_t t = 0; t < data->term_count; t++)
        if (fixed[t])
            sift_term(s, &data->terms[t]);
    for (size_t t = 0; t < data->term_count; t++) {
        const ock_term *term = &data->terms[t];
        bool possible = !fixed[t];
        for (size_t i = 0; hierarchy && i < term->parent_count; i++)
            possible &= fixed[term->parents[i]] || widths[term->parents[i]] > 0;
        widths[t] = possible ? sift_term(s, term) : 0;
        s->rank -= widths[t];
    }
}

static size_t *list_usable(const ock_term *term, const bool *usable, size_t *next)
{
    for (size_t j = term->first; j < term->first + term->width; j++)
        if (usable[j])
            *next++ = j;
    return next;
}

static ock_status choose_columns(const ock_dataset *data, const ock_factor *factor,
                                 const bool *fixed, bool hierarchy, ock_model_tree *tree,
                                 ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    sieve s = {.factor = factor,
               .basis = OCK_NEW(&arena, double, (factor->height + 1) * factor->height),
               .shares = OCK_NEW(&arena, double, factor->height),
               .usable = OCK_NEW(&arena, bool, data->column_count)};
    size_t *widths = OCK_NEW(&arena, size_t, data->term_count);
    OCK_CHECK_MEMORY(&arena, error);
    sift(&s, data, fixed, hierarchy, widths);
    ock_tree_order(data, widths, hierarchy, tree);
    tree->fixed = s.rank;
    size_t *next = tree->columns;
    for (size_t t = 0; t < data->term_count; t++)
        if (fixed[t])
            next = list_usable(&data->terms[t], s.usable, next);
    for (size_t level = 0; level < tree->level_count; level++)
        next = list_usable(&data->terms[tree->levels[level].term], s.usable, next);
    *next = data->column_count;
    return OCK_OK;
}

static ock_status triangulate(const ock_factor *factor, ock_model_tree *tree, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t order = tree->fixed + tree->free + 1, height = factor->height + order;
    double *stacked = OCK_NEW(&arena, double, height *order);
    double *reflectors = OCK_NEW(&arena, double, order);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t j = 0; j < order; j++) {
        memcpy(stacked + j * height, factor->r + tree->columns[j] * factor->height,
               factor->height * sizeof(double));
        stacked[j * height + factor->height + j] = nudge;
    }
    if (LAPACKE_dgeqrf(LAPACK_COL_MAJOR, (int)height, (int)order, stacked, (int)height, reflectors))
        return OCK_NO_MEMORY(error);
    for (size_t j = 0; j < order; j++)
        memcpy(tree->triangle + j * order, stacked + j * height, (j + 1) * sizeof(double));
    return OCK_OK;
}

static void pack_factor(ock_model_tree *tree)
{
    const size_t order = tree->fixed + tree->free + 1;
    const double *response = tree->triangle + (order - 1) * order;
    double *next = tree->factor, null_loss = 0;
    for (size_t i = tree->fixed; i < order; i++) {
        const double pivot = tree->triangle[i * order + i];
        *next++ = pivot * pivot;
        for (size_t j = i + 1; j < order; j++)
            *next++ = tree->triangle[j * order + i] / pivot;
        null_loss += response[i] * response[i];
        tree->plain &= i + 1 == order || pivot * pivot >= tree->aliased_below;
    }
    const double full_loss = next[-1], n = (double)tree->rows, width = (double)tree->free;
    tree->perfect = full_loss <= tree->least_loss;
    /* The full model has the least loss, so only its penalty and prior can put it behind another.
     */
    const double log_penalty = width / 2 * log(n) - tree->log_priors[tree->level_count];
    for (size_t terms = 0; terms <= tree->level_count; terms++)
        tree->plain &= log_penalty + tree->log_priors[terms] < log(OCK_WEIGHT_RANGE);
    tree->plain &= !tree->perfect;
    tree->reference =
        tree->plain ? full_loss * exp(2 * log_penalty / n) : fmax(null_loss, tree->least_loss);
}

static ock_status set_limits(const ock_sample *sample, int threads, ock_model_tree *tree,
                             ock_error *error)
{
    if (sample->count < tree->fixed + 2)
        return OCK_FAIL(error,
                        "--inclusion needs at least %zu rows here, as every model of %zu rows is "
                        "saturated; keep fewer terms, or add rows",
                        tree->fixed + 2, sample->count);
    ock_scorer scorer;
    OCK_TRY(ock_scorer_of(sample, OCK_SCALE_DEVIANCE, threads, &scorer, error));
    const double length = tree->lengths[ock_response_column(sample)];
    tree->least_loss = length > 0 ? fmin(1, scorer.least_loss / length / length) : 1;
    tree->aliased_below = OCK_ALIASED * OCK_ALIASED;
    tree->rows = sample->count;
    tree->most_free = sample->count - 2 - tree->fixed;
    tree->plain = tree->free <= tree->most_free;
    for (size_t level = 0; level < tree->level_count; level++)
        tree->plain &= tree->levels[level].needs == 0;
    return OCK_OK;
}

ock_status ock_tree_build(const ock_sample *sample, const bool *fixed, bool hierarchy,
                          ock_model_prior prior, int threads, ock_arena *arena,
                          ock_model_tree *tree, ock_error *error)
{
    const size_t most = sample->data->column_count + 1;
    ock_factor factor;
    OCK_TRY(ock_factor_of(sample, NULL, most - 1, threads, arena, &factor, error));
    *tree = (ock_model_tree){.columns = OCK_NEW(arena, size_t, most),
                             .centres = factor.centres,
                             .lengths = factor.lengths,
                             .triangle = OCK_NEW(arena, double, most *most),
                             .factor = OCK_NEW(arena, double, most *(most + 1) / 2)};
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(choose_columns(sample->data, &factor, fixed, hierarchy, tree, error));
    OCK_TRY(set_limits(sample, threads, tree, error));
    OCK_TRY(triangulate(&factor, tree, error));
    for (size_t k = 0; k < tree->level_count; k++)
        tree->log_priors[k + 1] = tree->log_priors[k] + ock_log_prior_odds(prior, k);
    pack_factor(tree);
    return OCK_OK;
}
