"""`ockham sbatch`, and the scripts of slurm/ on a real two-node Slurm."""

import os
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from harness import MPI_ENVIRONMENT, PROGRAM, PROSTATE, ROOT, Case
from runs import assert_same_result, has_saved_work, output_of, wait_for

JOB = f"command: fit\ndata: {PROSTATE}\nresponse: lpsa\nbootstrap: 200\n"
NAMESPACES = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
INSIDE = "OCKHAM_TEST_SLURM" in os.environ


class Script(Case):
    def test_the_command_line_overrides_the_job_file(self):
        self.write("my job.yaml", JOB + "nodes: 3\npartition: long\nthreads: 4\n")
        script = self.ockham("sbatch", "my job.yaml", "--nodes", 5, "--wall-time", "1-00:00").stdout
        for line in (
            "job-name=my_job",
            "nodes=5",
            "partition=long",
            "cpus-per-task=4",
            "time=1-00:00",
        ):
            self.assertIn(f"\n#SBATCH --{line}\n", script)

    def test_names_stay_text(self):
        name = 'it\'s $(echo a) `b` "c"\n#SBATCH --nodes=9.yaml'
        job = self.write(name, JOB)
        script = self.ockham("sbatch", name, "--threads", 1, "-o", name + ".h5").stdout
        self.write("bin/srun", '#!/bin/sh\nprintf "%s\\0" "$@"\n').chmod(0o755)
        env = {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", "SLURM_CPUS_PER_TASK": "1"}
        done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, check=True)
        expected = ["run", str(job.resolve()), "--threads=1", f"--output={name}.h5", ""]
        self.assertEqual(done.stdout.decode().split("\0")[4:], expected)
        self.refused("--partition", "sbatch", name, "--partition", "a\nb", status=2)

    def test_a_wrong_job_is_refused_before_it_is_queued(self):
        self.write("job.yaml", JOB + "lambda: 1\n")
        self.refused("--lambda", "sbatch", "job.yaml", status=2)
        data = f"data: {PROSTATE}\nresponse: lpsa\n"
        for word, job in [
            ("lasso?", "command: simulate\nmethods: [laso]\n"),
            ("oracle?", "command: simulate\ntune: orcle\n"),
            ("no cell", "command: simulate\np: 3\nnonzero: 4\n"),
            ("lasso?", data + "command: compare\nmethods: [laso]\n"),
            ("lasso?", data + "command: stability\nmethod: laso\n"),
        ]:
            self.refused(word, "sbatch", self.write("job.yaml", job), status=2)

    def test_missing_data_is_pointed_out(self):
        self.write("job.yaml", "command: fit\ndata: later.csv\nresponse: y\n")
        self.assertIn("later.csv cannot be read", self.ockham("sbatch", "job.yaml").stderr)

    def test_every_shipped_job_gets_a_script(self):
        for job in (ROOT / "jobs").glob("*.yaml"):
            self.assertEqual(self.ockham("sbatch", job).stderr, "")

    def test_options_after_the_job_file_reach_the_run(self):
        self.write("job.yaml", "command: simulate\nmethods: [fit]\nsigma: 2\nreplicates: 9\n")
        script = self.ockham("sbatch", "job.yaml", "--replicates", 3, "--snr", "1,4").stdout
        self.write("bin/srun", '#!/bin/sh\nshift 3\nexec "$@"\n').chmod(0o755)
        env = {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", "SLURM_CPUS_PER_TASK": "1"}
        subprocess.run(
            ["bash", "-c", script], env=env, cwd=self.folder, capture_output=True, check=True
        )
        cells = self.table("cells", "show", "job.h5")
        self.assertEqual([(cell["snr"], cell["replicates"]) for cell in cells], [(1, 3), (4, 3)])
        self.assertIn(" --dry-run", self.ockham("sbatch", "job.yaml", "--dry-run").stdout)
        self.refused("--replicates", "sbatch", "job.yaml", "--replicates", "many", status=2)
        self.refused("apply to simulate", "sbatch", "job.yaml", "--keep", "x", status=2)


class Namespace(Case):
    def test_on_a_real_slurm(self):
        for program in ("slurmctld", "slurmd", "munged", "ip", "unshare"):
            if not shutil.which(program):
                self.skipTest(f"{program} is not installed")
        probe = [*NAMESPACES, "ip", "link", "set", "lo", "up"]
        if subprocess.run(probe, capture_output=True, check=False).returncode:
            self.skipTest("network namespaces are not allowed here")
        tests = [sys.executable, "-m", "unittest", "test_slurm"]
        loopback = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
        env = {name: value for name, value in os.environ.items() if not name.startswith("SLURM")}
        env.pop("OMP_NUM_THREADS", None)
        env["ASAN_OPTIONS"] = "detect_leaks=0"  # Open MPI leaks; test_ranks.py looks for ours
        done = subprocess.run(
            [*NAMESPACES, sys.executable, "slurm_cluster.py", self.folder, *tests],
            cwd=Path(__file__).parent,
            env={
                **env,
                **MPI_ENVIRONMENT,
                **loopback,
                "OCKHAM": str(PROGRAM),
                "OCKHAM_TEST_SLURM": "1",
            },
            capture_output=True,
            text=True,
            timeout=400,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, r"Ran 5 tests.*\n\nOK\n")


class Submissions(Case):
    """Only the namespace runs these."""

    def setUp(self):
        super().setUp()
        self.write("job.yaml", JOB)

    def submit(self, *arguments):
        command = ["sbatch", "--parsable", "--output=log", *map(str, arguments)]
        return subprocess.check_output(command, cwd=self.folder, text=True).strip()

    def state(self, job):
        return output_of("squeue", "--noheader", "--states=all", "--format=%T", f"--jobs={job}")

    def finish(self, job):
        wait_for(lambda: self.state(job) in ("COMPLETED", "FAILED"), f"job {job}")
        log = (self.folder / "log").read_text()
        self.assertEqual(self.state(job), "COMPLETED", log)
        return log

    def test_threads_follow_the_allocation(self):
        cores = min(2, len(os.sched_getaffinity(0)))
        for script, asked, expected in [
            ("one-node", 1, "1 rank of 1 thread\n"),
            ("many-nodes", cores, "2 ranks of "),
        ]:
            path = ROOT / "slurm" / f"{script}.sbatch"
            job = self.submit(f"--cpus-per-task={asked}", path, "job.yaml", "--dry-run")
            self.assertIn(expected, self.finish(job))

    def test_a_generated_script_runs_on_two_nodes(self):
        script = self.ockham("sbatch", "job.yaml", "--nodes", 2, "--requeue").stdout
        self.finish(self.submit(self.write("job.sbatch", script)))
        self.ockham("run", "job.yaml", "-o", "alone.h5")
        assert_same_result(self.folder / "job.h5", self.folder / "alone.h5")

    def test_a_signalled_job_requeues_itself_and_completes(self):
        long = ("job.yaml", "--bootstrap", 50000)
        options = ("--cpus-per-task=1", "--export=ALL,OCKHAM_CHECKPOINT_SECONDS=0.01")
        job = self.submit(*options, ROOT / "slurm" / "requeue.sbatch", *long)
        wait_for(lambda: has_saved_work(self.folder / "job.h5"), "saved work")
        output_of("scancel", "--signal=USR1", job)
        wait_for(lambda: self.state(job) == "PENDING", "the requeue", seconds=40)
        # A node refuses a job that starts again within the second in which it was requeued.
        output_of("scontrol", "update", f"JobId={job}", "StartTime=now+2")
        self.assertRegex(self.finish(job), "(?s)stopped by a signal.*continuing from")
        self.ockham("run", *long, "-o", "alone.h5")
        assert_same_result(self.folder / "job.h5", self.folder / "alone.h5")

    def test_an_interactive_shell_runs_one_command_after_another(self):
        run = f"{PROGRAM} run job.yaml --dry-run >> log 2>&1"
        launched = f"srun --overlap --mpi=pmix -n 2 {run}"
        typed = f"[ $SLURM_PROCID != 0 ] || {{ {run} && {run} && {launched}; }}"
        outer, inner = os.openpty()
        self.addCleanup(os.close, outer)
        self.addCleanup(os.close, inner)
        command = ["srun", "--mpi=pmix", "-n", "2", "--pty", "bash", "-c", typed]
        subprocess.run(command, cwd=self.folder, stdin=inner, stdout=inner, timeout=60, check=False)
        log = (self.folder / "log").read_text()
        self.assertEqual(re.findall(r"Workers: (\d)", log), ["1", "1", "2"], log)

    def test_srun_without_mpi_is_refused(self):
        command = ["srun", "--nodes=2", PROGRAM, "run", "job.yaml"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual((done.returncode, done.stderr.count("srun --mpi=pmix")), (2, 1))
        self.assertFalse((self.folder / "job.h5").exists())


def load_tests(loader, _tests, _pattern):
    cases = [Submissions] if INSIDE else [Script, Namespace]
    return unittest.TestSuite(map(loader.loadTestsFromTestCase, cases))
