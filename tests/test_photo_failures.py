"""A file is called damaged only if it is: not for a missing end marker, another format or a lack of memory."""

import io
import random
import struct
import subprocess
import sys

import pytest
from format_samples import UPRIGHT, encoded
from PIL import ExifTags, Image

from geosdk import PhotoError
from geosdk.photos.decode import read_photo

VIDEO = b"\0\0\x01\x08\x14\0\0\0Motion_Panorama\0\0\0\x18ftypmp42" + random.Random(1).randbytes(4000) + b"SEFHSEFT"
SCANS = [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"subsampling": 0, "quality": 95}]


def jpeg(**options):
    UPRIGHT.resize((1500, 1000)).save(content := io.BytesIO(), "JPEG", **options)
    return content.getvalue()


@pytest.mark.parametrize("options", SCANS)
@pytest.mark.parametrize("trailer", [VIDEO, b"", bytes(5000)], ids=["video", "nothing", "zeros"])
def test_jpeg_that_lacks_only_its_end_marker_gives_all_its_pixels(options, trailer):
    whole = jpeg(**options)
    assert read_photo(whole[:-2] + trailer).image.tobytes() == read_photo(whole).image.tobytes()


@pytest.mark.parametrize("options", SCANS)
@pytest.mark.parametrize("trailer", [b"\xff\xc3\0\x02SEFT", b"", bytes(99_000)], ids=["trailer", "nothing", "zeros"])
def test_jpeg_that_lacks_pixels_is_refused_whatever_follows(options, trailer):
    whole = jpeg(**options)
    last_scan, restart = whole.rindex(b"\xff\xda"), whole.rfind(b"\xff\xd3")
    for cut in (len(whole) // 3, len(whole) - 600, last_scan, *[restart] * (restart > 0)):
        with pytest.raises(PhotoError, match="cut off or damaged"):
            read_photo(whole[:cut] + trailer)


def tiff(tags):
    """One strip of 8 x 8 samples of 16 bits."""
    tags = {256: 8, 257: 8, 258: 16, 259: 1, 262: 1, 273: 8, 278: 8, 279: 128} | tags
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in sorted(tags.items()))
    return b"II*\0" + struct.pack("<I", 136) + bytes(128) + struct.pack("<H", len(tags)) + entries + bytes(4)


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.jpg", b"\xff\x0a" + bytes(99), "JPEG XL"),
        ("a.jxl", b"\0\0\0\x0cJXL \r\n\x87\n" + bytes(99), "JPEG XL"),
        ("a.jpg", b"II*\0\x10\0\0\0CR\x02\0" + bytes(99), r"raw file \(Canon CR2"),
        ("a.cr3", b"\0\0\0\x18ftypcrx " + bytes(99), r"raw file \(Canon CR3"),
        ("a.raf", b"FUJIFILMCCD-RAW 0201" + bytes(99), r"raw file \(Fujifilm"),
        ("a.orf", b"IIRO\x08\0\0\0" + bytes(99), r"raw file \(Olympus"),
        ("a.rw2", b"IIU\0\x18\0\0\0" + bytes(99), r"raw file \(Panasonic"),
        ("a.ARW", tiff({259: 32767}), r"raw file \(ARW"),
        ("a", tiff({262: 32803, ExifTags.Base.DNGVersion: 1}), r"raw file \(DNG"),
        ("a", tiff({262: 32803}), "raw file"),
        ("a.tif", tiff({259: 50002}), "TIFF file with an unusual"),
        ("a.jpg", encoded(UPRIGHT, "JPEG").replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c"), "12-bit JPEG"),
        ("a.mov", b"\0\0\0\x14ftypqt  " + bytes(99), "video"),
        ("a.psd", b"8BPS\0\x01" + bytes(99), "Photoshop"),
    ],
    ids=range(14),
)
def test_format_that_is_not_read_is_named(tmp_path, name, content, kind):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(PhotoError, match=f"{kind}.*, which geosdk does not read; .* as JPEG"):
        read_photo(tmp_path / name)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_cut_off_tiff_is_still_called_so():
    whole = encoded(UPRIGHT, "TIFF")
    for cut in (20, len(whole) // 2):
        with pytest.raises(PhotoError, match="cut off or damaged"):
            read_photo(whole[:cut])


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space, which it reads from /proc")
def test_lack_of_memory_is_named_for_every_decoder(tmp_path):
    image = Image.new("RGB", (4000, 3000), "red")
    saves = {
        "a.jpg": {"progressive": True, "subsampling": 0},
        "a.png": {"compress_level": 1},
        "a.webp": {"method": 0},
        "lossless.webp": {"method": 0, "lossless": True},
        "a.avif": {"speed": 10},
    }
    for name, options in saves.items():
        image.save(tmp_path / name, **options)
    script = """
import resource, sys
from PIL import Image
from geosdk import PhotoError
from geosdk.photos.decode import read_photo
Image.init()
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 20_000_000, -1))
for name in sys.argv[1:]:
    try:
        read_photo(name)
    except PhotoError as error:
        print(str(error).partition(";")[0])
"""
    printed = subprocess.check_output([sys.executable, "-c", script, *saves], cwd=tmp_path, text=True)
    assert printed.splitlines() == [f"{name} needs more memory than is free" for name in saves]
