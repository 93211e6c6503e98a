"""A camera's intrinsics as OpenCV calibrates them: fx, fy, cx, cy, and any distortion."""

from collections.abc import Iterable

from bestfirst_proto.errors import RequestError

Camera = tuple[float, ...]
"""In pixels of the upright photo, with the first pixel's centre at 0."""

MAX_DISTORTIONS = 14
"""k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, τx and τy. Those left out are 0."""
_LARGEST = 1e8
_FOCALS = (0.05, 1000.0)  # in longer sides; outside lie millimetres taken for pixels


def checked_camera(given: str | Iterable[float], sizes: Iterable[tuple[int, int]] = ()) -> Camera:
    """From numbers, or from text with commas between them. It must fit photos of `sizes`."""
    try:
        camera = tuple(map(float, given.split(",") if isinstance(given, str) else given))
    except TypeError, ValueError:
        camera = ()
    if not (4 <= len(camera) <= 4 + MAX_DISTORTIONS and all(abs(n) < _LARGEST for n in camera)):
        raise RequestError(
            f"A camera is the numbers FX,FY,CX,CY, and then up to {MAX_DISTORTIONS} of distortion."
        )
    fx, fy, cx, cy = camera[:4]
    for width, height in sizes:
        are_pixels = all(_FOCALS[0] < f / max(width, height) < _FOCALS[1] for f in (fx, fy))
        if not (are_pixels and 0 <= cx < width and 0 <= cy < height):
            raise RequestError(
                f"The camera {fx:g},{fy:g},{cx:g},{cy:g} does not fit a photo of {width}×{height}; "
                "give it in pixels of the upright photo."
            )
    return camera


def centred_camera(focal: float, size: tuple[int, int]) -> Camera:
    """A pinhole with a focal length in longer sides."""
    pixels = round(focal * max(size), 2)
    return pixels, pixels, (size[0] - 1) / 2, (size[1] - 1) / 2
