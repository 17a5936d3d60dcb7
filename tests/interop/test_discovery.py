"""Ping and discovery between Railyard and stock LNet, with no peer configured on either."""

import pytest

from bed.guest import Nic
from bed.lustre import LustreTree, Peer, StockNode
from bed.node import wait_until
from bed.sockets import plugged_node


def ask(railyard, verb, nid):
    (peer,) = railyard.request(verb, nids=[nid], timeout=25)[verb]
    return Peer(peer["primary nid"], peer["Multi-Rail"], [ni["nid"] for ni in peer["peer_ni"]])


def multi_rail(nids):
    return Peer(nids[0], True, nids)


def peers_of(stock):
    """The kernel's peer table, without asking anyone."""
    shown = (stock.lnetctl("peer show") or {}).get("peer") or []
    return [
        Peer(peer["primary nid"], peer["Multi-Rail"], sorted(ni["nid"] for ni in peer["peer ni"]))
        for peer in shown
        if peer["primary nid"] != "0@lo"
    ]


def wait_for_peers(stock, *expected):
    wait_until(f"{expected} in the kernel", lambda: peers_of(stock) == list(expected), 0.2)


def busy_rails(railyard, nid):
    report = railyard.request("bench", to=nid, size=65536, seconds=1, verify=True, timeout=25)
    assert report["passed"], report
    return {rail["local"] for rail in report["rails"] if rail["bytes"]}


def test_each_learns_the_other_whoever_starts(mixed):
    mixed.start()
    railyard, stock = mixed.railyard, mixed.stock
    ours, theirs = mixed.railyard_nids, mixed.stock_nids
    assert stock.discover(ours[0]) == multi_rail(ours)
    for nid in ours:
        assert stock.ping(nid) == multi_rail(ours)
    assert busy_rails(railyard, theirs[0]) == set(ours)

    railyard.stop()
    stock.lnetctl(f"peer del --prim_nid {ours[0]}")
    railyard.start()
    assert ask(railyard, "discover", theirs[0]) == multi_rail(theirs)
    wait_for_peers(stock, multi_rail(ours))
    for nid in theirs:
        assert ask(railyard, "ping", nid) == multi_rail(theirs)
    assert busy_rails(railyard, theirs[0]) == set(ours)
    stock.assert_clean_log()


def test_the_primary_nid_outlives_its_net(mixed):
    mixed.start()
    railyard, stock = mixed.railyard, mixed.stock
    ours, theirs = mixed.railyard_nids, mixed.stock_nids
    assert ask(railyard, "discover", theirs[0]) == multi_rail(theirs)
    wait_for_peers(stock, multi_rail(ours))

    # The kernel forgets a peer along with the net of its primary NID, so it pushes nothing.
    stock.lnetctl("net del --net tcp")
    assert busy_rails(railyard, theirs[0]) == {ours[1]}
    assert ask(railyard, "discover", theirs[1]) == Peer(theirs[0], True, theirs[1:])
    assert busy_rails(railyard, theirs[0]) == {ours[1]}

    def remotes():
        return {rail["remote"] for rail in railyard.request("rails", nid=theirs[0])["rails"]}

    stock.add_net("tcp", "eth0")
    wait_until("the kernel's push", lambda: remotes() == set(theirs))
    assert ask(railyard, "discover", theirs[1]) == multi_rail(theirs)


@pytest.mark.parametrize("off_in", ["railyard", "stock"])
def test_discovery_is_off_on_one_side_and_then_on(mixed, off_in):
    railyard, stock = mixed.railyard, mixed.stock
    ours, theirs = mixed.railyard_nids, mixed.stock_nids
    railyard.config.node["discovery"] = off_in != "railyard"
    mixed.start(lnet={"lnet_peer_discovery_disabled": int(off_in == "stock")})
    assert stock.ping(ours[0]).nids == ours
    assert ask(railyard, "ping", theirs[0]).nids == theirs
    assert ask(railyard, "discover", theirs[0]) == Peer(theirs[0], False, theirs[:1])
    assert busy_rails(railyard, theirs[0]) == {ours[0]}
    assert [peer.nids for peer in peers_of(stock)] == [ours[:1]]

    railyard.railctl("set", "discovery", 1)
    stock.lnetctl("set discovery 1")
    assert stock.discover(ours[0]) == multi_rail(ours)
    assert busy_rails(railyard, theirs[0]) == set(ours)
    stock.assert_clean_log()


def test_ipv6(network, tmp_path):
    if LustreTree.from_environment().version < (2, 16):
        pytest.skip("IPv6 needs Lustre 2.16")
    bridges = [network.bridge(f"rail{rail}") for rail in range(2)]
    nics = [Nic(bridge, f"fd77:{rail + 1}::2/64") for rail, bridge in enumerate(bridges)]
    stock = StockNode(network, tmp_path / "stock", nics)
    railyard, _ = plugged_node(network, bridges, ["fd77:1::1/64", "fd77:2::1/64"])
    railyard.start()
    stock.load(large_nids=True)
    ours, theirs = railyard.nids, [stock.add_net("tcp", f"eth{rail}") for rail in range(2)]

    assert ask(railyard, "discover", theirs[0]) == multi_rail(theirs)
    wait_for_peers(stock, multi_rail(ours))
    assert stock.discover(ours[0]) == multi_rail(ours)
    assert stock.ping(ours[0]) == multi_rail(ours)
    for nid in theirs:
        assert ask(railyard, "ping", nid) == multi_rail(theirs)
    stock.assert_clean_log()
