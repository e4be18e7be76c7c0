"""Missing indicators, baselines, pooled and unseen levels, row IDs and lists of columns."""

import re
import shlex

import numpy as np
from harness import ROOT, Case

PATIENTS = ROOT / "jobs" / "readmissions.csv"
NEW = ROOT / "jobs" / "readmissions-new.csv"
Y = [3.1, 4.0, 2.2, 7.5, 6.1, 5.9, 9.0, 1.4, 8.2, 4.4, 6.6, 2.8]
X = [1.5, 2.0, 0.5, 4.0, 3.5, 2.5, 5.0, 0.2, 4.5, 1.0, 3.0, 2.2]


class Columns(Case):
    def data(self, name="data.csv", **columns):
        return self.write_columns(name, {"y": Y, "x": X, **columns})

    def predicted(self, model, path):
        return [row["prediction"] for row in self.table("predictions", "predict", model, path)]

    def assert_values(self, actual, expected):
        np.testing.assert_allclose(list(actual), list(expected), rtol=1e-8, atol=1e-10)

    def follow(self, message):
        """Runs the command that a message ends with."""
        return self.ockham(*shlex.split(message.partition("would work: ockham ")[2]))

    def test_an_indicator_equals_columns_made_by_hand(self):
        z, g = ["", "", 2, 4, 3, 1, 6, 5, 9, 8, 7, 5], ["z", "a", "", "z"] * 3
        job = "fit", self.data(z=z, g=g), "-y", "y", "--missing", "indicator"
        by_hand = self.data(
            "hand.csv",
            z=[value or 5 for value in z],
            zNA=[1, 1] + [0] * 10,
            gz=[1, 0, 0, 1] * 3,
            gNA=[0, 0, 1, 0] * 3,
        )
        fitted = self.estimates(*job, "-o", "m.h5")
        self.assert_same_table([fitted], [self.estimates("fit", by_hand, "-y", "y")])
        self.assertEqual(self.summary(*job)["imputed_cells"], 5)
        models = self.table("models", "subset", *job[1:], "--top", 9, "--criterion", "bic")
        self.assertEqual(len(models), 2**3)
        new = self.write("new.csv", "x,z,g\n1,,unseen\n,2,a\n")
        b = list(fitted.values())
        rows = [[1, 1, 5, 1, 0, 1], [1, np.mean(X), 2, 0, 0, 0]]
        self.assert_values(self.predicted("m.h5", new), np.dot(rows, b))
        names = list(self.estimates(*job, "--poly", "z:2", "-x", "z"))
        self.assertEqual(names[1:], ["poly(z, 2)1", "zNA", "poly(z, 2)2"])

    def test_a_reference_is_the_baseline(self):
        path = self.data(g=["a", "b", "<=5"] * 4, ok=["TRUE", "FALSE"] * 6)
        job = "fit", path, "-y", "y"
        self.ockham(*job, "-o", "plain.h5")
        moved = *job, "--reference", "g=b,ok=true"
        self.assertEqual(list(self.estimates(*moved, "-o", "m.h5"))[2:], ["g<=5", "ga", "okFALSE"])
        self.assert_values(self.predicted("m.h5", path), self.predicted("plain.h5", path))
        self.assertIn("Baselines: g = b, ok = TRUE", self.ockham(*moved).stdout)
        self.assertEqual(self.table("factors", *job, "--reference", "g=<=5")[0]["baseline"], "<=5")
        for entry, words in [
            ("g=q", '"q"'),
            ("g", "COLUMN=LEVEL"),
            ("x=2", "--factor"),
            ("y=2", "--event"),
            ("g=a,g=b", "twice"),
        ]:
            self.refused(words, *job, "--reference", entry, status=2)

    def test_the_event_is_chosen_and_counted(self):
        job = "fit", PATIENTS, "-y", "outcome", "-x", "age,sex,bmi", "--missing", "mean"
        chosen = *job, "--event", "readmitted"
        negated = [-value for value in self.estimates(*job).values()]
        self.assert_values(self.estimates(*chosen, "-o", "m.h5").values(), negated)
        text = PATIENTS.read_text()
        events = text.count("readmitted")
        gaps = len(re.findall(",[FM],,", text))
        summary = self.summary(*chosen)
        self.assertEqual((summary["events"], summary["non_events"]), (events, 500 - events))
        output = self.ockham(*chosen).stdout
        self.assertIn(f"{gaps} cells imputed\n{events} events and {500 - events} non-ev", output)
        self.assertIn("Imputed 2 missing", self.ockham("predict", "m.h5", NEW).stderr)
        self.ockham("report", "m.h5", "-o", "m.html")
        page = (self.folder / "m.html").read_text()
        for words in [f"Events</dt><dd>{events}<", f"imputed</dt><dd>{gaps}<", ">baseline<"]:
            self.assertIn(words, page)
        self.refused('"well"', *job, "--event", "ill", status=2)
        self.refused("two values", "fit", self.data(), "-y", "y", "--event", "4", status=2)

    def test_rare_levels_are_pooled_and_take_unseen_ones(self):
        job = "fit", self.data(g=list("aaaabbbbbccd")), "-y", "y", "--pool-levels", 3
        by_hand = self.data("hand.csv", g=list("aaaabbbbbzzz"))
        fitted = self.estimates(*job, "-o", "m.h5")
        self.assertEqual(list(fitted)[2:], ["gb", "g(other)"])
        self.assert_values(fitted.values(), self.estimates("fit", by_hand, "-y", "y").values())
        rows = self.predicted("m.h5", self.write("new.csv", "x,g\n0,c\n0,d\n0,new\n0,\n"))
        self.assert_values(rows[:3], [fitted["(Intercept)"] + fitted["g(other)"]] * 3)
        self.assertIsNone(rows[3])
        self.refused("pooled", *job, "--reference", "g=c", status=2)

    def test_an_unseen_level_matters_only_in_a_column_of_the_model(self):
        path = self.data(g=list("aabbabbaabab"))
        test = self.write("test.csv", "y,x,g\n2,1,a\n30,2,new\n5,3,b\n")
        for job, rows in [
            (["fit"], [0, 2]),
            (["subset", "--max-size", 1], [0, 1, 2]),
            (["fit", "--missing", "mean"], [0, 1, 2]),
            (["compare", "--methods", "{method: subset, max-size: 1},fit", "--cv", 3], [0, 2]),
        ]:
            with self.subTest(job):
                options = *job[1:], "--test", test, "-o", "m.h5", "--overwrite"
                self.assertIn('"new"', self.ockham(job[0], path, "-y", "y", *options).stderr)
                predicted = self.predicted("m.h5", test)
                errors = [([2, 30, 5][row] - predicted[row]) ** 2 for row in rows]
                summary = self.summary("show", "m.h5")
                self.assert_close(summary["test_error"], np.mean(errors))
                self.assertEqual(summary["test_rows"], len(rows))
                self.assertEqual(predicted[1] is None, job == ["fit"])
        whole = self.data("whole.csv", g=list("aabbabbaabaz"), t=[1] * 10 + [0, 0])
        self.assertEqual(self.summary("fit", whole, "-y", "y", "--train", "t")["unseen_rows"], 1)

    def test_ids_name_the_predictions(self):
        ids = [f"{10**18 + i}" for i in range(11)] + [""]
        path = self.data(who=ids)
        fitted = self.estimates("fit", path, "-y", "y", "--id", "who", "-o", "m.h5")
        self.assertEqual(fitted, self.estimates("fit", self.data("plain.csv"), "-y", "y"))
        lines = self.ockham("predict", "m.h5", path).stdout.splitlines()
        self.assertEqual([line.split("\t")[-1] for line in lines], ["name", *ids[:-1], "NA"])
        self.assertNotIn("name", self.table("predictions", "predict", "m.h5", "plain.csv")[0])
        self.refused("who", "predict", "m.h5", "plain.csv", "--id", "who", status=2)

    def test_lists_take_ranges_wildcards_and_files(self):
        names = ["PC1", "PC10", "age", "PC2", "a b", "PC3", "age-PC2", "@in", "P*"]
        draw = np.random.default_rng(1)
        columns = {name: draw.normal(size=30) for name in ["y", *names]}
        job = "fit", self.write_columns("data.csv", columns), "-y", "y"
        self.write("list", '\ufeffa b\r\n\r\n"age"\r\nPC2 PC3\r\n')
        self.write("in", "age\n")
        for entries, expected in [
            ("PC1-PC2", ["PC1", "PC2"]),
            ("PC10-a b", ["PC10", "age", "PC2", "a b"]),
            ("PC1*,*b", ["PC1", "PC10", "a b"]),
            ("@list", ["age", "PC2", "a b", "PC3"]),
            ("age-PC2,@in,P*", ["age-PC2", "'@in", "P*"]),  # TSV guards a leading @
        ]:
            self.assertEqual(list(self.estimates(*job, "-x", entries))[1:], expected)
        self.assertEqual(len(self.estimates(*job, "--drop", "PC*")), 6)
        self.assertEqual(len(self.estimates(*job, "--poly", "PC2-PC3:2")), 12)
        self.write("empty", "\n")
        for entry in ["Q*", "PC1-PC4", "PC3-PC1", "@absent", "@empty"]:
            self.refused(entry.lstrip("@"), *job, "-x", entry, status=2)

    def test_a_list_file_is_an_input_of_the_job(self):
        self.data("study/data.csv", a=["1.1", "1.10", "2"] * 4, b=[1, 2] * 6)
        self.write("study/list", "a\n")
        text = "command: fit\ndata: data.csv\nresponse: y\nfactor: '@list'\n"
        job = "run", self.write("study/job.yaml", text)
        self.assertEqual(list(self.estimates(*job))[2:], ["a1.10", "a2", "b"])
        self.write("study/list", "a\nb\n")
        self.refused("--overwrite", *job)
        rows = self.table("coefficients", *job, "--overwrite", ranks=2)
        self.assertEqual(rows[-1]["term"], "b2")

    def test_one_message_lists_every_column_with_a_command_that_works(self):
        columns = {
            "it's": [f"person {letter}" for letter in "abcdefghijkl"],
            "a dose": [1, 2, 3, "1O"] * 3,
            "day": [f"2024-01-{day}" for day in range(10, 22)],
            "ratio": [*X[1:], "Inf"],
            "empty": [""] * 12,
            "rare": [1, 2, 4] + [""] * 9,
            "spare": X[::-1],
        }
        job = "fit", self.data(**columns), "-y", "y", "--drop", "spare", "--level", 0.1
        message = self.refused([f'"{name}"' for name in list(columns)[:-1]], *job).stderr
        self.assertRegex(self.follow(message).stdout, "12 rows, 3 candidates, 9 cells imputed")
        many = {f"text{j}": [f"t{j}-{letter}" for letter in "abcdefghijkl"] for j in range(30)}
        message = self.refused([f'"{name}"' for name in many], "fit", self.data(**many), "-y", "y")
        self.assertIn("like a name or an ID", message.stderr)
        self.assertIn("1 candidate", self.follow(message.stderr).stdout)

    def test_heavy_loss_or_imputation_must_be_asked_for(self):
        path = self.data(a=[""] * 4 + X[:8], b=Y[:9] + [""] * 3, c=X[:5] + [""] * 7)
        job = "fit", path, "-y", "y"
        self.refused(["7 of 12", '"a" 4', '"b" 3', "--missing drop"], *job, "-x", "a,b")
        self.assertEqual(self.summary(*job, "-x", "a,b", "--missing", "drop")["n"], 5)
        self.assertEqual(self.summary("fit", path, "-y", "c", "-x", "y")["n"], 5)
        self.assertEqual(self.summary(*job, "--drop", "c", "--missing", "mean")["imputed_cells"], 7)
        self.refused(['"c" 7', "--missing indicator"], *job, "--missing", "mean")

    def test_new_rows_must_be_in_the_units_of_the_training_rows(self):
        path = self.data(rate=[f"{i * i}%" for i in range(12)], cost=[f"${y * y}" for y in Y])
        for formula in ["y ~ .", "y ~ log1p(rate) + cost"]:
            job = "fit", path, "--formula", formula
            self.ockham(*job, "-o", "m.h5", "--overwrite", ranks=2 if formula == "y ~ ." else None)
            same = [
                self.predicted("m.h5", self.write("new.csv", f"y,x,rate,cost\n1,1,20%,{cost}\n"))
                for cost in ["$5", "5"]
            ]
            self.assertEqual(same[0], same[1])
            for row, column in [("0.2,$5", '"rate"'), ("20%,€5", '"cost"')]:
                new = self.write("new.csv", f"y,x,rate,cost\n1,1,{row}\n")
                self.refused([column, "unit"], "predict", "m.h5", new)
                self.refused([column, "unit"], *job, "--test", new)
        new = self.write("new.csv", "y,x\n1,20%\n")
        self.refused(['"x"', "unit"], "fit", self.data(), "-y", "y", "--test", new)

    def test_classes_are_never_fitted_as_numbers(self):
        path = self.data(k=[1, 2, 3] * 4)
        for job in [("-y", "k", "--factor", "k"), ("--formula", "factor(k) ~ x")]:
            done = self.refused("not a class", "lasso", path, *job, "--family", "gaussian")
            self.assertNotIn("numbers", done.stderr)

    def test_terms_of_format_1_still_predict(self):
        expected = [
            1.3212689121310439,
            6.2264011938528627,
            4.6591412398995091,
            3.6260999443870587,
            4.5788848082124716,
            3.5622818686127817,
        ]  # from version 0.1.0
        self.assert_values(self.predicted(ROOT / "tests/formats/terms-v1.h5", NEW), expected)

    def test_the_raw_ames_table_takes_two_attempts(self):
        path = self.public_data("ames-raw.csv.gz")
        message = self.refused('"Pool QC"', "fit", path, "-y", "SalePrice", "-o", "m.h5").stderr
        self.assertIn("2930 rows", self.follow(message).stdout)
        self.assertNotIn(None, self.predicted("m.h5", path))
