"""Errors as HTTP responses."""

from collections.abc import Mapping
from typing import Any

from fastapi.responses import JSONResponse
from pydantic import TypeAdapter, ValidationError

from bestfirst_common.catalog.checks import as_text
from bestfirst_proto.errors import AccessError, BestfirstError, BusyError, RequestError


class SignInError(AccessError):
    code = "unauthorized"


class RateError(BusyError):
    code = "rate"


_STATUS = {
    "bad_request": 400,
    "bad_photo": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "empty_catalog": 409,
    "conflict": 409,
    "limit": 413,
    "rate": 429,
    "busy": 503,
    "catalog": 503,
    "unavailable": 503,
    "deadline": 504,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


def refusal(error: BestfirstError) -> JSONResponse:
    status = _STATUS.get(error.code, 500)
    return JSONResponse(
        {"code": error.code, "message": as_text(str(error))}, status, _HEADERS.get(status)
    )


def checked[T](shape: TypeAdapter[T], values: object) -> T:
    try:
        return shape.validate_python(values)
    except ValidationError as error:
        raise wrong_field(error.errors()[0]) from None


def wrong_field(fault: Mapping[str, Any]) -> RequestError:
    """One of pydantic's faults as a sentence."""
    name = next((part[:60] for part in reversed(fault["loc"]) if isinstance(part, str)), None)
    if fault["type"] == "extra_forbidden":
        return RequestError(f"There is no field {name!r} here; /docs lists them.")
    return RequestError(
        f"{f'The field {name!r}' if name else 'The body'} is wrong: {fault['msg']}."
    )
