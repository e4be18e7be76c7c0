#include "select/lasso/saved_path.h"

#include "base/util.h"
#include "work/loop.h"

/* A block is as many solutions as one pass over the data verifies. */
enum { BLOCK = OCK_BATCH, FEWEST_LONG_CELLS = 1 << 22 };

typedef struct {
    ock_trace *trace;
    const ock_grid *grid;
    bool may_stop;
    ock_path *path;
    ock_executor *executor;
} following;

bool ock_lasso_is_long(const ock_sample *sample)
{
    return sample->count * sample->data->column_count >= FEWEST_LONG_CELLS;
}

/* The rule that stops a path looks back, so the new models go on its end until they are packed. */
static ock_status run_block(void *context, ock_task *task, ock_error *error)
{
    const following *f = context;
    ock_path *path = f->path;
    const size_t first = task->number * BLOCK, end = ock_min(first + BLOCK, f->grid->count);
    const ock_family family = f->trace->problem.sample->data->family;
    if (path->count < first ||
        (f->may_stop && ock_grid_is_saturated(path, family, f->trace->null_loss)))
        return OCK_OK;
    OCK_TRY(ock_trace_follow(f->trace, f->grid, first, end, f->may_stop, path, error));
    ock_path_pack(&(ock_path){.models = path->models + first, .count = path->count - first},
                  task->result);
    path->count = first;
    return OCK_OK;
}

static ock_status take_block(void *context, size_t number, ock_reader *result, ock_error *error)
{
    (void)number;
    return result->left > 0 ? ock_path_unpack(result, ((following *)context)->path, error) : OCK_OK;
}

static ock_status run_blocks(void *context, ock_error *error)
{
    following *f = context;
    const ock_work work = {.label = "blocks of the path",
                           .count = ock_ceil_div(f->grid->count, BLOCK),
                           .context = f,
                           .run = run_block};
    return ock_work_map_together(f->executor, &work, take_block, error);
}

ock_status ock_trace_follow_saving(ock_trace *trace, const ock_grid *grid, bool may_stop,
                                   ock_executor *executor, ock_path *path, ock_error *error)
{
    following f = {trace, grid, may_stop, path, executor};
    return ock_run_with_idle_threads(executor->threads, run_blocks, &f, error);
}
