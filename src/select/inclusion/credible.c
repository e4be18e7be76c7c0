/* Credible sets, with the purity rule of Wang, Sarkar, Carbonetto and Stephens (2020). Correlated
 * terms that stand in for one signal are seldom in a model together, so their probabilities add. */
#include <math.h>

#include "base/sort.h"
#include "base/util.h"
#include "columns/view.h"
#include "select/inclusion/tree.h"

enum { MOST_CANDIDATES = 1000 };

static const double COVERAGE = 0.95, LEAST_CORRELATION = 0.5, LEAST_PROBABILITY = 1e-4;
/* A term that would take the sum past this is often in a model beside the others. */
static const double LARGEST_SUM = 1.05;

typedef struct {
    size_t count;
    ock_keyed *ranked; /* the likeliest terms, keyed by minus their probability */
    double *correlations;
    size_t *members;
} candidates;

static ock_status correlate(const ock_sample *sample, candidates *self, ock_arena *arena,
                            ock_error *error)
{
    ock_column_view view;
    OCK_TRY(ock_view_open(sample, 0, arena, &view, error));
    size_t *columns = OCK_NEW(arena, size_t, self->count);
    double *shares = OCK_NEW(arena, double, view.length);
    self->correlations = OCK_NEW(arena, double, self->count * self->count);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < sample->count; i++)
        shares[i] = ock_sample_weight(sample, i) / view.weight;
    for (size_t c = 0; c < self->count; c++)
        columns[c] = sample->data->terms[self->ranked[c].index].first;
    const ock_column_list list = {self->count, columns};
    ock_view_cross(&view, list, list, shares, self->correlations);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

/* Lists the set that `lead` heads. Returns its size, or 0 if it falls short. */
static size_t gather(const ock_dataset *data, const candidates *self, size_t lead,
                     const size_t *sets)
{
    size_t size = 1;
    double sum = -self->ranked[lead].key;
    self->members[0] = lead;
    const bool alone = data->terms[self->ranked[lead].index].width > 1;
    for (size_t c = lead + 1; !alone && c < self->count && sum < COVERAGE; c++) {
        const ock_keyed next = self->ranked[c];
        bool joins = !sets[next.index] && data->terms[next.index].width == 1 &&
                     sum - next.key <= LARGEST_SUM;
        for (size_t m = 0; joins && m < size; m++)
            joins =
                fabs(self->correlations[c * self->count + self->members[m]]) >= LEAST_CORRELATION;
        self->members[size] = c;
        size += joins;
        sum -= joins ? next.key : 0;
    }
    return sum >= COVERAGE ? size : 0;
}

ock_status ock_find_credible_sets(const ock_sample *sample, bool hierarchy,
                                  const double *probabilities, size_t *sets, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_dataset *data = sample->data;
    const bool *fixed = ock_tree_fixed_terms(data, hierarchy, &arena);
    candidates self = {.ranked = OCK_NEW(&arena, ock_keyed, data->term_count),
                       .members = OCK_NEW(&arena, size_t, data->term_count)};
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t t = 0; t < data->term_count; t++)
        if (!fixed[t] && probabilities[t] >= LEAST_PROBABILITY)
            self.ranked[self.count++] = (ock_keyed){-probabilities[t], t};
    ock_sort_keyed(self.count, self.ranked);
    self.count = ock_min(self.count, MOST_CANDIDATES);
    OCK_TRY(correlate(sample, &self, &arena, error));
    for (size_t lead = 0, found = 0; lead < self.count; lead++) {
        const size_t size = sets[self.ranked[lead].index] ? 0 : gather(data, &self, lead, sets);
        found += size > 0;
        for (size_t m = 0; m < size; m++)
            sets[self.ranked[self.members[m]].index] = found;
    }
    return OCK_OK;
}
