#include "input/csv/value.h"

#include <ctype.h>
#include <endian.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/utf8.h"
#include "base/util.h"
#include "input/csv/number.h"

enum { LONGEST_NUMBER = 80 }; /* in a column that also holds words */

static const char digits[] = "0123456789";

static bool is_one_of(ock_cell cell, ock_names words)
{
    for (size_t w = 0; w < words.count; w++)
        if (strncmp(words.items[w], cell.text, cell.length) == 0 && !words.items[w][cell.length])
            return true;
    return false;
}

/* A formula that failed. SPSS also writes #NULL! for each missing value. */
static bool is_spreadsheet_error(ock_cell cell)
{
    static const char *const errors[] = {"#NULL!", "#DIV/0!",  "#VALUE!", "#REF!",   "#NAME?",
                                         "#NUM!",  "#N/A N/A", "#ERROR!", "#SPILL!", "#CALC!"};
    return cell.text[0] == '#' && is_one_of(cell, (ock_names){OCK_COUNT(errors), errors});
}

/* "None", "Na" and "-" are left out, since each is also a real level of some factor. */
bool ock_cell_is_missing(ock_cell cell)
{
    enum { LONGEST = 4 };
    static const char words[][LONGEST + 1] = {"",     "NA",   "na",  "N/A", "n/a", "#N/A",
                                              "#NA",  "<NA>", "NaN", "nan", "NAN", "-nan",
                                              "NULL", "null", "\\N", ".",   "?"};
    if (cell.length > LONGEST)
        return is_spreadsheet_error(cell);
    uint32_t packed = 0;
    for (size_t i = 0; i < cell.length; i++)
        packed |= (uint32_t)(unsigned char)cell.text[i] << 8 * i;
    packed = htole32(packed);
    bool found = false;
    for (size_t w = 0; w < OCK_COUNT(words); w++)
        found |= memcmp(&packed, words[w], LONGEST) == 0;
    return found;
}

bool ock_cell_is_listed_missing(const ock_csv *csv, ock_cell cell)
{
    return is_one_of(cell, csv->na_values);
}

bool ock_is_dotted_missing_code(const char *text)
{
    return text[0] == '.' && (isalpha((unsigned char)text[1]) || text[1] == '_') && !text[2];
}

bool ock_cell_could_be_list(ock_cell cell)
{
    enum { LONGEST_CODE = 2 };
    const size_t first = ock_min(strspn(cell.text, digits), cell.length);
    if (first == 0 || first > LONGEST_CODE || first == cell.length)
        return first == cell.length && first <= LONGEST_CODE;
    const char *rest = cell.text + first + 1;
    const size_t second = cell.length - first - 1;
    return cell.text[first] == ',' && second >= 1 && second <= LONGEST_CODE &&
           strspn(rest, digits) >= second && *rest != '0' &&
           (first != second || memcmp(cell.text, rest, first) != 0);
}

static bool is_infinity(const char *text, size_t length)
{
    return (length == 3 || length == 8) && strncasecmp(text, "infinity", length) == 0;
}

bool ock_cell_number(ock_cell cell, char decimal, double *value)
{
    static const char minus_sign[] = "\xE2\x88\x92";
    const char *text = cell.text, *end = text + cell.length;
    if (OCK_ISA_PICK(ock_numbers_from_text)->one(text, decimal, value) == end)
        return true;
    const bool typeset = strncmp(text, minus_sign, strlen(minus_sign)) == 0;
    const double sign = typeset || *text == '-' ? -1 : 1;
    text += typeset ? strlen(minus_sign) : *text == '-' || *text == '+';
    if (text < end && is_infinity(text, (size_t)(end - text)))
        *value = INFINITY;
    else if (!typeset || *text == '-' || *text == '+' ||
             OCK_ISA_PICK(ock_numbers_from_text)->one(text, decimal, value) != end)
        return false;
    *value *= sign;
    return true;
}

bool ock_plain_number(const char *text, char decimal, double *value)
{
    char padded[LONGEST_NUMBER + OCK_SOURCE_PADDING] = "";
    const size_t length = strnlen(text, LONGEST_NUMBER);
    memcpy(padded, text, length);
    return length < LONGEST_NUMBER &&
           ock_cell_number((ock_cell){.text = padded, .length = length}, decimal, value);
}

/* The length of the mark at `text`, if it is one that comes before a group of three digits. */
static size_t group_mark(const char *text, char decimal)
{
    const char other[] = {ock_other_decimal(decimal), '\0'};
    const char *const marks[] = {other, " ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x99"};
    for (size_t m = 0; m < OCK_COUNT(marks); m++) {
        const size_t length = strlen(marks[m]);
        if (strncmp(text, marks[m], length) == 0 && strspn(text + length, digits) == 3)
            return length;
    }
    return 0;
}

/* The end of a sign and one to three digits that could lead groups of thousands, or NULL. */
static const char *leading_group(const char *text)
{
    text += *text == '-' || *text == '+';
    const size_t count = strspn(text, digits);
    return count >= 1 && count <= 3 && *text != '0' ? text + count : NULL;
}

/* Passes one byte, or a full-width digit or mark, for which it returns the ASCII one. */
static char next_narrow(const char **text)
{
    enum { FIRST_WIDE = 0xFF01, LAST_WIDE = 0xFF5E };
    const char *after = *text;
    const uint32_t code = ock_utf8_next(&after);
    if (code < FIRST_WIDE || code > LAST_WIDE)
        return *(*text)++;
    *text = after;
    return (char)(code - FIRST_WIDE + '!');
}

bool ock_grouped_number(const char *text, char decimal, double *value)
{
    char plain[LONGEST_NUMBER + OCK_SOURCE_PADDING] = "";
    if (strnlen(text, LONGEST_NUMBER) == LONGEST_NUMBER)
        return false;
    size_t length = 0;
    const char *group = leading_group(text);
    while (*text) {
        const size_t mark = text == group ? group_mark(text, decimal) : 0;
        if (mark > 0)
            group = (text += mark) + 3;
        plain[length++] = next_narrow(&text);
    }
    return ock_cell_number((ock_cell){.text = plain, .length = length}, decimal, value);
}

bool ock_cell_could_be_thousands(ock_cell cell)
{
    const char *mark = leading_group(cell.text);
    return mark && mark + 4 == cell.text + cell.length && (*mark == '.' || *mark == ',') &&
           strspn(mark + 1, digits) == 3;
}

ock_logical_kind ock_logical_word(const char *text, double *value)
{
    static const struct {
        const char *word;
        ock_logical_kind kind;
        double value;
    } words[] = {{"true", OCK_TRUE_OR_FALSE, 1}, {"false", OCK_TRUE_OR_FALSE, 0},
                 {"t", OCK_TRUE_OR_FALSE, 1},    {"f", OCK_TRUE_OR_FALSE, 0},
                 {"yes", OCK_YES_OR_NO, 1},      {"no", OCK_YES_OR_NO, 0}};
    for (size_t w = 0; w < OCK_COUNT(words); w++)
        if (strcasecmp(text, words[w].word) == 0) {
            *value = words[w].value;
            return words[w].kind;
        }
    return OCK_NOT_LOGICAL;
}
