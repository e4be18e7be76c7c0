"""Held-out errors against naive references that refit every fold."""

import csv
import itertools
from pathlib import Path

import numpy as np
from harness import PROSTATE, Case

ROWS, COLUMNS, FOLDS = 60, 5, 4


def least_squares(x, y, weights, columns):
    """The weighted RSS and a function that predicts."""
    design = np.column_stack([np.ones(len(y)), x[:, columns]])
    root = np.sqrt(weights)
    beta = np.linalg.lstsq(design * root[:, None], y * root, rcond=None)[0]
    return weights @ (y - design @ beta) ** 2, lambda new: beta[0] + new[:, columns] @ beta[1:]


def best_subset(x, y, weights, size):
    subsets = itertools.combinations(range(x.shape[1]), size)
    return min((least_squares(x, y, weights, list(s)) for s in subsets), key=lambda fit: fit[0])


class Resampling(Case):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(7)
        self.x = random.normal(size=(ROWS, COLUMNS))
        self.y = self.x[:, 0] - 0.5 * self.x[:, 3] + random.normal(size=ROWS)
        self.weights = random.uniform(0.5, 2, ROWS)
        self.fold = random.integers(FOLDS, size=ROWS)

    def job(self, command):
        data = self.write_matrix(self.y, self.x, w=self.weights, fold=self.fold)
        return (command, data, "-y", "y", "--weights", "w", "--fold-column", "fold")

    def naive(self, learn):
        """The error and standard error of learn(x, y, weights), which returns a predictor."""
        errors, totals = [], []
        for fold in range(FOLDS):
            held = self.fold == fold
            x = np.ma.masked_invalid(self.x)
            x = np.where(x.mask, np.ma.average(x[~held], 0, self.weights[~held]), self.x)
            predict = learn(x[~held], self.y[~held], self.weights[~held])
            squares = (self.y[held] - predict(x[held])) ** 2
            errors.append(np.average(squares, weights=self.weights[held]))
            totals.append(self.weights[held].sum())
        mean = np.average(errors, weights=totals)
        return mean, np.sqrt(np.average((errors - mean) ** 2, weights=totals) / (FOLDS - 1))

    def assert_subsets_match(self, *options, ranks=None):
        models = self.table(
            "models", *self.job("subset"), "--criterion", "cv", *options, ranks=ranks
        )
        self.assertEqual(len(models), COLUMNS + 1)
        for size, model in enumerate(models):
            mean, se = self.naive(lambda x, y, w, size=size: best_subset(x, y, w, size)[1])
            self.assert_close(model["cv"], mean)
            self.assert_close(model["cv_se"], se)
        return models

    def test_the_search_is_repeated_in_each_fold_on_any_ranks(self):
        for ranks in [None, 2, 3]:
            self.assert_subsets_match(ranks=ranks)

    def test_imputing_is_repeated_in_each_fold(self):
        self.x[::7, 0] = self.x[3::11, 2] = np.nan
        self.assert_subsets_match("--missing", "mean")

    def test_one_standard_error_rule(self):
        models = self.assert_subsets_match("--rule", "1se")
        least = min(models, key=lambda model: model["cv"])
        simplest = next(m for m in models if m["cv"] <= least["cv"] + least["cv_se"])
        self.assertEqual([m["size"] for m in models if m["chosen"]], [simplest["size"]])

    def test_a_column_that_is_constant_in_one_training_fold(self):
        self.x[:, 1] = np.where(self.fold == 2, self.x[:, 1], 0)
        for command, table in [("subset", "models"), ("lasso", "path"), ("ridge", "path")]:
            rows = self.table(table, *self.job(command))
            self.assertTrue(all(0 < row["cv"] < 10 for row in rows), command)

    def test_separated_folds_are_judged_by_the_fit_that_would_be_reported(self):
        self.y = (self.x[:, 0] > 0).astype(int)
        firth = self.summary(*self.job("fit"), "-x", "x0")["cv"]
        for command in ["step", "subset"]:
            models = self.table("models", *self.job(command), "-x", "x0", "--criterion", "cv")
            self.assert_close(models[1]["cv"], firth, 1e-6)
            self.assertEqual(models[1]["chosen"], 1)
        step, _ = self.table("methods", *self.job("compare"), "-x", "x0", "--methods", "step")
        self.assert_close(step["cv"], firth, 1e-6)

    def test_more_folds_than_rows_or_groups_are_refused(self):
        command, data, *_ = self.job("step")
        job = (command, data, "-y", "y")
        self.refused(["--cv 61", "60 rows", "loo"], *job, "--cv", 61, status=2)
        self.refused(["--cv 61"], *job, "--cv", 61, "--dry-run", status=2)
        self.refused("4 groups", *job, "--group-column", "fold", "--cv", 5, status=2)
        self.ockham(*job, "--cv", 60)
        self.ockham(*job, "--group-column", "fold")

    def test_compare_nests_the_tuning_inside_the_folds(self):
        def by_bic(x, y, weights):
            fits = [best_subset(x, y, weights, size) for size in range(COLUMNS + 1)]
            scores = [len(y) * np.log(f[0]) + np.log(len(y)) * k for k, f in enumerate(fits)]
            return fits[np.argmin(scores)][1]

        def full(x, y, weights):
            return best_subset(x, y, weights, COLUMNS)[1]

        table = self.table("methods", *self.job("compare"))
        methods = {row["method"]: row for row in table}
        self.assertEqual(
            list(methods), ["fit", "subset", "step", "ridge", "lasso", "relaxed", "null"]
        )
        self.assert_close(methods["fit"]["cv"], self.naive(full)[0])
        self.assert_close(methods["subset"]["cv"], self.naive(by_bic)[0])
        self.assert_close(methods["subset"]["cv_se"], self.naive(by_bic)[1])
        self.assert_same_table(self.table("methods", *self.job("compare"), ranks=3), table, 1e-6)

    def test_compare_gives_each_command_s_own_model(self):
        data = (PROSTATE, "-y", "lpsa", "--train", "train")
        side_by_side = self.table("coefficients", "compare", *data)
        for method, command in [("step", ["step"]), ("relaxed", ["lasso", "--relax"])]:
            alone = self.estimates(*command, *data)
            for row in side_by_side:
                self.assert_close(row[method], alone.get(row["term"], 0), 1e-6)

    def test_predict_uses_the_method_that_compare_chose(self):
        job = ("compare", PROSTATE, "-y", "lpsa", "--train", "train", "-o", "all.h5")
        chosen = next(row for row in self.table("methods", *job) if row["chosen"])
        predictions = self.table("predictions", "predict", "all.h5", PROSTATE)
        rows = zip(predictions, csv.DictReader(PROSTATE.read_text().splitlines()), strict=True)
        misses = [p["prediction"] - float(r["lpsa"]) for p, r in rows if r["train"] == "FALSE"]
        self.assert_close(np.mean(np.square(misses)), chosen["test_error"])

    def test_compare_skips_what_cannot_apply(self):
        random = np.random.default_rng(1)
        columns = {name: random.normal(size=12) for name in "yabcdefghijklm"}
        job = ("compare", self.write_columns("wide.csv", columns), "-y", "y", "--cv", 3)
        skipped = self.table("skipped", *job, "--methods", "fit,lasso")
        self.assertEqual([row["method"] for row in skipped], ["fit"])
        self.assertIn("too few rows", skipped[0]["reason"])

    def test_a_dry_run_of_compare_counts_a_fit_that_screening_makes_possible(self):
        random = np.random.default_rng(1)
        data = self.write_matrix(random.normal(size=12), random.normal(size=(12, 13)))
        job = ("compare", data, "-y", "y", "--methods", "fit", "--dry-run")
        self.assertEqual(self.summary(*job)["planned_seconds"], 0)
        self.assertGreater(self.summary(*job, "--screen-top", 3)["planned_seconds"], 0)

    def test_the_632_error_mixes_training_and_out_of_bag_errors(self):
        job = ("subset", PROSTATE, "-y", "lpsa", "--train", "train", "--bootstrap", 70)
        for model in self.table("models", *job):
            self.assertGreater(model["cv"], model["loss"] / 67)
            self.assert_close(model["cv_632"], 0.632 * model["cv"] + 0.368 * model["loss"] / 67)

    def test_a_class_of_one_row_is_refused(self):
        data = self.write_columns("rare.csv", {"y": [1] + [0] * 19, "x": range(20)})
        self.refused("only 1 row", "lasso", data, "-y", "y")

    def count_table(self, classes):
        """Four factors, of which the last has no effect, and 150 cases of each combination."""
        random = np.random.default_rng(3)
        rows = []
        for group, levels in enumerate(itertools.product("abc", "abc", "ab", "ab")):
            effect = 0.5 * sum(level == "b" for level in levels[:3])
            odds = np.exp(effect * np.arange(classes) / (classes - 1))
            for name, count in zip("uvw", random.multinomial(150, odds / odds.sum()), strict=False):
                rows.append((*levels, name, count, group))
        names = ["f", "g", "h", "idle", "y", "n", "group"]
        return self.write_columns(
            "cells.csv", dict(zip(names, zip(*rows, strict=True), strict=True))
        )

    def test_a_table_of_counts_is_resampled_as_its_cases(self):
        for classes in (2, 3):
            table = self.count_table(classes)
            header, *rows = Path(table).read_text().splitlines()
            lines = [row for row in rows for _ in range(int(row.split(",")[5]))]
            cases = self.write("cases.csv", "\n".join([header, *lines]) + "\n")
            for name, command, *options in [
                ("path", "lasso", "--lambda", "0.03,0.003"),
                ("performance", "ridge", "--lambda", "0.1,0.01", "--repeats", 2),
                ("performance", "fit", "--bootstrap", 5),
                ("inclusion", "stability", "--halves", 10, "--lambda", "0.1,0.02,0.004"),
            ]:
                job = ("-y", "y", "-x", "f,g,h,idle", *options)
                found = self.table(name, command, table, "--weights", "n", *job)
                expected = self.table(name, command, cases, *job)
                for ours, theirs in zip(found, expected, strict=True):
                    for key in ours.keys() & {"cv", "cv_se", "estimate", "upper", "probability"}:
                        self.assert_close(ours[key], theirs[key], 1e-4)

    def test_huge_counts_move_in_bundles(self):
        counts = {"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [3e12, 1e12, 1e12, 3e12]}
        data = self.write_columns("huge.csv", counts)
        found = self.summary("fit", data, "-y", "y", "--weights", "n", "--cv", 5)
        self.assert_close(found["cv"], found["loss"] / 8e12, 1e-3)

    def test_a_survey_with_whole_weights_is_not_taken_for_a_table(self):
        for seed in range(20):
            random = np.random.default_rng(seed)
            y, x = random.integers(2, size=100), random.integers(2, size=(100, 6))
            data = self.write_matrix(y, x, w=random.integers(100, 900, 100))
            self.assertNotIn("cases", self.ockham("fit", data, "-y", "y", "--weights", "w").stdout)

    def test_sampled_rows_with_whole_weights_are_held_out_singly(self):
        random = np.random.default_rng(4)
        x, weights = random.integers(2, size=(400, 2)), random.integers(1, 50, 400)
        y = 1 * (random.logistic(size=400) < x[:, 0])
        data = self.write_matrix(y, x, w=weights, unit=range(400))
        job = ("lasso", data, "-y", "y", "--weights", "w", "-x", "x0,x1")
        self.assert_same_table(
            self.table("path", *job), self.table("path", *job, "--group-column", "unit")
        )
