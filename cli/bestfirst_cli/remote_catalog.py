"""A catalog behind a gateway, with the methods of `Catalog` that the commands use."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, Self, cast
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError

from bestfirst_common.catalog.checks import as_text
from bestfirst_common.catalog.entries import CatalogObject, Entry, HeldPhoto, Outcome
from bestfirst_common.catalog.export import ExportedFile
from bestfirst_common.catalog.merging import SourcePhoto
from bestfirst_common.review.auditing import Finding
from bestfirst_proto.credentials import Credentials
from bestfirst_proto.errors import (
    AccessError,
    BusyError,
    NotFoundError,
    PhotoError,
    RequestError,
    UnavailableError,
    error_from,
)
from bestfirst_services.gateway.changes import Refusal, Submitted
from bestfirst_services.gateway.limits import MAX_UPLOAD_BYTES
from bestfirst_services.settings import is_loopback

POLL_SECONDS = 0.5
BUSY_TRIES = 30  # a second apart
UPLOAD_BYTES = MAX_UPLOAD_BYTES // 4  # less would rebuild an object's model more often
_STATUSES = ("added", "updated", "failed", "unchanged", "no_photos")  # in order of precedence
_TIMEOUT = httpx.Timeout(900, connect=10)  # an add may retrain the vocabulary before it answers
_OBJECT = TypeAdapter(CatalogObject)


class Upload(NamedTuple):
    """One request: an entry, with as many of its photos as fit."""

    entry: dict[str, Any]
    files: list[bytes]


class RemoteCatalog:
    def __init__(self, address: str, key: str | None) -> None:
        url = _parsed(address)
        is_secure = url.scheme == "https"
        if key and not is_secure and not is_loopback(url.host):
            raise AccessError(f"The key would travel to {url.host} in the clear; use https://.")
        headers = {"Authorization": f"Bearer {Credentials.read(key).token}"} if key else {}
        self._name = str(url)
        # A proxy from the environment would see a token that travels without TLS.
        self._http = httpx.Client(
            base_url=url, headers=headers, timeout=_TIMEOUT, trust_env=is_secure
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def add_many(
        self, entries: Iterable[Entry], *, dry_run: bool = False, dask: str | None = None
    ) -> Iterator[Outcome]:
        if dask:
            raise RequestError("--dask needs the catalog's folder or database, not a gateway.")
        for entry in entries:
            known, unsent = self._find(entry.id), Outcome(entry.id)
            unsent.cleared = entry.cleared_from(known.metadata if known else {})
            uploads = _uploads(entry, known, unsent)
            yield _combined(unsent, [self._submit(entry.id, upload, dry_run) for upload in uploads])

    def retag(self, *ids: str, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        asked = {"ids": [as_text(id) for id in ids], "add": add, "remove": remove}
        self._ask("POST", "v1/taggings", json=asked)

    def remove(self, *ids: str) -> None:
        self._ask("POST", "v1/removals", json={"ids": [as_text(id) for id in ids]})

    def remove_view(self, id: str, view: str) -> CatalogObject:
        return _object(self._ask("DELETE", f"v1/views/{_in_path(id)}", view=view))

    def get(self, id: str) -> CatalogObject:
        return _object(self._ask("GET", f"v1/objects/{_in_path(id)}"))

    def holders(self, digests: Sequence[str]) -> Sequence[HeldPhoto]:
        held = self._ask("POST", "v1/holders", json={"digests": digests}).json()
        return [HeldPhoto(**one) for one in held]

    def release(self, photo: HeldPhoto) -> None:
        edit = {"id": photo.id, "remove_views": [photo.digest], "is_move": True}
        self._ask("POST", "v1/edits", files={"edit": (None, json.dumps(edit).encode())})

    def count(self, *, tag: str | None = None) -> int:
        return int(self._ask("GET", "v1/objects", limit=1, tag=tag).json()["total"])

    def audit(self, *, tag: str | None, advance: Callable[[], object]) -> Sequence[Finding]:
        if tag is not None:
            raise RequestError("A gateway checks all that the key may see, so leave out --tag.")
        self._ask("POST", "v1/review/audit")
        done = 0
        while running := (audit := self._ask("GET", "v1/review/audit").json())["running"]:
            for _ in range(done, done := running["done"]):
                advance()
            time.sleep(POLL_SECONDS)
        if audit["error"]:
            raise UnavailableError(audit["error"])
        return [
            Finding(one["kind"], tuple(named["id"] for named in one["objects"]))
            for one in audit["findings"]
        ]

    def photo(self, id: str, view: str) -> bytes:
        return self._ask("GET", f"v1/views/{_in_path(id)}", view=view).content

    def tags(self) -> dict[str, int]:
        return dict(self._ask("GET", "v1/tags").json())

    def list(
        self,
        *,
        after: str | None = None,
        limit: int | None = None,
        tag: str | None = None,
        find: str | None = None,
    ) -> Sequence[CatalogObject]:
        page = self._ask("GET", "v1/objects", after=after, limit=limit, tag=tag, q=find).json()
        return [_OBJECT.validate_python(one) for one in page["objects"]]

    def _find(self, id: str) -> CatalogObject | None:
        with suppress(NotFoundError):
            return self.get(id)
        return None

    def _submit(self, id: str, upload: Upload, dry_run: bool) -> Outcome:
        fields = [("entry", (None, json.dumps(upload.entry, default=vars).encode()))]
        files = [*fields, *(("photo", ("photo", data)) for data in upload.files)]
        try:
            answer = self._ask("POST", "v1/entries", files=files, dry_run=dry_run)
        except RequestError as error:
            return Outcome(id, "failed", errors=[error])
        return Submitted.model_validate_json(answer.content).outcome()

    def _ask(
        self, method: str, path: str, json: Any = None, files: Any = None, **query: object
    ) -> httpx.Response:
        params = {name: as_text(str(value)) for name, value in query.items() if value is not None}
        for _ in range(BUSY_TRIES):
            try:
                answer = self._http.request(method, path, params=params, json=json, files=files)
            except httpx.HTTPError as error:
                raise UnavailableError(
                    f"Cannot reach {self._name} ({error}); check that `bestfirst serve` runs "
                    "there, and that SSL_CERT_FILE names its certificate if it is self-signed."
                ) from None
            if answer.is_success and "text/" not in answer.headers.get("Content-Type", ""):
                return answer
            if not isinstance(refusal := self._refusal(answer), BusyError):
                break
            time.sleep(1)
        raise refusal

    def _refusal(self, answer: httpx.Response) -> Exception:
        try:
            refusal = Refusal.model_validate_json(answer.content)
        except ValidationError:
            return UnavailableError(
                f"{self._name} answered with status {answer.status_code}, and not as a bestfirst "
                "gateway does; check the address."
            )
        if refusal.code == "unauthorized":
            return AccessError(f"{self._name} needs a valid admin key; pass its file as --key.")
        return error_from(refusal.code, refusal.message)


def _parsed(address: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(address)
        if url.host and not url.userinfo:
            return url.copy_with(query=None, fragment=None)
    raise RequestError("A gateway's address looks like http://127.0.0.1:7480, with no password.")


def _in_path(id: str) -> str:
    """A URL would lose the ids "." and "..". The server trims the space."""
    return quote(f" {id}" if id in (".", "..") else as_text(id), safe="")


def _object(answer: httpx.Response) -> CatalogObject:
    return _OBJECT.validate_json(answer.content)


def _uploads(entry: Entry, known: CatalogObject | None, unsent: Outcome) -> Iterator[Upload]:
    """Notes in `unsent` the photos that cannot be read, or that need no upload."""
    if known and (held := _held_if_all(known, entry)):
        unsent.photos = held
        unsent.skipped = [SourcePhoto.of(source).name or "" for source in entry.photos]
        entry = replace(entry, photos=(), named_after=None)
    upload = Upload({**vars(entry), "photos": []}, [])
    for source in entry.photos:
        try:
            photo = SourcePhoto.of(source)
            content, digest = photo.read()
        except PhotoError as error:
            unsent.errors.append(error)
            continue
        data, unsent.photos[digest] = cast(bytes, content), photo.origin
        if upload.files and len(data) + sum(map(len, upload.files)) > UPLOAD_BYTES:
            yield upload
            upload = Upload({**upload.entry, "photos": []}, [])
        exported = source.exported and ExportedFile.of(source.exported).model_dump()
        described = {"name": photo.name, "origin": photo.origin, "exported": exported}
        upload.entry["photos"].append(described)
        upload.files.append(data)
    yield upload


def _combined(unsent: Outcome, outcomes: list[Outcome]) -> Outcome:
    status = min((outcome.status for outcome in outcomes), key=_STATUSES.index)
    whole = Outcome(outcomes[0].id, "failed" if status == "no_photos" and unsent.errors else status)
    for outcome in (unsent, *outcomes):
        for name in ("added", "replaced", "skipped", "warnings", "errors"):
            getattr(whole, name).extend(getattr(outcome, name))
        whole.left_out |= outcome.left_out
        whole.restored |= outcome.restored
    whole.kept = outcomes[0].kept  # each request has all the fields
    if whole.status != "failed":
        whole.cleared = [name for name in unsent.cleared if name not in whole.kept]
        whole.photos = {one: at for one, at in unsent.photos.items() if one not in whole.left_out}
    return whole


def _held_if_all(known: CatalogObject, entry: Entry) -> dict[str, str | None]:
    """The photos' origins by digest, if the object has them all. Only then is nothing sent, since
    which view a changed file replaces depends on the other files."""
    views = {
        (view.name, view.digest) for view in known.views if entry.detail in (None, view.detail)
    }
    held = {}
    with suppress(PhotoError):
        for photo in map(SourcePhoto.of, entry.photos):
            if entry.focal_35mm or (photo.name, digest := photo.read()[1]) not in views:
                return {}
            held[digest] = photo.origin
        return held
    return {}
