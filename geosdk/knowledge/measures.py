"""Distances and buffers in metres, on the WGS84 ellipsoid. Geometries are lon-lat."""

import math
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray

from geosdk.knowledge.geodesy import SEGMENT_DEGREES, Position
from geosdk.knowledge.spatial import gap

if TYPE_CHECKING:
    from pyproj import Geod

# Within this, a flat map picks the same nearest points as the globe, and much faster.
LOCAL_DEGREES = 0.5
# A buffer's round ends then lie within 0.12 % of the radius.
ARC_SEGMENTS = 16
# Beyond this from its centre, the flat map on which a buffer is drawn stretches it by over 1 %.
WIDEST_BUFFERED_M = 1.5e6


def distance_m(a: Any, b: Any) -> float:
    """The geodesic between the points at which two geometries come closest."""
    if isinstance(a, shapely.Point) and isinstance(b, shapely.Point):
        return float(_wgs84().inv(*shapely.get_coordinates([a, b]).ravel().tolist())[2])
    points = shapely.get_coordinates([a, b])
    (west, south), (east, north) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    if max(east - west, north - south) < LOCAL_DEGREES and max(-south, north) < 80:
        squeeze = math.cos(math.radians((south + north) / 2))
        points[:, 0] *= squeeze
        line = shapely.shortest_line(*shapely.set_coordinates(np.array([a, b], object), points))
        start, end = (Position(lat, x / squeeze) for x, lat in shapely.get_coordinates(line).tolist())
    else:
        start, end = gap(_short_sided(a), _short_sided(b))
    return float(_wgs84().inv(start.lon, start.lat, end.lon, end.lat)[2])


def buffered(shape: Any, radius_m: float) -> Any:
    """All that is within ``radius_m`` of a geometry. Raises ``ValueError`` where that cannot be drawn."""
    if shape.is_empty:
        return shapely.Polygon()
    parts = shapely.get_parts(shape)
    # Each part is drawn on its own map, so that a country's islands may lie anywhere.
    wholes = [shape] if len(parts) == 1 or _spread(shape) < 5 else parts
    return shapely.union_all([_buffered_whole(whole, radius_m) for whole in wholes])


@cache
def _wgs84() -> "Geod":
    from pyproj import Geod  # it takes 13 MB, and most questions measure nothing in metres

    return Geod(ellps="WGS84")


def _buffered_whole(shape: Any, radius_m: float) -> Any:
    """On an azimuthal equidistant map centred on the geometry."""
    lon, lat = shape.centroid.x, shape.centroid.y

    def flatten(points: NDArray[np.float64]) -> NDArray[np.float64]:
        course, _, metres = _wgs84().inv(np.full(len(points), lon), np.full(len(points), lat), *points.T)
        return np.column_stack([metres * np.sin(np.radians(course)), metres * np.cos(np.radians(course))])

    def restore(points: NDArray[np.float64]) -> NDArray[np.float64]:
        course, metres = np.degrees(np.arctan2(*points.T)), np.hypot(*points.T)
        lons, lats, _ = _wgs84().fwd(np.full(len(points), lon), np.full(len(points), lat), course, metres)
        return np.column_stack([(lons - lon + 180) % 360 - 180 + lon, lats])

    flat = shapely.transform(_short_sided(shape), flatten)
    if np.hypot(*shapely.get_coordinates(flat).T).max() > WIDEST_BUFFERED_M:
        raise ValueError("the geometry is too wide to buffer in metres; filter by geof:distance instead.")
    grown = flat.buffer(radius_m, quad_segs=ARC_SEGMENTS)
    if shapely.intersects_xy(grown, flatten(np.array([[lon, 90.0], [lon, -90.0]]))).any():
        raise ValueError("the buffer would hold a pole; filter by geof:distance instead.")
    drawn = shapely.make_valid(shapely.transform(shapely.segmentize(grown, 50_000), restore))
    if drawn.is_empty or max(-drawn.bounds[0], drawn.bounds[2]) <= 180:
        return drawn
    turns = [shapely.transform(drawn, lambda points, by=by: points + np.array([by, 0])) for by in (-360, 0, 360)]
    return shapely.union_all(shapely.intersection(turns, shapely.box(-180, -90, 180, 90)))


def _short_sided(shape: Any) -> Any:
    return shape if shape.length == 0 else shapely.segmentize(shape, SEGMENT_DEGREES)


def _spread(shape: Any) -> float:
    west, south, east, north = shape.bounds
    return float(max(east - west, north - south))
