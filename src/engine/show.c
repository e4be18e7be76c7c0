/* `ockham show`: what a run printed, or how far it has come. */
#include "engine/inputs.h"
#include "engine/tools.h"
#include "report/progress.h"
#include "report/text.h"
#include "store/output.h"

static const char *state_of_run(const char *path)
{
    return ock_output_is_in_use(path)
               ? "its run is still going"
               : "its run was interrupted, and the same command continues it";
}

static void describe_unfinished(const char *path, uint64_t journal_offset, ock_result *result)
{
    ock_buffer *text = &result->text;
    ock_print_safely(text, path);
    ock_buffer_print(text, " is unfinished: %s.\nProgress: ", state_of_run(path));
    ock_progress progress;
    if (ock_journal_file_progress(path, journal_offset, &progress))
        ock_print_progress(text, &progress);
    else
        ock_buffer_print(text, "nothing is saved yet (0%%)");
    ock_buffer_print(text, "\n");
}

static void describe_extension(const char *path, const ock_file_header *header, ock_buffer *text)
{
    ock_progress progress;
    if (!ock_output_is_being_extended(path, header, &progress))
        return;
    ock_buffer_print(text, "\nAn extension of this sweep is unfinished: %s.\n", state_of_run(path));
    if (progress.count == 0)
        return;
    ock_buffer_print(text, "Progress: ");
    ock_print_progress(text, &progress);
    ock_buffer_print(text, "\n");
}

/* The run may finish at any moment, so the header is read before the contents. */
ock_status ock_show(const ock_job *job, int threads, ock_result *result, ock_error *error)
{
    (void)threads;
    ock_file_header header;
    OCK_TRY(ock_store_read_header(job->result, &header, error));
    OCK_TRY(ock_read_for_caller(job, job->result, result, error));
    if (result->complete) {
        describe_extension(job->result, &header, &result->text);
        return ock_result_check_memory(result, error);
    }
    if (job->table)
        return OCK_FAIL(error,
                        "%s is unfinished, so it has no tables yet; without --table, "
                        "show gives its progress",
                        job->result);
    describe_unfinished(job->result, header.journal_offset, result);
    return ock_result_check_memory(result, error);
}
