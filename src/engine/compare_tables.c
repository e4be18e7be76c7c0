#include "engine/compare_tables.h"

#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "engine/chosen.h"
#include "engine/coefficients.h"
#include "engine/other_models.h"
#include "engine/performance.h"
#include "engine/stored_model.h"
#include "model/predict.h"
#include "report/text.h"

enum { COEFFICIENTS_SHOWN = 20 };

static double test_error_of(const ock_run_context *run, const ock_compared *one)
{
    return run->design->test.count > 0 ? ock_mean_loss(ock_compared_model(one), &run->design->test)
                                       : NAN;
}

static void add_method(ock_run_context *run, const ock_compared *one, const ock_compared *winner)
{
    const bool chosen = one == winner;
    const ock_model *model = ock_compared_model(one);
    const bool tuned = one->setup.method && !one->setup.method->single_model;
    const ock_criterion criterion = ock_choice_used(&one->setup.choice, model).criterion;
    ock_table *table = ock_result_add(run->result, "methods");
    ock_table_add_rows(table, 1);
    ock_put_text(table, "method", one->job.label);
    ock_put_text(table, "tuned_by", tuned ? ock_criterion_names[criterion] : NULL);
    ock_put_integer(table, "size", model->size);
    ock_put_real(table, "lambda", model->lambda);
    ock_put_real(table, "loss", model->loss);
    ock_put_real(table, "cv", one->tuning.errors->mean);
    ock_put_real(table, "cv_se", one->tuning.errors->se);
    ock_put_real(table, "test_error", test_error_of(run, one));
    ock_put_flag(table, "chosen", chosen);
    ock_put_terms(table, &run->design->data, model);
    /* The winner of a tie may be the worse by rounding. */
    const double difference = one->tuning.errors->mean - winner->tuning.errors->mean;
    ock_put_real(table, "difference", difference < 0 ? 0 : difference);
    ock_put_real(table, "difference_se", one->difference_se);
    ock_store_named_model(run->result, &run->design->data, one->job.label, model, chosen);
}

/* `row_of` gives each column's row within a class. A separated fit has no estimates but
 * Firth's, without which its field stays missing. */
static void add_estimates(ock_table *table, const char *name, ock_family family,
                          const ock_model *model, const size_t *row_of)
{
    ock_field *field = ock_table_add_field(table, name, OCK_REAL, NULL);
    if (!field || (model->flags & (OCK_SEPARATED | OCK_FIRTH)) == OCK_SEPARATED)
        return;
    memset(field->values, 0, table->rows * sizeof(double));
    for (size_t k = 0; k < ock_predictors(model->classes); k++) {
        const ock_model own = ock_model_of_class(model, k);
        double *values = field->values + k * (table->rows / ock_predictors(model->classes));
        if (!family->shift_invariant)
            values[0] = ock_model_intercept(&own);
        for (size_t i = 0; i < own.size; i++)
            values[row_of[own.columns[i]]] = own.slopes[i];
    }
}

/* A row for each column that some method uses, and a field for each method. */
static void add_coefficients(ock_run_context *run, const ock_comparison *all,
                             const ock_compared *winner)
{
    const ock_dataset *data = &run->design->data;
    ock_table *table = ock_result_add(run->result, "coefficients");
    size_t *row_of = OCK_NEW(&table->arena, size_t, data->column_count);
    bool *used = OCK_NEW(&table->arena, bool, data->column_count);
    table->failed |= !row_of || !used;
    if (table->failed)
        return;
    for (const ock_compared *one = all->methods; one < all->methods + all->count; one++)
        for (size_t i = 0; ock_compared_model(one) && i < ock_compared_model(one)->size; i++)
            used[ock_compared_model(one)->columns[i]] = true;
    for (size_t k = 0; k < ock_predictors(data->classes); k++) {
        if (!data->family->shift_invariant)
            ock_add_coefficient(table, data, k, OCK_INTERCEPT_NAME);
        for (size_t j = 0; j < data->column_count; j++) {
            row_of[j] = k == 0 ? table->rows : row_of[j];
            if (used[j])
                ock_add_coefficient(table, data, k, data->columns[j].name);
        }
    }
    add_estimates(table, "estimate", data->family, ock_compared_model(winner), row_of);
    for (const ock_compared *one = all->methods; one < all->methods + all->count; one++)
        if (ock_compared_model(one))
            add_estimates(table, one->job.label, data->family, ock_compared_model(one), row_of);
}

static void print_winner(ock_run_context *run, const ock_comparison *all,
                         const ock_compared *winner)
{
    ock_result *result = run->result;
    const ock_compared *null = ock_null_method(all);
    const ock_estimate *least = winner->tuning.errors;
    const bool keeps = run->job->roles.keep.count > 0;
    const char *baseline = keeps ? "the intercept and kept terms alone" : "the intercept alone";
    if (run->design->data.family->shift_invariant)
        baseline = keeps ? "the kept terms alone" : "the model without terms";
    ock_buffer_print(&result->text, "\nChosen: ");
    ock_print_safely(&result->text, winner->job.label);
    ock_buffer_print(&result->text, ", size %zu, held-out error %.6g\n",
                     ock_compared_model(winner)->size, least->mean);
    ock_print_terms(&result->text, &run->design->data, ock_compared_model(winner));
    OCK_SCOPED(ock_buffer, warning);
    if (winner == null)
        ock_buffer_print(&warning, "No method beats %s (the row null).", baseline);
    else if (null->tuning.errors->mean <= least->mean + 2 * null->difference_se)
        ock_buffer_print(
            &warning,
            "No method beats %s (the row null) by more than two standard errors of the difference.",
            baseline);
    if (warning.size > 0)
        ock_result_warn(result, warning.data);
    ock_warn_of_flags(run, winner->job.label, ock_compared_model(winner));
}

/* Of a long table, the rows that the most methods use. */
static void print_coefficients(ock_buffer *text, const ock_table *table)
{
    OCK_SCOPED(ock_arena, arena);
    ock_keyed *ranked = OCK_NEW(&arena, ock_keyed, table->rows);
    size_t *rows = OCK_NEW(&arena, size_t, table->rows);
    text->failed |= arena.failed;
    if (arena.failed || table->failed)
        return;
    for (size_t row = 0; row < table->rows; row++) {
        ranked[row].index = row;
        for (size_t f = 1; table->rows > COEFFICIENTS_SHOWN && f < table->field_count; f++)
            ranked[row].key -= row == 0 || (table->fields[f].type == OCK_REAL &&
                                            fabs(table->fields[f].values[row]) > 0);
    }
    ock_sort_keyed(table->rows, ranked);
    for (size_t row = 0; row < table->rows; row++)
        rows[row] = ranked[row].index;
    ock_print_table(text, table,
                    (ock_view){.except = "estimate",
                               .most_rows = COEFFICIENTS_SHOWN,
                               .rows = rows,
                               .row_count = table->rows});
}

static void print_comparison(ock_result *result)
{
    ock_buffer *text = &result->text;
    ock_buffer_print(text, "\nErrors by %s, with the tuning repeated inside each split.\n",
                     ock_result_fact(result, "resampling"));
    ock_print_table(
        text, ock_result_find(result, "methods"),
        (ock_view){.fields = "method tuned_by size cv cv_se difference difference_se test_error",
                   .mark = "chosen"});
    ock_print_performance(result);
    print_coefficients(text, ock_result_find(result, "coefficients"));
    const ock_table *skipped = ock_result_find(result, "skipped");
    for (size_t row = 0; skipped && !skipped->failed && row < skipped->rows; row++) {
        ock_buffer_print(text, "%sSkipped ", row ? "" : "\n");
        ock_print_safely(text, ock_table_text(skipped, "method", row));
        ock_buffer_print(text, ": ");
        ock_print_safely(text, ock_table_text(skipped, "reason", row));
        ock_buffer_print(text, "\n");
    }
}

void ock_tabulate_comparison(ock_run_context *run, const ock_comparison *all,
                             const ock_compared *winner)
{
    const ock_compared *end = all->methods + all->count;
    unsigned flags = 0;
    for (const ock_compared *one = all->methods; one < end; one++)
        if (ock_compared_model(one)) {
            add_method(run, one, winner);
            flags |= ock_compared_model(one)->flags;
        }
    add_coefficients(run, all, winner);
    ock_record_choice(run, &all->choice, &winner->tuning);
    ock_store_model(run->result, &run->design->training, ock_compared_model(winner));
    ock_result_set_fact(run->result, "method", winner->job.label);
    ock_result_set_number(run->result, "test_error", test_error_of(run, winner));
    print_winner(run, all, winner);
    print_comparison(run->result);
    for (const ock_compared *one = all->methods; one < end; one++)
        if (ock_compared_model(one) && one != winner)
            ock_warn_of_flags(run, one->job.label, ock_compared_model(one));
    if (flags & OCK_FIRTH)
        ock_result_warn(run->result, "A separated model's estimates are those of Firth's "
                                     "penalised fit, which stays finite.");
}
