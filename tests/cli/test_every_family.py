"""Every command with every family: it finds the true terms of jobs/clinic.csv, its result predicts
and reports, and two ranks give the same tables."""

import shutil

from harness import ROOT, Case, parse_table

CLINIC = ROOT / "jobs" / "clinic.csv"
CANDIDATES = ("-x", "age,dose,marker,z1,z2")

# The options of each response, and its true terms among the candidates.
RESPONSES = {
    "poisson": (("-y", "visits", "--exposure", "years"), {"age"}),
    "negbin": (("-y", "days", "--family", "negbin"), {"dose", "marker"}),
    "trials": (("-y", "positive", "--trials", "tests"), {"marker"}),
    "offset": (("-y", "died", "--offset", "z3"), {"age"}),
    "multinomial": (("-y", "type"), {"age", "marker"}),
    "cox": (("-y", "months", "--status", "died", "--strata", "site"), {"age", "dose"}),
}

# Each command, and the table that holds most of its work.
COMMANDS = [
    (("fit", "--cv", 3), "coefficients"),
    (("step", "--cv", 3), "models"),
    (("subset", "--cv", 3), "models"),
    (("lasso", "--cv", 3, "--lambda-count", 12), "path"),
    (("lasso", "--cv", 3, "--lambda-count", 12, "--relax", "--screen-top", 3), "path"),
    (("ridge", "--cv", 3, "--lambda-count", 12), "path"),
    (("screen",), "tests"),
    (("stability", "--halves", 10, "--per-draw", 3), "inclusion"),
    (("compare", "--cv", 3, "--methods", "fit,subset,lasso", "--lambda-count", 8), "methods"),
]


class EveryFamily(Case):
    def solve(self, command, options, **how):
        words = (command[0], CLINIC, *command[1:], *options, *CANDIDATES, "--threads", 1)
        self.ockham(*words, "-o", "r.h5", "--overwrite", **how)

    def found_terms(self, command):
        if command[0] == "screen":
            return {row["term"] for row in self.table("tests", "show", "r.h5") if row["p"] < 0.01}
        return {
            row["term"] for row in self.table("coefficients", "show", "r.h5") if row["estimate"]
        }

    def test_each_command_finds_the_truth_and_reports(self):
        for family, (options, truth) in RESPONSES.items():
            for command, _ in COMMANDS:
                with self.subTest(family=family, command=command):
                    self.solve(command, options)
                    self.assertLessEqual(truth, self.found_terms(command))
                    self.ockham("report", "r.h5", "-o", "r.html", "--overwrite")
                    self.assertNotIn("squared error", (self.folder / "r.html").read_text())
                    if command[0] == "screen":
                        continue
                    times = ("--times", 12) if family == "cox" else ()
                    rows = parse_table(self.ockham("predict", "r.h5", CLINIC, *times).stdout)
                    self.assertEqual(len(rows), 240)
                    self.assertFalse([row for row in rows if None in row.values()])

    def test_two_ranks_agree_with_one(self):
        """Starting ranks is slow, so the commands take the families in turn."""
        responses = list(RESPONSES.values())
        for turn, (command, table) in enumerate(COMMANDS):
            options, _ = responses[-1 - turn % len(responses)]
            with self.subTest(options=options, command=command):
                self.solve(command, options)
                alone = self.table(table, "show", "r.h5")
                self.solve(command, options, ranks=2)
                # The lasso's blocks of λ follow the workers, and the manual allows it 1e-6.
                tolerance = 1e-6 if command[0] == "lasso" else 1e-9
                self.assert_same_table(self.table(table, "show", "r.h5"), alone, tolerance)

    def test_every_method_in_a_sweep(self):
        sweep = (
            "simulate",
            "--p",
            4,
            "--nonzero",
            2,
            "--sigma",
            1.5,
            "--replicates",
            2,
            "--n",
            300,
        )
        methods = ("--methods", "fit,subset,step,lasso,relaxed,ridge,screen", "--lambda-count", 20)
        for family in ["poisson", "negbin", "multinomial", "cox"]:
            for cell in self.table("cells", *sweep, *methods, "--cv", 3, "--family", family):
                with self.subTest(family=family, method=cell["method"]):
                    self.assertEqual((cell["failed"], cell["true_positives"]), (0, 2))
                    self.assertLess(cell["relative_risk"], 0.4)

    def test_the_example_jobs_run(self):
        shutil.copytree(ROOT / "jobs", self.folder, dirs_exist_ok=True)
        for job in sorted(self.folder.glob("clinic-*.yaml")):
            self.assertGreater(self.summary("run", job)["size"], 1, job.name)
