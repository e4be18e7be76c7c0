#include "job/values.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "base/paths.h"
#include "base/util.h"

static size_t find_word(const char *const *words, const char *text)
{
    for (size_t i = 0; words && words[i]; i++)
        if (strcasecmp(words[i], text) == 0)
            return i;
    return OCK_NONE;
}

static ock_status parse_flag(const ock_option *option, const char *text, bool *flag,
                             ock_error *error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    const size_t index = find_word(words, text);
    if (index == OCK_NONE)
        return OCK_MISUSE(error, "--%s takes true or false, not \"%s\"", option->name, text);
    *flag = index % 2;
    return OCK_OK;
}

static ock_status parse_word(const ock_option *option, const char *text, int *word,
                             ock_error *error)
{
    const size_t index = find_word(option->words, text);
    if (index != OCK_NONE) {
        *word = (int)index;
        return OCK_OK;
    }
    OCK_SCOPED(ock_buffer, known);
    ock_option_list_words(option, ", ", &known);
    ock_hint hint = {.wanted = text};
    for (size_t i = 0; option->words[i]; i++)
        ock_hint_offer(&hint, option->words[i]);
    return OCK_MISUSE(error, "unknown %s \"%s\"%s The choices are: %s", option->name, text,
                      hint.close ? ock_suggest(&hint, "") : ".", ock_buffer_text(&known));
}

static bool is_within(ock_range range, double value)
{
    if (!isfinite(value) || (range.whole && value != floor(value)))
        return false;
    return range.open ? value > range.least && value < range.most
                      : value >= range.least && value <= range.most;
}

static ock_status parse_number(const ock_option *option, const char *text, double *value,
                               ock_error *error)
{
    const ock_range range = option->range;
    char *end = NULL;
    *value = strtod(text, &end);
    if (end != text && *end == '\0' && is_within(range, *value))
        return OCK_OK;
    OCK_SCOPED(ock_buffer, limits);
    if (isfinite(range.least))
        ock_buffer_print(&limits, range.open ? " above %.16g" : " from %.16g", range.least);
    if (isfinite(range.most))
        ock_buffer_print(&limits, range.open ? " and below %.16g" : " to %.16g", range.most);
    if (option->words)
        ock_buffer_print(&limits, ", or %s", option->words[0]);
    return OCK_MISUSE(error, "--%s takes a %s%s, not \"%s\"", option->name,
                      range.whole ? "whole number" : "number", ock_buffer_text(&limits), text);
}

static ock_status parse_count(const ock_option *option, const char *text, size_t *count,
                              ock_error *error)
{
    double value = 0;
    if (find_word(option->words, text) == OCK_NONE)
        OCK_TRY(parse_number(option, text, &value, error));
    *count = (size_t)value;
    return OCK_OK;
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

/* Ends the item at *cursor in place, and moves the cursor to the next one, or to NULL. */
static char *cut_item(char **cursor)
{
    char *item = *cursor, *to = item, *from = item;
    for (size_t depth = 0; *from && (*from != ',' || depth > 0); *to++ = *from++) {
        depth += strchr("([{", *from) != NULL;
        depth -= depth > 0 && strchr(")]}", *from);
        from += from[0] == '\\' && from[1] == ',';
    }
    *cursor = *from ? from + 1 : NULL;
    *to = '\0';
    return trim(item);
}

static ock_status split_list(const char *text, ock_arena *arena, ock_names *list, ock_error *error)
{
    size_t most = 1;
    for (const char *c = text; *c; c++)
        most += *c == ',';
    const char **items = OCK_NEW(arena, const char *, most);
    char *cursor = ock_arena_string(arena, text, strlen(text));
    OCK_CHECK_MEMORY(arena, error);
    *list = (ock_names){0, items};
    while (cursor) {
        items[list->count] = cut_item(&cursor);
        list->count += items[list->count][0] != '\0';
    }
    return OCK_OK;
}

/* The response is one text, since only the data can tell a list from a name with a comma. */
static ock_status set_responses(ock_job *job, const ock_option *option, ock_names items,
                                ock_arena *arena, ock_error *error)
{
    OCK_SCOPED(ock_buffer, text);
    for (size_t i = 0; i < items.count; i++)
        ock_buffer_print(&text, "%s%s", i ? "," : "", items.items[i]);
    OCK_CHECK_MEMORY(&text, error);
    return ock_option_set(job, option, ock_buffer_text(&text), arena, error);
}

/* In a sweep --family may be a list, and then stands for this option. Otherwise NULL. */
static const ock_option *families_for(const ock_job *job, const ock_option *option)
{
    const ock_option *families = NULL;
    ock_error unused;
    if (option->offset == offsetof(ock_job, roles.family) &&
        (job->command == OCK_SIMULATE || job->command == OCK_COMMAND_COUNT))
        ock_option_find("families", &families, &unused);
    return families;
}

ock_status ock_option_set_list(ock_job *job, const ock_option *option, ock_names items,
                               ock_arena *arena, ock_error *error)
{
    if (families_for(job, option))
        option = families_for(job, option);
    void *member = (char *)job + option->offset;
    const bool may_screen = job->command == OCK_SCREEN || job->command == OCK_SBATCH ||
                            job->command == OCK_COMMAND_COUNT;
    if (member == &job->roles.response && may_screen)
        return set_responses(job, option, items, arena, error);
    if (!ock_option_is_list(option))
        return OCK_MISUSE(error, "--%s takes one value, not a list", option->name);
    if (option->kind == OCK_OPTION_NAMES) {
        *(ock_names *)member = items;
    } else {
        double *values = OCK_NEW(arena, double, items.count);
        OCK_CHECK_MEMORY(arena, error);
        for (size_t i = 0; i < items.count; i++)
            OCK_TRY(parse_number(option, items.items[i], &values[i], error));
        *(ock_numbers *)member = (ock_numbers){items.count, values};
    }
    job->is_set[option - ock_options] = items.count > 0;
    return OCK_OK;
}

static ock_status parse_single(const ock_option *option, const char *text, void *member,
                               ock_arena *arena, ock_error *error)
{
    switch (option->kind) {
    case OCK_OPTION_FLAG:
        return parse_flag(option, text, member, error);
    case OCK_OPTION_WORD:
        return parse_word(option, text, member, error);
    case OCK_OPTION_COUNT:
        return parse_count(option, text, member, error);
    case OCK_OPTION_REAL:
        return parse_number(option, text, member, error);
    default:
        *(const char **)member = ock_arena_string(arena, text, strlen(text));
        OCK_CHECK_MEMORY(arena, error);
        return OCK_OK;
    }
}

ock_status ock_option_set(ock_job *job, const ock_option *option, const char *text,
                          ock_arena *arena, ock_error *error)
{
    if (text[0] == '\0')
        return OCK_MISUSE(error, "--%s needs a value", option->name);
    const ock_option *families = families_for(job, option);
    if (families)
        ock_option_reset(job, families);
    if (ock_option_is_list(option) || (families && strchr(text, ','))) {
        ock_names items;
        OCK_TRY(split_list(text, arena, &items, error));
        return ock_option_set_list(job, option, items, arena, error);
    }
    OCK_TRY(parse_single(option, text, (char *)job + option->offset, arena, error));
    job->is_set[option - ock_options] = true;
    return OCK_OK;
}

static size_t size_of(const ock_option *option)
{
    static const size_t sizes[] = {
        [OCK_OPTION_FLAG] = sizeof(bool),       [OCK_OPTION_TEXT] = sizeof(char *),
        [OCK_OPTION_PATH] = sizeof(char *),     [OCK_OPTION_WORD] = sizeof(int),
        [OCK_OPTION_COUNT] = sizeof(size_t),    [OCK_OPTION_REAL] = sizeof(double),
        [OCK_OPTION_NAMES] = sizeof(ock_names), [OCK_OPTION_NUMBERS] = sizeof(ock_numbers)};
    return sizes[option->kind];
}

void ock_option_copy(ock_job *job, const ock_job *from, const ock_option *option)
{
    memcpy((char *)job + option->offset, (const char *)from + option->offset, size_of(option));
    job->is_set[option - ock_options] = from->is_set[option - ock_options];
}

void ock_option_reset(ock_job *job, const ock_option *option)
{
    ock_error unused; /* a default is a valid word or number, and takes no memory */
    memset((char *)job + option->offset, 0, size_of(option));
    if (option->fallback)
        (void)ock_option_set(job, option, option->fallback, &job->arena, &unused);
    job->is_set[option - ock_options] = false;
}

void ock_yaml_quote(const char *text, ock_buffer *yaml)
{
    ock_buffer_put(yaml, "\"", 1);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '"' || *c == '\\')
            ock_buffer_print(yaml, "\\%c", *c);
        else if (*c < ' ' || *c == 0x7f)
            ock_buffer_print(yaml, "\\x%02x", *c);
        else
            ock_buffer_put(yaml, c, 1);
    }
    ock_buffer_put(yaml, "\"", 1);
}

static void write_list(const ock_option *option, const void *member, ock_buffer *yaml)
{
    const ock_names *names = member;
    const ock_numbers *numbers = member;
    const bool of_names = option->kind != OCK_OPTION_NUMBERS;
    ock_buffer_print(yaml, "[");
    for (size_t i = 0; i < (of_names ? names->count : numbers->count); i++) {
        ock_buffer_print(yaml, "%s", i ? ", " : "");
        if (of_names)
            ock_yaml_quote(names->items[i], yaml);
        else
            ock_put_exact(yaml, numbers->items[i]);
    }
    ock_buffer_print(yaml, "]");
}

static void write_paths(const ock_option *option, const char *text, ock_buffer *yaml)
{
    OCK_SCOPED(ock_arena, scratch);
    const ock_names paths = ock_split_paths(text, &scratch);
    yaml->failed |= scratch.failed;
    if (paths.count > 1)
        write_list(option, &paths, yaml);
    else
        ock_yaml_quote(text, yaml);
}

void ock_option_write(const ock_job *job, const ock_option *option, ock_buffer *yaml)
{
    const void *member = (const char *)job + option->offset;
    if (option->kind == OCK_OPTION_FLAG)
        ock_buffer_print(yaml, "%s", *(const bool *)member ? "true" : "false");
    else if (ock_option_is_list(option))
        write_list(option, member, yaml);
    else if (!job->is_set[option - ock_options] && !option->fallback)
        ock_buffer_print(yaml, "null");
    else if (option->kind == OCK_OPTION_WORD)
        ock_buffer_print(yaml, "%s", option->words[*(const int *)member]);
    else if (option->kind == OCK_OPTION_COUNT && option->words && *(const size_t *)member == 0)
        ock_buffer_print(yaml, "%s", option->words[0]);
    else if (option->kind == OCK_OPTION_COUNT)
        ock_buffer_print(yaml, "%zu", *(const size_t *)member);
    else if (option->kind == OCK_OPTION_REAL)
        ock_put_exact(yaml, *(const double *)member);
    else if (option->several)
        write_paths(option, *(const char *const *)member, yaml);
    else
        ock_yaml_quote(*(const char *const *)member, yaml);
}
