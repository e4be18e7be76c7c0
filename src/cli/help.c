#include "cli/help.h"

#include <string.h>

#include "base/util.h"
#include "cli/documents.h"
#include "cluster/cluster.h"
#include "job/commands.h"

enum { HELP_COLUMN = 30, LINE_WIDTH = 100 };

ock_status find_command(const char *name, ock_job *job, ock_error *error)
{
    if (ock_job_set(job, "command", name, error) == OCK_OK)
        return OCK_OK;
    ock_hint hint = {.wanted = name};
    ock_hint_offer(&hint, "run");
    for (ock_command c = 0; c < OCK_COMMAND_COUNT; c++)
        ock_hint_offer(&hint, ock_command_names[c]);
    return OCK_MISUSE(error, "unknown command \"%s\"%s", name,
                      hint.close ? ock_suggest(&hint, "") : "; `ockham --help` lists them");
}

static void write_overview(ock_buffer *text)
{
    ock_buffer_print(text, "Ockham chooses regression models.\n\n"
                           "Usage: ockham COMMAND [ARGUMENTS] [OPTIONS]\n\n");
    for (size_t c = 0; c < DOCUMENTED_COMMANDS; c++)
        ock_buffer_print(text, "  %-10s %s\n", command_name(c), command_about(c)->purpose);
    ock_buffer_print(
        text, "\nExample: ockham subset %s\n\n%s\n", ock_command_about(OCK_SUBSET)->example,
        "`ockham COMMAND --help` gives its options. Each runs alone, or under mpirun "
        "or srun.\nExit status: 0 done, 1 the data or the run failed, 2 the command or "
        "job is wrong,\n75 stopped by a signal with its work saved.");
}

/* Continues the current line at the help column, and wraps at spaces. */
static void write_wrapped(const char *words, size_t column, ock_buffer *text)
{
    while (*words) {
        size_t length = strlen(words);
        if (length > LINE_WIDTH - HELP_COLUMN)
            for (length = LINE_WIDTH - HELP_COLUMN; words[length] != ' ';)
                length--;
        if (column >= HELP_COLUMN) {
            ock_buffer_print(text, "\n");
            column = 0;
        }
        ock_buffer_print(text, "%*s%.*s", (int)(HELP_COLUMN - column), "", (int)length, words);
        words += length + (words[length] == ' ');
        column = HELP_COLUMN;
    }
    ock_buffer_print(text, "\n");
}

static void write_options(ock_command command, ock_buffer *text)
{
    ock_option_group group = OCK_GROUP_OPERANDS;
    for (const ock_option *option = ock_options; option < ock_options + ock_option_count;
         option++) {
        if (option->group == OCK_GROUP_OPERANDS || !ock_option_applies(option, command))
            continue;
        if (option->group != group)
            ock_buffer_print(text, "\n%s:\n", group_title(option->group));
        group = option->group;
        OCK_SCOPED(ock_buffer, meaning);
        const size_t start = text->size;
        ock_buffer_print(text, "  ");
        write_synopsis(option, "|", text);
        write_meaning(option, &meaning);
        write_wrapped(ock_buffer_text(&meaning), text->size - start, text);
    }
}

static void write_command(size_t command, ock_buffer *text)
{
    const ock_command_info *about = command_about(command);
    const char *name = command_name(command);
    ock_buffer_print(text, "%s.\n\nUsage:   ockham %s %s%s[OPTIONS]\nExample: ockham %s %s\n",
                     about->purpose, name, about->usage, about->usage[0] ? " " : "", name,
                     about->example);
    for (size_t i = 0; i < OCK_COUNT(about->tables) && about->tables[i]; i++)
        ock_buffer_print(text, "%s%s", i ? ", " : "Tables:  ", about->tables[i]);
    ock_buffer_print(text, "%s", about->tables[0] ? ", summary, about\n" : "");
    if (command < OCK_COMMAND_COUNT)
        write_options((ock_command)command, text);
    else
        ock_buffer_print(text, "\nThe file holds `command:`, `data:` and that command's long "
                               "options as keys. Its paths are\nrelative to it. Options after it "
                               "override it. The result goes to JOB.h5 in the current\nfolder, "
                               "unless -o or `output:` names another file.\n");
}

ock_status write_help(const char *topic, ock_buffer *text, ock_error *error)
{
    if (!topic) {
        write_overview(text);
    } else if (strcmp(topic, "run") == 0) {
        write_command(OCK_COMMAND_COUNT, text);
    } else if (strcmp(topic, "slurm-mpi") == 0) {
        ock_buffer_print(text, "%s\n", ock_cluster_slurm_plugin());
    } else if (!write_document(topic, text)) {
        ock_job asked = {0};
        OCK_TRY(find_command(topic, &asked, error));
        write_command(asked.command, text);
    }
    OCK_CHECK_MEMORY(text, error);
    return OCK_OK;
}
