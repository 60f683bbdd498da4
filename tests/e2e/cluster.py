"""A Slurm cluster of two nodes on loopback, with all of its state in one folder.

Run as a script, it gives a command that cluster: cluster.py COMMAND...
"""

import contextlib
import getpass
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin"
HOST = socket.gethostname().split(".")[0]


def why_not() -> str | None:
    if not all(shutil.which(name, path=SEARCH_PATH) for name in ("munged", "slurmctld", "slurmd", "sbatch")):
        return "Slurm is not installed; `scripts/packages slurm` installs it"
    with contextlib.suppress(OSError):
        if socket.gethostbyname(HOST).startswith("127."):
            return None
    return f"Slurm listens where the host's name leads, and '{HOST}' does not lead to loopback"


def free_ports(address: str) -> list[int]:
    with contextlib.ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server((address, 0))).getsockname()[1] for _ in range(3)]
    return ports


def configuration(folder: Path) -> str:
    address, user = socket.gethostbyname(HOST), getpass.getuser()
    controller, *node_ports = free_ports(address)
    settings = {
        "ClusterName": "loopback",
        "SlurmctldHost": f"{HOST}({address})",
        "SlurmctldPort": controller,
        "CommunicationParameters": "NoInAddrAny,NoCtldInAddrAny",
        "SlurmUser": user,
        "SlurmdUser": user,
        "AuthInfo": f"socket={folder}/munge",
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": folder / "%n",
        "SlurmctldPidFile": folder / "controller.pid",
        "SlurmdPidFile": folder / "%n.pid",
        "ProctrackType": "proctrack/linuxproc",
        "MailProg": "/bin/true",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core_Memory",
        "DefMemPerCPU": 200,
        "SlurmdParameters": "config_overrides",
        "SchedulerParameters": "sched_min_interval=0,batch_sched_delay=0",
        "KillWait": 1,
        "ReturnToService": 2,
        "PreemptType": "preempt/partition_prio",
        "PreemptMode": "CANCEL",
    }
    lines = [f"{name}={value}" for name, value in settings.items()]
    for number, port in enumerate(node_ports, 1):
        lines.append(f"NodeName=n{number} NodeHostname={HOST} NodeAddr={address} Port={port} CPUs=2 RealMemory=2000")
    partitions = {"main": "Default=YES", "urgent": "PriorityTier=9", "shut": "State=DOWN"}
    lines += [f"PartitionName={name} Nodes=n1,n2 {traits}" for name, traits in partitions.items()]
    return "\n".join(lines) + "\n"


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}
        self.env = {"PATH": SEARCH_PATH, **self.variables}
        self.daemons: list[subprocess.Popen[bytes]] = []

    def call(self, *command: str) -> str:
        return subprocess.run(command, env=self.env, check=True, capture_output=True, text=True, cwd="/").stdout

    def spawn(self, *command: str) -> None:
        with (self.folder / "log").open("a") as log:
            self.daemons.append(subprocess.Popen(command, env=self.env, stdout=log, stderr=log, cwd=self.folder))

    def await_printed(self, expected: str, *command: str) -> None:
        deadline = time.monotonic() + 60
        while expected not in subprocess.run(command, env=self.env, capture_output=True, text=True).stdout:
            assert time.monotonic() < deadline, (self.folder / "log").read_text()
            time.sleep(0.05)

    def start(self) -> None:
        (self.folder / "slurm.conf").write_text(configuration(self.folder))
        key = self.folder / "key"
        key.touch(0o600)
        key.write_bytes(os.urandom(64))
        files = [f"--{option}={self.folder}/{option}" for option in ("pid-file", "seed-file")]
        self.spawn("munged", "--foreground", f"--key-file={key}", f"--socket={self.folder}/munge", *files)
        self.await_printed("MUNGE:", "munge", "--no-input", f"--socket={self.folder}/munge")
        self.spawn("slurmctld", "-D", "-c")
        self.await_printed("is UP", "scontrol", "ping")
        for node in ("n1", "n2"):
            (self.folder / node).mkdir()
            self.spawn("slurmd", "-D", "-N", node)
        self.await_idle()

    def await_idle(self) -> None:
        self.await_printed("2 idle\n", "sinfo", "--noheader", "--partition=main", "--format=%D %t")

    def live_jobs(self) -> list[str]:
        return self.call("squeue", "--noheader", "--all", "--format=%i").split()

    def clear(self) -> None:
        self.call("scancel", f"--user={os.getuid()}")
        self.await_idle()

    def stop(self) -> None:
        try:
            if len(self.daemons) == 4:
                self.clear()
        finally:
            for daemon in reversed(self.daemons):
                daemon.send_signal(signal.SIGTERM)
                daemon.wait()


@contextlib.contextmanager
def running_cluster() -> Iterator[Cluster]:
    # A short path, since it holds sockets.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        cluster = Cluster(Path(folder))
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


if __name__ == "__main__":
    if why_not() or len(sys.argv) < 2:
        sys.exit(why_not() or __doc__)
    with running_cluster() as started:
        code = subprocess.run(sys.argv[1:], env={**os.environ, **started.variables}).returncode
    sys.exit(code)
