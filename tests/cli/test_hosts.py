"""Two hosts, made of namespaces. The second has its own name, temporary folder and shared memory,
and on x86-64 older BLAS kernels and a narrower instruction set."""

import contextlib
import os
import platform
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from every_command import JOBS, assert_as_on_one_thread, write_inputs
from harness import HAS_MPI, MPI_NAME, PROGRAM, PROSTATE, Case
from namespaces import INSIDE, run_inside
from runs import assert_same_result, has_saved_work, is_complete, output_of, paused_when, wait_for

NEAR, FAR = "192.0.2.1", "192.0.2.2"  # reserved for examples, and known only inside the namespaces
OLDER = "OPENBLAS_CORETYPE=Nehalem OCKHAM_ISA=baseline" if platform.machine() == "x86_64" else ""

# Relative, and absolute for estimates near zero: unlike kernels stop their iterations elsewhere.
UNLIKE_TOLERANCES = (1e-6, 1e-7)

# In place of ssh: its first argument is the host.
AGENT = """#!/bin/sh
shift
exec nsenter --target {holder} --net --uts --mount env TMPDIR={temporary} {older} sh -c "$*"
"""


def shell(commands, *prefix):
    subprocess.run([*prefix, "sh", "-ec", commands], check=True)


class Namespace(Case):
    def test_on_two_hosts(self):
        if not HAS_MPI or MPI_NAME != "openmpi":
            self.skipTest("the hosts are started by Open MPI's mpirun")
        run_inside(self, "test_hosts", ["nsenter"], count=3)


class Hosts(Case):
    """Only the namespace runs these."""

    @classmethod
    def setUpClass(cls):
        home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        holder = subprocess.Popen(
            ["unshare", "--net", "--uts", "--mount", "sh", "-c", "echo; exec sleep 3600"],
            stdout=subprocess.PIPE,
        )
        cls.enterClassContext(holder)
        cls.addClassCleanup(holder.kill)
        holder.stdout.readline()
        cls.holder = holder.pid
        (home / "far").mkdir()
        shell(f"""echo near > /proc/sys/kernel/hostname; ip link set lo up
            ip link add wire type veth peer name wire netns {holder.pid}
            ip address add {NEAR}/24 dev wire; ip link set wire up""")
        shell(
            f"""echo far > /proc/sys/kernel/hostname; ip link set lo up
            ip address add {FAR}/24 dev wire; ip link set wire up
            mount -t tmpfs none /dev/shm; mount -t tmpfs none {home}/far""",
            *("nsenter", "--target", str(holder.pid), "--net", "--uts", "--mount"),
        )
        agent = home / "agent"
        agent.write_text(AGENT.format(holder=holder.pid, temporary=home / "far", older=OLDER))
        agent.chmod(0o755)
        cls.mpirun = ["mpirun", "--mca", "plm_rsh_agent", agent, "--bind-to", "none"]
        cls.mpirun += ["--mca", "btl", "self,vader,tcp"]

    def on_both(self, *arguments):
        hosts = ["--host", f"{NEAR}:1,{FAR}:2", "-n", "3"]
        return [*self.mpirun, *hosts, PROGRAM, *map(str, arguments), "--threads", "1"]

    def test_the_hosts_differ(self):
        told = 'echo "$(uname -n) $OCKHAM_ISA"'
        lines = output_of(*self.mpirun, "--host", f"{NEAR},{FAR}", "sh", "-c", told).splitlines()
        self.assertEqual(sorted(line.split()[0] for line in lines), ["far", "near"])
        self.assertEqual("far baseline" in lines, bool(OLDER))

    def test_every_command_gives_the_result_of_one_thread(self):
        write_inputs(self.folder)
        for job in JOBS:
            # Rounding can move the reruns behind selective limits, as the manual says.
            inference = " --inference naive" if job.startswith(("subset", "step")) else ""
            with self.subTest(job):
                assert_as_on_one_thread(
                    job + inference, self.folder, self.on_both, UNLIKE_TOLERANCES
                )

    def processes_of_far_host(self):
        network, found = os.readlink(f"/proc/{self.holder}/ns/net"), []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(entry / "ns/net") == network and int(entry.name) != self.holder:
                    found.append(int(entry.name))
        return found

    def test_a_run_whose_host_dies_ends_and_is_resumed(self):
        job = ("fit", PROSTATE, "-y", "lpsa", "--bootstrap", 40000, "-o")
        env = {**os.environ, "OCKHAM_CHECKPOINT_SECONDS": "0.01"}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            self.on_both(*job, "run.h5"), cwd=self.folder, env=env, **quiet
        ) as run:
            with paused_when(self.folder, lambda: has_saved_work(self.folder / "run.h5")):
                for process in self.processes_of_far_host():
                    os.kill(process, signal.SIGKILL)
            self.assertNotEqual(run.wait(120), 0)
        wait_for(
            lambda: "interrupted" in output_of(PROGRAM, "show", self.folder / "run.h5"), "rank 0"
        )
        self.assertFalse(is_complete(self.folder / "run.h5"))
        again = subprocess.run(
            self.on_both(*job, "run.h5"),
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=True,
        )
        self.assertIn("continuing from", again.stderr)
        self.ockham(*job, "alone.h5")
        assert_same_result(self.folder / "run.h5", self.folder / "alone.h5")


def load_tests(loader, _tests, _pattern):
    return unittest.TestSuite(loader.loadTestsFromTestCase(Hosts if INSIDE else Namespace))
