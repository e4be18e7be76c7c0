"""Starts a real Slurm of two unequal nodes, and runs a command: slurm_cluster.py FOLDER CMD...

Run it as the first process of new network and process namespaces. Nothing outside can then reach
the daemons, and they end with it.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

from runs import output_of, wait_for

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
TmpFS={folder}/spool-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/controller.log
SlurmdLogFile={folder}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=5
NodeName=a NodeHostname={host} NodeAddr=127.0.0.1 Port=17001 CPUs=4 RealMemory=2000
NodeName=b NodeHostname={host} NodeAddr=127.0.0.1 Port=17002 CPUs=2 RealMemory=2000
PartitionName=main Nodes=a,b Default=YES MaxTime=INFINITE State=UP
"""


def start_daemon(*command):
    subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def start_munge(folder):
    key = folder / "munge.key"
    key.write_bytes(os.urandom(128))
    key.chmod(0o600)
    files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
    start_daemon("munged", "--foreground", f"--socket={folder}/munge.socket", *files)
    wait_for((folder / "munge.socket").exists, "munged")


def start_slurm(folder):
    # Slurm looks names up only on a host that has an address other than 127.0.0.1.
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    folder.chmod(0o755)
    for name in ("state", "spool-a", "spool-b"):
        (folder / name).mkdir()
    host = socket.gethostname().split(".")[0]
    (folder / "slurm.conf").write_text(CONFIGURATION.format(host=host, folder=folder))
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    start_munge(folder)
    start_daemon("slurmctld", "-D")
    wait_for(lambda: "UP" in output_of("scontrol", "ping"), "slurmctld")
    for node in "ab":
        start_daemon("slurmd", "-D", "-N", node)
    wait_for(lambda: output_of("sinfo", "--noheader", "--format=%D %t") == "2 idle", "two nodes")


if __name__ == "__main__":
    start_slurm(Path(sys.argv[1]))
    sys.exit(subprocess.run(sys.argv[2:], check=False).returncode)
