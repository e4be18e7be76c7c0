"""`ockham sbatch`, and the scripts of slurm/ on a real Slurm with two unequal nodes."""

import os
import re
import subprocess
import sys
import unittest

from harness import PROGRAM, PROSTATE, ROOT, Case
from namespaces import INSIDE, run_inside
from runs import assert_same_result, has_saved_work, output_of, paused_when, wait_for

JOB = f"command: fit\ndata: {PROSTATE}\nresponse: lpsa\nbootstrap: 200\n"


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

    def directives(self, *options):
        script = self.ockham("sbatch", "job.yaml", *options).stdout
        return dict(re.findall(r"^#SBATCH --([a-z-]+)=?(.*)$", script, re.MULTILINE))

    def test_the_allocation_follows_the_dry_run(self):
        self.write("job.yaml", "command: simulate\nmethods: [lasso]\nn: 500\np: 100\n")
        small, middling, large = (self.directives("--replicates", n) for n in (10, 30000, 3000000))
        self.assertEqual((small["cpus-per-task"], small["time"]), ("1", "0:15:00"))
        self.assertIn(int(middling["cpus-per-task"]), (2, 4, 8, 16))
        self.assertEqual(["exclusive" in each for each in (small, middling, large)], [0, 0, 1])
        self.assertNotIn("cpus-per-task", large)
        self.assertGreater(int(large["time"].split(":")[0]), 0)
        self.assertGreater(int(large["mem"][:-1]), int(small["mem"][:-1]))
        idle = self.ockham("sbatch", "job.yaml", "--replicates", 10, "--nodes", 4)
        self.assertIn("one node would do", idle.stderr)
        self.assertNotIn("--exclusive", idle.stdout)

    def test_too_little_time_or_memory_is_pointed_out(self):
        self.write("job.yaml", "command: simulate\nmethods: [lasso]\nn: 500\np: 100\n")
        job = ("sbatch", "job.yaml", "--replicates", 30000, "--threads", 1)
        for words, scant, ample in [
            ("more time", ("--wall-time", "0:30"), ("--wall-time", "9:00:30")),
            ("more time", ("--wall-time", "1"), ("--wall-time", "1-0")),
            ("on each node", ("--memory", "16"), ("--memory", "16g")),
            ("two minutes", ("--requeue", "--wall-time", "2"), ("--requeue", "--wall-time", "9")),
        ]:
            self.assertIn(words, self.ockham(*job, *scant).stderr)
            self.assertEqual(self.ockham(*job, *ample).stderr, "")

    def test_a_directive_replaces_a_sized_one(self):
        self.write("job.yaml", JOB + "qos: low\ndirective: [--mem-per-cpu=2G, mail-type=ALL]\n")
        found = self.directives("--mail", "someone@example.org")
        wanted = {"qos": "low", "mem": None, "mem-per-cpu": "2G", "mail-type": "ALL"}
        self.assertEqual({name: found.get(name) for name in wanted}, wanted)
        self.assertEqual(found["mail-user"], "someone@example.org")

    def test_values_that_slurm_would_refuse_are_refused(self):
        self.write("job.yaml", JOB)
        for option, value in [
            ("--wall-time", "8h"),
            ("--memory", "1.5G"),
            ("--qos", "a b"),
            ("--log", "a\n#SBATCH --nodes=9"),
            ("--mail", "a b"),
            ("--directive", "-N 3"),
            ("--directive", "nodes=3"),
            ("--array-seeds", "5-1"),
            ("--array-seeds", "1-3,2"),
            ("--array-data", "*.none"),
            ("--max-requeues", "3"),
        ]:
            self.refused(option, "sbatch", "job.yaml", option, value, status=2)
        self.refused("at most", "sbatch", "job.yaml", "--array-seeds", "1-9999999999", status=2)
        self.refused("nosuch", "sbatch", "job.yaml", "-y", "nosuch", status=2)

    def test_a_requeue_needs_progress_and_has_a_cap(self):
        self.write("job.yaml", JOB)
        generated = self.ockham("sbatch", "job.yaml", "--requeue").stdout
        for name, body in [
            ("srun", '[ -z "$SAVES" ] || : > "$OCKHAM_PROGRESS_FILE"; exit 75'),
            ("squeue", "echo RUNNING"),
            ("scontrol", 'echo "$@"'),
        ]:
            self.write(f"bin/{name}", f"#!/bin/sh\n{body}\n").chmod(0o755)
        env = {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", "OCKHAM": PROGRAM}
        env |= {"SLURM_CPUS_PER_TASK": "1", "SLURM_JOB_ID": "7"}
        for script in (generated, (ROOT / "slurm" / "requeue.sbatch").read_text()):
            for case, expected in [
                ({"SAVES": "1", "SLURM_RESTART_COUNT": "19"}, b"requeue 7\n"),
                ({"SAVES": "1", "SLURM_RESTART_COUNT": "20"}, b""),
                ({}, b""),
                (
                    {"SAVES": "1", "SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": "2"},
                    b"requeue 7_2\n",
                ),
            ]:
                done = subprocess.run(
                    ["bash", "-c", script], env=env | case, cwd=self.folder, capture_output=True
                )
                self.assertEqual((done.returncode, done.stdout), (75, expected))


class Namespace(Case):
    def test_on_a_real_slurm(self):
        run_inside(
            self,
            "test_slurm",
            ["slurmctld", "slurmd", "munged"],
            count=7,
            before=[sys.executable, "slurm_cluster.py", self.folder],
            env={"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"},
        )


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

    def test_an_array_writes_a_result_for_each_file_and_seed(self):
        name, log = "it's $(a) b", 'log "of" #it\'s $all'
        self.write(f"one/{name}.csv", PROSTATE.read_text())
        self.write("two.csv", "".join(PROSTATE.read_text().splitlines(True)[:60]))
        options = ("--array-data", "one/*.csv", "--array-data", "two.csv", "--array-seeds", "4-5")
        options += ("--log", log, "--setup", "echo $UNSET ready", "--directive", "comment=a b")
        script = self.ockham("sbatch", "job.yaml", *options).stdout
        subprocess.run(["sbatch"], input=script, cwd=self.folder, text=True, check=True)
        wait_for(lambda: not output_of("squeue", "--noheader"), "the array")
        self.assertEqual((self.folder / log).read_text().count("ready\n"), 4)
        for data, label, seed in [(f"one/{name}.csv", name, 5), ("two.csv", "two", 4)]:
            self.ockham(
                "run",
                "job.yaml",
                "--data",
                self.folder.resolve() / data,
                "--seed",
                seed,
                "-o",
                f"{seed}.h5",
            )
            assert_same_result(
                self.folder / f"job-{label}-seed{seed}.h5", self.folder / f"{seed}.h5"
            )

    def test_a_job_that_saves_nothing_is_not_requeued(self):
        script = self.ockham("sbatch", "job.yaml", "--requeue", "--data", "slow.csv").stdout
        os.mkfifo(self.folder / "slow.csv")
        job = self.submit(self.write("job.sbatch", script))
        with (self.folder / "slow.csv").open("w"):  # returns once the run is reading
            output_of("scancel", "--signal=USR1", job)
            wait_for(lambda: self.state(job) in ("FAILED", "PENDING"), "the end")
        self.assertEqual(self.state(job), "FAILED")
        self.assertIn("saved no new work", (self.folder / "log").read_text())

    def test_a_generated_script_takes_two_unequal_nodes_whole(self):
        options = ("--nodes", 2, "--requeue", "--directive", "exclusive")
        script = self.ockham("sbatch", "job.yaml", *options).stdout
        self.finish(self.submit(self.write("job.sbatch", script)))
        self.ockham("run", "job.yaml", "-o", "alone.h5")
        assert_same_result(self.folder / "job.h5", self.folder / "alone.h5")

    def test_a_signalled_job_requeues_itself_and_completes(self):
        long = ("job.yaml", "--bootstrap", 50000)
        options = ("--cpus-per-task=1", "--export=ALL,OCKHAM_CHECKPOINT_SECONDS=0.01")
        job = self.submit(*options, ROOT / "slurm" / "requeue.sbatch", *long)
        with paused_when(self.folder, lambda: has_saved_work(self.folder / "job.h5")):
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
