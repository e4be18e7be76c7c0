"""The subset command. Expected values are those of R 4.2's leaps, lm and glm."""

import itertools
import math

import numpy
from harness import PROSTATE, Case
from runs import write_problem

PROSTATE_JOB = ("subset", PROSTATE, "-y", "lpsa", "--train", "train")
PROSTATE_RSS = [96.281445, 44.528583, 37.091846, 34.907749, 32.814995]
PROSTATE_RSS += [32.069447, 30.539778, 29.437300, 29.426384]
PROSTATE_ORDER = ["lcavol", "lweight", "svi", "lbph", "pgg45", "lcp", "age", "gleason"]
HEART_DEVIANCES = [525.562337, 506.658154, 495.385399, 484.714335, 475.685578]
HEART_DEVIANCES += [473.979894, 472.548965, 472.140769, 472.140032]


def terms_of(model):
    return set(model["terms"].split(" + ")) if model["terms"] else set()


def chosen(models):
    (model,) = (model for model in models if model["chosen"])
    return model


class KnownAnswers(Case):
    def test_prostate(self):
        models = self.table("models", *PROSTATE_JOB)
        self.assertEqual([model["size"] for model in models], list(range(9)))
        for size, model in enumerate(models):
            self.assert_close(model["loss"], PROSTATE_RSS[size], relative=1e-6)
            self.assertEqual(terms_of(model), set(PROSTATE_ORDER[:size]))
            self.assertEqual((model["rank"], model["proved"], model["cv"]), (1, 1, None))
            self.assertEqual(model["bound"], model["loss"])
        self.assert_close(models[8]["aic"], 155.010102, relative=1e-6)
        self.assert_close(models[8]["bic"], 177.057028, relative=1e-6)
        self.assertEqual(chosen(models)["size"], 2)
        self.assertRegex(self.ockham(*PROSTATE_JOB).stdout, r"\n\* +2 .* lcavol \+ lweight\n")

    def test_hitters(self):
        job = ("subset", self.public_data("hitters.csv"), "-y", "Salary")
        for options in [(), ("--only-best",)]:
            best = chosen(self.table("models", *job, *options))
            self.assertEqual(best["terms"], "AtBat + Hits + Walks + CRBI + Division + PutOuts")
            self.assert_close(best["loss"], 26194903.93)

    def test_ames_proves_its_choice_among_many_factors(self):
        job = ("subset", self.public_data("ames-train.csv.gz"), "-y", "logp", "--only-best")
        (model,) = self.table("models", *job)
        self.assertEqual((model["size"], model["proved"]), (93, True))
        self.assert_close(model["bic"], -6205.08, absolute=0.005)

    def test_counts_times_and_classes(self):
        """The least losses of all subsets, by glm, glm.nb, coxph and multinom."""
        i = numpy.arange(60)
        x = {f"x{j}": (i * (2 * j + 3) + j * i * i) % (11 + 2 * j) / 10 for j in range(4)}
        responses = {
            "count": (i * 7) % 3 + numpy.floor(3 * x["x1"]) * (i % 4),
            "time": numpy.round((1 + (i * 13) % 17) / (0.5 + x["x2"])),
            "event": 1 * (i % 4 > 0),
            "kind": ["abc"[int(k)] for k in (i % 2 + numpy.floor(1.5 * x["x3"])) % 3],
        }
        data = self.write_columns("d.csv", x | responses)
        for family, response, losses in (
            ("poisson", ["count"], [103.541415, 102.865859, 102.320563, 102.252907]),
            ("negbin", ["count"], [242.720162, 242.391890, 242.284076, 242.196014]),
            (
                "cox",
                ["time", "--status", "event"],
                [255.048216, 254.567911, 254.450315, 254.450315],
            ),
            ("multinomial", ["kind"], [107.868495, 105.080900, 103.151297, 101.594368]),
        ):
            job = ("subset", data, "-x", ",".join(x), "--family", family, "-y", *response)
            for choice in (("--criterion", "bic"), ("--criterion", "cv", "--cv", 3)):
                with self.subTest(family=family, choice=choice):
                    models = self.table("models", *job, *choice)
                    for model, loss in zip(models[1:], losses, strict=True):
                        self.assert_close(model["loss"], loss, 1e-7)
                    self.assertTrue(all(model["proved"] for model in models))

    def test_a_dry_run_plans_the_search(self):
        """Small sizes are proved at once. Otherwise the work is capped, and is one worker's."""
        draw = numpy.random.default_rng(1)
        x = draw.normal(size=(110, 100))
        seconds = []
        for options in (("--max-size", 3), ()):
            job = ("subset", self.write_matrix(draw.normal(size=110), x), "-y", "y", *options)
            job += ("--inference", "none")
            summary = self.summary(*job, "--criterion", "bic", "--threads", 2, "--dry-run")
            seconds.append(summary["planned_seconds"])
        self.assertLess(seconds[0], 0.5)
        self.assertTrue(8 <= seconds[1] < 12)

    def test_heart_disease(self):
        models = self.table("models", "subset", self.public_data("saheart.csv"), "-y", "chd")
        for model, deviance in zip(models[1:], HEART_DEVIANCES, strict=True):
            self.assert_close(model["loss"], deviance, absolute=1e-6)
            self.assertEqual((model["proved"], model["separated"]), (1, 0))


class ThousandsOfColumns(Case):
    def draw(self, true, noise):
        random = numpy.random.default_rng(true)
        x = random.standard_normal((160, 1100)).round(2)
        x[:, 1:] += x[:, :-1]
        y = x[:, : 40 * true : 40].sum(axis=1) + noise * random.standard_normal(160)
        return (self.write_matrix(y, x), "-y", "y", "--inference", "naive")

    def test_sizes_stop_once_the_error_is_clearly_past_its_least(self):
        for true, last in [(3, 16), (15, 40)]:
            job = ("subset", *self.draw(true, 0.5))
            models = self.table("models", *job)
            self.assertEqual((models[-1]["size"], chosen(models)["size"]), (last, true))
        self.assert_same_table(self.table("models", *job, ranks=2), models)
        longer = self.table("models", *job, "--max-size", 45)
        self.assertEqual(longer[-1]["size"], 45)
        self.assertEqual(chosen(longer)["terms"], chosen(models)["terms"])

    def test_no_size_is_worse_than_stepwise_search(self):
        job = (*self.draw(25, 4), "--max-size", 30, "--criterion", "bic")
        losses = [model["loss"] for model in self.table("models", "subset", *job)]
        steps = self.table("steps", "step", *job, "--direction", "both")
        self.assertGreater(len(steps), 30)
        for step in steps:
            self.assertLessEqual(losses[int(step["size"])], step["loss"] * (1 + 1e-9))


class Options(Case):
    def test_only_best_gives_the_head_of_the_full_list(self):
        for criterion, scale in [("bic", "deviance"), ("aicc", "nll"), ("aic", "cp")]:
            job = (*PROSTATE_JOB, "--criterion", criterion, "--scale", scale, "--top", 4)
            every = sorted(self.table("models", *job), key=lambda model: model[criterion])
            best = self.table("models", *job, "--only-best")
            self.assert_same_table(sorted(best, key=lambda model: model[criterion]), every[:4])

    def test_only_best_with_resampling(self):
        for options in [("--criterion", "cv"), ("--cv", 5)]:
            every = self.table("models", *PROSTATE_JOB, *options)
            (best,) = self.table("models", *PROSTATE_JOB, *options, "--only-best")
            self.assertEqual(best["terms"], chosen(every)["terms"])
            self.assert_close(best["cv"], chosen(every)["cv"])

    def test_kept_terms_and_a_size_limit(self):
        job = (*PROSTATE_JOB, "--keep", "age,gleason", "--max-size", 4)
        models = self.table("models", *job)
        self.assertEqual([model["size"] for model in models], [2, 3, 4])
        self.assertEqual(terms_of(models[2]), {"age", "gleason", "lcavol", "lweight"})
        self.assertEqual(self.summary(*job)["at_limit"], 1)

    def test_a_factor_enters_whole(self):
        job = (*PROSTATE_JOB, "--use", "lcavol,gleason", "--factor", "gleason", "--top", 9)
        models = [(model["size"], model["terms"]) for model in self.table("models", *job)]
        self.assertEqual(models, [(0, ""), (1, "lcavol"), (3, "gleason"), (4, "lcavol + gleason")])

    def test_a_level_that_a_fold_lacks(self):
        draw = numpy.random.default_rng(1)
        levels = ["rare", *(["a", "b", "c"] * 10)]
        y = [3 * (level == "a") + draw.normal() for level in levels]
        data = self.write_columns("d.csv", {"y": y, "g": levels, "x": draw.normal(size=31)})
        models = self.table("models", "subset", data, "-y", "y", "--cv", "loo")
        self.assertLess(models[2]["cv"], models[0]["cv"] * 0.7)
        self.assertEqual(models[2]["terms"], "g")

    def test_hierarchy(self):
        job = (*PROSTATE_JOB, "--use", "lcavol,lweight,age,lbph", "--interactions", "--top", 300)
        every = self.table("models", *job)
        allowed = [
            model
            for model in every
            if all(set(term.split(":")) <= terms_of(model) for term in terms_of(model))
        ]
        self.assertLess(len(allowed), len(every))
        models = self.table("models", *job, "--hierarchy")
        self.assertEqual([m["terms"] for m in models], [m["terms"] for m in allowed])

    def test_nested_chooses_a_degree(self):
        x = numpy.linspace(-1, 1, 50)
        y = 4 * x**3 - x + numpy.random.default_rng(1).normal(size=50) / 10
        data = self.write_columns("d.csv", {"y": y, "x": x})
        models = self.table("models", "subset", data, "-y", "y", "--poly", "x:20", "--nested")
        self.assertEqual([model["size"] for model in models], list(range(21)))
        self.assertEqual(chosen(models)["size"], 3)
        for degree, model in enumerate(models):
            (rss,) = numpy.polynomial.Legendre.fit(x, y, degree, full=True)[1][0]
            self.assert_close(model["loss"], rss, relative=1e-6)


class HardSearches(Case):
    def test_ranks_and_threads_agree(self):
        linear = write_problem(self.folder / "linear.csv", 70, 48)
        logistic = write_problem(self.folder / "logistic.csv", 200, 18, binary=True)
        for data, options in [(linear, ("--top", 2)), (logistic, ("--cv", 3, "--max-size", 6))]:
            job = ("subset", data, "-y", "y", "--criterion", "bic", *options)
            alone = self.table("models", *job, "--threads", 1)
            self.assertTrue(all(model["proved"] for model in alone))
            self.assert_same_table(self.table("models", *job, "--threads", 2), alone)
            for ranks in (2, 3, 8) if data == linear else (3,):
                with self.subTest(ranks=ranks):
                    self.assert_same_table(self.table("models", *job, ranks=ranks), alone)

    def test_a_time_limit_leaves_every_size_with_a_bound(self):
        data = write_problem(self.folder / "d.csv", 120, 100)
        job = ("subset", data, "-y", "y", "--criterion", "bic", "--time-limit", 0.2)
        models = self.table("models", *job)
        self.assertEqual([model["size"] for model in models], list(range(101)))
        self.assertFalse(models[50]["proved"])
        for model in models:
            self.assertEqual(model["proved"], model["bound"] == model["loss"])
            self.assertTrue(models[100]["loss"] * 0.999 < model["bound"] <= model["loss"])
        self.assertIn("The time limit ended the search", self.ockham(*job).stderr)

    def test_wide_noise_by_default(self):
        draw = numpy.random.default_rng(1)
        x, y = draw.normal(size=(1800, 12)), draw.normal(size=12)
        data = self.write_matrix(y, x.T)
        job = ("subset", data, "-y", "y", "--cv", 3, "-o", "run.h5")
        self.assertRegex(self.ockham(*job).stderr, r"Sizes proved: 0-3, .*Not proved: 4-")
        models = self.table("models", "show", "run.h5")
        self.assertLessEqual(chosen(models)["size"], 1)
        cosines = numpy.corrcoef(numpy.vstack([x, y]))
        a, c = cosines[:-1, :-1] - numpy.eye(1800), cosines[-1, :-1]
        gains = (c[:, None] ** 2 + c**2 - 2 * a * numpy.outer(c, c)) / (1 - a**2)
        numpy.fill_diagonal(gains, 0)
        self.assert_close(models[2]["loss"], models[0]["loss"] * (1 - gains.max()), relative=1e-8)

    def test_separated_classes(self):
        draw = numpy.random.default_rng(1)
        x = draw.normal(size=(5, 40))
        y = (x[1] + x[3] > 0).astype(int)
        data = self.write_matrix(y, x.T)
        models = self.table("models", "subset", data, "-y", "y")
        self.assertEqual([model["separated"] for model in models], [0, 0, 1, 1, 1, 1])
        self.assertEqual([m["terms"] for m in models[2:4]], ["x1 + x3", "x0 + x1 + x3"])
        self.assertTrue(all(model["proved"] and math.isfinite(model["bic"]) for model in models))
        for smaller, larger in itertools.pairwise(models):
            self.assertLessEqual(larger["loss"], smaller["loss"] + 1e-6)

    def test_cross_validated_cox_sizes_stop_short_of_the_events(self):
        random = numpy.random.default_rng(1)
        data = self.write_matrix(
            random.random(40), random.normal(size=(40, 10)), s=[1, 0, 0, 0, 0] * 8
        )
        job = ("subset", data, "-y", "y", "--status", "s", "--cv", 4, "--inference", "none")
        self.assertEqual(self.table("models", *job)[-1]["size"], 6)
        self.assertEqual(self.table("models", *job, "--max-size", 7)[-1]["size"], 7)
