"""Running one service in the foreground."""

from importlib import import_module

from bestfirst_services.logs import log_as_json
from bestfirst_services.settings import Settings

# Named as text, so that each process loads only its own service.
SERVICES = {
    "ingest": ("ingest.service", "IngestService"),
    "quantizer": ("quantizer", "QuantizerService"),
    "geometry": ("geometry", "GeometryService"),
    "scorer": ("scorer", "ScorerService"),
    "gateway": ("gateway.service", "GatewayService"),
}


def run_service(name: str) -> None:
    settings = Settings.load()
    log_as_json(name, settings.log_level)
    module, class_name = SERVICES[name]
    getattr(import_module(f"bestfirst_services.{module}"), class_name)(settings).run()
