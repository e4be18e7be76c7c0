/* Lays a sweep's table out as panels: one design value runs along the axis, and the others that
 * vary tell the panels apart. */
#ifndef OCK_REPORT_FIGURES_PANELS_H
#define OCK_REPORT_FIGURES_PANELS_H

#include "report/figures/plot.h"
#include "report/rows.h"

enum { OCK_MOST_FACTORS = 16, OCK_MOST_PANELS = 24, OCK_MOST_METHODS = 16 };

typedef struct {
    ock_canvas *canvas;
    ock_rows rows;     /* the whole table, in order */
    const char *along; /* a numeric field, or NULL where the methods lie along the axis */
    ock_axis axis;
    double *x; /* by row */
    const char *factors[OCK_MOST_FACTORS];
    size_t factor_count;
    size_t *panel_of, *method_of; /* by row */
    size_t count, method_count;   /* that are drawn */
    bool cut_short;
} ock_panels;

typedef struct {
    const char *table;
    const char *along; /* NULL for the design value with the most levels */
    bool by_method;    /* methods get panels of their own, unless they lie along the axis */
} ock_panel_plan;

/* `count` is 0 if there is nothing to draw. */
ock_panels ock_panels_of(ock_canvas *canvas, ock_panel_plan plan);

/* The rows of a panel from left to right: all of them if `method` is OCK_NONE. */
ock_rows ock_panels_rows(const ock_panels *panels, size_t panel, size_t method);
const char *ock_panels_method(const ock_panels *panels, size_t method);
/* Opens a panel with this vertical axis. */
ock_plot ock_panels_open(const ock_panels *panels, size_t panel, ock_axis y);

#endif
