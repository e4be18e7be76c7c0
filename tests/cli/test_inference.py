"""Tests and intervals after a search, against brute force and in a seeded study."""

import importlib.util
import itertools
import math
import re
import sys
import unittest

import numpy as np
from harness import PROGRAM, PROSTATE, ROOT, Case

TRAINING = (PROSTATE, "-y", "lpsa", "--train", "train")
BINARY = (PROSTATE, "-y", "svi", "--drop", "train")

spec = importlib.util.spec_from_file_location("coverage_study", ROOT / "bench" / "coverage.py")
coverage = sys.modules["coverage_study"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(coverage)


def residuals(x, y):
    x = np.column_stack([np.ones(len(x)), x])
    return y - x @ np.linalg.lstsq(x, y, rcond=None)[0]


def best_by_aic(x, terms, responses):
    """The columns of the best subset, for each column of responses."""
    subsets = [
        sum(chosen, ())
        for k in range(len(terms) + 1)
        for chosen in itertools.combinations(terms, k)
    ]
    scores = [
        len(x) * np.log((residuals(x[:, s], responses) ** 2).sum(axis=0)) + 2 * len(s)
        for s in subsets
    ]
    return [subsets[best] for best in np.argmin(scores, axis=0)]


class Selective(Case):
    def test_p_values_and_intervals_are_those_of_a_fine_grid(self):
        random = np.random.default_rng(4)
        n = 400
        x = random.normal(size=(n, 3)) + random.normal(size=(n, 1))
        level = random.integers(3, size=n)
        x = np.column_stack([x, level == 1, level == 2])
        y = x @ [0.12, 0, -0.1, 0.3, 0] + random.normal(size=n)
        data = self.write_matrix(y, x[:, :3], g=["abc"[i] for i in level])
        job = ("subset", data, "-y", "y", "--criterion", "aic")
        terms = [(0,), (1,), (2,), (3, 4)]
        (chosen,) = best_by_aic(x, terms, y[:, None])
        self.assertTrue({3, 4} < set(chosen))
        sigma = math.sqrt((residuals(x, y) ** 2).sum() / (n - 6))

        def same_choice(direction, observed, grid):
            moved = y[:, None] + sigma * np.outer(direction, grid - observed)
            return grid[[found == chosen for found in best_by_aic(x, terms, moved)]]

        for row, column in zip(self.table("coefficients", *job)[1:], chosen, strict=True):
            direction = residuals(x[:, [j for j in chosen if j != column]], x[:, column])
            se = sigma / np.linalg.norm(direction)
            z = row["estimate"] / se
            grid = z + np.arange(-1200.5, 1201) / 100
            kept = same_choice(direction * se / sigma, z, grid)

            def upper_tail(mean, kept=kept, z=z):
                density = np.exp(-((kept - mean) ** 2) / 2)
                return density[kept > z].sum() / density.sum()

            self.assert_close(row["p"], 2 * min(upper_tail(0), 1 - upper_tail(0)), 0.1)
            self.assert_close(upper_tail(row["lower"] / se), 0.025, 0.1)
            self.assert_close(1 - upper_tail(row["upper"] / se), 0.025, 0.1)
        part = residuals(x[:, [j for j in chosen if j < 3]], y) - residuals(x[:, chosen], y)
        length = np.linalg.norm(part) / sigma
        kept = same_choice(part / np.linalg.norm(part), length, np.arange(0.001, 9, 0.002))
        density = kept * np.exp(-(kept**2) / 2)
        factor = self.table("terms", *job)[-1]
        self.assertEqual((factor["term"], factor["df"]), ("g", 2))
        self.assert_close(factor["p"], density[kept > length].sum() / density.sum(), 0.1)

    def test_intervals_cover_in_a_short_study(self):
        """bench/coverage.py is the long one."""
        covered, naive, null_p = [], [], []
        for setting in (
            coverage.Setting("subset", "aic", "gaussian", "ar", 0),
            coverage.Setting("step", "aic", "gaussian", "factor", 0.6),
            coverage.Setting("step", "aic", "binomial", "independent", 0, rows=200),
        ):
            outcome = coverage.study(PROGRAM, setting, 25)
            covered += outcome.covered
            naive += outcome.naive_covered
            null_p += outcome.null_p
        self.assertGreater(len(null_p), 80)
        self.assertTrue(0.91 < np.mean(covered) < 0.99, np.mean(covered))
        self.assertLess(np.mean(naive), 0.8)
        self.assertLess(np.mean(np.array(null_p) < 0.05), 0.11)
        self.assertTrue(0.4 < np.mean(null_p) < 0.6, np.mean(null_p))

    def test_where_nothing_can_be_left_out_the_tests_are_those_of_fit(self):
        x = np.random.default_rng(1).normal(size=(60, 2))
        classes = {"y": ["a", "b", "c"] * 20, "lcavol": x[:, 0], "lbph": x[:, 1]}
        for data in (
            (PROSTATE, "-y", "lpsa"),
            (PROSTATE, "-y", "svi"),
            (PROSTATE, "-y", "age", "--status", "svi"),
            (PROSTATE, "-y", "pgg45", "--family", "poisson"),
            (self.write_columns("classes.csv", classes), "-y", "y"),
        ):
            job = (*data, "-x", "lcavol,lbph")
            searched = self.table("coefficients", "step", *job, "--keep", "lcavol,lbph")
            for row, plain in zip(searched, self.table("coefficients", "fit", *job), strict=True):
                if row["term"] != "(Intercept)" or "class" not in row:
                    self.assert_close(row["lower"], plain["lower"], 0, 0.02 * plain["se"])
                    self.assertTrue(plain["p"] < 1e-6 or abs(row["p"] / plain["p"] - 1) < 0.06)
                self.assert_close(row["naive_p"], plain["p"], 1e-5)

    def test_each_mode_shows_only_what_it_says(self):
        naive = self.table("coefficients", "subset", *TRAINING, "--inference", "naive")
        selective = self.table("coefficients", "subset", *TRAINING, "--correction", "bonferroni")
        none = self.table("coefficients", "subset", *TRAINING, "--inference", "none")
        self.assertEqual([row["p"] for row in naive], [row["naive_p"] for row in selective])
        self.assertGreater(selective[2]["p"], 10 * naive[2]["p"])
        self.assert_close(selective[2]["adjusted"], 2 * selective[2]["p"])
        self.assert_close(selective[2]["minus_log10_p"], -math.log10(selective[2]["p"]))
        for name in ("p", "lower", "upper", "adjusted", "significant", "minus_log10_p"):
            self.assertIsNone(none[1][name])
        shown = f"{naive[2]['p']:.6g}"
        self.assertIn(shown, self.ockham("subset", *TRAINING, "--inference", "naive").stdout)
        self.assertNotIn(shown, self.ockham("subset", *TRAINING).stdout)
        about = self.table("about", "subset", *TRAINING)
        self.assertIn({"key": "inference", "value": "selective"}, about)
        self.assertGreater(self.summary("subset", *TRAINING)["inference_seconds"], 0)

    def test_screening_and_the_lasso_are_tested_on_request(self):
        screened = ("fit", *TRAINING, "--screen-top", "3")
        self.assertIn("--inference selective gives them", self.ockham(*screened).stdout)
        self.assertIsNone(self.table("coefficients", *screened)[1]["p"])
        rows = self.table("coefficients", *screened, "--inference", "selective")
        self.assertTrue(all(row["lower"] < row["upper"] for row in rows))
        lasso = ("lasso", *TRAINING, "--lambda", "0.2", "--criterion", "aic")
        self.assertNotIn("p", self.table("coefficients", *lasso)[0])
        rows = self.table("coefficients", *lasso, "--inference", "selective")
        refit = self.estimates("fit", *TRAINING, "-x", ",".join(row["term"] for row in rows[1:]))
        for row in rows:
            self.assert_close(row["refit"], refit[row["term"]])
        self.assertLess(rows[1]["p"], 0.01)

    def test_no_fold_is_searched_for_tests_that_are_too_costly(self):
        """Each search lists pairs, and the fast path for that counts its uses."""
        random = np.random.default_rng(2)
        data = self.write_matrix(random.normal(size=30), random.normal(size=(30, 1500)))
        job = ("subset", data, "-y", "y", "--criterion", "bic", "--max-size", 3, "--threads", 1)
        runs = [
            self.ockham(*job, "--inference", mode, env={"OCKHAM_PLAIN": ""})
            for mode in ("none", "auto")
        ]
        alone, asked = (int(re.search(r"subset.pairs (\d+)", run.stderr)[1]) for run in runs)
        self.assertIn("would take long", runs[1].stdout)
        self.assertLess(asked, 3 * alone)

    def test_a_costly_search_is_not_rerun_unasked(self):
        random = np.random.default_rng(2)
        x = random.normal(size=(150, 1500))
        data = self.write_matrix(x[:, :12].sum(axis=1) + random.normal(size=150), x)
        text = self.ockham("step", data, "-y", "y").stdout
        self.assertIn("No p-values or intervals", text)
        self.assertIn("--inference selective", text)

    def test_wide_factors_and_collinear_columns_count_in_the_cost(self):
        for name, words in [("churn", "-y churn"), ("meats", "-y fat --drop water,protein")]:
            job = ("step", self.public_data(f"{name}.csv.gz"), *words.split())
            self.assertIn("would take long", self.ockham(*job).stdout)

    def test_workers_do_not_change_the_values(self):
        for job in (("subset", *TRAINING), ("step", *BINARY, "--cv", "5")):
            alone = self.table("coefficients", *job, "--threads", "1")
            self.assertEqual(self.table("coefficients", *job, "--threads", "3"), alone)
            self.assert_same_table(self.table("coefficients", *job, ranks=2), alone)


if __name__ == "__main__":
    unittest.main()
