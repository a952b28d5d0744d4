"""Model-written landmarks, festivals and dishes."""

from .checks import nearest_bearer, reach_km, town_fault
from .entities import MODEL, Entity, Point, World
from .features import FEATURE_CLASSES, Features
from .gazetteer import SMALLEST_CITY, Gazetteer, Settlement
from .names import fold, plain, slug
from .shapes import distance_km
from .tables import Row, items, measure, position, rows, whole
from .towns import as_city, town_of
from .twins import adopt, names_of

DBO_TYPES = frozenset(
    {"beach", "bridge", "building", "castle", "cave", "cemetery", "church", "dam", "forest", "fort", "garden"}
    | {"glacier", "lighthouse", "monastery", "monument", "mosque", "museum", "park", "skyscraper", "square"}
    | {"stadium", "station", "street", "synagogue", "temple", "theatre", "tower", "valley", "village"}
    | {"waterfall", "zoo"}
)
WIDE_TYPES = frozenset(
    {"canyon", "coast", "forest", "glacier", "landscape", "national_park", "reef", "valley", "waterfall"}
    | {"rock", "spring", "cave", "ruins", "dam", "beach", *FEATURE_CLASSES}
)
"""Sights whose row names the town that one sets out from."""
BUILT_BEYOND_KM = 35
WIDE_BEYOND_KM = 150
SETTLED_TYPES = ("village", "old_town", "district")


def landmark_classes(kind: str) -> tuple[str, ...]:
    """Return the classes for a landmark's type."""
    name = kind.title().replace("_", "")
    return FEATURE_CLASSES.get(kind) or (("dbo:" if kind in DBO_TYPES else "gs:") + name,)


def add_landmarks(world: World, gazetteer: Gazetteer, features: Features) -> None:
    """Add the landmarks whose positions agree with their towns and countries."""
    for row in rows("landmarks"):
        point, classes = position(row), landmark_classes(row["type"])
        if point is None:
            continue
        twin = features.twin(row, point, classes[0]) if row["type"] in FEATURE_CLASSES else None
        town = nearest_bearer(point, gazetteer.named(row["town"], row["country"][:2]))
        beyond_km = WIDE_BEYOND_KM if row["type"] in WIDE_TYPES else BUILT_BEYOND_KM
        if not twin and _fails(world, features, row, point, town, beyond_km):
            continue
        if same := _listed_town(world, gazetteer, row, point):
            same.put("gs:fame", whole(row["fame"]), MODEL)
            same.title = same.title or row["title"]
            same.classify(["dbo:WorldHeritageSite"] if row["unesco"] == "1" else [], MODEL)
            continue
        twin = twin or features.namesakes.near(names_of(row)[:1], point, 20, "gs:NaturalRegion", "dbo:Sea")
        landmark = adopt(world, row, twin if row["type"] in WIDE_TYPES else None, "gs:Landmark", *classes)
        landmark.classify(["dbo:WorldHeritageSite"] if row["unesco"] == "1" else [], MODEL)
        landmark.locate(point, MODEL)
        if landmark.geometry is None:
            landmark.extend("dbo:country", features.countries(row["country"]), MODEL)
            _place_in_town(world, landmark, point, town, wide=row["type"] in WIDE_TYPES | {"village"})
        landmark.put("gs:fame", whole(row["fame"]), MODEL)
        landmark.put("gs:yearBuilt", whole(row["year"]), MODEL)
        height = "dbo:elevation" if landmark.is_a("dbo:Mountain") else "dbo:height"
        landmark.put(height, measure(row["height_m"]), MODEL)
        features.namesakes.add(landmark)
        _absorb_district(world, gazetteer, row, point)


def add_sight_details(world: World) -> None:
    """Add when the sights that have no one year were built, and how high their ground is."""
    sights = {sight.title: sight for sight in world.of_class("gs:Landmark") if not sight.is_a("dbo:Mountain")}
    for row in rows("building-periods"):
        if sight := sights.get(row["title"]):
            sight.put("gs:buildingBegan", whole(row["began"]), MODEL)
            sight.put("gs:buildingEnded", whole(row["ended"]), MODEL)
    for row in rows("sight-elevations"):
        if sight := sights.get(row["title"]):
            sight.put("dbo:elevation", measure(row["elevation_m"]), MODEL)


def add_festivals(world: World, gazetteer: Gazetteer, features: Features) -> None:
    """Add the festivals; those held in one place are checked like landmarks."""
    for row in rows("festivals"):
        point, town = position(row), None
        if point:
            bearers = [s for code in items(row["countries"]) for s in gazetteer.named(row["town"], code)]
            town = nearest_bearer(point, bearers)
            if _fails(world, features, row | {"country": row["countries"]}, point, town, WIDE_BEYOND_KM):
                continue
        festival = _add_described(world, features, row, "dbo:Festival")
        festival.extend("gs:month", map(int, items(row["months"])), MODEL)
        if point:
            festival.locate(point, MODEL)
            _place_in_town(world, festival, point, town, wide=False)


def add_dishes(world: World, features: Features) -> None:
    """Add the dishes."""
    for row in rows("dishes"):
        dish = _add_described(world, features, row, "dbo:Food")
        dish.put("gs:origin", next(iter(dish.linked("dbo:country")), None), MODEL)
        for country in features.countries(row["national_of"]):
            country.extend("gs:nationalDish", [dish], MODEL)


def _add_described(world: World, features: Features, row: Row, kind: str) -> Entity:
    entity = world.add(f"{kind[4:].lower()}:{slug(row['title'])}", plain(row["title"]), MODEL, kind)
    entity.title = row["title"]
    entity.also_called(items(row["aliases"]), MODEL)
    entity.extend("dbo:country", features.countries(row["countries"]), MODEL)
    entity.put("gs:look", row["look"], MODEL)
    return entity


def _fails(world: World, features: Features, row: Row, point: Point, town: Settlement | None, beyond_km: float) -> bool:
    if town and town_fault(point, town, 0) is None:
        return False  # In its town, which GeoNames puts in its country.
    if town and (fault := town_fault(point, town, beyond_km)):
        world.left_out.append(f"{row['title']}: {fault}")
        return True
    return features.is_misplaced(row["title"], point, row["country"])


def _listed_town(world: World, gazetteer: Gazetteer, row: Row, point: Point) -> Entity | None:
    """Return the town that a row describes, if the sight is simply that town."""
    if row["type"] not in SETTLED_TYPES:
        return None
    for settlement in gazetteer.named(row["title"], row["country"]):
        near = distance_km(point, settlement.point) <= 6
        if row["type"] == "district" or settlement.kind == "PPLX":
            if near and (town := world.entities.get(f"town:{settlement.id}")):
                return town
        elif near:
            town = town_of(world, settlement)
            town.also_called(map(plain, names_of(row)), MODEL)
            if row["type"] == "village" or (town.number("dbo:populationTotal") or 0) < SMALLEST_CITY:
                town.classify(["gs:Landmark", *landmark_classes(row["type"])], MODEL)
            return town
    return None


def _absorb_district(world: World, gazetteer: Gazetteer, row: Row, point: Point) -> None:
    """Drop the district that GeoNames lists for a square or a beach, such as Times Square."""
    for settlement in gazetteer.named(row["title"], row["country"]) if row["type"] != "island" else []:
        town = world.entities.get(f"town:{settlement.id}")
        if town and town.is_a("gs:CityDistrict") and not town.title and distance_km(point, settlement.point) < 3:
            del world.entities[town.key]


def _place_in_town(world: World, sight: Entity, point: Point, town: Settlement | None, *, wide: bool) -> None:
    if town is None or distance_km(point, town.point) > reach_km(town) * (0.75 if wide else 1):
        return
    if fold(town.name) == fold(sight.label) and f"town:{town.id}" not in world.entities:
        return
    if f"town:{town.id}" not in world.entities:
        town = world.cities.get(town, town)
    # A missing town of 15,000 or more was left out on purpose; a smaller one is added for its sight.
    if f"town:{town.id}" in world.entities or (town.kind != "PPLX" and town.population < SMALLEST_CITY):
        city = as_city(town_of(world, town))
        sight.put("dbo:city", city, MODEL)
        if distance_km(point, town.point) <= max(3, reach_km(town) / 8):
            sight.extend("dbo:state", city.linked("dbo:state"), MODEL)
