"""Finding the thing that a snippet describes, so that a cited clue has a box around something that is there."""

import numpy as np
from numpy.typing import NDArray

from geosdk.results import Box

# The patches that match at least this share as well as the best one, above the view's median, belong to the thing.
PATCH_SHARE = 0.45
# A smaller box is a blur to the encoder, and a larger one is the scene again.
MIN_SIDE = 0.2
LARGEST_AREA = 0.7


def patch_box(patches: NDArray[np.float32], wanted: NDArray[np.float32]) -> Box | None:
    """The box of the adjoining patches that best match ``wanted``. ``patches`` are unit vectors, in a square grid."""
    across = round(len(patches) ** 0.5)
    padded = np.pad((patches @ wanted).reshape(across, across), 1, mode="edge")
    heat = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).mean(axis=(2, 3))
    heat -= np.median(heat)
    warm, thing = heat >= PATCH_SHARE * heat.max(), heat == heat.max()
    for _ in range(2 * across):
        thing = warm & np.lib.stride_tricks.sliding_window_view(np.pad(thing, 1), (3, 3)).any(axis=(2, 3))
    cells = np.argwhere(thing)[:, ::-1]
    if not len(cells):
        return None
    low, high = cells.min(axis=0) / across, (cells.max(axis=0) + 1) / across
    half = np.maximum(high - low, MIN_SIDE) / 2
    centre = ((low + high) / 2).clip(half, 1 - half)
    left, top, right, bottom = np.concatenate([centre - half, centre + half]).round(4).tolist()
    return (left, top, right, bottom) if 4 * half.prod() <= LARGEST_AREA else None
