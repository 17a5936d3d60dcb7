"""socklnd's rules for connections, against stock Lustre: races, unequal tunables and restarts."""

import pytest

from bed.lst import Errors, Session
from bed.network import kill
from bed.node import wait_until
from bed.sockets import connections, faults


class Stock:
    """What Node's methods need to know of a peer."""

    def __init__(self, mixed):
        self.nids = mixed.stock_nids


def start_load(mixed, test="put", seconds=1):
    options = {"size": "256K", "inflight": 16, "seconds": seconds, "timeout": 20}
    return mixed.railyard.start_bench(Stock(mixed), test, **options)


def assert_bulk_works(mixed):
    for test in ["put", "get"]:
        report = start_load(mixed, test).result()
        assert report["delivered"] == report["sent"] > 0


def assert_stock_can_drive(mixed, after_a_kill=False):
    with Session(mixed.stock, mixed.stock_nids[:1], mixed.railyard_nids[:1]) as session:
        # Stock's count of RPC errors outlives sessions, so it has those of a client that died.
        earlier = session.errors().rpc if after_a_kill else 0
        assert session.run("write", seconds=2, size=256 << 10).sent_mib > 0
        assert session.errors() == Errors(rpc=earlier)


def wait_for_bulk(mixed):
    before = sum(mixed.rail_bytes())
    wait_until("bulk traffic", lambda: sum(mixed.rail_bytes()) > before + (4 << 20))


def on_first_rail(mixed):
    return connections(mixed.railyard, "dst", mixed.stock_nids[0].partition("@")[0])


def assert_steady(mixed):
    """No connection has been lost, and neither side has found fault with the other."""
    assert mixed.railyard.counters()["connections_lost"] == 0
    assert not faults(mixed.railyard)
    mixed.stock.assert_clean_log()


def start_unequal(mixed, ours, theirs):
    for net in mixed.railyard.config.nets:
        net.update(conns_per_peer=ours, peer_credits=8 if ours == 1 else 128)
    mixed.start(ksocklnd={"conns_per_peer": theirs, "peer_credits": 8 if theirs == 1 else 128})


def test_railyard_asks_for_eight_connections_and_settles_for_one(mixed):
    start_unequal(mixed, ours=8, theirs=1)
    assert_bulk_works(mixed)
    assert_stock_can_drive(mixed)
    assert on_first_rail(mixed) == 3
    assert 0 < mixed.railyard.counters()["dials_refused"] <= 2 * 6
    assert_steady(mixed)


def test_stock_asks_for_eight_connections_and_gets_them(mixed):
    start_unequal(mixed, ours=1, theirs=8)
    mixed.stock.ping(mixed.railyard_nids[0])
    wait_until("every connection", lambda: on_first_rail(mixed) == 1 + 2 * 8)
    assert_stock_can_drive(mixed)
    assert_bulk_works(mixed)
    assert_steady(mixed)


@pytest.mark.parametrize("ours, theirs", [(1, 8), (8, 1)])
def test_both_dial_at_once(mixed, ours, theirs):
    start_unequal(mixed, ours, theirs)
    stock, railyard = mixed.stock, mixed.railyard
    # Stock's HELLO and ours both wait in the sockets, unanswered, so each side finds a race.
    nft = ("nft", "-f", "-")
    rules = """table inet hold {
        chain in { type filter hook input priority 0; tcp dport 988 tcp flags & psh == psh drop; }
        chain out { type filter hook output priority 0; tcp dport 988 tcp flags & psh == psh drop; }
    }"""
    mixed.namespace.run(*nft, input=rules)
    ping = stock.start(stock.command("lnetctl", "ping", "--timeout", 30, mixed.railyard_nids[0]))
    wait_until("stock to dial", lambda: on_first_rail(mixed) == 1)
    load = start_load(mixed)
    wait_until("Railyard to dial", lambda: on_first_rail(mixed) == 2)
    mixed.namespace.run(*nft, input="delete table inet hold")

    ping.wait()
    assert load.result()["delivered"] > 0
    assert_stock_can_drive(mixed)
    counters = railyard.counters()
    assert 0 < counters["dials_refused"] + counters["connections_refused"] <= 2 * 8
    assert_steady(mixed)


def test_railyard_restarts_under_load(mixed):
    mixed.start()
    load = start_load(mixed, seconds=60)
    wait_for_bulk(mixed)
    # With the rails cut, stock learns of the restart only from the new HELLO.
    for port in mixed.ports:
        port.cut()
    mixed.railyard.kill()
    kill(load.process)
    mixed.railyard.start()
    for port in mixed.ports:
        port.repair()
    assert_bulk_works(mixed)
    assert_stock_can_drive(mixed, after_a_kill=True)
    assert not faults(mixed.railyard)


def test_stock_restarts_under_load(mixed):
    mixed.start()
    load = start_load(mixed, seconds=5)
    wait_for_bulk(mixed)
    mixed.stock.restart()
    mixed.start_stock()
    report = load.result(passes=False)
    assert report["failed"] > 0 and report["corrupt"] == 0
    assert_bulk_works(mixed)
    assert_stock_can_drive(mixed)
    assert mixed.railyard.counters()["peer_restarts"] == 1
    mixed.stock.assert_clean_log()
