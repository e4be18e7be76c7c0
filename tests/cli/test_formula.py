"""--formula, against R's lm and glm. formulas.R wrote R's answers."""

import math
from pathlib import Path

from harness import ROOT, Case, parse_cell

TRAIN = ROOT / "jobs" / "readmissions.csv"
NEW = ROOT / "jobs" / "readmissions-new.csv"


def numbers(text):
    return [{"value": parse_cell(word)} for word in text.split()]


class Formula(Case):
    def test_fits_and_predictions_are_those_of_r(self):
        lines = (Path(__file__).parent / "formulas.tsv").read_text().splitlines()
        self.assertGreaterEqual(len(lines), 30)
        for line in lines:
            formula, names, estimates, predictions = line.split("\t")
            with self.subTest(formula):
                job = "--formula", formula, "--id", "patient", "--missing", "drop"
                fitted = self.estimates("fit", TRAIN, *job, "-o", "m.h5", "--overwrite")
                self.assertEqual(list(fitted), names.split(";"))
                values = [{"value": value} for value in fitted.values()]
                self.assert_same_table(values, numbers(estimates), 1e-6)
                predicted = self.table("predictions", "predict", "m.h5", NEW)[:5]
                values = [{"value": row["prediction"]} for row in predicted]
                self.assert_same_table(values, numbers(predictions), 1e-6)

    def models(self, formula, *options):
        job = "subset", TRAIN, "--formula", formula, "--top", 200, *options
        return [set((row["terms"] or "").split(" + ")) for row in self.table("models", *job)]

    def test_hierarchy_holds_unless_it_is_switched_off(self):
        cube = "days ~ age * sex * insured"
        models = self.models(cube)
        self.assertEqual(len(models), 19)  # the down-sets of the seven terms
        self.assertEqual([len(terms) for terms in models if "age:sex:insured" in terms], [7])
        self.assertEqual(len(self.models(cube, "--hierarchy=false")), 2**7)
        self.assertEqual(len(self.models("days ~ age + age:bmi:`blood pressure`")), 3)

    def test_a_spline_is_one_term(self):
        models = self.models("days ~ ns(age, 3) + sex + log(bmi)", "--keep", "age,log(bmi)")
        self.assertEqual(models, [{"ns(age, 3)", "log(bmi)", *more} for more in [(), ("sex",)]])

    def test_bases_come_from_the_training_rows(self):
        header, *lines = TRAIN.read_text().splitlines()
        marked = [f"{line},{int(i < 99)}" for i, line in enumerate(lines)]
        whole = self.write("whole.csv", "\n".join([header + ",t", *marked]))
        train = self.write("train.csv", "\n".join([header, *lines[:99]]))
        test = self.write("test.csv", "\n".join([header, *lines[99:]]))
        formula = "--formula", "log(days) ~ ns(age, 4) * sex + poly(`blood pressure`, 2)"
        split = "fit", whole, *formula, "--train", "t"
        apart = "fit", train, *formula, "--test", test, "-o", "m.h5"
        self.assert_same_table([self.estimates(*split)], [self.estimates(*apart)])
        rows = self.table("predictions", "predict", "m.h5", test)
        errors = [
            (math.log(int(line.split(",")[6])) - row["prediction"]) ** 2
            for line, row in zip(lines[99:], rows, strict=True)
        ]
        for job in [split, apart]:
            self.assert_close(self.summary(*job)["test_error"], sum(errors) / len(errors))

    def test_knots_on_a_boundary_move_inside(self):
        x = [0] * 12 + list(range(1, 19))
        path = self.write_columns("data.csv", {"y": [math.sin(i) for i in range(30)], "x": x})
        expected = [0.02851238, -0.2866625, 0.1817533, -0.01186694]  # from R 4.5
        fitted = self.estimates("fit", path, "--formula", "y ~ ns(x, 3)")
        for estimate, wanted in zip(fitted.values(), expected, strict=True):
            self.assert_close(estimate, wanted, 1e-6)
        self.refused("knots", "fit", path, "--formula", "y ~ ns(x, knots = 18)")

    def test_codes_stay_apart_in_factor(self):
        path = self.write("data.csv", "y,a\n1,1.1\n2,1.1\n5,1.10\n6,1.10\n9,2\n9,2\n")
        self.ockham("fit", path, "--formula", "y ~ factor(a)", "-o", "m.h5")
        rows = self.table("predictions", "predict", "m.h5", self.write("new.csv", "a\n1.10\n1.1\n"))
        self.assert_close(rows[0]["prediction"], 5.5)
        self.assert_close(rows[1]["prediction"], 1.5)

    def test_a_logical_serves_as_a_term_and_in_arithmetic(self):
        x, ok = list(range(12)), [i % 3 == 0 for i in range(12)]
        y = [1 + 2 * b + 3 * a * b for a, b in zip(x, ok, strict=True)]
        path = self.write_columns("d.csv", {"y": y, "x": x, "ok": [str(b).upper() for b in ok]})
        self.ockham("fit", path, "--formula", "y ~ ok + I(ok * x)", "-o", "m.h5")
        for row, wanted in zip(self.table("predictions", "predict", "m.h5", path), y, strict=True):
            self.assert_close(row["prediction"], wanted)

    def test_a_missing_genotype_takes_the_mean_in_an_interaction(self):
        self.write("g.fam", "".join(f"f p{i} 0 0 1 -9\n" for i in range(8)))
        self.write("g.bim", "1 rs1 0 100 A G\n")
        bed = self.write("g.bed", bytes([0x6C, 0x1B, 1, 0b01_11_10_00, 0b10_11_10_00]))
        y, age = [5, 3, 1, 3, 9, 2, 4, 7], [1, 2, 3, 5, 4, 2, 6, "NA"]
        ids = [f"p{i}" for i in range(8)]
        pheno = "--pheno", self.write_columns("pheno.csv", {"IID": ids, "y": y, "age": age})
        loss = self.summary("fit", bed, *pheno, "--formula", "y ~ rs1 * age", "-o", "m.h5")["loss"]
        rows = self.table("predictions", "predict", "m.h5", bed, *pheno)
        self.assertIsNone(rows[7]["prediction"])
        self.assert_close(sum((rows[i]["prediction"] - y[i]) ** 2 for i in range(7)), loss)

    def test_a_value_outside_a_function_is_located(self):
        for formula, words in [
            ("age ~ log(days - 1)", ["line", "log(0)"]),
            ("sqrt(age - 50) ~ days", ["line", "sqrt(-"]),
            ("age ~ I(1/(days - 1))", ["line", "1 / 0"]),
            ("age ~ log(sex)", ["line 2", "not a number"]),
        ]:
            self.refused(words, "fit", TRAIN, "--formula", formula)

    def test_mistakes_are_named(self):
        for formula, words in [
            ("days", "~"),
            ("days ~ age +", "at the end"),
            ("days ~ blood pressure", "backquotes"),
            ("days ~ . - agge", "age"),
            ("days ~ age - 1", "intercept"),
            ("days ~ 0 + age", "intercept"),
            ("days ~ days + age", "the response"),
            ("days ~ age + (1 | ward)", "Random effects"),
            ("days ~ 2 * age", "not a term"),
            ("days ~ age / 2", "I(x / 2)"),
            ("days ~ age^0.5", "I("),
            ("days ~ system('ls')", "system() cannot"),
            ("days ~ ns(age)", "df"),
            ("days ~ ns(age, 51)", "to 50"),
            ("days ~ poly(age, 2, simple = TRUE)", "arguments"),
            ("days ~ age * offset(bmi)", "only be added"),
            ("days ~ " + "(" * 33 + "age" + ")" * 33, "32 deep"),
            ("days ~ " + "-" * 5000 + "age", "32 deep"),
            ("days ~ " + "age + " * 11000 + "age", "65536"),
            ("days ~ " + "*".join(f"I(age + {i})" for i in range(40)), "limit"),
        ]:
            with self.subTest(formula[:50]):
                self.refused(["--formula", words], "fit", TRAIN, "--formula", formula, status=2)
        for options in ["-y days", "-x age", "--interactions", "--keep sex", "--drop age"]:
            job = "fit", TRAIN, "--formula", "days ~ age", *options.split()
            self.refused(options.split()[0], *job, status=2)
