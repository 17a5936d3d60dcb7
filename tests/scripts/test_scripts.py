"""The scripts that guard the build must themselves notice what is wrong."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "tools/scripts"


def run(script, argument):
    command = [sys.executable, SCRIPTS / script, argument]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    "folder, line, allowed",
    [
        ("src/lnet", '#include "bonding/rail.hpp"', True),
        ("src/bonding", '#include "lnet/peer.hpp"', False),
        ("src/base", '#include "../cpt/ring.hpp"', False),
        ("include/railyard", '#include "base/error.hpp"', False),
        ("tools/railctl", '#include "control/client.hpp"', True),
        ("tools/railctl", '#include "cpt/ring.hpp"', False),
        ("src/pmd/ethdev", "#include <rte_mbuf.h>", True),
        ("src/lnet", "#include <rte_mbuf.h>", False),
        ("src/bonding", "#include <sys/socket.h>", False),
        ("src/lnet", "auto now = std::chrono::steady_clock::now();", False),
        ("src/lnet", "auto now = partition.now();  // not steady_clock::now()", True),
        ("src/unheard_of", "", False),
    ],
)
def test_layers(tmp_path, folder, line, allowed):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "file.hpp").write_text(line)
    result = run("check_layers.py", tmp_path)
    assert (result.returncode == 0) == allowed
    assert allowed or result.stderr.startswith(folder)


@pytest.mark.parametrize(
    "result, cases, expected",
    [
        ("OK", "<testcase/><testcase><skipped/></testcase>", (1, 0, 1)),
        ("FAIL", "<testcase/><testcase><failure/><failure/></testcase>", (1, 1, 0)),
        pytest.param("FAIL", "<testcase/>", (1, 1, 0), id="leak"),
        pytest.param("FAIL", None, (0, 1, 0), id="crash"),
        pytest.param("OK", None, (0, 1, 0), id="early exit"),
    ],
)
def test_counting(tmp_path, result, cases, expected):
    log = tmp_path / "meson-logs/testlog.json"
    log.parent.mkdir()
    log.write_text(json.dumps({"result": result, "name": "railyard:unit / a"}))
    if cases:
        (tmp_path / "a.xml").write_text(f"<testsuite>{cases}</testsuite>")
    assert run("count_cases.py", log).stdout == "%d passed, %d failed, %d skipped\n" % expected
