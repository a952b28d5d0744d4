"""The templates' environment: everything that they print is escaped, and numbers are worded one way."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from geosdk import _display as display
from geosdk.knowledge.geodesy import Position, compass_point
from geosdk.report import frames, maps

# A question may have 2,000 characters; nothing honest from a sign or a snapshot is longer.
LONGEST_TEXT = 2000


def render(name: str, **values: Any) -> str:
    return _environment().get_template(f"{name}.html.jinja").render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(display=display, maps=maps, WIDTH=frames.WIDTH, Position=Position)
    environment.filters.update(percent=_percent, distance=_distance, compass=compass_point, grouped="{:,}".format)
    environment.filters.update(day="{0.day} {0:%b %Y}".format, moment="{0.day} {0:%b %Y, %H:%M}".format)
    return environment


def _as_text(value: Any) -> Any:
    if isinstance(value, Markup):
        return value
    text = display.harmless(value)
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def _distance(km: float) -> str:
    return f"{km * 1000:.0f} m" if km < 1 else f"{round(km, 1 if km < 100 else None):,g} km"
