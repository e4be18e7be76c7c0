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
    ock_report_tests(reporter, test, 1);
}

void ock_report_tests(const ock_reporter *reporter, const ock_test *tests, size_t count)
{
    const bool reports_all = isinf(reporter->log_limit);
    size_t tested = 0;
    for (const ock_test *test = tests; test != tests + count; test++) {
        tested += !isnan(test->log_p);
        if (reports_all || isnan(test->log_p))
            continue;
        const double bin = ock_normal_deviate(test->log_p) * OCK_BINS_PER_UNIT;
        reporter->counts->by_deviate[(size_t)fmin(bin, OCK_DEVIATE_BINS - 1)]++;
        if (test->log_p <= reporter->log_limit)
            OCK_PUT(reporter->reported, *test);
    }
    if (reports_all)
        ock_buffer_put(reporter->reported, tests, count * sizeof *tests);
    reporter->counts->tested += tested;
    reporter->counts->untested += count - tested;
}
