"""The image encoders that set-up can make, one a row."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from geosdk.errors import InputError
from geosdk.locate.scene.encoder import Preprocessing
from geosdk.setup.downloads import Backbone, Tower

SHIPPED = Path(__file__).parent / "shipped"


@dataclass(frozen=True)
class Encoder:
    """A SigLIP vision tower, and how it is run.

    ``merged`` is how many tokens are merged away in each layer. ``scale`` is what the model learned to multiply its
    cosines by. ``fitted`` has the files that ``geosdk train locator`` wrote for it, with or without ``tiles``.
    """

    backbone: Backbone
    side_px: int
    patch_px: int
    width: int
    layers: int
    heads: int
    merged: Mapping[int, int]
    scale: float
    resampling: Image.Resampling
    fitted: Path
    tiles: bool = True

    @property
    def source(self) -> str:
        """The name that stamps every file of its vectors."""
        return self.backbone.source

    @property
    def patches(self) -> int:
        return (self.side_px // self.patch_px) ** 2

    @property
    def preprocessing(self) -> Preprocessing:
        size = self.side_px, self.side_px
        return Preprocessing(size_px=size, resized_px=size, resampling=self.resampling)


BASE = Encoder(
    Backbone(
        "google/siglip2-base-patch16-224",
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        "Apache-2.0",
        {"model.safetensors": "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b"},
        Tower("vision_model.", "fd50e27040d400ab07dec33a7c20ca79473a86bd7c6a2816774bd90120838c25"),
    ),
    side_px=224, patch_px=16, width=768, layers=12, heads=12, merged={3: 20, 4: 44, 5: 24, 6: 16, 8: 12},
    scale=112.67, resampling=Image.Resampling.BILINEAR, fitted=SHIPPED,
)  # fmt: skip
LARGE = Encoder(
    Backbone(
        "google/siglip-so400m-patch14-384",
        "9fdffc58afc957d1a03a25b10dba0329ab15c2a3",
        "Apache-2.0",
        {"model.safetensors": "ea2abad2b7f8a9c1aa5e49a244d5d57ffa71c56f720c94bc5d240ef4d6e1d94a"},
        Tower("vision_model.", "f350aed654c37bfe05fb5998c4b8a3f16c3e801b69d5073feed29b951ac294e5"),
    ),
    side_px=378, patch_px=14, width=1152, layers=27, heads=16, merged={1: 160, 3: 140, 5: 100, 8: 70, 12: 50, 17: 40},
    scale=112.33, resampling=Image.Resampling.BICUBIC, fitted=SHIPPED / "large", tiles=False,
)  # fmt: skip
# The default of geosdk 0.1. It is made only for a bundle whose photo index holds its vectors.
SIGLIP_1 = Encoder(
    Backbone(
        "google/siglip-base-patch16-224",
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        "Apache-2.0",
        {"model.safetensors": "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8"},
        Tower("vision_model.", "0bcac20ea6bb5e64f6ce20416075900cab6525258d82b636ca7f52e8f2e07a85"),
    ),
    side_px=224, patch_px=16, width=768, layers=12, heads=12, merged={3: 20, 4: 44, 5: 24, 6: 16, 8: 12},
    scale=117.3, resampling=Image.Resampling.BICUBIC, fitted=SHIPPED / "siglip-1",
)  # fmt: skip
TIERS = {"base": BASE, "large": LARGE}
ENCODERS = {encoder.source: encoder for encoder in (BASE, LARGE, SIGLIP_1)}


def encoder_of_tier(tier: str) -> Encoder:
    if tier not in TIERS:
        raise InputError(f"Unknown tier {tier!r}; use one of {', '.join(TIERS)}.")
    return TIERS[tier]
