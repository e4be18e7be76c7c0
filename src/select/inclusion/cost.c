/* How long each route would take, and the choice among them. */
#include <math.h>

#include "base/random.h"
#include "base/util.h"
#include "select/inclusion/space.h"
#include "select/inclusion/tree.h"

static const double model_seconds = 1.5e-9, entry_seconds = 0.1e-9;
/* On one core, so that the route does not depend on the machine. */
static const double most_tree_seconds = 7 * 86400, most_bounded_seconds = 600;
enum { PROBES = 1 << 14 };

/* The cost of the tree if every node of a level were like the one on a random path (Knuth 1975).
 * Without a hierarchy that is exact. */
static double probe(const ock_model_tree *tree, ock_random *random)
{
    const uint64_t choices = ock_random_bits(random);
    uint64_t taken = 0;
    double nodes = 1, seconds = 0;
    for (size_t level = 0; level < tree->level_count; level++) {
        const ock_tree_level *here = &tree->levels[level];
        const double later = (double)(tree->free - here->first - here->width);
        if (later >= 2)
            seconds += nodes * (double)here->width * (later + 1) * (later + 4) * entry_seconds;
        if ((here->needs & ~taken) == 0) {
            nodes *= 2;
            taken |= choices & 1ULL << level;
        }
    }
    return seconds + nodes * model_seconds;
}

static double estimate_seconds(const ock_dataset *data, const size_t *widths, bool hierarchy)
{
    ock_model_tree tree = {0};
    ock_tree_order(data, widths, hierarchy, &tree);
    ock_random random = ock_random_stream(0, "inclusion probes", 0);
    const size_t probes = hierarchy ? PROBES : 1;
    double sum = 0;
    for (size_t i = 0; i < probes; i++)
        sum += probe(&tree, &random);
    return sum / (double)probes;
}

/* As if there were no hierarchy. */
static double bounded_seconds(const ock_sample *sample, size_t terms,
                              const ock_inclusion_settings *settings)
{
    const ock_dataset *data = sample->data;
    const double width = (double)data->column_count, row = (double)sample->count * width * 1e-9;
    const bool simple = !settings->hierarchy && data->column_count == data->term_count;
    const double each = simple ? 3e-9 : 2e-7;
    const double node = 1e-6 + (data->column_count > OCK_MOST_STORED_COLUMNS ? row : 0);
    double models = 1, seconds = settings->most_terms > 1 ? row * width / 30 : row;
    for (size_t size = 0; size < settings->most_terms && seconds <= most_bounded_seconds; size++) {
        seconds += models * node;
        models *= (double)(terms - size) / (double)(size + 1);
        seconds += models * each;
    }
    return seconds;
}

static double sampling_seconds(const ock_sample *sample)
{
    const double rows = (double)sample->count, width = (double)sample->data->column_count;
    const double correlations = rows * width * fmin(width, OCK_MOST_STORED_COLUMNS) / 3e10;
    return correlations +
           (sample->data->family->quadratic ? 0.5 + width * 5e-4 : rows * 3e-7 * (5e4 + 5 * width));
}

ock_status ock_inclusion_plan(const ock_sample *sample, const ock_inclusion_settings *settings,
                              ock_inclusion_route *route, double *seconds, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_dataset *data = sample->data;
    const bool *fixed = ock_tree_fixed_terms(data, settings->hierarchy, &arena);
    size_t *widths = OCK_NEW(&arena, size_t, data->term_count), terms = 0;
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t t = 0; t < data->term_count; t++) {
        widths[t] = fixed[t] ? 0 : data->terms[t].width;
        terms += widths[t] > 0;
    }
    const bool bounded = settings->most_terms < terms;
    *route = bounded ? OCK_SMALL_MODELS : OCK_ALL_MODELS;
    *seconds = bounded                    ? bounded_seconds(sample, terms, settings)
               : terms <= OCK_TREE_LEVELS ? estimate_seconds(data, widths, settings->hierarchy)
                                          : INFINITY;
    if (settings->sampled || !data->family->quadratic ||
        *seconds > (bounded ? most_bounded_seconds : most_tree_seconds)) {
        *route = OCK_SAMPLED_MODELS;
        *seconds = sampling_seconds(sample);
    }
    return OCK_OK;
}
