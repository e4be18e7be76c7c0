"""The choices that are made when the job names none, and how they are printed."""

import itertools
import math

import numpy as np
from harness import PROSTATE, Case


def about(case, *job):
    return {row["key"]: row["value"] for row in case.table("about", *job)}


class DefaultCriterion(Case):
    def separable(self):
        """Two of the columns separate the classes completely."""
        x = np.random.default_rng(3).normal(size=(60, 5))
        return (self.write_matrix((x[:, 0] + x[:, 1] > 0).astype(int), x), "-y", "y")

    def test_the_rarer_class_counts_and_not_the_rows(self):
        draw = np.random.default_rng(1)
        x = draw.normal(size=(200, 8))
        for events, expected in [(15, "cv"), (185, "cv"), (16, "aic")]:
            data = self.write_matrix((np.arange(200) < events).astype(int), x)
            self.assertEqual(about(self, "step", data, "-y", "y")["criterion"], expected)

    def test_cross_validation_replaces_a_criterion_that_separates(self):
        data = self.separable()
        for command, criterion in [("subset", "bic"), ("step", "aic")]:
            by_cv = self.table("models", command, *data, "--criterion", "cv")
            self.assert_same_table(self.table("models", command, *data), by_cv)
            self.assert_same_table(self.table("models", command, *data, ranks=2), by_cv, 1e-6, 1e-6)
            self.assertIn("cross-validation chose", self.ockham(command, *data).stderr)
            insisting = (command, *data, "--criterion", criterion)
            self.assertEqual(about(self, *insisting)["criterion"], criterion)
            self.assertEqual(self.summary(*insisting)["separated"], 1)

    def test_the_default_is_not_taken_for_the_named_criterion_in_a_result_file(self):
        job = ("subset", *self.separable(), "-o", "a.h5")
        self.ockham(*job)
        self.refused("another job", *job, "--criterion", "bic")

    def test_studies_fall_back_too(self):
        data, cv = self.separable(), ("--criterion", "cv")
        for table, field, job in [
            ("methods", "cv", ("compare", *data, "--methods", "step", "--cv", 3)),
            ("inclusion", "probability", ("stability", *data, "--method", "step", "--halves", 6)),
        ]:
            expected = [row[field] for row in self.table(table, *job, *cv)]
            self.assertEqual([row[field] for row in self.table(table, *job)], expected)
        self.assertEqual(
            self.table("methods", "compare", *data, "--methods", "step")[0]["tuned_by"], "cv"
        )
        sweep = "simulate --family binomial --n 30 --p 6 --snr 1e4 --methods step --replicates 8"
        default, by_cv, by_aic = (
            self.table("cells", *sweep.split(), *tune)[0]["mspe"]
            for tune in [(), ("--tune", "cv"), ("--tune", "aic")]
        )
        self.assert_close(default, by_cv)
        self.assertNotEqual(default, by_aic)

    def test_one_separated_level_leaves_the_criterion_in_charge(self):
        draw = np.random.default_rng(2)
        y, rare = draw.integers(2, size=100), np.arange(100) < 12
        job = ("step", self.write_columns("a.csv", {"y": y | rare, "rare": 1 * rare}), "-y", "y")
        self.assertEqual(self.summary(*job)["separated"], 1)
        self.assertEqual(about(self, *job)["criterion"], "aic")


class StandardErrors(Case):
    def test_more_splits_do_not_shrink_the_sampling_error(self):
        draw = np.random.default_rng(4)
        y = draw.normal(size=400)
        job = ("fit", self.write_matrix(y, draw.normal(size=(400, 1))), "-y", "y")
        expected = np.std((y - y.mean()) ** 2) / math.sqrt(len(y))
        for scheme in ["--bootstrap", "--holdout 0.1 --repeats", "--holdout 0.5 --repeats"]:
            for splits, tolerance in [(50, 0.3), (1000, 0.1)]:
                with self.subTest(scheme=scheme, splits=splits):
                    found = self.summary(*job, *scheme.split(), splits)["cv_se"]
                    self.assert_close(found, expected, tolerance)


class Grids(Case):
    def test_the_grid_goes_on_to_a_minimum_far_below_its_start(self):
        """As in spectra, the response lies in tiny differences between the columns."""
        draw = np.random.default_rng(5)
        detail = draw.normal(size=(120, 30)) * np.logspace(0, -2, 30)
        x = draw.normal(size=(120, 1)) + 1e-3 * detail
        y = x[:, 0] + detail[:, 1] - detail[:, 2] + 0.3 * draw.normal(size=120)
        found = self.summary("ridge", self.write_matrix(y, x), "-y", "y")
        self.assertLess(found["cv"], 0.15)
        self.assertEqual((found["at_limit"], found["unconverged"]), (0, 0))
        z, residual = (x - x.mean(0)) / x.std(0), y - y.mean()
        u, d, _ = np.linalg.svd(z, full_matrices=False)
        residual -= u @ (d**2 / (d**2 + len(y) * found["lambda"]) * (u.T @ residual))
        self.assert_close(found["loss"], residual @ residual, 1e-6)

    def test_meats(self):
        data = self.public_data("meats.csv.gz")
        found = self.summary("ridge", data, "-y", "fat", "--drop", "water,protein")
        self.assert_close(found["cv"], 4.87, 0.01)
        self.assertEqual((found["at_limit"], found["unconverged"]), (0, 0))


class NullModel(Case):
    def test_a_small_gain_in_every_fold_is_not_doubted(self):
        """A few wild rows, which no model predicts, make `cv_se` large."""
        draw = np.random.default_rng(2)
        x = draw.normal(size=(2000, 1))
        y = 0.5 * x[:, 0] + draw.normal(size=2000)
        x[:4], y[:4] = 0, [30, -30, 30, -30]
        job = ("compare", self.write_matrix(y, x), "-y", "y", "--methods", "fit")
        null = self.table("methods", *job)[-1]
        self.assertLess(null["difference"], null["cv_se"])
        self.assertNotIn("No method beats", self.ockham(*job).stdout)

    def test_the_end_of_a_compared_grid_is_not_called_its_start(self):
        x = np.random.default_rng(2).normal(size=(50, 1))
        job = ("compare", self.write_matrix(x[:, 0], x), "-y", "y", "--methods", "ridge")
        self.assertIn("lies at the limit", self.ockham(*job, "--lambda", "2,1").stdout)

    def test_null_has_the_kept_terms_alone(self):
        data = (PROSTATE, "-y", "lpsa", "--drop", "train", "--cv", 5)
        null = self.table("methods", "compare", *data, "--keep", "age", "--methods", "step")[-1]
        self.assertEqual((null["method"], null["terms"], null["chosen"]), ("null", "age", 0))
        self.assert_close(null["cv"], self.summary("fit", *data, "-x", "age")["cv"])

    def test_null_is_chosen_and_predicts_when_nothing_beats_it(self):
        values = np.random.default_rng(6).normal(size=(40, 16))
        data = self.write_matrix(values[:, 0], values[:, 1:])
        done = self.ockham("compare", data, "-y", "y", "--methods", "fit,step", "-o", "a.h5")
        self.assertIn("No method beats the intercept alone", done.stdout)
        for row in self.table("predictions", "predict", "a.h5", data):
            self.assert_close(row["prediction"], values[:, 0].mean())
        self.ockham("report", "a.h5", "-o", "a.html")
        self.assertIn("none beats the null model", (self.folder / "a.html").read_text())


class Priors(Case):
    def test_probabilities_equal_a_sum_over_every_model(self):
        draw, rows = np.random.default_rng(7), 50
        x, codes = draw.normal(size=(rows, 9)), draw.integers(3, size=(6, rows))
        y = 0.5 * x[:, 0] + 0.3 * x[:, 1] + (codes[0] == 1) + draw.normal(size=rows)
        factors = {f"f{j}": [f"level{code}" for code in codes[j]] for j in range(6)}
        terms = {f"x{j}": x[:, [j]] for j in range(9)}
        terms |= {f"f{j}": np.eye(3)[codes[j]][:, 1:] for j in range(6)}
        job = ("subset", self.write_matrix(y, x, **factors), "-y", "y", "--inclusion")
        priors = {"sparse": lambda t, p: 1 / math.comb(p, t), 0.1: lambda t, p: 9.0**-t}
        for names, options, prior in [
            ([*list(terms)[:3], *factors], ("--prior", "sparse"), "sparse"),
            (list(terms)[:8], ("--prior", 0.1), 0.1),
            (list(terms), ("--screen-top", 7), "sparse"),
        ]:
            found = self.table("inclusion", *job, "-x", ",".join(names), *options)
            sets = np.array(list(itertools.product([False, True], repeat=len(found))))
            weights = []
            for taken in sets:
                columns = [terms[row["term"]] for row in itertools.compress(found, taken)]
                design = np.hstack([np.ones((rows, 1)), *columns])
                rss = np.linalg.lstsq(design, y, rcond=None)[1][0]
                evidence = rss ** (-rows / 2) * rows ** (-design.shape[1] / 2)
                weights.append(evidence * priors[prior](taken.sum(), len(names)))
            for row, expected in zip(found, weights @ sets / sum(weights), strict=True):
                self.assert_close(row["probability"], expected, 1e-8)
        for wrong in ["1", "flat", "0.1x"]:
            self.refused("--prior takes", *job, "--prior", wrong, status=2)


class ReadableOutput(Case):
    def test_the_choice_comes_first_and_the_whole_is_short(self):
        draw = np.random.default_rng(8)
        x = draw.normal(size=(400, 130))
        columns = {f"a_long_name_{j}": column for j, column in enumerate(x.T)}
        columns["y"] = x[:, :70].sum(1) + draw.normal(size=400)
        data = (self.write_columns("a.csv", columns), "-y", "y")
        for first, *job in [
            ("Chosen by bic", "subset", "--nested"),
            ("Chosen by aic", "step"),
            ("Chosen by cv", "lasso"),
            ("Chosen by cv", "ridge"),
            ("Chosen: ", "compare", "--methods", "fit,step", "--cv", 2),
            ("Stable terms", "stability", "--method", "step", "--halves", 2),
            ("RSS", "fit"),
        ]:
            with self.subTest(job[0]):
                lines = self.ockham(*job, *data).stdout.splitlines()
                self.assertIn(first, lines[2])
                self.assertLessEqual(len(lines), 80)
                self.assertLessEqual(max(map(len, lines)), 120)
        self.assertEqual(len(self.table("models", "subset", *data, "--nested")), 131)
