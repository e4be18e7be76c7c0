/* Files whose predictors become a bank, beside a table of other columns. */
#ifndef OCK_INPUT_BANK_BANK_H
#define OCK_INPUT_BANK_BANK_H

#include "input/read.h"

/* Whether the path names genotypes or a matrix, or is several paths. */
bool ock_is_bank(const char *path);
/* Appends to an array of const char * each file that is read for the path, or for each of several.
 */
void ock_list_files(const char *path, ock_arena *arena, ock_buffer *files);

/* As ock_read_frame, but `options` is not NULL. */
ock_status ock_bank_read(const char *path, const ock_read_options *options, ock_frame *frame,
                         ock_error *error);

#endif
