"""Runs a module's tests inside network, process and mount namespaces of their own.

Nothing outside can reach what the tests start, and it all ends with them.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness import MPI_ENVIRONMENT, PROGRAM

UNSHARE = ["unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
INSIDE = "OCKHAM_TEST_NAMESPACE" in os.environ


def run_inside(case, module, programs, count, before=(), env=None):
    """Skips the case unless the programs and namespaces are at hand. `count` tests must pass."""
    for program in (*programs, "ip", "unshare"):
        if not shutil.which(program):
            case.skipTest(f"{program} is not installed")
    probe = [*UNSHARE, "ip", "link", "set", "lo", "up"]
    if subprocess.run(probe, capture_output=True, check=False).returncode:
        case.skipTest("network namespaces are not allowed here")
    outer = {name: value for name, value in os.environ.items() if not name.startswith("SLURM")}
    outer.pop("OMP_NUM_THREADS", None)
    own = {
        "ASAN_OPTIONS": "detect_leaks=0",  # Open MPI leaks; test_ranks.py looks for ours
        "OCKHAM": str(PROGRAM),
        "OCKHAM_TEST_NAMESPACE": "1",
    }
    done = subprocess.run(
        [*UNSHARE, *before, sys.executable, "-m", "unittest", module],
        cwd=Path(__file__).parent,
        env={**outer, **MPI_ENVIRONMENT, **own, **(env or {})},
        capture_output=True,
        text=True,
        timeout=400,
        check=False,
    )
    case.assertEqual(done.returncode, 0, done.stderr)
    case.assertRegex(done.stderr, rf"Ran {count} tests.*\n\nOK\n")
