"""Whole studies: several files, VCF, covariates, filters, and scoring a second cohort."""

import gzip

import numpy as np
from genotypes import MISSING, as_numbers, draw_calls, wald_test, write_pheno, write_plink
from harness import Case

ROWS = 60


class Study(Case):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(5)
        self.calls = draw_calls(self.random, ROWS, 8, 0.05)
        self.age = self.random.normal(size=ROWS)
        effects = np.array([3, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3])
        self.y = np.maximum(self.calls, 0) @ effects + self.age + self.random.normal(size=ROWS)
        write_plink(self, self.calls)
        write_pheno(self, {"y": self.y})
        write_pheno(self, {"age": self.age}, name="covar.txt")
        self.response = ["--pheno", "pheno.txt", "-y", "y"]

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        self.assertIn(old, text)
        self.write(name, text.replace(old, new))

    def assert_tests(self, x, *arguments, y=None, covariates=(), on_x=()):
        tests = self.table("tests", "screen", *arguments, *self.response)
        sex, y = np.arange(len(x)) % 2, self.y if y is None else y
        expected = [
            wald_test(column, y, [*covariates, sex] if j in on_x else covariates)
            for j, column in enumerate(x.T)
        ]
        self.assertEqual([row["n"] for row in tests], [test[0] for test in expected])
        estimates = [row["estimate"] for row in tests]
        np.testing.assert_allclose(estimates, [test[1] for test in expected], 1e-6)

    def terms(self, *options):
        tests = self.table("tests", "screen", "g.bed", *self.response, *options)
        return [int(row["term"][1:]) for row in tests]


class Files(Study):
    def write_vcf(self, name, records, samples=range(ROWS)):
        head = [
            "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT",
            *(f"s{i}" for i in samples),
        ]
        lines = ["##fileformat=VCFv4.2", *("\t".join(map(str, line)) for line in [head, *records])]
        text = ("\n".join(lines) + "\n").encode()
        return self.write(name, gzip.compress(text) if name.endswith(".gz") else text)

    def record(self, j, cells, alt="A", keys="GT"):
        return ["1", 100 + j, f"w{j}", "C", alt, ".", ".", ".", keys, *cells]

    def test_several_files_are_one_set_of_columns(self):
        write_plink(self, self.calls[:, :5], stem="a")
        spelt = np.array(["0/0", "0|1", "1/1", "./."])[self.calls]
        order = self.random.permutation(ROWS)[4:]
        self.write_vcf("b.vcf.gz", [self.record(j, spelt[order, j]) for j in (5, 6, 7)], order)
        x = as_numbers(self.calls)
        x[np.setdiff1d(range(ROWS), order), 5:] = np.nan
        self.assert_tests(x, "a.bed", "b.vcf.gz")
        self.assert_tests(x[:, [5, 6, 7, 0, 1, 2, 3, 4]], "b.vcf.gz", "a.bed")
        self.write("in/job.yaml", "{command: fit, data: [../a.bed, ../b.vcf.gz], response: y}")
        fitted = self.estimates("run", "in/job.yaml", "--pheno", "pheno.txt")
        x = np.column_stack([np.ones(ROWS), np.where(np.isnan(x), np.nanmean(x, 0), x)])
        np.testing.assert_allclose([*fitted.values()], np.linalg.lstsq(x, self.y, rcond=None)[0])
        self.refused("given twice", "screen", "a.bed", "a.bed", *self.response, status=2)

    def test_names_that_plink_made_of_fid_and_iid_are_joined(self):
        write_plink(self, self.calls[:, :5], stem="a")
        spelt = np.array(["0/0", "0|1", "1/1", "./."])[self.calls]
        self.write_vcf("b.vcf", [self.record(j, spelt[:, j]) for j in (5, 6, 7)])
        self.edit("b.vcf", "\ts", "\tf_s")
        x = as_numbers(self.calls)
        self.assert_tests(x[:, 5:], "b.vcf", "--covar", "covar.txt", covariates=[self.age])
        self.assert_tests(x, "a.bed", "b.vcf")
        self.assert_tests(x[:, [5, 6, 7, 0, 1, 2, 3, 4]], "b.vcf", "a.bed")
        self.write("some.txt", "".join(f"f s{i}\n" for i in range(40)))
        y = np.where(np.arange(ROWS) < 40, self.y, np.nan)
        self.assert_tests(x[:, 5:], "b.vcf", "--samples", "some.txt", y=y)

    def test_a_dash_for_a_deletion_is_written_as_it_is(self):
        self.edit("g.bim", "\tCT\n", "\t-\n")
        for table in ("tests", "gwas_ssf"):
            rows = self.table(table, "screen", "g.bed", *self.response)
            self.assertEqual({row["other_allele"] for row in rows}, {"-"})

    def test_dosages_haploid_calls_and_several_alleles(self):
        dosages = self.random.integers(0, 17, ROWS) / 8
        pairs = self.random.integers(0, 3, (ROWS, 2))
        single = pairs[:, 0] % 2
        records = [
            self.record(0, [f"0/1:{dosage}" for dosage in dosages], keys="GT:DS"),
            self.record(1, [f"{a}/{b}" for a, b in pairs], alt="A,T"),
            self.record(2, single),
            self.record(3, [f"{call}:{call * 0.75}" for call in single], keys="GT:DS"),
        ]
        self.write_vcf("d.vcf", records)
        x = np.column_stack(
            [dosages, (pairs == 1).sum(1), (pairs == 2).sum(1), 2 * single, 1.5 * single]
        )
        self.assert_tests(x, "d.vcf")
        names = [*self.estimates("fit", "d.vcf", *self.response, "--drop", "w3")]
        self.assertEqual(names[1:], ["w0", "1:101:C:A", "1:101:C:T", "w2"])

    def test_damaged_vcf_files_are_refused(self):
        good = self.record(0, ["0/1", "1/1"] * (ROWS // 2))
        damages = [
            ([good, good[:-7]], "record 2"),
            ([good[:-1], good], "record 1"),
            ([[*good[:-1], "0/2"]], "not listed"),
            ([[*good[:-1], "0/1/1"]], "over two alleles"),
            ([self.record(0, [2.5] * ROWS, keys="DS")], "dosage"),
            ([], "no variants"),
        ]
        for records, words in damages:
            self.refused(words, "screen", self.write_vcf("d.vcf", records), *self.response)
        self.write("d.vcf", self.write_vcf("d.vcf", [good]).read_bytes()[:-3])
        self.assertIn("truncated", self.ockham("screen", "d.vcf", *self.response).stderr)
        path = self.write_vcf("d.vcf.gz", [good] * 500)
        self.write("d.vcf.gz", path.read_bytes()[:-30])
        self.refused("d.vcf.gz", "screen", "d.vcf.gz", *self.response)

    def test_covariates_are_kept_unless_some_are_named(self):
        pc, x = self.random.normal(size=ROWS), as_numbers(self.calls)
        columns = {"age": self.age, "y": self.y, "pc": pc}
        write_pheno(self, columns, self.random.permutation(ROWS), "covar.txt")
        job, sex = ["g.bed", "--covar", "covar.txt"], np.arange(ROWS) % 2
        self.assert_tests(x, *job, covariates=[self.age, pc])
        self.assert_tests(x, *job, "--keep", "pc", covariates=[pc])
        self.assert_tests(x, *job, "--drop", "pc", covariates=[self.age])
        self.assert_tests(x, *job, "--keep", "SEX", covariates=[self.age, pc, sex])


class Filters(Study):
    def test_lists_and_regions(self):
        self.write("ids.txt", "v1 v6\nv3\nunknown\n")
        self.assertEqual(self.terms("--extract", "ids.txt"), [1, 3, 6])
        self.assertEqual(self.terms("--exclude", "ids.txt"), [0, 2, 4, 5, 7])
        self.assertEqual(self.terms("--region", "chr1:103-106"), [3, 6])
        self.assertEqual(self.terms("--region", "2"), [1, 4, 7])
        job = ["screen", "g.bed", *self.response, "--region"]
        self.refused("all 8 variants", *job, "9")
        self.refused("CHR:FROM-TO", *job, "1:5", status=2)

    def test_samples(self):
        y = np.where(np.arange(ROWS) < 20, self.y, np.nan)
        for head, line in (
            ("#FID IID\n", "f s{}\n"),
            ("", "f s{} more\n"),
            ("", "s{}\n"),
            ("", "s{}\r"),
        ):
            self.write("keep.txt", head + "".join(line.format(i) for i in [*range(20), 3, 99]))
            self.assert_tests(as_numbers(self.calls), "g.bed", "--samples", "keep.txt", y=y)
        job = ["fit", "g.bed", *self.response, "--samples", "keep.txt"]
        self.assertEqual(self.summary(*job)["dropped_rows"], 0)

    def test_frequencies_count_the_founders_that_are_kept(self):
        self.write("keep.txt", "".join(f"s{i}\n" for i in range(50)))
        for i in range(10):
            self.edit("g.fam", f"s{i} 0 0", f"s{i} s58 s59")
        x = as_numbers(self.calls)
        copies, total = np.nansum(x[10:50], 0), 2 * (~np.isnan(x[10:50])).sum(0)
        minor, missing = np.minimum(copies, total - copies), np.isnan(x[:50]).mean(0)
        for option, values in (("--mac", minor), ("--maf", minor / total), ("--geno", -missing)):
            limit = np.sort(values)[4]
            kept = self.terms("--samples", "keep.txt", option, abs(limit))
            self.assertEqual(kept, [*np.flatnonzero(values >= limit)])

    def test_sex_chromosomes_are_coded_as_in_plink2(self):
        names = ["X", "23", "chrY", "24", "XY", "MT", "26", "22"]
        self.write("g.bim", "".join(f"{name} v{j} 0 9 A C\n" for j, name in enumerate(names)))
        x = as_numbers(self.calls) * [1, 1, 0.5, 0.5, 1, 0.5, 0.5, 1]
        x[1::2, 2:4] = np.nan
        self.assert_tests(x, "g.bed", on_x=(0, 1))
        frequencies = [
            row["frequency"] for row in self.table("tests", "screen", "g.bed", *self.response)
        ]
        np.testing.assert_allclose(frequencies, np.nanmean(x, 0) / [2, 2, 1, 1, 2, 1, 1, 2])
        x[:, [3, 6]] = as_numbers(self.calls)[:, [3, 6]]
        self.assert_tests(x, "g.bed", "--autosomes", 29, on_x=(0,))


class SecondCohort(Study):
    def setUp(self):
        super().setUp()
        self.job = ["fit", "g.bed", *self.response, "--covar", "covar.txt"]
        fitted = self.estimates(*self.job, "-o", "r.h5")
        self.slopes = np.array([fitted[f"v{j}"] for j in range(8)])
        self.rest = fitted["(Intercept)"] + fitted["age"] * self.age
        self.new = draw_calls(self.random, ROWS, 8, 0.05)

    def write_cohort(self):
        """v1 is swapped, v2 renamed, v3 moved, v4 another variant, and v7 is not there."""
        calls = self.new[:, :7].copy()
        calls[:, 1] = np.where(calls[:, 1] == MISSING, MISSING, 2 - calls[:, 1])
        write_plink(self, calls, stem="new")
        self.edit("new.bim", "101\tA\tCT", "101\tCT\tA")
        self.edit("new.bim", "3\tv2", "chr3\trs2")
        self.edit("new.bim", "103", "5103")
        self.edit("new.bim", "104\tA\tCT", "5104\tA\tG")
        x = as_numbers(self.new)
        x[:, [4, 7]] = np.nan
        return np.where(np.isnan(x), np.nanmean(as_numbers(self.calls), 0), x) @ self.slopes

    def test_variants_are_matched_turned_and_counted(self):
        scores = self.write_cohort()
        job = ["predict", "r.h5", "new.bed"]
        rows = self.table("predictions", *job, "--covar", "covar.txt")
        np.testing.assert_allclose([row["score"] for row in rows], scores, atol=1e-12)
        np.testing.assert_allclose([row["prediction"] for row in rows], scores + self.rest)
        self.assertEqual((rows[7]["FID"], rows[7]["IID"]), ("f", "s7"))
        notes = self.ockham(*job).stderr
        self.assertIn("5 were matched by ID and 1 by position, 1 of them with swapped", notes)
        self.assertIn("2 of the model's 8 variants are absent", notes)
        self.write("keep.txt", "s7\n")
        (alone,) = self.table("predictions", *job, "--samples", "keep.txt")
        self.assertEqual((alone["score"], alone["prediction"]), (rows[7]["score"], None))

    def test_alleles_that_differ_only_in_case_are_told_apart(self):
        """PLINK's simulations write D and d."""
        self.edit("g.bim", "A\tCT", "D\td")
        self.ockham(*self.job, "-o", "r.h5", "--overwrite")
        write_plink(self, np.where(self.calls == MISSING, MISSING, 2 - self.calls), stem="new")
        self.edit("new.bim", "A\tCT", "d\tD")
        self.assert_same_table(
            self.table("predictions", "predict", "r.h5", "new.bed"),
            self.table("predictions", "predict", "r.h5", "g.bed"),
        )

    def test_test_rows_have_their_own_files(self):
        scores, y = self.write_cohort(), self.random.normal(size=ROWS)
        write_pheno(self, {"y": y, "age": self.age}, name="new.txt")
        summary = self.summary(*self.job, "--test", "new.bed", "--test-pheno", "new.txt")
        self.assert_close(summary["test_error"], np.mean((y - scores - self.rest) ** 2))

    def test_losing_most_of_the_model_is_refused(self):
        self.write_cohort()
        self.edit("new.bim", "100\tA\tCT", "100\tA\tT")
        self.refused(["3 of the model's 8", "over half"], "predict", "r.h5", "new.bed")
        self.refused(["3 of the model's 8", "over half"], *self.job, "--test", "new.bed")
