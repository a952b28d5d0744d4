"""Photos as users bring them: in any format, under any name, through any stream, and too large."""

import gzip
import io
import os
import struct
import sys
import tarfile
import threading
import zlib
from contextlib import contextmanager

import numpy as np
import pytest
from format_samples import STORED, SYDNEY, UPRIGHT, encoded, is_upright, with_gps
from hypothesis import given
from hypothesis import strategies as st
from photo_samples import EXAMPLE
from PIL import ExifTags, Image, ImageDraw, ImageFont

from geosdk import PhotoError
from geosdk._photo_cache import hold
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.locate.views import read_views
from geosdk.photos import sources
from geosdk.photos.decode import read_photo

GREY = UPRIGHT.convert("L")
DEEP_GREY = Image.fromarray(np.asarray(GREY, np.uint16) * 257)
LARGE = encoded(UPRIGHT.resize((1440, 960)), "JPEG")


def saved(image, kind, **options):
    image.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def turned(image, kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return encoded(image.transpose(STORED[orientation]), kind, exif)


def assert_one_place(locations):
    first, *others = (location.candidates[0] for location in locations)
    for other in others:
        assert other.place.country == first.place.country
        assert distance_km(Position(first.lat, first.lon), Position(other.lat, other.lon)) < 25


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("CMYK", "JPEG", {}),
        ("RGB", "JPEG", {"progressive": True}),
        ("CMYK", "TIFF", {"compression": "tiff_lzw"}),
        ("LAB", "TIFF", {}),
        ("RGB", "TIFF", {"big_tiff": True}),
        ("RGBA", "PNG", {}),
        ("RGBA", "AVIF", {}),
        ("RGB", "BMP", {}),
        ("RGB", "JPEG2000", {}),
        ("RGB", "PPM", {}),
        *[
            ("RGB", kind, {"save_all": True, "append_images": [UPRIGHT.rotate(180)]})
            for kind in ("MPO", "GIF", "PNG", "WEBP", "TIFF", "AVIF")
        ],
    ],
)
def test_every_kind_of_file_gives_the_pixels_of_its_first_frame(mode, kind, options):
    assert is_upright(read_photo(saved(UPRIGHT.convert(mode), kind, **options)).image)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_16_bit_file_gives_the_pixels_of_its_8_bit_copy(kind):
    assert read_photo(saved(DEEP_GREY, kind)).image.tobytes() == GREY.convert("RGB").tobytes()


def test_copy_in_another_format_or_orientation_gives_the_same_place(geo):
    with Image.open(EXAMPLE) as image:
        copies = [turned(image, "HEIF", 6), turned(image, "JPEG", 7), saved(image.convert("CMYK"), "JPEG")]
        copies += [saved(image, "AVIF", speed=10), saved(image, "WEBP"), saved(image, "GIF")]
    assert_one_place(geo.locate_many([EXAMPLE, *copies], effort="fast"))


def test_public_samples_of_the_eight_orientations_give_one_place(geo, shared):
    photos = [shared / "photos" / "formats" / f"Landscape_{number}.jpg" for number in range(1, 9)]
    assert_one_place(geo.locate_many(photos, effort="fast"))


def test_screenshot_of_a_chat_about_a_trip_is_of_no_place(geo):
    draw = ImageDraw.Draw(screen := Image.new("RGB", (540, 1170), "#ece5dd"))
    draw.rectangle((0, 0, 540, 110), "#075e54")
    for number, text in enumerate(["Landed in Lisbon!", "Send photos", "Porto tomorrow", "See you at 8"] * 2):
        left, top = 20 + 200 * (number % 2), 150 + 110 * number
        draw.rounded_rectangle((left, top, left + 300, top + 70), 14, "#dcf8c6" if number % 2 else "white")
        draw.text((left + 16, top + 20), text, "black", ImageFont.load_default(26))
    assert geo.locate(screen).status == "no_place"


def test_pet_is_of_no_place(geo, shared):
    assert geo.locate(shared / "photos" / "formats" / "cat.jpg").status == "no_place"


@pytest.mark.parametrize("name", ["IMG_1.JPG", "really-heic.png", "bare", "旅行 ١ фото 📷.jpeg", "-e\u0301#%?.tif"])
def test_content_decides_and_not_the_name(tmp_path, name):
    (tmp_path / name).write_bytes(encoded(UPRIGHT, "HEIF"))
    assert is_upright(read_photo(tmp_path / name).image)


def test_error_about_a_name_that_is_not_unicode_can_be_written_as_utf_8():
    with pytest.raises(PhotoError) as caught:
        read_photo("caf\udce9.jpg")
    assert str(caught.value).encode().startswith(rb"caf\udce9.jpg does not exist")


@contextmanager
def pipe_of(content):
    def feed():
        with os.fdopen(writing, "wb") as end:
            end.write(content)

    reading, writing = os.pipe()
    threading.Thread(target=feed, daemon=True).start()
    with os.fdopen(reading, "rb") as end:
        yield end


def as_tar(content):
    member = tarfile.TarInfo("photo.jpg")
    member.size = len(content)
    return member.tobuf() + content


def first_member(stream):
    archive = tarfile.TarFile.open(fileobj=stream, mode="r|")
    return archive.extractfile(archive.next())


@pytest.mark.filterwarnings("ignore:use the name attribute")
@pytest.mark.parametrize("read", [read_views, lambda photo: read_views(hold(photo).views)], ids=["one", "many"])
@pytest.mark.parametrize(
    ("pack", "unpack"),
    [
        (bytes, lambda pipe: pipe),
        (bytes, lambda pipe: pipe.raw),
        (gzip.compress, gzip.open),
        (as_tar, first_member),
        pytest.param(
            bytes,
            lambda pipe: f"/dev/fd/{pipe.fileno()}",
            marks=pytest.mark.skipif(sys.platform == "win32", reason="a pipe has no path"),
        ),
    ],
    ids=["pipe", "unbuffered", "gzip", "tar", "path"],
)
def test_stream_that_cannot_seek_is_read_once_and_keeps_its_detail(pack, unpack, read):
    with pipe_of(pack(LARGE)) as pipe:
        (shot,) = read(unpack(pipe))
    assert (shot.image.size, shot.detail.size) == ((720, 480), (1440, 960))


def test_file_over_the_limit_of_bytes_is_refused_unread(tmp_path):
    with (tmp_path / "film.jpg").open("w+b") as file:
        file.truncate(sources.MAX_BYTES + 1)
    with (tmp_path / "film.jpg").open("rb") as file:
        for photo in (tmp_path / "film.jpg", file):
            with pytest.raises(PhotoError, match=r"film\.jpg is over the limit of 1,000,000,000 bytes"):
                read_photo(photo)


def test_endless_stream_is_refused_at_the_limit(monkeypatch):
    class Endless:
        def read(self, size):
            return bytes(size)

    monkeypatch.setattr(sources, "MAX_BYTES", 3_000_000)
    for photo in (Endless(), bytes(3_000_001)):
        with pytest.raises(PhotoError, match="over the limit"):
            read_photo(photo)


def png_that_claims(width, height):
    content = encoded(UPRIGHT, "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.parametrize(
    ("photo", "millions"),
    [
        (LARGE.replace(struct.pack(">HH", 960, 1440), struct.pack(">HH", 16_000, 17_000), 1), 260),
        (png_that_claims(14_000, 14_000), 178),
        (np.broadcast_to(np.uint8(0), (17_000, 16_000, 3)), 260),
    ],
    ids=["JPEG", "PNG", "array"],
)
def test_photo_over_the_limit_of_pixels_is_refused_by_its_header(photo, millions):
    with pytest.raises(PhotoError, match=f"too many pixels, over {millions} million"):
        read_photo(photo)


def test_too_many_views_are_refused_before_any_is_opened(geo):
    with pytest.raises(PhotoError, match=r"101 views.*limit of 100.*locate_many"):
        geo.locate(["absent.jpg"] * 101)


def test_many_views_are_held_in_less_detail():
    assert [read_views([LARGE] * count)[0].detail.size for count in (8, 90)] == [(1440, 960), (720, 480)]


def test_resolution_tag_of_the_wrong_type_does_not_cost_the_photo():
    exif = Image.Exif()
    exif[ExifTags.Base.ResolutionUnit], exif[ExifTags.Base.XResolution] = 2, 72.0
    content = encoded(UPRIGHT, "JPEG", exif)
    rational, byte = b"\x01\x1a\x00\x05", b"\x01\x1a\x00\x01"
    assert rational in content
    assert is_upright(read_photo(content.replace(rational, byte, 1)).image)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.dictionaries(st.integers(0, 127), st.integers(0, 255), max_size=6))
def test_damaged_exif_costs_at_most_the_fix(changes):
    content = bytearray(with_gps(SYDNEY))
    for offset, byte in changes.items():
        content[content.index(b"Exif\0\0") + 6 + offset] = byte
    picture = read_photo(content)
    assert sorted(picture.image.size) == sorted(UPRIGHT.size)
    assert picture.fix is None or (abs(picture.fix.lat) <= 90 and abs(picture.fix.lon) <= 180)
