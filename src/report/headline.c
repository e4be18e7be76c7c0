#include "report/headline.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "model/criteria.h"
#include "report/markup.h"
#include "report/rows.h"

enum { NAMED_TERMS = 12, NAME_COLUMNS = 80 };

static const char *fact(const ock_result *result, const char *key)
{
    const char *value = ock_result_fact(result, key);
    return value ? value : "";
}

static ock_numeral number(const ock_result *result, const char *key)
{
    return ock_markup_number(ock_result_number(result, key));
}

static void write_name(ock_buffer *html, const char *name)
{
    ock_buffer_print(html, "<b>");
    ock_markup_text(html, name, NAME_COLUMNS);
    ock_buffer_print(html, "</b>");
}

/* As in "a, b and 3 more", of `total` in all. */
static void write_terms(ock_buffer *html, ock_rows terms, size_t total)
{
    const size_t named = ock_min(terms.count, NAMED_TERMS);
    for (size_t i = 0; i < named; i++) {
        ock_buffer_print(html, "%s", i == 0 ? ": " : i + 1 == total ? " and " : ", ");
        write_name(html, ock_rows_text(terms, "term", i));
    }
    if (named < total)
        ock_buffer_print(html, " and %s more", ock_markup_number((double)(total - named)).text);
}

static void write_choice(const ock_result *result, ock_buffer *html)
{
    for (ock_criterion criterion = 0; criterion < OCK_CV; criterion++)
        if (strcmp(fact(result, "criterion"), ock_criterion_names[criterion]) == 0) {
            ock_buffer_print(html, "%s", ock_criterion_title(criterion));
            return;
        }
    if (strcmp(fact(result, "criterion"), ock_criterion_names[OCK_GCV]) == 0) {
        ock_buffer_print(html, "generalised cross-validation");
        return;
    }
    ock_markup_text(html, fact(result, "resampling"), NAME_COLUMNS);
    if (strcmp(fact(result, "rule"), "1se") == 0)
        ock_buffer_print(html, " with the one-standard-error rule");
}

/* A row of `coefficients` for each column that has a slope in some class. */
static ock_rows used_terms(const ock_result *result, double size, ock_arena *scratch)
{
    const ock_rows all = ock_rows_of_slopes(result, "coefficients", scratch);
    size_t *terms = OCK_NEW(scratch, size_t, all.count);
    bool *listed = OCK_NEW(scratch, bool, all.count);
    if (all.count == 0 || scratch->failed)
        return (ock_rows){0};
    const size_t count = ock_rows_group(all, (const char *[]){"term"}, 1, terms, scratch);
    ock_rows used = {all.table, 0, all.rows};
    for (size_t i = 0; i < all.count; i++) {
        const double estimate = ock_rows_number(all, "estimate", i);
        if (estimate == 0 || (isnan(estimate) && (double)count != size) || listed[terms[i]])
            continue;
        listed[terms[i]] = true;
        used.rows[used.count++] = all.rows[i];
    }
    return used;
}

static void write_model(const ock_result *result, ock_arena *scratch, ock_buffer *html)
{
    const double size = ock_result_number(result, "size");
    ock_family family = ock_family_named(fact(result, "family"));
    ock_buffer_print(html, "The %s model for ", family ? family->model_name : "chosen");
    write_name(html, fact(result, "response"));
    if (strcmp(fact(result, "command"), "fit") != 0) {
        ock_buffer_print(html, ", chosen by ");
        write_choice(result, html);
        if (!isnan(ock_result_number(result, "lambda")))
            ock_buffer_print(html, " at λ&nbsp;=&nbsp;%s", number(result, "lambda").text);
        ock_buffer_print(html, ",");
    }
    const bool has_intercept = !family || !family->shift_invariant;
    const ock_rows used = used_terms(result, size, scratch);
    if (size == 0 || !used.table) {
        ock_buffer_print(html, has_intercept ? " has only an intercept." : " has no terms.");
        return;
    }
    ock_buffer_print(html, " has %s coefficient%s%s%s", number(result, "size").text,
                     ock_plural(size), family && family->by_class ? " in each class" : "",
                     has_intercept ? " besides the intercept" : "");
    write_terms(html, used, used.count);
    ock_buffer_print(html, ".");
}

static void write_screen(const ock_result *result, ock_arena *scratch, ock_buffer *html)
{
    const ock_rows tests = ock_rows_of(result, "tests", scratch);
    const ock_rows hits = ock_rows_where(tests, "significant", 1, scratch);
    const double made = ock_result_number(result, "tests") + ock_result_number(result, "untested");
    const double count = isnan(made) ? (double)tests.count : made;
    const bool has_several = ock_result_number(result, "responses") > 1;
    ock_buffer_print(html, has_several ? "Of %s test%s against " : "Of %s term%s tested against ",
                     ock_markup_number(count).text, ock_plural(count));
    write_name(html, fact(result, "response"));
    ock_buffer_print(html, ", %s %s significant",
                     hits.count ? ock_markup_number((double)hits.count).text : "none",
                     hits.count > 1 ? "are" : "is");
    write_terms(html,
                ock_rows_largest(hits, ock_rows_numbers(hits, "minus_log10_p", scratch),
                                 NAMED_TERMS / 2, scratch),
                hits.count);
    ock_buffer_print(html, ".");
}

static void write_stability(const ock_result *result, ock_arena *scratch, ock_buffer *html)
{
    const ock_rows all = ock_rows_of(result, "inclusion", scratch);
    ock_rows stable = ock_rows_where(all, "stable", 1, scratch);
    stable = ock_rows_largest(stable, ock_rows_numbers(stable, "probability", scratch),
                              stable.count, scratch);
    ock_buffer_print(html, "For ");
    write_name(html, fact(result, "response"));
    ock_buffer_print(html, ", %s term%s chosen in at least %g%% of the resamples",
                     stable.count ? ock_markup_number((double)stable.count).text : "no",
                     stable.count > 1 ? "s are" : " is",
                     100 * ock_result_number(result, "threshold"));
    write_terms(html, stable, stable.count);
    ock_buffer_print(html, ".");
}

static bool is_null_model(const char *method)
{
    return method && strcmp(method, "null") == 0;
}

static void write_comparison(const ock_result *result, ock_arena *scratch, ock_buffer *html)
{
    const ock_rows all = ock_rows_of(result, "methods", scratch);
    const ock_rows ranked =
        ock_rows_largest(all, ock_rows_numbers(all, "cv", scratch), all.count, scratch);
    const size_t best = ranked.count - 1;
    size_t methods = 0;
    for (size_t i = 0; i < all.count; i++)
        methods += !is_null_model(ock_rows_text(all, "method", i));
    ock_buffer_print(html, "Of %zu method%s for ", methods, ock_plural((double)methods));
    write_name(html, fact(result, "response"));
    if (is_null_model(ock_result_fact(result, "method"))) {
        ock_buffer_print(html, ", none beats the null model, whose held-out error is %s.",
                         number(result, "cv").text);
        return;
    }
    ock_buffer_print(html, ", ");
    write_name(html, ranked.count ? ock_rows_text(ranked, "method", best) : "none");
    ock_buffer_print(html, " has the least held-out error, %s, with a model of size %s.",
                     ock_markup_number(ock_rows_number(ranked, "cv", best)).text,
                     ock_markup_number(ock_rows_number(ranked, "size", best)).text);
}

static void write_sweep(const ock_result *result, ock_arena *scratch, ock_buffer *html)
{
    static const char *const method[] = {"method"};
    const ock_rows cells = ock_rows_of(result, "cells", scratch);
    size_t *groups = OCK_NEW(scratch, size_t, cells.count);
    const size_t methods = groups ? ock_rows_group(cells, method, 1, groups, scratch) : 0;
    const size_t designs = cells.count / ock_max(methods, 1);
    ock_buffer_print(html, "The sweep ran %zu method%s on %s simulated design%s.", methods,
                     ock_plural((double)methods), ock_markup_number((double)designs).text,
                     ock_plural((double)designs));
}

typedef struct {
    const char *command, *title;
    void (*write)(const ock_result *result, ock_arena *scratch, ock_buffer *html);
} wording;

static wording wording_for(const ock_result *result)
{
    static const wording wordings[] = {
        {"fit", "Regression", write_model},          {"subset", "Best subsets", write_model},
        {"step", "Stepwise search", write_model},    {"lasso", "Lasso path", write_model},
        {"ridge", "Ridge path", write_model},        {"screen", "Screening", write_screen},
        {"stability", "Stability", write_stability}, {"compare", "Comparison", write_comparison},
        {"simulate", "Simulation", write_sweep}};
    for (size_t w = 0; w < OCK_COUNT(wordings); w++)
        if (strcmp(fact(result, "command"), wordings[w].command) == 0)
            return wordings[w];
    return (wording){.title = "Result"};
}

void ock_write_title(const ock_result *result, ock_buffer *html)
{
    ock_buffer_print(html, "%s%s", wording_for(result).title,
                     *fact(result, "response") ? " for " : "");
    ock_markup_text(html, fact(result, "response"), NAME_COLUMNS);
}

void ock_write_headline(const ock_result *result, ock_arena *scratch, ock_buffer *html)
{
    const wording found = wording_for(result);
    if (found.write)
        found.write(result, scratch, html);
}
