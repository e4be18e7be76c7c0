"""The result file: its layout, and what happens when it exists or cannot be written."""

import resource
import shutil
import subprocess

import h5py
from harness import PROGRAM, PROSTATE, ROOT, Case
from runs import assert_same_result, is_complete, start

FIT = ("fit", PROSTATE, "-y", "lpsa", "--train", "train")


class Layout(Case):
    def test_h5py_reads_what_the_program_prints(self):
        printed = self.table("coefficients", *FIT, "-o", "fit.h5")
        with h5py.File(self.folder / "fit.h5") as file:
            self.assertEqual((file.attrs["format_version"], file.attrs["complete"]), (1, 1))
            self.assertIn("seed: 1\n", file.attrs["job"])
            self.assertRegex(file.attrs["inputs_hash"], "^[0-9a-f]{16}$")
            table = file["tables/coefficients"]
            self.assertEqual(list(table), list(printed[0]))
            self.assertEqual(list(table["term"].asstr()), [row["term"] for row in printed])
            self.assertEqual(list(table["estimate"]), [row["estimate"] for row in printed])
        self.assertEqual([path.name for path in self.folder.iterdir()], ["fit.h5"])

    def test_show_repeats_the_run(self):
        self.assertEqual(self.ockham(*FIT, "-o", "f.h5").stdout, self.ockham("show", "f.h5").stdout)
        self.assertEqual(
            self.table("coefficients", "show", "f.h5"), self.table("coefficients", *FIT)
        )

    def test_a_version_1_file_opens_whole(self):
        kept = ROOT / "tests" / "formats" / "prostate-v1.h5"
        self.assertIn("lcavol + lweight", self.ockham("show", kept).stdout)
        self.assert_close(self.table("models", "show", kept)[-1]["loss"], 29.426384, 1e-7)
        with h5py.File(kept) as file:
            for name, group in file["tables"].items():
                self.assertEqual(list(self.table(name, "show", kept)[0]), list(group))

    def test_a_user_may_annotate_a_result(self):
        printed = self.ockham(*FIT, "-o", "f.h5").stdout
        with h5py.File(self.folder / "f.h5", "r+") as file:
            self.assertEqual(self.ockham("show", "f.h5").stdout, printed)
            file.attrs["note"] = file["tables/coefficients/se"].attrs["unit"] = "mine"
            file["mine"] = range(9000)
        self.assertEqual(self.ockham("show", "f.h5").stdout, printed)
        self.assertIn("holds this result", self.ockham(*FIT, "-o", "f.h5").stderr)

    def test_unreadable_files_are_explained(self):
        self.ockham(*FIT, "-o", "edited.h5")
        shutil.copy(self.folder / "edited.h5", self.folder / "later.h5")
        with h5py.File(self.folder / "edited.h5", "r+") as file:
            file["tables/coefficients/estimate"][0] = 1
        with h5py.File(self.folder / "later.h5", "r+") as file:
            file.attrs["format_version"] = 99
        h5py.File(self.folder / "foreign.h5", "w").close()
        self.refused("damaged", "show", "edited.h5")
        self.refused("format version 99", "show", "later.h5")
        self.refused("not an Ockham result", "show", "foreign.h5")
        self.refused("not an Ockham result", "show", PROSTATE)


class ExistingFile(Case):
    def setUp(self):
        super().setUp()
        self.first = self.summary(*FIT, "-o", "fit.h5")
        self.before = (self.folder / "fit.h5").read_bytes()

    def assert_untouched(self):
        self.assertEqual((self.folder / "fit.h5").read_bytes(), self.before)
        self.assertEqual(list(self.folder.glob("fit.h5.*")), [])

    def test_the_same_job_prints_the_stored_result(self):
        shutil.copy(PROSTATE, self.folder / "moved.csv")
        again = self.summary(
            "fit", "moved.csv", *FIT[2:], "--seed", 1, "--threads", 1, "-o", "fit.h5"
        )
        self.assertEqual(again, self.first)
        self.assert_untouched()

    def test_another_job_or_input_is_refused(self):
        self.refused(["another job", "--overwrite"], *FIT, "--drop", "age", "-o", "fit.h5")
        self.write("other.csv", PROSTATE.read_text().replace("3.804438", "3.804439"))
        self.refused(["other inputs", "--overwrite"], "fit", "other.csv", *FIT[2:], "-o", "fit.h5")
        self.assert_untouched()
        (self.folder / "fit.h5").chmod(0o600)
        changed = self.summary(*FIT, "--drop", "age", "-o", "fit.h5", "--overwrite")
        self.assertEqual(changed, self.summary("show", "fit.h5"))
        self.assertEqual(changed["p"], 7)
        self.assertEqual((self.folder / "fit.h5").stat().st_mode & 0o777, 0o600)

    def test_an_unfinished_file_without_a_journal_is_begun_again(self):
        with h5py.File(self.folder / "fit.h5", "r+") as file:
            file.attrs["complete"] = 0
        self.assertIn("nothing is saved", self.ockham("show", "fit.h5").stdout)
        self.assertEqual(self.summary(*FIT, "-o", "fit.h5")["loss"], self.first["loss"])
        self.assertTrue(is_complete(self.folder / "fit.h5"))

    def test_a_failed_run_harms_nothing(self):
        self.write_columns("one.csv", {"y": [1, 3, 2, 5], "x": [1, 2, 3, 4], "group": [1] * 4})
        late = ("fit", "one.csv", "-y", "y", "--cv", 2, "--group-column", "group")
        for output in ("fit.h5", "new.h5"):
            self.refused("nosuch", *FIT, "--drop", "nosuch", "-o", output, "--overwrite", status=2)
            self.refused("only one group", *late, "-o", output, "--overwrite")
        self.assert_untouched()
        self.assertFalse((self.folder / "new.h5").exists())

    def test_other_files_are_not_clobbered(self):
        data = self.write("data.csv", PROSTATE.read_text())
        (self.folder / "link.h5").symlink_to(data)
        self.write("job.yaml", "command: fit\ndata: data.csv\nresponse: lpsa\n")
        for output in ("data.csv", "link.h5", "job.yaml"):
            self.refused("is an input", "run", "job.yaml", "-o", output, "--overwrite", status=2)
        self.refused("--overwrite", *FIT, "-o", "data.csv")
        self.assertEqual(data.read_text(), PROSTATE.read_text())

    def test_an_unwritable_path_is_found_before_the_data_is_read(self):
        for output in ("nowhere/fit.h5", ".", "fit.h5/inner.h5"):
            self.refused("cannot write", "fit", "absent.csv", "-y", "y", "-o", output)


class FullDisk(Case):
    JOB = ("fit", str(PROSTATE), "-y", "lpsa", "--bootstrap", "3000", "--quiet", "-o")

    def assert_error_then_recovery(self, status, message, name):
        self.assertEqual(status, 1, message)
        self.assertIn("free some disk space", message)
        if (self.folder / name).exists():
            self.assertFalse(is_complete(self.folder / name))
        self.ockham(*self.JOB, name)
        assert_same_result(self.folder / name, self.folder / "roomy.h5")

    def test_a_limit_on_file_size(self):
        self.ockham(*self.JOB, "roomy.h5")
        # No file fits in the first. LLVM's OpenMP cannot start with less.
        for limit in (1 << 10, 40 << 10):
            run = start(
                [*self.JOB, f"{limit}.h5"],
                self.folder,
                checkpoint_seconds=0.001,
                preexec_fn=lambda size=limit: resource.setrlimit(
                    resource.RLIMIT_FSIZE, (size, size)
                ),
            )
            message = run.communicate()[1]
            self.assert_error_then_recovery(run.returncode, message, f"{limit}.h5")

    def test_a_small_file_system(self):
        (self.folder / "disk").mkdir()
        inside = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
        options = {"cwd": self.folder, "capture_output": True, "text": True}
        if subprocess.run(
            [*inside, "mount -t tmpfs tmpfs disk"], check=False, **options
        ).returncode:
            self.skipTest("mount namespaces are not allowed here")
        self.ockham(*self.JOB, "roomy.h5")
        for size in ("8k", "48k", "100k"):
            script = (
                f'mount -t tmpfs -o size={size} tmpfs disk; "$@"; s=$?; cp -r disk/. .; exit $s'
            )
            command = [*inside, script, "sh", PROGRAM, *self.JOB, f"disk/{size}.h5"]
            done = subprocess.run(command, check=False, **options)
            self.assert_error_then_recovery(done.returncode, done.stderr, f"{size}.h5")
