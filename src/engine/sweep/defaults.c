#include "engine/sweep/defaults.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "data/design/variable.h"
#include "engine/sweep/axes.h"
#include "engine/sweep/precision.h"
#include "job/options.h"

/* Up to these widths a subset search is quick enough to be run unasked. */
enum { QUICK_LINEAR_SUBSET = 30, QUICK_LIKELIHOOD_SUBSET = 12, EXTRA_DEGREES = 5 };
enum { USUAL_COLUMNS = 10, USUAL_NONZERO = 5 };

static double extreme(ock_numbers list, double (*pick)(double, double))
{
    double found = NAN;
    for (size_t i = 0; i < list.count; i++)
        found = pick(found, list.items[i]);
    return found;
}

static ock_status set_default(ock_job *job, const char *option, const char *value, ock_arena *arena,
                              ock_error *error)
{
    OCK_CHECK_MEMORY(arena, error);
    return ock_job_is_set(job, option) ? OCK_OK : ock_job_set_in(job, option, value, arena, error);
}

/* `options` ends with NULL. */
static ock_status refuse_any(const ock_job *job, const char *const *options, const char *rival,
                             ock_error *error)
{
    for (; *options; options++)
        if (ock_job_has_input(job, *options) && (strcmp(*options, "paired") != 0 || job->paired))
            return OCK_MISUSE(error, "--%s does not go with %s", *options, rival);
    return OCK_OK;
}

static bool is_quadratic(ock_family family)
{
    return family->quadratic;
}

static bool needs_likelihood(ock_family family)
{
    return !family->quadratic;
}

static bool is_binary(ock_family family)
{
    return family->binary;
}

static bool has_theta(ock_family family)
{
    return family->fit_theta != NULL;
}

static bool is_survival(ock_family family)
{
    return family->survival;
}

static bool is_by_class(ock_family family)
{
    return family->by_class;
}

static bool takes_no_curve(ock_family family)
{
    return !family->quadratic && !family->binary;
}

static ock_status fill_curve(ock_job *job, ock_arena *arena, ock_error *error)
{
    static const char *const foreign[] = {
        "p", "rho", "nonzero", "beta", "paired", "correlation", "coefficients", "design", NULL};
    OCK_TRY(refuse_any(
        job, foreign, "--curve, whose columns are the polynomials up to each of --degrees", error));
    if (ock_true_degree(job->curve) > OCK_MAX_DEGREE ||
        extreme(job->degrees, fmax) > OCK_MAX_DEGREE)
        return OCK_MISUSE(error, "--curve and --degrees go up to degree %d", OCK_MAX_DEGREE);
    const char *degrees = "0";
    const size_t highest = ock_min(ock_true_degree(job->curve) + EXTRA_DEGREES, OCK_MAX_DEGREE);
    for (size_t degree = 1; degrees && degree <= highest; degree++)
        degrees = ock_arena_format(arena, "%s,%zu", degrees, degree);
    OCK_TRY(set_default(job, "degrees", degrees, arena, error));
    return set_default(job, "methods", "fit", arena, error);
}

static ock_status fill_columns(ock_job *job, size_t coefficients, ock_arena *arena,
                               ock_error *error)
{
    static const char *const foreign[] = {"n", "p", "rho", "correlation", "paired", NULL};
    if (job->fixed_columns)
        return refuse_any(job, foreign, "--design, whose file gives the rows and columns", error);
    OCK_TRY(set_default(job, "p",
                        ock_arena_format(arena, "%zu", ock_max(USUAL_COLUMNS, coefficients)), arena,
                        error));
    return set_default(job, "rho", "0", arena, error);
}

static ock_status fill_truth(ock_job *job, double narrowest, ock_arena *arena, ock_error *error)
{
    static const char *const foreign[] = {"nonzero", "beta", NULL};
    if (job->coefficients.count > 0)
        return refuse_any(job, foreign, "--coefficients, which gives the true slopes", error);
    OCK_TRY(set_default(job, "beta", ock_pattern_names[OCK_SPACED], arena, error));
    return set_default(job, "nonzero",
                       ock_arena_format(arena, "%.0f", fmin(USUAL_NONZERO, narrowest)), arena,
                       error);
}

static ock_status fill_linear(ock_job *job, ock_arena *arena, ock_error *error)
{
    if (job->degrees.count > 0)
        return OCK_MISUSE(error, "--degrees needs the true polynomial; pass --curve c0,c1,...");
    ock_sweep_axes axes;
    OCK_TRY(ock_sweep_read_axes(job, arena, &axes, error));
    OCK_TRY(fill_columns(job, axes.most_coefficients, arena, error));
    const ock_fixed_columns *fixed = job->fixed_columns;
    const double widest = fixed ? (double)fixed->p : extreme(job->p, fmax);
    const double fewest_rows = fixed ? (double)fixed->n : extreme(job->n, fmin);
    OCK_TRY(fill_truth(job, fixed ? widest : extreme(job->p, fmin), arena, error));
    if ((double)axes.most_coefficients > widest)
        return OCK_MISUSE(error, "--coefficients has %zu values, but %s %.0f columns",
                          axes.most_coefficients,
                          fixed ? "the design has only" : "--p gives at most", widest);
    if (fixed && extreme(job->nonzero, fmax) > widest)
        return OCK_MISUSE(
            error, "--nonzero asks for %.0f true terms, but the design has only %.0f columns",
            extreme(job->nonzero, fmax), widest);
    const bool linear = !ock_sweep_has_family(&axes, needs_likelihood);
    const char *methods = ock_arena_format(
        arena, "%s%sstep,lasso,relaxed,ridge", widest + 1 < fewest_rows ? "fit," : "",
        widest <= (linear ? QUICK_LINEAR_SUBSET : QUICK_LIKELIHOOD_SUBSET) ? "subset," : "");
    return set_default(job, "methods", methods, arena, error);
}

/* Each option of the response's distribution gets its default where a family has it. */
static ock_status fill_response(ock_job *job, ock_arena *arena, ock_error *error)
{
    static const struct {
        const char *option, *usual;
        bool (*applies)(ock_family);
    } settings[] = {{"prevalence", NULL, is_binary},       {"noise", NULL, is_quadratic},
                    {"mean-count", "2", ock_draws_counts}, {"theta", "2", has_theta},
                    {"censoring", "0.3", is_survival},     {"classes", "3", is_by_class}};
    ock_sweep_axes axes;
    OCK_TRY(ock_sweep_read_axes(job, arena, &axes, error));
    const bool is_curve = job->curve.count > 0;
    if (is_curve && ock_sweep_has_family(&axes, takes_no_curve))
        return OCK_MISUSE(error, "--curve needs a gaussian or binomial response");
    for (size_t i = 0; i < OCK_COUNT(settings); i++) {
        const bool applies = ock_sweep_has_family(&axes, settings[i].applies) &&
                             !(is_curve && settings[i].applies == is_binary);
        if (!applies && ock_job_is_set(job, settings[i].option))
            return OCK_MISUSE(error, "--%s does not apply to a %s %s%s", settings[i].option,
                              axes.families[0]->name, is_curve ? "curve" : "response",
                              job->families.count > 1 ? ", nor to the other families listed" : "");
        if (applies && settings[i].usual)
            OCK_TRY(set_default(job, settings[i].option, settings[i].usual, arena, error));
    }
    return OCK_OK;
}

static ock_status refuse_reading_options(const ock_job *job, ock_error *error)
{
    for (const ock_option *option = ock_options; option < ock_options + ock_option_count; option++)
        if (option->group >= OCK_GROUP_COLUMNS && option->group <= OCK_GROUP_GENOTYPES &&
            strcmp(option->name, "family") != 0 && !ock_job_has_default(job, option->name))
            return OCK_MISUSE(error, "--%s does not apply to simulate without --design",
                              option->name);
    return OCK_OK;
}

ock_status ock_sweep_fill_defaults(ock_job *job, ock_arena *arena, ock_error *error)
{
    if (job->families.count > 0)
        job->roles.family = OCK_FAMILY_AUTO;
    else if (job->roles.family == OCK_FAMILY_AUTO)
        job->roles.family = ock_family_word(&ock_gaussian);
    OCK_TRY(fill_response(job, arena, error));
    OCK_TRY(ock_sweep_fill_target(job, arena, error));
    if (!job->fixed_columns) {
        OCK_TRY(refuse_reading_options(job, error));
        OCK_TRY(set_default(job, "n", "100", arena, error));
    }
    if (job->snr.count == 0)
        OCK_TRY(set_default(job, "sigma", "1", arena, error));
    return (job->curve.count > 0 ? fill_curve : fill_linear)(job, arena, error);
}
