#include "select/screen/reporter.h"

#include <math.h>

#include "prob/tails.h"

ock_test ock_blank_test(const ock_null *null, size_t response, size_t column)
{
    return (ock_test){NAN,
                      NAN,
                      NAN,
                      NAN,
                      NAN,
                      .column = (uint32_t)column,
                      .response = (uint32_t)null->responses[response],
                      .rows = (uint32_t)null->sample.count,
                      .df = 1};
}

void ock_apply_wald(ock_test *test, double df)
{
    if (!isnan(test->log_p))
        return;
    test->statistic = test->estimate / test->se;
    test->log_p = isinf(df) ? ock_normal_log_p(test->statistic) : ock_t_log_p(test->statistic, df);
}

void ock_report_test(const ock_reporter *reporter, const ock_test *test)
{
    const bool reports_all = isinf(reporter->log_limit), is_tested = !isnan(test->log_p);
    if (reports_all || test->log_p <= reporter->log_limit)
        OCK_PUT(reporter->reported, *test);
    reporter->counts->tested += is_tested;
    reporter->counts->untested += !is_tested;
    if (is_tested && !reports_all) {
        const double bin = ock_normal_deviate(test->log_p) * OCK_BINS_PER_UNIT;
        reporter->counts->by_deviate[(size_t)fmin(bin, OCK_DEVIATE_BINS - 1)]++;
    }
}
