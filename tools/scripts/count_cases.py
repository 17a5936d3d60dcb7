"""Prints "N passed, N failed, N skipped" for a JUnit XML file, or for meson's testlog.json.

Every test that meson runs has `protocol: 'gtest'`, and so leaves its own XML in the build folder.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    children = {child.tag for child in case}
    if children & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in children or case.get("status") == "notrun" else "passed"


def count_report(report: Path) -> Counter[str]:
    return Counter(outcome(case) for case in ElementTree.parse(report).iter("testcase"))


def count_program(result: str, report: Path) -> Counter[str]:
    counts = count_report(report) if report.exists() else Counter()
    # A crash leaves no report, and a leak is found after a clean one is written.
    if not counts["failed"] and (result != "OK" or not counts):
        counts["failed"] = 1
    return counts


def count_meson_log(log: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for program in map(json.loads, log.read_text().splitlines()):
        name = program["name"].split(" / ")[-1]  # after its suite
        counts += count_program(program["result"], log.parents[1] / f"{name}.xml")
    return counts


def main(results: Path) -> None:
    if not results.exists():
        sys.exit(f"{results} was not written")
    counts = count_meson_log(results) if results.suffix == ".json" else count_report(results)
    print(", ".join(f"{counts[name]} {name}" for name in ("passed", "failed", "skipped")))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
