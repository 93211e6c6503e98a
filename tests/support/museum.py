"""A server for visitors, with labels as a museum writes them."""

from contextlib import contextmanager

import cv2
import numpy as np
from PIL import Image, ImageOps

from bestfirst import Catalog
from bestfirst_proto.credentials import Credentials
from bestfirst_services.keyring import Keyring
from tests.support.drawn import family, photo_of
from tests.support.processes import Server

HALL = "east hall"
MARKUP = "<img src=x onerror=alert(1)>"
LONG_TEXT = " ".join(["Thrown on a wheel, painted by hand and fired twice."] * 20)
LABELS = {
    "vase": {
        "Title": "Blue vase",
        "text": LONG_TEXT,
        "materials": ["tin glaze", "clay"],
        "url": "https://museum.example/vase",
        "insured value": 9000,
    },
    "poster": {"title": MARKUP, "audio": "file:///vase.wav", "url": "javascript:alert(1)"},
}


@contextmanager
def serving_museum(folder, sample, redis_url, audio):
    """Only the poster is in the hall."""
    names = dict(zip(LABELS, sorted(sample.glob("catalog/*")), strict=False))
    with Catalog(folder / "catalog") as catalog:
        for id, views in names.items():
            catalog.add(id, views / "front.jpg", metadata=LABELS[id], tags=[HALL] * (id != "vase"))
        catalog.edit("vase", metadata=LABELS["vase"] | {"audio": audio})
        for number, flat in enumerate(family("volumes")[:2], 1):
            catalog.add(f"volume {number}", [flat], metadata={"title": f"Atlas, part {number}"})
    keyring = Keyring.ensure(folder / "keys")
    admin_key = keyring.create("desk", "admin")
    options = ["--keys", keyring.folder, "--redis", redis_url, "--public-search"]
    for field in ("text", "materials", "audio", "url"):
        options += ["--public-field", field]
    with Server(folder / "catalog", *options, "--keep-misses", 7) as server:
        server.admin_key, server.token = admin_key, Credentials.read(admin_key).token
        server.keyring = keyring
        server.photos = {id: sample / "queries" / one.name / "1.jpg" for id, one in names.items()}
        server.photos |= _hard_photos(folder, server.photos["vase"])
        yield server


def _hard_photos(folder, vase):
    first, second, *_ = family("volumes")
    number = cv2.dilate((first != second).any(axis=2).astype(np.uint8), np.ones((41, 41)))
    covered = np.where(number[..., None], np.uint8([205, 150, 125]), first)
    photos = {name: folder / f"{name}.jpg" for name in ("volume 2", "some volume", "mirrored")}
    photos["volume 2"].write_bytes(photo_of(second))
    photos["some volume"].write_bytes(photo_of(covered))
    ImageOps.mirror(Image.open(vase)).save(photos["mirrored"])
    return photos
