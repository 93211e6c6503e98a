"""What an evaluation is given: a catalog, and questions whose answers are known."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Kind = Literal["photos", "pairs", "strangers"]


@dataclass(frozen=True)
class Question:
    kind: Kind
    photos: tuple[Path, ...]
    relevant: frozenset[str] = frozenset()
    """The objects that are right answers. A stranger has none."""


@dataclass
class LabelledSet:
    directory: Path
    catalog: dict[str, list[Path]] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What a reader of the figures should know."""
    errors: list[str] = field(default_factory=list)
    """One sentence for each file that had to be left out."""

    def label(self, path: Path) -> str:
        """A photo's way from the set's folder, or else its whole path."""
        is_inside = path.is_relative_to(self.directory)
        return str(path.relative_to(self.directory) if is_inside else path.absolute())
