"""Against DINOv2-small with nearest neighbours: recall, verdict and time.

It needs `pip install '.[dinov2]'`, and downloads the model from Hugging Face.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps

from benchmarks import photo_sets
from benchmarks.served import print_table
from benchmarks.set_photos import PEER_SETS, cached_for_peer, photos, unseen_photos
from benchmarks.stopwatch import Stopwatch
from benchmarks.trials import HALF, WHOLE, Trial, on_all_cores, trials_of
from bestfirst import QueryFeatures
from bestfirst_proto.arrays import Floats

MODEL = "facebook/dinov2-small"
# The model's own preprocessing.
SHORTER_SIDE, CROP = 256, 224
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])

SETS = (*PEER_SETS, "toys")
TUNING_QUERIES = 75
"""At most, of each set, to set its threshold on."""
TURNS, TIMED, TIMED_PEER = 3, 24, 6


@cache
def _network() -> Any:
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    return AutoModel.from_pretrained(MODEL).requires_grad_(False)


def embed(path: Path) -> Floats:
    """The class token, of length 1."""
    import torch

    with Image.open(path) as image:
        image.draft("RGB", (SHORTER_SIDE, SHORTER_SIDE))
        upright = ImageOps.exif_transpose(image).convert("RGB")
    margins = (np.array(upright.size) - min(upright.size) * CROP / SHORTER_SIDE) / 2
    box = (*margins, *(upright.size - margins))
    centre = np.float32(upright.resize((CROP, CROP), Image.Resampling.BICUBIC, box))
    pixels = torch.from_numpy((centre / 255 - MEAN) / DEVIATION).permute(2, 0, 1)
    token = _network()(pixels[None]).pooler_output[0].numpy()
    return token / np.linalg.norm(token)


class Embedded:
    """A set's catalog and queries."""

    def __init__(self, name: str) -> None:
        unseen = unseen_photos(name)
        tuning = [path for path in photos(name, "queries") if path not in unseen]
        tuning = random.Random(0).sample(tuning, min(len(tuning), TUNING_QUERIES))
        catalog = photos(name, "catalog")
        self._objects = np.array([f"{name}/{path.parent.name}" for path in catalog])
        self._views = np.array(cached_for_peer(f"{name} catalog, DINOv2", embed, catalog))
        vectors = cached_for_peer(f"{name} queries, DINOv2", embed, unseen + tuning)
        names = (f"{name}/{path.parent.name}/{path.name}" for path in unseen + tuning)
        self.queries = dict(zip(names, vectors, strict=True))

    def search(self, path: Path) -> str:
        return self._objects[np.argmax(self._views @ embed(path))]

    def answer(self, trial: Trial) -> tuple[bool, float]:
        """Whether the nearest view in the trial's catalog is of the right object, and how near."""
        held = set(trial.source().names) - (set() if trial.present else trial.query.answers)
        similarities = self._views @ self.queries[trial.query.name]
        nearest = np.where(np.isin(self._objects, list(held)), similarities, -1).argmax()
        return self._objects[nearest] in trial.query.answers, similarities[nearest]


@dataclass(frozen=True)
class Trials:
    """A set's unseen queries: in the whole catalog, and in a half with and without their object."""

    whole: list[Trial]
    known: list[Trial]
    absent: list[Trial]

    @classmethod
    def of(cls, name: str) -> Trials:
        halves = trials_of(name, HALF, tuning=False)
        return cls(
            [trial for trial in trials_of(name, WHOLE, tuning=False) if trial.present],
            [trial for trial in halves if trial.present],
            [trial for trial in halves if not trial.present],
        )


def _our_outcome(trial: Trial) -> bool:
    found = trial.catalog().search(trial.query.ready())
    if not trial.present:
        return found.answer is not None
    return (found.first if trial.kind == WHOLE else found.answer) in trial.query.answers


def our_figures(trials: Trials) -> Floats:
    """Recall, right verdicts and false accepts."""
    outcomes = on_all_cores(_our_outcome, [*trials.whole, *trials.known, *trials.absent])
    return np.reshape(outcomes, (3, -1)).mean(axis=1)


def tuning_similarities(name: str, peer: Embedded) -> list[float]:
    """How near the tuning half's queries come to a catalog that lacks their object."""
    queries = [one for one in photo_sets.queries(name) if one.tuning and one.name in peer.queries]
    return [peer.answer(Trial(query, name, HALF, False, name))[1] for query in queries]


def threshold(similarities: Sequence[Sequence[float]], false_accepts: float) -> float:
    """The lowest that gives no more false accepts, as a mean over these sets."""
    weights = np.concatenate([np.full(len(own), 1 / len(own)) for own in similarities])
    pooled = np.concatenate(similarities)
    return np.quantile(pooled, 1 - false_accepts, weights=weights, method="inverted_cdf")


def verdict_figures(trials: Trials, peer: Embedded, least: float) -> list[float]:
    right = [is_right and near > least for is_right, near in map(peer.answer, trials.known)]
    return [np.mean(right), np.mean([peer.answer(trial)[1] > least for trial in trials.absent])]


def times(trials: Trials, peer: Embedded) -> list[object]:
    """From the file to the answer, in this process and on one thread."""
    catalog = trials.whole[0].catalog()
    paths = [trial.query.photo for trial in random.Random(0).sample(trials.whole, TIMED)]
    ours, theirs = Stopwatch(), Stopwatch()
    for turn in range(TURNS):
        ours.time(lambda path: catalog.search(QueryFeatures.of(path)), paths[turn::TURNS])
        theirs.time(peer.search, paths[turn:TIMED_PEER:TURNS])
    return [ours.mean, theirs.mean, theirs.mean.times(ours.mean)]


def main() -> None:
    if not find_spec("transformers"):
        print("Skipped: it needs `pip install '.[dinov2]'`.")
        return
    cv2.setNumThreads(1)
    trials = {name: Trials.of(name) for name in SETS}
    ours = {name: our_figures(trials[name]) for name in SETS}  # before PyTorch starts threads
    embed(photos(SETS[0], "catalog")[0])
    peers = {name: Embedded(name) for name in SETS}
    tuning = {name: tuning_similarities(name, peers[name]) for name in SETS}
    shared = threshold(list(tuning.values()), np.mean([own[2] for own in ours.values()]))
    shares = {}
    for name, peer in peers.items():
        recall, right, accepted = ours[name]
        its_recall = np.mean([peer.answer(trial)[0] for trial in trials[name].whole])
        shares[name] = [recall, its_recall, right, accepted]
        for least in (shared, threshold([tuning[name]], accepted)):
            shares[name] += verdict_figures(trials[name], peer, least)
    shares["Mean"] = list(np.mean(list(shares.values()), axis=0))
    header = ["Set", "Our recall", "Its recall"]
    for label in ("Ours", "Its, one threshold", "Its, a threshold for the set"):
        header += [f"{label}: right", "Absent accepted"]
    print_table(header, [[name, *(f"{one:.3f}" for one in row)] for name, row in shares.items()])
    rows = [[name, *times(trials[name], peers[name])] for name in SETS]
    print_table(["Set", "Ours, ms", "Its, ms", "Ratio (in CPU)"], rows)


if __name__ == "__main__":
    main()
