/* Whether a job's options belong together. */
#include <string.h>

#include "base/util.h"
#include "job/commands.h"
#include "job/shrinkage.h"
#include "job/unread.h"
#include "job/values.h"

static const char *const exclusive[][2] = {
    {"cv", "holdout"},
    {"cv", "bootstrap"},
    {"holdout", "bootstrap"},
    {"fold-column", "holdout"},
    {"fold-column", "bootstrap"},
    {"fold-column", "group-column"},
    {"bootstrap", "halves"},
    {"snr", "sigma"},
    {"train", "test"},
};

static bool rule_contradicts_criterion(const ock_job *job)
{
    return job->rule == OCK_RULE_ONE_SE && ock_job_is_set(job, "criterion") &&
           job->criterion != OCK_CV;
}

static bool repeats_nothing(const ock_job *job)
{
    return job->repeats > 1 && (job->cv == 0 || job->bootstrap || job->roles.fold_column);
}

/* A column that marked the rows must not turn into a predictor when its option goes. */
static ock_status withdraw(ock_job *job, const ock_option *option, ock_error *error)
{
    if (option->kind == OCK_OPTION_TEXT) {
        const ock_names old = job->roles.drop;
        const char **names = OCK_NEW(&job->arena, const char *, old.count + 1);
        OCK_CHECK_MEMORY(&job->arena, error);
        for (size_t i = 0; i < old.count; i++)
            names[i] = old.items[i];
        names[old.count] = *(const char **)((char *)job + option->offset);
        const ock_option *drop = NULL;
        OCK_TRY(ock_option_find("drop", &drop, error));
        OCK_TRY(
            ock_option_set_list(job, drop, (ock_names){old.count + 1, names}, &job->arena, error));
    }
    ock_option_reset(job, option);
    return OCK_OK;
}

/* Of two options that are both set, the one that is not overriding yields to the one that is. */
static ock_status settle_rivals(ock_job *job, const bool *overriding, const char *first,
                                const char *second, ock_error *error)
{
    const ock_option *one = NULL, *other = NULL;
    OCK_TRY(ock_option_find(first, &one, error));
    OCK_TRY(ock_option_find(second, &other, error));
    const ptrdiff_t a = one - ock_options, b = other - ock_options;
    if (!job->is_set[a] || !job->is_set[b] || overriding[a] == overriding[b])
        return OCK_OK;
    return withdraw(job, overriding[a] ? other : one, error);
}

ock_status ock_job_settle_rivals(ock_job *job, const bool *overriding, ock_error *error)
{
    static const char *const schemes[] = {"cv", "bootstrap", "fold-column"};
    for (size_t i = 0; i < OCK_COUNT(exclusive); i++)
        OCK_TRY(settle_rivals(job, overriding, exclusive[i][0], exclusive[i][1], error));
    OCK_TRY(settle_rivals(job, overriding, "cv", "fold-column", error));
    OCK_TRY(settle_rivals(job, overriding, "lambda", "lambda-count", error));
    OCK_TRY(settle_rivals(job, overriding, "lambda", "lambda-ratio", error));
    for (size_t i = 0; i < OCK_COUNT(schemes) && repeats_nothing(job); i++)
        OCK_TRY(settle_rivals(job, overriding, "repeats", schemes[i], error));
    return rule_contradicts_criterion(job)
               ? settle_rivals(job, overriding, "rule", "criterion", error)
               : OCK_OK;
}

static ock_status check_inputs_in_memory(const ock_job *job, ock_error *error)
{
    for (size_t i = 0; i < ock_option_count; i++) {
        const ock_option *option = &ock_options[i];
        if (option->kind != OCK_OPTION_PATH || !ock_job_holds(job, option->name))
            continue;
        if (!ock_option_applies(option, job->command) || job->command == OCK_SHOW)
            return OCK_MISUSE(error, "%s takes no %s from memory", ock_command_names[job->command],
                              option->name);
        if (job->is_set[i])
            return OCK_MISUSE(error, "the job has both a %s file and %s in memory; give one",
                              option->name, option->name);
    }
    return OCK_OK;
}

static ock_status check_operands(const ock_job *job, ock_error *error)
{
    const ock_command_info *about = ock_command_about(job->command);
    const char *name = ock_command_names[job->command];
    for (size_t i = 0; i < OCK_COUNT(about->operands) && about->operands[i]; i++)
        if (!ock_job_has_input(job, about->operands[i]))
            return OCK_MISUSE(error, "%s needs its %s file: ockham %s %s", name, about->operands[i],
                              name, about->usage);
    if (job->command < OCK_SIMULATE && !job->roles.response && !job->roles.formula &&
        !ock_job_has_input(job, "responses"))
        return OCK_MISUSE(
            error, "%s needs the column to predict: pass -y COL (in a job, response:) or --formula",
            name);
    return OCK_OK;
}

static const char *rival_of_formula(const ock_roles *roles)
{
    if (roles->response || roles->use.count > 0)
        return roles->response ? "-y" : "-x";
    if (roles->poly.count > 0)
        return "--poly";
    return roles->interactions ? "--interactions" : roles->split_factors ? "--split-factors" : NULL;
}

static ock_status check_agreement(const ock_job *job, ock_error *error)
{
    for (size_t i = 0; i < OCK_COUNT(exclusive); i++)
        if (ock_job_is_set(job, exclusive[i][0]) && ock_job_is_set(job, exclusive[i][1]))
            return OCK_MISUSE(error, "--%s and --%s exclude each other; give one", exclusive[i][0],
                              exclusive[i][1]);
    if (job->roles.formula && rival_of_formula(&job->roles))
        return OCK_MISUSE(error, "--formula gives the response and the terms; leave out %s",
                          rival_of_formula(&job->roles));
    if (repeats_nothing(job))
        return OCK_MISUSE(error, "--repeats goes only with --cv K or --holdout");
    if (job->cv == 0 && job->roles.fold_column)
        return OCK_MISUSE(error, "--cv loo and --fold-column exclude each other; give one");
    if (job->rule == OCK_RULE_ONE_SE && job->holdout > 0 && job->repeats < 2)
        return OCK_MISUSE(error, "--rule 1se needs a standard error: add --repeats to --holdout");
    if (rule_contradicts_criterion(job))
        return OCK_MISUSE(error, "--rule 1se goes with --criterion cv, not %s",
                          ock_criterion_names[job->criterion]);
    return OCK_OK;
}

/* A wrong name that was found only after solving would cost the run. */
static ock_status check_table(const ock_job *job, ock_error *error)
{
    static const char *const common[] = {"summary", "about",    "classes", "separation",
                                         "notes",   "warnings", "factors"};
    const ock_command_info *about = ock_command_about(job->command);
    if (!job->table || !about->tables[0])
        return OCK_OK;
    ock_hint hint = {.wanted = job->table};
    for (size_t i = 0; i < OCK_COUNT(about->tables) && about->tables[i]; i++)
        ock_hint_offer(&hint, about->tables[i]);
    for (size_t i = 0; i < OCK_COUNT(common); i++)
        ock_hint_offer(&hint, common[i]);
    if (strcmp(hint.nearest, job->table) != 0)
        return OCK_MISUSE(
            error, "%s has no table \"%s\"%s", ock_command_names[job->command], job->table,
            hint.close ? ock_suggest(&hint, "") : "; its page in the manual lists the tables");
    if (strcmp(job->table, "bands") == 0 && job->curve.count == 0)
        return OCK_MISUSE(error, "the table bands needs --curve");
    if (job->command == OCK_SUBSET && !job->inclusion &&
        (strcmp(job->table, "inclusion") == 0 || strcmp(job->table, "averaged") == 0 ||
         strcmp(job->table, "credible_sets") == 0))
        return OCK_MISUSE(error, "the table %s needs --inclusion", job->table);
    return OCK_OK;
}

ock_status ock_job_check(const ock_job *job, ock_error *error)
{
    if (job->command == OCK_COMMAND_COUNT)
        return OCK_MISUSE(error, "the job names no command; add one, such as \"command: subset\"");
    OCK_TRY(ock_check_options_are_read(job, error));
    OCK_TRY(check_inputs_in_memory(job, error));
    OCK_TRY(check_operands(job, error));
    OCK_TRY(check_table(job, error));
    ock_shrinkages lambdas;
    OCK_TRY(ock_job_shrinkages(job, &lambdas, error));
    return check_agreement(job, error);
}
