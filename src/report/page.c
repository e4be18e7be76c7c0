#include "report/page.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "report/figures/kinds.h"
#include "report/headline.h"
#include "report/markup.h"
#include "report/methods.h"
#include "report/rows.h"

enum {
    MOST_NOTES = 50,
    NOTE_COLUMNS = 1000,
    CELL_COLUMNS = 200,
    JOB_COLUMNS = 20000,
    MOST_FIELDS = 21
};

static const char style[] =
    "body{max-width:760px;margin:0 auto;padding:32px 16px;background:#fff;color:#222b36;"
    "font:15px/1.5 'Helvetica Neue',Helvetica,Arial,'Liberation "
    "Sans',sans-serif;overflow-wrap:anywhere}\n"
    "h1{font-size:26px;line-height:1.2;margin:0 0 12px}\n"
    "h2{font-size:15px;margin:32px 0 8px;break-after:avoid}\n"
    ".headline{font-size:18px;margin:0 0 20px}\n"
    ".warning,.note{margin:8px 0;padding:8px 12px;border-left:4px solid "
    "#c3cad3;background:#f5f7f9}\n"
    ".warning{border-color:#d55e00;background:#fbeadf}\n"
    "dl{display:flex;flex-wrap:wrap;gap:8px 28px;margin:20px 0;padding:12px 0;border:solid "
    "#dde2e8;border-width:1px 0}\n"
    "dt,figcaption,footer,.more{font-size:13px;color:#66707d}dd{margin:0}\n"
    "figure{margin:24px -12px;break-inside:avoid}figcaption{padding:0 12px}\n"
    "svg{display:block;width:100%;height:auto}a{color:#0072b2;white-space:nowrap}\n"
    ".scroll{overflow-x:auto}\n"
    "table{border-collapse:collapse;min-width:50%;font-size:13px;font-variant-numeric:tabular-nums}"
    "\n"
    "th,td{padding:3px 6px;text-align:right;white-space:nowrap;border-bottom:1px solid #eceff3}\n"
    "th{border-color:#c3cad3}.text{text-align:left}td.long{white-space:normal}tr{break-inside:"
    "avoid}\n"
    ".chosen{background:#fbeadf}\n"
    "pre{margin:0;padding:12px;background:#f5f7f9;font-size:12px;white-space:pre-wrap;columns:2}\n"
    "footer{margin-top:32px}\n"
    "@media print{body{padding:0 "
    "12px;print-color-adjust:exact}a{display:none}.scroll{overflow:visible}}\n";

static void write_head(const ock_result *result, ock_buffer *html)
{
    ock_buffer_print(
        html, OCK_PAGE_START
        "\n<head>\n<meta charset='utf-8'>\n"
        "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src "
        "'unsafe-inline'\">\n"
        "<meta name='viewport' content='width=device-width,initial-scale=1'>\n<title>");
    ock_write_title(result, html);
    ock_buffer_print(html, "</title>\n<style>\n%s</style>\n</head>\n", style);
}

/* `kind` names the field and the style. */
static void write_remarks(ock_rows remarks, const char *kind, ock_buffer *html)
{
    for (size_t i = 0; i < ock_min(remarks.count, MOST_NOTES); i++) {
        ock_buffer_print(html, "<p class='%s'>", kind);
        ock_markup_text(html, ock_rows_text(remarks, kind, i), NOTE_COLUMNS);
        ock_buffer_print(html, "</p>\n");
    }
}

static void write_error(const ock_result *result, const char *key, const char *title,
                        ock_buffer *html)
{
    const double value = ock_result_number(result, key);
    if (value > 0)
        ock_buffer_print(html, "<div><dt>%s</dt><dd>%s (%s)</dd></div>\n", title,
                         ock_markup_number(value).text, ock_loss_title(result));
}

static void write_facts(const ock_result *result, ock_buffer *html)
{
    static const struct {
        const char *key, *title;
    } facts[] = {{"data", "Data"},
                 {"formula", "Formula"},
                 {"event", "Event"},
                 {"n", "Rows"},
                 {"events", "Events"},
                 {"non_events", "Non-events"},
                 {"dropped_rows", "Rows dropped"},
                 {"imputed_cells", "Cells imputed"},
                 {"test_rows", "Test rows"},
                 {"unseen_rows", "Test rows left out"},
                 {"p", "Candidates"},
                 {"replicates", "Replicates"},
                 {"method", "Method"},
                 {"draws", "Resamples"},
                 {"correction", "Correction"},
                 {"solve_seconds", "Seconds to solve"}};
    ock_buffer_print(html, "<dl>\n");
    for (size_t f = 0; f < OCK_COUNT(facts); f++) {
        const char *text = ock_result_fact(result, facts[f].key);
        const double value = ock_result_number(result, facts[f].key);
        if (!text && !(value > 0))
            continue;
        ock_buffer_print(html, "<div><dt>%s</dt><dd>", facts[f].title);
        ock_markup_text(html, text ? text : ock_markup_number(value).text, CELL_COLUMNS);
        ock_buffer_print(html, "</dd></div>\n");
    }
    const bool is_tuned = ock_result_fact_is(result, "criterion", "cv");
    write_error(result, "cv", is_tuned ? "Tuning curve at the choice" : "Held-out error", html);
    write_error(result, "test_error", "Test error", html);
    ock_buffer_print(html, "</dl>\n");
}

static void write_methods(const ock_result *result, ock_arena *scratch, ock_buffer *html)
{
    OCK_SCOPED(ock_buffer, text);
    ock_write_methods(result, scratch, &text);
    html->failed |= text.failed;
    if (text.size == 0)
        return;
    ock_buffer_print(html, "<h2>For a methods section</h2>\n<p id='methods-text'>");
    ock_markup_text(html, text.data, JOB_COLUMNS);
    ock_buffer_print(html, "</p>\n");
}

/* The link holds the figure again, since saving the inline one would take a script. */
static void write_figure(const ock_figure *figure, ock_buffer *html)
{
    ock_buffer_print(html, "<figure id='%s'>\n%s<figcaption>", figure->name, figure->svg);
    ock_markup_text(html, figure->caption, OCK_NONE);
    ock_buffer_print(html, " <a download='%s.svg' href=\"data:image/svg+xml;charset=utf-8,",
                     figure->name);
    for (const char *at = figure->svg; *at; at++) {
        if ((unsigned char)*at > '~' || strchr("\t\n\"#%&<>?", *at))
            ock_buffer_print(html, "%%%02X", (unsigned char)*at);
        else
            ock_buffer_put(html, at, 1);
    }
    ock_buffer_print(html, "\">Save as SVG</a></figcaption>\n</figure>\n");
}

/* A table of the result, as the page shows it. */
typedef struct {
    const char *table, *title;
    size_t most_rows;
    const char *largest; /* NULL, or the field that picks and orders the rows */
    const char *fields[MOST_FIELDS];
    const char *legend; /* NULL, or a line under it */
} excerpt;

static const excerpt excerpts[] = {
    {"coefficients", "Coefficients", 200, NULL,
     .fields = {"class", "term", "estimate", "refit", "se", "statistic", "p", "lower", "upper",
                "ratio"}},
    {"terms", "Tests of whole terms", 60, NULL, .fields = {"term", "df", "p"}},
    {"performance",
     "Performance",
     20,
     NULL,
     {"rows", "metric", "estimate", "lower", "upper", "baseline"},
     "The baseline is the model without terms. rmse is in the response's units, and brier is the "
     "mean square of the probabilities' errors. A calibration slope under 1 means that the "
     "predictions are too extreme."},
    {"factors", "Factors", 60, NULL, .fields = {"factor", "baseline", "levels", "pooled"}},
    {"models", "Best models", 120, NULL,
     .fields = {"size", "lambda", "loss", "objective", "aic", "bic", "cv", "proved", "terms"}},
    {"tests", "Strongest tests", 25, "minus_log10_p",
     .fields = {"response", "term", "chromosome", "position", "n", "estimate", "se", "p",
                "minus_log10_p", "adjusted"}},
    {"methods", "Methods", 40, NULL,
     .fields = {"method", "size", "cv", "cv_se", "difference", "difference_se", "test_error",
                "terms"}},
    {"cells", "Cells", 60, NULL, .fields = {"family",      "n",
                                            "p",           "rho",
                                            "snr",         "nonzero",
                                            "beta",        "coefficients",
                                            "correlation", "noise_law",
                                            "prevalence",  "censoring",
                                            "degree",      "method",
                                            "mspe",        "mspe_se",
                                            "size",        "false_positives",
                                            "f1",          "coverage"}},
};

static void write_cell(const ock_field *field, size_t row, ock_buffer *html)
{
    const double value = field->values[row];
    if (field->type == OCK_TEXT) {
        ock_buffer_print(html, "<td class='text%s'>",
                         strcmp(field->name, "terms") == 0 ? " long" : "");
        ock_markup_text(html, ock_field_text(field, row), CELL_COLUMNS);
    } else if (field->type == OCK_FLAG && !isnan(value)) {
        ock_buffer_print(html, "<td>%s", value != 0 ? "yes" : "no");
    } else {
        ock_buffer_print(html, "<td>%s", ock_markup_number(value).text);
    }
    ock_buffer_print(html, "</td>");
}

/* The excerpt's fields that have something to show. Returns their count. After a search a standard
 * error would mislead, unless the tests ignore the search too. */
static size_t find_fields(const excerpt *part, ock_rows rows, ock_arena *scratch,
                          const ock_field **fields)
{
    size_t count = 0;
    const bool is_searched = rows.count > 0 && ock_rows_number(rows, "p_ignores_selection", 0) == 0;
    for (const char *const *name = part->fields; *name; name++) {
        if (is_searched && (strcmp(*name, "se") == 0 || strcmp(*name, "statistic") == 0))
            continue;
        if (ock_rows_numbers(rows, *name, scratch) || *ock_rows_text(rows, *name, rows.count - 1))
            fields[count++] = ock_table_find(rows.table, *name);
    }
    return count;
}

static void write_excerpt(const ock_result *result, const excerpt *part, ock_arena *scratch,
                          ock_buffer *html)
{
    const ock_rows all =
        ock_rows_where(ock_rows_of(result, part->table, scratch), "rank", 1, scratch);
    ock_rows shown = {all.table, ock_min(all.count, part->most_rows), all.rows};
    if (part->largest)
        shown = ock_rows_largest(all, ock_rows_numbers(all, part->largest, scratch),
                                 part->most_rows, scratch);
    const ock_field *fields[MOST_FIELDS];
    const size_t count = find_fields(part, shown, scratch, fields);
    if (count == 0)
        return;
    ock_buffer_print(html, "<h2>%s</h2>\n<div class='scroll'><table>\n<thead><tr>", part->title);
    for (size_t f = 0; f < count; f++)
        ock_buffer_print(html, "<th%s>%s</th>", fields[f]->type == OCK_TEXT ? " class='text'" : "",
                         fields[f]->name);
    ock_buffer_print(html, "</tr></thead>\n");
    for (size_t i = 0; i < shown.count; i++) {
        ock_buffer_print(html, "<tr%s>",
                         ock_rows_number(shown, "chosen", i) == 1 ? " class='chosen'" : "");
        for (size_t f = 0; f < count; f++)
            write_cell(fields[f], shown.rows[i], html);
        ock_buffer_print(html, "</tr>\n");
    }
    ock_buffer_print(html, "</table></div>\n");
    if (part->legend)
        ock_buffer_print(html, "<p class='more'>%s</p>\n", part->legend);
    if (shown.count < all.table->rows)
        ock_buffer_print(
            html, "<p class='more'><code>ockham show --table %s</code> gives all %s rows.</p>\n",
            part->table, ock_markup_number((double)all.table->rows).text);
}

/* Without the options that are not in use. */
static void write_job(const ock_result *result, ock_buffer *html)
{

    OCK_SCOPED(ock_buffer, used);
    for (const char *line = ock_buffer_text(&result->job); *line;) {
        const char *end = strchrnul(line, '\n');
        const size_t length = (size_t)(end - line) + (*end != '\0');
        const char *value = strchrnul(line, ':');
        if (strncmp(value, ": null\n", 7) != 0 && strncmp(value, ": []\n", 5) != 0)
            ock_buffer_put(&used, line, length);
        line += length;
    }
    html->failed |= used.failed;
    ock_buffer_print(html, "<h2>Job</h2>\n<pre>");
    ock_markup_text(html, ock_buffer_text(&used), JOB_COLUMNS);
    ock_buffer_print(html, "</pre>\n");
}

ock_status ock_write_page(const ock_result *result, const ock_gallery *gallery, ock_buffer *html,
                          ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    write_head(result, html);
    ock_buffer_print(html, "<body>\n<h1>");
    ock_write_title(result, html);
    ock_buffer_print(html, "</h1>\n<p class='headline'>");
    ock_write_headline(result, &scratch, html);
    ock_buffer_print(html, "</p>\n");
    write_remarks(ock_rows_of(result, "warnings", &scratch), "warning", html);
    write_remarks(ock_rows_of(result, "notes", &scratch), "note", html);
    const char *obstacle = ock_result_fact(result, "inference_obstacle");
    if (obstacle) {
        ock_buffer_print(html, "<p class='note'>No p-values or intervals: ");
        ock_markup_text(html, obstacle, NOTE_COLUMNS);
        ock_buffer_print(html, ".</p>\n");
    }
    write_facts(result, html);
    for (size_t f = 0; f < gallery->count; f++)
        write_figure(&gallery->figures[f], html);
    for (size_t e = 0; e < OCK_COUNT(excerpts); e++)
        write_excerpt(result, &excerpts[e], &scratch, html);
    write_methods(result, &scratch, html);
    write_job(result, html);
    ock_buffer_print(html, "<footer>Drawn by Ockham %s.</footer>\n</body>\n</html>\n", OCK_VERSION);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_CHECK_MEMORY(html, error);
    return OCK_OK;
}
