#include "engine/sweep/precision.h"

#include <string.h>

#include "base/util.h"

enum { USUAL_MOST_REPLICATES = 100000 };

enum { MSPE, DIFFERENCE, FIRST_OF_INTERVALS };
static const ock_target targets[] = {[MSPE] = {0, "mspe", "mspe_se", false},
                                     [DIFFERENCE] = {0, "difference", "difference_se", false},
                                     {0, "coverage", "coverage_se", true},
                                     {0, "interval_length", "interval_length_se", false},
                                     {0, "power", "power_se", true},
                                     {0, "type_1_error", "type_1_error_se", true}};

ock_status ock_sweep_fill_target(ock_job *job, ock_arena *arena, ock_error *error)
{
    if (job->target_se == 0 && (job->target_measure || job->max_replicates > 0))
        return OCK_MISUSE(error, "--%s needs --target-se",
                          job->target_measure ? "target-measure" : "max-replicates");
    if (job->target_se == 0)
        return OCK_OK;
    if (!job->target_measure)
        OCK_TRY(ock_job_set_in(job, "target-measure", targets[MSPE].measure, arena, error));
    if (job->max_replicates > 0 && job->max_replicates < job->replicates)
        return OCK_MISUSE(
            error, "--max-replicates is below the %zu of --replicates, the fewest that a cell gets",
            job->replicates);
    if (job->max_replicates > 0)
        return OCK_OK;
    const char *most =
        ock_arena_format(arena, "%zu", ock_max(job->replicates, USUAL_MOST_REPLICATES));
    OCK_CHECK_MEMORY(arena, error);
    return ock_job_set_in(job, "max-replicates", most, arena, error);
}

static bool gives_intervals(const ock_sweep *sweep)
{
    for (size_t c = 0; c < sweep->cell_count; c++)
        for (size_t m = 0; m < sweep->method_count; m++)
            if (sweep->methods[c][m].intervals.kind != OCK_NO_INTERVALS)
                return true;
    return false;
}

ock_status ock_sweep_set_target(const ock_job *job, ock_sweep *sweep, ock_error *error)
{
    if (job->target_se == 0)
        return OCK_OK;
    size_t found = 0;
    while (found < OCK_COUNT(targets) && strcmp(targets[found].measure, job->target_measure) != 0)
        found++;
    if (found == OCK_COUNT(targets))
        return OCK_MISUSE(error,
                          "--target-measure takes mspe, difference, coverage, interval_length, "
                          "power or type_1_error, not \"%s\"",
                          job->target_measure);
    if (found == DIFFERENCE && sweep->method_count < 2)
        return OCK_MISUSE(error, "--target-measure difference needs two --methods or more");
    if (found >= FIRST_OF_INTERVALS && !gives_intervals(sweep))
        return OCK_MISUSE(error,
                          "--target-measure %s needs a method that gives intervals: fit, or "
                          "subset, step or lasso with --inference",
                          job->target_measure);
    sweep->target = targets[found];
    sweep->target.se = job->target_se;
    return OCK_OK;
}
