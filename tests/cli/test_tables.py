"""A table gives the result that its author meant, or a message that names the cause."""

import shlex

import numpy as np
from harness import Case

ROWS = 24
RANDOM = np.random.default_rng(13)
X = RANDOM.normal(size=ROWS).round(3)
Y = (X + RANDOM.normal(size=ROWS)).round(3)
AMOUNTS = RANDOM.integers(-3000, 3000, ROWS)


def cycle(values):
    return [values[row % len(values)] for row in range(ROWS)]


class Tables(Case):
    def data(self, name="data.csv", **columns):
        return self.write_columns(name, {"y": Y, "x": X, **columns})

    def fitted(self, path, *options):
        return self.estimates("fit", path, "-y", "y", *options)

    def assert_same_fit(self, path, clean, *options):
        self.assertEqual(self.fitted(path, *options), self.fitted(clean))

    def predictions(self, path, *options):
        rows = self.table("predictions", "predict", "fit.h5", path, *options)
        return [row["prediction"] for row in rows]

    def test_a_level_is_matched_by_its_text_before_its_number(self):
        path = self.data(a=cycle(["1.1", "1.10", "2", "b"]))
        fit = self.fitted(path, "--factor", "a", "-o", "fit.h5")
        new = self.write("new.csv", "y,x,A\n0,0,1.10\n0,0,1.1\n0,0,2.0\n")
        expected = fit["(Intercept)"] + np.array([fit["a1.10"], 0, fit["a2"]])
        np.testing.assert_allclose(self.predictions(new), expected)
        summary = self.summary("fit", path, "-y", "y", "--factor", "a", "--test", new)
        self.assert_close(summary["test_error"], np.mean(expected**2))

    def test_codes_that_are_one_number_stay_apart(self):
        long = [f"123456789012345678{digit}" for digit in range(4)]
        letters = self.data("letters.csv", code=cycle("abcd"))
        for codes in [["038.9", "38.9", "250.1", "250.10"], long]:
            path = self.data(code=cycle(codes))
            fit = self.fitted(path, "--factor", "CODE")
            self.assertEqual(list(fit)[2:], [f"code{code}" for code in codes[1:]])
            self.assertEqual(list(fit.values()), list(self.fitted(letters).values()))
            for option in [["--fold-column", "code"], ["--cv", 4, "--group-column", "code"]]:
                got, wanted = (
                    self.summary("ridge", p, "-y", "y", *option) for p in (path, letters)
                )
                self.assert_close(got["cv"], wanted["cv"])

    def test_codes_with_numbers_of_their_own_are_named_as_in_r(self):
        fit = self.fitted(self.data(g=cycle(["01", "02", "10.0"])), "--factor", "g")
        self.assertEqual(list(fit)[2:], ["g2", "g10"])

    def test_an_index_is_no_predictor(self):
        shuffled = RANDOM.permutation(3 * ROWS)[:ROWS]
        for name, values in [
            ("rownames", shuffled),
            ("rownames", [f"plot {row}" for row in shuffled]),
            ("Unnamed: 0", shuffled),
            ("...1", shuffled),
            ("index", shuffled),
        ]:
            path = self.write_columns("index.csv", {name: values, "y": Y, "x": X})
            self.assert_same_fit(path, self.data())
        self.assertIn("index", self.fitted(path, "-x", "index"))
        path = self.write_columns("index.csv", {"index": X, "y": Y})
        self.assertIn("index", self.fitted(path))

    def test_a_list_of_answers_is_not_a_decimal(self):
        columns = {"y": AMOUNTS, "apps": cycle(['"1,3"', 2, '"2,3"', 1])}
        path = self.write_columns("lists.csv", columns)
        self.refused(["line 2", "--decimal", "--factor apps"], "fit", path, "-y", "y")
        self.assertIn("apps", self.fitted(path, "--decimal", "comma"))
        self.assertIn("apps2,3", self.fitted(path, "--factor", "apps"))

    def test_a_column_in_one_unit_is_numeric(self):
        clean = self.data("clean.csv", p=AMOUNTS)
        for positive, negative in [
            ("{}%", "-{}%"),
            ("{}.0 %", "\u2212{}.0 %"),
            ('"${:,}.00"', '"-${:,}.00"'),
            ("US${}", "(US${})"),
            ("£{}", "£-{}"),
            ("{}\u00a0€", "-{}\u00a0€"),
            ("EUR {}", "EUR -{}"),
        ]:
            spelled = [(negative if a < 0 else positive).format(abs(a)) for a in AMOUNTS]
            self.assert_same_fit(self.data(p=spelled), clean)

    def test_mixed_units_are_refused(self):
        for values in [["$5", "$6", "€7"], ["20%", "30%", "0.4"], ["5%", "9%", "<1%"]]:
            self.refused(["line 4", values[2]], "fit", self.data(p=cycle(values)), "-y", "y")

    def test_dates_are_named_as_the_cause(self):
        for spelling in [
            "2024-03-{:02}",
            "3/{}/24",
            "{:02}.03.2024",
            "{:02}MAR2024",
            "{}-Mar-24",
            '"Friday, March {}, 2024"',
            "2024-03-{:02}T10:30:00Z",
            "3/{}/2024 1:05 PM",
            "2024年3月{}日",
            "19{:02}-03",
        ]:
            path = self.data(day=[spelling.format(day) for day in cycle([1, 9, 17, 28])])
            self.refused(["dates", "--drop day", "--factor day"], "fit", path, "-y", "y")
        self.assertEqual(len(self.fitted(path, "--factor", "day")), 5)
        for levels in [["1.2.10", "1.3.1"], ["May", "June"], ["10-19", "20-29"], ["1-2", "3-4"]]:
            self.assertEqual(len(self.fitted(self.data(g=cycle(levels)))), 3)

    def test_the_missing_codes_of_other_programs(self):
        for values in [AMOUNTS, cycle("abc")]:
            clean = self.data("clean.csv", b=["NA"] * 3 + list(values[3:]))
            for codes in [
                ["#NULL!", "#DIV/0!", "#VALUE!"],
                ["#SPILL!", "#CALC!", "#REF!"],
                [".a", ".z", "."],
                [".A", "._", ".R"],
            ]:
                self.assert_same_fit(self.data(b=codes + list(values[3:])), clean)
        self.assertIn("b.r", self.fitted(self.data(b=cycle([".c", ".py", ".r"]))))

    def test_levels_that_look_alike_are_refused(self):
        for other in ["usa", "USA.", "U.S.A.", "\uff35\uff33\uff21", "US\u200bA"]:
            path = self.data(g=cycle(["USA", "UK", other]))
            self.refused(["line 4", '"USA"', "--factor g"], "fit", path, "-y", "y")
            self.assertEqual(len(self.fitted(path, "--factor", "g")), 4)
            self.assertEqual(len(self.fitted(path, "--drop", "g")), 2)
        self.refused("look alike", "fit", self.data(g=cycle(["Ill", "ill"])), "-y", "g")
        path = self.data(g=cycle(["A+", "A-", "caf\u00e9", "cafe", "I", "II"]))
        self.assertEqual(len(self.fitted(path)), 7)

    def test_many_numbers_with_a_unit_are_not_levels(self):
        for unit in (" kg", "cm", " \u00b0C"):
            path = self.data(m=cycle([f"{n / 2}{unit}" for n in range(-2, 10)]))
            self.refused(["with a unit", f'"{unit.strip()}"', "--factor m"], "fit", path, "-y", "y")
            self.refused("with a unit", "fit", path, "-y", "m")
            self.assertEqual(len(self.fitted(path, "--factor", "m")), 13)
        for levels in (["5 mg", "10 mg", "20 mg"], [f"{n}0s" for n in range(190, 202)]):
            self.assertEqual(len(self.fitted(self.data(g=cycle(levels)))), len(levels) + 1)

    def test_advice_can_be_pasted_into_a_shell(self):
        name = "owner's home, state"
        for values in (["USA", "usa", "UK"], ["2024-01-31", "2024-02-29"], ["1", "2", "n.d."]):
            rows = zip(Y, cycle(values), strict=True)
            path = self.write("d.csv", f'y,"{name}"\n' + "".join(f"{a},{b}\n" for a, b in rows))
            advice = self.refused("--factor", "fit", path, "-y", "y").stderr
            words = shlex.shlex(advice[advice.index("--factor") :], posix=True)
            words.whitespace_split = True
            option, column = next(words), next(words).removesuffix(".")
            self.assertEqual(len(self.fitted(path, option, column)), len(values))

    def test_the_formula_advised_for_classes_works(self):
        path = self.data(**{"cell type": cycle(["B", "NK", "T cell"])})
        advice = self.refused(
            "class", "fit", path, "-y", "cell type", "--family", "gaussian"
        ).stderr
        option = shlex.split(advice[advice.index("--formula") :])[:2]
        self.assertEqual(self.summary("fit", path, *option)["events"], ROWS / 3)

    def test_canonically_equal_unicode_is_one_level(self):
        clean = self.data("clean.csv", g=cycle(["bar", "caf\u00e9", "caf\u00e9"]))
        self.assert_same_fit(self.data(g=cycle(["bar", "cafe\u0301", "caf\u00e9"])), clean)

    def test_full_rows_that_start_with_a_hash_are_data(self):
        for levels in [["# 1 grade", "fancy", "select"], ["# 1", "# 2", "# 3"]]:
            path = self.write_columns("hash.csv", {"g": cycle(levels), "y": Y, "x": X})
            fit, wanted = self.fitted(path), self.fitted(self.data(g=cycle("abc")))
            self.assert_close(fit["x"], wanted["x"])
            self.assertIn("as data, from line 2", self.ockham("fit", path, "-y", "y").stderr)

    def test_rows_that_are_commented_out_are_counted(self):
        path = self.write("notes.csv", self.data().read_text() + "# 1.5,2\n# the end\n")
        self.assert_same_fit(path, self.data())
        self.assertIn("2 comment lines", self.ockham("fit", path, "-y", "y").stderr)

    def test_a_missing_header_is_named(self):
        for columns in [
            {"g": cycle("abc"), "x": X, "y": Y},
            {"id": [f"P{row}" for row in range(ROWS)], "x": cycle([2, 1, 3]), "y": cycle([0, 1])},
            {"g": cycle("abc"), "h": cycle(["yes", "no"])},
        ]:
            rows = self.write_columns("data.csv", columns).read_text().split("\n", 1)[1]
            self.refused("no header", "fit", self.write("data.csv", rows), "-y", "y")
        years = self.write_columns("years.csv", {"g": cycle("ab"), "2019": X, "2020": Y})
        self.assertIn(
            "2019", map(str, map(int, list(self.estimates("fit", years, "-y", 2020))[2:]))
        )

    def test_numbers_after_plinks_ids_are_names(self):
        columns = {
            "IID": [f"P{row}" for row in range(ROWS)],
            "1": cycle([2, 0, 3]),
            "2": cycle([1, 5, 0, 2]),
        }
        numbered = self.write_columns("numbered.csv", columns)
        named = self.write_columns("named.csv", {"1": columns["1"], "y": columns["2"]})
        self.assertEqual(
            self.estimates("fit", numbered, "-y", 2, "-x", 1),
            self.estimates("fit", named, "-y", "y"),
        )

    def test_more_spellings_of_missing(self):
        levels, option = cycle("abc"), ["--na-values", "-99,not asked"]
        clean = self.data("clean.csv", b=["NA"] * 2 + [*AMOUNTS[2:]], g=[*levels[:-1], "NA"])
        for codes in [["-99", "-99.0"], ["not asked", "-99.0"]]:
            path = self.data(b=codes + [*AMOUNTS[2:]], g=[*levels[:-1], "not asked"])
            self.assert_same_fit(path, clean, *option)
        self.fitted(path, *option, "-o", "fit.h5")
        self.assertEqual(self.predictions(path), self.predictions(clean))

    def test_the_notes_of_every_file_are_kept(self):
        path = self.write("notes.csv", self.data().read_text() + "# the end\n")
        for arguments, ranks in [
            (["fit", path, "-y", "y", "-o", "fit.h5"], 2),
            (["fit", "data.csv", "-y", "y", "--test", path], None),
            (["predict", "fit.h5", path], None),
        ]:
            self.assertIn("1 comment line", self.ockham(*arguments, ranks=ranks).stderr)

    def test_a_unit_can_show_the_decimal_mark(self):
        whole = abs(AMOUNTS) + 1000
        for spelled, values in [
            ([f'"${amount:,}"' for amount in whole], whole),
            ([f"{amount / 1000:.3f}%" for amount in whole], whole / 1000),
        ]:
            clean = self.write_columns("clean.csv", {"y": AMOUNTS, "p": values})
            self.assert_same_fit(self.write_columns("p.csv", {"y": AMOUNTS, "p": spelled}), clean)

    def test_full_width_digits_are_numbers(self):
        wide = ["".join(chr(ord(c) + 0xFEE0) for c in str(amount)) for amount in AMOUNTS]
        self.assert_same_fit(self.data(p=wide), self.data("clean.csv", p=AMOUNTS))

    def test_a_ledgers_negatives_are_named(self):
        for values in [["(1.5)", "(2)", "3"], ["1.5-", "2-", "3"]]:
            self.refused(["line 2", "negative"], "fit", self.data(p=cycle(values)), "-y", "y")

    def test_what_pasting_leaves_in_a_job_is_named(self):
        job = "command: fit\nresponse: y\n"
        for text, cause in [
            (f"```\n{job}```\n", "backquotes"),
            (job.replace(" ", "\xa0", 1), "no-break"),
        ]:
            self.refused(cause, "run", self.write("job.yaml", text), status=2)

    def test_other_separators_inside_cells_do_not_win(self):
        clean = self.data("clean.csv", g=cycle("abc"), h=cycle("ab"), k=cycle("aabb"))
        for spelling in ["Region {}", "Lot {} 7", "x;{};2;3", "x|{}|2|3"]:
            g = [spelling.format(level) for level in cycle([1, 2, 3])]
            path = self.data(g=g, h=cycle("ab"), k=cycle("aabb"))
            for title in ["", "Survey\n"]:
                fit = self.fitted(self.write("titled.csv", title + path.read_text()))
                self.assertEqual(list(fit.values()), list(self.fitted(clean).values()))

    def test_a_text_column_leaves_its_namesake_numeric(self):
        path = self.data(X=cycle("abc"))
        summary = self.summary("fit", path, "-y", "y", "--test", path)
        self.assert_close(summary["test_error"], summary["loss"] / ROWS)
