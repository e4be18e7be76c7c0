#include "engine/inputs.h"

#include <string.h>

#include "base/util.h"
#include "data/design/label_columns.h"
#include "data/formula/formula.h"
#include "engine/list_files.h"
#include "input/bank/bank.h"
#include "input/bank/cohort.h"
#include "input/bank/pheno.h"
#include "input/given.h"
#include "job/job_file.h"
#include "job/options.h"
#include "store/hash.h"
#include "store/result_file.h"

ock_read_options ock_job_read_options(const ock_job *job, int threads)
{
    return (ock_read_options){.encoding = job->encoding,
                              .separator = job->separator,
                              .decimal = job->decimal,
                              .na_values = job->na_values,
                              .skip = job->skip,
                              .has_skip = ock_job_is_set(job, "skip"),
                              .threads = threads,
                              .pheno = job->pheno,
                              .covar = job->covar,
                              .given_pheno = job->given[OCK_INPUT_PHENO],
                              .given_covar = job->given[OCK_INPUT_COVAR],
                              .column_names = job->column_names,
                              .filters = {.samples = job->samples,
                                          .extract = job->extract,
                                          .exclude = job->exclude,
                                          .region = job->region,
                                          .maf = job->maf,
                                          .mac = job->mac,
                                          .geno = job->geno,
                                          .has_geno = ock_job_is_set(job, "geno"),
                                          .autosomes = job->autosomes},
                              .matrix = job->matrix,
                              .row_axis = (ock_row_axis)job->row_axis,
                              .read_once = job->command == OCK_SCREEN,
                              .roles = &job->roles};
}

ock_names ock_input_paths(const ock_job *job, ock_arena *arena)
{
    OCK_SCOPED(ock_buffer, files);
    for (const ock_option *option = ock_options; option < ock_options + ock_option_count;
         option++) {
        const char *const *path = (const char *const *)((const char *)job + option->offset);
        if (option->kind == OCK_OPTION_PATH && option->group < OCK_GROUP_RUNNING && *path)
            ock_list_files(*path, arena, &files);
    }
    arena->failed |= files.failed;
    const size_t count = files.size / sizeof(char *);
    return (ock_names){count, ock_arena_copy(arena, files.data, count, sizeof(char *))};
}

static bool has_test_tables(const ock_job *job)
{
    return ock_job_has_input(job, "test-pheno") || ock_job_has_input(job, "test-covar");
}

/* These options would otherwise be ignored. */
static ock_status check_table_options(const ock_job *job, const ock_frame *frame, ock_error *error)
{
    static const char *const joined[] = {"pheno", "covar"};
    const bool in_memory = !job->data && !job->design, is_table = in_memory || !frame->bank;
    for (size_t i = 0; is_table && i < OCK_COUNT(joined); i++)
        if (ock_job_has_input(job, joined[i]))
            return OCK_MISUSE(
                error, "--%s goes with genotypes or a matrix%s; put its columns in %s%s instead",
                joined[i], in_memory ? " in a file" : "", in_memory ? "" : "the table ",
                frame->source);
    for (size_t i = 0; is_table && i < ock_option_count; i++)
        if (job->is_set[i] && (ock_options[i].group == OCK_GROUP_GENOTYPES ||
                               strcmp(ock_options[i].name, "column-names") == 0))
            return OCK_MISUSE(error, "--%s does not apply to a table %s%s", ock_options[i].name,
                              in_memory ? "in memory" : "such as ", in_memory ? "" : frame->source);
    if (has_test_tables(job) && !(job->test && ock_is_bank(job->test)))
        return OCK_MISUSE(error,
                          "--test-pheno and --test-covar go with genotypes or a matrix in --test");
    return OCK_OK;
}

/* The filters choose the training data; the test rows then get the same variants. A cohort with
 * its own phenotypes has its own covariates too, even if it uses the same IDs. */
static void prepare_for_test(const ock_job *job, ock_read_options *options)
{
    options->filters = (ock_filters){.autosomes = job->autosomes};
    if (ock_job_has_input(job, "test-pheno")) {
        options->pheno = job->test_pheno;
        options->given_pheno = job->given[OCK_INPUT_TEST_PHENO];
    }
    if (has_test_tables(job)) {
        options->covar = job->test_covar;
        options->given_covar = job->given[OCK_INPUT_TEST_COVAR];
    }
}

static ock_status align_test(const ock_frame *training, ock_frame *test, ock_error *error)
{
    if (!training || !training->bank || !training->bank->packed || !test->bank ||
        !test->bank->packed)
        return OCK_OK;
    return ock_cohort_align_with(training->bank, test, error);
}

/* Rank 0 decides the kind, since a text file need not be visible to the others. */
static ock_status read_everywhere(const char *path, const ock_read_options *options,
                                  ock_executor *executor, ock_frame *frame, ock_shared *shared,
                                  ock_error *error)
{
    if (!executor->cluster)
        return ock_read_frame(path, options, frame, error);
    bool is_bank = executor->rank == 0 && ock_is_bank(path);
    OCK_TRY(ock_executor_share_value(executor, &is_bank, sizeof is_bank, error));
    if (is_bank)
        return ock_read_frame(path, options, frame, error);
    if (executor->rank == 0)
        OCK_TRY(ock_read_frame(path, options, frame, error));
    return ock_cluster_share_frame(executor, frame, shared, error);
}

/* Reads one input, from its file or from memory, if the job has it. */
static ock_status read_input(int input, const char *path, const ock_frame *given,
                             const ock_read_options *options, ock_executor *executor,
                             ock_inputs *inputs, ock_error *error)
{
    ock_frame *frame = &inputs->read[input];
    inputs->frames[input] = path || given ? frame : NULL;
    if (path)
        return read_everywhere(path, options, executor, frame, &inputs->shared[input], error);
    if (!given)
        return OCK_OK;
    const char *source = input == OCK_INPUT_DATA
                             ? given->source
                             : ock_arena_format(&inputs->arena, "--%s", ock_input_options[input]);
    OCK_CHECK_MEMORY(&inputs->arena, error);
    return options->as_pheno ? ock_pheno_read(NULL, given, source, options, frame, error)
                             : ock_given_read(given, source, options, frame, error);
}

/* The result takes its notes from the training frame. */
static void pass_on_notes(const ock_frame *other, const char *prefix, ock_frame *training)
{
    for (const char *note = NULL; (note = ock_frame_next_note(other, note));)
        OCK_FRAME_NOTE(training, "%s: %s", prefix, note);
}

/* A reader of genotypes or a matrix must know the response's column. */
static ock_status complete_roles(const ock_job *job, ock_executor *executor, ock_inputs *inputs,
                                 ock_error *error)
{
    inputs->roles = job->roles;
    if (job->roles.formula) {
        ock_expression *left = NULL, *right = NULL;
        const ock_status status =
            ock_formula_parse(job->roles.formula, &inputs->arena, &left, &right, error);
        if (status == OCK_USAGE)
            ock_error_prefix(error, "--formula: ");
        OCK_TRY(status);
        while (left->operands)
            left = left->operands;
        inputs->roles.response = left->text;
    }
    const char *named = job->roles.response;
    if (job->command == OCK_SCREEN && named) /* of a list, the first stands for all */
        inputs->roles.response = ock_job_has_input(job, "responses")
                                     ? NULL
                                     : ock_arena_string(&inputs->arena, named, strcspn(named, ","));
    OCK_CHECK_MEMORY(&inputs->arena, error);
    return ock_read_list_files(&inputs->roles, executor, &inputs->arena, error);
}

/* Of the options for reading the data, those that describe its own file do not apply. */
static ock_status read_responses(const ock_job *job, ock_executor *executor, ock_inputs *inputs,
                                 ock_error *error)
{
    const ock_roles roles = {.id = job->roles.id};
    ock_read_options options = {.encoding = job->encoding, .threads = executor->threads};
    OCK_TRY(read_input(OCK_INPUT_POSITIONS, job->response_positions,
                       job->given[OCK_INPUT_POSITIONS], &options, executor, inputs, error));
    if (!ock_job_has_input(job, "responses"))
        return OCK_OK;
    options.has_skip = ock_job_is_set(job, "skip") && job->skip == 0;
    options.decimal = job->decimal;
    options.na_values = job->na_values;
    const ock_frame *data = &inputs->read[OCK_INPUT_DATA];
    options.matrix = data->bank && !data->bank->details ? NULL : job->matrix;
    options.row_axis = (ock_row_axis)job->row_axis;
    options.expected_rows = data->table.rows;
    options.as_pheno = options.read_once = true;
    options.host_ranks = ock_cluster_host_ranks(executor);
    options.roles = &roles;
    OCK_TRY(read_input(OCK_INPUT_RESPONSES, job->responses, job->given[OCK_INPUT_RESPONSES],
                       &options, executor, inputs, error));
    pass_on_notes(&inputs->read[OCK_INPUT_RESPONSES], "Responses", &inputs->read[OCK_INPUT_DATA]);
    return OCK_OK;
}

ock_status ock_inputs_read(const ock_job *job, ock_executor *executor, ock_inputs *inputs,
                           ock_error *error)
{
    const double start = ock_now();
    const bool is_sweep = job->command == OCK_SIMULATE;
    ock_read_options of_rows = ock_job_read_options(job, executor->threads);
    OCK_TRY(complete_roles(job, executor, inputs, error));
    of_rows.roles = &inputs->roles;
    of_rows.dry_run = job->dry_run;
    of_rows.host_ranks = ock_cluster_host_ranks(executor);
    /* The header of penalty factors is optional, so the first line must not be passed over. */
    const ock_read_options of_penalties = {
        .encoding = job->encoding, .has_skip = true, .may_be_empty = true, .threads = 1};
    OCK_SCOPED(ock_arena, scratch);
    OCK_TRY(read_input(OCK_INPUT_DATA, is_sweep ? job->design : job->data,
                       job->given[is_sweep ? OCK_INPUT_DESIGN : OCK_INPUT_DATA], &of_rows, executor,
                       inputs, error));
    const ock_frame *data = inputs->frames[OCK_INPUT_DATA];
    if (data)
        of_rows.as_text = ock_text_columns(data, &scratch);
    OCK_CHECK_MEMORY(&scratch, error);
    prepare_for_test(job, &of_rows);
    OCK_TRY(read_input(OCK_INPUT_TEST, job->test, job->given[OCK_INPUT_TEST], &of_rows, executor,
                       inputs, error));
    OCK_TRY(read_input(OCK_INPUT_PENALTIES, job->penalty_factors, job->given[OCK_INPUT_PENALTIES],
                       &of_penalties, executor, inputs, error));
    OCK_TRY(align_test(data, &inputs->read[OCK_INPUT_TEST], error));
    pass_on_notes(&inputs->read[OCK_INPUT_TEST], "Test rows", &inputs->read[OCK_INPUT_DATA]);
    OCK_TRY(read_responses(job, executor, inputs, error));
    if (data)
        OCK_TRY(check_table_options(job, data, error));
    inputs->seconds = ock_now() - start;
    return OCK_OK;
}

ock_status ock_inherit_na_values(const ock_result *trained, ock_arena *arena,
                                 ock_read_options *options, ock_error *error)
{
    const char *line = strstr(ock_buffer_text(&trained->job), "\nna-values: [");
    if (!line || options->na_values.count > 0)
        return OCK_OK;
    ock_job job = {0};
    const ock_yaml_target target = {.job = &job, .arena = arena, .source = "the result's job"};
    OCK_TRY(ock_yaml_apply(&target, line + 1, strcspn(line + 1, "\n"), error));
    options->na_values = job.na_values;
    return OCK_OK;
}

ock_status ock_job_frame(const ock_job *job, const ock_read_options *options, ock_frame *frame,
                         ock_error *error)
{
    const ock_frame *given = job->given[OCK_INPUT_DATA];
    OCK_TRY(given ? ock_given_read(given, given->source, options, frame, error)
                  : ock_read_frame(job->data, options, frame, error));
    return check_table_options(job, frame, error);
}

ock_status ock_read_for_caller(const ock_job *job, const char *path, ock_result *result,
                               ock_error *error)
{
    const char *printed = job->table ? job->table : OCK_NO_LONG_TABLE;
    return ock_store_read_for(path, job->prints_only ? printed : NULL, result, error);
}

ock_status ock_job_result(const ock_job *job, ock_result *storage, const ock_result **result,
                          ock_error *error)
{
    *result = job->given_result ? job->given_result : storage;
    return *result == storage ? ock_store_read_for(job->result, OCK_NO_LONG_TABLE, storage, error)
                              : OCK_OK;
}

const char *ock_job_result_name(const ock_job *job)
{
    return job->given_result ? "the given result" : job->result;
}

static uint64_t hash_frame(uint64_t hash, const ock_frame *frame, int threads)
{
    const ock_bank *bank = frame->bank;
    const uint64_t facts[] = {frame->has_row_names, bank ? bank->fingerprint(bank, threads) : 0};
    hash = ock_hash_bytes(hash, facts, sizeof facts);
    for (size_t slot = 0; bank && slot < bank->count; slot++)
        hash = ock_hash_bytes(hash, bank->names[slot], strlen(bank->names[slot]));
    if (bank && bank->details)
        hash = ock_hash_table(hash, bank->details, threads);
    return ock_hash_table(hash, &frame->table, threads);
}

uint64_t ock_inputs_hash(const ock_inputs *inputs, int threads)
{
    uint64_t hash = 0;
    for (int i = 0; i < OCK_INPUT_COUNT; i++)
        if (inputs->frames[i])
            hash = hash_frame(hash + (uint64_t)i, inputs->frames[i], threads);
    for (size_t i = 0; i < inputs->roles.list_file_count; i++) {
        const char *text = inputs->roles.list_files[i].text;
        if (text)
            hash = ock_hash_bytes(hash, text, strlen(text));
    }
    return hash;
}

void ock_inputs_free(ock_inputs *inputs)
{
    for (int i = 0; i < OCK_INPUT_COUNT; i++) {
        ock_frame_free(&inputs->read[i]);
        ock_shared_free(&inputs->shared[i]);
    }
    ock_arena_free(&inputs->arena);
}
