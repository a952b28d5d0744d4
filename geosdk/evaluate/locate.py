"""Scoring ``GeoReasoner.locate`` on a set of labelled photos."""

import os
import statistics
import time
from collections.abc import Iterable, Sequence

from pydantic import BaseModel
from rapidfuzz import fuzz
from tqdm import tqdm

from geosdk._parallel import failure_of
from geosdk.errors import GeoSDKError, InputError, PhotoError
from geosdk.evaluate.explanations import ExplanationScores, score_explanations
from geosdk.evaluate.photo_sets import LabelledPhoto, read_photo_set
from geosdk.knowledge.geodesy import Position, distance_km
from geosdk.knowledge.names import name_key
from geosdk.locate.effort import ABLATION
from geosdk.photos.sources import renamed
from geosdk.reasoner import GeoReasoner
from geosdk.results import Failure, Location, Place

DISTANCES_KM = (1, 25, 200, 750, 2500)
LEVELS = ("country", "state", "city")
PAPER_LEVELS = (*LEVELS, "street")
# Out of 100. "Sao Paulo State" matches "São Paulo" and "Marrakech" "Marrakesh", but "Austria" not "Australia".
FUZZY_FROM = 88
UNIT_WORDS = frozenset({"city", "of", "state", "province", "region", "county", "district", "prefecture", "the"})
STATUSES = ("located", "uncertain", "no_place")
CONFIDENCE_BINS = 5


class LocateItem(BaseModel):
    """One photo. ``right`` scores the best candidate at each level that the truth has.

    ``matches`` is SightSense's fuzzy match of the names (equation 9), each level by itself.
    """

    file: str
    truth: Place
    error_km: float | None
    right: dict[str, bool]
    matches: dict[str, bool] = {}
    reference: str | None = None
    location: Location
    seconds: float


class Rate(BaseModel):
    """So many of ``n``. ``percent`` is ``None`` when there was nothing to count."""

    n: int
    percent: float | None

    def __str__(self) -> str:
        return "      -" if self.percent is None else f"{self.percent:5.1f} % of {self.n}"


class ConfidenceBin(BaseModel):
    """Confidence is calibrated where ``mean_percent`` is near the rate of right countries."""

    mean_percent: float
    right: Rate


class LocateReport(BaseModel):
    """``accuracy`` scores every best candidate; ``accuracy_when_named`` only the levels in ``place``."""

    n: int
    skipped: list[Failure]
    within_km: dict[int, Rate]
    median_error_km: float | None
    accuracy: dict[str, Rate]
    accuracy_when_named: dict[str, Rate]
    statuses: dict[str, Rate]
    calibration: list[ConfidenceBin]
    calibration_error_percent: float | None
    radius_holds: Rate
    fuzzy_match: dict[str, Rate] = {}
    explanations: ExplanationScores | None = None
    explanations_skipped: str | None = None
    ablation: dict[str, dict[str, Rate]] = {}
    items: list[LocateItem]

    def table(self) -> str:
        rows: list[tuple[str, object]] = [("Photos", f"{self.n} scored, {len(self.skipped)} skipped")]
        rows += [(f"Within {km} km", rate) for km, rate in self.within_km.items()]
        if self.median_error_km is not None:
            rows.append(("Median error", f"{self.median_error_km:5,.0f} km"))
        rows += [(f"Right {level}", rate) for level, rate in self.accuracy.items()]
        rows += [(f"Right {level}, when named", rate) for level, rate in self.accuracy_when_named.items()]
        rows += [(f"Fuzzy match of {level}", rate) for level, rate in self.fuzzy_match.items()]
        rows += [(f"Status {status}", rate) for status, rate in self.statuses.items()]
        rows += [(f"Right at confidence {b.mean_percent:.0f} %", b.right) for b in self.calibration]
        if self.calibration_error_percent is not None:
            rows.append(("Calibration error", f"{self.calibration_error_percent:5.1f} points"))
        rows.append(("Truth within the radius", self.radius_holds))
        rows += self.explanations.rows() if self.explanations else []
        rows += [("Explanations not scored", self.explanations_skipped)] if self.explanations_skipped else []
        for stage, rates in self.ablation.items():
            rows.append(
                (f"Ablation: {stage}", "  ".join(f"{name} {it.percent} %" for name, it in rates.items() if it.n))
            )
        lines = [f"{label:<28}{value}" for label, value in rows]
        return "\n".join(lines + [f"Skipped {failure.input}: {failure.message}" for failure in self.skipped])


def evaluate_locate(
    geo: GeoReasoner,
    data: str | os.PathLike[str],
    *,
    effort: str | None = None,
    use_exif: bool = False,
    limit: int | None = None,
    ablate: bool = False,
) -> LocateReport:
    """Score the photos of a CSV, or of a folder's ``labels.csv``. A bad or unlabelled row is skipped and listed.

    GPS fixes are ignored unless ``use_exif``: they are usually where the labels came from. ``ablate`` locates each
    photo again after each stage.
    """
    if limit is not None and limit < 1:
        raise InputError(f"A limit of {limit} leaves no photo to score; give 1 or more.")
    items, skipped = [], []
    by_stage: dict[str, list[LocateItem]] = {stage: [] for stage in ABLATION if ablate}
    has_vlm = False
    for photo in tqdm(read_photo_set(data)[:limit], "Locating", unit=" photos", leave=False, disable=None):
        if photo.fault or not photo.has_label:
            fault = photo.fault or f"{photo.file} has no label to score against; give its lat and lon, or its country."
            skipped.append(failure_of(photo.file, InputError(fault)))
            continue
        start = time.perf_counter()
        try:
            location = geo.locate(photo.path, use_exif=use_exif, effort=effort)
        except PhotoError as error:
            skipped.append(failure_of(photo.file, PhotoError(renamed(str(error), {photo.path: photo.file}))))
            continue
        items.append(_item(geo, photo, location, time.perf_counter() - start))
        for stage, its in by_stage.items():
            ablated = geo.locate(photo.path, use_exif=use_exif, effort=ABLATION[stage])
            has_vlm |= "vlm" in ablated.stages
            its.append(_item(geo, photo, ablated, 0))
    if not items:
        raise InputError(f"No photo of {os.fspath(data)} can be scored. The first: {skipped[0].message}")
    ablation = {stage: _headline(_report(its, [])) for stage, its in by_stage.items() if stage != "+vlm" or has_vlm}
    return _with_explanations(_report(items, skipped)).model_copy(update={"ablation": ablation})


def names_match(said: str | None, truth: str) -> bool:
    """Without regard to case, accents, word order, small misspellings, or words such as "province"."""
    keys = (" ".join(word for word in name_key(name).split() if word not in UNIT_WORDS) for name in (said or "", truth))
    return bool(said) and fuzz.token_sort_ratio(*keys) >= FUZZY_FROM


def _headline(report: LocateReport) -> dict[str, Rate]:
    return {"country": report.accuracy["country"], **{f"{km} km": report.within_km[km] for km in DISTANCES_KM[1:]}}


def _with_explanations(report: LocateReport) -> LocateReport:
    if not (pairs := [(item.location.explanation, item.reference) for item in report.items if item.reference]):
        return report
    try:
        return report.model_copy(update={"explanations": score_explanations(*zip(*pairs, strict=True))})
    except GeoSDKError as error:
        return report.model_copy(update={"explanations_skipped": str(error)})


def _item(geo: GeoReasoner, photo: LabelledPhoto, location: Location, seconds: float) -> LocateItem:
    best = location.candidates[0]
    truth = geo.reverse(*photo.position) if photo.position else Place()
    # Sets differ on whether Greenland is Denmark, so the label and the map each count.
    countries = {photo.country, truth.country_code} - {None}
    right = {"country": best.place.country_code in countries} if countries else {}
    if truth.state:
        right["state"] = right.get("country", False) and best.place.state == truth.state
    if truth.city:
        right["city"] = right.get("state", right.get("country", False)) and best.place.city == truth.city
    names = {level: getattr(photo.names, level) or getattr(truth, level) for level in PAPER_LEVELS}
    matches = {level: names_match(getattr(best.place, level), name) for level, name in names.items() if name}
    if countries:
        matches["country"] = right["country"] or matches.get("country", False)
    return LocateItem(
        file=photo.file,
        truth=truth if truth.country_code else truth.model_copy(update={"country_code": photo.country}),
        error_km=photo.position and round(distance_km(photo.position, Position(best.lat, best.lon)), 3),
        right=right,
        matches=matches,
        reference=photo.reference or None,
        location=location,
        seconds=round(seconds, 3),
    )


def _report(items: list[LocateItem], skipped: list[Failure]) -> LocateReport:
    errors = [item.error_km for item in items if item.error_km is not None]
    scored = {level: [item for item in items if level in item.right] for level in LEVELS}
    bins = _calibration(scored["country"])
    gaps = [abs(b.mean_percent - (b.right.percent or 0)) * b.right.n for b in bins]
    return LocateReport(
        n=len(items),
        skipped=skipped,
        within_km={km: _rate(error <= km for error in errors) for km in DISTANCES_KM},
        median_error_km=statistics.median(errors) if errors else None,
        accuracy={level: _rate(item.right[level] for item in scored[level]) for level in LEVELS},
        accuracy_when_named={
            level: _rate(item.right[level] for item in scored[level] if getattr(item.location.place, level))
            for level in LEVELS
        },
        statuses={status: _rate(item.location.status == status for item in items) for status in STATUSES},
        calibration=bins,
        calibration_error_percent=round(sum(gaps) / len(scored["country"]), 1) if bins else None,
        radius_holds=_rate(
            item.error_km <= item.location.radius_km
            for item in items
            if item.error_km is not None and item.location.radius_km is not None
        ),
        fuzzy_match={
            level: _rate(item.matches[level] for item in items if level in item.matches) for level in PAPER_LEVELS
        },
        items=items,
    )


def _calibration(items: Sequence[LocateItem]) -> list[ConfidenceBin]:
    bins: dict[int, list[LocateItem]] = {}
    for item in sorted(items, key=lambda item: item.location.confidence):
        bins.setdefault(min(int(item.location.confidence * CONFIDENCE_BINS), CONFIDENCE_BINS - 1), []).append(item)
    return [
        ConfidenceBin(
            mean_percent=round(100 * statistics.fmean(item.location.confidence for item in members), 1),
            right=_rate(item.right["country"] for item in members),
        )
        for members in bins.values()
    ]


def _rate(outcomes: Iterable[bool]) -> Rate:
    counted = list(outcomes)
    return Rate(n=len(counted), percent=round(100 * sum(counted) / len(counted), 1) if counted else None)
