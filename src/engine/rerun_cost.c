#include "engine/rerun_cost.h"

#include <math.h>

#include "base/util.h"
#include "engine/registry.h"
#include "job/shrinkage.h"
#include "linalg/solver.h"
#include "study/selective.h"

static const double LEAST_BUDGET = 2, BUDGET_PER_SEARCH = 2;
/* Reruns for one coefficient. Cross-validation's choice changes more often along a line. */
static const double PROBES = 45, PROBES_UNDER_CV = 60;
/* What a fit costs however small, and for each row and each pair of columns that it sets up. */
static const double FIT_SECONDS = 3e-5, ROW_SECONDS = 6e-9, PAIR_SECONDS = 3e-8;
/* Under cross-validation a path runs to its end, which costs this for each pair at each step. */
static const double STEP_SECONDS = 2.2e-9;
/* For each pair of columns: a typical subset search for the chosen model alone. */
static const double TREE_SECONDS = 5e-7;

bool ock_job_selects(const ock_job *job)
{
    return job->command != OCK_FIT || job->screen_top > 0;
}

bool ock_wants_reruns(const ock_job *job)
{
    const bool searches =
        (job->command == OCK_SUBSET && !ock_job_shrinks(job)) || job->command == OCK_STEP;
    if (job->inference == OCK_INFER_SELECTIVE)
        return searches || job->command == OCK_LASSO ||
               (job->command == OCK_FIT && job->screen_top > 0);
    return job->inference == OCK_INFER_AUTO && searches && job->screen_top == 0;
}

/* Under a time limit, the half that a search which ended by itself is likely to have left. */
double ock_inference_budget(const ock_job *job, const ock_shape *shape)
{
    ock_job unlimited = *job;
    unlimited.time_limit = 0;
    ock_shape alone = *shape;
    alone.ranks = alone.threads = 1;
    const ock_cost search = ock_method_cost(&unlimited, &alone);
    /* The shape tells how long a subset search takes to set up, but not how long its tree takes. */
    const double seconds = job->command == OCK_SUBSET ? search.least_seconds : search.seconds;
    const double budget = fmax(LEAST_BUDGET, BUDGET_PER_SEARCH * seconds);
    return job->time_limit > 0 ? fmin(budget, job->time_limit / 2) : budget;
}

ock_status ock_rerun_of(const ock_job *job, const ock_shape *shape, ock_criterion criterion,
                        ock_arena *arena, ock_rerun *rerun, ock_error *error)
{
    *rerun = (ock_rerun){*job, *shape};
    rerun->job.only_best = true;
    rerun->job.top = 1;
    rerun->job.time_limit = 0;
    rerun->job.past_stop &= criterion == OCK_CV;
    rerun->job.distribute = OCK_DISTRIBUTE_NEVER;
    ock_shape *own = &rerun->shape;
    own->family = OCK_GAUSSIAN;
    own->rarer_rows = own->classes = 0;
    own->ranks = own->threads = 1;
    own->path_only = criterion != OCK_CV;
    if (!ock_reruns_on_rows(shape->family, criterion)) {
        const size_t blocks = ock_max(shape->classes, 2) - 1;
        own->columns *= blocks;
        own->rows = 2 * (own->columns + 1);
        own->packed = false;
        own->entries = 0;
        rerun->job.min_size *= blocks;
        rerun->job.max_size *= blocks;
    }
    return ock_job_set_in(&rerun->job, "criterion", ock_criterion_names[criterion], arena, error);
}

double ock_reruns_seconds(const ock_rerun *rerun, const ock_shape *shape, size_t size, double tree)
{
    const ock_job *job = &rerun->job;
    const bool by_cv = job->criterion == OCK_CV;
    const ock_scheme scheme = ock_job_scheme(job, NULL);
    const double fits = by_cv ? 1 + (double)ock_scheme_splits(&scheme, shape->rows) : 1;
    ock_shape compressed = rerun->shape; /* to the cross-products, which are formed once */
    if (!by_cv && job->screen_top == 0)
        compressed.rows = ock_min(compressed.rows, 2 * compressed.columns + 2);
    const ock_cost cost = ock_method_cost(job, &compressed);
    const double n = (double)rerun->shape.rows, p = (double)rerun->shape.columns;
    const double searched = job->screen_top ? fmin(p, (double)job->screen_top) : p;
    const double each =
        (job->command == OCK_SUBSET ? fits * cost.least_seconds : cost.seconds) + fits * tree +
        fits * (FIT_SECONDS + ROW_SECONDS * n * (by_cv ? 4 + fmin(searched, 20) / 4 : 1) +
                (PAIR_SECONDS + by_cv * STEP_SECONDS * fmin(searched, n)) * searched *
                    fmin(searched, n));
    const double lines = (double)((size + 1) * (ock_max(shape->classes, 2) - 1));
    const double rows = (double)shape->rows;
    return rows * p * fmin(p, rows) / 1e10 + lines * rows * p * 2e-9 +
           lines * (by_cv ? PROBES_UNDER_CV : PROBES) * each;
}

double ock_inference_seconds(const ock_run_context *run)
{
    const ock_job *job = run->job;
    if (!ock_entry_of(job->command)->method || job->inference == OCK_INFER_NONE)
        return 0;
    OCK_SCOPED(ock_arena, arena);
    const ock_shape shape = ock_shape_of(run);
    ock_setup setup;
    ock_rerun rerun;
    ock_error later; /* solving reports it */
    if (ock_set_up(job, run->design, &shape, &arena, &setup, &later) != OCK_OK ||
        ock_rerun_of(job, &shape, setup.choice.criterion, &arena, &rerun, &later) != OCK_OK)
        return 0;
    const double budget = ock_inference_budget(job, &shape);
    const bool refits = setup.selector->ops->validate &&
                        (setup.choice.resample || setup.choice.criterion == OCK_CV);
    const bool keeps =
        setup.choice.criterion == OCK_CV &&
        (job->command == OCK_LASSO || (job->command == OCK_RIDGE && shape.columns <= shape.rows));
    const double performance = refits && !keeps ? ock_method_cost(job, &shape).seconds / 2 : 0;
    const double nested = OCK_DEFAULT_FOLDS * ock_method_cost(job, &shape).seconds;
    if (!ock_wants_reruns(job))
        return performance +
               (refits && job->command != OCK_FIT && nested <= budget / 2 ? nested : 0);
    const size_t likely = ock_min(shape.columns, 10 + shape.columns / 6);
    const double tree =
        job->command == OCK_SUBSET ? TREE_SECONDS * pow((double)shape.columns, 2) : 0;
    const double seconds = ock_reruns_seconds(&rerun, &shape, likely, tree);
    if (job->inference == OCK_INFER_SELECTIVE)
        return performance + seconds;
    const double reruns = ock_reruns_seconds(&rerun, &shape, 1, 0) > budget ? 0 : 2 * seconds;
    const double briefly_nested = setup.choice.criterion == OCK_CV ? budget / 2 : 0;
    return fmin(reruns + (nested <= budget ? nested : briefly_nested), budget);
}
