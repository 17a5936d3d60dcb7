"""Private networks for tests. Every device lives in a namespace; the host's network is untouched.

    with Network() as network:
        rail = network.bridge("rail0")
        node = network.namespace("a")
        port = rail.plug(node, "eth0", "192.0.2.1/24")
        node.run("ip", "address")
        port.cut()
"""

from __future__ import annotations

import json
import os
import secrets
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple
from unittest import SkipTest

Argument = str | int | os.PathLike[str]


class CommandError(RuntimeError):
    """A command failed; the message holds the command and what it printed."""


def run(
    *command: Argument, check: bool = True, timeout: float = 60, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Runs a command on the host and captures its output. `options` go to subprocess.run."""
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, timeout=timeout, **options)
    if check and result.returncode != 0:
        raise CommandError(f"{words} exited {result.returncode}:\n{result.stdout}{result.stderr}")
    return result


def kill(process: subprocess.Popen[str]) -> None:
    """Ends a process at once, if it still runs, and reaps it."""
    with process:
        process.kill()


class Network(ExitStack):
    """Owns namespaces, and removes them and their processes when its `with` block ends."""

    def __enter__(self) -> Network:
        return self

    def namespace(self, label: str) -> Namespace:
        if os.geteuid() != 0:
            raise SkipTest("making a network namespace needs root")
        name = f"ry-{label}-{secrets.token_hex(4)}"
        run("ip", "netns", "add", name)
        self.callback(run, "ip", "netns", "delete", name)
        namespace = Namespace(name, self)
        Interface(namespace, "lo").up()
        return namespace

    @cached_property
    def switch(self) -> Namespace:
        """The namespace that holds the bridges and their ports."""
        return self.namespace("switch")

    def bridge(self, name: str, mtu: int = 1500) -> Bridge:
        # Snooping would hold back IPv6 neighbour discovery after a port is repaired.
        self.switch.ip("link", "add", name, "type", "bridge", "mcast_snooping", 0)
        Interface(self.switch, name).up()
        return Bridge(self.switch, name, mtu)


class Namespace:
    def __init__(self, name: str, cleanup: ExitStack) -> None:
        self.name = name
        self._cleanup = cleanup

    def command(self, *command: Argument) -> list[str]:
        """The command line that runs `command` in this namespace."""
        return ["ip", "netns", "exec", self.name, *map(str, command)]

    def run(self, *command: Argument, **options: Any) -> subprocess.CompletedProcess[str]:
        """Like the module's `run`, in this namespace."""
        return run(*self.command(*command), **options)

    def start(self, *command: Argument, **options: Any) -> subprocess.Popen[str]:
        """Starts a process that ends with the network at the latest. `options` go to Popen."""
        process = subprocess.Popen(self.command(*command), text=True, **options)
        self._cleanup.callback(kill, process)
        return process

    def ip(self, *arguments: Argument) -> str:
        return run("ip", "-netns", self.name, *arguments).stdout

    def interface(self, name: str) -> Interface:
        return Interface(self, name)

    def veth(
        self, name: str, peer: Namespace, peer_name: str, mtu: int = 1500
    ) -> tuple[Interface, Interface]:
        """A cable from this namespace to `peer`, with both ends up."""
        far_end = ("name", peer_name, "mtu", mtu, "netns", peer.name)
        self.ip("link", "add", "name", name, "mtu", mtu, "type", "veth", "peer", *far_end)
        ends = Interface(self, name), Interface(peer, peer_name)
        for end in ends:
            end.up()
        return ends


class ByteCounts(NamedTuple):
    received: int
    sent: int


@dataclass(frozen=True)
class Interface:
    namespace: Namespace
    name: str

    def up(self) -> None:
        self._set("up")

    def down(self) -> None:
        """Takes the link down; the far end of a veth pair loses its carrier."""
        self._set("down")

    def set_mtu(self, mtu: int) -> None:
        self._set("mtu", mtu)

    def add_address(self, address: str) -> None:
        """Adds an IPv4 or IPv6 address with its prefix length. It is usable at once."""
        flags = ["nodad"] if ":" in address else []
        self.namespace.ip("address", "add", address, "dev", self.name, *flags)

    def remove_address(self, address: str) -> None:
        self.namespace.ip("address", "delete", address, "dev", self.name)

    def shape(self, megabits_per_second: int) -> None:
        """Limits what this interface sends."""
        # The bucket holds 10 ms of traffic, and never less than a segmentation-offload frame.
        burst_bytes = max(megabits_per_second * 1250, 128 * 1024)
        limits = ("rate", f"{megabits_per_second}mbit", "burst", burst_bytes, "latency", "50ms")
        self.namespace.run("tc", "qdisc", "replace", "dev", self.name, "root", "tbf", *limits)

    def unshape(self) -> None:
        self.namespace.run("tc", "qdisc", "delete", "dev", self.name, "root")

    def byte_counts(self) -> ByteCounts:
        counters = self._show()["stats64"]
        return ByteCounts(counters["rx"]["bytes"], counters["tx"]["bytes"])

    @property
    def mac(self) -> str:
        return str(self._show()["address"])

    def _set(self, *settings: Argument) -> None:
        self.namespace.ip("link", "set", "dev", self.name, *settings)

    def _show(self) -> Any:
        return json.loads(self.namespace.ip("-json", "-stats", "link", "show", "dev", self.name))[0]


@dataclass(frozen=True)
class Port(Interface):
    """The bridge's end of a link: it receives what the node sends, and shapes what it gets."""

    bridge: str

    def cut(self) -> None:
        """Drops all traffic in both directions, while the node's link stays up."""
        self._set("nomaster")

    def repair(self) -> None:
        self._set("master", self.bridge)


class Bridge:
    """One rail: an Ethernet segment that namespaces and guests plug into."""

    def __init__(self, namespace: Namespace, name: str, mtu: int) -> None:
        self.namespace = namespace
        self.name = name
        self.mtu = mtu
        self._port_names = (f"{name}p{number}" for number in count())

    def plug(self, node: Namespace, name: str, *addresses: str) -> Port:
        """Gives `node` an interface `name` on this bridge."""
        near, far = self.namespace.veth(next(self._port_names), node, name, self.mtu)
        for address in addresses:
            far.add_address(address)
        return self._attach(near.name)

    def tap(self) -> Port:
        """A port for a guest's NIC."""
        name = next(self._port_names)
        self.namespace.ip("tuntap", "add", "dev", name, "mode", "tap")
        self.namespace.ip("link", "set", "dev", name, "mtu", self.mtu, "up")
        return self._attach(name)

    def _attach(self, name: str) -> Port:
        port = Port(self.namespace, name, self.name)
        port.repair()
        return port
