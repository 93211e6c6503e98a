"""A picture of a result: the query beside its match, with the agreeing features and the outline."""

from contextlib import suppress
from pathlib import Path
from typing import cast

import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageFont

from bestfirst.client import Client
from bestfirst.searcher import Searcher
from bestfirst_cli.opening import Editable, open_catalog
from bestfirst_cli.terminal import complain
from bestfirst_common.imaging.photo import PhotoSource, read_photo
from bestfirst_common.sfm.resection import Lens, transformed
from bestfirst_proto.arrays import Array, Floats
from bestfirst_proto.errors import RequestError
from bestfirst_proto.options import Size
from bestfirst_proto.updates import Found, Update

PANEL = 800  # the longer side of each photo
MARGIN, CAPTION = 16, 44
MOST_PAIRS = 80  # more lines would hide the photos
_SMOOTHING = 2  # Pillow draws no soft edges, so we draw large and shrink
_PAPER, _INK, _OUTLINE, _PAIR = "#14181d", "#f2f4f6", "#35e0a1", "#ffc83dc0"
AXIS = 0.15  # its length, in longer sides of the photo
_AXES = ("#ff3030", "#20d020", "#3060ff")  # x, y and z


def draw_result(result: Update, query: PhotoSource, view: tuple[bytes, Size] | None) -> Image.Image:
    """`view` is the matched view's stored photo, and the size that `result.pairs` refers to."""
    photo = read_photo(query, longest=PANEL * _SMOOTHING, colour=True)
    panels = [_Panel(Image.fromarray(photo.pixels), photo.size, MARGIN * _SMOOTHING)]
    if view:
        stored = read_photo(view[0], longest=PANEL * _SMOOTHING, colour=True)
        left = panels[0].right + MARGIN * _SMOOTHING
        panels.append(_Panel(Image.fromarray(stored.pixels), view[1], left))
    in_view = (result.objects or [result]) if result.object else []
    for found in in_view:
        if (outline := found.object_outline or found.outline) and (
            found.query_photo == result.query_photo
        ):
            panels[0].outline(outline, found.object if len(in_view) > 1 else None)
    for found in result.objects or [result]:
        if found.query_photo == result.query_photo:
            panels[0].axes(axes_of(found, photo.size))
    width = panels[-1].right + MARGIN * _SMOOTHING
    height = max(panel.image.height for panel in panels) + (CAPTION + MARGIN) * _SMOOTHING
    canvas = Image.new("RGB", (width, height), _PAPER)
    for panel in panels:
        canvas.paste(panel.image, panel.corner)
    pen = ImageDraw.Draw(canvas, "RGBA")
    _draw_pairs(pen, panels, (result.pairs or [])[:MOST_PAIRS])
    font = ImageFont.load_default(18 * _SMOOTHING)
    pen.text((MARGIN * _SMOOTHING, CAPTION * _SMOOTHING / 2), _caption(result), _INK, font, "lm")
    return canvas.reduce(_SMOOTHING)


class _Panel:
    def __init__(self, image: Image.Image, size: Size, left: int) -> None:
        scale = PANEL * _SMOOTHING / max(size)
        self.image = image.resize([max(1, round(side * scale)) for side in size])
        self.corner = (left, CAPTION * _SMOOTHING)
        self.right, self._scale = left + self.image.width, scale

    def on_canvas(self, x: float, y: float) -> tuple[float, float]:
        return self.corner[0] + x * self._scale, self.corner[1] + y * self._scale

    def outline(self, corners: list[list[float]], label: str | None) -> None:
        points = np.array([*corners, *corners[:2]]) * self._scale
        pen = ImageDraw.Draw(self.image)
        pen.line(points.ravel().tolist(), _OUTLINE, 4 * _SMOOTHING, joint="curve")
        if label:
            font, middle = ImageFont.load_default(13 * _SMOOTHING), points[:-2].mean(axis=0)
            pen.text(tuple(middle), label, _INK, font, "mm", stroke_width=4, stroke_fill=_PAPER)

    def axes(self, axes: list[tuple[Floats, str]]) -> None:
        pen = ImageDraw.Draw(self.image)
        for ends, colour in axes:
            pen.line((ends * self._scale).ravel().tolist(), colour, 5 * _SMOOTHING)


def draw_on_frame(frame: Array, found: Found) -> Image.Image:
    """An RGB frame of a video, with the object's name, outline and axes."""
    image = Image.fromarray(frame)
    pen, width = ImageDraw.Draw(image), max(2, max(image.size) // 240)
    if outline := found.object_outline or found.outline:
        corners = np.ravel([*outline, *outline[:2]]).tolist()
        pen.line(corners, _OUTLINE, width, joint="curve")
    for ends, colour in axes_of(found, image.size):
        pen.line(ends.ravel().tolist(), colour, width + 1)
    font, name = ImageFont.load_default(9 * width), found.object or ""
    pen.text((4 * width, 2 * width), name, _INK, font, stroke_width=width // 2, stroke_fill=_PAPER)
    return image


def axes_of(found: Found, size: Size) -> list[tuple[Floats, str]]:
    """The (2, 2) ends of each axis of the object in a photo of `size`, with its colour."""
    if not (found.camera_from_object and found.camera):
        return []
    pose, lens = np.array(found.camera_from_object), Lens.of(found.camera)
    length = AXIS * max(size) / lens.focal * pose[2, 3]
    points = transformed(pose, length * np.eye(4, 3, -1))
    if (points[:, 2] <= 0).any():
        return []
    ends = lens.pixels(points).clip(-4 * max(size), 4 * max(size))
    if found.mirrored:
        ends[:, 0] = size[0] - ends[:, 0]
    return [(ends[[0, 1 + axis]], colour) for axis, colour in enumerate(_AXES)]


def _draw_pairs(pen: ImageDraw.ImageDraw, panels: list[_Panel], pairs: list[list[float]]) -> None:
    for pair in pairs:
        ends = [panel.on_canvas(*pair[2 * n : 2 * n + 2]) for n, panel in enumerate(panels)]
        pen.line(ends, _PAIR, _SMOOTHING)
        for end in ends:
            pen.circle(end, 4 * _SMOOTHING, _PAIR, _PAPER, _SMOOTHING)


def _caption(result: Update) -> str:
    if result.verdict == "ambiguous":
        return f"One of {', '.join(result.ties)}, after {result.bytes_sent:,} bytes"
    if result.object is None:
        return f"Not in the catalog, after {result.bytes_sent:,} bytes"
    agreeing = f"{len(result.pairs or [])} of {result.features_sent} features agree"
    return f"{result.object}, view {result.view}: {agreeing}, {result.bytes_sent:,} bytes"


_SIGNATURE = "bestfirst search --draw"


def destinations(file: Path, count: int) -> list[Path]:
    """A file for each of `count` queries: `file` itself, or else numbered from 1."""
    if file.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise RequestError(f"Cannot draw to {file}; end its name in .png, .jpg or .webp.")
    if not file.parent.is_dir():
        raise RequestError(f"Cannot draw to {file}; make the folder {file.parent} first.")
    numbered = [file.with_stem(f"{file.stem}-{number + 1}") for number in range(count)]
    files = [file] if count == 1 else numbered
    for one in files:
        # `--draw *.jpg` would take the first photo for the picture's name.
        if one.exists() and not _is_drawing(one):
            raise RequestError(
                f"Cannot draw to {one}, which holds something else; name a new file."
            )
    return files


def save_drawing(
    file: Path, result: Update, photos: list[str], catalog: str | Searcher, key: str | None
) -> None:
    if isinstance(catalog, str):
        with open_catalog(catalog, key) as opened:
            view = _matched_view(opened, result)
    elif isinstance(catalog, Client):
        view = None
        if result.object is not None:
            complain(f"{file} shows the query alone; for its match too, pass --draw-from.")
    else:
        view = _matched_view(cast(Editable, catalog), result)
    tags = Image.Exif()
    tags[ExifTags.Base.Software] = _SIGNATURE
    draw_result(result, photos[result.query_photo], view).save(file, exif=tags)


def _is_drawing(file: Path) -> bool:
    with suppress(OSError), Image.open(file) as image:
        return image.getexif().get(ExifTags.Base.Software) == _SIGNATURE
    return False


def _matched_view(catalog: Editable, result: Update) -> tuple[bytes, Size] | None:
    if result.object is None or result.view is None:
        return None
    sizes = {view.name: view.size for view in catalog.get(result.object).views}
    return catalog.photo(result.object, result.view), sizes[result.view]
