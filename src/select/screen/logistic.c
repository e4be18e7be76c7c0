/* The projection gives the score test at once. An estimate takes iterations, so it is made only
 * for a test that is reported. */
#include "select/screen/logistic.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "prob/tails.h"
#include "select/screen/by_fit.h"
#include "select/screen/refine.h"
#include "select/screen/score.h"

struct ock_logistic_tester {
    const ock_reporter *reporter;
    const ock_null *null;
    ock_refiner *refiner;
    ock_targets targets;
    double *values, *adjusted, *regression;
};

ock_logistic_tester *ock_logistic_tester_new(const ock_reporter *reporter, ock_arena *arena)
{
    const ock_null *null = reporter->null;
    const ock_sample kept = ock_null_kept(null);
    ock_logistic_tester *self = OCK_NEW(arena, ock_logistic_tester, 1);
    if (self)
        *self = (ock_logistic_tester){.reporter = reporter,
                                      .null = null,
                                      .refiner = ock_refiner_new(reporter, arena),
                                      .targets = ock_sample_targets(&kept, arena),
                                      .values = OCK_NEW(arena, double, kept.count),
                                      .adjusted = OCK_NEW(arena, double, kept.count),
                                      .regression = OCK_NEW(arena, double, null->basis->order)};
    return self;
}

/* The mean square change in the null model's log odds that the column's missing rows call for. */
static double drift(const ock_basis *basis, const ock_projection *given)
{
    double sum = 0;
    for (size_t j = 0; j < basis->order; j++)
        sum += pow(given->factor[j * basis->width + basis->order], 2);
    return sum / given->moments.weight;
}

static ock_status test_score(ock_logistic_tester *self, const ock_projection *given, ock_test *test,
                             ock_error *error)
{
    const ock_null *null = self->null;
    const ock_basis *basis = null->basis;
    const size_t n = null->sample.count;
    test->statistic = given->score / sqrt(given->squares);
    test->log_p = ock_normal_log_p(test->statistic);
    if (fabs(test->statistic) < OCK_NORMAL_SCORES)
        return OCK_OK;
    const double *values = ock_sample_read(&null->sample, test->column, 0, n, self->values);
    memcpy(self->regression, given->along, basis->order * sizeof(double));
    OCK_ISA_PICK(ock_downdate)
        ->backward(basis->width, basis->order, given->factor, self->regression);
    OCK_ISA_PICK(ock_columns)->standardise(n, values, given->moments.mean, 1, NULL, self->adjusted);
    cblas_dgemv(CblasColMajor, CblasNoTrans, (int)n, (int)basis->order, -1, basis->columns, (int)n,
                self->regression, 1, 1, self->adjusted, 1);
    for (size_t i = 0; given->missing_count > 0 && i < n; i++)
        self->adjusted[i] = isnan(values[i]) ? 0 : self->adjusted[i];
    const ock_score_data data = {null->kept.family, self->targets, null->linear, values,
                                 self->adjusted};
    return ock_saddlepoint_test(&data, test, error);
}

ock_status ock_test_logistic(ock_logistic_tester *tester, const ock_projection *projection,
                             ock_error *error)
{
    const ock_null *null = tester->null;
    ock_test test = projection->blank;
    const bool by_score = ock_null_tests_by_score(null);
    if (by_score && drift(null->basis, projection) > OCK_MOST_DRIFT)
        return ock_test_by_fit(tester->reporter, 0, test.column, error);
    if (by_score)
        OCK_TRY(test_score(tester, projection, &test, error));
    const bool is_wanted = !by_score || ock_wants_estimate(tester->reporter, test.log_p);
    if (is_wanted && !ock_estimate_by_counts(null, &test))
        return ock_refiner_add(tester->refiner, projection, &test, error);
    ock_apply_wald(&test, INFINITY);
    ock_report_test(tester->reporter, &test);
    return OCK_OK;
}

ock_status ock_logistic_tester_finish(ock_logistic_tester *tester, ock_error *error)
{
    return ock_refiner_finish(tester->refiner, error);
}
