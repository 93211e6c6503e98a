import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from bestfirst import Catalog, PhotoError
from bestfirst_common.imaging.photo import read_photo
from bestfirst_common.imaging.stored_photo import shrink_for_storing
from tests.support.photo_kinds import KINDS, saved, turned

Tag = ExifTags.Base


@pytest.fixture(scope="module")
def picture(known_photos):
    return Image.open(known_photos[0]).convert("RGB")


@pytest.fixture(scope="module")
def catalog(sample_catalog):
    with Catalog(sample_catalog) as opened:
        yield opened


def difference(pixels, image):
    return np.abs(pixels.astype(int) - np.asarray(image)).mean()


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_file_is_read_stored_and_found_like_a_clean_jpeg(
    name, picture, catalog, known_photos, tmp_path
):
    path = tmp_path / name
    path.write_bytes(KINDS[name](picture))
    photo, stored = read_photo(path), shrink_for_storing(path, "normal")
    assert photo.size == stored.size == ((8000, 6000) if "48" in name else picture.size)
    assert difference(photo.pixels, picture.convert("L")) < 3
    assert difference(stored.decode().pixels, picture.convert("L")) < 3
    assert catalog.search(path).object == known_photos[0].parent.name


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        lambda image: np.asarray(image.convert("L"))[..., None],
        lambda image: np.asarray(image.convert("RGBA")),
        lambda image: np.asarray(image) / 255,
        lambda image: np.asarray(image).astype(np.float32),
        lambda image: np.asarray(image).astype(np.int64),
        lambda image: np.asarray(image).astype(np.uint16) * 257,
        lambda image: np.asfortranarray(image),
        lambda image: Image.open(io.BytesIO(turned(image, 6, quality=95))),
        lambda image: bytearray(saved(image, quality=95)),
    ],
)
def test_photos_in_memory(form, picture):
    assert difference(read_photo(form(picture)).pixels, picture.convert("L")) < 2


def test_the_callers_image_is_left_as_it_was(picture):
    image = Image.open(io.BytesIO(saved(picture)))
    assert read_photo(image, longest=100).pixels.shape == (75, 100)
    assert (image.size, image.mode) == (picture.size, "RGB")


def test_a_white_drawing_on_nothing_is_shown_on_black():
    drawing = Image.new("RGBA", (8, 8), (255, 255, 255, 0))
    drawing.putpixel((2, 3), (255, 255, 255, 255))
    assert np.argwhere(read_photo(drawing).pixels).tolist() == [[3, 2]]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "GIF", "BMP"])
def test_a_truncated_photo_is_refused_by_name(format, picture, tmp_path):
    data = saved(picture.resize((160, 120)), format)
    for share in (0.1, 0.5, 0.95):
        (path := tmp_path / "cut.jpg").write_bytes(data[: int(share * len(data))])
        with pytest.raises(PhotoError, match=r"cut\.jpg.*damaged"):
            read_photo(path)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_copy_that_stopped_in_a_file_of_full_length_is_refused(progressive, picture):
    data = saved(picture, progressive=progressive)
    with pytest.raises(PhotoError, match="truncated"):
        read_photo(data[: len(data) // 2].ljust(len(data), b"\0"))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty"),
        (b"Dear curator,", "not a JPEG"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a JPEG"),
        ("missing.jpg", "missing.jpg: there is no such file"),
        ("\x1b[2J.jpg", r"\\x1b"),
        (".", "not a file"),
        (np.zeros((3, 48, 64), np.uint8), "shape"),
        (np.zeros((0, 64), np.uint8), "shape"),
        (None, "NoneType"),
    ],
)
def test_what_is_no_photo_gets_its_cause(source, cause):
    with pytest.raises(PhotoError, match=cause):
        read_photo(source)


@pytest.mark.parametrize("side", [13_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    png = bytearray(saved(Image.new("L", (1, 1)), "PNG"))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(PhotoError, match="160 megapixels"):
        read_photo(png)


@given(st.sampled_from(["JPEG", "PNG", "TIFF", "WEBP", "GIF"]), st.data())
def test_damage_gives_a_photo_or_a_photo_error(format, data):
    file = bytearray(turned(Image.linear_gradient("L").resize((24, 16)), 6, format))
    for _ in range(3):
        file[data.draw(st.integers(0, len(file) - 1))] = data.draw(st.integers(0, 255))
    try:
        pixels = read_photo(file).pixels
    except PhotoError:
        return
    assert pixels.dtype == np.uint8 and pixels.ndim == 2 and pixels.size


def tagged(size, tags, ifd=ExifTags.IFD.Exif):
    exif = Image.Exif()
    exif.get_ifd(ifd).update(tags)
    return saved(Image.new("RGB", size), exif=exif, comment="55 north", xmp=b"55 north")


SENSOR = {Tag.FocalLength: 6.0, Tag.FocalPlaneXResolution: 12700.0}  # 500 pixels a millimetre


@pytest.mark.parametrize(
    ("size", "tags", "focal"),
    [
        ((300, 200), {Tag.FocalLengthIn35mmFilm: 72}, 2.0),
        ((200, 300), {Tag.FocalLengthIn35mmFilm: 72}, 2.0),
        ((300, 200), SENSOR | {Tag.ExifImageWidth: 3000, Tag.ExifImageHeight: 2000}, 1.0),
        ((300, 200), SENSOR | {Tag.ExifImageWidth: 300, Tag.ExifImageHeight: 200}, None),
        ((300, 200), {Tag.FocalLengthIn35mmFilm: 0, Tag.FocalLength: 6.0}, None),
    ],
)
def test_the_focal_length_survives_resizing_or_is_unknown(size, tags, focal):
    assert read_photo(tagged(size, tags)).focal == pytest.approx(focal)


def test_a_stored_photo_tells_no_position():
    source = tagged((64, 48), {ExifTags.GPS.GPSLatitudeRef: "N"}, ExifTags.IFD.GPSInfo)
    assert Image.open(io.BytesIO(source)).getexif().get_ifd(ExifTags.IFD.GPSInfo)
    jpeg = shrink_for_storing(source, "normal").jpeg
    assert not Image.open(io.BytesIO(jpeg)).getexif()
    assert b"north" not in jpeg
