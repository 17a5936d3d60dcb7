"""The control socket, and railctl."""

import json
import os
import socket
import stat
from contextlib import ExitStack

import pytest
import yaml

from bed.network import run
from bed.node import RAILCTL, memif_pair, wait_until


def refusal(result):
    assert result.returncode != 0 and result.stdout == ""
    return result.stderr


def exchange(node, request):
    with node.connect() as connection:
        connection.sendall(request)
        return json.loads(connection.makefile().readline())


def test_bench_reports_the_documented_keys(pair):
    report = pair.a.bench(pair.b, "latency", size="4K", seconds=0.1, inflight=1)
    assert report["bytes_per_second"] == pytest.approx(report["messages_per_second"] * 4096, 1e-3)
    assert 0 < report["latency_us"]["p50"] <= report["latency_us"]["p99"]
    assert report["latency_us"]["p99"] <= report["latency_us"]["p999"]
    assert {"longest_gap_ms", "sent", "delivered", "duplicates", "corrupt", "failed"} < set(report)
    rails = {(rail["local"], rail["remote"]) for rail in report["rails"]}
    assert rails == set(zip(pair.a.nids, pair.b.nids))


def test_yaml_is_the_default_and_says_what_json_says(pair):
    command = ["fault", "restore", "--nid", pair.a.nids[1]]
    text = pair.a.railctl(*command).stdout
    assert text == f"fault:\n    nid: {pair.a.nids[1]}\n    silent: false\n"
    for with_json in [["--json", *command], [*command, "--json"]]:
        assert json.loads(pair.a.railctl(*with_json).stdout) == yaml.safe_load(text)

    report = yaml.safe_load(pair.a.railctl("bench", "--to", pair.b.nids[1], "--seconds=0.1").stdout)
    assert report["passed"] is True and report["failures"] == {}
    assert report["messages_per_second"] > 0 and report["rails"][0]["local"] in pair.a.nids


def test_stats_and_rails_follow_the_traffic(pair):
    def show(*command):
        return yaml.safe_load(pair.a.railctl(*command).stdout)

    def sent():
        return sum(rail["bytes_sent"] for rail in show("rails", pair.b.nids[1])["rails"])

    counters, bytes_before = show("stats", "show")["statistics"], sent()
    delivered = pair.a.bench(pair.b, size=1000, seconds=0.1)["delivered"]
    assert sent() - bytes_before >= delivered * 1000
    growth = [n - counters.get(name, 0) for name, n in show("stats", "show")["statistics"].items()]
    assert max(growth) >= delivered
    assert show("rails", "10.77.9.9@tcp") == {"rails": []}


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("", "subcommand"),
        ("bench", "--to"),
        ("bench --to nonsense@", "nonsense@"),
        ("bench --to {peer} --test post", "post"),
        ("bench --to {peer} --size 1048577", "1048576"),
        ("bench --to {peer} --size 4G", "size"),
        ("bench --to {peer} --size=-1", "size"),
        ("bench --to {peer} --size 4X", "size"),
        ("bench --to {peer} --seconds=-1", "seconds"),
        ("bench --to {peer} --seconds nan", "seconds"),
        ("bench --to {peer} --inflight 0", "flight"),
        ("bench --to {peer} --timeout 0", "timeout"),
        ("bench --to {peer} --plant lost", "--verify"),
        ("bench --to 10.77.9.9@tcp7", "no_route"),
        ("fault silence --nid {peer}", "{peer}"),
        ("rails 10.77.0.2@", "10.77.0.2@"),
    ],
)
def test_wrong_arguments_are_refused(pair, arguments, cause):
    peer = pair.b.nids[0]
    result = pair.a.railctl(*arguments.format(peer=peer).split(), check=False)
    assert cause.format(peer=peer) in refusal(result)


def test_a_node_does_not_answer_benches_unless_told_to(network):
    a, b = memif_pair(network)
    del b.config.node["selftest"]
    b.start()
    result = a.start().railctl("bench", "--to", b.nids[0], "--seconds=0.1", check=False)
    assert "selftest" in refusal(result)


@pytest.mark.parametrize(
    "request_bytes, cause",
    [
        pytest.param(b"hello\n", "not a JSON object", id="text"),
        pytest.param(b'{"command": "\xff"}\n', "not a JSON object", id="not-utf8"),
        pytest.param(b"{}\n", "must be a string", id="no-command"),
        pytest.param(b'{"command": "reboot"}\n', "unknown command 'reboot'", id="unknown"),
        pytest.param(b'{"command": "rails"}\n', "wrong arguments", id="no-arguments"),
        pytest.param(b'{"command": "rails", "arguments": {"nid": 7}}\n', "wrong", id="wrong-type"),
        pytest.param(b'{"a": ' + b"[" * 30000 + b"]" * 30000 + b"}\n", "nested deep", id="deep"),
        pytest.param(b" " * 70000, "longer than 65536 bytes", id="long"),
    ],
)
def test_a_bad_request_gets_an_error(pair, request_bytes, cause):
    assert cause in exchange(pair.a, request_bytes)["error"]
    assert pair.a.rails(pair.b)


def test_a_request_may_end_with_the_stream(pair):
    with pair.a.connect() as connection:
        connection.sendall(b'{"command": "stats show"}')
        connection.shutdown(socket.SHUT_WR)
        assert "statistics" in json.load(connection.makefile())["result"]


def test_silent_clients_are_limited_and_timed_out(pair):
    with ExitStack() as stack:
        silent = [stack.enter_context(pair.a.connect()) for _ in range(70)]
        errors = [json.load(connection.makefile())["error"] for connection in silent]
    assert "timed out" in errors[0] and "busy" in errors[-1]
    assert pair.a.rails(pair.b)


def test_a_bench_holds_nobody_up_and_ends_with_its_client(pair):
    load = pair.a.start_bench(pair.b, size="64K", seconds=600)
    pair.a.wait_for_traffic(pair.b)
    assert "statistics" in pair.a.railctl("stats", "show").stdout
    assert load.running
    load.process.kill()

    samples = []

    def is_quiet():
        samples.append(pair.a.traffic(pair.b))
        return samples[-3:] == samples[-1:] * 3

    wait_until("the traffic to stop", is_quiet, interval=0.1)


@pytest.mark.skipif(os.geteuid() != 0, reason="becoming another user needs root")
def test_the_socket_is_private_whatever_the_umask(network, stranger):
    node = memif_pair(network).a.start(umask=0)
    assert stat.S_IMODE(node.socket.stat().st_mode) == 0o600
    node.folder.chmod(0o755)
    command = [stranger.railctl, "--socket", node.socket, "stats", "show"]
    assert "is forbidden" in refusal(run(*command, check=False, **stranger.options))


def test_a_missing_socket_is_told_from_a_stale_one_which_is_replaced(network):
    node = memif_pair(network).a
    assert "is missing" in refusal(node.railctl("stats", "show", check=False))
    node.start().kill()
    assert "is stale" in refusal(node.railctl("stats", "show", check=False))
    assert node.start().counters()


def test_a_live_socket_is_not_taken_over(network, pair):
    intruder = memif_pair(network).a
    intruder.config.node["control"] = str(pair.a.socket)
    with pytest.raises(RuntimeError, match="another node is using the control socket"):
        intruder.start()
    assert pair.a.rails(pair.b)


def test_a_file_in_the_way_is_kept(network):
    node = memif_pair(network).a
    node.socket.write_text("precious")
    with pytest.raises(RuntimeError, match="not a socket"):
        node.start()
    assert node.socket.read_text() == "precious"
    assert "is not a socket" in refusal(node.railctl("stats", "show", check=False))


def test_a_path_too_long_for_a_socket_is_refused(tmp_path):
    result = run(RAILCTL, "--socket", tmp_path / ("x" * 108), "stats", "show", check=False)
    assert "longer than 107 bytes" in refusal(result)


def test_a_second_node_in_the_default_place_gets_a_second_name(network, stranger):
    first, second = memif_pair(network, folder=stranger.home)
    for node in first, second:
        del node.config.node["control"]
        stranger.give(node.folder)
        stranger.give(node.write_config())
        node.start(stranger.railyard, **stranger.options)

    folder = stranger.home / "railyard"
    assert sorted(os.listdir(folder)) == ["node-2.sock", "node.sock"]
    assert f"--socket {folder}/node-2.sock" in second.log
    bench = [stranger.railctl, "bench", "--to", second.nids[0], "--seconds=0.1"]
    assert first.nids[0] in run(*bench, **stranger.options).stdout

    folder.chmod(0o777)
    assert "only you can write" in refusal(run(*bench, check=False, **stranger.options))
