#include "job/command_line.h"

#include "base/number.h"
#include "base/paths.h"
#include "job/commands.h"
#include "job/values.h"

static void put_names(ock_names names, ock_buffer *value)
{
    for (size_t i = 0; i < names.count; i++) {
        ock_buffer_print(value, "%s", i ? "," : "");
        ock_put_list_entry(value, names.items[i]);
    }
}

static void put_value(const ock_job *job, const ock_option *option, ock_buffer *value)
{
    const void *member = (const char *)job + option->offset;
    const ock_numbers *numbers = member;
    if (option->kind == OCK_OPTION_TEXT || option->kind == OCK_OPTION_PATH)
        ock_buffer_print(value, "%s", *(const char *const *)member);
    else if (option->kind == OCK_OPTION_NAMES)
        put_names(*(const ock_names *)member, value);
    else if (option->kind != OCK_OPTION_NUMBERS)
        ock_option_write(job, option, value);
    for (size_t i = 0; option->kind == OCK_OPTION_NUMBERS && i < numbers->count; i++) {
        ock_buffer_print(value, "%s", i ? "," : "");
        ock_put_exact(value, numbers->items[i]);
    }
}

/* Puts `before` in front of the value, or of each of its paths. */
static void put_words(const char *before, const char *value, bool several, ock_buffer *text)
{
    OCK_SCOPED(ock_arena, scratch);
    const ock_names words = several ? ock_split_paths(value, &scratch) : (ock_names){1, &value};
    text->failed |= scratch.failed;
    for (size_t i = 0; i < words.count; i++) {
        ock_buffer_print(text, "%s", before);
        ock_put_shell_word(text, words.items[i]);
    }
}

static void put_option(const ock_job *job, const ock_option *option, ock_buffer *text)
{
    if (!job->is_set[option - ock_options])
        return;
    OCK_SCOPED(ock_buffer, value);
    put_value(job, option, &value);
    text->failed |= value.failed;
    if (option->kind == OCK_OPTION_FLAG) {
        const bool on = *(const bool *)((const char *)job + option->offset);
        ock_buffer_print(text, " --%s%s", option->name, on ? "" : "=false");
        return;
    }
    OCK_SCOPED(ock_buffer, flag);
    if (option->letter)
        ock_buffer_print(&flag, " -%c ", option->letter);
    else
        ock_buffer_print(&flag, " --%s ", option->name);
    text->failed |= flag.failed;
    put_words(ock_buffer_text(&flag), ock_buffer_text(&value), option->several, text);
}

void ock_job_write_option(const ock_job *job, const char *name, ock_buffer *text)
{
    const ock_option *option = NULL;
    ock_error unknown;
    if (ock_option_find(name, &option, &unknown) == OCK_OK)
        put_option(job, option, text);
}

void ock_job_write_command(const ock_job *job, ock_buffer *text)
{
    ock_buffer_print(text, "ockham %s", ock_command_names[job->command]);
    put_words(" ", job->data, true, text);
    for (const ock_option *option = ock_options; option < ock_options + ock_option_count; option++)
        if (option->group != OCK_GROUP_OPERANDS && option->group != OCK_GROUP_SLURM)
            put_option(job, option, text);
}
