/* A text is reduced to its shape, with a letter for each part, and looked up among dates' shapes.
 */
#include "data/design/dates.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/util.h"

enum { LONGEST_SHAPE = 8, SHORTEST_NAME = 3 };

/* Whether the letters are one of the names, or its start. */
static bool abbreviates(const char *text, size_t length, const char *const *names, size_t count)
{
    for (size_t i = 0; length >= SHORTEST_NAME && i < count; i++)
        if (strncasecmp(text, names[i], length) == 0)
            return true;
    return false;
}

/* M for a month's name, a space for a word that a date may hold besides, and ? for any other. */
static char word_shape(const char *text, size_t length)
{
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    static const char *const days[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday"};
    static const char *const fillers[] = {"st", "nd", "rd", "th", "of", "at", "t"};
    if (abbreviates(text, length, months, OCK_COUNT(months)))
        return 'M';
    for (size_t i = 0; i < OCK_COUNT(fillers); i++)
        if (strlen(fillers[i]) == length && strncasecmp(text, fillers[i], length) == 0)
            return ' ';
    return abbreviates(text, length, days, OCK_COUNT(days)) ? ' ' : '?';
}

/* Y for a year of four digits; m, d or y for a number that could be at most a month, a day or a
 * short year; and ? for any other. */
static char number_shape(const char *text, size_t length)
{
    const long number = strtol(text, NULL, 10);
    if (length == 4 && number >= 1000 && number < 2300)
        return 'Y';
    if (length > 2 || (length == 1 && number == 0))
        return '?';
    return (char)(number == 0 || number > 31 ? 'y' : number > 12 ? 'd' : 'm');
}

/* A part fits its own letter and any wider one: a month could also be a day or a short year. */
static bool fits(const char *shape, const char *pattern)
{
    for (; *shape && *pattern; shape++, pattern++)
        if (*shape != *pattern && !(*shape == 'm' && strchr("dy", *pattern)) &&
            !(*shape == 'd' && *pattern == 'y'))
            return false;
    return *shape == *pattern;
}

static bool fits_any(const char *shape, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fits(shape, patterns[i]))
            return true;
    return false;
}

/* The length of a mark that may part a date: punctuation, or the CJK year, month or day. */
static size_t mark_length(const char *text)
{
    static const char *const marks[] = {"-", "/", ".", ",", " ", ":", "'", "年", "月", "日"};
    for (size_t i = 0; i < OCK_COUNT(marks); i++)
        if (strncmp(text, marks[i], strlen(marks[i])) == 0)
            return strlen(marks[i]);
    return 0;
}

/* Fills the zeroed `shape` up to any time of day. Returns where it stopped, or NULL. */
static const char *take_shape(const char *text, char shape[LONGEST_SHAPE])
{
    for (size_t parts = 0; *text;) {
        const size_t digits = strspn(text, "0123456789");
        size_t letters = 0;
        while (isalpha((unsigned char)text[letters]))
            letters++;
        if (digits > 0 && digits <= 2 && text[digits] == ':')
            break;
        const size_t length = digits + letters > 0 ? digits + letters : mark_length(text);
        const int part = digits    ? number_shape(text, digits)
                         : letters ? word_shape(text, letters)
                                   : ' ';
        if (length == 0 || part == '?' || parts + 1 == LONGEST_SHAPE)
            return NULL;
        if (part != ' ')
            shape[parts++] = (char)part;
        text += length;
    }
    return text;
}

bool ock_word_is_date(const char *text)
{
    static const char *const plain[] = {"Ymd", "dmY", "mdY", "YMd", "dMY", "MdY",
                                        "dMy", "Mdy", "MY",  "YM",  "My",  "dM"};
    static const char *const short_years[] = {"dmy", "mdy", "ymd"};
    static const char *const months[] = {"Ym", "mY"};
    char shape[LONGEST_SHAPE] = "";
    const char *end = take_shape(text, shape);
    if (!end)
        return false;
    if (fits_any(shape, plain, OCK_COUNT(plain)))
        return true;
    /* These must not take in versions, lists and decimals: 1.2.10, 1,2,10 and 2024.5. */
    const size_t length = strcspn(text, " T");
    if (fits_any(shape, short_years, OCK_COUNT(short_years)))
        return !strchr(text, ',') && (length == strlen("31.01.24") || strchr(text, '/'));
    return fits_any(shape, months, OCK_COUNT(months)) && !strpbrk(text, "., ");
}
