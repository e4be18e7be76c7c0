/* What inference by rerunning a search will cost. Every figure is predicted from the job and the
 * data, in seconds on one core, so that neither the clock nor the workers decide whether it runs.
 */
#ifndef OCK_ENGINE_RERUN_COST_H
#define OCK_ENGINE_RERUN_COST_H

#include "engine/run.h"

/* Whether the job's model is chosen, so that ordinary tests of it do not hold. */
bool ock_job_selects(const ock_job *job);
/* Whether selective tests are to be made, if they can be. */
bool ock_wants_reruns(const ock_job *job);

/* What may be spent unasked, beyond the search. */
double ock_inference_budget(const ock_job *job, const ock_shape *shape);

/* The job and the shape of one rerun, which needs only the model that `criterion` chooses, and
 * searches a linear problem. The job borrows from the original. */
typedef struct {
    ock_job job;
    ock_shape shape;
} ock_rerun;

ock_status ock_rerun_of(const ock_job *job, const ock_shape *shape, ock_criterion criterion,
                        ock_arena *arena, ock_rerun *rerun, ock_error *error);

/* Of the tests of a model of this size, judged by the shape alone. `tree` is what that leaves out
 * of one sample's search, in seconds: for `subset`, the whole tree. */
double ock_reruns_seconds(const ock_rerun *rerun, const ock_shape *shape, size_t size, double tree);

/* For --dry-run: the most that inference is likely to add to a run. */
double ock_inference_seconds(const ock_run_context *run);

#endif
