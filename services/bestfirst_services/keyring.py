"""The folder of keys: who may come in, in which role, and to see what."""

import hashlib
import json
import logging
import os
import re
import secrets
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import zmq

from bestfirst_proto.credentials import Credentials
from bestfirst_proto.errors import AccessError, NotFoundError, RequestError
from bestfirst_proto.scope import WHOLE, Scope
from bestfirst_services.settings import is_loopback

log = logging.getLogger(__name__)

Role = Literal["admin", "search", "visitor"]
SERVICES = ":services"
"""Who holds the server's own key."""
VISITOR_PREFIX = ":"
"""The start of the owner of a visitor's queries. No key's name has it."""
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


@dataclass(frozen=True)
class Holder:
    """Someone whom a key admits. The server keeps nothing that would let it pose as them."""

    name: str
    role: Role
    public: str = ""
    token_hash: str = ""
    tag: str | None = None
    fields: tuple[str, ...] | None = None

    @cached_property
    def scope(self) -> Scope:
        return Scope(self.tag, None if self.fields is None else tuple(self.fields))

    @property
    def owner(self) -> str:
        """Who owns their queries. A new key with an old name does not inherit them."""
        return f"{self.name}:{self.token_hash[:8]}" if self.token_hash else self.name


EVERYONE = Holder("", "admin")
"""The holder of every connection to a server that has no keys."""


class Keyring:
    """`server.json` holds the server's key pair, and `NAME.allowed` each holder's public part."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.own = Credentials.read(folder / "server.json")
        except AccessError:
            raise AccessError(
                f"Cannot read the server's key in {folder}; make keys with "
                f"`bestfirst keys create NAME --keys {folder}`."
            ) from None
        self.refresh()

    @classmethod
    def ensure(cls, folder: Path) -> Keyring:
        """Open the keyring, making it first if there is none."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder / "server.json").exists():
            public, secret = (key.decode() for key in zmq.curve_keypair())
            with suppress(FileExistsError):
                _write_private(folder / "server.json", Credentials(public, public, secret))
        return cls(folder)

    def refresh(self) -> None:
        """Read the holders again, so that new and revoked keys take effect."""
        holders = []
        for path in sorted(self.folder.glob("*.allowed")):
            try:
                holders.append(Holder(**json.loads(path.read_bytes())))
            except OSError, ValueError, TypeError:
                log.debug("Passing over %s, which is not a key", path)
        self.holders = holders
        # The services authenticate to each other with the server's own key.
        services = Holder(SERVICES, "admin", self.own.public)
        self._by_public = {holder.public: holder for holder in [*holders, services]}
        self._by_token = {holder.token_hash: holder for holder in holders}
        self._by_owner = {holder.owner: holder for holder in holders}

    def holder_of_key(self, public: str) -> Holder | None:
        return self._by_public.get(public)

    def holder_of_token(self, token: str) -> Holder | None:
        return self._by_token.get(_hashed(token))

    def holder_named(self, owner: str) -> Holder:
        """The holder that the gateway has admitted, perhaps by a key that is new here."""
        if owner not in self._by_owner:
            self.refresh()
        if owner not in self._by_owner:
            raise AccessError("This key has been revoked, or has not reached every service yet.")
        return self._by_owner[owner]

    def create(
        self, name: str, role: Role, key_file: Path | None = None, scope: Scope = WHOLE
    ) -> Path:
        """Admit a new holder. Returns the file to give them."""
        allowed = self._allowed_file(name)
        key_file = key_file or self.folder / f"{name}.key"
        for path in (allowed, key_file):
            if path.exists():
                raise RequestError(f"{path} exists; revoke that key or choose another name.")
        public, secret = (key.decode() for key in zmq.curve_keypair())
        token = secrets.token_hex(24)
        try:
            _write_private(key_file, Credentials(self.own.public, public, secret, token))
        except OSError as error:  # which would name the draft
            raise RequestError(f"Cannot write {key_file}: {error.strerror}.") from None
        _write_private(allowed, Holder(name, role, public, _hashed(token), scope.tag, scope.fields))
        self.refresh()
        return key_file

    def revoke(self, name: str) -> None:
        try:
            self._allowed_file(name).unlink()
        except FileNotFoundError:
            raise NotFoundError(f"There is no key {name!r} in {self.folder}.") from None
        (self.folder / f"{name}.key").unlink(missing_ok=True)
        self.refresh()

    def _allowed_file(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise RequestError(f"{name!r} cannot name a key; use letters, digits, '.', '_' or '-'.")
        return self.folder / f"{name}.allowed"


def keyring_for(host: str, folder: Path | None) -> Keyring | None:
    """The keys that guard a listener on `host`. Only loopback may go without."""
    if folder is None and not is_loopback(host):
        raise AccessError(
            f"Listening on {host} needs keys: run `bestfirst keys create NAME`, then pass "
            "--keys bestfirst-keys or set BESTFIRST_KEYS."
        )
    return Keyring(folder) if folder else None


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _write_private(path: Path, record: Any) -> None:
    """Whole or not at all, readable by its owner only, and never over another file."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        # Unset limits are left out, since release 0.1.0 rejects a key that has these fields.
        stated = {name: value for name, value in asdict(record).items() if value is not None}
        json.dump(stated, draft, indent=2)
        draft.flush()
        os.link(draft.name, path)
