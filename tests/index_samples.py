"""Bundles and photos for the tests of indexes."""

import io
import shutil
from pathlib import Path

from PIL import ExifTags, Image

from geosdk.locate.scene.encoder import ImageEncoder
from geosdk.locate.scene.photo_index import References
from geosdk.photos.decode import read_photo
from geosdk.storage.change import change
from geosdk.storage.manifest import read_manifest
from geosdk_runtime.onnx.session import Compute

EXAMPLE = Path(__file__).parent.parent / "examples" / "summer-palace.jpg"
# Four unlike parts of the example, as fractions: the tower, the lake, the trees and the sky.
CROPS = [(0.1, 0.1, 0.6, 0.8), (0.6, 0.45, 1, 0.8), (0.5, 0.8, 1, 1), (0.55, 0, 1, 0.4)]


def lend_encoder(bundle, real):
    """Give a small bundle the encoder of a real one."""
    record = read_manifest(real).parts["encoder"]
    with change(bundle.path) as pending:
        shutil.copytree(real / record.folder, bundle.path / record.folder)
        pending.manifest.parts["encoder"] = record
    return bundle


def encoder_of(real):
    return ImageEncoder(real / read_manifest(real).parts["encoder"].folder / "model.onnx", Compute())


def jpeg(number, at=None, *, shift=0):
    """``shift`` moves the frame, which gives another photo of the same thing."""
    with Image.open(EXAMPLE) as image:
        left, top, right, bottom = (part * side for part, side in zip(CROPS[number], image.size * 2, strict=True))
        crop = image.crop((left - shift, top, right - shift, bottom))
    exif, content = Image.Exif(), io.BytesIO()
    if at:
        lat, lon = at
        exif[ExifTags.IFD.GPSInfo] = {1: "NS"[lat < 0], 2: (abs(lat), 0, 0), 3: "EW"[lon < 0], 4: (abs(lon), 0, 0)}
    crop.save(content, "JPEG", exif=exif)
    return content.getvalue()


def places(bundle, encoder, content, k=10):
    return References(bundle.open()).places(encoder.embed(read_photo(content).image), k)
