"""The examples in the docs."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, *languages):
    """The language and the code of each fenced block in one of these languages."""
    blocks = re.findall(r"^```(\w+)\n(.*?)^```$", (DOCS / page).read_text(), re.M | re.S)
    return [(language, code) for language, code in blocks if language in languages]
