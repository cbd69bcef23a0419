"""Machines made of namespaces, on a bridge that is itself in one and so has no route out.

Every command runs in a machine's own PID namespace, which is what makes `ray stop` safe.
"""

import os
import shutil
import site
import subprocess
import sys
import time
import venv
from contextlib import suppress
from pathlib import Path

from tests.support import ROOT, copy_of_the_checkout

ADDRESSES = {
    "store": "10.77.0.1",  # it also holds the bridge
    "laptop": "10.77.0.2",
    "head": "10.77.0.10",
    "worker1": "10.77.0.11",
    "worker2": "10.77.0.12",
}
HOME = "/run/home"
ENVIRONMENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": f"http://{ADDRESSES['store']}:8333",
    "AWS_REGION": "us-east-1",
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "not-a-secret",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
    "RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES": str(200 * 2**20),
    "AUTOSCALER_UPDATE_INTERVAL_S": "2",
    "PIP_NO_INDEX": "1",
    "PIP_NO_BUILD_ISOLATION": "false",  # pip reads this as --no-build-isolation
    "LANG": "C.UTF-8",
    "TERM": "xterm",
}
TOOLS = ROOT / ".tools"


def eventually(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"still waiting for {condition}"
        time.sleep(0.3)
    return found


def check_out(machine):
    """The project, with the values at the top of its cluster file changed."""
    file = copy_of_the_checkout(machine.home / "spansearch") / "cluster-local.yaml"
    shutil.copy(ROOT / ".python-version", file.parent)
    file.write_text(file.read_text().replace("192.0.2.", "10.77.0.").replace("ubuntu", "root"))


class Machine:
    def __init__(self, name, disk):
        self.name, self.address, self.disk, self.home = name, ADDRESSES[name], disk, disk / "home"
        self.home.mkdir(parents=True, mode=0o700)
        (disk / "tmp").mkdir()
        (disk / "hosts").write_text(
            "127.0.0.1 localhost\n" + "".join(f"{ip} {host}\n" for host, ip in ADDRESSES.items())
        )
        (disk / "passwd").write_text(
            f"root:x:0:0::{HOME}:/bin/bash\nsshd:x:100:65534::/run/sshd:/usr/sbin/nologin\n"
        )
        spaces = ["--net", "--pid", "--uts", "--ipc", "--mount-proc", "--kill-child"]
        boot = [Path(__file__).with_name("boot.sh"), disk, name, sys.prefix, sys.base_prefix, TOOLS]
        self._parent = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", "unshare", *spaces, *boot],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert self._parent.stdout.readline() == b"up\n"
        self.pid = int(
            Path(f"/proc/{self._parent.pid}/task/{self._parent.pid}/children").read_text()
        )
        self._spaces = {os.readlink(f"/proc/{self.pid}/ns/{k}") for k in ("net", "pid", "mnt")}  # noqa: PTH115
        self._started = []

    def start(self, script, log):
        path = f"{sys.prefix}/bin:{TOOLS}/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        with (self.disk / log).open("w") as output:
            process = subprocess.Popen(
                ["nsenter", "--all", f"--target={self.pid}", "bash", "-ec", f"cd; {script}"],
                env=ENVIRONMENT | {"HOME": HOME, "PATH": path},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        self._started.append(process)
        return process

    def run(self, script, code=0):
        log = f"command-{len(self._started)}.log"
        status = self.start(script, log).wait(timeout=600)
        output = (self.disk / log).read_text()
        assert status == code, output
        return output

    def kill(self):
        """As if its power were cut: the end of process 1 ends every other."""
        if self._parent.poll() is None:
            os.kill(self.pid, 9)
        for process in [*self._started, self._parent]:
            process.wait(timeout=60)
        self._parent.stdout.close()

    def remains(self):
        """Processes that are in one of its namespaces."""
        found = []
        for link in Path("/proc").glob("[0-9]*/ns/*"):
            with suppress(OSError):
                if str(link.readlink()) in self._spaces:
                    found.append(link)
        return found


class Network:
    def __init__(self, folder):
        self._folder, self.all = folder, []
        self._key = folder / "key"
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", self._key], check=True)
        self.store = self._boot("store")
        self.store.run(
            f"ip link add bridge0 type bridge; ip addr add {self.store.address}/24 dev bridge0; "
            "ip link set bridge0 up"
        )

    def machine(self, name):
        """A fresh one, with an empty disk."""
        machine, cable = self._boot(name), f"cable{len(self.all)}"
        # Only the network namespace: the machine's pid means nothing in the store's PID namespace.
        ip = ["nsenter", "--net", f"--target={self.store.pid}", "ip", "link"]
        peer = [
            "peer",
            "name",
            "eth0",
            "address",
            f"02:00:00:00:00:{machine.address[-2:].strip('.')}",
        ]
        subprocess.run(
            [*ip, "add", cable, "type", "veth", *peer, "netns", str(machine.pid)], check=True
        )
        subprocess.run([*ip, "set", cable, "master", "bridge0", "up"], check=True)
        machine.run(f"ip addr add {machine.address}/24 dev eth0; ip link set eth0 up")
        (machine.home / ".ssh").mkdir(mode=0o700)
        shutil.copy(self._key, machine.home / ".ssh" / "spansearch")
        return machine

    def node(self, name, resources):
        """One that declares these resources. `let_in` starts its sshd."""
        node = self.machine(name)
        shutil.copy(self._key.with_suffix(".pub"), node.home / ".ssh" / "authorized_keys")
        settings = ENVIRONMENT | {"RAY_OVERRIDE_RESOURCES": resources}
        (node.home / ".profile").write_text(
            "".join(f"export {k}='{v}'\n" for k, v in settings.items())
        )
        # With no route out, the set-up script finds the dependencies borrowed and adds the project.
        folder = node.home / "spansearch" / ".venv"
        venv.create(folder, symlinks=True)
        (packages,) = folder.glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
        for program in ("pip", "ray"):
            script = Path(sys.prefix, "bin", program).read_text()
            body = script[script.index("import ") :]
            (folder / "bin" / program).write_text(f"#!{HOME}/spansearch/.venv/bin/python\n{body}")
            (folder / "bin" / program).chmod(0o755)
        return node

    def reboot(self, node):
        """With what was installed on it, but with no cache and no temporary file."""
        again = self.machine(node.name)
        shutil.rmtree(node.home / ".cache" / "spansearch", ignore_errors=True)
        shutil.copytree(node.home, again.home, symlinks=True, dirs_exist_ok=True)
        return again

    def let_in(self, node):
        node.run(
            "test -f host-key || ssh-keygen -qt ed25519 -N '' -f host-key; "
            "/usr/sbin/sshd -f /dev/null "
            f"-h {HOME}/host-key -E {HOME}/sshd.log -o UsePAM=yes -o PasswordAuthentication=no"
        )

    def close(self):
        for machine in reversed(self.all):
            machine.kill()

    def _boot(self, name):
        self.all.append(Machine(name, self._folder / f"{len(self.all)}-{name}"))
        return self.all[-1]
