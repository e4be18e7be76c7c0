#include "data/count_table.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "base/sort.h"
#include "data/splits.h"

/* In a table each class has as many rows in a combination as any other, but for empty cells.
 * Sampled rows reach about a fifth by chance, and then also repeat a class within a combination. */
static const double LEAST_BALANCED_SHARE = 0.25, LEAST_WITH_REPEATS = 0.5;

static bool has_counts_of_classes(const ock_sample *sample)
{
    const ock_dataset *data = sample->data;
    if (!sample->weights || data->trials || data->bank || data->family->survival)
        return false;
    for (size_t i = 0; i < sample->count; i++)
        if (sample->weights[i] != floor(sample->weights[i]))
            return false;
    return ock_outcome_count(data) > 1;
}

/* The positions, with equal rows of predictors side by side. A key is a hash of 53 bits. */
static ock_keyed *sort_by_predictors(const ock_sample *sample, ock_arena *arena)
{
    ock_keyed *order = OCK_NEW(arena, ock_keyed, sample->count);
    double *scratch = OCK_NEW(arena, double, sample->count);
    if (arena->failed)
        return NULL;
    for (size_t j = 0; j < sample->data->column_count; j++) {
        const double *values = ock_sample_read(sample, j, 0, sample->count, scratch);
        for (size_t i = 0; i < sample->count; i++) {
            const double so_far[] = {order[i].key, values[i] + 0.0}; /* -0 becomes 0 */
            order[i].key = (double)(XXH3_64bits(so_far, sizeof so_far) >> 11);
        }
    }
    for (size_t i = 0; i < sample->count; i++)
        order[i].index = i;
    ock_sort_keyed(sample->count, order);
    return order;
}

/* Whether these rows hold several classes, and equally many rows of each. `tally` comes and goes
 * with a zero for each class. Sets *repeats if a class has several rows. */
static bool is_balanced(const ock_sample *sample, const ock_keyed *rows, size_t count,
                        size_t *tally, bool *repeats)
{
    size_t classes = 0, most = 0;
    for (size_t i = 0; i < count; i++) {
        size_t *own = &tally[ock_row_outcome(sample->data, ock_sample_row(sample, rows[i].index))];
        classes += *own == 0;
        most = ++*own > most ? *own : most;
    }
    memset(tally, 0, ock_outcome_count(sample->data) * sizeof *tally);
    *repeats |= most > 1;
    return classes > 1 && classes * most == count;
}

double ock_count_table_cases(const ock_sample *sample, ock_arena *arena)
{
    if (!has_counts_of_classes(sample))
        return 0;
    OCK_SCOPED(ock_arena, scratch);
    size_t *tally = OCK_NEW(&scratch, size_t, ock_outcome_count(sample->data));
    const ock_keyed *order = sort_by_predictors(sample, &scratch);
    arena->failed |= scratch.failed;
    size_t balanced = 0;
    bool repeats = false;
    for (size_t start = 0, end = 0; !arena->failed && start < sample->count; start = end) {
        while (end < sample->count && order[end].key == order[start].key)
            end++;
        balanced +=
            is_balanced(sample, order + start, end - start, tally, &repeats) ? end - start : 0;
    }
    const double cases = ock_sample_total_weight(sample), rows = (double)sample->count;
    const double least = repeats ? LEAST_WITH_REPEATS : LEAST_BALANCED_SHARE;
    return cases > rows && (double)balanced >= least * rows ? cases : 0;
}
