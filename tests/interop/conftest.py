"""Fixtures for the tests against stock Lustre, which are skipped without LUSTRE_TREE."""

import pytest

from bed.lustre import LustreTree
from bed.mixed import MixedPair
from bed.network import Network


@pytest.fixture
def mixed(tmp_path):
    """Railyard and a booting stock guest on two rails. Adjust the configs, then call `start`."""
    LustreTree.from_environment()
    with Network() as network:
        yield MixedPair(network, tmp_path)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """The same, started with default settings, and shared by the tests of a module."""
    LustreTree.from_environment()
    with Network() as network:
        pair = MixedPair(network, tmp_path_factory.mktemp("mixed")).start()
        yield pair
        pair.railyard.stop()
