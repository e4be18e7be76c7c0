/* The code behind each command. */
#ifndef OCK_ENGINE_REGISTRY_H
#define OCK_ENGINE_REGISTRY_H

#include "engine/run.h"

/* Exactly one member is set. */
typedef struct {
    const ock_method *method;
    const ock_study *study;
    /* A command that solves nothing. It runs on rank 0 alone, and fills the result to print. */
    ock_status (*tool)(const ock_job *job, int threads, ock_result *result, ock_error *error);
} ock_entry;

const ock_entry *ock_entry_of(ock_command command);

#endif
