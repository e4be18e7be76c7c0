#include "job/command_line.h"

#include <ctype.h>

#include "base/number.h"
#include "job/commands.h"
#include "job/values.h"

/* Within single quotes, the shell gives no character a meaning but the quote itself. */
void ock_shell_quote(const char *word, ock_buffer *text)
{
    ock_buffer_print(text, "'");
    for (const char *c = word; *c; c++) {
        if (*c == '\'')
            ock_buffer_print(text, "'\\''");
        else
            ock_buffer_put(text, c, 1);
    }
    ock_buffer_print(text, "'");
}

static void put_word(const char *word, ock_buffer *text)
{
    bool plain = *word;
    for (const char *c = word; *c; c++)
        plain &= (isascii(*c) && isalnum(*c)) || strchr("_-.,:+@/=", *c);
    if (plain)
        ock_buffer_print(text, "%s", word);
    else
        ock_shell_quote(word, text);
}

static void put_names(ock_names names, ock_buffer *value)
{
    for (size_t i = 0; i < names.count; i++) {
        ock_buffer_print(value, "%s", i ? "," : "");
        for (const char *c = names.items[i]; *c; c++)
            ock_buffer_print(value, "%s%c", *c == ',' ? "\\" : "", *c);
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
    if (option->letter)
        ock_buffer_print(text, " -%c ", option->letter);
    else
        ock_buffer_print(text, " --%s ", option->name);
    put_word(ock_buffer_text(&value), text);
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
    ock_buffer_print(text, "ockham %s ", ock_command_names[job->command]);
    put_word(job->data, text);
    for (const ock_option *option = ock_options; option < ock_options + ock_option_count; option++)
        if (option->group != OCK_GROUP_OPERANDS && option->group != OCK_GROUP_SLURM)
            put_option(job, option, text);
}
