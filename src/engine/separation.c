#include "engine/separation.h"

#include <math.h>

#include "base/util.h"
#include "model/glm.h"
#include "report/text.h"

enum { MOST_NAMED = 5 };

static void name_columns(ock_buffer *text, const ock_dataset *data, const ock_separation *witness)
{
    const size_t named = witness->count > MOST_NAMED + 1 ? MOST_NAMED : witness->count;
    if (named == 0)
        ock_buffer_print(text, "the intercept");
    for (size_t i = 0; i < named; i++) {
        ock_buffer_print(text, "%s", i == 0 ? "" : i + 1 == witness->count ? " and " : ", ");
        ock_print_safely(text, data->columns[witness->columns[i]].name);
    }
    if (named < witness->count)
        ock_buffer_print(text, " and %zu more columns", witness->count - named);
}

static void describe(ock_buffer *text, const ock_sample *sample, const ock_separation *witness)
{
    const size_t rows = witness->rows;
    const char *singular = witness->count > 1 ? "" : "s", *plural = ock_plural((double)rows);
    const char *all = rows == sample->count ? "all " : "";
    name_columns(text, sample->data, witness);
    if (sample->data->family->by_class)
        ock_buffer_print(text, " rule%s out a class in %s%zu row%s", singular, all, rows, plural);
    else if (sample->data->family->survival)
        ock_buffer_print(text, " rank%s %s%zu event%s without error", singular, all, rows, plural);
    else
        ock_buffer_print(text, " predict%s %s%zu row%s without error", singular, all, rows, plural);
}

void ock_record_witness(ock_result *result, const ock_sample *sample, const ock_separation *witness)
{
    if (witness->rows == 0)
        return;
    OCK_SCOPED(ock_buffer, words);
    describe(&words, sample, witness);
    ock_result_set_fact(result, "separation", ock_buffer_text(&words));
    ock_result_set_number(result, "separated_rows", (double)witness->rows);
    ock_table *table = ock_result_add(result, "separation");
    for (size_t i = 0; i < witness->count; i++) {
        ock_table_add_rows(table, 1);
        ock_put_text(table, "term", sample->data->columns[witness->columns[i]].name);
    }
}

/* Fits the model's columns: all of them, or only the unpenalised ones. */
static bool find_witness(const ock_sample *sample, const ock_model *model, bool all,
                         ock_separation *witness)
{
    OCK_SCOPED(ock_path, fit);
    size_t count = 0, *columns = OCK_NEW(&fit.arena, size_t, model->size);
    for (size_t j = 0; columns && j < model->size; j++)
        if (all || sample->data->columns[model->columns[j]].penalty == 0)
            columns[count++] = model->columns[j];
    ock_error ignored;
    const ock_glm_options options = {.separation = witness};
    return columns && ock_glm_fit(sample, columns, count, options, 0, &fit, &ignored) == OCK_OK;
}

void ock_print_witness(ock_buffer *text, const ock_sample *sample, const ock_model *model)
{
    OCK_SCOPED(ock_arena, arena);
    ock_separation witness = {.columns = OCK_NEW(&arena, size_t, model->size)};
    bool fitted = !arena.failed && find_witness(sample, model, !(model->lambda > 0), &witness);
    if (fitted && witness.rows == 0) /* the model is relaxed */
        fitted = find_witness(sample, model, true, &witness);
    text->failed |= !fitted;
    describe(text, sample, &witness);
}
