/* A single long path, saved a few values of λ at a time. */
#ifndef OCK_SELECT_LASSO_SAVED_PATH_H
#define OCK_SELECT_LASSO_SAVED_PATH_H

#include "select/lasso/trace.h"
#include "work/work.h"

/* Whether a path on this sample may take seconds. */
bool ock_lasso_is_long(const ock_sample *sample);

/* Collective. ock_trace_follow over the whole grid. A resumed run goes on after the last block
 * that was saved, to which the solver first finds its way down. */
ock_status ock_trace_follow_saving(ock_trace *trace, const ock_grid *grid, bool may_stop,
                                   ock_executor *executor, ock_path *path, ock_error *error);

#endif
