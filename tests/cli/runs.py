"""Runs that are left going, and result files as h5py sees them."""

import contextlib
import itertools
import math
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy
from harness import MPI_ENVIRONMENT, PROGRAM, command_line


def write_problem(path, rows, columns, seed=1, binary=False):
    """Correlated columns, of which every second has an effect on `y`."""
    draw = random.Random(seed)
    lines = [",".join(["y", *(f"x{j}" for j in range(columns))])]
    for _ in range(rows):
        x = [draw.gauss(0, 1)]
        while len(x) < columns:
            x.append(0.7 * x[-1] + draw.gauss(0, 1))
        y = sum(x[::2]) / math.sqrt(columns) + draw.gauss(0, 1)
        lines.append(",".join(f"{value:.5g}" for value in [int(y > 0) if binary else y, *x]))
    Path(path).write_text("\n".join(lines) + "\n")
    return path


def write_genotypes(folder, people, variants):
    draw = numpy.random.default_rng(1)
    (folder / "g.bed").write_bytes(b"\x6c\x1b\x01" + draw.bytes(people // 4 * variants))
    (folder / "g.bim").write_text("".join(f"1 v{v} 0 {v} A C\n" for v in range(variants)))
    cases = draw.integers(1, 3, people)
    (folder / "g.fam").write_text("".join(f"f{i} p{i} 0 0 1 {cases[i]}\n" for i in range(people)))
    lines = "".join(f"p{i},{cases[i]},{draw.normal():.4f}\n" for i in range(people))
    (folder / "pheno.csv").write_text("IID,y,age\n" + lines)


def start(arguments, folder, ranks=None, checkpoint_seconds=0.01, **options):
    """Starts a run in a session of its own."""
    pace = {"OCKHAM_CHECKPOINT_SECONDS": str(checkpoint_seconds)}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        command_line(*arguments, ranks=ranks),
        cwd=folder,
        env={**os.environ, **MPI_ENVIRONMENT, **pace, "TERM": "xterm"},
        stdin=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
        **{**streams, **options},
    )


def processes_of(run):
    """The run's own process and, under a launcher, its ranks."""
    found = []
    for entry in Path("/proc").iterdir():
        with contextlib.suppress(OSError, ValueError):
            if os.getsid(int(entry.name)) == run.pid:
                found.append(int(entry.name))
    return sorted(found)


def kill(run):
    """SIGKILL for every process of the run. The launcher goes first, so that it starts no more."""
    if run.poll() is None:
        run.kill()
        for process in processes_of(run):
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
    run.wait()


def wait_for(condition, what, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > end:
            raise TimeoutError(f"still waiting for {what}")
        time.sleep(0.02)


def signal_runs_in(folder, number):
    """Signals every process of the program that works in the folder, whoever launched it."""
    wanted = (Path(PROGRAM).resolve(), Path(folder).resolve())
    for entry in Path("/proc").iterdir():
        with contextlib.suppress(OSError, ValueError):
            if ((entry / "exe").readlink(), (entry / "cwd").readlink()) == wanted:
                os.kill(int(entry.name), number)


@contextlib.contextmanager
def paused_when(folder, condition):
    """The folder's runs stand still while the condition is tested, and inside the block.

    So a short stage is not missed, and a run does not end before the block has signalled it.
    """
    stretches = (min(0.01 * 1.1**turn, 0.05) for turn in itertools.count())

    def holds():
        signal_runs_in(folder, signal.SIGCONT)
        time.sleep(next(stretches))
        signal_runs_in(folder, signal.SIGSTOP)
        return condition()

    try:
        wait_for(holds, "saved work")
        yield
    finally:
        signal_runs_in(folder, signal.SIGCONT)


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def shows_saved_work(shown):
    return " after " in shown and ": 0 of " not in shown


def has_saved_work(path):
    return path.exists() and shows_saved_work(output_of(PROGRAM, "show", path))


def is_complete(path):
    with h5py.File(path, "r") as file:
        return bool(file.attrs["complete"])


def read_tables(path):
    """Every column by "table/column", without the summary's timings."""
    with h5py.File(path, "r") as file:
        tables = {
            f"{table}/{name}": column[:]
            for table, group in file["tables"].items()
            for name, column in group.items()
        }
    varies = [key.endswith((b"seconds", b"nodes", b"reruns")) for key in tables["summary/key"]]
    tables["summary/value"][varies] = 0
    return tables


def assert_same_result(path, expected_path, relative=1e-9, absolute=1e-12):
    actual, expected = read_tables(path), read_tables(expected_path)
    numpy.testing.assert_equal(list(actual), list(expected))
    for name, column in expected.items():
        if column.dtype.kind == "f":
            numpy.testing.assert_allclose(actual[name], column, relative, absolute, err_msg=name)
        else:
            numpy.testing.assert_array_equal(actual[name], column, err_msg=name)
