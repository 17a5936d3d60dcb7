"""The programs that are measured. Each has one core to send and one to receive."""

from __future__ import annotations

import csv
import json
import os
import re
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from bed.network import Argument, Namespace, Network
from bed.node import PATIENCE, Config, Node, Pair, memif_pair, temporary_folder, wait_until

ADDRESSES = ("10.77.0.1", "10.77.0.2")
CABLE = "veth0"


@dataclass(frozen=True)
class Work:
    size: int
    latency: bool = False


@dataclass(frozen=True)
class Setting:
    cores: tuple[int, int]  # The sender's, then the receiver's.
    seconds: float


class Contender(Protocol):
    @property
    def name(self) -> str: ...

    def measure(self, network: Network, work: Work, setting: Setting) -> float:
        """The median half round trip in microseconds, or else messages per second."""


def two_hosts(network: Network) -> tuple[Namespace, Namespace]:
    hosts = network.namespace("sender"), network.namespace("receiver")
    for end, address in zip(hosts[0].veth(CABLE, hosts[1], CABLE, mtu=9000), ADDRESSES):
        end.add_address(f"{address}/24")
    return hosts


def serve(host: Namespace, *command: Argument, **options: Any) -> subprocess.Popen[str]:
    """Starts a server, and returns once it listens."""
    server = host.start(*command, stdout=subprocess.DEVNULL, **options)
    wait_until(f"{command[0]} to listen", lambda: host.run("ss", "-Hltn").stdout)
    return server


@dataclass
class SocketConfig(Config):
    """A node on the kernel's TCP, where the interface has the address."""

    address: str = field(kw_only=True)

    @property
    def nids(self) -> list[str]:
        return [f"{self.address}@tcp"]


def socket_pair(network: Network) -> Pair:
    a, b = (
        Node(network, SocketConfig([{"name": "tcp", "interfaces": [CABLE]}], address=address), host)
        for host, address in zip(two_hosts(network), ADDRESSES)
    )
    return Pair(a, b)


@dataclass(frozen=True)
class Railyard:
    """Two nodes with default settings, on "memif" or on a "socket" over veth."""

    wire: str
    test: str

    @property
    def name(self) -> str:
        return f"Railyard {self.test}"

    def measure(self, network: Network, work: Work, setting: Setting) -> float:
        pair = memif_pair(network) if self.wire == "memif" else socket_pair(network)
        for node, core in zip(pair, setting.cores):
            node.config.cpt["cores"] = [core]
        sender, receiver = pair.start()
        for seconds in (0.1, setting.seconds):  # The first run warms up, as UCX's does.
            report = sender.bench(receiver, self.test, False, size=work.size, seconds=seconds)
        pair.stop()
        return float(report["latency_us"]["p50"] if work.latency else report["messages_per_second"])


@dataclass(frozen=True)
class Ucx:
    transports: str

    @property
    def name(self) -> str:
        return f"UCX {self.transports.partition(',')[0]}"

    def measure(self, network: Network, work: Work, setting: Setting) -> float:
        hosts = two_hosts(network)
        # ucx_perftest runs for a count, so a short run finds the count that fills the time.
        trial_count = min(20_000, (512 << 20) // max(work.size, 1))
        trial = self._run(hosts, work, setting, trial_count)
        per_second = trial["overall_mr"] / (2 if work.latency else 1)
        result = self._run(hosts, work, setting, max(int(per_second * setting.seconds), 100))
        return result["50.0_percentile_lat" if work.latency else "overall_mr"]

    def _run(
        self, hosts: tuple[Namespace, Namespace], work: Work, setting: Setting, count: int
    ) -> dict[str, float]:
        environment = {**os.environ, "UCX_TLS": self.transports}
        server = serve(hosts[1], "ucx_perftest", "-c", setting.cores[1], env=environment)
        output = hosts[0].run(
            *("ucx_perftest", ADDRESSES[1], "-c", setting.cores[0], "-f", "-v"),
            *("-t", "tag_lat" if work.latency else "tag_bw", "-s", work.size),
            *("-n", count, "-w", count // 10),
            env=environment,
            timeout=PATIENCE + 10 * setting.seconds,
        ).stdout
        server.wait(PATIENCE)
        table = [line for line in output.splitlines() if re.match(r"iterations,| *\d+,", line)]
        if len(table) != 2:
            raise RuntimeError(f"ucx_perftest gave no result:\n{output}")
        return {key: float(value) for key, value in next(csv.DictReader(table)).items()}


class Iperf3:
    """One TCP stream with no messages in it: the limit of that wire."""

    name = "iperf3"

    def measure(self, network: Network, work: Work, setting: Setting) -> float:
        sender, receiver = two_hosts(network)
        serve(receiver, "iperf3", "--server", "--one-off", "--affinity", setting.cores[1])
        seconds = max(round(setting.seconds), 1)
        output = sender.run(
            *("iperf3", "--client", ADDRESSES[1], "--affinity", setting.cores[0], "--json"),
            *("--length", work.size, "--time", seconds),
            timeout=PATIENCE + seconds,
        ).stdout
        return float(json.loads(output)["end"]["sum_received"]["bits_per_second"]) / 8 / work.size


class Testpmd:
    """Raw 9000-byte frames over memif, with no protocol: the limit of that wire."""

    name = "testpmd"

    def measure(self, network: Network, work: Work, setting: Setting) -> float:
        host, folder = network.namespace("testpmd"), temporary_folder(network)
        receiver = self._start(host, folder, "server", "rxonly", setting.cores[1])
        wait_until("testpmd to listen", lambda: host.run("ss", "-Hlx").stdout)
        self._start(host, folder, "client", "txonly", setting.cores[0])
        wait_until("testpmd to send", lambda: self._bits_per_second(receiver), interval=0.1)
        time.sleep(setting.seconds)
        return self._bits_per_second(receiver) / 8 / work.size

    @staticmethod
    def _bits_per_second(receiver: subprocess.Popen[str]) -> int:
        """What it has received since the last call."""
        assert receiver.stdin and receiver.stdout
        print("show port stats 0", file=receiver.stdin, flush=True)
        for line in receiver.stdout:
            if found := re.search(r"Rx-bps: *(\d+)", line):
                return int(found[1])
        raise RuntimeError("testpmd ended early")

    @staticmethod
    def _start(
        host: Namespace, folder: Path, role: str, mode: str, core: int
    ) -> subprocess.Popen[str]:
        return host.start(
            *("stdbuf", "-oL", "dpdk-testpmd", f"--lcores=0@{core},1@{core}"),
            *("--no-pci", "--no-huge", "-m", 256),
            *("--no-shconf", "--no-telemetry", f"--file-prefix={role}"),
            f"--vdev=net_memif0,role={role},bsize=9216",
            *("--", f"--forward-mode={mode}", "--mbuf-size=9344", "--txpkts=9000"),
            *("--total-num-mbufs=4096", "--no-mlockall", "--interactive", "--auto-start"),
            env={**os.environ, "RUNTIME_DIRECTORY": str(folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
