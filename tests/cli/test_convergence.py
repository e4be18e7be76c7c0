"""Tables on which Newton's method, or rounding, once misled a fit. The right values are R's."""

import numpy as np
from harness import ROOT, Case

CASES = ROOT / "tests" / "cases"
MARKER = (CASES / "rare-marker.csv", "-y", "y")


class RareIndicators(Case):
    def test_a_marker_of_mostly_events_has_a_finite_fit(self):
        summary = self.summary("fit", *MARKER, "-x", "smoker,a,marker")
        self.assert_close(summary["loss"], 1015.613, 1e-6)
        self.assertEqual((summary["separated"], summary["unconverged"]), (0, 0))

    def test_the_search_proves_and_chooses_that_model(self):
        (chosen,) = [row for row in self.table("models", "subset", *MARKER) if row["chosen"]]
        self.assertEqual((chosen["terms"], chosen["proved"]), ("smoker + a + marker", 1))

    def test_counts_as_weights(self):
        job = ("subset", CASES / "counts.csv", "-y", "y", "--weights", "w", "--criterion", "bic")
        model = self.table("models", *job)[2]
        self.assertEqual((model["terms"], model["proved"]), ("x0 + x1", 1))
        self.assert_close(model["loss"], 8080.30, 1e-6)

    def test_uneven_weights_separate_completely(self):
        job = ("fit", CASES / "uneven-weights.csv", "-y", "y", "--weights", "w", "--drop", "v11_")
        summary = self.summary(*job)
        self.assertEqual((summary["loss"], summary["separated"]), (0, 1))
        self.assertEqual(summary["separated_rows"], summary["n"])


class Witness(Case):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(5)
        x = random.normal(size=400)
        y = (x + random.logistic(size=400) > 0).astype(int)
        flag = np.arange(400) < 17
        y[flag] = 1
        self.columns = {"y": y, "x": x, "flag": flag.astype(int), "z": random.normal(size=400)}

    def test_every_command_names_the_column_and_counts_its_rows(self):
        job = (self.write_columns("d.csv", self.columns), "-y", "y")
        words = "flag predicts 17 rows without error"
        for command in [("fit",), ("step",), ("subset",), ("compare", "--methods", "fit")]:
            self.assertIn(words, self.ockham(*command, *job).stdout)
        for command in ["lasso", "ridge"]:
            self.refused(words, command, *job, "--keep", "flag")

    def test_compare_gives_the_same_finite_estimates_as_fit(self):
        job = (self.write_columns("d.csv", self.columns), "-y", "y")
        alone = self.estimates("fit", *job)
        rows = self.table("coefficients", "compare", *job, "--methods", "fit")
        self.assertEqual(len(rows), len(alone))
        for row in rows:
            self.assert_close(row["estimate"], alone[row["term"]], 1e-6)

    def test_imputed_values_do_not_hide_it(self):
        self.columns["x"] = [v if i % 7 else "NA" for i, v in enumerate(self.columns["x"])]
        job = ("fit", self.write_columns("d.csv", self.columns), "-y", "y", "--missing", "mean")
        self.assertEqual(self.summary(*job)["separated_rows"], 17)

    def test_a_far_outlier_is_not_separation(self):
        del self.columns["flag"]
        rest = {name: values[1:] for name, values in self.columns.items()}
        expected = self.summary("fit", self.write_columns("rest.csv", rest), "-y", "y")["loss"]
        for value in [1e6, 1e10, 1e13]:
            self.columns["x"][0] = value
            summary = self.summary("fit", self.write_columns("d.csv", self.columns), "-y", "y")
            self.assertEqual((summary["separated"], summary["unconverged"]), (0, 0))
            self.assert_close(summary["loss"], expected, 1e-6)

    def test_lending(self):
        done = self.ockham("step", self.public_data("lending.csv.gz"), "-y", "Class")
        self.assertIn("acc_now_delinq predicts 59 rows", done.stdout)


class RoundedConstant(Case):
    def test_a_constant_with_rounding_errors_moves_no_prediction(self):
        data, new = CASES / "rounding-constant.csv", CASES / "rounding-constant-new.csv"
        for command in ["fit", "ridge", "lasso", "step", "subset"]:
            predictions = []
            for options in [(), ("--drop", "total")]:
                self.ockham(command, data, "-y", "y", *options, "-o", "r.h5", "--overwrite")
                predictions.append(self.table("predictions", "predict", "r.h5", new)[1])
            self.assert_same_table(predictions[:1], predictions[1:], 1e-7)
            if command == "fit":
                self.assert_close(predictions[0]["prediction"], -2.720485, 1e-6)
        (test,) = self.table("tests", "screen", data, "-y", "y", "-x", "total")
        self.assertIsNone(test["p"])
