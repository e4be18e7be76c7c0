/* Options' values, from text and back. */
#ifndef OCK_JOB_VALUES_H
#define OCK_JOB_VALUES_H

#include "job/options.h"

/* Each marks the option as set. What they store lies in `arena`. In a list given as one text,
 * commas separate the items, except inside brackets or after a backslash. */
ock_status ock_option_set(ock_job *job, const ock_option *option, const char *text,
                          ock_arena *arena, ock_error *error);
ock_status ock_option_set_list(ock_job *job, const ock_option *option, ock_names items,
                               ock_arena *arena, ock_error *error);

/* Back to its default, and not set. */
void ock_option_reset(ock_job *job, const ock_option *option);

/* Takes the value from another job, which must outlive this one. */
void ock_option_copy(ock_job *job, const ock_job *from, const ock_option *option);

/* Appends the option's value as YAML. */
void ock_option_write(const ock_job *job, const ock_option *option, ock_buffer *yaml);

/* Appends a double-quoted YAML string. */
void ock_yaml_quote(const char *text, ock_buffer *yaml);

#endif
