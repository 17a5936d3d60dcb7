"""Stock Lustre's `lst`, with a StockNode as the console.

    with Session(console, clients=[console_nid], servers=[other_nid]) as session:
        rates = session.run("write", seconds=5, size=4096)
        assert rates.sent_mib > 0 and session.errors() == Errors()
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

from .lustre import StockNode
from .network import Argument, CommandError

Test = Literal["ping", "read", "write"]

# Longer than the 64 s after which a test RPC expires.
_COMMAND_TIMEOUT = 180


@dataclass(frozen=True)
class Rates:
    """A group's LNet traffic per second, averaged over its nodes."""

    received_messages: float
    sent_messages: float
    received_mib: float
    sent_mib: float


@dataclass(frozen=True)
class Errors:
    """Sums over all nodes. `Errors()` is a clean result."""

    brw: int = 0
    ping: int = 0
    rpc: int = 0
    silent_nodes: int = 0


class Session:
    """An lst session between a group of clients and a group of servers, given by primary NID.

    The console and every stock node in a group need `load_selftest()` first.
    """

    def __init__(
        self, console: StockNode, clients: Sequence[str], servers: Sequence[str], features: int = 1
    ) -> None:
        self._environment = f"LST_SESSION=1 LST_FEATURES={features}"
        self._console = console
        self._groups = {"clients": clients, "servers": servers}
        self._batch_names = (f"batch{number}" for number in count())

    def __enter__(self) -> Session:
        self.lst("new_session", "--force", "--timeout", 300, "bed")
        for name, nids in self._groups.items():
            self.lst("add_group", name, *nids)
            listing = self.lst("list_group", "--active", name)
            if not all(f"-{nid}" in listing for nid in nids):
                raise CommandError(f"not all of {nids} joined the session:\n{listing}")
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        # After a failure the console may be gone, and a second error would hide the first.
        if error_type is None:
            self.lst("end_session")

    def lst(self, *arguments: Argument, timeout: float = _COMMAND_TIMEOUT) -> str:
        """Runs any lst command in this session, and returns all that it printed."""
        command = self._console.command("lst", *arguments)
        return self._console.run(f"{self._environment} {command} 2>&1", timeout).stdout

    def run(self, test: Test, seconds: int, **options: Any) -> Rates:
        """Runs one test for `seconds` and returns the clients' rates. `options`: see `running`."""
        with self.running(test, **options):
            return self.rates(seconds)

    @contextmanager
    def running(
        self, test: Test, size: int = 4096, concurrency: int = 8, check: str = "full"
    ) -> Iterator[None]:
        """Keeps every client sending to every server for the length of the `with` block."""
        with self.running_together([(test, size)], concurrency, check):
            yield

    @contextmanager
    def running_together(
        self, tests: Sequence[tuple[Test, int]], concurrency: int = 8, check: str = "full"
    ) -> Iterator[None]:
        """The same for several tests in one batch, each with its size."""
        batch = next(self._batch_names)
        all_to_all = ":".join(str(len(nids)) for nids in self._groups.values())
        who = ["--from", "clients", "--to", "servers", "--distribute", all_to_all]
        self.lst("add_batch", batch)
        for test, size in tests:
            what = ["ping"] if test == "ping" else ["brw", test, f"check={check}", f"size={size}"]
            self.lst("add_test", "--batch", batch, "--concurrency", concurrency, *who, *what)
        self.lst("run", batch)
        yield
        self.lst("stop", batch)

    def rates(self, seconds: int, group: str = "clients") -> Rates:
        """Watches "clients" or "servers" for `seconds`."""
        options = ("--avg", "--count", 1, "--delay", seconds, "--timeout", 30)
        output = self.lst("stat", *options, group, timeout=seconds + _COMMAND_TIMEOUT)
        averages = re.findall(r"^\[[RW]\] Avg: ([\d.]+)", output, re.MULTILINE)
        if len(averages) != 4 or "Failed to stat" in output:
            raise CommandError(f"lst stat did not hear from all {group}:\n{output}")
        return Rates(*map(float, averages))

    def errors(self) -> Errors:
        output = self.lst("show_error", *self._groups)

        def total(pattern: str) -> int:
            return sum(map(int, re.findall(pattern, output)))

        return Errors(
            brw=total(r"(\d+) brw errors"),
            ping=total(r"(\d+) ping errors"),
            rpc=total(r"RPC: (\d+) errors"),
            silent_nodes=output.count("can't show error"),
        )
