#include "engine/chosen.h"

#include <math.h>

#include "base/util.h"
#include "engine/coefficients.h"
#include "engine/inference.h"
#include "engine/performance.h"
#include "engine/separation.h"
#include "report/text.h"

enum { MOST_OF_ALL_NAMED = 12 }; /* a longer model that has every term is not spelt out */

static const struct {
    unsigned flag;
    const char *key, *warning;
} warnings[] = {
    {OCK_UNPROVED, "unproved", "The chosen model is not proved to be the best of its size."},
    {OCK_PERFECT, "perfect_fit",
     "The model is a perfect fit (its residuals are zero, or it is saturated), so its criteria "
     "and tests mean little."},
    {OCK_SEPARATED, "separated", ", so the model has no finite maximum-likelihood estimates."},
    {OCK_UNCONVERGED, "unconverged", "The chosen model's fit did not converge."},
    {OCK_AT_LIMIT, "at_limit",
     "The choice lies at the limit of the sizes or penalties searched; a better model may lie "
     "beyond it."},
};

static const char at_top[] = "The choice is the largest penalty searched, which leaves the "
                             "penalised slopes near 0: they add little or nothing.";

/* Appends what the splits are, such as "10-fold cross-validation". */
static void describe_splits(const ock_scheme *scheme, size_t splits, ock_buffer *text)
{
    if (scheme->kind == OCK_LEAVE_ONE_OUT)
        ock_buffer_print(text, "leave-one-out cross-validation");
    else if (scheme->kind == OCK_BOOTSTRAP)
        ock_buffer_print(text, "%zu bootstrap draws", splits);
    else if (scheme->kind == OCK_HOLDOUT)
        ock_buffer_print(text, "a hold-out of %g%%", 100 * scheme->fraction);
    else
        ock_buffer_print(text, "%zu-fold cross-validation", splits / scheme->repeats);
    if (scheme->kind != OCK_BOOTSTRAP && scheme->repeats > 1)
        ock_buffer_print(text, " repeated %zu times", scheme->repeats);
}

static void record_resampling(ock_result *result, const ock_choice *choice,
                              const ock_tuning *tuning)
{
    const ock_estimate error = tuning->errors[tuning->chosen];
    OCK_SCOPED(ock_buffer, splits);
    describe_splits(&choice->scheme, tuning->splits, &splits);
    ock_result_set_fact(result, "resampling", ock_buffer_text(&splits));
    ock_result_set_fact(result, "rule", choice->rule == OCK_RULE_MIN ? "min" : "1se");
    ock_result_set_number(result, "cv", error.mean);
    ock_result_set_number(result, "cv_se", error.se);
    if (choice->scheme.kind == OCK_BOOTSTRAP)
        ock_result_set_number(result, "cv_632", error.mean_632);
}

void ock_record_choice(ock_run_context *run, const ock_choice *choice, const ock_tuning *tuning)
{
    ock_result *result = run->result;
    const ock_model *model = &tuning->path.models[tuning->chosen];
    ock_result_set_fact(result, "criterion", ock_criterion_names[choice->criterion]);
    ock_result_set_fact(result, "scale", ock_scale_names[choice->scale]);
    ock_result_set_number(result, "size", (double)model->size);
    ock_result_set_number(result, "loss", model->loss);
    for (ock_criterion c = 0; c < OCK_CV; c++)
        ock_result_set_number(result, ock_criterion_names[c],
                              ock_score(&tuning->scorer, c, model->loss, model->df));
    if (tuning->splits > 0)
        record_resampling(result, choice, tuning);
    for (size_t i = 0; i < OCK_COUNT(warnings); i++)
        ock_result_set_number(result, warnings[i].key, (model->flags & warnings[i].flag) != 0);
}

/* The witness of the run's only model has been recorded with its coefficients. */
static void print_separation(ock_buffer *text, const ock_run_context *run, bool only_model,
                             const ock_model *model)
{
    const char *recorded = only_model ? ock_result_fact(run->result, "separation") : NULL;
    ock_buffer_print(text, "%s: %s",
                     run->design->data.family->binary ? "The classes are separated"
                                                      : "Some estimates are infinite",
                     recorded ? recorded : "");
    if (!recorded)
        ock_print_witness(text, &run->design->training, model);
}

void ock_warn_of_flags(const ock_run_context *run, const char *method, const ock_model *model)
{
    for (size_t i = 0; i < OCK_COUNT(warnings); i++) {
        if (!(model->flags & warnings[i].flag))
            continue;
        OCK_SCOPED(ock_buffer, warning);
        ock_print_safely(&warning, method ? method : "");
        ock_buffer_print(&warning, "%s", method ? ": " : "");
        if (warnings[i].flag == OCK_SEPARATED)
            print_separation(&warning, run, !method, model);
        const bool is_top = warnings[i].flag == OCK_AT_LIMIT && model->flags & OCK_AT_TOP;
        ock_buffer_print(&warning, "%s", is_top ? at_top : warnings[i].warning);
        run->result->text.failed |= warning.failed;
        ock_result_warn(run->result, ock_buffer_text(&warning));
    }
}

void ock_print_terms(ock_buffer *text, const ock_dataset *data, const ock_model *model)
{
    OCK_SCOPED(ock_arena, arena);
    const char **names = OCK_NEW(&arena, const char *, model->size);
    size_t count = 0;
    for (size_t i = 0; names && i < model->size; i++) {
        const char *name = data->terms[data->columns[model->columns[i]].term].name;
        if (count == 0 || names[count - 1] != name)
            names[count++] = name;
    }
    text->failed |= arena.failed;
    if (count == data->term_count && count > MOST_OF_ALL_NAMED)
        ock_buffer_print(text, "  All %zu terms\n", count);
    else
        ock_print_sum(text, (ock_names){count, names});
}

static void print_choice(ock_run_context *run, const ock_choice *choice, const ock_model *model)
{
    ock_buffer *text = &run->result->text;
    ock_buffer_print(text, "\nChosen by %s%s: size %zu", ock_criterion_names[choice->criterion],
                     choice->rule == OCK_RULE_ONE_SE ? " and the one-standard-error rule" : "",
                     model->size);
    if (!isnan(model->lambda))
        ock_buffer_print(text, ", lambda %.6g", model->lambda);
    ock_buffer_print(text, ", %s %.8g\n", run->design->data.family->loss_name, model->loss);
}

static void print_errors(ock_run_context *run, const ock_tuning *tuning)
{
    ock_buffer *text = &run->result->text;
    const ock_estimate error = tuning->errors[tuning->chosen];
    const double test_error = ock_result_number(run->result, "test_error");
    if (!isnan(error.mean)) {
        const bool tuned =
            ock_result_fact_is(run->result, "criterion", "cv") && tuning->path.count > 1;
        ock_buffer_print(text, "%s by %s: %.6g", tuned ? "Tuning curve" : "Error",
                         ock_result_fact(run->result, "resampling"), error.mean);
        if (!isnan(error.se))
            ock_buffer_print(text, " (se %.3g)", error.se);
        if (!isnan(error.mean_632))
            ock_buffer_print(text, "; by the .632 rule: %.6g", error.mean_632);
        ock_buffer_print(text, "\n");
    }
    if (!isnan(test_error))
        ock_buffer_print(text, "Test error: %.6g\n", test_error);
}

/* The chosen model and what qualifies it come first, and then what the method printed of its path.
 */
static void print_model(ock_run_context *run, const ock_setup *setup, const ock_choice *choice,
                        const ock_tuning *tuning, size_t method_start)
{
    const ock_model *model = &tuning->path.models[tuning->chosen];
    ock_buffer *text = &run->result->text;
    OCK_SCOPED(ock_buffer, of_method);
    ock_buffer_print(&of_method, "%s", ock_buffer_text(text) + method_start);
    text->size = method_start;
    const bool chooses = !setup->method->single_model;
    if (chooses) {
        print_choice(run, choice, model);
        ock_print_terms(text, &run->design->data, model);
    } else {
        ock_buffer_print(text, "%s", ock_buffer_text(&of_method));
    }
    print_errors(run, tuning);
    ock_warn_of_flags(run, NULL, model);
    ock_print_coefficients(run);
    ock_print_performance(run->result);
    ock_buffer_print(text, "%s", chooses ? ock_buffer_text(&of_method) : "");
    text->failed |= of_method.failed;
}

ock_choice ock_choice_used(const ock_choice *choice, const ock_model *chosen)
{
    ock_choice used = *choice;
    if (chosen->flags & OCK_BY_FALLBACK)
        used.criterion = OCK_CV;
    return used;
}

ock_status ock_solve_method(ock_run_context *run, const ock_setup *setup, ock_error *error)
{
    OCK_SCOPED(ock_tuning, tuning);
    ock_choice asked = setup->choice;
    asked.keeps_parts = run->job->inference != OCK_INFER_NONE;
    OCK_TRY(
        ock_tune(setup->selector, &run->design->training, &asked, run->executor, &tuning, error));
    const ock_model *model = &tuning.path.models[tuning.chosen];
    const ock_choice used = ock_choice_used(&setup->choice, model), *choice = &used;
    if (model->flags & OCK_BY_FALLBACK)
        ock_result_note(run->result,
                        "The model that %s prefers separates the %s completely, so "
                        "cross-validation chose instead; --criterion %s insists on it.",
                        ock_criterion_names[setup->choice.criterion],
                        run->design->data.family->survival ? "times" : "classes",
                        ock_criterion_names[setup->choice.criterion]);
    ock_record_choice(run, choice, &tuning);
    OCK_TRY(ock_tabulate_coefficients(run, setup, &tuning, error));
    OCK_TRY(ock_infer(run, setup, &tuning, error));
    const size_t method_start = run->result->text.size;
    OCK_TRY(setup->method->tabulate(run, choice, &tuning, error));
    if (tuning.path.trail.name)
        ock_result_take(run->result, &tuning.path.trail);
    print_model(run, setup, choice, &tuning, method_start);
    return OCK_OK;
}
