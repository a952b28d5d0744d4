"""A vision-language model's projector: it turns an image into tokens of the model's context."""

import ctypes
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geosdk_runtime.errors import ModelError
from geosdk_runtime.llama.backend import last_error, library

# How SmolVLM and Idefics3 frame an image that is not cut into tiles.
WHOLE_IMAGE = ("<fake_token_around_image><global-img>", "<fake_token_around_image>")


class Projector:
    def __init__(self, path: Path, model: Any, *, on_gpu: bool, threads: int, closing: ExitStack) -> None:
        self._mtmd = mtmd = library().mtmd_cpp
        settings = mtmd.mtmd_context_params_default()
        settings.use_gpu, settings.n_threads, settings.warmup, settings.print_timings = on_gpu, threads, False, False
        self._context = mtmd.mtmd_init_from_file(os.fsencode(path), model, settings)
        if not self._context:
            raise ModelError(f"{path} does not load as this model's projector ({last_error()}); export both again.")
        closing.callback(mtmd.mtmd_free, self._context)
        if not mtmd.mtmd_support_vision(self._context):
            raise ModelError(f"{path} is no projector for images; choose a vision-language model.")

    def show(
        self,
        image: NDArray[np.uint8],
        marks: Callable[[str], Sequence[int]],
        feed: Callable[[Sequence[int]], object],
        feed_image: Callable[[Any, Any], object],
    ) -> None:
        """Feed the image with the tokens that frame it.

        llama.cpp gives SmolVLM at least one tile and then the whole. The whole alone takes half the time or less.
        """
        mtmd = self._mtmd
        with ExitStack() as held:
            chunks = self._chunks(np.ascontiguousarray(image), held)
            images = [
                chunk for chunk in chunks if mtmd.mtmd_input_chunk_get_type(chunk) == mtmd.MTMD_INPUT_CHUNK_TYPE_IMAGE
            ]
            before, after = map(marks, WHOLE_IMAGE)
            if len(images) > 1 and (len(before), len(after)) == (2, 1):
                feed(before)
                feed_image(self._context, images[-1])
                feed(after)
                return
            for chunk in chunks:
                feed_image(self._context, chunk)

    def _chunks(self, image: NDArray[np.uint8], held: ExitStack) -> list[Any]:
        mtmd, (height, width, _) = self._mtmd, image.shape
        bitmap = mtmd.mtmd_bitmap_init(width, height, image.ctypes.data_as(ctypes.POINTER(ctypes.c_uint8)))
        held.callback(mtmd.mtmd_bitmap_free, bitmap)
        chunks = mtmd.mtmd_input_chunks_init()
        held.callback(mtmd.mtmd_input_chunks_free, chunks)
        marker = mtmd.mtmd_default_marker()
        text = mtmd.mtmd_input_text(text=marker, text_len=len(marker), add_special=False, parse_special=True)
        if mtmd.mtmd_tokenize(self._context, chunks, ctypes.byref(text), (mtmd.mtmd_bitmap_p_ctypes * 1)(bitmap), 1):
            raise ModelError(f"The vision-language model cannot take the image ({last_error()}); export it again.")
        return [mtmd.mtmd_input_chunks_get(chunks, index) for index in range(mtmd.mtmd_input_chunks_size(chunks))]
