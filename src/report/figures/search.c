/* What a search over subsets found: the terms of each size, and the stepwise trail. */
#include <math.h>
#include <string.h>

#include "base/dictionary.h"
#include "base/names.h"
#include "base/util.h"
#include "report/figures/kinds.h"
#include "report/rows.h"

enum { MOST_TERMS = 80, MOST_SIZES = 120, MOST_STEPS = 80 };

static const char separator[] = " + ";

/* The names that hold the separator themselves, and so must not be cut at it. */
static ock_names names_with_separator(ock_canvas *canvas)
{
    const ock_rows columns = ock_rows_of(canvas->result, "_columns", canvas->arena);
    const char **names = OCK_NEW(canvas->arena, const char *, MOST_TERMS + 1);
    size_t count = 0;
    for (size_t i = 0; names && i < columns.count && count < MOST_TERMS; i++) {
        if (strstr(names[count] = ock_rows_text(columns, "column", i), separator))
            count++;
        if (strstr(names[count] = ock_rows_text(columns, "first", i), separator))
            count++;
    }
    return (ock_names){count, names};
}

static size_t term_length(const char *terms, ock_names uncut)
{
    size_t whole = 0;
    for (size_t n = 0; n < uncut.count; n++)
        if (strncmp(terms, uncut.items[n], strlen(uncut.items[n])) == 0)
            whole = ock_max(whole, strlen(uncut.items[n]));
    const char *end = strstr(terms + whole, separator);
    return end ? (size_t)(end - terms) : strlen(terms);
}

/* Sets holds[model][term], numbering the terms as they first enter. */
static void find_terms(ock_rows models, ock_names uncut, ock_dictionary *terms,
                       bool holds[][MOST_TERMS])
{
    for (size_t m = 0; m < models.count; m++) {
        if (ock_rows_number(models, "size", m) == 0)
            continue;
        for (const char *at = ock_rows_text(models, "terms", m); *at;) {
            const size_t length = term_length(at, uncut);
            const size_t term = ock_dictionary_add(terms, at, length);
            if (term < MOST_TERMS)
                holds[m][term] = true;
            at += length + (at[length] ? strlen(separator) : 0);
        }
    }
}

static void draw_model(const ock_plot *plot, double x, size_t terms, const bool *holds, bool chosen)
{
    const double half = 0.5 - 0.75 * (plot->x.high - plot->x.low) / plot->width;
    const char *present = chosen ? OCK_RED : "#5b9fca";
    for (size_t t = 0; t < terms; t++)
        if (holds[t] || chosen)
            ock_plot_box(plot, (double[]){x - half, (double)t - 0.45},
                         (double[]){x + half, (double)t + 0.45}, holds[t] ? present : "#fbeadf");
}

void ock_draw_terms(ock_canvas *canvas)
{
    ock_rows models = ock_rows_of_best_models(canvas->result, canvas->arena);
    const size_t all_sizes = models.count;
    models.count = ock_min(models.count, MOST_SIZES);
    OCK_SCOPED(ock_dictionary, terms);
    bool holds[MOST_SIZES][MOST_TERMS] = {{false}};
    find_terms(models, names_with_separator(canvas), &terms, holds);
    canvas->arena->failed |= terms.failed;
    if (terms.count == 0 || terms.failed)
        return;

    canvas->title = ock_result_find(canvas->result, "steps")
                        ? "Terms in the model after each step"
                        : "Terms in the best model of each size";
    const size_t shown = ock_min(terms.count, MOST_TERMS),
                 chosen = ock_rows_flagged(models, "chosen");
    ock_plot plot = {.canvas = canvas, .x = ock_axis_of_slots(models.count, false)};
    plot.x.title = "Model size";
    ock_plot_open_rows(&plot, shown, (const char *const *)terms.words.data, 0);
    const size_t label_gap = (size_t)ceil(24 * (double)models.count / plot.width);
    for (size_t m = 0; m < models.count; m++) {
        const double x = (double)m;
        draw_model(&plot, x, shown, holds[m], m == chosen);
        if (m % label_gap == 0)
            ock_canvas_text(canvas, ock_plot_x(&plot, x), plot.top + plot.height + 12, OCK_MIDDLE,
                            OCK_MUTED, ock_markup_number(ock_rows_number(models, "size", m)).text,
                            OCK_NONE);
    }
    ock_buffer_print(canvas->caption, "Terms are listed as they first enter.%s",
                     chosen == OCK_NONE ? "" : " The chosen model is orange.");
    if (shown < terms.count || models.count < all_sizes)
        ock_buffer_print(canvas->caption, " Only the first %zu terms and %zu sizes are shown.",
                         shown, models.count);
}

static const char *label_step(ock_canvas *canvas, ock_rows taken, size_t index)
{
    const char *action = ock_rows_text(taken, "action", index);
    const char *sign = strcmp(action, "add") == 0 ? "+" : strcmp(action, "drop") == 0 ? "−" : NULL;
    return sign
               ? ock_arena_format(canvas->arena, "%s %s", sign, ock_rows_text(taken, "term", index))
               : "start";
}

void ock_draw_steps(ock_canvas *canvas)
{
    const ock_rows all = ock_rows_of(canvas->result, "steps", canvas->arena);
    const ock_rows taken = ock_rows_where(all, "taken", 1, canvas->arena);
    double *steps = ock_rows_numbers(all, "step", canvas->arena);
    double *scores = ock_rows_numbers(all, "score", canvas->arena);
    const double *trail_steps = ock_rows_numbers(taken, "step", canvas->arena);
    const double *trail = ock_rows_numbers(taken, "score", canvas->arena);
    if (!steps || !scores || !trail_steps || !trail)
        return;
    canvas->title = "The stepwise trail";
    ock_plot plot = {.canvas = canvas, .x.title = "Score (less is better)"};
    const char *labels[MOST_STEPS] = {NULL};
    size_t shown = 1;
    for (size_t i = 0; i < all.count; i++) {
        if (!(steps[i] >= 0 && steps[i] < MOST_STEPS) || isinf(scores[i])) {
            scores[i] = NAN;
            continue;
        }
        const size_t step = (size_t)steps[i];
        shown = ock_max(shown, step + 1);
        ock_axis_include(&plot.x, scores[i]);
        if (ock_rows_number(all, "taken", i) == 1)
            labels[step] = label_step(canvas, all, i);
        else if (!labels[step])
            labels[step] = "stop";
    }
    ock_canvas_key(canvas, OCK_DOT, OCK_BLUE, "step taken");
    ock_canvas_key(canvas, OCK_SMALL_DOT, OCK_PALE, "other candidates");
    ock_plot_open_rows(&plot, shown, labels, 10);
    ock_plot_cloud(&plot, all.count, scores, steps, "#aeb7c2");
    const size_t length = ock_min(taken.count, shown);
    ock_plot_line(&plot, length, trail, trail_steps, OCK_BLUE, 1.6);
    for (size_t i = 0; i < length; i++)
        ock_plot_marker(&plot, trail[i], trail_steps[i], OCK_DOT, OCK_BLUE);
    ock_buffer_print(canvas->caption,
                     "Each row is a step, with the score of every model that it considered.");
    if (length < taken.count)
        ock_buffer_print(canvas->caption, " Only the first %zu steps are shown.", length - 1);
}
