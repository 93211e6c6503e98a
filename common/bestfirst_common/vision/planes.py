"""Taking the noise out of planes.

Over a short baseline, depths are so noisy that a poster comes out as thick as a façade. Only the
side that has the cameras knows how much noise to expect, so it puts points back on their planes.
"""

import numpy as np

from bestfirst_common.vision.epipolar import MIN_INLIERS
from bestfirst_proto.arrays import Floats, Mask

PLANES = 3
"""How many planes are looked for: say a poster, the wall behind it and the floor."""
TRIES = 100
FRINGE = 3
"""Points within this many doubts of a plane are its noisiest, and no plane of their own."""


def snapped_to_planes(points: Floats, doubts: Floats) -> Floats:
    """Move (n, 3) points along their rays from the origin, onto a plane that many of them share.

    No point's distance changes by a larger share than its `doubts`.
    """
    points, free = points.copy(), np.arange(len(points))
    for _ in range(PLANES):
        if len(free) < MIN_INLIERS:
            break
        plane, members = _largest_plane(points[free], doubts[free])
        if members.sum() < MIN_INLIERS:
            break
        points[free[members]] /= (points[free[members]] @ plane)[:, None]
        free = free[np.abs(points[free] @ plane - 1) > FRINGE * doubts[free]]
    return points


def _largest_plane(points: Floats, doubts: Floats) -> tuple[Floats, Mask]:
    """The `plane` for which most points have `point @ plane` near 1, and those points."""
    samples = points[np.random.default_rng(0).integers(len(points), size=(TRIES, 3))]
    planes = np.linalg.pinv(samples).sum(axis=2)
    agreeing = np.abs(planes @ points.T - 1) < doubts
    members = agreeing[agreeing.sum(axis=1).argmax()]
    for _ in range(3):
        plane = np.linalg.lstsq(points[members] / doubts[members, None], 1 / doubts[members])[0]
        members = np.abs(points @ plane - 1) < doubts
    return plane, members
