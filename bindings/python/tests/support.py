"""What the tests share. OCKHAM_PROGRAM names the program, which gives the expected tables."""

import io
import logging
import os
import subprocess
import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np
import ockham
import pandas as pd

ROOT = Path(__file__).resolve().parents[3]
PROGRAM = os.path.abspath(os.environ.get("OCKHAM_PROGRAM", ROOT / "build/ockham"))
PROSTATE = ROOT / "jobs/prostate.csv"

logging.getLogger("ockham").addHandler(logging.NullHandler())


def draw(rows=120, columns=4, seed=1):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, 2 * X[:, 0] - X[:, 2] + rng.normal(size=rows)


def least_squares(X, y):
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), X]), y, rcond=None)[0]


def without_times(name, table):
    if name == "summary":
        return table[~table["key"].str.endswith("seconds")].reset_index(drop=True)
    return table.loc[:, ~table.columns.str.endswith("seconds")]


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        warnings.simplefilter("ignore", ockham.OckhamWarning)

    def program(self, *words, check=True):
        command = [PROGRAM, *map(str, words), "--threads=1", "--quiet"]
        run = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertTrue(run.returncode == 0 or not check, run.stderr)
        return run

    def printed_table(self, *words):
        return pd.read_csv(io.StringIO(self.program(*words).stdout), sep="\t")

    def assert_same_tables(self, one, other, atol=1e-9):
        names = set(one.tables) - {"about", "notes"}
        self.assertEqual(names, set(other.tables) - {"about", "notes"})
        for name in names:
            tables = (without_times(name, result.tables[name]) for result in (one, other))
            pd.testing.assert_frame_equal(*tables, rtol=1e-7, atol=atol, obj=name)
