/* The banks of several files side by side, with every sample that any of them has. */
#ifndef OCK_INPUT_BANK_JOINED_H
#define OCK_INPUT_BANK_JOINED_H

#include "data/design.h"

/* Gives the frame a bank that owns `count` zeroed frames, for the caller to read the files into. */
ock_status ock_joined_start(size_t count, ock_frame *frame, ock_frame **parts, ock_error *error);
/* Matches their samples by ID, or in order where a file has none, and fills the frame's table. A
 * sample's values are missing in the columns of a file that lacks it. */
ock_status ock_joined_finish(ock_frame *frame, ock_error *error);

#endif
