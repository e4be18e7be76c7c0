#include "engine/sweep/grid.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "data/design/variable.h"
#include "data/design/words.h"

static const double most_cell_rows = 1e5, most_band_rows = 1e6, most_replicate_rows = 1e8;
/* Up to these widths a subset search is quick enough to be run unasked. */
enum { QUICK_LINEAR_SUBSET = 30, QUICK_LIKELIHOOD_SUBSET = 12, EXTRA_DEGREES = 5 };

static double extreme(ock_numbers list, double (*pick)(double, double))
{
    double found = NAN;
    for (size_t i = 0; i < list.count; i++)
        found = pick(found, list.items[i]);
    return found;
}

static size_t true_degree(ock_numbers curve)
{
    size_t degree = curve.count - 1;
    while (degree > 0 && curve.items[degree] == 0)
        degree--;
    return degree;
}

static ock_status set_default(ock_job *job, const char *option, const char *value, ock_arena *arena,
                              ock_error *error)
{
    OCK_CHECK_MEMORY(arena, error);
    return ock_job_is_set(job, option) ? OCK_OK : ock_job_set_in(job, option, value, arena, error);
}

static ock_status fill_curve(ock_job *job, ock_arena *arena, ock_error *error)
{
    static const char *const foreign[] = {"p", "rho", "nonzero", "beta", "paired"};
    for (size_t i = 0; i < OCK_COUNT(foreign); i++)
        if (ock_job_is_set(job, foreign[i]) && (strcmp(foreign[i], "paired") != 0 || job->paired))
            return OCK_MISUSE(error,
                              "--%s does not go with --curve, whose columns are the "
                              "polynomials up to each of --degrees",
                              foreign[i]);
    if (true_degree(job->curve) > OCK_MAX_DEGREE || extreme(job->degrees, fmax) > OCK_MAX_DEGREE)
        return OCK_MISUSE(error, "--curve and --degrees go up to degree %d", OCK_MAX_DEGREE);
    const char *degrees = "0";
    const size_t highest = ock_min(true_degree(job->curve) + EXTRA_DEGREES, OCK_MAX_DEGREE);
    for (size_t degree = 1; degrees && degree <= highest; degree++)
        degrees = ock_arena_format(arena, "%s,%zu", degrees, degree);
    OCK_TRY(set_default(job, "degrees", degrees, arena, error));
    return set_default(job, "methods", "fit", arena, error);
}

static ock_status fill_linear(ock_job *job, ock_arena *arena, ock_error *error)
{
    if (job->degrees.count > 0)
        return OCK_MISUSE(error, "--degrees needs the true polynomial; pass --curve c0,c1,...");
    OCK_TRY(set_default(job, "p", "10", arena, error));
    OCK_TRY(set_default(job, "rho", "0", arena, error));
    OCK_TRY(set_default(job, "beta", ock_pattern_names[OCK_SPACED], arena, error));
    const double widest = extreme(job->p, fmax), nonzero = fmin(5, extreme(job->p, fmin));
    OCK_TRY(set_default(job, "nonzero", ock_arena_format(arena, "%.0f", nonzero), arena, error));
    const bool linear = ock_family_of_word(job->roles.family)->quadratic;
    const char *methods = ock_arena_format(
        arena, "%s%sstep,lasso,relaxed,ridge", widest + 1 < extreme(job->n, fmin) ? "fit," : "",
        widest <= (linear ? QUICK_LINEAR_SUBSET : QUICK_LIKELIHOOD_SUBSET) ? "subset," : "");
    return set_default(job, "methods", methods, arena, error);
}

/* Each option of the response's distribution gets its default where the family has it. */
static ock_status fill_response(ock_job *job, ock_arena *arena, ock_error *error)
{
    ock_family family = ock_family_of_word(job->roles.family);
    const bool is_curve = job->curve.count > 0;
    const bool counts = !family->quadratic && !ock_has_classes(family) && !family->survival;
    const struct {
        const char *option, *usual;
        bool applies;
    } settings[] = {{"prevalence", NULL, family->binary && !is_curve},
                    {"mean-count", "2", counts},
                    {"theta", "2", family->fit_theta != NULL},
                    {"censoring", "0.3", family->survival},
                    {"classes", "3", family->by_class}};
    if (is_curve && !family->quadratic && !family->binary)
        return OCK_MISUSE(error, "--curve needs a gaussian or binomial response");
    for (size_t i = 0; i < OCK_COUNT(settings); i++) {
        if (!settings[i].applies && ock_job_is_set(job, settings[i].option))
            return OCK_MISUSE(error, "--%s does not apply to a %s %s", settings[i].option,
                              family->name, is_curve ? "curve" : "response");
        if (settings[i].applies && settings[i].usual)
            OCK_TRY(set_default(job, settings[i].option, settings[i].usual, arena, error));
    }
    return OCK_OK;
}

ock_status ock_sweep_fill_defaults(ock_job *job, ock_arena *arena, ock_error *error)
{
    if (job->roles.family == OCK_FAMILY_AUTO)
        job->roles.family = ock_family_word(&ock_gaussian);
    OCK_TRY(fill_response(job, arena, error));
    OCK_TRY(set_default(job, "n", "100", arena, error));
    if (job->snr.count == 0)
        OCK_TRY(set_default(job, "sigma", "1", arena, error));
    return (job->curve.count > 0 ? fill_curve : fill_linear)(job, arena, error);
}

static ock_status find_pattern(const char *name, ock_pattern *pattern, ock_error *error)
{
    static const char choices[] = "spaced (1), first (2), decreasing (3) or decaying (5)";
    const ock_names names = {OCK_PATTERNS, ock_pattern_names};
    const size_t found =
        ock_min(ock_names_find(names, name),
                ock_names_find((ock_names){OCK_PATTERNS, ock_pattern_numbers}, name));
    *pattern = found == OCK_NONE ? OCK_SPACED : (ock_pattern)found;
    if (found != OCK_NONE)
        return OCK_OK;
    if (!isnan(ock_word_number(name)))
        return OCK_MISUSE(
            error,
            "--beta takes a pattern of coefficients, and none has the number %s; give %s. "
            "--nonzero sets how many there are, and --snr their strength",
            name, choices);
    ock_hint hint = ock_hint_among(names, name);
    return OCK_MISUSE(error, "unknown --beta \"%s\"%s The choices are %s", name,
                      hint.close ? ock_suggest(&hint, "") : ".", choices);
}

/* The last axis varies fastest. */
enum { ROWS, COLUMNS, NONZERO, BETA, RHO, NOISE, AXES };

static ock_status measure_axes(const ock_job *job, size_t *lengths, ock_error *error)
{
    lengths[ROWS] = job->n.count;
    lengths[COLUMNS] = job->p.count + job->degrees.count;
    lengths[NONZERO] = ock_max(1, job->nonzero.count);
    lengths[BETA] = ock_max(1, job->beta.count);
    lengths[RHO] = ock_max(1, job->rho.count);
    lengths[NOISE] = job->snr.count + job->sigma.count;
    if (!job->paired)
        return OCK_OK;
    const size_t longest = ock_max(lengths[ROWS], ock_max(lengths[COLUMNS], lengths[NONZERO]));
    for (size_t axis = ROWS; axis <= NONZERO; axis++) {
        if (lengths[axis] != 1 && lengths[axis] != longest)
            return OCK_MISUSE(error,
                              "with --paired, each of --n, --p and --nonzero needs one "
                              "value or %zu",
                              longest);
        lengths[axis] = axis == ROWS ? longest : 1;
    }
    return OCK_OK;
}

static double item(ock_numbers list, size_t index)
{
    return list.count > 0 ? list.items[index % list.count] : NAN;
}

static ock_status cell_at(const ock_job *job, const size_t *lengths, size_t number,
                          ock_sweep_cell *cell, ock_error *error)
{
    size_t at[AXES];
    for (size_t axis = AXES; axis-- > 0; number /= lengths[axis])
        at[axis] = number % lengths[axis];
    if (job->paired)
        at[COLUMNS] = at[NONZERO] = at[ROWS];
    const bool curve = job->curve.count > 0;
    *cell = (ock_sweep_cell){.family = ock_family_of_word(job->roles.family),
                             .n = (size_t)item(job->n, at[ROWS]),
                             .p = (size_t)item(curve ? job->degrees : job->p, at[COLUMNS]),
                             .nonzero = curve ? true_degree(job->curve)
                                              : (size_t)item(job->nonzero, at[NONZERO]),
                             .rho = item(job->rho, at[RHO]),
                             .snr = item(job->snr, at[NOISE]),
                             .sigma = item(job->sigma, at[NOISE]),
                             .curve = job->curve,
                             .mean = job->mean_count > 0   ? job->mean_count
                                     : job->prevalence > 0 ? job->prevalence
                                                           : 0.5,
                             .censoring = job->censoring,
                             .theta = job->theta,
                             .classes = job->classes};
    return curve ? OCK_OK : find_pattern(job->beta.items[at[BETA]], &cell->pattern, error);
}

static ock_status check_size(const ock_job *job, double cells, ock_error *error)
{
    const double rows = cells * (double)job->methods.count;
    const double most =
        job->curve.count > 0 ? floor(most_band_rows / OCK_BAND_POINTS) : most_cell_rows;
    if (rows > most)
        return OCK_MISUSE(error,
                          "this sweep has %.0f cells and %zu methods, and the limit on their "
                          "product is %.0f; shorten the lists, or split the job",
                          cells, job->methods.count, most);
    if (rows * (double)job->replicates > most_replicate_rows)
        return OCK_MISUSE(error,
                          "this sweep makes %.0f fits (cells times methods times replicates), and "
                          "the limit is %.0f; lower --replicates, or split the job",
                          rows * (double)job->replicates, most_replicate_rows);
    return OCK_OK;
}

ock_status ock_sweep_list_cells(const ock_job *job, ock_arena *arena, ock_sweep *sweep,
                                size_t *impossible, ock_error *error)
{
    size_t lengths[AXES], count = 0;
    OCK_TRY(measure_axes(job, lengths, error));
    double product = 1;
    for (size_t axis = 0; axis < AXES; axis++)
        product *= (double)lengths[axis];
    OCK_TRY(check_size(job, product, error));
    const size_t combinations = (size_t)product;
    ock_sweep_cell *cells = OCK_NEW(arena, ock_sweep_cell, combinations);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t number = 0; number < combinations; number++) {
        const ock_sweep_cell *cell = &cells[count];
        OCK_TRY(cell_at(job, lengths, number, &cells[count], error));
        count += job->curve.count > 0 ? cell->p < cell->n : cell->nonzero <= cell->p;
    }
    if (count == 0)
        return OCK_MISUSE(error, "the sweep has no cell: %s",
                          job->curve.count > 0 ? "each of --degrees must be below --n"
                                               : "--nonzero must not exceed --p");
    *impossible = combinations - count;
    *sweep = (ock_sweep){.cell_count = count,
                         .method_count = job->methods.count,
                         .replicates = job->replicates,
                         .cells = cells,
                         .seed = job->seed};
    return OCK_OK;
}
