#include "model/risk_scores.h"

#include <math.h>

#include "family/survival_order.h"

/* Sums of relative risks, or of hazards, and of the same times a column or its mean. */
typedef struct {
    double plain, weighted;
} sums;

typedef struct {
    const ock_targets *targets;
    const size_t *order;
    const double *risks; /* by position, times the weight */
    sums *at_risk;       /* by place in the order: over it and the rest of its stratum */
} risk_sets;

/* Scores the rows from `first` that share its time and status, and returns where they end. */
static size_t score_time(const risk_sets *sets, size_t first, sums *hazard, double *column)
{
    const ock_targets *targets = sets->targets;
    const size_t lead = sets->order[first];
    sums tied = {0}, own = *hazard;
    double weight = 0, mean = 0;
    size_t end = first;
    for (size_t i; end < targets->rows && ock_is_event(targets, i = sets->order[end]) &&
                   targets->response[i] == targets->response[lead] &&
                   ock_stratum_of(targets, i) == ock_stratum_of(targets, lead);
         end++) {
        tied = (sums){tied.plain + sets->risks[i], tied.weighted + sets->risks[i] * column[i]};
        weight += ock_target_weight(targets, i);
    }
    const double deaths = (double)(end - first);
    for (size_t d = 0; d < end - first; d++) {
        const double gone = targets->breslow ? 0 : (double)d / deaths;
        const double left = sets->at_risk[first].plain - gone * tied.plain;
        const double centre = (sets->at_risk[first].weighted - gone * tied.weighted) / left;
        const double step = weight / deaths / left;
        *hazard = (sums){hazard->plain + step, hazard->weighted + step * centre};
        own = (sums){own.plain + (1 - gone) * step, own.weighted + (1 - gone) * step * centre};
        mean += centre / deaths;
    }
    for (size_t at = first; at == first || at < end; at++) {
        const size_t i = sets->order[at];
        column[i] = (end > first ? ock_target_weight(targets, i) * (column[i] - mean) : 0) -
                    sets->risks[i] * (column[i] * own.plain - own.weighted);
    }
    return end > first ? end : first + 1;
}

static void score_column(const risk_sets *sets, double *column)
{
    const ock_targets *targets = sets->targets;
    const size_t *order = sets->order;
    sums running = {0};
    for (size_t at = targets->rows; at-- > 0;) {
        running.plain += sets->risks[order[at]];
        running.weighted += sets->risks[order[at]] * column[order[at]];
        sets->at_risk[at] = running;
        if (at == 0 || ock_stratum_of(targets, order[at - 1]) != ock_stratum_of(targets, order[at]))
            running = (sums){0};
    }
    for (size_t at = 0; at < targets->rows; at = score_time(sets, at, &running, column))
        if (at > 0 && ock_stratum_of(targets, order[at - 1]) != ock_stratum_of(targets, order[at]))
            running = (sums){0};
}

ock_status ock_risk_scores(const ock_sample *sample, const ock_model *model,
                           const ock_targets *targets, const double *linear, double *scores,
                           ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t rows = sample->count;
    double *risks = OCK_NEW(&arena, double, rows);
    sums *at_risk = OCK_NEW(&arena, sums, rows);
    const risk_sets sets = {targets, ock_survival_order(targets, &arena), risks, at_risk};
    if (arena.failed || !sets.order)
        return OCK_NO_MEMORY(error);
    for (size_t i = 0; i < rows; i++)
        risks[i] = ock_target_weight(targets, i) * exp(linear[i]);
    ock_sample_tile(sample, (ock_block){0, rows, model->size, model->columns, 0}, model->centres,
                    NULL, NULL, scores, rows);
    for (size_t j = 0; j < model->size; j++)
        score_column(&sets, scores + j * rows);
    return OCK_OK;
}
