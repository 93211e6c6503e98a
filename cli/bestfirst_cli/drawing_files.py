"""`search --draw`: where the pictures go, and where a match's photo comes from."""

from contextlib import suppress
from pathlib import Path
from typing import cast

from PIL import ExifTags, Image

from bestfirst.client import Client
from bestfirst.searcher import Searcher
from bestfirst_cli.catalogs import Editable, open_catalog
from bestfirst_cli.drawing import draw_result
from bestfirst_cli.terminal import complain
from bestfirst_proto.errors import RequestError
from bestfirst_proto.options import Size
from bestfirst_proto.updates import Update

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
