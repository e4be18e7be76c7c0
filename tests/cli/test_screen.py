"""The screen command on tables and genotypes, and --screen-top."""

import math

import h5py
import numpy as np
from genotypes import MISSING, as_numbers, draw_calls, wald_test, write_pheno, write_plink
from harness import PROSTATE, Case

WALD = ("--statistic", "wald")


class Screening(Case):
    def assert_test(self, row, expected, relative=1e-9):
        self.assertEqual(row["n"], expected[0], row["term"])
        self.assert_close(row["estimate"], expected[1], relative, relative * expected[2])
        self.assert_close(row["se"], expected[2], relative)


class Tables(Screening):
    def test_riboflavin_matches_r(self):
        job = ["screen", self.public_data("riboflavin.csv.gz"), "-y", "y"]
        top = min(self.table("tests", *job), key=lambda row: row["p"])
        self.assertEqual(top["term"], "XHLA_at")
        self.assert_close(top["statistic"], 7.091886, 1e-7)
        self.assert_close(top["p"], 9.06371e-10, 1e-6)
        for correction, hits in {
            "none": 771,
            "bonferroni": 53,
            "holm": 53,
            "bh": 255,
            "by": 103,
        }.items():
            summary = self.summary(*job, "--correction", correction)
            self.assertEqual(summary["significant"], hits, correction)
        self.assert_close(summary["expected_by_chance"], 204.4)

    def test_weights_factors_and_own_rows(self):
        random = np.random.default_rng(1)
        x, weights = random.normal(size=(150, 5)), random.integers(1, 4, 150)
        site, age = random.choice(["a", "b", "c"], 150), random.normal(size=150)
        signal = x[:, 0] + age + random.normal(size=150)
        x[random.random(x.shape) < 0.1] = np.nan
        age[:3] = np.nan
        for logistic in (False, True):
            y = 1.0 * (signal > 0) if logistic else signal
            data = self.write_matrix(y, x, site=site, age=age, w=weights)
            tests = self.table(
                "tests", "screen", data, "-y", "y", "--keep", "site,age", "--weights", "w"
            )
            self.assertEqual([row["term"] for row in tests], [f"x{j}" for j in range(5)])
            for row, column in zip(tests, x.T, strict=True):
                expected = wald_test(column, y, [site == "b", site == "c", age], weights, logistic)
                self.assert_test(row, expected, 2e-7 if logistic else 1e-10)
                self.assert_close(row["adjusted"], min(1, 5 * row["p"]))

    def test_tiny_p_values_keep_their_logarithm(self):
        x = np.tile([1, 1, -1, -1], 2501)[:10002].astype(float)
        x -= x.mean()
        noise = np.tile([1.0, -1.0], 5001)
        y = 0.5 * x / np.linalg.norm(x) + noise / np.linalg.norm(noise)
        job = ["screen", self.write_matrix(y, x[:, None]), "-y", "y"]
        (row,) = self.table("tests", *job)
        self.assert_close(row["statistic"], 50)
        self.assert_close(row["minus_log10_p"], 486.2988, 1e-6)
        self.assertIn("486.299", self.ockham(*job).stdout)

    def test_the_summary_says_what_chance_would_give(self):
        text = self.ockham("screen", PROSTATE, "-y", "lpsa", "--train", "train").stdout
        self.assertIn("of 8 tests have p <= 0.05, where chance alone would give about 0.40", text)
        self.assertLess(text.index("lcavol"), text.index("gleason"))

    def test_a_separated_term_gets_the_estimates_of_fit_in_every_family(self):
        random = np.random.default_rng(5)
        age, time = random.normal(size=80), random.exponential(size=80)
        rare = np.arange(80) < 6
        event = ~rare & (random.random(80) < 0.7)
        site = np.where(rare, "c", random.choice(["a", "b"], 80))
        columns = dict(age=age, time=time, event=1 * event, rare=1 * rare, site=site)
        data = self.write_columns("d.csv", columns)
        for response in [("time", "--status", "event"), ("event", "--family", "poisson")]:
            for term in ("rare", "site"):
                job = (data, "-y", *response, "--keep", "age", "-x", term)
                test = self.table("tests", "screen", *job)[-1]
                fitted = {row["term"]: row for row in self.table("coefficients", "fit", *job)}
                self.assertEqual(test.get("firth"), 1)
                for field in ("estimate", "se", "p"):
                    self.assert_close(test[field], fitted[test["term"]][field], 1e-5)

    def test_separated_classes_get_the_limit_of_the_likelihood_ratio(self):
        counts = np.array([[10, 12, 9], [7, 4, 0]])
        x, y = (np.repeat(index.ravel(), counts.ravel()) for index in np.indices(counts.shape))
        data = self.write_columns("d.csv", dict(x=x, y=np.array(["a", "b", "c"])[y]))
        (test,) = self.table("tests", "screen", data, "-y", "y")
        expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
        g = 2 * np.sum(counts * np.log(np.maximum(counts, 1) / expected))
        self.assert_close(test["p"], math.exp(-g / 2), 1e-6)
        self.assertNotIn("firth", test)

    def test_nothing_to_test_is_refused(self):
        job = ["screen", PROSTATE, "-y", "lpsa", "-x", "age", "--keep", "age"]
        self.refused("no column to test", *job, status=2)


class Genotypes(Screening):
    def write_public_pheno(self):
        lines = []
        for i in range(200):
            age, pc = 40 + (i * 37) % 29, round(math.sin(i * 1.7), 4)
            y = round(0.03 * age + pc + math.cos(i * i * 0.61), 4) if i % 31 else -9
            case = 1 + (math.sin(i * i * 0.37) + 0.5 * pc > 0.3)
            if i % 23 != 5:
                lines.insert(0, f"fam_{i + 1} ind_{i + 1} {y} {case} {age} {pc}\n")
        return self.write("pheno.txt", "#FID IID y case age pc\n" + "".join(lines))

    def test_public_genotypes_match_r_and_plink2(self):
        """Rows from R's lm and glm, the sum of all 500 squared statistics, and plink2's snp_2."""
        expected = {
            "y": (
                {
                    "snp_1": (175, -0.0864424209832, 0.251756631463, 0.731751620446),
                    "snp_369": (179, -0.1940431631462, 0.077024192259, 0.012656442052),
                    "snp_500": (183, 0.0090000321788, 0.079869655965, 0.910407358954),
                },
                303.703998119,
                (-0.253177, 0.800430),
            ),
            "case": (
                {
                    "snp_1": (182, 0.19026376319, 0.74710088360, 0.7989784219544),
                    "snp_372": (173, 0.74498816021, 0.24790564635, 0.0026546924343),
                    "snp_500": (190, 0.41653561418, 0.23797709671, 0.0800634434171),
                },
                606.497528901,
                (1.035160, 0.300595),
            ),
        }
        job = ["screen", self.public_data("genotypes.bed"), "--pheno", self.write_public_pheno()]
        for response, (rows, squares, plink) in expected.items():
            table = self.table("tests", *job, "-y", response, "--keep", "age,pc", *WALD)
            tests = {row["term"]: row for row in table}
            relative = 1e-9 if response == "y" else 1e-7
            for term, row in rows.items():
                self.assert_test(tests[term], row, relative)
                self.assert_close(tests[term]["p"], row[3], 10 * relative)
            self.assert_close(sum(row["statistic"] ** 2 for row in table), squares, relative)
            self.assert_close(tests["snp_2"]["statistic"], plink[0], 1e-5)
            self.assert_close(tests["snp_2"]["p"], plink[1], 1e-5)
            self.assertEqual((tests["snp_2"]["allele"], tests["snp_369"]["allele"]), ("T", "C"))

    def test_any_sample_count_with_missing_and_monomorphic_variants(self):
        for rows in (201, 202, 203, 204):
            random = np.random.default_rng(rows)
            calls, age = draw_calls(random, rows, 12, 0.05), random.normal(size=rows)
            calls[:, 9], calls[:, 10], calls[:, 11] = 0, MISSING, np.where(age > 0, 2, MISSING)
            logistic = rows % 2 == 0
            y = age + random.normal(size=rows)
            y = 1.0 * (y > 0) if logistic else y
            pheno = write_pheno(self, {"y": y + logistic, "age": age, "other": ["NA"] * rows})
            job = ["screen", write_plink(self, calls), "--pheno", pheno, "-y", "y", "--keep", "age"]
            tests = self.table("tests", *job)
            for j, row in enumerate(tests[:9]):
                expected = wald_test(as_numbers(calls[:, j]), y, [age], logistic=logistic)
                self.assert_test(row, expected, 2e-7 if logistic else 1e-10)
                self.assert_close(row["adjusted"], min(1, 9 * row["p"]))
                self.assertEqual(
                    [row[name] for name in ("chromosome", "position", "allele", "other_allele")],
                    [1 + j % 3, 100 + j, "A", "CT"],
                )
            self.assertEqual([(row["p"], row["significant"]) for row in tests[9:]], [(None, 0)] * 3)

    def test_a_separating_variant_gets_firths_fit(self):
        """With one binary column that is the odds ratio after adding 1/2 to each cell."""
        calls = np.array([[i < 5, i % 2] for i in range(60)]).astype(int)
        bed = write_plink(self, calls, [2 if i < 25 else 1 for i in range(60)])
        tests = self.table("tests", "screen", bed, "-y", "PHENO1")
        self.assertEqual([row["firth"] for row in tests], [1, 0])
        self.assert_close(tests[0]["estimate"], math.log(5.5 / 0.5 / (20.5 / 35.5)), 1e-7)

    def test_ranks_threads_and_the_stored_table_agree(self):
        random = np.random.default_rng(2)
        bed = write_plink(self, draw_calls(random, 101, 1500, 0.02), random.integers(1, 3, 101))
        job = ["screen", bed, "-y", "PHENO1", "--keep", "SEX", "--correction", "bh"]
        alone = self.table("tests", *job, "--threads", 1)
        self.assertEqual(self.table("tests", *job, "--threads", 2, "-o", "r.h5", ranks=3), alone)
        with h5py.File(self.folder / "r.h5") as stored:
            self.assertEqual(list(stored["tables/tests/p"]), [row["p"] for row in alone])

    def test_genotypes_need_no_recipe(self):
        random = np.random.default_rng(6)
        bed = write_plink(self, draw_calls(random, 90, 450, 0.02))
        pheno = write_pheno(
            self, dict(y=random.normal(size=90), site=random.choice(["a", "b"], 90))
        )
        job = ("screen", bed, "--pheno", pheno, "-y", "y", "--keep", "site,v140", "--drop", "v99")
        for options in [(), ("--factor", "v5"), ("--poly", "v70:2")]:
            words = (*job, *options, "--table", "tests")
            fast = self.ockham(*words, env={"OCKHAM_PLAIN": "none"})
            self.assertIn("fast path design.genotypes", fast.stderr)
            stored = ("-o", "r.h5", "--overwrite")  # this also builds the whole table
            plain = self.ockham(*words, *stored, env={"OCKHAM_PLAIN": "design.genotypes"})
            self.assertEqual(fast.stdout, plain.stdout)

    def test_a_changed_call_is_another_input(self):
        random = np.random.default_rng(3)
        calls, y = draw_calls(random, 40, 30), random.normal(size=40)
        job = ["screen", write_plink(self, calls, y), "-y", "PHENO1", "-o", "r.h5"]
        self.assertEqual(self.ockham(*job).stdout, self.ockham(*job).stdout)
        calls[17, 23] = (calls[17, 23] + 1) % 3
        write_plink(self, calls, y)
        self.refused("--overwrite", *job)


class ScreenTop(Screening):
    def test_tables_are_those_of_the_shortlist_alone(self):
        random = np.random.default_rng(3)
        x = random.normal(size=(80, 30)) * np.arange(1, 31)
        y = x[:, 19] / 20 + x[:, 24] / 25 + x[:, 29] / 30 + 0.3 * random.normal(size=80)
        data = self.write_columns("d.csv", {"y": y, **{f"x{j}": x[:, j] for j in range(30)}})
        for method in ["lasso", "ridge"]:
            job = (method, data, "-y", "y", "--criterion", "bic", "--lambda", "0.3,0.1")
            for table in ["path", "coefficients"]:
                screened = self.table(table, *job, "--screen-top", 3)
                alone = self.table(table, *job, "-x", "x19,x24,x29")
                for row in screened + alone:  # these count the candidates before screening
                    row.update(ric=None, ebic=None)
                self.assert_same_table(screened, alone, 1e-6, 1e-9)

    def test_noise_does_not_cross_validate_as_signal(self):
        """Screening once, outside the folds, would give about half the variance."""
        random = np.random.default_rng(4)
        y = random.normal(size=80)
        data = self.write_matrix(y, random.normal(size=(80, 1500)).round(3))
        for method in ("fit", "step", "subset", "ridge", "lasso"):
            summary = self.summary(method, data, "-y", "y", "--screen-top", 10, "--cv", 10)
            self.assertGreater(summary["cv"], 0.97 * y.var(), method)
            self.assertEqual(summary["p"], 1500)

    def test_the_method_sees_the_best_terms_and_the_kept_ones(self):
        job = [PROSTATE, "-y", "lpsa", "--train", "train", "--keep", "age"]
        tests = sorted(self.table("tests", "screen", *job), key=lambda row: row["p"])
        best = ",".join(row["term"] for row in tests[:3])
        for method in (["fit"], ["subset"], ["ridge", "--lambda", 0.1], ["lasso", "--lambda", 0.1]):
            screened = self.table("coefficients", *method, *job, "--screen-top", 3)
            named = self.table("coefficients", *method, *job, "--use", best)
            self.assertEqual([row["term"] for row in screened], [row["term"] for row in named])
            for got, wanted in zip(screened, named, strict=True):
                self.assert_close(got["estimate"], wanted["estimate"])

    def test_inclusion_sums_over_the_shortlist(self):
        job = ["subset", PROSTATE, "-y", "lpsa", "--train", "train", "--inclusion"]
        job += ["--prior", "uniform"]
        screened, named = [*job, "--screen-top", 4], [*job, "--use", "lcavol,lweight,svi,lcp"]
        self.assert_same_table(self.table("inclusion", *screened), self.table("inclusion", *named))
        key = "averaged_test_error"
        self.assert_close(self.summary(*screened)[key], self.summary(*named)[key])

    def test_packed_genotypes_give_the_models_of_their_table(self):
        random = np.random.default_rng(5)
        calls = draw_calls(random, 123, 60)
        y = calls[:, 7] - calls[:, 40] + random.normal(size=123)
        bed = write_plink(self, calls, y)
        columns = {f"v{j}": column for j, column in enumerate(calls.T)}
        table = self.write_columns("data.csv", {"PHENO1": y, **columns})
        for method in ("step", "lasso"):
            job = ["-y", "PHENO1", "--screen-top", 6, "--cv", 5]
            packed, dense = self.summary(method, bed, *job), self.summary(method, table, *job)
            for key in ("size", "loss", "cv"):
                self.assert_close(packed[key], dense[key], 1e-7)
        fields = ("allele", "other_allele", "chromosome", "position")
        intercept, *rows = self.table("coefficients", "fit", bed, *job)
        self.assertEqual(([intercept[name] for name in fields], len(rows)), ([None] * 4, 6))
        for row in rows:
            j = int(row["term"][1:])
            self.assertEqual([row[name] for name in fields], ["A", "CT", 1 + j % 3, 100 + j])
