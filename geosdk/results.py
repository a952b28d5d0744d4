"""What the SDK returns. ``--json`` prints the same fields."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

Reason = Literal["no_location", "not_understood", "not_covered", "needs_live_data", "unsure"]
Outcome = Literal["agrees", "outvoted", "pruned", "dead_end"]
Value = bool | int | float | str
Box = tuple[float, float, float, float]


def to_feature(positions: Iterable[tuple[float | None, float | None]], properties: dict[str, Any]) -> dict[str, Any]:
    """A GeoJSON feature at those of the (lat, lon) pairs that are known. With none, its geometry is null."""
    points = [[lon, lat] for lat, lon in positions if lat is not None and lon is not None]
    kind, coordinates = ("Point", points[0]) if len(points) == 1 else ("MultiPoint", points)
    geometry = {"type": kind, "coordinates": coordinates} if points else None
    return {"type": "Feature", "geometry": geometry, "properties": properties}


class _Result(BaseModel):
    model_config = ConfigDict(frozen=True)


class Drawn(_Result):
    """A result that draws itself in a notebook, by the ``renderer`` that the package gives it."""

    renderer: ClassVar[Callable[[Any], str] | None] = None

    def _repr_html_(self) -> str | None:
        return Drawn.renderer(self) if Drawn.renderer else None


class Place(_Result):
    """A place by name, from the country down. A level is ``None`` when it is not known.

    ``across_border`` is the other country, where the position is too near a border to be sure of the side.
    """

    country: str | None = None
    country_code: str | None = None
    state: str | None = None
    city: str | None = None
    street: str | None = None
    landmark: str | None = None
    sea: str | None = None
    across_border: str | None = None

    def __str__(self) -> str:
        levels = (self.landmark, self.street, self.city, self.state, self.country, self.sea)
        names = ", ".join(dict.fromkeys(level for level in levels if level)) or "no named place"
        return f"{names} (on the border with {self.across_border})" if self.across_border else names


class Candidate(_Result):
    """One place where the photo may have been taken."""

    lat: float
    lon: float
    place: Place
    probability: float

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        return to_feature([(self.lat, self.lon)], {**self.place.model_dump(), "probability": self.probability})


class VisualClue(_Result):
    """Something seen in a photo. ``box`` is (left, top, right, bottom) in fractions of the upright image."""

    kind: str
    label: str
    view: int = 0
    box: Box | None = None
    snippet: str | None = None
    weight: float
    entity: str | None = None
    keywords: list[str] = Field(default_factory=list)


class Location(Drawn):
    """Where a photo was taken. ``radius_km`` holds the truth 8 times in 10.

    ``taken_at`` has a zone only if the photo states one; without one it is the time on the camera's clock.
    """

    status: Literal["located", "uncertain", "no_place"]
    source: Literal["pixels", "exif", "sidecar", "given", "trip"]
    lat: float | None
    lon: float | None
    radius_km: float | None
    place: Place
    confidence: float
    candidates: list[Candidate]
    clues: list[VisualClue] = Field(default_factory=list)
    explanation: str
    stages: dict[str, float] = Field(default_factory=dict)
    taken_at: datetime | None = None

    @property
    def is_estimate(self) -> bool:
        """Whether the position was worked out, and not read from a fix or given."""
        return self.source in ("pixels", "trip")

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        fields = self.model_dump(include={"status", "source", "radius_km", "confidence", "explanation"})
        return to_feature([(self.lat, self.lon)], self.place.model_dump() | fields)

    def __eq__(self, other: object) -> bool:
        """Timings take no part in equality."""
        return isinstance(other, Location) and {**vars(self), "stages": None} == {**vars(other), "stages": None}

    def __hash__(self) -> int:
        return hash((self.status, self.source, self.lat, self.lon))


class Entity(_Result):
    """A thing in an answer. Distance and bearing (degrees from north) are from the place asked about.

    ``opening_hours`` is the map's own text. ``is_open`` is ``None`` where the hours are not mapped or do not say.
    """

    iri: str
    name: str | None = None
    lat: float | None = None
    lon: float | None = None
    distance_km: float | None = None
    bearing: float | None = None
    kind: str | None = None
    address: str | None = None
    phone: str | None = None
    website: str | None = None
    opening_hours: str | None = None
    is_open: bool | None = None

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        return to_feature([(self.lat, self.lon)], self.model_dump(exclude={"lat", "lon"}))


class Fact(_Result):
    """One row of a step's query: IRIs or literal values, and the source that states it."""

    subject: str
    predicate: str
    object: str
    source: str
    relevance: float
    correctness: float
    kept: bool
    text: str = ""


class Step(_Result):
    """One hop. Running ``sparql`` gives its facts again; ``weight`` is its share in the answer's wording."""

    question: str
    sparql: str
    facts: list[Fact]
    result: str = ""
    weight: float = 0.0


class BranchStep(_Result):
    """A hop of a branch, with its first facts. It has no ``result`` if it could not be run."""

    question: str
    result: str = ""
    facts: list[Fact] = Field(default_factory=list)


class Branch(_Result):
    """A chain that the answer does not rest on. It shares the answer's first ``after_step`` steps, then has its own.

    ``probability`` is the policy's, and ``correctness`` the verifier's.
    """

    after_step: int
    steps: list[BranchStep]
    probability: float
    correctness: float
    outcome: Outcome
    why: str


class Topic(_Result):
    """What the next question of a conversation may lean on.

    ``question`` is the last one, made whole, and ``referent`` what its own "it" meant. ``subject`` is what the next
    "it" or "there" means, ``listed`` what "which of them" chooses from, and ``offered`` are the IRIs that "another
    one" passes over. It repeats ``search`` if other questions have come since that one.
    """

    question: str
    subject: Entity | None = None
    referent: Entity | None = None
    listed: list[Entity] = Field(default_factory=list)
    search: str | None = None
    offered: list[str] = Field(default_factory=list)


class Answer(Drawn):
    """An answer with its evidence, or under ``unknown`` the reason why there is none."""

    status: Literal["answered", "unknown"]
    text: str
    values: list[Value] = Field(default_factory=list)
    unit: str | None = None
    entities: list[Entity] = Field(default_factory=list)
    reason: Reason | None = None
    confidence: float = 0.0
    steps: list[Step] = Field(default_factory=list)
    location: Location | None = None
    parts: list["Answer"] = Field(default_factory=list)
    question: str = ""
    branches: list[Branch] = Field(default_factory=list)
    topic: Topic | None = None

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """At its entities; if none has a position, at the place asked about."""
        fields = self.model_dump(include={"status", "question", "text", "values", "unit", "reason", "confidence"})
        placed: list[Entity | Location | None] = [entity for entity in self.entities if entity.lat is not None]
        return to_feature([(it.lat, it.lon) for it in placed or [self.location] if it], fields)


class Failure(_Result):
    """One input of many that could not be handled. ``error`` is the exception's class name."""

    status: Literal["error"] = "error"
    input: str
    error: str
    message: str


class Snapshot(_Result):
    """A source of facts in a bundle. ``classes`` and ``skipped`` count what its import kept and left out.

    ``status`` is what the call that returned it did. ``size_bytes`` is all that it takes in the bundle.
    """

    name: str
    kind: Literal["world", "osm", "dbpedia", "rdf"]
    status: Literal["held", "added", "replaced", "unchanged", "removed"] = "held"
    source: str
    licence: str
    size_bytes: int
    entities: int
    quads: int
    classes: dict[str, int] = Field(default_factory=dict)
    skipped: dict[str, int] = Field(default_factory=dict)
