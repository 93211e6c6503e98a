"""python -m training [FOLDER]: learn codec.json and matchability.json from unlabelled photos."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np

from bestfirst_common.features import selection
from bestfirst_common.features.sift import Scale, detect
from bestfirst_common.features.view import USEFUL_SIZE
from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto import codec
from training.examples import make_examples
from training.matchability import train_matchability
from training.photo_pairs import find_pairs
from training.projection import codec_constants, train_projection

VIEW_SCALE = Scale(960, useful_size=USEFUL_SIZE)
TYPICAL_FEATURES = 300
"""A view's strongest features, which stand for what catalogs hold and queries send."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="?", type=Path, default=Path("../shared/data/distractors"))
    paths = sorted(parser.parse_args().photos.glob("*.jpg"))
    if not paths:
        parser.error("the folder has no .jpg photos")
    rng = np.random.default_rng(0)
    views = [detect(read_photo(path).pixels, VIEW_SCALE) for path in paths]
    pairs = list(find_pairs(views))
    print(f"{len(paths)} photos, {len(pairs) // 2} pairs of one scene", flush=True)
    examples = list(make_examples(paths, views, pairs, rng))
    print(f"{sum((e.partners >= 0).sum() for e in examples)} matching features", flush=True)
    typical = np.concatenate([view.features.descriptors[:TYPICAL_FEATURES] for view in views])
    projection = train_projection(examples, views, rng)
    _write(Path(codec.__file__).with_name("codec.json"), codec_constants(projection, typical))
    network = train_matchability(examples, views, projection, typical, rng)
    _write(Path(selection.__file__).with_name("matchability.json"), network)


def _write(path: Path, constants: dict[str, Any]) -> None:
    path.write_text(json.dumps(constants, separators=(",", ":")).replace("],", "],\n") + "\n")
    print(f"Wrote {path}", flush=True)


if __name__ == "__main__":
    main()
