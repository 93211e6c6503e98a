import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

from bestfirst import BusyError
from bestfirst_services.gateway import limits
from bestfirst_services.gateway.pixels import DecodingBudget, decoding_bytes
from tests.support.gateways import browser_of, lone_gateway, refused, search, uploads
from tests.support.imports import close_imports, run_import, upload
from tests.support.pictures import write_pictures

pytestmark = pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2000 * 2**20,) * 2)
from bestfirst_cli.main import main
main()
"""


@pytest.fixture(scope="module")
def huge(tmp_path_factory):
    file = tmp_path_factory.mktemp("huge") / "huge.png"
    Image.new("RGB", (12_600, 12_600)).save(file, compress_level=1)
    return file


def test_huge_photos_take_turns_under_a_memory_cap(server, huge, known_photos, tmp_path):
    Image.new("RGBA", (9_600, 9_600), "#0008").save(tmp_path / "clear.png", compress_level=1)
    photos = [huge, huge, tmp_path / "clear.png", known_photos[0]]
    settings = {"server": server.address, "catalog": server.catalog}
    with (
        lone_gateway([sys.executable, "-c", CAPPED], query_seconds=200, **settings) as gateway,
        browser_of(f"http://127.0.0.1:{gateway.port}") as http,
        ThreadPoolExecutor() as pool,
    ):
        answers = pool.map(lambda photo: search(http, photo).json(), photos)
        assert [answer.get("verdict", answer) for answer in answers] == ["no_match"] * 3 + ["match"]


def test_a_visitors_huge_photo_is_refused_unread(stocked, huge):
    with browser_of(stocked.url, headers={"X-Forwarded-For": "192.0.2.201"}) as visitor:
        assert refused(search(visitor, huge)) == (413, "limit")


def test_no_way_to_add_a_photo_passes_the_limit_on_decoding(emptied, admin, tmp_path):
    folder = write_pictures(tmp_path / "p", {"vase/small.jpg": 1})
    Image.new("P", (10_000, 10_000)).save(folder / "vase/vast.png", compress_level=1)
    report = run_import(admin, upload(admin, folder), dry_run=False)
    close_imports(admin)
    [[note]] = [row["notes"] for row in report["rows"]]
    assert (note["path"], "too many pixels" in note["text"]) == ("p/vase/vast.png", True)
    for path, fields in [
        ("objects", {"id": "vase"}),
        ("edits", {"edit": '{"id": "vase"}'}),
        ("entries", {"entry": '{"id": "vase", "photos": [{}]}'}),
    ]:
        answer = admin.post(f"/v1/{path}", data=fields, files=uploads(folder / "vase/vast.png"))
        assert refused(answer) == (413, "limit")
    assert len(admin.get("/v1/objects/vase").json()["views"]) == 1


def test_small_photos_pass_a_huge_one_that_waits_in_vain(huge, known_photos):
    async def main():
        budget, large = DecodingBudget(0.01), [huge.read_bytes()]
        async with budget.holding(large), budget.holding([known_photos[0].read_bytes(), b"text"]):
            with pytest.raises(BusyError):
                await budget.holding(large).__aenter__()
        async with budget.holding(large * 9):
            pass

    asyncio.run(main())


@pytest.mark.parametrize("kind", [".png", ".tif"])
def test_16_bit_colour_counts_more_and_48_megapixels_of_it_fit(kind):
    plain, deep = (
        decoding_bytes(cv2.imencode(kind, np.zeros((10, 10, 3), depth))[1].tobytes()) / 100
        for depth in (np.uint8, np.uint16)
    )
    assert 3 * plain < deep <= limits.MAX_DECODING_BYTES / 48e6


PEAK = """
import sys
from pathlib import Path
from bestfirst_common.features.query import read_detailed_photo

def kilobytes(name):
    return int(Path("/proc/self/status").read_text().split(name)[1].split()[0])

before = kilobytes("VmRSS:")
read_detailed_photo(sys.argv[1])
print(1024 * (kilobytes("VmHWM:") - before))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
@pytest.mark.parametrize(("mode", "name"), [("RGBA", "a.png"), ("LA", "a.png"), ("CMYK", "a.jpg")])
def test_a_photo_for_find_all_takes_no_more_memory_than_it_counts(mode, name, tmp_path):
    Image.new(mode, (4400, 2000)).save(file := tmp_path / name, compress_level=1)
    peak = int(subprocess.check_output([sys.executable, "-c", PEAK, file]))
    assert 10 * 4400 * 2000 < peak <= decoding_bytes(file.read_bytes())
