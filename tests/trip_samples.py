"""Photos with made-up times, cameras and fixes, and GPX tracks."""

from datetime import UTC, datetime, timedelta
from functools import cache

from photo_samples import EXAMPLE, lakeside
from PIL import ExifTags, Image, ImageDraw

from geosdk.knowledge.geodesy import Position, distance_km

LISBON, BELEM, PORTO = Position(38.7139, -9.1394), Position(38.6970, -9.2060), Position(41.1496, -8.6110)
TOKYO, KYOTO, SYDNEY = Position(35.6812, 139.7671), Position(35.0116, 135.7681), Position(-33.8690, 151.2090)
BEIJING = Position(39.9990, 116.2750)


@cache
def picture(kind):
    """``palace`` is a sure photo of China, ``lake`` could be anywhere, and ``ticket`` shows no place."""
    if kind == "palace":
        return Image.open(EXAMPLE).convert("RGB")
    if kind == "lake":
        return lakeside()
    page = Image.new("RGB", (400, 300), "white")
    for line in range(10):
        ImageDraw.Draw(page).text(
            (20, 20 + 26 * line), f"Item {line}  ..........  {line + 2}.50", "black", font_size=18
        )
    return page


def shot(path, time=None, at=None, kind="ticket", camera="", **options):
    """``time`` is in ISO 8601, with or without a zone."""
    exif = Image.Exif()
    if camera:
        exif[ExifTags.Base.Model] = camera
    if time:
        tags = {ExifTags.Base.DateTimeOriginal: f"{datetime.fromisoformat(time):%Y:%m:%d %H:%M:%S}"}
        exif[ExifTags.IFD.Exif] = tags | ({ExifTags.Base.OffsetTimeOriginal: time[-6:]} if time[-6] in "+-" else {})
    if at:
        lat, lon = at
        fix = {1: "NS"[lat < 0], 2: (abs(lat), 0, 0), 3: "EW"[lon < 0], 4: (abs(lon), 0, 0)}
        exif[ExifTags.IFD.GPSInfo] = fix | options.pop("gps", {})
    path.parent.mkdir(parents=True, exist_ok=True)
    picture(kind).save(path, exif=exif, **options)
    return path


def gpx(start, end, since, minutes):
    """A point a minute, in a straight line."""
    points = []
    for minute in range(minutes + 1):
        lat, lon = (a + (b - a) * minute / minutes for a, b in zip(start, end, strict=True))
        time = datetime.fromisoformat(since).astimezone(UTC) + timedelta(minutes=minute)
        points.append(f'<trkpt lat="{lat:.6f}" lon="{lon:.6f}"><time>{time:%Y-%m-%dT%H:%M:%SZ}</time></trkpt>\n')
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">\n'
        f"<trk><name>Belém</name><trkseg>\n{''.join(points)}</trkseg></trk></gpx>\n"
    )


def km_from(location, position):
    return distance_km(Position(location.lat, location.lon), position)
