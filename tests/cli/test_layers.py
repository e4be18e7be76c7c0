"""The rules of docs/architecture.md that the source text shows."""

import re
import unittest
from collections import Counter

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


def find_all(pattern, folder="src"):
    return [
        found
        for path in (ROOT / folder).rglob("*.[ch]")
        for found in re.findall(pattern, path.read_text(), re.MULTILINE)
    ]


class Layers(unittest.TestCase):
    """A folder of src includes only from itself and from the rows below its own."""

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


class Names(unittest.TestCase):
    def test_a_shared_type_has_one_definition(self):
        named = find_all(r"^} (ock_\w+);") + find_all(r"^struct (ock_\w+) {")
        self.assertGreater(len(named), 100)
        self.assertEqual([name for name, count in Counter(named).items() if count > 1], [])

    def test_searches_compare_no_family_by_name(self):
        families = "|".join(find_all(r"\bDO\((\w+)\)", "src/family"))
        self.assertIn("binomial", families)
        self.assertEqual(find_all(rf"(?i)[=!]= *&?ock_(?:{families})\b", "src/select"), [])

    def test_every_fast_path_is_listed_with_a_test_that_names_it(self):
        page = (ROOT / "docs" / "architecture.md").read_text()
        tests = dict(re.findall(r"^\| `(\w+\.\w+)` \|.*\| `(\S+)` \|$", page, re.MULTILINE))
        self.assertEqual(set(tests), set(find_all(r'ock_fast_path\("(.+?)"\)')))
        for name, test in tests.items():
            self.assertTrue(name in (ROOT / "tests" / test).read_text(), f"{test} lacks {name}")
