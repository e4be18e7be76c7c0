#include "engine/sweep/summary.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "report/text.h"
#include "study/sweep/target.h"

enum { MOST_SHOWN = 60 };

static bool varies(const ock_table *cells, const char *name)
{
    const ock_field *field = ock_table_find(cells, name);
    for (size_t row = 1; row < cells->rows; row++) {
        const double first = field->values[0], value = field->values[row];
        if (isnan(first) || isnan(value) ? isnan(first) != isnan(value)
            : field->type == OCK_TEXT
                ? strcmp(ock_field_text(field, row), ock_field_text(field, 0)) != 0
                : value != first)
            return true;
    }
    return false;
}

/* The total of a field, each row's value multiplied by its `weight` field if one is named. */
static double total(const ock_table *cells, const char *name, const char *weight)
{
    double sum = 0;
    for (size_t row = 0; row < cells->rows; row++) {
        const double value = ock_table_number(cells, name, row);
        sum += isnan(value) ? 0 : value * (weight ? ock_table_number(cells, weight, row) : 1);
    }
    return round(sum);
}

static bool goes_without_saying(const ock_table *cells, const char *key)
{
    const char *word = ock_table_text(cells, key, 0);
    return word ? strcmp(word, "ar1") == 0 || strcmp(word, "normal") == 0
                : isnan(ock_table_find(cells, key)->values[0]);
}

static double replicates_in(const ock_table *cells, size_t row)
{
    return ock_table_number(cells, "replicates", row) + ock_table_number(cells, "failed", row);
}

static double extreme_replicates(const ock_table *cells, double (*pick)(double, double))
{
    double found = NAN;
    for (size_t row = 0; row < cells->rows; row++)
        found = pick(found, replicates_in(cells, row));
    return found;
}

static void print_replicates(const ock_table *cells, ock_buffer *text)
{
    const double fewest = extreme_replicates(cells, fmin), most = extreme_replicates(cells, fmax);
    if (fewest < most)
        ock_buffer_print(text, "%.0f to ", fewest);
    ock_buffer_print(text, "%.0f replicate%s", most, ock_plural(most));
}

/* What all cells share goes in the heading, and the rest in the table's `fields`. */
static void print_heading(const ock_sweep *sweep, const ock_table *cells, ock_buffer *text,
                          ock_buffer *fields)
{
    const ock_sweep_cell *first = sweep->cells;
    const char *noise = isnan(first->snr) ? "sigma" : "snr";
    const char *const linear[] = {"n",           "p",   "nonzero",    "beta",      "coefficients",
                                  "correlation", "rho", "prevalence", "censoring", "noise_law",
                                  noise,         NULL};
    const char *const curve[] = {"n", "degree", "noise_law", noise, NULL};
    const bool has_families = varies(cells, "family");
    ock_buffer_print(fields, "%s", has_families ? "family " : "");
    ock_buffer_print(text, "simulate: %s%s, %zu cell%s of ",
                     has_families ? "several families" : first->family->name,
                     first->curve.count > 0 ? (has_families ? " of curve" : " curve")
                     : first->fixed         ? " on a fixed design"
                                            : "",
                     sweep->cell_count, ock_plural((double)sweep->cell_count));
    print_replicates(cells, text);
    for (const char *const *key = first->curve.count > 0 ? curve : linear; *key; key++) {
        const char *word = ock_table_text(cells, *key, 0);
        if (varies(cells, *key))
            ock_buffer_print(fields, "%s ", *key);
        else if (goes_without_saying(cells, *key))
            continue;
        else if (word)
            ock_buffer_print(text, ", %s %s", *key, word);
        else
            ock_buffer_print(text, ", %s %.10g", *key, ock_table_number(cells, *key, 0));
    }
    ock_buffer_print(text, "\n");
}

static void list_figures(const ock_sweep *sweep, ock_buffer *fields)
{
    bool screens = false, fits = false, intervals = false;
    for (size_t m = 0; m < sweep->method_count; m++) {
        screens |= sweep->methods[0][m].tuner == OCK_BY_TESTS;
        for (size_t c = 0; c < sweep->cell_count; c++)
            intervals |= sweep->methods[c][m].intervals.kind != OCK_NO_INTERVALS;
        fits |= sweep->methods[0][m].tuner != OCK_BY_TESTS;
    }
    ock_buffer_print(fields, "method tune%s", fits ? " mspe mspe_se bias2 variance" : "");
    if (sweep->cells->curve.count > 0)
        ock_buffer_print(fields, " noise size training_error");
    else
        ock_buffer_print(fields, " size false_positives %s",
                         screens ? "true_positives fwer fdr" : "true_model overfit");
    ock_buffer_print(fields, "%s", intervals ? " coverage" : "");
    if (sweep->target.se == 0)
        return;
    const char *const more[] = {sweep->target.measure, sweep->target.measure_se, "replicates"};
    for (size_t i = 0; i < OCK_COUNT(more); i++)
        if (!strstr(ock_buffer_text(fields), more[i]))
            ock_buffer_print(fields, " %s", more[i]);
}

static void report_proofs(const ock_table *cells, ock_result *result)
{
    double fits = 0;
    for (size_t row = 0; row < cells->rows; row++)
        if (!isnan(ock_table_number(cells, "proved", row)))
            fits += ock_table_number(cells, "replicates", row);
    if (fits == 0)
        return;
    const double proved = total(cells, "proved", "replicates");
    ock_result_set_number(result, "subset_fits", fits);
    ock_result_set_number(result, "subset_fits_proved", proved);
    ock_buffer_print(&result->text, "\n%.0f of %.0f subset fits are proved at every size searched",
                     proved, fits);
    if (proved < fits)
        ock_buffer_print(&result->text,
                         "; so are %.0f of the %.0f sizes, and %.0f of the chosen models",
                         total(cells, "sizes_proved", NULL), total(cells, "sizes", NULL),
                         total(cells, "chosen_proved", "replicates"));
    ock_buffer_print(&result->text, ".\n");
}

static void warn_of_trouble(const ock_table *cells, ock_result *result)
{
    char warning[sizeof(ock_error) + 200];
    const double failed = total(cells, "failed", NULL);
    const double separated = total(cells, "separated", "replicates");
    ock_result_set_number(result, "failed", failed);
    ock_buffer_print(&result->text, "%s", failed + separated > 0 ? "\n" : "");
    if (separated > 0) {
        snprintf(warning, sizeof warning,
                 "%.0f of the chosen models are separated; they count with the extreme values that "
                 "they predict.",
                 separated);
        ock_result_warn(result, warning);
    }
    for (size_t row = 0; row < cells->rows; row++)
        if (ock_table_text(cells, "failure", row)) {
            snprintf(warning, sizeof warning,
                     "%.0f fits failed, and are left out of the means. The first, in cell %.0f: %s",
                     failed, ock_table_number(cells, "cell", row),
                     ock_table_text(cells, "failure", row));
            ock_result_warn(result, warning);
            return;
        }
}

static void warn_of_missed_target(const ock_sweep *sweep, const ock_table *cells,
                                  ock_result *result)
{
    size_t missed = 0;
    for (size_t c = 0; c < sweep->cell_count; c++)
        missed += !ock_meets_target(sweep, cells, c);
    if (missed == 0)
        return;
    char warning[200];
    snprintf(warning, sizeof warning,
             "%zu of the cells stopped at %zu replicates with %s above %g; raise --max-replicates "
             "to go on.",
             missed, sweep->most_replicates, sweep->target.measure_se, sweep->target.se);
    ock_buffer_print(&result->text, "\n");
    ock_result_warn(result, warning);
}

/* Such as the type I error of a cell whose slopes are all nonzero. */
static void warn_of_absent_measure(const ock_sweep *sweep, const ock_table *cells,
                                   ock_result *result)
{
    size_t absent = 0;
    for (size_t c = 0; sweep->target.se > 0 && c < sweep->cell_count; c++) {
        bool has_measure = false;
        for (size_t m = 0; m < sweep->method_count; m++)
            has_measure |= isfinite(
                ock_table_number(cells, sweep->target.measure, c * sweep->method_count + m));
        absent += !has_measure;
    }
    if (absent == 0)
        return;
    char warning[200];
    snprintf(warning, sizeof warning,
             "In %zu of the cells no method has a finite %s, so --target-se does not apply there.",
             absent, sweep->target.measure);
    ock_buffer_print(&result->text, "\n");
    ock_result_warn(result, warning);
}

void ock_summarise_sweep(const ock_sweep *sweep, ock_result *result)
{
    const ock_table *cells = ock_result_find(result, "cells");
    OCK_SCOPED(ock_buffer, fields);
    print_heading(sweep, cells, &result->text, &fields);
    list_figures(sweep, &fields);
    ock_print_table(&result->text, cells,
                    (ock_view){.fields = ock_buffer_text(&fields), .most_rows = MOST_SHOWN});
    ock_result_set_fact(result, "family",
                        varies(cells, "family") ? NULL : sweep->cells->family->name);
    ock_result_set_number(result, "n", varies(cells, "n") ? NAN : (double)sweep->cells->n);
    ock_result_set_number(result, "p", varies(cells, "p") ? NAN : (double)sweep->cells->p);
    ock_result_set_number(result, "cells", (double)sweep->cell_count);
    ock_result_set_number(result, "replicates", extreme_replicates(cells, fmax));
    report_proofs(cells, result);
    warn_of_trouble(cells, result);
    warn_of_missed_target(sweep, cells, result);
    warn_of_absent_measure(sweep, cells, result);
}
