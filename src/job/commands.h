/* The commands' names and help. */
#ifndef OCK_JOB_COMMANDS_H
#define OCK_JOB_COMMANDS_H

#include "job/job.h"

/* In the order of ock_command, ending in NULL. */
extern const char *const ock_command_names[];

typedef struct {
    const char *operands[2]; /* the options that are given without a name, in order */
    const char *usage, *purpose, *example;
    const char *tables[8]; /* that it may make, besides those of every result */
} ock_command_info;

const ock_command_info *ock_command_about(ock_command command);

#endif
