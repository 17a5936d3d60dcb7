"""The example program of docs/library.md."""

import subprocess

from bed.network import Network, kill, run
from bed.node import BUILD, PATIENCE, memif_pair

NOTICEBOARD = BUILD / "examples" / "noticeboard"


def test_the_noticeboard_shows_every_note():
    with Network() as network:
        server, client = memif_pair(network, rails=2)
        serving = subprocess.Popen(
            [NOTICEBOARD, "serve", server.write_config()], stdout=subprocess.PIPE, text=True
        )
        network.callback(kill, serving)
        assert serving.stdout.readline() == f"serving at {server.nids[0]}\n"

        def post(note):
            return run(NOTICEBOARD, "post", server.nids[0], note, client.write_config()).stdout

        assert post("first") == "first\n"
        assert post("second") == "first\nsecond\n"

        serving.terminate()
        log, _ = serving.communicate(timeout=PATIENCE)
        assert serving.returncode == 0
        assert f"{client.nids[0]} pinned 7 bytes" in log
