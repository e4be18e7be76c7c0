/* The parts of a job that only a calling program can set. */
#include <stdlib.h>

#include "api/data.h"
#include "api/strided.h"
#include "base/caller.h"
#include "base/dictionary.h"
#include "base/paths.h"
#include "job/values.h"

static ock_status set_several(ock_job *job, const ock_option *option, ock_names items,
                              ock_error *error)
{
    OCK_SCOPED(ock_buffer, joined);
    for (size_t i = 0; i < items.count; i++)
        ock_buffer_print(&joined, "%.*s%s", i > 0, &(char){OCK_PATH_SEPARATOR}, items.items[i]);
    OCK_CHECK_MEMORY(&joined, error);
    return ock_option_set(job, option, ock_buffer_text(&joined), &job->arena, error);
}

ock_status ock_job_set_list(ock_job *job, const char *key, const char *const *items, size_t count,
                            ock_error *error)
{
    OCK_REQUIRE(job && key && (items || count == 0), error);
    OCK_USE_C_LOCALE();
    const ock_option *option = NULL;
    OCK_TRY(ock_option_find(key, &option, error));
    if (count == 0 && strcmp(option->name, "use") == 0) /* which would otherwise mean all */
        return OCK_MISUSE(error, "--use names no column; for a model of none, write y ~ 1");
    const char **copies = OCK_NEW(&job->arena, const char *, count);
    OCK_CHECK_MEMORY(&job->arena, error);
    for (size_t i = 0; i < count; i++) {
        if (!items[i])
            return OCK_MISUSE(error, "item %zu of --%s is NULL", i + 1, option->name);
        copies[i] = ock_arena_string(&job->arena, items[i], strlen(items[i]));
    }
    OCK_CHECK_MEMORY(&job->arena, error);
    if (option->several)
        return set_several(job, option, (ock_names){count, items}, error);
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

static ock_status check_distinct_names(const ock_frame *frame, ock_error *error)
{
    OCK_SCOPED(ock_dictionary, names);
    const size_t dense = frame->table.field_count;
    for (size_t j = 0; j < dense + (frame->bank ? frame->bank->count : 0); j++) {
        const char *name = j < dense ? frame->table.fields[j].name : frame->bank->names[j - dense];
        const size_t first = ock_dictionary_add(&names, name, strlen(name));
        OCK_CHECK_MEMORY(&names, error);
        if (first != j)
            return OCK_MISUSE(error, "columns %zu and %zu are both named \"%.200s\"; rename one",
                              first + 1, j + 1, name);
    }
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
        return OCK_MISUSE(error, "--%s takes the name of a file, and no data from memory",
                          option->name);
    if (data && data->frame.table.rows == 0)
        return OCK_MISUSE(error, "--%s has no columns", option->name);
    if (data) {
        OCK_CHECK_MEMORY(&data->frame.table, error);
        OCK_TRY(check_distinct_names(&data->frame, error));
    }
    job->given[input] = data ? &data->frame : NULL;
    return OCK_OK;
}

ock_status ock_job_set_result(ock_job *job, const ock_result *result, ock_error *error)
{
    OCK_REQUIRE(job, error);
    job->given_result = result;
    return OCK_OK;
}

void ock_free(void *memory)
{
    free(memory);
}
