"""The functions give the program's tables, and its files."""

import contextlib
import inspect
import io
import pickle
import re

import h5py
import numpy as np
import ockham
import pandas as pd
import scipy.sparse
from ockham._tables import description, known_options
from support import PROSTATE, ROOT, Case, draw, least_squares


def responses(signal):
    """By family."""
    rng = np.random.default_rng(2)
    noisy = signal / 2 + rng.logistic(size=len(signal))
    return {
        "gaussian": signal,
        "binomial": np.where(noisy > 0, "up", "down"),
        "poisson": rng.poisson(np.exp(signal / 4)),
        "negbin": rng.negative_binomial(2, 1 / (1 + np.exp(signal / 4))),
        "multinomial": np.array(["a", "b", "c"])[np.digitize(noisy, [-1, 1])],
        "cox": rng.exponential(np.exp(-signal / 4)),
    }


class Commands(Case):
    def test_every_command_has_a_function(self):
        commands = set(description().columns("commands")["name"])
        self.assertEqual(commands - set(ockham.__all__), {"sbatch"})  # it belongs on the cluster
        self.assertIn("max_size", inspect.signature(ockham.subset).parameters)
        self.assertIn("lambda_:", ockham.lasso.__doc__)
        self.assertNotIn(
            "--",
            "".join(ockham.options()["help"].str.replace(r"(Slurm's|plink2) --", "", regex=True)),
        )

    def test_every_command_and_family(self):
        X, signal = draw(columns=3)
        frame = pd.DataFrame(X, columns=list("abc")).assign(g=["u", "v", "w"] * 40)
        frame.loc[5, "b"] = np.nan
        quicker = {"cv": 3, "lambda_count": 8, "halves": 4}
        for family in known_options()["family"].choices.split(",")[1:]:
            data, options = frame.assign(y=responses(signal)[family]), {"family": family}
            if family == "cox":
                data["d"], options["status"] = np.arange(120) % 4 > 0, "d"
            data.to_csv(self.folder / "data.csv", index=False)
            for command in known_options()["response"].commands.split(","):
                with self.subTest(family=family, command=command):
                    given = options | {
                        k: v for k, v in quicker.items() if known_options()[k].applies_to(command)
                    }
                    self.compare(command, data, given)

    def compare(self, command, data, options):
        words = [f"--{known_options()[key].name}={value}" for key, value in options.items()]
        run = self.program(
            command, "data.csv", "-y", "y", "-o", "r.h5", "--overwrite", *words, check=False
        )
        solve = getattr(ockham, command)
        if run.returncode:
            self.assertNotIn(options["family"], ("gaussian", "binomial"), run.stderr)
            return self.assertRaises(ockham.OckhamError, solve, data, "y", **options)
        result = solve(data, "y", threads=1, **options)
        # The df of a multinomial ridge fit, and so its criteria, carry rounding of about 1e-5.
        is_coarse = options["family"] == "multinomial" and command in ("ridge", "compare")
        stored = ockham.load(self.folder / "r.h5")
        self.assert_same_tables(result, stored, atol=1e-4 if is_coarse else 1e-9)
        if command in ("fit", "lasso"):
            expected = self.printed_table("predict", "r.h5", "data.csv")
            found = ockham.predict(result, data).fillna(np.nan)
            pd.testing.assert_frame_equal(found, expected, check_dtype=False)

    def test_simulate(self):
        self.program(
            "simulate", "--n=30,40", "--p=6", "--replicates=3", "--methods=subset", "-o", "r.h5"
        )
        result = ockham.simulate(n=[30, 40], p=6, replicates=3, methods=["subset"])
        self.assert_same_tables(result, ockham.load(self.folder / "r.h5"))

    def test_several_responses(self):
        X, y = draw()
        both = ockham.screen(X, np.column_stack([y, -y])).tables["tests"]
        named = pd.DataFrame({"1,5-a": y, "b": np.minimum(y, -9 * (y < 0))}, index=y.astype(str))
        self.assertEqual(list(ockham.screen(X, named).tables["responses"]["n"]), [120, 120])
        alone = ockham.screen(X, y).tables["tests"]
        np.testing.assert_allclose(both[both["response"] == "y2"]["estimate"], -alone["estimate"])


class Files(Case):
    def test_results_are_saved_loaded_and_pickled(self):
        frame = pd.read_csv(PROSTATE)
        fit = ockham.subset(frame, "lpsa", train="train")
        path = self.folder / "r.h5"
        fit.save(path)
        with h5py.File(path) as file:
            np.testing.assert_equal(
                file["tables/models/loss"][:], fit.tables["models"]["loss"].values
            )
        for copy in (ockham.load(path), pickle.loads(pickle.dumps(fit))):
            self.assert_same_tables(copy, fit)
            np.testing.assert_equal(copy.predict(frame), fit.predict(PROSTATE))
        with self.assertRaisesRegex(ockham.OckhamError, "overwrite=True"):
            ockham.fit(frame, "lpsa").save(path)
        self.assertEqual(ockham.show(path).rstrip(), repr(fit))
        self.assertEqual(ockham.report(fit), self.program("report", path).stdout)

    def test_older_result_files_load(self):
        paths = [p for p in (ROOT / "tests/formats").rglob("*.h5") if "input" not in p.stem]
        self.assertTrue(paths)
        for path in paths:
            with h5py.File(path) as file:
                self.assertEqual(set(ockham.load(path).tables), set(file["tables"]), path)

    def test_a_matrix_that_h5py_has_open(self):
        X, y = draw()
        path, pheno = self.folder / "x.h5", self.folder / "y.csv"
        pd.DataFrame({"y": y}).to_csv(pheno, index=False)
        with h5py.File(path, "w") as file:
            file["x"] = X
        for mode in ("r", "r+"):
            with h5py.File(path, mode):
                fit = ockham.fit(path, "y", pheno=pheno)
            np.testing.assert_allclose(fit.coef, ockham.fit(X, y).coef)

    def test_users_text_stays_text_in_a_notebook(self):
        X, y = draw()
        page = ockham.fit({"<b>": X[:, 0]}, y)._repr_html_()
        self.assertIn("&lt;b&gt;", page)
        self.assertNotIn("<b>", page)

    def repeat(self, command, *arguments, **options):
        job = self.folder / "job.yaml"
        ockham.write_job(job, command, *arguments, overwrite=True, **options)
        self.program("run", job, "--overwrite")
        return command(*arguments, **options), ockham.load(self.folder / "job.h5")

    def test_a_job_file_repeats_the_call(self):
        X, y = draw()
        self.assert_same_tables(*self.repeat(ockham.step, PROSTATE, "lpsa", drop=["train"]))
        options = {"test": (X[:9], y[:9]), "penalty_factors": [0, 1, 2, 1], "lambda_": [0.5, 0.1]}
        self.assert_same_tables(*self.repeat(ockham.lasso, X, y, **options))
        sparse = scipy.sparse.csr_matrix(X * (X > 0))
        self.assert_same_tables(*self.repeat(ockham.lasso, sparse, y, test=(sparse[:9], y[:9])))
        with self.assertRaisesRegex(ockham.OckhamError, "exists"):
            ockham.write_job(self.folder / "job.yaml", "fit", X, y)

    def test_a_job_file_has_none_of_plinks_codes(self):
        X, y = draw()
        sparse = scipy.sparse.csr_matrix(X * (X > 0))
        nines = np.where(y > 1, -9, y)
        options = {"offset": nines[::-1], "test": (sparse, nines, {"offset": nines[::-1]})}
        self.assert_same_tables(*self.repeat(ockham.fit, sparse, nines, **options))
        for response in (np.digitize(y, [-1, 1]), np.where(y > 0, "SOME", "NONE")):
            self.assert_same_tables(*self.repeat(ockham.fit, sparse, response))

    def test_a_job_file_keeps_baselines_and_the_event(self):
        X, y = draw()
        frame = pd.DataFrame(
            {
                'x, "1"': X[:, 0],
                "dose": pd.Categorical([1, 2, 3] * 40, categories=[0, 3, 1, 2]),
                "smokes": pd.Categorical(np.where(X[:, 1] > 0, "yes", "no"), ["yes", "no"]),
                "y": pd.Categorical(np.where(y > 0, "a", "b"), ["b", "a"]),
            }
        )
        for response in ("y", "y ~ ."):
            direct, repeated = self.repeat(ockham.fit, frame, response)
            pd.testing.assert_series_equal(direct.coef, repeated.coef)
        with self.assertRaisesRegex(ockham.OckhamError, '"NA"'):
            self.repeat(ockham.fit, frame.assign(dose=["EU", "NA"] * 60), "y")

    def test_a_job_file_keeps_numerals_as_they_were(self):
        X, y = draw()
        years = pd.DataFrame(np.column_stack([X, y]), columns=[2, 0, 1, -1, 3])
        self.assert_same_tables(*self.repeat(ockham.fit, years, 3))
        self.assert_same_tables(*self.repeat(ockham.screen, X, years[[3, 1]] ** 2))
        codes = pd.DataFrame({"x": X[:, 0], "code": ["01", "9", "10"] * 40})
        for frame, options in [(codes, {}), (codes.replace("9", "?"), {"na_values": "?"})]:
            direct, repeated = self.repeat(ockham.fit, frame, y, **options)
            np.testing.assert_allclose(repeated.predict(frame), direct.predict(frame))

    def test_a_design_comes_from_memory(self):
        X, _ = draw()
        for design in (X, scipy.sparse.csc_matrix(X), pd.DataFrame(X).assign(g=list("uvw") * 40)):
            self.assert_same_tables(
                *self.repeat(ockham.simulate, design=design, replicates=2, methods="fit")
            )

    def test_the_tables_beside_genotypes_come_from_memory(self):
        X, y = draw()
        calls = (X > 0).astype(int) + (X > 1)
        head = ["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *map(str, range(120))]
        lines = [head] + [
            [1, 1000 * j + 1, f"rs{j}", "A", "C", *"...", "GT", *np.array(["0/0", "0/1", "1/1"])[g]]
            for j, g in enumerate(calls.T)
        ]
        vcf = self.folder / "g.vcf"
        body = "".join("\t".join(map(str, line)) + "\n" for line in lines)
        vcf.write_text("##fileformat=VCFv4.2\n" + body)
        pheno = pd.DataFrame({"IID": range(120), "y": y})[::-1]
        covar = pd.DataFrame({"g": pd.Categorical([2, 1] * 60, [2, 1])}, index=head[1:])
        expected = [least_squares(np.column_stack([g, [0, 1] * 60]), y)[1] for g in calls.T]
        places = pd.DataFrame({"chromosome": [1], "start": [1]}, index=["y"])
        for count, options in [
            (4, {"y": "y", "pheno": pheno}),
            (2, {"responses": pheno, "response_positions": places, "cis": 1500}),
        ]:
            for result in self.repeat(ockham.screen, vcf, covar=covar, **options):
                np.testing.assert_allclose(result.tables["tests"]["estimate"], expected[:count])
        fit = ockham.fit(vcf, "y", pheno=pheno, test=vcf, test_pheno=pheno.assign(y=y[::-1] + 1))
        np.testing.assert_allclose(fit.summary["test_error"], fit.summary["loss"] / 120 + 1)

    def test_the_manuals_examples_run(self):
        page = (ROOT / "docs/python.md").read_text().replace("jobs/prostate.csv", str(PROSTATE))
        code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
        with contextlib.chdir(self.folder), contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, {})
        self.assertIn("lcavol", printed.getvalue())
        self.program("run", "best.yaml")

    def test_run(self):
        job = ROOT / "jobs/prostate-subset.yaml"
        self.program("run", job, "--max-size=2", "-o", "r.h5")
        self.assert_same_tables(ockham.run(job, max_size=2), ockham.load(self.folder / "r.h5"))
