"""PLINK file sets, Matrix Market files and HDF5 matrices as data."""

import gzip

import h5py
import numpy as np
from genotypes import as_numbers, draw_calls, wald_test, write_pheno, write_plink
from harness import Case


class Plink(Case):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(1)
        self.calls = draw_calls(self.random, 50, 8, 0.03)
        self.y = self.random.normal(size=50)
        self.bed = write_plink(self, self.calls)
        write_pheno(self, {"y": self.y})
        self.job = ["screen", "g.bed", "--pheno", "pheno.txt", "-y", "y"]

    def assert_tested_on(self, y, *job, logistic=False):
        row = self.table("tests", *job)[3]
        rows, estimate, _ = wald_test(as_numbers(self.calls[:, 3]), y, logistic=logistic)
        self.assertEqual(row["n"], rows)
        self.assert_close(row["estimate"], estimate, 1e-6)

    def test_phenotypes_are_joined_by_id_and_counted(self):
        given = np.append(self.y, [1.0, 2.0])
        given[20] = -9
        write_pheno(self, {"y": given}, order=self.random.permutation(np.arange(5, 52)))
        self.y[[0, 1, 2, 3, 4, 20]] = np.nan
        self.assert_tested_on(self.y, *self.job)
        self.assertEqual(self.summary(*self.job)["dropped_rows"], 6)
        note = "45 samples were matched by FID and IID; 5 more are only in g.fam, and 2 only"
        self.assertIn(note, self.ockham(*self.job).stderr)

    def test_ids_are_text(self):
        self.write("g.fam", "".join(f"0 {i:03} 0 0 0 -9\r\n" for i in range(50)))
        self.write_columns("pheno.txt", {"IID": [f"{i:03}" for i in range(50)], "y": self.y})
        self.assert_tested_on(self.y, *self.job)

    def test_samples_are_told_apart_by_family(self):
        families, members = [f"f{i // 5}" for i in range(50)], [i % 5 for i in range(50)]
        self.write("g.fam", "".join(f"f{i // 5} {i % 5} 0 0 1 -9\n" for i in range(50)))
        columns = {"FID": families[::-1], "IID": members[::-1], "y": self.y[::-1]}
        self.write_columns("pheno.txt", columns)
        self.assert_tested_on(self.y, *self.job)
        self.write_columns("pheno.txt", {**columns, "FID": [f"other{i}" for i in range(50)]})
        self.refused("no FID and IID", *self.job)
        self.write_columns("pheno.txt", {"IID": range(50), "y": self.y})
        self.refused(["duplicate ID", "column FID"], *self.job)

    def test_covariates_have_plinks_codes_for_missing(self):
        pc, site = self.random.normal(size=50), self.random.choice(["p", "q", "NONE"], 50)
        pc[:4] = -9
        write_pheno(self, {"y": self.y, "pc": pc, "site": site})
        y = np.where((pc == -9) | (site == "NONE"), np.nan, self.y)
        rows, estimate, _ = wald_test(as_numbers(self.calls[:, 3]), y, [pc, site == "q"])
        row = self.table("tests", *self.job, "--keep", "pc,site")[3]
        self.assertEqual(row["n"], rows)
        self.assert_close(row["estimate"], estimate)
        self.assertIn("-9 and NONE are missing", self.ockham(*self.job).stderr)

    def test_other_widths_and_negative_positions(self):
        expected = self.table("tests", *self.job)
        self.write("g.fam", (self.folder / "g.fam").read_text().replace("\n", " 1.5\n"))
        bim = (self.folder / "g.bim").read_text()
        self.write("g.bim", bim.replace("\t0\t", "\t"))
        self.assertEqual(self.table("tests", *self.job), expected)
        self.write("g.bim", bim.replace("102", "-102"))
        kept = [(row["term"], row["p"]) for row in self.table("tests", *self.job)]
        self.assertEqual(kept, [(row["term"], row["p"]) for row in expected if row["term"] != "v2"])
        self.assertIn("1 for a negative position", self.ockham(*self.job).stderr)

    def test_unnamed_and_repeated_variants_get_names(self):
        ids, places = [".", "rs1", "rs1", ".", ".", "rs2", "1:7:C:A", "."], [1, 2, 3, 4, 4, 6, 7, 7]
        self.write("g.bim", "".join(f"1 {i} 0 {p} A C\n" for i, p in zip(ids, places, strict=True)))
        names = [row["term"] for row in self.table("tests", *self.job)]
        made = [f"1:{place}:C:A" for place in (1, 2, 3, 4)]
        self.assertEqual(names, [*made, "1:4:C:A#2", "rs2", "1:7:C:A", "1:7:C:A#2"])
        self.ockham("fit", *self.job[1:], "-o", "r.h5")
        x = as_numbers(self.calls)
        x = np.column_stack([np.ones(50), np.where(np.isnan(x), np.nanmean(x, 0), x)])
        predicted = [
            row["prediction"] for row in self.table("predictions", "predict", "r.h5", "g.bed")
        ]
        np.testing.assert_allclose(predicted, x @ np.linalg.lstsq(x, self.y, rcond=None)[0])

    def test_case_coding(self):
        status = self.random.choice([-9, 0, 1, 1, 1, 2, 2, 2], 50)
        write_plink(self, self.calls, status)
        write_pheno(self, {"y": status})
        cases = np.where(status > 0, status - 1.0, np.nan)
        self.refused(["ambiguous", "--family gaussian", "--family binomial"], *self.job)
        self.assert_tested_on(cases, *self.job, "--family", "binomial", logistic=True)
        self.assert_tested_on(cases, "screen", self.bed, "-y", "PHENO1", logistic=True)
        counts = np.where(status >= 0, status, np.nan)
        self.assert_tested_on(counts, *self.job, "--family", "gaussian")
        write_pheno(self, {"y": np.nan_to_num(cases, nan=-9)})
        self.assert_tested_on(cases, *self.job, logistic=True)

    def test_ids_under_another_heading(self):
        ids = [f"s{row}" for row in range(50)]
        self.write_columns("pheno.txt", {"sample": ids[::-1], "y": self.y[::-1]})
        self.assert_tested_on(self.y, *self.job)
        turned = self.write_columns(
            "turned.txt", {"gene": ["a", "b"], **{id: [1, 2] for id in ids}}
        )
        self.refused("turn it", "screen", self.bed, "--responses", turned)
        self.write("g.fam", (self.folder / "g.fam").read_text().replace(" s", " "))
        self.write_columns("pheno.txt", {"y": self.y[::-1], "eid": range(49, -1, -1)})
        self.refused("--id", *self.job)
        self.assert_tested_on(self.y, *self.job, "--id", "eid")

    def test_bad_phenotypes_are_refused(self):
        self.refused(["--pheno", "PHENO1"], "screen", self.bed, "-y", "y", status=2)
        self.refused(["g.fam", "--pheno"], "screen", self.bed, "-y", "PHENO1")
        write_pheno(self, {"y": self.y}, order=[*range(50), 7])
        self.refused(["lines 9 and 52", 'duplicate FID and IID "f s7"'], *self.job)
        self.write_columns("pheno.txt", {"IID": range(50), "y": self.y})
        self.refused(["no IID", '"s0"'], *self.job)
        self.write_columns("pheno.txt", {"who": range(50), "y": self.y})
        self.refused("no column IID", *self.job)
        write_pheno(self, {"y": self.y})
        self.write("g.fam", (self.folder / "g.fam").read_text().replace("s9 ", "s3 "))
        self.refused(["samples 4 and 10", "duplicate"], *self.job)

    def test_slips_of_plink_users_are_explained(self):
        self.refused(".bed file", "screen", "g.bim", *self.job[2:])
        self.refused(".bed file, g.bed", "screen", "g", *self.job[2:])
        table = self.write_columns("t.csv", {"y": self.y, "x": self.y**2})
        self.refused("--pheno goes with", "screen", table, *self.job[2:], status=2)
        self.refused("plink2 --pfile 'a b' --make-bed", "screen", "a b.pgen", *self.job[2:])
        self.refused("plink2 --bgen g.bgen ref-first", "screen", "g.bgen", *self.job[2:])
        self.refused(["plink2's", "--keep"], *self.job, "--covar-name", "age", status=2)
        self.refused("--samples", *self.job, "--keep", "g.fam", status=2)
        both = (*self.job[:-1], "y,SEX", "--table", "gwas_ssf")
        self.refused("holds one trait", *both, status=2)
        self.refused("--maf does not apply", "fit", table, "-y", "y", "--maf", 0.1, status=2)
        self.write("pheno.txt", "".join(f"s{i} s{i} {y}\n" for i, y in enumerate(self.y)))
        self.refused("--pheno needs a header", *self.job)

    def test_damaged_sets_are_refused_with_the_cause(self):
        damages = [
            ("g.bed", lambda data: data[:-5], "truncated"),
            ("g.bed", lambda data: data[:-13], "truncated"),
            ("g.bed", lambda data: b"", "truncated"),
            ("g.bed", lambda data: b"chr1\t5\t9\n", "not a PLINK 1"),
            ("g.bed", lambda data: data[:2] + b"\0" + data[3:], "sample-major"),
            ("g.bim", lambda data: data + b"1 v 0 5 A C\n", "9 variants"),
            ("g.bim", lambda data: data[:-6], "g.bim line 8"),
            ("g.bim", lambda data: data.replace(b"103", b"1O3"), 'line 4: the position "1O3"'),
            ("g.fam", lambda data: data[data.index(b"f s8 ") :], ".fam file is another set's"),
            ("g.fam", lambda data: b"\n", "g.fam is empty"),
        ]
        for name, damage, words in damages:
            write_plink(self, self.calls)
            self.write(name, damage((self.folder / name).read_bytes()))
            self.refused(words, *self.job)
        (self.folder / "g.fam").unlink()
        self.refused("cannot open g.fam", *self.job)

    def test_a_lost_sample_that_fits_the_size_is_noticed(self):
        self.write("g.fam", (self.folder / "g.fam").read_text().split("\n", 1)[1])
        self.assertIn("no line was removed", self.ockham(*self.job).stderr)


def store_sparse(group, x, layout):
    lines = x if layout == "csr" else x.T
    places = [np.flatnonzero(line)[::-1] for line in lines]  # in no ascending order
    group.attrs["encoding-type"], group.attrs["shape"] = f"{layout}_matrix", x.shape
    group["data"] = np.concatenate([line[at] for line, at in zip(lines, places, strict=True)])
    group["indices"] = np.concatenate(places)
    group["indptr"] = np.cumsum([0, *map(len, places)])


class MatrixMarket(Case):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(4)
        self.x = random.poisson(0.6, (30, 5))
        self.y = random.normal(size=30)
        self.write_columns("y.csv", {"y": self.y})
        self.job = ["screen", "m.mtx", "--pheno", "y.csv", "-y", "y"]

    def text(self, x, kind="coordinate integer general"):
        entries = [f"{i + 1} {j + 1} {x[i, j]}" for i, j in np.argwhere(x)[::-1]]
        if "pattern" in kind:
            entries = [entry.rsplit(" ", 1)[0] for entry in entries]
        sizes = f"{x.shape[0]} {x.shape[1]} {len(entries)}"
        return "\n".join([f"%%MatrixMarket matrix {kind}", "% a comment", sizes, *entries, ""])

    def assert_holds(self, x, *job):
        estimates = [row["estimate"] for row in self.table("tests", *job)]
        np.testing.assert_allclose(estimates, [wald_test(column, self.y)[1] for column in x.T])

    def test_every_form(self):
        self.write("m.mtx.gz", gzip.compress(self.text(self.x).encode()))
        self.assert_holds(self.x, "screen", "m.mtx.gz", *self.job[2:])
        self.write("m.mtx", self.text(self.x, "coordinate pattern general"))
        self.assert_holds(self.x > 0, *self.job)
        values = "".join(f"{value}\n" for value in self.x.T.ravel())
        self.write("m.mtx", f"%%MatrixMarket matrix array real general\n30 5\n{values}")
        self.assert_holds(self.x, *self.job)
        lower = np.tril(np.tile(self.x, 6) + 1, -1)
        self.write("m.mtx", self.text(lower, "coordinate real skew-symmetric"))
        self.assert_holds(lower - lower.T, *self.job)

    def test_a_transposed_matrix_and_its_names(self):
        self.write("m.mtx", self.text(self.x.T))
        self.refused("--row-axis last", *self.job, status=2)
        self.assert_holds(self.x, *self.job, "--row-axis", "last")
        self.write("genes.tsv", "".join(f"gene {j}\tmore\n" for j in range(5)))
        named = self.table("tests", *self.job, "--row-axis", "last", "--column-names", "genes.tsv")
        self.assertEqual(named[4]["term"], "gene 4")

    def test_bad_files_are_refused_with_the_cause(self):
        text = self.text(self.x)
        damages = [
            (text[: text.rindex("\n", 0, -1) + 1], "truncated"),
            (text[:-3], "truncated"),
            (text + "1 1 1\n", "more entries"),
            (text.replace("30 5 ", "30 4 "), "outside the matrix"),
            (text.replace("integer", "complex"), "real, integer or pattern"),
            (text.replace("30 5 ", "31 5 "), "has 30 rows"),
            (text[:-2] + "x\n", "not a number"),
        ]
        for damaged, words in damages:
            self.write("m.mtx", damaged)
            self.refused(words, *self.job)


class Matrices(Case):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(2)
        self.x = random.normal(size=(40, 7)).astype(np.float32).astype(float)
        self.x[5, 2] = np.nan
        self.y = self.x[:, 0] + random.normal(size=40)
        self.age = random.normal(size=40)
        self.names = [f"gène{j}" for j in range(7)]
        columns = dict(zip(self.names, self.x.T, strict=True))
        self.csv = self.write_columns("data.csv", {"y": self.y, "age": self.age, **columns})
        self.job = ["screen", "m.h5", "-y", "y"]

    def store(self, arrays, **layout):
        with h5py.File(self.folder / "m.h5", "w") as file:
            for name, values in arrays.items():
                file.create_dataset(name, data=values, **(layout if np.ndim(values) == 2 else {}))

    def assert_as_csv(self, *options, table="tests", command="screen"):
        job = ["-y", "y", "--keep", "age"]
        self.assert_same_table(
            self.table(table, command, "m.h5", *job, *options),
            self.table(table, command, self.csv, *job),
        )

    def test_every_layout_equals_the_table(self):
        fixed = np.array([name.encode() for name in self.names], "S12")
        layouts = [
            (self.x, self.names, {}),
            (self.x.T, fixed, {}),
            (self.x, fixed, {"dtype": "f4", "compression": "gzip", "chunks": (16, 3)}),
            (self.x.T, self.names, {"dtype": ">f8", "compression": "gzip", "shuffle": True}),
        ]
        for matrix, names, layout in layouts:
            self.store({"X": matrix, "y": self.y, "age": self.age, "probes": names}, **layout)
            self.assert_as_csv()
        self.assert_as_csv(table="coefficients", command="fit")

    def test_groups_several_matrices_and_column_vectors(self):
        arrays = {"a/X": self.x, "b/X": self.x[::-1], "a/y": self.y[:, None], "b/y": -self.y}
        self.store({**arrays, "age": self.age, "a/colnames": self.names})
        self.refused(["a/X, b/X", "--matrix"], *self.job, status=2)
        self.refused('no matrix "Z"', *self.job, "--matrix", "Z", status=2)
        self.assert_as_csv("--matrix", "/a/X")

    def test_pheno_is_joined_by_id_or_else_by_order(self):
        self.store({"X": self.x.T, "colnames": self.names, "IID": [f"s{i}" for i in range(40)]})
        write_pheno(self, {"y": self.y, "age": self.age}, order=range(39, -1, -1))
        self.assert_as_csv("--pheno", "pheno.txt")
        self.store({"X": self.x.T, "colnames": self.names})
        self.assert_as_csv("--pheno", self.write_columns("p.csv", {"y": self.y, "age": self.age}))

    def test_enumerations_are_factors_and_logicals(self):
        levels = {"a": 1, "b": 2, "c": 3, "NA": 4}
        site, y = np.arange(40) % 3 + 1, self.y > 0
        site[7] = 4
        self.store({"X": self.x, "y": y, "colnames": self.names})
        with h5py.File(self.folder / "m.h5", "a") as file:
            file.create_dataset("age", data=site, dtype=h5py.enum_dtype(levels, basetype="u1"))
        columns = dict(zip(self.names, self.x.T, strict=True))
        words = [list(levels)[code - 1] for code in site]
        self.write_columns("data.csv", {"y": y, "age": words, **columns})
        self.assert_as_csv()

    def write_anndata(self, layout):
        """As anndata 0.8 writes it, with a second matrix that must not be taken for X."""
        batch = np.arange(40) % 4 - 1
        with h5py.File(self.folder / "m.h5", "w") as file:
            if layout == "dense":
                file["X"] = self.x
            else:
                store_sparse(file.create_group("X"), self.x, layout)
            file["obsm/X_pca"] = self.x[:, :2] + 1
            file["obs/cell"], file["var/_index"] = [f"s{i}" for i in range(40)], self.names
            file["obs"].attrs["_index"], file["var"].attrs["_index"] = "cell", "_index"
            file["obs/age/codes"] = batch.astype("i1")
            file["obs/age/categories"] = ["EU", "NA", "SA"]
            file["obs/y/values"], file["obs/y/mask"] = self.y, np.arange(40) == 9
            file["obs/y"].attrs["encoding-type"] = "nullable-integer"
        y = np.where(np.arange(40) == 9, np.nan, self.y)
        words = np.array(["EU", "NorthAmerica", "SA", "NA"])[batch]
        columns = dict(zip(self.names, self.x.T, strict=True))
        self.write_columns("data.csv", {"y": y, "age": words, **columns})
        return y

    def test_anndata(self):
        self.x[np.abs(self.x) < 0.7] = 0
        for layout in ("dense", "csr", "csc"):
            y = self.write_anndata(layout)
            self.assert_as_csv()
        self.assertIn('matrix is "X"', self.ockham(*self.job).stderr)
        by_path = self.table("tests", "screen", "m.h5", "-y", "obs/y", "--keep", "obs/age")
        by_name = self.table("tests", *self.job, "--keep", "age")
        self.assertEqual(by_path, [{**row, "response": "obs/y"} for row in by_name])
        self.assertEqual(self.table("tests", *self.job, "--keep", "obs/age/codes"), by_name)
        self.assertEqual(len(self.table("tests", *self.job, "--matrix", "obsm/X_pca")), 2)
        self.write_columns("p.csv", {"": [f"s{i}" for i in range(39, -1, -1)], "y": y[::-1]})
        self.assert_as_csv("--pheno", "p.csv")

    def test_repeated_column_names_are_numbered(self):
        x = np.nan_to_num(self.x[:, :5])
        self.store({"X": x, "y": self.y, "colnames": ["A", "B", "A", "A-1", "A"]})
        fitted = self.estimates("fit", "m.h5", "-y", "y", "-o", "r.h5")
        self.assertEqual(list(fitted)[1:], ["A", "B", "A-2", "A-1", "A-3"])
        columns = np.column_stack([np.ones(40), x])
        wanted = columns @ np.linalg.lstsq(columns, self.y, rcond=None)[0]
        rows = self.table("predictions", "predict", "r.h5", "m.h5")
        np.testing.assert_allclose([row["prediction"] for row in rows], wanted, atol=1e-9)

    def test_inconsistent_anndata_is_refused(self):
        damages = [
            ("X/indices", 3, 7, "outside its shape"),
            ("X/indptr", 5, 0, "indptr decreases"),
            ("X/indptr", 40, 999, "length of its data"),
            ("X/data", 0, np.inf, "infinite"),
            ("obs/age/codes", 0, 3, "3 categories"),
        ]
        for path, place, value, words in damages:
            self.write_anndata("csr")
            with h5py.File(self.folder / "m.h5", "a") as file:
                file[path][place] = value
            self.refused(words, *self.job)
        with h5py.File(self.folder / "m.h5", "a") as file:
            del file["X/indptr"], file["obs/age"]
        self.refused("absent or differ in length", *self.job)

    def test_the_missing_logicals_of_r(self):
        x = (self.x > 0).astype("i1")
        expected = wald_test(x[5:, 0], self.y[5:], [x[5:, 1]])[1]
        logical = h5py.enum_dtype({"FALSE": 0, "TRUE": 1, "NA": 2}, basetype="u1")
        for code, dtype in ((-128, "i1"), (2, logical)):
            x[:3, 0] = x[3:5, 1] = code
            self.store({"y": self.y})
            with h5py.File(self.folder / "m.h5", "a") as file:
                file.create_dataset("X", data=x, dtype=dtype)
                file.create_dataset("flag", data=x[:, 1], dtype=dtype)
            self.assert_close(
                self.table("tests", *self.job, "--keep", "flag")[0]["estimate"], expected
            )
        bytes_ = np.linspace(-128, 127, 80).astype("i1").reshape(40, 2)
        self.store({"X": bytes_, "y": self.y})
        self.assertEqual(self.table("tests", *self.job)[0]["n"], 40)

    def test_a_virtual_dataset_follows_its_source(self):
        layout = h5py.VirtualLayout(self.x.shape, "f8")
        layout[:] = h5py.VirtualSource("source.h5", "X", self.x.shape)
        self.store({"y": self.y})
        with h5py.File(self.folder / "m.h5", "a") as file:
            file.create_virtual_dataset("X", layout)
        with h5py.File(self.folder / "source.h5", "w") as file:
            file["X"] = self.x
        first = self.table("tests", *self.job, "-o", "r.h5")[0]["estimate"]
        with h5py.File(self.folder / "source.h5", "w") as file:
            file["X"] = -self.x
        self.refused("--overwrite", *self.job, "-o", "r.h5")
        self.assert_close(self.table("tests", *self.job)[0]["estimate"], -first)
        (self.folder / "source.h5").unlink()
        self.refused(["virtual", "source.h5"], *self.job)

    def test_a_truncated_raw_file_is_refused(self):
        raw = self.write("x.bin", self.x.tobytes())
        self.store({"y": self.y})
        with h5py.File(self.folder / "m.h5", "a") as file:
            file.create_dataset("X", self.x.shape, "f8", external="x.bin")
        self.assertEqual(len(self.table("tests", *self.job)), self.x.shape[1])
        raw.write_bytes(self.x[:-1].tobytes())
        self.refused(["x.bin", "truncated"], *self.job)

    def test_matlab_files(self):
        with h5py.File(self.folder / "m.mat", "w", userblock_size=512) as file:
            file["X"], file["y"], file["#refs#/a"] = self.x.T, self.y[None, :], np.eye(2)
        self.write("m.mat", b"MATLAB 7.3".ljust(512) + (self.folder / "m.mat").read_bytes()[512:])
        row = self.table("tests", "screen", "m.mat", "-y", "y")[0]
        self.assert_close(row["estimate"], wald_test(self.x[:, 0], self.y)[1])
        self.write("m.mat", b"MATLAB 5.0 MAT-file".ljust(200, b"\xff"))
        self.refused("-v7.3", "screen", "m.mat", "-y", "y")

    def test_matrices_side_by_side(self):
        ids = [f"s{i}" for i in range(40)]
        self.store({"X": self.x[::-1, 3:], "colnames": self.names[3:], "IID": ids[::-1]})
        (self.folder / "m.h5").rename(self.folder / "n.h5")
        first = {"X": self.x[:, :3], "colnames": self.names[:3], "IID": ids}
        self.store({**first, "y": self.y, "age": self.age})
        self.assert_as_csv("n.h5")

    def test_a_square_matrix_needs_its_axis_named(self):
        square = np.nan_to_num(self.x[:7])
        self.store({"X": square, "y": self.y[:7]})
        self.refused(["ambiguous", "square", "--row-axis"], *self.job, status=2)
        for axis, column in (("first", square[:, 1]), ("last", square[1])):
            row = self.table("tests", *self.job, "--row-axis", axis)[1]
            self.assertEqual(row["term"], "x2")
            self.assert_close(row["estimate"], wald_test(column, self.y[:7])[1])

    def test_a_job_too_large_is_refused_with_a_remedy(self):
        with h5py.File(self.folder / "m.h5", "w") as file:
            file.create_dataset("X", (900_000, 800_000), "f4", chunks=(900_000, 1))
            file["y"] = np.arange(900_000.0)
        self.refused(["MB of memory", "--screen-top"], "fit", *self.job[1:], "--missing", "mean")

    def test_a_dry_run_counts_the_blocks_that_will_be_held(self):
        with h5py.File(self.folder / "m.h5", "w") as file:
            file.create_dataset("X", (4000, 3000), "f8", chunks=(4000, 10))
            file["y"] = np.arange(4000.0)
        planned = self.summary(*self.job, "--dry-run", "--threads", 1)["planned_bytes_per_rank"]
        self.assertTrue(1 < planned / (4000 * 3000 * 8) < 2, planned)

    def test_more_blocks_than_are_held_at_once(self):
        random = np.random.default_rng(3)
        x, y = random.integers(0, 3, (9000, 2100), np.int8), random.normal(size=2100)
        self.store({"X": x, "y": y})
        tests = self.table("tests", *self.job, "--threads", 3)
        for j in (0, 123, 124, 4567, 8999):
            self.assert_close(tests[j]["estimate"], wald_test(x[j], y)[1])

    def test_bad_files_are_refused_with_the_cause(self):
        self.store({"X": self.x, "y": self.y[:-1]})
        self.refused(["40 by 7", "39 values"], *self.job)
        self.store({"X": self.x, "y": self.y, "colnames": self.names[1:]})
        self.refused("6 names for 7 columns", *self.job)
        self.store({"X": self.x, "yield": self.y})
        self.refused('no vector "y"', *self.job, status=2)
        self.store({"y": self.y})
        self.refused("no numeric matrix", *self.job)
        self.store({"X": self.x, "y": self.y}, compression="lzf")
        self.refused(["lzf", "gzip"], *self.job)
        self.store({"X": np.nan_to_num(self.x, nan=np.inf), "y": self.y})
        self.refused(['row 6, column "x3"', "infinite"], *self.job)
        self.write("m.h5", (self.folder / "m.h5").read_bytes()[:-100])
        self.assertEqual(self.refused("truncated", *self.job).stderr.count("\n"), 1)

    def test_a_damaged_chunk_is_refused(self):
        self.store({"X": self.x, "y": self.y}, compression="gzip")
        with h5py.File(self.folder / "m.h5") as file:
            start = file["X"].id.get_chunk_info(0).byte_offset
        data = (self.folder / "m.h5").read_bytes()
        self.write("m.h5", data[:start] + bytes(50) + data[start + 50 :])
        self.refused("cannot read m.h5", *self.job)
        self.refused("cannot read m.h5", "fit", "m.h5", "-y", "y", "--missing", "mean")
