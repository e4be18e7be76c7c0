"""`ockham step`, against R's step and a plain search by refits."""

import numpy as np
from harness import PROSTATE, ROOT, Case

TRAINING = (PROSTATE, "-y", "lpsa", "--train", "train")
JOBS = ROOT / "jobs"

# Each step's scores in the order lcavol, lweight, age, lbph, svi, lcp, gleason, pgg45.
FORWARD = [
    [189.7727],
    [89.7667, 147.0938, 181.9385, 178.6525, 132.9199, 146.3563, 169.5205, 153.6764],
    [77.1088, 91.7018, 82.8256, 87.3990, 91.6465, 91.5608, 89.5878],
    [78.5675, 76.9866, 74.8039, 79.1047, 78.2546, 75.8412],
    [76.4183, 72.6790, 75.5541, 76.2105, 75.1608],
    [73.6333, 73.7090, 74.3279, 73.2095],
]
BACKWARD = [
    [74],
    [100.7971, 79.5668, 73.9486, 76.2265, 78.0972, 75.4854, 72.0215, 75.0201],
    [99.3648, 77.9150, 72.1945, 74.2305, 76.2627, 73.4871, 74.7037],
]
PAST_THE_STOP = {
    "gleason": 72.0215, "age": 72.1945, "lcp": 73.2095, "pgg45": 72.6790,
    "lbph": 74.8039, "svi": 77.1088, "lweight": 89.7667, "lcavol": 189.7727,
}  # fmt: skip


def moves(steps):
    return [row["term"] for row in steps[1:] if row["taken"]]


def fitted(x, y, columns):
    """The least-squares fit of some columns, as a function of new rows."""
    design = np.column_stack([np.ones(len(y)), x[:, columns]])
    beta = np.linalg.lstsq(design, y, rcond=None)[0]
    return lambda rows: beta[0] + rows[:, columns] @ beta[1:]


def plain_search(x, y, direction, largest):
    """The columns of each size on the way, every candidate being refitted."""
    everything = set(range(x.shape[1]))
    model = set() if direction == "forward" else everything
    by_size = {len(model): sorted(model)}
    while len(model) != (largest if direction == "forward" else 0):
        offered = everything - model if direction == "forward" else model
        model = min(
            (model ^ {j} for j in offered),
            key=lambda m: np.sum((y - fitted(x, y, sorted(m))(x)) ** 2),
        )
        by_size[len(model)] = sorted(model)
    return by_size


class Prostate(Case):
    def assert_scores(self, steps, expected):
        for step, scores in enumerate(expected):
            found = [row["score"] for row in steps if row["step"] == step]
            np.testing.assert_allclose(found, scores, rtol=0, atol=5e-5)

    def test_forward_job(self):
        steps = self.table("steps", "run", JOBS / "prostate-forward.yaml")
        self.assert_scores(steps, FORWARD)
        self.assertEqual(len(steps), sum(map(len, FORWARD)))
        self.assertEqual(moves(steps), ["lcavol", "lweight", "svi", "lbph"])
        self.assertEqual([row["action"] for row in steps[:2]], ["start", "add"])

    def test_backward_job_carries_on_but_chooses_its_stop(self):
        job = ("run", JOBS / "prostate-backward.yaml")
        steps = self.table("steps", *job)
        self.assert_scores(steps, BACKWARD)
        self.assertEqual(moves(steps), list(PAST_THE_STOP))
        taken = [row["score"] for row in steps[1:] if row["taken"]]
        np.testing.assert_allclose(taken, list(PAST_THE_STOP.values()), rtol=0, atol=5e-5)
        self.assertEqual(self.summary(*job)["size"], 7)

    def test_naive_p_values_are_those_of_fit_and_say_what_they_ignore(self):
        job = ("step", *TRAINING, "--inference", "naive")
        chosen = self.table("coefficients", *job)
        plain = self.table("coefficients", "fit", *TRAINING, "-x", "lcavol,lweight,lbph,svi")
        np.testing.assert_allclose([r["p"] for r in chosen], [r["p"] for r in plain], rtol=1e-9)
        self.assertTrue(all(row["p_ignores_selection"] for row in chosen))
        self.assertIn("ignore the selection", self.ockham(*job).stdout)

    def test_size_limits_are_kept_and_flagged(self):
        for direction in ("forward", "backward", "both"):
            for limit, size, flagged in ((2, 2, 1), (8, 7 if direction == "backward" else 4, 0)):
                job = (*TRAINING, "--direction", direction, "--max-size", limit)
                summary = self.summary("step", *job)
                self.assertEqual((summary["size"], summary["at_limit"]), (size, flagged))
        job = (*TRAINING, "--keep", "age,lcp", "--max-size", 1)
        self.refused("--max-size", "step", *job, status=2)

    def test_kept_terms_are_never_candidates(self):
        for direction in ("backward", "both"):
            job = ("step", *TRAINING, "--keep", "gleason", "--direction", direction)
            self.assertNotIn("gleason", [row["term"] for row in self.table("steps", *job)])
            self.assertIn("gleason", [row["term"] for row in self.table("coefficients", *job)])

    def test_hierarchy_holds_in_every_model(self):
        for direction in ("forward", "backward", "both"):
            job = (*TRAINING, "--interactions", "--hierarchy", "--past-stop", "--criterion", "aic")
            models = self.table("models", "step", *job, "--direction", direction)
            self.assertGreater(len(models), 30)
            for terms in (set(model["terms"].split(" + ")) for model in models):
                self.assertLessEqual({part for term in terms for part in term.split(":")}, terms)


class LikeR(Case):
    def test_hitters(self):
        job = ("step", self.public_data("hitters.csv"), "-y", "Salary")
        both = "CRBI Hits PutOuts Division AtBat Walks CWalks CRuns CAtBat Assists"
        backward = "CHmRun Years NewLeague RBI CHits HmRun Errors Runs League"
        self.assertEqual(moves(self.table("steps", *job)), both.split())
        self.assertEqual(
            moves(self.table("steps", *job, "--direction", "backward")), backward.split()
        )
        self.assert_close(self.summary(*job)["loss"], 24500401.5377)

    def test_credit_takes_factors_whole(self):
        steps = self.table("steps", "step", self.public_data("credit.csv"), "-y", "Balance")
        self.assertEqual(moves(steps), ["Rating", "Income", "Student", "Limit", "Cards", "Age"])
        self.assertEqual(next(row["size"] for row in steps if row["term"] == "Ethnicity"), 2)

    def test_spam(self):
        job = (self.public_data("spam.csv.gz"), "-y", "spam", "--direction", "both")
        summary = self.summary("step", *job)
        self.assertEqual(summary["size"], 43)
        self.assert_close(summary["loss"], 1824.87589373)


class Resampled(Case):
    def test_errors_equal_a_plain_search_in_each_fold(self):
        cases = (("forward", 60, 7, None), ("backward", 60, 7, 2), ("forward", 30, 40, 3))
        for direction, n, p, ranks in cases:
            random = np.random.default_rng(p)
            x, fold = random.normal(size=(n, p)), np.arange(n) % 3
            y = x[:, 0] - x[:, 3] / 2 + random.normal(size=n)
            errors = np.zeros((6, n))
            for held in (fold == label for label in range(3)):
                by_size = plain_search(x[~held], y[~held], direction, 5)
                for size in range(6):
                    predicted = fitted(x[~held], y[~held], by_size[size])(x[held])
                    errors[size, held] = (y[held] - predicted) ** 2
            job = (self.write_matrix(y, x, f=fold), "-y", "y", "--fold-column", "f")
            options = ("--direction", direction, "--max-size", 5, "--criterion", "cv")
            models = self.table("models", "step", *job, *options, ranks=ranks)
            np.testing.assert_allclose([m["cv"] for m in models], errors.mean(axis=1), rtol=1e-9)

    def test_wide_noise_mostly_gives_a_near_empty_model(self):
        """Cross-validation is itself noisy, so now and then a large model wins by chance."""
        random, sizes = np.random.default_rng(1), []
        for p, binary in ((30, False), (49, False), (300, False), (60, True)) * 3:
            y = random.normal(size=50)
            path = self.write_matrix((y > 0) * 1 if binary else y, random.normal(size=(50, p)))
            for direction in ("both", "backward"):
                sizes.append(
                    self.summary("step", path, "-y", "y", "--direction", direction)["size"]
                )
        self.assertLessEqual(np.quantile(sizes, 0.8), 2)

    def test_a_logistic_path_ends_early_only_when_it_is_past_its_best(self):
        random = np.random.default_rng(4)
        for rows, true, is_short in ((200, 2, True), (600, 22, False)):
            x = random.normal(size=(rows, 70))
            y = 1 * (random.logistic(size=rows) < x[:, :true].sum(axis=1))
            job = ("step", self.write_matrix(y, x), "-y", "y", "--criterion", "cv", "--cv", 5)
            models, whole = (self.table("models", *job, *end) for end in ([], ["--max-size", 35]))
            self.assertEqual(len(models) == 17, is_short)
            chosen = [[row for row in path if row["chosen"]] for path in (models, whole)]
            self.assert_same_table(*chosen, 1e-6)

    def test_a_level_that_one_fold_lacks_gives_no_missing_error(self):
        random = np.random.default_rng(2)
        x, level = random.normal(size=(40, 2)), ["a", "z"] + ["b", "c"] * 19
        for y in (x[:, 0] + random.normal(size=40), random.integers(0, 2, 40)):
            job = ("step", self.write_matrix(y, x, level=level), "-y", "y", "--criterion", "cv")
            for direction in ("both", "backward"):
                models = self.table("models", *job, "--direction", direction)
                self.assertEqual(models[-1]["size"], 5)
                self.assertTrue(all(np.isfinite(model["cv"]) for model in models))

    def test_a_criterion_never_chooses_a_saturated_model(self):
        random = np.random.default_rng(3)
        x = random.normal(size=(12, 30))
        path = self.write_matrix(random.normal(size=12), x)
        summary = self.summary("step", path, "-y", "y", "--criterion", "aic")
        self.assertEqual((summary["size"], summary["at_limit"]), (10, 1))
