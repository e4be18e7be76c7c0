#include "study/sweep/target.h"

#include <math.h>

#include "base/util.h"

/* In each decade. A cell gets at most a third more replicates than it needs. */
static const size_t stops[] = {10, 12, 15, 20, 25, 30, 40, 50, 60, 80};

size_t ock_next_stop(const ock_sweep *sweep, size_t least)
{
    if (least <= sweep->replicates)
        return sweep->replicates;
    for (size_t scale = 1;; scale *= 10)
        for (size_t i = 0; i < OCK_COUNT(stops); i++)
            if (stops[i] * scale >= least)
                return ock_min(stops[i] * scale, sweep->most_replicates);
}

/* A share that has not varied yet, such as a coverage of 1, is only known to within one fit. */
bool ock_meets_target(const ock_sweep *sweep, const ock_table *cells, size_t cell)
{
    const ock_target *target = &sweep->target;
    for (size_t m = 0; target->se > 0 && m < sweep->method_count; m++) {
        const size_t row = cell * sweep->method_count + m;
        if (!isfinite(ock_table_number(cells, target->measure, row)))
            continue;
        const double least = target->is_share ? 1 / ock_table_number(cells, "replicates", row) : 0;
        if (!(ock_table_number(cells, target->measure_se, row) <= target->se) || least > target->se)
            return false;
    }
    return true;
}
