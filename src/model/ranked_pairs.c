#include "model/ranked_pairs.h"

#include <math.h>

#include "base/sort.h"
#include "family/survival_order.h"

/* The rows that a sweep through time has passed, in a Fenwick (1994) tree over the risks' ranks. */
typedef struct {
    const ock_targets *times;
    const size_t *order, *ranks; /* the ranks count from 1 */
    double *tree;
    double *agreeing, *comparable; /* by row: the weight of its partners */
} pairs;

static double weight_up_to(const pairs *self, size_t rank)
{
    double sum = 0;
    for (; rank > 0; rank &= rank - 1)
        sum += self->tree[rank];
    return sum;
}

static void pass(const pairs *self, size_t row)
{
    for (size_t rank = self->ranks[row]; rank <= self->times->rows; rank += rank & -rank)
        self->tree[rank] += ock_target_weight(self->times, row);
}

static void forget(const pairs *self, size_t row)
{
    for (size_t rank = self->ranks[row]; rank <= self->times->rows; rank += rank & -rank)
        self->tree[rank] = 0;
}

static void pair_with_passed(const pairs *self, size_t row, bool fails_first)
{
    const double all = weight_up_to(self, self->times->rows);
    const double lower =
        (weight_up_to(self, self->ranks[row] - 1) + weight_up_to(self, self->ranks[row])) / 2;
    self->agreeing[row] += fails_first ? lower : all - lower;
    self->comparable[row] += all;
}

/* Forwards, each row meets the events before it; backwards, each event meets the rows after it.
 * Events of one time do not meet. */
static void sweep(const pairs *self, const size_t *rows, size_t count, bool backwards)
{
    const ock_targets *times = self->times;
    const ptrdiff_t step = backwards ? -1 : 1;
    rows += backwards ? count - 1 : 0;
    for (size_t done = 0, end = 0; done < count; done = end) {
        const size_t lead = rows[step * (ptrdiff_t)done];
        const bool event = ock_is_event(times, lead);
        for (; end < count; end++) {
            const size_t row = rows[step * (ptrdiff_t)end];
            if (times->response[row] != times->response[lead] || ock_is_event(times, row) != event)
                break;
            if (event || !backwards)
                pair_with_passed(self, row, backwards);
        }
        for (size_t at = done; (event || backwards) && at < end; at++)
            pass(self, rows[step * (ptrdiff_t)at]);
    }
    for (size_t at = 0; at < count; at++)
        forget(self, rows[step * (ptrdiff_t)at]);
}

ock_status ock_concordant_share(const ock_targets *times, const double *risks, double *share,
                                double *influences, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t rows = times->rows;
    ock_keyed *by_risk = OCK_NEW(&arena, ock_keyed, rows);
    size_t *ranks = OCK_NEW(&arena, size_t, rows);
    const pairs self = {times,
                        ock_survival_order(times, &arena),
                        ranks,
                        OCK_NEW(&arena, double, rows + 1),
                        OCK_NEW(&arena, double, rows),
                        OCK_NEW(&arena, double, rows)};
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t i = 0; i < rows; i++)
        by_risk[i] = (ock_keyed){risks[i], i};
    ock_sort_keyed(rows, by_risk);
    for (size_t i = 0, rank = 0; i < rows; i++)
        ranks[by_risk[i].index] = rank += i == 0 || by_risk[i].key != by_risk[i - 1].key;
    for (size_t first = 0, end = 1; end <= rows; end++)
        if (end == rows ||
            (times->strata && times->strata[self.order[end]] != times->strata[self.order[first]])) {
            sweep(&self, self.order + first, end - first, false);
            sweep(&self, self.order + first, end - first, true);
            first = end;
        }
    double agreeing = 0, comparable = 0;
    for (size_t i = 0; i < rows; i++) {
        agreeing += ock_target_weight(times, i) * self.agreeing[i] / 2;
        comparable += ock_target_weight(times, i) * self.comparable[i] / 2;
    }
    *share = comparable > 0 ? agreeing / comparable : NAN;
    for (size_t i = 0; i < rows; i++)
        influences[i] = ock_target_weight(times, i) *
                        (self.agreeing[i] - *share * self.comparable[i]) / comparable;
    return OCK_OK;
}
