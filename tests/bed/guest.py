"""QEMU guests, for tests that need a kernel of their own: its modules, PCI devices or hugepages.

    guest = Guest(network, tmp_path / "a", [Nic(rail, "192.0.2.1/24")])
    guest.modprobe("8021q")
    guest.run("ip link add link eth0 name eth0.7 type vlan id 7")
    guest.nics[0].port.cut()

A guest has no disk. It sees the host's /usr, the build folder and its shared folder at the paths
that they have on the host, so it runs the host's programs unchanged.
"""

from __future__ import annotations

import secrets
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from .kernel import BUILD, Kernel
from .network import Bridge, CommandError, Network, kill

_BOOT_TIMEOUT = 180
_FIRST_NIC_SLOT = 0x10
_KERNEL_OPTIONS = (
    "console=ttyS0 quiet panic=-1 log_buf_len=4M "
    "mitigations=off cryptomgr.notests "  # These two only save emulated time.
    "tsc=reliable no_timer_check nowatchdog"  # A descheduled guest is not a broken one.
)


class Nic:
    """A virtio NIC on `bridge`. A guest names its NICs eth0, eth1 and so on, in the given order."""

    def __init__(self, bridge: Bridge, *addresses: str) -> None:
        self.addresses = addresses
        self.mtu = bridge.mtu
        self.mac = "02:" + secrets.token_bytes(5).hex(":")
        self.port = bridge.tap()


class Guest:
    """Boots in the background, so that several boot at once, and ends with its network.

    `folder` receives console.log and the shared folder. `read_only` names further host folders
    to show in the guest. `hugepages` counts 2 MiB pages, which come out of `memory_mib`.
    """

    def __init__(
        self,
        network: Network,
        folder: Path,
        nics: Sequence[Nic] = (),
        *,
        kernel_release: str | None = None,
        read_only: Sequence[Path] = (),
        cpus: int = 1,
        memory_mib: int = 1024,
        hugepages: int = 0,
    ) -> None:
        self.nics = list(nics)
        self._namespace = network.switch
        self._folder = folder.resolve()
        self._kernel = Kernel.fetch(kernel_release)
        self._read_only = [Path("/usr"), BUILD, *(path.resolve() for path in read_only)]
        self._hardware = ["-smp", str(cpus), "-m", str(memory_mib)]
        self._kernel_options = f"{_KERNEL_OPTIONS} hugepages={hugepages}"
        self._job_numbers = count()
        self.console = self._folder / "console.log"
        self.shared = self._folder / "shared"
        self.shared.mkdir(parents=True)
        self.power_on()

    def run(
        self, command: str, timeout: float = 60, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Runs a bash command as root. Past `timeout`, kills it and raises TimeoutError."""
        job = self.start(command)
        try:
            return job.wait(timeout, check)
        except TimeoutError:
            job.send_signal(signal.SIGKILL)
            raise

    def start(self, command: str) -> Job:
        """Starts a bash command in the background."""
        self.wait_for_line(self._jobs / "ready", _BOOT_TIMEOUT, "boot")
        job = Job(self, command, self._jobs / str(next(self._job_numbers)))
        print(job.folder.name, file=self._qemu.stdin, flush=True)
        return job

    def modprobe(self, module: str, **options: object) -> None:
        """Loads one of Debian's modules, and those that it depends on."""
        self.run(shlex.join(["modprobe", module, *module_options(options)]))

    def dmesg(self) -> str:
        return self.run("dmesg").stdout

    def pci_address(self, nic: int) -> str:
        return f"0000:00:{_FIRST_NIC_SLOT + nic:02x}.0"

    def power_off(self) -> None:
        """Pulls the plug: peers get no goodbye, and running jobs count as killed."""
        kill(self._qemu)
        for status in (job / "status" for job in self._jobs.glob("[0-9]*")):
            if not _read(status):
                status.write_text(f"{128 + signal.SIGKILL}\n")

    def power_on(self) -> None:
        self._jobs = Path(tempfile.mkdtemp(prefix="jobs-", dir=self.shared))
        initramfs = self._folder / "initramfs"
        self._kernel.write_initramfs(initramfs, self._setup_script())
        with self.console.open("a") as console:
            self._qemu = self._namespace.start(
                *self._qemu_command(initramfs),
                stdin=subprocess.PIPE,
                stdout=console,
                stderr=console,
            )

    def restart(self) -> None:
        """A hard restart. Only the NICs, their first addresses and the shared folder survive."""
        self.power_off()
        self.power_on()

    def wait_for_line(self, path: Path, timeout: float, what: str) -> str:
        """Waits until the guest has written a whole line to a shared file, and returns the file."""
        deadline = time.monotonic() + timeout
        while not (text := _read(path)).endswith("\n"):
            if self._qemu.poll() is not None:
                raise CommandError(f"{what}: the guest is off{self._console_tail()}")
            if time.monotonic() > deadline:
                raise TimeoutError(f"{what}: not done after {timeout} s{self._console_tail()}")
            time.sleep(0.02)
        return text

    def _console_tail(self) -> str:
        return f"\n{self.console} ends:\n{_read(self.console)[-3000:]}"

    def _shares(self) -> list[tuple[str, Path, bool]]:
        """Each folder's 9p tag, path, and whether it is writable; parents come first."""
        paths = sorted({*self._read_only, self.shared})
        return [(f"share{n}", path, path == self.shared) for n, path in enumerate(paths)]

    def _setup_script(self) -> str:
        lines = [
            f"kernel={shlex.quote(str(self._kernel.root))}",
            f"jobs={shlex.quote(str(self._jobs))}",
            "echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad",
            "ip link set lo up",
        ]
        for index, nic in enumerate(self.nics):
            lines.append(f"echo 0 >/proc/sys/net/ipv6/conf/eth{index}/accept_dad")
            lines.append(f"ip link set eth{index} mtu {nic.mtu} up")
            lines += [f"ip address add {address} dev eth{index}" for address in nic.addresses]
        for tag, path, writable in self._shares():
            options = "cache=none" if writable else "ro,cache=loose"
            lines.append(shlex.join(["share", tag, str(path), options]))
        return "\n".join(lines) + "\n"

    def _qemu_command(self, initramfs: Path) -> list[str]:
        # The guest dies with the test process, even if that is killed.
        command = ["setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", *self._hardware]
        command += "-accel tcg -cpu max -nodefaults -display none -no-reboot -serial stdio".split()
        command += ["-kernel", str(self._kernel.image), "-initrd", str(initramfs)]
        command += ["-append", self._kernel_options]
        for tag, path, writable in self._shares():
            source = f"local,path={str(path).replace(',', ',,')},mount_tag={tag}"
            access = f"security_model=none,multidevs=remap,readonly={'off' if writable else 'on'}"
            command += ["-virtfs", f"{source},{access}"]
        for index, nic in enumerate(self.nics):
            tap = f"tap,id=nic{index},ifname={nic.port.name},script=no,downscript=no"
            device = f"virtio-net-pci,netdev=nic{index},mac={nic.mac},romfile="
            command += ["-netdev", tap, "-device", f"{device},addr={_FIRST_NIC_SLOT + index:x}"]
        return command


class Job:
    """A command in a guest. Its output can be read while it runs."""

    def __init__(self, guest: Guest, command: str, folder: Path) -> None:
        self._guest = guest
        self.command = command
        self.folder = folder
        folder.mkdir()
        (folder / "command").write_text(command)

    @property
    def stdout(self) -> str:
        return _read(self.folder / "stdout")

    @property
    def stderr(self) -> str:
        return _read(self.folder / "stderr")

    @property
    def running(self) -> bool:
        return not _read(self.folder / "status")

    def wait(self, timeout: float = 60, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Waits for the end. A command that a signal ended has the exit code 128 + signal."""
        status = int(self._guest.wait_for_line(self.folder / "status", timeout, self.command))
        if check and status != 0:
            raise CommandError(f"{self.command} exited {status}:\n{self.stdout}{self.stderr}")
        return subprocess.CompletedProcess(self.command, status, self.stdout, self.stderr)

    def send_signal(self, number: signal.Signals) -> None:
        """Signals the command and its children."""
        pid = int(self._guest.wait_for_line(self.folder / "pid", 60, self.command))
        # A job that has only just started does not lead a group yet.
        self._guest.start(f"kill -{number:d} -- -{pid} || kill -{number:d} {pid}").wait(check=False)

    def stop(self, timeout: float = 60) -> subprocess.CompletedProcess[str]:
        """Sends SIGTERM and waits for the end, whatever the exit code."""
        self.send_signal(signal.SIGTERM)
        return self.wait(timeout, check=False)


def module_options(options: Mapping[str, object]) -> list[str]:
    return [f"{name}={value}" for name, value in options.items()]


def _read(path: Path) -> str:
    """A file that the guest may not have created yet."""
    return path.read_text(errors="replace") if path.exists() else ""
