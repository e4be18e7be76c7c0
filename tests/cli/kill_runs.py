"""Kills runs of every long command at random moments, and checks that nothing comes of it.

    /usr/bin/python3 tests/cli/kill_runs.py [KILLS [SEED]]

After each kill the file must open, and the run is continued on another number of ranks and threads.
Each final result must equal that of an undisturbed run. The moments are drawn in CPU time, so
they fall within the work on a busy machine too. The default of 1,000 kills takes minutes.
"""

import contextlib
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from every_command import tolerance_of, write_outcomes, write_traits
from harness import PROGRAM
from runs import (
    assert_same_result,
    is_complete,
    kill,
    processes_of,
    shows_saved_work,
    start,
    wait_for,
    write_genotypes,
    write_problem,
)

MOST_KILLS_OF_ONE_RUN = 6
RANK_START_SECONDS = 0.04  # of CPU time

FOUR = "-x x0,x1,x2,x3"
BARE = "--inference none"
COX = f"outcomes.csv -y time --status event {FOUR}"
SWEEP = "simulate --n 50 --p 10 --snr 1,4 --methods lasso,step"
# Each takes a tenth of a second or two.
COMMON_JOBS = [
    f"subset search.csv -y y --criterion bic {BARE}",
    f"subset small.csv -y y --criterion cv --repeats 40 {BARE}",
    f"step binary.csv -y y --criterion cv --repeats 4 {BARE}",
    "lasso binary.csv -y y --repeats 12",
    "screen g.bed --pheno pheno.csv -y y --keep age",
    "stability small.csv -y y --method step --bootstrap 3000",
    f"{SWEEP} --replicates 100",
]
FURTHER_JOBS = [
    "fit small.csv -y y --bootstrap 3000",
    "fit square.csv -y y --repeats 15 --distribute always",
    f"fit outcomes.csv -y count {FOUR} --family negbin --bootstrap 200",
    f"fit {COX} --bootstrap 250",
    "ridge square.csv -y y --repeats 10 --distribute always",
    "ridge binary.csv -y y --repeats 8",
    f"ridge {COX} --cv 10 --lambda-count 50",
    f"subset binary.csv -y y --criterion cv {BARE}",
    f"subset {COX} --criterion cv --cv 5",
    f"subset search.csv -y y --criterion bic --inclusion --screen-top 26 {BARE}",
    f"subset wide.csv -y y --criterion bic --max-size 3 --inclusion {BARE}",
    f"subset binary.csv -y y -x x0,x1,x2,x3,x4,x5,x6,x7,x8 --inclusion {BARE}",  # sampled
    f"subset square.csv -y y --only-best --screen-top 66 --inclusion {BARE}",  # likewise
    "subset small.csv -y y --shrink 0.1,1 --repeats 8",
    f"step outcomes.csv -y count {FOUR} --family poisson --criterion cv --cv 5 --repeats 2",
    "step search.csv -y y --inference selective",
    "lasso small.csv -y y --criterion bic --inference selective",
    f"lasso outcomes.csv -y class {FOUR} --family multinomial --repeats 5",
    "lasso square.csv -y y --cv 3 --repeats 8 --threads 50",  # cut into blocks of λ
    "lasso g.bed --pheno pheno.csv -y age --criterion bic",
    "lasso g.bed --pheno pheno.csv -y age --cv 3 --lambda-ratio 0.3",
    "screen g.bed --responses traits.csv --report-below 0.01",
    "compare small.csv -y y --methods fit,step,lasso --repeats 4",
    f"{SWEEP} --replicates 20 --target-se 0.05",
    f"{SWEEP} --replicates 20 THEN {SWEEP} --replicates 100",  # extends a finished sweep
]


def write_inputs(folder):
    write_problem(folder / "search.csv", 200, 56)
    write_problem(folder / "small.csv", 100, 20)
    write_problem(folder / "binary.csv", 200, 20, binary=True)
    write_problem(folder / "square.csv", 150, 70)
    write_problem(folder / "wide.csv", 60, 800)
    write_outcomes(folder / "outcomes.csv", 300)
    write_genotypes(folder, 400, 11000)
    write_traits(folder / "traits.csv", 400, 200)


def with_threads(job, threads):
    return job if "--threads" in job else [*job, "--threads", threads]


def run_to_end(job, output, folder):
    """Returns its CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run = start([*with_threads(job, 1), "-o", output], folder)
    message = run.communicate()[1]
    assert run.returncode == 0, message
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def cpu_seconds(process):
    """Linux names a process's CPU clock so; see clock_getcpuclockid(3)."""
    try:
        return time.clock_gettime(~process << 3 | 2)
    except OSError:
        return 0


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


def is_going_after(seconds, run, ranks):
    """Waits until the run, or its ranks together, have computed for that long."""
    deadline = time.monotonic() + 120
    while run.poll() is None and time.monotonic() < deadline:
        left = seconds - sum(map(cpu_seconds, live_ranks(run) if ranks else [run.pid]))
        if left <= 0:
            return True
        time.sleep(max(left / 2, 0.01 if ranks else 0.001))
    assert run.poll() is not None, f"it hangs: {run.args}"
    return False


def kill_once(job, output, folder, seconds, draw):
    """Whether the run was still going when its moment came."""
    ranks = draw.choice([None, None, None, None, 2, 3])
    arguments = [*with_threads(job, draw.choice([1, 2])), "-o", output]
    run = start(arguments, folder, ranks, seconds / draw.choice([8, 80]))
    moment = draw.uniform(0.05, 0.7) * seconds + (ranks or 0) * RANK_START_SECONDS
    try:
        was_going = is_going_after(moment, run, ranks)
        if was_going and ranks and draw.random() < 0.5:
            kill_one_rank(run, draw)
    finally:
        kill(run)
    message = run.communicate()[1]
    assert was_going or run.returncode == 0, message
    return was_going


def shown(result):
    command = [PROGRAM, "show", result]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def disturb(text, folder, kills, draw):
    """Returns how many of the kills left saved work."""
    *earlier, job = (each.split() for each in text.split(" THEN "))
    first, undisturbed, result = (folder / f"{name}.h5" for name in ("first", "whole", "killed"))
    for path in (first, undisturbed):
        path.unlink(missing_ok=True)
    if earlier:
        run_to_end(*earlier, first, folder)
    seconds, with_work = run_to_end(job, undisturbed, folder), 0
    while kills > 0:
        result.unlink(missing_ok=True)
        if earlier:
            shutil.copy(first, result)
        for _ in range(min(kills, MOST_KILLS_OF_ONE_RUN)):
            if not kill_once(job, result, folder, seconds, draw):
                break
            kills -= 1
            assert result.exists() or not earlier
            if result.exists():
                with_work += shows_saved_work(shown(result))
                if is_complete(result) and not earlier:
                    break
        run_to_end(job, result, folder)
        assert_same_result(result, undisturbed, tolerance_of(job))
    return with_work


def kill_at_random(folder, jobs, kills, seed):
    write_inputs(folder)
    draw = random.Random(seed)
    for number, job in enumerate(jobs):
        share = (kills + number) // len(jobs)
        with_work = disturb(job, folder, share, draw)
        print(f"{share} kills, {with_work} with saved work: {job}", flush=True)


if __name__ == "__main__":
    total = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with tempfile.TemporaryDirectory() as scratch:
        jobs = COMMON_JOBS + FURTHER_JOBS
        kill_at_random(Path(scratch), jobs, total, int(sys.argv[2]) if len(sys.argv) > 2 else 1)
    print(f"All {total} kills left a file that opens or none, and every result is the same.")
