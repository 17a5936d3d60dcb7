"""Frames that a node must count and drop, put on its link in a private network."""

import random
import struct
import sys
from ipaddress import IPv4Address

import pytest

from bed.network import Network
from bed.node import veth_pair, wait_until

NODE, STRANGER, ELSEWHERE = "10.77.0.2", "10.77.0.9", "10.77.0.10"
STRANGER_MAC = "02:00:00:00:00:09"
HELLO, DATA = 0x10, 0x13

SEND_FRAMES = """
import socket, sys
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
wire.bind((sys.argv[1], 0))
for line in sys.stdin:
    wire.send(bytes.fromhex(line))
"""


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def sealed(body):
    """A payload of the transport, with the right checksum."""
    return struct.pack("<I", crc32c(body)) + body


def header(kind):
    return bytes([kind]) + bytes(27)


def hello(claimed):
    tcp, lane, max_frame = 2, 0, 1514
    addresses = int(IPv4Address(claimed)), int(IPv4Address(NODE))
    greeting = struct.pack("<BBHIIHH", 0, tcp, 0, *addresses, lane, max_frame) + bytes(32)
    return sealed(header(HELLO) + greeting)


def udp(payload, to=NODE, from_port=768, to_port=768, flags=0x4000):
    """A frame from its EtherType on."""
    ip = struct.pack(">BBHHHBB", 0x45, 0, 28 + len(payload), 0, flags, 64, 17)
    addresses = IPv4Address(STRANGER).packed + IPv4Address(to).packed
    checksum = -sum(struct.unpack(">9H", ip + addresses)) % 0xFFFF
    ports = struct.pack(">4H", from_port, to_port, 8 + len(payload), 0)
    return b"\x08\x00" + ip + struct.pack(">H", checksum) + addresses + ports + payload


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1:]


class Segment:
    """Two nodes on one bridge, where no kernel says anything of its own."""

    def __init__(self, network, driver):
        pair = veth_pair(network, driver)
        for namespace in network.switch, pair.a.namespace, pair.b.namespace:
            namespace.run("sysctl", "-w", "net.ipv6.conf.all.disable_ipv6=1")
        # The bridge's own end of the link, since a bridge may not forward a broken IP packet.
        self.port = pair.ports[0]
        self.macs = (pair.b.namespace.interface("eth0").mac + STRANGER_MAC).replace(":", "")
        self.pair = pair.start()

    def send(self, frames):
        lines = "".join(f"{self.macs}{frame.hex()}\n" for frame in frames)
        self.port.namespace.run(sys.executable, "-c", SEND_FRAMES, self.port.name, input=lines)

    def drops_from(self, frames):
        """Sends the frames, waits for as many drops, and returns the counters that grew."""
        before = self.pair.b.counters()

        def growth():
            drops = {n: c for n, c in self.pair.b.counters().items() if n.startswith("dropped")}
            return {n: c - before[n] for n, c in drops.items() if c > before[n]}

        self.send(frames)
        wait_until("each frame to be counted", lambda: sum(growth().values()) >= len(frames))
        return growth()


@pytest.fixture(scope="module", params=["af_xdp", "af_packet"])
def segment(request):
    with Network() as network:
        made = Segment(network, request.param)
        yield made
        made.pair.stop()


BAD_FRAMES = {
    "another protocol": (b"\x88\xb5" + bytes(50), "foreign_frame"),
    "another UDP port": (udp(hello(STRANGER), to_port=53), "foreign_frame"),
    "another host": (udp(hello(STRANGER), to=ELSEWHERE), "foreign_frame"),
    "truncated": (udp(hello(STRANGER))[:-10], "malformed_frame"),
    "too short for a header": (udp(sealed(b"\x10")), "malformed_frame"),
    "wrong IP checksum": (flipped(udp(hello(STRANGER)), 12), "malformed_frame"),
    "unknown type": (udp(sealed(header(0xFF))), "malformed_frame"),
    "wrong CRC": (udp(flipped(hello(STRANGER), 60)), "bad_checksum"),
    "unprivileged port": (udp(hello(STRANGER), from_port=1024), "unprivileged_port"),
    "not its NID's address": (udp(hello(ELSEWHERE)), "wrong_address"),
    "no handshake": (udp(sealed(header(DATA) + bytes(90))), "stale_frame"),
}


@pytest.mark.parametrize("case", BAD_FRAMES)
def test_a_bad_frame_is_counted_under_its_reason(segment, case):
    frame, reason = BAD_FRAMES[case]
    assert segment.drops_from([frame] * 3) == {f"dropped_{reason}": 3}


def test_an_ip_fragment_is_malformed(network):
    # Only on af_xdp: with af_packet, the kernel keeps fragments back to put them together.
    fragment = udp(hello(STRANGER), flags=0x2000)
    assert Segment(network, "af_xdp").drops_from([fragment]) == {"dropped_malformed_frame": 1}


def test_noise_does_not_disturb_traffic(segment):
    dice = random.Random(1)
    bodies = [bytes([dice.randint(0x10, 0x16)]) + dice.randbytes(size) for size in range(300)]
    frames = [udp(sealed(body)) for body in bodies]
    a, b = segment.pair
    load = a.start_bench(b, size="4K", seconds=1, inflight=8)
    a.wait_for_traffic(b)
    assert segment.drops_from(frames)["dropped_malformed_frame"] > 0
    report = load.result()
    assert report["delivered"] == report["sent"]
