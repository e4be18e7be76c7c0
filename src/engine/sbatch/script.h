/* The parts of a Slurm script, each made by one file of this folder. */
#ifndef OCK_ENGINE_SBATCH_SCRIPT_H
#define OCK_ENGINE_SBATCH_SCRIPT_H

#include "job/job.h"

/* One run of a job array. The data or the seed is NULL where all runs share the job's. */
typedef struct {
    const char *data, *seed, *output;
} ock_array_task;

/* What the dry run asks of Slurm. Seconds and bytes are 0 if the data cannot be read yet. */
typedef struct {
    size_t cores; /* of each rank; 0 for whole nodes */
    double seconds, node_bytes;
    double expected_seconds, expected_bytes; /* the same without a margin */
} ock_allocation;

typedef struct {
    ock_job *job;         /* the job file, with the command line's options on top */
    const ock_job *asked; /* the command line alone */
    ock_array_task *tasks;
    size_t task_count; /* 0 unless it is an array */
    ock_allocation allocation;
    ock_result *result; /* the script is its text */
} ock_script;

/* Refuses a time, a size or a name that Slurm would not take. */
ock_status ock_script_check_values(const ock_job *job, ock_error *error);
/* Lists the array's tasks, and gives the job the largest data file and the first seed. */
ock_status ock_script_list_tasks(ock_script *script, ock_error *error);
/* Sizes the allocation, by a dry run on that many threads if the data is `readable`. */
ock_status ock_script_size(ock_script *script, bool readable, int threads, ock_error *error);
ock_status ock_script_print_directives(const ock_script *script, ock_error *error);
ock_status ock_script_print_commands(const ock_script *script, ock_error *error);

/* Whether the command line gives this option of the job itself. */
bool ock_script_overrides(const ock_script *script, const char *option);

#endif
