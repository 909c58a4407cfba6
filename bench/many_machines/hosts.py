"""Two hosts on one Linux machine: network namespaces, joined by a link and to nothing else."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from common.measure import SkipError
from many_machines.jobs import mpiexec, output_of

MEGABITS = 1000
_DEVICE = "veth0"
_ADDRESSES = ("10.213.0.1", "10.213.0.2")
# Both of MPICH's network layers are held to TCP, since they would find the memory that the hosts share.
_ONLY_TCP = ("UCX_TLS=tcp,self", f"UCX_NET_DEVICES={_DEVICE}", "FI_PROVIDER=tcp", f"FI_TCP_IFACE={_DEVICE}")


class Hosts(NamedTuple):
    """``launcher`` starts a command with one rank on each host."""

    names: list[str]
    launcher: list[str]
    limited: bool

    def bytes_carried(self) -> int:
        """Read the link's counters, both ways."""
        return sum(int(_link(name)["stats64"]["tx"]["bytes"]) for name in self.names)


@contextmanager
def two_hosts() -> Iterator[Hosts]:
    """Make the hosts, and remove them afterwards."""
    if "HYDRA" not in output_of([mpiexec(), "--version"]):
        raise SkipError("it needs MPICH's mpiexec.")
    names = [f"parlearn-{os.getpid()}-{index}" for index in range(2)]
    with ExitStack() as stack:
        for name in names:
            _need(f"ip netns add {name}")
            stack.callback(output_of, ["ip", "netns", "delete", name])
        _need(f"ip link add {_DEVICE} netns {names[0]} type veth peer name {_DEVICE} netns {names[1]}")
        for name, address in zip(names, _ADDRESSES, strict=True):
            _need(f"ip -n {name} address add {address}/30 dev {_DEVICE}")
            _need(f"ip -n {name} link set lo up")
            _need(f"ip -n {name} link set {_DEVICE} up")
        limit = f"qdisc add dev {_DEVICE} root tbf rate {MEGABITS}mbit burst 128kb latency 50ms"
        refusals = [_refusal(f"tc -n {name} {limit}") for name in names]
        _await_link(names)
        shell = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "enter"
        _write_remote_shell(shell, names)
        launcher = ["ip", "netns", "exec", names[0], "env", *_ONLY_TCP, mpiexec(), "-iface", _DEVICE]
        launcher += ["-launcher", "rsh", "-launcher-exec", str(shell), "-hosts", ",".join(_ADDRESSES)]
        yield Hosts(names, [*launcher, "-n", "2"], limited=not any(refusals))


def _refusal(command: str) -> str | None:
    words = command.split()
    if not shutil.which(words[0]):
        return f"{words[0]} is not on the PATH"
    done = subprocess.run(words, capture_output=True, text=True)
    return f"`{command}` failed: {done.stderr.strip()}" if done.returncode else None


def _need(command: str) -> None:
    if reason := _refusal(command):
        raise SkipError(f"it needs iproute2, and the right to make network namespaces; {reason}")


def _link(name: str) -> Any:
    return json.loads(output_of(["ip", "-n", name, "-json", "-stats", "link", "show", _DEVICE]))[0]


def _await_link(names: list[str]) -> None:
    """Wait for the kernel to mark both ends as running, or MPI would pass them over."""
    for _ in range(50):
        if all(_link(name)["operstate"] == "UP" for name in names):
            return
        time.sleep(0.1)
    raise SkipError("the link between the namespaces did not come up.")


def _write_remote_shell(path: Path, names: list[str]) -> None:
    """Write what mpiexec calls in place of rsh, with an address and then a command."""
    cases = " ".join(f"{address}) host={name};;" for name, address in zip(names, _ADDRESSES, strict=True))
    path.write_text(
        f'#!/bin/sh\ncase $1 in {cases} *) exit 1;; esac\nshift\nexec ip netns exec $host sh -c "$*"\n'
    )
    path.chmod(0o700)
