"""The routes, the page and the middleware, put together."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from bestfirst_proto.errors import BestfirstError
from bestfirst_services.gateway import (
    assets,
    editing,
    events,
    guide,
    objects,
    operations,
    review,
    search,
    stream,
)
from bestfirst_services.gateway.access import VISITOR_HEADER
from bestfirst_services.gateway.changes import Refusal
from bestfirst_services.gateway.exposure import allowed_origins
from bestfirst_services.gateway.front import Front
from bestfirst_services.gateway.imports import routes as imports
from bestfirst_services.gateway.refusals import refusal, wrong_field
from bestfirst_services.gateway.state import Gateway


def create_app(gateway: Gateway) -> ASGIApp:
    app = FastAPI(
        title="bestfirst",
        summary="Name the object in a photo, follow rankings live, and edit the catalog.",
        version=version("bestfirst"),
        docs_url=None,  # FastAPI's own pages load from the internet
        redoc_url=None,
        redirect_slashes=False,
        responses={"default": {"model": Refusal, "description": "A refusal."}},
    )
    app.state.gateway = gateway
    for module in (search, stream, events, objects, editing, imports, review, guide, operations):
        app.include_router(module.router)
    for path in assets.PATHS:
        app.add_route(path, assets.serve_asset)
    for kind in (BestfirstError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _refuse)
    shared = CORSMiddleware(
        app,
        allow_origins=sorted(allowed_origins(gateway.settings)),
        allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
        allow_headers=["Authorization", "Last-Event-ID", VISITOR_HEADER],
        expose_headers=["Retry-After"],
    )
    return Front(shared, gateway.settings, gateway.registry)


async def _refuse(_: Request, error: Any) -> JSONResponse:
    match error:
        case BestfirstError():
            return refusal(error)
        case RequestValidationError():
            return refusal(wrong_field(error.errors()[0]))
        case HTTPException(status_code=status):
            code = "not_found" if status == 404 else "bad_request"
            message = f"{error.detail}; /docs lists the paths and their methods."
            return JSONResponse({"code": code, "message": message}, status, error.headers)
    return refusal(BestfirstError("The gateway failed; its log has the cause."))
