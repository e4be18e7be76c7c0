#include "cli/arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "base/paths.h"
#include "base/util.h"
#include "cli/help.h"
#include "input/bank/bank.h"
#include "job/commands.h"
#include "job/options.h"

enum { FIRST_LONG = 256 }; /* getopt_long returns this plus an option's index */

/* The options are collected first, since they override a job file wherever they stand. */
typedef struct {
    ock_buffer values[OCK_MAX_OPTIONS];
    bool given[OCK_MAX_OPTIONS];
    char **operands;
    size_t operand_count;
    bool help;
} command_line;

static void command_line_free(command_line *line)
{
    for (size_t i = 0; i < ock_option_count; i++)
        ock_buffer_free(&line->values[i]);
}

static void describe_to_getopt(struct option *longs, ock_buffer *letters)
{
    ock_buffer_print(letters, ":h");
    for (size_t i = 0; i < ock_option_count; i++) {
        const ock_option *option = &ock_options[i];
        const bool flag = option->kind == OCK_OPTION_FLAG;
        longs[i] = (struct option){option->name, flag ? optional_argument : required_argument, NULL,
                                   FIRST_LONG + (int)i};
        if (option->letter)
            ock_buffer_print(letters, "%c%s", option->letter, flag ? "" : ":");
    }
    longs[ock_option_count] = (struct option){"help", no_argument, NULL, 'h'};
}

/* Looks the name up as it was typed. getopt_long would take any abbreviation, which a later option
 * could make ambiguous. */
static ock_status option_typed_as(const char *typed, const ock_option **option, ock_error *error)
{
    char name[128];
    typed += strspn(typed, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(typed, "="), typed);
    return ock_option_find(name, option, error);
}

static ock_status refuse_second(const char *option, const char *first, const char *second,
                                ock_error *error)
{
    return OCK_MISUSE(error,
                      "--%s is given twice, as \"%s\" and \"%s\", but takes one value; keep one",
                      option, first, second);
}

static ock_status take_value(const ock_option *option, const char *text, command_line *line,
                             ock_error *error)
{
    ock_buffer *value = &line->values[option - ock_options];
    if (line->given[option - ock_options] && !ock_option_is_list(option) &&
        (!option->several || option->group == OCK_GROUP_OPERANDS))
        return strcmp(ock_buffer_text(value), text) == 0
                   ? OCK_OK
                   : refuse_second(option->name, ock_buffer_text(value), text, error);
    if (value->size > 0)
        ock_buffer_print(value, "%c", option->several ? OCK_PATH_SEPARATOR : ',');
    ock_buffer_print(value, "%s", text);
    line->given[option - ock_options] = true;
    OCK_CHECK_MEMORY(value, error);
    return OCK_OK;
}

static ock_status take_option(int code, char **arguments, command_line *line, ock_error *error)
{
    const char letter[] = {(char)(code == '?' || code == ':' ? optopt : code), '\0'};
    const bool is_long = code >= FIRST_LONG || letter[0] == '\0' || optopt >= FIRST_LONG;
    const char *typed =
        is_long ? arguments[optind - (optarg == arguments[optind - 1] ? 2 : 1)] : letter;
    const ock_option *option = NULL;
    if (code == '?' && !is_long)
        return OCK_MISUSE(error, "unknown option -%s; long options start with two dashes", letter);
    OCK_TRY(option_typed_as(typed, &option, error));
    if (code == '?')
        return OCK_MISUSE(error, "unknown option \"%s\"; did you mean --%s?", typed, option->name);
    const bool takes_options = option->offset == offsetof(ock_job, directives);
    if (code == ':' || (optarg && strncmp(optarg, "--", 2) == 0 && !takes_options))
        return OCK_MISUSE(error, "--%s needs a value", option->name);
    return take_value(option, optarg ? optarg : "true", line, error);
}

static ock_status collect(int count, char **arguments, command_line *line, ock_error *error)
{
    struct option longs[OCK_MAX_OPTIONS + 2] = {{0}};
    OCK_SCOPED(ock_buffer, letters);
    describe_to_getopt(longs, &letters);
    for (int code;
         (code = getopt_long(count, arguments, ock_buffer_text(&letters), longs, NULL)) != -1;) {
        if (code == 'h')
            line->help = true;
        else
            OCK_TRY(take_option(code, arguments, line, error));
    }
    line->operands = arguments + optind;
    line->operand_count = (size_t)(count - optind);
    return OCK_OK;
}

static ock_status refuse_operand(const char *operand, ock_error *error)
{
    return OCK_MISUSE(error, "unexpected argument \"%s\"; a list is written a,b with no spaces",
                      operand);
}

/* The command and its operands can be written as options too, but not both ways. */
static ock_status check_once(const command_line *line, const char *name, const char *operand,
                             ock_error *error)
{
    const ock_option *option = NULL;
    OCK_TRY(ock_option_find(name, &option, error));
    const char *other = ock_buffer_text(&line->values[option - ock_options]);
    if (line->given[option - ock_options] && strcmp(operand, other) != 0)
        return refuse_second(name, operand, other, error);
    return OCK_OK;
}

static ock_status set_operands(const command_line *line, ock_job *job, ock_error *error)
{
    OCK_TRY(check_once(line, "command", ock_command_names[job->command], error));
    const ock_command_info *about = ock_command_about(job->command);
    for (size_t i = 0; i < line->operand_count; i++) {
        if (i >= OCK_COUNT(about->operands) || !about->operands[i])
            return refuse_operand(line->operands[i], error);
        const char *name = about->operands[i];
        OCK_SCOPED(ock_buffer, value);
        ock_buffer_print(&value, "%s", line->operands[i]);
        while (strcmp(name, "data") == 0 && i + 1 < line->operand_count) {
            if (!ock_is_bank(line->operands[++i]))
                return refuse_operand(line->operands[i], error);
            ock_buffer_print(&value, "%c%s", OCK_PATH_SEPARATOR, line->operands[i]);
        }
        OCK_CHECK_MEMORY(&value, error);
        OCK_TRY(check_once(line, name, ock_buffer_text(&value), error));
        OCK_TRY(ock_job_set(job, name, ock_buffer_text(&value), error));
    }
    return OCK_OK;
}

static ock_status load_job(const command_line *line, ock_job *job, ock_error *error)
{
    if (line->operand_count == 0)
        return OCK_MISUSE(error, "run needs a job file: ockham run JOB.yaml");
    if (line->operand_count > 1)
        return refuse_operand(line->operands[1], error);
    return ock_job_load(job, line->operands[0], error);
}

static ock_status set_options(const command_line *line, ock_job *job, ock_error *error)
{
    for (size_t i = 0; i < ock_option_count; i++) {
        const char *value = ock_buffer_text(&line->values[i]);
        if (!line->given[i])
            continue;
        if (job->command != OCK_SBATCH && ock_options[i].group == OCK_GROUP_SLURM)
            return OCK_MISUSE(error, "--%s does not apply here; it is for `ockham sbatch`",
                              ock_options[i].name);
        if (job->command == OCK_SBATCH && !ock_option_applies(&ock_options[i], OCK_SBATCH))
            job->for_script[i] = ock_arena_format(&job->arena, "%s", value);
        else
            OCK_TRY(ock_job_set(job, ock_options[i].name, value, error));
    }
    OCK_CHECK_MEMORY(&job->arena, error);
    return ock_job_settle_rivals(job, line->given, error);
}

ock_status parse_arguments(int count, char **arguments, ock_job *job, ock_buffer *answer,
                           ock_error *error)
{
    if (count < 2)
        return OCK_MISUSE(error, "no command given; `ockham --help` lists them");
    const char *command = arguments[1];
    if (strcmp(command, "--version") == 0 || strcmp(command, "-V") == 0) {
        ock_buffer_print(answer, "ockham %s\n", ock_version());
        return OCK_OK;
    }
    if (strcmp(command, "--help") == 0 || strcmp(command, "-h") == 0 ||
        strcmp(command, "help") == 0)
        return write_help(count > 2 ? arguments[2] : NULL, answer, error);
    const bool from_file = strcmp(command, "run") == 0;
    if (!from_file)
        OCK_TRY(find_command(command, job, error));
    OCK_SCOPED(command_line, line);
    OCK_TRY(collect(count - 1, arguments + 1, &line, error));
    if (line.help)
        return write_help(command, answer, error);
    OCK_TRY(from_file ? load_job(&line, job, error) : set_operands(&line, job, error));
    OCK_TRY(set_options(&line, job, error));
    return from_file ? ock_job_default_output(job, line.operands[0], error) : OCK_OK;
}
