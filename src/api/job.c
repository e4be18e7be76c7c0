/* The parts of a job that only a calling program can set, and the job as a file. */
#include <stdlib.h>
#include <unistd.h>

#include "api/data.h"
#include "api/strided.h"
#include "base/caller.h"
#include "job/values.h"

ock_status ock_job_set_list(ock_job *job, const char *key, const char *const *items, size_t count,
                            ock_error *error)
{
    OCK_REQUIRE(job && key && (items || count == 0), error);
    OCK_USE_C_LOCALE();
    const ock_option *option = NULL;
    OCK_TRY(ock_option_find(key, &option, error));
    const char **copies = OCK_NEW(&job->arena, const char *, count);
    for (size_t i = 0; copies && i < count; i++) {
        if (!items[i])
            return OCK_MISUSE(error, "item %zu of --%s is NULL", i + 1, option->name);
        copies[i] = ock_arena_string(&job->arena, items[i], strlen(items[i]));
    }
    OCK_CHECK_MEMORY(&job->arena, error);
    return ock_option_set_list(job, option, (ock_names){count, copies}, &job->arena, error);
}

ock_status ock_job_add_column(ock_job *job, const char *name, const double *values, size_t rows,
                              ock_error *error)
{
    OCK_REQUIRE(job && name, error);
    if (job->given[OCK_INPUT_DATA] && job->given[OCK_INPUT_DATA] != &job->columns)
        return OCK_MISUSE(error, "the job has an ock_data already; add \"%s\" to that", name);
    const ock_strided_array column = ock_strided_vector(values, OCK_ELEMENT_DOUBLE, rows);
    OCK_TRY(ock_frame_add_matrix(&job->columns, &name, &column, error));
    job->given[OCK_INPUT_DATA] = &job->columns;
    return OCK_OK;
}

ock_status ock_job_set_data(ock_job *job, const char *key, const ock_data *data, ock_error *error)
{
    OCK_REQUIRE(job && key, error);
    const ock_option *option = NULL;
    OCK_TRY(ock_option_find(key, &option, error));
    const size_t input =
        ock_names_find((ock_names){OCK_INPUT_COUNT, ock_input_options}, option->name);
    if (input >= OCK_INPUT_COUNT)
        return OCK_MISUSE(error, "--%s takes no data from memory", option->name);
    if (data && data->frame.table.rows == 0)
        return OCK_MISUSE(error, "the data for --%s has no columns; add them first", option->name);
    if (data)
        OCK_CHECK_MEMORY(&data->frame.table, error);
    job->given[input] = data ? &data->frame : NULL;
    return OCK_OK;
}

ock_status ock_job_set_result(ock_job *job, const ock_result *result, ock_error *error)
{
    OCK_REQUIRE(job, error);
    job->given_result = result;
    return OCK_OK;
}

/* A job file's paths are relative to itself, wherever it will be saved. */
static void write_whole_path(const char *path, ock_buffer *yaml)
{
    OCK_SCOPED(ock_buffer, whole);
    char *folder = path[0] == '/' || strcmp(path, "-") == 0 ? NULL : getcwd(NULL, 0);
    ock_buffer_print(&whole, "%s%s%s", folder ? folder : "", folder ? "/" : "", path);
    free(folder);
    ock_yaml_quote(ock_buffer_text(&whole), yaml);
    yaml->failed |= whole.failed;
}

static void write_option(const ock_job *job, const ock_option *option, ock_buffer *yaml)
{
    if (!job->is_set[option - ock_options]) {
        if (ock_job_holds(job, option->name))
            ock_buffer_print(yaml, "# %s: was in memory; save it, and name the file here\n",
                             option->name);
        return;
    }
    ock_buffer_print(yaml, "%s: ", option->name);
    if (option->kind == OCK_OPTION_PATH)
        write_whole_path(*(const char *const *)((const char *)job + option->offset), yaml);
    else
        ock_option_write(job, option, yaml);
    ock_buffer_print(yaml, "\n");
}

ock_status ock_job_to_yaml(const ock_job *job, char **text, ock_error *error)
{
    OCK_REQUIRE(job && text, error);
    OCK_USE_C_LOCALE();
    OCK_SCOPED(ock_buffer, yaml);
    for (size_t i = 0; i < ock_option_count; i++)
        write_option(job, &ock_options[i], &yaml);
    *text = yaml.failed ? NULL : strdup(ock_buffer_text(&yaml));
    return *text ? OCK_OK : OCK_NO_MEMORY(error);
}

void ock_free(void *memory)
{
    free(memory);
}
