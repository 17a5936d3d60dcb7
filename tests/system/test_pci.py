"""A node on a PCI device with hugepages, as a real deployment runs: virtio-net in a QEMU guest."""

import json

from bed.guest import Guest, Nic
from bed.node import RAILCTL, RAILYARD, Config, Node, address, kernel_device, wait_until


def bind_to_uio(guest, device):
    guest.modprobe("uio_pci_generic")
    guest.run(
        f"cd /sys/bus/pci/devices/{device} && echo uio_pci_generic >driver_override && "
        f"echo {device} >driver/unbind && echo {device} >/sys/bus/pci/drivers_probe"
    )


def test_a_pci_device_carries_verified_traffic(network, tmp_path):
    rail = network.bridge("rail0")
    guest = Guest(network, tmp_path, [Nic(rail)], memory_mib=1536, hugepages=300)
    namespace = network.namespace("host")
    rail.plug(namespace, "eth0")
    interface = {"device": kernel_device("af_packet", 0), "address": address(0, 1)}
    host = Node(network, Config.dpdk([interface]), namespace).start()

    device = guest.pci_address(0)
    bind_to_uio(guest, device)
    config = Config.dpdk([{"device": device, "address": address(0, 2)}])
    config.node["control"] = "/tmp/node.sock"
    (guest.shared / "node.toml").write_text(config.text())
    node = guest.start(f"exec {RAILYARD} run {guest.shared}/node.toml")
    wait_until("the node", lambda: "ready:" in node.stderr or not node.running, patience=180)
    assert node.running, node.stderr

    def bench(options):
        command = f"{RAILCTL} --socket /tmp/node.sock bench --json --verify --to {host.nids[0]}"
        return json.loads(guest.run(f"{command} --seconds 0.5 --timeout 60 {options}", 120).stdout)

    for options in ("--test put --size 8", "--test put --size 1M", "--test get --size 1M"):
        report = bench(f"{options} --inflight 2")
        assert report["delivered"] == report["sent"] > 0

    free = guest.run("cat /sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages").stdout
    assert int(free) < 300
    assert node.stop().returncode == 0
