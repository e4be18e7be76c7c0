#include "cli/documents.h"

#include <string.h>

#include "base/util.h"

static const char exit_statuses[] =
    "0: done, also when --time-limit ends a search. 1: the data or the run failed.\n"
    "2: the command or job is wrong. 75: stopped by a signal, with its work saved.\n";

const char *command_name(size_t command)
{
    return command < OCK_COMMAND_COUNT ? ock_command_names[command] : "run";
}

const ock_command_info *command_about(size_t command)
{
    static const ock_command_info run = {.usage = "JOB.yaml",
                                         .purpose = "Any of these commands, from a job file",
                                         .example =
                                             "prostate-subset.yaml --criterion aic -o aic.h5"};
    return command < OCK_COMMAND_COUNT ? ock_command_about((ock_command)command) : &run;
}

const char *group_title(ock_option_group group)
{
    static const char *const titles[OCK_GROUP_COUNT] = {
        "Operands", "Columns",   "Rows",  "Files",   "Genotypes", "Choice",  "Resampling",
        "Searches", "Penalties", "Tests", "Methods", "Sweeps",    "Running", "Slurm"};
    return titles[group];
}

void write_synopsis(const ock_option *option, const char *bar, ock_buffer *text)
{
    if (option->letter)
        ock_buffer_print(text, "-%c, ", option->letter);
    ock_buffer_print(text, "--%s%s", option->name, option->kind == OCK_OPTION_FLAG ? "" : " ");
    if (option->placeholder)
        ock_buffer_print(text, "%s%s", option->placeholder, option->words ? bar : "");
    if (option->words)
        ock_option_list_words(option, bar, text);
}

void write_meaning(const ock_option *option, ock_buffer *text)
{
    ock_buffer_print(text, "%s", option->help);
    if (option->fallback && !strstr(option->help, "Default"))
        ock_buffer_print(text, ". Default: %s", option->fallback);
}

static void write_takers(const ock_option *option, ock_buffer *text)
{
    const char *separator = "";
    for (ock_command c = 0; c < OCK_COMMAND_COUNT; c++)
        if (ock_option_applies(option, c)) {
            ock_buffer_print(text, "%s%s", separator, ock_command_names[c]);
            separator = ", ";
        }
}

/* The operands come first in the table, and are not options to the reader. */
static const ock_option *first_option(void)
{
    const ock_option *option = ock_options;
    while (option->group == OCK_GROUP_OPERANDS)
        option++;
    return option;
}

static void write_reference(ock_buffer *text)
{
    ock_buffer_print(text, "# Commands and options\n\n"
                           "`ockham help reference` writes this page. [Jobs](jobs.md) covers job "
                           "files, output and exit statuses.\n\n"
                           "| Command | Job |\n| --- | --- |\n");
    for (size_t c = 0; c < DOCUMENTED_COMMANDS; c++)
        ock_buffer_print(text, "| `ockham %s%s%s` | %s |\n", command_name(c),
                         command_about(c)->usage[0] ? " " : "", command_about(c)->usage,
                         command_about(c)->purpose);
    for (const ock_option *option = first_option(); option < ock_options + ock_option_count;
         option++) {
        if (option->group != option[-1].group)
            ock_buffer_print(text,
                             "\n## %s\n\n| Option | Meaning | Commands |\n| --- | --- | --- |\n",
                             group_title(option->group));
        ock_buffer_print(text, "| `");
        write_synopsis(option, "\\|", text);
        ock_buffer_print(text, "` | ");
        write_meaning(option, text);
        ock_buffer_print(text, " | ");
        write_takers(option, text);
        ock_buffer_print(text, " |\n");
    }
}

static void write_man_page(ock_buffer *text)
{
    ock_buffer_print(
        text,
        ".TH OCKHAM 1 \"\" \"ockham %s\"\n.SH NAME\nockham \\- choose regression models\n"
        ".SH SYNOPSIS\n.B ockham\nCOMMAND [ARGUMENTS] [OPTIONS]\n.SH COMMANDS\n",
        ock_version());
    for (size_t c = 0; c < DOCUMENTED_COMMANDS; c++)
        ock_buffer_print(text, ".TP\n\\fB%s\\fR %s\n%s.\n.br\nExample: ockham %s %s\n",
                         command_name(c), command_about(c)->usage, command_about(c)->purpose,
                         command_name(c), command_about(c)->example);
    ock_buffer_print(text, ".SH OPTIONS\n");
    for (const ock_option *option = first_option(); option < ock_options + ock_option_count;
         option++) {
        if (option->group != option[-1].group)
            ock_buffer_print(text, ".SS %s\n", group_title(option->group));
        ock_buffer_print(text, ".TP\n\\fB");
        write_synopsis(option, "|", text);
        ock_buffer_print(text, "\\fR\n");
        write_meaning(option, text);
        ock_buffer_print(text, ".\n.br\nFor ");
        write_takers(option, text);
        ock_buffer_print(text, ".\n");
    }
    ock_buffer_print(text, ".SH EXIT STATUS\n%s", exit_statuses);
}

static void write_completion(ock_buffer *text)
{
    ock_buffer_print(text,
                     "# shellcheck shell=bash\n_ockham() {\n"
                     "    local words='' word=${COMP_WORDS[COMP_CWORD]}\n"
                     "    case \"${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD - 1]} $word\" in\n");
    for (const ock_option *option = first_option(); option < ock_options + ock_option_count;
         option++)
        if (option->words) {
            ock_buffer_print(text, "    *' --%s '*) words='", option->name);
            ock_option_list_words(option, " ", text);
            ock_buffer_print(text, "' ;;\n");
        }
    for (size_t c = 0; c < DOCUMENTED_COMMANDS; c++) {
        ock_buffer_print(text, "    '%s '*' -'*) words='--help", command_name(c));
        for (const ock_option *option = first_option(); option < ock_options + ock_option_count;
             option++)
            if (c == OCK_COMMAND_COUNT || ock_option_applies(option, (ock_command)c))
                ock_buffer_print(text, " --%s", option->name);
        ock_buffer_print(text, "' ;;\n");
    }
    ock_buffer_print(text, "    esac\n    if ((COMP_CWORD == 1)); then words='");
    for (size_t c = 0; c < DOCUMENTED_COMMANDS; c++)
        ock_buffer_print(text, "%s ", command_name(c));
    ock_buffer_print(text, "--help --version'; fi\n"
                           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\n"
                           "complete -o default -F _ockham ockham\n");
}

bool write_document(const char *name, ock_buffer *text)
{
    static const struct {
        const char *name;
        void (*write)(ock_buffer *text);
    } documents[] = {
        {"reference", write_reference}, {"man", write_man_page}, {"completion", write_completion}};
    for (size_t i = 0; i < OCK_COUNT(documents); i++)
        if (strcmp(name, documents[i].name) == 0) {
            documents[i].write(text);
            return true;
        }
    return false;
}
