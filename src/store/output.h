/* A run's output file, from claiming its name to leaving it finished, resumable or as it was. What
 * stands under that name always opens: every new version is written beside it and then renamed.
 * A run that extends a finished result keeps its journal in a file beside it, so that result stands
 * until the longer one replaces it. */
#ifndef OCK_STORE_OUTPUT_H
#define OCK_STORE_OUTPUT_H

#include "base/names.h"
#include "store/journal_file.h"
#include "store/result_file.h"

/* Judges a finished result of another version, whose hash of the job may cover other options.
 * Returns NULL if it stands for this run's, or else what to say of the file after its name. */
typedef const char *ock_reviewer(void *context, const char *path, const ock_file_header *header,
                                 bool same_inputs);

#define OCK_ANOTHER_JOB "is from another job"

/* Judges a finished result of another job. A misuse gives the reason why this run
 * does not extend it. */
typedef ock_status ock_extender(void *context, const char *path, const ock_file_header *header,
                                ock_error *error);

/* Every rank names it; only rank 0 does the rest, but for ock_output_finish. */
typedef struct {
    const char *name; /* as the user gave it */
    const char *path, *temporary, *previous, *lock_path, *extension;
    bool overwrite;
    ock_identity identity;
    ock_reviewer *review; /* optional */
    void *review_context;
    ock_extender *extend; /* optional */
    void *extend_context;
    ock_lock lock;
    const char *unfinished; /* `path`, or `extension` if this run extends what is there */
    bool dropped_extension; /* another job's unfinished one gave way to this run's */
    bool created;           /* by this run, which has not yet left it finished or resumable */
    bool set_aside;         /* what stood there before is at `previous` */
    ock_journal_file file;
    ock_arena arena;
} ock_output;

ock_status ock_output_name(const char *name, bool overwrite, ock_output *output, ock_error *error);
/* Refuses what can be known before the data is read. `inputs` may hold NULLs. */
ock_status ock_output_check(const ock_output *output, ock_names inputs, ock_error *error);
/* Sets `stored` if the file holds this run's result already. Otherwise locks it and opens its
 * journal, which may hold work to continue. */
ock_status ock_output_begin(ock_output *output, ock_identity identity, const ock_buffer *job,
                            bool *stored, ock_error *error);
/* Collective. Replaces the file by the complete result. */
ock_status ock_output_finish(ock_output *output, const ock_result *result, ock_executor *executor,
                             ock_error *error);
/* Leaves the file for a later run to continue. */
ock_status ock_output_suspend(ock_output *output, ock_error *error);
/* After neither of those two it puts back what was overwritten, or keeps any saved work. */
void ock_output_free(ock_output *output);

/* Whether a finished file has an unfinished extension, and if so how far that has come. */
bool ock_output_is_being_extended(const char *name, const ock_file_header *header,
                                  ock_progress *progress);

/* Whether a run is writing this file now. */
bool ock_output_is_in_use(const char *name);

#endif
