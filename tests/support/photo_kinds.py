"""One picture, saved in each of the ways that cameras, phones and scanners save theirs."""

import io
from functools import partial

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image

# What a camera must have done to the pixels, for each orientation to put them right.
_UNDONE = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def saved(image, format="JPEG", mode=None, **options):
    if format == "HEIF":
        pillow_heif.register_heif_opener()
        options["enc_params"] = {"preset": "ultrafast"}
    file = io.BytesIO()
    (image.convert(mode) if mode else image).save(file, format, **options)
    return file.getvalue()


def turned(image, orientation, format="JPEG", **options):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    pixels = image.transpose(_UNDONE[orientation]) if orientation in _UNDONE else image
    return saved(pixels, format, exif=exif.tobytes(), **options)


def deep(image, suffix, mode, bits, options=()):
    samples = np.asarray(image.convert(mode)).astype(np.uint16) << (bits - 8)
    samples = samples[..., ::-1] if mode == "RGB" else samples
    return cv2.imencode(suffix, samples, list(options))[1].tobytes()


def big_endian(image):
    samples = (np.asarray(image.convert("L")).astype(np.uint16) << 4).astype(">u2")
    return saved(Image.frombytes("I;16B", image.size, samples.tobytes()), "TIFF")


def floating(image):
    return saved(Image.fromarray(np.asarray(image.convert("L")) / np.float32(255)), "TIFF")


def in_alpha(image, mode):
    """Black everywhere, and transparent where the picture is light."""
    drawing = Image.new(mode, image.size, "black")
    drawing.putalpha(image.convert("L").point(lambda level: 255 - level))
    return saved(drawing, "PNG", compress_level=1)


def enlarged(image, size):
    return saved(Image.fromarray(cv2.resize(np.asarray(image), size)))


_UNCOMPRESSED = (cv2.IMWRITE_TIFF_COMPRESSION, 1)

KINDS = {
    **{f"orientation {n}.jpg": partial(turned, orientation=n) for n in range(1, 9)},
    "turned.tif": partial(turned, orientation=6, format="TIFF"),
    "turned grey.tif": lambda image: turned(image.convert("L"), 8, "TIFF"),
    "turned lzw.tif": partial(turned, orientation=5, format="TIFF", compression="tiff_lzw"),
    "turned.png": partial(turned, orientation=6, format="PNG", compress_level=1),
    "turned.webp": partial(turned, orientation=6, format="WEBP", method=0),
    "turned.avif": partial(turned, orientation=6, format="AVIF", speed=10),
    "turned.HEIC": partial(turned, orientation=6, format="HEIF", quality=70),
    "48 megapixels.jpg": partial(enlarged, size=(8000, 6000)),
    "cmyk.jpg": partial(saved, mode="CMYK"),
    "cmyk.tif": partial(saved, format="TIFF", mode="CMYK"),
    "lab.tif": partial(saved, format="TIFF", mode="LAB"),
    "progressive.jpg": partial(saved, progressive=True),
    "two frames.jpg": lambda image: saved(image, "MPO", save_all=True, append_images=[image]),
    **{
        f"{bits} bits {mode}{suffix}": partial(deep, suffix=suffix, mode=mode, bits=bits)
        for bits in (12, 16)
        for mode in ("L", "RGB")
        for suffix in (".png", ".tif")
    },
    "12 bits plain.tif": partial(deep, suffix=".tif", mode="RGB", bits=12, options=_UNCOMPRESSED),
    "12 bits big-endian.tif": big_endian,
    "floating point.tif": floating,
    "opaque alpha.png": partial(saved, format="PNG", mode="RGBA", compress_level=1),
    "drawing in alpha.png": partial(in_alpha, mode="RGBA"),
    "grey drawing in alpha.png": partial(in_alpha, mode="LA"),
    "palette.gif": partial(saved, format="GIF"),
    "bitmap.bmp": partial(saved, format="BMP"),
    "really a png.jpg": partial(saved, format="PNG", compress_level=1),
    "really a jpeg.txt": saved,
    "no extension": saved,
    "UPPER.JPG": saved,
    "花瓶 [ваза] (1).jpeg": saved,
}
"""For each file name, a function from a 4:3 RGB image to the file's bytes."""
