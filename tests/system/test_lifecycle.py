"""`railyard run`: starting, refusing to start, stopping, and where its threads run."""

import os
import signal
import time
from pathlib import Path

import pytest

from bed.network import run
from bed.node import RAILYARD, make_pair, memif_pair


@pytest.mark.parametrize("driver", ["memif", "af_xdp", "af_packet"])
@pytest.mark.parametrize("order", ["ab", "ba"])
def test_nodes_start_in_either_order(network, driver, order):
    pair = make_pair(network, driver)
    first, second = (getattr(pair, name) for name in order)
    early = first.start().start_bench(second, seconds=0.1, timeout=30)
    second.start()
    assert early.result()["delivered"] > 0
    assert second.bench(first, seconds=0.1)["delivered"] > 0
    pair.stop()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_the_node_cleanly(network, how):
    node = memif_pair(network, rails=2).b.start()
    [ready] = [line for line in node.log.splitlines() if "ready:" in line]
    assert all(nid in ready for nid in node.nids)
    node.stop(how)
    assert f"stopping on {how.name}" in node.log
    assert not node.socket.exists()


@pytest.mark.parametrize("driver", ["memif", "af_xdp", "af_packet"])
@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGSTOP])
def test_sigterm_does_not_wait_for_a_dead_peer(network, driver, death):
    a, b = make_pair(network, driver, rails=2).start()
    load = a.start_bench(b, size="1M", seconds=600, timeout=600)
    a.wait_for_traffic(b)
    b.process.send_signal(death)

    with a.connect():  # A client that never speaks must not hold the node either.
        began = time.monotonic()
        a.stop()
    assert time.monotonic() - began < 2
    assert load.process.wait(30) != 0


def test_only_the_poll_loop_is_pinned_to_the_data_core(network):
    inherited = os.sched_getaffinity(0)
    data_core = max(inherited)
    assert len(inherited) > 1, "this test needs two cores"
    pair = memif_pair(network)
    pair.a.config.cpt["cores"] = [data_core]
    a, b = pair.start()
    a.start_bench(b, seconds=60)
    a.wait_for_traffic(b)

    threads = {}
    for task in Path(f"/proc/{a.process.pid}/task").iterdir():
        try:
            name = (task / "comm").read_text().strip()
            threads[int(task.name), name] = os.sched_getaffinity(int(task.name))
        except (FileNotFoundError, ProcessLookupError):
            pass  # It served the last request, and has ended.

    assert list(threads.values()).count({data_core}) == 1, threads
    assert threads[a.process.pid, "railyard"] == inherited
    control = [cores for (_, name), cores in threads.items() if name == "ry-control"]
    assert len(control) >= 2 and not any(data_core in cores for cores in control), threads


@pytest.mark.parametrize(
    "right, wrong, cause",
    [
        ("selftest = true", "selftset = true", 'did you mean "selftest"'),
        ("selftest = true", "selftest = 1", "true or false"),
        ("[cpt]", "[cpt", "expected"),
        ('driver = "dpdk"', 'driver = "dpkd"', 'did you mean "dpdk"'),
        ("10.77.0.1/24", "10.77.0.256/24", "10.77.0.256"),
        ("10.77.0.2@tcp", "10.77.0.2@tpc", "tpc"),
        ("role=server", "role=servr", "role must be server or client"),
        ("role=server", "role=server,bsize=7", "bsize=7 is not a number from"),
        ("\n[[net]]", "cores = 4000\n[[net]]", "core 4000 is not one that this process may use"),
    ],
)
def test_a_wrong_config_gets_file_line_and_cause(network, right, wrong, cause):
    node = memif_pair(network).a
    file = node.write_config()
    before, _, after = file.read_text().partition(right)
    file.write_text(before + wrong + after)
    line = before.count("\n") + 1

    result = run(RAILYARD, "run", file, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    [message] = result.stderr.splitlines()
    assert f"{file}:{line}:" in message and cause in message
    assert not node.socket.exists()


def test_a_missing_file_is_named(tmp_path):
    result = run(RAILYARD, "run", tmp_path / "absent.toml", check=False)
    assert result.returncode == 1
    assert "absent.toml" in result.stderr and "No such file" in result.stderr


def test_a_device_that_does_not_exist_is_named(network):
    node = make_pair(network, "af_packet").a
    node.config.nets[0]["interfaces"][0]["device"] = "net_af_packet0,iface=absent0"
    with pytest.raises(RuntimeError, match=r"(?s)exited 1:.*railyard: .*absent0"):
        node.start()
    assert not node.socket.exists()


def test_every_file_is_read(network):
    node = memif_pair(network).a
    more = node.folder / "more.toml"
    more.write_text("[node]\nselftest = false\n")
    result = run(RAILYARD, "run", node.write_config(), more, check=False)
    assert result.returncode == 1
    assert f"{more}:2:" in result.stderr and "node.toml:2" in result.stderr
