"""Counts, classes and survival times. The expected values are those of R 4.2's glm, glm.nb,
multinom, coxph and survfit on jobs/clinic.csv, converged beyond their defaults."""

import csv
import math

from harness import ROOT, Case, parse_table

CLINIC = ROOT / "jobs" / "clinic.csv"
POISSON = ("-y", "visits", "--family", "poisson", "--exposure", "years")
COX = ("-y", "months", "--status", "died")


class Clinic(Case):
    def changed(self, name="changed.csv", **changes):
        """The data with some columns set by a function of the row and its line."""
        with CLINIC.open() as file:
            rows = list(csv.DictReader(file))
        columns = {key: [row[key] for row in rows] for key in rows[0]}
        for key, change in changes.items():
            columns[key] = [change(row, line) for line, row in enumerate(rows, 2)]
        return self.write_columns(name, columns)

    def with_cell(self, column, value):
        """The value is on line 7."""
        return self.changed(**{column: lambda row, line: value if line == 7 else row[column]})

    def assert_all_close(self, actual, expected, relative=2e-7):
        self.assertEqual(len(actual), len(expected))
        for got, wanted in zip(actual, expected, strict=True):
            self.assert_close(got, wanted, relative)

    def fit(self, *options):
        self.ockham("fit", CLINIC, *options, "-o", "fit.h5", "--overwrite")
        return self.table("coefficients", "show", "fit.h5"), self.summary("show", "fit.h5")

    def assert_fit(self, options, estimates, errors, criteria):
        rows, summary = self.fit(*options)
        self.assert_all_close([row["estimate"] for row in rows], estimates)
        self.assert_all_close([row["se"] for row in rows], errors)
        self.assert_all_close([summary["aic"], summary["bic"]], criteria, 1e-8)
        return rows, summary

    def predictions(self, *options, data=CLINIC):
        return parse_table(self.ockham("predict", "fit.h5", data, *options).stdout)


class Fits(Clinic):
    def test_poisson_with_an_exposure_in_every_spelling(self):
        for options in [
            (*POISSON, "-x", "age,sex"),
            ("--formula", "visits ~ age + sex + offset(log(years))", "--family", "poisson"),
            (
                "--formula",
                "visits ~ age + offset(log(years) - z1) + sex + offset(z1)",
                *POISSON[2:4],
            ),
            ("-y", "visits", "--exposure", "years", "-x", "age,sex"),
        ]:
            _, summary = self.assert_fit(
                (*options, "--weights", "w", "--dispersion", "fixed"),
                [-2.92000201, 0.0452569068, 0.31832415],
                [0.201167291, 0.00307871734, 0.0595453863],
                [1592.00238, 1602.4443],
            )
            self.assert_close(summary["null_loss"], 793.1892, 1e-7)
            rows = self.predictions()[:2]
            self.assert_all_close([row["prediction"] for row in rows], [0.259497056, 1.11838927])
            self.assert_all_close(
                [row["log_mean_se"] for row in rows], [0.0711148937, 0.0617029141]
            )
        self.assertIsNone(self.predictions(data=self.with_cell("years", "NA"))[5]["prediction"])
        lacking = self.write("new.csv", "age,sex\n50,f\n")
        self.refused(["exposure", "years"], "predict", "fit.h5", lacking)

    def test_no_count_over_no_exposure_is_left_out(self):
        def fit(years):
            data = self.changed(
                visits=lambda row, line: 0 if line < 9 else row["visits"],
                years=lambda row, line: years if line < 9 else row["years"],
            )
            return self.table("coefficients", "fit", data, *POISSON, "-x", "age,sex")

        self.assertEqual(fit(0), fit("NA"))

    def test_no_exposure_predicts_no_count(self):
        data = self.changed(years=lambda row, line: 0 if line < 9 else row["years"])
        self.ockham("fit", CLINIC, *POISSON, "-x", "age,sex", "-o", "rate.h5")
        self.assertEqual(
            parse_table(self.ockham("predict", "rate.h5", data).stdout)[0]["prediction"], 0
        )

    def test_overdispersed_counts_get_the_quasi_family(self):
        options = ("-y", "days", "--family", "poisson", "-x", "dose,marker")
        rows, summary = self.fit(*options)
        self.assert_all_close(
            [row["se"] for row in rows], [0.152843354, 0.0805350913, 0.0694262389]
        )
        self.assert_all_close([row["p"] for row in rows[1:]], [3.88071674e-8, 2.68576415e-13], 1e-5)
        self.assert_close(summary["dispersion"], 3.83001119, 1e-7)
        self.assertIn("quasipoisson", self.ockham("show", "fit.h5").stdout)
        rows, _ = self.fit(*options, "--dispersion", "fixed")
        self.assert_all_close(
            [row["se"] for row in rows], [0.0780991917, 0.0411514492, 0.0354750991]
        )
        sound = (*POISSON, "-x", "age,sex")
        self.assertEqual(self.fit(*sound)[0], self.fit(*sound, "--dispersion", "fixed")[0])

    def test_negative_binomial(self):
        _, summary = self.assert_fit(
            (
                "--formula",
                "days ~ marker + dose",
                "--family",
                "negbin",
                *POISSON[4:],
                "--weights",
                "w",
            ),
            [1.39153618, 0.663802521, -0.390000707],
            [0.13558827, 0.0591055043, 0.0639651475],
            [2334.67711, 2348.59967],
        )
        self.assert_close(summary["theta"], 0.919216733, 1e-7)

    def test_events_out_of_trials(self):
        for options in [
            ("--formula", "positive ~ marker + sex", "--trials", "tests"),
            ("--formula", "cbind(positive, tests - positive) ~ marker + sex"),
        ]:
            self.assert_fit(
                (*options, "--weights", "w", "--dispersion", "fixed"),
                [-0.63814144, 0.671803246, 0.484435003],
                [0.0579024515, 0.0457338207, 0.0808903957],
                [1337.67093, 1348.11285],
            )

    def test_offsets_of_logistic_and_linear_models(self):
        options = ("-x", "age", "--offset", "marker")
        self.assert_fit(
            ("-y", "died", *options),
            [-4.61322164, 0.0929017523],
            [0.969926479, 0.0164508436],
            [315.665815, 322.627093],
        )
        self.assert_fit(
            ("-y", "days", *options),
            [4.961015, -0.0148699572],
            [2.03389884, 0.0331698209],
            [1486.24152, 1496.68344],
        )
        predicted = [row["prediction"] for row in self.predictions()[:2]]
        self.assert_all_close(predicted, [3.91699696, 3.92264718])

    def test_multinomial(self):
        options = ("--formula", "type ~ marker + sex", "--weights", "w")
        rows, summary = self.fit(*options)
        self.assertEqual([row["class"] for row in rows], list("BBBCCC"))
        estimates = [-0.273025033, 1.21940329, 0.254518576, 0.107822847, 0.110341168, -0.0910493196]
        errors = [0.185969695, 0.15421512, 0.2497102, 0.162301785, 0.129076774, 0.224114863]
        self.assert_all_close([row["estimate"] for row in rows], estimates, 1e-5)
        self.assert_all_close([row["se"] for row in rows], errors, 1e-6)
        self.assert_all_close([summary["aic"], summary["bic"]], [949.5636, 974.492749])
        for first in "AC":
            rows, _ = self.fit(*options, "--reference", f"type={first}")
            self.assertNotIn(first, [row["class"] for row in rows])
            row = self.predictions()[0]
            chances = [row[f"probability_{name}"] for name in "ABC"]
            self.assert_all_close(chances, [0.390452765, 0.191578335, 0.4179689], 1e-6)
            self.assertEqual(row["prediction"], "C")
        coded = self.changed(type=lambda row, _: "ABC".index(row["type"]) * 5)
        for naming in [("--factor", "type"), ("--family", "multinomial")]:
            self.assert_close(
                self.summary("fit", coded, *options, *naming)["loss"], summary["loss"]
            )

    def test_a_class_that_missing_values_remove_is_named(self):
        for classes in ["abv", "abcv"]:
            y = list(classes) * 8
            x = ["NA" if name == "v" else i * i % 7 for i, name in enumerate(y)]
            words = ("fit", self.write_columns("d.csv", {"y": y, "x": x}), "-y", "y", "--missing")
            self.assertIn('class "v" was left out', self.ockham(*words, "drop").stderr)
            self.assertNotIn("was left out", self.ockham(*words, "indicator").stderr)

    def test_a_relaxed_multinomial_lasso_is_measured_against_the_first_class(self):
        options = (CLINIC, "-y", "type", "-x", "age,marker")
        relaxed = self.table("coefficients", "lasso", *options, "--relax", "--lambda", 0.001)
        fitted = self.table("coefficients", "fit", *options)
        self.assert_same_table(
            relaxed, [{key: row[key] for key in relaxed[0]} for row in fitted], 1e-6
        )

    def test_cox_with_ties_strata_and_weights(self):
        formula = ("--formula", "Surv(months, died) ~ age + dose + strata(site)")
        times = (0, 12, 30.5, 500)
        for options, estimates, errors, criteria, survival in [
            (
                (*COX, "-x", "age,dose", "--strata", "site"),
                [0.0569531255, -0.456901941],
                [0.0061036538, 0.0686963765],
                [2756.98013, 2763.15532],
                [1, 0.914959397, 0.81356529, 0.520593874, 1, 0.59949476, 0.284637316, 0.0615430134],
            ),
            (
                (*formula, "--ties", "breslow"),
                [0.0556443966, -0.444306011],
                [0.00609363959, 0.0685814493],
                [2775.77372, 2781.94892],
                [1, 0.913056589, 0.810910251, 0.51685993, 1, 0.610275501, 0.29519068, 0.0668531571],
            ),
        ]:
            _, summary = self.assert_fit((*options, "--weights", "w"), estimates, errors, criteria)
            if "breslow" not in options:
                self.assert_close(summary["concordance"], 0.711443729, 1e-8)
            rows = self.predictions("--times", ",".join(map(str, times)))[:2]
            self.assert_all_close([row[f"survival_{t}"] for row in rows for t in times], survival)
        row = self.predictions("--times", 12, data=self.with_cell("site", "south"))[5]
        self.assertIsNone(row["survival_12"])
        self.assertIsNotNone(row["prediction"])

    def test_events_that_missing_values_remove_are_counted(self):
        later = ["NA"] * 4 + [1, 0, 1, 1, 0, 0, 1, 0]
        data = self.write_columns(
            "lost.csv", {"t": range(1, 13), "s": [1] * 6 + [0] * 6, "x": later}
        )
        done = self.ockham("fit", data, "-y", "t", "--status", "s")
        self.assertIn("cost 4 of the 6 events", done.stderr)

    def test_crossed_strata(self):
        self.assert_fit(
            ("--formula", "Surv(months, died) ~ age + strata(site, sex) + offset(z1)"),
            [0.066160607],
            [0.0103997471],
            [1114.77981, 1117.86741],
        )
        self.fit("--formula", "Surv(months, died) ~ strata(site) + age + strata(sex)")
        new = self.write("new.csv", "sex,site,age\nm,east,51\n")
        self.assert_close(
            self.predictions("--times", 12, data=new)[0]["survival_12"], 0.571093846, 1e-7
        )

    def test_codings_of_the_status(self):
        expected = self.estimates("fit", CLINIC, *COX, "-x", "age")
        for words, event in [
            (["FALSE", "TRUE"], ()),
            ([1, 2], ()),
            (["survived", "died"], ("--event", "died")),
        ]:
            data = self.changed(died=lambda row, _, words=words: words[int(row["died"])])
            self.assertEqual(self.estimates("fit", data, *COX, "-x", "age", *event), expected)
        self.refused(["line 2", "--event"], "fit", data, *COX, "-x", "age")
        self.refused(["line 7", "--event"], "fit", self.with_cell("died", 2), *COX, "-x", "age")


class Errors(Clinic):
    def test_the_held_out_and_test_losses_of_cox(self):
        data = self.changed(
            fold=lambda _, line: (line - 2) % 4, train=lambda _, line: line % 4 != 1
        )
        options = ("fit", data, *COX, "-x", "age,dose")
        self.assert_close(self.summary(*options, "--fold-column", "fold")["cv"], 7.38000938, 1e-8)
        self.assert_close(
            self.summary(*options, "--train", "train")["test_error"], 4.21989882, 1e-8
        )

    def test_a_test_file_has_its_own_targets(self):
        data = self.changed(train=lambda _, line: line <= 181)
        head, *lines = data.read_text().splitlines(keepends=True)
        self.write("a.csv", head + "".join(lines[:180]))
        self.write("b.csv", head + "".join(reversed(lines[180:])))
        trials = ("-y", "positive", "--trials", "tests", "--weights", "w")
        for options in [POISSON, (*COX, "--strata", "site"), ("-y", "type"), trials]:
            whole = self.summary("fit", data, *options, "-x", "age", "--train", "train")
            split = self.summary("fit", "a.csv", *options, "-x", "age", "--test", "b.csv")
            self.assert_close(split["test_error"], whole["test_error"])

    def test_every_training_set_has_a_rare_class(self):
        data = self.changed(type=lambda row, line: "D" if line in (5, 9) else row["type"])
        for scheme in [("--cv", 2), ("--holdout", 0.5, "--repeats", 9), ("--bootstrap", 20)]:
            self.assertLess(self.summary("fit", data, "-y", "type", "-x", "z1", *scheme)["cv"], 3)
        lone = ("fit", self.with_cell("type", "D"), "-y", "type", "-x", "z1", "--cv", 5)
        self.refused(['class "D"', "only 1 row"], *lone)

    def test_the_bootstrap_matches_each_coefficient(self):
        for options in [("-y", "type"), COX]:
            for row in self.fit(*options, "-x", "age,marker", "--bootstrap", 100)[0]:
                self.assertLess(abs(math.log(row["boot_se"] / row["se"])), 0.35)
                self.assertTrue(row["boot_lower"] < row["estimate"] < row["boot_upper"])

    def test_infinite_estimates_are_named(self):
        for options, marked in [
            (POISSON, lambda row: row["visits"] == "0"),
            (("-y", "days", "--family", "negbin"), lambda row: row["days"] == "0"),
            (("-y", "type"), lambda row: row["type"] != "B"),
            (COX, lambda row: row["died"] == "0"),
        ]:
            data = self.changed(rare=lambda row, line, f=marked: int(line < 60 and f(row)))
            self.ockham("fit", data, *options, "-x", "age,rare", "-o", "r.h5", "--overwrite")
            self.assertEqual(self.table("separation", "show", "r.h5"), [{"term": "rare"}])
            self.assertIn("infinite: rare", self.ockham("show", "r.h5").stdout)
            for row in self.table("coefficients", "show", "r.h5"):
                has_test = row["term"] != "rare" or "firth" in row
                self.assertEqual(row["p"] is not None, has_test)

    def test_a_bad_value_is_refused_with_its_line(self):
        trials = ("-y", "positive", "--trials", "tests")
        for options, column, values in [
            (POISSON, "visits", [-1, 2.5, "many"]),
            (POISSON, "years", [-2, "long"]),
            (("-y", "days", "--family", "negbin"), "days", [0.1]),
            (trials, "positive", [99, -1, 0.5]),
            (trials, "tests", [-1, 20.5]),
            (COX, "months", [-3]),
        ]:
            for value in values:
                data = self.with_cell(column, value)
                self.refused(["line 7", column], "fit", data, *options, "-x", "age")
        unexposed = self.changed(years=lambda _, line: int(line != 7), visits=lambda _, line: line)
        self.refused(["line 7", "years"], "fit", unexposed, *POISSON, "-x", "age")
        self.refused("no row has the event", "fit", self.changed(died=lambda *_: 0), *COX)
        self.refused("constant", "fit", self.changed(visits=lambda *_: 0), *POISSON, "-x", "age")
        self.refused("240 classes", "fit", self.changed(y=lambda _, n: f"id_{n}x"), "-y", "y")

    def test_roles_that_the_family_lacks(self):
        for word, options in [
            ("--status", (*POISSON, "--status", "died")),
            ("--status", ("-y", "months", "--family", "cox")),
            ("--trials", (*POISSON, "--trials", "tests")),
            ("offset", ("-y", "type", "--offset", "age")),
            ("--ties", ("-y", "days", "--ties", "breslow")),
            ("right-censored", ("--formula", "Surv(age, months, died) ~ dose")),
            ("--status", ("--formula", "Surv(months, died) ~ dose", "--status", "sex")),
        ]:
            self.refused(word, "fit", CLINIC, *options, status=2)
        self.fit(*POISSON, "-x", "age")
        self.refused("survival model", "predict", "fit.h5", CLINIC, "--times", 1, status=2)


class Sweeps(Case):
    def test_risks_agree_with_the_asymptotic_variance(self):
        """Without a signal each coefficient adds 1 / (n times a row's information) to the risk."""
        sweep = ("simulate", "--n", 400, "--p", 3, "--nonzero", 0, "--methods", "fit")
        for options, expected in [
            (("poisson", "--mean-count", 4), 4 / 4),
            (("negbin", "--mean-count", 4, "--theta", 0.5), 4 * (1 / 4 + 1 / 0.5)),
            (("cox", "--censoring", 0.6), 3 / 0.4),
            (("binomial", "--prevalence", 0.2), 4 * 0.16),
            (("multinomial", "--classes", 4), 4 * 0.75),
        ]:
            (cell,) = self.table("cells", *sweep, "--replicates", 100, "--family", *options)
            self.assert_close(400 * (cell["mspe"] - cell["noise"]), expected, 0.25)
        self.refused("--censoring", *sweep, "--censoring", 0.1, status=2)

    def test_a_large_sample_recovers_the_truth(self):
        sweep = ("simulate", "--n", 8000, "--p", 4, "--nonzero", 2, "--sigma", 2, "--replicates", 3)
        for family in ["poisson", "negbin", "cox", "multinomial"]:
            (cell,) = self.table("cells", *sweep, "--methods", "fit", "--family", family)
            self.assertLess(cell["relative_risk"], 0.05, family)
