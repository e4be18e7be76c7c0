"""Screens of many responses, of factors, and of rare variants with few cases."""

import math

import h5py
import numpy as np
from genotypes import as_numbers, draw_calls, wald_test, write_pheno, write_plink
from harness import Case

ROWS, VARIANTS = 120, 30


class ManyResponses(Case):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(1)
        calls = draw_calls(self.random, ROWS, VARIANTS, 0.02)
        self.x, self.age = as_numbers(calls), self.random.normal(size=ROWS)
        write_plink(self, calls)
        write_pheno(self, {"age": self.age}, name="covar.txt")
        a, b, c = self.random.normal(size=(3, ROWS)) + np.nan_to_num(self.x[:, :3].T)
        b[::7] = np.nan
        self.y = {"a": a, "b": b, "case": 1.0 + (c > 1)}
        write_pheno(self, self.y, order=self.random.permutation(ROWS))
        self.job = ["screen", "g.bed", "--covar", "covar.txt"]

    def write_expression(self, count):
        y = self.random.normal(size=(ROWS, count))
        y[:, :VARIANTS] += np.nan_to_num(self.x) * np.linspace(0, 1.5, VARIANTS)
        write_pheno(self, {f"g{m}": y[:, m] for m in range(count)}, name="y.txt")
        return y

    def test_each_response_has_its_own_family_and_rows(self):
        job = [*self.job, "--pheno", "pheno.txt", "-y", "a,b,case"]
        tests = self.table("tests", *job)
        names = [(name, f"v{j}") for name in self.y for j in range(VARIANTS)]
        self.assertEqual([(row["response"], row["term"]) for row in tests], names)
        for row in tests:
            x, y = self.x[:, int(row["term"][1:])], self.y[row["response"]]
            n, slope, se = wald_test(x, y - 1, [self.age], logistic=row["response"] == "case")
            self.assertEqual(row["n"], n)
            self.assert_close(row["estimate"], slope, 1e-6, 1e-6 * se)
            self.assert_close(row["se"], se, 1e-6)
            self.assert_close(row["adjusted"], min(1, len(tests) * row["p"]))
            copies = np.nansum(x[~np.isnan(y)])
            self.assert_close(row["frequency"], copies / (2 * n))
            self.assertEqual(row["minor_count"], min(copies, 2 * n - copies))
        self.assertEqual(self.table("tests", *self.job, "--responses", "pheno.txt", ranks=2), tests)
        self.assertEqual(
            [(row["family"], row["n"]) for row in self.table("responses", *job)],
            [("gaussian", ROWS), ("gaussian", ROWS - 18), ("binomial", ROWS)],
        )

    def test_reporting_less_changes_no_test(self):
        self.write_expression(100)
        job = [*self.job, "--responses", "y.txt", "--correction", "bh"]
        tests, few = self.table("tests", *job), [*job, "--report-below", 0.01]
        self.assertGreater(sum(row["significant"] for row in tests), 10)
        small = [row for row in tests if row["p"] <= 0.01]
        for got, wanted in zip(self.table("tests", *few, "-o", "r.h5"), small, strict=True):
            if not wanted["significant"]:  # the tests left out could have lowered it
                self.assertGreaterEqual(got["adjusted"], wanted["adjusted"] * (1 - 1e-9))
                got["adjusted"] = wanted["adjusted"]
            self.assert_same_table([got], [wanted])
        whole, part = self.summary(*job), self.summary(*few)
        self.assertEqual((part["tests"], part["significant"]), (3000, whole["significant"]))
        self.assert_close(part["lambda_gc"], whole["lambda_gc"], 0.01)
        median = np.median([row["p"] for row in tests])
        self.assert_close(math.erfc(math.sqrt(whole["lambda_gc"] * 0.4549364231 / 2)), median, 1e-5)
        self.ockham("report", "r.h5", "-o", "r.html")
        self.assertIn("Manhattan", (self.folder / "r.html").read_text())
        self.assertEqual(self.table("tests", *job, "--report-below", 1e-200), [])

    def test_a_matrix_gives_what_its_table_does(self):
        y = self.write_expression(40)
        with h5py.File(self.folder / "y.h5", "w") as file:
            file["X"], file["IID"] = y[::-1].T, [f"s{i}" for i in range(ROWS)][::-1]
            file["names"] = [f"g{m}" for m in range(40)]
        table, matrix = ([*self.job, "--responses", name] for name in ("y.txt", "y.h5"))
        self.assertEqual(self.table("tests", *matrix), self.table("tests", *table))
        chosen = self.table("responses", *matrix, "-y", "g3-g5,g39")
        self.assertEqual([row["response"] for row in chosen], ["g3", "g4", "g5", "g39"])

    def test_a_cis_window_chooses_the_pairs(self):
        self.write_expression(30)
        spans = {f"g{m}": (1 + m % 4, 100 + m, 102 + m) for m in range(29)}
        lines = [f"{name} chr{c} {start} {end}\n" for name, (c, start, end) in spans.items()]
        self.write("genes.txt", "gene chr start end\n" + "".join(lines))
        job = [*self.job, "--responses", "y.txt", "--correction", "none"]
        wanted = [
            row
            for row in self.table("tests", *job)
            for c, start, end in [spans.get(row["response"], (0, 0, 0))]
            if row["chromosome"] == c and start - 5 <= row["position"] <= end + 5
        ]
        job += ["--response-positions", "genes.txt", "--cis", 5]
        self.assert_same_table(self.table("tests", *job), wanted)
        self.assertIn("not tested: 8 of 30", self.ockham(*job).stderr)

    def test_positions_are_found_by_their_header(self):
        self.write_expression(30)
        job = [*self.job, "--responses", "y.txt", "--response-positions", "genes.txt", "--cis", 5]

        def tests(*lines):
            self.write("genes.txt", "".join(line.replace(" ", "\t") + "\n" for line in lines))
            return self.table("tests", *job)

        span = tests("gene chr start end", "g1 1 110 119")
        self.assertEqual(tests("#Chr start end pid gid strand", "1 109 119 g1 G +"), span)
        self.assertEqual(tests("gene chr strand start end", "g1 1 - 110 119"), span)
        point = tests("gene chr tss", "g1 1 110")
        self.assertEqual(tests("gene chr tss direction", "g1 1 110 +"), point)
        self.assertEqual(tests("gene chr tss strand", "g1 1 110 -1"), point)
        for cause, text in {
            "not a number": "gene chr from to\ng1 1 110 119\ng2 1 110 x\n",
            "BED": "chr pos gene\n1 110 g1\n",
            "no header": "chr1 109 119 g1\nchr1 109 119 g2\n",
        }.items():
            self.write("genes.txt", text)
            self.refused(cause, *job)

    def test_responses_in_a_table_are_not_predictors(self):
        ids = [f"s{i}" for i in range(ROWS)]
        columns = {f"v{j}": self.x[:, j] for j in range(4)}
        self.write_columns("all.csv", {**self.y, **columns, "flat": [3] * ROWS})
        tests = self.table("tests", "screen", "all.csv", "-y", "a,b,flat,case")
        self.assertEqual([row["term"] for row in tests], [*columns] * 3)
        self.write_columns("x.csv", {"IID": ids, **columns})
        self.assertEqual(self.table("tests", "screen", "x.csv", "--responses", "pheno.txt"), tests)
        self.write_columns("x.csv", columns)
        self.write_columns("y.csv", self.y)
        self.assertEqual(self.table("tests", "screen", "x.csv", "--responses", "y.csv"), tests)

    def test_mistakes_are_named(self):
        job = [*self.job, "--pheno", "pheno.txt", "-y"]
        self.refused('"c"', *job, "a,c", status=2)
        self.refused("twice", *job, "a,a", status=2)
        self.refused("both a response", *job, "a,b", "--keep", "b", status=2)
        self.refused("single response", *job, "a,b", "--offset", "age", status=2)
        self.refused("without --response-positions", *job, "a,b", "--cis", 5, status=2)
        self.write_columns("y.csv", self.y)
        self.refused("no IDs", *self.job, "--responses", "y.csv")
        write_pheno(self, {"y": self.y["a"], "status": np.arange(ROWS) % 3}, name="y.txt")
        self.refused("ambiguous", *self.job, "--responses", "y.txt")

    def test_gwas_ssf_has_the_tested_variants(self):
        self.write(
            "g.bim", "".join(f"{'X' if j else 'chr2'} v{j} 0 9 A C\n" for j in range(VARIANTS))
        )
        job = [*self.job, "--pheno", "pheno.txt", "-y", "a"]
        names = [
            "position",
            "allele",
            "other_allele",
            "estimate",
            "se",
            "frequency",
            "p",
            "n",
            "term",
        ]
        wanted = [
            [23 if j else 2, *map(row.get, names)]
            for j, row in enumerate(self.table("tests", *job))
        ]
        rows = self.table("gwas_ssf", *job)
        self.assertEqual([list(row.values()) for row in rows], wanted)
        self.assertEqual(
            " ".join(list(rows[0])[:8]),
            "chromosome base_pair_location effect_allele other_allele beta standard_error "
            "effect_allele_frequency p_value",
        )


class Terms(Case):
    """The values are R's, from drop1 and summary."""

    def setUp(self):
        super().setUp()
        i = np.arange(90)
        site, age = np.array([*"abc"])[i * i % 7 % 3], np.round(np.sin(i), 3)
        y = np.round(np.cos(i * i) + age + (site == "b"), 3)
        columns = {"site": site, "age": age, "x": np.round(np.cos(i * 2.3), 3), "t": 1 + i % 4}
        columns |= {"y": y, "case": 1 * (y > 0.4), "count": np.floor(np.exp(1.5 * y) + i % 5 * 2)}
        self.job = [self.write_columns("d.csv", columns), "-x", "site,x", "--keep", "age"]

    def screen(self, *options):
        return {row["term"]: row for row in self.table("tests", "screen", *self.job, *options)}

    def test_a_factor_is_tested_whole_and_its_dummies_are_those_of_fit(self):
        for options, p in ((["-y", "y"], 1.9893427e-09), (["-y", "case"], 0.00048452388)):
            tests = self.screen(*options)
            self.assertEqual(list(tests), ["site", "siteb", "sitec", "x"])
            self.assertEqual(tests["site"]["df"], 2)
            self.assert_close(tests["site"]["p"], p, 1e-6)
            self.assert_close(tests["site"]["adjusted"], 2 * p, 1e-6)
            for row in self.table("coefficients", "fit", *self.job, *options, "--drop", "x"):
                for key in ("estimate", "se", "p") if "site" in row["term"] else ():
                    self.assert_close(tests[row["term"]][key], row[key], 1e-6)
            self.assertIsNone(tests["siteb"]["adjusted"])

    def test_sandwich_errors_are_those_of_fit(self):
        for options in (
            ["-y", "y", "--robust"],
            ["-y", "y", "--cluster", "t"],
            ["-y", "case", "--cluster", "t"],
        ):
            tests, alone = self.screen(*options), ["fit", *self.job, *options, "--drop", "x"]
            rows = {row["term"]: row for row in self.table("coefficients", *alone)}
            rows |= {row["term"]: row for row in self.table("terms", *alone)}
            self.assert_close(tests["siteb"]["se"], rows["siteb"]["se"], 1e-6)
            for name in ("site", "siteb", "sitec"):
                self.assert_close(tests[name]["p"], rows[name]["p"], 1e-5)

    def test_other_families(self):
        counts = ["-y", "count", "--exposure", "t"]
        cases = (
            (counts, 0.7339112),
            ([*counts, "--dispersion", "fixed"], 0.17066475),
            ([*counts, "--family", "negbin"], 0.3660549),
            (["-y", "count", "--status", "case"], 0.49203709),
            (["-y", "case", "--offset", "t", "--statistic", "wald"], 0.014902755),
            (["-y", "t", "--family", "multinomial"], 0.98463497),
        )
        for options, p in cases:
            self.assert_close(self.screen(*options)["x"]["p"], p, 1e-4)


class RareVariants(Case):
    def test_null_traits_with_few_cases_seldom_have_a_hit(self):
        random = np.random.default_rng(2)
        rows, traits = 3000, 40
        write_plink(self, random.binomial(2, np.geomspace(5e-4, 1e-2, 150), (rows, 150)))
        write_pheno(self, {f"t{m}": 1 + (random.random(rows) < 0.01) for m in range(traits)})
        job = ["screen", "g.bed", "--responses", "pheno.txt", "--report-below", 0.05 / 150]
        self.assertLessEqual(len({row["response"] for row in self.table("tests", *job)}), 4)
        by_wald = self.table("tests", *job, "-y", "t0-t19", "--statistic", "wald")
        self.assertGreater(len({row["response"] for row in by_wald}), 4)

    def test_a_batch_without_cases_is_left_out(self):
        random = np.random.default_rng(3)
        calls, batch = draw_calls(random, 400, 5), 1 * (np.arange(400) < 40)
        y = (random.random(400) < 0.2) * (1 - batch)
        write_pheno(self, {"y": y, "batch": batch})
        job = ["screen", write_plink(self, calls), "--pheno", "pheno.txt", "-y", "y"]
        for row, x in zip(self.table("tests", *job, "--keep", "batch"), calls.T, strict=True):
            n, slope, _ = wald_test(1.0 * x[40:], y[40:], logistic=True)
            self.assertEqual((row["n"], row["firth"]), (n, 0))
            self.assert_close(row["estimate"], slope, 1e-6)
