/* Compares the records of jobs that ock_job_write made, perhaps in different versions of Ockham. */
#ifndef OCK_JOB_RECORD_H
#define OCK_JOB_RECORD_H

#include "job/job.h"

/* Fills a new job. False if the record cannot be read. */
bool ock_record_load(const ock_buffer *record, ock_job *job);

/* NULL, or the name of an option, not among the `ignored`, in which two jobs differ. */
const char *ock_jobs_differ(const ock_job *one, const ock_job *other, ock_names ignored);

/* Whether both describe the same job, apart from the `ignored` options and the names of files. An
 * option that a record lacks has its default. False if either cannot be read. */
bool ock_records_agree(const ock_buffer *one, const ock_buffer *other, ock_names ignored);

#endif
