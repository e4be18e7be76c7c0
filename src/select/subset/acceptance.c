#include "select/subset/acceptance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* The share by which a converged fit's loss may exceed that of a model nested in it. */
static const double NESTING_TOLERANCE = 1e-6;

/* A fit takes this many times the usual steps to show that the likelihood has no maximum. */
static const double SEPARATED_WORK = 4;

void ock_acceptance_brief(const ock_incumbents *incumbents, ock_packing packing, ock_buffer *news)
{
    const double score = ock_incumbents_score_bar(incumbents);
    OCK_PUT(news, score);
    ock_incumbents_pack(incumbents, packing, news);
}

const ock_incumbent *ock_acceptance_bar(const ock_acceptance *acceptance, size_t size)
{
    const ock_incumbent *given = ock_incumbents_bar(&acceptance->given, size);
    const ock_incumbent *own = ock_incumbents_bar(&acceptance->found, size);
    return !given || (own && ock_incumbent_compare(own->key, own->columns, size, given) < 0)
               ? own
               : given;
}

/* The greatest loss at which a model of this size can match the score. */
static double ceiling_at_score(const ock_subset_problem *problem, double score, size_t size)
{
    const double loss = ock_subset_loss_at(problem, score, size) * (1 + 4 * OCK_KEY_SPREAD);
    return loss >= problem->perfect ? loss : OCK_CLOSED;
}

static void set_ceiling(ock_acceptance *acceptance, size_t size, double score)
{
    const ock_incumbent *bar = ock_acceptance_bar(acceptance, size);
    double ceiling =
        bar ? fmax(bar->key * (1 + OCK_KEY_SPREAD), acceptance->problem->perfect) : INFINITY;
    if (score < INFINITY)
        ceiling = fmin(ceiling, ceiling_at_score(acceptance->problem, score, size));
    acceptance->ceilings[size] =
        acceptance->open[size] && acceptance->status == OCK_OK ? ceiling : OCK_CLOSED;
    acceptance->ties[size] = bar ? bar->key * (1 - OCK_KEY_SPREAD) : INFINITY;
}

static void set_ceilings(ock_acceptance *acceptance)
{
    const double score =
        fmin(acceptance->given_score, ock_incumbents_score_bar(&acceptance->found));
    for (size_t size = 0; size <= acceptance->problem->largest; size++)
        set_ceiling(acceptance, size, score);
}

ock_status ock_acceptance_open(const ock_subset_problem *problem, const bool *open,
                               ock_reader *news, ock_acceptance *acceptance, ock_error *error)
{
    *acceptance =
        (ock_acceptance){.problem = problem, .open = open, .given_score = INFINITY, .error = error};
    acceptance->ceilings = calloc(2 * (problem->largest + 1), sizeof(double));
    if (!acceptance->ceilings)
        return OCK_NO_MEMORY(error);
    acceptance->ties = acceptance->ceilings + problem->largest + 1;
    OCK_TRY(ock_incumbents_open(problem, 1, &acceptance->given, error));
    OCK_TRY(ock_incumbents_open(problem, problem->top, &acceptance->found, error));
    if (news) {
        OCK_GET(news, acceptance->given_score);
        OCK_TRY(ock_incumbents_unpack(&acceptance->given, news, error));
    }
    set_ceilings(acceptance);
    return OCK_OK;
}

void ock_acceptance_free(ock_acceptance *acceptance)
{
    free(acceptance->ceilings);
    ock_incumbents_free(&acceptance->given);
    ock_incumbents_free(&acceptance->found);
    *acceptance = (ock_acceptance){0};
}

void ock_acceptance_adopt(ock_acceptance *acceptance, ock_incumbents *incumbents)
{
    ock_incumbents_free(&acceptance->found);
    acceptance->found = *incumbents;
    *incumbents = (ock_incumbents){0};
    set_ceilings(acceptance);
}

void ock_acceptance_fail(ock_acceptance *acceptance, ock_status status)
{
    acceptance->status = status;
    set_ceilings(acceptance);
}

static bool is_nested(const size_t *part, size_t part_size, const size_t *whole, size_t size)
{
    size_t matched = 0;
    for (size_t i = 0; i < size && matched < part_size; i++)
        matched += whole[i] == part[matched];
    return matched == part_size;
}

bool ock_fit_has_failed(const ock_acceptance *acceptance, const size_t *columns, size_t size,
                        const ock_model *fit)
{
    const double perfect = acceptance->problem->perfect,
                 loss = ock_search_loss(acceptance->problem, fit->loss);
    if (!isfinite(loss) || ((fit->flags & OCK_UNCONVERGED) && loss > perfect))
        return true;
    for (size_t smaller = acceptance->problem->kept;
         smaller < ock_min(size, acceptance->problem->largest + 1); smaller++) {
        const ock_incumbent *known = ock_acceptance_bar(acceptance, smaller);
        if (known && loss > known->key * (1 + NESTING_TOLERANCE) + 10 * perfect &&
            is_nested(known->columns, smaller, columns, size))
            return true;
    }
    return false;
}

double ock_work_of(const ock_subset_problem *problem, size_t size, const ock_path *fit)
{
    const bool is_separated = fit->count > 0 && (fit->models->flags & OCK_SEPARATED);
    return ock_subset_fit_work(problem, size) * (is_separated ? SEPARATED_WORK : 1);
}

static void keep(ock_acceptance *acceptance, const size_t *columns, size_t size, double loss)
{
    const bool kept = ock_incumbents_add(&acceptance->found, ock_key_of(acceptance->problem, loss),
                                         columns, size);
    if (acceptance->found.failed)
        ock_acceptance_fail(acceptance, OCK_NO_MEMORY(acceptance->error));
    else if (kept && acceptance->problem->only_best)
        set_ceilings(acceptance);
    else if (kept)
        set_ceiling(acceptance, size, INFINITY);
}

double ock_acceptance_fit(ock_acceptance *acceptance, const size_t *columns, size_t size,
                          ock_path *fit)
{
    if (acceptance->status != OCK_OK || !ock_subset_is_whole(acceptance->problem, columns, size))
        return INFINITY;
    double loss = INFINITY;
    const ock_status status =
        ock_subset_loss(acceptance->problem, columns, size, &loss, fit, acceptance->error);
    acceptance->work += ock_work_of(acceptance->problem, size, fit);
    if (status != OCK_OK) {
        ock_acceptance_fail(acceptance, status);
        return INFINITY;
    }
    /* The kept columns alone are the only model of their size, so their fit ranks nothing. */
    if (isnan(loss) || (fit->count > 0 && size > acceptance->problem->kept &&
                        ock_fit_has_failed(acceptance, columns, size, fit->models))) {
        acceptance->found.unfitted[size] = true;
        return INFINITY;
    }
    if (isfinite(loss) && loss <= acceptance->ceilings[size])
        keep(acceptance, columns, size, loss);
    return loss;
}

bool ock_acceptance_offer(ock_acceptance *acceptance, const size_t *columns, size_t size)
{
    const ock_incumbent *bar = ock_acceptance_bar(acceptance, size);
    /* It is the bar itself, or could at best lose a tie to a perfect one. */
    if (bar && (bar->key == 0 ? ock_incumbent_compare(0, columns, size, bar) >= 0
                              : memcmp(bar->columns, columns, size * sizeof *columns) == 0))
        return ock_subset_is_whole(acceptance->problem, columns, size);
    OCK_SCOPED(ock_path, fit);
    return isfinite(ock_acceptance_fit(acceptance, columns, size, &fit));
}
