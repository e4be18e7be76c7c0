#include "engine/scoring.h"

#include <math.h>

#include "base/dictionary.h"
#include "data/design/recipe.h"
#include "data/formula/syntax.h"
#include "input/bank/cohort.h"

static const char variants_table[] = "_variants";

/* NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth */
static void add_names(const ock_expression *node, ock_dictionary *names)
{
    if (node->kind == OCK_NODE_NAME)
        ock_dictionary_add(names, node->text, strlen(node->text));
    for (const ock_expression *operand = node->operands; operand; operand = operand->next)
        add_names(operand, names);
}

/* The names of the input's columns that the model's columns are made from. */
static ock_status list_inputs(const ock_result *result, ock_names columns, ock_arena *arena,
                              ock_names *inputs, ock_error *error)
{
    ock_recipe recipe;
    OCK_TRY(ock_recipe_recall(result, columns, arena, &recipe, error));
    OCK_SCOPED(ock_dictionary, found);
    for (size_t v = 0; v < recipe.variable_count; v++) {
        ock_expression plain = {.kind = OCK_NODE_NAME, .text = recipe.variables[v].name},
                       *tree = &plain;
        if (recipe.variables[v].computed)
            OCK_TRY(ock_parse_expression(plain.text, arena, &tree, error));
        add_names(tree, &found);
    }
    OCK_CHECK_MEMORY(&found, error);
    *inputs =
        (ock_names){found.count, ock_arena_copy(arena, found.words.data, 1, found.words.size)};
    ock_arena_adopt(arena, &found.arena);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

/* A text field from row `first` on. `table` may be NULL. */
static ock_names texts_of(const ock_table *table, const char *field, size_t first, ock_arena *arena)
{
    const size_t count = table && table->rows > first ? table->rows - first : 0;
    const char **texts = OCK_NEW(arena, const char *, count);
    for (size_t i = 0; texts && i < count; i++) {
        const char *text = ock_table_text(table, field, first + i);
        texts[i] = text ? text : "";
    }
    return (ock_names){texts ? count : 0, texts};
}

/* A variant's share of a model is |slope| times its standard deviation in the training rows. */
typedef struct {
    size_t count, absent;
    double weight, lost;
} losses;

static void count_variant(losses *sum, double slope, double deviation, bool is_absent)
{
    sum->count++;
    sum->absent += is_absent;
    sum->weight += fabs(slope) * deviation;
    sum->lost += is_absent ? fabs(slope) * deviation : 0;
}

static ock_status check_losses(losses sum, ock_buffer *note, ock_error *error)
{
    if (sum.absent > 0)
        ock_buffer_print(note,
                         "%zu of the model's %zu variants are absent from the new genotypes, with "
                         "%.1f%% of its sum of |slope| times sd",
                         sum.absent, sum.count, sum.weight > 0 ? 100 * sum.lost / sum.weight : 0);
    if (sum.lost > sum.weight / 2)
        return OCK_FAIL(error,
                        "%s, which is over half; give both cohorts the same IDs or genome build "
                        "and the same alleles, or train on the variants they share, with --extract",
                        ock_buffer_text(note));
    return OCK_OK;
}

static ock_status deviation_of(const ock_sample *training, size_t slot, double *deviation,
                               ock_error *error)
{
    const ock_column column = {.slot = slot};
    ock_dataset data = *training->data;
    ock_sample sample = *training;
    data.columns = &column;
    data.column_count = 1;
    sample.data = &data;
    ock_moments moments;
    OCK_TRY(ock_sample_moments(&sample, (ock_block){.count = sample.count, .width = 1}, 1, &moments,
                               error));
    *deviation = moments.weight > 0 ? sqrt(moments.squares / moments.weight) : 0;
    return OCK_OK;
}

static void put_variant(ock_table *table, const ock_bank *bank, size_t slot, double deviation)
{
    const ock_variant variant = ock_variant_at(bank->details, slot);
    ock_table_add_rows(table, 1);
    ock_put_text(table, "term", bank->names[slot]);
    ock_put_text(table, "chromosome", variant.chromosome);
    ock_put_real(table, "position", variant.position);
    ock_put_text(table, "allele", variant.allele);
    ock_put_text(table, "other_allele", variant.other_allele);
    ock_put_real(table, "sd", deviation);
}

ock_status ock_record_variants(ock_run_context *run, ock_error *error)
{
    const ock_table *model = ock_result_find(run->result, "_model");
    if (!model || !run->design || !ock_has_genotypes(&run->design->data))
        return OCK_OK;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_buffer, note);
    const ock_bank *bank = run->design->data.bank, *test = run->design->test_data.bank;
    const ock_names columns = texts_of(model, "column", 1, &arena);
    ock_names inputs;
    OCK_TRY(list_inputs(run->result, columns, &arena, &inputs, error));
    const ock_lookup used = ock_lookup_of(inputs, &arena), plain = ock_lookup_of(columns, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    const bool is_aligned = run->design->test.count > 0 && test && test->packed;
    losses sum = {0};
    for (size_t slot = 0; slot < bank->count; slot++) {
        if (ock_lookup_find(&used, bank->names[slot]).exact == OCK_NONE)
            continue;
        double deviation = 0;
        OCK_TRY(deviation_of(&run->design->training, slot, &deviation, error));
        put_variant(ock_result_add(run->result, variants_table), bank, slot, deviation);
        const size_t j = ock_lookup_find(&plain, bank->names[slot]).exact;
        count_variant(&sum, j == OCK_NONE ? 0 : ock_table_number(model, "slope", j + 1), deviation,
                      is_aligned && ock_variant_is_absent(test, slot));
    }
    OCK_TRY(check_losses(sum, &note, error));
    if (note.size > 0)
        ock_result_note(run->result, "%s.", note.data);
    return OCK_OK;
}

/* What a result knows of the variants in its model. */
typedef struct {
    const ock_table *model, *variants;
    ock_lookup model_rows, variant_rows;
} archive;

/* False if that input is not known to be a variant. A result of version 0.1.0 has only the counted
 * allele and its mean, from which Hardy-Weinberg equilibrium gives the deviation. */
static bool recall_variant(const archive *from, const char *name, ock_variant *variant,
                           double *deviation)
{
    const size_t row = ock_lookup_find(&from->variant_rows, name).exact;
    const size_t column = ock_lookup_find(&from->model_rows, name).exact;
    *variant = (ock_variant){.id = name, .position = NAN};
    *deviation = 0;
    if (row != OCK_NONE) {
        *variant = (ock_variant){ock_table_text(from->variants, "chromosome", row), name,
                                 ock_table_number(from->variants, "position", row),
                                 ock_table_text(from->variants, "allele", row),
                                 ock_table_text(from->variants, "other_allele", row)};
        *deviation = ock_table_number(from->variants, "sd", row);
    } else if (column != OCK_NONE) {
        const double mean = ock_table_number(from->model, "centre", column + 1);
        variant->allele = ock_table_text(from->model, "allele", column + 1);
        *deviation = variant->allele ? sqrt(fmax(0, mean * (2 - mean) / 2)) : 0;
    }
    return variant->allele;
}

typedef struct {
    size_t count;
    ock_variant *variants;
    double *deviations;
    ock_buffer lacking; /* an array of the names that are neither variants nor in the frame */
} needs;

static void needs_free(needs *self)
{
    ock_buffer_free(&self->lacking);
}

static ock_status find_needs(const ock_result *saved, ock_names names, const ock_frame *frame,
                             ock_arena *arena, needs *found, ock_error *error)
{
    archive from = {.model = ock_result_find(saved, "_model"),
                    .variants = ock_result_find(saved, variants_table)};
    from.model_rows = ock_lookup_of(texts_of(from.model, "column", 1, arena), arena);
    from.variant_rows = ock_lookup_of(texts_of(from.variants, "term", 0, arena), arena);
    ock_names inputs;
    ock_sources sources;
    OCK_TRY(list_inputs(saved, names, arena, &inputs, error));
    OCK_TRY(ock_sources_of(frame, arena, &sources, error));
    found->variants = OCK_NEW(arena, ock_variant, inputs.count);
    found->deviations = OCK_NEW(arena, double, inputs.count);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < inputs.count; i++) {
        const size_t source = ock_lookup_find(&sources.lookup, inputs.items[i]).loose;
        if (recall_variant(&from, inputs.items[i], &found->variants[found->count],
                           &found->deviations[found->count]) ||
            (source != OCK_NONE && !ock_source_field(frame, source)))
            found->count++;
        else if (source == OCK_NONE)
            OCK_PUT(&found->lacking, inputs.items[i]);
    }
    OCK_CHECK_MEMORY(&found->lacking, error);
    return OCK_OK;
}

static void add_missing_covariates(const ock_buffer *lacking, ock_frame *frame)
{
    const char *const *names = (const char *const *)lacking->data;
    for (size_t i = 0; i < lacking->size / sizeof *names; i++)
        ock_table_add_field(&frame->table, names[i], OCK_REAL, NULL);
    OCK_FRAME_NOTE(frame,
                   "Without covariates such as \"%s\" there is a score but no prediction; pass "
                   "--covar or --pheno for both.",
                   names[0]);
}

ock_status ock_prepare_cohort(const ock_result *saved, ock_names names, const ock_model *model,
                              bool covariates_optional, ock_frame *frame, bool *lacks_covariates,
                              ock_error *error)
{
    if (!frame->bank || !frame->bank->packed)
        return OCK_OK;
    ock_arena *arena = &frame->table.arena;
    OCK_SCOPED(needs, found);
    OCK_SCOPED(ock_buffer, note);
    OCK_TRY(find_needs(saved, names, frame, arena, &found, error));
    OCK_TRY(ock_cohort_align(found.count, found.variants, frame, error));
    const ock_lookup plain = ock_lookup_of(names, arena);
    OCK_CHECK_MEMORY(arena, error);
    losses sum = {0};
    for (size_t slot = 0; slot < found.count; slot++) {
        const size_t j = ock_lookup_find(&plain, found.variants[slot].id).exact;
        count_variant(&sum, j == OCK_NONE ? 0 : model->slopes[j], found.deviations[slot],
                      ock_variant_is_absent(frame->bank, slot));
    }
    OCK_TRY(check_losses(sum, &note, error));
    if (note.size > 0)
        OCK_FRAME_NOTE(frame, "%s.", note.data);
    *lacks_covariates = covariates_optional && found.count > 0 && found.lacking.size > 0;
    if (*lacks_covariates)
        add_missing_covariates(&found.lacking, frame);
    OCK_CHECK_MEMORY(&frame->table, error);
    return OCK_OK;
}

const double *ock_genotype_scores(const ock_model *model, const ock_dataset *data, ock_arena *arena)
{
    if (!ock_has_genotypes(data))
        return NULL;
    double *scores = OCK_NEW(arena, double, data->rows);
    double *values = OCK_NEW(arena, double, data->rows);
    for (size_t j = 0; !arena->failed && j < model->size; j++) {
        const ock_column *column = &data->columns[model->columns[j]];
        if (column->values)
            continue;
        data->bank->read(data->bank, column->slot, NULL, 0, data->rows, values);
        for (size_t row = 0; row < data->rows; row++)
            scores[row] +=
                model->slopes[j] * (isnan(values[row]) ? model->centres[j] : values[row]);
    }
    return scores;
}

void ock_put_score(ock_table *table, const ock_frame *frame, const double *scores, size_t row)
{
    const char *family = ock_table_text(&frame->table, "FID", row);
    ock_put_text(table, "FID", family ? family : "0");
    ock_put_text(table, "IID", ock_table_text(&frame->table, "IID", row));
    ock_put_real(table, "score", scores[row]);
}
