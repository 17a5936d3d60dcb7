"""Runs Railyard and its peers in turns, and reports the median ratio and its range.

It needs root, for network namespaces, and two cores with nothing else on them.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
from itertools import product
from pathlib import Path
from typing import Any

from bed.network import Network, run
from bed.node import BUILD, RAILCTL, RAILYARD
from contenders import Contender, Setting
from rows import ROWS, Row

CORE_LATENCY = BUILD / "bench" / "core_latency"
MEMIF_ROWS = [1, 2, 3]

Record = dict[str, Any]


def core_latency_ns(setting: Setting) -> float:
    return float(run(CORE_LATENCY, *setting.cores).stdout)


def measure_pair(row: Row, setting: Setting, ours_first: bool) -> Record:
    """One turn each. The cores may move meanwhile, so their distance is taken around each turn."""
    contenders: list[Contender] = [*row.ours, *row.peers]
    distances = [core_latency_ns(setting)]
    figures = {}
    for contender in contenders if ours_first else reversed(contenders):
        with Network() as network:
            figures[contender.name] = row.in_unit(contender.measure(network, row.work, setting))
        distances.append(core_latency_ns(setting))
    return {"figures": figures, "core_to_core_ns": distances}


def compare(row: Row, pairs: list[Record], ours: Contender, peer: Contender) -> Record:
    our_figures = [pair["figures"][ours.name] for pair in pairs]
    peer_figures = [pair["figures"][peer.name] for pair in pairs]
    ratios = [mine / theirs for mine, theirs in zip(our_figures, peer_figures)]
    ratio = statistics.median(ratios)
    comparison = {
        "ours": ours.name,
        "peer": peer.name,
        "our_median": statistics.median(our_figures),
        "peer_median": statistics.median(peer_figures),
        "ratio": {"median": ratio, "min": min(ratios), "max": max(ratios)},
    }
    if peer is row.peers[0]:
        comparison |= {"target": row.target, "met": row.meets_target(ratio)}
    return comparison


def measure_row(number: int, setting: Setting, pair_count: int) -> Record:
    row = ROWS[number]
    pairs = []
    for turn in range(pair_count):
        pairs.append(pair := measure_pair(row, setting, ours_first=turn % 2 == 0))
        figures = ", ".join(f"{name} {value:.3g}" for name, value in pair["figures"].items())
        cores = span(pair["core_to_core_ns"])
        print(f"row {number}: {figures} {row.unit}; core to core {cores} ns", file=sys.stderr)
    return {
        "row": number,
        "title": row.title,
        "unit": row.unit,
        "comparisons": [compare(row, pairs, *both) for both in product(row.ours, row.peers)],
        "pairs": pairs,
    }


def span(values: list[float]) -> str:
    return f"{min(values):.3g} to {max(values):.3g}"


def cells(result: Record, comparison: Record) -> list[str]:
    ratio, unit = comparison["ratio"], result["unit"]
    target = ""
    if "target" in comparison:
        bound = "at most" if ROWS[result["row"]].work.latency else "at least"
        target = f"{bound} {comparison['target']}x: {'met' if comparison['met'] else 'missed'}"
    return [
        f"{result['row']}. {result['title']}",
        f"{comparison['ours']} {comparison['our_median']:.3g} {unit}",
        f"{comparison['peer']} {comparison['peer_median']:.3g} {unit}",
        f"{ratio['median']:.3g}x ({span([ratio['min'], ratio['max']])})",
        target,
        span([ns for pair in result["pairs"] for ns in pair["core_to_core_ns"]]),
    ]


def table(results: list[Record]) -> str:
    """In Markdown."""
    lines = [["Row", "Ours", "Beside", "Ratio (range)", "Target", "Core to core, ns"]]
    lines += [cells(result, each) for result in results for each in result["comparisons"]]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {number}  {row.title}" for number, row in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--rows", type=int, nargs="+", choices=ROWS, default=MEMIF_ROWS, help="default: 1 2 3")
    add("--pairs", type=int, default=5, help="turns of each program (default: 5)")
    add("--seconds", type=float, default=1, help="of each turn (default: 1)")
    add("--cores", type=int, nargs=2, help="to send and to receive (default: the last two)")
    add("--json", type=Path, metavar="FILE", help="also write every measurement here")
    arguments = parser.parse_args()

    usable = os.sched_getaffinity(0)
    arguments.cores = arguments.cores or sorted(usable)[-2:]
    if len(usable.intersection(arguments.cores)) != 2:
        parser.error(f"it needs two different cores out of {sorted(usable)}")
    if arguments.pairs < 1 or not 0 < arguments.seconds <= 60:
        parser.error("--pairs must be at least 1, and --seconds above 0 and at most 60")
    if os.geteuid() != 0:
        parser.error("it needs root, to make network namespaces")
    for program in (RAILYARD, RAILCTL, CORE_LATENCY):
        if not program.exists():
            parser.error(f"{program} is missing: run `ninja -C build` first")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    setting = Setting((arguments.cores[0], arguments.cores[1]), arguments.seconds)
    try:
        results = [measure_row(number, setting, arguments.pairs) for number in arguments.rows]
    except (AssertionError, OSError, RuntimeError, subprocess.TimeoutExpired) as error:
        sys.exit(f"bench/run: {error}")
    print(table(results))
    if arguments.json:
        report = {"cores": setting.cores, "seconds": setting.seconds, "rows": results}
        arguments.json.write_text(json.dumps(report, indent=2) + "\n")


if __name__ == "__main__":
    main()
