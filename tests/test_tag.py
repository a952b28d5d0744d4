import json
import shutil
import subprocess
from contextlib import nullcontext
from pathlib import Path

import pytest
from PIL import Image
from trip_samples import LISBON, SYDNEY, km_from, shot
from typer.testing import CliRunner

from geosdk import InputError
from geosdk.cli import app
from geosdk.knowledge.geodesy import Position
from geosdk.photos.decode import read_photo
from geosdk.tag import run, tag_folder, untag_folder
from geosdk.tag.fields import CITY, LAT, with_own, without_own
from geosdk.tag.files import Sidecar, SidecarError
from geosdk.tag.packet import BrokenPacketError, Packet

DAY = "2026-05-04T"
# Written after the layout of each program's sidecars.
DARKTABLE = """<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="XMP Core 4.4.0-Exiv2">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about=""
    xmlns:exif="http://ns.adobe.com/exif/1.0/"
    xmlns:xmp="http://ns.adobe.com/xap/1.0/"
    xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/"
    xmlns:darktable="http://darktable.sf.net/"
   xmp:Rating="4"
   darktable:history_end="1">
   <darktable:history>
    <rdf:Seq>
     <rdf:li darktable:operation="exposure" darktable:params="00ff>a"/>
    </rdf:Seq>
   </darktable:history>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
"""
LIGHTROOM = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="Adobe XMP Core 7.0">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="uuid:1" xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/"
    xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/"
   crs:Exposure2012="+0.35" photoshop:City="Alfama &amp; Graça">
   <!-- kept -->
   <dc:subject><rdf:Bag><rdf:li>Café</rdf:li></rdf:Bag></dc:subject>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>"""
needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="ExifTool is not installed")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "user_cache", lambda name: tmp_path / "cache" / name)


@pytest.fixture
def folder(tmp_path):
    shot(tmp_path / "photos" / "phone.jpg", DAY + "12:00", LISBON)
    shot(tmp_path / "photos" / "dinner.jpg", DAY + "12:05")
    return tmp_path / "photos"


@pytest.fixture
def tag(geo, monkeypatch):
    """With the tests' own reasoner, whose models are loaded."""
    monkeypatch.setattr(run, "GeoReasoner", lambda *_, **__: nullcontext(geo))

    def tagged(folder, **options):
        changes = []
        tag_folder(folder, each=changes.append, **options)
        return {change.input: change for change in changes}

    return tagged


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def exiftool(path, *arguments):
    done = subprocess.run(
        ["exiftool", *(arguments or ("-j", "-n", "-G1", "-a")), path], capture_output=True, check=True
    )
    return None if arguments else json.loads(done.stdout)[0]


def with_attribute(text):
    return DARKTABLE.replace('xmp:Rating="4"', f'xmp:Rating="4" {text}')


@needs_exiftool
def test_exiftool_reads_every_field_back(tmp_path, tag):
    opera = Position(-33.8568, 151.2153)
    shot(tmp_path / "a.jpg", DAY + "12:00:00", opera)
    shot(tmp_path / "b.jpg", DAY + "12:00:05")
    written = tag(tmp_path)["b.jpg"].fields
    read = exiftool(tmp_path / "b.jpg.xmp")
    assert {name.partition(":")[2] for name in read} >= set(written)
    assert [read[f"XMP-photoshop:{name}"] for name in ("Country", "State", "City")] == [
        "Australia", "New South Wales", "Sydney",
    ]  # fmt: skip
    assert (read["XMP-iptcCore:CountryCode"], read["XMP-iptcCore:Location"]) == ("AU", "Sydney Opera House")
    assert (read["XMP-exif:GPSLatitude"], read["XMP-exif:GPSLongitude"]) == pytest.approx(opera, abs=1e-6)
    assert 0 < read["XMP-exif:GPSHPositioningError"] < 250
    assert "estimate" in read["XMP-exif:GPSProcessingMethod"]
    assert "ExifTool:Warning" not in read
    assert "XMP-exif:GPSLatitude" not in exiftool(tmp_path / "a.jpg.xmp")


@needs_exiftool
@pytest.mark.parametrize(("name", "text"), [("dinner.jpg.xmp", DARKTABLE), ("dinner.XMP", LIGHTROOM)])
def test_sidecar_keeps_all_that_it_held_and_undo_restores_its_bytes(folder, tag, name, text):
    (sidecar := folder / name).write_bytes(text.encode())
    sidecar.chmod(0o640)
    before, held = contents(folder), {key: value for key, value in exiftool(sidecar).items() if key.startswith("XMP")}
    assert tag(folder)["dinner.jpg"].sidecars == [name]
    assert exiftool(sidecar).items() >= (held | {"XMP-photoshop:Country": "Portugal"}).items()
    assert (sidecar.stat().st_mode & 0o777, set(contents(folder)) - set(before)) == (0o640, {"phone.jpg.xmp"})
    assert untag_folder(folder).statuses == {"untagged": 2}
    assert contents(folder) == before


def test_dry_run_writes_nothing_and_a_second_run_changes_nothing(folder, tag):
    before, planned = contents(folder), tag(folder, dry_run=True)
    assert contents(folder) == before
    assert tag(folder) == planned
    tagged = contents(folder)
    assert untag_folder(folder, dry_run=True).statuses == {"untagged": 2}
    assert {change.status for change in tag(folder).values()} == {"unchanged"}
    assert contents(folder) == tagged


def test_own_estimate_is_no_fix_and_follows_the_trip(folder, tag, geo):
    tag(folder)
    assert geo.locate(folder / "dinner.jpg").status == "no_place"
    shot(folder / "phone.jpg", DAY + "12:00", SYDNEY)
    assert tag(folder)["dinner.jpg"].fields["Country"] == "Australia"
    (folder / "phone.jpg").unlink()
    assert tag(folder)["dinner.jpg"].status == "untagged"
    assert not (folder / "dinner.jpg.xmp").exists()


@needs_exiftool
def test_estimate_that_is_copied_into_the_photo_is_no_fix(folder, tag):
    tag(folder)
    exiftool(
        folder / "dinner.jpg", "-tagsFromFile", folder / "dinner.jpg.xmp", "-gps:all<xmp:all", "-gps:all<composite:all"
    )
    (folder / "dinner.jpg.xmp").unlink()
    assert exiftool(folder / "dinner.jpg")["Composite:GPSLongitude"] == pytest.approx(LISBON.lon)
    assert read_photo(folder / "dinner.jpg").fix is None


def test_estimate_that_a_library_copies_without_its_mark_stays_no_fix(folder, tag):
    tag(folder)
    shot(folder / "dinner.jpg", DAY + "12:05", LISBON)
    shot(folder / "phone.jpg", DAY + "12:00", Position(38.72, -9.15))
    assert read_photo(folder / "dinner.jpg").fix is None
    assert "GPSLatitude" not in tag(folder)["dinner.jpg"].fields
    assert read_photo(folder / "dinner.jpg").fix is None


@needs_exiftool
def test_what_the_user_has_changed_since_is_theirs(folder, tag, geo):
    tag(folder)
    sidecar = folder / "dinner.jpg.xmp"
    exiftool(sidecar, "-overwrite_original", "-api", "Compact=Shorthand", "-City=Alfama", "-xmp:GPSLatitude=38.72")
    moved = geo.locate(folder / "dinner.jpg")
    assert (moved.source, moved.radius_km, km_from(moved, Position(38.72, LISBON.lon)) < 0.01) == (
        "sidecar",
        0.05,
        True,
    )
    untag_folder(folder)
    left = {name.partition(":")[2] for name in exiftool(sidecar) if name.startswith("XMP")}
    assert left == {"XMPToolkit", "City", "GPSLatitude", "GPSLongitude"}


def test_estimate_that_another_program_has_rounded_is_still_taken_out():
    mark = 'exif:GPSProcessingMethod="geosdk estimate 38.71391 -9.13942"'
    saved = with_attribute(f'exif:GPSLatitude="38,42.835N" exif:GPSLongitude="9,8.365W" {mark}')
    assert without_own(Packet(saved.encode())).content == DARKTABLE.encode()


@pytest.mark.parametrize("position", ['exif:GPSLatitude="1,2.0N" exif:GPSLongitude="3,4.0E"', 'exif:GPSLatitude=""'])
def test_position_of_another_is_never_overwritten(folder, tag, position):
    (folder / "dinner.jpg.xmp").write_text(with_attribute(position), encoding="utf-8")
    assert not [field for field in tag(folder)["dinner.jpg"].fields if "GPS" in field]
    assert position in (folder / "dinner.jpg.xmp").read_text(encoding="utf-8")


def test_names_in_the_photo_are_not_hidden_and_another_country_stops_all(folder, tag):
    shot(folder / "dinner.jpg", DAY + "12:05", xmp=LIGHTROOM.encode())
    shot(folder / "lunch.jpg", DAY + "12:06", xmp=with_attribute('photoshop:Country="Peru"').encode())
    changes = tag(folder)
    assert ("Country" in changes["dinner.jpg"].fields, "City" in changes["dinner.jpg"].fields) == (True, False)
    assert (changes["lunch.jpg"].status, "Peru" in changes["lunch.jpg"].message) == ("skipped", True)


def test_wide_estimate_gets_names_and_no_position(folder, tag):
    fields = tag(folder, max_radius_km=0.01)["dinner.jpg"].fields
    assert (fields["City"], [field for field in fields if "GPS" in field]) == ("Lisbon", [])


@pytest.mark.parametrize(
    ("beside", "options", "sidecars"),
    [
        ([], {"short_names": True}, ["phone.xmp"]),
        (["phone.CR3"], {}, ["phone.jpg.xmp", "phone.xmp"]),
        (["phone.NEF", "phone.NEF.xmp", "phone.xmp"], {}, ["phone.xmp", "phone.NEF.xmp"]),
        (["phone.png"], {"short_names": True}, ["phone.jpg.xmp"]),
        (["phone.png", "phone.xmp"], {}, []),
    ],
)
def test_sidecar_is_named_for_the_programs_and_never_shared_by_two_photos(folder, tag, beside, options, sidecars):
    (folder / "dinner.jpg").unlink()
    for name in beside:
        (folder / name).write_text(DARKTABLE, encoding="utf-8")
    assert tag(folder, **options)["phone.jpg"].sidecars == sidecars
    assert sorted(name for name, content in contents(folder).items() if b"Lisbon" in content) == sorted(sidecars)


@pytest.mark.parametrize("spoil", ["cut", "empty", "other", "read-only", "link"])
def test_sidecar_that_cannot_be_changed_is_named_and_left(folder, tag, spoil):
    sidecar, text = folder / "dinner.jpg.xmp", {"cut": DARKTABLE[:300], "empty": "", "other": "<a/>"}
    sidecar.write_text(text.get(spoil, DARKTABLE), encoding="utf-8")
    if spoil == "read-only":
        sidecar.chmod(0o444)
    if spoil == "link":
        sidecar.symlink_to(sidecar.rename(folder.parent / "elsewhere.xmp"))
    before, changes = sidecar.read_bytes(), tag(folder)
    assert (changes["dinner.jpg"].status, changes["phone.jpg"].status) == ("error", "tagged")
    assert "dinner.jpg.xmp" in changes["dinner.jpg"].message
    untag_folder(folder)
    assert sidecar.read_bytes() == before


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
        lambda text: text.replace("UTF-8", "ISO-8859-1").replace("exposure", "é").encode("latin-1"),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: b"\n" + text.encode() + b"\0\0",
        lambda text: text.replace("rdf:", "r:").replace(":rdf", ":r").replace("\n", " ").encode(),
    ],
)
def test_sidecar_is_kept_as_it_was_saved(save):
    tagged = with_own(Packet(save(DARKTABLE)), {CITY: 'Łódź <&> "x"\x01'})
    assert Packet(tagged.content).properties[CITY] == 'Łódź <&> "x"'
    assert without_own(tagged).content == save(DARKTABLE)


def test_position_inside_a_structure_is_not_the_photos():
    shown = "<darktable:shown><rdf:Description exif:GPSLatitude='1,0N'/></darktable:shown><darktable:history>"
    assert LAT not in Packet(DARKTABLE.replace("<darktable:history>", shown).encode()).properties
    with pytest.raises(BrokenPacketError, match="DOCTYPE"):
        Packet(DARKTABLE.replace("<x:xmpmeta", "<!DOCTYPE x []><x:xmpmeta", 1).encode())


def test_write_that_fails_or_meets_a_rival_leaves_the_file_whole(tmp_path, monkeypatch):
    (path := tmp_path / "a.xmp").write_text(DARKTABLE, encoding="utf-8")
    sidecar = Sidecar.read(path)
    path.write_text(LIGHTROOM, encoding="utf-8")
    with pytest.raises(SidecarError, match="another program"):
        sidecar.replace(with_own(sidecar.packet, {CITY: "Lisbon"}))

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(SidecarError, match="No space"):
        Sidecar.read(path).replace(sidecar.packet)
    assert contents(tmp_path) == {"a.xmp": LIGHTROOM.encode()}


def test_run_that_is_stopped_goes_on_without_looking_again(folder, tag, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", stop)
        with pytest.raises(KeyboardInterrupt):
            tag(folder)
    monkeypatch.setattr(Image.Image, "load", stop)
    assert {change.status for change in tag(folder).values()} == {"tagged"}
    assert sorted(contents(folder)) == ["dinner.jpg", "dinner.jpg.xmp", "phone.jpg", "phone.jpg.xmp"]
    assert not list(folder.parent.rglob("*.seen"))


@pytest.mark.usefixtures("tag")
def test_command_says_what_it_does(folder):
    (folder / "cut.jpg").write_bytes(b"\xff\xd8\xff")
    planned = CliRunner().invoke(app, ["tag", str(folder), "--dry-run"])
    assert "dinner.jpg: would be tagged: Lisbon, Portugal, at an estimated position" in planned.stdout
    assert (planned.exit_code, "cut.jpg" in planned.stderr, str(folder) in planned.output) == (0, True, False)
    CliRunner().invoke(app, ["tag", str(folder)])
    undone = CliRunner().invoke(app, ["tag", str(folder), "--undo", "--json"])
    assert [json.loads(line)["status"] for line in undone.stdout.splitlines()] == ["untagged"] * 2
    with pytest.raises(InputError, match="not a folder"):
        tag_folder(folder / "phone.jpg")
