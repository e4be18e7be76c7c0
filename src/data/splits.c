#include "data/splits.h"

#include <math.h>

#include "base/random.h"
#include "base/sort.h"
#include "base/util.h"

/* A table of more cases than this is divided into as many bundles. */
static const double MOST_CASES = 1e5;

static bool has_given_folds(const ock_scheme *scheme)
{
    return scheme->kind == OCK_FOLDS && scheme->fold_ids;
}

/* Repeats each row of a table, and divides its count among the copies. */
static ock_status list_cases(const ock_sample *table, ock_arena *arena, ock_sample *cases,
                             ock_error *error)
{
    const double bundle = ceil(ock_sample_total_weight(table) / MOST_CASES);
    uint32_t *copies = OCK_NEW(arena, uint32_t, table->count);
    double *shares = OCK_NEW(arena, double, table->count);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < table->count; i++) {
        copies[i] = (uint32_t)ceil(table->weights[i] / bundle);
        shares[i] = table->weights[i] / copies[i];
    }
    const ock_sample shared = {table->data, table->count, table->rows, shares, NULL};
    return ock_sample_take(&shared, copies, arena, cases, error);
}

/* Numbers the units in order of their ids. Given folds are treated as one unit each. */
static ock_status find_units(ock_splits *splits, ock_arena *arena, ock_error *error)
{
    const ock_sample *sample = &splits->cases;
    const ock_scheme *scheme = &splits->scheme;
    const double *ids = has_given_folds(scheme) ? scheme->fold_ids : scheme->group_ids;
    OCK_SCOPED(ock_arena, scratch);
    ock_keyed *order = OCK_NEW(&scratch, ock_keyed, sample->count);
    size_t *unit_of = OCK_NEW(arena, size_t, sample->count);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < sample->count; i++) {
        const size_t row = ock_sample_row(sample, i);
        order[i] = (ock_keyed){ids ? ids[row] : (double)(scheme->cases > 0 ? i : row), i};
    }
    if (ids)
        ock_sort_keyed(sample->count, order);
    for (size_t i = 0; i < sample->count; i++) {
        splits->unit_count += i == 0 || order[i].key != order[i - 1].key;
        unit_of[order[i].index] = splits->unit_count - 1;
    }
    splits->unit_of = unit_of;
    return OCK_OK;
}

size_t ock_outcome_count(const ock_dataset *data)
{
    return data->family->binary || data->family->survival ? 2 : ock_predictors(data->classes);
}

size_t ock_row_outcome(const ock_dataset *data, size_t row)
{
    if (ock_outcome_count(data) == 1)
        return 0;
    return (size_t)(data->family->survival ? data->status : data->response)[row];
}

static const char *name_outcome(const ock_dataset *data, size_t outcome, ock_arena *arena)
{
    if (data->family->survival)
        return "the event";
    if (data->class_names)
        return ock_arena_format(arena, "the class \"%.200s\"", data->class_names[outcome]);
    return data->classes > 0 ? "a class"
           : outcome > 0     ? "the response's event class"
                             : "the response's other class";
}

/* Every training set needs every outcome but censoring, so each must lie in at least two units. */
static ock_status check_outcomes(const ock_splits *splits, ock_error *error)
{
    const ock_sample *sample = &splits->cases;
    const ock_scheme *scheme = &splits->scheme;
    OCK_SCOPED(ock_arena, arena);
    size_t *first_holder = OCK_NEW(&arena, size_t, splits->stratum_count);
    size_t *holders = OCK_NEW(&arena, size_t, splits->stratum_count); /* counted up to two */
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t i = 0; i < sample->count; i++) {
        const size_t outcome = ock_row_outcome(sample->data, ock_sample_row(sample, i));
        if (holders[outcome] == 0)
            first_holder[outcome] = splits->unit_of[i];
        holders[outcome] =
            first_holder[outcome] == splits->unit_of[i] ? ock_max(holders[outcome], 1) : 2;
    }
    for (size_t outcome = sample->data->family->survival; outcome < splits->stratum_count;
         outcome++)
        if (holders[outcome] < 2)
            return OCK_FAIL(error,
                            "cannot resample: %s occurs in only %zu %s, so a training set would "
                            "lack it; choose by --criterion bic instead",
                            name_outcome(sample->data, outcome, &arena), holders[outcome],
                            has_given_folds(scheme) ? "fold"
                            : scheme->group_ids     ? "group"
                                                    : "row");
    return OCK_OK;
}

static ock_status find_strata(ock_splits *splits, ock_arena *arena, ock_error *error)
{
    const ock_sample *sample = &splits->cases;
    splits->stratum_count = ock_outcome_count(sample->data);
    size_t *highest = OCK_NEW(arena, size_t, splits->unit_count);
    size_t *strata = OCK_NEW(arena, size_t, splits->unit_count);
    size_t *starts = OCK_NEW(arena, size_t, splits->stratum_count + 1);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < sample->count; i++) {
        size_t *own = &highest[splits->unit_of[i]];
        *own = ock_max(*own, ock_row_outcome(sample->data, ock_sample_row(sample, i)));
    }
    for (size_t stratum = 0, placed = 0; stratum < splits->stratum_count; stratum++) {
        for (size_t unit = 0; unit < splits->unit_count; unit++)
            if (highest[unit] == stratum)
                strata[placed++] = unit;
        starts[stratum + 1] = placed;
    }
    splits->strata = strata;
    splits->starts = starts;
    return check_outcomes(splits, error);
}

static size_t stratum_size(const ock_splits *splits, size_t stratum)
{
    return splits->starts[stratum + 1] - splits->starts[stratum];
}

static bool is_unit_per_fold(const ock_scheme *scheme)
{
    return scheme->kind == OCK_LEAVE_ONE_OUT || has_given_folds(scheme);
}

size_t ock_scheme_splits(const ock_scheme *scheme, size_t rows)
{
    rows = ock_max(rows, (size_t)fmin(scheme->cases, MOST_CASES));
    if (scheme->kind == OCK_LEAVE_ONE_OUT)
        return rows;
    return scheme->repeats * (scheme->kind == OCK_FOLDS ? ock_min(scheme->folds, rows) : 1);
}

ock_status ock_splits_plan(const ock_sample *sample, const ock_scheme *scheme, ock_arena *arena,
                           ock_splits *splits, ock_error *error)
{
    *splits = (ock_splits){.sample = sample, .cases = *sample, .scheme = *scheme};
    if (scheme->cases > 0)
        OCK_TRY(list_cases(sample, arena, &splits->cases, error));
    OCK_TRY(find_units(splits, arena, error));
    if (splits->unit_count < 2)
        return OCK_FAIL(error, "cannot resample: the training rows form only one %s",
                        has_given_folds(scheme) ? "fold; check --fold-column"
                        : scheme->group_ids     ? "group; check --group-column"
                                                : "row");
    OCK_TRY(find_strata(splits, arena, error));
    const size_t repeats = ock_max(scheme->repeats, 1);
    if (is_unit_per_fold(scheme)) {
        splits->count = splits->folds = splits->unit_count;
    } else if (scheme->kind == OCK_FOLDS) {
        if (scheme->exact_folds && scheme->folds > splits->unit_count)
            return OCK_MISUSE(error,
                              "--cv %zu asks for more folds than the %zu %s that train; lower it, "
                              "or pass --cv loo",
                              scheme->folds, splits->unit_count,
                              scheme->group_ids ? "groups" : "rows");
        splits->folds = ock_min(scheme->folds, splits->unit_count);
        splits->count = splits->folds * repeats;
        const size_t *fold_of = NULL;
        OCK_TRY(ock_splits_folds(splits, 0, arena, &fold_of, error));
        splits->first_folds = fold_of;
    } else {
        splits->count = repeats;
    }
    return OCK_OK;
}

/* The units, in a random order within each stratum. NULL when memory has run out. */
static size_t *shuffled_strata(const ock_splits *splits, size_t repeat, ock_arena *arena)
{
    size_t *units = ock_arena_copy(arena, splits->strata, splits->unit_count, sizeof *units);
    if (!units)
        return NULL;
    ock_random random = ock_random_stream(splits->scheme.seed, "splits", repeat);
    for (size_t stratum = 0; stratum < splits->stratum_count; stratum++)
        ock_random_shuffle(&random, stratum_size(splits, stratum), units + splits->starts[stratum]);
    return units;
}

ock_status ock_splits_folds(const ock_splits *splits, size_t repeat, ock_arena *arena,
                            const size_t **fold_of, ock_error *error)
{
    *fold_of = splits->unit_of;
    if (is_unit_per_fold(&splits->scheme))
        return OCK_OK;
    *fold_of = splits->first_folds;
    if (repeat == 0 && splits->first_folds)
        return OCK_OK;
    OCK_SCOPED(ock_arena, scratch);
    const size_t *units = shuffled_strata(splits, repeat, &scratch);
    size_t *fold_of_unit = OCK_NEW(&scratch, size_t, splits->unit_count);
    size_t *folds = OCK_NEW(arena, size_t, splits->cases.count);
    if (!units || !fold_of_unit || !folds)
        return OCK_NO_MEMORY(error);
    for (size_t dealt = 0; dealt < splits->unit_count; dealt++)
        fold_of_unit[units[dealt]] = dealt % splits->folds;
    for (size_t i = 0; i < splits->cases.count; i++)
        folds[i] = fold_of_unit[splits->unit_of[i]];
    *fold_of = folds;
    return OCK_OK;
}

/* Holds out the same fraction of each stratum, but leaves each a unit to train on. The first makes
 * up the total. */
static void draw_holdout(const ock_splits *splits, const size_t *units, uint32_t *copies)
{
    const double fraction = splits->scheme.fraction;
    size_t wanted = ock_max(1, (size_t)lround(fraction * (double)splits->unit_count));
    for (size_t stratum = splits->stratum_count; stratum-- > 0;) {
        const size_t size = stratum_size(splits, stratum);
        const size_t share = stratum > 0 ? (size_t)lround(fraction * (double)size) : wanted;
        const size_t held = ock_min(share, ock_max(size, 1) - 1);
        for (size_t i = 0; i < size; i++)
            copies[units[splits->starts[stratum] + i]] = i >= held;
        wanted -= ock_min(wanted, held);
    }
}

static bool misses_a_stratum(const ock_splits *splits, const uint32_t *copies)
{
    for (size_t stratum = 0; stratum < splits->stratum_count; stratum++) {
        bool missed = stratum_size(splits, stratum) > 0;
        for (size_t i = splits->starts[stratum]; missed && i < splits->starts[stratum + 1]; i++)
            missed = copies[splits->strata[i]] == 0;
        if (missed)
            return true;
    }
    return false;
}

/* Draws over all units, as the bootstrap's theory assumes, and again if a stratum is missed. With
 * many rare classes that would never end, so the last attempt draws within each stratum. */
static void draw_bootstrap(const ock_splits *splits, size_t index, uint32_t *copies)
{
    enum { MOST_ATTEMPTS = 100 };
    ock_random random = ock_random_stream(splits->scheme.seed, "bootstrap", index);
    for (size_t attempt = 0; attempt == 0 || misses_a_stratum(splits, copies); attempt++) {
        const bool within = attempt == MOST_ATTEMPTS;
        for (size_t unit = 0; unit < splits->unit_count; unit++)
            copies[unit] = 0;
        for (size_t stratum = 0; stratum < splits->stratum_count; stratum++) {
            const size_t size = stratum_size(splits, stratum);
            const size_t *pool = splits->strata + (within ? splits->starts[stratum] : 0);
            for (size_t draw = 0; draw < size; draw++)
                copies[pool[ock_random_below(&random, within ? size : splits->unit_count)]]++;
        }
    }
}

ock_status ock_splits_copies(const ock_splits *splits, size_t index, uint32_t *copies,
                             ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    if (splits->folds > 0) {
        const size_t *fold_of = NULL;
        OCK_TRY(ock_splits_folds(splits, index / splits->folds, &scratch, &fold_of, error));
        for (size_t i = 0; i < splits->cases.count; i++)
            copies[i] = fold_of[i] != index % splits->folds;
        return OCK_OK;
    }
    const size_t *units = shuffled_strata(splits, index, &scratch);
    uint32_t *of_unit = OCK_NEW(&scratch, uint32_t, splits->unit_count);
    if (!units || !of_unit)
        return OCK_NO_MEMORY(error);
    if (splits->scheme.kind == OCK_HOLDOUT)
        draw_holdout(splits, units, of_unit);
    else
        draw_bootstrap(splits, index, of_unit);
    for (size_t i = 0; i < splits->cases.count; i++)
        copies[i] = of_unit[splits->unit_of[i]];
    return OCK_OK;
}

/* A table's cases are counted up again. */
static ock_status take(const ock_splits *splits, const uint32_t *copies, ock_arena *arena,
                       ock_sample *part, ock_error *error)
{
    const ock_sample *cases = &splits->cases;
    if (splits->scheme.cases == 0)
        return ock_sample_take(splits->sample, copies, arena, part, error);
    size_t count = 0, *rows = OCK_NEW(arena, size_t, splits->sample->count);
    double *weights = OCK_NEW(arena, double, splits->sample->count);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < cases->count; i++) {
        if (copies[i] == 0)
            continue;
        if (count == 0 || rows[count - 1] != cases->rows[i])
            rows[count++] = cases->rows[i];
        weights[count - 1] += copies[i] * cases->weights[i];
    }
    *part = (ock_sample){cases->data, count, rows, weights, NULL};
    return OCK_OK;
}

ock_status ock_splits_get(const ock_splits *splits, size_t index, ock_arena *arena,
                          ock_sample *training, ock_sample *held_out, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    uint32_t *copies = OCK_NEW(&scratch, uint32_t, splits->cases.count);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_TRY(ock_splits_copies(splits, index, copies, error));
    OCK_TRY(take(splits, copies, arena, training, error));
    for (size_t i = 0; i < splits->cases.count; i++)
        copies[i] = !copies[i];
    return take(splits, copies, arena, held_out, error);
}
