"""The lasso as a user runs it. Reference values are glmnet 4.1-6's with thresh = 1e-22."""

import csv
import unittest

import numpy as np
from genotypes import as_numbers, draw_calls, write_pheno, write_plink
from harness import PROSTATE, ROOT, Case

TRAINING = ("lasso", PROSTATE, "-y", "lpsa", "--train", "train")


class Prostate(Case):
    def with_folds(self):
        with PROSTATE.open() as file:
            rows = list(csv.DictReader(file))
        columns = {name: [row[name] for row in rows] for name in rows[0] if name != "train"}
        columns["fold"] = [i % 5 + 1 for i in range(97)]
        columns["w"] = [i % 3 + 1 for i in range(97)]
        return ("lasso", self.write_columns("p.csv", columns), "--fold-column", "fold")

    def test_coefficients_on_either_scale(self):
        expected = {
            "(Intercept)": -0.064064,
            "lcavol": 0.462722,
            "lweight": 0.483339,
            "lbph": 0.072284,
            "svi": 0.410168,
            "pgg45": 0.002246,
        }
        for penalty in [("--lambda", 0.1), ("--lambda", 13.4, "--lambda-scale", "rss")]:
            found = self.estimates(*TRAINING, *penalty)
            self.assertEqual(list(found), list(expected))
            for term, value in expected.items():
                self.assert_close(found[term], value, absolute=1e-6)

    def test_the_automatic_path(self):
        path = self.table("path", *TRAINING)
        self.assert_close(path[0]["lambda"], 0.878880, absolute=1e-6)
        self.assert_close(path[0]["loss"], 96.281445, absolute=1e-6)
        self.assert_close(path[1]["lambda_rss"], 2 * 67 * path[0]["lambda"] * 1e-4 ** (1 / 99))
        self.assertEqual([row["size"] for row in path[:2]], [0, 1])
        self.assertLess(max(row["kkt"] for row in path), 1e-6)
        self.assertEqual([row["l1_norm"] for row in path], sorted(row["l1_norm"] for row in path))
        (chosen,) = (row for row in path if row["chosen"])
        self.assertEqual(chosen["cv"], min(row["cv"] for row in path))
        rows = self.table("path_coefficients", *TRAINING)
        self.assertEqual(len(rows), sum(row["size"] + 1 for row in path))
        self.assertEqual(
            {row["term"]: row["estimate"] for row in rows if row["index"] == chosen["index"]},
            self.estimates(*TRAINING),
        )

    def test_cross_validation_equals_a_converged_glmnet(self):
        linear = ("-y", "lpsa", "--lambda", "0.5,0.1,0.02,0.002")
        logistic = ("-y", "svi", "--drop", "w", "--lambda", "0.1,0.02,0.002")
        cases = {
            (*linear, "--drop", "w"): (
                [0.8688623947, 0.5545537383, 0.5419155579, 0.5424987125],
                [0.06758791716, 0.03235362006, 0.04308561780, 0.05214922104],
            ),
            (*linear, "--weights", "w"): (
                [0.8981211827, 0.6339794327, 0.6208182756, 0.6194351834],
                [0.08642966805, 0.03784742481, 0.09330147151, 0.10774432209],
            ),
            (*logistic, "--alpha", 0.5): (
                [0.5901959595, 0.5223276050, 0.6159053530],
                [0.06221682688, 0.09452175338, 0.16203976272],
            ),
            logistic: (
                [0.6398331934, 0.5091070510, 0.6430341986],
                [0.06442267805, 0.09510504725, 0.18201932648],
            ),
        }
        for options, (errors, spreads) in cases.items():
            path = self.table("path", *self.with_folds(), *options)
            for row, error, spread in zip(path, errors, spreads, strict=True):
                self.assert_close(row["cv"], error, 1e-6)
                self.assert_close(row["cv_se"], spread, absolute=1e-6 * error)

    def test_unpenalised_fits_are_least_squares(self):
        fit = ("fit", *TRAINING[1:])
        cases = {
            ("--lambda", 0): (),
            ("--lambda", 0.1, "--relax"): ("-x", "lcavol,lweight,lbph,svi,pgg45"),
            ("--lambda", 10, "--keep", "age,lcp"): ("-x", "age,lcp"),
        }
        for options, columns in cases.items():
            found, expected = self.estimates(*TRAINING, *options), self.estimates(*fit, *columns)
            self.assertEqual(list(found), list(expected))
            for term, value in expected.items():
                self.assert_close(found[term], value)

    def test_a_choice_at_the_end_of_a_given_grid_is_flagged(self):
        self.assertEqual(self.summary(*TRAINING, "--lambda", "0.8,0.5")["at_limit"], 1)
        self.assertEqual(self.summary(*TRAINING, "--lambda", "0.5")["at_limit"], 0)

    def test_a_path_that_has_all_but_reached_the_plain_fit_is_not_flagged(self):
        draw = np.random.default_rng(1)
        x = draw.normal(size=(3000, 3))
        times = draw.exponential(np.exp(x @ [1, 0.5, 0.03]))
        job = (self.write_matrix(times, x, event=[1] * 3000), "-y", "y", "--status", "event")
        for options in [(), ("--criterion", "aic")]:
            self.assertEqual(self.table("path", "lasso", *job, *options)[-1]["chosen"], 1)
            found = self.summary("lasso", *job, *options)
            self.assert_close(found["loss"], self.summary("fit", *job)["loss"], 1e-4)
            self.assertEqual(found["at_limit"], 0)
        self.assertEqual(self.summary("lasso", *job, "--lambda", "0.1,0.09")["at_limit"], 1)

    def test_ranks_threads_and_blocks_of_the_grid_change_nothing(self):
        for response in ["lpsa", "svi"]:
            job = ("lasso", PROSTATE, "-y", response, "--train", "train", "--cv", 2)
            tables = [
                self.table("path", *job, "--threads", threads, ranks=ranks)
                for threads, ranks in [(1, None), (3, 3)]
            ]
            for row in tables[0] + tables[1]:
                self.assertLess(row.pop("kkt"), 1e-6)
            self.assert_same_table(*tables, relative=1e-6, absolute=1e-6)

    def test_the_example_job_runs(self):
        self.assertEqual(self.summary("run", ROOT / "jobs" / "prostate-lasso.yaml")["size"], 5)


class Wide(Case):
    def test_packed_genotypes_give_what_their_numbers_give(self):
        random = np.random.default_rng(4)
        calls = draw_calls(random, 61, 200, missing=0.03)
        numbers = as_numbers(calls)
        y = np.nansum(numbers[:, :3], axis=1) + random.normal(size=61)
        write_plink(self, calls)
        write_pheno(self, {"y": y})
        columns = {"y": y} | {f"v{j}": numbers[:, j] for j in range(200)}
        options = ("-y", "y", "--lambda-count", 20)
        packed = self.table("path", "lasso", "g.bed", "--pheno", "pheno.txt", *options)
        text = self.write_columns("g.csv", columns)
        dense = self.table("path", "lasso", text, "--missing", "mean", *options)
        self.assert_same_table(packed, dense, absolute=1e-9)

    def test_a_large_wide_path_ends_once_it_is_overfitted(self):
        random = np.random.default_rng(5)
        calls = draw_calls(random, 2000, 4100)
        write_plink(self, calls)
        write_pheno(self, {"y": calls[:, :10].sum(axis=1) + 3 * random.normal(size=2000)})
        words = ("lasso", "g.bed", "--pheno", "pheno.txt", "-y", "y", "--cv", 3)
        path = self.table("path", *words, "--threads", 1)
        (chosen,) = (row for row in path if row["chosen"])
        self.assertLess(path[-1]["size"], 1000)
        self.assertGreater(path[-1]["cv"], chosen["cv"] + chosen["cv_se"])
        self.assert_same_table(path, self.table("path", *words, "--threads", 8), absolute=1e-9)
        given = self.table("path", *words, "--lambda", ",".join(str(r["lambda"]) for r in path))
        np.testing.assert_allclose([r["cv"] for r in path], [r["cv"] for r in given], rtol=1e-8)

    def test_public_data_meet_the_optimality_conditions(self):
        for name, response in [("riboflavin", "y"), ("leukemia", "y"), ("spam", "spam")]:
            summary = self.summary("lasso", self.public_data(f"{name}.csv.gz"), "-y", response)
            self.assertLess(summary["kkt"], 1e-6)


if __name__ == "__main__":
    unittest.main()
