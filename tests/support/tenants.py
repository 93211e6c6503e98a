"""One server for two customers, and callers who may each see only a part of it.

Whatever a caller must not see has a telltale word in it, so that any answer can be searched for a
leak: `theirs` in all that is the other customer's, and `insured` in the private field.
"""

import secrets
from contextlib import contextmanager
from dataclasses import dataclass, field

from bestfirst import Catalog, Client
from bestfirst_proto.credentials import Credentials
from bestfirst_proto.scope import Scope
from bestfirst_services.keyring import Keyring
from tests.support.gateways import browser_of, new_address
from tests.support.processes import Server, wait_for

TAG, OTHER_TAG = "hall", "hall-theirs"
PUBLIC = {"Title": "A poster", "Made in, by": "Delft"}
METADATA = {**PUBLIC, "insured value": "insured for 9,000"}
OURS = ["ours", "shared"]
THEIRS = ["theirs", "theirs-twin"]


@dataclass(frozen=True)
class Viewer:
    name: str
    role: str
    tag: str | None = None
    fields: tuple[str, ...] | None = None

    @property
    def objects(self):
        return OURS if self.tag else OURS + THEIRS

    @property
    def metadata(self):
        return METADATA if self.fields is None else PUBLIC

    def check(self, answer):
        """Gives the answer back, unless it has anything in it that this viewer must not see."""
        text = repr(answer)
        assert not (self.tag and "theirs" in text), text
        assert not (self.fields and "insured" in text), text
        assert self.role == "admin" or OTHER_TAG not in text, text
        return answer


_FIELDS = ("made in, by",)
KEYS = [
    Viewer("guide", "search", TAG),
    Viewer("kiosk", "search", None, _FIELDS),
    Viewer("curator", "admin", TAG),
    Viewer("clerk", "admin", None, _FIELDS),
    Viewer("volunteer", "admin", TAG, _FIELDS),
]
VISITOR = Viewer("visitor", "visitor", None, _FIELDS)
VIEWERS = [*KEYS, VISITOR]
CURATORS = [viewer for viewer in KEYS if viewer.role == "admin"]
OPERATOR = Viewer("operator", "admin")
RIVAL = Viewer("rival", "admin", OTHER_TAG)
NEWCOMER = Viewer("newcomer", "admin", "hall-their")
"""Its tag is on no object yet, and is nearly the other customer's."""


@dataclass
class Tenants:
    server: Server
    catalog: Catalog
    keyring: Keyring
    views: dict
    """A catalog photo of each object, and of one `spare` that is not in the catalog."""
    photos: dict
    """A query photo of each."""
    keys: dict = field(default_factory=dict)

    def headers(self, viewer):
        if viewer is VISITOR:
            return {"Bestfirst-Visitor": secrets.token_hex(12), "X-Forwarded-For": new_address()}
        return {"Authorization": f"Bearer {self.keys[viewer].token}"}

    def http(self, viewer):
        """Every answer that it reads is checked. It may repeat an id that the request named."""

        def check(answer):
            if not answer.headers.get("Content-Type", "").startswith("text/event-stream"):
                body = answer.read()
                viewer.check(body.replace(b"'theirs'", b"") if answer.is_error else body)

        hooks = {"response": [check]} if viewer not in (OPERATOR, RIVAL) else {}
        return browser_of(self.server.url, headers=self.headers(viewer), event_hooks=hooks)

    def client(self, viewer):
        return Client(self.server.address, key=self.keys[viewer])

    def search_as_others(self):
        """Queries that no viewer with the tag, and none but an admin, may follow."""
        query_ids = []
        for viewer in (RIVAL, OPERATOR):
            with self.client(viewer) as client:
                query_ids.append(f"theirs-{secrets.token_hex(8)}")
                client.search(self.photos["shared"], source="theirs", query_id=query_ids[-1])
        return query_ids

    def restore(self):
        """Undo a test's changes, and wait until searches follow."""
        tags = {"ours": [TAG], "shared": [TAG, OTHER_TAG], **dict.fromkeys(THEIRS, (OTHER_TAG,))}
        found = {one.id: one for one in self.catalog.list()}
        if changed := [id for id, one in found.items() if id not in tags or len(one.views) != 1]:
            self.catalog.remove(*changed)
        for id in tags:
            if id in changed or id not in found:
                self.catalog.add(id, self.views[id])
            self.catalog.edit(id, metadata=METADATA, tags=tags[id])
        for viewer, count in [(OPERATOR, 4), (CURATORS[0], 2), (RIVAL, 3)]:
            with self.client(viewer) as client:
                wait_for(lambda: client.status().objects == count)  # noqa: B023


@contextmanager
def serving_tenants(folder, sample, redis_url):
    names = sorted(one.parent.name for one in sample.glob("catalog/*/front.jpg"))
    named = dict(zip(["ours", "shared", "theirs", "spare"], names, strict=False))
    named["theirs-twin"] = named["ours"]
    views = {id: sample / "catalog" / name / "front.jpg" for id, name in named.items()}
    photos = {id: sample / "queries" / name / "1.jpg" for id, name in named.items()}
    keyring = Keyring.ensure(folder / "keys")
    keys = {
        one: Credentials.read(keyring.create(one.name, one.role, None, Scope(one.tag, one.fields)))
        for one in [*KEYS, OPERATOR, RIVAL, NEWCOMER]
    }
    options = ["--keys", keyring.folder, "--redis", redis_url, "--behind-proxy"]
    options += ["--public-search", "--public-field", *_FIELDS, "--keep-misses", 7]
    with Catalog(folder / "catalog") as catalog, Server(folder / "catalog", *options) as server:
        tenants = Tenants(server, catalog, keyring, views, photos, keys)
        tenants.restore()
        yield tenants
