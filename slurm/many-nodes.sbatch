#!/bin/bash
# Ranks on several nodes, each with a thread for each of its cores.
#   sbatch --nodes=16 --ntasks-per-node=2 --cpus-per-task=32 slurm/many-nodes.sbatch JOB.yaml [options]
# Set OCKHAM to the program's path if it is not on PATH.
#SBATCH --job-name=ockham
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=1:00:00
set -eu

ockham=${OCKHAM:-ockham}
# Since Slurm 22.05, srun does not inherit --cpus-per-task. If a rank dies, --wait ends the rest.
srun --mpi="$("$ockham" help slurm-mpi)" --wait=60 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    "$ockham" run "$@"
