"""Who is asking, and what they may do."""

import hashlib
import re
import secrets
import time
from functools import lru_cache
from ipaddress import IPv6Address, ip_address, ip_network

from fastapi.requests import HTTPConnection

from bestfirst_proto.errors import RequestError
from bestfirst_services.gateway.limits import MAX_CONNECTIONS
from bestfirst_services.gateway.quotas import ADMIN, Caller, RateLimit
from bestfirst_services.gateway.refusals import SignInError
from bestfirst_services.keyring import VISITOR_PREFIX, Holder, Keyring
from bestfirst_services.settings import Settings

VISITOR_HEADER = "Bestfirst-Visitor"
REFRESH_SECONDS = 0.2
"""How long a revoked token may go on working."""

_WITH_PORT = re.compile(r"^(?:([0-9.]+)|\[(.+)\])(?::[0-9]+)?$")
_VISITOR_SECRET = re.compile(r"[A-Za-z0-9_-]{16,128}")


class Access:
    def __init__(self, settings: Settings, keyring: Keyring | None) -> None:
        self._settings, self._keyring = settings, keyring
        self._refreshed_at = 0.0
        self.rate = RateLimit()

    def identify(
        self,
        request: HTTPConnection,
        cost: float,
        token: str | None = None,
        secret: str | None = None,
    ) -> Caller:
        """`cost` is what the request takes from a visitor's allowance, in searches.

        A `token`, or a visitor's `secret`, stands in for its header.
        """
        if not self._keyring:
            return ADMIN
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        if token is None and scheme.lower() == "bearer":
            token = bearer
        if token is not None:
            if not (holder := self._holder(token := token.strip())):
                raise SignInError("That token is wrong or revoked; copy it from your key file.")
            return Caller(holder.role, holder.owner, holder.name, token, holder.owner, holder.scope)
        if not self._settings.public_search:
            raise SignInError("This server needs a key: send `Authorization: Bearer TOKEN`.")
        address = self._address(request)
        self.rate.spend(address, cost)
        secret = secret or request.headers.get(VISITOR_HEADER)
        return Caller(
            "visitor", _visitor(secret), account=address, scope=self._settings.public_scope
        )

    def charge(self, caller: Caller, cost: float) -> None:
        """For a further request on a connection that is identified already."""
        if caller.role == "visitor":
            self.rate.spend(caller.account, cost)

    def still_admits(self, caller: Caller) -> bool:
        return caller.token is None or self._holder(caller.token) is not None

    def _holder(self, token: str) -> Holder | None:
        if not self._keyring:
            return None
        if (now := time.monotonic()) > self._refreshed_at + REFRESH_SECONDS:
            self._keyring.refresh()
            self._refreshed_at = now
        return self._keyring.holder_of_token(token)

    def _address(self, request: HTTPConnection) -> str:
        named = request.client.host if request.client else ""
        if self._settings.behind_proxy and (lines := request.headers.getlist("X-Forwarded-For")):
            # The visitor wrote all but the last few. Some balancers add a port.
            entries = ",".join(lines).split(",")[-self._settings.proxy_hops :]
            named = _WITH_PORT.sub(r"\1\2", entries[0].strip())
        return account_of(named)


@lru_cache(2 * MAX_CONNECTIONS)
def account_of(host: str) -> str:
    """What a visitor's quotas are counted by."""
    try:
        address = ip_address(host)
    except ValueError:
        return "unknown"
    if not isinstance(address, IPv6Address):
        return str(address)
    # One household has a whole /64 to choose from.
    return str(address.ipv4_mapped or ip_network((int(address), 64), strict=False))


def _visitor(secret: str | None) -> str:
    """An owner that nobody else can name."""
    secret = secret or secrets.token_hex(16)
    if not _VISITOR_SECRET.fullmatch(secret):
        raise RequestError(f"{VISITOR_HEADER} must be 16 to 128 random letters and digits.")
    return VISITOR_PREFIX + hashlib.sha256(secret.encode()).hexdigest()[:24]
