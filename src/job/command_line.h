/* A job as words for a POSIX shell. */
#ifndef OCK_JOB_COMMAND_LINE_H
#define OCK_JOB_COMMAND_LINE_H

#include "job/job.h"

/* Appends " --NAME VALUE" if the option of this name is set. */
void ock_job_write_option(const ock_job *job, const char *name, ock_buffer *text);
/* Appends the command that runs a job on a data file, with the options that are set. */
void ock_job_write_command(const ock_job *job, ock_buffer *text);

#endif
