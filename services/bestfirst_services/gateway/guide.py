"""`/guide`: what a phone needs to find the visitors' guide, install it and open it offline."""

import io
import json
import re
from functools import cache
from typing import Annotated
from urllib.parse import urlencode

import segno
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from bestfirst_services.gateway import assets
from bestfirst_services.gateway.assets import Asset, respond
from bestfirst_services.gateway.state import CURATORS

router = APIRouter()

_IMPORT = re.compile(rb'^import [^;]+ from "\./(.+)";', re.M)


class Svg(Response):
    media_type = "image/svg+xml"


@router.get("/guide", include_in_schema=False)
def guide(request: Request) -> Response:
    return respond(request, assets.assets()["page/guide.html"])


@router.get("/guide/{path:path}", include_in_schema=False)
def guide_file(request: Request, path: str) -> Response:
    """A second address for each file, so that the service worker never holds the admin's page."""
    if not path:
        return RedirectResponse(f"../guide?{request.url.query}")
    return respond(request, assets.assets().get(path))


@router.get("/guide-offline.js", include_in_schema=False)
def service_worker(request: Request) -> Response:
    return respond(request, _service_worker())


@router.get("/guide.webmanifest", include_in_schema=False)
def manifest(tag: str = "") -> JSONResponse:
    icon = {"src": "guide/page/icon.png", "sizes": "512x512", "purpose": "any maskable"}
    fields = {
        "name": f"Guide: {tag}" if tag else "Guide",
        "start_url": f"guide?{urlencode({'tag': tag})}" if tag else "guide",
        "scope": "guide",
        "display": "standalone",
        "background_color": "#131715",
        "icons": [icon],
    }
    return JSONResponse(fields, media_type="application/manifest+json")


@router.get("/v1/qr-code", tags=["Operating"], dependencies=CURATORS, response_class=Svg)
def qr_code(
    address: Annotated[
        str, Query(pattern="^https?://[!-~]+$", max_length=2000, description="What it leads to.")
    ],
) -> Svg:
    """A QR code of an address, such as the guide's."""
    picture = io.BytesIO()
    segno.make_qr(address, error="m").save(picture, kind="svg", light="#fff", omitsize=True)
    return Svg(picture.getvalue())


@cache
def _service_worker() -> Asset:
    files = assets.assets()
    names = ["page/guide.js", "page/base.css", "page/guide.css", "page/icon.svg"]
    for name in names:  # it grows by the page's modules that the guide imports
        imported = (f"page/{module.decode()}" for module in _IMPORT.findall(files[name].content))
        names += [module for module in imported if module not in names]
    names += ["bestfirst.js", *(name for name in files if name.startswith("client/"))]
    release = {
        "paths": ["guide", *(f"guide/{name}" for name in names)],
        "digest": Asset("".join(file.etag for file in files.values()).encode(), "").etag,
    }
    preamble = f"self.guideFiles = {json.dumps(release)};\n".encode()
    return Asset(preamble + files["page/guide-offline.js"].content, ".js")
