/* Treatment contrasts: which dummy stands for each level, after pooling and the choice of a
 * baseline. */
#include <math.h>
#include <string.h>

#include "data/design/variable.h"

static const char missing_name[] = "NA", pooled_name[] = "(other)";

/* Numbers the dummies from 0 in order of the levels, and returns how many there are. `counts` has
 * the training rows of each level, and then of the missing value. */
static size_t number_dummies(const size_t *counts, ock_dummy_rules rules, ock_variable *variable,
                             size_t *dummies, const char **names)
{
    const size_t levels = variable->levels.count;
    const size_t least = variable->coding == OCK_LOGICAL ? 0 : rules.pool_below;
    const size_t present = levels + (rules.missing_is_level && counts[levels] > 0);
    size_t count = 0;
    for (size_t level = 0; level < levels + OCK_SPECIAL_LEVELS; level++) {
        dummies[level] = OCK_NONE;
        if (level < present && counts[level] < least) {
            variable->pooled++;
        } else if (level < present) {
            names[count] = level < levels ? variable->levels.items[level] : missing_name;
            dummies[level] = count++;
        }
    }
    if (variable->pooled == 0) {
        dummies[levels + OCK_UNSEEN_LEVEL] = dummies[levels + OCK_MISSING_LEVEL];
        return count;
    }
    for (size_t level = 0; level < levels + OCK_SPECIAL_LEVELS; level++)
        if (dummies[level] == OCK_NONE &&
            (rules.missing_is_level || level != levels + OCK_MISSING_LEVEL))
            dummies[level] = count;
    names[count] = pooled_name;
    return count + 1;
}

static ock_status find_baseline(const ock_variable *variable, const char *wanted, ock_names names,
                                size_t *baseline, ock_error *error)
{
    size_t level = OCK_NONE;
    OCK_TRY(ock_factor_find(variable, wanted, &level, error));
    *baseline = ock_names_find(names, level == OCK_NONE ? wanted : variable->levels.items[level]);
    if (*baseline != OCK_NONE)
        return OCK_OK;
    if (level != OCK_NONE)
        return OCK_MISUSE(error,
                          "--reference: level \"%.200s\" of \"%.200s\" is pooled; name a commoner "
                          "one, or lower --pool-levels",
                          wanted, variable->name);
    ock_hint hint = ock_hint_among(names, wanted);
    return OCK_MISUSE(error,
                      "--reference: no training row of \"%.200s\" has the level \"%.200s\"%s",
                      variable->name, wanted, ock_suggest(&hint, ""));
}

ock_status ock_dummies_learn(ock_cells cells, ock_dummy_rules rules, ock_arena *arena,
                             ock_variable *variable, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const size_t slots = variable->levels.count + OCK_SPECIAL_LEVELS;
    const size_t rows =
        rules.pool_below || rules.missing_is_level ? ock_frame_rows(cells.frame) : 0;
    size_t *levels = OCK_NEW(&scratch, size_t, rows), *counts = OCK_NEW(&scratch, size_t, slots);
    size_t *dummies = OCK_NEW(arena, size_t, slots);
    const char **names = OCK_NEW(arena, const char *, slots);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_CHECK_MEMORY(arena, error);
    if (rows > 0)
        OCK_TRY(ock_factor_match(variable, cells, levels, error));
    for (size_t row = 0; row < rows; row++)
        counts[levels[row]] += ock_cell_matters(cells, row);
    const size_t count = number_dummies(counts, rules, variable, dummies, names);
    size_t baseline = 0;
    if (rules.baseline)
        OCK_TRY(
            find_baseline(variable, rules.baseline, (ock_names){count, names}, &baseline, error));
    const char *baseline_name = names[baseline];
    memmove(names + 1, names, ock_max(baseline, count == 1) * sizeof *names);
    names[0] = count == 1 ? NULL : baseline_name;
    for (size_t *dummy = dummies; dummy < dummies + slots; dummy++)
        *dummy = *dummy == baseline ? count == 1 : *dummy + (*dummy < baseline);
    variable->width = ock_max(count - 1, 1);
    variable->dummies = dummies;
    variable->dummy_names = names;
    return OCK_OK;
}

static void count_unseen(const ock_variable *variable, ock_cells cells, size_t row,
                         ock_unseen *unseen)
{
    if (unseen->count == 0)
        ock_factor_describe_unseen(variable, cells, row, &unseen->first);
    unseen->count += !unseen->rows[row];
    unseen->rows[row] = true;
}

ock_status ock_dummies_expand(const ock_variable *variable, ock_cells cells, double *parts,
                              ock_unseen *unseen, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const size_t rows = ock_frame_rows(cells.frame);
    size_t *levels = OCK_NEW(&scratch, size_t, rows);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_TRY(ock_factor_match(variable, cells, levels, error));
    for (size_t row = 0; row < rows; row++) {
        const bool is_unseen = levels[row] == variable->levels.count + OCK_UNSEEN_LEVEL;
        if (is_unseen && !unseen) {
            ock_factor_describe_unseen(variable, cells, row, error);
            return OCK_FAILED;
        }
        if (is_unseen)
            count_unseen(variable, cells, row, unseen);
        const size_t dummy = variable->dummies[levels[row]];
        for (size_t part = 0; dummy == OCK_NONE && part < variable->width; part++)
            parts[part * rows + row] = NAN;
        if (dummy != OCK_NONE && dummy > 0)
            parts[(dummy - 1) * rows + row] = 1;
    }
    return OCK_OK;
}
