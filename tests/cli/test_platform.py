"""Machines unlike this one: other processors, libraries, limits, launchers and file systems."""

import fcntl
import itertools
import os
import platform
import resource
import signal
import subprocess
import termios
import unittest

import numpy
from harness import BUILD, HAS_MPI, MPI_ENVIRONMENT, PROGRAM, PROSTATE, ROOT, Case, command_line
from runs import assert_same_result, has_saved_work, kill, start, wait_for, write_problem

FIT = ("fit", PROSTATE, "-y", "lpsa")
ENDLESS = ("simulate", "--methods", "step", "--replicates", 10**6, "--threads", 1, "-o", "r.h5")
SANITIZED = bool(os.environ.get("OCKHAM_SANITIZE"))


class Platform(Case):
    def launch(self, words, env=None, **options):
        return subprocess.run(
            [str(word) for word in words],
            cwd=self.folder,
            env={**os.environ, **MPI_ENVIRONMENT, **(env or {})},
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
            **options,
        )

    def mock(self, source):
        """The environment in which these C functions replace the libraries' own."""
        if SANITIZED:
            self.skipTest("a sanitizer must be the first library")
        made = self.launch(
            ["cc", "-shared", "-fPIC", self.write("mock.c", source), "-o", "mock.so"]
        )
        self.assertEqual(made.returncode, 0, made.stderr)
        return {"LD_PRELOAD": str(self.folder / "mock.so")}


class Blas(Platform):
    def test_every_command_gives_the_one_thread_result_with_256_threads(self):
        data = (write_problem(self.folder / "d.csv", 120, 10), "-y", "y")
        binary = (write_problem(self.folder / "b.csv", 120, 8, binary=True), "-y", "y")
        for job in [
            ("fit", *data, "--bootstrap", 256),
            ("subset", *data, "--cv", 5),
            ("step", *binary),
            ("ridge", *data),
            ("screen", *binary),
            ("stability", *data, "--halves", 20, "--per-draw", 3),
            ("compare", *data, "--cv", 3),
            ("simulate", "--methods", "step", "--replicates", 300),
        ]:
            with self.subTest(job[0]):
                for threads in (1, 256):
                    self.ockham(*job, "--threads", threads, "-o", f"{threads}.h5", "--overwrite")
                assert_same_result(self.folder / "256.h5", self.folder / "1.h5")

    def test_so_does_the_lasso_within_its_solvers_tolerance(self):
        """Spare threads take blocks of the grid, which start from other models."""
        job = ("lasso", write_problem(self.folder / "b.csv", 120, 8, binary=True), "-y", "y")
        tables = [self.table("coefficients", *job, "--threads", count) for count in (256, 1)]
        self.assert_same_table(*tables, relative=1e-6)

    def test_threads_stay_within_what_openblas_can_serve(self):
        for threading, build, workers, cause in [
            (0, "SINGLE_THREADED", "of 1 thread\n", "not thread-safe"),
            (1, "MAX_THREADS=4", "of 4 threads", "using 4 of 9 threads"),
            (0, "USE_LOCKING SINGLE_THREADED", "of 9 threads", ""),
        ]:
            env = self.mock(
                f"int openblas_get_parallel(void) {{ return {threading}; }}\n"
                f'const char *openblas_get_config(void) {{ return "OpenBLAS {build}"; }}\n'
            )
            done = self.ockham(*FIT, "--threads", 9, "--dry-run", env=env)
            self.assertIn(workers, done.stdout)
            self.assertIn(cause, done.stderr)

    def test_another_blas_is_held_to_one_thread(self):
        env = self.mock(
            "#include <stdio.h>\n"
            'void MKL_Set_Num_Threads(int count) { fprintf(stderr, "count %d;", count); }\n'
        )
        self.assertIn("count 1;", self.ockham(*FIT, env=env).stderr)

    @unittest.skipIf(SANITIZED, "a sanitizer maps terabytes")
    def test_a_limit_on_address_space_gives_the_result_or_a_message(self):
        expected = self.ockham(*FIT, "--bootstrap", 50).stdout
        for megabytes in (150, 250, 330, 420, 700, 1500):
            limit = (megabytes << 20,) * 2
            done = self.launch(
                command_line(*FIT, "--bootstrap", 50),
                {"OMP_NUM_THREADS": "16"},
                preexec_fn=lambda limit=limit: resource.setrlimit(resource.RLIMIT_AS, limit),
            )
            if done.returncode == 0 or megabytes >= 700:
                self.assertEqual(done.stdout, expected, done.stderr)
            else:
                self.assertEqual(done.returncode, 1)
                self.assertIn("ulimit -v", done.stderr)


@unittest.skipUnless(HAS_MPI, "this build has no MPI")
@unittest.skipUnless(platform.machine() == "x86_64", "the narrower kernels are those of x86-64")
class UnlikeRanks(Platform):
    def test_a_rank_that_rounds_differently_keeps_in_step(self):
        """Balanced factors make Lanczos break down, at a step that depends on rounding."""
        cells = list(itertools.product("abcde", "fghi", "jkl")) * 3
        y = numpy.random.default_rng(1).normal(size=len(cells))
        self.write_columns("d.csv", dict(zip("yuvw", [y, *zip(*cells, strict=True)], strict=True)))
        older = ["env", "OPENBLAS_CORETYPE=Nehalem", "OCKHAM_ISA=baseline"]
        for options in (["fit", "--interactions"], ["fit", "--cv", "loo"], ["ridge"]):
            job = [*options, "d.csv", "-y", "y", "--threads", 1, "--overwrite", "-o"]
            self.ockham(*job, "alone.h5")
            job += ["unlike.h5", "--distribute", "always"]
            done = self.launch(
                [*command_line(*job, ranks=1), ":", "-n", 1, *older, PROGRAM, *job],
                {"ASAN_OPTIONS": "detect_leaks=0"},
            )
            self.assertEqual(done.returncode, 0, done.stderr)
            for table in ("coefficients", "summary"):
                rows = [
                    [row for row in self.table(table, "show", name) if "_seconds" not in str(row)]
                    for name in ("unlike.h5", "alone.h5")
                ]
                self.assert_same_table(*rows, relative=1e-7, absolute=1e-9)


class Launchers(Platform):
    def test_a_step_of_one_task_needs_no_mpi(self):
        """Its PMI connection serves one start only, so a second call would abort."""
        step = {"SLURM_STEP_NUM_TASKS": "1", "SLURM_JOBID": "1", "SLURM_STEP_ID": "0"}
        step |= {"SLURM_NODELIST": "a", "PMI_RANK": "0", "PMI_SIZE": "1", "PMI_FD": "99"}
        self.assertEqual(self.ockham(*FIT, env=step).stdout, self.ockham(*FIT).stdout)
        version = self.ockham("--version", env={**step, "SLURM_STEP_NUM_TASKS": "2"})
        self.assertRegex(version.stdout, "^ockham ")

    def test_a_command_typed_into_a_slurm_shell_runs_alone(self):
        shell = {"SLURM_STEP_NUM_TASKS": "2", "SLURM_PTY_PORT": "1", "SLURM_TASK_PID": "1"}
        outer, inner = os.openpty()
        self.addCleanup(os.close, outer)
        self.addCleanup(os.close, inner)
        typed = self.launch(
            command_line(*FIT),
            {**shell, "PMIX_RANK": "0"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(inner, termios.TIOCSCTTY, 0),
        )
        self.assertEqual(typed.stdout, self.ockham(*FIT).stdout, typed.stderr)
        task_of_another_srun = self.launch(command_line(*FIT), shell, start_new_session=True)
        self.assertIn("the whole job", task_of_another_srun.stderr)

    def test_the_launcher_of_another_mpi_is_refused(self):
        for rank in (0, 1):
            env = {"PMI_RANK": str(rank), "PMI_SIZE": "2", "ASAN_OPTIONS": "detect_leaks=0"}
            done = self.refused([], *FIT, env=env, status=2)
            self.assertEqual("each of the 2 processes" in done.stderr, rank == 0)


class Locks(Platform):
    def start_endless(self):
        run = start(ENDLESS, self.folder)
        self.enterContext(run)
        self.addCleanup(kill, run)
        wait_for(lambda: has_saved_work(self.folder / "r.h5"), "saved work")
        return run

    def test_a_second_run_is_refused_where_flock_is_local_to_a_node(self):
        env = self.mock("int flock(int file, int operation) { return 0; }\n")
        self.start_endless()
        self.refused("another run", *FIT, "-o", "r.h5", "--overwrite", env=env)

    def test_where_no_lock_spans_nodes_the_earlier_run_gives_way(self):
        env = self.mock("int fcntl(int file, int command, ...) { return 0; }\n")
        run = self.start_endless()
        run.send_signal(signal.SIGSTOP)
        expected = self.ockham(*FIT, "-o", "r.h5", "--overwrite", env=env).stdout
        run.send_signal(signal.SIGCONT)
        self.assertIn("taken over r.h5", run.communicate(timeout=60)[1])
        self.assertEqual(run.returncode, 1)
        self.assertEqual(self.ockham("show", "r.h5").stdout, expected)


class Toolchain(Platform):
    def test_mpi_and_scalapack_are_linked_only_when_asked_for(self):
        libraries = self.launch(["ldd", PROGRAM]).stdout
        self.assertEqual([name in libraries for name in ("libmpi", "scalapack")], [HAS_MPI] * 2)

    def test_the_library_ignores_its_callers_decimal_comma(self):
        program = BUILD / "tests" / "test_api"
        if not program.exists():
            self.skipTest("test_api is not built")
        if self.launch(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./comma"]).returncode:
            self.skipTest("the package locales is not installed")
        leaks = {"ASAN_OPTIONS": "detect_leaks=0"}  # glibc keeps its copy of LOCPATH
        done = self.launch([program], {"LOCPATH": str(self.folder), "LC_ALL": "comma", **leaks})
        self.assertEqual(done.returncode, 0, done.stderr)

    @unittest.skipUnless(platform.machine() == "x86_64", "-mlong-double-64 is a flag of x86")
    def test_numbers_read_back_where_long_double_is_narrow(self):
        source = self.write(
            "main.c",
            '#include <stdio.h>\n#include "base/number.h"\n'
            "int main(void) { ock_buffer text = {0}; double x;\n"
            'for (; scanf("%lf", &x) == 1; ock_buffer_put(&text, " ", 1))\n'
            "    ock_put_exact(&text, x);\n"
            "puts(text.data); }\n",
        )
        sources = [source, ROOT / "src/base/number.c", ROOT / "src/base/buffer.c"]
        flags = ["-mlong-double-64", "-D_GNU_SOURCE", f"-I{ROOT}/src", f"-I{ROOT}/include", "-lm"]
        made = self.launch(["cc", *sources, *flags, "-o", "narrow"])
        self.assertEqual(made.returncode, 0, made.stderr)
        draw = numpy.random.default_rng(1)
        values = [0.1, 5e-324, *(draw.normal(size=500) * 10.0 ** draw.integers(-300, 300, 500))]
        words = self.launch(["./narrow"], input=" ".join(map(str, values))).stdout.split()
        self.assertEqual([float(word) for word in words], values)
        self.assertEqual(words[0], "0.1")
