"""Every search method, by the name that `--method` takes."""

from typing import Any

from bestfirst_common.methods.auto import AUTO
from bestfirst_common.methods.method import Method
from bestfirst_common.methods.valle_picard_cord import PAIRWISE, RANSAC, ROTATION, VOTE
from bestfirst_common.methods.wu_li_flierl import EMBEDDED, RERANK_3D, VISUAL

METHODS: dict[str, Method[Any]] = {
    "auto": AUTO,
    "embedded": EMBEDDED,
    "visual": VISUAL,
    "rerank3d": RERANK_3D,
    "vote": VOTE,
    "rotation": ROTATION,
    "ransac": RANSAC,
    "pairwise": PAIRWISE,
}
