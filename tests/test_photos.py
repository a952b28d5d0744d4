import csv
import io
import subprocess
import sys

import numpy as np
import pytest
from format_samples import GPS, STORED, SYDNEY, UPRIGHT, encoded, is_upright, with_gps
from photo_samples import EXAMPLE
from PIL import ExifTags, Image, ImageFile
from PIL.TiffImagePlugin import IFDRational

from geosdk.errors import PhotoError
from geosdk.photos.decode import read_photo
from geosdk.photos.sources import views_of


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_orientation_is_applied_exactly_once(kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = UPRIGHT if orientation == 1 else UPRIGHT.transpose(STORED[orientation])
    content = encoded(stored, kind, exif)
    picture = read_photo(content)
    assert is_upright(picture.image)
    assert is_upright(read_photo(picture.image).image)
    if kind != "HEIF":
        assert is_upright(read_photo(Image.open(io.BytesIO(content))).image)


def test_every_form_of_a_photo_gives_the_same_pixels():
    array = np.asarray(Image.open(EXAMPLE))
    with EXAMPLE.open("rb") as file:
        forms = [EXAMPLE, str(EXAMPLE), EXAMPLE.read_bytes(), file, file, Image.open(EXAMPLE), array, array / 255]
        for form in forms:
            assert np.array_equal(read_photo(form).image, array)
        assert not file.closed


def test_bytes_and_arrays_are_one_view_and_a_list_is_several():
    assert [len(views_of(photo)) for photo in (b"abc", "a.jpg", np.zeros((4, 4, 3)), ["a", "b"])] == [1, 1, 1, 2]
    with pytest.raises(PhotoError, match="empty"):
        views_of([])


def test_transparency_is_laid_on_white_and_deep_grey_is_scaled():
    assert read_photo(Image.new("RGBA", (8, 8))).image.getpixel((0, 0)) == (255, 255, 255)
    assert read_photo(Image.new("I;16", (8, 8), 32896)).image.getpixel((0, 0)) == (128, 128, 128)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF"])
def test_gps_fix_is_read_with_its_hemispheres(kind):
    fix = read_photo(with_gps(SYDNEY | {GPS.GPSHPositioningError: 30.0}, kind)).fix
    assert (fix.lat, fix.lon, fix.error_km) == pytest.approx((-33.86, 151.21, 0.03))


@pytest.mark.parametrize(
    "tags",
    [
        SYDNEY | {GPS.GPSLatitude: (0.0, 0.0, 0.0), GPS.GPSLongitude: (0.0, 0.0, 0.0)},
        SYDNEY | {GPS.GPSLatitude: (IFDRational(33, 0), 51.0, 36.0)},
        SYDNEY | {GPS.GPSLongitude: (IFDRational(0, 0),) * 3},
        SYDNEY | {GPS.GPSLatitude: (133.0, 0.0, 0.0)},
        SYDNEY | {GPS.GPSStatus: "V"},
        SYDNEY | {GPS.GPSLatitudeRef: ""},
        {GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (1.0, 2.0, 3.0)},
    ],
)
def test_untrustworthy_gps_fix_is_ignored(tags):
    assert read_photo(with_gps(tags)).fix is None


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF"])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_cut_off_file_is_refused_by_name(tmp_path, kind, share):
    content = encoded(UPRIGHT, kind)
    (tmp_path / "half").write_bytes(content[: int(len(content) * share)])
    with pytest.raises(PhotoError, match=r"half is cut off or damaged.*copy it"):
        read_photo(tmp_path / "half")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "does not exist"), (b"", "is empty"), (b"Dear diary", "not an image"), (b"%!PS-Adobe-3.0", "not an image")],
)
def test_unusable_file_is_refused_with_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "trip.jpg").write_bytes(content)
    with pytest.raises(PhotoError, match=rf"trip\.jpg.*{cause}; \w"):
        read_photo(tmp_path / "trip.jpg")


@pytest.mark.parametrize(
    "photo",
    [
        None,
        7,
        EXAMPLE.parent,
        io.StringIO("text"),
        np.zeros((3, 64, 64)),
        np.full((8, 8, 3), np.nan),
        Image.new("RGB", (0, 0)),
    ],
)
def test_what_is_no_photo_is_refused(photo):
    with pytest.raises(PhotoError):
        read_photo(photo)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_200_megapixel_jpeg_is_decoded_in_bounded_memory(tmp_path):
    Image.new("L", (16320, 12240), 90).save(tmp_path / "huge.jpg")
    script = (
        "import sys; from geosdk.photos.decode import read_photo; read_photo(sys.argv[1]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    peak_kb = subprocess.check_output([sys.executable, "-W", "error", "-c", script, tmp_path / "huge.jpg"])
    assert int(peak_kb) < 180_000


def test_pillow_settings_are_left_alone():
    before = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, "HEIF" in Image.OPEN
    read_photo(encoded(UPRIGHT, "HEIF"))
    assert before == (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, "HEIF" in Image.OPEN)


def test_public_sample_files_decode_with_their_fixes(shared):
    folder = shared / "photos" / "formats"
    for row in csv.DictReader((folder / "labels.csv").read_text(encoding="utf-8").splitlines()):
        picture = read_photo(folder / row["file"])
        assert picture.image.mode == "RGB"
        if row["lat"]:
            assert (picture.fix.lat, picture.fix.lon) == pytest.approx((float(row["lat"]), float(row["lon"])))
        else:
            assert picture.fix is None
        if row["file"].startswith("Landscape"):
            assert picture.image.width > picture.image.height
