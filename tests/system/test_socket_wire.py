"""The socket driver as others see it: tshark, and a kernel with VLAN and bond interfaces."""

import signal
import subprocess

from bed.guest import Guest, Nic
from bed.network import run
from bed.node import PATIENCE, RAILCTL, RAILYARD, ROOT, Config, Node, address, wait_until
from bed.sockets import socket_config, socket_pair

MALFORMED = 0x07000000  # One of tshark's groups of remarks.


def fields(capture, where, *names):
    """For each packet that passes the filter, the values of each field."""
    shown = ["-T", "fields", "-E", "aggregator=|", *(f"-e{name}" for name in names)]
    lines = run("tshark", "-r", capture, "-Y", where, *shown, check=False).stdout.splitlines()
    return [[values.split("|") if values else [] for values in line.split("\t")] for line in lines]


def complaints(capture):
    """What tshark finds malformed.

    It gives that name also to any payload that is not a Lustre RPC, such as lst's, with a remark on
    the bytes left over. That remark is let pass where they are exactly the payload.
    """
    found = []
    names = ["_ws.expert.message", "_ws.expert.group", "lnet.payload_length"]
    for remarks, groups, sizes in fields(capture, "_ws.malformed", *names):
        payloads = tuple(f"Capture:{96 + int(size)} offset:96 " for size in sizes)
        found += [
            remark
            for remark, group in zip(remarks, groups, strict=True)
            if int(group, 0) == MALFORMED and not remark.startswith(payloads)
        ]
    return found


def test_tshark_decodes_every_kind_of_frame(network, tmp_path):
    a, b = socket_pair(network)
    capture = tmp_path / "rail.pcap"
    # A slow link keeps the capture small, and tshark from missing a packet.
    a.namespace.interface("eth0").shape(20)
    b.namespace.interface("eth0").shape(20)
    dumpcap = a.namespace.start(
        *("dumpcap", "-q", "-B", 32, "-i", "eth0", "-f", "tcp", "-w", capture),
        stderr=subprocess.PIPE,
    )
    while "File:" not in (line := dumpcap.stderr.readline()):
        assert line
    a.start(), b.start()
    for test in ["put", "get"]:
        for size in [0, 8, 4096, 70_000]:
            a.bench(b, test, size=size, seconds=0.01, inflight=8)
    a.stop()

    wait_until("the end of the capture", lambda: fields(capture, "tcp.flags.fin == 1", "tcp.port"))
    dumpcap.send_signal(signal.SIGINT)
    dumpcap.wait(PATIENCE)
    assert complaints(capture) == []
    kinds = fields(capture, "lnet.ksm_type", "lnet.ksm_type", "lnet.msg_type")
    assert {int(kind, 0) for frames, _ in kinds for kind in frames} == {0xC0, 0xC1}
    assert {int(kind, 0) for _, messages in kinds for kind in messages} == {0, 1, 2, 3}


def test_tshark_makes_the_same_remark_on_stock_payloads():
    recording = ROOT / "tests/data/two-rails-tcp.pcap"
    assert fields(recording, "_ws.malformed", "frame.number")
    assert complaints(recording) == []


def test_vlan_and_bond_interfaces(network, tmp_path):
    """One guest has the VLAN and the bond. The VLAN's far end is a namespace in the same guest."""
    bridge = network.bridge("rail0")
    guest = Guest(network, tmp_path / "guest", [Nic(bridge), Nic(bridge)])
    for module in ["8021q", "bonding", "veth"]:
        guest.modprobe(module)
    guest.run(
        f"""set -e
        ip link add bond7 type bond mode active-backup miimon 10
        for nic in eth0 eth1; do ip link set $nic down; ip link set $nic master bond7; done
        ip address add {address(0, 2)} dev bond7; ip link set bond7 up
        ip netns add far; ip link add near type veth peer name far netns far
        ip link add link near name near.7 type vlan id 7
        ip -n far link add link far name far.7 type vlan id 7
        ip address add {address(7, 2)} dev near.7; ip -n far address add {address(7, 3)} dev far.7
        for link in near near.7; do ip link set $link up; done
        for link in far far.7; do ip -n far link set $link up; done"""
    )

    def start(name, prefix, nets):
        config = Config([{"name": net, "interfaces": [link]} for net, link in nets.items()])
        config.node["control"] = f"/tmp/{name}.sock"
        file = guest.shared / f"{name}.toml"
        file.write_text(config.text())
        return guest.start(f"{prefix} {RAILYARD} run {file} 2>&1")

    jobs = [
        start("near", "", {"tcp": "bond7", "tcp7": "near.7"}),
        start("far", "ip netns exec far", {"tcp7": "far.7"}),
    ]
    namespace = network.namespace("host")
    bridge.plug(namespace, "eth0", address(0, 1))
    host = Node(network, socket_config({"tcp": [("eth0", address(0, 1))]}), namespace).start()
    for job in jobs:
        wait_until("a node in the guest", lambda: "ready:" in job.stdout or not job.running)
        assert job.running, job.stdout

    bench = "bench --test put --size 64K --inflight 4 --seconds 0.2 --verify --to"
    guest.run(f"{RAILCTL} --socket /tmp/far.sock {bench} 10.77.7.2@tcp7")
    host.railctl(*bench.split(), "10.77.0.2@tcp")
    guest.run("ip link set eth0 down")
    host.railctl(*bench.split(), "10.77.0.2@tcp")
    assert host.counters()["connections_lost"] == 0
