#include "job/job.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/caller.h"
#include "base/util.h"
#include "job/commands.h"
#include "job/job_file.h"
#include "job/values.h"

const char *const ock_input_options[OCK_INPUT_COUNT] = {
    "data",   "test",  "penalty-factors", "responses",  "response-positions",
    "design", "pheno", "covar",           "test-pheno", "test-covar"};

const char *ock_version(void)
{
    return OCK_VERSION;
}

ock_job *ock_job_create(void)
{
    ock_job *job = calloc(1, sizeof *job);
    if (!job)
        return NULL;
    for (size_t i = 0; i < ock_option_count; i++)
        ock_option_reset(job, &ock_options[i]);
    job->command = OCK_COMMAND_COUNT;
    return job;
}

void ock_job_destroy(ock_job *job)
{
    if (!job)
        return;
    ock_frame_free(&job->columns);
    ock_arena_free(&job->arena);
    free(job);
}

ock_status ock_job_set_in(ock_job *job, const char *key, const char *value, ock_arena *arena,
                          ock_error *error)
{
    const ock_option *option = NULL;
    OCK_TRY(ock_option_find(key, &option, error));
    return ock_option_set(job, option, value, arena, error);
}

ock_status ock_job_set(ock_job *job, const char *key, const char *value, ock_error *error)
{
    OCK_REQUIRE(job && key && value, error);
    OCK_USE_C_LOCALE();
    return ock_job_set_in(job, key, value, &job->arena, error);
}

ock_status ock_job_default_output(ock_job *job, const char *job_file, ock_error *error)
{
    if (job->output || job->command > OCK_SIMULATE)
        return OCK_OK;
    const char *name = basename(job_file), *dot = strrchr(name, '.');
    const char *output =
        ock_arena_format(&job->arena, "%.*s.h5", dot ? (int)(dot - name) : (int)strlen(name), name);
    OCK_CHECK_MEMORY(&job->arena, error);
    return ock_job_set(job, "output", output, error);
}

bool ock_job_is_set(const ock_job *job, const char *option)
{
    for (size_t i = 0; i < ock_option_count; i++)
        if (job->is_set[i] && strcmp(ock_options[i].name, option) == 0)
            return true;
    return false;
}

bool ock_job_holds(const ock_job *job, const char *option)
{
    for (size_t i = 0; i < OCK_INPUT_COUNT; i++)
        if (job->given[i] && strcmp(ock_input_options[i], option) == 0)
            return true;
    return job->given_result && strcmp(option, "result") == 0;
}

bool ock_job_has_input(const ock_job *job, const char *option)
{
    return ock_job_is_set(job, option) || ock_job_holds(job, option);
}

bool ock_job_has_default(const ock_job *job, const char *name)
{
    const ock_option *option = NULL;
    ock_error unknown;
    if (!ock_job_is_set(job, name) || ock_option_find(name, &option, &unknown) != OCK_OK)
        return true;
    OCK_SCOPED(ock_buffer, value);
    ock_option_write(job, option, &value);
    const char *usual = option->kind == OCK_OPTION_FLAG ? "false" : option->fallback;
    return usual && strcmp(ock_buffer_text(&value), usual) == 0;
}

bool ock_job_resamples(const ock_job *job)
{
    for (size_t i = 0; i < ock_option_count; i++)
        if (job->is_set[i] && ock_options[i].group == OCK_GROUP_RESAMPLING &&
            ock_options[i].offset != offsetof(ock_job, seed))
            return true;
    return false;
}

ock_scheme ock_job_scheme(const ock_job *job, const ock_design *design)
{
    ock_scheme scheme = {.kind = job->cv == 0 ? OCK_LEAVE_ONE_OUT : OCK_FOLDS,
                         .folds = job->cv,
                         .repeats = job->repeats,
                         .fraction = job->holdout,
                         .seed = job->seed,
                         .fold_ids = design ? design->fold_ids : NULL,
                         .group_ids = design ? design->group_ids : NULL,
                         .cases = design ? design->cases : 0,
                         .exact_folds = design && job->cv != OCK_DEFAULT_FOLDS};
    if (job->holdout > 0)
        scheme.kind = OCK_HOLDOUT;
    if (job->bootstrap > 0) {
        scheme.kind = OCK_BOOTSTRAP;
        scheme.repeats = job->bootstrap;
    }
    return scheme;
}

/* Giving the number of folds or repeats asks for resampling, so their defaults are written only
 * where it runs on them anyway. Giving the length of a grid keeps it from being extended. */
static bool is_idle_default(const ock_job *job, const ock_option *option)
{
    if (option->offset == offsetof(ock_job, lambda_count))
        return !job->is_set[option - ock_options];
    const bool folds_run = (ock_job_resamples(job) || job->criterion == OCK_CV) &&
                           job->holdout == 0 && job->bootstrap == 0 && !job->roles.fold_column;
    return !job->is_set[option - ock_options] && !folds_run &&
           (option->offset == offsetof(ock_job, cv) ||
            option->offset == offsetof(ock_job, repeats));
}

void ock_job_write(const ock_job *job, bool with_paths, ock_buffer *yaml)
{
    for (const ock_option *option = ock_options; option < ock_options + ock_option_count;
         option++) {
        if (option->group >= OCK_GROUP_RUNNING || !ock_option_applies(option, job->command))
            continue;
        ock_buffer_print(yaml, "%s: ", option->name);
        if (is_idle_default(job, option))
            ock_buffer_print(yaml, "null");
        else if (option->kind == OCK_OPTION_PATH && !with_paths)
            ock_buffer_print(yaml, "%s", ock_job_has_input(job, option->name) ? "given" : "null");
        else
            ock_option_write(job, option, yaml);
        ock_buffer_print(yaml, "\n");
    }
}

static ock_status name_method(ock_job *job, const char *name, ock_arena *arena, ock_error *error)
{
    static const char *const known[] = {"fit",   "subset", "step",   "lasso",
                                        "ridge", "screen", "relaxed"};
    if (strcmp(name, "forward") == 0 || strcmp(name, "backward") == 0) {
        job->command = OCK_STEP;
        return ock_job_set_in(job, "direction", name, arena, error);
    }
    for (size_t m = 0; m < OCK_COUNT(known); m++)
        if (strcasecmp(name, known[m]) == 0) {
            job->relax |= m > OCK_SCREEN;
            job->command = m > OCK_SCREEN ? OCK_LASSO : (ock_command)m;
            return OCK_OK;
        }
    ock_hint hint = ock_hint_among((ock_names){OCK_COUNT(known), known}, name);
    ock_hint_offer(&hint, "forward");
    ock_hint_offer(&hint, "backward");
    return OCK_MISUSE(error, "unknown method \"%s\"%s", name,
                      hint.close ? ock_suggest(&hint, "") : "; --help lists the methods");
}

/* The methods of one job share its data, so only how they fit and choose may differ. */
static ock_status check_own_options(const ock_job *own, ock_error *error)
{
    for (size_t i = 0; i < ock_option_count; i++) {
        const ock_option *option = &ock_options[i];
        const bool allowed =
            (option->group >= OCK_GROUP_CHOICE && option->group <= OCK_GROUP_TESTS &&
             option->kind != OCK_OPTION_PATH && option->kind != OCK_OPTION_TEXT) ||
            option->offset == offsetof(ock_job, method) ||
            option->offset == offsetof(ock_job, tune);
        if (own->is_set[i] && !allowed)
            return OCK_MISUSE(error,
                              "\"%s\" cannot differ between methods; set it for the whole job",
                              option->name);
    }
    return own->method ? OCK_OK : OCK_MISUSE(error, "an entry of methods lacks its \"method:\"");
}

ock_status ock_job_for_method(const ock_job *outer, const char *entry, ock_arena *arena,
                              ock_method_job *method, ock_error *error)
{
    *method = (ock_method_job){.job = *outer};
    ock_job *job = &method->job;
    job->method = entry;
    job->only_best = true; /* another command takes nothing but the choice */
    if (entry[0] == '{') {
        const ock_yaml_target target = {job, arena, "a method's settings", &method->label};
        job->method = NULL;
        memset(job->is_set, 0, sizeof job->is_set);
        OCK_TRY(ock_yaml_apply(&target, entry, strlen(entry), error));
        OCK_TRY(check_own_options(job, error));
        memcpy(method->own, job->is_set, sizeof method->own);
        for (size_t i = 0; i < ock_option_count; i++)
            job->is_set[i] |= outer->is_set[i];
    }
    if (!method->label)
        method->label = job->method;
    return name_method(job, job->method, arena, error);
}
