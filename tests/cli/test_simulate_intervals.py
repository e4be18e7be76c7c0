"""A sweep's intervals and its measures of each slope, against theory."""

import math
import unittest

import numpy as np
from harness import ROOT, Case


class Intervals(Case):
    def sweep(self, words, table="cells", **options):
        return self.table(table, "simulate", *words.split(), **options)

    def assert_measure(self, row, name, expected):
        self.assertAlmostEqual(row[name], expected, delta=4 * row[name + "_se"])

    def test_least_squares_on_a_fixed_design_has_its_known_spread_and_coverage(self):
        x = np.random.default_rng(1).normal(size=(12, 3)).cumsum(axis=1)
        self.write_columns("x.csv", dict(zip("abc", x.T, strict=True)))
        words = "--design x.csv --coefficients 1 --sigma 2 --methods fit --replicates 3000"
        centred = x - x.mean(axis=0)
        spreads = 2 * np.sqrt(np.diag(np.linalg.inv(centred.T @ centred)))
        slopes = self.sweep(words, "slopes")
        self.assertEqual([(s["term"], s["truth"]) for s in slopes], [("a", 1), ("b", 0), ("c", 0)])
        # Twice the quantile of t on 8 degrees of freedom, times the mean of s / sigma.
        width = 2 * 2.306004 * math.gamma(4.5) / math.gamma(4) / 2
        for slope, spread in zip(slopes, spreads, strict=True):
            self.assert_measure(slope, "bias", 0)
            self.assert_measure(slope, "empirical_se", spread)
            self.assert_measure(slope, "model_se", spread)
            self.assert_measure(slope, "mse", spread**2)
            self.assert_measure(slope, "coverage", 0.95)
            self.assert_measure(slope, "interval_length", width * spread)
        (cell,) = self.sweep(words)
        self.assert_measure(cell, "coverage", 0.95)
        self.assert_measure(cell, "type_1_error", 0.05)
        self.assert_close(cell["power"], slopes[0]["rejected"])

    def test_robust_errors_repair_what_heteroscedastic_noise_takes(self):
        words = "--n 400 --p 1 --noise heteroscedastic --methods fit --replicates 1500"
        (plain,), (robust,) = self.sweep(words), self.sweep(words + " --robust")
        self.assert_measure(plain, "coverage", math.erf(1.96 / math.sqrt(3 * 2)))
        self.assert_measure(robust, "coverage", 0.95)

    def test_other_families_cover_their_true_slopes(self):
        words = "--n 300 --p 2 --sigma 2 --methods fit --replicates 200 --family "
        for family in ["binomial", "poisson", "negbin", "cox"]:
            self.assert_measure(self.sweep(words + family)[0], "coverage", 0.95)

    def test_selective_intervals_cover_where_naive_ones_do_not(self):
        job = ROOT / "jobs" / "intervals.yaml"
        _, naive, selective = self.table("cells", "run", job, "--snr", 0.05, "--rho", 0.5)
        self.assertLess(naive["coverage"], 0.95 - 4 * naive["coverage_se"])
        self.assert_measure(selective, "coverage", 0.95)
        self.assertGreater(selective["interval_length"], naive["interval_length"])

    def test_the_tables_summarise_the_estimates(self):
        words = "--n 40 --coefficients 1,0.3 --p 4 --replicates 30 --keep-estimates --level 0.1 "
        words += "--methods step,lasso,screen --inference naive"
        estimates = self.sweep(words, "estimates")
        self.assertEqual(len(estimates), 30 * 3 * 4)
        self.assertEqual(self.sweep(words + " --threads 3", "estimates"), estimates)
        for slope in self.sweep(words, "slopes"):
            key = (slope["method"], slope["term"])
            own = [row for row in estimates if (row["method"], row["term"]) == key]
            values = np.array([row["estimate"] for row in own])
            self.assert_close(slope["selected"], np.mean(values != 0))
            self.assert_close(slope["bias"], values.mean() - slope["truth"], absolute=1e-12)
            self.assert_close(slope["empirical_se"], values.std(ddof=1), absolute=1e-12)
            covered = [r["lower"] <= r["target"] <= r["upper"] for r in own if r["se"]]
            self.assertEqual(slope["intervals"], len(covered))
            if covered:
                self.assert_close(slope["coverage"], np.mean(covered))
        errors = np.reshape([row["mspe"] for row in self.sweep(words, "replicates")], (30, 3))
        for cell, gaps in zip(self.sweep(words), errors.T - errors[:, 0], strict=True):
            self.assert_close(cell["difference"], gaps.mean())
            self.assert_close(cell["difference_se"], gaps.std(ddof=1) / math.sqrt(30))

    def test_the_report_draws_coverage_and_differences(self):
        self.ockham("simulate", "--methods", "fit,step", "--noise", "normal,t:4", "-o", "a.h5")
        self.ockham("report", "a.h5", "-o", "a.html")
        for words in ["Coverage", "Paired differences", "t:4"]:
            self.assertIn(words, (self.folder / "a.html").read_text())
        self.ockham("report", "a.h5", "--figures", "figures")
        self.assertIn("dasharray", (self.folder / "figures/sweep-coverage.svg").read_text())
        cells = self.table("cells", "show", "a.h5")
        self.assertEqual([cell["nominal_coverage"] for cell in cells], [0.95, None] * 2)

    def test_wrong_jobs_are_refused(self):
        for words, message in [
            ("--table estimates", "--keep-estimates"),
            ("--curve 1,2 --keep-estimates", "curve"),
            ("--p 100000 --methods ridge --keep-estimates --replicates 10000", "limit"),
            ("--methods step --inference selective --tune oracle", "criterion or cv"),
            ("--methods step --inference selective --n 10", "n > p + 1"),
        ]:
            self.refused(message, "simulate", *words.split(), status=2)


if __name__ == "__main__":
    unittest.main()
