"""Railyard on the host and stock LNet in a guest, joined by two rails: the nets tcp and tcp1.

    pair = MixedPair(network, tmp_path)
    pair.railyard.config.node["discovery"] = False
    pair.start(ksocklnd={"conns_per_peer": 8})
    assert pair.stock.ping(pair.railyard_nids[0]).nids == pair.railyard_nids
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from .guest import Nic
from .lustre import StockNode
from .network import Network
from .node import Config, Node, address

NETS = ("tcp", "tcp1")
_RAILYARD_HOST, _STOCK_HOST = 1, 2


def _nids(host: int) -> list[str]:
    return [f"{address(rail, host).partition('/')[0]}@{net}" for rail, net in enumerate(NETS)]


class MixedPair:
    """On both nodes, rail n is eth`n`. `ports` are the bridges' ends of Railyard's links."""

    def __init__(self, network: Network, folder: Path) -> None:
        self.bridges = [network.bridge(f"rail{rail}") for rail in range(len(NETS))]
        rails = list(enumerate(self.bridges))
        nics = [Nic(bridge, address(rail, _STOCK_HOST)) for rail, bridge in rails]
        self.stock = StockNode(network, folder / "stock", nics)
        self.stock_nids = _nids(_STOCK_HOST)

        self.namespace = network.namespace("railyard")
        self.ports = [
            bridge.plug(self.namespace, f"eth{rail}", address(rail, _RAILYARD_HOST))
            for rail, bridge in rails
        ]
        nets = [{"name": net, "interfaces": [f"eth{rail}"]} for rail, net in enumerate(NETS)]
        self.railyard = Node(network, Config(nets), self.namespace)
        self.railyard_nids = _nids(_RAILYARD_HOST)

    def start(self, **modules: Mapping[str, object]) -> MixedPair:
        """Starts both nodes, which have yet to meet. `modules`: see `start_stock`."""
        self.railyard.start()
        self.start_stock(**modules)
        return self

    def start_stock(self, **modules: Mapping[str, object]) -> None:
        """Loads LNet and lnet_selftest, as after a boot. Each keyword gives a module's options."""
        self.stock.load(large_nids=False, **modules)
        for rail, net in enumerate(NETS):
            self.stock.add_net(net, f"eth{rail}")
        self.stock.load_selftest()

    def rail_bytes(self) -> list[int]:
        """What each rail has carried so far, in both directions, as the bridges count it."""
        return [sum(port.byte_counts()) for port in self.ports]
