"""What is measured, beside what, and the ratio that Railyard aims for."""

from __future__ import annotations

from dataclasses import dataclass

from contenders import Contender, Iperf3, Railyard, Testpmd, Ucx, Work

KIB = 1 << 10
MIB = 1 << 20


@dataclass(frozen=True)
class Row:
    title: str
    work: Work
    ours: list[Railyard]
    peers: list[Contender]  # The target is against the first. The others are for reference.
    target: float  # Of our figure over the peer's: at most this for latency, else at least.

    @property
    def unit(self) -> str:
        return "us" if self.work.latency else "GB/s" if self.work.size >= MIB else "M/s"

    def in_unit(self, measured: float) -> float:
        return measured * {"us": 1, "GB/s": self.work.size / 1e9, "M/s": 1e-6}[self.unit]

    def meets_target(self, ratio: float) -> bool:
        return ratio <= self.target if self.work.latency else ratio >= self.target


def on(wire: str, *tests: str) -> list[Railyard]:
    return [Railyard(wire, test) for test in tests]


SHARED_MEMORY = Ucx("posix,tcp")
CROSS_MEMORY = Ucx("cma,posix,tcp")  # It reads the sender's memory, which no wire can.
TCP = Ucx("tcp")
PING = Work(8, latency=True)

ROWS = {
    1: Row("8 B rate, memif", Work(8), on("memif", "put"), [SHARED_MEMORY], 2),
    2: Row("8 B latency, memif", PING, on("memif", "latency"), [SHARED_MEMORY], 2),
    3: Row(
        "1 MiB, memif",
        Work(MIB),
        on("memif", "put", "get"),
        [SHARED_MEMORY, CROSS_MEMORY, Testpmd()],
        1.2,
    ),
    4: Row("8 B rate, socket", Work(8), on("socket", "put"), [TCP], 20),
    5: Row("4 KiB rate, socket", Work(4 * KIB), on("socket", "put"), [TCP], 3),
    6: Row("1 MiB, socket", Work(MIB), on("socket", "put", "get"), [Iperf3(), TCP], 0.95),
    7: Row("8 B latency, socket", PING, on("socket", "latency"), [TCP], 1),
}
