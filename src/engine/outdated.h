/* Whether a result that another version of Ockham wrote may stand for this run. */
#ifndef OCK_ENGINE_OUTDATED_H
#define OCK_ENGINE_OUTDATED_H

#include "store/output.h"

/* An ock_reviewer, whose context is the prepared ock_problem. */
const char *ock_review_result(void *context, const char *path, const ock_file_header *header,
                              bool same_inputs);

#endif
