import json
import os
import sys

import numpy as np
import pytest
from PIL import Image

from bestfirst import RequestError, Update
from bestfirst_cli.drawing import axes_of
from bestfirst_cli.video import Video, open_writer
from tests.support.commands import lines, run
from tests.support.videos import write_video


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


def test_scan_draws_the_outline_and_axes_in_every_frame(server, known_photos, tmp_path):
    video, out = write_video(tmp_path / "in.mp4", known_photos[:1], 0.2), tmp_path / "out.avi"
    arguments = ["scan", video, "--server", server.address, "--camera", "640,640,319.5,239.5"]
    results = lines(run(*arguments, "--track", "--draw", out))
    frames = list(Video(str(out)))
    assert len(frames) == len(results) == 6
    for frame, result in zip(frames, results, strict=True):
        (ends, _), *_ = axes_of(Update.from_frame(result), (640, 480))
        x, y = np.average(ends, axis=0, weights=(1, 3)).astype(int)
        around = frame[y - 1 : y + 2, x - 1 : x + 2]  # the line is three pixels wide
        assert np.isclose(around, (48, 48, 255), atol=70).all(axis=2).any()
    before = video.read_bytes()
    for file in (video, tmp_path / "out.txt", tmp_path / "nowhere" / "out.mp4"):
        with pytest.raises(RequestError, match="Cannot draw"):
            run(*arguments, "--draw", file)
    assert video.read_bytes() == before


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf_8_is_written_and_read(tmp_path):
    writer = open_writer(file := tmp_path / os.fsdecode(b"caf\xe9.mp4"), 30, (64, 48))
    writer.write(np.zeros((48, 64, 3), np.uint8))
    writer.release()
    assert len(list(Video(str(file)))) == 1
