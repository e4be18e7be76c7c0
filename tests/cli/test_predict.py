"""A stored model on new rows."""

import math

import h5py
from harness import PROSTATE, Case, parse_table

TRAINED = (PROSTATE, "-y", "lpsa", "--train", "train")


class Predict(Case):
    def predictions(self, job, data, *options):
        self.ockham(*job, "-o", "model.h5", "--overwrite")
        return parse_table(self.ockham("predict", "model.h5", data, *options).stdout)

    def test_intervals_are_those_of_r(self):
        row = self.predictions(("fit", *TRAINED), PROSTATE)[6]
        expected = {
            "row": 7,
            "prediction": 1.969038,
            "confidence_lower": 1.678531,
            "confidence_upper": 2.259546,
            "prediction_lower": 0.513948,
            "prediction_upper": 3.424129,
        }
        self.assert_same_table([{name: row[name] for name in expected}], [expected], 0, 1e-6)
        narrow = self.predictions(("fit", *TRAINED), PROSTATE, "--level", 0.5)[6]
        self.assertLess(narrow["confidence_upper"], row["confidence_upper"])

    def test_a_logistic_model_gives_probabilities(self):
        row = self.predictions(("fit", PROSTATE, "-y", "svi", "-x", "lcavol,lpsa"), PROSTATE)[79]
        logit, se = 0.6184037368, 0.4767006603
        self.assert_close(row["prediction"], 1 / (1 + math.exp(-logit)), 1e-7)
        self.assert_close(row["confidence_lower"], 1 / (1 + math.exp(1.959964 * se - logit)), 1e-6)
        self.assertNotIn("prediction_lower", row)

    def test_every_method_reproduces_its_test_error(self):
        rows = parse_table(PROSTATE.read_text().replace(",", "\t"))
        held_out = [i for i, row in enumerate(rows) if row["train"] in (0, "FALSE", "F")]
        terms = "--poly", "lcavol:3", "--factor", "svi", "--interactions", "-x", "svi,age"
        for method in ["fit", "subset", "step", "lasso", "ridge"]:
            with self.subTest(method):
                predicted = self.predictions((method, *TRAINED, *terms), PROSTATE)
                errors = [(rows[i]["lpsa"] - predicted[i]["prediction"]) ** 2 for i in held_out]
                self.assert_close(sum(errors) / 30, self.summary("show", "model.h5")["test_error"])
                self.assertEqual("confidence_lower" in predicted[0], method == "fit")
                self.assertIn("prediction_lower", predicted[0])

    def make_job(self):
        text = "y,x,g,unused\n1,0,a,5\n3,1,a,1\n5,2,a,2\n12,0.5,b,9\n14,1.5,b,7\n13,1,b,1\n"
        return "fit", self.write("train.csv", text), "-y", "y", "--drop", "unused"

    def test_columns_are_matched_by_name(self):
        new = self.write("new.csv", ",g,extra,x\nfirst,b,q,3\nsecond,a,r,NA\nthird,,s,1\n")
        rows = self.predictions(self.make_job(), new)
        self.assert_close(rows[0]["prediction"], 17)
        self.assertEqual([row["prediction"] for row in rows[1:]], [None, None])
        self.assertEqual([row["name"] for row in rows], ["first", "second", "third"])
        rows = self.predictions((*self.make_job(), "--missing", "mean"), new)
        self.assert_close(rows[1]["prediction"], 3)
        self.assert_close(rows[2]["prediction"], 8)

    def test_rows_that_do_not_suit_the_model_are_refused(self):
        self.ockham(*self.make_job(), "-o", "model.h5")
        for text, words in [
            ("x,g\n1O,a\n", ["line 2", '"1O"']),
            ("x,g\nInf,a\n", ["line 2", "infinite"]),
            ("g,z\na,1\n", ['no column "x"']),
        ]:
            self.refused(words, "predict", "model.h5", self.write("new.csv", text))

    def test_a_result_without_a_model_is_refused(self):
        self.ockham("screen", *TRAINED, "-o", "tests.h5")
        self.refused("no chosen model", "predict", "tests.h5", PROSTATE)
        self.refused("prostate.csv", "predict", PROSTATE, PROSTATE)

    def test_a_matrix_with_a_missing_value_gives_na(self):
        with h5py.File(self.folder / "x.h5", "w") as file:
            file["x"] = [[1, 0], [2, 1], [math.nan, 1], [4, 5], [6, 2]]
        pheno = "--pheno", self.write("pheno.csv", "y\n1\n3\n0\n9\n8\n")
        rows = self.predictions(("fit", "x.h5", *pheno, "-y", "y"), "x.h5", *pheno)
        self.assertIsNone(rows[2]["prediction"])
        self.assert_close(rows[3]["prediction"], 9)

    def test_swapped_alleles_are_turned(self):
        self.write("g.fam", "".join(f"f p{i} 0 0 1 -9\n" for i in range(4)))
        self.write("g.bim", "1 rs1 0 100 A G\n")
        bed = self.write("g.bed", bytes([0x6C, 0x1B, 1, 0b01_11_10_00]))
        pheno = self.write("pheno.csv", "IID,y\np0,5\np1,3\np2,1\np3,3\n")
        rows = self.predictions(("fit", bed, "--pheno", pheno, "-y", "y"), bed)
        for row, expected in zip(rows, [5, 3, 1, 3], strict=True):
            self.assert_close(row["prediction"], expected)
        self.write("g.bim", "1 rs1 0 100 G A\n")
        rows = self.table("predictions", "predict", "model.h5", bed)
        for row, expected in zip(rows, [1, 3, 5, 3], strict=True):
            self.assert_close(row["prediction"], expected)
