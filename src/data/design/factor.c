/* The levels of factors, named and ordered as in R, and matched in other files. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/sort.h"
#include "data/design/variable.h"
#include "data/design/words.h"

static const char *const truth_words[] = {"FALSE", "TRUE"};

bool ock_is_logical(const ock_field *field)
{
    if (field->type != OCK_TEXT || field->is_factor)
        return field->type == OCK_FLAG;
    for (size_t i = 0; i < ock_field_label_count(field); i++)
        if (isnan(ock_word_truth(ock_field_label(field, i))))
            return false;
    return true;
}

static int compare_words(const void *a, const void *b)
{
    return ock_collate(*(const char *const *)a, *(const char *const *)b);
}

static int compare_codes(const void *a, const void *b)
{
    const double left = ock_word_number(*(const char *const *)a);
    const double right = ock_word_number(*(const char *const *)b);
    return left != right ? (left > right) - (left < right) : compare_words(a, b);
}

/* Codes such as 38.9, 250.1 and 250.10 are text, but sort by value. */
static void sort_levels(size_t count, const char **levels)
{
    size_t numbers = 0;
    while (numbers < count && !isnan(ock_word_number(levels[numbers])))
        numbers++;
    qsort(levels, count, sizeof *levels, numbers == count ? compare_codes : compare_words);
}

size_t ock_present_values(ock_cells cells, double *values)
{
    size_t count = 0;
    for (size_t row = 0; row < ock_frame_rows(cells.frame); row++)
        if (ock_cell_matters(cells, row) && !isnan(cells.field->values[row]))
            values[count++] = cells.field->values[row];
    return count;
}

ock_status ock_refuse_empty(ock_cells cells, ock_error *error)
{
    return OCK_FAIL(error, "%s, column \"%s\": no training row has a value; pass --drop %s",
                    cells.frame->source, cells.field->name,
                    ock_column_argument(cells.field->name).text);
}

ock_numbers ock_distinct_values(ock_cells cells, ock_arena *arena)
{
    const size_t rows = ock_frame_rows(cells.frame);
    const bool is_text = cells.field->type == OCK_TEXT;
    double *values = OCK_NEW(arena, double, rows);
    bool *seen = OCK_NEW(arena, bool, is_text ? ock_field_label_count(cells.field) : 0);
    if (!values || !seen)
        return (ock_numbers){0};
    size_t count = 0, distinct = 0;
    for (size_t row = 0; row < rows; row++) {
        const double value = cells.field->values[row];
        if (isnan(value) || !ock_cell_matters(cells, row) || (is_text && seen[(size_t)value]))
            continue;
        if (is_text)
            seen[(size_t)value] = true;
        /* Looking back two places spares the sort for a column with two values. */
        if (count < 2 || (value != values[count - 1] && value != values[count - 2]))
            values[count++] = value;
    }
    ock_sort_ascending(count, values);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || values[i] != values[i - 1])
            values[distinct++] = values[i];
    return (ock_numbers){distinct, values};
}

const char *ock_value_word(const ock_field *field, double value, char text[OCK_NUMBER_TEXT])
{
    if (field->type == OCK_TEXT)
        return ock_field_label(field, (size_t)value);
    return field->type == OCK_FLAG ? truth_words[value != 0] : ock_number_word(value, text);
}

/* R reads yes and no as a factor, so they keep the file's first spelling. */
static void name_logical_levels(const ock_field *field, const char *levels[2])
{
    levels[0] = truth_words[0];
    levels[1] = truth_words[1];
    for (size_t i = ock_field_label_count(field); i-- > 0;) {
        const char *label = ock_field_label(field, i);
        if (strcasecmp(label, "yes") == 0 || strcasecmp(label, "no") == 0)
            levels[ock_word_truth(label) != 0] = label;
    }
}

ock_status ock_factor_learn(ock_cells cells, ock_arena *arena, ock_variable *variable,
                            ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const bool logical = ock_is_logical(cells.field);
    const ock_numbers values =
        logical ? (ock_numbers){.count = 2} : ock_distinct_values(cells, &scratch);
    const char **levels = OCK_NEW(arena, const char *, values.count);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_CHECK_MEMORY(arena, error);
    if (values.count == 0)
        return ock_refuse_empty(cells, error);
    for (size_t i = 0; !logical && i < values.count; i++) {
        char text[OCK_NUMBER_TEXT];
        const char *word = ock_value_word(cells.field, values.items[i], text);
        levels[i] = ock_arena_string(arena, word, strlen(word));
    }
    OCK_CHECK_MEMORY(arena, error);
    if (logical)
        name_logical_levels(cells.field, levels);
    else if (cells.field->type == OCK_TEXT && !cells.field->is_factor)
        sort_levels(values.count, levels);
    *variable = (ock_variable){.name = cells.field->name,
                               .coding = logical ? OCK_LOGICAL : OCK_FACTOR,
                               .levels = {values.count, levels}};
    return OCK_OK;
}

/* The spelling that 1, 01 and 1.0, or T and true, have in common. A number with more digits than a
 * double holds keeps its own. */
static const char *plain_spelling(const char *word, char text[OCK_NUMBER_TEXT])
{
    const double truth = ock_word_truth(word), number = ock_word_number(word);
    if (!isnan(truth))
        return truth_words[truth != 0];
    return isnan(number) || ock_word_has_excess_digits(word) ? word : ock_number_word(number, text);
}

typedef struct {
    ock_lookup exact, plain;
} level_index;

static ock_status index_levels(const ock_variable *variable, ock_arena *arena, level_index *index,
                               ock_error *error)
{
    const ock_names levels = variable->levels;
    *index = (level_index){ock_lookup_make(levels.count, arena),
                           ock_lookup_make(levels.count + 2, arena)};
    for (size_t level = 0; level < levels.count; level++) {
        char *text = OCK_NEW(arena, char, OCK_NUMBER_TEXT);
        const char *composed = ock_word_composed(levels.items[level], arena);
        OCK_CHECK_MEMORY(arena, error);
        ock_lookup_add(&index->exact, levels.items[level], level);
        ock_lookup_add(&index->plain, plain_spelling(composed, text), level);
        if (variable->coding == OCK_LOGICAL)
            ock_lookup_add(&index->plain, level ? "1" : "0", level);
    }
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

/* By its text, or failing that by its number if just one level has it. */
static size_t level_of(const level_index *index, const char *word)
{
    char plain[OCK_NUMBER_TEXT];
    const size_t level = ock_lookup_find(&index->exact, word).exact;
    if (level != OCK_NONE)
        return level;
    const ock_match match = ock_lookup_find(&index->plain, plain_spelling(word, plain));
    return match.repeated ? OCK_NONE : match.exact;
}

ock_status ock_factor_find(const ock_variable *variable, const char *word, size_t *level,
                           ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    level_index index;
    const char *composed = ock_word_composed(word, &arena);
    OCK_TRY(index_levels(variable, &arena, &index, error));
    *level = level_of(&index, composed);
    return OCK_OK;
}

void ock_factor_describe_unseen(const ock_variable *variable, ock_cells cells, size_t row,
                                ock_error *message)
{
    char text[OCK_NUMBER_TEXT];
    const char *word = ock_value_word(cells.field, cells.field->values[row], text);
    ock_hint hint = ock_hint_among(variable->levels, word);
    ock_error_set(message, "the level \"%.200s\" is not in the training rows%s", word,
                  ock_suggest(&hint, ""));
    ock_error_locate(message, cells.frame, cells.field->name, row);
}

ock_status ock_factor_match(const ock_variable *variable, ock_cells cells, size_t *levels,
                            ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    level_index index;
    OCK_TRY(index_levels(variable, &arena, &index, error));
    const ock_numbers values = ock_distinct_values(cells, &arena);
    size_t *by_value = OCK_NEW(&arena, size_t, values.count);
    if (!values.items || !by_value)
        return OCK_NO_MEMORY(error);
    for (size_t i = 0; i < values.count; i++) {
        char text[OCK_NUMBER_TEXT];
        by_value[i] = ock_min(level_of(&index, ock_value_word(cells.field, values.items[i], text)),
                              variable->levels.count + OCK_UNSEEN_LEVEL);
    }
    for (size_t row = 0; row < ock_frame_rows(cells.frame); row++) {
        const double *value = &cells.field->values[row];
        levels[row] = isnan(*value) ? variable->levels.count + OCK_MISSING_LEVEL : 0;
        if (isnan(*value) || !ock_cell_matters(cells, row))
            continue;
        const double *found =
            bsearch(value, values.items, values.count, sizeof *value, ock_compare_numbers);
        levels[row] = by_value[found - values.items];
    }
    return OCK_OK;
}
