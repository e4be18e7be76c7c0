/* A paragraph for a paper's methods, which says what this result's job did and nothing else. */
#ifndef OCK_REPORT_METHODS_H
#define OCK_REPORT_METHODS_H

#include "table/result.h"

/* Appends plain text; nothing for a command that fits no single model. */
void ock_write_methods(const ock_result *result, ock_arena *scratch, ock_buffer *text);

#endif
