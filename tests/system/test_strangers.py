"""Nodes with no [[peer]], and railctl's ping, discover and set discovery."""

import json
import signal
import subprocess

import pytest
import yaml

from bed.node import RAILCTL, memif_pair, wait_until
from bed.sockets import socket_pair

NOBODY_THERE = "10.77.0.9@tcp"


def strangers(network, driver, partitions=(1, 1), discovery=(True, True)):
    """Two running nodes on two rails, which have yet to meet."""
    pair = {"memif": memif_pair, "socket": socket_pair}[driver](network, 2, partitions)
    for node, is_on in zip(pair, discovery):
        node.config.peers.clear()
        node.config.node["discovery"] = is_on
        node.start()
    return pair


def described(nids, multi_rail=True):
    return {"primary nid": nids[0], "Multi-Rail": multi_rail, "peer_ni": [{"nid": n} for n in nids]}


def busy_rails(report):
    return {(rail["local"], rail["remote"]) for rail in report["rails"] if rail["bytes"]}


@pytest.mark.parametrize("partitions", [(1, 1), (2, 2)])
@pytest.mark.parametrize("driver", ["memif", "socket"])
def test_first_contact_finds_both_rails(network, driver, partitions):
    a, b = pair = strangers(network, driver, partitions)
    a.reach(b)
    for one, other in (a, b), (b, a):
        report = one.bench(other, size="64K", seconds=0.3)
        assert busy_rails(report) == set(zip(one.nids, other.nids))
    pair.stop()


def test_cutting_the_rail_of_first_contact_loses_nothing(network):
    a, b = pair = strangers(network, "memif")
    load = a.start_bench(b, size="64K", seconds=2, timeout=30)
    a.wait_for_traffic(b)
    b.railctl("fault", "silence", "--nid", b.nids[0])
    assert load.running, "the cut must fall under load"
    report = load.result()
    assert report["delivered"] == report["sent"]
    pair.stop()


@pytest.mark.parametrize("discovery", [(False, True), (True, False), (False, False)])
def test_with_discovery_off_one_rail_is_used(network, discovery):
    a, b = pair = strangers(network, "socket", discovery=discovery)
    assert busy_rails(a.bench(b, size="64K", seconds=0.2)) == {(a.nids[0], b.nids[0])}
    assert a.request("discover", nids=[b.nids[0]]) == {"discover": [described(b.nids[:1], False)]}
    assert a.request("ping", nids=[b.nids[0]]) == {"ping": [described(b.nids)]}
    pair.stop()


@pytest.mark.parametrize("driver", ["memif", "socket"])
def test_discovery_is_toggled_under_load(network, driver):
    a, b = pair = strangers(network, driver, partitions=(2, 2))
    a.reach(b)
    load = a.start_bench(b, size="64K", seconds=4, timeout=30)
    a.wait_for_traffic(b)
    b.railctl("set", "discovery", 0)
    wait_until("the peer to split", lambda: {r["remote"] for r in a.rails(b)} == {b.nids[0]})
    b.railctl("set", "discovery", 1)
    assert load.running, "both changes must fall under load"
    report = load.result()
    assert report["delivered"] == report["sent"]
    a.reach(b)
    pair.stop()


def test_ping_and_discover_print_what_lnetctl_does(network):
    a, b = pair = strangers(network, "socket")
    for verb in "discover", "ping":
        output = a.railctl(verb, b.nids[0], b.nids[1], a.nids[0]).stdout
        assert yaml.safe_load(output) == {verb: [described(b.nids)] * 2 + [described(a.nids)]}

    failed = a.railctl("ping", NOBODY_THERE, b.nids[0], "--timeout=1", "--json", check=False)
    assert failed.returncode != 0 and f"no answer from {NOBODY_THERE}" in failed.stderr
    answer = json.loads(failed.stdout)
    assert answer["ping"] == [described(b.nids)]
    assert answer["manage"][0]["ping"]["errno"] == -5

    for words, cause in [
        (["ping", "10.77.0.2@o2ib"], "no net in common"),
        (["discover", "nonsense"], "is not a NID"),
        (["ping", b.nids[0], "--timeout=0"], "timeout must be above 0"),
        (["set", "discovery", 2], "0 or 1"),
    ]:
        refused = a.railctl(*words, check=False)
        assert refused.returncode != 0 and cause in refused.stderr
    pair.stop()


def test_a_waiting_ping_ends_with_its_client_or_its_node(network):
    a, _ = strangers(network, "socket")

    def start_ping():
        before = a.counters()["messages_sent"]
        command = [RAILCTL, "--socket", a.socket, "ping", NOBODY_THERE, "--timeout=600"]
        process = network.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        network.callback(process.kill)
        wait_until("the ping to start", lambda: a.counters()["messages_sent"] > before)
        return process

    interrupted = start_ping()
    interrupted.send_signal(signal.SIGTERM)
    assert interrupted.wait(30) != 0
    waiting = start_ping()
    a.stop()
    assert waiting.wait(30) != 0
