"""`bestfirst service`."""

from typing import Literal


def service(name: Literal["ingest", "quantizer", "geometry", "scorer", "gateway"]) -> None:
    """Run one service in the foreground, set up by BESTFIRST_* variables. For containers."""
    from bestfirst_services.launch import run_service

    run_service(name)
