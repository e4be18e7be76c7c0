#include "report/methods.h"

#include <math.h>

#include "base/util.h"
#include "family/family.h"
#include "report/markup.h"
#include "report/rows.h"
#include "report/wording.h"

typedef struct {
    const ock_result *result;
    ock_arena *scratch;
    ock_buffer *text;
    ock_family family;
} writer;

#define SAY(self, ...) ock_buffer_print((self)->text, __VA_ARGS__)

static const char *fact(const writer *self, const char *key)
{
    const char *value = ock_result_fact(self->result, key);
    return value ? value : "";
}

static bool is(const writer *self, const char *key, const char *value)
{
    return ock_result_fact_is(self->result, key, value);
}

static const char *option(const writer *self, const char *name)
{
    return ock_recorded_option(self->result, name, self->scratch);
}

static bool option_is(const writer *self, const char *name, const char *value)
{
    const char *own = option(self, name);
    return own && strcmp(own, value) == 0;
}

static double number(const writer *self, const char *key)
{
    return ock_result_number(self->result, key);
}

static ock_numeral numeral(const writer *self, const char *key)
{
    return ock_markup_number(number(self, key));
}

static void describe_data(const writer *self)
{
    SAY(self, "We fitted a %s%s model of %s to %s observations",
        option(self, "weights") ? "weighted " : "", self->family->model_name,
        fact(self, "response"), numeral(self, "n").text);
    if (number(self, "events") > 0)
        SAY(self, " (%s events)", numeral(self, "events").text);
    SAY(self, ", with %s %spredictor column%s", numeral(self, "p").text,
        is(self, "command", "fit") && !option(self, "screen-top") ? "" : "candidate ",
        ock_plural(number(self, "p")));
    if (option(self, "offset") || option(self, "exposure"))
        SAY(self, " and an offset");
    SAY(self, ", using Ockham.");
    if (self->family->survival)
        SAY(self, " Tied times were handled by %s's method%s.",
            option_is(self, "ties", "breslow") ? "Breslow" : "Efron",
            option(self, "strata") ? ", within strata" : "");
    if (number(self, "dropped_rows") > 0)
        SAY(self, " Incomplete observations (%s) were left out.",
            numeral(self, "dropped_rows").text);
    if (number(self, "imputed_cells") > 0)
        SAY(self, " Missing predictor values (%s) were %s.", numeral(self, "imputed_cells").text,
            option_is(self, "missing", "indicator") ? "imputed and marked by indicators"
                                                    : "imputed");
    if (option(self, "screen-top"))
        SAY(self, " The terms were first screened to the %s with the strongest single tests.",
            option(self, "screen-top"));
}

static void describe_criterion(const writer *self)
{
    for (ock_criterion criterion = 0; criterion < OCK_CV; criterion++)
        if (is(self, "criterion", ock_criterion_names[criterion])) {
            SAY(self, "%s%s", ock_criterion_title(criterion),
                is(self, "scale", "cp") ? " in Mallows' form" : "");
            return;
        }
    SAY(self, "%s%s",
        is(self, "criterion", "gcv") ? "generalised cross-validation" : fact(self, "resampling"),
        is(self, "criterion", "cv") && is(self, "rule", "1se") ? " with the one-standard-error rule"
                                                               : "");
}

static void describe_penalty(const writer *self)
{
    SAY(self, " Coefficients were estimated with %s penalty%s",
        is(self, "command", "ridge")    ? "a ridge"
        : option(self, "grouped")       ? "a group lasso"
        : option_is(self, "alpha", "1") ? "a lasso"
                                        : "an elastic net",
        option(self, "nonnegative") ? ", constrained to be non-negative" : "");
    if (is(self, "command", "lasso") && option(self, "alpha") && !option_is(self, "alpha", "1"))
        SAY(self, " (α = %s)", option(self, "alpha"));
    if (option(self, "relax"))
        SAY(self, ", and the selected columns refitted without it");
    SAY(self, "; λ = %s was ", numeral(self, "lambda").text);
    if (ock_rows_of(self->result, "path", self->scratch).count == 1) {
        SAY(self, "fixed.");
        return;
    }
    SAY(self, "chosen by ");
    describe_criterion(self);
    SAY(self, ".");
}

static void describe_search(const writer *self)
{
    if (is(self, "command", "step"))
        SAY(self, " Terms were selected by %s",
            option_is(self, "direction", "forward")    ? "forward selection"
            : option_is(self, "direction", "backward") ? "backward elimination"
                                                       : "stepwise search in both directions");
    else if (option(self, "nested"))
        SAY(self, " Terms were added in their given order");
    else
        SAY(self, " Terms were selected by %s best-subset search%s",
            number(self, "unproved") == 1 ? "a" : "an exact",
            number(self, "unproved") == 1 ? " that did not prove its choice optimal" : "");
    if (option(self, "shrink"))
        SAY(self, " with a ridge penalty");
    if (option(self, "max-size"))
        SAY(self, ", up to %s coefficients", option(self, "max-size"));
    SAY(self, ", and the model was chosen by ");
    describe_criterion(self);
    SAY(self, ".");
}

static void describe_comparison(const writer *self)
{
    SAY(self,
        " We compared %zu methods and the null model by %s, repeating each method's tuning inside "
        "every split, and chose the one of least error (%s).",
        ock_max(ock_rows_of(self->result, "methods", self->scratch).count, 1) - 1,
        fact(self, "resampling"), fact(self, "method"));
}

static void describe_tests(const writer *self)
{
    const ock_rows rows = ock_rows_of(self->result, "coefficients", self->scratch);
    if (!ock_rows_numbers(rows, "p", self->scratch))
        return;
    if (ock_rows_number(rows, "firth", 0) == 1)
        SAY(self, " Because of separation, Firth's penalised likelihood was used.");
    SAY(self, " P-values and %g%% confidence intervals ", ock_coverage_percent(self->result));
    if (is(self, "inference", "selective"))
        SAY(self, "are conditional on the selected model (Lee, Sun, Sun and Taylor 2016)%s",
            self->family->quadratic
                ? ""
                : ", in a quadratic approximation to the likelihood (Taylor and Tibshirani 2018)");
    else if (ock_rows_number(rows, "p_ignores_selection", 0) == 1)
        SAY(self, "do not account for the selection");
    else
        SAY(self, "are from %s tests", self->family->quadratic ? "t" : "Wald");
    if (is(self, "standard_errors", "cluster"))
        SAY(self, ", with standard errors robust to dependence within %s clusters",
            numeral(self, "clusters").text);
    else if (is(self, "standard_errors", "robust"))
        SAY(self, ", with sandwich (%s) standard errors",
            ock_is_by_row(self->family) ? "HC3" : "HC0");
    else if (is(self, "standard_errors", "quasi"))
        SAY(self, ", with standard errors scaled for overdispersion");
    SAY(self, ".");
}

static void describe_validation(const writer *self)
{
    const bool is_searched = !is(self, "command", "fit") || option(self, "screen-top");
    if (ock_result_find(self->result, "held_out")) {
        SAY(self, " Performance was estimated by %s%s", fact(self, "resampling"),
            option(self, "group-column") || option(self, "cluster") ? " of whole groups" : "");
        if (is_searched)
            SAY(self, ", with the model fitted anew in every split%s",
                is(self, "criterion", "cv")
                    ? " and tuned without the observations that it predicted"
                    : "");
        SAY(self, ".");
    }
    if (number(self, "test_rows") > 0)
        SAY(self, " The final model was evaluated on %s test observations.",
            numeral(self, "test_rows").text);
}

void ock_write_methods(const ock_result *result, ock_arena *scratch, ock_buffer *text)
{
    const writer made = {result, scratch, text,
                         ock_family_named(ock_result_fact(result, "family"))};
    const writer *self = &made;
    const bool searches = is(self, "command", "subset") || is(self, "command", "step");
    const bool penalises = is(self, "command", "lasso") || is(self, "command", "ridge");
    const bool compares = is(self, "command", "compare");
    if (!self->family || !(searches || penalises || compares || is(self, "command", "fit")))
        return;
    describe_data(self);
    if (searches)
        describe_search(self);
    else if (penalises)
        describe_penalty(self);
    else if (compares)
        describe_comparison(self);
    if (option(self, "keep") && !is(self, "command", "fit"))
        SAY(self, " Prespecified terms were kept in every model.");
    describe_tests(self);
    describe_validation(self);
}
