"""Where and when a photo was taken: from EXIF as cameras really write it, from XMP, and from sidecars."""

import io
import json
import struct
from datetime import UTC, datetime, timedelta, timezone

import pillow_heif
import pytest
from format_samples import GPS, SYDNEY, UPRIGHT, encoded, with_gps
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, PngImagePlugin
from PIL.TiffImagePlugin import IFDRational

from geosdk import Location, PhotoError
from geosdk.knowledge.coordinates import to_position
from geosdk.photos.decode import read_photo

LIMA = (-12.05, -77.04)
PLAIN = encoded(UPRIGHT, "JPEG")
IN_LIMA = 'exif:GPSLatitude="12,3.0S" exif:GPSLongitude="77,2.4W"'
TAG = ExifTags.Base


def xmp(attributes=IN_LIMA, elements=""):
    return f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about=""
        xmlns:exif="http://ns.adobe.com/exif/1.0/" xmlns:dji="http://www.dji.com/drone-dji/1.0/"
        xmlns:iptc="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" {attributes}>{elements}</rdf:Description></rdf:RDF>
        </x:xmpmeta>   <?xpacket end="w"?>""".encode()


def takeout(position=LIMA, **fields):
    return json.dumps({"geoData": {"latitude": position[0], "longitude": position[1]}, **fields}).encode()


def with_xmp(packet, kind="JPEG", **options):
    content = io.BytesIO()
    if kind == "HEIF":
        pillow_heif.from_bytes("RGB", UPRIGHT.size, UPRIGHT.tobytes()).save(content, xmp=packet)
        return content.getvalue()
    (chunks := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", packet.decode(errors="ignore"))
    options |= {"PNG": {"pnginfo": chunks}, "TIFF": {"tiffinfo": {TAG.XMLPacket: packet}}}.get(kind, {"xmp": packet})
    UPRIGHT.copy().save(content, kind, **options)
    return content.getvalue()


def dated(tags, kind="JPEG"):
    exif = Image.Exif()
    exif[TAG.DateTime], exif[ExifTags.IFD.Exif] = "2030:01:01 00:00:00", tags
    return encoded(UPRIGHT, kind, exif)


def position_of(photo):
    fix = read_photo(photo).fix
    return fix and (round(fix.lat, 4), round(fix.lon, 4))


def with_rationals(lat, lon, references, kind):
    """EXIF built by hand, as Pillow writes no signed angle. ``kind`` is TIFF's 5, unsigned, or 10, signed."""
    tags = [struct.pack(">HHI4s", tag, 2, 2, letter.encode()) for tag, letter in zip((1, 3), references, strict=True)]
    tags += [struct.pack(">HHII", tag, kind, 3, offset) for tag, offset in ((2, 80), (4, 104))]
    head = b"Exif\0\0MM\0*" + struct.pack(">IHHHIIIH", 8, 1, ExifTags.IFD.GPSInfo, 4, 1, 26, 0, 4)
    exif = head + b"".join(sorted(tags)) + bytes(4) + struct.pack(">12i", *lat, *lon)
    UPRIGHT.save(content := io.BytesIO(), "JPEG", exif=exif)
    return content.getvalue()


@pytest.mark.parametrize(
    ("lat", "lon", "references", "kind", "position"),
    [
        ((12, 1, 3, 1, 0, 1), (77, 1, 2, 1, 24, 1), "SW", 10, LIMA),
        ((-12, 1, 3, 1, 0, 1), (-77, 1, 2, 1, 24, 1), "SW", 10, LIMA),
        ((-12, 1, -3, 1, 0, 1), (-77, 1, -2, 1, -24, 1), "SW", 10, LIMA),
        ((-12, 1, 3, 1, 0, 1), (-77, 1, 2, 1, 24, 1), "SW", 5, LIMA),
        ((-12, 1, 3, 1, 0, 1), (-77, 1, 2, 1, 24, 1), "NE", 10, LIMA),
        ((-12, 1, 3, 1, 0, 1), (77, 1, 2, 1, 24, 1), ["", ""], 10, (-12.05, 77.04)),
        ((12, 1, 3, 1, 0, 0), (77, 1, 24, 10, 0, 0), "SW", 5, LIMA),
        ((1205, 100, 0, 0, 0, 0), (7704, 100, 0, 0, 0, 0), "SW", 5, LIMA),
        ((51, 1, 30, 1, 0, 1), (0, 0, 6, 1, 0, 1), "NW", 5, (51.5, -0.1)),
        ((0, 0) * 3, (0, 0) * 3, "NE", 5, None),
        ((12, 1, 3, 1, 0, 1), (77, 1, 2, 1, 24, 1), ["", ""], 5, None),
    ],
)
def test_exif_angles_are_read_as_cameras_write_them(lat, lon, references, kind, position):
    assert position_of(with_rationals(lat, lon, references, kind)) == position


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_xmp_inside_any_format_is_a_fix(kind):
    content = with_xmp(xmp(), kind)
    assert (position_of(content), read_photo(content).fix.source) == (LIMA, "exif")


def location_struct(name):
    return f"<iptc:{name}><rdf:Bag><rdf:li><rdf:Description {IN_LIMA}/></rdf:li></rdf:Bag></iptc:{name}>"


@pytest.mark.parametrize(
    ("packet", "position"),
    [
        (xmp("", "<exif:GPSLatitude>12,3,0S</exif:GPSLatitude><exif:GPSLongitude>77,2,24W</exif:GPSLongitude>"), LIMA),
        (xmp('exif:GPSLatitude="-12.05" exif:GPSLongitude="-77.04"'), LIMA),
        (xmp('exif:GPSLatitude="12/1 3/1 0/0" exif:GPSLatitudeRef="S" exif:GPSLongitude="77.04W"'), LIMA),
        (xmp('dji:GpsLatitude="-12.05" dji:GpsLongtitude="-77.04"'), LIMA),
        (xmp("", location_struct("LocationCreated")), LIMA),
        (xmp() + bytes(40), LIMA),
        (xmp().partition(b"<?xpacket end")[0] + bytes(40), LIMA),
        (xmp("", location_struct("LocationShown")), None),
        (xmp(f'{IN_LIMA} exif:GPSStatus="V"'), None),
        (xmp('dji:GpsLatitude="+0.000" dji:GpsLongitude="+0.000"'), None),
        (xmp('exif:GPSLatitude="12,3.0S"'), None),
        (xmp('exif:GPSLatitude="77,2.4W" exif:GPSLongitude="12,3.0S"'), None),
        (xmp()[:300], None),
    ],
    ids=range(13),
)
def test_xmp_is_read_as_programs_write_it(packet, position):
    assert position_of(with_xmp(packet)) == position


@pytest.mark.parametrize(
    ("photo", "sidecar", "content"),
    [
        ("a.jpg", "a.jpg.xmp", xmp()),
        ("a.JPG", "a.XMP", xmp()),
        ("a.b.jpg", "a.b.xmp", xmp().decode().encode("utf-16")),
        ("a.jpg", "a.jpg.json", takeout()),
        ("a.jpg", "a.json", takeout(title="a.jpg")),
        ("a.jpg", "a.jpg.supplemental-metadata.json", takeout()),
        ("a.jpg", "a.jpg.suppl.json", takeout((0, 0), geoDataExif={"latitude": LIMA[0], "longitude": LIMA[1]})),
        ("a(2).jpg", "a.jpg(2).json", takeout()),
        ("a(2).jpg", "a.jpg.supplemental-metadata(2).json", takeout()),
        ("a (2).jpg", "a (2).jpg.json", takeout()),
        ("a-edited.jpg", "a.jpg.supplemental-metadata.json", takeout()),
        (f"{'n' * 47}.jpg", f"{'n' * 46}.json", takeout(title=f"{'n' * 60}.jpg")),
    ],
    ids=range(12),
)
def test_sidecar_is_found_under_each_name_that_it_is_given(tmp_path, photo, sidecar, content):
    (tmp_path / photo).write_bytes(PLAIN)
    (tmp_path / sidecar).write_bytes(content)
    assert (position_of(tmp_path / photo), read_photo(tmp_path / photo).fix.source) == (LIMA, "sidecar")


@pytest.mark.parametrize(
    ("photo", "sidecar", "content"),
    [
        ("a(1).jpg", "a.jpg.json", takeout()),
        ("a.jpg", "a.jpg(1).json", takeout()),
        ("a.jpg", "a.png.json", takeout()),
        ("a.jpg", "a.json", takeout(title="b.jpg")),
        (f"{'n' * 46}1.jpg", f"{'n' * 46}.json", takeout(title=f"{'n' * 46}2.jpg")),
        ("a.jpg", "a.xmp", xmp(f'{IN_LIMA} exif:DateTimeOriginal="2019-05-01T10:00:00"')),
        ("a.jpg", "a.jpg.json", takeout((0.0, 0.0))),
        ("a.jpg", "a.jpg.json", takeout((95, None))),
        ("a.jpg", "a.jpg.json", b"[1, 2]"),
        ("a.jpg", "a.jpg.json", takeout()[:-9]),
        ("a.jpg", "a.jpg.xmp", b""),
    ],
    ids=range(11),
)
def test_sidecar_of_another_photo_or_with_no_position_gives_none(tmp_path, photo, sidecar, content):
    (tmp_path / photo).write_bytes(dated({TAG.DateTimeOriginal: "2024:07:14 09:30:00"}))
    (tmp_path / sidecar).write_bytes(content)
    assert position_of(tmp_path / photo) is None


def test_exif_comes_before_xmp_and_both_before_a_sidecar(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = SYDNEY
    (tmp_path / "a.jpg.json").write_bytes(takeout((1, 2)))
    for content, position in ((with_xmp(xmp(), exif=exif), (-33.86, 151.21)), (with_xmp(xmp()), LIMA), (PLAIN, (1, 2))):
        (tmp_path / "a.jpg").write_bytes(content)
        assert position_of(tmp_path / "a.jpg") == position
    (tmp_path / "a.jpg").write_bytes(with_gps(SYDNEY | {GPS.GPSLatitude: (IFDRational(0, 0),) * 3}))
    assert position_of(tmp_path / "a.jpg") == (1, 2)


@given(st.dictionaries(st.integers(0, len(xmp()) - 1), st.integers(0, 255), max_size=4))
def test_damaged_xmp_costs_at_most_the_fix(changes):
    packet = bytes(changes.get(offset, byte) for offset, byte in enumerate(xmp()))
    assert read_photo(with_xmp(packet)).image.size == UPRIGHT.size


@pytest.mark.parametrize(
    ("content", "taken_at"),
    [
        (dated({TAG.DateTimeOriginal: "2024:07:14 09:30:05"}), "2024-07-14T09:30:05"),
        (dated({TAG.DateTimeOriginal: "2024:07:14 09:30:05"}, "HEIF"), "2024-07-14T09:30:05"),
        (
            dated(
                {TAG.DateTimeOriginal: "2024:07:14 09:30:05", TAG.SubsecTimeOriginal: "25"}
                | {TAG.OffsetTimeOriginal: "-05:00"}
            ),
            "2024-07-14T09:30:05.250000-05:00",
        ),
        (dated({TAG.DateTimeDigitized: "2024-07-14 09:30", TAG.OffsetTimeDigitized: "   :  "}), "2024-07-14T09:30:00"),
        (with_xmp(xmp('exif:DateTimeOriginal="2024-07-14T09:30:05+02:00"')), "2024-07-14T09:30:05+02:00"),
        (with_xmp(xmp('exif:DateTimeOriginal="2024-07-14"')), None),
        (dated({TAG.DateTimeOriginal: "0000:00:00 00:00:00"}), None),
        (dated({}), None),
    ],
    ids=range(8),
)
def test_time_of_capture_has_a_zone_only_if_one_is_stated(content, taken_at):
    found = read_photo(content).taken_at
    assert (found and found.isoformat()) == taken_at


def test_location_says_that_its_position_is_from_a_sidecar(geo, tmp_path):
    (photo := tmp_path / "a.jpg").write_bytes(PLAIN)
    (tmp_path / "a.jpg.json").write_bytes(takeout(photoTakenTime={"timestamp": "1720949400"}))
    location = geo.locate(photo)
    assert (location.source, location.place.country) == ("sidecar", "Peru")
    assert location.taken_at == datetime(2024, 7, 14, 9, 30, tzinfo=UTC)
    assert Location.model_validate_json(location.model_dump_json()) == location == next(geo.locate_many([photo]))
    assert "sidecar" in geo.report(location).html
    assert geo.locate(photo, use_exif=False, effort="fast").source == "pixels"


def test_open_image_keeps_its_time_while_it_waits_for_a_worker(geo):
    content = dated({TAG.DateTimeOriginal: "2024:07:14 09:30:00", TAG.OffsetTimeOriginal: "+09:00"}, "TIFF")
    (location,) = geo.locate_many([Image.open(io.BytesIO(content))], effort="fast")
    assert location.taken_at == datetime(2024, 7, 14, 9, 30, tzinfo=timezone(timedelta(hours=9)))


def test_shared_cases_give_their_positions(shared):
    kinds = {"coordinate-text", "gps-in-xmp", "gps-in-sidecar", "exif-odd", "jpeg-no-eoi", "format"}
    lines = (shared / "cases" / "cases.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [case for case in map(json.loads, lines) if case["kind"] in kinds]
    assert {case["kind"] for case in cases} == kinds
    for case in cases:
        photo = shared / "cases" / case["input"].get("photo", "")
        if case["kind"] == "format":
            with pytest.raises(PhotoError, match=r"is a (JPEG XL|camera raw) file"):
                read_photo(photo)
        else:
            found = to_position(case["input"]["at"]) if "at" in case["input"] else position_of(photo)
            assert found == pytest.approx(case["expected"], abs=2e-4), case["id"]
