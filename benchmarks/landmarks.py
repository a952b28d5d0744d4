"""What "What landmark is this?" names, from the photo alone and with a correct `near`.

python benchmarks/landmarks.py PHOTOS [--limit N] [--effort E] [--bundle DIR]

No set says what a photo shows, so a landmark counts as right within 3 km of the photo's position.
"""

import argparse
from pathlib import Path

from geosdk import GeoReasoner
from geosdk.evaluate.photo_sets import read_photo_set
from geosdk.knowledge.geodesy import Position, distance_km

QUESTION = "What landmark is this?"
RIGHT_KM = 3.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--limit", type=int)
    parser.add_argument("--effort", default="auto")
    parser.add_argument("--bundle")
    given = parser.parse_args()
    photos = [photo for photo in read_photo_set(given.photos) if photo.position][: given.limit]
    gaps_km: dict[str, list[float]] = {"alone": [], "with near": []}
    with GeoReasoner(given.bundle, threads=1, effort=given.effort) as geo:
        for photo in photos:
            for way, near in zip(gaps_km, (None, photo.position), strict=True):
                answer = geo.ask(QUESTION, geo.locate(photo.path, near=near, use_exif=False))
                if answer.values and answer.entities and (named := answer.entities[0]).lat is not None:
                    gaps_km[way].append(distance_km(Position(named.lat, named.lon), photo.position))
    for way, gaps in gaps_km.items():
        right = sum(gap <= RIGHT_KM for gap in gaps)
        print(f"{way}: of {len(photos)} photos, {right} named rightly and {len(gaps) - right} over {RIGHT_KM:g} km off")


if __name__ == "__main__":
    main()
