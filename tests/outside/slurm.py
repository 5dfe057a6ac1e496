"""A real Slurm with two nodes of one core, all on loopback, with its own key, sockets and state."""
import getpass
import os
import socket
import subprocess

from conftest import wait_for

# Slurm's daemons listen on the address of the host's name, which may be a public one, or may not resolve.
AS_LOCALHOST = {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_HOSTNAME": "localhost"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Slurm:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.environment = os.environ | {"SLURM_CONF": str(folder / "slurm.conf"),
                                         "PATH": os.environ["PATH"] + ":/usr/sbin"}
        user = getpass.getuser()
        (folder / "slurm.conf").write_text("\n".join([
            "ClusterName=test", "SlurmctldHost=localhost(127.0.0.1)",
            f"SlurmctldPort={free_port()}", f"SlurmUser={user}", f"SlurmdUser={user}",
            f"AuthInfo=socket={folder}/munge",
            "CommunicationParameters=NoCtldInAddrAny,NoInAddrAny", f"StateSaveLocation={folder}",
            f"SlurmctldPidFile={folder}/controller.pid", f"SlurmdPidFile={folder}/%n.pid",
            f"SlurmdSpoolDir={folder}/%n",
            "ProctrackType=proctrack/linuxproc", "TaskPlugin=task/none", "MpiDefault=none", "MailProg=/bin/true",
            "SlurmdParameters=config_overrides", "SchedulerParameters=batch_sched_delay=0,sched_interval=1",
            *[f"NodeName={node} NodeHostname=localhost NodeAddr=127.0.0.1 Port={free_port()} CPUs=1"
              for node in ("n1", "n2")],
            "PartitionName=all Nodes=ALL Default=YES State=UP", ""]))
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o600)
        self.start("munged", "--foreground", "--force", f"--socket={folder}/munge", f"--key-file={folder}/key",
                   f"--pid-file={folder}/munge.pid", f"--seed-file={folder}/seed", "--origin=127.0.0.1")
        wait_for((folder / "munge").exists)
        self.start("slurmctld", "-D")
        for node in "n1", "n2":
            (folder / node).mkdir()
            self.start("slurmd", "-D", "-N", node)

    def start(self, *command):
        with (self.folder / f"log{len(self.processes)}").open("w") as log:
            environment = self.environment | AS_LOCALHOST
            self.processes.append(subprocess.Popen(command, env=environment, stdout=log, stderr=log))

    def run(self, *command):
        return subprocess.run([*map(str, command)], env=self.environment, capture_output=True, text=True,
                              check=True).stdout

    def wait_until_idle(self):
        wait_for(lambda: self.run("sinfo", "-h", "-o", "%D %t") == "2 idle\n" and not self.run("squeue", "-h"), 900)

    def close(self):
        subprocess.run(["scancel", "--partition=all"], env=self.environment)
        for process in reversed(self.processes):
            process.terminate()
            process.wait(60)
