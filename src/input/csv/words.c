#include "input/csv/words.h"

#include <math.h>

#include "base/utf8.h"
#include "base/util.h"
#include "input/csv/value.h"

static size_t first_line_of(const ock_csv_words *words, const ock_field *field, size_t label)
{
    size_t row = 0;
    while (field->values[row] != (double)label)
        row++;
    return (size_t)words->rows->lines[row];
}

static ock_status make_labels(ock_csv_words *words, ock_field *field, ock_error *error)
{
    const size_t earlier = words->label_count;
    for (size_t row = 0; row < words->rows->count; row++) {
        if (isnan(field->values[row]))
            continue;
        const size_t word = (uint32_t)field->values[row];
        if (words->labels[word] <= earlier) {
            const char *label = ock_dictionary_word(words->words, word);
            if (!ock_is_utf8(label))
                return ock_csv_refuse_encoding(words->csv, (size_t)words->rows->lines[row], error);
            OCK_PUT(&field->labels, label);
            words->labels[word] = ++words->label_count;
        }
        field->values[row] = (double)(int64_t)(words->labels[word] - earlier - 1);
    }

    OCK_CHECK_MEMORY(&field->labels, error);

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

static bool are_numbers(const ock_field *field, char decimal, double *meanings)
{
    for (size_t label = 0; label < ock_field_label_count(field); label++)
        if (!ock_grouped_number(ock_field_label(field, label), decimal, &meanings[label]))
            return false;
    return true;
}

static ock_status check_one_reading(const ock_csv_words *words, const ock_field *field,
                                    const double *meanings, double *others, ock_error *error)
{
    const ock_csv *csv = words->csv;
    if (csv->decimal_is_known || !are_numbers(field, ock_other_decimal(csv->decimal), others))
        return OCK_OK;
    for (size_t label = 0; label < ock_field_label_count(field); label++)
        if (meanings[label] != others[label])
            return OCK_FAIL(error,
                            "%s line %zu, column \"%s\": \"%s\" could be %.15g or %.15g; pass "
                            "--decimal point or --decimal comma",
                            csv->source->name, first_line_of(words, field, label), field->name,
                            ock_field_label(field, label), others[label], meanings[label]);
    return OCK_OK;
}

/* Among numbers with points in a file of commas, "1,2" is more likely a list than a number. */
static bool may_use_other_decimal(const ock_csv *csv)
{
    return !csv->decimal_is_given && !(csv->decimal_is_known && csv->separator == ',');
}

static void replace_labels(size_t rows, const double *meanings, ock_type type, ock_field *field)
{
    for (size_t row = 0; row < rows; row++)
        if (!isnan(field->values[row]))
            field->values[row] = meanings[(uint32_t)field->values[row]];
    ock_buffer_free(&field->labels);
    field->type = type;
}

ock_status ock_csv_settle_words(ock_csv_words *words, bool keep_text, ock_field *field,
                                ock_error *error)
{
    field->type = OCK_TEXT;
    OCK_TRY(make_labels(words, field, error));
    if (keep_text)
        return OCK_OK;
    const ock_csv *csv = words->csv;
    const size_t count = ock_field_label_count(field), rows = words->rows->count;
    OCK_SCOPED(ock_buffer, room);
    double *meanings = ock_buffer_extend(&room, 2 * count * sizeof *meanings);
    OCK_CHECK_MEMORY(&room, error);
    if (are_logical(field, meanings)) {
        replace_labels(rows, meanings, OCK_FLAG, field);
    } else if (are_numbers(field, csv->decimal, meanings)) {
        OCK_TRY(check_one_reading(words, field, meanings, meanings + count, error));
        replace_labels(rows, meanings, OCK_REAL, field);
    } else if (may_use_other_decimal(csv) &&
               are_numbers(field, ock_other_decimal(csv->decimal), meanings)) {
        replace_labels(rows, meanings, OCK_REAL, field);
    }
    return OCK_OK;
}
