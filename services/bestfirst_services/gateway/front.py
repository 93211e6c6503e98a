"""What every request passes first: the check on other sites, the safety headers, the counting."""

import re
import time

from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bestfirst_proto.errors import AccessError
from bestfirst_services.gateway.exposure import allowed_origins
from bestfirst_services.gateway.refusals import refusal
from bestfirst_services.gateway.state import NAMESPACE
from bestfirst_services.settings import Settings, is_loopback

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "media-src http: https:; manifest-src 'self'; "  # for the guide, and its objects' audio
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_SAFETY = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
]
# With `nosniff`, a worker in Firefox or WebKit refuses a JSON module for not being JavaScript.
_CONSTANTS = re.compile(r"(/guide)?/client/\w+\.json")


class Front:
    def __init__(self, app: ASGIApp, settings: Settings, registry: CollectorRegistry) -> None:
        self._app = app
        self._origins = allowed_origins(settings)
        # A site can point its own name at 127.0.0.1, but then no certificate or proxy fits it.
        is_plain = not settings.behind_proxy and not settings.tls_cert
        self._needs_local_name = is_plain and is_loopback(settings.host)
        self._is_behind_proxy = settings.behind_proxy
        self._requests = Counter(
            "requests", "Requests answered.", ["route", "status"], NAMESPACE, registry=registry
        )
        self._seconds = Histogram(
            "seconds", "Time until the answer starts.", ["route"], NAMESPACE, registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SAFETY]
                headers = MutableHeaders(scope=message)
                headers.setdefault("Cache-Control", "no-store")
                if not _CONSTANTS.fullmatch(scope["path"]):
                    headers["X-Content-Type-Options"] = "nosniff"
                route = getattr(scope.get("route"), "name", None) or "other"
                self._requests.labels(route, message["status"]).inc()
                self._seconds.labels(route).observe(time.perf_counter() - started)
            await send(message)

        problem = self._problem(scope)
        await (refusal(AccessError(problem)) if problem else self._app)(scope, receive, send_safely)

    def _problem(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("Host", "").lower()
        name = host if host.endswith("]") else host.rsplit(":", 1)[0]
        if self._needs_local_name and not is_loopback(name):
            return "This server answers only as localhost; behind a proxy, pass --behind-proxy."
        origin, site = headers.get("Origin"), headers.get("Sec-Fetch-Site")
        if origin in self._origins or site in ("same-origin", "none"):
            return None
        if origin:
            # A WebSocket comes with no Sec-Fetch-Site, and a proxy may have changed its Host.
            if self._is_behind_proxy:
                host = headers.get("X-Forwarded-Host", host).lower()
            is_foreign = bool(site) or origin.partition("://")[2] != host
        else:  # a link may lead to the page, but no foreign tag may load the API
            is_foreign = bool(site) and scope["path"].startswith(("/v1/", "/metrics"))
        return "Other sites may not use this server; see --allow-origin." if is_foreign else None
