"""`POST /v1/search`."""

import asyncio
import logging
from typing import Annotated, Any

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse
from pydantic import ConfigDict, Field, TypeAdapter

from bestfirst.query_features import QueryFeatures
from bestfirst_common.features.query import QUERY_PIXELS
from bestfirst_common.imaging.photo import read_photo
from bestfirst_proto import limits
from bestfirst_proto.requests import Label, StatedOptions
from bestfirst_proto.updates import Update
from bestfirst_services.gateway.limits import MAX_DECODING_BYTES, MAX_VISITOR_DECODING_BYTES
from bestfirst_services.gateway.refusals import checked
from bestfirst_services.gateway.state import Searching, gateway_of
from bestfirst_services.gateway.uploads import Upload, documented_form, received_form

log = logging.getLogger(__name__)
router = APIRouter(tags=["Searching"])


class SearchFields(StatedOptions):  # type: ignore[misc]
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    max_bytes: Annotated[int, Field(ge=limits.MIN_BUDGET)] = limits.DEFAULT_BUDGET
    """The budget for the features that the gateway sends on."""
    focal: float | None = None
    """The 35 mm equivalent focal length, in place of the photo's own."""
    source: Label | None = None
    """A label for subscribers."""
    query_id: Annotated[str, Field(pattern=limits.QUERY_ID_PATTERN)] | None = None
    """A new random id of your own, so that you can subscribe before you upload."""


_FIELDS = TypeAdapter(SearchFields)


@router.post(
    "/v1/search",
    response_model=Update,
    openapi_extra=documented_form(_FIELDS, "A photo, or up to 8 of one object."),
)
async def search(request: Request, caller: Searching) -> JSONResponse:
    """Name the object in a photo, or say that it is not in the catalog."""
    gateway = gateway_of(request)
    gateway.searches.check(caller)
    async with received_form(request, limits.MAX_PHOTOS, caller) as form:
        options: dict[str, Any] = checked(_FIELDS, form.single_values()).model_dump()
        with gateway.searches.holding(caller):
            is_visitor = caller.role == "visitor"
            most = MAX_VISITOR_DECODING_BYTES if is_visitor else MAX_DECODING_BYTES
            async with gateway.decoding.holding(form.files, most):
                with gateway.access.rate.timing(caller):
                    features = await asyncio.to_thread(_extract, form.photos, options.pop("focal"))
            result = await gateway.client.search(features, caller=caller.owner, **options)
    fields = {"query_id": result.query_id, "verdict": result.verdict, "key": caller.name}
    log.info("Searched", extra={"fields": fields})
    return JSONResponse({"photo": form.photos[0].name, **result.to_dict()})


def _extract(uploads: list[Upload], focal: float | None) -> QueryFeatures:
    photos = [read_photo(data, longest=QUERY_PIXELS, name=name) for name, data in uploads]
    return QueryFeatures.of(photos, focal=focal)
