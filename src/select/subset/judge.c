#include "select/subset/judge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* The share by which a converged fit's loss may exceed that of a model nested in it. */
static const double NESTING_TOLERANCE = 1e-6;

/* A fit takes this many times the usual steps to show that the likelihood has no maximum. */
static const double SEPARATED_WORK = 4;

void ock_judge_brief(const ock_board *board, ock_packing packing, ock_buffer *news)
{
    const double score = ock_board_score_bar(board);
    OCK_PUT(news, score);
    ock_board_pack(board, packing, news);
}

const ock_finding *ock_judge_bar(const ock_judge *judge, size_t size)
{
    const ock_finding *given = ock_board_bar(&judge->given, size);
    const ock_finding *own = ock_board_bar(&judge->found, size);
    return !given || (own && ock_finding_compare(own->key, own->columns, size, given) < 0) ? own
                                                                                           : given;
}

/* The greatest loss at which a model of this size can match the score. */
static double ceiling_at_score(const ock_subset_problem *problem, double score, size_t size)
{
    const double loss = ock_subset_loss_at(problem, score, size) * (1 + 4 * OCK_KEY_SPREAD);
    return loss >= problem->perfect ? loss : OCK_CLOSED;
}

static void set_ceiling(ock_judge *judge, size_t size, double score)
{
    const ock_finding *bar = ock_judge_bar(judge, size);
    double ceiling =
        bar ? fmax(bar->key * (1 + OCK_KEY_SPREAD), judge->problem->perfect) : INFINITY;
    if (score < INFINITY)
        ceiling = fmin(ceiling, ceiling_at_score(judge->problem, score, size));
    judge->ceilings[size] = judge->open[size] && judge->status == OCK_OK ? ceiling : OCK_CLOSED;
    judge->ties[size] = bar ? bar->key * (1 - OCK_KEY_SPREAD) : INFINITY;
}

static void set_ceilings(ock_judge *judge)
{
    const double score = fmin(judge->given_score, ock_board_score_bar(&judge->found));
    for (size_t size = 0; size <= judge->problem->largest; size++)
        set_ceiling(judge, size, score);
}

ock_status ock_judge_open(const ock_subset_problem *problem, const bool *open, ock_reader *news,
                          ock_judge *judge, ock_error *error)
{
    *judge = (ock_judge){.problem = problem, .open = open, .given_score = INFINITY, .error = error};
    judge->ceilings = calloc(2 * (problem->largest + 1), sizeof(double));
    if (!judge->ceilings)
        return OCK_NO_MEMORY(error);
    judge->ties = judge->ceilings + problem->largest + 1;
    OCK_TRY(ock_board_open(problem, 1, &judge->given, error));
    OCK_TRY(ock_board_open(problem, problem->top, &judge->found, error));
    if (news) {
        OCK_GET(news, judge->given_score);
        OCK_TRY(ock_board_unpack(&judge->given, news, error));
    }
    set_ceilings(judge);
    return OCK_OK;
}

void ock_judge_free(ock_judge *judge)
{
    free(judge->ceilings);
    ock_board_free(&judge->given);
    ock_board_free(&judge->found);
    *judge = (ock_judge){0};
}

void ock_judge_adopt(ock_judge *judge, ock_board *board)
{
    ock_board_free(&judge->found);
    judge->found = *board;
    *board = (ock_board){0};
    set_ceilings(judge);
}

void ock_judge_fail(ock_judge *judge, ock_status status)
{
    judge->status = status;
    set_ceilings(judge);
}

static bool is_nested(const size_t *part, size_t part_size, const size_t *whole, size_t size)
{
    size_t matched = 0;
    for (size_t i = 0; i < size && matched < part_size; i++)
        matched += whole[i] == part[matched];
    return matched == part_size;
}

bool ock_fit_has_failed(const ock_judge *judge, const size_t *columns, size_t size,
                        const ock_model *fit)
{
    const double perfect = judge->problem->perfect, loss = ock_search_loss(judge->problem, fit->loss);
    if (!isfinite(loss) || ((fit->flags & OCK_UNCONVERGED) && loss > perfect))
        return true;
    for (size_t smaller = judge->problem->kept; smaller < ock_min(size, judge->problem->largest + 1); smaller++) {
        const ock_finding *known = ock_judge_bar(judge, smaller);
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

static void keep(ock_judge *judge, const size_t *columns, size_t size, double loss)
{
    const bool kept = ock_board_add(&judge->found, ock_key_of(judge->problem, loss), columns, size);
    if (judge->found.failed)
        ock_judge_fail(judge, OCK_NO_MEMORY(judge->error));
    else if (kept && judge->problem->only_best)
        set_ceilings(judge);
    else if (kept)
        set_ceiling(judge, size, INFINITY);
}

double ock_judge_fit(ock_judge *judge, const size_t *columns, size_t size, ock_path *fit)
{
    if (judge->status != OCK_OK || !ock_subset_is_whole(judge->problem, columns, size))
        return INFINITY;
    double loss = INFINITY;
    const ock_status status =
        ock_subset_loss(judge->problem, columns, size, &loss, fit, judge->error);
    judge->work += ock_work_of(judge->problem, size, fit);
    if (status != OCK_OK) {
        ock_judge_fail(judge, status);
        return INFINITY;
    }
    /* The kept columns alone are the only model of their size, so their fit ranks nothing. */
    if (fit->count > 0 && size > judge->problem->kept &&
        ock_fit_has_failed(judge, columns, size, fit->models)) {
        judge->found.unfitted[size] = true;
        return INFINITY;
    }
    if (isfinite(loss) && loss <= judge->ceilings[size])
        keep(judge, columns, size, loss);
    return loss;
}

bool ock_judge_offer(ock_judge *judge, const size_t *columns, size_t size)
{
    const ock_finding *bar = ock_judge_bar(judge, size);
    /* It is the bar itself, or could at best lose a tie to a perfect one. */
    if (bar && (bar->key == 0 ? ock_finding_compare(0, columns, size, bar) >= 0
                              : memcmp(bar->columns, columns, size * sizeof *columns) == 0))
        return ock_subset_is_whole(judge->problem, columns, size);
    OCK_SCOPED(ock_path, fit);
    return isfinite(ock_judge_fit(judge, columns, size, &fit));
}
