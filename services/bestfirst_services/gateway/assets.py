"""The pages and the JavaScript client, compressed and served from memory."""

import gzip
import hashlib
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path

from fastapi import HTTPException, Request, Response

_HERE = Path(__file__).parent
_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".json": "application/json",
    ".png": "image/png",
    ".svg": "image/svg+xml",
}


@dataclass(frozen=True)
class Asset:
    content: bytes
    suffix: str

    @cached_property
    def etag(self) -> str:
        return f'W/"{hashlib.sha256(self.content).hexdigest()[:16]}"'

    @cached_property
    def compressed(self) -> bytes:
        return gzip.compress(self.content, mtime=0)


@cache
def assets() -> dict[str, Asset]:
    """By path, with no first slash."""
    paths = {f"page/{path.name}": path for path in (_HERE / "page").iterdir()}
    paths |= {f"client/{path.name}": path for path in (_HERE / "client").glob("*.js")}
    found = {
        name: Asset(path.read_bytes(), path.suffix)
        for name, path in sorted(paths.items())
        if path.suffix in _TYPES
    }
    for package, name in [
        ("bestfirst_proto", "codec.json"),
        ("bestfirst_common.features", "matchability.json"),
    ]:
        found[f"client/{name}"] = Asset((files(package) / name).read_bytes(), ".json")
    found["bestfirst.js"] = Asset(b'export * from "./client/bestfirst.js";\n', ".js")
    return found | {"": found["page/index.html"], "docs": found["page/docs.html"]}


def respond(request: Request, asset: Asset | None) -> Response:
    if asset is None:
        raise HTTPException(404)
    headers = {"Cache-Control": "no-cache", "ETag": asset.etag, "Vary": "Accept-Encoding"}
    if asset.etag in request.headers.get("If-None-Match", ""):
        return Response(status_code=304, headers=headers)
    if "gzip" not in request.headers.get("Accept-Encoding", ""):
        return Response(asset.content, 200, headers, _TYPES[asset.suffix])
    headers["Content-Encoding"] = "gzip"
    return Response(asset.compressed, 200, headers, _TYPES[asset.suffix])


def serve_asset(request: Request) -> Response:
    return respond(request, assets().get(request.scope["path"][1:]))


PATHS = ("/", "/docs", "/bestfirst.js", "/page/{name}", "/client/{name}")
