"""The ridge command."""

import numpy as np
from harness import PROSTATE, Case

TRAINED = ("ridge", PROSTATE, "-y", "lpsa", "--train", "train")


class Ridge(Case):
    def write_data(self, x, y):
        return "ridge", self.write_matrix(y, x), "-y", "y"

    def coefficients(self, *job, **options):
        return [row["estimate"] for row in self.table("coefficients", *job, **options)]

    def test_prostate(self):
        expected = [-0.195660, 0.346746, 0.529518, -0.005963, 0.115100]
        expected += [0.558298, 0.004849, 0.060357, 0.004572]
        for grid in [("--lambda", 24, "--lambda-scale", "rss"), ("--lambda", 24 / 67)]:
            np.testing.assert_allclose(self.coefficients(*TRAINED, *grid), expected, atol=1e-6)

    def test_logistic_errors_are_those_of_a_converged_glmnet(self):
        header, *lines = PROSTATE.read_text().splitlines()
        text = "".join(f"{line},{row % 5}\n" for row, line in enumerate(lines))
        job = "ridge", self.write("folds.csv", f"{header},fold\n{text}"), "-y", "svi"
        path = self.table(
            "path", *job, "-x", "lcavol,age,lpsa", "--fold-column", "fold", "--lambda", "1,0.1,0.01"
        )
        np.testing.assert_allclose(
            [(row["cv"], row["cv_se"]) for row in path],
            [(0.9107806, 0.0635501567), (0.677597325, 0.0540877439), (0.627788313, 0.0586071362)],
            rtol=1e-6,
        )

    def test_a_logistic_path_agrees_with_its_points_fitted_alone(self):
        draw = np.random.default_rng(6)
        for rows, columns in [(150, 6), (30, 5), (30, 50)]:
            x = draw.normal(size=(rows, columns)) + draw.normal(size=(rows, 1))
            y = 2 * x[:, 0] + draw.logistic(size=rows) * (rows > 30) > 0
            job = *self.write_data(x, y.astype(int)), "--cv", 3
            path = self.table("path", *job, "--lambda-count", 150, "--lambda-ratio", 1e-6)
            self.assertLess(max(row["kkt"] for row in path), 1e-6)
            some = [path[index] for index in (1, 38, 74, 112, 148)]
            alone = self.table("path", *job, "--lambda", ",".join(str(r["lambda"]) for r in some))
            for name in "df", "loss", "cv":
                np.testing.assert_allclose(
                    [row[name] for row in some], [row[name] for row in alone], rtol=1e-6
                )

    def test_tiny_penalties_on_wide_logistic_data_stay_exact(self):
        draw = np.random.default_rng(5)
        for _ in range(8):
            job = self.write_data(draw.normal(size=(6, 30)), np.arange(6) % 2)
            path = self.table("path", *job, "--lambda", "1e-4,1e-5,1e-6", "--criterion", "bic")
            self.assertLess(max(row["kkt"] for row in path), 1e-6)

    def test_a_lambda_of_zero_is_least_squares(self):
        last = self.table("path", *TRAINED, "--lambda", "1,0", "--cv", "loo")[-1]
        self.assert_close(last["loss"], 29.426384, 1e-7)
        self.assert_close(last["cv"], 0.583955, 1e-6)
        self.assertEqual(last["df"], 8)
        self.assertLess(last["kkt"], 1e-12)
        self.assert_close(
            self.summary(*TRAINED, "--lambda", 0)["cv"],
            self.summary("fit", *TRAINED[1:], "--cv", 10)["cv"],
        )

    def test_gcv_and_the_posterior_have_their_closed_forms(self):
        draw = np.random.default_rng(1)
        for rows, columns in [(40, 6), (20, 50)]:
            x = draw.normal(size=(rows, columns))
            y = x[:, 0] + draw.normal(size=rows)
            job = *self.write_data(x, y), "--lambda", "9,3,0.3,0.03", "--criterion", "gcv"
            path = self.table("path", *job)
            chosen = next(row for row in path if row["chosen"])
            self.assertEqual(chosen["gcv"], min(row["gcv"] for row in path))
            z, centred = (x - x.mean(0)) / x.std(0), y - y.mean()
            inverse = np.linalg.inv(z.T @ z + chosen["lambda_rss"] * np.eye(columns))
            spare = rows - 1 - np.trace(inverse @ z.T @ z)
            rss = np.sum((centred - z @ inverse @ z.T @ centred) ** 2)
            self.assert_close(chosen["gcv"], rows * rss / spare**2)
            self.assert_close(chosen["l2_norm"], np.linalg.norm(inverse @ z.T @ centred))
            self.assert_close(self.summary(*job)["tau2"], rss / spare / chosen["lambda_rss"])
            np.testing.assert_allclose(
                [row["posterior_sd"] for row in self.table("coefficients", *job)[1:]],
                np.sqrt(rss / spare * np.diag(inverse)) / x.std(0),
            )

    def test_the_units_of_the_data_do_not_matter(self):
        draw = np.random.default_rng(2)
        for shape in [(60, 5), (20, 40)]:
            x = draw.integers(-50, 50, size=shape).astype(float)
            y = x[:, 0] + draw.integers(-50, 50, size=shape[0])
            plain = self.table("path", *self.write_data(x, y))
            x[:, 0] += 1e9
            x[:, 1] *= 1e12
            scaled = self.table("path", *self.write_data(x, 1e9 * y))
            for before, after in zip(plain, scaled, strict=True):
                self.assert_close(after["cv"], 1e18 * before["cv"], 1e-7)
                self.assertLess(after["kkt"], 1e-6)

    def test_the_grid_goes_on_while_the_error_falls(self):
        draw = np.random.default_rng(3)
        x = draw.normal(size=(200, 4))
        job = self.write_data(x, x.sum(1) + 0.3 * draw.normal(size=200))
        for options in [(), ("--criterion", "aic")]:
            summary = self.summary(*job, *options)
            self.assertLess(summary["lambda"], 0.01)
            self.assertEqual(summary["at_limit"], 0)
        self.assertEqual(self.summary(*job, "--lambda-count", 20)["at_limit"], 1)
        noise = self.write_data(x, draw.normal(size=200))
        self.assertEqual(self.summary(*noise, "--criterion", "bic")["at_limit"], 1)
        self.assertIn("add little or nothing", self.ockham(*noise, "--criterion", "bic").stdout)

    def test_nothing_to_penalise(self):
        plain = self.coefficients("fit", *TRAINED[1:], "-x", "age")
        for options in [(), ("--lambda", 2), ("--lambda", 2, "--cv", "loo")]:
            job = *TRAINED, "-x", "age", "--keep", "age", *options
            np.testing.assert_allclose(self.coefficients(*job), plain)
        job = self.write_data(np.ones((12, 1)), np.arange(12))
        np.testing.assert_allclose(self.coefficients(*job, "--lambda", 1), [5.5])

    def test_ranks_and_threads_change_nothing(self):
        draw = np.random.default_rng(4)
        x = draw.normal(size=(270, 280))
        job = "path", *self.write_data(x, x[:, 0] + draw.normal(size=270)), "--cv", 3
        alone = self.table(*job, "--threads", 1)
        self.assert_same_table(self.table(*job, "--threads", 2), alone)
        self.assert_same_table(self.table(*job, "--threads", 1, ranks=3), alone)

    def test_ranks_form_a_large_gram_matrix_together(self):
        draw = np.random.default_rng(7)
        x = draw.integers(0, 9, size=(1100, 1030))
        job = *self.write_data(x, x[:, 1029] + draw.normal(size=1100)), "--lambda", "1,0.1"
        job = *job, "--criterion", "gcv"
        self.assertEqual(self.coefficients(*job), self.coefficients(*job, ranks=3))

    def test_screening_comes_first(self):
        rows = self.table("coefficients", *TRAINED, "--screen-top", 2, "--lambda", 1)
        alone = self.table("coefficients", *TRAINED, "-x", "lcavol,svi", "--lambda", 1)
        self.assert_same_table(rows, alone)
