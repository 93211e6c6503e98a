"""An object's width in metres, which its metadata may state and which sets its poses' unit."""

import math
from collections.abc import Mapping
from typing import Any

from bestfirst_proto.errors import RequestError

WIDTH_FIELD = "width_m"
"""The field of an object's metadata that holds its width in metres."""
WIDTHS = (1e-6, 1e6)


def width_in(metadata: Mapping[str, Any]) -> float | None:
    """A spreadsheet gives it as text, perhaps with a decimal comma."""
    try:
        width = float(str(metadata.get(WIDTH_FIELD)).replace(",", "."))
    except ValueError:
        width = math.nan
    return width if WIDTHS[0] <= width <= WIDTHS[1] else None


def width_fields(width: float | None) -> dict[str, float]:
    """The metadata that states a width, if there is one."""
    if width is not None and not width_in({WIDTH_FIELD: width}):
        raise RequestError(f"The width must be metres above zero, not {width}.")
    return {} if width is None else {WIDTH_FIELD: width}
