"""Writing to a terminal, with users' text kept as text."""

import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CONTROLS = ("Cc", "Cs", "Zl", "Zp")
# These reorder the text after them. Joiners and direction marks are part of some languages' words.
_OVERRIDES = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that the terminal obeys none."""
    return "".join(ascii(one)[1:-1] if _is_control(one) else one for one in text)


def _is_control(character: str) -> bool:
    is_override = unicodedata.bidirectional(character) in _OVERRIDES
    return is_override or unicodedata.category(character) in _CONTROLS


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def complain(sentence: str) -> None:
    print(printable(sentence), file=sys.stderr)


@contextmanager
def progress_bar(verb: str, total: int) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True, soft_wrap=True)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(verb, total=total)
        yield lambda count: bar.advance(task, count)
