"""Runs under mpirun, and how many threads a run takes."""

import os
import subprocess

from every_command import JOBS, assert_as_on_one_thread, write_inputs
from harness import BUILD, MPI_ENVIRONMENT, PROGRAM, PROSTATE, ROOT, Case, command_line
from runs import assert_same_result, write_genotypes

STEP = ("step", PROSTATE, "-y", "lpsa", "--criterion", "cv")


class Ranks(Case):
    def assert_passes(self, program, *arguments, ranks=2):
        """In a sanitized build, with a check for leaks."""
        if not program.exists():
            self.skipTest(f"{program.name} is not built")
        leaks = {
            "ASAN_OPTIONS": "fast_unwind_on_malloc=0",
            "LSAN_OPTIONS": f"suppressions={ROOT}/tests/cli/mpi-leaks.txt",
        }
        done = subprocess.run(
            ["mpirun", "--oversubscribe", "-n", str(ranks), program, *arguments],
            cwd=self.folder,
            env={**os.environ, **MPI_ENVIRONMENT, **leaks},
            capture_output=True,
            text=True,
            timeout=240,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_a_whole_run(self):
        self.assert_passes(PROGRAM, *STEP, "-o", "step.h5")

    def test_the_scheduler(self):
        self.assert_passes(BUILD / "tests" / "test_work", ranks=3)

    def test_a_caller_that_starts_mpi_itself(self):
        self.assert_passes(BUILD / "tests" / "test_embedded")

    def test_a_long_table_is_written_in_blocks(self):
        write_genotypes(self.folder, 40, 140000)
        job = ("screen", "g.bed", "--pheno", "pheno.csv", "-y", "age", "-o")
        self.ockham(*job, "alone.h5")
        self.ockham(*job, "together.h5", ranks=3)
        assert_same_result(self.folder / "together.h5", self.folder / "alone.h5")
        self.ockham("show", "together.h5")  # which checks the checksum
        with (self.folder / "g.bed").open("r+b") as calls:
            calls.seek(777777)
            calls.write(b"else")
        self.refused("other inputs", *job, "alone.h5")

    def test_text_from_standard_input_reaches_every_rank(self):
        text = PROSTATE.read_text().replace("TRUE", "here").replace("FALSE", "there")
        job = ("step", "-", "-y", "lpsa", "--criterion", "cv", "-o")
        alone = self.ockham(*job, "alone.h5", stdin=text)
        together = self.ockham(*job, "together.h5", stdin=text, ranks=3)
        self.assertEqual(together.stdout, alone.stdout)
        assert_same_result(self.folder / "together.h5", self.folder / "alone.h5")
        self.assertEqual(self.ockham(*job, "alone.h5", stdin=text, ranks=2).stdout, alone.stdout)

    def test_a_run_goes_on_when_openmp_gives_only_one_thread(self):
        limited = self.table("coefficients", *STEP, ranks=2, env={"OMP_THREAD_LIMIT": "1"})
        self.assert_same_table(limited, self.table("coefficients", *STEP))

    def test_an_error_is_told_once(self):
        self.write("taken.h5", "something else")
        for words, arguments, status in [
            ("absent.csv", ("fit", "absent.csv", "-y", "y"), 1),
            ("nosuch", (*STEP, "--nosuch"), 2),
            ("--overwrite", (*STEP, "-o", "taken.h5"), 1),
        ]:
            done = self.refused(words, *arguments, ranks=3, status=status)
            self.assertEqual(done.stderr.count("ockham: "), 1, done.stderr)

    def test_tasks_that_would_each_run_the_job_are_refused(self):
        slurm = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}
        self.refused("srun --mpi=pmix", *STEP, env=slurm, status=2)
        silent = self.ockham(*STEP, env={**slurm, "SLURM_PROCID": "3"}, status=2)
        self.assertEqual(silent.stderr, "")
        self.assertRegex(self.ockham("--version", env=slurm).stdout, "^ockham ")

    def test_help_is_printed_once(self):
        for arguments in (["--version"], ["subset", "--help"]):
            self.assertEqual(
                self.ockham(*arguments, ranks=2).stdout, self.ockham(*arguments).stdout
            )

    def test_the_ranks_do_not_take_tune_for_a_file_of_mpi_settings(self):
        job = ("simulate", "--tune", "validation", "--methods", "step", "--replicates", 2)
        done = self.ockham(*job, ranks=2)
        self.assertEqual(done.stdout, self.ockham(*job).stdout)
        self.assertLessEqual(done.stderr.count("validation"), 1, done.stderr)  # mpirun's own


class Threads(Case):
    def test_every_command_gives_the_result_of_one_thread_on_256(self):
        write_inputs(self.folder)
        for job in JOBS:
            with self.subTest(job):
                assert_as_on_one_thread(
                    job, self.folder, lambda *words: command_line(*words, "--threads", 256)
                )

    def test_the_default_follows_the_environment(self):
        plain = {"OMP_NUM_THREADS": None}
        for env, options, expected in [
            ({"OMP_NUM_THREADS": "5"}, [], "1 rank of 5 threads"),
            ({"OMP_NUM_THREADS": "5"}, ["--threads", 3], "1 rank of 3 threads"),
            ({**plain, "SLURM_CPUS_PER_TASK": "1"}, [], "1 rank of 1 thread\n"),
            ({**plain, "SLURM_CPUS_ON_NODE": "1"}, [], "1 rank of 1 thread\n"),
        ]:
            self.assertIn(expected, self.ockham(*STEP, "--dry-run", *options, env=env).stdout)

    def test_cores_that_a_binding_leaves_idle_are_pointed_out(self):
        if "of 1 thread" in self.ockham(*STEP, "--dry-run", env={"OMP_NUM_THREADS": None}).stdout:
            self.skipTest("there is only one core")
        bound = ["mpirun", "-n", "1", "--bind-to", "hwthread", *command_line(*STEP)]
        env = {**os.environ, **MPI_ENVIRONMENT, "ASAN_OPTIONS": "detect_leaks=0"}
        env.pop("OMP_NUM_THREADS", None)
        done = subprocess.run(bound, env=env, capture_output=True, text=True, check=True)
        self.assertRegex(done.stderr, "only 1 of .* cores are in use.*--bind-to none")
        wrong = [*bound, "--drop", "nosuch"]
        done = subprocess.run(wrong, env=env, capture_output=True, text=True, check=False)
        self.assertEqual(done.stderr.count("ockham: "), 1, done.stderr)

    def test_ranks_divide_the_cores_they_share(self):
        cores = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, sorted(cores)[:2])
        done = self.ockham(*STEP, "--dry-run", ranks=2, env={"OMP_NUM_THREADS": None})
        self.assertIn("2 ranks of 1 thread\n", done.stdout)
        self.assertNotIn("cores are in use", done.stderr)
