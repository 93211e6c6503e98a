"""Changing the catalog."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import TypeAdapter

from bestfirst.catalog import Catalog
from bestfirst_common.catalog.checks import MAX_VIEWS, parse_json
from bestfirst_common.catalog.edits import Edit
from bestfirst_common.catalog.entries import CatalogObject, Entry, HeldPhoto, Outcome, Source
from bestfirst_common.catalog.merging import digest_of
from bestfirst_proto.errors import RequestError
from bestfirst_services.gateway.changes import (
    Added,
    Addition,
    Digests,
    Outlining,
    Patch,
    Removal,
    Saving,
    SentEdit,
    SentEntry,
    Submission,
    Submitted,
    Tagging,
)
from bestfirst_services.gateway.objects import Id, ViewName
from bestfirst_services.gateway.quotas import ADMIN
from bestfirst_services.gateway.refusals import checked
from bestfirst_services.gateway.state import CURATORS, catalog_of, gateway_of
from bestfirst_services.gateway.uploads import (
    documented,
    documented_form,
    received_form,
    received_json,
)

router = APIRouter(tags=["The catalog"], dependencies=CURATORS)

_ADDITION, _PATCH, _REMOVAL = TypeAdapter(Addition), TypeAdapter(Patch), TypeAdapter(Removal)
_SUBMISSION, _ENTRY = TypeAdapter(Submission), TypeAdapter(SentEntry)
_DIGESTS, _TAGGING = TypeAdapter(Digests), TypeAdapter(Tagging)
_SAVING, _EDIT = TypeAdapter(Saving), TypeAdapter(SentEdit)
_OUTLINING = TypeAdapter(Outlining)


@router.post(
    "/v1/objects",
    status_code=201,
    openapi_extra=documented_form(_ADDITION, "One or more photos of the object."),
)
async def add_object(request: Request, response: Response) -> Added:
    """Create an object (201), or give one more views (200). On any error, nothing changes."""
    async with received_form(request, MAX_VIEWS) as form:
        tags = form.fields.pop("tag", [])
        asked = checked(_ADDITION, {**form.single_values(), "tag": tags})
        photos = [Source(data, name) for name, data in form.photos]
        async with gateway_of(request).decoding.holding(form.files):
            outcome = await change(request, lambda catalog: _add(catalog, asked, photos))
    response.status_code = 201 if outcome.status == "added" else 200
    return Added.of(outcome)


@router.patch("/v1/objects/{id:path}", openapi_extra=documented("application/json", _PATCH))
async def edit_object(request: Request, id: Id) -> CatalogObject:
    """Change an object's metadata or tags. What is left out stays as it is."""
    changes = dict(await received_json(request, _PATCH))

    def edit(catalog: Catalog) -> CatalogObject:
        [outcome] = catalog.add_many([Entry(catalog.get(id).id, **changes)])
        if outcome.errors:
            raise outcome.errors[0]
        return catalog.get(id)

    return await change(request, edit)


@router.post("/v1/edits", openapi_extra=documented_form(_SAVING, "Photos to add."))
async def save_edit(request: Request) -> Added:
    """Change an object's fields, tags, views and outlines at once, or not at all.

    It is refused (409) if a field or an outline has neither the expected value nor the new one.
    """
    async with received_form(request, MAX_VIEWS) as form:
        text = checked(_SAVING, form.single_values()).edit
        sent = checked(_EDIT, parse_json(text, "The edit"))
        photos = [Source(data, name) for name, data in form.photos]

        def save(catalog: Catalog) -> Outcome:
            # A photo that was taken out and put back stays as it was.
            sent.remove_views = [*{*sent.remove_views} - {*map(digest_of, form.files)}]
            return catalog.editor.edit(Edit(**dict(sent), photos=photos))

        async with gateway_of(request).decoding.holding(form.files):
            return Added.of(await change(request, save))


@router.post(
    "/v1/taggings", status_code=204, openapi_extra=documented("application/json", _TAGGING)
)
async def tag_objects(request: Request) -> None:
    """Add tags to several objects and take others off, or, if one is unknown, do nothing."""
    asked = await received_json(request, _TAGGING)
    await change(request, lambda c: c.retag(*asked.ids, add=asked.add, remove=asked.remove))


@router.delete("/v1/objects/{id:path}", status_code=204)
async def remove_object(request: Request, id: Id) -> None:
    """Remove an object and wipe its photos."""
    if request.query_params:
        raise RequestError("This removes the whole object; for one view, DELETE /v1/views/{id}.")
    await change(request, lambda catalog: catalog.remove(id))


@router.delete("/v1/views/{id:path}")
async def remove_view(
    request: Request, id: Id, view: Annotated[str, Query(description="The view's name.")]
) -> CatalogObject:
    """Remove one view of an object."""
    return await change(request, lambda catalog: catalog.remove_view(id, view))


@router.put("/v1/outlines/{id:path}", openapi_extra=documented("application/json", _OUTLINING))
async def set_outline(request: Request, id: Id, view: ViewName = "") -> Added:
    """Outline the object in a view. What lies outside no longer counts as the object."""
    corners = (await received_json(request, _OUTLINING)).corners
    return Added.of(await change(request, lambda c: c.set_outline(id, view or 0, corners)))


@router.delete("/v1/outlines/{id:path}")
async def reset_outline(request: Request, id: Id, view: ViewName = "") -> Added:
    """Go back to a view's automatic outline."""
    return Added.of(await change(request, lambda c: c.set_outline(id, view or 0, None)))


@router.post(
    "/v1/removals", status_code=204, openapi_extra=documented("application/json", _REMOVAL)
)
async def remove_objects(request: Request) -> None:
    """Remove several objects or, if one is unknown, none."""
    ids = (await received_json(request, _REMOVAL)).ids
    await change(request, lambda catalog: catalog.remove(*ids))


@router.post(
    "/v1/entries",
    openapi_extra=documented_form(_SUBMISSION, "The entry's photos."),
    response_model_exclude_defaults=True,
)
async def submit_entry(request: Request) -> Submitted:
    """For `bestfirst add`: a changed file replaces its view, and a bad one stops no other."""
    async with received_form(request, MAX_VIEWS) as form:
        asked = checked(_SUBMISSION, form.single_values())
        sent = checked(_ENTRY, parse_json(asked.entry, "The entry"))
        entries = [sent.with_files(form.files)]
        async with gateway_of(request).decoding.holding(form.files):
            [outcome] = await change(
                request, lambda c: [*c.add_many(entries, dry_run=asked.dry_run)]
            )
    return Submitted.of(outcome)


@router.post("/v1/holders", openapi_extra=documented("application/json", _DIGESTS))
async def find_holders(request: Request) -> list[HeldPhoto]:
    """For `bestfirst add`: the views that were made of some photos, which may have to move."""
    digests = (await received_json(request, _DIGESTS)).digests
    return await change(request, lambda catalog: [*catalog.holders(digests)])


async def change[T](request: Request, work: Callable[[Catalog], T]) -> T:
    """Not on the threads that extract queries, so that searches go on meanwhile."""
    with gateway_of(request).edits.holding(ADMIN):
        return await run_in_threadpool(lambda: work(catalog_of(request)))


def _add(catalog: Catalog, asked: Addition, photos: list[Source]) -> Outcome:
    metadata = parse_json(asked.metadata, "The metadata") if asked.metadata else None
    return catalog.add(
        asked.id,
        photos,
        metadata=metadata,
        tags=asked.tag,
        detail=asked.detail,
        focal_35mm=asked.focal,
        width=asked.width,
        only_new=asked.only_new,
    )
