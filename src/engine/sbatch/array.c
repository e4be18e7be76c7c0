/* A job array: one run for each data file and seed, each with a result file of its own. */
#include <ctype.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/util.h"
#include "engine/sbatch/script.h"

enum { MOST_TASKS = 10000 }; /* ten times Slurm's default MaxArraySize */

/* The path as seen from any folder. The arena records a failure. */
static const char *absolute_path(const char *path, ock_arena *arena)
{
    char folder[PATH_MAX];
    if (path[0] == '/' || !getcwd(folder, sizeof folder))
        return ock_arena_format(arena, "%s", path);
    return ock_arena_format(arena, "%s/%s", folder, path);
}

static ock_names names_in(const ock_buffer *list)
{
    return (ock_names){list->data ? list->size / sizeof(char *) : 0,
                       (const char *const *)list->data};
}

static ock_status refuse_size(ock_error *error)
{
    return OCK_MISUSE(error, "a job array can have at most %d runs; split it", MOST_TASKS);
}

static ock_status add_files(const char *pattern, ock_arena *arena, ock_buffer *files,
                            ock_error *error)
{
    __attribute__((cleanup(globfree))) glob_t found = {0};
    const bool literal = access(pattern, F_OK) == 0 || !strpbrk(pattern, "*?[");
    if (!literal && glob(pattern, 0, NULL, &found) != 0)
        return OCK_MISUSE(error, "--array-data \"%s\" matches no file", pattern);
    for (size_t i = 0; i < (literal ? 1 : found.gl_pathc); i++) {
        const char *path = absolute_path(literal ? pattern : found.gl_pathv[i], arena);
        OCK_PUT(files, path);
    }
    return OCK_OK;
}

static ock_status add_seeds(const char *range, ock_arena *arena, ock_buffer *seeds,
                            ock_error *error)
{
    char *end = NULL;
    const uintmax_t first = strtoumax(range, &end, 10);
    const bool has_last = end[0] == '-' && isdigit((unsigned char)end[1]);
    const uintmax_t last = has_last ? strtoumax(end + 1, &end, 10) : first;
    if (!isdigit((unsigned char)range[0]) || *end || last < first || last >> 53)
        return OCK_MISUSE(
            error, "--array-seeds takes seeds and ranges of them, such as 1-20,99, not \"%s\"",
            range);
    if (last - first + names_in(seeds).count >= MOST_TASKS)
        return refuse_size(error);
    for (uintmax_t number = first; number <= last; number++) {
        const char *seed = ock_arena_format(arena, "%ju", number);
        OCK_PUT(seeds, seed);
    }
    return OCK_OK;
}

/* The later of two equal names, or NULL. */
static const char *find_repeat(ock_names names)
{
    for (size_t i = 1; i < names.count; i++)
        if (ock_names_find((ock_names){i, names.items}, names.items[i]) != OCK_NONE)
            return names.items[i];
    return NULL;
}

static int length_without(const char *name, const char *ending)
{
    const size_t length = strlen(name), cut = strlen(ending);
    return (int)(length > cut && strcmp(name + length - cut, ending) == 0 ? length - cut : length);
}

/* Each file's name without its ending; where two are alike, all are numbered as well. */
static const char **label_files(ock_names files, ock_arena *arena)
{
    const char **labels = OCK_NEW(arena, const char *, files.count);
    for (size_t i = 0; labels && i < files.count; i++) {
        const char *name = basename(files.items[i]);
        const int unzipped = length_without(name, ".gz");
        const char *dot = memrchr(name, '.', (size_t)unzipped);
        labels[i] = ock_arena_format(arena, "-%.*s", dot ? (int)(dot - name) : unzipped, name);
    }
    if (!arena->failed && find_repeat((ock_names){files.count, labels}))
        for (size_t i = 0; i < files.count; i++)
            labels[i] = ock_arena_format(arena, "-%zu%s", i, labels[i]);
    return labels;
}

static ock_status cross(ock_script *script, ock_names files, ock_names seeds, ock_error *error)
{
    ock_job *job = script->job;
    ock_arena *arena = &job->arena;
    const bool from_file = job->output && !script->asked->output;
    OCK_TRY(ock_job_default_output(job, job->job_file, error));
    const char *output = from_file ? absolute_path(job->output, arena) : job->output;
    const char **labels = label_files(files, arena);
    script->tasks = OCK_NEW(arena, ock_array_task, script->task_count);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t t = 0; t < script->task_count; t++) {
        const size_t file = t / ock_max(seeds.count, 1);
        const char *seed = seeds.count ? seeds.items[t % seeds.count] : NULL;
        script->tasks[t] =
            (ock_array_task){files.count ? files.items[file] : NULL, seed,
                             ock_arena_format(arena, "%.*s%s%s%s.h5", length_without(output, ".h5"),
                                              output, files.count ? labels[file] : "",
                                              seed ? "-seed" : "", seed ? seed : "")};
    }
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

static const char *find_largest(ock_script *script, ock_names files)
{
    const char *largest = files.items[0];
    off_t most = -1;
    for (size_t i = 0; i < files.count; i++) {
        struct stat about;
        if (stat(files.items[i], &about) != 0) {
            ock_result_note(script->result, "%s is not there now.", files.items[i]);
        } else if (about.st_size > most) {
            most = about.st_size;
            largest = files.items[i];
        }
    }
    return largest;
}

static ock_status check_axis(const ock_script *script, const char *option, const char *replaced,
                             ock_names values, ock_error *error)
{
    if (values.count > 0 && ock_script_overrides(script, replaced))
        return OCK_MISUSE(error, "--%s and --%s exclude each other; give one", option, replaced);
    const char *repeat = find_repeat(values);
    return repeat ? OCK_MISUSE(error, "--%s names %s twice", option, repeat) : OCK_OK;
}

ock_status ock_script_list_tasks(ock_script *script, ock_error *error)
{
    ock_job *job = script->job;
    OCK_SCOPED(ock_buffer, file_list);
    OCK_SCOPED(ock_buffer, seed_list);
    const ock_names patterns =
        job->array_data ? ock_split_paths(job->array_data, &job->arena) : (ock_names){0};
    for (size_t i = 0; i < patterns.count; i++)
        OCK_TRY(add_files(patterns.items[i], &job->arena, &file_list, error));
    for (size_t i = 0; i < job->array_seeds.count; i++)
        OCK_TRY(add_seeds(job->array_seeds.items[i], &job->arena, &seed_list, error));
    job->arena.failed |= file_list.failed || seed_list.failed;
    OCK_CHECK_MEMORY(&job->arena, error);
    const ock_names files = names_in(&file_list), seeds = names_in(&seed_list);
    if (files.count + seeds.count == 0)
        return OCK_OK;
    if (job->command > OCK_SIMULATE)
        return OCK_MISUSE(error, "a job array needs a command that writes a result file");
    script->task_count = ock_max(files.count, 1) * ock_max(seeds.count, 1);
    if (script->task_count > MOST_TASKS)
        return refuse_size(error);
    OCK_TRY(check_axis(script, "array-data", "data", files, error));
    OCK_TRY(check_axis(script, "array-seeds", "seed", seeds, error));
    if (files.count > 0)
        OCK_TRY(ock_job_set(job, "data", find_largest(script, files), error));
    if (seeds.count > 0)
        OCK_TRY(ock_job_set(job, "seed", seeds.items[0], error));
    return cross(script, files, seeds, error);
}
