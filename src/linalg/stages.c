/* Each panel of columns is a record. A column is its reflection and then its part of the triangle.
 * The journal keeps records in order, so a stage is whole if its last panel is there. */
#include "linalg/stages.h"

#include <string.h>
#include <xxhash.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "work/monitor.h"

/* Every rank holds one panel besides its part of the matrix. */
enum { PANEL_NUMBERS = 1 << 19 };

ock_stages ock_stages_begin(const char *name, bool upper)
{
    return (ock_stages){upper, ock_record_key(0, name, 0), ock_now()};
}

void ock_stages_identify(ock_stages *stages, const void *bytes, size_t size)
{
    stages->key = XXH3_64bits_withSeed(bytes, bytes ? size : 0, stages->key);
}

typedef struct {
    const ock_stages *stages;
    size_t stage;
    const ock_matrix *matrix;
    size_t width, count;  /* of the panels */
    ock_monitor *monitor; /* NULL unless this rank keeps a journal */
} panels;

static panels panels_of(const ock_stages *stages, size_t stage, const ock_matrix *matrix)
{
    ock_monitor *monitor = matrix->solver->executor->monitor;
    const size_t width = ock_ceil_div(PANEL_NUMBERS, matrix->columns + 1);
    return (panels){stages,
                    stage,
                    matrix,
                    width,
                    ock_ceil_div(matrix->columns, width),
                    monitor && monitor->journal ? monitor : NULL};
}

static uint64_t key_of(const panels *all, size_t panel)
{
    const uint64_t numbers[] = {all->stage, all->matrix->columns, panel};
    return XXH3_64bits_withSeed(numbers, sizeof numbers, all->stages->key);
}

static void copy_number(double *held, double *packed, bool restores)
{
    *(restores ? held : packed) = *(restores ? packed : held);
}

/* Copies this rank's entries of a panel to `packed`, or from it. Returns the panel's length. */
static size_t copy_panel(const panels *all, size_t panel, double *packed, bool restores)
{
    const ock_matrix *matrix = all->matrix;
    const ock_cyclic_axis down = matrix->solver->down, across = matrix->solver->across;
    size_t length = 0;
    for (size_t j = panel * all->width; j < ock_min((panel + 1) * all->width, matrix->columns);
         j++) {
        const size_t top = all->stages->upper ? 0 : j,
                     end = all->stages->upper ? j + 1 : matrix->columns;
        const size_t own = ock_axis_count(across, j), first = length;
        length += 1 + end - top;
        if (!packed || ock_axis_count(across, j + 1) == own)
            continue;
        if (restores || down.part == 0)
            copy_number(&matrix->reflections[own], packed + first, restores);
        for (size_t i = ock_axis_count(down, top), held = ock_axis_count(down, end); i < held; i++)
            copy_number(&matrix->values[own * matrix->stride + i],
                        packed + first + 1 + ock_axis_index(down, i) - top, restores);
    }
    return length;
}

static ock_status make_room(const panels *all, ock_arena *arena, double **packed, ock_error *error)
{
    *packed = OCK_NEW(arena, double,
                      ock_min(all->width, all->matrix->columns) * (all->matrix->columns + 1));
    return ock_executor_agree(all->matrix->solver->executor,
                              *packed ? OCK_OK : OCK_NO_MEMORY(error), error);
}

/* The panel's last record, or NULL. */
static const ock_journal_record *find_panel(const panels *all, size_t panel)
{
    size_t count = 0;
    const ock_journal_record *records =
        all->monitor ? ock_records_find(&all->monitor->journal->index, key_of(all, panel), &count)
                     : NULL;
    return count > 0 ? &records[count - 1] : NULL;
}

ock_status ock_stage_restore(ock_stages *stages, size_t stage, ock_matrix *matrix, bool *found,
                             ock_error *error)
{
    const ock_solver *solver = matrix->solver;
    *found = false;
    if (!ock_is_spread(solver) || matrix->columns == 0)
        return OCK_OK;
    const panels all = panels_of(stages, stage, matrix);
    *found = find_panel(&all, all.count - 1) && ock_fast_path("solver.saved_stage");
    OCK_TRY(solver->share(solver, found, sizeof *found, error));
    if (!*found)
        return OCK_OK;
    OCK_SCOPED(ock_arena, arena);
    double *packed = NULL;
    OCK_TRY(make_room(&all, &arena, &packed, error));
    for (size_t panel = 0, passed = 0; panel < all.count; panel++) {
        const size_t bytes = copy_panel(&all, panel, NULL, true) * sizeof *packed;
        const ock_journal_record *record = find_panel(&all, panel);
        if (all.monitor && (!record || record->contents.left != bytes))
            return OCK_FAIL(
                error,
                "cannot continue from the saved matrix; delete the output file and run again");
        if (record) {
            memcpy(packed, record->contents.next, bytes);
            ock_journal_pass(all.monitor->journal, record, &passed);
        }
        OCK_TRY(solver->share(solver, packed, bytes, error));
        copy_panel(&all, panel, packed, true);
    }
    stages->since = ock_now();
    return OCK_OK;
}

ock_status ock_stage_save(ock_stages *stages, size_t stage, const ock_matrix *matrix,
                          ock_error *error)
{
    const ock_solver *solver = matrix->solver;
    if (!ock_is_spread(solver))
        return OCK_OK;
    const panels all = panels_of(stages, stage, matrix);
    const double order = (double)matrix->columns;
    bool saves =
        all.monitor && ock_monitor_would_save(all.monitor, order * order / 2 * sizeof(double),
                                              ock_now() - stages->since);
    OCK_TRY(solver->share(solver, &saves, sizeof saves, error));
    if (!saves)
        return OCK_OK;
    OCK_SCOPED(ock_arena, arena);
    double *packed = NULL;
    OCK_TRY(make_room(&all, &arena, &packed, error));
    for (size_t panel = 0; panel < all.count; panel++) {
        const size_t length = copy_panel(&all, panel, NULL, false);
        copy_panel(&all, panel, memset(packed, 0, length * sizeof *packed), false);
        OCK_TRY(solver->sum(matrix, length, packed, error));
        const ock_journal_record record = {
            key_of(&all, panel), false, {(const char *)packed, length * sizeof *packed, false}};
        if (all.monitor)
            OCK_TRY(ock_monitor_save_record(all.monitor, record, panel + 1 == all.count, error));
    }
    stages->since = ock_now();
    return OCK_OK;
}
