import time

from bestfirst import Client
from bestfirst_services.service import TICK_SECONDS
from tests.support.processes import Server
from tests.support.wire import Wire, packed

# Python loads it into every service.
JUMPING_CLOCK = """
import os, time
true_time = time.time
time.time = lambda: true_time() + 3600 * os.path.exists(os.environ["JUMP"])
"""


def test_a_jump_of_the_clock_fails_no_query(sample_catalog, known_photos, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(JUMPING_CLOCK)
    features = packed(known_photos[0], 248)
    with (
        Server(sample_catalog, PYTHONPATH=tmp_path, JUMP=tmp_path / "jump") as server,
        Wire(server.address) as wire,
        Client(server.address) as client,
    ):
        opened = wire.open()
        (tmp_path / "jump").touch()
        time.sleep(3 * TICK_SECONDS)  # the scorer looks for abandoned queries meanwhile
        result = wire.ask(t="b", n=1, f=features, e=True)
        assert result["time"] - opened["time"] > 3600
        followed = [update.verdict for update in client.watch(opened["query_id"], timeout=30)]
    assert followed == ["searching", result["verdict"]] == ["searching", "match"]
