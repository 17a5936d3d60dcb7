"""A peer that speaks socklnd by hand, from a test's own namespace, to send a node bad input."""

from __future__ import annotations

import ctypes
import os
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle

from .network import Namespace
from .node import PATIENCE

PORT = 988
REFUSED, CONTROL, BULK_IN, BULK_OUT = -1, 1, 2, 3
ACK, PUT, GET, REPLY = range(4)
HELLO = struct.Struct("<IIQQIIQQiI")
PREFIX = struct.Struct("<IIQQ")
_CLONE_NEWNET = 0x40000000


def nid_number(nid: str) -> int:
    address, _, net = nid.partition("@tcp")
    return 2 << 48 | int(net or 0) << 32 | int.from_bytes(socket.inet_aton(address), "big")


def request(target: str, magic: int = 0xACCE7100, version: int = 1) -> bytes:
    return struct.pack("<IIQ", magic, version, nid_number(target))


def noop(cookie: int = 0, ack: int = 0, kind: int = 0xC0, checksum: int = 0) -> bytes:
    return PREFIX.pack(kind, checksum, cookie, ack)


def receive(connection: socket.socket, size: int) -> bytes:
    """`size` bytes, or fewer if the connection ends first."""
    data = b""
    try:
        while len(data) < size and (part := connection.recv(size - len(data))):
            data += part
    except ConnectionResetError:
        pass
    return data


def read_to_end(connection: socket.socket) -> bytes:
    """Raises TimeoutError unless the node closes the connection."""
    return receive(connection, 1 << 24)


class MockPeer:
    """Has the NID `nid`, and talks to the node whose NID is `target`."""

    def __init__(self, cleanup: ExitStack, namespace: Namespace, nid: str, target: str) -> None:
        self.nid = nid
        self.target = target
        self._cleanup = cleanup
        self._ports = cycle(range(512, PORT))
        # A thread that stays in the namespace makes the sockets.
        self._inside = cleanup.enter_context(ThreadPoolExecutor(1))
        self._inside.submit(self._enter, namespace).result()

    @staticmethod
    def _enter(namespace: Namespace) -> None:
        with open(f"/run/netns/{namespace.name}") as file:
            if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), _CLONE_NEWNET) != 0:
                raise OSError(os.strerror(ctypes.get_errno()))

    def _bound(self, port: int) -> socket.socket:
        made = self._cleanup.enter_context(self._inside.submit(socket.socket).result())
        made.settimeout(PATIENCE)
        made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        made.bind((self.nid.partition("@")[0], port))
        return made

    def listen(self) -> socket.socket:
        listener = self._bound(PORT)
        listener.listen()
        return listener

    def connect(self, port: int | None = None) -> socket.socket:
        connection = self._bound(port or next(self._ports))
        connection.connect((self.target.partition("@")[0], PORT))
        return connection

    def hello(
        self, role: int = CONTROL, version: int = 3, sender: str = "", addresses: int = 0
    ) -> bytes:
        nids = nid_number(sender or self.nid), nid_number(self.target)
        return HELLO.pack(0x45726963, version, *nids, 12345, 0, 77, 0, role, addresses)

    def call(self, role: int = CONTROL) -> tuple[socket.socket, int]:
        """Greets the node. Returns the connection, and the role in the node's answer."""
        connection = self.connect()
        connection.sendall(request(self.target) + self.hello(role))
        return connection, HELLO.unpack(receive(connection, HELLO.size))[8]

    def open_all(self) -> list[socket.socket]:
        calls = [self.call(role) for role in (CONTROL, BULK_IN, BULK_OUT)]
        assert [role for _, role in calls] == [CONTROL, BULK_OUT, BULK_IN]
        return [connection for connection, _ in calls]

    def head(
        self, kind: int = PUT, size: int = 0, cookie: int = 0, to: str = "", source: str = ""
    ) -> bytes:
        """A frame up to its payload, for a portal on which the node has no buffer."""
        nids = nid_number(to or self.target), nid_number(source or self.nid)
        header = struct.pack("<QQIIII", *nids, 12345, 12345, kind, size)
        return noop(cookie, kind=0xC1) + header + b"\xff" * 16 + struct.pack("<QQII", 0, 0, 9, 0)
