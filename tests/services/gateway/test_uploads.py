import asyncio
from tempfile import SpooledTemporaryFile

import httpx
from fastapi import Request

from bestfirst_services.gateway.uploads import _parse


def test_a_large_photo_never_touches_the_disk(monkeypatch):
    """This rests on an attribute of Starlette's parser, which has been renamed before."""
    photo, written = bytes(5_000_000), []
    sent = httpx.Request("POST", "/", files={"photo": photo})
    headers = [(name.lower(), value) for name, value in sent.headers.raw]
    request = Request({"type": "http", "headers": headers, "query_string": b""})
    monkeypatch.setattr(SpooledTemporaryFile, "rollover", lambda file: written.append(file))

    async def chunks():
        yield sent.read()

    assert asyncio.run(_parse(request, chunks(), 1)).files == [photo]
    assert not written
