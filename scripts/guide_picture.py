"""`python -m scripts.guide_picture` takes docs/img/guide.png: /guide on a phone, in Chromium."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from bestfirst import Catalog
from bestfirst_cli.samples.dataset import DISTANCE, make_thing
from bestfirst_cli.samples.scene import Camera, photograph
from tests.support.browsers import chromium
from tests.support.processes import Server

PICTURE = Path(__file__).parents[1] / "docs" / "img" / "guide.png"
POSTER = make_thing(1)
LABEL = {"title": "Cobalt Harbour", "text": "A poster for a harbour festival."}


def camera_frame() -> Image.Image:
    """An upright frame with the poster in its upper half, which the label leaves uncovered."""
    camera = Camera.orbiting(-20, 8, DISTANCE, roll=-2)
    scene = photograph(POSTER.faces, camera, np.random.default_rng(0))
    return Image.fromarray(np.pad(scene[:, 110:530], ((0, 400), (0, 0), (0, 0)), "edge"))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Catalog(folder / "catalog") as catalog:
            catalog.add(POSTER.name, [POSTER.faces[0].texture], metadata=LABEL)
        camera_frame().save(video := folder / "camera.mjpeg", "JPEG", quality=95)
        with Server(folder / "catalog") as server, chromium(camera=video) as browser:
            page = browser.new_page(viewport={"width": 360, "height": 740}, device_scale_factor=1.5)
            page.goto(f"{server.url}/guide")
            page.locator("#content img[src]").first.evaluate("image => image.decode()")
            page.screenshot(path=PICTURE, animations="disabled")


if __name__ == "__main__":
    main()
