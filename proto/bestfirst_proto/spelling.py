"""How ids and tags are spelled, in a query and in the catalog alike."""

import unicodedata


def composed(text: str) -> str:
    """One spelling for the é that a keyboard types and the é in a macOS file name."""
    return unicodedata.normalize("NFC", text).strip()
