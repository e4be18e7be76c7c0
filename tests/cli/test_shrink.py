"""`subset --shrink` and `--min-size`."""

import itertools
import signal

import numpy
from harness import PROSTATE, Case, parse_table
from runs import has_saved_work, kill, start, wait_for, write_genotypes

SUBSET = ("subset", PROSTATE, "-y", "lpsa", "--drop", "train")


def draw_wide(rows, columns, true, seed=1):
    draw = numpy.random.default_rng(seed)
    x = draw.normal(size=(rows, columns))
    for j in range(1, columns):
        x[:, j] = 0.8 * x[:, j - 1] + 0.6 * x[:, j]
    return (x[:, :: columns // true].sum(axis=1) + draw.normal(size=rows)).round(5), x.round(5)


def objective(x, y, weights, penalties):
    """The least weighted RSS plus nλ‖β‖², with λ by column."""
    root, total = numpy.sqrt(weights), weights.sum()
    z = (x - weights @ x / total) * root[:, None]
    z *= numpy.sqrt(total) / numpy.linalg.norm(z, axis=0)
    centred = (y - weights @ y / total) * root
    products = z.T @ centred
    slopes = numpy.linalg.solve(z.T @ z + total * numpy.diag(penalties), products)
    return centred @ centred - products @ slopes


class Shrink(Case):
    def test_the_best_pair_of_many_columns_with_weights_and_a_kept_one(self):
        y, x = draw_wide(25, 120, 3)
        weights = 1 + numpy.arange(25) % 3
        self.write_matrix(y, x, w=weights)
        job = ["subset", "data.csv", "-y", "y", "--weights", "w", "--keep", "x0", "--shrink", 0.1]
        (row,) = self.table("models", *job, "--min-size", 3, "--max-size", 3)
        least, pair = min(
            (objective(x[:, [0, *pair]], y, weights, [0, 0.1, 0.1]), pair)
            for pair in itertools.combinations(range(1, 120), 2)
        )
        self.assertEqual((row["terms"], row["proved"]), (f"x0 + x{pair[0]} + x{pair[1]}", 1))
        self.assert_close(row["objective"], least)
        self.assertEqual(row["bound"], row["objective"])

    def test_the_model_of_all_terms_is_ridge(self):
        for response in ("lpsa", "svi"):
            data = (PROSTATE, "-y", response, "--drop", "train", "--keep", "age")
            job = ("subset", *data, "--shrink", 0.3, "--min-size", 8)
            shrunken, ridge = self.estimates(*job), self.estimates("ridge", *data, "--lambda", 0.3)
            self.assertEqual(shrunken.keys(), ridge.keys())
            for term, estimate in ridge.items():
                self.assert_close(shrunken[term], estimate, 1e-5)
            (row,) = self.table("models", *job)
            (wanted,) = self.table("path", "ridge", *data, "--lambda", 0.3)
            for name in ("loss", "df", "bic", "cv"):
                self.assert_close(row[name], wanted[name], 1e-5)

    def test_a_list_is_tuned_with_the_size(self):
        rows = self.table("models", *SUBSET, "--shrink", "0.1,0,1,0.1", "--max-size", 4)
        self.assertEqual(
            [(row["size"], row["lambda"]) for row in rows],
            list(itertools.product(range(5), (1, 0.1, 0))),
        )
        for first, value in enumerate((1, 0.1, 0)):
            alone = self.table("models", *SUBSET, "--shrink", value, "--max-size", 4, "--cv", 10)
            for row, wanted in zip(rows[first::3], alone, strict=True):
                self.assertEqual(row["terms"], wanted["terms"])
                self.assert_close(row["cv"], wanted["cv"])
        self.assertEqual(min(rows, key=lambda row: row["cv"])["chosen"], 1)

    def test_a_result_predicts_and_reports_and_has_no_p_values(self):
        self.ockham(*SUBSET, "--shrink", "auto", "-o", "run.h5")
        summary = self.summary("show", "run.h5")
        models = self.table("models", "show", "run.h5")
        y = numpy.genfromtxt(PROSTATE, delimiter=",", names=True)["lpsa"]
        for size in (summary["size"], 2):
            shown = self.ockham("predict", "run.h5", PROSTATE, "--model", int(size)).stdout
            predictions = [row["prediction"] for row in parse_table(shown)]
            (row,) = [m for m in models if (m["size"], m["lambda"]) == (size, summary["lambda"])]
            self.assert_close(((y - predictions) ** 2).sum(), row["loss"])
        for row in self.table("coefficients", "show", "run.h5"):
            self.assertIsNone(row.get("p"))
        self.ockham("report", "run.h5", "-o", "run.html")
        page = (self.folder / "run.html").read_text()
        self.assertIn("Terms in the best model of each size", page)
        self.assertNotIn("Penalty λ", page)

    def test_studies_pass_it_on(self):
        data = (PROSTATE, "-y", "lpsa", "--drop", "train")
        methods = "subset,{method: subset, name: shrunken, shrink: 3}"
        rows = self.table("methods", "compare", *data, "--methods", methods)
        self.assertEqual([row["lambda"] for row in rows[:2]], [None, 3])
        self.assertGreater(rows[1]["cv"], rows[0]["cv"])
        job = ("stability", *data, "--method", "subset", "--shrink", 0.1, "--per-draw", 2)
        self.assert_close(sum(row["probability"] for row in self.table("inclusion", *job)), 2)

    def test_ranks_and_a_stop_leave_the_proof_alone(self):
        self.write_matrix(*draw_wide(100, 400, 5))
        job = ["subset", "data.csv", "-y", "y", "--shrink", 0.05, "--min-size", 4, "--max-size", 6]
        job += ["--criterion", "ebic", "--inference", "none", "--threads", 1]
        alone = self.table("models", *job)
        self.assertEqual([row["proved"] for row in alone], [1, 1, 1])
        job += ["--time-limit", 3600]
        run = self.enterContext(start([*job, "-o", "run.h5"], self.folder))
        self.addCleanup(kill, run)
        wait_for(lambda: run.poll() is not None or has_saved_work(self.folder / "run.h5"), "work")
        run.send_signal(signal.SIGINT)
        run.communicate(timeout=120)
        self.assert_same_table(self.table("models", *job, "-o", "run.h5", ranks=2), alone)

    def test_bounds_without_shrinkage_past_a_thousand_columns(self):
        people, variants = 2400, 1100
        write_genotypes(self.folder, people, variants)
        codes = numpy.fromfile(self.folder / "g.bed", numpy.uint8)[3:].reshape(variants, -1)
        calls = (codes[::200, :, None] >> numpy.arange(0, 8, 2) & 3).reshape(-1, people)
        y = numpy.array([2, 1, 1, 0])[calls].sum(axis=0)
        y = y + numpy.random.default_rng(1).normal(size=people)
        self.write_columns("pheno.csv", {"IID": [f"p{i}" for i in range(people)], "y": y})
        job = "subset g.bed --pheno pheno.csv -y y --min-size 6 --max-size 6 --inference none"
        (row,) = self.table("models", *job.split())
        self.assertEqual(row["terms"], " + ".join(f"v{v}" for v in range(0, variants, 200)))
        self.assertEqual(row["proved"], 1)

    def test_the_smallest_size(self):
        every = self.table("models", *SUBSET, "--cv", 10)
        rows = self.table("models", *SUBSET, "--min-size", 5, "--cv", 10)
        self.assertEqual([row["terms"] for row in rows], [row["terms"] for row in every[5:]])
        for row, wanted in zip(rows, every[5:], strict=True):
            self.assert_close(row["cv"], wanted["cv"])
        (best,) = self.table("models", *SUBSET, "--min-size", 5, "--only-best")
        self.assertEqual(best["terms"], min(every[5:], key=lambda row: row["bic"])["terms"])

    def test_refusals(self):
        for words, message in [
            ("--shrink -1", "--shrink takes"),
            ("--shrink auto,1", "auto alone"),
            ("--shrink 1 --nested", "exclude each other"),
            ("--shrink 1 --inclusion", "exclude each other"),
            ("--min-size 9", "8 candidate columns"),
            ("--min-size 3 --max-size 2", "more than --max-size"),
            ("--shrink 1 --keep age,svi --max-size 1", "kept terms"),
        ]:
            self.refused(message, *SUBSET, *words.split(), status=2)
        counts = ("subset", PROSTATE, "-y", "gleason", "--shrink", 1)
        self.refused("Poisson", *counts, "--family", "negbin", status=2)
        self.write_columns(
            "data.csv", {"y": [0, 0, 1, 1] * 5, "a": [0, 0, 1, 1] * 5, "b": range(20)}
        )
        self.refused("separate", "subset", "data.csv", "-y", "y", "--keep", "a", "--shrink", 1)
