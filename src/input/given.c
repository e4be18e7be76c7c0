#include "input/given.h"

#include <math.h>
#include <string.h>

#include "base/dictionary.h"
#include "base/util.h"
#include "data/design/words.h"
#include "input/csv/value.h"

static bool is_listed(const char *text, ock_names list)
{
    return ock_names_find(list, text) != OCK_NONE;
}

/* `numbers` are those of the spellings, and NaN for any that is none. */
static bool is_missing(const ock_field *field, size_t row, ock_names spellings,
                       const double *numbers)
{
    if (field->type == OCK_TEXT)
        return !ock_field_text(field, row) || is_listed(ock_field_text(field, row), spellings);
    bool found = false;
    for (size_t i = 0; field->type == OCK_REAL && i < spellings.count; i++)
        found |= field->values[row] == numbers[i];
    return found;
}

/* Numbers may be text only for the sake of a word among them, such as "?". */
static void restore_numbers(ock_field *field, size_t rows)
{
    double value = 0;
    for (size_t row = 0; row < rows; row++)
        if (ock_field_text(field, row) &&
            !ock_plain_number(ock_field_text(field, row), '.', &value))
            return;
    for (size_t row = 0; row < rows; row++)
        if (ock_field_text(field, row))
            ock_plain_number(ock_field_text(field, row), '.', &field->values[row]);
    ock_buffer_free(&field->labels);
    field->type = OCK_REAL;
}

/* Gives each value in use one label, in order of first appearance. */
static ock_status label_values(ock_table *table, ock_field *field, ock_error *error)
{
    OCK_SCOPED(ock_dictionary, words);
    for (size_t row = 0; row < table->rows; row++) {
        if (isnan(field->values[row]))
            continue;
        char text[OCK_NUMBER_TEXT];
        const char *word = field->type == OCK_TEXT ? ock_field_text(field, row)
                                                   : ock_number_word(field->values[row], text);
        field->values[row] = (double)ock_dictionary_add(&words, word, strlen(word));
    }
    OCK_CHECK_MEMORY(&words, error);
    ock_buffer_free(&field->labels);
    field->type = OCK_TEXT;
    field->labels = words.words;
    words.words = (ock_buffer){0};
    ock_arena_adopt(&table->arena, &words.arena);
    return OCK_OK;
}

static ock_status add_field(const ock_field *given, const ock_read_options *options,
                            const double *missing_numbers, ock_table *table, ock_error *error)
{
    ock_field *field = ock_table_add_field(table, given->name, given->type, given->values);
    OCK_CHECK_MEMORY(table, error);
    field->is_factor = given->is_factor;
    ock_buffer_put(&field->labels, given->labels.data, given->labels.size);
    OCK_CHECK_MEMORY(&field->labels, error);
    const bool is_label = is_listed(field->name, options->as_text);
    const bool needs_labels = is_label && field->type == OCK_REAL;
    if (!options->as_pheno && !needs_labels && options->na_values.count == 0)
        return OCK_OK;
    field->values = OCK_NEW(&table->arena, double, table->rows);
    OCK_CHECK_MEMORY(&table->arena, error);
    for (size_t row = 0; row < table->rows; row++)
        field->values[row] =
            is_missing(given, row, options->na_values, missing_numbers) ? NAN : given->values[row];
    const bool is_text = field->type == OCK_TEXT && !field->is_factor;
    if (is_text && !is_label && options->na_values.count > 0)
        restore_numbers(field, table->rows);
    return needs_labels || (is_text && field->type == OCK_TEXT) ? label_values(table, field, error)
                                                                : OCK_OK;
}

ock_status ock_given_read(const ock_frame *given, const char *source,
                          const ock_read_options *options, ock_frame *frame, ock_error *error)
{
    ock_table *table = &frame->table;
    const ock_names spellings = options->na_values;
    double *numbers = OCK_NEW(&table->arena, double, spellings.count);
    frame->source = ock_arena_format(&table->arena, "%s", source);
    OCK_CHECK_MEMORY(&table->arena, error);
    for (size_t i = 0; i < spellings.count; i++)
        if (!ock_plain_number(spellings.items[i], '.', &numbers[i]))
            numbers[i] = NAN;
    frame->bank = given->bank;
    table->rows = table->capacity = given->table.rows;
    for (size_t f = 0; f < given->table.field_count; f++)
        OCK_TRY(add_field(&given->table.fields[f], options, numbers, table, error));
    return OCK_OK;
}
