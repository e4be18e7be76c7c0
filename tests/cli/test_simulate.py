"""Sweeps, against theory."""

import math
import os
import signal
import statistics
import subprocess
import time
import unittest

import numpy as np
from harness import ROOT, Case, command_line

ALL = "fit,subset,step,lasso,relaxed,ridge,screen"


def within(bound):
    """P(chi-squared on one degree of freedom < bound)."""
    return math.erf(math.sqrt(bound / 2))


class Sweep(Case):
    def sweep(self, words, table="cells", **options):
        return self.table(table, "simulate", *words.split(), **options)

    def job(self, name, words="", table="cells"):
        return self.table(table, "run", ROOT / "jobs" / name, *words.split())

    def assert_rate(self, rate, expected, count):
        self.assertAlmostEqual(
            rate, expected, delta=4 * math.sqrt(expected * (1 - expected) / count)
        )


class Theory(Sweep):
    def test_least_squares_has_its_closed_form_error(self):
        cells = self.sweep("--n 20,60 --p 5 --rho 0,0.8 --sigma 2 --methods fit --replicates 2000")
        self.assertEqual(len(cells), 4)
        for cell in cells:
            n = cell["n"]
            expected = 4 * (1 + 1 / n) * (n - 2) / (n - 5 - 2)
            self.assertAlmostEqual(cell["mspe"], expected, delta=4 * cell["mspe_se"])
            self.assertLess(cell["bias2"], 0.005 * cell["variance"])
            self.assertEqual(cell["noise"], 4)
            self.assert_close(cell["training_error"], 4 * (n - 6) / n, 0.04)

    def test_the_empty_model_is_all_bias(self):
        words = "--p 3 --nonzero 2 --rho 0.5 --snr 5 --methods lasso --lambda 1000 --replicates 400"
        (cell,) = self.sweep(words)
        self.assert_close(cell["noise"], 2.5 / 5)
        self.assert_close(cell["bias2"], 2.5, 1e-3)
        self.assert_close(cell["variance"], 3 / 100, 0.3)
        self.assert_close(cell["relative_risk"], (cell["mspe"] - 0.5) / 2.5)
        self.assertEqual((cell["size"], cell["f1"], cell["true_model"]), (0, 0, 0))

    def test_logistic_error_shrinks_as_parameters_over_rows(self):
        words = "--family binomial --n 500 --p 3 --nonzero 0 --methods fit --replicates 400"
        (cell,) = self.sweep(words)
        self.assertEqual(cell["noise"], 0.25)
        self.assertAlmostEqual(cell["mspe"], 0.25 * (1 + 4 / 500), delta=4 * cell["mspe_se"])
        self.assertLess(cell["bias2"], 0.02 * cell["variance"])
        self.assertIsNone(cell["relative_risk"])

    def test_criteria_overfit_at_their_limiting_rates(self):
        cells = {cell["method"]: cell for cell in self.job("criteria.yaml", "--n 400")}
        costs = {"aic": 2, "kic": 3, "bic": math.log(400), "ric": 2 * math.log(10)}
        for name, cost in costs.items():
            self.assert_rate(cells[name]["overfit"], 1 - within(cost) ** 7, 1000)
            self.assert_close(cells[name]["overfit"] + cells[name]["true_model"], 1)
            self.assertEqual(cells[name]["proved"], 1)

    def test_null_predictors_give_one_hit_in_twenty(self):
        plain, bonferroni, bh = self.job("null-predictors.yaml", "--replicates 10")
        self.assertAlmostEqual(plain["false_positives"], 500, delta=4 * math.sqrt(475 / 10))
        self.assertEqual((plain["fwer"], plain["fdr"]), (1, 1))
        self.assertLess(max(bonferroni["size"], bh["size"]), 0.5)

    def test_corrections_hold_their_error_rates(self):
        words = "--n 60 --p 20 --nonzero 2 --level 0.2 --methods screen --replicates 2000"
        (bonferroni,) = self.sweep(words)
        (bh,) = self.sweep(words + " --correction bh")
        self.assert_rate(bonferroni["fwer"], 1 - (1 - 0.2 / 20) ** 18, 2000)
        self.assert_rate(bh["fdr"], 0.2 * 18 / 20, 2000)

    def test_curves_agree_with_the_hat_matrix(self):
        truth = np.polynomial.Polynomial([0, 2, -1, -7, 0.5, 6])
        nodes, weights = np.polynomial.legendre.leggauss(30)
        x = np.linspace(-1, 1, 50)
        bands = self.job("overfitting.yaml", table="bands")
        for cell in self.job("overfitting.yaml"):
            degree = int(cell["degree"])
            band = [row for row in bands if row["degree"] == degree]
            points = np.concatenate([nodes, [row["x"] for row in band]])
            basis = np.polynomial.legendre.legvander
            hat = basis(points, degree) @ np.linalg.pinv(basis(x, degree))
            means, variances = hat @ truth(x), 0.09 * (hat**2).sum(axis=1)
            bias2 = weights @ (means - truth(points))[:30] ** 2 / 2
            variance = weights @ variances[:30] / 2
            self.assertAlmostEqual(cell["mspe"], bias2 + variance + 0.09, delta=4 * cell["mspe_se"])
            self.assert_close(cell["bias2"], bias2, 0.01, 0.005 * variance)
            self.assert_close(cell["variance"], variance, 0.1)
            self.assertEqual(len(band), 101)
            for row, mean, spread in zip(band, means[30:], np.sqrt(variances[30:]), strict=True):
                self.assert_close(row["truth"], truth(row["x"]), absolute=1e-12)
                self.assertAlmostEqual(row["lower"], mean - 1.96 * spread, delta=0.3 * spread)
                self.assertAlmostEqual(row["upper"], mean + 1.96 * spread, delta=0.3 * spread)

    def test_binary_curves_have_bands_of_probabilities(self):
        words = "--family binomial --n 200 --curve 0.5,2 --degrees 0,1 --replicates 200"
        flat, line = self.sweep(words)
        self.assertGreater(flat["bias2"], 10 * flat["variance"])
        self.assertLess(line["bias2"], 0.05 * line["variance"])
        for row in self.sweep(words, "bands")[101:]:
            self.assert_close(row["truth"], 1 / (1 + math.exp(-0.5 - 2 * row["x"])))
            self.assertTrue(0 <= row["lower"] < row["truth"] < row["upper"] <= 1)


class Tables(Sweep):
    def test_cells_summarise_their_replicates_for_every_method_and_family(self):
        for family in ["gaussian", "binomial"]:
            words = f"--family {family} --n 60 --p 6 --nonzero 2 --snr 1,3 --replicates 5"
            cells = self.sweep(f"{words} --methods {ALL}")
            rows = self.sweep(f"{words} --methods {ALL}", "replicates")
            self.assertEqual((len(cells), len(rows)), (14, 70))
            for cell in cells:
                key = (cell["cell"], cell["method"])
                own = [row for row in rows if (row["cell"], row["method"]) == key]
                self.assertEqual([row["replicate"] for row in own], [1, 2, 3, 4, 5])
                for name in ["mspe", "relative_risk", "size", "false_positives", "f1"]:
                    self.assert_close(cell[name], statistics.mean(row[name] for row in own))
                spread = statistics.stdev(row["mspe"] for row in own)
                self.assert_close(cell["mspe_se"], spread / math.sqrt(5))
                parts = [cell["bias2"], cell["variance"], cell["noise"]]
                self.assert_close(cell["mspe"], sum(parts), 1e-14)
                self.assertGreater(min(parts), 0)
                self.assertEqual(cell["failed"], 0)

    def test_methods_see_the_same_draws_whatever_else_is_listed(self):
        words = "--p 6 --replicates 20 --lambda 0"
        alone = self.sweep(f"{words} --n 40 --methods fit", "replicates")
        among = self.sweep(f"{words} --n 30,40 --methods ridge,lasso,fit", "replicates")[60:]
        for index, row in enumerate(among):
            self.assert_close(row["mspe"], alone[index // 3]["mspe"], 1e-6)

    def test_the_oracle_is_never_beaten(self):
        for method in ["subset", "lasso"]:
            entries = [f"{{method: {method}, tune: {how}}}" for how in ["validation", "bic", "cv"]]
            methods = ",".join([method, *entries])
            words = ["simulate", "--snr", 0.5, "--replicates", 20, "--tune", "oracle"]
            rows = self.table("replicates", *words, "--methods", methods)
            for index, row in enumerate(rows):
                self.assertLessEqual(rows[index // 4 * 4]["mspe"], row["mspe"] * (1 + 1e-6))
            self.assertLess(*(sum(row["mspe"] for row in rows[m::4]) for m in (0, 1)))

    def test_a_methods_own_criterion_overrides_the_sweeps_tuning(self):
        methods = "step,{method: step, name: strict, criterion: bic},fit"
        words = ["simulate", "--replicates", 2, "--tune", "validation", "--methods", methods]
        self.assertEqual(
            [(cell["method"], cell["tune"]) for cell in self.table("cells", *words)],
            [("step", "validation"), ("strict", "bic"), ("fit", None)],
        )

    def test_the_low_setting_of_hastie_favours_the_lasso_in_noise_and_subsets_without(self):
        cells = self.job("hastie.yaml", "--n 100 --p 10 --rho 0.35 --snr 0.25,6 --replicates 200")
        noisy, clear = ({c["method"]: c["mspe"] for c in part} for part in (cells[:5], cells[5:]))
        self.assertLess(noisy["lasso"], noisy["subset"])
        self.assertLess(noisy["shrunken"], noisy["subset"])
        self.assertLess(clear["subset"], clear["lasso"])

    def test_grids_are_crossed_or_paired(self):
        words = "--n 30,50 --p 4,8 --nonzero 2,6 --beta 2,decaying --methods fit --replicates 1"
        for extra, count in [("", 12), (" --paired", 4)]:
            cells = self.sweep(words + extra)
            keys = {(cell["n"], cell["p"], cell["nonzero"], cell["beta"]) for cell in cells}
            self.assertEqual((len(cells), len(keys)), (count, count))
            self.assertIn((50, 8, 6, "first"), keys)

    def test_failures_are_counted_and_the_sweep_goes_on(self):
        words = "--family binomial --n 4,80 --p 1 --methods fit --replicates 100"
        small, large = self.sweep(words)
        self.assertEqual(small["failed"] + small["replicates"], 100)
        self.assert_rate(small["failed"] / 100, 1 / 8, 100)
        self.assertIn("the same", small["failure"])
        self.assertEqual(large["failed"], 0)
        failed = [row for row in self.sweep(words, "replicates") if row["failed"]]
        self.assertEqual([row["mspe"] for row in failed], [None] * int(small["failed"]))
        self.assertIn("fits failed", self.ockham("simulate", *words.split()).stdout)

    def test_a_bare_command_compares_the_methods(self):
        text = self.ockham("simulate").stdout
        for word in ["n 100, p 10", "mspe", "subset", "relaxed", "100 of 100 subset fits"]:
            self.assertIn(word, text)

    def test_a_wrong_table_is_refused_before_the_sweep(self):
        self.refused("did you mean cells?", "simulate", "--table", "cell", "-o", "a.h5", status=2)
        self.refused("--curve", "simulate", "--table", "bands", "-o", "a.h5", status=2)
        self.assertFalse((self.folder / "a.h5").exists())

    def test_wrong_jobs_are_refused(self):
        many = ",".join(map(str, range(10, 1000)))
        for words, message in [
            ("--beta frist", "first"),
            ("--beta 4", "none has the number 4"),
            ("--tune gcv --methods lasso", "gcv is for ridge"),
            ("--tune oracel", "oracle"),
            ("--methods laso", "lasso"),
            ("--methods fit,fit", "twice"),
            ("--p 3 --nonzero 4", "--nonzero"),
            ("--degrees 2", "--curve"),
            ("--curve 1,2 --p 3", "--p"),
            ("--curve 1,2 --n 5 --degrees 5", "below --n"),
            ("--n 10,20 --p 3,4,5 --paired", "--paired"),
            ("--replicates 1e9 --dry-run", "limit"),
            (f"--n {many} --p {many}", "limit"),
        ]:
            self.refused(message, "simulate", *words.split(), status=2)
        self.refused("memory", "simulate", "--n", "1e9", "--p", "1e6", "--methods", "ridge")


class Runs(Sweep):
    def test_results_do_not_depend_on_ranks_or_threads(self):
        words = f"--n 40,50 --p 6 --nonzero 2 --replicates 12 --methods {ALL}"
        for table in ["cells", "replicates"]:
            alone = self.sweep(f"{words} --threads 1", table)
            self.assertEqual(self.sweep(f"{words} --threads 3", table), alone)
        self.assertEqual(self.sweep(f"{words} --threads 1", table, ranks=2), alone)
        self.assertNotEqual(self.sweep(f"{words} --seed 2", table), alone)

    def test_a_stopped_sweep_continues_to_the_same_result(self):
        words = [
            "simulate",
            "--n=200,300",
            "--methods=fit,step",
            "--replicates=2500",
            "--threads=1",
        ]
        command = command_line(*words, "-o", "a.h5")
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL) as process:
            while not (self.folder / "a.h5").exists() and process.poll() is None:
                time.sleep(0.005)
            time.sleep(0.1)
            process.send_signal(signal.SIGTERM)
        self.assertIn(process.returncode, [75, 0])
        for table in ["replicates", "cells"]:
            self.assertEqual(
                self.ockham(*words, "-o", "a.h5", "--table", table).stdout,
                self.ockham(*words, "--table", table).stdout,
            )

    def peak_megabytes(self, words, lines=None):
        timed = ["/usr/bin/time", "-f", "%M", *command_line(*words.split())]
        done = subprocess.run(timed, cwd=self.folder, capture_output=True, check=True)
        if lines:
            self.assertEqual(done.stdout.count(b"\n"), lines)
        return int(done.stderr) / 1024

    def peaks(self, count):
        """Of a run, of show without and with the long table, of report, and of an extension."""
        run = "simulate --n 5 --p 1 --methods fit --threads 1 -q -o a.h5 --replicates"
        return np.array(
            [
                self.peak_megabytes(f"{run} {count} --overwrite"),
                self.peak_megabytes("show a.h5"),
                self.peak_megabytes("show a.h5 --table replicates", count + 1),
                self.peak_megabytes("report a.h5"),
                self.peak_megabytes(f"{run} {count + 1}"),
            ]
        )

    @unittest.skipIf(os.environ.get("OCKHAM_SANITIZE"), "the sanitizer holds on to freed memory")
    def test_memory_does_not_grow_with_the_replicates(self):
        # The extra rows hold over 70 MB; the buffers, which fill at varying speeds, under 20.
        np.testing.assert_array_less(self.peaks(350_000), self.peaks(70_000) + 20)


if __name__ == "__main__":
    unittest.main()
