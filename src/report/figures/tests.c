/* A screen's tests, in their order and against chance. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/sort.h"
#include "base/util.h"
#include "prob/tails.h"
#include "report/figures/kinds.h"
#include "report/rows.h"

enum { NAMED_TESTS = 6, MOST_CHROMOSOMES = 200, BAND_POINTS = 120 };

static const char strength_title[] = "−log₁₀ p";

/* Without the rows of a factor's dummies, which have a p-value but are not tests. */
static ock_rows counted_tests(const ock_canvas *canvas)
{
    ock_rows tests = ock_rows_of(canvas->result, "tests", canvas->arena);
    const double *adjusted = ock_rows_numbers(tests, "adjusted", canvas->arena);
    if (!adjusted || !ock_table_find(tests.table, "df"))
        return tests;
    size_t count = 0;
    for (size_t i = 0; i < tests.count; i++)
        if (!isnan(adjusted[i]))
            tests.rows[count++] = tests.rows[i];
    tests.count = count;
    return tests;
}

/* Numbered chromosomes come first, and the others by their first two letters. */
static double chromosome_rank(const char *name)
{
    name += strncasecmp(name, "chr", 3) == 0 ? 3 : 0;
    const double number = (double)strtoul(name, NULL, 10);
    const unsigned char *letters = (const unsigned char *)name;
    return number > 0 || !*name ? fmin(number, 0x1p12) : 0x1p12 + 256 * letters[0] + letters[1];
}

/* The table goes through the variants once for each response; the plot does so once. */
static void order_along_genome(ock_rows tests, ock_arena *arena)
{
    const double *positions = ock_rows_numbers(tests, "position", arena);
    ock_keyed *keyed = positions ? OCK_NEW(arena, ock_keyed, tests.count) : NULL;
    if (!keyed)
        return;
    for (size_t i = 0; i < tests.count; i++)
        keyed[i] = (ock_keyed){chromosome_rank(ock_rows_text(tests, "chromosome", i)) * 0x1p34 +
                                   fmax(positions[i], 0),
                               tests.rows[i]};
    ock_sort_keyed(tests.count, keyed);
    for (size_t i = 0; i < tests.count; i++)
        tests.rows[i] = keyed[i].index;
}

/* Where each test lies along the genome, or else in the table. */
typedef struct {
    double *x;
    size_t runs; /* of one chromosome; a single run if they are unknown or out of order */
    size_t starts[MOST_CHROMOSOMES + 1];
} genome;

static bool find_runs(ock_rows tests, genome *layout)
{
    for (size_t i = 0; i < tests.count; i++) {
        if (i > 0 && strcmp(ock_rows_text(tests, "chromosome", i),
                            ock_rows_text(tests, "chromosome", i - 1)) == 0)
            continue;
        if (layout->runs == MOST_CHROMOSOMES)
            return false;
        layout->starts[layout->runs++] = i;
    }
    return true;
}

static bool ascends_in_runs(const genome *layout, const double *positions)
{
    for (size_t run = 0; run < layout->runs; run++)
        for (size_t i = layout->starts[run] + 1; i < layout->starts[run + 1]; i++)
            if (!(positions[i] >= positions[i - 1]))
                return false;
    for (size_t run = 0; run < layout->runs; run++)
        if (positions[layout->starts[run + 1] - 1] > positions[layout->starts[run]])
            return true;
    return false;
}

static genome lay_out(ock_rows tests, ock_arena *arena)
{
    genome layout = {.x = OCK_NEW(arena, double, tests.count)};
    if (!find_runs(tests, &layout))
        layout.runs = 1;
    layout.starts[layout.runs] = tests.count;
    const double *positions = ock_rows_numbers(tests, "position", arena);
    const bool by_position = positions && layout.runs > 1 && ascends_in_runs(&layout, positions);
    for (size_t run = 0; layout.x && run < layout.runs; run++) {
        const size_t first = layout.starts[run];
        for (size_t i = first; i < layout.starts[run + 1]; i++)
            layout.x[i] = by_position
                              ? (first ? layout.x[first - 1] : 0) + positions[i] - positions[first]
                              : (double)i + 1;
    }
    return layout;
}

static void draw_chromosomes(const ock_plot *plot, ock_rows tests, const genome *layout,
                             const double *strengths)
{
    double free_from = 0;
    for (size_t run = 0; run < layout->runs; run++) {
        const size_t first = layout->starts[run], count = layout->starts[run + 1] - first;
        ock_plot_cloud(plot, count, layout->x + first, strengths + first,
                       run % 2 ? "#8fbbd9" : "#3d7fad");
        const char *name = ock_rows_text(tests, "chromosome", first);
        const double x = ock_plot_x(plot, (layout->x[first] + layout->x[first + count - 1]) / 2);
        if (layout->runs == 1 || x - ock_label_width(name) / 2 < free_from)
            continue;
        ock_canvas_text(plot->canvas, x, plot->top + plot->height + 12, OCK_MIDDLE, OCK_MUTED, name,
                        OCK_LABEL_COLUMNS);
        free_from = x + ock_label_width(name) / 2 + 4;
    }
}

/* A name is left out where it would cover a stronger test's. */
static void name_strongest(const ock_plot *plot, ock_rows strongest, const double *x,
                           const double *strengths)
{
    struct {
        double left, right, y;
    } placed[NAMED_TESTS];
    size_t count = 0;
    for (size_t s = 0; s < strongest.count; s++) {
        const char *name = ock_rows_text(strongest, "term", s);
        const double across = ock_plot_x(plot, x[strongest.rows[s]]), width = ock_label_width(name);
        const bool before = across + width + 6 > plot->left + plot->width;
        const double left = before ? across - 6 - width : across + 6,
                     y = ock_plot_y(plot, strengths[strongest.rows[s]]);
        bool covers = false;
        for (size_t p = 0; p < count; p++)
            covers |= fabs(placed[p].y - y) < 13 && left < placed[p].right + 12 &&
                      placed[p].left < left + width + 12;
        if (covers)
            continue;
        ock_canvas_text(plot->canvas, before ? across - 6 : left, y, before ? OCK_END : OCK_START,
                        OCK_INK, name, OCK_LABEL_COLUMNS);
        placed[count].left = left;
        placed[count].right = left + width;
        placed[count++].y = y;
    }
}

/* The -log10 p that a test must reach, or NaN if that depends on the other tests' results. */
static double fixed_threshold(const ock_result *result)
{
    const double level = ock_result_number(result, "level");
    if (ock_result_fact_is(result, "correction", "bonferroni"))
        return -log10(level / fmax(1, ock_result_number(result, "tests")));
    return ock_result_fact_is(result, "correction", "none") ? -log10(level) : NAN;
}

static void explain_manhattan(const ock_canvas *canvas, size_t significant, bool is_fixed)
{
    ock_buffer *caption = canvas->caption;
    const double limit = ock_result_number(canvas->result, "report_below");
    ock_buffer_print(caption, "Each point is a test");
    if (limit > 0)
        ock_buffer_print(caption, " with p at most %g", limit);
    ock_buffer_print(caption, ". ");
    if (significant == 0)
        ock_buffer_print(caption, "None is significant.");
    else
        ock_buffer_print(caption, "The significant ones (%s) are orange.",
                         ock_markup_number((double)significant).text);
    if (is_fixed)
        ock_buffer_print(caption, " The line is the threshold of significance.");
    else if (significant > 0)
        ock_buffer_print(caption, " The line is at the weakest of them.");
}

void ock_draw_manhattan(ock_canvas *canvas)
{
    const ock_rows tests = counted_tests(canvas);
    if (ock_result_number(canvas->result, "responses") > 1)
        order_along_genome(tests, canvas->arena);
    double *strengths = ock_rows_numbers(tests, "minus_log10_p", canvas->arena);
    double *passed = ock_rows_numbers(tests, "significant", canvas->arena);
    if (!strengths || !passed)
        return;
    const genome layout = lay_out(tests, canvas->arena);
    if (!layout.x)
        return;
    canvas->title = "Manhattan plot";
    ock_plot plot = {.canvas = canvas, .y.title = strength_title};
    plot.x = layout.runs > 1
                 ? (ock_axis){.title = "Chromosome", .scale = OCK_AXIS_BARE}
                 : (ock_axis){.title = "Term, in the order of the data", .scale = OCK_AXIS_WHOLE};
    ock_axis_include_all(&plot.x, tests.count, layout.x);
    ock_axis_include(&plot.y, 0);
    ock_axis_include_all(&plot.y, tests.count, strengths);
    const double fixed = fixed_threshold(canvas->result);
    ock_axis_include_all(&plot.y, 1, &fixed);
    double threshold = fixed;
    size_t significant = 0;
    for (size_t i = 0; i < tests.count; i++) {
        passed[i] = passed[i] == 1 ? strengths[i] : NAN;
        threshold = fmin(threshold, passed[i]);
        significant += !isnan(passed[i]);
    }
    ock_plot_open(&plot, 0, 4, 280);
    draw_chromosomes(&plot, tests, &layout, strengths);
    ock_plot_cloud(&plot, tests.count, layout.x, passed, OCK_RED);
    ock_plot_rule_y(&plot, threshold, OCK_RED);
    name_strongest(&plot, ock_rows_largest(tests, passed, NAMED_TESTS, canvas->arena), layout.x,
                   strengths);
    explain_manhattan(canvas, significant, !isnan(fixed));
}

static double expected_strength(double rank, size_t count)
{
    return -log10((rank - 0.5) / (double)count);
}

/* Under the null, the k-th smallest of n p-values is Beta(k, n + 1 - k). */
static void draw_null_band(const ock_plot *plot, size_t count)
{
    double x[BAND_POINTS], lower[BAND_POINTS], upper[BAND_POINTS];
    for (size_t i = 0; i < BAND_POINTS; i++) {
        const double rank = pow((double)count, (double)i / (BAND_POINTS - 1));
        x[i] = expected_strength(rank, count);
        lower[i] = -log10(ock_beta_quantile(0.025, rank, (double)count + 1 - rank));
        upper[i] = -log10(ock_beta_quantile(0.975, rank, (double)count + 1 - rank));
    }
    ock_plot_band(plot, BAND_POINTS, x, lower, upper, "#8a94a0");
    ock_plot_segment(plot, (double[]){0, 0}, (double[]){x[0], x[0]}, OCK_MUTED, 1);
}

void ock_draw_qq(ock_canvas *canvas)
{
    const ock_rows tests = counted_tests(canvas);
    double *observed = ock_rows_numbers(tests, "minus_log10_p", canvas->arena);
    double *expected = OCK_NEW(canvas->arena, double, tests.count);
    if (!observed || !expected)
        return;
    size_t count = 0;
    for (size_t i = 0; i < tests.count; i++)
        if (!isnan(observed[i]))
            observed[count++] = observed[i];
    ock_sort_descending(count, observed);
    const double made = ock_result_number(canvas->result, "tests");
    const size_t total = made > (double)count && made < 1e18 ? (size_t)made : count;
    for (size_t i = 0; i < count; i++)
        expected[i] = expected_strength((double)i + 1, total);

    canvas->title = "QQ plot of the p-values";
    ock_plot plot = {
        .canvas = canvas, .x.title = "Expected −log₁₀ p", .y.title = "Observed −log₁₀ p"};
    ock_axis_include_all(&plot.x, 2, (double[]){0, expected[0]});
    ock_axis_include_all(&plot.y, 2, (double[]){0, expected[0] + 1});
    ock_axis_include_all(&plot.y, count, observed);
    ock_plot_open(&plot, 0, 0, 300);
    draw_null_band(&plot, total);
    ock_plot_cloud(&plot, count, expected, observed, OCK_BLUE);
    ock_buffer_print(canvas->caption, "If no term mattered and the tests were independent, each "
                                      "point would fall in the grey band 95%% of the time.");
}
