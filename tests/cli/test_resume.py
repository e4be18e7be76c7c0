"""Runs that are signalled, killed, watched and continued."""

import math
import os
import pty
import re
import signal
import unittest.mock

import h5py
from harness import PROGRAM, PROSTATE, Case
from kill_runs import COMMON_JOBS, kill_at_random
from runs import (
    assert_same_result,
    has_saved_work,
    is_complete,
    kill,
    output_of,
    paused_when,
    processes_of,
    start,
    wait_for,
    write_genotypes,
    write_problem,
)

DRAWS = ("fit", PROSTATE, "-y", "lpsa", "--threads", 1, "--bootstrap")


class Resume(Case):
    def start(self, *arguments, **options):
        run = self.enterContext(start(arguments, self.folder, **options))
        self.addCleanup(kill, run)
        return run

    def start_and_save(self, *arguments, ranks=None):
        run = self.start(*arguments, "-o", "run.h5", ranks=ranks)
        wait_for(lambda: run.poll() is not None or has_saved_work(self.folder / "run.h5"), "work")
        return run

    def assert_stopped(self, run):
        printed, message = run.communicate(timeout=120)
        self.assertEqual(run.returncode, 75, message)
        self.assertEqual(message.count("the same command continues from run.h5"), 1, message)
        self.assertFalse(is_complete(self.folder / "run.h5"))
        return printed

    def test_each_signal_saves_and_stops(self):
        for number in (signal.SIGTERM, signal.SIGUSR1, signal.SIGINT):
            run = self.start_and_save(*DRAWS, 1000000)
            run.send_signal(number)
            self.assertEqual(self.assert_stopped(run), "")
            self.assertIn("interrupted", self.ockham("show", "run.h5").stdout)
            (self.folder / "run.h5").unlink()

    def test_a_signal_to_one_rank_stops_all_and_one_process_continues(self):
        run = self.start(*DRAWS, 30000, "-o", "run.h5", ranks=2)
        with paused_when(self.folder, lambda: has_saved_work(self.folder / "run.h5")):
            os.kill(processes_of(run)[-1], signal.SIGUSR1)
        self.assert_stopped(run)
        self.assertIn("continuing from", self.ockham(*DRAWS, 30000, "-o", "run.h5").stderr)
        self.ockham(*DRAWS, 30000, "-o", "undisturbed.h5")
        assert_same_result(self.folder / "run.h5", self.folder / "undisturbed.h5")

    def test_spread_fits_are_saved_one_by_one(self):
        data = write_problem(self.folder / "d.csv", 150, 70)
        for command, options in [("fit", ()), ("ridge", ("--lambda", "1,0.1"))]:
            job = (command, data, "-y", "y", "--repeats", 30, "--threads", 1, *options)
            spread = (*job, "--distribute", "always", "-o", "run.h5")
            run = self.start(*spread, ranks=2)
            with paused_when(self.folder, lambda: self.count_saved("spread fits")):
                os.kill(processes_of(run)[-1], signal.SIGUSR1)
            self.assert_stopped(run)
            self.assertIn("continuing from", self.ockham(*spread, ranks=3).stderr)
            self.ockham(*job, "-o", f"{command}.h5")
            assert_same_result(self.folder / "run.h5", self.folder / f"{command}.h5")
            (self.folder / "run.h5").unlink()

    def keep_whole_journal(self, job):
        """Returns the unfinished file as it stood just before a run on four ranks replaced it.

        A pipe as the progress file holds the run at its first save, while the file is opened."""
        os.mkfifo(self.folder / "progress")
        with unittest.mock.patch.dict(os.environ, OCKHAM_PROGRESS_FILE="progress"):
            run = self.start(*job, "run.h5", ranks=4, checkpoint_seconds=0.001)
        wait_for((self.folder / "run.h5").exists, "the file")
        with (self.folder / "run.h5").open("rb") as unfinished:
            reader = os.open(self.folder / "progress", os.O_RDONLY | os.O_NONBLOCK)
            self.addCleanup(os.close, reader)
            message = run.communicate(timeout=240)[1]
            self.assertEqual(run.returncode, 0, message)
            (self.folder / "progress").unlink()
            return unfinished.read()

    def test_a_spread_solve_is_saved_between_its_stages(self):
        """Least squares has a stage for each slab of rows; ridge forms a matrix, and reduces it."""
        for command, shape, options, cuts in [
            ("fit", (2100, 70), (), {1: 1, 0.8: 1}),
            ("ridge", (140, 200), ("--criterion", "gcv", "--lambda", "1,0.1"), {1: 3}),
        ]:
            data = write_problem(self.folder / "d.csv", *shape)
            job = (command, data, "-y", "y", *options, "--threads", 1)
            self.ockham(*job, "--overwrite", "-o", "alone.h5")
            job += ("--distribute", "always", "-o")
            journal = self.keep_whole_journal(job)
            for share, stages in cuts.items():
                self.write("run.h5", journal[: int(share * len(journal))])
                message = self.ockham(*job, "run.h5", ranks=3, env={"OCKHAM_PLAIN": ""}).stderr
                self.assertIn(f"solver.saved_stage {stages}\n", message)
                assert_same_result(self.folder / "run.h5", self.folder / "alone.h5")
            self.write("run.h5", journal)
            self.ockham(*job, "run.h5", ranks=3, env={"OCKHAM_PLAIN": "solver.saved_stage"})
            assert_same_result(self.folder / "run.h5", self.folder / "alone.h5")
            (self.folder / "run.h5").unlink()

    def test_a_single_long_path_is_saved_in_blocks(self):
        write_genotypes(self.folder, 400, 11000)
        job = ("lasso", "g.bed", "--pheno", "pheno.csv", "-y", "age", "--criterion", "bic")
        job += ("--lambda-count", 400, "--threads", 1, "-o")
        run = self.start(*job, "run.h5")
        with paused_when(self.folder, lambda: self.count_saved("blocks of the path")):
            run.send_signal(signal.SIGTERM)
        self.assert_stopped(run)
        self.assertIn("continuing from", self.ockham(*job, "run.h5", ranks=2).stderr)
        self.ockham(*job, "undisturbed.h5")
        paths = [self.table("path", "show", name) for name in ("run.h5", "undisturbed.h5")]
        self.assert_same_table(*paths, relative=1e-6, absolute=1e-8)

    def test_a_resumed_run_shows_no_less_than_was_saved(self):
        """It passes through the first method's folds again before it gets to the second's."""
        data = write_problem(self.folder / "d.csv", 100, 12)
        job = ("compare", data, "-y", "y", "--methods", "fit,step", "--repeats", 1000, "-o")
        run = self.start(*job, "run.h5", "--threads", 1)
        with paused_when(self.folder, lambda: self.place_saved()[0] > 1):
            kill(run)
        saved = self.place_saved()
        self.assertLess(saved[0], math.inf)
        self.start(*job, "run.h5", "--threads", 1, checkpoint_seconds=0.001)
        with paused_when(self.folder, lambda: self.place_saved() != saved):
            self.assertGreater(self.place_saved(), saved)

    def place_saved(self):
        """The round, its stage and the tasks done; each stage counts its tasks from zero."""
        shown = output_of(PROGRAM, "show", self.folder / "run.h5")
        found = re.search(r"(cross-products|resampling)(?:, round (\d))?: (\d+) of", shown)
        if found:
            return int(found[2] or 1), found[1] == "resampling", int(found[3])
        return (math.inf if "Progress" not in shown and "step" in shown else 0,)

    def count_saved(self, label):
        found = re.search(rf"{label}: (\d+) of", output_of(PROGRAM, "show", self.folder / "run.h5"))
        return int(found[1]) if found else 0

    def test_a_stopped_search_prints_its_best_models(self):
        data = write_problem(self.folder / "hard.csv", 120, 90)
        run = self.start_and_save(
            "subset",
            data,
            "-y",
            "y",
            "--criterion",
            "bic",
            "--time-limit",
            600,
            "--table",
            "models",
        )
        run.send_signal(signal.SIGINT)
        self.assertEqual(len(self.assert_stopped(run).splitlines()), 1 + 91)

    def test_a_running_file_shows_progress_and_keeps_out_a_second_run(self):
        run = self.start_and_save(*DRAWS, 1000000)
        run.send_signal(signal.SIGSTOP)
        self.assertRegex(self.ockham("show", "run.h5").stdout, r"still going.\n.* of 1000000 ")
        self.refused("unfinished", "show", "run.h5", "--table", "summary")
        self.refused("another run is writing", *DRAWS, 5, "-o", "run.h5", "--overwrite")

    def test_a_running_file_can_be_read_but_not_opened_for_writing(self):
        run = self.start_and_save(*DRAWS, 1000000)
        run.send_signal(signal.SIGSTOP)
        self.assertFalse(is_complete(self.folder / "run.h5"))
        self.assertRaises(OSError, h5py.File, self.folder / "run.h5", "r+")
        kill(run)
        with h5py.File(self.folder / "run.h5", "r+"):
            self.refused("open for writing", *DRAWS, 1000000, "-o", "run.h5")

    def test_an_unfinished_file_that_was_added_to_survives_the_next_kill(self):
        kill(self.start_and_save(*DRAWS, 1000000))
        with h5py.File(self.folder / "run.h5", "r+") as file:
            file["mine"] = range(9000)
            file.attrs["note"] = "text goes to the end of the file"
        kill(self.start_and_save(*DRAWS, 1000000))
        with h5py.File(self.folder / "run.h5") as file:
            self.assertEqual(dict(file.attrs)["complete"], 0)

    def start_a_step_that_never_ends(self, name):
        os.mkfifo(self.folder / name)
        run = self.start("fit", name, "-y", "y")
        self.enterContext((self.folder / name).open("w"))  # returns once the run is reading
        return run

    def test_a_long_step_ends_after_its_grace_or_a_second_interruption(self):
        patient, pressed = map(self.start_a_step_that_never_ends, ("a.csv", "b.csv"))
        patient.send_signal(signal.SIGTERM)
        wait_for(lambda: pressed.send_signal(signal.SIGINT) or pressed.poll(), "the end")
        self.assertEqual(pressed.returncode, -signal.SIGINT)
        self.assertEqual(patient.communicate(timeout=120)[1].count("a long step"), 1)
        self.assertEqual(patient.returncode, 75)

    def test_a_terminal_gets_a_bar_and_a_log_gets_lines(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        quiet = self.start(*DRAWS, 1000000, "--quiet", "-o", "run.h5")
        watched = self.start(*DRAWS, 1000000, stderr=terminal)
        logged = self.start(*DRAWS, 1000000)
        os.close(terminal)
        self.assertRegex(os.read(screen, 200).decode(), r"^\r\x1b\[K\[[-#]{20}\] .* of 1000000")
        kill(watched)
        self.assertRegex(logged.stderr.readline(), r"^ockham: .* of 1000000 .* after 0:")
        kill(logged)
        kill(quiet)
        self.assertEqual(quiet.stderr.read(), "")
        self.assertEqual(self.ockham(*DRAWS, 10).stderr, "")

    def test_killed_runs_end_as_undisturbed_ones(self):
        kill_at_random(self.folder, COMMON_JOBS, kills=14, seed=1)
