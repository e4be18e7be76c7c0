/* A calling program's job as a job file, alone or with the inputs that it holds in memory. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/export.h"
#include "base/caller.h"
#include "base/paths.h"
#include "base/util.h"
#include "data/formula/formula.h"
#include "input/csv/value.h"
#include "job/values.h"

/* A job file's paths are relative to itself, wherever it will be saved. */
static void write_whole_paths(const char *text, ock_buffer *yaml)
{
    OCK_SCOPED(ock_arena, scratch);
    const ock_names paths = ock_split_paths(text, &scratch);
    char *folder = getcwd(NULL, 0);
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        if (folder && path[0] != '/' && strcmp(path, "-") != 0)
            path = ock_arena_format(&scratch, "%s/%s", folder, path);
        ock_buffer_print(yaml, "%s", i > 0 ? ", " : paths.count > 1 ? "[" : "");
        ock_yaml_quote(path ? path : "", yaml);
    }
    ock_buffer_print(yaml, "%s", paths.count > 1 ? "]" : "");
    free(folder);
    yaml->failed |= scratch.failed;
}

static void write_option(const ock_job *job, const ock_option *option, ock_buffer *yaml)
{
    if (!job->is_set[option - ock_options]) {
        if (ock_job_holds(job, option->name))
            ock_buffer_print(yaml, "# %s: was in memory; save it, and name the file here\n",
                             option->name);
        return;
    }
    ock_buffer_print(yaml, "%s: ", option->name);
    if (option->kind == OCK_OPTION_PATH)
        write_whole_paths(*(const char *const *)((const char *)job + option->offset), yaml);
    else
        ock_option_write(job, option, yaml);
    ock_buffer_print(yaml, "\n");
}

ock_status ock_job_to_yaml(const ock_job *job, char **text, ock_error *error)
{
    OCK_REQUIRE(job && text, error);
    OCK_USE_C_LOCALE();
    OCK_SCOPED(ock_buffer, yaml);
    for (size_t i = 0; i < ock_option_count; i++)
        write_option(job, &ock_options[i], &yaml);
    *text = yaml.failed ? NULL : strdup(ock_buffer_text(&yaml));
    return *text ? OCK_OK : OCK_NO_MEMORY(error);
}

/* ---- Factors and their baselines, which a CSV file does not record ---- */

static ock_status append(ock_job *job, const char *key, const char *item, ock_arena *arena,
                         ock_error *error)
{
    const ock_option *option = NULL;
    OCK_TRY(ock_option_find(key, &option, error));
    const ock_names list = *(const ock_names *)((const char *)job + option->offset);
    const char **items = OCK_NEW(arena, const char *, list.count + 1);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i <= list.count; i++)
        items[i] = i < list.count ? list.items[i] : item;
    return ock_option_set_list(job, option, (ock_names){list.count + 1, items}, arena, error);
}

/* The first level after `level` that some row has, or INFINITY. */
static double next_level(const ock_field *field, size_t rows, double level)
{
    double next = INFINITY;
    for (size_t row = 0; row < rows; row++)
        next = field->values[row] > level ? fmin(next, field->values[row]) : next;
    return next;
}

static bool has_reference(const ock_job *job, const char *name)
{
    const ock_names given = job->roles.reference;
    for (size_t i = 0; i < given.count; i++)
        if (strncmp(given.items[i], name, strlen(name)) == 0 && given.items[i][strlen(name)] == '=')
            return true;
    return false;
}

static ock_status declare_factor(ock_job *job, const ock_field *field, size_t rows, bool is_outcome,
                                 ock_arena *arena, ock_error *error)
{
    const double first = next_level(field, rows, -1), second = next_level(field, rows, first);
    OCK_TRY(append(job, "factor", field->name, arena, error));
    if (isinf(second) || has_reference(job, field->name) || job->command == OCK_SIMULATE)
        return OCK_OK;
    const ock_family family = ock_family_of_word(job->roles.family);
    if (is_outcome && isinf(next_level(field, rows, second)) && !(family && family->by_class))
        return job->roles.event
                   ? OCK_OK
                   : ock_job_set_in(job, "event", ock_field_label(field, (size_t)second), arena,
                                    error);
    const char *baseline = ock_field_label(field, (size_t)first);
    return append(job, "reference", ock_arena_format(arena, "%s=%s", field->name, baseline), arena,
                  error);
}

/* The name of the status, or else of the response; NULL if a formula computes it. */
static ock_status find_outcome(const ock_job *job, ock_arena *arena, const char **name,
                               ock_error *error)
{
    ock_expression *left = NULL, *right = NULL;
    *name = job->roles.status ? job->roles.status : job->roles.response;
    if (*name || !job->roles.formula)
        return OCK_OK;
    OCK_TRY(ock_formula_parse(job->roles.formula, arena, &left, &right, error));
    if (left->kind == OCK_NODE_CALL && strstr(left->text, "Surv") && left->operands)
        left = left->operands->next;
    *name = left && left->kind == OCK_NODE_NAME ? left->text : NULL;
    return OCK_OK;
}

static bool is_number(const char *text)
{
    double value = 0;
    return ock_grouped_number(text, '.', &value) || ock_grouped_number(text, ',', &value);
}

/* Text such as postal codes, which a file would turn into numbers. So does --na-values. */
static bool holds_numerals(const ock_job *job, const ock_field *field)
{
    bool all = field->type == OCK_TEXT && job->na_values.count == 0;
    for (size_t label = 0; all && label < ock_field_label_count(field); label++)
        all = is_number(ock_field_label(field, label));
    return all;
}

/* A header with numbers for names could pass for a row of data. */
static ock_status declare_header(ock_job *job, const ock_table *table, ock_arena *arena,
                                 ock_error *error)
{
    for (size_t f = 0; f < table->field_count; f++)
        if (is_number(table->fields[f].name) && !ock_job_is_set(job, "skip"))
            return ock_job_set_in(job, "skip", "0", arena, error);
    return OCK_OK;
}

static ock_status declare_factors(ock_job *job, const ock_frame *data, ock_arena *arena,
                                  ock_error *error)
{
    const char *outcome = NULL;
    OCK_TRY(find_outcome(job, arena, &outcome, error));
    for (size_t f = 0; data && f < data->table.field_count; f++) {
        const ock_field *field = &data->table.fields[f];
        if (field->is_factor)
            OCK_TRY(declare_factor(job, field, data->table.rows,
                                   outcome && strcmp(outcome, field->name) == 0, arena, error));
        else if (holds_numerals(job, field))
            OCK_TRY(append(job, "factor", field->name, arena, error));
    }
    return OCK_OK;
}

/* ---- The files ---- */

enum { FILES_PER_INPUT = 3 };

typedef struct {
    const char *option, *path;
    const ock_frame *frame;
    ock_status (*write)(const ock_frame *frame, const char *path, ock_error *error);
} input_file;

/* A sparse matrix's dense columns go in a file of their own. Returns the count. */
static size_t list_files(const ock_job *job, const char *path, ock_arena *arena, input_file *files)
{
    const char *dot = strrchr(basename(path), '.');
    const int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    size_t count = 0;
    for (size_t i = 0; i < OCK_INPUT_COUNT; i++) {
        const ock_frame *frame = job->given[i];
        const char *option = ock_input_options[i], *of_table = option;
        if (frame && frame->bank) {
            of_table = i == OCK_INPUT_DATA ? "pheno" : "test-pheno";
            files[count++] =
                (input_file){option, ock_arena_format(arena, "%.*s-%s.mtx", stem, path, option),
                             frame, ock_export_sparse};
        }
        if (frame && frame->bank && (i == OCK_INPUT_DATA || i == OCK_INPUT_DESIGN))
            files[count++] =
                (input_file){"column-names", ock_arena_format(arena, "%.*s-names.txt", stem, path),
                             frame, ock_export_sparse_names};
        if (frame && frame->table.field_count > 0)
            files[count++] =
                (input_file){of_table, ock_arena_format(arena, "%.*s-%s.csv", stem, path, option),
                             frame, ock_export_table};
    }
    return count;
}

static ock_status check_absent(const char *path, bool overwrite, ock_error *error)
{
    if (overwrite || access(path, F_OK) != 0)
        return OCK_OK;
    return OCK_FAIL(error, "%s exists; pass --overwrite to replace it, or name another file", path);
}

ock_status ock_job_save(const ock_job *job, const char *path, int overwrite, ock_error *error)
{
    OCK_REQUIRE(job && path, error);
    OCK_USE_C_LOCALE();
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_buffer, yaml);
    OCK_TRY(ock_job_check(job, error));
    if (job->given_result)
        return OCK_MISUSE(error, "save the result first, and give its file in place of it");
    ock_job copy = *job;
    input_file files[FILES_PER_INPUT * OCK_INPUT_COUNT];
    const size_t count = list_files(job, path, &arena, files);
    OCK_CHECK_MEMORY(&arena, error);
    static const int modelled[] = {OCK_INPUT_DATA, OCK_INPUT_DESIGN, OCK_INPUT_PHENO,
                                   OCK_INPUT_COVAR};
    for (size_t i = 0; i < OCK_COUNT(modelled); i++)
        OCK_TRY(declare_factors(&copy, job->given[modelled[i]], &arena, error));
    OCK_TRY(check_absent(path, overwrite, error));
    for (size_t f = 0; f < count; f++) {
        OCK_TRY(check_absent(files[f].path, overwrite, error));
        OCK_TRY(ock_export_check(files[f].frame, job->na_values, error));
        OCK_TRY(declare_header(&copy, &files[f].frame->table, &arena, error));
    }
    memset((void *)copy.given, 0, sizeof copy.given);
    for (size_t i = 0; i < ock_option_count; i++)
        write_option(&copy, &ock_options[i], &yaml);
    for (size_t f = 0; f < count; f++) {
        OCK_TRY(files[f].write(files[f].frame, files[f].path, error));
        ock_buffer_print(&yaml, "%s: ", files[f].option);
        ock_yaml_quote(basename(files[f].path), &yaml);
        ock_buffer_print(&yaml, "\n");
    }
    return ock_export_text(&yaml, path, error);
}
