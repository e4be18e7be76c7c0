/* The files that a job reads. */
#ifndef OCK_ENGINE_INPUTS_H
#define OCK_ENGINE_INPUTS_H

#include "cluster/cluster.h"
#include "input/read.h"
#include "job/job.h"

typedef struct {
    const ock_frame *frames[OCK_INPUT_COUNT]; /* NULL where the job has no such input */
    ock_frame read[OCK_INPUT_COUNT];
    ock_shared shared[OCK_INPUT_COUNT];
    ock_roles roles; /* the job's, with its list files and the response column of its formula */
    ock_arena arena;
    double seconds;
} ock_inputs;

ock_read_options ock_job_read_options(const ock_job *job, int threads);

/* New rows spell missing values as the training rows did, unless `options` lists others. */
ock_status ock_inherit_na_values(const ock_result *trained, ock_arena *arena,
                                 ock_read_options *options, ock_error *error);

/* Every file that the job reads. */
ock_names ock_input_paths(const ock_job *job, ock_arena *arena);

/* Collective. Rank 0 alone reads text, and each host gets one copy. Each rank opens a bank. */
ock_status ock_inputs_read(const ock_job *job, ock_executor *executor, ock_inputs *inputs,
                           ock_error *error);
/* For a command that runs on one rank: the job's data, or its result, from memory or else from
 * the file, which is read into the zeroed `frame` or `storage`. */
ock_status ock_job_frame(const ock_job *job, const ock_read_options *options, ock_frame *frame,
                         ock_error *error);
ock_status ock_job_result(const ock_job *job, ock_result *storage, const ock_result **result,
                          ock_error *error);
/* What messages call that result. */
const char *ock_job_result_name(const ock_job *job);

/* A hash of what was read, whatever the files are called. */
uint64_t ock_inputs_hash(const ock_inputs *inputs, int threads);
void ock_inputs_free(ock_inputs *inputs);

/* Reads a result file that is to be the job's own result, without the long tables that its caller
 * would throw away. */
ock_status ock_read_for_caller(const ock_job *job, const char *path, ock_result *result,
                               ock_error *error);

#endif
