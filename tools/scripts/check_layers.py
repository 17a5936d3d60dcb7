"""Fails the build if a layer includes one above it, or protocol code does I/O or reads a clock."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the bottom up. "railyard" is include/railyard, and the others are folders of src/.
LAYERS = "railyard base cpt bonding lnet pmd config selftest control node".split()
OPEN_TO_TOOLS = {"railyard", "base", "config", "selftest", "control"}
WITHOUT_IO = {"bonding", "lnet"}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')
IO_HEADER = re.compile(
    r"rte_|infiniband/|rdma/|net/|netinet/|arpa/|liburing"
    r"|(sys/(socket|un|epoll)|netdb|ifaddrs|poll)\.h"
)
CLOCK_READ = re.compile(
    r"[cC]lock::now\b|clock_gettime|gettimeofday|rdtsc|std::time\(|\btime\((nullptr|NULL)\)"
)


def may_use(layer: str, other: str) -> bool:
    if layer == "tools":
        return other in OPEN_TO_TOOLS
    return LAYERS.index(other) <= LAYERS.index(layer)


def fault_in(line: str, layer: str) -> str | None:
    if include := INCLUDE.match(line):
        header = include[1]
        folders = header.split("/")[:-1]
        if ".." in folders:
            return f"name {header} from the top of its layer, without .."
        if folders and folders[0] in LAYERS and not may_use(layer, folders[0]):
            return f"{layer} may not include {header}"
        if layer in WITHOUT_IO and IO_HEADER.match(header):
            return f"{layer} does no I/O, so it may not include {header}"
    elif layer in WITHOUT_IO and CLOCK_READ.search(line.partition("//")[0]):
        return f"{layer} reads no clock: take the time as an argument"
    return None


def faults_under(root: Path) -> Iterator[str]:
    for folder in [root / "include/railyard", *sorted(root.glob("src/*/")), root / "tools"]:
        if folder.name not in [*LAYERS, "tools"]:
            yield f"{folder.relative_to(root)}: give this folder its place among the layers"
            continue
        for file in sorted(folder.rglob("*.[ch]pp")):
            for number, line in enumerate(file.read_text("utf-8").splitlines(), start=1):
                if fault := fault_in(line, folder.name):
                    yield f"{file.relative_to(root)}:{number}: {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(faults_under(Path(sys.argv[1]))) or 0)
