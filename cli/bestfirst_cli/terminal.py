"""Writing to a terminal, with users' text kept as text."""

import sys
import unicodedata

_CONTROLS = ("Cc", "Cs", "Zl", "Zp")
# These reorder the text after them. Joiners and direction marks are part of some languages' words.
_OVERRIDES = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that none can steer the terminal."""
    return "".join(ascii(one)[1:-1] if _steers(one) else one for one in text)


def _steers(character: str) -> bool:
    is_override = unicodedata.bidirectional(character) in _OVERRIDES
    return is_override or unicodedata.category(character) in _CONTROLS


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def complain(sentence: str) -> None:
    print(printable(sentence), file=sys.stderr)
