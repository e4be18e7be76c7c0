"""Kills runs of every long command at random moments, and checks that nothing comes of it.

    /usr/bin/python3 tests/cli/kill_runs.py [KILLS [SEED]]

After each kill the file must open, and the run is continued on another number of ranks and threads.
Each final result must equal that of an undisturbed run. The default of 200 kills takes minutes.
"""

import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from every_command import tolerance_of, write_outcomes
from harness import PROGRAM
from runs import (
    assert_same_result,
    has_saved_work,
    is_complete,
    kill,
    processes_of,
    start,
    wait_for,
    write_genotypes,
    write_problem,
)

MOST_KILLS_OF_ONE_RUN = 6


def make_jobs(folder, size):
    """One job of each kind. Each takes very roughly `size` tenths of a second; 1 gives fewer."""
    write_problem(folder / "search.csv", 200, 40 if size == 1 else 50)
    write_problem(folder / "small.csv", 100, 20)
    write_problem(folder / "binary.csv", 200, 20, binary=True)
    write_problem(folder / "square.csv", 150, 70)
    write_outcomes(folder / "outcomes.csv", 300)
    write_genotypes(folder, 400, 11000 * size)
    columns = "-x x0,x1,x2,x3"
    jobs = [
        "subset search.csv -y y --criterion bic",
        f"subset small.csv -y y --criterion cv --repeats {10 * size}",
        f"step binary.csv -y y --criterion cv --repeats {2 * size}",
        f"lasso binary.csv -y y --repeats {3 * size}",
        "screen g.bed --pheno pheno.csv -y y --keep age",
        f"stability small.csv -y y --method step --bootstrap {1500 * size}",
        f"simulate --n 50 --p 10 --snr 1,4 --methods lasso,step --replicates {100 * size}",
    ]
    further = [
        f"simulate --n 20,50 --methods lasso,step --replicates 10 --target-se {0.04 / size**0.5}",
        f"fit small.csv -y y --bootstrap {3000 * size}",
        f"fit square.csv -y y --repeats {3 * size} --distribute always",
        f"fit outcomes.csv -y count {columns} --family negbin --bootstrap {100 * size}",
        f"ridge square.csv -y y --repeats {2 * size} --distribute always",
        f"ridge binary.csv -y y --repeats {2 * size}",
        "subset binary.csv -y y --criterion cv",
        "subset search.csv -y y --criterion bic --inclusion --screen-top 24",
        f"step outcomes.csv -y count {columns} --family poisson --repeats {5 * size}",
        f"lasso outcomes.csv -y class {columns} --family multinomial --repeats {size}",
        "lasso g.bed --pheno pheno.csv -y age --criterion bic",
        "lasso g.bed --pheno pheno.csv -y age --cv 3",
        f"compare small.csv -y y --methods fit,step,lasso --repeats {size}",
    ]
    jobs += further if size > 1 else []
    return [job.split() for job in jobs]


def run_to_end(arguments, folder):
    run = start([*arguments, "--threads", 1], folder)
    message = run.communicate()[1]
    assert run.returncode == 0, message


def live_ranks(run):
    """One that has ended has no command line, even before its launcher collects it."""
    found = []
    for process in processes_of(run):
        with contextlib.suppress(OSError):
            if process != run.pid and Path(f"/proc/{process}/cmdline").read_bytes():
                found.append(process)
    return found


def kill_one_rank(run, draw):
    """The others must end too. Open MPI's mpirun itself may not, if the rank was only starting."""
    ranks = live_ranks(run)
    if ranks:
        with contextlib.suppress(ProcessLookupError):
            os.kill(draw.choice(ranks), signal.SIGKILL)
        wait_for(lambda: not live_ranks(run), "the other ranks to end")


def kill_once(arguments, folder, seconds, draw):
    """Whether the run was still going when its moment came."""
    ranks = draw.choice([None, None, 2, 3])
    pace = min(0.5, seconds / draw.choice([4, 40]))
    run = start([*arguments, "--threads", draw.choice([1, 2])], folder, ranks, pace)
    try:
        run.wait(draw.uniform(0, 0.6 * seconds) + (draw.uniform(0.05, 0.2) if ranks else 0))
    except subprocess.TimeoutExpired:
        if ranks and draw.random() < 0.5:
            kill_one_rank(run, draw)
        kill(run)
        run.communicate()
        return True
    message = run.communicate()[1]
    assert run.returncode == 0, message
    return False


def disturb(job, folder, kills, draw):
    """Returns how many of the kills left saved work."""
    undisturbed, result = folder / "undisturbed.h5", folder / "killed.h5"
    started = time.monotonic()
    run_to_end([*job, "-o", undisturbed, "--overwrite"], folder)
    seconds, with_work = time.monotonic() - started, 0
    while kills > 0:
        result.unlink(missing_ok=True)
        for _ in range(min(kills, MOST_KILLS_OF_ONE_RUN)):
            if not kill_once([*job, "-o", result], folder, seconds, draw):
                break
            kills -= 1
            if result.exists():
                subprocess.run([PROGRAM, "show", result], capture_output=True, check=True)
                if is_complete(result):
                    break
                with_work += has_saved_work(result)
        run_to_end([*job, "-o", result], folder)
        assert_same_result(result, undisturbed, tolerance_of(job))
    return with_work


def kill_at_random(folder, kills, size, seed):
    jobs, draw = make_jobs(folder, size), random.Random(seed)
    for number, job in enumerate(jobs):
        share = (kills + number) // len(jobs)
        with_work = disturb(job, folder, share, draw)
        print(f"{share} kills, {with_work} with saved work: {' '.join(job)}", flush=True)


if __name__ == "__main__":
    total = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    with tempfile.TemporaryDirectory() as scratch:
        kill_at_random(Path(scratch), total, 10, int(sys.argv[2]) if len(sys.argv) > 2 else 1)
    print(f"All {total} kills left a file that opens or none, and every result is the same.")
