"""Nodes on the `socket` driver, each in a namespace of its own.

    a, b = socket_pair(network, rails=2).start()
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .network import Bridge, Network, Port
from .node import Config, Node, Pair, address, cores_for

# Of each net, the interfaces and their addresses.
Nets = Mapping[str, Sequence[tuple[str, str]]]


def socket_config(nets: Nets, partitions: int = 1) -> Config:
    cores = cores_for(partitions)
    return Config(
        [
            {"name": net, "interfaces": [{"device": name, "address": ip} for name, ip in members]}
            for net, members in nets.items()
        ],
        cpt={"cores": cores} if cores else {},
    )


def plugged_node(
    network: Network, bridges: Sequence[Bridge], addresses: Sequence[str], partitions: int = 1
) -> tuple[Node, list[Port]]:
    """A node on the net tcp, whose eth`n` is on the nth bridge with the nth address."""
    namespace = network.namespace("node")
    members = [(f"eth{rail}", ip) for rail, ip in enumerate(addresses)]
    ports = [bridge.plug(namespace, *member) for bridge, member in zip(bridges, members)]
    return Node(network, socket_config({"tcp": members}, partitions), namespace), ports


def socket_pair(
    network: Network, rails: int = 1, partitions: Sequence[int] = (1, 1), ipv6: bool = False
) -> Pair:
    """A bridge and a subnet for each rail. The nodes are not yet started."""
    bridges = [network.bridge(f"rail{rail}") for rail in range(rails)]

    def node(host: int) -> tuple[Node, list[Port]]:
        addresses = [
            f"fd77:{rail + 1}::{host}/64" if ipv6 else address(rail, host) for rail in range(rails)
        ]
        return plugged_node(network, bridges, addresses, partitions[host - 1])

    (a, _), (b, ports) = node(1), node(2)
    return Pair(a, b, ports)


def connections(node: Node, *where: str) -> int:
    """The node's open TCP connections, or those that pass the filter of `ss`."""
    assert node.namespace
    return len(node.namespace.run("ss", "-Htn", "state", "established", *where).stdout.splitlines())


def faults(node: Node) -> dict[str, int]:
    """How often the node has closed connections on a peer, by reason."""
    return {name: n for name, n in node.counters().items() if name.startswith("closed_") and n}
