"""Where a cited clue's box should come from: the encoder's own patches, or the detector.

python benchmarks/clues.py PHOTOS OUT [--start N] [--limit N] [--ways patches,detector] [--bundle DIR]

It prints each way's accuracy, time and number of cited clues. OUT gets sheets of the clues in their boxes, to be
judged by eye, and a list of them.
"""

import argparse
import json
import time
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from geosdk import GeoReasoner
from geosdk.evaluate.photo_sets import LabelledPhoto, read_photo_set
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.locate.effort import Stages
from geosdk.locate.views import in_pixels
from geosdk.photos.decode import read_photo
from geosdk.results import VisualClue

WAYS = {
    "patches": Stages(("signs", "clues", "knowledge", "patches")),
    "detector": Stages(("signs", "clues", "knowledge", "detector")),
}
CELL_PX, CAPTION_PX, ACROSS, DOWN = 390, 34, 5, 4


def cell(number: int, photo: LabelledPhoto, clue: VisualClue) -> Image.Image:
    image = ImageOps.contain(read_photo(photo.path).image, (CELL_PX, CELL_PX - CAPTION_PX))
    assert clue.box
    ImageDraw.Draw(image).rectangle(in_pixels(clue.box, image), outline="magenta", width=2)
    framed, caption = Image.new("RGB", (CELL_PX, CELL_PX), "white"), f"{number}. {clue.label}"
    framed.paste(image, (0, CAPTION_PX))
    ImageDraw.Draw(framed).text((2, 0), f"{caption[:52]}\n{caption[52:]}", "black", ImageFont.load_default(14))
    return framed


def write_sheets(cited: list[tuple[LabelledPhoto, VisualClue]], stem: Path) -> None:
    for start in range(0, len(cited), ACROSS * DOWN):
        sheet = Image.new("RGB", (ACROSS * CELL_PX, DOWN * CELL_PX), "white")
        for at, pair in enumerate(cited[start : start + ACROSS * DOWN]):
            sheet.paste(cell(start + at, *pair), (at % ACROSS * CELL_PX, at // ACROSS * CELL_PX))
        sheet.save(f"{stem}-{start:03}.jpg")
    rows = (json.dumps({"photo": photo.file} | clue.model_dump()) + "\n" for photo, clue in cited)
    stem.with_suffix(".jsonl").write_text("".join(rows), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--start", type=int, default=0)
    parser.add_argument("--limit", type=int)
    parser.add_argument("--ways", default=",".join(WAYS))
    parser.add_argument("--bundle")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    photos = read_photo_set(given.photos)[given.start :][: given.limit]
    for way in given.ways.split(","):
        cited, right, near, start = [], 0, 0, time.process_time()
        with GeoReasoner(given.bundle, threads=1) as geo:
            for photo in photos:
                location = geo._engine.locator().locate(photo.path, use_exif=False, effort=WAYS[way])
                best = location.candidates[0]
                right += best.place.country_code == photo.country
                near += bool(photo.position) and distance_km(Position(best.lat, best.lon), photo.position) <= 750
                cited += [(photo, clue) for clue in location.clues if clue.box]
        signs = sum((clue.snippet or "").startswith(f"“{clue.label}”") for _, clue in cited)
        print(
            f"{way}: of {len(photos)} photos, {right} in their country and {near} within 750 km; {len(cited)} clues, "
            f"of which {signs} are read signs; {(time.process_time() - start) / len(photos):.2f} s of CPU a photo"
        )
        write_sheets(cited, given.out / f"{given.photos.name}-{way}")


if __name__ == "__main__":
    main()
