"""Runs the built program as a user would."""

import csv
import io
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OCKHAM_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "ockham"
PROSTATE = ROOT / "jobs" / "prostate.csv"

HAS_MPI = os.environ.get("OCKHAM_MPI") != "0"
MPI_NAME = os.environ.get("OCKHAM_MPI_NAME", "openmpi")  # or mpich

MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}


def command_line(*arguments, ranks=None):
    if ranks and not HAS_MPI:
        raise unittest.SkipTest("this build has no MPI")
    if ranks and MPI_NAME == "mpich":
        return ["mpiexec", "-n", str(ranks), str(PROGRAM), *map(str, arguments)]
    launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)] if ranks else []
    # Telling Open MPI's leaks from ours takes seconds a rank, so only test_ranks.py does it.
    launcher += ["-x", "ASAN_OPTIONS=detect_leaks=0"] if ranks else []
    return [*launcher, str(PROGRAM), *map(str, arguments)]


def parse_cell(text):
    if text == "NA":
        return None
    try:
        return float(text)
    except ValueError:
        return text


def parse_table(text):
    rows = csv.DictReader(io.StringIO(text), delimiter="\t")
    return [{name: parse_cell(cell) for name, cell in row.items()} for row in rows]


class Case(unittest.TestCase):
    """Each test runs in an empty folder of its own."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def public_data(self, name):
        folder = os.environ.get("OCKHAM_DATA")
        if not folder or not (Path(folder) / name).exists():
            self.skipTest(f"{name} is not in the folder that OCKHAM_DATA names")
        return (Path(folder) / name).resolve()

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def write_columns(self, name, columns):
        """Writes a CSV file from a mapping of names to sequences."""
        lines = [columns.keys(), *zip(*columns.values(), strict=True)]
        return self.write(name, "".join(",".join(map(str, line)) + "\n" for line in lines))

    def write_matrix(self, y, x, **others):
        """Writes data.csv with the response y, the columns of x as x0, x1... and any others."""
        columns = {f"x{j}": column for j, column in enumerate(x.T)}
        return self.write_columns("data.csv", {"y": y, **columns, **others})

    def ockham(self, *arguments, ranks=None, status=0, stdin=None, env=None):
        """None as a value in `env` unsets the variable."""
        variables = {**os.environ, **MPI_ENVIRONMENT, **(env or {})}
        done = subprocess.run(
            command_line(*arguments, ranks=ranks),
            cwd=self.folder,
            env={name: value for name, value in variables.items() if value is not None},
            input=stdin or "",
            capture_output=True,
            text=True,
            timeout=240,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def table(self, name, *arguments, **options):
        """The rows of one table, with numbers as floats and NA as None."""
        return parse_table(self.ockham(*arguments, "--table", name, **options).stdout)

    def summary(self, *arguments, **options):
        return {row["key"]: row["value"] for row in self.table("summary", *arguments, **options)}

    def estimates(self, *arguments):
        return {row["term"]: row["estimate"] for row in self.table("coefficients", *arguments)}

    def refused(self, words, *arguments, status=1, **options):
        """The run fails with this status, prints no result, and its message holds each word."""
        done = self.ockham(*arguments, status=status, **options)
        self.assertEqual(done.stdout, "")
        for word in [words] if isinstance(words, str) else words:
            self.assertIn(word, done.stderr)
        return done

    def assert_close(self, actual, expected, relative=1e-9, absolute=0.0):
        self.assertAlmostEqual(actual, expected, delta=absolute + relative * abs(expected))

    def assert_same_table(self, actual, expected, relative=1e-9, absolute=1e-12):
        self.assertEqual(len(actual), len(expected))
        for got, wanted in zip(actual, expected, strict=True):
            self.assertEqual(got.keys(), wanted.keys())
            for name, value in wanted.items():
                if isinstance(value, float) and got[name] is not None:
                    self.assert_close(got[name], value, relative, absolute)
                else:
                    self.assertEqual(got[name], value, name)
