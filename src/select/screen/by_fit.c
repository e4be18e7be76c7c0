#include "select/screen/by_fit.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "model/dispersion.h"
#include "model/glm.h"
#include "model/least_squares.h"
#include "model/sandwich.h"
#include "prob/tails.h"
#include "select/screen/carriers.h"
#include "select/screen/score.h"

/* The dataset has the kept columns and then the term's, with a row for each of the null model's
 * positions. The sample has those where the term is present. */
typedef struct {
    const ock_reporter *reporter;
    const ock_null *null;
    size_t kept, width;
    ock_dataset data;
    ock_sample sample;
    ock_test joint;  /* used if the term has several coefficients */
    ock_test *parts; /* by column of the term */
    ock_path fits;
    ock_dispersion dispersion; /* 1 with infinite df, unless the counts are overdispersed */
    ock_arena arena;
} term_test;

static void term_test_free(term_test *self)
{
    ock_path_free(&self->fits);
    ock_arena_free(&self->arena);
}

static bool is_joint(const term_test *self)
{
    return self->width > 1 || self->data.classes > 0;
}

/* How many of the ascending columns are the term's. */
static size_t count_own(const term_test *self, const size_t *columns, size_t count)
{
    size_t own = 0;
    while (own < count && columns[count - 1 - own] >= self->kept)
        own++;
    return own;
}

/* Inverts the upper triangular `block`, which has the information about the term's `own`
 * coefficients as its square, and sets their standard errors. */
static void set_errors(term_test *self, const size_t *columns, size_t own, double *block,
                       size_t stride)
{
    const bool singular =
        LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)own, block, (int)stride) != 0;
    for (size_t a = 0; a < own; a++) {
        double se = singular ? NAN : 0;
        for (size_t b = a; b < own; b++)
            se = hypot(se, block[b * stride + a]);
        self->parts[columns[a] - self->kept].se = se;
    }
}

/* ---- Least squares: t and F ---- */

static ock_status test_linear(term_test *self, ock_error *error)
{
    ock_factor part;
    OCK_TRY(ock_factor_unaliased(&self->sample, NULL, self->data.column_count, 1, &self->arena,
                                 &part, error));
    const size_t own = count_own(self, part.columns, part.width), first = part.width - own;
    if (own == 0 || self->sample.count <= part.width + 1)
        return OCK_OK;
    const double *response = part.r + part.width * part.height;
    const double rest = fabs(response[part.width]);
    const double df = (double)(self->sample.count - part.width - 1);
    double explained = 0;
    for (size_t a = first; a < part.width; a++)
        explained = hypot(explained, response[a]);
    if (hypot(explained, rest) <= OCK_ALIASED)
        return OCK_OK;
    self->joint.df = (uint16_t)own;
    self->joint.statistic = pow(explained / rest, 2) * df / (double)own;
    if (is_joint(self))
        self->joint.log_p = ock_f_log_p(self->joint.statistic, (double)own, df);
    set_errors(self, part.columns + first, own, part.r + first * part.height + first, part.height);
    for (size_t a = first; a < part.width; a++) {
        ock_test *test = &self->parts[part.columns[a] - self->kept];
        const double unit = part.lengths[part.width] / part.lengths[a];
        test->estimate = 0;
        for (size_t b = a; b < part.width; b++)
            test->estimate += unit * part.r[b * part.height + a] * response[b];
        test->se *= unit * rest / sqrt(df);
        ock_apply_wald(test, df);
    }
    return OCK_OK;
}

/* ---- Other families: Wald's test, the score test and the likelihood ratio ---- */

typedef struct {
    bool one_class; /* there is nothing to test */
    bool split;     /* a threshold on the term's first column separates the classes */
} class_layout;

static class_layout lay_out_classes(const term_test *self)
{
    const double *values = self->data.columns[self->kept].values;
    double least[2] = {INFINITY, INFINITY}, most[2] = {-INFINITY, -INFINITY};
    for (size_t i = 0; i < self->sample.count; i++) {
        const size_t row = ock_sample_row(&self->sample, i), event = self->data.response[row] != 0;
        least[event] = values[row] < least[event] ? values[row] : least[event];
        most[event] = values[row] > most[event] ? values[row] : most[event];
    }
    return (class_layout){least[0] > most[0] || least[1] > most[1],
                          most[0] <= least[1] || most[1] <= least[0]};
}

/* The null model plus a slope for a rare column, which saves about half of the iterations. */
static ock_status add_start(const term_test *self, const ock_carriers *carriers, ock_path *path,
                            ock_error *error)
{
    const ock_model *kept = self->null->fit.models;
    ock_model *start = ock_path_add(path, kept->size + 1, 0);
    if (!start)
        return OCK_NO_MEMORY(error);
    memcpy(start->columns, kept->columns, kept->size * sizeof *kept->columns);
    memcpy(start->slopes, kept->slopes, kept->size * sizeof *kept->slopes);
    double se = 0, excess = 0;
    const double slope = ock_carriers_slope(self->null, carriers, &se);
    for (size_t c = 0; c < carriers->count; c++)
        excess +=
            ock_sample_weight(&self->null->sample, carriers->positions[c]) * carriers->excesses[c];
    start->columns[kept->size] = self->kept;
    start->slopes[kept->size] = slope;
    start->level = kept->level + slope * excess / ock_sample_total_weight(&self->sample);
    start->flags = kept->flags;
    return OCK_OK;
}

static ock_status find_dispersion(term_test *self, ock_error *error)
{
    if (!self->data.family->can_overdisperse || self->null->plan->fixed_dispersion)
        return OCK_OK;
    ock_dispersion found;
    OCK_TRY(ock_dispersion_of(self->fits.models, &self->sample, &found, error));
    self->dispersion = ock_is_overdispersed(found) ? found : self->dispersion;
    return OCK_OK;
}

/* The statistic becomes F if a variance was estimated, on `residual_df`. */
static void set_joint(term_test *self, double chi_squared, size_t df, double residual_df)
{
    self->joint.df = (uint16_t)df;
    self->joint.statistic = isinf(residual_df) ? chi_squared : chi_squared / (double)df;
    self->joint.log_p = isinf(residual_df)
                            ? ock_chi_squared_log_p(chi_squared, (double)df)
                            : ock_f_log_p(self->joint.statistic, (double)df, residual_df);
}

/* Sets the joint test from the last fit. */
static ock_status compare_likelihoods(term_test *self, ock_error *error)
{
    const ock_model *full = &self->fits.models[self->fits.count - 1];
    const ock_model *null = self->null->fit.models;
    const size_t own = count_own(self, full->columns, full->size);
    OCK_SCOPED(ock_path, refit);
    if (self->sample.count < self->data.rows) {
        const ock_glm_options options = {.start = null};
        OCK_TRY(ock_glm_fit(&self->sample, NULL, self->kept, options, 0, &refit, error));
        null = refit.models;
    }
    if (own == 0 || (full->flags | null->flags) & OCK_UNCONVERGED)
        return OCK_OK;
    const size_t df = own * (self->data.classes > 0 ? self->data.classes - 1 : 1);
    const double gain = fmax(null->loss - full->loss, 0);
    set_joint(self, gain / self->dispersion.estimate, df, self->dispersion.df);
    return OCK_OK;
}

/* Sets the parts from the last fit. */
static void read_estimates(term_test *self, const ock_glm_options *options)
{
    const ock_model *model = &self->fits.models[self->fits.count - 1];
    const size_t own = count_own(self, model->columns, model->size), first = model->size - own;
    const size_t order = model->size + 1;
    if (own == 0 || model->flags & OCK_UNCONVERGED)
        return;
    set_errors(self, model->columns + first, own,
               options->information + (first + 1) * order + first + 1, order);
    for (size_t a = first; a < model->size; a++) {
        ock_test *test = &self->parts[model->columns[a] - self->kept];
        test->estimate = model->slopes[a];
        test->se *= sqrt(self->dispersion.estimate);
        test->flags |= options->firth ? OCK_TEST_FIRTH : 0;
        ock_apply_wald(test, self->dispersion.df);
    }
}

/* `is_separated` spares a single column the fit that would find that out. */
static ock_status test_by_likelihood(term_test *self, const ock_model *start, bool is_separated,
                                     ock_error *error)
{
    const size_t count = self->data.column_count;
    ock_glm_options options = {.start = start};
    if (self->data.classes == 0)
        options.information = OCK_NEW(&self->arena, double, (count + 1) * (count + 1));
    OCK_CHECK_MEMORY(&self->arena, error);
    if (is_joint(self) || !is_separated) {
        OCK_TRY(ock_glm_fit(&self->sample, NULL, count, options, 0, &self->fits, error));
        is_separated = self->fits.models->flags != 0;
        OCK_TRY(find_dispersion(self, error));
        if (is_joint(self))
            OCK_TRY(compare_likelihoods(self, error));
    }
    if (self->data.classes > 0 ||
        (is_joint(self) && !ock_wants_estimate(self->reporter, self->joint.log_p)))
        return OCK_OK;
    options.firth = is_separated;
    if (options.firth)
        OCK_TRY(ock_glm_fit(&self->sample, NULL, count, options, 1, &self->fits, error));
    read_estimates(self, &options);
    return OCK_OK;
}

static ock_status test_binary(term_test *self, ock_error *error)
{
    const ock_null *null = self->null;
    const class_layout classes = lay_out_classes(self);
    if (classes.one_class)
        return OCK_OK;
    if (is_joint(self))
        return test_by_likelihood(self, null->fit.models, false, error);
    if (ock_null_tests_by_score(null))
        OCK_TRY(ock_score_test(null, &self->sample, self->parts, error));
    if (!isnan(self->parts->log_p) && !ock_wants_estimate(self->reporter, self->parts->log_p))
        return OCK_OK;
    ock_carriers carriers = ock_carriers_make(null, &self->arena);
    OCK_CHECK_MEMORY(&self->arena, error);
    ock_carriers_find(null, self->data.columns[self->kept].values, &carriers);
    if (!isnan(self->parts->log_p) && ock_estimate_by_carriers(null, &carriers, self->parts))
        return OCK_OK;
    OCK_SCOPED(ock_path, start);
    if (carriers.count > 0)
        OCK_TRY(add_start(self, &carriers, &start, error));
    return test_by_likelihood(self, carriers.count > 0 ? start.models : null->fit.models,
                              classes.split || null->fit.models->flags & OCK_SEPARATED, error);
}

/* ---- Sandwich standard errors ---- */

static ock_status find_clusters(term_test *self, ock_clusters *clusters, ock_error *error)
{
    const ock_null *null = self->null;
    if (!null->plan->clusters)
        return OCK_OK;
    double *ids = OCK_NEW(&self->arena, double, null->sample.count);
    size_t *cluster_of = OCK_NEW(&self->arena, size_t, self->sample.count);
    OCK_CHECK_MEMORY(&self->arena, error);
    for (size_t i = 0; i < null->sample.count; i++)
        ids[i] = null->plan->clusters[ock_sample_row(&null->sample, i)];
    clusters->of = cluster_of;
    return ock_number_clusters(&self->sample, ids, cluster_of, &clusters->count, error);
}

static ock_status apply_covariance(term_test *self, const ock_covariance *covariance,
                                   ock_error *error)
{
    const ock_model *model = self->fits.models;
    const size_t own = count_own(self, model->columns, model->size), first = model->size - own;
    const size_t df = own * (ock_max(model->classes, 2) - 1);
    size_t *places = OCK_NEW(&self->arena, size_t, df);
    double *estimates = OCK_NEW(&self->arena, double, df), statistic = NAN;
    OCK_CHECK_MEMORY(&self->arena, error);
    for (size_t i = 0; i < df; i++) {
        places[i] = i / own * (model->size + 1) + 1 + first + i % own;
        estimates[i] = ock_model_of_class(model, i / own + 1).slopes[first + i % own];
    }
    OCK_TRY(ock_wald_statistic(covariance, places, estimates, df, &statistic, error));
    set_joint(self, statistic, df, covariance->df);
    for (size_t i = 0; model->classes == 0 && i < own; i++) {
        ock_test *test = &self->parts[model->columns[first + i] - self->kept];
        OCK_TRY(ock_wald_statistic(covariance, &places[i], &(double){1}, 1, &statistic, error));
        test->estimate = estimates[i];
        test->se = 1 / sqrt(statistic);
        ock_apply_wald(test, covariance->df);
    }
    return OCK_OK;
}

/* A separated fit has no sandwich, and is not tested. */
static ock_status test_by_sandwich(term_test *self, ock_error *error)
{
    const size_t count = self->data.column_count;
    const size_t order = (count + 1) * (ock_max(self->data.classes, 2) - 1);
    const ock_glm_options options = {.start = self->null->fit.models,
                                     .information = OCK_NEW(&self->arena, double, order *order)};
    OCK_CHECK_MEMORY(&self->arena, error);
    OCK_TRY(ock_glm_fit(&self->sample, NULL, count, options, 0, &self->fits, error));
    const ock_model *model = self->fits.models;
    ock_clusters clusters = {0};
    OCK_TRY(find_clusters(self, &clusters, error));
    if (model->flags || count_own(self, model->columns, model->size) == 0 || clusters.count == 1)
        return OCK_OK;
    ock_covariance covariance;
    OCK_TRY(ock_sandwich_of(&self->sample, model, options.information, clusters, &self->arena,
                            &covariance, error));
    return apply_covariance(self, &covariance, error);
}

/* ---- Any family ---- */

static ock_status gather(term_test *self, size_t response, size_t first, ock_error *error)
{
    const ock_null *null = self->null;
    const size_t n = null->sample.count;
    ock_column *columns = OCK_NEW(&self->arena, ock_column, self->kept + self->width);
    double *values = OCK_NEW(&self->arena, double, n *(self->width + 1));
    uint32_t *present = OCK_NEW(&self->arena, uint32_t, n);
    OCK_CHECK_MEMORY(&self->arena, error);
    for (size_t j = 0; j < self->kept; j++)
        columns[j] = null->kept.columns[j];
    for (size_t i = 0; i < n; i++) {
        values[i] = ock_null_response(null, response)->values[ock_sample_row(&null->sample, i)];
        present[i] = 1;
    }
    for (size_t j = 0; j < self->width; j++) {
        const double *read = ock_sample_read(&null->sample, first + j, 0, n, values + (j + 1) * n);
        columns[self->kept + j].values = read;
        for (size_t i = 0; i < n; i++)
            present[i] &= !isnan(read[i]);
    }
    self->data = null->kept;
    self->data.column_count += self->width;
    self->data.columns = columns;
    self->data.response = values;
    const ock_sample all = {.data = &self->data, .count = n, .weights = null->sample.weights};
    return ock_sample_take(&all, present, &self->arena, &self->sample, error);
}

static ock_status begin(term_test *self, size_t response, size_t first, ock_error *error)
{
    const ock_dataset *data = self->null->sample.data;
    self->dispersion = (ock_dispersion){.estimate = 1, .df = INFINITY};
    self->kept = self->null->kept.column_count;
    self->width = data->terms[data->columns[first].term].width;
    self->parts = OCK_NEW(&self->arena, ock_test, self->width);
    OCK_TRY(gather(self, response, first, error));
    ock_test blank = ock_blank_test(self->null, response, first);
    blank.rows = (uint32_t)self->sample.count;
    if (ock_null_is_variant(self->null, first)) {
        blank.alleles = 0;
        for (size_t i = 0; i < self->sample.count; i++)
            blank.alleles +=
                self->data.columns[self->kept].values[ock_sample_row(&self->sample, i)];
    }
    self->joint = blank;
    self->joint.flags = OCK_TEST_JOINT;
    blank.flags = is_joint(self) ? OCK_TEST_PART : 0;
    for (size_t j = 0; j < self->width; j++, blank.column++)
        self->parts[j] = blank;
    return OCK_OK;
}

/* The parts are reported with their joint test, whatever their own p-values. */
static void report(const term_test *self)
{
    ock_report_test(self->reporter, is_joint(self) ? &self->joint : self->parts);
    const bool is_reported =
        isinf(self->reporter->log_limit) || self->joint.log_p <= self->reporter->log_limit;
    if (self->width > 1 && self->data.classes == 0 && is_reported)
        ock_buffer_put(self->reporter->reported, self->parts, self->width * sizeof *self->parts);
}

ock_status ock_test_by_fit(const ock_reporter *reporter, size_t response, size_t column,
                           ock_error *error)
{
    OCK_SCOPED(term_test, self);
    self.reporter = reporter;
    self.null = reporter->null;
    OCK_TRY(begin(&self, response, column, error));
    const ock_family family = self.data.family;
    if (self.sample.count >= 2)
        OCK_TRY(self.null->plan->robust ? test_by_sandwich(&self, error)
                : family->quadratic     ? test_linear(&self, error)
                : family->binary        ? test_binary(&self, error)
                                 : test_by_likelihood(&self, self.null->fit.models, false, error));
    report(&self);
    return OCK_OK;
}
