"""A whole client, written from proto/README.md alone: python minimal_client.py PHOTO [SERVER]"""

import json
import os
import sys
from typing import Any

import cv2
import msgpack
import numpy as np
import zmq

CHECKPOINTS = [16, 32, 64, 120, 248]
RECORD = np.dtype([("keypoint", "<u2", 4), ("descriptor", "u1", 128)])


def sift_records(photo: Any) -> Any:
    """The photo's features at 320 px, best first, in the `sift` encoding."""
    scale = 320 / max(photo.shape)
    small = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    keypoints, descriptors = cv2.SIFT.create(contrastThreshold=0.02).detectAndCompute(small, None)
    records = np.zeros(len(keypoints), RECORD)
    if not keypoints:
        return records
    x, y, size, degrees, response = np.array(
        [(*point.pt, point.size, point.angle, point.response) for point in keypoints]
    ).T
    x, y = x + 0.25, y + 0.25
    fractions = [x / 320, y / 320, np.log2(size / 320) / 10 + 1, degrees / 360]
    records["keypoint"] = np.clip(np.transpose(fractions) * 65536, 0, 65535)
    records["descriptor"] = descriptors
    off_centre = (x / small.shape[1] - 0.5) ** 2 + (y / small.shape[0] - 0.5) ** 2
    score = np.minimum(size, 6) * response * np.exp(-off_centre / (2 * 0.3**2))
    return records[np.argsort(-score)]


def search(path: str, server: str = "tcp://127.0.0.1:7400") -> Any:
    photo = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
    if photo is None:
        sys.exit(f"Cannot read {path}.")
    records = sift_records(photo)
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.set(zmq.LINGER, 0)
        socket.set(zmq.RCVTIMEO, 10_000)
        socket.connect(server)
        opening = {"t": "o", "v": 1, "q": os.urandom(12), "d": photo.shape[1::-1], "c": "sift"}
        start = 0
        for number, end in enumerate(CHECKPOINTS):
            frame = {"t": "b", "n": number} if number else opening
            is_last = end >= min(len(records), CHECKPOINTS[-1])
            socket.send(msgpack.packb({**frame, "f": records[start:end].tobytes(), "e": is_last}))
            reply = msgpack.unpackb(socket.recv())
            if reply["t"] == "error":
                sys.exit(reply["message"])
            if reply["verdict"] != "searching":
                break
            start = end
    return reply


if __name__ == "__main__":
    print(json.dumps(search(*sys.argv[1:])))
