"""Railyard to Railyard on the socket driver: traffic, kinds of interface, cuts and restarts."""

import re

import pytest

from bed.network import Network, kill
from bed.node import Node, Pair, address, wait_until
from bed.sockets import connections, faults, plugged_node, socket_config, socket_pair

# Nothing, inline, the first body, the first zero-copy ack, past the read buffer, the largest.
SIZES = [0, 8, 1025, 16 << 10, (256 << 10) + 1, 1 << 20]

SHAPES = {
    "1rail": {},
    "2rails": {"rails": 2},
    "1rail-2cpts": {"partitions": (2, 2)},
    "2rails-unequal-cpts": {"rails": 2, "partitions": (2, 1)},
    "ipv6": {"rails": 2, "ipv6": True},
}


@pytest.fixture(scope="module", params=SHAPES)
def shaped(request):
    with Network() as network:
        started = socket_pair(network, **SHAPES[request.param]).start()
        yield started
        for node in started:
            assert not faults(node)
        started.stop()


def assert_exactly_once(report):
    assert report["delivered"] == report["sent"] > 0
    assert [report[count] for count in ["lost", "duplicates", "corrupt", "failed"]] == [0] * 4


def assert_both_ways(a, b, **options):
    benches = [x.start_bench(y, **options) for x, y in [(a, b), (b, a)]]
    for bench in benches:
        assert_exactly_once(bench.result())


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("test", ["put", "get"])
def test_every_message_arrives_once_and_intact(shaped, test, size):
    assert_exactly_once(shaped.a.bench(shaped.b, test, size=size, seconds=0.05))


def test_a_conversation(shaped):
    assert_exactly_once(shaped.a.bench(shaped.b, "latency", size=8, seconds=0.05))


@pytest.mark.parametrize("test", ["put", "get"])
def test_both_nodes_send_at_once(shaped, test):
    assert_both_ways(*shaped, test=test, size="70K", seconds=0.1)


def test_bulk_uses_every_rail(shaped):
    bench = shaped.a.start_bench(shaped.b, size="1M", seconds=0.3)
    shaped.a.wait_for_traffic(shaped.b)
    assert_exactly_once(bench.result())


def test_two_nets_and_an_alias_share_one_interface(network):
    bridge = network.bridge("rail0")

    def node(host):
        namespace = network.namespace("node")
        bridge.plug(namespace, "eth0", address(0, host))
        namespace.ip("address", "add", address(1, host), "dev", "eth0", "label", "eth0:1")
        own, alias = ("eth0", address(0, host)), ("eth0:1", address(1, host))
        nets = {"tcp": [own], "tcp1": [own], "tcp2": [alias]}
        return Node(network, socket_config(nets), namespace)

    a, b = Pair(node(1), node(2)).start()
    report = a.bench(b, size="64K", seconds=0.3)
    assert_exactly_once(report)
    assert {rail["local"] for rail in report["rails"] if rail["bytes"]} == set(a.nids)
    assert len(a.namespace.run("ss", "-Hltn").stdout.splitlines()) == 2


def one_subnet(network):
    """Two nodes with two interfaces each, all on one bridge, and the ports of the first."""
    bridges = [network.bridge("rail0")] * 2
    (a, ports), (b, _) = (
        plugged_node(network, bridges, [address(0, host), address(0, host + 1)]) for host in (1, 11)
    )
    return Pair(a, b), ports


def test_two_interfaces_in_one_subnet_each_carry_their_own_traffic(network):
    pair, ports = one_subnet(network)
    for node in pair:
        node.start().stop()
        advice = re.search(r"eth0 and eth1 share a subnet.*: (sysctl -w .*)", node.log)
        node.namespace.run(*advice[1].split())
    a, b = pair.start()
    assert "subnet" not in a.log

    for sender, receiver in [(a, b), (b, a)]:
        assert_exactly_once(sender.bench(receiver, size="256K", seconds=0.3))
    for port, nid in zip(ports, a.nids):
        rails = [rail for rail in a.rails(b) if rail["local"] == nid]
        on_wire = port.byte_counts()
        for wire, count in [(on_wire.received, "bytes_sent"), (on_wire.sent, "bytes_received")]:
            assert wire == pytest.approx(sum(rail[count] for rail in rails), rel=0.1)

    bench = a.start_bench(b, verify=False, size="256K", seconds=1)
    a.wait_for_traffic(b)
    ports[0].cut()
    before = a.traffic(b)[a.nids[1]]
    wait_until("the second NIC to go on", lambda: a.traffic(b)[a.nids[1]] > before + (32 << 20))
    ports[0].repair()
    assert bench.result()["failed"] == 0


def test_one_subnet_works_without_the_arp_settings(network):
    a, b = one_subnet(network)[0].start()
    assert "net/ipv4/conf/eth1/arp_ignore=1" in a.log
    assert_both_ways(a, b, size="64K", seconds=0.1)


@pytest.mark.parametrize("partitions", [(1, 1), (2, 1)])
def test_a_cut_rail_is_left_and_comes_back(network, partitions):
    pair = socket_pair(network, rails=2, partitions=partitions).start()
    a, b = pair
    bench = a.start_bench(b, size="64K", seconds=1)
    a.wait_for_traffic(b)
    pair.ports[1].cut()
    a.start_bench(b, verify=False, size="64K", seconds=0.1)  # In case the rail held nothing.
    wait_until("the rail to be suspect", lambda: a.rails_up(b) == {a.nids[0]})
    pair.ports[1].repair()
    assert_exactly_once(bench.result())
    wait_until("the rail to be up", lambda: a.rails_up(b) == set(a.nids))
    assert a.counters()["connections_lost"] == 0


def test_unequal_tunables_and_both_ends_dialling_at_once(network):
    pair = socket_pair(network)
    a, b = pair
    a.config.nets[0].update(conns_per_peer=1, peer_credits=8)
    b.config.nets[0].update(conns_per_peer=8, peer_credits=128)
    for node in pair:
        node.start()
    # Both dial into the cut, so that both are dialling when it ends.
    pair.ports[0].cut()
    benches = [x.start_bench(y, size="64K", seconds=0.3) for x, y in [(a, b), (b, a)]]
    for node in pair:
        wait_until("a dial", lambda: node.namespace.run("ss", "-Htn", "state", "syn-sent").stdout)
    pair.ports[0].repair()
    for bench in benches:
        assert_exactly_once(bench.result())
    for node in pair:
        counters = node.counters()
        assert counters["dials_refused"] <= 6 and counters["connections_lost"] == 0


def test_conns_per_peer_is_the_diallers_choice(network):
    pair = socket_pair(network)
    pair.a.config.nets[0]["conns_per_peer"] = 8
    a, b = pair.start()
    wait_until("every connection", lambda: connections(b) == 1 + 2 * 8)
    assert_both_ways(a, b, size="1M", seconds=0.1)
    assert connections(b) == 1 + 2 * 8


@pytest.mark.parametrize("partitions", [(1, 1), (2, 2)])
@pytest.mark.parametrize("test", ["put", "get"])
def test_the_receiver_restarts_under_load(network, test, partitions):
    a, b = socket_pair(network, rails=2, partitions=partitions).start()
    bench = a.start_bench(b, test, size="256K", seconds=1, timeout=2)
    a.wait_for_traffic(b)
    b.kill()
    b.start()
    report = bench.result(passes=False)
    assert report["failed"] > 0 and report["duplicates"] == report["corrupt"] == 0
    assert_both_ways(a, b, test=test, size="256K", seconds=0.05)
    assert a.counters()["peer_restarts"] > 0 and not faults(a)


def test_the_sender_restarts_under_load_while_the_network_is_cut(network):
    pair = socket_pair(network).start()
    a, b = pair
    bench = a.start_bench(b, size="1M", seconds=30)
    a.wait_for_traffic(b)
    pair.ports[0].cut()
    a.kill()
    kill(bench.process)
    a.start()
    pair.ports[0].repair()
    assert_both_ways(a, b, size="1M", seconds=0.05)
    assert b.counters()["peer_restarts"] == 1


def test_a_node_stops_while_it_dials_a_silent_peer(network):
    pair = socket_pair(network)
    pair.ports[0].cut()
    a = pair.a.start()
    a.start_bench(pair.b, seconds=30)
    wait_until("a dial", lambda: a.namespace.run("ss", "-Htn", "state", "syn-sent").stdout)
    a.stop()
    assert not a.namespace.run("ss", "-Hatn").stdout


def test_another_port(network):
    pair = socket_pair(network)
    for node in pair:
        node.config.node["port"] = 9880
    a, b = pair.start()
    assert ":9880" in b.namespace.run("ss", "-Hltn").stdout
    assert_both_ways(a, b, size=8, seconds=0.05)


def test_a_second_node_on_an_address_is_refused(network):
    a = socket_pair(network).a.start()
    with pytest.raises(RuntimeError, match="cannot listen on port 988.*another node"):
        Node(network, socket_config({"tcp": [("eth0", address(0, 1))]}), a.namespace).start()


@pytest.mark.parametrize("port", [988, 9880])
def test_it_needs_cap_net_bind_service_and_nothing_more(network, stranger, port):
    a, b = socket_pair(network)
    for node in (a, b):
        node.config.node["port"] = port
    stranger.give(a.folder)
    drop = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    command = [stranger.railyard, "run", a.write_config()]
    refused = a.namespace.run(*drop, *command, check=False)
    assert refused.returncode != 0 and "needs CAP_NET_BIND_SERVICE" in refused.stderr

    keep = ["--inh-caps=+net_bind_service", "--ambient-caps=+net_bind_service"]
    a.namespace.start(*drop, *keep, *command)
    wait_until("the node to start", a.socket.exists)
    assert_exactly_once(a.bench(b.start(), seconds=0.05))


def test_a_silenced_interface_is_left_and_comes_back(network):
    a, b = socket_pair(network, rails=2).start()
    bench = a.start_bench(b, size="64K", seconds=0.5)
    a.wait_for_traffic(b)
    a.request("fault silence", nid=a.nids[1])
    wait_until("the rail to be suspect", lambda: a.rails_up(b) == {a.nids[0]})
    a.request("fault restore", nid=a.nids[1])
    assert_exactly_once(bench.result())
    wait_until("the rail to be up", lambda: a.rails_up(b) == set(a.nids))
