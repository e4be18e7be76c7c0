#include "input/bank/pheno.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/util.h"
#include "input/bank/samples.h"
#include "input/csv/csv.h"
#include "input/given.h"

static bool is_id(const ock_field *field)
{
    return strcasecmp(field->name, "IID") == 0 || strcasecmp(field->name, "FID") == 0;
}

/* Returns how many values were one of PLINK's codes for missing. */
static size_t mark_missing(ock_field *field, size_t rows)
{
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        const char *text = field->type == OCK_TEXT ? ock_field_text(field, row) : NULL;
        if (text ? strcmp(text, "-9") == 0 || strcmp(text, "NONE") == 0
                 : field->values[row] == -9) {
            field->values[row] = NAN;
            count++;
        }
    }
    return count;
}

static void note_missing(ock_frame *pheno, size_t count)
{
    if (count > 0)
        OCK_FRAME_NOTE(pheno, "In %s, -9 and NONE are missing, as in PLINK: %zu value%s.",
                       pheno->source, count, ock_plural((double)count));
}

ock_status ock_pheno_read(const char *path, const ock_frame *given, const char *option,
                          const ock_read_options *options, ock_frame *pheno, ock_error *error)
{
    static const char *const ids[] = {"IID", "iid", "FID", "fid"};
    ock_read_options own = *options;
    OCK_SCOPED(ock_buffer, as_text);
    ock_buffer_put(&as_text, ids, sizeof ids);
    ock_buffer_put(&as_text, own.as_text.items, own.as_text.count * sizeof *ids);
    if (options->roles && options->roles->id)
        OCK_PUT(&as_text, options->roles->id);
    OCK_CHECK_MEMORY(&as_text, error);
    own.as_text = (ock_names){as_text.size / sizeof *ids, (const char *const *)as_text.data};
    own.as_pheno = true;
    const ock_status status = given ? ock_given_read(given, option, &own, pheno, error)
                                    : ock_csv_read(path, &own, pheno, error);
    if (status == OCK_FAILED && pheno->source && pheno->table.rows == 0)
        ock_error_prefix(
            error, "%s needs a header, such as \"FID IID y age\", and rows to match it: ", option);
    OCK_TRY(status);
    const bool has_ids = ock_ids_of(pheno).individual;
    size_t count = 0;
    for (size_t f = 0; has_ids && f < pheno->table.field_count; f++)
        if (!is_id(&pheno->table.fields[f]))
            count += mark_missing(&pheno->table.fields[f], pheno->table.rows);
    note_missing(pheno, count);
    return OCK_OK;
}

static bool holds_ids(const ock_field *field, size_t rows, ock_ids own)
{
    const ock_names known = {ock_field_label_count(own.individual),
                             (const char *const *)own.individual->labels.data};
    for (size_t row = 0; field && field->type == OCK_TEXT && row < ock_min(rows, 64); row++)
        if (ock_field_text(field, row) &&
            ock_names_find(known, ock_field_text(field, row)) != OCK_NONE)
            return true;
    return false;
}

/* Without a column IID, that of --id may hold the IDs. So may the first, under any heading, as in a
 * table from pandas or R. */
static ock_ids ids_to_join(const ock_frame *pheno, ock_ids own, const char *id)
{
    ock_ids given = ock_ids_of(pheno);
    const ock_field *const others[] = {id ? ock_find_any_case(&pheno->table, id) : NULL,
                                       pheno->table.fields};
    for (size_t i = 0; own.individual && !given.individual && i < OCK_COUNT(others); i++)
        if (holds_ids(others[i], pheno->table.rows, own))
            given = (ock_ids){.frame = pheno, .individual = others[i]};
    return given;
}

/* `holders`, by row of the frame, gets one more than the row of `pheno` that goes with it. */
static ock_status join_on_ids(ock_ids given, ock_frame *frame, size_t *holders, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const size_t rows = frame->table.rows, lines = given.frame->table.rows;
    size_t *partners = OCK_NEW(&scratch, size_t, lines);
    OCK_CHECK_MEMORY(&scratch, error);
    const ock_ids own = ock_ids_of(frame);
    OCK_TRY(ock_match_samples(own, given, false, partners, error));
    size_t matched = 0;
    for (size_t line = 0; line < lines; line++)
        if (partners[line] != OCK_NONE) {
            holders[partners[line]] = line + 1;
            matched++;
        }
    if (matched < rows || matched < lines)
        OCK_FRAME_NOTE(frame,
                       "%zu samples were matched by %sIID; %zu more are only in %s, "
                       "and %zu only in %s.",
                       matched, own.family && given.family ? "FID and " : "", rows - matched,
                       frame->source, lines - matched, given.frame->source);
    return OCK_OK;
}

static ock_status join_in_order(const ock_frame *pheno, ock_frame *frame, size_t *holders,
                                ock_error *error)
{
    if (frame->bank->packed)
        return OCK_FAIL(error,
                        "%s has no column IID to join on; give it a row for each sample, and name "
                        "the IDs IID, or name their column with --id",
                        pheno->source);
    if (pheno->table.rows != frame->table.rows)
        return OCK_FAIL(error,
                        "%s has %zu rows, but the matrix in %s has %zu; give it one row for each, "
                        "or put IDs named IID in both files",
                        pheno->source, pheno->table.rows, frame->source, frame->table.rows);
    for (size_t row = 0; row < frame->table.rows; row++)
        holders[row] = row + 1;
    OCK_FRAME_NOTE(frame,
                   "The rows of %s are taken to be in the matrix's order, "
                   "since the two files share no IID.",
                   pheno->source);
    return OCK_OK;
}

static double *gather(const double *values, const size_t *holders, ock_table *table)
{
    double *joined = OCK_NEW(&table->arena, double, table->rows);
    for (size_t row = 0; joined && row < table->rows; row++)
        joined[row] = holders[row] ? values[holders[row] - 1] : NAN;
    return joined;
}

/* Moves the fields of `pheno`, but for its IDs, into `frame`, in place of any of the same name.
 * Rows are matched by ID, or in order where either has none. A row without a match gets missing
 * values. If `lines` is not NULL, it is set to each row's line in `pheno`. */
static ock_status join_pheno(ock_frame *pheno, const char *id, ock_frame *frame,
                             const double **lines, ock_error *error)
{
    ock_table *table = &frame->table;
    OCK_SCOPED(ock_arena, scratch);
    size_t *holders = OCK_NEW(&scratch, size_t, table->rows);
    OCK_CHECK_MEMORY(&scratch, error);
    const ock_ids own = ock_ids_of(frame), given = ids_to_join(pheno, own, id);
    const bool by_id = own.individual && given.individual;
    ock_buffer_put(&frame->notes, pheno->notes.data, pheno->notes.size);
    OCK_TRY(by_id ? join_on_ids(given, frame, holders, error)
                  : join_in_order(pheno, frame, holders, error));
    const size_t own_fields = table->field_count;
    for (size_t f = 0; f < pheno->table.field_count; f++) {
        ock_field *source = &pheno->table.fields[f];
        const ock_table before = {.field_count = own_fields, .fields = table->fields};
        ock_field *field = ock_find_any_case(&before, source->name);
        if (field && by_id && is_id(source) && (source != given.family || own.family))
            continue;
        if (!field)
            field = ock_table_add_field(table, source->name, source->type, source->values);
        OCK_CHECK_MEMORY(table, error);
        ock_buffer_free(&field->labels);
        *field = *source;
        field->values = gather(source->values, holders, table);
        source->labels = (ock_buffer){0};
    }
    if (lines)
        *lines = pheno->lines ? gather(pheno->lines, holders, table) : NULL;
    ock_arena_adopt(&table->arena, &pheno->table.arena);
    OCK_CHECK_MEMORY(&table->arena, error);
    return OCK_OK;
}

ock_status ock_pheno_recode_status(const ock_roles *roles, bool from_fam, ock_frame *frame,
                                   ock_error *error)
{
    const ock_field *field = ock_find_any_case(&frame->table, roles->response);
    ock_family family = ock_family_of_word(roles->family);
    const bool is_binomial = family && family->binary;
    const bool is_count = roles->trials || roles->exposure || roles->status;
    if (!field || field->type != OCK_REAL || is_count || (family && !is_binomial))
        return OCK_OK;
    size_t counts[4] = {0}; /* of 0, 1, 2 and all else */
    for (size_t row = 0; row < frame->table.rows; row++) {
        const double value = field->values[row];
        if (!isnan(value))
            counts[value == 0 || value == 1 || value == 2 ? (size_t)value : 3]++;
    }
    if (!counts[0] || !counts[1] || !counts[2] || counts[3])
        return OCK_OK;
    if (!from_fam && !is_binomial)
        return OCK_FAIL(
            error,
            "%s: \"%s\" holds 0, 1 and 2, which is ambiguous; pass --family gaussian if it is a "
            "count, or --family binomial if these are PLINK's codes for missing, control and case",
            frame->source, field->name);
    for (size_t row = 0; row < frame->table.rows; row++)
        field->values[row] = field->values[row] == 0 ? NAN : field->values[row];
    OCK_FRAME_NOTE(frame,
                   "\"%s\" is read as PLINK codes it: 1 control, 2 case, "
                   "and 0 missing (%zu rows). If it is a count, pass "
                   "--family gaussian.",
                   field->name, counts[0]);
    return OCK_OK;
}

static ock_status check_own_response(const char *response, const ock_frame *frame, ock_error *error)
{
    const ock_bank *bank = frame->bank;
    const ock_field *field = ock_find_any_case(&frame->table, response);
    if (!field && ock_names_find((ock_names){bank->count, bank->names}, response) == OCK_NONE)
        return OCK_MISUSE(error,
                          "%s has no \"%s\"; pass --pheno with a file that has that column%s",
                          frame->source, response,
                          ock_table_find(&frame->table, "PHENO1")
                              ? ", or -y PHENO1 for the phenotype in the .fam file"
                              : "");
    for (size_t row = 0; field && row < frame->table.rows; row++)
        if (!isnan(field->values[row]))
            return OCK_OK;
    return field
               ? OCK_FAIL(error, "%s has no value of %s; pass --pheno", frame->source, field->name)
               : OCK_OK;
}

/* The columns of --covar, but for the one that the rows are matched by. */
static ock_names list_covariates(const ock_frame *covar, const char *id, const ock_frame *frame,
                                 ock_arena *arena)
{
    const ock_field *index = ids_to_join(covar, ock_ids_of(frame), id).individual;
    const char **names = OCK_NEW(arena, const char *, covar->table.field_count);
    size_t count = 0;
    for (size_t f = covar->has_row_names; names && f < covar->table.field_count; f++) {
        const ock_field *field = &covar->table.fields[f];
        if (!is_id(field) && field != index && strcmp(field->name, "SID") != 0)
            names[count++] = field->name;
    }
    return (ock_names){count, names};
}

/* Where both files have a column, a response comes from --pheno and all else from --covar. */
static void withdraw(ock_frame *covar, const char *name)
{
    ock_table *table = &covar->table;
    ock_field *field = ock_find_any_case(table, name);
    if (!field || table->field_count == 1)
        return;
    ock_buffer_free(&field->labels);
    table->field_count--;
    memmove(field, field + 1, (size_t)(table->fields + table->field_count - field) * sizeof *field);
}

/* Marks the response's missing values, and returns true, if the file holds it in PLINK's codes. One
 * without IDs, such as a written job has beside a sparse matrix, is not PLINK's. */
static bool mark_response(ock_frame *pheno, const char *response, const char *id,
                          const ock_frame *frame)
{
    ock_field *field = response ? ock_find_any_case(&pheno->table, response) : NULL;
    if (!field || !ids_to_join(pheno, ock_ids_of(frame), id).individual)
        return false;
    note_missing(pheno, mark_missing(field, pheno->table.rows));
    return true;
}

ock_status ock_pheno_attach(const ock_read_options *options, ock_frame *pheno, ock_frame *covar,
                            ock_frame *frame, ock_error *error)
{
    const char *response = options->roles ? options->roles->response : NULL;
    const char *id = options->roles ? options->roles->id : NULL;
    const bool in_pheno = response && ock_find_any_case(&pheno->table, response);
    const bool is_given = in_pheno || (response && ock_find_any_case(&covar->table, response));
    bool is_coded = mark_response(pheno, response, id, frame);
    const double *lines = NULL;
    if (pheno->source)
        OCK_TRY(join_pheno(pheno, id, frame, &lines, error));
    if (covar->source) {
        if (in_pheno)
            withdraw(covar, response);
        is_coded |= mark_response(covar, response, id, frame);
        frame->covariates = list_covariates(covar, id, frame, &frame->table.arena);
        OCK_TRY(join_pheno(covar, id, frame, NULL, error));
        frame->source =
            ock_arena_format(&frame->table.arena, "%s with %s",
                             pheno->source ? pheno->source : frame->source, covar->source);
        OCK_CHECK_MEMORY(&frame->table.arena, error);
    } else if (pheno->source) {
        frame->source = pheno->source;
        frame->lines = lines;
    }
    if (response && !pheno->source && frame->bank->packed)
        OCK_TRY(check_own_response(response, frame, error));
    if (!response || !(is_coded || frame->bank->packed))
        return OCK_OK;
    return ock_pheno_recode_status(options->roles, !is_given, frame, error);
}
