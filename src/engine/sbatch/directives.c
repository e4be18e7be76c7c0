/* The #SBATCH lines, and the checks of what goes into them. */
#include <ctype.h>
#include <math.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/util.h"
#include "engine/sbatch/script.h"

/* Many partitions take no longer job. */
enum { MOST_SIZED_MINUTES = 24 * 60 };
/* Slurm may send its warning a minute before it is due. */
enum { EARLIEST_SIGNAL_SECONDS = 120 };

static const char name_pattern[] = "^[[:alnum:]_.,:+@/-]+$";
static const char name_advice[] = "use only letters, digits and _-.,:+@/";

typedef struct {
    ock_buffer *text;
    ock_names others; /* from --directive, as NAME or NAME=VALUE */
    ock_arena arena;
} header;

static void header_free(header *h)
{
    ock_arena_free(&h->arena);
}

static ock_status check_value(const char *option, const char *value, const char *pattern,
                              const char *advice, ock_error *error)
{
    regex_t form;
    if (!value)
        return OCK_OK;
    if (regcomp(&form, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return OCK_NO_MEMORY(error);
    const bool fits = regexec(&form, value, 0, NULL, 0) == 0;
    regfree(&form);
    return fits ? OCK_OK
                : OCK_MISUSE(error, "--%s \"%s\" cannot go into a Slurm script; %s", option, value,
                             advice);
}

ock_status ock_script_check_values(const ock_job *job, ock_error *error)
{
    OCK_TRY(check_value("wall-time", job->wall_time,
                        "^(([0-9]{1,6}-)?[0-9]{1,7}(:[0-9]{1,2}){0,2}|unlimited|infinite)$",
                        "write minutes, HOURS:MM:SS or DAYS-HH:MM", error));
    OCK_TRY(check_value("memory", job->memory, "^[0-9]{1,12}([KMGT]B?)?$",
                        "write a whole number and a unit, such as 1500M or 16G", error));
    OCK_TRY(check_value("partition", job->partition, name_pattern, name_advice, error));
    OCK_TRY(check_value("account", job->account, name_pattern, name_advice, error));
    OCK_TRY(check_value("qos", job->qos, name_pattern, name_advice, error));
    OCK_TRY(check_value("mail", job->mail, "^[[:alnum:]][[:alnum:]_.,+@'-]*$",
                        "write an address or a user's name", error));
    return check_value("log", job->log, "^[^[:cntrl:]]*[^[:cntrl:]/]$", "name a file", error);
}

static bool is_named(const char *directive, const char *name)
{
    const size_t length = strcspn(directive, "=");
    return length == strlen(name) && strncmp(directive, name, length) == 0;
}

static bool is_given(const header *h, const char *name)
{
    for (size_t i = 0; i < h->others.count; i++)
        if (is_named(h->others.items[i], name))
            return true;
    return false;
}

/* The sizing and the commands depend on these, so they have to come by their own options. */
static ock_status check_directive(const char *directive, ock_error *error)
{
    static const char *const options[][2] = {{"nodes", "nodes"},
                                             {"ntasks", "ranks-per-node"},
                                             {"ntasks-per-node", "ranks-per-node"},
                                             {"cpus-per-task", "threads"}};
    OCK_TRY(check_value("directive", directive, "^[a-z][a-z-]+(=[^[:cntrl:]]+)?$",
                        "write a long option of sbatch as NAME or NAME=VALUE", error));
    for (size_t i = 0; i < OCK_COUNT(options); i++)
        if (is_named(directive, options[i][0]))
            return OCK_MISUSE(error, "pass --%s in place of --directive %s", options[i][1],
                              directive);
    return OCK_OK;
}

static ock_status read_others(header *h, const char *lines, ock_error *error)
{
    const ock_names typed = lines ? ock_split_paths(lines, &h->arena) : (ock_names){0};
    const char **items = OCK_NEW(&h->arena, const char *, typed.count);
    OCK_CHECK_MEMORY(&h->arena, error);
    for (size_t i = 0; i < typed.count; i++) {
        items[i] = typed.items[i] + strspn(typed.items[i], "-");
        OCK_TRY(check_directive(items[i], error));
    }
    h->others = (ock_names){typed.count, items};
    return OCK_OK;
}

static bool is_plain(char c, const char *marks)
{
    return (isascii(c) && isalnum(c)) || strchr(marks, c);
}

/* Slurm, not a shell, reads these lines. It takes double quotes, and a backslash within them. */
static void print_line(ock_buffer *text, const char *name, const char *value)
{
    bool plain = true;
    for (const char *c = value; c && *c; c++)
        plain &= is_plain(*c, "_-.,:+@/%=");
    ock_buffer_print(text, "#SBATCH --%.*s%s", (int)strcspn(name, "="), name,
                     !value  ? ""
                     : plain ? "="
                             : "=\"");
    for (const char *c = value; c && *c; c++)
        ock_buffer_print(text, "%s%c", strchr("\"\\", *c) ? "\\" : "", *c);
    ock_buffer_print(text, "%s\n", plain ? "" : "\"");
}

/* Nothing for a value of NULL, or where --directive gives the same. "" stands for a bare flag. */
static void print_own(header *h, const char *name, const char *value)
{
    if (value && !is_given(h, name))
        print_line(h->text, name, *value ? value : NULL);
}

static const char *name_job(const char *path, ock_arena *arena)
{
    const char *file = basename(path), *dot = strrchr(file, '.');
    char *name =
        ock_arena_string(arena, file, dot && dot > file ? (size_t)(dot - file) : strlen(file));
    for (char *c = name; c && *c; c++)
        if (!is_plain(*c, "_-."))
            *c = '_';
    return name;
}

/* Without days, one number is minutes, two are MM:SS and three H:MM:SS. 0 stands for no limit. */
static double seconds_in(const char *time)
{
    const char *dash = strchr(time, '-');
    double unit = dash || strchr(time, ':') != strrchr(time, ':') ? 3600 : 60;
    double seconds = dash ? 86400 * strtod(time, NULL) : 0;
    for (const char *part = dash ? dash + 1 : time; part && isdigit((unsigned char)*part);) {
        seconds += unit * strtod(part, NULL);
        unit /= 60;
        part = strchr(part, ':');
        part = part ? part + 1 : NULL;
    }
    return seconds;
}

/* Slurm's default unit is the megabyte. 0 stands for all of the node's memory. */
static double bytes_in(const char *size)
{
    static const char units[] = "KMGT";
    char *end = NULL;
    const double count = strtod(size, &end);
    return count * pow(1024, *end ? (double)(1 + strchr(units, toupper(*end)) - units) : 2);
}

static void check_enough(const ock_script *script)
{
    const ock_job *job = script->job;
    const ock_allocation *sized = &script->allocation;
    const double seconds = job->wall_time ? seconds_in(job->wall_time) : 0;
    const double bytes = job->memory ? bytes_in(job->memory) : 0;
    if (seconds > 0 && job->requeue && seconds <= EARLIEST_SIGNAL_SECONDS)
        ock_result_note(script->result, "with --requeue the run may be stopped two minutes before "
                                        "its wall time, so give it longer.");
    if (seconds > 0 && !job->requeue && seconds < sized->expected_seconds)
        ock_result_note(
            script->result,
            "the dry run expects about %.0f minutes; ask for more time, or add --requeue.",
            ceil(sized->expected_seconds / 60));
    if (bytes > 0 && bytes < sized->expected_bytes)
        ock_result_note(script->result,
                        "the dry run expects %.0fM on each node, more than --memory %s.",
                        ceil(sized->expected_bytes / (1 << 20)), job->memory);
}

static const char *wall_time(const ock_script *script, header *h)
{
    const ock_job *job = script->job;
    if (job->wall_time || script->allocation.seconds == 0 || is_given(h, "time"))
        return job->wall_time;
    const double wanted = 5 * ceil(script->allocation.seconds / 300);
    if (wanted > MOST_SIZED_MINUTES && !job->requeue)
        ock_result_note(script->result, "the job may take longer than the day that is asked for; "
                                        "add --requeue, more --nodes or a longer --wall-time.");
    const int minutes = (int)fmin(wanted, MOST_SIZED_MINUTES);
    return ock_arena_format(&h->arena, "%d:%02d:00", minutes / 60, minutes % 60);
}

static const char *memory(const ock_script *script, header *h)
{
    const double bytes = script->allocation.node_bytes;
    if (script->job->memory || bytes == 0 || is_given(h, "mem-per-cpu"))
        return script->job->memory;
    return ock_arena_format(&h->arena, "%.0fM", 100 * ceil(bytes / (100 << 20)));
}

static void print_allocation(const ock_script *script, header *h)
{
    const ock_job *job = script->job;
    print_own(h, "nodes", ock_arena_format(&h->arena, "%zu", job->nodes));
    print_own(h, "ntasks-per-node", ock_arena_format(&h->arena, "%zu", job->ranks_per_node));
    if (script->allocation.cores == 0)
        print_own(h, "exclusive", "");
    else if (job->threads || !is_given(h, "exclusive"))
        print_own(h, "cpus-per-task", ock_arena_format(&h->arena, "%zu", script->allocation.cores));
    print_own(h, "time", wall_time(script, h));
    print_own(h, "mem", memory(script, h));
    print_own(h, "partition", job->partition);
    print_own(h, "account", job->account);
    print_own(h, "qos", job->qos);
}

/* Slurm fails such a job at its start, and has nowhere to say why. */
static void check_log_folder(const ock_script *script, header *h)
{
    const char *log = script->job->log, *slash = log ? strrchr(log, '/') : NULL;
    const char *folder = slash ? ock_arena_string(&h->arena, log, (size_t)(slash + 1 - log)) : NULL;
    if (folder && !strchr(folder, '%') && access(folder, W_OK) != 0)
        ock_result_note(script->result,
                        "the log's folder %s cannot be written now, and Slurm does not create it.",
                        folder);
}

ock_status ock_script_print_directives(const ock_script *script, ock_error *error)
{
    const ock_job *job = script->job;
    OCK_SCOPED(header, h);
    h.text = &script->result->text;
    OCK_TRY(read_others(&h, job->directives, error));
    ock_buffer_print(h.text, "#!/bin/bash\n");
    print_own(&h, "job-name", name_job(job->job_file, &h.arena));
    print_allocation(script, &h);
    if (script->task_count > 0)
        print_own(&h, "array", ock_arena_format(&h.arena, "0-%zu", script->task_count - 1));
    print_own(&h, "output", job->log);
    check_log_folder(script, &h);
    check_enough(script);
    print_own(&h, "mail-user", job->mail);
    print_own(&h, "mail-type", job->mail ? "END,FAIL" : NULL);
    print_own(&h, "requeue", job->requeue ? "" : NULL);
    print_own(&h, "signal", job->requeue ? "USR1@60" : NULL);
    print_own(&h, "open-mode", job->requeue || script->task_count > 0 ? "append" : NULL);
    for (size_t i = 0; i < h.others.count; i++) {
        const char *equals = strchr(h.others.items[i], '=');
        print_line(h.text, h.others.items[i], equals ? equals + 1 : NULL);
    }
    OCK_CHECK_MEMORY(&h.arena, error);
    return OCK_OK;
}
