#include "select/subset/aliasing.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/sort.h"
#include "base/util.h"
#include "linalg/orthogonal.h"
#include "select/subset/columns.h"

/* A column with this share of its square outside the kept ones is plainly not aliased with them. */
static const double PLAINLY_OUTSIDE = 1e-3;

/* The least length that a column of the triangle has outside the span of all the others, or a lower
 * bound of it that exceeds `enough`. It overwrites the triangle. */
static double least_outside(ock_factor *part, double enough)
{
    const int order = (int)part->width, stride = (int)part->height;
    double determinant = 1, longest = 0;
    for (int j = 0; j < order; j++)
        determinant *= fabs(part->r[(size_t)j * part->height + j]);
    if (determinant > enough)
        return determinant;
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', order, part->r, stride);
    for (int j = 0; j < order; j++)
        longest = fmax(longest, cblas_dnrm2(order - j, part->r + (size_t)j * stride + j, stride));
    return 1 / longest;
}

ock_status ock_subset_linear_loss(const ock_subset_problem *problem, const size_t *columns,
                                  size_t size, double *loss, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_factor part;
    OCK_TRY(ock_subset_restrict(problem, columns, size, &arena, &part, error));
    const double residual = part.r[part.height * part.height - 1];
    const bool aliased = part.width < size ||
                         (!problem->regular && least_outside(&part, OCK_ALIASED) <= OCK_ALIASED);
    *loss = aliased ? INFINITY : residual * residual;
    return OCK_OK;
}

static ock_status check_regular(ock_subset_problem *problem, ock_error *error)
{
    if (problem->unfactored || problem->width > problem->factor.height)
        return OCK_OK;
    OCK_SCOPED(ock_arena, arena);
    ock_factor part;
    OCK_TRY(ock_factor_restrict(&problem->factor, NULL, problem->width, &arena, &part, error));
    const double safe = 100 * OCK_ALIASED;
    problem->regular = part.width == problem->width && least_outside(&part, safe) > safe;
    return OCK_OK;
}

/* Adds those of `width` adjacent columns that are not out to the `*count` in `picks`, and rules out
 * each one that is aliased with those before it. Halving finds these in few fits. */
static ock_status add_unaliased(ock_subset_problem *problem, size_t first, size_t width,
                                size_t *picks, size_t *count, ock_error *error)
{
    size_t at = *count, added = 0;
    while (at > 0 && picks[at - 1] > first)
        at--;
    const size_t later = (*count - at) * sizeof *picks;
    for (size_t j = first; j < first + width; j++)
        added += problem->fates[j] != OCK_OUT;
    memmove(picks + at + added, picks + at, later);
    for (size_t j = first, next = at; j < first + width; j++)
        if (problem->fates[j] != OCK_OUT)
            picks[next++] = j;
    double loss = 0;
    if (added > 0)
        OCK_TRY(ock_subset_linear_loss(problem, picks, *count + added, &loss, error));
    if (!isinf(loss)) {
        *count += added;
        return OCK_OK;
    }
    memmove(picks + at, picks + at + added, later);
    if (width == 1) {
        problem->fates[first] = OCK_OUT;
        return OCK_OK;
    }
    OCK_TRY(add_unaliased(problem, first, width / 2, picks, count, error));
    return add_unaliased(problem, first + width / 2, width - width / 2, picks, count, error);
}

/* Sets each column's share of its square inside the span of the kept ones, or at least 1 if those
 * are ill-conditioned. That spares most columns an exact fit. */
static ock_status find_spanned(const ock_subset_problem *problem, const size_t *kept, size_t count,
                               double *spanned, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t height = ock_subset_height(problem);
    double *basis = OCK_NEW(&arena, double, count *height);
    double *vector = ock_subset_new_vectors(problem, 1, &arena);
    double *products = OCK_NEW(&arena, double, problem->width);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t k = 0; k < count; k++) {
        ock_subset_read(problem, kept[k], basis + k * height);
        const bool is_sound = ock_append_unit(height, k, basis, PLAINLY_OUTSIDE, products) > k;
        memcpy(vector, basis + k * height, height * sizeof(double));
        ock_subset_dots(problem, vector, products);
        for (size_t j = 0; j < problem->width; j++)
            spanned[j] += is_sound ? products[j] * products[j] : 1;
    }
    return OCK_OK;
}

static ock_status rule_out_spanned(ock_subset_problem *problem, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_dataset *data = problem->sample->data;
    size_t *kept = OCK_NEW(&arena, size_t, problem->width), kept_count = 0;
    size_t *picks = OCK_NEW(&arena, size_t, problem->width);
    double *spanned = OCK_NEW(&arena, double, problem->width);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t j = 0; j < problem->width; j++) /* such as a level that the sample lacks */
        if (problem->factor.lengths[j] == 0)
            problem->fates[j] = OCK_OUT;
    for (const ock_term *term = data->terms; term != data->terms + data->term_count; term++)
        if (memchr(problem->fates + term->first, OCK_IN, term->width))
            OCK_TRY(add_unaliased(problem, term->first, term->width, kept, &kept_count, error));
    OCK_TRY(find_spanned(problem, kept, kept_count, spanned, error));
    for (const ock_term *term = data->terms; term != data->terms + data->term_count; term++) {
        if (term->width == 1 && spanned[term->first] < 1 - PLAINLY_OUTSIDE)
            continue;
        size_t count = kept_count;
        memcpy(picks, kept, count * sizeof *picks);
        if (memchr(problem->fates + term->first, OCK_FREE, term->width))
            OCK_TRY(add_unaliased(problem, term->first, term->width, picks, &count, error));
    }
    return OCK_OK;
}

/* `a` has room for two columns. */
static bool are_copies(const ock_subset_problem *problem, size_t first, size_t second, double *a)
{
    const size_t height = ock_subset_height(problem);
    double *b = a + height;
    ock_subset_read(problem, first, a);
    ock_subset_read(problem, second, b);
    const double sign = copysign(1, cblas_ddot((int)height, a, 1, b, 1));
    for (size_t i = 0; i < height; i++)
        if (fabs(a[i] - sign * b[i]) > 1e-14)
            return false;
    return true;
}

/* A later copy of a column loses every tie to it, and would only double the search. Copies cast
 * equal shadows on a random direction. */
static ock_status rule_out_copies(ock_subset_problem *problem, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_keyed *list = OCK_NEW(&arena, ock_keyed, problem->width);
    double *direction = ock_subset_new_vectors(problem, 2, &arena);
    double *shadows = OCK_NEW(&arena, double, problem->width);
    OCK_CHECK_MEMORY(&arena, error);
    ock_random random = ock_random_stream(0, "copies", 0);
    ock_random_normals(&random, ock_subset_height(problem), direction);
    ock_subset_dots(problem, direction, shadows);
    size_t count = 0;
    for (size_t j = 0; j < problem->width; j++)
        if (problem->fates[j] == OCK_FREE && ock_subset_term(problem, j)->width == 1)
            list[count++] = (ock_keyed){fabs(shadows[j]), j};
    ock_sort_keyed(count, list);
    for (size_t i = 0; i + 1 < count; i++) {
        const size_t a = list[i].index, b = list[i + 1].index;
        if (list[i + 1].key - list[i].key < OCK_ALIASED && are_copies(problem, a, b, direction)) {
            problem->fates[ock_max(a, b)] = OCK_OUT;
            list[i + 1].index = ock_min(a, b);
        }
    }
    return OCK_OK;
}

ock_status ock_subset_rule_out_aliased(ock_subset_problem *problem, ock_error *error)
{
    const ock_subset_options *options = problem->options;
    OCK_TRY(check_regular(problem, error));
    if (problem->regular)
        return OCK_OK;
    OCK_TRY(rule_out_spanned(problem, error));
    const bool has_ties = problem->top > 1 || options->hierarchy || options->nested;
    return has_ties ? OCK_OK : rule_out_copies(problem, error);
}

/* By Gram-Schmidt steps after the constant, one column at a time. */
static ock_status find_unfactored_rank(const ock_subset_problem *problem, size_t enough,
                                       size_t *rank, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t rows = problem->sample->count, most = ock_min(enough + 2, rows);
    double *basis = OCK_NEW(&arena, double, most *rows), *work = OCK_NEW(&arena, double, most);
    OCK_CHECK_MEMORY(&arena, error);
    memcpy(basis, problem->unfactored->roots, rows * sizeof(double));
    size_t count = 1;
    for (size_t j = 0; j < problem->width && count < most; j++) {
        if (problem->fates[j] == OCK_OUT)
            continue;
        ock_subset_read(problem, j, basis + count * rows);
        count = ock_append_unit(rows, count, basis, OCK_ALIASED, work);
    }
    *rank = count - 1;
    return OCK_OK;
}

ock_status ock_subset_rank(const ock_subset_problem *problem, size_t enough, size_t *rank,
                           ock_error *error)
{
    if (problem->unfactored)
        return find_unfactored_rank(problem, enough, rank, error);
    *rank = problem->regular ? problem->width : 0;
    size_t count = *rank;
    while (*rank <= enough && *rank < problem->factor.height && count < problem->width) {
        OCK_SCOPED(ock_arena, arena);
        ock_factor part;
        count = ock_min(problem->width, 2 * count + enough + 1);
        OCK_TRY(ock_factor_restrict(&problem->factor, NULL, count, &arena, &part, error));
        *rank = part.width;
    }
    return OCK_OK;
}
