/* What a screen takes, from timings on one core. */
#include <math.h>

#include "engine/screen.h"
#include "engine/screen/responses.h"

/* The share of all pairs that is taken to lie in cis windows. */
static const double CIS_SHARE = 1e-3;

/* Seconds for each row of one column against a null model of its own. */
static double seconds_by_row(const ock_job *job, const ock_shape *shape, ock_family family,
                             bool has_few_events)
{
    const double order = (double)shape->kept_columns + 2;
    const double products = shape->packed ? 2e-10 + 4e-11 * order : 1.5e-9 + 8e-11 * order;
    const double whole_fit = 6e-8 + 8e-10 * order * order;
    if (job->robust || job->roles.cluster)
        return 2 * whole_fit;
    if (family->quadratic)
        return products;
    if (!family->binary)
        return whole_fit;
    /* With few events most rare columns separate, and but for variants that takes a whole fit. */
    const bool separates =
        has_few_events && (job->statistic == OCK_STATISTIC_WALD || !shape->packed);
    return products + 3e-9 + 3e-10 * order + (separates ? whole_fit / 2 : 0);
}

/* The same for all the responses. Linear ones that are complete share their null model. */
static double seconds_for_responses(const ock_job *job, const ock_shape *shape)
{
    const ock_responses *responses = shape->responses;
    if (!responses)
        return seconds_by_row(job, shape, shape->family, 10 * shape->rarer_rows < shape->rows);
    const ock_table *described = responses->table;
    double seconds = seconds_by_row(job, shape, OCK_GAUSSIAN, false);
    for (size_t row = 0, m = 0; row < described->rows; row++) {
        if (!ock_table_text(described, "family", row))
            continue;
        ock_family family = responses->coded[m++].family;
        const bool shares = family->quadratic && !job->robust && !job->roles.cluster &&
                            ock_table_number(described, "n", row) == (double)shape->rows;
        seconds +=
            shares ? 2e-11 : seconds_by_row(job, shape, family, true) + 5e-7 / (double)shape->rows;
    }
    return seconds;
}

ock_cost ock_screen_cost(const ock_job *job, const ock_shape *shape)
{
    const double rows = (double)shape->rows, columns = (double)shape->columns;
    const double responses = shape->responses ? (double)shape->responses->names.count : 1;
    const double share = ock_job_has_input(job, "response-positions") ? CIS_SHARE : 1;
    const double tests = columns * responses * share;
    const double reported = tests * (job->report_below > 0 ? job->report_below : 1);
    const double vectors = 6 * ((double)shape->kept_columns + 2) + 12 * shape->threads;
    return (ock_cost){
        .bytes = 100 * columns + (ock_screen_only_prints_tests(job) ? 90 : 260) * reported +
                 8 * rows * (vectors + 2 * responses) + fmin(40 * rows * responses, 6e8),
        .seconds = columns * (5e-7 + rows * (share < 1 ? 2e-9 : 0) +
                              rows * share * seconds_for_responses(job, shape)) +
                   2e-9 * tests + 5e-7 * reported,
        .plan = "blocks of columns as tasks, each set against the model of the kept terms",
        .caveat =
            shape->family->quadratic ? NULL : "strong effects and separated columns take longer",
        .remedy = "pass --report-below, or screen part of the columns at a time"};
}
