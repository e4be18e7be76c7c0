"""Sweeps over correlations, noise laws, given coefficients and real designs, against theory."""

import math
import unittest

import h5py
import numpy as np
from harness import Case


class Sweep(Case):
    def sweep(self, words, table="cells", **options):
        return self.table(table, "simulate", *words.split(), **options)

    def write_design(self, rows=80, columns=5):
        x = np.random.default_rng(1).exponential(size=(rows, columns)).cumsum(axis=1) + 100
        self.write_columns("x.csv", {f"v{j}": x[:, j] for j in range(columns)})
        return x


class Axes(Sweep):
    def test_each_correlation_gives_its_signal_and_its_draws(self):
        beta = np.array([1, -2, 0, 3, 0.5])
        i, j = np.indices((5, 5))
        for rho in [0.6, -0.2]:
            matrices = {
                "ar1": rho ** abs(i - j),
                "equal": np.where(i == j, 1, rho),
                "block:2": np.where(i == j, 1, rho * (i // 2 == j // 2)),
            }
            cells = self.sweep(
                f"--n 500 --p 5 --coefficients 1,-2,0,3,0.5 --rho={rho} --replicates 100 "
                "--correlation ar1,equal,block:2 --methods lasso --lambda 1000"
            )
            self.assertEqual([cell["correlation"] for cell in cells], list(matrices))
            for cell in cells:
                signal = beta @ matrices[cell["correlation"]] @ beta
                self.assert_close(cell["snr"], signal)
                self.assert_close(cell["training_error"], signal + 1, 0.03)
                self.assertEqual((cell["nonzero"], cell["beta"]), (4, None))

    def test_each_noise_has_the_stated_variance_and_its_own_tails(self):
        words = "--n 200 --p 1 --nonzero 0 --sigma 2 --methods lasso --lambda 1000"
        words += " --noise normal,t:12,skewed,heteroscedastic --replicates 1500"
        rows = self.sweep(words, "replicates")
        for law, kurtosis in {"normal": 3, "t:12": 3.75, "skewed": 9, "heteroscedastic": 9}.items():
            variances = [row["training_error"] / 4 for row in rows if row["noise_law"] == law]
            self.assert_close(np.mean(variances), 199 / 200, 0.02)
            self.assert_close(200 * np.var(variances), kurtosis - 1, 0.2)

    def test_a_job_lists_several_vectors(self):
        self.write("j.yaml", "command: simulate\ncoefficients: [[1, 2], [0, 0, 3]]\nmethods: fit\n")
        cells = self.table("cells", "run", "j.yaml")
        self.assertEqual(
            [(cell["coefficients"], cell["nonzero"], cell["snr"]) for cell in cells],
            [("1,2", 2, 5), ("0,0,3", 1, 9)],
        )
        self.assertEqual(self.sweep("--coefficients [1,2],[0,0,3] --methods fit"), cells)

    def test_prevalence_and_censoring_are_axes(self):
        words = "--n 4000 --p 2 --methods fit --replicates 1 --keep-data 1 "
        for options, key, column, means in [
            ("--family binomial --prevalence 0.1,0.4", "prevalence", "y", [0.1, 0.4]),
            ("--family cox --censoring 0.1,0.4", "censoring", "status", [0.9, 0.6]),
        ]:
            self.assertEqual([cell[key] for cell in self.sweep(words + options)], [0.1, 0.4])
            values = np.reshape(
                [row[column] for row in self.sweep(words + options, "data")], (2, -1)
            )
            np.testing.assert_allclose(values.mean(axis=1), means, atol=0.03)

    def test_families_are_an_axis_and_each_takes_its_own_settings(self):
        shared = "--n 60 --p 3 --methods fit,lasso,relaxed --tune validation --replicates 2"
        own = {
            "cox": "--censoring 0.1,0.4,0.6",
            "gaussian": "--noise normal,skewed",
            "binomial": "--prevalence 0.3,0.5",
            "negbin": "--theta 5",
            "multinomial": "--classes 4",
        }
        alone = [row for f in own for row in self.sweep(f"{shared} --family {f} {own[f]}")]
        self.sweep(f"{shared} --family gaussian {own['gaussian']} -o a.h5")
        words = f"{shared} --family {','.join(own)} {' '.join(own.values())}"
        cells = self.sweep(words + " -o a.h5")
        self.assertEqual([cell["family"] for cell in cells[::3]].count("cox"), 3)
        self.assertEqual(
            [{**row, "cell": 0} for row in cells], [{**row, "cell": 0} for row in alone]
        )
        self.ockham("report", "a.h5", "--figures", "figures")
        for heading in [">cox, censoring 0.4<", ">gaussian, skewed<", ">negbin<"]:
            self.assertIn(heading, (self.folder / "figures/sweep-error.svg").read_text())
        self.write(
            "j.yaml", "family: [poisson, cox]\ncommand: simulate\nmethods: fit\nreplicates: 1"
        )
        self.assertEqual(len(self.table("cells", "run", "j.yaml")), 2)
        self.assertEqual(
            len(self.table("cells", "run", "j.yaml", "--family=cox", "--overwrite")), 1
        )
        self.refused("none of gaussian", "simulate", "--family", "poisson,cocs", status=2)
        self.refused("--noise", "simulate", "--family", "poisson,cox", "--noise=t:3", status=2)

    def test_a_kept_draw_is_the_one_that_was_fitted(self):
        x = np.random.default_rng(3).normal(size=(30, 2))
        self.write_columns("own.csv", {"y": x[:, 0], "a/b": x[:, 1]})
        for words, response in [("--p 2 --noise t:5", "y"), ("--design own.csv", "y_")]:
            words += " --methods fit --replicates 3 --keep-estimates --keep-data 3"
            self.ockham("simulate", *words.split(), "-o", "a.h5", "--overwrite")
            self.write("draw.tsv", self.ockham("show", "a.h5", "--table", "data").stdout)
            refit = self.table("coefficients", "fit", "draw.tsv", "-y", response, "--drop", "cell")
            kept = self.table("estimates", "show", "a.h5")[-2:]
            for got, wanted in zip(kept, refit[1:], strict=True):
                self.assertEqual(got["term"], wanted["term"])
                for name in ["estimate", "lower", "upper"]:
                    self.assert_close(got[name], wanted[name])

    def test_wrong_jobs_are_refused(self):
        self.write_design()
        for words, message in [
            ("--correlation block:0", "block:N"),
            ("--correlation equal --rho=-0.5", "must be above"),
            ("--noise t:2", "above 2"),
            ("--noise skewed --family binomial", "binomial"),
            ("--coefficients 1,a", "numbers"),
            ("--coefficients 1,2,3 --p 2", "3 values"),
            ("--coefficients 1 --nonzero 1", "--nonzero"),
            ("--table data", "--keep-data"),
            ("--keep-data 1 --n 1e7 --methods fit", "limit"),
            ("--drop a", "without --design"),
            ("--design x.csv --coefficients 1,1,1,1,1,1", "only 5 columns"),
            ("--design x.csv --nonzero 6", "only 5 columns"),
            ("--design x.csv --n 20", "--design"),
            ("--design x.csv --curve 1,2", "--curve"),
        ]:
            self.refused(message, "simulate", *words.split(), status=2)


class Designs(Sweep):
    def test_least_squares_has_its_risk_on_a_fixed_design(self):
        x = self.write_design()
        words = "--design x.csv --coefficients 1,0,-2 --sigma 2 --methods fit --replicates 1000"
        for cell in self.sweep(words + " --noise normal,skewed"):
            self.assertEqual((cell["n"], cell["p"]), (80, 5))
            self.assert_close(cell["snr"], np.var(x[:, 0] - 2 * x[:, 2]) / 4)
            self.assertAlmostEqual(cell["mspe"], 4 * (1 + 6 / 80), delta=4 * cell["mspe_se"])
            self.assertLess(cell["bias2"], 0.01 * cell["variance"])

    def test_a_designs_kept_cross_products_give_what_each_draws_own_would(self):
        x = self.write_design(120, 18)
        rare = np.arange(120) == 7  # constant in most folds
        self.write_columns("x.csv", {"rare": rare * 1, **{f"v{j}": x[:, j] for j in range(18)}})
        methods = (
            "fit,lasso,ridge,{method: step, tune: cv, cv: 4},{method: relaxed, tune: validation}"
        )
        words = ["simulate", "--design", "x.csv", "--snr", "1,4", "--replicates", 2]
        words += ["--methods", methods]
        counted = self.ockham(*words, env={"OCKHAM_PLAIN": ""})
        self.assertIn("fast path sweep.design_grams 20", counted.stderr)
        plain = self.table("replicates", *words, env={"OCKHAM_PLAIN": "sweep.design_grams"})
        self.assert_same_table(self.table("replicates", *words), plain, 1e-7)

    def test_the_oracle_takes_the_best_of_the_lassos_path_and_of_its_refits(self):
        x = self.write_design(60, 20)
        x -= x.mean(axis=0)
        words = "--design x.csv --nonzero 8 --snr 20 --tune oracle --replicates 1 --keep-data 1"
        words += " --keep-estimates --methods lasso,relaxed -o a.h5"
        y = np.array([row["y"] for row in self.sweep(words, "data")])
        signal = x @ [row["truth"] for row in self.sweep(words, "estimates")[:20]]
        command = ["lasso", self.write_matrix(y, x), "-y", "y", "--criterion", "aic"]
        path = np.zeros((101, 21))
        for row in self.table("path_coefficients", *command):
            column = 0 if row["term"] == "(Intercept)" else int(row["term"][1:]) + 1
            path[int(row["index"]), column] = row["estimate"]
        x = np.column_stack([np.ones(60), x])
        refits = [x[:, b != 0] @ np.linalg.lstsq(x[:, b != 0], y, rcond=None)[0] for b in path]
        for cell, fitted in zip(self.sweep(words), [path @ x.T, refits], strict=True):
            risk = np.mean((fitted - signal) ** 2, axis=1).min()
            self.assert_close(cell["mspe"] - cell["noise"], risk, 1e-6)

    def test_other_families_have_their_limiting_risks(self):
        self.write_design(400, 2)
        words = "--design x.csv --nonzero 0 --methods fit --replicates 300 --family "
        for family, risk in [
            ("binomial --prevalence 0.3", 0.21 * 3),
            ("poisson", 3 / 2),
            ("multinomial", 3 * 2 / 3),
        ]:
            (cell,) = self.sweep(words + family)
            self.assert_close(400 * (cell["mspe"] - cell["noise"]), risk, 0.2)
        (cox,) = self.sweep(words + "cox")
        self.assert_close(400 * cox["mspe"], 2 / 0.7, 0.25)

    def test_the_prevalence_holds_on_the_designs_rows(self):
        self.write_design(400, 2)
        words = "--design x.csv --family binomial --prevalence 0.2 --methods lasso --lambda 1000"
        (cell,) = self.sweep(words)
        entropy = -0.2 * math.log(0.2) - 0.8 * math.log(0.8)
        self.assert_close(cell["training_error"], 2 * entropy, 0.03)

    def test_a_matrix_gives_what_its_table_does_on_any_workers(self):
        with h5py.File(self.folder / "x.h5", "w") as file:
            file["x"] = self.write_design()
        words = "--replicates 10 --methods fit,subset,step,lasso,screen --tune validation --design "
        cells = self.sweep(words + "x.csv --threads 1")
        self.assertEqual(self.sweep(words + "x.csv --threads 3"), cells)
        self.assert_same_table(self.sweep(words + "x.h5 --row-axis first"), cells, 1e-6)
        self.assertEqual(self.sweep(words + "x.csv --threads 1", ranks=2), cells)

    def test_a_missing_genotype_takes_its_mean(self):
        codes = np.random.default_rng(2).choice(4, size=(3, 40), p=[0.3, 0.05, 0.35, 0.3])
        packed = (codes.reshape(3, 10, 4) << [0, 2, 4, 6]).sum(axis=2).astype(np.uint8)
        self.write("g.bed", b"\x6c\x1b\x01" + packed.tobytes())
        self.write("g.bim", "".join(f"1 rs{j} 0 {j + 1} A G\n" for j in range(3)))
        self.write("g.fam", "".join(f"f{i} i{i} 0 0 1 -9\n" for i in range(40)))
        (cell,) = self.sweep("--design g.bed --coefficients 1 --methods fit --replicates 500")
        dosages = np.array([2, np.nan, 1, 0])[codes[0]]
        self.assertEqual((cell["n"], cell["p"]), (40, 3))
        self.assert_close(cell["snr"], np.nansum((dosages - np.nanmean(dosages)) ** 2) / 40)
        self.assertAlmostEqual(cell["mspe"], 1 + 4 / 40, delta=4 * cell["mspe_se"])


class DrawnTruths(Sweep):
    def test_each_replicate_has_its_own_truth_at_the_cells_snr(self):
        x = self.write_design(60, 6) * [1, 10, 100, 1, 1, 1]
        self.write_columns("x.csv", {f"v{j}": x[:, j] for j in range(6)})
        words = "--design x.csv --nonzero 2 --beta random,normal --snr 4 --replicates 300"
        words += " --methods fit,subset --keep-estimates --keep-data 7 -o a.h5"
        cells, slopes = self.sweep(words), self.sweep(words, "slopes")
        rows = self.sweep(words, "estimates")
        truth, estimates = (
            np.reshape([row[name] for row in rows], (2, 300, 2, 6))
            for name in ["truth", "estimate"]
        )
        np.testing.assert_array_equal(truth[:, :, 0], truth[:, :, 1])
        np.testing.assert_array_equal((truth != 0).sum(axis=3), 2)
        np.testing.assert_allclose((truth != 0).mean(axis=1), 1 / 3, atol=0.1)
        np.testing.assert_allclose(np.var(truth @ x.T, axis=3), 2)
        sizes = np.sort(abs(truth[:, :, 0]) * x.std(axis=0))
        np.testing.assert_allclose(sizes[0, :, -1], sizes[0, :, -2])
        self.assertGreater(np.std(sizes[1, :, -2] / sizes[1, :, -1]), 0.2)
        for cell in cells[::2]:
            self.assert_close(cell["noise"], 0.5)
            self.assertAlmostEqual(cell["mspe"], 0.5 * (1 + 7 / 60), delta=4 * cell["mspe_se"])
            self.assertAlmostEqual(cell["coverage"], 0.95, delta=4 * cell["coverage_se"])
            self.assertIsNone(cell["bias2"])
        errors = estimates - truth
        for name, values in {"bias": errors, "mse": errors**2, "selected": estimates != 0}.items():
            np.testing.assert_allclose([row[name] for row in slopes], values.mean(axis=1).ravel())
        found = ((estimates != 0) & (truth != 0)).sum(axis=3).mean(axis=1).ravel()
        np.testing.assert_allclose([cell["true_positives"] for cell in cells], found)
        y = [row["y"] for row in self.sweep(words, "data")][:60]
        refit = np.linalg.lstsq(np.column_stack([np.ones(60), x]), y, rcond=None)[0]
        np.testing.assert_allclose(estimates[0, 6, 0], refit[1:], 1e-6)

    def test_a_binary_design_has_each_truths_own_noise(self):
        x = self.write_design(50, 3)
        words = "--design x.csv --family binomial --nonzero 1 --beta random --prevalence 0.3"
        words += " --methods lasso --tune oracle --replicates 20 --keep-estimates -o a.h5"
        truth = np.reshape([row["truth"] for row in self.sweep(words, "estimates")], (20, 3))
        linear, levels = truth @ (x - x.mean(axis=0)).T, np.zeros((20, 1))
        for _ in range(200):
            chance = 1 / (1 + np.exp(-levels - linear))
            levels += 4 * (0.3 - chance.mean(axis=1, keepdims=True))
        (cell,) = self.sweep(words)
        mspe = [row["mspe"] for row in self.sweep(words, "replicates")]
        self.assert_close(cell["noise"], np.mean(chance * (1 - chance)))
        self.assert_close(cell["mspe"], np.mean(mspe))
        self.assert_close(cell["mspe_se"], np.std(mspe, ddof=1) / math.sqrt(20))

    def test_equal_columns_do_not_cancel(self):
        self.write("x.csv", "a,b\n" + "".join(f"{i},{i}\n" for i in range(9)))
        words = "--design x.csv --nonzero 2 --beta random --methods ridge --tune oracle"
        rows = self.sweep(words + " --replicates 20 --keep-estimates", "estimates")
        np.testing.assert_allclose([abs(row["truth"]) for row in rows], 0.5 * math.sqrt(2 * 9 / 60))


if __name__ == "__main__":
    unittest.main()
