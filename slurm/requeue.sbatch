#!/bin/bash
# A run longer than its wall time: shortly before that it saves, and goes back into the queue.
#   sbatch --nodes=4 --cpus-per-task=32 --time=4:00:00 slurm/requeue.sbatch JOB.yaml [options]
# Set OCKHAM to the program's path if it is not on PATH, and OCKHAM_MAX_REQUEUES to change the cap.
#SBATCH --job-name=ockham
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=1:00:00
#SBATCH --requeue
#SBATCH --signal=USR1@60
#SBATCH --open-mode=append
set -eu

ockham=${OCKHAM:-ockham}
max_requeues=${OCKHAM_MAX_REQUEUES:-20}
# The run creates this file once it has saved new work.
export OCKHAM_PROGRESS_FILE=$PWD/.ockham-progress-$SLURM_JOB_ID
rm -f "$OCKHAM_PROGRESS_FILE"
status=0
srun --mpi="$("$ockham" help slurm-mpi)" --wait=60 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    "$ockham" run "$@" || status=$?
# 75 means stopped by a signal. A job that is being cancelled must stay so.
progressed=false
if rm "$OCKHAM_PROGRESS_FILE" 2>/dev/null; then progressed=true; fi
((status == 75)) || exit "$status"
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
state=$(squeue --noheader --format=%T --jobs="$job" || echo RUNNING)
if ! $progressed; then
    echo "ockham: not requeued, as this run saved no new work; ask for more time" >&2
elif ((${SLURM_RESTART_COUNT:-0} >= max_requeues)); then
    echo "ockham: requeued $max_requeues times already; submit it again to continue" >&2
elif [[ $state == RUNNING || $state == SIGNALING ]]; then
    scontrol requeue "$job"
fi
exit "$status"
