/* Records a job's tasks on one thread, in CPU time, for replays. */
#ifndef BENCH_RECORD_H
#define BENCH_RECORD_H

#include "base/buffer.h"
#include "job/job.h"
#include "replay.h"

typedef struct {
    ock_buffer works;      /* recordings, in order */
    double serial_seconds; /* outside them; every rank spends these */
    double spared_seconds; /* of those, by a rank's other threads */
} job_recording;

/* The spared seconds are those of a rank with this many threads. */
ock_status record_job(const ock_job *job, size_t threads, job_recording *recorded,
                      ock_error *error);
void job_recording_free(job_recording *job);

/* With `copies` as in `replay`. */
double one_core_seconds(const job_recording *job, double copies);
double replay_job(const job_recording *job, cluster_shape cluster, double copies);

#endif
