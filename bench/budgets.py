#!/usr/bin/python3
"""Times default subset searches beside what --dry-run promised, on one core.

    bench/budgets.py [--data FOLDER] [--studies] [NAME...]

Simulated tables always run. With --data the public ones do too, and with --studies also compare
and stability on those. A run should take at most twice its promise, and one with a time limit at
most a fifth more plus a second.
"""

import argparse
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy
from numpy.typing import NDArray

PROGRAM = Path(__file__).parent.parent / "build" / "ockham"
PUBLIC = {
    "ames-train.csv.gz": "-y logp",
    "attrition.csv.gz": "-y Attrition",
    "churn.csv.gz": "-y churn",
    "lending.csv.gz": "-y Class",
    "alzheimer.csv.gz": "-y Class",
    "stroke.csv": "-y stroke",
    "spam.csv.gz": "-y spam",
    "leukemia.csv.gz": "-y y",
    "riboflavin.csv.gz": "-y y",
    "locus.csv.gz": "-y trait --drop noise",
    "meats.csv.gz": "-y fat --drop water,protein",
    "communities.csv.gz": "-y y",
    "diabetes64.csv": "-y y",
    "growth41.csv": "-y y",
    "growth67.csv": "-y y",
    "ozone35.csv": "-y y",
}
# Rows, numeric columns, the levels of each factor, the family, and further options.
SIMULATED: dict[str, tuple[int, int, list[int], str, str]] = {
    "logistic60": (2000, 60, [], "binomial", ""),
    "logistic200": (2000, 200, [], "binomial", ""),
    "logistic500": (5000, 500, [], "binomial", "--time-limit 3"),
    "levels200": (20000, 5, [200], "binomial", ""),
    "levels2000": (20000, 5, [2000], "gaussian", ""),
    "factors40": (1800, 30, [3, 5, 8, 11] * 10, "gaussian", ""),
    "poisson30": (1000, 30, [], "poisson", ""),
    "cox30": (1000, 30, [], "cox", "--status event"),
}


def simulate(name: str, folder: Path) -> list[str]:
    """Writes a table of normal, binary and skewed columns, and returns the job's arguments."""
    rows, numbers, factors, family, options = SIMULATED[name]
    draw = numpy.random.default_rng(1)
    x = draw.normal(size=(rows, numbers)) + 0.5 * draw.normal(size=(rows, 1))
    x[:, 1::3] = x[:, 1::3] > draw.uniform(0, 2.5, size=x[:, 1::3].shape[1])
    x[:, 2::6] = numpy.exp(x[:, 2::6] / 2)
    linear = ((x - x.mean(0)) / x.std(0))[:, :10] @ draw.normal(0, 0.25, min(numbers, 10))
    columns: dict[str, NDArray[numpy.generic]] = {f"x{j}": x[:, j].round(4) for j in range(numbers)}
    for index, levels in enumerate(factors):
        codes = draw.choice(levels, rows, p=draw.dirichlet(numpy.full(levels, 0.5 + levels / 50)))
        columns[f"f{index}"] = numpy.char.add("level", codes.astype(str))
        linear += draw.normal(0, 0.2 * (1 - index % 2), levels)[codes]
    columns["y"] = {
        "gaussian": linear + draw.normal(size=rows),
        "binomial": draw.binomial(1, 1 / (1 + numpy.exp(1 - linear))),
        "poisson": draw.poisson(numpy.exp(linear)),
        "cox": draw.exponential(numpy.exp(-linear)),
    }[family]
    if family == "cox":
        columns["event"] = draw.binomial(1, 0.7, rows)
    path = folder / f"{name}.csv"
    lines = [columns.keys(), *zip(*columns.values(), strict=True)]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    return ["subset", str(path), "-y", "y", "--family", family, *options.split()]


def jobs(settings: argparse.Namespace, folder: Path) -> Iterator[tuple[str, list[str]]]:
    for name in SIMULATED:
        if name in settings.names or not settings.names:
            yield name, simulate(name, folder)
    for file, options in PUBLIC.items() if settings.data else ():
        name = re.split(r"[-.]", file)[0]
        commands = ["subset", "compare", "stability --method subset"]
        for command in commands[: 3 if settings.studies else 1]:
            if name in settings.names or not settings.names:
                yield name, [*command.split(), str(settings.data / file), *options.split()]


def summarise(*arguments: str) -> dict[str, str]:
    command = [str(PROGRAM), *arguments, "--threads", "1", "--table", "summary"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return dict(line.split("\t", 1) for line in output.splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--studies", action="store_true")
    print("table        command    promised    took  size  unproved")
    with tempfile.TemporaryDirectory() as folder:
        for name, job in jobs(parser.parse_args(), Path(folder)):
            promised = float(summarise(*job, "--dry-run")["planned_seconds"])
            start = time.perf_counter()
            summary = summarise(*job)
            took = time.perf_counter() - start
            print(
                f"{name:12} {job[0]:10} {promised:8.1f} {took:7.1f} {summary['size']:>5} "
                f"{summary.get('unproved_models', ''):>9}",
                flush=True,
            )


if __name__ == "__main__":
    main()
