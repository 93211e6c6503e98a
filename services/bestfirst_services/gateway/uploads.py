"""Reading a request's body: only once its caller is admitted, and only up to a limit."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from fastapi import Request
from pydantic import TypeAdapter
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from bestfirst_common.catalog.checks import parse_json
from bestfirst_proto.errors import LimitError, RequestError
from bestfirst_services.gateway import limits
from bestfirst_services.gateway.quotas import ADMIN, Caller
from bestfirst_services.gateway.refusals import checked
from bestfirst_services.gateway.state import gateway_of

_MAX_FIELDS = 100
_HOW = "send it as multipart/form-data, as `curl -F photo=@photo.jpg` does"


class Upload(NamedTuple):
    name: str | None
    data: bytes


@dataclass(frozen=True)
class Form:
    photos: list[Upload]
    fields: dict[str, list[str]]
    """From the form and from the URL. An empty one counts as left out."""

    @property
    def files(self) -> list[bytes]:
        return [photo.data for photo in self.photos]

    def single_values(self) -> dict[str, Any]:
        for name, values in self.fields.items():
            if len(values) > 1:
                raise RequestError(f"The field {name[:60]!r} is given twice; give it once.")
        return {name: values[0] for name, values in self.fields.items()}


class _Parser(MultiPartParser):
    spool_max_size = limits.MAX_UPLOAD_BYTES  # so no photo touches the disk


@asynccontextmanager
async def received_form(
    request: Request, most_photos: int, caller: Caller = ADMIN
) -> AsyncIterator[Form]:
    if not request.headers.get("Content-Type", "").lower().startswith("multipart/form-data"):
        raise RequestError(f"The request has no photo; {_HOW}.")
    is_visitor = caller.role == "visitor"
    most_bytes = limits.MAX_VISITOR_UPLOAD_BYTES if is_visitor else limits.MAX_UPLOAD_BYTES
    async with _body(request, most_bytes, caller) as chunks:
        yield await _parse(request, chunks, most_photos)


@asynccontextmanager
async def received_bytes(request: Request, most: int) -> AsyncIterator[bytes]:
    async with _body(request, most, ADMIN) as chunks:
        yield b"".join([chunk async for chunk in chunks])


async def received_json[T](
    request: Request, shape: TypeAdapter[T], most: int = limits.MAX_JSON_BYTES
) -> T:
    async with received_bytes(request, most) as data:
        return checked(shape, parse_json(data, "The body"))


def documented(media_type: str, shape: TypeAdapter[Any], **more: Any) -> dict[str, Any]:
    """For OpenAPI: a body that the route reads itself."""
    schema = shape.json_schema()
    schema["properties"] = {**more, **schema["properties"]}
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


def documented_form(shape: TypeAdapter[Any], about_photos: str) -> dict[str, Any]:
    photos = {"type": "array", "items": {"type": "string", "format": "binary"}}
    return documented("multipart/form-data", shape, photo={**photos, "description": about_photos})


async def _parse(request: Request, chunks: AsyncGenerator[bytes], most_photos: int) -> Form:
    parser = _Parser(request.headers, chunks, max_files=most_photos, max_fields=_MAX_FIELDS)
    try:
        parsed = await parser.parse()
    except MultiPartException as error:
        if error.message.startswith("Too many files"):
            raise LimitError(f"This request takes {most_photos} photos at most.") from None
        raise RequestError(f"The form cannot be read: {error.message}") from None
    form = Form([], defaultdict(list))
    for name, value in [*request.query_params.multi_items(), *parsed.multi_items()]:
        if isinstance(value, str) and name == "photo":
            raise RequestError(f"The field 'photo' holds text, not a file; {_HOW}.")
        if isinstance(value, str):
            if value:
                form.fields[name].append(value)
        elif name == "photo":
            form.photos.append(Upload(value.filename or None, await value.read()))
            await value.close()
        else:
            raise RequestError(f"A file goes in the field 'photo', not {name[:60]!r}.")
    return form


@asynccontextmanager
async def _body(
    request: Request, most: int, caller: Caller
) -> AsyncIterator[AsyncGenerator[bytes]]:
    """The body's chunks, which count as held until the block ends."""
    too_large = LimitError(f"This request may be {most // limits.MB} MB at most; send less.")
    if int(request.headers.get("Content-Length", 0)) > most:
        raise too_large
    uploads, held = gateway_of(request).uploads, 0

    async def chunks() -> AsyncGenerator[bytes]:
        nonlocal held
        stream = request.stream()
        while chunk := await _next_chunk(stream):
            if held + len(chunk) > most:
                raise too_large
            uploads.take(caller, len(chunk))
            held += len(chunk)
            yield chunk

    try:
        yield chunks()
    finally:
        uploads.give_back(caller, held)


async def _next_chunk(stream: AsyncIterator[bytes]) -> bytes:
    try:
        async with asyncio.timeout(limits.STALL_SECONDS):
            return await anext(stream, b"")
    except TimeoutError, ClientDisconnect:
        raise RequestError("The upload stopped before its end; send it again.") from None
