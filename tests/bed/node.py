"""Railyard nodes as processes: their configs, their lives, and railctl.

    with Network() as network:
        a, b = memif_pair(network, rails=2).start()
        print(a.bench(b, "put", size=4096, seconds=0.2)["messages_per_second"])

The programs come from build/, or from the folder that RAILYARD_BUILD names.
"""

from __future__ import annotations

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from .network import Argument, Namespace, Network, Port, kill, run

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RAILYARD_BUILD", ROOT / "build")).resolve()
RAILYARD = BUILD / "railyard"
RAILCTL = BUILD / "railctl"

PATIENCE = 30.0  # Seconds. Only a test that fails waits this long.

T = TypeVar("T")


def wait_until(
    what: str, probe: Callable[[], T], interval: float = 0.01, patience: float = PATIENCE
) -> T:
    """Calls `probe` until it returns something true, and returns that."""
    deadline = time.monotonic() + patience
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {patience:.0f} s for {what}")
        time.sleep(interval)
    return found


def temporary_folder(cleanup: ExitStack) -> Path:
    """A folder whose path is short enough for a Unix socket."""
    return Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ry-")))


def cores_for(partitions: int) -> list[int]:
    """The `cores` setting. For one partition it is empty, so that the node finds a free core."""
    return [] if partitions == 1 else sorted(os.sched_getaffinity(0))[-partitions:]


def to_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {to_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(to_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


@dataclass
class Config:
    """A node's file, section by section. Change it freely before the node starts."""

    nets: list[dict[str, Any]]
    peers: list[list[str]] = field(default_factory=list)
    node: dict[str, Any] = field(default_factory=lambda: {"selftest": True})
    cpt: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def dpdk(interfaces: Sequence[dict[str, Any]], partitions: int = 1) -> Config:
        cores = cores_for(partitions)
        net = {"name": "tcp", "driver": "dpdk", "interfaces": list(interfaces)}
        return Config([net], cpt={"cores": cores} if cores else {})

    @property
    def nids(self) -> list[str]:
        return [
            f"{interface['address'].partition('/')[0]}@{net['name']}"
            for net in self.nets
            for interface in net["interfaces"]
        ]

    def text(self) -> str:
        sections = [("[node]", self.node), ("[cpt]", self.cpt)]
        sections += [("[[net]]", net) for net in self.nets]
        sections += [("[[peer]]", {"nids": nids}) for nids in self.peers]
        return "\n".join(
            f"{title}\n" + "".join(f"{key} = {to_toml(value)}\n" for key, value in table.items())
            for title, table in sections
        )


class Bench:
    """A `railctl bench` that is under way."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def result(self, passes: bool = True, timeout: float = 120) -> Any:
        """Waits for the report, and insists that the exit code is as `passes` says."""
        with self.process:
            try:
                report, errors = self.process.communicate(timeout=timeout)
            finally:
                self.process.kill()
        if not report or (self.process.returncode == 0) != passes:
            code = self.process.returncode
            raise AssertionError(f"{self.process.args!r} exited {code}:\n{report}{errors}")
        return json.loads(report)


class Node:
    """One `railyard run`. It can be started again, and ends with `cleanup` at the latest."""

    def __init__(
        self, cleanup: ExitStack, config: Config, namespace: Namespace | None = None
    ) -> None:
        self.config = config
        self.namespace = namespace
        self.folder = temporary_folder(cleanup)
        self.socket = self.folder / "node.sock"
        self._cleanup = cleanup
        config.node.setdefault("control", str(self.socket))

    @property
    def nids(self) -> list[str]:
        return self.config.nids

    @property
    def log(self) -> str:
        """What the node has printed since its last start."""
        return (self.folder / "node.log").read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def write_config(self) -> Path:
        file = self.folder / "node.toml"
        file.write_text(self.config.text())
        return file

    def launch(self, program: Path = RAILYARD, **options: Any) -> None:
        """Starts the process, and does not wait for it. `options` go to Popen."""
        command = [str(program), "run", str(self.write_config())]
        if self.namespace:
            command = self.namespace.command(*command)
        with open(self.folder / "node.log", "w") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=self.folder, text=True, **options
            )
        self._cleanup.callback(kill, self.process)

    def wait_ready(self) -> None:
        wait_until("the node to start", lambda: "ready:" in self.log or not self.running)
        if not self.running:
            raise RuntimeError(f"the node exited {self.process.returncode}:\n{self.log}")

    def start(self, program: Path = RAILYARD, **options: Any) -> Node:
        self.launch(program, **options)
        self.wait_ready()
        return self

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        """Ends the node, and insists that it ends cleanly."""
        self.process.send_signal(how)
        if code := self.process.wait(PATIENCE):
            raise RuntimeError(f"the node exited {code}:\n{self.log}")

    def kill(self) -> None:
        kill(self.process)

    def railctl(self, *arguments: Argument, **options: Any) -> subprocess.CompletedProcess[str]:
        """`options` are those of network.run."""
        return run(RAILCTL, "--socket", self.socket, *arguments, **options)

    def connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(PATIENCE)
        connection.connect(str(self.socket))
        return connection

    def request(self, command: str, **arguments: object) -> Any:
        """Asks the control socket directly, which disturbs a measurement less than railctl."""
        with self.connect() as connection:
            message = json.dumps({"command": command, "arguments": arguments})
            connection.sendall(f"{message}\n".encode())
            answer = json.load(connection.makefile())
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer["result"]

    def counters(self) -> dict[str, int]:
        return dict(self.request("stats show")["statistics"])

    def rails(self, peer: Node) -> list[Any]:
        return list(self.request("rails", nid=peer.nids[0])["rails"])

    def rails_up(self, peer: Node) -> set[str]:
        """The local NIDs that have a working rail to `peer`."""
        return {rail["local"] for rail in self.rails(peer) if rail["state"] == "up"}

    def traffic(self, peer: Node) -> dict[str, int]:
        """The bytes moved to and from `peer`, by local NID."""
        moved = dict.fromkeys(self.nids, 0)
        for rail in self.rails(peer):
            moved[rail["local"]] += rail["bytes_sent"] + rail["bytes_received"]
        return moved

    def wait_for_traffic(self, peer: Node, at_least: int = 128 << 10) -> None:
        """Returns once each of this node's interfaces has moved `at_least` more bytes."""
        before = self.traffic(peer)
        wait_until(
            "traffic on every rail",
            lambda: all(now - before[nid] >= at_least for nid, now in self.traffic(peer).items()),
            interval=0.005,
        )

    def start_bench(
        self, peer: Node, test: str = "put", verify: bool = True, **options: object
    ) -> Bench:
        """`options` are railctl's, such as size=4096 or seconds=0.2."""
        command = [str(RAILCTL), "--socket", str(self.socket), "bench", "--json"]
        command += ["--to", peer.nids[0], "--test", test, *(["--verify"] if verify else [])]
        command += [f"--{name}={value}" for name, value in options.items()]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        self._cleanup.callback(kill, process)
        return Bench(process)

    def bench(self, peer: Node, test: str = "put", verify: bool = True, **options: object) -> Any:
        """Runs a bench that must pass, and returns its report."""
        return self.start_bench(peer, test, verify, **options).result()

    def reach(self, peer: Node) -> None:
        """Makes contact, and returns once every interface has a working rail to `peer`."""
        self.bench(peer, seconds=0.01, timeout=PATIENCE)
        wait_until("every rail to come up", lambda: self.rails_up(peer) == set(self.nids))


@dataclass
class Pair:
    """Two nodes that list each other as peers. `ports` are the bridges' ends of `b`'s links."""

    a: Node
    b: Node
    ports: list[Port] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.a.config.peers.append(self.b.nids)
        self.b.config.peers.append(self.a.nids)

    def __iter__(self) -> Iterator[Node]:
        return iter((self.a, self.b))

    def start(self) -> Pair:
        """Returns once all the rails are up."""
        for node in self:
            node.launch()
        for node in self:
            node.wait_ready()
        self.a.reach(self.b)
        return self

    def stop(self) -> None:
        for node in self:
            node.stop()


def address(rail: int, host: int) -> str:
    return f"10.77.{rail}.{host}/24"


def memif_pair(
    cleanup: ExitStack,
    rails: int = 1,
    partitions: Sequence[int] = (1, 1),
    folder: Path | None = None,
) -> Pair:
    """`a` is memif's server and `b` its client. Their sockets are in `folder`, or a new one."""
    sockets = folder or temporary_folder(cleanup)

    def node(role: str, host: int) -> Node:
        interfaces = [
            {
                "device": f"net_memif{rail},role={role},socket={sockets}/rail{rail}.sock",
                "address": address(rail, host),
            }
            for rail in range(rails)
        ]
        return Node(cleanup, Config.dpdk(interfaces, partitions[host - 1]))

    return Pair(node("server", 1), node("client", 2))


def kernel_device(driver: str, number: int) -> str:
    """The DPDK device that drives eth`number` through af_xdp or af_packet."""
    return f"net_{driver}{number},iface=eth{number}"


def veth_pair(
    network: Network, driver: str, rails: int = 1, partitions: Sequence[int] = (1, 1)
) -> Pair:
    """A namespace for each node, and a bridge for each rail. `driver` is af_xdp or af_packet."""
    bridges = [network.bridge(f"rail{rail}") for rail in range(rails)]

    def node(label: str, host: int) -> tuple[Node, list[Port]]:
        namespace = network.namespace(label)
        ports = [bridge.plug(namespace, f"eth{rail}") for rail, bridge in enumerate(bridges)]
        interfaces = [
            {"device": kernel_device(driver, rail), "address": address(rail, host)}
            for rail in range(rails)
        ]
        return Node(network, Config.dpdk(interfaces, partitions[host - 1]), namespace), ports

    (a, _), (b, ports) = node("a", 1), node("b", 2)
    return Pair(a, b, ports)


def make_pair(
    network: Network, driver: str, rails: int = 1, partitions: Sequence[int] = (1, 1)
) -> Pair:
    """`driver` is memif, af_xdp or af_packet. The nodes are not yet started."""
    if driver == "memif":
        return memif_pair(network, rails, partitions)
    return veth_pair(network, driver, rails, partitions)
