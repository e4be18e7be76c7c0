/* The commands and options as tables, from which a binding makes its functions and their help. */
#include <stdlib.h>

#include "base/caller.h"
#include "job/commands.h"
#include "job/options.h"

static const char *kind_of(const ock_option *option)
{
    static const char *const words[] = {
        [OCK_OPTION_FLAG] = "flag",   [OCK_OPTION_TEXT] = "text",      [OCK_OPTION_PATH] = "path",
        [OCK_OPTION_WORD] = "word",   [OCK_OPTION_COUNT] = "count",    [OCK_OPTION_REAL] = "real",
        [OCK_OPTION_NAMES] = "names", [OCK_OPTION_NUMBERS] = "numbers"};
    return words[option->kind];
}

static void put_list(ock_table *table, const char *field, ock_buffer *list)
{
    ock_put_text(table, field, list->size > 0 ? list->data : NULL);
    table->failed |= list->failed;
    ock_buffer_clear(list);
}

static void add_option(ock_table *table, const ock_option *option)
{
    OCK_SCOPED(ock_buffer, list);
    ock_table_add_rows(table, 1);
    ock_put_text(table, "name", option->name);
    ock_put_text(table, "kind", kind_of(option));
    ock_put_text(table, "placeholder", option->placeholder);
    ock_put_flag(table, "several", option->several);
    ock_put_text(table, "default", option->fallback);
    if (option->words)
        ock_option_list_words(option, ",", &list);
    put_list(table, "choices", &list);
    for (ock_command c = 0; c < OCK_COMMAND_COUNT; c++)
        if (ock_option_applies(option, c))
            ock_buffer_print(&list, "%s%s", list.size ? "," : "", ock_command_names[c]);
    put_list(table, "commands", &list);
    ock_put_text(table, "help", option->help);
}

ock_status ock_describe_commands(ock_result **description, ock_error *error)
{
    OCK_REQUIRE(description, error);
    ock_result *made = *description = calloc(1, sizeof *made);
    if (!made)
        return OCK_NO_MEMORY(error);
    ock_table *commands = ock_result_add(made, "commands");
    for (ock_command c = 0; c < OCK_COMMAND_COUNT; c++) {
        ock_table_add_rows(commands, 1);
        ock_put_text(commands, "name", ock_command_names[c]);
        ock_put_text(commands, "help", ock_command_about(c)->purpose);
    }
    for (size_t i = 0; i < ock_option_count; i++)
        add_option(ock_result_add(made, "options"), &ock_options[i]);
    made->complete = true;
    const ock_status status = ock_result_check_memory(made, error);
    if (status != OCK_OK) {
        ock_result_destroy(made);
        *description = NULL;
    }
    return status;
}
