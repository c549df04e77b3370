"""Machines made of namespaces, each with its own address, processes, home, /tmp and sshd."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import psutil

from tests.servers import wait_for
from tests.site import need

OPERATOR = "10.99.0.1"
UV = shutil.which("uv") or Path(__file__).parents[1] / ".uv/bin/uv"
UV_CACHE = subprocess.check_output([UV, "cache", "dir"], text=True).strip()


def sh(script):
    subprocess.run(script, shell=True, check=True)


def make_network():
    """Nodes route through the operator, who has no way out."""
    sh(f"ip link add lan type bridge && ip addr add {OPERATOR}/24 dev lan && ip link set lan up")


class Node:
    def __init__(self, number, folder, key):
        self.address, self._home = f"10.99.0.{number}", folder / f"node-{number}"
        self._number, self._key = number, key
        self._provide()
        self.boot()

    def _provide(self):
        """There is no network here, so the node gets uv, its cache, and a Python for it to find.
        It starts with an environment of the system's own Python, which must be replaced."""
        tools = self._home / "tools"
        tools.mkdir(parents=True)
        shutil.copy(UV, tools)
        (tools / "python{}.{}".format(*sys.version_info)).symlink_to(Path(sys.executable).resolve())
        sh(f"/usr/bin/python3 -m venv --without-pip {self._home}/crackfleet/venv")
        (self._home / ".bashrc").write_text(
            f"export PATH=$PATH:{tools} UV_OFFLINE=1 UV_CACHE_DIR={UV_CACHE}\n"
        )

    def has_this_python(self):
        asked = [self._home / "crackfleet/venv/bin/python", "--version"]
        return subprocess.check_output(asked, text=True).split()[1] == platform.python_version()

    def boot(self):
        home, link = self._home, f"node{self._number}"
        others = Path("/etc/passwd").read_text().splitlines()
        users = [f"root:x:0:0::{home}:/bin/bash", *(u for u in others if not u.startswith("root:"))]
        (home / "passwd").write_text("\n".join(users) + "\n")
        (home / "hosts").write_text(f"127.0.0.1 localhost\n{self.address} {link}\n")
        options = (
            f"-oAuthorizedKeysFile={self._key}.pub -oStrictModes=no -oPasswordAuthentication=no"
        )
        script = f"""
            set -e; read cable
            hostname {link}; ip link set lo up; ip link set eth0 up
            ip addr add {self.address}/24 dev eth0; ip route add default via {OPERATOR}
            mount --bind {home}/passwd /etc/passwd; mount --bind {home}/hosts /etc/hosts
            mount -t tmpfs tmp /tmp; mount -t tmpfs run /run; mkdir /run/sshd
            {need("sshd", "install openssh-server")} -D -f /dev/null -h {self._key} {options} & wait
        """
        own = "--net", "--pid", "--uts", "--mount-proc", "--fork", "--kill-child"
        self._machine = subprocess.Popen(
            ["unshare", *own, "bash", "-c", script], stdin=subprocess.PIPE
        )
        wait_for(psutil.Process(self._machine.pid).children)
        sh(f"ip link add {link} master lan up type veth peer eth0 netns {self._machine.pid}")
        self._machine.stdin.write(b"\n")
        self._machine.stdin.close()
        wait_for(lambda: self.listens(22))

    def listens(self, port):
        probe = ["bash", "-c", f"echo > /dev/tcp/{self.address}/{port}"]
        return subprocess.run(probe, capture_output=True).returncode == 0

    def processes(self, name):
        own = {child.pid for child in psutil.Process(self._machine.pid).children(recursive=True)}
        return [
            process
            for process in psutil.process_iter(["name", "status"])
            if process.pid in own
            and name in process.info["name"]
            and process.info["status"] != "zombie"
        ]

    def runs(self, name):
        return len(self.processes(name))

    def power_off(self):
        os.system(f"ip link del node{self._number} 2>/dev/null")  # it says no goodbye to anyone
        self._machine.kill()
        self._machine.wait()
