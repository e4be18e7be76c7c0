#include "engine/list_files.h"

#include <errno.h>
#include <stdio.h>

#include "base/util.h"

enum { MOST_BYTES = 256 << 20, READ_MARK = '+', FAILED_MARK = '-' };

/* Fills the buffer with a mark, and then the contents or the reason. */
static void read_marked(const char *path, ock_buffer *text)
{
    FILE *file = fopen(path, "r");
    const char *failure = file ? NULL : strerror(errno);
    ock_buffer_print(text, "%c", READ_MARK);
    char block[4096];
    for (size_t got; !failure && (got = fread(block, 1, sizeof block, file)) > 0;) {
        ock_buffer_put(text, block, got);
        if (memchr(block, '\0', got) || text->size > MOST_BYTES)
            failure = "it must be UTF-8 text, of at most 256 MB";
    }
    if (!failure && ferror(file))
        failure = strerror(errno);
    if (file)
        fclose(file);
    if (failure) {
        ock_buffer_clear(text);
        ock_buffer_print(text, "%c%s", FAILED_MARK, failure);
    }
}

static ock_status read_list_file(const char *entry, ock_executor *executor, ock_arena *arena,
                                 ock_list_file *file, ock_error *error)
{
    OCK_SCOPED(ock_buffer, marked);
    if (executor->rank == 0)
        read_marked(entry + 1, &marked);
    OCK_CHECK_MEMORY(&marked, error);
    OCK_TRY(ock_executor_share(executor, &marked, error));
    const char *text = ock_arena_string(arena, marked.data + 1, marked.size - 1);
    const bool was_read = marked.data[0] == READ_MARK;
    *file = (ock_list_file){entry, was_read ? text : NULL, was_read ? NULL : text};
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

ock_status ock_read_list_files(ock_roles *roles, ock_executor *executor, ock_arena *arena,
                               ock_error *error)
{
    const ock_names lists[] = {roles->use, roles->drop, roles->keep, roles->factor, roles->poly};
    size_t entries = 0;
    for (size_t l = 0; l < OCK_COUNT(lists); l++)
        entries += lists[l].count;
    ock_list_file *files = OCK_NEW(arena, ock_list_file, entries);
    OCK_CHECK_MEMORY(arena, error);
    roles->list_files = files;
    for (const ock_names *list = lists; list < lists + OCK_COUNT(lists); list++)
        for (size_t i = 0; i < list->count; i++) {
            const char *entry = list->items[i], *colon = strrchr(entry, ':');
            if (entry[0] != '@')
                continue;
            if (list->items == roles->poly.items && colon) /* the degree follows */
                entry = ock_arena_string(arena, entry, (size_t)(colon - entry));
            OCK_CHECK_MEMORY(arena, error);
            OCK_TRY(
                read_list_file(entry, executor, arena, &files[roles->list_file_count++], error));
        }
    return OCK_OK;
}
