"""Options that nothing reads, second values, and suggestions for unknown names."""

import h5py
from harness import PROSTATE, Case

DATA = (PROSTATE, "-y", "lpsa", "--drop", "train")


class Unread(Case):
    def test_an_option_that_the_command_never_reads_is_refused(self):
        for command, *options in [
            ("screen", "--group-column", "gleason"),
            ("screen", "--fold-column", "gleason"),
            ("screen", "--test", PROSTATE),
            ("screen", "--seed", 3),
            ("lasso", "--level", 0.1),
            ("ridge", "--correction", "holm"),
            ("ridge", "--alpha", 1),
            ("step", "--distribute", "always"),
            ("fit", "--nodes", 2),
            ("lasso", "--lambda-count", 5, "--lambda", 0.1),
            ("ridge", "--lambda-ratio", 0.5, "--lambda", 0.1),
            ("ridge", "--lambda-scale", "rss"),
            ("subset", "--prior", "sparse"),
            ("compare", "--level", 0.1),
            ("stability", "--max-size", 3, "--method", "lasso"),
            ("stability", "--direction", "backward", "--method", "forward"),
            ("stability", "--alpha", 0.5, "--method", "subset"),
            ("stability", "--correction", "holm"),
            ("stability", "--cv", 5, "--method", "screen"),
            ("stability", "--criterion", "bic", "--per-draw", 2),
        ]:
            with self.subTest(command=command, option=options[0]):
                self.refused([options[0], "does not apply"], command, *DATA, *options, status=2)
        self.refused("--dry-run", "predict", "a.h5", PROSTATE, "--dry-run", status=2)

    def test_job_files_are_held_to_the_same_rule(self):
        start = f"data: {PROSTATE}\nresponse: lpsa\n"
        for word, rest in [
            ("group-column", "command: screen\ngroup-column: gleason"),
            ("max-size", "command: compare\nmethods: [{method: lasso, max-size: 2}, step]"),
            ("twice", "command: compare\nmethods: [{method: lasso, name: a, name: b}]"),
            ("twice", "command: fit\ny: age"),
        ]:
            with self.subTest(rest):
                self.refused(word, "run", self.write("job.yaml", start + rest), status=2)

    def test_an_option_that_does_not_bind_is_accepted(self):
        self.ockham("subset", *DATA, "--max-size", 100, "--hierarchy", "--seed", 4)
        self.ockham("compare", *DATA, "--methods", "step,ridge", "--max-size", 100, "--cv", 3)

    def test_a_recorded_job_runs_again(self):
        for command, *options in [("lasso", "--lambda", 0.1), ("stability", "--halves", 4)]:
            self.ockham(command, *DATA, *options, "-o", f"{command}.h5")
            with h5py.File(self.folder / f"{command}.h5") as file:
                job = self.write("job.yaml", file.attrs["job"])
            self.assertIn("already", self.ockham("run", job, "-o", f"{command}.h5").stderr)


class SecondValues(Case):
    def test_a_second_value_is_refused(self):
        for options in [
            ("--weights", "age", "--weights", "gleason"),
            ("--criterion", "aic", "--criterion=bic"),
            ("--hierarchy", "--hierarchy=false"),
            ("--data", "other.csv"),
            ("--command", "lasso"),
            ("-y", "age"),
        ]:
            with self.subTest(options):
                self.refused("twice", "subset", *DATA, *options, status=2)

    def test_lists_add_up_and_the_command_line_overrides_a_job(self):
        self.assertEqual(self.summary("fit", *DATA, "--drop", "age")["p"], 7)
        job = f"command: lasso\ndata: {PROSTATE}\ny: age\nlambda-count: 5\n"
        arguments = ("run", self.write("job.yaml", job), "-y", "lpsa", "--lambda", 0.1)
        self.assertEqual(len(self.table("path", *arguments)), 1)


class Suggestions(Case):
    def test_only_a_close_name_is_suggested(self):
        for options in [("--missing", "cox"), ("--spline", "a"), ("--nfolds", 5), ("--table", "x")]:
            with self.subTest(options):
                done = self.ockham("fit", *DATA, *options, status=2)
                self.assertNotIn("did you mean", done.stderr)
        self.assertNotIn("did you mean", self.ockham("boost", status=2).stderr)
        self.refused("did you mean --criterion?", "step", *DATA, "--crit", "bic", status=2)
        self.refused("did you mean mean?", "fit", *DATA, "--missing", "maen", status=2)

    def test_only_a_close_column_is_suggested(self):
        data = self.write("a.csv", "y,Lot Area\n1,2\n2,5\n4,6\n")
        self.refused('did you mean "Lot Area"?', "fit", data, "-y", "LotArea", status=2)
        for options in [("-y", "price"), ("-y", "y", "--drop", "age")]:
            self.assertNotIn("Lot Area", self.ockham("fit", data, *options, status=2).stderr)
