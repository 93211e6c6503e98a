"""Streaming visual search.

Names load on first use, so that a program that only uses `Client` stays light.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bestfirst_proto.errors import (
    AccessError,
    BestfirstError,
    BusyError,
    CatalogError,
    DeadlineError,
    EmptyCatalogError,
    LimitError,
    NotFoundError,
    PhotoError,
    RequestError,
    UnavailableError,
)

if TYPE_CHECKING:
    from bestfirst.catalog import Catalog
    from bestfirst.client import AsyncClient, Client
    from bestfirst.query_features import QueryFeatures
    from bestfirst.scanning import Change
    from bestfirst_common.catalog.entries import (
        CatalogObject,
        Entry,
        Outcome,
        Outline,
        Source,
        View,
    )
    from bestfirst_proto.updates import Found, Ranked, ServerStatus, Update

__all__ = [
    "AccessError",
    "AsyncClient",
    "BestfirstError",
    "BusyError",
    "Catalog",
    "CatalogError",
    "CatalogObject",
    "Change",
    "Client",
    "DeadlineError",
    "EmptyCatalogError",
    "Entry",
    "Found",
    "LimitError",
    "NotFoundError",
    "Outcome",
    "Outline",
    "PhotoError",
    "QueryFeatures",
    "Ranked",
    "RequestError",
    "ServerStatus",
    "Source",
    "UnavailableError",
    "Update",
    "View",
]

_HOMES = {
    "AsyncClient": "bestfirst.client",
    "Catalog": "bestfirst.catalog",
    "Change": "bestfirst.scanning",
    "Client": "bestfirst.client",
    "QueryFeatures": "bestfirst.query_features",
    **dict.fromkeys(["CatalogObject", "Outline", "View"], "bestfirst_common.catalog.entries"),
    **dict.fromkeys(["Entry", "Outcome", "Source"], "bestfirst_common.catalog.entries"),
    **dict.fromkeys(["Found", "Ranked", "ServerStatus", "Update"], "bestfirst_proto.updates"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
