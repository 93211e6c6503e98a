"""python -m training [FOLDER]: learn codec.json and merit.json from unlabelled photos."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np

from bestfirst_common.features import selection as merit
from bestfirst_common.features.sift import detect
from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto import codec
from training.examples import make_examples
from training.links import find_links
from training.projection import codec_constants, train_projection
from training.promise import train_promise

VIEW_PIXELS = 640
TYPICAL_FEATURES = 300
"""A view's strongest features, which stand for what catalogs hold and queries send."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="?", type=Path, default=Path("../shared/data/distractors"))
    paths = sorted(parser.parse_args().photos.glob("*.jpg"))
    if not paths:
        parser.error("the folder has no .jpg photos")
    rng = np.random.default_rng(0)
    views = [detect(read_photo(path, longest=VIEW_PIXELS).pixels) for path in paths]
    links = list(find_links(views))
    print(f"{len(paths)} photos, {len(links) // 2} pairs of one scene", flush=True)
    examples = list(make_examples(paths, views, links, rng))
    print(f"{sum((e.partners >= 0).sum() for e in examples)} matching features", flush=True)
    typical = np.concatenate(
        [v.features.descriptors[np.argsort(-merit.strength(v))[:TYPICAL_FEATURES]] for v in views]
    )
    projection = train_projection(examples, views, rng)
    _write(codec.__file__, codec_constants(projection, typical))
    _write(merit.__file__, train_promise(examples, views, projection, typical, rng))


def _write(module: str, constants: dict[str, Any]) -> None:
    path = Path(module).with_suffix(".json")
    path.write_text(json.dumps(constants, separators=(",", ":")).replace("],", "],\n") + "\n")
    print(f"Wrote {path}", flush=True)


if __name__ == "__main__":
    main()
