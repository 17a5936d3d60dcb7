"""Verified traffic on every kind of port, with one and two rails and partitions."""

import pytest

from bed.network import Network
from bed.node import Config, Node, Pair, kernel_device, make_pair, wait_until

# Nothing, less than the bench's own stamp, a packed message, and just past a frame and a chunk.
SIZES = [0, 1, 8, 1501, 65537, (1 << 20) - 1, 1 << 20]

SHAPES = [
    pytest.param((driver, rails, partitions), id=f"{driver}-{rails}rail-{partitions}cpt")
    for driver in ["memif", "af_xdp", "af_packet"]
    for rails, partitions in [(1, (1, 1)), (2, (1, 1)), (1, (2, 2)), (2, (2, 2)), (2, (1, 2))]
]


@pytest.fixture(scope="module", params=SHAPES)
def shaped(request):
    with Network() as network:
        started = make_pair(network, *request.param).start()
        yield started
        started.stop()


def assert_exactly_once(report):
    assert report["delivered"] == report["sent"] > 0
    assert [report[count] for count in ["lost", "duplicates", "corrupt", "failed"]] == [0] * 4


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("test", ["put", "get", "latency"])
def test_every_message_arrives_once_and_intact(shaped, test, size):
    report = shaped.a.bench(shaped.b, test, size=size, seconds=0.1)
    assert_exactly_once(report)
    assert sum(rail["bytes"] for rail in report["rails"]) >= (report["delivered"] - 1) * size


@pytest.mark.parametrize("test", ["put", "get"])
def test_both_nodes_send_at_once(shaped, test):
    a, b = shaped
    benches = [x.start_bench(y, test, size="70K", seconds=0.2) for x, y in [(a, b), (b, a)]]
    for bench in benches:
        assert_exactly_once(bench.result())


@pytest.mark.parametrize("test", ["put", "get"])
def test_bulk_uses_every_rail(shaped, test):
    def busy_rails():
        report = shaped.a.bench(shaped.b, test, size="1M", seconds=0.1)
        return {rail["local"] for rail in report["rails"] if rail["bytes"] >= 1 << 20}

    wait_until("a run that uses every rail", lambda: busy_rails() == set(shaped.a.nids))


@pytest.mark.parametrize("test", ["put", "get"])
@pytest.mark.parametrize(
    "plant, count", [("lost", "lost"), ("duplicate", "duplicates"), ("corrupt", "corrupt")]
)
def test_verify_reports_a_planted_fault(pair, test, plant, count):
    bench = pair.a.start_bench(pair.b, test, size="4K", seconds=0.1, plant=plant)
    report = bench.result(passes=False)
    expected = {"lost": 0, "duplicates": 0, "corrupt": 0, "failed": 0, count: 1}
    assert {name: report[name] for name in expected} == expected


@pytest.mark.parametrize("driver", ["af_xdp", "af_packet"])
def test_an_ip_gateway_joins_two_subnets(network, driver):
    router = network.namespace("router")
    router.run("sysctl", "-w", "net.ipv4.ip_forward=1")

    def node(subnet):
        namespace = network.namespace(f"subnet{subnet}")
        gateway = f"10.77.{subnet}.254"
        router.veth(f"side{subnet}", namespace, "eth0")[0].add_address(f"{gateway}/24")
        interface = {"device": kernel_device(driver, 0), "address": f"10.77.{subnet}.1/24"}
        return Node(network, Config.dpdk([interface | {"gateway": gateway}]), namespace)

    a, b = Pair(node(1), node(2)).start()
    for test in ["put", "get"]:
        report = a.bench(b, test, size="1M", seconds=0.1)
        assert_exactly_once(report)
    assert router.interface("side1").byte_counts().sent >= report["delivered"] << 20
