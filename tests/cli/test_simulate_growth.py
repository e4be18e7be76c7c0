"""Sweeps that are extended in place, or that run until they meet a target error."""

import filecmp
import re
import shutil
import signal
import unittest

import h5py
import numpy as np
import runs
from harness import ROOT, Case

ALL = "fit,subset,step,lasso,relaxed,ridge,screen"


class Growth(Case):
    def simulate(self, words, *more, **options):
        return self.ockham("simulate", *words.split(), *more, **options)

    def assert_as_fresh(self, words):
        """a.h5 holds, bit for bit, what this job gives by itself."""
        fresh = self.simulate(words, "-o", "fresh.h5", "--overwrite", "--threads", 1)
        self.assertEqual(self.ockham("show", "a.h5").stdout, fresh.stdout)
        runs.assert_same_result(self.folder / "a.h5", self.folder / "fresh.h5", 0, 0)
        self.assertEqual([path.name for path in self.folder.glob("a.h5*")], ["a.h5"])

    def grow(self, shared, first, *later, **options):
        (self.folder / "a.h5").unlink(missing_ok=True)
        self.simulate(f"{shared} {first} -o a.h5")
        for words in later:
            with self.subTest(f"{shared} {words}"):
                done = self.simulate(f"{shared} {words} -o a.h5", **options)
                self.assertIn("fits are kept", done.stderr)
                self.assert_as_fresh(f"{shared} {words}")


class Extending(Growth):
    def test_replicates_cells_and_methods_are_added_in_any_order(self):
        self.grow(
            "--keep-estimates --nonzero 2 --inference naive --cv 3",
            "--n 30 --p 4 --snr 4 --methods lasso,screen --replicates 3",
            "--n 30 --p 4 --snr 4 --methods lasso,screen --replicates 5",
            "--n 30 --p 6,4 --snr 1,4,4 --methods screen,lasso --replicates 5",
            f"--n 30 --p 6,4 --snr 1,4 --methods {ALL} --replicates 5 --keep-data 2",
            f"--n 5,30 --p 4,6 --snr 4,1 --beta spaced,random --methods {ALL} --replicates 7",
        )

    def test_every_kind_of_population_extends(self):
        x = np.random.default_rng(1).exponential(size=(40, 4))
        self.write_columns("x.csv", {f"v{j}": x[:, j] for j in range(4)})
        for shared in [
            "--curve 1,0,2 --degrees 1,3 --n 12",
            "--family binomial --n 8 --p 2 --prevalence 0.1",  # some draws fail
            "--family multinomial --n 40 --p 2",
            "--family cox --design x.csv",
            "--family binomial --design x.csv --nonzero 2 --beta first,normal --keep-estimates",
            "--design x.csv --noise t:4 --tune validation",
        ]:
            self.grow(shared, "--methods step --replicates 5", "--methods fit,step --replicates 9")

    def test_long_tables_extend_on_several_ranks(self):
        self.grow(
            "--n 6 --p 2 --keep-estimates",
            "--methods fit --replicates 9000",
            "--methods forward,fit --replicates 9100",
            ranks=2,
        )

    def test_damage_to_a_long_table_is_found_even_where_it_is_not_shown(self):
        self.simulate("--n 6 --p 1 --methods fit --replicates 9000 -o a.h5")
        with h5py.File(self.folder / "a.h5", "r+") as file:
            file["tables/replicates/mspe"][8999] = 0
        self.refused("damaged", "show", "a.h5")
        self.refused("damaged", "show", "a.h5", "--table", "replicates")

    def test_blocks_of_replicates_average_as_single_ones_do(self):
        # From 65,536 replicates on, the tasks sum their own fitted probabilities. Most draws
        # here have no event and are not fitted, which keeps that many quick.
        self.write("x.csv", "x\n" + "".join(f"{i}\n" for i in range(6)))
        self.grow(
            "--family binomial --design x.csv --methods lasso --lambda 0.1 --tune oracle "
            "--snr 0.1 --prevalence 0.01",
            "--replicates 33000",
            "--replicates 65543",
        )

    def test_only_new_fits_are_made(self):
        def searches(words):
            done = self.simulate(f"--p 4 -o a.h5 {words}", env={"OCKHAM_PLAIN": ""})
            found = re.search(r"step\.linear\D+(\d+)", done.stderr)
            return int(found[1]) if found else 0

        self.assertEqual(searches("--methods forward --replicates 5"), 5)
        self.assertEqual(searches("--methods forward --replicates 8"), 3)
        self.assertEqual(searches("--methods forward --replicates 8 --n 50,100"), 8)
        self.assertEqual(searches("--methods fit,forward --replicates 8 --n 50,100"), 0)
        self.assertEqual(
            searches("--methods fit,forward --replicates 9 --n 50,100 --overwrite"), 18
        )

    def test_what_is_no_extension_is_refused_with_the_reason(self):
        self.simulate("--snr 1,4 --methods fit,step --replicates 3 -o a.h5")
        before = (self.folder / "a.h5").read_bytes()
        for reason, words in {
            "3 replicates": "--snr 1,4,9 --methods fit,step --replicates 2",
            "its number 2": "--snr 1,9 --methods fit,step",
            "run with --nonzero 5": "--snr 1,4 --methods fit,step --p 3,10",
            "the method fit": "--snr 1,4 --methods step",
            "--seed": "--snr 1,4 --methods fit,step --seed 7",
            "--keep-estimates": "--snr 1,4 --methods fit,step --keep-estimates",
        }.items():
            self.refused([reason, "--overwrite"], "simulate", *words.split(), "-o", "a.h5")
        self.assertEqual((self.folder / "a.h5").read_bytes(), before)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["a.h5"])

    def test_what_the_user_added_to_the_file_is_kept(self):
        words = "--n 6 --p 1 --methods fit -o a.h5 --replicates"
        self.simulate(words, 3)
        with h5py.File(self.folder / "a.h5", "r+") as file:
            file.attrs.update(note="für das Paper", weights=[0.5, 2], nothing=h5py.Empty("f"))
            file["mine/draws"] = range(90000)
            file["mine"].attrs["by"] = "hand"
            file["errors"] = h5py.SoftLink("/tables/cells/mspe")
            file["elsewhere"] = h5py.ExternalLink("absent.h5", "/x")
        for replicates in [5, 70000]:
            self.simulate(words, replicates)
            with h5py.File(self.folder / "a.h5") as file:
                self.assertEqual(file.attrs["note"], "für das Paper")
                self.assertEqual(list(file.attrs["weights"]), [0.5, 2])
                self.assertIn("nothing", file.attrs)
                self.assertEqual(list(file["mine/draws"][:]), list(range(90000)))
                self.assertEqual(file["mine"].attrs["by"], "hand")
                self.assertEqual(file["errors"], file["tables/cells/mspe"])
                self.assertEqual(file.get("elsewhere", getlink=True).filename, "absent.h5")
            self.assertEqual(self.table("cells", "show", "a.h5")[0]["replicates"], replicates)

    def test_plans_count_only_the_new_fits(self):
        def planned(words):
            summary = self.table("summary", "simulate", *words.split(), "--dry-run")
            return next(row["value"] for row in summary if row["key"] == "planned_seconds")

        self.simulate("--n 30 --methods fit --replicates 30 -o a.h5")
        for words, alone in {
            "--n 30 --methods fit --replicates 40": "--n 30 --methods fit --replicates 10",
            "--n 30,900 --methods fit --replicates 30": "--n 900 --methods fit --replicates 30",
            "--n 30 --methods fit,step --replicates 30": "--n 30 --methods step --replicates 30",
            "--n 30 --methods fit --overwrite": "--n 30 --methods fit",
            "--n 30 --methods fit --seed 2": "--n 30 --methods fit",
        }.items():
            with self.subTest(words):
                self.assert_close(planned(f"{words} -o a.h5") / planned(alone), 1, 1e-9)

    def test_a_changed_design_is_refused(self):
        self.write("x.csv", "x\n1\n2\n4\n8\n")
        self.simulate("--design x.csv --methods fit --replicates 3 -o a.h5")
        self.write("x.csv", "x\n1\n2\n4\n9\n")
        done = self.simulate("--design x.csv --methods fit -o a.h5", status=1)
        self.assertIn("other inputs", done.stderr)

    def test_a_sweep_of_the_first_release_says_why_it_cannot_be_extended(self):
        shutil.copy(ROOT / "tests/formats/0.1.0/simulate.h5", self.folder / "a.h5")
        words = "simulate --n 20 --p 3 --methods subset --replicates 4 -o a.h5"
        self.refused(["0.1.0", "fitted slopes", "--overwrite"], *words.split())

    def kill_while_extending(self, words):
        """False if the run ended first."""
        run = runs.start(["simulate", *words.split(), "-o", "a.h5"], self.folder)
        self.addCleanup(run.communicate)
        self.addCleanup(runs.kill, run)
        path = self.folder / "a.h5"
        with runs.paused_when(
            self.folder, lambda: run.poll() is not None or runs.has_saved_work(path)
        ):
            run.send_signal(signal.SIGKILL)
        run.wait()
        return runs.has_saved_work(path)

    def test_a_failure_or_a_kill_loses_nothing(self):
        words = "--n 300 --p 20 --methods step --threads 1 --replicates"
        earlier = self.simulate(f"{words} 5 -o first.h5").stdout
        shutil.copy(self.folder / "first.h5", self.folder / "a.h5")
        self.simulate(f"{words} 9000 -o a.h5", env={"TMPDIR": "nowhere"}, status=1)
        self.assertEqual([path.name for path in self.folder.glob("a.h5*")], ["a.h5"])
        self.assertTrue(filecmp.cmp(self.folder / "a.h5", self.folder / "first.h5", False))
        replicates = 1500
        while not self.kill_while_extending(f"{words} {replicates}"):
            shutil.copy(self.folder / "first.h5", self.folder / "a.h5")
            replicates *= 4
        shown = self.ockham("show", "a.h5").stdout
        self.assertTrue(shown.startswith(earlier))
        self.assertIn("the same command continues it", shown)
        self.assertIn("continuing", self.simulate(f"{words} {replicates} -o a.h5").stderr)
        self.assert_as_fresh(f"{words} {replicates}")


class Targets(Growth):
    STOPS = tuple(
        stop * 10**k for k in range(3) for stop in [10, 12, 15, 20, 25, 30, 40, 50, 60, 80]
    )

    def test_each_cell_stops_at_the_first_count_that_meets_the_target(self):
        words = "simulate --n 20,40,400 --p 4 --methods fit,step --replicates 11 --target-se 0.01"
        self.ockham(*words.split(), "-o", "a.h5")
        rows = self.table("replicates", "show", "a.h5")
        counts = []
        for cell in [1, 2, 3]:
            mspe = np.reshape([row["mspe"] for row in rows if row["cell"] == cell], (-1, 2))
            stops = [11, *(stop for stop in self.STOPS if 11 < stop <= len(mspe))]
            errors = [mspe[:stop].std(axis=0, ddof=1).max() / np.sqrt(stop) for stop in stops]
            self.assertEqual(stops[-1], len(mspe))
            self.assertEqual(
                [error <= 0.01 for error in errors][::-1], [1] + [0] * (len(stops) - 1)
            )
            counts.append(len(mspe))
        self.assertGreater(counts[0], counts[1])
        self.assertEqual(counts[2], 11)
        cells = self.table("cells", "show", "a.h5")
        self.assertEqual(self.table("cells", *words.split(), "--threads", 2, ranks=2), cells)
        fixed = f"simulate --n 20 --p 4 --methods fit,step --replicates {counts[0]}"
        self.assertEqual(self.table("cells", *fixed.split()), cells[:2])

    def test_a_share_that_has_not_varied_does_not_stop_a_cell(self):
        words = "--p 1 --snr 100 --methods fit --replicates 10 --target-measure power"
        (cell,) = self.table("cells", "simulate", *words.split(), "--target-se", 0.021)
        self.assertEqual((cell["power"], cell["replicates"]), (1, 50))

    def test_a_target_is_extended_like_a_count(self):
        self.grow(
            "--n 20,60 --p 3 --replicates 10",
            "--methods fit",
            "--methods fit --target-se 0.01 --max-replicates 33",
            "--methods fit --target-se 0.01",
            "--methods step,fit --target-se 0.008",
        )
        words = (
            "simulate --n 20,60 --p 3 --replicates 10 --methods step,fit --target-se 0.1 -o a.h5"
        )
        self.refused("could stop at fewer", *words.split())

    def test_each_table_of_a_target_is_the_same_without_a_file(self):
        words = "--p 2 --methods fit --replicates 5 --target-se 0.005 --keep-estimates"
        self.simulate(words, "-o", "a.h5")
        for table in ["slopes", "estimates"]:
            stored = self.ockham("show", "a.h5", "--table", table).stdout
            self.assertEqual(self.simulate(words, "--table", table).stdout, stored)

    def test_a_missed_target_is_a_warning(self):
        done = self.simulate("--methods fit --replicates 5 --target-se 1e-6 --max-replicates 14")
        self.assertIn("1 of the cells stopped at 14 replicates", done.stdout)

    def test_a_target_that_cannot_be_measured_is_a_warning(self):
        words = "--p 2 --nonzero 1,2 --methods fit --target-se 0.1 --target-measure type_1_error"
        self.assertIn("In 1 of the cells no method has", self.simulate(words).stdout)

    def test_wrong_targets_are_refused(self):
        for message, words in {
            "needs --target-se": "--max-replicates 500",
            "is below": "--target-se 0.1 --max-replicates 50",
            'not "bias"': "--target-se 0.1 --target-measure bias",
            "two --methods": "--target-se 0.1 --target-measure difference --methods fit",
            "gives intervals": "--target-se 0.1 --target-measure coverage --methods lasso",
            "lower --max-replicates": "--target-se 0.1 --max-replicates 1e9",
        }.items():
            self.refused(message, "simulate", *words.split(), status=2)


if __name__ == "__main__":
    unittest.main()
