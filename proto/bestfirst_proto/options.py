"""What a client states when it opens a query."""

import unicodedata
from dataclasses import dataclass
from typing import Literal

Encoding = Literal["compact", "sift"]
Size = tuple[int, int]


@dataclass(frozen=True)
class Options:
    """With the features and the catalog's snapshot, these decide the result."""

    sizes: tuple[Size, ...]
    """Width and height in pixels of each upright photo of the query."""
    encoding: Encoding = "compact"
    method: str = "auto"
    top: int = 5
    """How many objects the ranking lists."""
    early_stop: bool = True
    find_all: bool = False
    """Report every known object in view. Such a query never stops early."""
    pairs: bool = False
    """Report the point pairs that agree with the match."""
    tag: str | None = None
    """Search only the objects that have this tag."""

    @property
    def stops_early(self) -> bool:
        return self.early_stop and not self.find_all


def composed(text: str) -> str:
    """One spelling for the é that a keyboard types and the é in a macOS file name."""
    return unicodedata.normalize("NFC", text).strip()
