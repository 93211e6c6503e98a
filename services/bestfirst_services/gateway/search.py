"""Searching with an uploaded photo, and keeping it for Review if the search fails."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, BackgroundTasks, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from bestfirst.query_features import QueryFeatures
from bestfirst_common.features.query import read_detailed_photo, read_query_photo
from bestfirst_common.imaging.stored_photo import THUMBNAIL_PIXELS, thumbnail_of
from bestfirst_common.review import misses
from bestfirst_common.review.misses import shrink_for_keeping
from bestfirst_proto import limits
from bestfirst_proto.errors import AccessError, BestfirstError, CatalogError, RequestError
from bestfirst_proto.options import composed
from bestfirst_proto.requests import Label, StatedOptions
from bestfirst_proto.updates import Update
from bestfirst_services.gateway.limits import MAX_DECODING_BYTES, MAX_VISITOR_DECODING_BYTES
from bestfirst_services.gateway.objects import Jpeg
from bestfirst_services.gateway.quotas import Caller
from bestfirst_services.gateway.refusals import checked
from bestfirst_services.gateway.state import Gateway, Searching, gateway_of
from bestfirst_services.gateway.uploads import Form, Upload, documented_form, received_form

log = logging.getLogger(__name__)
router = APIRouter(tags=["Searching"])


class SearchFields(StatedOptions):  # type: ignore[misc]
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    max_bytes: Annotated[int, Field(ge=limits.MIN_BUDGET)] | None = None
    """The budget for the features and pixels that the gateway sends on: 16,384, or with `find_all`
    one that follows the photo's size."""
    pixels: bool = True
    """Compare a few of the photo's pixels with the catalog's, as well as its features."""
    focal: float | None = None
    """The 35 mm equivalent focal length, in place of the photo's own."""
    camera: str | None = None
    """For the pose: fx, fy, cx, cy and any distortion, with commas between them."""
    source: Label | None = None
    """A label for subscribers."""
    query_id: Annotated[str, Field(pattern=limits.QUERY_ID_PATTERN)] | None = None
    """A new random id of your own, so that you can subscribe before you upload."""


_FIELDS = TypeAdapter(SearchFields)


class MissFields(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    tag: Label | None = None
    """The tag that the failed search was limited to."""


_MISS_FIELDS = TypeAdapter(MissFields)


class PreviewFields(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    side: Annotated[int, Field(ge=1, le=limits.DETAILED_PIXELS)] = THUMBNAIL_PIXELS
    """The most pixels on its longer side."""


_PREVIEW_FIELDS = TypeAdapter(PreviewFields)


@router.post(
    "/v1/search",
    response_model=Update,
    openapi_extra=documented_form(_FIELDS, "A photo, or up to 8 of one object."),
)
async def search(request: Request, caller: Searching, afterwards: BackgroundTasks) -> JSONResponse:
    """Name the object in a photo, or say that it is not in the catalog."""
    gateway = gateway_of(request)
    gateway.searches.check(caller)
    async with received_form(request, limits.MAX_PHOTOS, caller) as form:
        options: dict[str, Any] = checked(_FIELDS, form.single_values()).model_dump()
        result = await _search(gateway, caller, form, **options)
        if gateway.settings.keep_misses and result.verdict in misses.VERDICTS:
            # The answer stands whether or not the photo can be kept, and waits for no writer.
            with suppress(BestfirstError):
                jpeg = await _decode(gateway, caller, form, shrink_for_keeping, form.files[0])
                afterwards.add_task(_try_to_keep, gateway, caller, jpeg, result, options["tag"])
    fields = {"query_id": result.query_id, "verdict": result.verdict, "key": caller.name}
    log.info("Searched", extra={"fields": fields})
    return JSONResponse({"photo": form.photos[0].name, **result.to_dict()})


@router.post(
    "/v1/misses", status_code=204, openapi_extra=documented_form(_MISS_FIELDS, "One photo.")
)
async def send_miss(request: Request, caller: Searching) -> None:
    """Give the curator the photo of a search that failed, if the status has `keeps_misses`."""
    gateway = gateway_of(request)
    if not gateway.settings.keep_misses:
        raise AccessError("This server keeps no photos: it was started without --keep-misses.")
    gateway.searches.check(caller)
    async with received_form(request, 1, caller) as form:
        tag = checked(_MISS_FIELDS, form.single_values()).tag
        result = await _search(gateway, caller, form, tag=tag, source=misses.SENT_SOURCE)
        jpeg = await _decode(gateway, caller, form, shrink_for_keeping, form.files[0])
    await _keep(gateway, caller, jpeg, result, tag)


@router.post(
    "/v1/previews",
    response_class=Jpeg,
    openapi_extra=documented_form(_PREVIEW_FIELDS, "One photo."),
)
async def preview(request: Request, caller: Searching) -> Jpeg:
    """A small picture of a photo that a browser cannot draw, such as HEIC. Nothing is kept."""
    gateway = gateway_of(request)
    gateway.searches.check(caller)
    async with received_form(request, 1, caller) as form:
        side = checked(_PREVIEW_FIELDS, form.single_values()).side
        if not form.photos:
            raise RequestError("Send one file, in the field 'photo'.")
        name, data = form.photos[0]
        with gateway.searches.holding(caller):
            return Jpeg(await _decode(gateway, caller, form, thumbnail_of, data, side, name))


async def _search(
    gateway: Gateway, caller: Caller, form: Form, focal: float | None = None, **options: Any
) -> Update:
    with gateway.searches.holding(caller):
        features = await _decode(gateway, caller, form, _extract, form.photos, focal)
        search = partial(gateway.client.search, features, caller=caller.owner, **options)
        if not options.get("find_all") or len(form.photos) > 1:
            return await search()
        # Regions are cut and described while the search goes on, so its pixels stay in memory.
        name, data = form.photos[0]
        photo = await _decode(gateway, caller, form, read_detailed_photo, data, name)
        features.original = photo
        async with gateway.decoding.taking(photo.pixels.nbytes):
            with gateway.access.rate.timing(caller):
                return await search()


async def _decode[T](
    gateway: Gateway, caller: Caller, form: Form, work: Callable[..., T], *arguments: object
) -> T:
    most = MAX_VISITOR_DECODING_BYTES if caller.role == "visitor" else MAX_DECODING_BYTES
    async with gateway.decoding.holding(form.files, most):
        with gateway.access.rate.timing(caller):
            return await asyncio.to_thread(work, *arguments)


async def _keep(
    gateway: Gateway, caller: Caller, jpeg: bytes, result: Update, tag: str | None
) -> None:
    tag, days = caller.scope.narrowed(tag and composed(tag)), gateway.settings.keep_misses
    try:
        with gateway.misses.holding(caller):
            await run_in_threadpool(
                lambda: misses.keep(gateway.catalog().database, jpeg, result, tag, days)
            )
    except CatalogError as error:  # its words name the database
        log.warning("A missed photo was not kept: %s", error)
        raise CatalogError("The photo cannot be kept just now; try again.") from None


async def _try_to_keep(*arguments: Any) -> None:
    with suppress(BestfirstError):
        await _keep(*arguments)


def _extract(uploads: list[Upload], focal: float | None) -> QueryFeatures:
    photos = [read_query_photo(data, name) for name, data in uploads]
    return QueryFeatures.of(photos, focal=focal)
