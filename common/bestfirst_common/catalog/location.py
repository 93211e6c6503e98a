"""Where a catalog is: a folder, or a database's URL."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from bestfirst_proto.errors import CatalogError

FILE_NAME = "catalog.sqlite"
WRITER_WAIT_SECONDS = 60  # how long a write waits for its turn before it gives up

_DRIVERS = {"postgres", "postgresql", "postgresql+psycopg"}
# Taken for a folder, these would put a password in messages and on the disk.
_MISTYPED = re.compile(r"\bpassword=|^postgres\S*//|:.+:.*@|^\w\w+:.+@")
_FORMS = "give a folder, or a URL such as postgresql://user:password@host/database"


class MissingCatalogError(CatalogError):
    """Nothing has been added there yet, or the catalog was deleted."""


@dataclass(frozen=True, repr=False)
class Location:
    url: URL
    name: str
    """What messages call the catalog. It holds no password."""
    file: Path | None = None
    """The SQLite file, if it is one."""

    @classmethod
    def parse(cls, text: str | os.PathLike[str]) -> Self:
        text = os.fspath(text)
        if not text or _MISTYPED.search(text.partition("://")[0]):
            raise CatalogError(f"That is not a catalog's address: {_FORMS}.")
        if "://" not in text:
            return cls._of_file(Path(text).expanduser() / FILE_NAME, text)
        try:
            url = make_url(text)
        except ArgumentError, ValueError:
            raise CatalogError(f"The catalog's URL cannot be read: {_FORMS}.") from None
        if url.drivername == "sqlite" and url.database:
            return cls._of_file(Path(url.database), text)
        if url.drivername not in _DRIVERS:
            raise CatalogError(f"Cannot open a {url.drivername}:// catalog here: {_FORMS}.")
        # Part of a password with a bare @ would be taken for the host, and shown in messages.
        if text.count("@") > 1:
            raise CatalogError("The catalog's URL has a stray @: write it as %40 in a password.")
        name = URL.create("postgresql", url.username, None, url.host, url.port, url.database)
        return cls(url.set(drivername="postgresql+psycopg"), str(name))

    def missing(self) -> MissingCatalogError:
        return MissingCatalogError(
            f"There is no catalog at {self.name}: make one with `bestfirst add`."
        )

    @classmethod
    def _of_file(cls, file: Path, name: str) -> Self:
        file = file.absolute()
        return cls(URL.create("sqlite", database=str(file)), name, file)
