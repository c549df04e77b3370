"""Machines made of namespaces, each with its own address, processes, home, /tmp and sshd."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import psutil

from tests.servers import wait_for
from tests.site import need

OPERATOR = "10.99.0.1"


def sh(script):
    subprocess.run(script, shell=True, check=True)


def make_network():
    """Nodes route through the operator, who has no way out."""
    sh(f"ip link add lan type bridge && ip addr add {OPERATOR}/24 dev lan && ip link set lan up")


class Node:
    def __init__(self, number, folder, key):
        self.address, self._home = f"10.99.0.{number}", folder / f"node-{number}"
        self._number, self._key = number, key
        self._lend_dependencies()
        self.boot()

    def _lend_dependencies(self):
        """There is no package index here, so only the wheel itself is really installed."""
        venv = self._home / "crackfleet/venv"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        (packages,) = venv.glob("lib/*/site-packages")
        (packages / "lent.pth").write_text(sysconfig.get_path("purelib"))
        for name in ("pip", "ray"):
            _, _, script = Path(sys.executable).with_name(name).read_text().partition("\n")
            (venv / "bin" / name).write_text(f"#!{venv}/bin/python\n{script}")
            (venv / "bin" / name).chmod(0o755)
        (self._home / ".bashrc").write_text("export PIP_NO_INDEX=1\n")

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

    def runs(self, name):
        def is_it(process):
            return name in process.info["name"] and process.info["status"] != "zombie"

        own = {child.pid for child in psutil.Process(self._machine.pid).children(recursive=True)}
        return sum(is_it(p) for p in psutil.process_iter(["name", "status"]) if p.pid in own)

    def power_off(self):
        os.system(f"ip link del node{self._number} 2>/dev/null")  # it says no goodbye to anyone
        self._machine.kill()
        self._machine.wait()
