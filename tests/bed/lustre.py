"""Stock LNet in a guest, from the built Lustre tree that $LUSTRE_TREE names.

    node = StockNode(network, tmp_path / "stock", [Nic(rail, "192.0.2.1/24")])
    node.load(ksocklnd={"conns_per_peer": 8}, lnet={"lnet_peer_discovery_disabled": 1})
    nid = node.add_net("tcp", "eth0")
    assert node.ping(nid).nids == [nid]
    node.assert_clean_log()
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
import yaml

from .guest import Guest, Nic, module_options
from .network import Argument, Network, run

_MODULE_FOLDERS = {
    "libcfs": "libcfs/libcfs",
    "lnet": "lnet/lnet",
    "ksocklnd": "lnet/klnds/socklnd",
    "ko2iblnd": "lnet/klnds",
    "lnet_selftest": "lnet/selftest",
}
_TOOL_FOLDERS = {"lnetctl": "lnet/utils", "lst": "lnet/utils", "lctl": "lustre/utils"}
_LOG_ERROR = re.compile(r"LNetError|LustreError|LBUG|BUG:|Oops")


@dataclass(frozen=True)
class LustreTree:
    """A Lustre source tree, built in place against one of Debian's kernels."""

    root: Path

    @staticmethod
    def from_environment() -> LustreTree:
        """The tree in $LUSTRE_TREE. Skips the calling test if that is not set."""
        root = os.environ.get("LUSTRE_TREE")
        if not root:
            pytest.skip("LUSTRE_TREE does not name a built Lustre tree")
        return LustreTree(Path(root).resolve())

    @property
    def version(self) -> tuple[int, int]:
        """Major and minor, such as (2, 17)."""
        header = (self.root / "config.h").read_text()
        major, minor = re.findall(r'LUSTRE_VERSION_STRING "(\d+)\.(\d+)', header)[0]
        return int(major), int(minor)

    @property
    def kernel_release(self) -> str:
        return self.module_info("lnet", "vermagic").split()[0]

    def module(self, name: str) -> Path:
        # The subfolder that holds ko2iblnd differs between releases.
        for path in (self.root / _MODULE_FOLDERS[name]).rglob(f"{name}.ko"):
            return path
        raise FileNotFoundError(f"{self.root} has no built {name}.ko")

    def module_info(self, name: str, field: str) -> str:
        return run("modinfo", "--field", field, self.module(name)).stdout.strip()

    def tool(self, name: str) -> Path:
        return self.root / _TOOL_FOLDERS[name] / name


@dataclass(frozen=True)
class Peer:
    """A node as `lnetctl ping` or `lnetctl discover` reports it."""

    primary_nid: str
    multi_rail: bool
    nids: list[str]


class StockNode(Guest):
    """A guest that runs the kernel's LNet. `options` are those of a Guest."""

    def __init__(
        self,
        network: Network,
        folder: Path,
        nics: Sequence[Nic],
        *,
        read_only: Sequence[Path] = (),
        **options: Any,
    ) -> None:
        self.tree = LustreTree.from_environment()
        options.update(
            kernel_release=self.tree.kernel_release, read_only=[self.tree.root, *read_only]
        )
        super().__init__(network, folder, nics, **options)

    def load(self, *, large_nids: bool = False, **options: Mapping[str, object]) -> None:
        """Starts LNet with no nets. Each keyword names a module and gives its options.

        libcfs, lnet and ksocklnd are always loaded, ko2iblnd if it is named. IPv6 needs
        `large_nids`, and Lustre 2.16 or later.
        """
        self.run("mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug")
        for name in dict.fromkeys(["libcfs", "lnet", "ksocklnd", *options]):
            self.load_module(name, **options.get(name, {}))
        self.lnetctl("lnet configure --large" if large_nids else "lnet configure")

    def load_module(self, name: str, **options: object) -> None:
        """Loads one module of the tree, after those of Debian's that it needs."""
        needed = self.tree.module_info(name, "depends").split(",")
        debian = [module for module in needed if module and module not in _MODULE_FOLDERS]
        if debian:
            self.run(shlex.join(["modprobe", "--all", *debian]))
        self.run(shlex.join(["insmod", str(self.tree.module(name)), *module_options(options)]))

    def load_selftest(self) -> None:
        """Makes this node an lst client, server or console. Add its nets first."""
        self.load_module("lnet_selftest")

    def unload(self) -> None:
        """Stops LNet in good order and removes its modules."""
        loaded = re.findall(r"^\w+", self.run("cat /proc/modules").stdout, re.MULTILINE)
        newest_first = [name for name in loaded if name in _MODULE_FOLDERS]
        if "lnet_selftest" in newest_first:
            newest_first.remove("lnet_selftest")
            self.run("rmmod lnet_selftest", timeout=180)
        self.lnetctl("lnet unconfigure", timeout=180)
        self.run(shlex.join(["rmmod", *newest_first]))

    def command(self, tool: str, *arguments: Argument) -> str:
        """The command line for lnetctl, lst or lctl, to pass to `run` or `start`."""
        return shlex.join(map(str, [self.tree.tool(tool), *arguments]))

    def lnetctl(self, arguments: str, timeout: float = 60) -> Any:
        """Runs lnetctl and returns its YAML, parsed. Raises CommandError if it fails."""
        output = self.run(self.command("lnetctl", *shlex.split(arguments)), timeout).stdout
        return yaml.safe_load(output)

    def add_net(self, net: str, interface: str, options: str = "") -> str:
        """Adds an NI, with lnetctl's `options` such as "--peer-credits 64". Returns its NID."""
        before = self.nids()
        # The route set-up calls a script that only an installed Lustre has.
        self.lnetctl(f"net add --net {net} --if {interface} --skip-mr-route-setup {options}")
        (nid,) = set(self.nids()) - set(before)
        return nid

    def nids(self) -> list[str]:
        """This node's NIDs without the loopback; the primary is first."""
        nets = self.lnetctl("net show")["net"]
        return [ni["nid"] for net in nets if net["net type"] != "lo" for ni in net["local NI(s)"]]

    def ping(self, nid: str, timeout: int = 20) -> Peer:
        """The NIDs that `nid` reports. `multi_rail` is what discovery has found so far."""
        return self._query("ping", f"--timeout {timeout} {nid}", timeout + 60)

    def discover(self, nid: str) -> Peer:
        return self._query("discover", f"--force {nid}", 180)

    def log_errors(self) -> list[str]:
        """The kernel log's error lines, since boot or the last `dmesg --clear`."""
        return [line for line in self.dmesg().splitlines() if _LOG_ERROR.search(line)]

    def assert_clean_log(self) -> None:
        errors = self.log_errors()
        assert not errors, "the kernel logged errors:\n" + "\n".join(errors)

    def _query(self, verb: str, arguments: str, timeout: float) -> Peer:
        (peer,) = self.lnetctl(f"{verb} {arguments}", timeout)[verb]
        interfaces = peer.get("peer ni") or peer["peer_ni"]
        return Peer(peer["primary nid"], peer["Multi-Rail"], [ni["nid"] for ni in interfaces])
