#include "data/design/patterns.h"

#include <ctype.h>
#include <stdlib.h>

#include "data/design/lookup.h"

typedef struct {
    const ock_roles *roles;
    ock_names header;
    ock_lookup columns;
    ock_buffer *found; /* an array of names */
    ock_arena *arena;
} expansion;

static bool has_patterns(ock_names list)
{
    for (size_t i = 0; i < list.count; i++)
        if (strpbrk(list.items[i], "@*-"))
            return true;
    return false;
}

static size_t column_of(const expansion *at, const char *name)
{
    return name ? ock_lookup_find(&at->columns, name).loose : OCK_NONE;
}

static bool matches_wildcards(const char *pattern, const char *name)
{
    const char *after_star = NULL, *resume = NULL;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            resume = name;
        } else if (*pattern == *name) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++resume;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

/* The length of a name without the digits at its end. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    while (length > 0 && isdigit((unsigned char)name[length - 1]))
        length--;
    return length;
}

/* The number at the end of a name that has the same stem as `model`; else -1. */
static double number_after_stem(const char *name, const char *model)
{
    const size_t stem = stem_length(model);
    const bool alike = stem_length(name) == stem && name[stem] && strncmp(name, model, stem) == 0;
    return alike ? strtod(name + stem, NULL) : -1;
}

/* PC1-PC10 goes by the numbers, since a file may be sorted as PC1, PC10, PC2. Any other range goes
 * by the order of the file. */
static void add_range(const expansion *at, size_t first, size_t last)
{
    const char *const *names = at->header.items;
    const double from = number_after_stem(names[first], names[last]);
    const double to = number_after_stem(names[last], names[first]);
    for (size_t column = 0; column < at->header.count; column++) {
        const double number = number_after_stem(names[column], names[first]);
        if (from >= 0 && to >= 0 ? number >= from && number <= to
                                 : column >= first && column <= last)
            OCK_PUT(at->found, names[column]);
    }
}

/* The ends' own names may hold hyphens, so each is tried. */
static void add_any_range(const expansion *at, const char *entry)
{
    OCK_SCOPED(ock_buffer, start);
    for (const char *hyphen = strchr(entry, '-'); hyphen; hyphen = strchr(hyphen + 1, '-')) {
        ock_buffer_clear(&start);
        ock_buffer_put(&start, entry, (size_t)(hyphen - entry));
        const size_t first = column_of(at, ock_buffer_text(&start));
        const size_t last = column_of(at, hyphen + 1);
        if (first != OCK_NONE && last != OCK_NONE) {
            add_range(at, first, last);
            return;
        }
    }
}

static void add_pattern(const expansion *at, const char *entry)
{
    const size_t before = at->found->size;
    const bool is_column = column_of(at, entry) != OCK_NONE;
    if (!is_column && !strchr(entry, '*'))
        add_any_range(at, entry);
    for (size_t column = 0; !is_column && strchr(entry, '*') && column < at->header.count; column++)
        if (*at->header.items[column] && matches_wildcards(entry, at->header.items[column]))
            OCK_PUT(at->found, at->header.items[column]);
    if (at->found->size == before)
        OCK_PUT(at->found, entry);
}

/* Without the blanks, and then the quotes, around it. */
static char *trimmed(char *text)
{
    text += strspn(text, " \t");
    char *end = text + strlen(text);
    while (end > text && isblank((unsigned char)end[-1]))
        end--;
    const bool quoted = end - text > 2 && *text == '"' && strchr(text + 1, '"') == end - 1;
    end[-quoted] = '\0';
    return text + quoted;
}

/* A line is one name or pattern, or else several between commas, tabs or spaces. */
static void add_line(const expansion *at, char *line)
{
    const char *separators = strpbrk(line, ",\t") ? ",\t" : " ";
    if (column_of(at, line) != OCK_NONE || strchr(line, '('))
        separators = "";
    char *rest = NULL;
    for (char *entry = strtok_r(line, separators, &rest); entry;
         entry = strtok_r(NULL, separators, &rest)) {
        const char *name = trimmed(entry);
        if (*name)
            add_pattern(at, name);
    }
}

static ock_status add_file(const expansion *at, const ock_list_file *file, ock_error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (!file->text)
        return OCK_MISUSE(error, "cannot read the list of columns %s: %s", file->entry + 1,
                          file->failure);
    char *text = ock_arena_string(at->arena, file->text, strlen(file->text)), *rest = NULL;
    OCK_CHECK_MEMORY(at->arena, error);
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    const size_t before = at->found->size;
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
        add_line(at, trimmed(line));
    if (at->found->size == before)
        return OCK_MISUSE(error, "%s names no column; write one on each line", file->entry + 1);
    return OCK_OK;
}

static ock_status add_entry(const expansion *at, const char *entry, ock_error *error)
{
    const char *slash = entry[0] == '@' ? strrchr(entry, '/') : NULL;
    /* A job file puts its folder in front of the path, not knowing the columns. */
    const char *as_written = slash ? ock_arena_format(at->arena, "@%s", slash + 1) : entry;
    if (column_of(at, entry) == OCK_NONE && column_of(at, as_written) != OCK_NONE)
        entry = as_written;
    for (size_t i = 0; i < at->roles->list_file_count && column_of(at, entry) == OCK_NONE; i++)
        if (strcmp(at->roles->list_files[i].entry, entry) == 0)
            return add_file(at, &at->roles->list_files[i], error);
    add_pattern(at, entry);
    return OCK_OK;
}

ock_status ock_expand_patterns(const ock_roles *roles, ock_names header, ock_arena *arena,
                               ock_names *list, ock_error *error)
{
    if (!has_patterns(*list))
        return OCK_OK;
    OCK_SCOPED(ock_arena, scratch);
    OCK_SCOPED(ock_buffer, found);
    expansion at = {roles, header, ock_lookup_of(header, &scratch), &found, arena};
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t i = 0; i < list->count; i++)
        OCK_TRY(add_entry(&at, list->items[i], error));
    OCK_CHECK_MEMORY(&found, error);
    const char *const *items = ock_arena_copy(arena, found.data, found.size, 1);
    OCK_CHECK_MEMORY(arena, error);
    *list = (ock_names){found.size / sizeof *items, items};
    return OCK_OK;
}

ock_status ock_expand_among(const ock_roles *roles, const ock_frame *frame, ock_arena *arena,
                            ock_names *list, ock_error *error)
{
    if (!has_patterns(*list))
        return OCK_OK;
    OCK_SCOPED(ock_arena, scratch);
    const size_t count = frame->table.field_count + (frame->bank ? frame->bank->count : 0);
    const char **header = OCK_NEW(&scratch, const char *, count);
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t source = 0; source < count; source++)
        header[source] = ock_source_name(frame, source);
    return ock_expand_patterns(roles, (ock_names){count, header}, arena, list, error);
}
