"""What the socket driver does with peers that break the protocol, stall, or come in crowds."""

import os
import resource
import struct
from dataclasses import dataclass

import pytest

from bed.network import Network
from bed.node import RAILCTL, Node, address, wait_until
from bed.sockets import plugged_node
from bed.socklnd import (
    BULK_IN,
    BULK_OUT,
    CONTROL,
    GET,
    HELLO,
    PREFIX,
    REFUSED,
    MockPeer,
    noop,
    read_to_end,
    receive,
    request,
)


@dataclass
class Scene:
    node: Node
    friend: Node
    mock: MockPeer

    def assert_still_serves(self):
        report = self.friend.bench(self.node, size="64K", seconds=0.02)
        assert report["delivered"] == report["sent"] > 0

    def wait_for_count(self, name, count):
        wait_until(f"{name} to reach {count}", lambda: self.node.counters()[name] == count)


def make_scene(network, partitions=1, **settings):
    bridge = network.bridge("rail0")
    node, _ = plugged_node(network, [bridge], [address(0, 1)], partitions)
    friend, _ = plugged_node(network, [bridge], [address(0, 2)])
    node.config.node.update(settings)
    namespace = network.namespace("mock")
    bridge.plug(namespace, "eth0", address(0, 3))
    mock = MockPeer(network, namespace, "10.77.0.3@tcp", node.nids[0])
    return Scene(node.start(), friend.start(), mock)


@pytest.fixture(scope="module")
def scene():
    with Network() as network:
        made = make_scene(network, partitions=2)
        yield made
        made.assert_still_serves()
        made.node.stop()


def hang_up(connections):
    connections[0].close()
    for connection in connections[1:]:
        read_to_end(connection)


# What the mock says first, why it is closed, and the size of the answer that it gets.
GREETINGS = {
    "request magic": (lambda m: request(m.target, magic=1), "closed_bad_magic", 0),
    "request version": (lambda m: request(m.target, version=9)[:8], "closed_bad_version", 16),
    "target": (lambda m: request("10.77.0.1@tcp5") + m.hello(), "closed_wrong_address", 0),
    "hello magic": (lambda m: request(m.target) + bytes(56), "closed_bad_magic", 0),
    "hello version": (lambda m: request(m.target) + m.hello(version=9), "closed_bad_version", 56),
    "addresses": (lambda m: request(m.target) + m.hello(addresses=17), "closed_bad_length", 0),
    "type": (lambda m: request(m.target) + m.hello(role=7), "closed_bad_type", 0),
    "own NID": (lambda m: request(m.target) + m.hello(sender=m.target), "closed_wrong_address", 0),
}

FRAMES = {
    "frame type": (lambda m: noop(kind=0xC2), "closed_bad_magic"),
    "checksum": (lambda m: noop(checksum=1), "closed_bad_checksum"),
    "message type": (lambda m: m.head(kind=4), "closed_bad_length"),
    "past the MTU": (lambda m: m.head(size=(1 << 20) + 1), "closed_bad_length"),
    "GET with payload": (lambda m: m.head(GET, size=1), "closed_bad_length"),
    "cookie": (lambda m: noop(ack=5), "closed_bad_cookie"),
    "endless range": (lambda m: noop(2, (1 << 64) - 1), "closed_bad_cookie"),
    "another NID of the net": (lambda m: m.head(to="10.77.0.9@tcp"), "closed_wrong_address"),
}


@pytest.mark.parametrize("name", GREETINGS)
def test_a_bad_greeting_is_closed_and_counted(scene, name):
    make, counter, answer_size = GREETINGS[name]
    before = scene.node.counters()[counter]
    connection = scene.mock.connect()
    connection.sendall(make(scene.mock))
    assert len(read_to_end(connection)) == answer_size
    scene.wait_for_count(counter, before + 1)


def test_an_unprivileged_port_is_closed_and_counted(scene):
    assert read_to_end(scene.mock.connect(port=1024)) == b""
    scene.wait_for_count("closed_unprivileged_port", 1)


@pytest.mark.parametrize("name", FRAMES)
def test_a_bad_frame_closes_all_of_that_peers_connections(scene, name):
    make, counter = FRAMES[name]
    before = scene.node.counters()[counter]
    connections = scene.mock.open_all()
    connections[0].sendall(make(scene.mock))
    for connection in connections:
        read_to_end(connection)
    scene.wait_for_count(counter, before + 1)


@pytest.mark.parametrize(
    "addresses, counter",
    [
        ({}, "dropped_no_match"),
        ({"to": "10.9.0.1@tcp4"}, "dropped_not_for_this_node"),
        ({"source": "10.77.0.2@tcp"}, "dropped_wrong_source"),
    ],
)
def test_a_dropped_message_is_counted_and_its_cookie_acked(scene, addresses, counter):
    before = scene.node.counters()[counter]
    connections = scene.mock.open_all()
    size = 300_000
    connections[2].sendall(scene.mock.head(size=size, cookie=41, **addresses) + bytes(size))
    assert receive(connections[2], PREFIX.size) == noop(ack=41)
    scene.wait_for_count(counter, before + 1)
    hang_up(connections)


def test_a_duplicate_is_refused_and_a_spare_may_close_alone(scene):
    connections = scene.mock.open_all()
    assert scene.mock.call(CONTROL)[1] == REFUSED
    spare, role = scene.mock.call(BULK_IN)
    assert role != REFUSED
    spare.close()
    connections[2].sendall(scene.mock.head(cookie=2))
    assert receive(connections[2], PREFIX.size) == noop(ack=2)
    hang_up(connections)


def test_a_bad_answer_to_a_dial_is_closed_and_counted(network):
    scene = make_scene(network)
    mock, listener = scene.mock, scene.mock.listen()
    bench = ["bench", "--to", mock.nid, "--test", "put", "--seconds", "1"]
    network.switch.start(RAILCTL, "--socket", scene.node.socket, *bench)
    for answer, counter in [
        (mock.hello(sender="10.77.0.9@tcp"), "closed_wrong_address"),
        (mock.hello(BULK_IN), "closed_bad_type"),
        (mock.hello(version=2), "closed_bad_version"),
        (mock.hello(REFUSED, version=2), "dials_refused"),
    ]:
        connection, (_, port) = listener.accept()
        assert 512 <= port < 1024
        assert receive(connection, 16 + HELLO.size)[:16] == request(mock.nid)
        connection.sendall(answer)
        scene.wait_for_count(counter, 1)
    assert HELLO.unpack(receive(listener.accept()[0], 16 + HELLO.size)[16:])[1] == 2


def test_stalled_peers_hold_up_nobody_and_are_closed_at_their_deadline(network):
    scene = make_scene(network, timeout=1.5)
    mute, half = scene.mock.connect(), scene.mock.connect()
    half.sendall(request(scene.mock.target) + scene.mock.hello()[:20])
    connections = scene.mock.open_all()
    connections[2].sendall(scene.mock.head(size=1 << 20) + bytes(1000))
    scene.assert_still_serves()
    for connection in [mute, half, *connections]:
        read_to_end(connection)
    scene.wait_for_count("closed_stalled", 3)
    assert scene.node.rails_up(scene.friend)


def test_running_out_of_descriptors_is_survived_and_reported(network):
    scene = make_scene(network)
    scene.assert_still_serves()
    pid = scene.node.process.pid
    limit = len(os.listdir(f"/proc/{pid}/fd")) + 8
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, limit))
    crowd = [scene.mock.connect() for _ in range(32)]
    wait_until("the warning", lambda: "cannot open more TCP connections" in scene.node.log)
    scene.assert_still_serves()

    for connection in crowd:
        connection.close()
    scene.mock.open_all()
    assert scene.node.counters()["out_of_descriptors"] > 0
    assert scene.node.log.count("cannot open more TCP connections") == 1


def test_half_sent_pushes_take_no_buffer_from_other_pushes(network):
    scene = make_scene(network)
    push = scene.mock.head(size=272)[:-24] + struct.pack("<QQII", 1 << 63, 0, 0, 0)
    control = scene.mock.open_all()[0]
    for _ in range(100):
        scene.mock.call(BULK_OUT)[0].sendall(push + bytes(10))
    scene.assert_still_serves()
    control.sendall(push + bytes(272))
    scene.wait_for_count("dropped_malformed_push", 1)
    assert scene.node.counters()["closed_stalled"] == 0
