r"""A travel device: it has a GPS fix and no network, and holds a conversation. No image model is loaded.

Each line of stdin is a question, "fix LAT,LON" when the device has moved, or "open KIND" for a list.

printf 'nearest pharmacy\nwhen does it close\nopen cafes\n' | python examples/travel_device.py 60.17 24.94
"""

import argparse
import re
import sys
from contextlib import suppress

from geosdk import Answer, Entity, GeoReasoner, GeoSDKError, InputError

LISTED = 5
FIX = re.compile(r"fix (-?\d+(?:\.\d+)?)[, ]+(-?\d+(?:\.\d+)?)")


class Device:
    def __init__(self, geo: GeoReasoner, fix: tuple[float, float], when: str | None) -> None:
        self.geo, self.when = geo, when
        self.last: Answer | None = None
        self.move(*fix)

    def hear(self, line: str) -> None:
        if fix := FIX.fullmatch(line):
            return self.move(float(fix[1]), float(fix[2]))
        if line.startswith("open "):
            with suppress(InputError):  # "open on Sunday?" names no kind of place, and is a question
                return self.list_open(line.removeprefix("open "))
        return self.answer(line)

    def move(self, lat: float, lon: float) -> None:
        print(f"You are in {self.geo.reverse(lat, lon)}", flush=True)  # a bad fix raises, and the last one stays
        self.fix = lat, lon

    def list_open(self, kind: str) -> None:
        places = self.geo.nearby(kind, self.fix, limit=LISTED, open_at=self.when or "now")
        print("Open now, by the map:" if places else "The map has none that is known to be open.")
        for place in places:
            show(place)

    def answer(self, question: str) -> None:
        self.last = self.geo.ask(question, at=self.fix, when=self.when, after=self.last)
        print(self.last.text)
        for entity in self.last.entities[:LISTED]:
            show(entity)


def show(place: Entity) -> None:
    """A real device would hand ``place.lat`` and ``place.lon`` to its navigation."""
    if place.distance_km is not None and place.bearing is not None:
        about = ", ".join(filter(None, (place.name or place.kind, place.address, place.phone)))
        print(f"  Head {place.bearing:.0f}° for {place.distance_km:.2f} km: {about}")


def main(lat: float, lon: float, when: str | None, units: str, bundle: str | None) -> None:
    with GeoReasoner(bundle, threads=2, units=units) as geo:
        device = Device(geo, (lat, lon), when)
        for line in filter(None, map(str.strip, sys.stdin)):
            try:
                device.hear(line)
            except GeoSDKError as error:  # one bad line must not stop the device
                print(error, file=sys.stderr)
            sys.stdout.flush()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer each line of stdin at a GPS fix.")
    parser.add_argument("lat", type=float)
    parser.add_argument("lon", type=float)
    parser.add_argument("--when", help="the local time, such as 2027-07-14T21:00; now by default")
    parser.add_argument("--units", default="metric", help="metric or imperial")
    parser.add_argument("--bundle", help="the folder that was copied to the device")
    try:
        main(**vars(parser.parse_args()))
    except GeoSDKError as error:
        sys.exit(str(error))
