#include "study/sweep/kept_draw.h"

#include "base/util.h"

/* A design's own column may be called y, and then the drawn one is y_. */
static const char *unused_name(ock_names taken, const char *name, ock_arena *arena)
{
    while (name && ock_names_find(taken, name) != OCK_NONE)
        name = ock_arena_format(arena, "%s_", name);
    return name;
}

static ock_status keep_draw(const ock_sweep *sweep, size_t cell, ock_result *result,
                            ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_draw draw;
    ock_population population;
    OCK_TRY(
        ock_sweep_population(sweep, cell, sweep->kept_replicate - 1, &arena, &population, error));
    OCK_TRY(ock_draw_make(&population.cell, &arena, &draw, error));
    ock_random random = ock_training_stream(sweep, sweep->kept_replicate - 1);
    ock_population_draw(&population, &random, &draw);
    const ock_fixed_columns *fixed = population.cell.fixed;
    const ock_names taken = fixed ? (ock_names){fixed->p, fixed->names} : (ock_names){0};
    const char *cell_name = unused_name(taken, "cell", &arena),
               *y_name = unused_name(taken, "y", &arena);
    const char *status_name = unused_name(taken, "status", &arena);
    OCK_CHECK_MEMORY(&arena, error);
    ock_table *table = ock_result_add(result, "data");
    for (size_t i = 0; i < draw.data.rows; i++) {
        ock_table_add_rows(table, 1);
        ock_put_integer(table, cell_name, cell + 1);
        ock_put_real(table, y_name, draw.y[i]);
        if (draw.status)
            ock_put_real(table, status_name, draw.status[i]);
        for (size_t j = 0; j < draw.data.column_count; j++) {
            const ock_column *column = &draw.data.columns[j];
            ock_put_real(table, fixed ? fixed->names[j] : column->name, column->values[i]);
        }
    }
    OCK_CHECK_MEMORY(table, error);
    return OCK_OK;
}

ock_status ock_keep_draws(const ock_sweep *sweep, ock_result *result, ock_error *error)
{
    for (size_t cell = 0; sweep->kept_replicate > 0 && cell < sweep->cell_count; cell++)
        OCK_TRY(keep_draw(sweep, cell, result, error));
    return OCK_OK;
}
