import io
import struct
import subprocess
import sys

import numpy as np
import pytest
from format_samples import encoded
from PIL import Image

from geosdk import PhotoError
from geosdk.photos import memory
from geosdk.photos.decode import read_photo

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (203, 301, 4), np.uint8))
SMALL = NOISE.convert("RGB")


def claiming(kind, width, height, **options):
    """A small file whose header gives this size."""
    SMALL.save(file := io.BytesIO(), kind, **options)
    content = file.getvalue()
    if kind == "WEBP":
        return content[:26] + struct.pack("<HH", width, height) + content[30:]
    layout = ">II" if kind == "JPEG2000" else ">HH"
    return content.replace(struct.pack(layout, SMALL.height, SMALL.width), struct.pack(layout, height, width), 1)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "L", "1", "CMYK", "I;16", "F"])
def test_bands_give_the_pixels_of_the_whole(mode, monkeypatch):
    if mode in ("I;16", "F"):  # only the last row shows how deep it is
        levels = np.asarray(NOISE.convert("L")).astype(np.uint16 if mode == "I;16" else np.float32)
        levels[-1] *= 200
        image = Image.fromarray(levels)
    else:
        image = NOISE.convert(mode)
    whole = read_photo(image).image.reduce(4)
    monkeypatch.setattr(memory, "BAND_PIXELS", 4000)
    banded = read_photo(image, least_side_px=50).image
    assert (banded.size, banded.tobytes()) == ((76, 51), whole.tobytes())


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize(("mode", "pixel_bytes"), [("RGBA", 4), ("I;16", 2)])
def test_large_png_is_held_only_once(tmp_path, mode, pixel_bytes):
    Image.new(mode, (6000, 5000)).save(tmp_path / "large.png", compress_level=1)
    script = """
import sys
from geosdk.photos.decode import read_photo
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
before = peak()
read_photo(sys.argv[1])
print(peak() - before)
"""
    grown = int(subprocess.check_output([sys.executable, "-c", script, tmp_path / "large.png"]))
    assert grown < 30_000_000 * pixel_bytes + 60_000_000


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    "content",
    [
        claiming("WEBP", 11_000, 11_000),
        claiming("JPEG2000", 10_000, 9_000),
        claiming("JPEG", 60_000, 4_300, progressive=True, subsampling=0),
    ],
    ids=["WebP", "JPEG 2000", "progressive JPEG"],
)
def test_file_that_needs_too_much_memory_is_refused_by_its_header(content):
    with pytest.raises(PhotoError, match=r"would take \d\.\d+ GB to decode, over the limit of 1\.7 GB; save"):
        read_photo(content, least_side_px=1500)


def test_compressed_tiff_in_one_strip_counts_that_strip(monkeypatch):
    monkeypatch.setattr(memory, "MAX_DECODING_BYTES", SMALL.width * SMALL.height * 6)
    SMALL.save(many := io.BytesIO(), "TIFF", compression="tiff_lzw", strip_size=8000)
    SMALL.save(one := io.BytesIO(), "TIFF", compression="tiff_lzw", strip_size=1 << 30)
    assert read_photo(many.getvalue(), least_side_px=50).image.size == (76, 51)
    with pytest.raises(PhotoError, match="over the limit"):
        read_photo(one.getvalue(), least_side_px=50)


def test_heic_of_a_200_megapixel_phone_is_within_the_limit():
    from pillow_heif.as_plugin import HeifImageFile

    image = HeifImageFile(io.BytesIO(encoded(SMALL, "HEIF")))
    image._size = (16320, 12240)
    assert 1.5e9 < memory._decoding_bytes(image, 1500) < memory.MAX_DECODING_BYTES


def test_without_pillow_heif_only_heic_is_refused_and_the_package_is_named(tmp_path):
    (tmp_path / "a.heic").write_bytes(encoded(SMALL, "HEIF"))
    SMALL.save(tmp_path / "a.png")
    script = """
import sys
sys.modules["pillow_heif"] = None
import geosdk.cli, geosdk.reasoner
from geosdk.photos.decode import read_photo
print(read_photo("a.png").image.size)
read_photo("a.heic")
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "(301, 203)\n"
    assert "PhotoError: a.heic is a HEIC file, which needs pillow-heif; run `pip install pillow-heif`" in done.stderr
