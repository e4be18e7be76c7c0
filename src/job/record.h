/* Compares the records of jobs that ock_job_write made, perhaps in different versions of Ockham. */
#ifndef OCK_JOB_RECORD_H
#define OCK_JOB_RECORD_H

#include "base/buffer.h"
#include "base/names.h"

/* Whether both describe the same job, apart from the `ignored` options and the names of files. An
 * option that a record lacks has its default. False if either cannot be read. */
bool ock_records_agree(const ock_buffer *one, const ock_buffer *other, ock_names ignored);

#endif
