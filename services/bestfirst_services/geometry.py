"""The geometry service."""

from bestfirst_common.pipeline import Geometry
from bestfirst_proto.options import Options
from bestfirst_services.stage_service import StageService


class GeometryService(StageService):
    name, next_service = "geometry", "scorer"

    def open_stage(self, options: Options) -> Geometry:
        return Geometry(options)
