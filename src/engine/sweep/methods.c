#include "engine/sweep/methods.h"
#include "engine/screen.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "engine/registry.h"
#include "engine/rerun_cost.h"
#include "job/record.h"
#include "job/shrinkage.h"

enum { MOST_METHODS = 100 };
static const double draw_seconds = 1e-8, least_fit_seconds = 1e-5;
static const double usual_reruns = 100; /* of a search, for all its selective intervals */
static const char by_validation[] = "validation", by_oracle[] = "oracle";

typedef struct {
    ock_method_job method;
    ock_tuner tuner;
    bool runs;         /* in some cell */
    size_t lasso_path; /* as in the ock_sweep_method of a linear cell */
} listed_method;

/* A method's own criterion overrides the whole job's --tune, and --tune the job's criterion. */
static const char *tuning_asked(const ock_job *outer, const char *entry, const ock_job *own,
                                ock_arena *arena)
{
    ock_job bare = *outer;
    ock_method_job alone;
    ock_error unused;
    memset(bare.is_set, 0, sizeof bare.is_set);
    bare.tune = NULL;
    const bool own_criterion = ock_job_for_method(&bare, entry, arena, &alone, &unused) == OCK_OK &&
                               !alone.job.tune && ock_job_is_set(&alone.job, "criterion");
    return own_criterion ? NULL : own->tune;
}

static ock_status check_tuning(const char *tune, ock_error *error)
{
    ock_hint hint = {.wanted = tune};
    ock_hint_offer(&hint, by_validation);
    ock_hint_offer(&hint, by_oracle);
    for (const char *const *name = ock_criterion_names; *name; name++)
        ock_hint_offer(&hint, *name);
    if (strcmp(hint.nearest, tune) == 0)
        return OCK_OK;
    return OCK_MISUSE(error,
                      "unknown --tune \"%s\"%s The choices are a criterion, cv, "
                      "validation and oracle",
                      tune, hint.close ? ock_suggest(&hint, "") : ".");
}

/* A validation set and the oracle choose from the whole path, which is what cv asks a method for.
 */
static ock_status apply_tuning(const char *tune, listed_method *one, ock_arena *arena,
                               ock_error *error)
{
    ock_job *job = &one->method.job;
    if (tune)
        OCK_TRY(check_tuning(tune, error));
    if (job->command == OCK_SCREEN) {
        one->tuner = OCK_BY_TESTS;
    } else if (ock_entry_of(job->command)->method->single_model) {
        one->tuner = OCK_BY_ORACLE; /* the cheapest way to take a path's only model */
    } else if (tune) {
        one->tuner = strcmp(tune, by_validation) == 0 ? OCK_BY_VALIDATION
                     : strcmp(tune, by_oracle) == 0   ? OCK_BY_ORACLE
                                                      : OCK_BY_CHOICE;
        return ock_job_set_in(job, "criterion", one->tuner == OCK_BY_CHOICE ? tune : "cv", arena,
                              error);
    }
    return OCK_OK;
}

/* The lasso and the relaxed lasso follow the same path. */
static void share_lasso_path(listed_method *listed, size_t m)
{
    static const char *const relax = "relax";
    listed_method *one = &listed[m];
    const ock_job *job = &one->method.job;
    if (job->command != OCK_LASSO || one->tuner == OCK_BY_CHOICE || job->alpha != 1 ||
        job->nonnegative || job->grouped || job->screen_top > 0)
        return;
    const bool follows = m > 0 && one[-1].lasso_path > 0 &&
                         !ock_jobs_differ(job, &one[-1].method.job, (ock_names){1, &relax});
    one->lasso_path = follows ? one[-1].lasso_path : m + 1;
}

/* Entries that would share a label go by their whole text. */
static ock_status label_entrants(const ock_job *job, const listed_method *listed,
                                 const char **labels, ock_error *error)
{
    for (size_t m = 0; m < job->methods.count; m++) {
        size_t sharers = 0;
        for (size_t other = 0; other < job->methods.count; other++)
            sharers += strcmp(listed[m].method.label, listed[other].method.label) == 0;
        labels[m] = sharers > 1 ? job->methods.items[m] : listed[m].method.label;
        if (ock_names_find((ock_names){m, labels}, labels[m]) != OCK_NONE)
            return OCK_MISUSE(error,
                              "--methods lists %s twice; give each its own name:", labels[m]);
    }
    return OCK_OK;
}

static const char *describe_tuning(const listed_method *one, const ock_setup *setup)
{
    if (setup->method->single_model)
        return NULL;
    if (one->tuner == OCK_BY_CHOICE)
        return ock_criterion_names[setup->choice.criterion];
    return one->tuner == OCK_BY_VALIDATION ? by_validation : by_oracle;
}

static ock_status set_up_reruns(const listed_method *one, const ock_shape *shape,
                                const ock_setup *setup, ock_arena *arena, ock_interval_rule *rule,
                                ock_error *error)
{
    const bool single_model = setup->method->single_model;
    if (!single_model && one->tuner != OCK_BY_CHOICE)
        return OCK_MISUSE(error, "--inference selective needs a criterion or cv as --tune");
    if (shape->family->quadratic && shape->rows <= shape->columns + 1)
        return OCK_MISUSE(error, "--inference selective takes the error variance from the model of "
                                 "all columns, which needs n > p + 1");
    ock_rerun *rerun = OCK_NEW(arena, ock_rerun, 1);
    OCK_CHECK_MEMORY(arena, error);
    rule->kind = OCK_SELECTIVE_INTERVALS;
    rule->choice = setup->choice;
    if (single_model)
        rule->choice.criterion = OCK_AIC;
    ock_setup again;
    OCK_TRY(ock_rerun_of(&one->method.job, shape, rule->choice.criterion, arena, rerun, error));
    OCK_TRY(ock_set_up(&rerun->job, NULL, &rerun->shape, arena, &again, error));
    rule->rerun = again.selector;
    return OCK_OK;
}

/* A model that was chosen has intervals only on request, as they cost more than the choice. */
static ock_status set_up_intervals(const listed_method *one, const ock_shape *shape,
                                   const ock_setup *setup, ock_arena *arena,
                                   ock_interval_rule *rule, ock_error *error)
{
    const ock_job *job = &one->method.job;
    const bool is_asked =
        job->inference == OCK_INFER_NAIVE || job->inference == OCK_INFER_SELECTIVE;
    const bool has_true_slopes = job->curve.count == 0 && shape->classes == 0;
    if (!has_true_slopes && (is_asked || job->robust))
        return OCK_MISUSE(error,
                          "a sweep gives no intervals for a curve or a multinomial response");
    if (!has_true_slopes || job->command == OCK_RIDGE || ock_job_shrinks(job) ||
        job->inference == OCK_INFER_NONE || (ock_job_selects(job) && !is_asked))
        return OCK_OK;
    *rule = (ock_interval_rule){.kind = OCK_WALD_INTERVALS,
                                .level = job->level,
                                .robust = job->robust && job->command == OCK_FIT,
                                .allows_overdispersion = job->dispersion == OCK_DISPERSION_AUTO};
    if (!ock_job_selects(job) || job->inference == OCK_INFER_NAIVE)
        return OCK_OK;
    if (rule->robust)
        return OCK_MISUSE(
            error, "--inference selective needs rows of equal variance, and takes no --robust");
    return set_up_reruns(one, shape, setup, arena, rule, error);
}

/* Only the choice is kept, so nothing is resampled or searched that it does not need. */
static ock_status set_up_selector(const listed_method *one, ock_shape shape, ock_arena *arena,
                                  ock_sweep_method *prepared, ock_cost *cost, ock_error *error)
{
    ock_job *job = ock_arena_copy(arena, &one->method.job, 1, sizeof *job);
    OCK_CHECK_MEMORY(arena, error);
    if (one->lasso_path > 0 && shape.family->quadratic) {
        prepared->lasso_path = one->lasso_path;
        prepared->relaxes = job->relax;
        job->relax = false;
    }
    ock_setup setup;
    shape.path_only = one->tuner != OCK_BY_CHOICE;
    OCK_TRY(ock_set_up(job, NULL, &shape, arena, &setup, error));
    setup.choice.resample = false;
    OCK_TRY(set_up_intervals(one, &shape, &setup, arena, &prepared->intervals, error));
    prepared->selector = setup.selector;
    prepared->choice = setup.choice;
    prepared->tune = describe_tuning(one, &setup);
    prepared->proves = job->command == OCK_SUBSET;
    *cost = ock_method_cost(&one->method.job, &shape);
    if (prepared->intervals.kind == OCK_SELECTIVE_INTERVALS)
        cost->seconds *= usual_reruns;
    return OCK_OK;
}

static ock_status set_up(listed_method *one, const ock_shape *shape, ock_arena *arena,
                         ock_sweep_method *prepared, ock_cost *cost, ock_error *error)
{
    const ock_job *job = &one->method.job;
    *prepared = (ock_sweep_method){.tuner = one->tuner};
    if (one->tuner == OCK_BY_TESTS) {
        prepared->testing = ock_job_testing(job);
        prepared->tune = ock_correction_names[job->correction];
        *cost = ock_entry_of(OCK_SCREEN)->study->cost(job, shape);
    } else if (set_up_selector(one, *shape, arena, prepared, cost, error) != OCK_OK) {
        prepared->refusal = ock_arena_format(arena, "%s", error->message);
    }
    one->runs |= !prepared->refusal;
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

static size_t expected_rarer_rows(const ock_sweep_cell *cell)
{
    const double share = cell->family->binary     ? fmin(cell->mean, 1 - cell->mean)
                         : cell->family->survival ? 1 - cell->censoring
                         : cell->classes > 0      ? 1 / (double)cell->classes
                                                  : 0;
    return share > 0 ? ock_max((size_t)(share * (double)cell->n), 1) : 0;
}

static double draws_of(const ock_sweep_method *methods, size_t count)
{
    for (size_t m = 0; m < count; m++)
        if (methods[m].tuner == OCK_BY_VALIDATION)
            return 2;
    return 1;
}

static double values_of_draw(const ock_sweep_cell *cell)
{
    return (double)cell->n * (double)(cell->fixed ? 1 : cell->p + 1);
}

double ock_sweep_seconds(const ock_sweep *sweep, const ock_stored_sweep *stored)
{
    double seconds = 0;
    for (size_t c = 0; c < sweep->cell_count; c++) {
        const ock_sweep_method *methods = sweep->methods[c];
        size_t drawn = 0;
        for (size_t m = 0; m < sweep->method_count; m++) {
            const size_t kept =
                stored && stored->methods[m] != OCK_NONE ? stored->cells[c].replicates : 0;
            const size_t fits =
                ock_max(sweep->replicates, stored ? stored->cells[c].replicates : 0) - kept;
            seconds += (double)fits * methods[m].seconds;
            drawn = ock_max(drawn, fits);
        }
        seconds += (double)drawn * draws_of(methods, sweep->method_count) *
                   values_of_draw(&sweep->cells[c]) * draw_seconds;
    }
    return seconds;
}

/* Raises `cost` to the bytes of one replicate. */
static ock_status set_up_all(listed_method *listed, size_t count, const ock_sweep_cell *cell,
                             ock_arena *arena, ock_sweep_method *methods, ock_cost *cost,
                             ock_error *error)
{
    const ock_shape shape = {cell->n,
                             cell->p,
                             cell->p,
                             cell->family,
                             .fits = 1,
                             .ranks = 1,
                             .threads = 1,
                             .rarer_rows = expected_rarer_rows(cell),
                             .classes = cell->classes};
    double fit_bytes = 0;
    for (size_t m = 0; m < count; m++) {
        ock_cost own = {0};
        OCK_TRY(set_up(&listed[m], &shape, arena, &methods[m], &own, error));
        methods[m].seconds = least_fit_seconds + own.seconds;
        fit_bytes = fmax(fit_bytes, own.bytes);
    }
    const double described = (double)cell->p * (sizeof(ock_column) + sizeof(ock_term));
    const double draw_bytes = values_of_draw(cell) * sizeof(double) + described;
    cost->bytes = fmax(cost->bytes, fit_bytes + draws_of(methods, count) * draw_bytes);
    return OCK_OK;
}

static ock_status set_up_cells(listed_method *listed, ock_arena *arena, ock_sweep *sweep,
                               ock_cost *cost, ock_error *error)
{
    ock_sweep_method **methods = OCK_NEW(arena, ock_sweep_method *, sweep->cell_count);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t c = 0; c < sweep->cell_count; c++) {
        const ock_sweep_cell *cell = &sweep->cells[c];
        const bool same = c > 0 && cell->family == cell[-1].family && cell->n == cell[-1].n &&
                          cell->p == cell[-1].p &&
                          expected_rarer_rows(cell) == expected_rarer_rows(cell - 1);
        methods[c] = same ? methods[c - 1] : OCK_NEW(arena, ock_sweep_method, sweep->method_count);
        OCK_CHECK_MEMORY(arena, error);
        if (!same)
            OCK_TRY(set_up_all(listed, sweep->method_count, cell, arena, methods[c], cost, error));
    }
    sweep->methods = (const ock_sweep_method *const *)methods;
    cost->seconds = ock_sweep_seconds(sweep, NULL);
    return OCK_OK;
}

ock_status ock_sweep_enrol(const ock_job *job, ock_arena *arena, ock_sweep *sweep, ock_cost *cost,
                           ock_error *error)
{
    const size_t count = job->methods.count;
    if (count > MOST_METHODS)
        return OCK_MISUSE(error, "a sweep takes at most %d methods", MOST_METHODS);
    listed_method *listed = OCK_NEW(arena, listed_method, count);
    const char **labels = OCK_NEW(arena, const char *, count);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t m = 0; m < count; m++) {
        const char *entry = job->methods.items[m];
        OCK_TRY(ock_job_for_method(job, entry, arena, &listed[m].method, error));
        OCK_TRY(apply_tuning(tuning_asked(job, entry, &listed[m].method.job, arena), &listed[m],
                             arena, error));
        share_lasso_path(listed, m);
    }
    OCK_TRY(label_entrants(job, listed, labels, error));
    sweep->labels = labels;
    OCK_TRY(set_up_cells(listed, arena, sweep, cost, error));
    for (size_t m = 0; m < count; m++)
        if (!listed[m].runs)
            return OCK_MISUSE(error, "the method %s can run in no cell: %s", labels[m],
                              sweep->methods[0][m].refusal);
    return OCK_OK;
}
