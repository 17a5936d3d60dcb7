#!/usr/bin/python3
"""Cuts one of two rails at a bridge, silently and under verified load, and times the recovery.

It needs root, for network namespaces. A message that is lost or duplicated ends it with an error.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from bed.network import Network  # noqa: E402
from bed.node import Pair, veth_pair  # noqa: E402

CUT_SECONDS = 0.3
LOAD_SECONDS = 2.0


class Trial(NamedTuple):
    gap_ms: float
    failback_ms: float
    delivered: int


def cut_once(pair: Pair, rail: int, test: str, size: str) -> Trial:
    a, b = pair
    load = a.start_bench(b, test, size=size, seconds=LOAD_SECONDS)
    a.wait_for_traffic(b)
    pair.ports[rail].cut()
    time.sleep(CUT_SECONDS)

    # The clock starts before the command does, so the figure errs on the long side.
    began = time.monotonic()
    pair.ports[rail].repair()
    a.wait_for_traffic(b)
    failback_ms = (time.monotonic() - began) * 1000
    report = load.result()
    return Trial(report["longest_gap_ms"], failback_ms, report["delivered"])


def print_spread(label: str, milliseconds: list[float]) -> None:
    median, worst = statistics.median(milliseconds), max(milliseconds)
    print(f"{label:42} median {median:7.1f} ms   worst {worst:7.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", choices=["af_xdp", "af_packet"], default="af_xdp")
    parser.add_argument("--test", choices=["put", "get"], default="put")
    parser.add_argument("--size", default="64K", help="of a message (default: 64K)")
    parser.add_argument("--cuts", type=int, default=20, help="(default: 20)")
    options = parser.parse_args()
    if options.cuts < 1:
        parser.error("--cuts must be at least 1")

    with Network() as network:
        pair = veth_pair(network, options.driver, rails=2).start()
        uncut = [
            pair.a.bench(pair.b, options.test, size=options.size, seconds=LOAD_SECONDS)
            for _ in range(3)
        ]
        trials = []
        for number in range(options.cuts):
            trial = cut_once(pair, number % 2, options.test, options.size)
            trials.append(trial)
            print(
                f"cut {number + 1:2}, rail {number % 2}: gap {trial.gap_ms:6.1f} ms, "
                f"both rails in use {trial.failback_ms:6.1f} ms after repair",
                flush=True,
            )
        pair.stop()

    print(f"\n{sum(trial.delivered for trial in trials)} messages, each delivered once and intact")
    print_spread("longest delivery gap, with no cut", [run["longest_gap_ms"] for run in uncut])
    print_spread("longest delivery gap, with a cut", [trial.gap_ms for trial in trials])
    print_spread("from repair until both rails carry traffic", [t.failback_ms for t in trials])


if __name__ == "__main__":
    main()
