#include "select/subset/problem.h"

#include <math.h>
#include <string.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "data/splits.h"
#include "model/glm.h"
#include "select/subset/aliasing.h"
#include "select/subset/columns.h"
#include "select/subset/glm/node.h"
#include "select/subset/linear.h"
#include "select/subset/shrink/shrink.h"

ock_status ock_subset_refit(const ock_subset_problem *problem, const size_t *columns, size_t size,
                            ock_path *path, ock_error *error)
{
    if (problem->options->shrink > 0)
        return ock_shrink_refit(problem, columns, size, path, error);
    if (!problem->iterative) {
        OCK_SCOPED(ock_arena, arena);
        ock_factor part;
        OCK_TRY(ock_subset_restrict(problem, columns, size, &arena, &part, error));
        return ock_factor_solve(&part, size, path, error);
    }
    const ock_glm_options cold = {0};
    return ock_glm_fit(problem->sample, columns, size, cold, size, path, error);
}

ock_status ock_subset_loss(const ock_subset_problem *problem, const size_t *columns, size_t size,
                           double *loss, ock_path *fit, ock_error *error)
{
    if (ock_shrinks_on_columns(problem))
        return ock_shrink_loss(problem, columns, size, loss, error);
    *loss = 0;
    if (!problem->iterative || !problem->regular)
        OCK_TRY(ock_subset_linear_loss(problem, columns, size, loss, error));
    if (!problem->iterative || isinf(*loss))
        return OCK_OK;
    OCK_TRY(ock_subset_refit(problem, columns, size, fit, error));
    const ock_model *model = &fit->models[fit->count - 1];
    /* A loss that ignores constants may ignore a column too, such as one that follows the strata.
     */
    const bool is_aliased = model->size < size && size > problem->kept &&
                            problem->sample->data->family->shift_invariant;
    *loss = is_aliased ? INFINITY : ock_search_loss(problem, model->loss);
    return OCK_OK;
}

double ock_subset_work_of_fit(ock_family family, size_t rows, size_t height, size_t size)
{
    const double k = (double)size;
    if (family->quadratic)
        return 1000 + k * k * (double)height / 8;
    const double row = (60 + k * (k + 20) / 4) + (ock_is_by_row(family) ? 0 : 400 + 50 * k);
    return 6000 + (double)rows * (family->fit_theta ? 3000 + 4 * row : row) + k * k * k / 2;
}

double ock_subset_fit_work(const ock_subset_problem *problem, size_t size)
{
    const ock_dataset *data = problem->sample->data;
    if (ock_shrinks_on_columns(problem))
        return ock_shrink_fit_work(problem, size);
    return ock_subset_work_of_fit(data->family, problem->sample->count, ock_subset_height(problem),
                                  size * (data->classes > 0 ? data->classes - 1 : 1));
}

bool ock_is_late(double deadline)
{
    ock_error ignored;
    return ock_now() > deadline || ock_check_stop(&ignored) != OCK_OK;
}

double ock_subset_score(const ock_subset_problem *problem, double loss, size_t size)
{
    return ock_score(&problem->scorer, problem->options->criterion,
                     ock_true_loss(problem, fmax(loss, problem->perfect)), (double)size);
}

double ock_subset_loss_at(const ock_subset_problem *problem, double score, size_t size)
{
    return ock_search_loss(problem, ock_loss_at_score(&problem->scorer, problem->options->criterion,
                                                      score, (double)size));
}

static bool holds_term(const size_t *columns, size_t size, const ock_term *term)
{
    size_t low = 0, high = size;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (columns[middle] < term->first)
            low = middle + 1;
        else
            high = middle;
    }
    return low < size && columns[low] < term->first + term->width;
}

bool ock_subset_is_whole(const ock_subset_problem *problem, const size_t *columns, size_t size)
{
    const ock_dataset *data = problem->sample->data;
    for (size_t i = 0; problem->linked && i < size;) {
        const ock_term *term = ock_subset_term(problem, columns[i]);
        for (size_t p = 0; p < ock_subset_parents(problem, term); p++)
            if (problem->term_widths[term->parents[p]] > 0 &&
                !holds_term(columns, size, &data->terms[term->parents[p]]))
                return false;
        i += problem->term_widths[term - data->terms];
        if (i > size || columns[i - 1] >= term->first + term->width)
            return false;
    }
    return true;
}

/* Under a hierarchy, keeping a term keeps its parents. */
static void mark_kept(ock_subset_problem *problem)
{
    const ock_dataset *data = problem->sample->data;
    for (size_t t = data->term_count; t-- > 0;) {
        const ock_term *term = &data->terms[t];
        if (!term->keep && problem->fates[term->first] != OCK_IN)
            continue;
        memset(problem->fates + term->first, OCK_IN, term->width);
        for (size_t p = 0; p < ock_subset_parents(problem, term); p++)
            problem->fates[data->terms[term->parents[p]].first] = OCK_IN;
    }
}

static void count_columns(ock_subset_problem *problem)
{
    const ock_dataset *data = problem->sample->data;
    for (size_t j = 0; j < problem->width; j++) {
        const size_t t = data->columns[j].term;
        problem->kept += problem->fates[j] == OCK_IN;
        problem->free += problem->fates[j] == OCK_FREE;
        problem->term_widths[t] += problem->fates[j] != OCK_OUT;
        problem->linked |=
            problem->fates[j] == OCK_FREE &&
            (problem->term_widths[t] > 1 || ock_subset_parents(problem, &data->terms[t]) > 0);
    }
    for (const ock_term *term = data->terms; term != data->terms + data->term_count; term++)
        problem->free_terms += memchr(problem->fates + term->first, OCK_FREE, term->width) != NULL;
}

/* A Cox model is saturated by as many coefficients as events. Cross-validation would never choose
 * the sizes near that, whose fits are the slowest. */
static size_t most_for_events(const ock_subset_problem *problem)
{
    const ock_sample *sample = problem->sample;
    if (!sample->data->family->survival || problem->scored || problem->options->shrink > 0 ||
        problem->options->nested || problem->free_terms <= OCK_TINY_TERMS)
        return OCK_NONE;
    size_t events = 0;
    for (size_t i = 0; i < sample->count; i++)
        events += ock_row_outcome(sample->data, ock_sample_row(sample, i));
    return problem->kept + ock_max(3 * events / 4, 1);
}

static ock_status limit_sizes(ock_subset_problem *problem, const ock_path *guide, ock_error *error)
{
    size_t limit = problem->options->max_size, rank = 0;
    if (limit == OCK_NONE && problem->free > OCK_MOST_UNCAPPED &&
        problem->free_terms > OCK_TINY_TERMS)
        limit = problem->kept + (problem->options->default_largest > 0
                                     ? problem->options->default_largest
                                     : OCK_DEFAULT_LARGEST);
    if (problem->options->max_size == OCK_NONE && ock_shrinks_on_columns(problem) &&
        problem->free > 2 * (size_t)OCK_SHRUNKEN_LARGEST && problem->free_terms > OCK_TINY_TERMS)
        limit = problem->kept + OCK_SHRUNKEN_LARGEST;
    if (problem->options->max_size == OCK_NONE)
        limit = ock_min(limit, most_for_events(problem));
    problem->smallest = problem->options->min_size;
    limit = ock_max(limit, problem->smallest);
    /* Such sizes are all separated, and cost cross-validation many slow fits. */
    problem->ends_past_perfect = problem->iterative && !guide && !problem->scored &&
                                 problem->smallest == 0 && problem->options->max_size == OCK_NONE &&
                                 problem->options->time_limit == 0 &&
                                 problem->free > OCK_TINY_COLUMNS;
    if (guide)
        limit = guide->models[guide->count - 1].position;
    limit = ock_max(problem->kept, ock_min(limit, problem->kept + problem->free));
    OCK_TRY(ock_subset_rank(problem, limit, &rank, error));
    problem->largest = ock_max(problem->kept, ock_min(limit, rank));
    problem->capped = ock_min(rank, problem->kept + problem->free) > limit;
    return OCK_OK;
}

void ock_subset_count_models(const ock_subset_problem *problem, double *counts)
{
    const ock_dataset *data = problem->sample->data;
    for (size_t size = 0; size <= problem->largest; size++)
        counts[size] = size == problem->kept;
    for (size_t t = 0; t < data->term_count; t++) {
        const ock_term *term = &data->terms[t];
        const size_t width = problem->term_widths[t];
        if (!memchr(problem->fates + term->first, OCK_FREE, term->width))
            continue;
        for (size_t size = problem->largest; size >= problem->kept + width; size--)
            counts[size] += counts[size - width];
    }
}

/* A model of the guide is matched with the largest size here that is not beyond it. */
static void keep_matches(ock_subset_problem *problem, const ock_path *guide)
{
    size_t unmatched = guide->count;
    for (size_t k = problem->largest; k > problem->kept; k--) {
        if (!problem->wanted[k] || (unmatched == 0 && k < problem->smallest))
            continue;
        problem->smallest = ock_min(problem->smallest, k);
        problem->wanted[k] = unmatched > 0 && guide->models[unmatched - 1].position >= k;
        while (unmatched > 0 && guide->models[unmatched - 1].position >= k)
            unmatched--;
    }
}

/* With weights under 1 a partial likelihood can exceed 1, but its log cannot exceed Σ w log(1 / w)
 * at the least w. */
static double shift_of(const ock_sample *sample)
{
    double least = 1;
    for (size_t i = 0; sample->data->family->shift_invariant && i < sample->count; i++)
        least = fmin(least, ock_sample_weight(sample, i));
    return least < 1 ? -2 * ock_sample_total_weight(sample) * log(least) : 0;
}

static ock_status copy_rows(ock_subset_problem *problem, ock_arena *arena, ock_error *error)
{
    ock_family family = problem->sample->data->family;
    if (!problem->iterative || family->by_class || problem->options->nested)
        return OCK_OK;
    problem->rows = ock_working_rows_of(problem->sample, &problem->factor, problem->shift, arena);
    OCK_CHECK_MEMORY(arena, error);
    problem->has_duals = family->canonical && ock_fast_path("subset.duals");
    return OCK_OK;
}

static ock_status set_scales(ock_subset_problem *problem, int threads, ock_error *error)
{
    const ock_factor *factor = &problem->factor;
    const bool linear = !problem->iterative;
    const double length = factor->lengths[factor->width];
    problem->unit = linear && length > 0 ? length * length : 1;
    problem->perfect = linear ? 1e-22 : 1e-6 * factor->weight / (double)factor->rows;
    if (!problem->scored)
        return OCK_OK;
    return ock_scorer_of(problem->sample, problem->options->scale, threads, &problem->scorer,
                         error);
}

static ock_status prepare_columns(ock_subset_problem *problem, int threads, ock_arena *arena,
                                  ock_error *error)
{
    mark_kept(problem);
    if (ock_shrink_takes_columns(problem))
        return ock_shrink_prepare(problem, threads, arena, error);
    OCK_TRY(ock_subset_load_columns(problem, threads, arena, error));
    if (problem->options->shrink > 0)
        OCK_TRY(ock_shrink_factor(problem, arena, error));
    if (problem->unfactored && !problem->iterative)
        problem->ops = &ock_unfactored_ops;
    OCK_TRY(ock_subset_correlate(problem, arena, error));
    OCK_TRY(copy_rows(problem, arena, error));
    return ock_subset_rule_out_aliased(problem, error);
}

ock_status ock_subset_prepare(const ock_sample *sample, const ock_subset_options *options,
                              const ock_path *guide, int threads, ock_arena *arena,
                              ock_subset_problem *problem, ock_error *error)
{
    const size_t width = sample->data->column_count;
    const bool linear = sample->data->family->quadratic;
    *problem =
        (ock_subset_problem){.sample = sample,
                             .ops = linear ? &ock_linear_ops : &ock_glm_node_ops,
                             .iterative = !linear,
                             .shift = shift_of(sample),
                             .scored = options->criterion != OCK_CV && !options->nested && !guide,
                             .options = options,
                             .guided = guide != NULL,
                             .width = width,
                             .fates = OCK_NEW(arena, uint8_t, width),
                             .term_widths = OCK_NEW(arena, size_t, sample->data->term_count),
                             .wanted = OCK_NEW(arena, bool, width + 1),
                             .top = guide ? 1 : options->top,
                             .only_best = options->only_best && !guide};
    double *counts = OCK_NEW(arena, double, width + 1);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(prepare_columns(problem, threads, arena, error));
    count_columns(problem);
    OCK_TRY(limit_sizes(problem, guide, error));
    ock_subset_count_models(problem, counts);
    for (size_t size = 0; size <= problem->largest; size++)
        problem->wanted[size] = counts[size] > 0;
    if (guide)
        keep_matches(problem, guide);
    OCK_TRY(ock_shrink_by_eigenvalue(problem, threads, arena, error));
    return set_scales(problem, threads, error);
}
