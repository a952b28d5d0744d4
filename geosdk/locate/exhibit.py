"""What the vision-language model is shown: the scene, the three best crops and their snippets."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from geosdk.locate.geoknowledge import RETRIEVED
from geosdk.locate.observation import Observation
from geosdk_runtime.llama.chat import Chat

# All go on one sheet, the size of one SmolVLM tile: 64 tokens, where four tiled images take over 3,000.
SHEET_PX = 512
CROPS_HEIGHT_PX = 128
MOST_VIEWS = 4
LONGEST_SNIPPET = 200
INSTRUCTION = "Where was this photo taken? Answer as PLACE {country, state, city, street}, and then say why."


def exhibit(seen: Observation) -> Chat:
    """Place names are painted over, as for the encoder: the signs have had their say, and a watermark has none."""
    best = sorted(seen.retrieved, key=lambda it: -it.match)[:RETRIEVED]
    matched = [(it.hint.clue.view, it.hint.clue.box) for it in best]
    crops = sorted(seen.crops, key=lambda it: ((it.clue.view, it.clue.box) not in matched, it.is_tile))[:RETRIEVED]
    scenes = [view.crop(hidden=seen.hidden_in(view)) for view in seen.views[:MOST_VIEWS]]
    details = [crop.view.crop(crop.box, seen.hidden_in(crop.view)) for crop in crops]
    return shown(scenes, details, [it.hint.clue.snippet or "" for it in best])


def shown(scenes: Sequence[Image.Image], details: Sequence[Image.Image], snippets: Sequence[str]) -> Chat:
    sheet = Image.new("RGB", (SHEET_PX, SHEET_PX))
    across = math.ceil(len(scenes) ** 0.5)
    width, height = SHEET_PX // across, (SHEET_PX - CROPS_HEIGHT_PX * bool(details)) // math.ceil(len(scenes) / across)
    for index, scene in enumerate(scenes):
        sheet.paste(scene.resize((width, height)), (index % across * width, index // across * height))
    for index, detail in enumerate(details):
        width = SHEET_PX // len(details)
        sheet.paste(ImageOps.fit(detail, (width, CROPS_HEIGHT_PX)), (index * width, SHEET_PX - CROPS_HEIGHT_PX))
    notes = " ".join(" ".join(snippet.split())[:LONGEST_SNIPPET] for snippet in snippets)
    return Chat(INSTRUCTION, f"Notes, which may not apply: {notes}" if notes else "", image=np.asarray(sheet))
