/* What the files of the C API know about ock_data. */
#ifndef OCK_API_DATA_H
#define OCK_API_DATA_H

#include "data/design.h"
#include "ockham/data.h"

/* Adds borrowed or converted numeric columns to a frame, as ock_data_add_matrix. */
ock_status ock_frame_add_matrix(ock_frame *frame, const char *const *names,
                                const ock_strided_array *matrix, ock_error *error);

struct ock_data {
    ock_frame frame;
};

#endif
