"""The one set of settings that every service reads from `BESTFIRST_*` variables."""

import csv
import io
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from bestfirst_proto.errors import RequestError
from bestfirst_proto.limits import LOCAL_SERVER, MAX_QUERY_SECONDS
from bestfirst_proto.options import composed
from bestfirst_proto.scope import Scope
from bestfirst_services import defaults

PREFIX = "BESTFIRST_"


def _words(given: str | list[str]) -> list[str]:
    return (given if isinstance(given, str) else " ".join(given)).replace(",", " ").split()


def _cells(given: str | list[str]) -> list[str]:
    """A variable holds names as a row of CSV does, since they may have spaces and commas."""
    names = next(csv.reader([given], skipinitialspace=True)) if isinstance(given, str) else given
    return [name.strip() for name in names if name.strip()]


Port = Annotated[int, Field(ge=1, le=65535)]
Host = Annotated[str, AfterValidator(lambda host: host.strip("[]"))]
Words = Annotated[list[str], NoDecode, BeforeValidator(_words)]


class Settings(BaseSettings):
    """docs/operations.md describes each."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    catalog: SecretStr = SecretStr(defaults.CATALOG)
    redis: SecretStr = SecretStr("redis://127.0.0.1:6379")
    keys: Path | None = None
    host: Host = defaults.HOST
    port: Port = defaults.PORT
    query_seconds: Annotated[float, Field(gt=0)] = MAX_QUERY_SECONDS
    retention_seconds: Annotated[int, Field(gt=0)] = 300

    # The service that receives on a link binds its address, and the one before it connects.
    quantizer_link: str = "tcp://127.0.0.1:7401"
    geometry_link: str = "tcp://127.0.0.1:7402"
    scorer_link: str = "tcp://127.0.0.1:7403"
    ingest_link: str = "tcp://127.0.0.1:7404"

    server: str = LOCAL_SERVER
    http_port: Port = defaults.HTTP_PORT
    allow_origin: Words = []
    public_search: bool = False
    public_tag: Annotated[str, Field(min_length=1), AfterValidator(composed)] | None = None
    public_field: Annotated[list[str], NoDecode, BeforeValidator(_cells)] = []
    keep_misses: Annotated[int, Field(ge=0, le=defaults.MOST_MISS_DAYS)] = 0
    tls_cert: Path | None = None
    tls_key: Path | None = None
    behind_proxy: bool = False
    proxy_hops: Annotated[int, Field(ge=1)] = 1

    health_host: Host = "127.0.0.1"
    health_port: Port | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        try:
            return cls(**overrides)
        except ValidationError as error:
            fault = error.errors()[0]
            name = f"{PREFIX}{fault['loc'][0]}".upper()
            raise RequestError(f"{name} is wrong: {fault['msg']}.") from None

    @property
    def public_scope(self) -> Scope:
        """What a visitor sees."""
        return Scope(self.public_tag, tuple(self.public_field))

    def as_environment(self) -> dict[str, str]:
        """The variables from which `load` would read the settings that were given."""
        return {
            f"{PREFIX}{name}".upper(): _as_text(getattr(self, name))
            for name in self.model_fields_set
        }


def _as_text(value: object) -> str:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    if isinstance(value, list):
        csv.writer(row := io.StringIO()).writerow(value)
        return row.getvalue().removesuffix("\r\n")
    return "" if value is None else str(value)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def tcp_address(host: str, port: int) -> str:
    host = "127.0.0.1" if host == "localhost" else host  # ZeroMQ binds numbers, not names
    return f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"
