"""A folder of src includes only from itself and from the rows below its own."""

import re
import unittest

from harness import ROOT

ROWS = [
    ["cli"],
    ["api"],
    ["engine"],
    ["job", "input", "store", "report", "cluster"],
    ["study"],
    ["select"],
    ["model"],
    ["solve"],
    ["columns"],
    ["data"],
    ["family", "penalty", "linalg"],
    ["kernel", "prob", "work", "table", "hdf5"],
    ["base"],
]
DEPTH = {folder: depth for depth, row in enumerate(ROWS) for folder in row}
CONFINED = {
    "mpi.h": {"cluster"},
    "hdf5.h": {"hdf5", "store", "input"},
    "Rmath.h": {"prob"},
    "yaml.h": {"job"},
}


def includes():
    for path in (ROOT / "src").rglob("*.[ch]"):
        name = path.relative_to(ROOT / "src")
        for header in re.findall(r'^#include [<"](.+?)[>"]', path.read_text(), re.MULTILINE):
            yield name, name.parts[0], header


class Layers(unittest.TestCase):
    def test_every_folder_has_a_row(self):
        self.assertEqual({path.name for path in (ROOT / "src").iterdir()}, set(DEPTH))

    def test_includes_point_down(self):
        upward = [
            f"{name} includes {header}"
            for name, folder, header in includes()
            if (target := header.split("/")[0]) in DEPTH
            and target != folder
            and DEPTH[target] <= DEPTH[folder]
        ]
        self.assertEqual(upward, [])

    def test_libraries_stay_in_their_folders(self):
        stray = [
            f"{name} includes {header}"
            for name, folder, header in includes()
            if folder not in CONFINED.get(header, {folder})
        ]
        self.assertEqual(stray, [])
