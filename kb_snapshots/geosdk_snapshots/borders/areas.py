"""Operations on areas with hundreds of thousands of points. An overlay is affordable only between small cells."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

MAX_POINTS = 256
"""In one cell: few enough to be read and measured in a tenth of a millisecond."""
MAX_CELL_DEGREES = 4
"""So that most positions fall in a cell that one country fills, which needs no geometry."""


def polygons_of(geometry: Any) -> Any:
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return parts[(shapely.get_dimensions(parts) == 2) & ~shapely.is_empty(parts)]


def only_area(geometry: Any) -> Any:
    """Shapes that touch intersect in lines too, and GEOS cannot overlay a mixture."""
    return shapely.MultiPolygon(list(polygons_of(geometry)))


def valid(geometry: Any) -> Any:
    return shapely.make_valid(geometry, method="structure", keep_collapsed=False)


def is_rectangle(polygon: Any) -> bool:
    return math.isclose(polygon.area, polygon.envelope.area, rel_tol=1e-12)


def cells_of(area: Any) -> Iterator[Any]:
    """Halve an area until each part is a rectangle, or small and simple."""
    for part in polygons_of(area):
        west, south, east, north = part.bounds
        is_small = max(east - west, north - south) <= MAX_CELL_DEGREES
        if (is_small and shapely.get_num_coordinates(part) <= MAX_POINTS) or is_rectangle(part):
            yield from [part] if part.is_valid else polygons_of(valid(part))
            continue
        lon, lat = round((west + east) / 2, 4), round((south + north) / 2, 4)
        if east - west > north - south:
            boxes = [(west - 1, south - 1, lon, north + 1), (lon, south - 1, east + 1, north + 1)]
        else:
            boxes = [(west - 1, south - 1, east + 1, lat), (west - 1, lat, east + 1, north + 1)]
        halves = [shapely.clip_by_rect(part, *box) for box in boxes]
        if not math.isclose(shapely.area(halves).sum(), part.area):  # clipping is fast, and now and then wrong
            halves = [valid(part).intersection(shapely.box(*box)) for box in boxes]
        yield from cells_of(halves)


def outside(area: Any, cells: shapely.STRtree) -> Any:
    """What is left of a small area without the cells."""
    for cell in cells.geometries[np.sort(cells.query(area, "intersects"))]:
        if (area := area.difference(cell)).is_empty:
            break
    return area


def wide_parts(area: Any, half_width: float) -> Any:
    """The polygons that are somewhere twice as wide as this. Most are too small to need the costly test."""
    parts = polygons_of(area)
    large = parts[shapely.area(parts) > math.pi * half_width**2]
    return large[~shapely.is_empty(shapely.buffer(large, -half_width, quad_segs=2))]


def without_slivers(area: Any, half_width: float) -> Any:
    """The stretches of an area that are wide, with their edges as they were."""
    parts = wide_parts(area, half_width)
    cores = shapely.buffer(shapely.buffer(parts, -half_width, quad_segs=2), 3 * half_width, quad_segs=2)
    return only_area(shapely.intersection(parts, cores))
