"""The status, the health checks and the metrics."""

from dataclasses import dataclass

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from bestfirst_proto.scope import TITLE
from bestfirst_services.gateway.state import ADMINS_ONLY, Anyone, gateway_of
from bestfirst_services.keyring import Role

router = APIRouter(tags=["Operating"])


@dataclass(frozen=True)
class Status:
    ready: bool
    objects: int | None
    problems: list[str]
    role: Role
    key: str | None
    tag: str | None
    fields: tuple[str, ...] | None
    public_fields: list[str] | None
    keeps_misses: int


@router.get("/v1/status")
async def status(request: Request, caller: Anyone) -> Status:
    """Whether a search would be answered, and who the server takes the caller for."""
    gateway, scope = gateway_of(request), caller.scope
    state = await gateway.status_for(caller)
    public = [name for name in (TITLE, *gateway.settings.public_field) if scope.shows(name)]
    return Status(
        state.ready,
        state.objects,
        state.problems,
        caller.role,
        caller.name,
        scope.tag,
        scope.fields,
        public if gateway.settings.public_search else None,
        gateway.settings.keep_misses,
    )


@router.get("/healthz", response_class=PlainTextResponse)
async def liveness() -> str:
    """Answers as long as the gateway runs. It needs no key."""
    return "gateway\n"


@router.get("/readyz", response_class=PlainTextResponse)
async def readiness(request: Request) -> PlainTextResponse:
    """200 while the services behind the gateway answer, and otherwise 503. It needs no key."""
    return PlainTextResponse("gateway\n", 200 if await gateway_of(request).is_ready() else 503)


@router.get("/metrics", response_class=PlainTextResponse, dependencies=ADMINS_ONLY)
async def metrics(request: Request) -> PlainTextResponse:
    """Prometheus metrics of the gateway and of the four services behind it."""
    gateway = gateway_of(request)
    behind = (await gateway.status(metrics=True)).metrics or ""
    return PlainTextResponse(gateway.metrics() + behind, media_type="text/plain; version=0.0.4")
