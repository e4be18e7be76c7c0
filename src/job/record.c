#include "job/record.h"

#include <string.h>

#include "base/util.h"
#include "job/job_file.h"
#include "job/values.h"

bool ock_record_load(const ock_buffer *record, ock_job *job)
{
    const ock_yaml_target target = {.job = job, .arena = &job->arena, .source = "a job's record"};
    ock_error cause;
    return ock_yaml_apply(&target, ock_buffer_text(record), record->size, &cause) == OCK_OK;
}

static bool option_agrees(const ock_job *one, const ock_job *other, const ock_option *option)
{
    const ptrdiff_t index = option - ock_options;
    if (option->kind == OCK_OPTION_PATH)
        return one->is_set[index] == other->is_set[index];
    OCK_SCOPED(ock_buffer, first);
    OCK_SCOPED(ock_buffer, second);
    ock_option_write(one, option, &first);
    ock_option_write(other, option, &second);
    return !first.failed && strcmp(ock_buffer_text(&first), ock_buffer_text(&second)) == 0;
}

/* Naming the default number of folds asks for resampling, so that is compared apart. */
const char *ock_jobs_differ(const ock_job *one, const ock_job *other, ock_names ignored)
{
    for (const ock_option *option = ock_options; option < ock_options + ock_option_count; option++)
        if (option->group < OCK_GROUP_RUNNING && ock_option_applies(option, one->command) &&
            ock_names_find(ignored, option->name) == OCK_NONE && !option_agrees(one, other, option))
            return option->name;
    const bool agree = ock_job_resamples(one) == ock_job_resamples(other) ||
                       ock_names_find(ignored, "criterion") != OCK_NONE;
    return agree ? NULL : "cv";
}

bool ock_records_agree(const ock_buffer *one, const ock_buffer *other, ock_names ignored)
{
    ock_job *first = ock_job_create(), *second = ock_job_create();
    const bool agree = first && second && ock_record_load(one, first) &&
                       ock_record_load(other, second) && !ock_jobs_differ(second, first, ignored);
    ock_job_destroy(first);
    ock_job_destroy(second);
    return agree;
}
