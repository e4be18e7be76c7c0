#include "engine/sweep/grid.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "data/design/words.h"
#include "engine/sweep/axes.h"
#include "study/sweep/slopes.h"

static const double most_cell_rows = 1e5, most_band_rows = 1e6, most_replicate_rows = 1e8;
static const double most_kept_values = 1e7, most_kept_columns = 1e4;

static ock_status find_pattern(const char *name, ock_pattern *pattern, ock_error *error)
{
    static const char choices[] =
        "spaced (1), first (2), decreasing (3), decaying (5), random or normal";
    const ock_names names = {OCK_PATTERNS, ock_pattern_names};
    const size_t found =
        ock_min(ock_names_find(names, name),
                ock_names_find((ock_names){OCK_FIXED_PATTERNS, ock_pattern_numbers}, name));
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
enum {
    FAMILY,
    ROWS,
    COLUMNS,
    NONZERO,
    SHARE, /* the prevalence or the censored share */
    BETA,
    LABELLED, /* those before the family's */
    RHO = LABELLED + OCK_FAMILY_AXIS,
    NOISE,
    AXES
};

static ock_status measure_axes(const ock_job *job, const ock_sweep_axes *axes, size_t *lengths,
                               ock_error *error)
{
    lengths[ROWS] = ock_max(1, job->n.count);
    lengths[COLUMNS] = ock_max(1, job->p.count + job->degrees.count);
    lengths[FAMILY] = axes->labels[OCK_FAMILY_AXIS].count;
    for (size_t k = 0; k < OCK_FAMILY_AXIS; k++)
        lengths[LABELLED + k] = ock_max(1, axes->labels[k].count);
    lengths[NONZERO] = ock_max(1, job->nonzero.count);
    lengths[SHARE] = ock_max(1, ock_max(job->prevalence.count, job->censoring.count));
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

static size_t count_at(ock_numbers list, size_t index)
{
    return list.count > 0 ? (size_t)item(list, index) : 0;
}

static size_t varying_columns(const ock_fixed_columns *fixed)
{
    size_t count = 0;
    for (size_t j = 0; j < fixed->p; j++)
        count += fixed->spreads[j] > 0;
    return count;
}

static ock_status check_cell(const ock_sweep_cell *cell, ock_error *error)
{
    if (cell->fixed && ock_draws_truth(cell) && cell->nonzero > varying_columns(cell->fixed))
        return OCK_MISUSE(
            error, "--nonzero asks for %zu true terms, but only %zu of the design's columns vary",
            cell->nonzero, varying_columns(cell->fixed));
    if (cell->block > 1 && 1 + (double)(cell->block - 1) * cell->rho <= 0)
        return OCK_MISUSE(
            error,
            "%zu columns cannot all have correlation %g with each other; --rho must be above %g",
            cell->block, cell->rho, -1 / (double)(cell->block - 1));
    if (cell->noise_law.kind == OCK_NOISE_HETEROSCEDASTIC && cell->curve.count > 0)
        return OCK_MISUSE(error, "--noise heteroscedastic does not go with --curve");
    return OCK_OK;
}

/* False where the place lies on an axis of another family, or beyond this one's values. */
static bool find_place(const ock_job *job, const ock_sweep_axes *axes, const size_t *lengths,
                       size_t number, size_t *at)
{
    for (size_t axis = AXES; axis-- > 0; number /= lengths[axis])
        at[axis] = number % lengths[axis];
    if (job->paired)
        at[COLUMNS] = at[NONZERO] = at[ROWS];
    ock_family family = axes->families[at[FAMILY]];
    const size_t shares = family->binary     ? job->prevalence.count
                          : family->survival ? job->censoring.count
                                             : 0;
    return at[SHARE] < ock_max(1, shares) &&
           (family->quadratic || at[LABELLED + OCK_NOISE_AXIS] == 0);
}

static double mean_at(const ock_job *job, ock_family family, size_t place)
{
    if (ock_draws_counts(family))
        return job->mean_count;
    return family->binary && job->prevalence.count > 0 ? item(job->prevalence, place) : 0.5;
}

static ock_status cell_at(const ock_job *job, const ock_sweep_axes *axes, const size_t *at,
                          ock_sweep_cell *cell, ock_error *error)
{
    ock_family family = axes->families[at[FAMILY]];
    const bool curve = job->curve.count > 0;
    const ock_fixed_columns *fixed = job->fixed_columns;
    *cell = (ock_sweep_cell){
        .family = family,
        .fixed = fixed,
        .n = fixed ? fixed->n : count_at(job->n, at[ROWS]),
        .p = fixed ? fixed->p : count_at(curve ? job->degrees : job->p, at[COLUMNS]),
        .nonzero = curve ? ock_true_degree(job->curve) : count_at(job->nonzero, at[NONZERO]),
        .rho = item(job->rho, at[RHO]),
        .snr = item(job->snr, at[NOISE]),
        .sigma = item(job->sigma, at[NOISE]),
        .curve = job->curve,
        .mean = mean_at(job, family, at[SHARE]),
        .censoring = family->survival ? item(job->censoring, at[SHARE]) : NAN,
        .theta = family->fit_theta ? job->theta : 0,
        .classes = family->by_class ? job->classes : 0};
    size_t places[OCK_LABELLED_AXES] = {[OCK_FAMILY_AXIS] = at[FAMILY]};
    memcpy(places, at + LABELLED, OCK_FAMILY_AXIS * sizeof *at);
    ock_sweep_place_cell(axes, places, cell);
    if (job->beta.count > 0)
        OCK_TRY(find_pattern(job->beta.items[at[BETA]], &cell->pattern, error));
    return check_cell(cell, error);
}

static size_t most_replicates(const ock_job *job)
{
    return job->target_se > 0 ? job->max_replicates : job->replicates;
}

static const char *option_of_most_replicates(const ock_job *job)
{
    return job->target_se > 0 ? "--max-replicates" : "--replicates";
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
    const double fits = rows * (double)most_replicates(job);
    if (fits > most_replicate_rows)
        return OCK_MISUSE(error,
                          "this sweep %s %.0f fits (cells times methods times replicates), and "
                          "the limit is %.0f; lower %s, or split the job",
                          job->target_se > 0 ? "may make" : "makes", fits, most_replicate_rows,
                          option_of_most_replicates(job));
    return OCK_OK;
}

static ock_status check_slope_tables(const ock_job *job, const ock_sweep *sweep, ock_error *error)
{
    const double rows = ock_slope_rows(sweep), estimates = rows * (double)sweep->most_replicates;
    const bool is_curve = job->curve.count > 0;
    if (job->keep_estimates && (is_curve || job->classes > 0))
        return OCK_MISUSE(error,
                          "--keep-estimates does not go with a curve or a multinomial response");
    if (job->keep_estimates && estimates > most_replicate_rows)
        return OCK_MISUSE(error,
                          "--keep-estimates would keep %.0f estimates, and the limit is %.0f; "
                          "lower %s, or split the job",
                          estimates, most_replicate_rows, option_of_most_replicates(job));
    if (job->table && strcmp(job->table, "estimates") == 0 && !job->keep_estimates)
        return OCK_MISUSE(error, "the table estimates needs --keep-estimates");
    if (job->table && strcmp(job->table, "slopes") == 0 && (is_curve || rows > OCK_MOST_SLOPE_ROWS))
        return OCK_MISUSE(error,
                          "the table slopes is made only without --curve, and up to %d rows (cells "
                          "times methods times columns)",
                          OCK_MOST_SLOPE_ROWS);
    return OCK_OK;
}

static ock_status check_kept_data(const ock_job *job, const ock_sweep *sweep, ock_error *error)
{
    double rows = 0, widest = 0;
    for (size_t c = 0; c < sweep->cell_count; c++) {
        rows += (double)sweep->cells[c].n;
        widest = fmax(widest, (double)sweep->cells[c].p);
    }
    if (job->keep_data > 0 &&
        (rows * fmax(1, widest) > most_kept_values || widest > most_kept_columns))
        return OCK_MISUSE(error,
                          "--keep-data would keep %.0f rows of %.0f columns, and the limit is %.0f "
                          "values and %.0f columns; list only the cell that you want",
                          rows, widest, most_kept_values, most_kept_columns);
    if (job->keep_data == 0 && job->table && strcmp(job->table, "data") == 0)
        return OCK_MISUSE(error, "the table data needs --keep-data");
    return OCK_OK;
}

/* The long tables take most of rank 0's time, so one that would be thrown away is not made. */
static bool is_seen(const ock_job *job, const char *table)
{
    return job->output || !job->prints_only || (job->table && strcmp(job->table, table) == 0);
}

ock_status ock_sweep_list_cells(const ock_job *job, ock_arena *arena, ock_sweep *sweep,
                                size_t *impossible, ock_error *error)
{
    size_t lengths[AXES], count = 0;
    ock_sweep_axes axes;
    OCK_TRY(ock_sweep_read_axes(job, arena, &axes, error));
    OCK_TRY(measure_axes(job, &axes, lengths, error));
    double product = 1;
    for (size_t axis = 0; axis < AXES; axis++)
        product *= (double)lengths[axis];
    OCK_TRY(check_size(job, product, error));
    const size_t combinations = (size_t)product;
    ock_sweep_cell *cells = OCK_NEW(arena, ock_sweep_cell, combinations);
    OCK_CHECK_MEMORY(arena, error);
    size_t listed = 0;
    for (size_t number = 0, at[AXES]; number < combinations; number++) {
        if (!find_place(job, &axes, lengths, number, at))
            continue;
        const ock_sweep_cell *cell = &cells[count];
        OCK_TRY(cell_at(job, &axes, at, &cells[count], error));
        listed++;
        count += job->curve.count > 0 ? cell->p < cell->n
                                      : ock_max(cell->nonzero, cell->coefficients.count) <= cell->p;
    }
    if (count == 0)
        return OCK_MISUSE(error, "the sweep has no cell: %s",
                          job->curve.count > 0 ? "each of --degrees must be below --n"
                                               : "--nonzero must not exceed --p");
    *impossible = listed - count;
    *sweep = (ock_sweep){.cell_count = count,
                         .method_count = job->methods.count,
                         .replicates = job->replicates,
                         .most_replicates = most_replicates(job),
                         .cells = cells,
                         .entries = job->methods.items,
                         .seed = job->seed,
                         .keeps_replicates = is_seen(job, "replicates") || job->target_se > 0,
                         .keeps_slopes = is_seen(job, "slopes"),
                         .keeps_estimates = job->keep_estimates && is_seen(job, "estimates"),
                         .kept_replicate = job->keep_data};
    memcpy(sweep->axis_labels, axes.labels, sizeof axes.labels);
    OCK_TRY(check_kept_data(job, sweep, error));
    return check_slope_tables(job, sweep, error);
}
