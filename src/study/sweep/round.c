#include "study/sweep/round.h"

#include "base/util.h"
#include "study/sweep/average.h"

/* Averaging a fit's probabilities takes about a hundredth as long as making it, which is too long
 * for rank 0 among a thousand. So a long round's tasks take blocks of replicates, and send only
 * their sums. Fewer tasks than these would balance badly; a shorter block would not repay its sums'
 * bytes, and a kill would lose too much of a longer one. */
enum { TASKS_WORTH_KEEPING = 8192, SHORTEST_BLOCK = 8, LONGEST_BLOCK = 32 };
/* Each thread then draws probes of its own, which take 16 kB a column. */
enum { MOST_PROBED_COLUMNS = 1000 };

void ock_round_free(ock_round *round)
{
    ock_buffer_free(&round->bytes);
}

static size_t block_of(const ock_sweep_cell *cell, size_t replicates_in_round)
{
    const size_t block = ock_min(replicates_in_round / TASKS_WORTH_KEEPING, LONGEST_BLOCK);
    const bool has_probes = cell->fixed || cell->classes > 0 || cell->p <= MOST_PROBED_COLUMNS;
    const bool pays = ock_average_kind_of(cell) == OCK_AVERAGE_PROBABILITIES && has_probes &&
                      block >= SHORTEST_BLOCK;
    return pays ? block : 1;
}

static size_t tasks_of(const ock_cell_round *cell)
{
    return ock_ceil_div(cell->end - cell->first, cell->block);
}

static void lay_out(const ock_sweep *sweep, const ock_stored_sweep *stored, const size_t *ends,
                    ock_buffer *bytes)
{
    const bool adds_methods = stored->method_count < sweep->method_count;
    size_t replicates = 0;
    for (size_t c = 0; c < sweep->cell_count; c++)
        replicates += ends[c] - (adds_methods ? 0 : stored->cells[c].replicates);
    for (size_t c = 0, tasks = 0; c < sweep->cell_count; c++) {
        const size_t kept = stored->cells[c].replicates;
        const ock_cell_round cell = {adds_methods ? 0 : kept, ends[c], kept,
                                     block_of(&sweep->cells[c], replicates), tasks};
        OCK_PUT(bytes, cell);
        tasks += tasks_of(&cell);
    }
    for (size_t m = 0; m < sweep->method_count; m++) {
        const bool is_stored = stored->methods[m] != OCK_NONE;
        OCK_PUT(bytes, is_stored);
    }
}

ock_status ock_round_plan(const ock_sweep *sweep, const ock_stored_sweep *stored,
                          const size_t *ends, ock_executor *executor, ock_round *round,
                          ock_error *error)
{
    if (executor->rank == 0)
        lay_out(sweep, stored, ends, &round->bytes);
    OCK_TRY(ock_executor_share(executor, &round->bytes, error));
    round->cells = (const ock_cell_round *)round->bytes.data;
    round->is_stored = (const bool *)(round->cells + sweep->cell_count);
    const ock_cell_round *last = &round->cells[sweep->cell_count - 1];
    round->task_count = last->first_task + tasks_of(last);
    return OCK_OK;
}

ock_replicate_range ock_round_task(const ock_sweep *sweep, const ock_round *round, size_t number)
{
    size_t low = 0; /* the last cell that starts by this number; those without tasks are passed */
    for (size_t high = sweep->cell_count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        *(round->cells[middle].first_task <= number ? &low : &high) = middle;
    }
    const ock_cell_round *cell = &round->cells[low];
    const size_t first = cell->first + (number - cell->first_task) * cell->block;
    return (ock_replicate_range){low, first, ock_min(cell->end, first + cell->block)};
}
