"""Writing to a terminal, with users' text kept as text."""

import sys
import unicodedata


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that none can steer the terminal."""
    return "".join(
        ascii(character)[1:-1] if unicodedata.category(character) in ("Cc", "Cs") else character
        for character in text
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def complain(sentence: str) -> None:
    print(printable(sentence), file=sys.stderr)
