/* Refuses an option that nothing would read, whatever the data. */
#ifndef OCK_JOB_UNREAD_H
#define OCK_JOB_UNREAD_H

#include "job/job.h"

ock_status ock_check_options_are_read(const ock_job *job, ock_error *error);

#endif
