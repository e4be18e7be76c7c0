"""A small job for every way of solving, for the tests that compare ways to run them.

    /usr/bin/python3 tests/cli/every_command.py [RANKS]

compares each job on that many ranks, by default 32, and on 256 threads, with one thread.
"""

import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy
from harness import MPI_ENVIRONMENT, command_line
from runs import assert_same_result, write_genotypes, write_problem

JOBS = [
    "fit linear.csv -y y --bootstrap 300",
    "fit linear.csv -y y --cv 3 --distribute always",
    "subset linear.csv -y y --criterion cv --inclusion",
    "subset binary.csv -y y --criterion bic",
    "step binary.csv -y y --criterion cv",
    "step outcomes.csv -y count -x x0,x1,x2,x3 --family poisson --criterion cv",
    "lasso wide.csv -y y",
    "lasso binary.csv -y y --relax",
    "lasso outcomes.csv -y class -x x0,x1,x2,x3 --family multinomial",
    "ridge wide.csv -y y --cv 3 --distribute always",
    "ridge binary.csv -y y",
    "screen g.bed --pheno pheno.csv -y y --keep age",
    "stability linear.csv -y y --method step --bootstrap 300",
    "compare linear.csv -y y --methods fit,step,ridge --cv 3",
    "simulate --n 30 --p 5 --snr 1,4 --methods lasso,step --replicates 20",
]
# These would make the test suite slow.
FURTHER_JOBS = [
    "fit outcomes.csv -y count -x x0,x1,x2,x3 --family negbin --bootstrap 50",
    "subset outcomes.csv -y time --status event -x x0,x1,x2,x3 --criterion cv",
    "subset linear.csv -y y --shrink 0.1,1",
    "subset binary.csv -y y --inclusion",
    "step linear.csv -y y --inference selective",
    "lasso g.bed --pheno pheno.csv -y age --cv 3",
    "ridge outcomes.csv -y time --status event -x x0,x1,x2,x3",
    "screen g.bed --responses traits.csv --report-below 0.01",
    "simulate --n 30 --p 5 --methods fit,step --replicates 10 --target-se 0.02",
]


def write_outcomes(path, rows):
    draw = numpy.random.default_rng(1)
    x = draw.normal(size=(rows, 4))
    counts = draw.poisson(numpy.exp(0.5 * x[:, 0]))
    classes = numpy.argmax(x[:, :3] + 2 * draw.gumbel(size=(rows, 3)), axis=1)
    survival = [draw.exponential(numpy.exp(0.5 * x[:, 1])), draw.random(rows) < 0.7]
    lines = [
        f"{count},{'abc'[level]}," + ",".join(f"{value:.5g}" for value in row)
        for count, level, row in zip(
            counts, classes, numpy.column_stack([*survival, x]), strict=True
        )
    ]
    path.write_text("\n".join(["count,class,time,event,x0,x1,x2,x3", *lines, ""]))


def write_traits(path, people, traits):
    """For the people of `write_genotypes`."""
    values = numpy.random.default_rng(2).normal(size=(people, traits))
    lines = [f"p{i}," + ",".join(f"{value:.4f}" for value in row) for i, row in enumerate(values)]
    path.write_text("\n".join([",".join(["IID", *(f"t{t}" for t in range(traits))]), *lines, ""]))


def write_inputs(folder):
    write_problem(folder / "linear.csv", 120, 14)
    write_problem(folder / "binary.csv", 150, 10, binary=True)
    write_problem(folder / "wide.csv", 80, 150)
    write_outcomes(folder / "outcomes.csv", 150)
    write_genotypes(folder, 200, 3000)
    write_traits(folder / "traits.csv", 200, 20)


def tolerance_of(job):
    """The manual's: an iterative solve stops where its start and its rounding leave it."""
    return 1e-6 if job[0] == "lasso" else 1e-9


def run(command, folder):
    env = {**os.environ, **MPI_ENVIRONMENT}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr


def assert_as_on_one_thread(text, folder, command_for, tolerances=None):
    """`command_for` turns the program's arguments into the command to compare."""
    job = [*text.split(), "--overwrite", "-o"]
    run(command_line(*job, "one.h5", "--threads", 1), folder)
    run(command_for(*job, "many.h5"), folder)
    assert_same_result(folder / "many.h5", folder / "one.h5", *(tolerances or [tolerance_of(job)]))


def differences(ways, folder):
    for (name, command_for), job in itertools.product(ways.items(), JOBS + FURTHER_JOBS):
        try:
            assert_as_on_one_thread(job, folder, command_for)
            print(f"the same on {name}: {job}", flush=True)
        except AssertionError as difference:
            print(f"DIFFERENT on {name}: {job}\n{difference}", flush=True)
            yield job


if __name__ == "__main__":
    ranks = int(sys.argv[1]) if len(sys.argv) > 1 else 32
    compared = {
        "256 threads": lambda *job: command_line(*job, "--threads", 256),
        f"{ranks} ranks": lambda *job: command_line(*job, "--threads", 1, ranks=ranks),
    }
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch))
        sys.exit(len(list(differences(compared, Path(scratch)))))
