"""No penalised method passes off the diverged slopes of separated classes as estimates."""

import numpy as np
from harness import Case


class Separation(Case):
    def setUp(self):
        super().setUp()
        k, a, b = np.random.default_rng(1).normal(size=(3, 40))
        self.data = self.write_columns("d.csv", {"y": (k > 0).astype(int), "k": k, "a": a, "b": b})

    def test_kept_columns_that_separate_are_refused(self):
        for method in ["lasso", "ridge"]:
            self.refused("separate the classes", method, self.data, "-y", "y", "--keep", "k")

    def test_a_kept_column_that_separates_only_a_fold_does_not_spoil_the_choice(self):
        random = np.random.default_rng(5)
        x = random.normal(size=(400, 3))
        y = (random.random(400) < 1 / (1 + np.exp(2 - x[:, 0]))).astype(int)
        y[:9], y[9] = 1, 0  # the marker's one non-event is held out of some fold
        marker = (np.arange(400) < 10).astype(int)
        path = self.write_columns("marker.csv", {"y": y, "m": marker, "a": x[:, 0], "b": x[:, 1]})
        job = "lasso", path, "-y", "y", "--keep", "m"
        self.assertGreater(self.estimates(*job).get("a", 0), 0.5)
        errors = [row["cv"] for row in self.table("path", *job)]
        self.assertLess(max(errors), errors[0] + 0.01)
        metrics = {row["metric"]: row["estimate"] for row in self.table("performance", *job)}
        self.assertGreater(metrics["auc"], 0.68)

    def test_nor_does_a_kept_column_whose_counts_are_all_zero_in_a_fold(self):
        random = np.random.default_rng(5)
        x = random.normal(size=(400, 2))
        y = random.poisson(np.exp(0.3 * x[:, 0]))
        y[:9], y[9] = 0, 1
        marker = (np.arange(400) < 10).astype(int)
        path = self.write_columns("marker.csv", {"y": y, "m": marker, "a": x[:, 0], "b": x[:, 1]})
        job = "lasso", path, "-y", "y", "--keep", "m", "--family", "poisson"
        self.assertGreater(self.estimates(*job).get("a", 0), 0.15)

    def test_a_cox_search_ends_with_its_events(self):
        random = np.random.default_rng(1)
        x = random.normal(size=(60, 20))
        times = random.exponential(np.exp(-x[:, 0])).argsort().argsort() + 1
        for coarse in [times, (times + 1) // 2]:
            data = self.write_matrix(coarse, x, event=1 * (times <= 10))
            models = self.table("models", "step", data, "-y", "y", "--status", "event")
            self.assertLessEqual(models[-1]["size"], 6)
        data = self.write_matrix(times, np.c_[x[:, 0], -times], event=1 * (times <= 40))
        done = self.ockham("step", data, "-y", "y", "--status", "event")
        self.assertIn("separates the times completely", done.stderr)

    def test_classes_that_are_all_but_separated_get_no_tiny_p_values(self):
        random = np.random.default_rng(99)
        x = random.normal(size=(70, 7))
        y = (6 * x[:, :5] + random.gumbel(size=(70, 5))).argmax(1)
        job = ("fit", self.write_matrix(y, x.round(2)), "-y", "y", "--family", "multinomial")
        for row in self.table("coefficients", *job):
            self.assertTrue(row["p"] is None or row["p"] > 1e-10, row)

    def test_an_unpenalised_point_gets_firths_estimates(self):
        firth = self.table("coefficients", "fit", self.data, "-y", "y")
        for options in [
            ("lasso", "--relax", "--lambda", 1e-4),
            ("lasso", "--lambda", 0),
            ("ridge", "--lambda", 0),
        ]:
            job = (options[0], self.data, "-y", "y", "--criterion", "aic", *options[1:])
            with self.subTest(options=options):
                for row, expected in zip(self.table("coefficients", *job), firth, strict=True):
                    self.assertEqual(row["firth"], 1)
                    self.assert_close(row["estimate"], expected["estimate"], 1e-6)
                path = self.table("path_coefficients", *job)
                self.assertEqual({row["estimate"] for row in path}, {None})
