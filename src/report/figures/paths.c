/* Coefficients against the penalty. */
#include <math.h>
#include <string.h>

#include "base/dictionary.h"
#include "base/util.h"
#include "model/path.h"
#include "report/figures/kinds.h"
#include "report/rows.h"

enum { MOST_CURVES = 100, MOST_LABELS = 12, LABEL_PITCH = 14 };

typedef struct {
    ock_rows path, entries;
    const double *lambdas, *indices;
    double *estimates; /* by entry; per standard deviation if `standardised` */
    bool standardised;
    size_t *terms; /* by entry: its term's number in `names` */
    ock_dictionary names;
} coefficients;

static void coefficients_free(coefficients *all)
{
    ock_dictionary_free(&all->names);
}

static size_t number_of(coefficients *all, const char *name)
{
    return ock_dictionary_add(&all->names, name, strlen(name));
}

static bool gather(ock_canvas *canvas, coefficients *all)
{
    ock_arena *arena = canvas->arena;
    all->path = ock_rows_of(canvas->result, "path", arena);
    all->entries = ock_rows_of(canvas->result, "path_coefficients", arena);
    all->lambdas = ock_rows_numbers(all->path, "lambda", arena);
    all->indices = ock_rows_numbers(all->entries, "index", arena);
    all->estimates = ock_rows_numbers(all->entries, "estimate", arena);
    all->terms = OCK_NEW(arena, size_t, all->entries.count);
    if (!all->lambdas || !all->indices || !all->estimates || !all->terms)
        return false;
    const ock_rows spreads = ock_rows_of(canvas->result, "_spreads", arena);
    for (size_t i = 0; i < spreads.count; i++)
        number_of(all, ock_rows_text(spreads, "term", i));
    const double *deviations = ock_rows_numbers(spreads, "sd", arena);
    all->standardised = deviations;
    const size_t intercept = number_of(all, OCK_INTERCEPT_NAME);
    for (size_t e = 0; e < all->entries.count; e++) {
        const char *name = ock_rows_text(all->entries, "term", e);
        const char *class = ock_rows_text(all->entries, "class", e);
        const char *label = *class ? ock_arena_format(arena, "%s: %s", class, name) : name;
        const size_t term = number_of(all, name);
        all->terms[e] = label && *class ? number_of(all, label) : term;
        if (term == intercept ||
            !(all->indices[e] >= 1 && all->indices[e] <= (double)all->path.count))
            all->estimates[e] = NAN;
        else if (deviations && term < spreads.count)
            all->estimates[e] *= deviations[term];
    }
    arena->failed |= all->names.failed;
    return !arena->failed;
}

/* The terms to draw, as rows that are their numbers: first those that are largest in the chosen
 * model, then by how large they ever get. */
static ock_rows rank_terms(const coefficients *all, ock_arena *arena, size_t *total)
{
    const double chosen = (double)ock_rows_flagged(all->path, "chosen") + 1;
    ock_rows terms = {NULL, all->names.count, OCK_NEW(arena, size_t, all->names.count)};
    double *sizes = OCK_NEW(arena, double, terms.count);
    if (!terms.rows || !sizes)
        return (ock_rows){0};
    for (size_t e = 0; e < all->entries.count; e++) {
        const double weight = all->indices[e] == chosen ? 1e6 : 1;
        sizes[all->terms[e]] = fmax(sizes[all->terms[e]], weight * fabs(all->estimates[e]));
    }
    for (size_t t = 0; t < terms.count; t++) {
        terms.rows[t] = t;
        *total += sizes[t] > 0;
    }
    return ock_rows_largest(terms, sizes, ock_min(*total, MOST_CURVES), arena);
}

/* Curve c is at curves + c * path.count. Absent entries are zeros. */
static double *trace_curves(const coefficients *all, ock_rows drawn, ock_arena *arena)
{
    double *curves = OCK_NEW(arena, double, drawn.count * all->path.count);
    size_t *places = OCK_NEW(arena, size_t, all->names.count);
    if (!curves || !places)
        return NULL;
    for (size_t c = 0; c < drawn.count; c++)
        places[drawn.rows[c]] = c + 1;
    for (size_t e = 0; e < all->entries.count; e++)
        if (places[all->terms[e]] && !isnan(all->estimates[e]))
            curves[(places[all->terms[e]] - 1) * all->path.count + (size_t)all->indices[e] - 1] =
                all->estimates[e];
    return curves;
}

/* Moves labels apart, keeping their order and staying above `bottom`. */
static void spread_labels(size_t count, double *heights, double bottom)
{
    size_t order[MOST_LABELS];
    for (size_t i = 0; i < count; i++) {
        size_t at = i;
        for (; at > 0 && heights[order[at - 1]] > heights[i]; at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
    for (size_t i = 1; i < count; i++)
        heights[order[i]] = fmax(heights[order[i]], heights[order[i - 1]] + LABEL_PITCH);
    for (size_t i = count; i-- > 0; bottom = heights[order[i]] - LABEL_PITCH)
        heights[order[i]] = fmin(heights[order[i]], bottom);
}

static void label_curves(const ock_plot *plot, const coefficients *all, ock_rows named,
                         const double *curves)
{
    size_t last = all->path.count - 1;
    while (last > 0 && !(all->lambdas[last] > 0))
        last--;
    double ends[MOST_LABELS], heights[MOST_LABELS];
    for (size_t c = 0; c < named.count; c++)
        heights[c] = ends[c] = ock_plot_y(plot, curves[c * all->path.count + last]);
    spread_labels(named.count, heights, plot->top + plot->height);
    const double right = plot->left + plot->width;
    for (size_t c = 0; c < named.count; c++) {
        ock_buffer_print(plot->canvas->svg,
                         "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-dasharray='1 2'/>\n",
                         ock_plot_x(plot, plot->x.low), ends[c], right, heights[c], ock_colour(c));
        ock_canvas_text(plot->canvas, right + 4, heights[c], OCK_START, ock_colour(c),
                        ock_dictionary_word(&all->names, named.rows[c]), OCK_LABEL_COLUMNS);
    }
}

void ock_draw_paths(ock_canvas *canvas)
{
    OCK_SCOPED(coefficients, all);
    if (!gather(canvas, &all))
        return;
    size_t total = 0;
    const ock_rows drawn = rank_terms(&all, canvas->arena, &total);
    const ock_rows named = {NULL, ock_min(drawn.count, MOST_LABELS), drawn.rows};
    const double *curves = trace_curves(&all, drawn, canvas->arena);
    const size_t length = all.path.count;
    ock_plot plot = {.canvas = canvas, .x = ock_lambda_axis()};
    plot.y.title = all.standardised ? "Coefficient per standard deviation" : "Coefficient";
    ock_axis_include_all(&plot.x, length, all.lambdas);
    if (!curves || drawn.count == 0 || !(plot.x.low < plot.x.high))
        return;

    canvas->title = "Coefficient paths";
    ock_axis_include(&plot.y, 0);
    ock_axis_include_all(&plot.y, drawn.count * length, curves);
    double widest = 0;
    for (size_t c = 0; c < named.count; c++)
        widest = fmax(widest, ock_label_width(ock_dictionary_word(&all.names, named.rows[c])));
    ock_plot_open(&plot, 0, widest + 6, 320);
    for (size_t c = drawn.count; c-- > 0;)
        ock_plot_line(&plot, length, all.lambdas, curves + c * length,
                      c < named.count ? ock_colour(c) : OCK_PALE, c < named.count ? 1.8 : 0.8);
    label_curves(&plot, &all, named, curves);
    const size_t chosen = ock_rows_flagged(all.path, "chosen");
    if (chosen != OCK_NONE)
        ock_plot_rule_x(&plot, all.lambdas[chosen], OCK_INK,
                        ock_arena_format(canvas->arena, "chosen: λ = %s",
                                         ock_markup_number(all.lambdas[chosen]).text),
                        0);
    ock_buffer_print(canvas->caption, "The penalty falls from left to right.");
    if (named.count < total)
        ock_buffer_print(
            canvas->caption,
            " The %zu leading terms are named, and %s of the %s on the path are drawn.",
            named.count, drawn.count == total ? "all" : ock_markup_number((double)drawn.count).text,
            ock_markup_number((double)total).text);
}
