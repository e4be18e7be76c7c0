/* Which rows are used: missing values, weights and --train. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "data/design/plan.h"
#include "data/design/words.h"

static bool imputes(ock_missing policy)
{
    return policy == OCK_MISSING_MEAN || policy == OCK_MISSING_INDICATOR;
}

/* Sets *count to the rows that lack the column or, if it is imputed, the usable ones that do. */
static ock_status admit_column(ock_cells cells, ock_missing policy, ock_row_use *use, size_t *count,
                               ock_error *error)
{
    size_t missing = 0;
    OCK_TRY(ock_check_values(cells, &missing, error));
    if (missing == 0)
        return OCK_OK;
    *count = missing;
    if (imputes(policy)) {
        cells.rows = use->usable;
        use->has_gaps = true;
        return ock_check_values(cells, count, error);
    }
    if (missing > use->most_missing) {
        use->most_missing = missing;
        use->gappiest = cells.field->name;
    }
    for (size_t row = 0; row < ock_frame_rows(cells.frame); row++) {
        if (!isnan(cells.field->values[row]) || ock_is_excluded(cells.frame, row))
            continue;
        if (policy == OCK_MISSING_FAIL)
            return OCK_FAIL_AT(error, cells.frame, cells.field->name, row,
                               "the value is missing; fill it in, or pass --missing drop");
        use->dropped += use->usable[row];
        use->usable[row] = false;
    }
    return OCK_OK;
}

/* Genotypes take their mean, and a screen must not read what another rank will test. Nor is a huge
 * matrix read just to count what takes the mean. */
static bool stays_unread(const ock_bank *bank, ock_missing policy, bool own_rows)
{
    static const double most_counted_cells = 1e8;
    const bool is_huge = (double)bank->rows * (double)bank->count > most_counted_cells;
    return bank->packed || (own_rows && imputes(policy)) || (is_huge && policy == OCK_MISSING_MEAN);
}

static ock_status admit_predictor(const ock_plan *plan, const ock_binding *bound, size_t v,
                                  ock_row_use *use, ock_error *error)
{
    const bool own_rows = plan->roles->own_rows && !plan->requests && !ock_plan_marks(plan, v).keep;
    const ock_missing policy =
        own_rows && plan->missing == OCK_MISSING_DROP ? OCK_MISSING_MEAN : plan->missing;
    if (ock_bound_is_clean_sparse(bound, v))
        return OCK_OK;
    if (!ock_bound_field(bound, v) && stays_unread(bound->frame->bank, policy, own_rows)) {
        use->has_gaps = use->unread = true;
        return OCK_OK;
    }
    OCK_SCOPED(ock_arena, arena);
    ock_field field;
    OCK_TRY(ock_bound_load(bound, v, &arena, &field, error));
    const ock_status status =
        admit_column((ock_cells){bound->frame, &field, NULL}, policy, use, &use->missing[v], error);
    if (status != OCK_OK && (bound != &plan->bound || policy == OCK_MISSING_FAIL))
        return status;
    use->overflows[v] = status != OCK_OK;
    if (policy != plan->missing)
        use->missing[v] = 0; /* neither dropped nor imputed */
    else if (imputes(policy) && (!own_rows || policy == OCK_MISSING_INDICATOR))
        use->imputed += use->missing[v];
    return OCK_OK;
}

static ock_status admit_weights(ock_cells cells, ock_row_use *use, ock_error *error)
{
    OCK_TRY(ock_require_numbers(cells, "fix it, or name another column in --weights", error));
    for (size_t row = 0; row < ock_frame_rows(cells.frame); row++) {
        const double weight = cells.field->values[row];
        if (weight < 0)
            return OCK_FAIL_AT(error, cells.frame, cells.field->name, row,
                               "the weight %g is negative; weights must be 0 or more", weight);
        if (weight == 0 && use->usable[row]) {
            use->usable[row] = false;
            use->weightless++;
        }
    }
    return OCK_OK;
}

/* A row of no trials weighs nothing. If it has events, it is refused with the response. */
static ock_status admit_trials(ock_cells cells, const double *events, ock_row_use *use,
                               ock_error *error)
{
    OCK_TRY(ock_require_numbers(cells, "fix it, or name another column in --trials", error));
    for (size_t row = 0; row < ock_frame_rows(cells.frame); row++) {
        const double trials = cells.field->values[row];
        if (use->usable[row] && (trials < 0 || trials != floor(trials)))
            return OCK_FAIL_AT(error, cells.frame, cells.field->name, row,
                               "the trials are a count: 0, 1, 2..., and this is %.15g", trials);
        if (use->usable[row] && trials == 0 && events[row] == 0) {
            use->usable[row] = false;
            use->weightless++;
        }
    }
    return OCK_OK;
}

/* So does a count of 0 over no exposure. Any other row without one is refused later. */
static void admit_exposures(const ock_field *exposure, const ock_field *counts, size_t rows,
                            ock_row_use *use)
{
    if (!counts->values || exposure->type == OCK_TEXT || counts->type == OCK_TEXT)
        return;
    for (size_t row = 0; row < rows; row++)
        if (use->usable[row] && exposure->values[row] == 0 && counts->values[row] == 0) {
            use->usable[row] = false;
            use->weightless++;
        }
}

ock_status ock_plan_rows(const ock_plan *plan, const ock_binding *bound, const ock_field *serving,
                         ock_row_use *use, ock_error *error)
{
    const ock_frame *frame = bound->frame;
    const ock_missing needed = imputes(plan->missing) ? OCK_MISSING_DROP : plan->missing;
    const size_t rows = ock_frame_rows(frame);
    *use = (ock_row_use){.usable = OCK_NEW(plan->scratch, bool, rows),
                         .missing = OCK_NEW(plan->scratch, size_t, plan->recipe.variable_count),
                         .overflows = OCK_NEW(plan->scratch, bool, plan->recipe.variable_count),
                         .unread = plan->plain_count > 0,
                         .has_gaps = plan->plain_count > 0};
    OCK_CHECK_MEMORY(plan->scratch, error);
    size_t excluded = 0;
    for (size_t row = 0; row < rows; row++) {
        use->usable[row] = !ock_is_excluded(frame, row);
        excluded += !use->usable[row];
    }
    for (size_t s = 0, missing = 0; s < OCK_SERVICES; s++)
        if (serving[s].values)
            OCK_TRY(
                admit_column((ock_cells){frame, &serving[s], NULL}, needed, use, &missing, error));
    if (serving[OCK_WEIGHTS].values)
        OCK_TRY(admit_weights((ock_cells){frame, &serving[OCK_WEIGHTS], NULL}, use, error));
    if (serving[OCK_TRIALS].values)
        OCK_TRY(admit_trials((ock_cells){frame, &serving[OCK_TRIALS], NULL},
                             serving[OCK_RESPONSE].values, use, error));
    if (serving[OCK_EXPOSURE].values && !serving[OCK_STATUS].values)
        admit_exposures(&serving[OCK_EXPOSURE], &serving[OCK_RESPONSE], rows, use);
    const size_t unanswered = use->dropped;
    use->answered = rows - excluded - unanswered - use->weightless;
    for (size_t v = 0; v < plan->recipe.variable_count; v++)
        OCK_TRY(admit_predictor(plan, bound, v, use, error));
    use->lost = use->dropped - unanswered;
    return OCK_OK;
}

static bool says_train(const ock_field *field, size_t row)
{
    if (field->type != OCK_TEXT)
        return field->values[row] == 1;
    const char *word = ock_field_text(field, row);
    return ock_word_truth(word) == 1 || ock_word_number(word) == 1 ||
           strcasecmp(word, "train") == 0 || strcasecmp(word, "training") == 0;
}

ock_status ock_plan_split(ock_plan *plan, const bool *usable, bool *training, bool *test,
                          ock_error *error)
{
    const ock_field *train = &plan->serving[OCK_TRAIN];
    bool any_usable = false, any_training = false;
    bool *offered = OCK_NEW(plan->scratch, bool, ock_frame_rows(plan->frame));
    OCK_CHECK_MEMORY(plan->scratch, error);
    plan->offered = offered;
    for (size_t row = 0; row < ock_frame_rows(plan->frame); row++) {
        offered[row] = !train->values || (!isnan(train->values[row]) && says_train(train, row));
        offered[row] &= !ock_is_excluded(plan->frame, row);
        training[row] = usable[row] && offered[row];
        test[row] = usable[row] && !training[row];
        any_usable |= usable[row];
        any_training |= training[row];
    }
    if (any_usable && !any_training)
        return OCK_FAIL(error,
                        "%s, column \"%s\": --train finds no training row; mark them with true, "
                        "yes or 1",
                        plan->frame->source, train->name);
    return OCK_OK;
}

ock_status ock_sample_of_rows(const ock_dataset *data, const bool *rows, const double *weights,
                              ock_arena *arena, ock_sample *sample, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const ock_sample whole = {.data = data, .count = data->rows, .weights = weights};
    *sample = whole;
    if (!memchr(rows, false, data->rows))
        return OCK_OK;
    uint32_t *copies = OCK_NEW(&scratch, uint32_t, data->rows);
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t row = 0; row < data->rows; row++)
        copies[row] = rows[row];
    return ock_sample_take(&whole, copies, arena, sample, error);
}
