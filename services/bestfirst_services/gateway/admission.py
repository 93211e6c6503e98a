"""How a route says whom it admits, and what it costs a visitor."""

from typing import Annotated

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer

from bestfirst_proto.errors import AccessError
from bestfirst_services.gateway import limits
from bestfirst_services.gateway.caller import Caller
from bestfirst_services.gateway.parts import parts_of
from bestfirst_services.gateway.refusals import SignInError


class _Admission(HTTPBearer):
    """A dependency that gives the caller, and tells OpenAPI of the bearer token."""

    def __init__(self, cost: float, *, admins_only: bool = False) -> None:
        super().__init__(scheme_name="token", description="The `token` in a key file.")
        self._cost, self._admins_only = cost, admins_only

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        caller = parts_of(request).access.identify(request, self._cost)
        if self._admins_only and caller.role != "admin":
            kind = SignInError if caller.role == "visitor" else AccessError
            raise kind("This needs an admin key: `bestfirst keys create NAME --role admin`.")
        return caller


Searching = Annotated[Caller, Security(_Admission(1.0))]
Anyone = Annotated[Caller, Security(_Admission(limits.SMALL_REQUEST_COST))]
ADMINS_ONLY = [Depends(_Admission(limits.SMALL_REQUEST_COST, admins_only=True))]
