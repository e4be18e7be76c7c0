#include "data/design/words.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

#include "base/utf8.h"
#include "base/util.h"

double ock_word_number(const char *text)
{
    if (text[strspn(text, "0123456789+-.eE")] != '\0')
        return NAN;
    char *end = NULL;
    const double number = strtod(text, &end);
    return end != text && *end == '\0' ? number : NAN;
}

double ock_word_truth(const char *text)
{
    static const char *const words[] = {"false", "true", "f", "t", "no", "yes"};
    for (size_t i = 0; i < OCK_COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return (double)(i % 2);
    return NAN;
}

const char *ock_number_word(double number, char text[OCK_NUMBER_TEXT])
{
    const double unsigned_zero = number == 0 ? 0 : number;
    snprintf(text, OCK_NUMBER_TEXT, "%.15g", unsigned_zero);
    if (strtod(text, NULL) != number)
        snprintf(text, OCK_NUMBER_TEXT, "%.17g", number);
    return text;
}

/* A fraction never has: programs write those with 17 digits, and mean the double. */
bool ock_word_has_excess_digits(const char *text)
{
    return !strpbrk(text, ".eE") && fabs(ock_word_number(text)) >= 0x1p53;
}

/* The length of the percent sign or currency at `text`, or 0. */
static size_t unit_length(const char *text)
{
    enum { MOST_PREFIX = 3 }; /* as in US$ and R$ */
    static const char *const units[] = {"%",   "％",  "‰",   "USD", "EUR", "GBP", "JPY", "CHF",
                                        "CAD", "AUD", "CNY", "INR", "SEK", "NOK", "DKK", "BRL",
                                        "PLN", "kr.", "kr",  "zł",  "Kč",  "円",  "元"};
    for (size_t u = 0; u < OCK_COUNT(units); u++)
        if (*text == *units[u] && strncmp(text, units[u], strlen(units[u])) == 0)
            return strlen(units[u]);
    const char *at = text;
    while (at < text + MOST_PREFIX && isupper((unsigned char)*at))
        at++;
    const bool is_currency =
        *at && utf8proc_category((utf8proc_int32_t)ock_utf8_next(&at)) == UTF8PROC_CATEGORY_SC;
    return is_currency ? (size_t)(at - text) : 0;
}

static const char *skip_spaces(const char *text)
{
    for (const char *next = text; *next; text = next)
        if (utf8proc_category((utf8proc_int32_t)ock_utf8_next(&next)) != UTF8PROC_CATEGORY_ZS)
            break;
    return text;
}

/* Passes a unit and the spaces around it, unless the amount has its unit already. */
static const char *take_unit(const char *text, ock_amount *amount)
{
    const char *start = skip_spaces(text);
    const size_t length = *amount->unit ? 0 : unit_length(start);
    memcpy(amount->unit, start, length);
    return length ? skip_spaces(start + length) : text;
}

/* Passes a sign, or the bracket that makes an accountant's number negative. */
static const char *take_sign(const char *text, char *sign)
{
    static const char minus[] = "−";
    const bool typeset = strncmp(text, minus, strlen(minus)) == 0;
    if (*sign || !(typeset || *text == '-' || *text == '+' || *text == '('))
        return text;
    *sign = (char)(typeset ? '-' : *text);
    return text + (typeset ? strlen(minus) : 1);
}

/* The end of digits and of the marks between them. */
static const char *digits_end(const char *text)
{
    for (const char *next = text; *next;) {
        const char *spaced = skip_spaces(next);
        next = spaced > next ? spaced : next + (strchr(".,'", *next) != NULL);
        if (!isdigit((unsigned char)*next))
            break;
        text = next += strspn(next, "0123456789");
    }
    return text;
}

bool ock_word_amount(const char *text, ock_amount *amount)
{
    *amount = (ock_amount){0};
    if (strnlen(text, OCK_LONGEST_AMOUNT - 1) == OCK_LONGEST_AMOUNT - 1)
        return false;
    char sign = '\0';
    const char *digits = take_sign(take_unit(take_sign(text, &sign), amount), &sign);
    const char *end = digits_end(digits), *rest = take_unit(end, amount);
    if (end == digits || !*amount->unit || strcmp(rest, sign == '(' ? ")" : "") != 0) {
        *amount->unit = '\0';
        return false;
    }
    snprintf(amount->number, sizeof amount->number, "%s%.*s", sign && sign != '+' ? "-" : "",
             (int)(end - digits), digits);
    return true;
}

/* A copy under one of utf8proc's normal forms. Text that is not UTF-8 is copied as it is. */
static char *normalised(const char *text, utf8proc_uint8_t *(*form)(const utf8proc_uint8_t *),
                        ock_arena *arena)
{
    char *made = ock_is_ascii(text) ? NULL : (char *)form((const utf8proc_uint8_t *)text);
    char *copy = ock_arena_string(arena, made ? made : text, strlen(made ? made : text));
    free(made);
    return copy;
}

const char *ock_word_composed(const char *text, ock_arena *arena)
{
    return ock_is_ascii(text) ? text : normalised(text, utf8proc_NFC, arena);
}

const char *ock_word_folded(const char *text, ock_arena *arena)
{
    char *folded = normalised(text + (text[0] == '#' && text[1] == ' ' ? 2 : 0),
                              utf8proc_NFKC_Casefold, arena);
    if (!folded)
        return NULL;
    size_t length = 0;
    for (const char *at = folded; *at; at++)
        if (*at == '.' && length > 0 && isalpha((unsigned char)folded[length - 1]) &&
            !isdigit((unsigned char)at[1]))
            continue;
        else if (!isspace((unsigned char)*at))
            folded[length++] = (char)tolower((unsigned char)*at);
        else if (length > 0 && at[1] && !isspace((unsigned char)at[1]))
            folded[length++] = ' ';
    folded[length - (length > 1 && folded[length - 1] == '.')] = '\0';
    return folded;
}

enum { LETTER, ACCENT, CASE, STRENGTHS };

typedef struct {
    int weights[STRENGTHS];
    size_t bytes;
} character;

static character character_at(const char *text)
{
    static const char marks[] = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
    /* The base letters of U+00C0 to U+00DF; the lower-case letters follow 32 places later. */
    static const char latin[] = "aaaaaaaceeeeiiiidnooooo~ouuuuyzs";
    enum { AFTER_MARKS = 64, LATIN_LEAD = 0xc3, LOWER = 32 };
    const unsigned char byte = (unsigned char)text[0], next = (unsigned char)text[1];
    if (byte == LATIN_LEAD && next >= 0x80)
        return (character){{AFTER_MARKS + latin[next % LOWER], 1 + next % LOWER, !(next & LOWER)},
                           2};
    const char *mark = strchr(marks, byte);
    const int letter = mark ? (int)(mark - marks) : AFTER_MARKS + tolower(byte);
    return (character){{letter, 0, isupper(byte) != 0}, 1};
}

static int compare_at(int strength, const char *a, const char *b)
{
    while (*a && *b) {
        const character left = character_at(a), right = character_at(b);
        if (left.weights[strength] != right.weights[strength])
            return left.weights[strength] - right.weights[strength];
        a += left.bytes;
        b += right.bytes;
    }
    return (*a != '\0') - (*b != '\0');
}

int ock_collate(const char *a, const char *b)
{
    for (int strength = 0; strength < STRENGTHS; strength++) {
        const int order = compare_at(strength, a, b);
        if (order != 0)
            return order;
    }
    return strcmp(a, b);
}
