"""Fixtures for the tests that run Railyard's programs."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from bed.network import Network
from bed.node import RAILCTL, RAILYARD, memif_pair, temporary_folder

NOBODY = 65534


@pytest.fixture
def network():
    """Owns the namespaces, nodes and folders of one test."""
    with Network() as owned:
        yield owned


@pytest.fixture(scope="module")
def pair():
    """Two running nodes on two memif rails, for the tests of a module that leave them as found."""
    with Network() as owned:
        started = memif_pair(owned, rails=2).start()
        yield started
        started.stop()


@dataclass
class Stranger:
    """A user with no privilege, and copies of the programs where that user can reach them."""

    home: Path
    railyard: Path
    railctl: Path
    options: dict  # For subprocess.

    def give(self, path):
        if "user" in self.options:
            os.chown(path, NOBODY, NOBODY)


@pytest.fixture
def stranger(network):
    programs, home = temporary_folder(network), temporary_folder(network)
    programs.chmod(0o755)
    environment = dict.fromkeys(["HOME", "TMPDIR", "XDG_RUNTIME_DIR"], str(home))
    nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    made = Stranger(
        home,
        Path(shutil.copy(RAILYARD, programs)),
        Path(shutil.copy(RAILCTL, programs)),
        {**nobody, "env": environment},
    )
    made.give(home)
    return made
