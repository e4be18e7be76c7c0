"""Do the intervals after a search cover their targets? A seeded study.

    python3 bench/coverage.py [PROGRAM] [REPLICATES] [WORDS...]

Each line is one setting; WORDS keep those whose names hold them all. The target of a coefficient is
its value in the chosen model, fitted to the true means. Intercepts are left out.
"""

import csv
import io
import itertools
import subprocess
import sys
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
LEVELS = 3


@dataclass(frozen=True)
class Setting:
    command: str
    criterion: str
    family: str
    design: str  # independent, ar or factor
    slope: float  # of two columns
    rows: int = 100
    columns: int = 12
    options: tuple[str, ...] = ()

    def __str__(self) -> str:
        signal = "signal" if self.slope else "noise"
        words = [self.command, self.criterion, self.family, self.design, signal]
        return " ".join([*words, f"n={self.rows}", f"p={self.columns}", *self.options])


@dataclass
class Outcome:
    """The lists have an entry for each chosen coefficient, or each of those that they name."""

    untested: int = 0
    covered: list[bool] = field(default_factory=list)
    naive_covered: list[bool] = field(default_factory=list)
    lengths: list[float] = field(default_factory=list)
    naive_lengths: list[float] = field(default_factory=list)
    null_p: list[float] = field(default_factory=list)
    signal_p: list[float] = field(default_factory=list)


def draw_columns(setting: Setting, random: np.random.Generator) -> dict[str, Array]:
    """A factor design has three factors of three levels, and correlated numbers."""
    x = random.normal(size=(setting.rows, setting.columns))
    rho = {"independent": 0.0, "ar": 0.9, "factor": 0.5}[setting.design]
    for j in range(1, setting.columns):
        x[:, j] = rho * x[:, j - 1] + np.sqrt(1 - rho**2) * x[:, j]
    factors = 3 if setting.design == "factor" else 0
    numbers = setting.columns - factors * (LEVELS - 1)
    columns = {f"x{j}": x[:, j] for j in range(numbers)}
    for f in range(factors):
        columns[f"f{f}"] = np.digitize(x[:, numbers + f], [-0.43, 0.43]).astype(float)
    return columns


def column_named(columns: dict[str, Array], name: str) -> Array:
    if name in columns:
        return columns[name]
    return np.asarray(columns[name[:2]] == int(name[-1]), dtype=float)


def targets(x: Array, means: Array, family: str) -> Array:
    x = np.column_stack([np.ones(len(means)), x])
    if family == "gaussian":
        return np.linalg.lstsq(x, means, rcond=None)[0][1:]
    slopes = np.zeros(x.shape[1])
    for _ in range(25):
        fitted = 1 / (1 + np.exp(-x @ slopes))
        slopes += np.linalg.solve(x.T * (fitted * (1 - fitted)) @ x, x.T @ (means - fitted))
    return slopes[1:]


def search(program: Path, setting: Setting, data: dict[str, Array]) -> list[dict[str, str]]:
    text = io.StringIO()
    table = np.column_stack(list(data.values()))
    np.savetxt(text, table, "%.9g", ",", header=",".join(data), comments="")
    factors = [name for name in data if name[0] == "f"]
    command = [str(program), setting.command, "-", "-y", "y", "--family", setting.family]
    command += ["--criterion", setting.criterion, "--inference", "selective", "--threads", "1"]
    command += ["--factor", ",".join(factors)] if factors else []
    command += [*setting.options, "--table", "coefficients"]
    done = subprocess.run(
        command, input=text.getvalue(), capture_output=True, text=True, check=True
    )
    return list(csv.DictReader(io.StringIO(done.stdout), delimiter="\t"))[1:]


def replicate(program: Path, setting: Setting, number: int, outcome: Outcome) -> None:
    random = np.random.default_rng([zlib.crc32(str(setting).encode()), number])
    columns = draw_columns(setting, random)
    linear = setting.slope * (columns["x0"] + columns["x5"])
    if setting.family == "gaussian":
        means, y = linear, linear + random.normal(size=setting.rows)
    else:
        means = 1 / (1 + np.exp(-linear))
        y = (random.uniform(size=setting.rows) < means).astype(float)
    rows = search(program, setting, {"y": y, **columns})
    if not rows or rows[0]["p"] == "NA":
        outcome.untested += bool(rows)
        return
    chosen = np.column_stack([column_named(columns, row["term"]) for row in rows])
    for row, target in zip(rows, targets(chosen, means, setting.family), strict=True):
        lower, upper, p = (float(row[name]) for name in ("lower", "upper", "p"))
        outcome.covered.append(lower <= target <= upper)
        outcome.lengths.append(upper - lower)
        if "naive_p" in row:
            lower, upper = float(row["naive_lower"]), float(row["naive_upper"])
            outcome.naive_covered.append(lower <= target <= upper)
            outcome.naive_lengths.append(upper - lower)
        if abs(target) < 1e-9:
            outcome.null_p.append(p)
        elif row["term"] in ("x0", "x5"):
            outcome.signal_p.append(p)


def study(program: Path, setting: Setting, replicates: int) -> Outcome:
    outcome = Outcome()
    for number in range(replicates):
        replicate(program, setting, number, outcome)
    return outcome


def settings() -> list[Setting]:
    made = []
    for design, strong in itertools.product(("independent", "ar", "factor"), (False, True)):
        for criterion in ("aic", "bic"):
            made.append(Setting("subset", criterion, "gaussian", design, 0.6 * strong))
        made.append(Setting("step", "aic", "gaussian", design, 0.6 * strong))
        made.append(Setting("step", "cv", "gaussian", design, 0.6 * strong))
        made.append(Setting("subset", "bic", "binomial", design, 0.8 * strong, rows=200))
        made.append(Setting("step", "aic", "binomial", design, 0.8 * strong, rows=200))
    for slope in (0, 0.8):
        few = ("--max-size", "4")
        made.append(Setting("subset", "cv", "gaussian", "ar", slope, columns=10))
        made.append(Setting("step", "cv", "binomial", "ar", slope, rows=200, columns=10))
        made.append(Setting("step", "cv", "gaussian", "independent", slope, 60, 100, few))
        made.append(Setting("step", "bic", "gaussian", "independent", slope, 60, 100, few))
        made.append(Setting("lasso", "bic", "gaussian", "ar", slope, columns=10))
    return made


def describe(outcome: Outcome) -> str:
    def share(flags: list[bool]) -> str:
        return f"{np.mean(flags):.3f}" if flags else "NA"

    def median(values: list[float]) -> str:
        return f"{np.median(values):.2f}" if values else "NA"

    cells = [str(len(outcome.covered)), share(outcome.covered), share(outcome.naive_covered)]
    cells += [median(outcome.lengths), median(outcome.naive_lengths)]
    cells += [share([p <= 0.05 for p in values]) for values in (outcome.null_p, outcome.signal_p)]
    return "\t".join([*cells, str(outcome.untested)])


def main() -> None:
    program = Path(sys.argv[1] if len(sys.argv) > 1 else "build/ockham").resolve()
    replicates = int(sys.argv[2]) if len(sys.argv) > 2 else 400
    print("intervals\tcover\tnaive\tlength\tnaive\tnull<.05\tpower\tuntested\tsetting")
    for setting in settings():
        if all(word in str(setting).split() for word in sys.argv[3:]):
            print(f"{describe(study(program, setting, replicates))}\t{setting}", flush=True)


if __name__ == "__main__":
    main()
