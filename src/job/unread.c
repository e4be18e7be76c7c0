/* A result's record of its job has the defaults filled in, and must run as a job file. So where a
 * record can hold an unread option, its default is accepted. */
#include "job/unread.h"

#include <string.h>
#include <strings.h>

#include "base/util.h"
#include "job/commands.h"
#include "job/options.h"
#include "prob/corrections.h"

static bool is_named(const ock_option *option, const char *name)
{
    return strcmp(option->name, name) == 0;
}

static bool is_about_tests(const ock_option *option)
{
    return is_named(option, "correction") || is_named(option, "level");
}

static bool asks_nothing(const ock_job *job, const ock_option *option)
{
    return ock_job_has_default(job, option->name) ||
           (is_named(option, "correction") && job->correction == OCK_UNCORRECTED);
}

/* A job file may carry the settings of `sbatch`, and the records of version 0.1.0 hold the seed and
 * the settings of tests for every command that solves. */
static ock_status check_command(const ock_job *job, const ock_option *option, ock_error *error)
{
    const bool recorded = job->command <= OCK_SIMULATE && asks_nothing(job, option) &&
                          (is_about_tests(option) || is_named(option, "seed"));
    if (ock_option_applies(option, job->command) || option->group == OCK_GROUP_SLURM || recorded)
        return OCK_OK;
    const char *command = ock_command_names[job->command];
    return OCK_MISUSE(error, "--%s does not apply to %s; see `ockham %s --help`", option->name,
                      command, command);
}

/* NULL, or the other option that keeps this one from being read. */
static const char *obstacle(const ock_job *job, const ock_option *option)
{
    if (is_named(option, "lambda-count") || is_named(option, "lambda-ratio"))
        return job->lambda.count > 0 ? "with --lambda" : NULL;
    if (is_named(option, "lambda-scale"))
        return job->lambda.count > 0 ? NULL : "without --lambda";
    if (is_named(option, "statistic"))
        return job->command == OCK_SCREEN || job->screen_top > 0 ? NULL : "without --screen-top";
    if (is_named(option, "cis"))
        return ock_job_has_input(job, "response-positions") ? NULL : "without --response-positions";
    if (is_named(option, "prior"))
        return job->inclusion ? NULL : "without --inclusion";
    return NULL;
}

/* ---- Commands that pass their options on to methods ---- */

static bool is_about_tuning(const ock_option *option)
{
    return option->group == OCK_GROUP_CHOICE || is_named(option, "tune");
}

static bool is_about_folds(const ock_option *option)
{
    return is_named(option, "cv") || is_named(option, "fold-column");
}

static bool is_passed_on(const ock_option *option)
{
    return is_about_tuning(option) || is_about_folds(option) || is_named(option, "distribute") ||
           (option->group >= OCK_GROUP_SEARCH && option->group <= OCK_GROUP_TESTS);
}

/* Inside a study only `screen` makes tests, and `forward` and `backward` fix their direction. */
static bool method_reads(const ock_job *method, const ock_option *option)
{
    if (is_about_tuning(option) || is_about_folds(option))
        return method->command != OCK_FIT && method->command != OCK_SCREEN && !method->per_draw;
    if (is_about_tests(option))
        return method->command == OCK_SCREEN;
    if (is_named(option, "direction"))
        return strcasecmp(method->method, "step") == 0;
    return ock_option_applies(option, method->command) && !obstacle(method, option);
}

/* The options of a whole comparison or sweep serve whichever methods are listed, so that the list
 * can be shortened. Those in an entry's mapping are meant for its method. */
static ock_status check_entry(const ock_job *host, const char *entry, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_method_job method;
    OCK_TRY(ock_job_for_method(host, entry, &arena, &method, error));
    for (size_t i = 0; i < ock_option_count; i++) {
        const ock_option *option = &ock_options[i];
        const bool reads =
            ock_option_applies(option, host->command) && method_reads(&method.job, option);
        if (method.own[i] && !reads && !is_named(option, "method"))
            return OCK_MISUSE(error, "\"%s\" does not apply to the method %s in %s; remove it",
                              option->name, method.label, ock_command_names[host->command]);
    }
    return OCK_OK;
}

static ock_status check_stability(const ock_job *job, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_method_job method;
    OCK_TRY(ock_job_for_method(job, job->method, &arena, &method, error));
    for (const ock_option *option = ock_options; option < ock_options + ock_option_count; option++)
        if (is_passed_on(option) && !method_reads(&method.job, option) &&
            !asks_nothing(job, option))
            return OCK_MISUSE(error, "--%s does not apply to stability with --method %s%s",
                              option->name, method.label, job->per_draw ? " and --per-draw" : "");
    return OCK_OK;
}

ock_status ock_check_options_are_read(const ock_job *job, ock_error *error)
{
    const bool has_methods = job->command >= OCK_STABILITY && job->command <= OCK_SIMULATE;
    for (const ock_option *option = ock_options; option < ock_options + ock_option_count;
         option++) {
        if (!job->is_set[option - ock_options])
            continue;
        OCK_TRY(check_command(job, option, error));
        if (!has_methods && obstacle(job, option) && !asks_nothing(job, option))
            return OCK_MISUSE(error, "--%s does not apply %s", option->name, obstacle(job, option));
    }
    for (size_t m = 0; m < job->methods.count; m++)
        if (job->methods.items[m][0] == '{')
            OCK_TRY(check_entry(job, job->methods.items[m], error));
    return job->command == OCK_STABILITY ? check_stability(job, error) : OCK_OK;
}
