"""Debian's kernel package, unpacked into the build folder, and an initramfs to boot it with."""

from __future__ import annotations

import lzma
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .network import run

BUILD = Path(os.environ.get("RAILYARD_BUILD", Path(__file__).parents[2] / "build")).resolve()

_BOOT_MODULES = ("virtio_pci", "virtio_net", "9pnet_virtio", "9p")
_XZ_MAGIC = b"\xfd7zXZ\x00"


@dataclass(frozen=True)
class Kernel:
    release: str
    root: Path

    @staticmethod
    def fetch(release: str | None = None) -> Kernel:
        """The kernel `release` ("6.1.0-61-amd64"), or Debian's current one. Downloads it once."""
        release = release or _current_release()
        kernel = Kernel(release, BUILD / "guest-kernels" / release)
        if not kernel.root.exists():
            kernel._download()
        return kernel

    @property
    def image(self) -> Path:
        return self.root / "vmlinux"

    def write_initramfs(self, path: Path, setup: str) -> None:
        """Writes an initramfs whose init runs the shell script `setup`, then serves jobs."""
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            root.chmod(0o755)
            shutil.copy("/usr/bin/busybox", root)
            shutil.copy(Path(__file__).with_name("init.sh"), root / "init")
            (root / "setup").write_text(setup)
            (root / "modules").mkdir()
            for position, module in enumerate(self._boot_modules()):
                shutil.copy(module, root / "modules" / f"{position:02}.ko")
            names = "\n".join(run("find", ".", cwd=root).stdout.split())
            run("cpio", "--create", "--format=newc", "-O", path, input=names, cwd=root)

    def _boot_modules(self) -> list[str]:
        """The modules that reach the host's folders and the network, in loading order."""
        where = ("--dirname", self.root, "--set-version", self.release)
        steps = run("modprobe", *where, "--show-depends", "--all", *_BOOT_MODULES).stdout
        return list(dict.fromkeys(re.findall(r"^insmod (.+\.ko)", steps, re.MULTILINE)))

    def _download(self) -> None:
        self.root.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.root.parent) as folder:
            run("apt-get", "download", f"linux-image-{self.release}", cwd=folder, timeout=600)
            (package,) = Path(folder).glob("*.deb")
            unpacked = Path(folder, "root")
            run("dpkg-deb", "--extract", package, unpacked, timeout=600)
            run("depmod", "--basedir", unpacked, self.release, timeout=600)
            # An emulated CPU would spend seconds of every boot on decompression.
            packed = (unpacked / "boot" / f"vmlinuz-{self.release}").read_bytes()
            image = lzma.LZMADecompressor().decompress(packed[packed.index(_XZ_MAGIC):])
            (unpacked / self.image.name).write_bytes(image)
            try:
                unpacked.rename(self.root)
            except OSError:
                if not self.root.exists():  # Otherwise a parallel test got there first.
                    raise


def _current_release() -> str:
    depends = run("apt-cache", "depends", "linux-image-amd64").stdout
    return str(re.findall(r"Depends: linux-image-(\S+)", depends)[0])
