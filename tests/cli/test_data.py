"""Columns and rows: what users' tables turn into."""

import random

from harness import PROSTATE, Case

Y = [3.1, 4.0, 2.2, 7.5, 6.1, 5.9, 9.0, 1.4, 8.2, 4.4, 6.6, 2.8]
X = [1.5, 2.0, 0.5, 4.0, 3.5, 2.5, 5.0, 0.2, 4.5, 1.0, 3.0, 2.2]


class Data(Case):
    def data(self, name="data.csv", **columns):
        return self.write_columns(name, {"y": Y, "x": X, **columns})

    def fitted(self, path, *options):
        return self.estimates("fit", path, "-y", "y", *options)

    def test_an_unknown_column_gets_the_nearest_name(self):
        self.refused(["lpas", '"lpsa"'], "fit", PROSTATE, "-y", "lpas", status=2)
        for option in ["--use", "--drop", "--keep", "--factor", "--weights", "--train"]:
            self.refused(
                [option, '"lcavol"'], "fit", PROSTATE, "-y", "lpsa", option, "lcavl", status=2
            )

    def test_letter_case_is_forgiven_unless_it_is_ambiguous(self):
        self.assertEqual(list(self.fitted(self.data(), "-x", "X")), ["(Intercept)", "x"])
        self.refused("no column", "fit", self.data(ab=X, AB=Y), "-y", "Ab", status=2)

    def test_contradictory_roles_are_refused(self):
        for options in [
            ("--keep", "y"),
            ("--keep", "x", "--drop", "x"),
            ("--poly", "x"),
            ("--weights", "y"),
        ]:
            self.refused(options[0], "fit", self.data(), "-y", "y", *options, status=2)

    def test_an_interaction_is_named_in_either_order(self):
        path = self.data(g=list("abc") * 4, **{"1:5": Y[::-1]})
        job = (path, "-y", "y", "--interactions")
        for name, term in [("g:x", "x:g"), ("1:5:X", "x:1:5")]:
            models = self.table("models", "subset", *job, "--keep", name, "--criterion", "bic")
            self.assertEqual(models[0]["terms"], term)
        fitted = self.estimates("fit", *job, "--drop", "g:x,1:5:g", "-o", "fit.h5")
        self.assertEqual(list(fitted), ["(Intercept)", "x", "gb", "gc", "1:5", "x:1:5"])
        product = [x * z for x, z in zip(X, Y[::-1], strict=True)]
        by_hand = self.data("hand.csv", g=list("abc") * 4, **{"1:5": Y[::-1], "x:1:5": product})
        self.assert_same_table([fitted], [self.fitted(by_hand)])
        predictions = self.table("predictions", "predict", "fit.h5", path)
        rss = sum((row["prediction"] - y) ** 2 for row, y in zip(predictions, Y, strict=True))
        self.assert_close(rss, self.summary("fit", by_hand, "-y", "y")["loss"])
        ridges = [
            self.estimates("ridge", *job, "--lambda", 1, "--penalty-factors", self.write("f", text))
            for text in ["x:g 0\n", "g:x 0\n", "gb:x 0\ngc:x 0\n"]
        ]
        self.assertEqual(ridges[1:], ridges[:2])

    def test_a_dummy_is_named_where_it_is_a_whole_term(self):
        path = self.data(g=list("abc") * 4, sex=list("FMMF") * 3, dose=[1, 2] * 6)
        for option, dummy, factor in [("-x", "sexM", "sex"), ("--drop", "dose2", "dose")]:
            self.assertEqual(
                self.fitted(path, "--factor", "dose", option, dummy),
                self.fitted(path, "--factor", "dose", option, factor),
            )
        job = ("-x", "x,g", "--interactions", "--split-factors", "--drop", "gb")
        self.assertEqual(list(self.fitted(path, *job)), ["(Intercept)", "x", "gc", "x:gc"])
        job = ("subset", path, "-y", "y", "-x", "x,sex", "--interactions", "--keep", "sexM:x")
        self.assertEqual(self.table("models", *job)[0]["terms"], "x:sex")

    def test_a_name_that_is_no_whole_term_gets_the_one_to_use(self):
        job = ("fit", self.data(g=list("abc") * 4), "-y", "y")
        for options, words in [
            ("--keep gb", ['name "g"', "--split-factors"]),
            ("--drop gb --interactions", ['name "g"', "--split-factors"]),
            ("--use gb", 'name "g"'),
            ("--keep ga --split-factors", 'name "g"'),
            ("--keep gb:x --interactions", 'name "x:g"'),
            ("--keep g:x", "--interactions"),
            ("--use g:x --interactions", "--drop"),
            ("--drop x:h --interactions", '"x:g"'),
            ("--keep x:g --drop g:x --interactions", "both"),
        ]:
            self.refused(words, *job, *options.split(), status=2)

    def test_factors_and_logicals_are_named_as_in_r(self):
        path = self.data(
            g=["b", " A", "C", "A ", "b", "C"] * 2,
            flag=["TRUE", "False", "true", "F"] * 3,
            student=["Yes", "No", "No", "Yes", "No"] * 2 + ["No", "Yes"],
        )
        self.assertEqual(list(self.fitted(path))[2:], ["gb", "gC", "flagTRUE", "studentYes"])

    def test_a_factor_is_one_term_unless_split(self):
        path = self.data(g=[1, 2, 10] * 4)
        job = "steps", "step", path, "-y", "y", "--factor", "g", "--criterion", "aic"
        terms = {row["term"] for row in self.table(*job) if row["step"] == 1}
        self.assertEqual(terms, {"x", "g"})
        terms = {row["term"] for row in self.table(*job, "--split-factors") if row["step"] == 1}
        self.assertEqual(terms, {"x", "g2", "g10"})

    def test_row_names_and_row_counts_are_not_predictors(self):
        for name in ["", "ID"]:
            path = self.write_columns("data.csv", {name: range(1, 13), "y": Y, "x": X})
            self.assertEqual(list(self.fitted(path)), ["(Intercept)", "x"])
        self.assertIn("ID", self.fitted(path, "-x", "ID,x"))
        self.assertIn("id", self.fitted(self.data(id=[5, 1, 2, 9] * 3)))

    def test_text_that_names_the_rows_is_refused(self):
        path = self.data(who=[f"person {letter}" for letter in "abcdefghijka"])
        self.refused("--drop who", "fit", path, "-y", "y")

    def test_a_stray_word_is_located(self):
        for word in ["1O.5", "<0.1", "yes"]:
            path = self.data(dose=[1, 2, 3, word] + [1, 2] * 4)
            self.refused(["line 5", '"dose"', word, "--factor dose"], "fit", path, "-y", "y")
            self.refused(["line 5", word], "fit", path, "-y", "dose")
        self.assertIn("doseyes", self.fitted(path, "--factor", "dose"))
        path = self.data(dose=["<0.1"] * 7 + [0.2, 0.4, 0.5, 0.9, 1.3])
        self.refused("line 2", "fit", path, "-y", "y")

    def test_an_infinite_value_is_located(self):
        self.refused(["line 13", "infinite"], "fit", self.data(z=[*X[1:], "-Inf"]), "-y", "y")

    def test_missing_values(self):
        path = self.data(z=["NA", "", 2, 4, 3, 1, 6, 5, 9, 8, 7, 5])
        summary = self.summary("fit", path, "-y", "y")
        self.assertEqual((summary["n"], summary["dropped_rows"]), (10, 2))
        self.assertEqual(self.summary("fit", path, "-y", "y", "--drop", "z")["n"], 12)
        self.refused(["line 2", '"z"'], "fit", path, "-y", "y", "--missing", "fail")
        filled = self.data("filled.csv", z=[5, 5, 2, 4, 3, 1, 6, 5, 9, 8, 7, 5])
        self.assert_close(self.fitted(path, "--missing", "mean")["z"], self.fitted(filled)["z"])
        self.refused("--drop z", "fit", self.data(z=["NA"] * 12), "-y", "y")

    def test_integer_weights_repeat_the_rows(self):
        weights = [0, 1, 2, 3] * 3
        rows = [row for row, weight in enumerate(weights) for _ in range(weight)]
        long = self.write_columns(
            "long.csv", {"y": [Y[r] for r in rows], "x": [X[r] for r in rows]}
        )
        self.assert_same_table(
            [self.fitted(self.data(w=weights), "--weights", "w")], [self.fitted(long)]
        )
        path = self.data(w=[1] * 11 + [-1])
        self.refused(["line 13", "negative"], "fit", path, "-y", "y", "--weights", "w")

    def test_a_test_file_is_matched_by_name(self):
        groups = ["a", "b", "c"] * 4
        whole = self.data("whole.csv", g=groups, t=["yes"] * 9 + ["no"] * 3)
        train = self.write_columns("train.csv", {"y": Y[:9], "x": X[:9], "g": groups[:9]})
        test = self.write_columns("test.csv", {"g": groups[:8:-1], "x": X[:8:-1], "y": Y[:8:-1]})
        self.assert_close(
            self.summary("fit", train, "-y", "y", "--test", test)["test_error"],
            self.summary("fit", whole, "-y", "y", "--train", "t")["test_error"],
        )
        self.write("test.csv", "g,x,y\na,1,2\nd,1,2\n")
        self.assertEqual(self.summary("fit", train, "-y", "y", "--test", test)["test_rows"], 1)
        self.write("test.csv", "g,y\na,2\n")
        self.refused(["test.csv", '"x"'], "fit", train, "-y", "y", "--test", test)

    def test_the_family_and_event(self):
        for values, event in [((2, 1), "2"), (("well", "Ill"), "well"), (("yes", "no"), "yes")]:
            path = self.data(z=[*values] * 6)
            self.assertIn(f"binomial, event {event}", self.ockham("fit", path, "-y", "z").stdout)
        self.assertIn(
            "gaussian", self.ockham("fit", path, "-y", "z", "--family", "gaussian").stdout
        )
        self.refused("two values", "fit", path, "-y", "y", "--family", "binomial")
        self.refused("constant", "fit", self.data(z=[1] * 12), "-y", "z")
        three = ("fit", self.data(z=["a", "b", "c"] * 4), "-y", "z")
        self.refused(["line 4", "two values", "multinomial"], *three, "--family", "binomial")

    def test_polynomials_and_interactions_give_the_values_of_r(self):
        path = self.data(g=["a", "b"] * 6)
        expected = {
            "(Intercept)": 5.07698611111,
            "poly(x, 2)1": 7.95793088851,
            "poly(x, 2)2": 0.0898846435128,
            "gb": 0.068692485983,
            "poly(x, 2)1:gb": -0.18134691593,
            "poly(x, 2)2:gb": 0.632036595691,
        }
        self.assert_same_table([self.fitted(path, "--poly", "x:2", "--interactions")], [expected])

    def test_too_many_interactions_are_refused(self):
        draw = random.Random(1)
        path = self.data(**{f"z{j}": [draw.random() for _ in Y] for j in range(700)})
        self.refused(["limit", "--use"], "fit", path, "-y", "y", "--interactions")

    def test_penalty_factors_in_each_form(self):
        path = self.data(z=[5, 1, 2, 9] * 3)
        job = "coefficients", "ridge", path, "-y", "y", "--lambda", 1, "--criterion", "aic"
        expected = self.table(*job, "--keep", "z")
        for text in ["1\n0\n", "factor\n1\n0\n", "z,0\n", "x 1\nz 0\n", "term,penalty\nz,0\n"]:
            given = self.write("penalties.txt", text)
            self.assert_same_table(self.table(*job, "--penalty-factors", given), expected)
        for text, words in [("1\n1\n1\n", "3 penalty"), ("term,f\nzz,1\n", '"z"')]:
            self.refused(words, *job[1:], "--penalty-factors", self.write("penalties.txt", text))
