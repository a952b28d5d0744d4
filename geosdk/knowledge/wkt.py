"""GeoSPARQL's WKT literals, read as lon-lat Shapely geometries."""

import re
from typing import Any

import numpy as np
import shapely

CRS84 = "http://www.opengis.net/def/crs/OGC/1.3/CRS84"
# The same globe, with latitude first.
EPSG_4326 = "http://www.opengis.net/def/crs/EPSG/0/4326"
_SHOWN_CHARACTERS = 60
# GEOS reads a collection within a collection by recursion, until its stack overflows.
MAX_COLLECTIONS = 100


def reference_system(literal: str) -> tuple[str, str]:
    """The system that a literal names, and the rest of it."""
    named = re.match(r"\s*<([^>]*)>", literal)
    return (named[1], literal[named.end() :]) if named else (CRS84, literal)


def read_wkt(literal: str) -> Any:
    """Raises ``ValueError``, with the cause and the remedy. A self-crossing polygon is repaired."""
    system, body = reference_system(literal)
    if system not in (CRS84, EPSG_4326):
        raise ValueError(f"the reference system <{system}> is not supported; use CRS84 or EPSG:4326.")
    shown = body.strip()[:_SHOWN_CHARACTERS]
    if body.upper().count("GEOMETRYCOLLECTION") > MAX_COLLECTIONS:
        raise ValueError(f"{shown!r} has over {MAX_COLLECTIONS:,} collections; write its parts in one.")
    try:
        with np.errstate(all="ignore"):
            shape = shapely.from_wkt(body.strip() or "GEOMETRYCOLLECTION EMPTY")
        if shape.is_empty:
            return shape
        if system == EPSG_4326:
            shape = shapely.transform(shape, lambda points: points[:, ::-1])
        if not (np.abs(shapely.get_coordinates(shape)) <= (180, 90)).all():  # not the bounds, which pass over NaN
            raise ValueError(f"{shown!r} is off the globe; write degrees, longitude first.")
        if "EMPTY" in body.upper():
            shape = _without_empty_parts(shape)
        return shape if shape.is_valid else shapely.make_valid(shape)
    except (shapely.errors.ShapelyError, NotImplementedError) as error:
        raise ValueError(f"{shown!r} is not WKT ({error}); write it as POINT(24.94 60.17).") from error


def _without_empty_parts(shape: Any) -> Any:
    """GEOS crashes when it segmentises an empty part or ring."""
    if isinstance(shape, shapely.Polygon):
        return shapely.Polygon(shape.exterior, [ring for ring in shape.interiors if not ring.is_empty])
    if not hasattr(shape, "geoms"):
        return shape
    return type(shape)([_without_empty_parts(part) for part in shape.geoms if not part.is_empty])


def write_wkt(shape: Any, system: str = CRS84) -> str:
    if system == EPSG_4326:
        return f"<{system}> {write_wkt(shapely.transform(shape, lambda points: points[:, ::-1]))}"
    return str(shapely.to_wkt(shape, rounding_precision=9))
