"""Cut rails and dead peers. bench/failover.py measures how long recovery takes."""

import pytest

from bed.node import make_pair, veth_pair, wait_until

NAMED_ERRORS = {"unreachable", "outcome_unknown", "timed_out"}


def fail_over_and_back(a, b, test, rail, cut, repair):
    """One rail goes and returns. Every bench is verified, and fails on any loss or duplicate."""
    options = {"size": "64K"}
    load = a.start_bench(b, test, seconds=2, **options)
    a.wait_for_traffic(b)
    cut()
    assert load.running, "the cut must fall under load"
    wait_until("the node to notice", lambda: a.nids[rail] not in a.rails_up(b))
    report = load.result()
    assert report["delivered"] == report["sent"]

    report = a.bench(b, test, seconds=0.1, **options)
    assert {used["local"] for used in report["rails"] if used["bytes"]} == {a.nids[1 - rail]}

    load = a.start_bench(b, test, seconds=0.5, **options)
    repair()
    load.result()
    load = a.start_bench(b, test, seconds=60, **options)
    a.wait_for_traffic(b)
    load.process.terminate()


@pytest.mark.parametrize(
    "driver, test, rail, partitions",
    [
        ("af_xdp", "put", 0, (1, 1)),
        ("af_xdp", "get", 1, (2, 2)),
        ("af_packet", "put", 1, (2, 2)),
        ("af_packet", "get", 0, (1, 1)),
    ],
)
def test_a_silent_cut_at_a_bridge_loses_nothing(network, driver, test, rail, partitions):
    pair = veth_pair(network, driver, 2, partitions).start()
    port = pair.ports[rail]
    fail_over_and_back(*pair, test, rail, port.cut, port.repair)
    pair.stop()


def test_a_silenced_memif_rail_loses_nothing(pair):
    def drill(verb):
        return lambda: pair.b.railctl("fault", verb, "--nid", pair.b.nids[0])

    fail_over_and_back(*pair, "put", 0, drill("silence"), drill("restore"))


@pytest.mark.parametrize(
    "driver, victim_name", [("memif", "a"), ("memif", "b"), ("af_xdp", "b"), ("af_packet", "b")]
)
def test_a_killed_peer_is_survived_and_returns(network, driver, victim_name):
    pair = make_pair(network, driver, rails=2).start()
    victim, survivor = (pair.a, pair.b) if victim_name == "a" else (pair.b, pair.a)

    load = survivor.start_bench(victim, size="64K", seconds=2, timeout=1)
    survivor.wait_for_traffic(victim)
    victim.kill()
    report = load.result(passes=False)
    assert report["failed"] == sum(report["failures"].values()) > 0
    assert set(report["failures"]) <= NAMED_ERRORS
    assert survivor.running
    wait_until("the rails to go down", lambda: not survivor.rails_up(victim))

    victim.start()
    survivor.reach(victim)
    for sender, receiver in [(survivor, victim), (victim, survivor)]:
        report = sender.bench(receiver, size="64K", seconds=0.1)
        assert report["delivered"] == report["sent"]
    pair.stop()
