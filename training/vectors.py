"""python -m training.vectors: write proto/test-vectors.json, for clients in other languages."""

import json
from pathlib import Path

import cv2
import numpy as np

from bestfirst_common.imaging.patches import cut_patch
from bestfirst_common.imaging.photo import Photo
from bestfirst_proto.arrays import Ints
from bestfirst_proto.codec import project
from bestfirst_proto.features import Features
from bestfirst_proto.packing import pack, pack_positions, unpack
from bestfirst_proto.patches import PatchRequest

# The last ones lie at or past the ends of the ranges.
KEYPOINTS = [
    [0.5, 0.25, 0.015625, 1.0],
    [0.123, 0.654, 0.0071, 4.5],
    [0.9, 0.1, 0.11, 3.125],
    [0.333, 0.7, 0.02, -0.5],
    [0.0, 0.0, 0.0005, 0.0],
    [1.0, 1.0, 0.9, 6.28125],
    [-0.25, 1.5, 0.03, 7.0],
]
POSITIONS = [[0.0, 0.0, 0.0], [0.5, -1.25, 2.0], [-8.0, 8.0, 100.0]]
PATCH_CORNERS = [((4, 2), (28, 5), (26, 21), (6, 19)), ((-6, -4), (20, 0), (20, 30), (-6, 30))]


def main() -> None:
    features = Features.of_one_photo(np.array(KEYPOINTS, np.float32), _descriptors())
    vectors = {
        "features": [_feature(features[row : row + 1]) for row in range(len(features))],
        "positions": [
            {"position": position, "record": pack_positions(np.array([position])).hex()}
            for position in POSITIONS
        ],
        "patches": [_patch(corners) for corners in PATCH_CORNERS],
    }
    path = Path(__file__).parents[1] / "proto" / "test-vectors.json"
    path.write_text(json.dumps(vectors).replace(', "', ',\n  "').replace(", {", ",\n {") + "\n")


def _descriptors() -> Ints:
    noise = np.random.default_rng(0).integers(0, 256, (16, 16), np.uint8)
    image = cv2.resize(noise, (96, 96), interpolation=cv2.INTER_CUBIC)
    _, real = cv2.SIFT.create(contrastThreshold=0.02).detectAndCompute(image, None)
    extremes = np.array([np.zeros(128), np.full(128, 255), 255 * np.eye(128)[5]], np.uint8)
    return np.vstack([real[: len(KEYPOINTS) - len(extremes)].astype(np.uint8), extremes])


def _patch(corners: tuple[tuple[float, float], ...]) -> dict[str, object]:
    """The photo is 32 × 24, and its pixel (x, y) has the colour (8x, 10y, 255 − 4x − 4y)."""
    y, x = np.indices((24, 32))
    photo = Photo(np.dstack([8 * x, 10 * y, 255 - 4 * (x + y)]).astype(np.uint8), (32, 24))
    request = PatchRequest(0, corners, 12, 4)
    return {"request": vars(request), "pixels": cut_patch(photo, request).hex()}


def _feature(feature: Features) -> dict[str, object]:
    compact = pack(feature, "compact")
    return {
        "keypoint": feature.keypoints[0].tolist(),
        "descriptor": feature.descriptors.tobytes().hex(),
        "vector": project(feature.descriptors)[0].tolist(),
        "compact": compact.hex(),
        "restored_vector": unpack(compact, "compact").vectors[0].tolist(),
        "sift": pack(feature, "sift").hex(),
    }


if __name__ == "__main__":
    main()
