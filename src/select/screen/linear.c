/* Where only small p-values are reported, most tests end at their correlation, which may even be
 * rough: they are counted, and only those that could be reported are worked out in full. */
#include "select/screen/linear.h"

#include <cblas.h>
#include <math.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "kernel/t_tails.h"
#include "prob/tails.h"
#include "select/screen/by_fit.h"

/* With fewer degrees of freedom, a correlation does not give its normal deviate closely enough. */
enum { FEWEST_DF_TO_SIFT = 30 };
/* Tests wait until there are this many, to get their p-values together. */
enum { BATCH = 64 };

struct ock_linear_tester {
    const ock_reporter *reporter;
    const ock_null *null;
    double least_deviate; /* of a test that is reported; 0 if all are worked out */
    /* By response, for the column in hand. Its score is its product with the residual plus the
     * correction for its missing rows, and the RSS is the null model's on its complete rows. */
    double *corrections, *rss;
    bool is_complete; /* so they are 0 and 1 */
    uint32_t *bins;
    double *scratch;
    size_t waiting;
    ock_test tests[BATCH];
    double t[BATCH], df[BATCH], log_p[BATCH];
};

ock_linear_tester *ock_linear_tester_new(const ock_reporter *reporter, ock_arena *arena)
{
    const ock_null *null = reporter->null;
    const size_t padded = null->basis->residuals.width;
    ock_linear_tester *self = OCK_NEW(arena, ock_linear_tester, 1);
    if (!self)
        return NULL;
    *self = (ock_linear_tester){.reporter = reporter,
                                .null = null,
                                .corrections = OCK_NEW(arena, double, padded),
                                .rss = OCK_NEW(arena, double, padded),
                                .bins = OCK_NEW(arena, uint32_t, padded),
                                .scratch =
                                    OCK_NEW(arena, double, null->basis->width *OCK_RESPONSE_LANES)};
    if (!isinf(reporter->log_limit) && ock_fast_path("screen.sift"))
        self->least_deviate = ock_normal_deviate(reporter->log_limit);
    return self;
}

/* Sets the corrections and the RSS of at least `count` responses from `first`. */
static void remove_missing(ock_linear_tester *self, const ock_projection *given, size_t first,
                           size_t count)
{
    const ock_basis *basis = self->null->basis;
    if (given->missing_count == 0) {
        for (size_t m = 0; !self->is_complete && m < self->null->response_count; m++) {
            self->corrections[m] = 0;
            self->rss[m] = 1;
        }
        self->is_complete = true;
        return;
    }
    const ock_removal removal = {.width = basis->width,
                                 .order = basis->order,
                                 .basis = basis->rooted,
                                 .residuals = basis->residuals,
                                 .rows = given->missing,
                                 .row_count = given->missing_count,
                                 .factor = given->factor,
                                 .along = given->along,
                                 .mean = given->moments.mean - given->origin};
    const size_t lanes = OCK_RESPONSE_LANES;
    for (size_t m = first / lanes * lanes; m < first + count; m += lanes)
        OCK_ISA_PICK(ock_downdate)
            ->remove_from_responses(&removal, m, self->scratch, self->corrections + m,
                                    self->rss + m);
    self->is_complete = false;
}

static double exact_product(const ock_basis *basis, const ock_projection *given, size_t response)
{
    const size_t index = basis->order - 1 + response, n = basis->working.count;
    return index < basis->product_count
               ? given->sums[index]
               : cblas_ddot((int)n, given->centred, 1, basis->weighted + index * n, 1);
}

void ock_linear_tester_flush(ock_linear_tester *tester)
{
    (*OCK_ISA_PICK(ock_t_tails))(tester->waiting, tester->t, tester->df, tester->log_p);
    for (size_t i = 0; i < tester->waiting; i++) {
        const double log_p = tester->log_p[i];
        tester->tests[i].log_p = isnan(log_p) ? ock_t_log_p(tester->t[i], tester->df[i]) : log_p;
    }
    ock_report_tests(tester->reporter, tester->tests, tester->waiting);
    tester->waiting = 0;
}

static ock_status finish(ock_linear_tester *self, const ock_projection *given, size_t response,
                         double df, ock_error *error)
{
    const ock_basis *basis = self->null->basis;
    const double score = exact_product(basis, given, response) + self->corrections[response];
    const double slope = score / given->squares, rss = self->rss[response] - slope * score;
    const double length = basis->lengths[response];
    if (!(rss > OCK_LEAST_SHARE) || df < 1 || length == 0) {
        ock_linear_tester_flush(self);
        return ock_test_by_fit(self->reporter, response, given->blank.column, error);
    }
    const double se = sqrt(rss / (df * given->squares));
    ock_test *test = &self->tests[self->waiting];
    *test = given->blank;
    test->response = (uint32_t)self->null->responses[response];
    test->estimate = slope * length;
    test->se = se * length;
    test->statistic = self->t[self->waiting] = slope / se;
    self->df[self->waiting] = df;
    if (++self->waiting == BATCH)
        ock_linear_tester_flush(self);
    return OCK_OK;
}

/* A t statistic must be at least the normal deviate of its p-value. */
static ock_status sift(ock_linear_tester *self, const ock_projection *given, double df,
                       ock_error *error)
{
    const ock_basis *basis = self->null->basis;
    const size_t count = self->null->response_count;
    const double length = sqrt(given->moments.squares), deviate = self->least_deviate;
    const ock_sifting sifting = {
        .products = given->rough_sums ? given->rough_sums : given->sums + basis->order - 1,
        .unit = given->rough_sums ? length : 1,
        .error = length * (given->rough_sums ? ock_sieve_error(basis->working.count) : 0),
        .corrections = self->corrections,
        .rss = self->rss,
        .squares = given->squares,
        .least_rss = OCK_LEAST_SHARE,
        .least_correlation = deviate / sqrt(df + deviate * deviate),
        .df = df,
        .bins_per_unit = OCK_BINS_PER_UNIT,
        .last_bin = OCK_DEVIATE_BINS - 1};
    OCK_ISA_PICK(ock_sieve)->sift(count, &sifting, self->bins);
    uint64_t *by_deviate = self->reporter->counts->by_deviate;
    size_t counted = count;
    for (size_t m = 0; m < count; m++) {
        if (self->bins[m] != OCK_SIEVE_PASSED && basis->lengths[m] > 0) {
            by_deviate[self->bins[m]]++;
            continue;
        }
        counted--;
        OCK_TRY(finish(self, given, m, df, error));
    }
    self->reporter->counts->tested += counted;
    return OCK_OK;
}

ock_status ock_test_linear(ock_linear_tester *tester, const ock_projection *projection,
                           ock_error *error)
{
    const ock_null *null = tester->null;
    const double df = (double)projection->blank.rows - (double)null->basis->order - 1;
    if (null->plan->positions) {
        const size_t *nearby = tester->reporter->nearby;
        for (const size_t *m = nearby; m != nearby + tester->reporter->nearby_count; m++)
            if (ock_null_is_in_window(null, *m, projection->blank.column)) {
                remove_missing(tester, projection, *m, 1);
                OCK_TRY(finish(tester, projection, *m, df, error));
            }
        return OCK_OK;
    }
    remove_missing(tester, projection, 0, null->response_count);
    if (tester->least_deviate > 0 && df >= FEWEST_DF_TO_SIFT)
        return sift(tester, projection, df, error);
    for (size_t m = 0; m < null->response_count; m++)
        OCK_TRY(finish(tester, projection, m, df, error));
    return OCK_OK;
}
