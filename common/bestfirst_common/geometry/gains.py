"""What each inlier earns."""

from bestfirst_proto.arrays import Floats, Records


def inlier_gains(links: Records, inliers: Records) -> Floats:
    """Each inlier's evidence for its candidate, in nats."""
    weights = links["weight"][inliers["link"]]
    return 12 * (weights + 0.3) * inliers["trust"]  # type: ignore[no-any-return]
