"""Running one service in the foreground."""

import json
import logging
from importlib import import_module
from typing import Any

from bestfirst_services.settings import Settings

# Named as text, so that each process loads only its own service.
SERVICES = {
    "ingest": ("ingest.service", "IngestService"),
    "quantizer": ("quantizer", "QuantizerService"),
    "geometry": ("geometry", "GeometryService"),
    "scorer": ("scorer", "ScorerService"),
    "gateway": ("gateway.service", "GatewayService"),
}


def run_service(name: str, settings: Settings) -> None:
    log_as_json(name, settings.log_level)
    service_class(name)(settings).run()


def service_class(name: str) -> Any:
    module, class_name = SERVICES[name]
    return getattr(import_module(f"bestfirst_services.{module}"), class_name)


class _JsonLines(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": round(record.created, 3),
            "level": record.levelname.lower(),
            "service": self._service,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


def log_as_json(service: str, level: str) -> None:
    """Log at `level`, and libraries' warnings. `extra={"fields": {...}}` adds to a line."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines(service))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for package in ("bestfirst_services", "bestfirst_common"):
        logging.getLogger(package).setLevel(level.upper())
