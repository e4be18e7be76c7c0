#include "engine/screen/responses.h"

#include <math.h>
#include <string.h>

#include "data/design/one_of_many.h"
#include "data/design/patterns.h"
#include "data/design/row_index.h"
#include "input/bank/pheno.h"
#include "input/bank/samples.h"

static const char placeholder_name[] = "the responses";

typedef struct {
    const ock_job *job;
    const ock_frame *data;
    ock_responses *found;
    ock_sources sources; /* of the responses' frame */
    ock_ids own, given;  /* of the data and of that frame, if it is another */
    ock_arena *arena;
} finder;

/* ---- Which columns, and which rows ---- */

static ock_names split_at_commas(const char *text, ock_arena *arena)
{
    size_t count = 1;
    for (const char *c = text; *c; c++)
        count += *c == ',';
    const char **items = OCK_NEW(arena, const char *, count);
    for (size_t i = 0; items && i < count; i++) {
        const size_t length = strcspn(text, ",");
        items[i] = ock_arena_string(arena, text, length);
        text += length + 1;
    }
    return (ock_names){count, items};
}

/* Leaves the list empty if -y is a single column of the data, or is neither that nor a list. */
static ock_status list_named(finder *self, ock_error *error)
{
    const char *text = self->job->roles.response;
    const bool is_column = ock_lookup_find(&self->sources.lookup, text).loose != OCK_NONE;
    ock_names names =
        is_column ? (ock_names){1, &self->job->roles.response} : split_at_commas(text, self->arena);
    OCK_CHECK_MEMORY(self->arena, error);
    OCK_TRY(ock_expand_among(&self->job->roles, self->found->source, self->arena, &names, error));
    if (self->found->source != self->data || names.count != 1 || strcmp(names.items[0], text) != 0)
        self->found->names = names;
    return OCK_OK;
}

static bool labels_rows(const finder *self, size_t field)
{
    const ock_frame *source = self->found->source;
    const ock_field *own = &source->table.fields[field];
    static const char *const ids[] = {"FID", "IID", "SID"};
    for (size_t i = 0; i < OCK_COUNT(ids); i++)
        if (strcasecmp(own->name, ids[i]) == 0)
            return true;
    return own == self->given.individual || (field == 0 && source->has_row_names) ||
           ock_is_row_index(source, field);
}

static ock_status list_all(finder *self, ock_error *error)
{
    const ock_frame *source = self->found->source;
    const char **names = OCK_NEW(self->arena, const char *, source->table.field_count);
    OCK_CHECK_MEMORY(self->arena, error);
    size_t count = 0;
    for (size_t f = 0; !source->bank && f < source->table.field_count; f++)
        if (!labels_rows(self, f))
            names[count++] = source->table.fields[f].name;
    self->found->names = source->bank ? (ock_names){source->bank->count, source->bank->names}
                                      : (ock_names){count, names};
    return self->found->names.count > 0
               ? OCK_OK
               : OCK_FAIL(error, "%s has no column but its IDs; add the responses", source->source);
}

static const ock_field *if_text(const ock_field *field)
{
    return field && field->type == OCK_TEXT ? field : NULL;
}

/* IDs are IID, the column of --id, or row names. In the responses' table, so is a first column of
 * text, if the data have IDs. */
static void find_ids(finder *self)
{
    const ock_frame *source = self->found->source;
    self->own = ock_ids_of(self->data);
    self->given = ock_ids_of(source);
    if (!self->own.individual)
        self->own.individual = if_text(ock_row_names(self->data, self->job->roles.id));
    if (!self->given.individual)
        self->given.individual = if_text(ock_row_names(source, self->job->roles.id));
    if (!self->given.individual && self->own.individual && !source->bank)
        self->given.individual = if_text(source->table.fields);
}

static ock_status match_rows(finder *self, ock_error *error)
{
    const ock_frame *data = self->data, *source = self->found->source;
    const size_t rows = ock_frame_rows(data), lines = ock_frame_rows(source);
    const bool by_id = self->own.individual && self->given.individual;
    size_t *partners = self->found->partners = OCK_NEW(self->arena, size_t, rows);
    size_t *by_line = OCK_NEW(self->arena, size_t, lines);
    OCK_CHECK_MEMORY(self->arena, error);
    for (size_t row = 0; row < rows; row++)
        partners[row] = by_id ? OCK_NONE : row;
    if (!by_id && source != data && data->bank && data->bank->details)
        return OCK_FAIL(error, "%s has no IDs to join on; give it a column named IID",
                        source->source);
    if (!by_id && rows != lines)
        return OCK_FAIL(error,
                        "%s has %zu rows, but %s has %zu; give it a row for each sample and a "
                        "column for each response, or put IDs named IID in both files",
                        source->source, lines, data->source, rows);
    if (by_id)
        OCK_TRY(ock_match_samples(self->own, self->given, false, by_line, error));
    for (size_t line = 0; by_id && line < lines; line++)
        if (by_line[line] != OCK_NONE)
            partners[by_line[line]] = line;
    return OCK_OK;
}

/* With genotypes, 0, 1 and 2 are read as they would be in a single response. */
static ock_status recode_status(const finder *self, ock_field *field, ock_error *error)
{
    const ock_frame *source = self->found->source;
    if (!self->data->bank || !self->data->bank->details)
        return OCK_OK;
    field->values =
        ock_arena_copy(self->arena, field->values, ock_frame_rows(source), sizeof(double));
    OCK_CHECK_MEMORY(self->arena, error);
    ock_frame alone = {
        .source = source->source,
        .table = {.rows = ock_frame_rows(source), .field_count = 1, .fields = field}};
    const ock_roles roles = {.response = field->name, .family = self->job->roles.family};
    const ock_status status = ock_pheno_recode_status(&roles, false, &alone, error);
    ock_buffer_free(&alone.notes);
    return status;
}

static ock_status load_fields(finder *self, ock_error *error)
{
    ock_responses *found = self->found;
    bool *is_listed = OCK_NEW(self->arena, bool, self->sources.count);
    found->fields = OCK_NEW(self->arena, ock_field, found->names.count);
    OCK_CHECK_MEMORY(self->arena, error);
    for (size_t m = 0, source = 0; m < found->names.count; m++) {
        const ock_status status =
            ock_sources_find(&self->sources, found->names.items[m], &source, error);
        if (status != OCK_OK)
            ock_error_prefix(error, "--response: ");
        OCK_TRY(status);
        if (is_listed[source])
            return OCK_MISUSE(error, "the response \"%s\" is named twice", found->names.items[m]);
        is_listed[source] = true;
        OCK_TRY(ock_source_load(found->source, source, self->arena, &found->fields[m], error));
        OCK_TRY(recode_status(self, &found->fields[m], error));
    }
    return found->source->bank ? found->source->bank->check(found->source->bank, error) : OCK_OK;
}

/* ---- What the design is built from ---- */

static ock_status refuse_other_targets(const ock_job *job, ock_error *error)
{
    static const char *const options[] = {"formula", "offset", "exposure",
                                          "trials",  "status", "strata"};
    for (size_t i = 0; i < OCK_COUNT(options); i++)
        if (ock_job_is_set(job, options[i]))
            return OCK_MISUSE(error, "--%s goes with a single response in -y, and no --responses",
                              options[i]);
    return OCK_OK;
}

static ock_status add_placeholder(finder *self, ock_error *error)
{
    ock_responses *found = self->found;
    ock_table *table = &found->frame.table;
    const size_t rows = ock_frame_rows(self->data);
    ock_field *fields = OCK_NEW(self->arena, ock_field, table->field_count + 1);
    double *values = OCK_NEW(self->arena, double, rows);
    OCK_CHECK_MEMORY(self->arena, error);
    for (size_t row = 0; row < rows; row++) {
        const size_t partner = found->partners[row];
        values[row] = NAN;
        for (size_t m = 0; partner != OCK_NONE && m < found->names.count && isnan(values[row]); m++)
            values[row] = isnan(found->fields[m].values[partner]) ? NAN : (double)row;
    }
    for (size_t f = 0; f < table->field_count; f++)
        fields[f] = table->fields[f];
    fields[table->field_count++] = (ock_field){placeholder_name, OCK_REAL, .values = values};
    table->fields = fields;
    found->roles.response = placeholder_name;
    found->roles.family = ock_family_word(OCK_GAUSSIAN);
    found->roles.event = NULL;
    return OCK_OK;
}

/* A column of the data that is a response, or that the rows are matched by, is no predictor. */
static ock_status withdraw_columns(finder *self, ock_error *error)
{
    ock_responses *found = self->found;
    const ock_roles *roles = &self->job->roles;
    const ock_table *table = &self->data->table;
    const size_t count = found->names.count;
    ock_lookup responses = ock_lookup_make(count, self->arena);
    const char **dropped =
        OCK_NEW(self->arena, const char *, roles->drop.count + count + table->field_count);
    const char **covariates = OCK_NEW(self->arena, const char *, self->data->covariates.count);
    OCK_CHECK_MEMORY(self->arena, error);
    size_t drops = 0, kept = 0;
    for (; drops < roles->drop.count; drops++)
        dropped[drops] = roles->drop.items[drops];
    for (size_t m = 0; m < count; m++) {
        ock_lookup_add(&responses, found->fields[m].name, m);
        if (found->source == self->data)
            dropped[drops++] = found->fields[m].name;
    }
    for (size_t i = 0; i < roles->keep.count; i++)
        if (ock_lookup_find(&responses, roles->keep.items[i]).exact != OCK_NONE)
            return OCK_MISUSE(error,
                              "\"%s\" is both a response and in --keep; name the responses with -y",
                              roles->keep.items[i]);
    for (size_t i = 0; i < self->data->covariates.count; i++)
        if (ock_lookup_find(&responses, self->data->covariates.items[i]).exact == OCK_NONE)
            covariates[kept++] = self->data->covariates.items[i];
    for (size_t f = 0; found->source != self->data && !self->data->bank && f < table->field_count;
         f++)
        if (strcasecmp(table->fields[f].name, "FID") == 0 ||
            strcasecmp(table->fields[f].name, "IID") == 0)
            dropped[drops++] = table->fields[f].name;
    found->roles.drop = (ock_names){drops, dropped};
    found->frame.covariates = (ock_names){kept, covariates};
    return OCK_OK;
}

ock_status ock_responses_find(const ock_job *job, const ock_inputs *inputs, ock_arena *arena,
                              ock_responses *responses, ock_error *error)
{
    const ock_frame *data = inputs->frames[OCK_INPUT_DATA];
    const ock_frame *given = inputs->frames[OCK_INPUT_RESPONSES];
    *responses =
        (ock_responses){.source = given ? given : data, .frame = *data, .roles = job->roles};
    const char *named = job->roles.response;
    if (job->command != OCK_SCREEN || (!given && (!named || ock_table_find(&data->table, named))))
        return OCK_OK;
    finder self = {job, data, responses, .arena = arena};
    OCK_TRY(ock_sources_of(responses->source, arena, &self.sources, error));
    if (given)
        find_ids(&self);
    OCK_TRY(named ? list_named(&self, error) : list_all(&self, error));
    if (responses->names.count == 0)
        return OCK_OK;
    OCK_TRY(refuse_other_targets(job, error));
    OCK_TRY(match_rows(&self, error));
    OCK_TRY(load_fields(&self, error));
    OCK_TRY(add_placeholder(&self, error));
    return withdraw_columns(&self, error);
}

/* ---- Coding ---- */

/* Flags the source's rows that are in the sample and have a value. Returns whether those vary. */
static bool flag_rows(const ock_sample *sample, const size_t *partners, const double *values,
                      bool *rows, size_t *count)
{
    double first = NAN;
    bool varies = false;
    *count = 0;
    for (size_t i = 0; i < sample->count; i++) {
        const size_t line = partners[ock_sample_row(sample, i)];
        rows[line] = !isnan(values[line]);
        *count += rows[line];
        varies |= islessgreater(values[line], first);
        first = isnan(first) ? values[line] : first;
    }
    return varies;
}

/* Sets `kept`'s family to NULL if the response is constant. */
static ock_status code_one(const ock_run_context *run, const ock_responses *responses, size_t index,
                           ock_response *kept, ock_table *table, ock_error *error)
{
    const ock_sample *sample = &run->design->training;
    const ock_field *field = &responses->fields[index];
    OCK_SCOPED(ock_arena, scratch);
    bool *rows = OCK_NEW(&scratch, bool, ock_frame_rows(responses->source));
    double *values = OCK_NEW(run->arena, double, sample->data->rows);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_CHECK_MEMORY(run->arena, error);
    size_t count = 0;
    ock_coded_response coded = {0};
    if (flag_rows(sample, responses->partners, field->values, rows, &count))
        OCK_TRY(ock_code_response((ock_cells){responses->source, field, rows}, &run->job->roles,
                                  &scratch, &coded, error));
    if (count < sample->count && run->job->roles.missing == OCK_MISSING_FAIL)
        return OCK_FAIL(
            error, "%s, column \"%s\" has missing values; fill them in, or pass --missing drop",
            responses->source->source, field->name);
    for (size_t i = 0; coded.family && i < sample->count; i++) {
        const size_t row = ock_sample_row(sample, i), line = responses->partners[row];
        values[row] = rows[line] ? coded.values[line] : NAN;
    }
    *kept = (ock_response){coded.family, .values = values};
    ock_table_add_rows(table, 1);
    ock_put_text(table, "response", field->name);
    ock_put_text(table, "family", coded.family ? coded.family->name : NULL);
    ock_put_text(table, "event", coded.event);
    ock_put_integer(table, "n", count);
    return OCK_OK;
}

static void describe(const ock_run_context *run, const ock_responses *responses, size_t offered)
{
    const size_t count = responses->names.count;
    const char *family = responses->coded->family->name;
    for (size_t m = 1; m < count; m++)
        family = responses->coded[m].family == responses->coded->family ? family : "mixed";
    const char *name = count == 1 ? responses->names.items[0]
                                  : ock_arena_format(run->arena, "%zu responses", count);
    ock_result_set_fact(run->result, "response", name);
    ock_result_set_fact(run->result, "family", family);
    ock_result_set_number(run->result, "responses", (double)count);
    if (count < offered)
        ock_result_note(
            run->result,
            "Responses that are constant or empty are not tested: %zu of %zu. They have "
            "no family in the table responses.",
            offered - count, offered);
}

ock_status ock_responses_code(const ock_run_context *run, ock_responses *responses,
                              ock_error *error)
{
    const size_t offered = responses->names.count;
    const char **names = OCK_NEW(run->arena, const char *, offered);
    responses->coded = OCK_NEW(run->arena, ock_response, offered);
    OCK_CHECK_MEMORY(run->arena, error);
    ock_table *table = ock_result_add(run->result, "responses");
    responses->table = table;
    size_t count = 0;
    for (size_t m = 0; m < offered; m++) {
        OCK_TRY(code_one(run, responses, m, &responses->coded[count], table, error));
        names[count] = responses->fields[m].name;
        count += responses->coded[count].family != NULL;
    }
    if (count == 0)
        return OCK_FAIL(error, "%s: every response is constant or empty in the rows that are used",
                        responses->source->source);
    responses->names = (ock_names){count, names};
    describe(run, responses, offered);
    return OCK_OK;
}
