"""A photo library's job: place an imported folder as one trip, and keep the places in the library's own database.

python examples/library_job.py ~/Pictures/Portugal library.sqlite [--track walk.gpx]

For sidecars that other programs read, use `geosdk tag`.
"""

import argparse
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from geosdk import Failure, GeoReasoner, GeoSDKError

MAP_RADIUS_KM = 5
TABLE = "CREATE TABLE IF NOT EXISTS place (photo TEXT PRIMARY KEY, country, city, lat, lon, is_estimate, why)"
ALBUMS = "SELECT count(*), coalesce(city || ', ', '') || country AS album FROM place GROUP BY album ORDER BY 1 DESC"


def main(folder: Path, database: Path, track: Path | None) -> None:
    photos = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg", ".heic"))
    if not photos:
        sys.exit(f"{folder} holds no JPEG or HEIC photos")
    with GeoReasoner(effort="fast") as geo:
        results = geo.locate_trip(photos, track, progress=True)

    with closing(sqlite3.connect(database)) as library, library:
        library.execute(TABLE)
        for photo, result in zip(photos, results, strict=True):
            if isinstance(result, Failure):
                print(result.message, file=sys.stderr)
            elif result.place.country:
                # A country makes an album, but only a tight position makes a pin on the map.
                pin = (result.lat, result.lon) if result.radius_km <= MAP_RADIUS_KM else (None, None)
                row = (photo.absolute().as_uri(), result.place.country, result.place.city, *pin)
                library.execute(
                    "REPLACE INTO place VALUES (?,?,?,?,?,?,?)", (*row, result.is_estimate, result.explanation)
                )
        for count, album in library.execute(ALBUMS):
            print(f"{count:6} {album}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Place a folder's photos as one trip, and store the places in SQLite.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("database", type=Path)
    parser.add_argument("--track", type=Path, help="a GPX file that was recorded on the way")
    try:
        main(**vars(parser.parse_args()))
    except GeoSDKError as error:
        sys.exit(str(error))
