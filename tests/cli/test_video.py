import json

from PIL import Image

from tests.support.commands import run


def test_scan_gives_the_times_of_a_video_whose_frame_rate_varies(server, known_photos, tmp_path):
    photos = [known_photos[0], known_photos[-1]]
    first, second = (Image.open(photo).convert("L") for photo in photos)
    frames = [photo.rotate(0.2 * n) for photo in (first, second) for n in range(10)]
    # Ten frames in five seconds, and then ten in half a second.
    frames[0].save(tmp_path / "v.gif", append_images=frames[1:], duration=[500] * 10 + [50] * 10)
    scanned = run("scan", tmp_path / "v.gif", "--server", server.address, "--json")
    changes = [json.loads(line) for line in scanned.stdout.splitlines()]
    assert [(change["object"], change["frame"], change["seconds"]) for change in changes] == [
        (photos[0].parent.name, 0, 0.0),
        (photos[1].parent.name, 10, 5.0),
    ]
