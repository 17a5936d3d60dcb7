"""`railyard check`, on a host that its options describe."""

import json
import subprocess

from bed.node import RAILYARD


def check(tmp_path, interface):
    file = tmp_path / "node.toml"
    file.write_text('[[net]]\nname = "tcp0"\npeer_credits = 16\ninterfaces = ["ens1"]\n')
    command = [RAILYARD, "check", "--interface", interface, file, "--json"]
    return subprocess.run(command, capture_output=True, text=True)


def test_shows_what_a_file_means(tmp_path):
    meaning = json.loads(check(tmp_path, "ens1=10.0.0.5/24").stdout)
    [ni] = meaning["nis"]
    assert (ni["nid"], ni["interface"], ni["peer_credits"]) == ("10.0.0.5@tcp", "ens1", 16)
    assert (meaning["routes"], meaning["routing"], meaning["discovery"]) == ([], False, True)


def test_a_refusal_has_file_line_and_cause(tmp_path):
    result = check(tmp_path, "ens2=10.0.0.5/24")
    assert (result.returncode, result.stdout) == (1, "")
    assert 'node.toml:4: the host has no interface "ens1"' in result.stderr
