"""Penalised paths in other families and with other penalties. Reference values are glmnet 4.1-6's
with thresh = 1e-18."""

import csv

import numpy as np
from harness import PROSTATE, Case

COLUMNS = ["lcavol", "lweight", "lbph", "lcp"]
TERMS = ["(Intercept)", *COLUMNS]
CLASSES = {
    "g6": [-0.070972242, -0.474559238, 0, -0.124613195, -0.679607659],
    "g7": [0.520273094, 0.000754962, -0.183027202, 0, 0],
    "g8": [-0.449300852, 0, 0, 0.011969301, 0.666634402],
}


def hat_trace(hessian, penalty):
    return np.trace(np.linalg.solve(hessian + penalty, hessian))


class Penalties(Case):
    def prostate(self):
        with PROSTATE.open() as file:
            rows = list(csv.DictReader(file))
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        grades = [min(int(row["gleason"]), 7) + (int(row["pgg45"]) > 30) for row in rows]
        columns["grade"] = [f"g{grade}" for grade in grades]
        return self.write_columns("p.csv", columns), "-x", ",".join(COLUMNS)

    def assert_path(self, words, expected):
        """`expected` maps each class, or None, to a value for each of TERMS."""
        command, *options = words.split()
        rows = self.table("path_coefficients", command, *self.prostate(), *options)
        found = {(row.get("class"), row["term"]): row["estimate"] for row in rows}
        wanted = {
            (name, term): value
            for name, values in expected.items()
            for term, value in zip(TERMS, values, strict=True)
            if value
        }
        self.assertEqual(found.keys(), wanted.keys())
        for key, value in wanted.items():
            self.assert_close(found[key], value, 1e-5, 1e-6)

    def test_poisson_with_exposure(self):
        self.assert_path(
            "lasso -y pgg45 --family poisson --exposure age --lambda 1",
            {None: [-1.0955443083, 0, 0, 0.0225489164, 0.4307235248]},
        )

    def test_poisson_ridge(self):
        self.assert_path(
            "ridge -y pgg45 --family poisson --lambda 5",
            {None: [3.2053098309, 0.1157846441, -0.0812790324, 0.0752638445, 0.3447549976]},
        )

    def test_cox_has_no_intercept(self):
        self.assert_path(
            "lasso -y age --status svi --ties breslow --alpha 0.5 --lambda 0.03",
            {None: [0, 0.3596484990, -0.0328580775, -0.2216632077, 0.4550745813]},
        )

    def test_classes_are_symmetric(self):
        self.assert_path("lasso -y grade --lambda 0.02", CLASSES)

    def test_nonnegative(self):
        self.assert_path(
            "lasso -y age --nonnegative --lambda 0.01",
            {None: [50.71390913, 1.04107888, 3.19961264, 1.34913210, 0]},
        )

    def test_unstandardised(self):
        self.assert_path(
            "lasso -y lpsa --standardize=false --lambda 0.05",
            {None: [0.6226879859, 0.5880029860, 0.2945980822, 0.0680514583, 0.0781625190]},
        )

    def test_one_group_shrinks_its_least_squares_fit(self):
        random = np.random.default_rng(1)
        levels = random.integers(4, size=80)
        y = levels**2 + random.normal(size=80)
        data = self.write_columns("f.csv", {"y": y, "f": [f"l{level}" for level in levels]})
        means = np.array([y[levels == level].mean() for level in range(4)])
        shrink = 1 - 0.5 * np.sqrt(3) / means[levels].std()
        found = self.estimates("lasso", data, "-y", "y", "--grouped", "--lambda", "0.5")
        for level in range(1, 4):
            self.assert_close(found[f"fl{level}"], shrink * (means[level] - means[0]), 1e-6)

    def test_every_family_is_tuned_and_relaxed(self):
        for response in ["grade", "age --status svi", "pgg45 --family negbin"]:
            for command in ["lasso", "lasso --grouped", "lasso --relax", "ridge --nonnegative"]:
                with self.subTest(response=response, command=command):
                    name, *options = f"{command} -y {response} --cv 3".split()
                    path = self.table("path", name, *self.prostate(), *options)
                    self.assertLessEqual(max(row["kkt"] for row in path), 1e-6)
                    self.assertLess(min(row["cv"] for row in path), 1.01 * path[0]["cv"])

    def test_threads_do_not_change_the_plain_solver(self):
        words = ("lasso", *self.prostate(), "-y", "grade", "--threads")
        self.assert_same_table(self.table("path", *words, "8"), self.table("path", *words, "1"))

    def test_large_sparse_data_are_not_costed_as_dense(self):
        size = 100000
        entries = "".join(f"{i} {i} 1\n" for i in range(1, size + 1))
        header = f"%%MatrixMarket matrix coordinate real general\n{size} {size} {size}\n"
        words = (self.write("x.mtx", header + entries), "--threads", "1", "--lambda", "1")
        pheno = self.write_columns("y.csv", {"y": np.arange(size) % 7})
        for command in ["lasso", "ridge"]:
            done = self.ockham(command, *words, "--pheno", pheno, "-y", "y", "--dry-run")
            self.assertIn("proximal Newton", done.stdout)

    def test_a_criterion_has_exact_df_on_mostly_zero_columns(self):
        random = np.random.default_rng(1)
        x = random.poisson(0.03, (450, 420))
        x[np.arange(420), np.arange(420)] += 1
        y = x[:, :200].sum(axis=1) + random.normal(size=450) > 6.5
        words = (self.write_matrix(y.astype(int), x), "-y", "y", "--lambda", "0.01")
        for alpha, command in [(0, ["ridge"]), (0.2, ["lasso", "--alpha", "0.2"])]:
            chosen = (*command, *words, "--criterion", "aic")
            estimates = self.estimates(*chosen)
            slopes = np.array([estimates.get(f"x{j}", 0) for j in range(420)])
            fitted = 1 / (1 + np.exp(-estimates["(Intercept)"] - x @ slopes))
            z = np.c_[np.ones(450), (x / x.std(axis=0))[:, slopes != 0]]
            ridges = np.r_[0, np.full(z.shape[1] - 1, 450 * 0.01 * (1 - alpha))]
            expected = hat_trace(z.T * fitted * (1 - fitted) @ z, np.diag(ridges)) - 1
            summary = self.summary(*chosen)
            self.assert_close(summary["df"], expected, 1e-6)
            self.assertEqual(summary["df_estimated"], 0)

            tuned = (*command, *words, "--cv", "2")
            self.assertEqual(self.table("path", *tuned)[0]["df_estimated"], 1)
            self.assertIn("is an estimate", self.ockham(*tuned).stdout)

    def test_a_criterion_has_exact_df_with_more_coefficients_than_rows(self):
        random = np.random.default_rng(2)
        rows, columns = 30, 1100
        x = random.normal(size=(rows, columns))
        data = self.write_matrix(np.array(list("abc"))[np.arange(rows) % 3], x)
        words = ("ridge", data, "-y", "y", "--lambda", "2", "--criterion", "aic")
        beta = np.array([row["estimate"] for row in self.table("coefficients", *words)])
        odds = np.exp(np.c_[np.ones(rows), x] @ beta.reshape(3, -1).T)
        shares = odds / odds.sum(axis=1, keepdims=True)
        # The same fit on the principal components, of which there are few.
        left, values, _ = np.linalg.svd((x - x.mean(axis=0)) / x.std(axis=0), full_matrices=False)
        z = np.c_[np.ones(rows), left * values]
        hessian = sum(
            np.kron(np.diag(p) - np.outer(p, p), np.outer(row, row))
            for p, row in zip(shares, z, strict=True)
        )
        ridges = np.tile(np.r_[1e-9, np.full(rows, 2.0 * rows)], 3)
        self.assert_close(self.summary(*words)["df"], hat_trace(hessian, np.diag(ridges)) - 2, 1e-5)

    def test_ridge_bounds_predictions_where_kept_columns_separate_a_fold(self):
        random = np.random.default_rng(3)
        y, rare = np.arange(40) // 2 % 2, np.zeros(40)
        rare[[2, 6, 1]] = 1  # events in one fold, and an exception in the other
        data = self.write_matrix(y, random.normal(size=(40, 3)), rare=rare, fold=np.arange(40) % 2)
        words = (data, "-y", "y", "--keep", "rare", "--fold-column", "fold", "--lambda", "1")
        by_lasso = self.summary("lasso", *words, "--alpha", "1e-9")
        self.assert_close(self.summary("ridge", *words)["cv"], by_lasso["cv"], 1e-4)

    def test_so_do_cox_and_multinomial_models(self):
        random = np.random.default_rng(3)
        rare, fold = np.zeros(60), np.arange(60) % 2
        rare[[0, 6, 12, 1, 3, 5]] = 1  # in one fold all censored, or of one class
        classes, x = np.arange(60) % 3, random.normal(size=(60, 3))
        data = self.write_matrix(
            random.random(60), x, rare=rare, fold=fold, c=classes, event=1 * (classes > 0)
        )
        words = (data, "-x", "x0,x1,x2", "--keep", "rare", "--fold-column", "fold", "--lambda", "1")
        for family in ["-y y --status event", "-y c --family multinomial"]:
            by_ridge = self.summary("ridge", *words, *family.split())
            by_lasso = self.summary("lasso", *words, *family.split(), "--alpha", "1e-9")
            self.assert_close(by_ridge["cv"], by_lasso["cv"], 1e-4)
            net = ("lasso", *words[:-2], *family.split(), "--alpha", "0.5")
            plain = self.table("path", *net, env={"OCKHAM_PLAIN": "lasso.active_set"})
            for fast, row in zip(self.table("path", *net), plain, strict=True):
                self.assert_close(fast["cv"], row["cv"], 1e-4)

    def test_a_wide_negative_binomial_path_has_no_leap(self):
        random = np.random.default_rng(4)
        x = random.normal(size=(600, 150))
        y = random.negative_binomial(10, 10 / (10 + np.exp(1.5 + 0.35 * x[:, :8].sum(1))))
        data = self.write_matrix(y, x.round(3), train=1 * (np.arange(600) < 100))
        words = (data, "-y", "y", "--train", "train", "--family", "negbin")
        sizes = [row["size"] for row in self.table("path", "lasso", *words)]
        self.assertLess(max(np.diff(sizes)), 10)
        self.assertLessEqual({f"x{j}" for j in range(8)}, self.estimates("lasso", *words).keys())
        null = self.summary("step", *words, "--max-size", 0, "--criterion", "aic")
        for method in ["lasso", "ridge"]:
            self.assert_close(self.summary(method, *words)["theta"], null["theta"], 1e-6)

    def test_a_level_error_is_not_at_the_limit(self):
        done = self.ockham("lasso", self.public_data("credit.csv"), "-y", "Balance")
        self.assertNotIn("limit of the sizes", done.stdout)

    def test_options_that_do_not_combine(self):
        for other in ["--grouped", "--relax"]:
            words = ("lasso", PROSTATE, "-y", "lpsa", "--nonnegative", other)
            self.refused(["--nonnegative", other], *words, status=2)
