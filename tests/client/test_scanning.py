import asyncio
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from bestfirst import AsyncClient, Client, PhotoError, RequestError, Update, scanning
from bestfirst.scanning import Scanner


def picture(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (12, 16), np.uint8)
    return cv2.resize(coarse, (320, 240), interpolation=cv2.INTER_NEAREST)


def play(frames, answers, **options):
    """Answers searches in turn, repeating the last. Gives the searched frames and the changes."""
    scanner, answers, searched, changes = Scanner(frames, **options), list(answers), [], []
    for number, frame in enumerate(frames):
        if scanner.choose(frame):
            name, *ties = (answers.pop(0) if answers[1:] else answers[0]) or [None]
            verdict = "match" if name else "no_match"
            searched.append(number)
            changes.append(
                scanner.conclude(Update(query_id="", verdict=verdict, object=name, ties=ties))
            )
    return searched, [(change.left, change.object) for change in changes if change]


def cuts(count):
    """A new picture for each search."""
    return [frame for seed in range(count) for frame in [picture(seed)] * 8]


def test_a_still_and_noisy_picture_is_searched_once():
    noise = np.random.default_rng(0).normal(0, 3, (60, 240, 320))
    frames = list((picture(0) + noise).clip(0, 255).astype(np.uint8))
    assert play(frames, ["a"]) == ([0], [(None, "a")])
    assert play(frames, [""]) == ([0], [])


@pytest.mark.parametrize("smear", [(15, 1), (1, 15), (9, 9)])
def test_blurred_frames_are_passed_over(smear):
    frames = [picture(0)] * 10 + [cv2.blur(picture(1), smear)] * 10 + [picture(1)] * 10
    assert play(frames, ["a", "b"])[0] == [0, 20]


def test_a_picture_is_searched_again_once_it_is_in_focus():
    frames = [cv2.blur(picture(0), (3, 3))] * 20 + [picture(0)] * 20
    assert play(frames, ["", "a"]) == ([0, 20], [(None, "a")])


def test_an_object_leaves_when_the_lens_is_covered():
    frames = [picture(0)] * 10 + [np.zeros((240, 320), np.uint8)] * 40
    assert play(frames, ["a", ""])[1] == [(None, "a"), ("a", None)]


@pytest.mark.parametrize(
    ("answers", "changes"),
    [
        (["a", "", "a", "", "a"], [(None, "a")]),
        (["a", "", "", "a"], [(None, "a"), ("a", None), (None, "a")]),
        (["a", "ba", "a"], [(None, "a")]),  # b ties with a
        (["a", "b", "a", "b", "b"], [(None, "a"), ("a", "b")]),
        (["a", "b", *"aaaaaa"], [(None, "a"), ("a", "b"), ("b", "a")]),
    ],
)
def test_only_real_changes_are_announced(answers, changes):
    assert play(cuts(len(answers)), answers)[1] == changes


@pytest.mark.parametrize("live", [True, False])
def test_a_slow_server_does_not_leave_a_live_scan_behind(live, monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(scanning, "time", SimpleNamespace(monotonic=lambda: clock.now))
    scanner, ages = Scanner(iter([]), live=live), []
    for number in range(300):
        clock.now = max(clock.now, number / 30)  # the camera queues what we have not taken
        if scanner.choose(picture(number)):
            ages.append(clock.now - number / 30)
            clock.now += 0.6 if number else 0.01
            scanner.conclude(Update(query_id="", verdict="no_match"))
    assert len(ages) > 10
    assert (max(ages) <= scanning.STALE_SECONDS + 0.05) == live


def test_bgr_gives_the_same_photo_as_rgb():
    rgb = np.dstack([picture(0), picture(1), picture(2)])
    from_bgr = Scanner([], bgr=True).choose(rgb[..., ::-1])
    assert np.array_equal(from_bgr.pixels, Scanner([]).choose(rgb).pixels)


def test_wrong_frames_and_options_get_a_sentence():
    with pytest.raises(PhotoError, match="frame 0"):
        Scanner([]).choose(np.zeros((4, 4, 7)))
    assert Scanner([]).choose(np.zeros((1, 1), np.uint8))
    for options in ({"fps": 0}, {"query_id": "one"}):
        with pytest.raises(RequestError):
            Scanner([], **options)


def test_both_clients_announce_a_tour_of_real_frames(server, known_photos, stranger):
    first, last = known_photos[0], known_photos[-1]
    shots = [
        cv2.imread(str(first), cv2.IMREAD_GRAYSCALE),
        *map(cv2.imread, map(str, [last, stranger])),
    ]
    frames = [frame for frame in shots for _ in range(30)]
    names = first.parent.name, last.parent.name
    expected = [(None, names[0]), names, (names[1], None)]

    async def arriving():
        for frame in frames:
            yield frame

    async def scan(frames):
        async with AsyncClient(server.address) as client:
            return [change async for change in client.scan(frames, bgr=True, live=False)]

    with Client(server.address) as client:
        scans = [list(client.scan(frames, bgr=True))]
    for changes in [*scans, asyncio.run(scan(frames)), asyncio.run(scan(arriving()))]:
        assert [(change.left, change.object) for change in changes] == expected
        assert [change.frame // 30 for change in changes] == [0, 1, 2]
