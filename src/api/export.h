/* Data from memory, written as files that the readers take. */
#ifndef OCK_API_EXPORT_H
#define OCK_API_EXPORT_H

#include "data/design.h"

/* Refuses text that a file cannot hold, since it would be read back as something else. */
ock_status ock_export_check(const ock_frame *frame, ock_names na_values, ock_error *error);

/* The dense columns as CSV, with digits that read back exactly. */
ock_status ock_export_table(const ock_frame *frame, const char *path, ock_error *error);
/* The bank of ock_data_add_sparse in Matrix Market's format, and its names one on each line. */
ock_status ock_export_sparse(const ock_frame *frame, const char *path, ock_error *error);
ock_status ock_export_sparse_names(const ock_frame *frame, const char *path, ock_error *error);

ock_status ock_export_text(const ock_buffer *text, const char *path, ock_error *error);

#endif
