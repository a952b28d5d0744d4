"""The area that an extract holds in full.

Its header cannot say: the box of a country's extract takes in the neighbours, and ways run far past any edge.
"""

import json
import math
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry import shape as from_geojson

from geosdk.errors import InputError

KM_PER_DEGREE = 111.2
# A feature this small is inside the cut, or next to it; a long one may only have its tip there.
SMALL_DEGREES = 0.002
# Evidence is thinned to one point a cell, of about 50 m.
CELL_DEGREES = 0.0005
MAX_POINTS = 200_000
# Ground between features this close together is taken to be held.
WIDEST_GAP_KM = 0.4
# An enclosed gap up to this size is a park or a lake; a larger one may be an enclave that was left out.
LARGEST_HOLE_KM2 = 2.0
# A file was cut by its box if it has features in each corner, within this share of the box's sides.
CORNER_SHARE = 0.25
# About 10 m, so that the area covers its own outlines after they are rounded and cut into pieces.
SLACK_DEGREES = 0.0001


class Evidence:
    """Collects the features of an extract, and says what area they fill."""

    def __init__(self, boxes: Sequence[Any]) -> None:
        self._boxes = boxes
        self._cells = [np.zeros(0, complex)]
        self._outlines: list[Any] = []

    def add(self, shapes: Sequence[Any], is_administrative: Sequence[bool]) -> None:
        self._outlines += compress(shapes, is_administrative)
        west, south, east, north = shapely.bounds(shapes).T
        is_small = (np.maximum(east - west, north - south) <= SMALL_DEGREES) & np.logical_not(is_administrative)
        cells = np.rint((west + east) / 2 / CELL_DEGREES) + 1j * np.rint((south + north) / 2 / CELL_DEGREES)
        self._cells.append(cells[is_small])

    def area(self) -> Any:
        cells = np.unique(np.concatenate(self._cells))
        points = np.column_stack([cells.real, cells.imag]) * CELL_DEGREES
        areas = [self._area_in(box, points) for box in self._boxes or [None]]
        return areas[0] if len(areas) == 1 else shapely.union_all(areas)

    def _area_in(self, box: Any, points: Any) -> Any:
        if box is not None:
            points = points[shapely.intersects_xy(box, points)]
        outlines = _held(self._outlines, box, points)
        if box is not None and _fills_corners(box, points) and not _spans(outlines, box):
            return box
        shapely.prepare(outlines)
        inside = shapely.intersects_xy(outlines, points)
        if inside.sum() > 0.9 * len(points):
            # The extract is of these areas; the rest is the margin that was left around them.
            return _grown(outlines, 2 * SLACK_DEGREES).simplify(SLACK_DEGREES)
        filled = _filled(points[:: len(points) // MAX_POINTS + 1])
        return shapely.union(filled, _grown(outlines, SLACK_DEGREES)).simplify(SLACK_DEGREES / 2)


def read_area(path: Path) -> Any:
    """The polygons of a GeoJSON file."""
    try:
        document = json.loads(path.read_bytes())
        with np.errstate(invalid="ignore"):
            parts = [from_geojson(it.get("geometry", it)) for it in document.get("features", [document])]
        area = shapely.union_all(shapely.make_valid(parts))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{path} is not GeoJSON ({error}); give the polygon that the extract was cut by.") from error
    if area.area == 0 or not shapely.box(-180, -90, 180, 90).covers(area):
        raise InputError(f"{path} holds no polygon in degrees; give the one that the extract was cut by.")
    return area


def _grown(area: Any, degrees: float) -> Any:
    """By at least so much. A buffer takes 700 bytes a corner while it is made, so each part is thinned first."""
    parts = shapely.simplify(shapely.get_parts(area), degrees / 4)
    return shapely.union_all([shapely.Polygon(), *shapely.buffer(parts, degrees * 1.25, quad_segs=1)])


def _held(outlines: Sequence[Any], box: Any, points: Any) -> Any:
    """Some tools complete the outline of every area that touches the cut, without what is in it."""
    if not len(points):
        return shapely.Polygon()
    reach = shapely.box(*points.min(axis=0), *points.max(axis=0)) if box is None else box
    within = [outline for outline in outlines if outline.intersection(reach).area >= 0.98 * outline.area]
    return shapely.union_all([shapely.Polygon(), *(it for it in within if _is_peopled(it, points))])


def _is_peopled(outline: Any, points: Any) -> bool:
    """Whether features lie deep inside an outline, not only along the edge that it shares with the cut.

    The points are in order of longitude.
    """
    depth = math.sqrt(outline.area) / 10
    # Shrinking a coastline with all its corners takes far longer than anything else here.
    core = outline.simplify(depth / 20).buffer(-depth, quad_segs=1)
    first, last = np.searchsorted(points[:, 0], outline.bounds[::2])
    shapely.prepare(core)
    return bool(shapely.intersects_xy(core, points[first:last]).any())


def _spans(outlines: Any, box: Any) -> bool:
    return bool(not outlines.is_empty and outlines.envelope.area >= 0.8 * box.area)


def _fills_corners(box: Any, points: Any) -> bool:
    west, south, east, north = box.bounds
    shares = (points - (west, south)) / (max(east - west, 1e-9), max(north - south, 1e-9))
    corners = ((0, 0), (0, 1), (1, 0), (1, 1))
    return all((np.abs(shares - corner).sum(axis=1) <= CORNER_SHARE).any() for corner in corners)


def _filled(points: Any) -> Any:
    """The triangles between neighbouring points that have no long side."""
    triangles = shapely.get_parts(shapely.delaunay_triangles(shapely.multipoints(points))) if len(points) else []
    if not len(triangles):
        return shapely.Polygon()
    corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)
    squeeze = np.cos(np.radians(corners[:, :1, 1]))
    sides = np.diff(corners, axis=1)
    longest_km = np.hypot(sides[..., 0] * squeeze, sides[..., 1]).max(axis=1) * KM_PER_DEGREE
    patches = shapely.get_parts(shapely.union_all(np.asarray(triangles)[longest_km <= WIDEST_GAP_KM]))
    largest_hole = LARGEST_HOLE_KM2 / KM_PER_DEGREE**2
    # Stations and stops along a stray line make slivers; a patch must have some breadth.
    return shapely.union_all(
        [shapely.Polygon()]
        + [
            shapely.Polygon(
                patch.exterior, [ring for ring in patch.interiors if shapely.Polygon(ring).area > largest_hole]
            )
            for patch in patches
            if not patch.buffer(-SMALL_DEGREES / 2).is_empty
        ]
    )
