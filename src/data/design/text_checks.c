/* Text that is probably not meant as the levels of a factor. */
#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/paths.h"
#include "data/design/dates.h"
#include "data/design/variable.h"
#include "data/design/words.h"

ock_argument ock_column_argument(const char *name)
{
    OCK_SCOPED(ock_buffer, entry);
    OCK_SCOPED(ock_buffer, word);
    ock_put_list_entry(&entry, name);
    ock_put_shell_word(&word, ock_buffer_text(&entry));
    ock_argument argument;
    snprintf(argument.text, sizeof argument.text, "%s", ock_buffer_text(&word));
    return argument;
}

/* Digits with commas among them: a decimal comma, grouped thousands or a list of codes. */
static bool has_numeric_commas(const char *text)
{
    return strchr(text, ',') && strpbrk(text, "0123456789") &&
           text[strspn(text, "0123456789+-.,eE ")] == '\0';
}

/* As ledgers write -1.5: (1.5) or 1.5- */
static bool is_ledger_negative(const char *text)
{
    const bool is_bracketed = *text == '(';
    const size_t length = strspn(text + is_bracketed, "0123456789.,");
    return length > 0 && strcmp(text + is_bracketed + length, is_bracketed ? ")" : "-") == 0;
}

static bool looks_numeric(const char *text)
{
    ock_amount amount;
    return has_numeric_commas(text) || !isnan(ock_word_number(text)) || is_ledger_negative(text) ||
           ock_word_amount(text, &amount);
}

/* The first row whose unit differs from that of the first row with a value, or OCK_NONE. */
static size_t first_other_unit(ock_cells cells)
{
    ock_amount first = {0};
    bool is_first = true;
    for (size_t row = 0; row < ock_frame_rows(cells.frame); row++) {
        const char *text = ock_field_text(cells.field, row);
        if (!text)
            continue;
        ock_amount amount;
        ock_word_amount(text, &amount);
        if (is_first)
            first = amount;
        is_first = false;
        if (strcmp(amount.unit, first.unit) != 0)
            return row;
    }
    return OCK_NONE;
}

/* The first row that holds a word, or failing that a number we cannot read; else OCK_NONE. */
static size_t first_stray(ock_cells cells)
{
    size_t unreadable = OCK_NONE;
    for (size_t row = 0; row < ock_frame_rows(cells.frame); row++) {
        const char *text = ock_field_text(cells.field, row);
        if (text && !looks_numeric(text))
            return row;
        if (text && unreadable == OCK_NONE && isnan(ock_word_number(text)))
            unreadable = row;
    }
    return unreadable;
}

/* The first row with a date, if most of the column's distinct values are dates; else OCK_NONE. */
static size_t first_date(ock_cells cells)
{
    enum { EXAMINED_LABELS = 200 };
    const size_t labels = ock_min(ock_field_label_count(cells.field), EXAMINED_LABELS);
    size_t dates = 0;
    for (size_t i = 0; i < labels; i++)
        dates += ock_word_is_date(ock_field_label(cells.field, i));
    for (size_t row = 0; 3 * dates > 2 * labels && row < ock_frame_rows(cells.frame); row++) {
        const char *text = ock_field_text(cells.field, row);
        if (text && ock_word_is_date(text))
            return row;
    }
    return OCK_NONE;
}

static ock_status refuse_dates(ock_cells cells, const char *otherwise, ock_error *error)
{
    const size_t row = first_date(cells);
    if (row == OCK_NONE)
        return OCK_OK;
    return OCK_FAIL_AT(error, cells.frame, cells.field->name, row,
                       "it holds dates, such as \"%.200s\", and a model needs numbers; turn them "
                       "into days or years since a fixed date%s",
                       ock_field_text(cells.field, row), otherwise);
}

ock_status ock_require_numbers(ock_cells cells, const char *advice, ock_error *error)
{
    if (cells.field->type != OCK_TEXT)
        return OCK_OK;
    OCK_TRY(refuse_dates(cells, "", error));
    const char *name = cells.field->name;
    const size_t row = first_stray(cells);
    if (row == OCK_NONE)
        return OCK_FAIL(error, "%s, column \"%s\": it holds text where numbers are needed",
                        cells.frame->source, name);
    const char *text = ock_field_text(cells.field, row);
    if (!looks_numeric(text))
        return OCK_FAIL_AT(error, cells.frame, name, row,
                           "\"%.200s\" is not a number; list it in --na-values if it means "
                           "missing, or else %s",
                           text, advice);
    if (is_ledger_negative(text))
        return OCK_FAIL_AT(error, cells.frame, name, row,
                           "\"%.200s\" may be a negative number; if so, write it with a minus sign "
                           "in front, or else %s",
                           text, advice);
    const size_t other = first_other_unit(cells);
    if (other != OCK_NONE)
        return OCK_FAIL_AT(error, cells.frame, name, other,
                           "\"%.200s\" is not in the unit of the values above it; %s",
                           ock_field_text(cells.field, other), advice);
    if (!strchr(text, ','))
        return OCK_FAIL_AT(error, cells.frame, name, row, "\"%.200s\" is not a plain number; %s",
                           text, advice);
    return OCK_FAIL_AT(error, cells.frame, name, row,
                       "\"%.200s\" is not a number as it stands, and may be a list; pass --decimal "
                       "comma if the comma marks decimals, or else %s",
                       text, advice);
}

/* What follows the number in "12.5 kg", or NULL. Ordinals and decades have no unit. */
static const char *unit_after_number(const char *text)
{
    const char *digits = text + (*text == '-');
    const char *unit = digits + strspn(digits, "0123456789.,");
    if (!isdigit((unsigned char)*digits) || strcmp(unit, "th") == 0 || strcmp(unit, "s") == 0)
        return NULL;
    unit += strspn(unit, " ");
    return isalpha((unsigned char)*unit) || (unsigned char)*unit > SCHAR_MAX ? unit : NULL;
}

/* A few values, such as doses, make a sound factor; many are measurements. */
static ock_status refuse_measurements(ock_cells cells, const char *advice, ock_error *error)
{
    enum { MANY_MEASUREMENTS = 10 };
    const size_t labels = ock_field_label_count(cells.field);
    if (labels < MANY_MEASUREMENTS)
        return OCK_OK;
    const char *unit = NULL;
    size_t first = 0;
    for (size_t row = 0; row < ock_frame_rows(cells.frame); row++) {
        const char *text = ock_field_text(cells.field, row);
        const char *own = text ? unit_after_number(text) : NULL;
        if (text && (!own || (unit && strcmp(own, unit) != 0)))
            return OCK_OK;
        first = unit ? first : row;
        unit = unit ? unit : own;
    }
    return unit ? OCK_FAIL_AT(error, cells.frame, cells.field->name, first,
                              "it holds numbers with a unit, such as \"%.200s\"; remove the "
                              "\"%.50s\" to %s",
                              ock_field_text(cells.field, first), unit, advice)
                : OCK_OK;
}

ock_status ock_refuse_stray_words(ock_cells cells, const char *advice, ock_error *error)
{
    enum { MANY_NUMBERS = 5 };
    if (cells.field->type != OCK_TEXT || cells.field->is_factor)
        return OCK_OK;
    OCK_TRY(refuse_measurements(cells, advice, error));
    const size_t labels = ock_field_label_count(cells.field);
    OCK_SCOPED(ock_arena, arena);
    bool *numeric = OCK_NEW(&arena, bool, labels);
    OCK_CHECK_MEMORY(&arena, error);
    size_t numeric_labels = 0, numbers = 0, present = 0;
    for (size_t i = 0; i < labels; i++) {
        numeric[i] = looks_numeric(ock_field_label(cells.field, i));
        numeric_labels += numeric[i];
    }
    for (size_t row = 0; numeric_labels > 0 && row < ock_frame_rows(cells.frame); row++) {
        const double code = cells.field->values[row];
        present += !isnan(code);
        numbers += !isnan(code) && numeric[(size_t)code];
    }
    /* The second test finds measurements that are mostly one word, such as "<0.1". */
    const bool mostly_numbers = (numbers > 0 && 2 * numbers >= present) ||
                                (numeric_labels >= MANY_NUMBERS && 2 * numeric_labels > labels);
    if (!mostly_numbers || first_stray(cells) == OCK_NONE)
        return refuse_dates(cells, "", error);
    return ock_require_numbers(cells, advice, error);
}

ock_status ock_refuse_dates(ock_cells cells, ock_error *error)
{
    const ock_argument name = ock_column_argument(cells.field->name);
    char otherwise[512];
    snprintf(otherwise, sizeof otherwise,
             ", or pass --drop %.200s, or --factor %.200s for a level for each date", name.text,
             name.text);
    return cells.field->type == OCK_TEXT && !cells.field->is_factor
               ? refuse_dates(cells, otherwise, error)
               : OCK_OK;
}

ock_status ock_refuse_look_alikes(ock_cells cells, ock_error *error)
{
    if (cells.field->type != OCK_TEXT || cells.field->is_factor || ock_is_logical(cells.field))
        return OCK_OK;
    OCK_SCOPED(ock_arena, arena);
    const size_t labels = ock_field_label_count(cells.field);
    ock_lookup known = ock_lookup_make(labels, &arena);
    bool *seen = OCK_NEW(&arena, bool, labels);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t row = 0; row < ock_frame_rows(cells.frame); row++) {
        const double code = cells.field->values[row];
        if (isnan(code) || !ock_cell_matters(cells, row) || seen[(size_t)code])
            continue;
        seen[(size_t)code] = true;
        const char *label = ock_field_label(cells.field, (size_t)code);
        const char *key = ock_word_folded(label, &arena);
        OCK_CHECK_MEMORY(&arena, error);
        const size_t earlier = ock_lookup_find(&known, key).exact;
        if (earlier != OCK_NONE)
            return OCK_FAIL_AT(error, cells.frame, cells.field->name, row,
                               "\"%.200s\" and \"%.200s\" look alike; spell them one way, or pass "
                               "--factor %s if they are different levels",
                               ock_field_text(cells.field, earlier), label,
                               ock_column_argument(cells.field->name).text);
        ock_lookup_add(&known, key, row);
    }
    return OCK_OK;
}
