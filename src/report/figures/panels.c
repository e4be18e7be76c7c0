#include "report/figures/panels.h"

#include <math.h>
#include <string.h>

#include "base/util.h"

static const char *const design_values[] = {
    "family",  "beta", "coefficients", "correlation", "noise_law", "prevalence", "censoring",
    "nonzero", "rho",  "degree",       "p",           "n",         "snr",        "sigma"};

static size_t count_groups(const ock_panels *panels, const char *const *fields, size_t count)
{
    return ock_rows_group(panels->rows, fields, count, panels->panel_of, panels->canvas->arena);
}

/* From the fewest levels to the most, leaving out a value that follows from the earlier ones, as
 * sigma does from snr. */
static void find_factors(ock_panels *panels)
{
    size_t levels[OCK_COUNT(design_values)];
    for (size_t v = 0; v < OCK_COUNT(design_values); v++)
        levels[v] = count_groups(panels, &design_values[v], 1);
    for (size_t tried = 0, groups = 1; tried < OCK_COUNT(design_values); tried++) {
        size_t next = 0; /* the family goes first, as other values apply only to some */
        for (size_t v = 1; tried > 0 && v < OCK_COUNT(design_values); v++)
            next = levels[v] < levels[next] ? v : next;
        panels->factors[panels->factor_count] = design_values[next];
        const size_t finer =
            levels[next] > 1 ? count_groups(panels, panels->factors, panels->factor_count + 1) : 1;
        levels[next] = OCK_NONE;
        panels->factor_count += finer > groups;
        groups = ock_max(groups, finer);
    }
}

static bool is_always_a_number(ock_rows rows, const char *field)
{
    for (size_t row = 0; row < rows.count; row++)
        if (isnan(ock_rows_number(rows, field, row)))
            return false;
    return true;
}

static void take_last_number_along(ock_panels *panels)
{
    for (size_t f = panels->factor_count; f-- > 0;) {
        if (!is_always_a_number(panels->rows, panels->factors[f]))
            continue;
        panels->along = panels->factors[f];
        memmove(panels->factors + f, panels->factors + f + 1,
                (--panels->factor_count - f) * sizeof *panels->factors);
        return;
    }
}

static void set_axis(ock_panels *panels)
{
    const size_t count = panels->rows.count;
    ock_arena *arena = panels->canvas->arena;
    if (!panels->along) {
        panels->axis = ock_axis_of_slots(panels->method_count, false);
        panels->x = OCK_NEW(arena, double, count);
        for (size_t i = 0; panels->x && i < count; i++)
            panels->x[i] =
                panels->method_of[i] < panels->method_count ? (double)panels->method_of[i] : NAN;
        return;
    }
    panels->x = ock_rows_numbers(panels->rows, panels->along, arena);
    panels->axis.title = panels->along;
    ock_axis_include_all(&panels->axis, count, panels->x);
    if (panels->x && ock_table_find(panels->rows.table, panels->along)->type == OCK_INTEGER)
        panels->axis.scale = OCK_AXIS_WHOLE;
    if (panels->axis.low > 0 && panels->axis.high > 20 * panels->axis.low)
        panels->axis.scale = OCK_AXIS_LOG;
}

ock_panels ock_panels_of(ock_canvas *canvas, ock_panel_plan plan)
{
    static const char *const method[] = {"method"};
    ock_panels panels = {.canvas = canvas, .along = plan.along};
    panels.rows = ock_rows_of(canvas->result, plan.table, canvas->arena);
    panels.panel_of = OCK_NEW(canvas->arena, size_t, panels.rows.count);
    panels.method_of = OCK_NEW(canvas->arena, size_t, panels.rows.count);
    if (panels.rows.count == 0 || canvas->arena->failed)
        return panels;
    find_factors(&panels);
    if (!panels.along)
        take_last_number_along(&panels);
    const size_t methods = ock_rows_group(panels.rows, method, 1, panels.method_of, canvas->arena);
    if (plan.by_method && panels.along && methods > 1)
        panels.factors[panels.factor_count++] = *method;
    const size_t groups = count_groups(&panels, panels.factors, panels.factor_count);
    panels.method_count = ock_min(methods, OCK_MOST_METHODS);
    set_axis(&panels);
    panels.count = panels.x ? ock_min(groups, OCK_MOST_PANELS) : 0;
    panels.cut_short = panels.count < groups || panels.method_count < methods;
    return panels;
}

ock_rows ock_panels_rows(const ock_panels *panels, size_t panel, size_t method)
{
    OCK_SCOPED(ock_buffer, rows);
    OCK_SCOPED(ock_buffer, keys);
    for (size_t row = 0; row < panels->rows.count; row++)
        if (panels->panel_of[row] == panel &&
            (method == OCK_NONE || panels->method_of[row] == method)) {
            const double from_right = panels->axis.high - panels->x[row];
            OCK_PUT(&rows, row);
            OCK_PUT(&keys, from_right);
        }
    ock_arena *arena = panels->canvas->arena;
    arena->failed |= rows.failed || keys.failed;
    const ock_rows found = {panels->rows.table, arena->failed ? 0 : rows.size / sizeof(size_t),
                            (size_t *)rows.data};
    return ock_rows_largest(found, (const double *)keys.data, found.count, arena);
}

static size_t first_row(const ock_panels *panels, const size_t *groups, size_t group)
{
    size_t row = 0;
    while (row < panels->rows.count && groups[row] != group)
        row++;
    return row;
}

const char *ock_panels_method(const ock_panels *panels, size_t method)
{
    return ock_rows_text(panels->rows, "method", first_row(panels, panels->method_of, method));
}

ock_plot ock_panels_open(const ock_panels *panels, size_t panel, ock_axis y)
{
    OCK_SCOPED(ock_buffer, heading);
    const size_t row = first_row(panels, panels->panel_of, panel);
    for (size_t f = 0; f < panels->factor_count; f++) {
        const double value = ock_rows_number(panels->rows, panels->factors[f], row);
        const char *text = ock_rows_text(panels->rows, panels->factors[f], row);
        if (isnan(value) && !*text)
            continue;
        ock_buffer_print(&heading, "%s", heading.size > 0 ? ", " : "");
        if (isnan(value))
            ock_buffer_print(&heading, "%s", text);
        else
            ock_buffer_print(&heading, "%s %s", panels->factors[f], ock_markup_number(value).text);
    }
    ock_plot plot = {.canvas = panels->canvas, .x = panels->axis, .y = y};
    ock_plot_open_panel(&plot, panel, panels->count, ock_buffer_text(&heading));
    const size_t columns = (size_t)(plot.width / 6.4) / ock_max(panels->method_count, 1);
    for (size_t m = 0; !panels->along && m < panels->method_count; m++)
        ock_canvas_text(plot.canvas, ock_plot_x(&plot, (double)m), plot.top + plot.height + 12,
                        OCK_MIDDLE, OCK_INK, ock_panels_method(panels, m), columns);
    return plot;
}
