#include "data/design.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "data/count_table.h"
#include "data/design/targets.h"

void ock_frame_free(ock_frame *frame)
{
    if (frame->bank && frame->bank->close)
        frame->bank->close(frame->bank);
    ock_table_free(&frame->table);
    ock_buffer_free(&frame->notes);
    *frame = (ock_frame){0};
}

const char *ock_frame_next_note(const ock_frame *frame, const char *note)
{
    const size_t at = note ? (size_t)(note - frame->notes.data) + strlen(note) + 1 : 0;
    return at < frame->notes.size && !frame->notes.failed ? frame->notes.data + at : NULL;
}

void ock_design_free(ock_design *design)
{
    ock_arena_free(&design->arena);
    *design = (ock_design){0};
}

static ock_status require_rows(const ock_frame *frame, const ock_row_use *use, size_t count,
                               size_t needed, ock_error *error)
{
    if (count >= needed)
        return OCK_OK;
    if (use->gappiest)
        return OCK_FAIL(
            error,
            "%s has %zu rows left after dropping those with missing values; column "
            "\"%s\" is missing in %zu of %zu rows. Fill it in or, if it is a predictor, "
            "pass --drop %s or --missing indicator",
            frame->source, count, use->gappiest, use->most_missing, ock_frame_rows(frame),
            ock_column_argument(use->gappiest).text);
    return OCK_FAIL(error, "%s has too few rows%s: %zu, and at least %zu must be there",
                    frame->source, use->weightless ? " with a weight above 0" : " to use", count,
                    needed);
}

static void note_rows(const ock_plan *plan, const ock_frame *frame, const ock_row_use *use)
{
    if (use->dropped)
        ock_result_note(plan->result,
                        "Dropped %zu of %zu %srows for missing values; \"%s\" has the most (%zu).",
                        use->dropped, ock_frame_rows(frame), frame == plan->frame ? "" : "test ",
                        use->gappiest, use->most_missing);
    if (use->imputed)
        ock_result_note(plan->result, "%s %zu missing cell%s of the %s.",
                        plan->missing == OCK_MISSING_MEAN ? "Imputed" : "Imputed and marked",
                        use->imputed, ock_plural((double)use->imputed),
                        frame == plan->frame ? "predictors" : "test rows");
    if (use->weightless)
        ock_result_note(
            plan->result, "Left out %zu of %zu %srows for their weight, trials or exposure of 0.",
            use->weightless, ock_frame_rows(frame), frame == plan->frame ? "" : "test ");
}

static bool imputes(const ock_plan *plan)
{
    return plan->missing == OCK_MISSING_MEAN || plan->missing == OCK_MISSING_INDICATOR;
}

/* `fate` says what becomes of a level that is not pooled. */
static void note_unseen(ock_result *result, const ock_unseen *unseen, bool pools, const char *fate)
{
    const char *place = unseen->first.message;
    if (unseen->count > 0)
        ock_result_note(result, "%zu row%s an unseen level, which %s%s. The first is at %s%s",
                        unseen->count, unseen->count == 1 ? " has" : "s have",
                        pools ? "joins the pooled level if its factor has one, and else " : "",
                        fate, place, place[strlen(place) - 1] == '?' ? "" : ".");
}

/* Gives a dataset whose columns are described already the values of a frame. Only test rows can
 * have an unseen level. */
static ock_status fill_dataset(const ock_plan *plan, const ock_field *serving, const bool *rows,
                               const ock_binding *bound, ock_column *columns, ock_dataset *data,
                               ock_design *design, ock_error *error)
{
    ock_unseen unseen;
    data->rows = ock_frame_rows(bound->frame);
    data->bank = bound->frame->bank;
    data->columns = columns;
    OCK_TRY(ock_fill_targets(plan, bound->frame, serving, rows, data, error));
    OCK_TRY(ock_recipe_apply(&plan->recipe, bound, rows, plan->lasting, columns, &unseen, error));
    note_unseen(plan->result, &unseen, plan->roles->pool_levels > 0,
                imputes(plan) ? "is imputed as a missing value"
                              : "matters only if the model uses its column");
    design->test_data = *data;
    design->test_data.imputes |= unseen.count > 0;
    design->unseen_rows = unseen.count > 0 && !imputes(plan) ? unseen.rows : NULL;
    return OCK_OK;
}

/* Finds the design's samples, and flags the training rows. */
static ock_status choose_rows(ock_plan *plan, ock_design *design, ock_row_use *use, bool *training,
                              ock_error *error)
{
    const double *weights =
        ock_row_weights(plan->serving, ock_frame_rows(plan->frame), plan->lasting);
    OCK_CHECK_MEMORY(plan->lasting, error);
    design->data.rows = design->test_data.rows = ock_frame_rows(plan->frame);
    bool *test = OCK_NEW(plan->scratch, bool, design->data.rows);
    OCK_CHECK_MEMORY(plan->scratch, error);
    OCK_TRY(ock_plan_rows(plan, &plan->bound, plan->serving, use, error));
    OCK_TRY(ock_plan_check_gaps(plan, use, error));
    OCK_TRY(ock_plan_split(plan, use->usable, training, test, error));
    OCK_TRY(ock_sample_of_rows(&design->data, training, weights, plan->lasting, &design->training,
                               error));
    OCK_TRY(
        ock_sample_of_rows(&design->test_data, test, weights, plan->lasting, &design->test, error));
    return require_rows(plan->frame, use, design->training.count, 2, error);
}

static ock_status build_training(ock_plan *plan, const ock_frame *penalties, ock_design *design,
                                 ock_error *error)
{
    const ock_frame *frame = plan->frame;
    ock_dataset *data = &design->data;
    ock_row_use use;
    ock_column *columns = NULL;
    bool *training = OCK_NEW(plan->scratch, bool, ock_frame_rows(frame));
    OCK_TRY(choose_rows(plan, design, &use, training, error));
    OCK_TRY(ock_plan_response(plan, training, data, error));
    if (data->family->survival)
        OCK_TRY(ock_plan_survival(plan, use.usable, error));
    const ock_status learned = ock_plan_variables(plan, training, &use, error);
    design->attention = plan->attention;
    OCK_TRY(learned);
    OCK_TRY(ock_plan_terms(plan, data, &columns, error));
    if (penalties)
        OCK_TRY(ock_plan_penalties(plan, penalties, data, columns, error));
    data->imputes = use.has_gaps;
    OCK_TRY(
        fill_dataset(plan, plan->serving, use.usable, &plan->bound, columns, data, design, error));
    OCK_TRY(ock_record_targets(plan, &design->training, error));
    if (plan->missing == OCK_MISSING_INDICATOR)
        data->imputes = use.unread; /* the training rows are filled in */
    design->fold_ids = plan->serving[OCK_FOLD_IDS].values;
    design->cluster_ids = plan->serving[OCK_CLUSTER_IDS].values;
    design->group_ids = plan->serving[OCK_GROUP_IDS].values;
    design->group_ids = design->group_ids ? design->group_ids : design->cluster_ids;
    if (!design->group_ids && !design->fold_ids)
        design->cases = ock_count_table_cases(&design->training, plan->lasting);
    OCK_CHECK_MEMORY(plan->lasting, error);
    design->row_names = ock_row_names(frame, plan->roles->id);
    design->dropped_rows = use.dropped;
    ock_result_set_number(plan->result, "imputed_cells", (double)use.imputed);
    note_rows(plan, frame, &use);
    return OCK_OK;
}

const ock_field *ock_row_names(const ock_frame *frame, const char *id)
{
    const ock_field *names = id ? ock_table_find(&frame->table, id) : NULL;
    for (size_t f = 0; id && !names && f < frame->table.field_count; f++)
        if (strcasecmp(frame->table.fields[f].name, id) == 0)
            names = &frame->table.fields[f];
    return !names && frame->has_row_names ? &frame->table.fields[0] : names;
}

void ock_put_row_name(ock_table *table, const ock_field *names, size_t row)
{
    if (names && names->type == OCK_TEXT)
        ock_put_text(table, "name", ock_field_text(names, row));
    else if (names)
        ock_put_real(table, "name", names->values[row]);
}

const char *ock_counted_allele(const ock_bank *bank, const ock_column *column)
{
    const bool described = !column->values && bank && bank->details;
    return described ? ock_table_text(bank->details, "allele", column->slot) : NULL;
}

/* A test file needs the targets. Its rows are weighted if it has the column of weights. */
static ock_status find_test_serving(const ock_plan *plan, const ock_sources *sources,
                                    ock_field *serving, ock_error *error)
{
    for (size_t s = OCK_RESPONSE; s <= OCK_WEIGHTS; s++) {
        const char *name = plan->serving[s].name;
        size_t source = 0;
        if (plan->serving_nodes[s]) {
            if (ock_load_input(plan->serving_nodes[s], sources, plan->lasting, &serving[s], error))
                return OCK_FAILED;
        } else if (name && ock_sources_find(sources, name, &source, error) == OCK_OK)
            OCK_TRY(ock_source_load(sources->frame, source, plan->lasting, &serving[s], error));
        else if (name && s != OCK_WEIGHTS)
            return OCK_FAILED;
    }
    return OCK_OK;
}

static ock_status build_test(const ock_plan *plan, const ock_frame *frame, ock_design *design,
                             ock_error *error)
{
    ock_dataset *data = &design->test_data;
    ock_sources sources;
    ock_field serving[OCK_SERVICES] = {0};
    ock_row_use use;
    ock_binding bound;
    ock_column *columns =
        ock_arena_copy(plan->lasting, data->columns, data->column_count, sizeof *columns);
    OCK_CHECK_MEMORY(plan->lasting, error);
    OCK_TRY(ock_sources_of(frame, plan->scratch, &sources, error));
    OCK_TRY(find_test_serving(plan, &sources, serving, error));
    OCK_TRY(ock_recipe_bind(&plan->recipe, &sources, plan->lasting, &bound, error));
    OCK_TRY(ock_plan_rows(plan, &bound, serving, &use, error));
    const double *weights = ock_row_weights(serving, ock_frame_rows(frame), plan->lasting);
    OCK_CHECK_MEMORY(plan->lasting, error);
    data->imputes = use.has_gaps;
    OCK_TRY(fill_dataset(plan, serving, use.usable, &bound, columns, data, design, error));
    OCK_TRY(ock_sample_of_rows(data, use.usable, weights, plan->lasting, &design->test, error));
    note_rows(plan, frame, &use);
    return require_rows(frame, &use, design->test.count, 1, error);
}

static void tabulate_factors(const ock_plan *plan)
{
    size_t pooled = 0;
    for (size_t v = 0; v < plan->recipe.variable_count; v++) {
        const ock_variable *variable = &plan->recipe.variables[v];
        if (!variable->dummy_names)
            continue;
        ock_table *table = ock_result_add(plan->result, "factors");
        ock_table_add_rows(table, 1);
        ock_put_text(table, "factor", variable->label);
        ock_put_text(table, "baseline", variable->dummy_names[!variable->dummy_names[0]]);
        ock_put_integer(table, "levels", variable->width + (variable->dummy_names[0] != NULL));
        ock_put_integer(table, "pooled", variable->pooled);
        pooled += variable->pooled;
    }
    if (pooled > 0)
        ock_result_note(plan->result, "Pooled %zu level%s with under %zu training rows.", pooled,
                        ock_plural((double)pooled), plan->roles->pool_levels);
}

static void record_design(const ock_plan *plan, const ock_design *design)
{
    ock_result *result = plan->result;
    ock_result_set_number(result, "n", (double)design->training.count);
    ock_result_set_number(result, "p", (double)design->data.candidates);
    ock_result_set_number(result, "dropped_rows", (double)design->dropped_rows);
    ock_result_set_number(result, "test_rows", (double)design->test.count);
    if (imputes(plan))
        ock_result_set_fact(result, "missing",
                            plan->missing == OCK_MISSING_MEAN ? "mean" : "indicator");
    if (plan->roles->formula)
        ock_result_set_fact(result, "formula", plan->roles->formula);
    if (plan->roles->id)
        ock_result_set_fact(result, "id", ock_source_name(plan->frame, plan->id_source));
    tabulate_factors(plan);
    ock_recipe_record(&plan->recipe, design->data.columns, result);
}

ock_status ock_design_build(const ock_frame *frame, const ock_frame *test,
                            const ock_frame *penalties, const ock_roles *roles, ock_design *design,
                            ock_result *result, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    *design = (ock_design){0};
    OCK_SCOPED(ock_plan, plan);
    plan = (ock_plan){.roles = roles,
                      .frame = frame,
                      .needs_recipe = test || penalties,
                      .missing = roles->missing,
                      .result = result,
                      .lasting = &design->arena,
                      .scratch = &scratch};
    if (test && roles->train)
        return OCK_MISUSE(error, "--train and --test each give the test rows; pass only one");
    OCK_CHECK_MEMORY(&frame->notes, error);
    for (const char *note = NULL; (note = ock_frame_next_note(frame, note));)
        ock_result_note(result, "%s", note);
    OCK_TRY(ock_plan_roles(&plan, error));
    OCK_TRY(build_training(&plan, penalties, design, error));
    if (test)
        OCK_TRY(build_test(&plan, test, design, error));
    record_design(&plan, design);
    return ock_result_check_memory(result, error);
}

bool ock_design_imputed(const ock_result *saved)
{
    return ock_result_fact_is(saved, "missing", "mean") ||
           ock_result_fact_is(saved, "missing", "indicator");
}

/* Checks the values of the new rows, and counts the cells that are imputed. */
static ock_status check_new_rows(const ock_result *saved, const ock_recipe *recipe,
                                 const ock_binding *bound, ock_result *result, ock_error *error)
{
    size_t cells = 0;
    for (size_t v = 0; v < recipe->variable_count; v++) {
        const ock_field *field = ock_bound_field(bound, v);
        size_t missing = 0;
        if (field)
            OCK_TRY(ock_check_values((ock_cells){bound->frame, field, NULL}, &missing, error));
        cells += missing;
    }
    if (cells > 0 && ock_design_imputed(saved))
        ock_result_note(result, "Imputed %zu missing cell%s, as in training.", cells,
                        ock_plural((double)cells));
    return OCK_OK;
}

static bool pools_levels(const ock_result *saved)
{
    const ock_table *factors = ock_result_find(saved, "factors");
    for (size_t row = 0; factors && row < factors->rows; row++)
        if (ock_table_number(factors, "pooled", row) > 0)
            return true;
    return false;
}

ock_status ock_design_rebuild(const ock_result *saved, ock_names names, const ock_frame *frame,
                              ock_arena *arena, ock_dataset *data, const bool **lacking,
                              ock_result *result, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    ock_recipe recipe;
    ock_sources sources;
    ock_binding bound;
    ock_unseen unseen;
    ock_column *columns = OCK_NEW(arena, ock_column, names.count);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < names.count; j++)
        columns[j].name = names.items[j];
    OCK_TRY(ock_recipe_recall(saved, names, &scratch, &recipe, error));
    OCK_TRY(ock_sources_of(frame, &scratch, &sources, error));
    OCK_TRY(ock_recipe_bind(&recipe, &sources, arena, &bound, error));
    OCK_TRY(check_new_rows(saved, &recipe, &bound, result, error));
    *data = (ock_dataset){.rows = ock_frame_rows(frame),
                          .column_count = names.count,
                          .columns = columns,
                          .bank = frame->bank,
                          .imputes = true};
    OCK_TRY(ock_recipe_apply(&recipe, &bound, NULL, arena, columns, &unseen, error));
    for (size_t v = 0; v < recipe.variable_count; v++) {
        const ock_field *field = ock_bound_field(&bound, v);
        for (size_t row = 0; field && row < data->rows; row++)
            unseen.rows[row] |= isnan(field->values[row]) != 0;
    }
    *lacking = unseen.rows;
    note_unseen(result, &unseen, pools_levels(saved),
                ock_design_imputed(saved) ? "is imputed as a missing value" : "gives NA");
    return OCK_OK;
}
