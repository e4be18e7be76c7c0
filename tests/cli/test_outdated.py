"""Results that Ockham 0.1.0 wrote. Each file in tests/formats/0.1.0 came from its job below."""

import shutil

import h5py
import numpy as np
from harness import PROSTATE, ROOT, Case

KEPT = ROOT / "tests" / "formats" / "0.1.0"
LINEAR = "prostate.csv -y lpsa -x lcavol,lweight,age"

SOUND = {
    "fit": f"fit {LINEAR} --train train",
    "subset": f"subset {LINEAR} --inclusion",
    "step": f"step {LINEAR}",
    "ridge": f"ridge {LINEAR} --lambda-count 3",
    "lasso": f"lasso {LINEAR} --lambda-count 3",
    "screen": f"screen {LINEAR}",
    "stability": f"stability {LINEAR} --method step --bootstrap 3",
    "simulate": "simulate --n 20 --p 3 --methods subset --replicates 2",
}
OUTDATED = {
    "logistic": ("subset prostate.csv -y svi -x lcavol,age", "logistic"),
    "bootstrap": (f"fit {LINEAR} --bootstrap 5", "cv_se"),
    "compare": (f"compare {LINEAR} --methods fit", "null"),
    "screened": (f"subset {LINEAR} --inclusion --screen-top 2", "inclusion"),
    "unproved": ("subset wide.csv -y y --criterion bic --max-size 9 --time-limit 1e-6", "prove"),
    "misread": ("fit cells.csv -y y", "differently"),
    "rounding": ("fit ones.csv -y y", "rounding"),
}


class EarlierVersion(Case):
    def setUp(self):
        super().setUp()
        shutil.copy(PROSTATE, self.folder)
        y = [i * i % 11 for i in range(40)]
        wide = {f"x{j}": [pow(i + 2, j + 3, 1009) for i in range(40)] for j in range(60)}
        self.write_columns("wide.csv", {"y": y, **wide})
        self.write_columns("cells.csv", {"y": y, "g": ["a", "b", "b", "#NULL!"] * 10})
        self.write_columns("ones.csv", {"y": y, "x": range(40), "one": [1, 1 + 2**-52] * 20})

    def stored(self, name):
        shutil.copy(KEPT / f"{name}.h5", self.folder)
        return self.folder / f"{name}.h5"

    def test_a_sound_result_is_printed_again(self):
        for name, job in SOUND.items():
            with self.subTest(name):
                path = self.stored(name)
                done = self.ockham(*job.split(), "-o", path)
                self.assertIn("holds this result already", done.stderr)
                self.assertEqual(done.stdout, self.ockham("show", path).stdout)
                self.assertEqual(path.read_bytes(), (KEPT / path.name).read_bytes())

    def test_every_table_opens_whole(self):
        for name in [*SOUND, "compare"]:
            path = self.stored(name)
            self.ockham("report", path, "-o", f"{name}.html")
            if name not in ["screen", "stability", "simulate"]:
                self.assertEqual(len(self.table("predictions", "predict", path, PROSTATE)), 97)
            with h5py.File(path) as file:
                for table, columns in file["tables"].items():
                    rows = self.table(table, "show", path)
                    self.assertEqual(list(rows[0]), list(columns))
                    for key, values in columns.items():
                        if values.attrs["type"] != "text":
                            shown = np.array([row[key] for row in rows], float)
                            np.testing.assert_array_equal(shown, values, f"{name} {table} {key}")

    def test_new_columns_of_compare_follow_the_released_ones(self):
        released = list(self.table("methods", "show", self.stored("compare"))[0])
        columns = list(self.table("methods", *OUTDATED["compare"][0].split())[0])
        self.assertEqual(columns[: len(released)], released)

    def test_a_result_that_a_fault_may_have_touched_is_out_of_date(self):
        for name, (job, reason) in OUTDATED.items():
            with self.subTest(name):
                path, data = self.stored(name), job.split()[1]
                self.refused(["out of date", reason, "--overwrite"], *job.split(), "-o", path)
                self.assertIn("rows", self.ockham("show", path).stdout)
                self.assertTrue(self.table("predictions", "predict", path, data))
                self.ockham("report", path, "-o", f"{name}.html")
                self.assertEqual(path.read_bytes(), (KEPT / path.name).read_bytes())
                self.ockham(*job.split(), "-o", path, "--overwrite")
                self.assertIn("already", self.ockham(*job.split(), "-o", path).stderr)

    def test_a_screen_of_bytes_with_missing_logicals_is_out_of_date(self):
        job = "screen", KEPT / "logicals-input.h5", "-y", "y", "-o", self.stored("logicals")
        self.refused(["out of date", "--overwrite"], *job)
        self.assertEqual(self.table("tests", *job, "--overwrite")[0]["n"], 18)

    def test_another_job_is_still_told_apart(self):
        job = (*SOUND["subset"].split(), "-o", self.stored("subset"))
        for other in ["--cv 10", "--criterion aic", "--prior sparse", "--hierarchy"]:
            with self.subTest(other):
                self.refused("another job", *job, *other.split())
        self.write("prostate.csv", PROSTATE.read_text().replace("TRUE", "FALSE", 1))
        self.refused(["other inputs", "--overwrite"], *job)
