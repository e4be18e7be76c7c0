#include "input/csv/words.h"

#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "base/utf8.h"
#include "base/util.h"
#include "data/design/words.h"
#include "input/csv/value.h"

static size_t first_line_of(const ock_csv_words *words, const ock_field *field, size_t label)
{
    size_t row = 0;
    while (field->values[row] != (double)label)
        row++;
    return (size_t)words->rows->lines[row];
}

/* Sets `unusual` if some label may need tidy_labels. */
static ock_status make_labels(ock_csv_words *words, ock_field *field, bool *unusual,
                              ock_error *error)
{
    const size_t earlier = words->label_count;
    for (size_t row = 0; row < words->rows->count; row++) {
        if (isnan(field->values[row]))
            continue;
        const size_t word = (uint32_t)field->values[row];
        if (words->labels[word] <= earlier) {
            const char *label = ock_dictionary_word(words->words, word);
            const bool is_ascii = ock_is_ascii(label);
            *unusual |= !is_ascii || label[0] == '.';
            if (!is_ascii && !ock_is_utf8(label))
                return ock_csv_refuse_encoding(words->csv, (size_t)words->rows->lines[row], error);
            OCK_PUT(&field->labels, label);
            words->labels[word] = ++words->label_count;
        }
        field->values[row] = (double)(int64_t)(words->labels[word] - earlier - 1);
    }
    OCK_CHECK_MEMORY(&field->labels, error);
    return OCK_OK;
}

static void replace_labels(size_t rows, const double *meanings, ock_type type, ock_field *field)
{
    for (size_t row = 0; row < rows; row++)
        if (!isnan(field->values[row]))
            field->values[row] = meanings[(uint32_t)field->values[row]];
    ock_buffer_free(&field->labels);
    field->type = type;
}

static ock_cell cell_of(const char *text)
{
    return (ock_cell){.text = text, .length = strlen(text)};
}

/* Among file endings such as ".py", a ".c" is one more. So it is where there is nothing else. */
static bool has_dotted_missing_codes(const ock_field *field)
{
    size_t codes = 0;
    for (size_t label = 0; label < ock_field_label_count(field); label++) {
        const char *text = ock_field_label(field, label);
        if (ock_is_dotted_missing_code(text))
            codes++;
        else if (text[0] == '.' && isnan(ock_word_number(text)))
            return false;
    }
    return codes < ock_field_label_count(field);
}

static bool is_listed_number(const ock_csv *csv, const char *label)
{
    double value, listed;
    if (csv->na_values.count == 0 || !ock_grouped_number(label, csv->decimal, &value))
        return false;
    for (size_t i = 0; i < csv->na_values.count; i++)
        if (ock_grouped_number(csv->na_values.items[i], '.', &listed) && listed == value)
            return true;
    return false;
}

void ock_csv_blank_numbers(const ock_csv_words *words, double *values)
{
    const ock_names listed = words->csv->na_values;
    for (size_t i = 0; i < listed.count; i++) {
        double code;
        if (!ock_grouped_number(listed.items[i], '.', &code))
            continue;
        for (size_t row = 0; row < words->rows->count; row++)
            if (values[row] == code)
                values[row] = NAN;
    }
}

/* Takes out the labels that mean missing, and merges those that are canonically equal Unicode. */
static ock_status tidy_labels(const ock_csv_words *words, ock_field *field, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    OCK_SCOPED(ock_dictionary, kept);
    const size_t count = ock_field_label_count(field);
    const bool has_codes = has_dotted_missing_codes(field);
    double *numbers = OCK_NEW(&scratch, double, count);
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t label = 0; label < count; label++) {
        const char *text = ock_word_composed(ock_field_label(field, label), &scratch);
        OCK_CHECK_MEMORY(&scratch, error);
        const bool is_missing = (has_codes && ock_is_dotted_missing_code(text)) ||
                                ock_cell_is_listed_missing(words->csv, cell_of(text)) ||
                                is_listed_number(words->csv, text);
        numbers[label] = is_missing ? NAN : (double)ock_dictionary_add(&kept, text, strlen(text));
    }
    OCK_CHECK_MEMORY(&kept, error);
    replace_labels(words->rows->count, numbers, OCK_TEXT, field);
    field->labels = kept.words;
    kept.words = (ock_buffer){0};
    ock_arena_adopt(&words->frame->table.arena, &kept.arena);
    return OCK_OK;
}

/* Yes and No stay text, so that a dummy gets R's name, unless their spellings are mixed. */
static bool are_logical(const ock_field *field, double *meanings)
{
    const size_t count = ock_field_label_count(field);
    bool only_yes_or_no = true;
    for (size_t label = 0; label < count; label++) {
        const ock_logical_kind kind =
            ock_logical_word(ock_field_label(field, label), &meanings[label]);
        if (kind == OCK_NOT_LOGICAL)
            return false;
        only_yes_or_no &= kind == OCK_YES_OR_NO;
    }
    return !only_yes_or_no || count > 2 || (count == 2 && meanings[0] == meanings[1]);
}

/* Whether the labels are numbers as they stand, with neither a unit nor grouped thousands. */
static bool are_plain_numbers(const ock_field *field, char decimal, double *meanings)
{
    for (size_t label = 0; label < ock_field_label_count(field); label++)
        if (!ock_plain_number(ock_field_label(field, label), decimal, &meanings[label]))
            return false;
    return true;
}

/* The percent sign or currency of the first label that has one; else "". */
static ock_amount find_unit(const ock_field *field)
{
    ock_amount amount = {0};
    for (size_t label = 0; label < ock_min(2, ock_field_label_count(field)); label++)
        if (ock_word_amount(ock_field_label(field, label), &amount))
            break;
    return amount;
}

/* Whether the labels are numbers in one unit, or in none. Only a zero may lack the unit. */
static bool are_numbers(const ock_field *field, char decimal, double *meanings)
{
    const ock_amount first = find_unit(field);
    for (size_t label = 0; label < ock_field_label_count(field); label++) {
        const char *text = ock_field_label(field, label);
        ock_amount amount;
        const bool has_unit = *first.unit && ock_word_amount(text, &amount);
        if (!ock_grouped_number(has_unit ? amount.number : text, decimal, &meanings[label]) ||
            (has_unit ? strcmp(amount.unit, first.unit) != 0 : *first.unit && meanings[label] != 0))
            return false;
    }
    return true;
}

/* Percentages have no thousands, and $1,200 has no decimals. But $1.200 may be pesos or petrol. */
static bool unit_shows_decimal(const char *label, char decimal)
{
    if (strchr(label, '%'))
        return !strchr(label, ock_other_decimal(decimal));
    return decimal == '.' && !strchr(label, '.') && (strchr(label, '$') || strstr(label, "£"));
}

static ock_status check_one_reading(const ock_csv_words *words, const ock_field *field,
                                    const double *meanings, double *others, ock_error *error)
{
    const ock_csv *csv = words->csv;
    if (csv->decimal_is_known || !are_numbers(field, ock_other_decimal(csv->decimal), others))
        return OCK_OK;
    for (size_t label = 0; label < ock_field_label_count(field); label++)
        if (meanings[label] != others[label] &&
            !unit_shows_decimal(ock_field_label(field, label), csv->decimal))
            return OCK_FAIL(error,
                            "%s line %zu, column \"%s\": \"%s\" could be %.15g or %.15g; pass "
                            "--decimal point or --decimal comma",
                            csv->source->name, first_line_of(words, field, label), field->name,
                            ock_field_label(field, label), others[label], meanings[label]);
    return OCK_OK;
}

static bool could_be_lists(const ock_field *field)
{
    for (size_t label = 0; label < ock_field_label_count(field); label++)
        if (!ock_cell_could_be_list(cell_of(ock_field_label(field, label))))
            return false;
    return true;
}

/* Among numbers with points in a file of commas, "1,2" is more likely a list than a number. */
static bool may_use_other_decimal(const ock_csv *csv, const ock_field *field)
{
    return !csv->decimal_is_given && !(csv->decimal_is_known && csv->separator == ',') &&
           !could_be_lists(field);
}

/* Whether each label has a number of its own. `sorted` is scratch. */
static bool numbers_are_distinct(const ock_field *field, const double *meanings, double *sorted)
{
    const size_t count = ock_field_label_count(field);
    for (size_t label = 0; label < count; label++) {
        if (ock_word_has_excess_digits(ock_field_label(field, label)))
            return false;
        sorted[label] = meanings[label];
    }
    ock_sort_ascending(count, sorted);
    for (size_t label = 1; label < count; label++)
        if (sorted[label] == sorted[label - 1])
            return false;
    return true;
}

static void note_unit(ock_csv_words *words, const ock_field *field, const double *meanings)
{
    enum { MOST_NOTES = 3 };
    const ock_amount amount = find_unit(field);
    if (!*amount.unit || words->unit_notes++ >= MOST_NOTES)
        return;
    const size_t label = meanings[0] == 0 && ock_field_label_count(field) > 1;
    OCK_FRAME_NOTE(words->frame, "Column \"%s\" is read as numbers in %s, so %s is %.15g.",
                   field->name, amount.unit, ock_field_label(field, label), meanings[label]);
}

/* Numbers in any spelling. `meanings` has room for two to a label. */
static ock_status settle_numbers(ock_csv_words *words, double *meanings, ock_field *field,
                                 ock_error *error)
{
    const ock_csv *csv = words->csv;
    if (are_numbers(field, csv->decimal, meanings))
        OCK_TRY(check_one_reading(words, field, meanings, meanings + ock_field_label_count(field),
                                  error));
    else if (!may_use_other_decimal(csv, field) ||
             !are_numbers(field, ock_other_decimal(csv->decimal), meanings))
        return OCK_OK;
    note_unit(words, field, meanings);
    const ock_amount amount = find_unit(field);
    if (*amount.unit)
        field->unit =
            ock_arena_string(&words->frame->table.arena, amount.unit, strlen(amount.unit));
    replace_labels(words->rows->count, meanings, OCK_REAL, field);
    return OCK_OK;
}

ock_status ock_csv_settle_words(ock_csv_words *words, ock_column_kind kind, ock_field *field,
                                ock_error *error)
{
    field->type = OCK_TEXT;
    bool unusual = words->csv->na_values.count > 0;
    OCK_TRY(make_labels(words, field, &unusual, error));
    if (unusual && *field->name)
        OCK_TRY(tidy_labels(words, field, error));
    if (kind == OCK_COLUMN_TEXT)
        return OCK_OK;
    const size_t count = ock_field_label_count(field), rows = words->rows->count;
    OCK_SCOPED(ock_buffer, workspace);
    double *meanings = ock_buffer_extend(&workspace, (2 * count + 1) * sizeof *meanings);
    OCK_CHECK_MEMORY(&workspace, error);
    if (are_plain_numbers(field, words->csv->decimal, meanings)) {
        if (kind == OCK_COLUMN_ANY || numbers_are_distinct(field, meanings, meanings + count))
            replace_labels(rows, meanings, OCK_REAL, field);
    } else if (are_logical(field, meanings)) {
        replace_labels(rows, meanings, OCK_FLAG, field);
    } else if (kind == OCK_COLUMN_ANY) {
        return settle_numbers(words, meanings, field, error);
    }
    return OCK_OK;
}
