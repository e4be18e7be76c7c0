/* The one message for all the columns that stand in the way of a run. */
#ifndef OCK_ENGINE_ATTENTION_H
#define OCK_ENGINE_ATTENTION_H

#include "job/job.h"

/* Sets `error` to what is wrong with each column, in as much detail as a message holds, and then a
 * command that would work. `source` names the data. */
void ock_explain_attention(const ock_job *job, const char *source, const ock_attention *attention,
                           ock_error *error);

#endif
