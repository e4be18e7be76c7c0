"""Sandwich errors, tests of terms, influence and performance. The numbers are those of R 4.2 with
sandwich 3.0, survival, MASS and pROC 1.18."""

import math
import unittest

import numpy as np
from harness import PROSTATE, Case

TWO = (PROSTATE, "-x", "lcavol,lbph")
TRAINING = (PROSTATE, "-y", "lpsa", "--train", "train")
LINEAR = ("-y", "lpsa")
WEIGHTED = (*LINEAR, "--weights", "lweight")
LOGISTIC = ("-y", "svi")
POISSON = ("-y", "pgg45", "--family", "poisson")
NEGBIN = ("-y", "pgg45", "--family", "negbin")
COX = ("-y", "age", "--status", "svi")


class Fit(Case):
    def test_sandwich_errors(self):
        by_age = ("--cluster", "age")
        for options, expected in (
            ((*LINEAR, "--robust"), [0.123425436, 0.0739581882, 0.0520906731]),
            ((*LINEAR, *by_age), [0.126038578, 0.0788041995, 0.0493557914]),
            ((*WEIGHTED, "--robust"), [0.128860469, 0.0758170007, 0.051654425]),
            ((*WEIGHTED, *by_age), [0.13379752, 0.0799549696, 0.0495324896]),
            ((*LOGISTIC, "--robust"), [1.00273371, 0.439023527, 0.234504385]),
            ((*LOGISTIC, *by_age), [0.962260023, 0.368750536, 0.255370803]),
            ((*POISSON, "--robust"), [0.254526116, 0.106748753, 0.0769417479]),
            ((*POISSON, *by_age), [0.247028387, 0.0941730647, 0.0729723935]),
            ((*NEGBIN, "--robust"), [0.266538822, 0.110469796, 0.0953653709]),
            ((*NEGBIN, *by_age), [0.263626645, 0.110266148, 0.0897893721]),
            ((*COX, "--robust"), [0.258184708, 0.170297129]),
            ((*COX, "--strata", "train", "--cluster", "pgg45"), [0.228999499, 0.159246946]),
        ):
            with self.subTest(options):
                rows = self.table("coefficients", "fit", *TWO, *options)
                np.testing.assert_allclose([row["se"] for row in rows], expected, rtol=1e-5)
        last = self.table("coefficients", "fit", *TWO, *LINEAR, *by_age)[-1]
        self.assert_close(self.table("terms", "fit", *TWO, *LINEAR, *by_age)[-1]["p"], last["p"])

    def test_clusters_must_be_several(self):
        data = self.write("one.csv", "y,x,c\n1,2,a\n2,1,a\n4,5,a\n3,3,a\n")
        self.refused("one cluster", "fit", data, "-y", "y", "--cluster", "c")

    def test_terms_are_those_of_drop1(self):
        for formula, expected in (
            (
                "lpsa ~ lcavol * lbph + factor(gleason)",
                [(3, 1.24849, 0.29696), (1, 1.09067, 0.29912)],
            ),
            (
                "svi ~ lcavol + factor(train) + poly(age, 2)",
                [(1, 35.407302, 2.6748e-9), (1, 0.00548291, 0.94097), (2, 0.41187609, 0.81388)],
            ),
            ("Surv(age, svi) ~ lcavol + lbph", [(1, 17.354361, 3.1019e-5), (1, 2.1956458, 0.1384)]),
        ):
            rows = self.table("terms", "fit", PROSTATE, "--formula", formula)
            found = [(row["df"], row["statistic"], row["p"]) for row in rows]
            np.testing.assert_allclose(found, expected, rtol=1e-4)

    def test_residuals_leverage_and_cooks_distance(self):
        for options, index, expected in (
            (WEIGHTED, 4, [-1.53477048, -1.9767042, 0.023763161, 0.0317037864]),
            (LOGISTIC, 46, [1.04854188, 1.09559746, 0.0840547276, 0.0244719308]),
            (NEGBIN, 46, [0.38841305, 0.396402499, 0.0399035636, 0.00332993761]),
        ):
            row = self.table("residuals", "fit", *TWO, *options)[index]
            names = ("residual", "standardized", "leverage", "cooks_distance")
            np.testing.assert_allclose([row[name] for name in names], expected, rtol=1e-5)

    def test_ratios(self):
        for options in (LOGISTIC, POISSON, COX):
            row = self.table("coefficients", "fit", *TWO, *options)[-1]
            self.assert_close(row["ratio"], math.exp(row["estimate"]))
            self.assert_close(row["ratio_lower"], math.exp(row["lower"]))
            self.assert_close(row["ratio_upper"], math.exp(row["upper"]))


class Performance(Case):
    def metrics(self, *job):
        return {row["metric"]: row for row in self.table("performance", *job)}

    def test_the_test_rows(self):
        found = self.metrics("fit", *TWO, *LOGISTIC, "--train", "train")
        for name, expected in (("lower", 0.594499693), ("estimate", 7 / 9), ("upper", 0.961055862)):
            self.assert_close(found["auc"][name], expected, 1e-8)
        self.assert_close(found["brier"]["estimate"], 0.163204495, 1e-6)
        self.assert_close(found["calibration_slope"]["estimate"], 0.465078802, 1e-6)
        self.assert_close(found["accuracy"]["estimate"], 23 / 30)
        index = self.metrics("fit", *TWO, *COX, "--train", "train")["c_index"]
        self.assert_close(index["estimate"], 0.773809524, 1e-8)
        self.assert_close((index["upper"] - index["estimate"]) / 1.959964, 0.0809191962, 1e-6)

    def test_held_out_rows_give_the_reported_error(self):
        for job in (
            ("fit", *TRAINING, "--cv", "loo"),
            ("subset", *TRAINING, "--cv", "5", "--repeats", "2"),
            ("step", *TRAINING, "--criterion", "cv", "--holdout", "0.3"),
            ("lasso", *TRAINING),
            ("ridge", *TRAINING, "--bootstrap", "5"),
        ):
            rows = self.table("held_out", *job)
            error = np.mean([(row["observed"] - row["prediction"]) ** 2 for row in rows])
            self.assert_close(error, self.summary(*job)["cv"], 1e-4)
        job = ("fit", *TWO, *LINEAR, "--cv", "10")
        self.assert_close(self.metrics(*job)["rmse"]["estimate"] ** 2, self.summary(*job)["cv"])

    def test_every_family_has_its_metrics(self):
        classes = {
            "y": ["a", "b", "c"] * 20,
            "x": [i % 3 + i % 5 for i in range(60)],
            "z": range(60),
        }
        for job, expected in (
            ((*TWO, *POISSON), ["rmse", "r_squared", "calibration_slope"]),
            ((*TWO, *COX), ["c_index", "calibration_slope"]),
            ((self.write_columns("classes.csv", classes), "-y", "y"), ["brier", "accuracy"]),
        ):
            found = self.metrics("lasso", *job, "--cv", "5")
            self.assertEqual(list(found), expected)
            first = found[expected[0]]
            self.assertTrue(first["lower"] < first["estimate"] < first["upper"])

    def test_tuning_on_noise_finds_nothing(self):
        areas = []
        for seed in range(20):
            random = np.random.default_rng(seed)
            data = self.write_matrix(random.permutation(47) % 2, random.normal(size=(47, 150)))
            areas.append(self.metrics("lasso", data, "-y", "y", "--cv", "5")["auc"]["estimate"])
        self.assert_close(np.mean(areas), 0.5, 0, 0.05)

    def test_a_search_through_wide_noise_finds_nothing(self):
        for command in ("step", "subset"):
            areas = []
            for seed in range(4):
                random = np.random.default_rng(seed)
                data = self.write_matrix(np.arange(60) % 2, random.normal(size=(60, 320)))
                areas.append(self.metrics(command, data, "-y", "y")["auc"]["estimate"])
            self.assert_close(np.mean(areas), 0.5, 0, 0.015)

    def test_a_quick_search_is_validated_whole(self):
        options = (*TRAINING, "--criterion", "cv")
        nested = self.table("methods", "compare", *options, "--methods", "step")[0]["cv"]
        rows = self.table("performance", "step", *options)
        (error,) = (r for r in rows if (r["metric"], r["rows"]) == ("rmse", "held_out"))
        self.assert_close(error["estimate"] ** 2, nested)
        self.assertGreater(nested, self.summary("step", *options)["cv"])

    def test_methods_are_compared_in_pairs(self):
        job = ("compare", *TRAINING, "--methods", "fit,step", "--cv", "5")
        rows = self.table("held_out", *job)
        methods = {row["method"]: row for row in self.table("methods", *job)}
        squares = {
            name: np.array(
                [(r["observed"] - r["prediction"]) ** 2 for r in rows if r["method"] == name]
            )
            for name in methods
        }
        splits = np.array([row["split"] for row in rows if row["method"] == "null"])
        (best,) = (name for name, row in methods.items() if row["chosen"])
        for name, row in methods.items():
            gaps = squares[name] - squares[best]
            by_row = np.array([gaps[splits == split].mean() for split in splits])
            self.assert_close(row["difference"], gaps.mean(), absolute=1e-12)
            self.assert_close(row["difference_se"], by_row.std() / 2, absolute=1e-12)


class Predict(Case):
    def test_intervals_hold_after_a_search_through_noise(self):
        random = np.random.default_rng(1)
        for command in (("step", "--criterion", "aic"), ("lasso",)):
            inside = []
            for _ in range(5):
                x = random.normal(size=(460, 28))
                y = x[:, 0] + random.normal(size=460)
                data = self.write_matrix(y, x, t=np.arange(460) < 60)
                self.ockham(*command, data, "-y", "y", "--train", "t", "-o", "r.h5", "--overwrite")
                rows = self.table("predictions", "predict", "r.h5", data)
                pairs = list(zip(rows, y, strict=True))[60:]
                inside += [r["prediction_lower"] < v < r["prediction_upper"] for r, v in pairs]
            self.assertTrue(0.93 < np.mean(inside) < 0.99, np.mean(inside))

    def test_another_model_needs_no_refit(self):
        def predictions(*options):
            rows = self.table("predictions", "predict", "r.h5", PROSTATE, *options)
            return [row["prediction"] for row in rows]

        for job, name, alone in (
            (("subset",), "3", ("fit", "-x", "lcavol,lweight,svi")),
            (("lasso",), "1se", ("lasso", "--rule", "1se")),
            (("ridge", "--lambda", "1,0.1,0.01"), "1", ("ridge", "--lambda", "1")),
            (("compare", "--methods", "fit,step", "--cv", "3"), "step", ("step",)),
        ):
            self.ockham(*alone, *TRAINING, "-o", "r.h5", "--overwrite")
            expected = predictions()
            self.ockham(*job, *TRAINING, "-o", "r.h5", "--overwrite")
            np.testing.assert_allclose(predictions("--model", name), expected, rtol=1e-7)
        words = ['no model "best"', "fit, step, null"]
        self.refused(words, "predict", "r.h5", PROSTATE, "--model", "best", status=2)


if __name__ == "__main__":
    unittest.main()
