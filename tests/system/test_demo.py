"""`railyard demo`, run by a user with no privilege."""

import json
import os
import pty
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from bed.network import kill, run
from bed.node import wait_until


def leftovers(stranger):
    return list(stranger.home.glob("railyard-demo-*"))


def has_ended(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return "\nState:\tZ" in Path(f"/proc/{pid}/status").read_text()
    return True


@pytest.fixture
def live_demo(network, stranger):
    """A demo that has shown its first line of throughput, and the ids of its nodes."""
    demo = subprocess.Popen(
        [stranger.railyard, "demo"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **stranger.options,
    )
    network.callback(kill, demo)
    line = next(line for line in demo.stdout if "Gb/s" in line)
    assert re.fullmatch(r" *[\d.]+ s +rail 0 .* rail 1 .* total +[\d.]+ Gb/s\n", line)
    nodes = Path(f"/proc/{demo.pid}/task/{demo.pid}/children").read_text().split()
    assert len(nodes) == 2
    return demo, [int(pid) for pid in nodes]


def test_the_demo_loses_nothing(stranger):
    report = json.loads(run(stranger.railyard, "demo", "--json", **stranger.options).stdout)
    assert report["delivered"] == report["sent"] > 0
    assert [report[count] for count in ["lost", "duplicates", "corrupt", "failed"]] == [0] * 4
    assert report["longest_gap_ms"] > 0
    assert len([rail for rail in report["rails"] if rail["bytes"] > 0]) == 2
    cut = report["cut"]
    assert cut["bytes_before"] > 0 and cut["bytes_after"] > 0
    assert cut["bytes_during"] < max(cut["bytes_before"], cut["bytes_after"])
    assert not leftovers(stranger)


def test_the_demo_draws_bars_on_a_terminal(network, stranger):
    screen, terminal = pty.openpty()
    network.callback(os.close, screen)
    stranger.options["env"]["TERM"] = "xterm"
    demo = subprocess.Popen([stranger.railyard, "demo"], stdout=terminal, **stranger.options)
    network.callback(kill, demo)
    os.close(terminal)

    drawn = b""
    with suppress(OSError):  # How a terminal says that its last writer has gone.
        while piece := os.read(screen, 65536):
            drawn += piece
    assert demo.wait() == 0
    text = drawn.decode()
    assert "█" in text and "\033[3F" in text
    assert re.search(r"(?s)is cut.*(suspect|down).*is repaired.*Longest gap.* 0 lost", text)


def test_ctrl_c_leaves_nothing_behind(stranger, live_demo):
    demo, nodes = live_demo
    demo.send_signal(signal.SIGINT)
    assert "interrupted" in demo.communicate(timeout=30)[1] and demo.returncode == 1
    assert all(map(has_ended, nodes)) and not leftovers(stranger)


def test_the_nodes_die_with_the_demo(live_demo):
    demo, nodes = live_demo
    demo.kill()
    wait_until("the nodes to end", lambda: all(map(has_ended, nodes)))


def test_the_demo_fails_if_a_node_dies(stranger, live_demo):
    demo, nodes = live_demo
    os.kill(nodes[0], signal.SIGKILL)
    assert "has ended" in demo.communicate(timeout=30)[1] and demo.returncode == 1
    assert not leftovers(stranger)
