"""lnet_selftest between Railyard and a stock node, which is also the console."""

import json
import os
import re
import struct
from collections import Counter
from contextlib import contextmanager

import pytest

from bed.lst import Errors, Session
from bed.node import wait_until

SECONDS = int(os.environ.get("LST_SECONDS", 60))
CONCURRENCY = 4
SIZES = (4 << 10, 64 << 10, 1 << 20)
TESTS = [("ping", 0), *((test, size) for test in ("read", "write") for size in SIZES)]

# Magic, version and type; then, for brw, its direction, length and check.
PING_REQUEST = re.escape(struct.pack("<III", 0xEEB0F00D, 1, 14))
BRW_REQUEST = re.escape(struct.pack("<III", 0xEEB0F00D, 1, 12)) + rb".{28}(.{12})"
FULL_CHECK = 3


@pytest.fixture
def pair(running):
    """The shared nodes, which have met. A test must leave no error in the kernel log."""
    running.stock.discover(running.railyard_nids[0])
    yield running
    running.stock.run("LST_SESSION=1 " + running.stock.command("lst", "end_session"), check=False)
    errors = running.stock.log_errors()
    running.stock.run("dmesg --clear")
    assert errors == []


def session_with(pair, role, **options):
    railyard, stock = pair.railyard_nids[:1], pair.stock_nids[:1]
    clients, servers = (railyard, stock) if role == "client" else (stock, railyard)
    return Session(pair.stock, clients, servers, **options)


def bench(pair, test, *options):
    command = ("bench", "--json", "--to", pair.stock_nids[0], "--test", test, "--seconds", 1)
    return pair.railyard.railctl(*command, "--timeout", 30, *options, check=False)


def count_requests(pair, file):
    """Watches the wire until each test has completed RPCs, as lst has no counts by test."""
    counts = Counter()

    def watch():
        capture = ("-i", "any", "-f", "tcp and less 4000", "-a", "duration:2", "-w", file)
        pair.namespace.run("dumpcap", "-q", *capture)
        packets = file.read_bytes()
        counts["ping", 0] += len(re.findall(PING_REQUEST, packets))
        for fields in re.findall(BRW_REQUEST, packets, re.DOTALL):
            direction, size, check = struct.unpack("<III", fields)
            if check == FULL_CHECK:
                counts["read" if direction == 1 else "write", size] += 1
        return all(counts[test] > CONCURRENCY for test in TESTS)

    wait_until("requests of every test", watch)
    return counts


@pytest.mark.parametrize("role", ["server", "client"])
def test_every_kind_runs_on_both_rails_without_an_error(pair, role, tmp_path):
    group = f"{role}s"
    before = pair.rail_bytes()
    with session_with(pair, role) as session:
        with session.running_together(TESTS, CONCURRENCY):
            rates = session.rates(SECONDS, group)
            counts = count_requests(pair, tmp_path / "requests.pcap")
        errors = session.errors()
    moved = [after - start for start, after in zip(before, pair.rail_bytes())]
    print(f"\nRailyard as {role}: {rates}\nbytes by rail: {moved}\nrequests sampled: {counts}")

    assert errors == Errors()
    assert rates.sent_mib > 0 and rates.received_mib > 0
    assert min(moved) > sum(moved) / 10


@pytest.mark.parametrize("role, features", [("server", 0), ("client", 0), ("client", 1)])
def test_simple_checks_with_lengths_in_pages_or_bytes(pair, role, features):
    with session_with(pair, role, features=features) as session:
        assert "Active [session: bed" in session.lst("ping", "--group", f"{role}s")
        with session.running_together([("read", 10000), ("write", 10000)], check="simple"):
            rates = session.rates(1, f"{role}s")
        assert rates.sent_mib > 0 and session.errors() == Errors()


def test_statistics_count_what_the_stock_node_counts(pair):
    with session_with(pair, "server") as session:
        with session.running("write", size=64 << 10):
            output = session.lst("stat", "--avg", "--count", 1, "--delay", 5, "clients", "servers")
    figures = [float(figure) for figure in re.findall(r"\[[RW]\] Avg: ([\d.]+)", output)]
    stock_received, stock_sent, _, stock_mib, received, sent, received_mib, _ = figures
    assert stock_mib > 0
    assert (received, sent, received_mib) == pytest.approx(
        (stock_sent, stock_received, stock_mib), rel=0.25
    )


@contextmanager
def spoiling(stock):
    """Makes the stock node spoil one word of the data that it sends, and forgets its complaints."""
    parameter = "/sys/module/lnet_selftest/parameters/brw_inject_errors"
    stock.run(f"echo 1 >{parameter}")
    yield lambda: wait_until("bad data", lambda: int(stock.run(f"cat {parameter}").stdout) <= 0)
    stock.run(f"echo 0 >{parameter}; dmesg --clear")


@pytest.mark.parametrize("role, test", [("server", "write"), ("client", "read")])
def test_railyard_finds_corrupt_data(pair, role, test):
    with spoiling(pair.stock) as wait_for_bad_data, session_with(pair, role) as session:
        with session.running(test, concurrency=1):
            wait_for_bad_data()
        assert session.errors() == Errors(brw=1)


@pytest.mark.parametrize(
    "test, size", [("put", 8), ("put", 1 << 20), ("get", 4096), ("get", 1 << 20), ("latency", 8)]
)
def test_bench_drives_a_stock_node(pair, test, size):
    done = bench(pair, test, "--verify", "--size", size)
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads(done.stdout)
    print(f"\n{test} {size}: {report['messages_per_second']}/s, {report['latency_us']}")
    assert report["delivered"] == report["sent"] > 0
    assert "Dropping" not in pair.stock.dmesg()


def test_bench_reports_corrupt_data(pair):
    with spoiling(pair.stock):
        done = bench(pair, "get", "--verify", "--size", 4096)
    assert done.returncode != 0
    assert json.loads(done.stdout)["corrupt"] == 1


@pytest.mark.parametrize(
    "options, reason",
    [
        (["--size", 12], "multiple of 8"),
        (["--inflight", 2000], "at most 1024"),
        (["--verify", "--plant", "lost"], "planted"),
    ],
)
def test_bench_refuses_what_lst_cannot_do(pair, options, reason):
    done = bench(pair, "put", *options)
    assert done.returncode != 0 and reason in done.stderr


def test_bench_leaves_a_consoles_session_alone(pair):
    with session_with(pair, "server") as session:
        assert 'busy with the lst session "bed"' in bench(pair, "put").stderr
        assert session.errors() == Errors()


def test_bench_names_the_missing_module(pair):
    pair.stock.run("rmmod lnet_selftest", timeout=180)
    done = bench(pair, "put")
    pair.stock.load_selftest()
    assert done.returncode != 0 and "lnet_selftest loaded" in done.stderr


def test_with_discovery_off_each_nid_of_one_net_answers_for_itself(mixed):
    mixed.namespace.run("ip", "address", "add", "10.77.0.9/24", "dev", "eth0", "label", "eth0:1")
    mixed.railyard.config.nets[0]["interfaces"].append("eth0:1")
    mixed.start(lnet={"lnet_peer_discovery_disabled": 1})
    mixed.stock.ping(mixed.railyard_nids[0])
    with Session(mixed.stock, mixed.stock_nids[:1], ["10.77.0.9@tcp"]) as session:
        before = mixed.railyard.counters()["messages_received"]
        session.run("write", seconds=2, size=4096, concurrency=CONCURRENCY)
        assert mixed.railyard.counters()["messages_received"] > before + 100
        assert session.errors() == Errors()
    mixed.stock.assert_clean_log()
