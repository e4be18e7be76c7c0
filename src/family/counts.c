#include "family/counts.h"

#include <math.h>

#include "prob/tails.h"

const char *ock_check_count(double response)
{
    return response >= 0 && response == floor(response) ? NULL : "a count: 0, 1, 2...";
}

void ock_log_rate(const ock_targets *targets, double *level)
{
    double largest = targets->offset ? -INFINITY : 0, events = 0, exposure = 0;
    for (size_t i = 0; targets->offset && i < targets->rows; i++)
        largest = fmax(largest, targets->offset[i]);
    for (size_t i = 0; i < targets->rows; i++) {
        const double weight = ock_target_weight(targets, i);
        events += weight * targets->response[i];
        exposure += targets->offset ? weight * exp(targets->offset[i] - largest) : weight;
    }
    *level = (events > 0 ? log(events / exposure) : 0) - largest;
}

double ock_draw_count(double linear, double theta, double uniform)
{
    return ock_count_quantile(uniform, fmin(exp(linear), 1e9), theta);
}
