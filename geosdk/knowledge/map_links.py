"""The position in a ``geo:`` URI or a link to a map. No link is ever followed."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, unquote, unquote_plus, urlsplit

from geosdk.errors import InputError

LINK = re.compile(
    r"""(?<![\w.@/-])(?:geo:\ ?(?=[-+.\d])|https?://|(?:[a-z\d-]{1,63}\.){1,5}[a-z]{2,10}(?=/|\?\w+=))
        (?:[^\s<>"]|(?<=\d,)\ (?=[-+]?\d+\.\d)|(?<=\d)"(?=[NSEW]))+""",
    re.IGNORECASE | re.VERBOSE,
)
_NUMBER = r"[-+]?\d{1,3}(?:\.\d+)?"
_LAT, _LON = rf"(?P<lat>{_NUMBER})", rf"(?P<lon>{_NUMBER})"
_LAT_LON, _LON_LAT = rf"{_LAT}, ?\+?{_LON}(?![\d.])", rf"{_LON}, ?{_LAT}(?![\d.])"
# Where each site keeps a position, its pin before the middle of its view. A bare pair is read only on these sites,
# as some put the longitude first. `text` is a position in any notation, or else a name.
_SITES = {
    r"google|goo": (
        rf".*!3d{_LAT}!4d{_LON}",
        r"[?&](?:q|query|destination|daddr)=(?:loc:|[^&@]*@)?(?P<text>[^&#(]+)",
        r"/maps/(?:place|search)/(?P<text>[^/?@]+)",
        rf"[?&](?:viewpoint|cbll|ll|center)={_LAT_LON}",
        rf"/@{_LAT_LON}",
    ),
    r"apple": (rf"[?&](?:coordinate|ll)={_LAT_LON}", r"[?&](?:q|daddr|destination|center)=(?P<text>[^&#]+)"),
    r"bing": (rf"[?&]sp=point\.{_LAT}_{_LON}", r"[?&](?:q|where1)=(?P<text>[^&#]+)", rf"[?&]cp={_LAT}~{_LON}"),
    r"waze": (rf"[?&](?:ll=|latlng=|to=ll\.){_LAT_LON}",),
    r"here": (rf"(?:/l/|[?&]map=){_LAT_LON}",),
    r"osmand": (rf"[?&]pin={_LAT_LON}", rf"#[\d.]+/{_LAT}/{_LON}"),
    r"openstreetmap|osm": (r"[?&]query=(?P<text>[^&#]+)",),
    r"yandex": (rf"[?&](?:pt|whatshere\[point\]|poi\[point\])={_LON_LAT}", rf"[?&]ll={_LON_LAT}"),
    r"mapy": (rf"(?=.*source=coor).*[?&]id={_LON_LAT}", rf"(?=.*[?&]x={_LON}).*[?&]y={_LAT}"),
    r"plus": (r"codes/(?P<text>[^/?#]+)",),
    r"geohack": (r"[?&]params=(?P<text>[\d._]+[NS][\d._]+[EW])", rf"[?&]params={_LAT};{_LON}"),
}
_MARKER = rf"(?=.*[?&]mlat={_LAT}).*[?&]mlon={_LON}"
_ANY_SITE = (
    rf"(?=.*[?&#]lat(?:itude)?={_LAT}(?:[&#]|$)).*[?&#](?:lon|lng|long|longitude)={_LON}(?:[&#]|$)",
    rf"[#&]map=[\d.]+/{_LAT}/{_LON}",
)
_ROUTE = re.compile(r"/dir/[^?]|/directions\?.*route=|[?&]rtext=")


def positions_in_link(link: str) -> Iterator[str]:
    """Each text of the link that may be its position, latitude first, the best first."""
    if link.lower().startswith("geo:"):
        yield from _in_geo_uri(link)
        return
    try:
        labels = (urlsplit(link if "://" in link[:8] else f"//{link}").hostname or "").split(".")
    except ValueError:
        return
    plain = unquote(link)
    if _ROUTE.search(plain):
        raise InputError(f"{link[:100]!r} is a route, not one position; share the place itself.")
    own = [form for site, forms in _SITES.items() if set(site.split("|")) & set(labels) for form in forms]
    for form in (_MARKER, *own, *_ANY_SITE):
        # A form that begins by skipping ahead is tried from the start only.
        find = re.match if form.startswith((".*", "(?=")) else re.search
        if match := find(form, plain):
            if text := match.groupdict().get("text"):
                # A + is a space, except in a plus code.
                yield from (re.sub("[+_]", " ", text), text.replace(" ", "+"))
            else:
                yield f"{match['lat']},{match['lon']}"


def _in_geo_uri(uri: str) -> Iterator[str]:
    """RFC 5870, and Android's ``geo:0,0?q=lat,lon(label)``, whose 0,0 stands for no position."""
    path, _, query = uri[len("geo:") :].partition("?")
    point, *parameters = unquote(path).lower().split(";")
    if any(name.startswith("crs=") and name != "crs=wgs84" for name in parameters):
        raise InputError(f"{uri[:100]!r} is not in WGS 84; give a latitude and a longitude as GPS does.")
    if sought := dict(parse_qsl(query)).get("q"):
        yield unquote_plus(sought).partition("(")[0]
    if not sought or point.strip("0., "):
        yield ",".join(point.split(",")[:2]) if point.count(",") == 2 else point
