"""Reading the files that may lie beside an object's photos: its metadata, and an export's own."""

import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bestfirst_common.catalog.checks import (
    MAX_JSON_FILE_BYTES,
    Metadata,
    check_metadata,
    parse_json,
)
from bestfirst_common.catalog.export import MANIFEST_FILE, METADATA_FILE, UNFINISHED_FILE, Manifest
from bestfirst_proto.errors import LimitError, RequestError
from bestfirst_proto.options import composed


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST_FILE
    if (content := _read_json(path)) is None:
        return None
    try:
        return Manifest.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise RequestError(
            f"{path} is damaged at {where!r} ({first['msg']}): export again."
        ) from None


def check_finished(folder: Path) -> None:
    if os.path.exists(folder / UNFINISHED_FILE):  # noqa: PTH110 (Path.exists can raise)
        raise RequestError(
            f"{folder} is an export that did not finish, so objects are missing: export again, or "
            f"delete its {UNFINISHED_FILE} to add what it has."
        )


def missing_photos(folder: Path, manifest: Manifest) -> list[str]:
    present = {composed(path.name) for path in folder.iterdir()}
    return [name for name in manifest.files if composed(name) not in present]


def read_metadata(folders: list[Path]) -> Metadata | None:
    """What the folders' metadata files hold together. None if there is none."""
    metadata = None
    for path in metadata_files(folders):
        if (content := _read_json(path)) is not None:
            metadata = (metadata or {}) | check_metadata(content, str(path))
    return metadata


def metadata_files(folders: list[Path]) -> list[Path]:
    """In any letter case, as Windows and macOS would find them."""
    pattern = "".join(f"[{letter}{letter.upper()}]" for letter in METADATA_FILE)
    return [path for folder in folders for path in sorted(folder.glob(pattern))]


def _read_json(path: Path) -> Any:
    """None if there is no such file."""
    try:
        if path.stat().st_size > MAX_JSON_FILE_BYTES:
            raise LimitError(f"{path} is larger than {MAX_JSON_FILE_BYTES >> 20} MB: shorten it.")
        return parse_json(path.read_bytes(), str(path))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise RequestError(f"Cannot read {path}: {error.strerror}.") from None
