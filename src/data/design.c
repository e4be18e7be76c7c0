#include "data/design.h"

#include <string.h>

#include "data/design/plan.h"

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
            "pass --drop %s or --missing mean",
            frame->source, count, use->gappiest, use->most_missing, ock_frame_rows(frame),
            use->gappiest);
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
    if (use->weightless)
        ock_result_note(plan->result, "Left out %zu of %zu %srows for their weight of 0.",
                        use->weightless, ock_frame_rows(frame),
                        frame == plan->frame ? "" : "test ");
}

/* Gives a dataset whose columns are described already the values of a frame. */
static ock_status fill_dataset(const ock_plan *plan, ock_cells response, const size_t *bound,
                               ock_column *columns, ock_dataset *data, ock_error *error)
{
    data->rows = ock_frame_rows(response.frame);
    data->bank = response.frame->bank;
    data->columns = columns;
    OCK_TRY(ock_variable_expand(&plan->response, response, plan->lasting, &data->response, error));
    return ock_recipe_apply(&plan->recipe, response.frame, bound, response.rows, plan->lasting,
                            columns, error);
}

static ock_status build_training(ock_plan *plan, const ock_frame *penalties, ock_design *design,
                                 ock_error *error)
{
    const ock_frame *frame = plan->frame;
    const double *weights = plan->serving[OCK_WEIGHTS].values;
    ock_dataset *data = &design->data;
    ock_row_use use;
    ock_column *columns = NULL;
    data->rows = ock_frame_rows(frame);
    bool *training = OCK_NEW(plan->scratch, bool, data->rows);
    bool *test = OCK_NEW(plan->scratch, bool, data->rows);
    OCK_CHECK_MEMORY(plan->scratch, error);
    OCK_TRY(ock_plan_rows(plan, frame, plan->serving, plan->bound, &use, error));
    OCK_TRY(ock_plan_split(plan, use.usable, training, test, error));
    OCK_TRY(ock_sample_of_rows(data, training, weights, plan->lasting, &design->training, error));
    OCK_TRY(ock_sample_of_rows(data, test, weights, plan->lasting, &design->test, error));
    OCK_TRY(require_rows(frame, &use, design->training.count, 2, error));
    OCK_TRY(ock_plan_response(plan, training, &data->family, error));
    OCK_TRY(ock_plan_terms(plan, training, data, &columns, error));
    if (penalties)
        OCK_TRY(ock_plan_penalties(plan, penalties, data, columns, error));
    const ock_cells response = {frame, &plan->serving[OCK_RESPONSE], use.usable};
    OCK_TRY(fill_dataset(plan, response, plan->bound, columns, data, error));
    data->imputes = use.has_gaps;
    design->test_data = *data;
    design->fold_ids = plan->serving[OCK_FOLD_IDS].values;
    design->group_ids = plan->serving[OCK_GROUP_IDS].values;
    design->dropped_rows = use.dropped;
    note_rows(plan, frame, &use);
    return OCK_OK;
}

const char *ock_counted_allele(const ock_bank *bank, const ock_column *column)
{
    const bool described = !column->values && bank && bank->details;
    return described ? ock_table_text(bank->details, "allele", column->slot) : NULL;
}

ock_status ock_check_allele(const ock_frame *frame, const ock_column *column, const char *trained,
                            ock_error *error)
{
    const char *counted = ock_counted_allele(frame->bank, column);
    /* PLINK writes 0 or . for an allele that no sample has. */
    if (!counted || !trained || strcmp(counted, trained) == 0 || strspn(counted, "0.") > 0 ||
        strspn(trained, "0.") > 0)
        return OCK_OK;
    return OCK_FAIL(error,
                    "the new genotypes count allele %s of \"%s\", but the training data counted "
                    "%s; give both the "
                    "same alleles, as with plink2 --alt1-allele",
                    counted, column->name, trained);
}

/* A test file needs the response. Its rows are weighted if it has the column of weights. */
static ock_status find_test_serving(const ock_plan *plan, const ock_sources *sources,
                                    ock_field *serving, ock_error *error)
{
    for (size_t s = OCK_RESPONSE; s <= OCK_WEIGHTS; s++) {
        const char *name = plan->serving[s].name;
        size_t source = 0;
        if (name && ock_sources_find(sources, name, &source, error) == OCK_OK)
            OCK_TRY(ock_source_load(sources->frame, source, plan->lasting, &serving[s], error));
        else if (s == OCK_RESPONSE)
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
    const size_t *bound = NULL;
    ock_column *columns =
        ock_arena_copy(plan->lasting, data->columns, data->column_count, sizeof *columns);
    OCK_CHECK_MEMORY(plan->lasting, error);
    OCK_TRY(ock_sources_of(frame, plan->scratch, &sources, error));
    OCK_TRY(find_test_serving(plan, &sources, serving, error));
    OCK_TRY(ock_recipe_bind(&plan->recipe, &sources, plan->scratch, &bound, error));
    OCK_TRY(ock_plan_rows(plan, frame, serving, bound, &use, error));
    const ock_cells response = {frame, &serving[OCK_RESPONSE], use.usable};
    OCK_TRY(fill_dataset(plan, response, bound, columns, data, error));
    for (size_t j = 0; j < data->column_count; j++)
        OCK_TRY(ock_check_allele(frame, &columns[j],
                                 ock_counted_allele(design->data.bank, &design->data.columns[j]),
                                 error));
    data->imputes = use.has_gaps;
    OCK_TRY(ock_sample_of_rows(data, use.usable, serving[OCK_WEIGHTS].values, plan->lasting,
                               &design->test, error));
    note_rows(plan, frame, &use);
    return require_rows(frame, &use, design->test.count, 1, error);
}

ock_status ock_design_build(const ock_frame *frame, const ock_frame *test,
                            const ock_frame *penalties, const ock_roles *roles, ock_design *design,
                            ock_result *result, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    *design = (ock_design){0};
    ock_plan plan = {.roles = roles,
                     .frame = frame,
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
    ock_result_set_number(result, "n", (double)design->training.count);
    ock_result_set_number(result, "p", (double)design->data.candidates);
    ock_result_set_number(result, "dropped_rows", (double)design->dropped_rows);
    ock_result_set_number(result, "test_rows", (double)design->test.count);
    if (roles->missing == OCK_MISSING_MEAN)
        ock_result_set_fact(result, "missing", "mean");
    ock_recipe_record(&plan.recipe, design->data.columns, result);
    return ock_result_check_memory(result, error);
}

ock_status ock_design_rebuild(const ock_result *result, ock_names names, const ock_frame *frame,
                              ock_arena *arena, ock_dataset *data, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    ock_recipe recipe;
    ock_sources sources;
    const size_t *bound = NULL;
    ock_column *columns = OCK_NEW(arena, ock_column, names.count);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < names.count; j++)
        columns[j].name = names.items[j];
    OCK_TRY(ock_recipe_recall(result, names, &scratch, &recipe, error));
    OCK_TRY(ock_sources_of(frame, &scratch, &sources, error));
    OCK_TRY(ock_recipe_bind(&recipe, &sources, &scratch, &bound, error));
    for (size_t v = 0; v < recipe.variable_count; v++) {
        const ock_field *field = ock_source_field(frame, bound[v]);
        if (field)
            OCK_TRY(ock_check_values((ock_cells){frame, field, NULL}, NULL, error));
    }
    *data = (ock_dataset){.rows = ock_frame_rows(frame),
                          .column_count = names.count,
                          .columns = columns,
                          .bank = frame->bank,
                          .imputes = true};
    return ock_recipe_apply(&recipe, frame, bound, NULL, arena, columns, error);
}
