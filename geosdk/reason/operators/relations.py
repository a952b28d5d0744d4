"""Following a relation from a thing, or from whatever speaks for it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.holidays import Calendar
from geosdk.knowledge.terms import expand
from geosdk.reason.answer.wording import amount, called, listed, names_of, plural
from geosdk.reason.operators.customs import items_of, reworded
from geosdk.reason.operators.elevation import nearest_height
from geosdk.reason.operators.holders import holders, is_spot, zones_of_spot
from geosdk.reason.operators.public_holidays import LIBRARY, calendar_at, holidays_of
from geosdk.reason.operators.venues import contact, has_contact
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, Row, some
from geosdk.reason.program.values import HERE, DeadEndError, Numbers, Result, Things, Truth, Words
from geosdk.reason.vocabulary import KINDS, RELATIONS, Relation

# A meaning this much less prominent is still tried: the Mississippi as a river, but not Mexico as a town.
OTHER_MEANING_MARGIN = 2.0
# Following a relation from more things than this would take over two seconds.
MAX_FOLLOWED = 4000
Found = list[tuple[Thing, Relation, list[Row]]]


def follow(hop: Hop, subjects: Things, relation: Relation) -> Result:
    first = some(subjects)[0]
    if first.iri == HERE and relation.name in ("latitude", "longitude"):
        position = hop.position(first, scale_km=100)
        degrees = position.lat if relation.name == "latitude" else position.lon
        return Numbers(
            (degrees,), "°", (first,), name=f"the {relation.label} here", says=f"the {relation.label} here is {{0}}"
        )
    if has_contact(subjects, relation):
        return contact(hop, subjects, relation)
    if len(subjects.meant) > MAX_FOLLOWED:
        raise DeadEndError("not_covered", f"{subjects.name} are too many to give the {relation.label} of each")
    if relation.name == "time_zone" and len(subjects.meant) == 1 and is_spot(first):
        return _time_zone(hop, first)
    for group in _readings(subjects):
        if found := look_up(hop, group, relation):
            if relation.name == "holiday" and (calendar := _calendar(hop, group, found)):
                return holidays_of(hop, calendar, hop.setting.moment.date())
            result = _result(hop, found, whole=len(found) >= len(group) and subjects.whole)
            if relation.notes or relation.context:
                return reworded(hop, found, result)
            if isinstance(result, Things) and partly_known(hop, result.of, relation):
                return _at_least(result, relation)
            return _downstream(hop, found, result) if relation.name == "outlet" else result
    for group in _readings(subjects) if relation.of(first).between else ():
        if ranged := _ranged(hop, group[0], relation):
            return ranged
    if relation.name == "built" and (dated := _dated_by_map(hop, first, relation)):
        return dated
    if relation.otherwise:
        return _stand_ins(hop, first, relation)
    unknown = f"I do not know the {relation.of(first).label} of {subjects.name}"
    if first.iri == HERE and "close_by" in relation.inherit:
        unknown = ": ".join(filter(None, [unknown, nearest_height(hop, hop.position(first, scale_km=None))]))
    raise DeadEndError("not_covered", unknown)


def partly_known(hop: Hop, subjects: Sequence[Thing], relation: Relation) -> bool:
    """Whether any subject is marked as perhaps lacking some values, as a state beside one with no outline is."""
    if not relation.complete:
        return False
    bound = queries.one_of("subject", (subject.iri for subject in subjects))
    mark = f'?subject gs:partlyKnown "{relation.predicates[0].partition(":")[2]}"'
    return bool(hop.knowledge.store.select(f"SELECT ?subject WHERE {{ {bound} LATERAL {{ {mark} }} }} LIMIT 1"))


def _at_least(known: Things, relation: Relation) -> Things:
    if not known.members:
        raise DeadEndError("not_covered", f"I do not know the {plural(relation.label)} of {names_of(known.of)}")
    return replace(known, whole=False, main=False, leaders=0, says=f"{known.says}, and perhaps others")


def _calendar(hop: Hop, subjects: Sequence[Thing], found: Found) -> Calendar | None:
    """The calendar of one place, unless the user's own facts have replaced its holidays."""
    is_ours = all(row.source == LIBRARY for _, _, rows in found for row in rows)
    return calendar_at(hop, subjects[0]) if is_ours and len(subjects) == 1 else None


def look_up(hop: Hop, subjects: Sequence[Thing], relation: Relation) -> Found:
    """For each subject, the first holder that has a value or is known to have none, with its rows."""
    chains = {subject: holders(hop, subject, relation.of(subject)) for subject in subjects}
    asked = dict.fromkeys(holder.iri for chain in chains.values() for holder, _ in chain)
    predicates = list(dict.fromkeys(name for subject in subjects for name in relation.of(subject).predicates))
    rows = hop.fetch(queries.facts(queries.one_of("subject", asked), predicates)) if asked else []
    by_holder: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        by_holder.setdefault((row.subject, row.predicate), []).append(row)
    found: Found = []
    for subject, chain in chains.items():
        meant = relation.of(subject)
        for holder, scale_km in chain:
            groups = [group for name in meant.predicates if (group := by_holder.get((holder.iri, expand(name))))]
            if groups or any(KINDS[kind].holds(holder) for kind in meant.complete):
                found.append((holder, meant, [row for group in groups[: None if meant.merge else 1] for row in group]))
                if subject.iri == HERE:
                    hop.position(subject, scale_km=scale_km)
                break
    hop.keep(row for _, _, held in found for row in held)
    return found


def _time_zone(hop: Hop, spot: Thing) -> Things:
    """A nautical zone is in no snapshot, so it is an entity by name alone."""
    keys = [zone.key for zone in zones_of_spot(hop, spot)]
    held = {thing.name: thing for thing in hop.things(row.object for row in hop.used)}
    zones = tuple(held.get(key) or Thing(f"urn:geosdk:zone:{key}", key) for key in keys)
    return Things(zones, of=(spot,), name=listed(keys), says=_says(spot, RELATIONS["time_zone"], keys))


def _downstream(hop: Hop, found: Found, result: Result) -> Result:
    """Asked which sea a tributary reaches, go on from mouth to mouth."""
    if len(found) != 1:
        return result
    course = [found[0][0]]
    while isinstance(result, Things) and (river := result.members[0]).is_a("dbo:River") and river not in course:
        if not (onward := look_up(hop, [river], RELATIONS["mouth"])):
            raise DeadEndError("not_covered", f"{result.says}, and I do not know where that ends")
        course.append(river)
        further = _result(hop, onward, whole=True)
        result = replace(further, says=f"{result.says}; {further.says}")
    look_up(hop, course, RELATIONS["mouth"])
    return result


def _readings(subjects: Things) -> Iterator[Sequence[Thing]]:
    """The set; for a name, its likeliest meaning and then well-known ones of other classes."""
    yield subjects.meant
    first = subjects.members[0]
    for other in subjects.members[1:] if subjects.meanings else ():
        is_well_known = other.prominence >= first.prominence - OTHER_MEANING_MARGIN
        is_its_town = first.iri in other.countries and other.is_a("dbo:City")
        if is_well_known and not (is_its_town or other.classes & first.classes):
            yield (other,)


def _result(hop: Hop, found: Found, *, whole: bool) -> Result:
    subjects, relation = tuple(holder for holder, _, _ in found), found[0][1]
    name = f"the {relation.label} of {names_of(subjects)}"
    if relation.range == "number":
        if any(other.unit != relation.unit for _, other, _ in found):
            raise DeadEndError("not_understood", f"{names_of(subjects)} are not measured in the same way")
        numbers = tuple(float(rows[0].object) / relation.scale for _, _, rows in found)
        says = "; ".join(_says(subject, relation, [f"{{{index}}}"]) for index, subject in enumerate(subjects))
        return Numbers(numbers, relation.unit, subjects, name=name, says=says)
    if relation.range == "truth":
        truths = {subject: rows[0].object == "true" for subject, _, rows in found}
        if len(set(truths.values())) > 1:
            raise DeadEndError("unsure", f"that differs between {names_of(subjects)}")
        says = "; ".join(_says(subject, relation, [], truth) for subject, truth in truths.items())
        return Truth(all(truths.values()), name=name, says=says)
    if relation.range == "text":
        texts = {subject: [row.object for row in rows] for subject, _, rows in found}
        texts = {subject: items_of(hop, stated) if relation.is_list else stated for subject, stated in texts.items()}
        says = "; ".join(_says(subject, relation, stated) for subject, stated in texts.items())
        words = tuple(dict.fromkeys(word for stated in texts.values() for word in stated))
        return Words(words, name=listed(words), says=says)
    values = {subject: _in_order(hop, rows) for subject, _, rows in found}
    members = tuple(dict.fromkeys(thing for things in values.values() for thing in things))
    says = "; ".join(_says(subject, relation, list(map(called, things))) for subject, things in values.items())
    name = (
        called(members[0])
        if len(members) == 1 and not relation.complete
        else f"the {plural(relation.label)} of {names_of(subjects)}"
    )
    return Things(members, whole=whole and not relation.vague, main=whole, of=subjects, name=name, says=says)


def _in_order(hop: Hop, rows: Sequence[Row]) -> list[Thing]:
    """Values of the first predicate first, then the more prominent."""
    predicates = list(dict.fromkeys(row.predicate for row in rows))
    turn = {row.object: predicates.index(row.predicate) for row in reversed(rows)}
    return sorted(hop.things(turn), key=lambda thing: (turn[thing.iri], -thing.prominence, thing.name or ""))


def _says(subject: Thing, relation: Relation, values: Sequence[str], truth: bool | None = None) -> str:
    name = called(subject) if subject.name or not subject.is_a("gs:ClimateCell") else "this area"
    if truth is not None:
        template = (not truth and relation.denies) or relation.says or f"{{subject}} {{is}} marked as {relation.label}"
        return template.format_map({"subject": name, "is": "is" if truth else "is not"})
    if not values:
        return f"{name} has no {relation.label}"
    if relation.says:
        return relation.says.format(subject=name, value=listed(values))
    label, verb = (plural(relation.label), "are") if len(values) > 1 else (relation.label, "is")
    return f"the {label} of {name} {verb} {listed(values)}"


def _ranged(hop: Hop, subject: Thing, relation: Relation) -> Numbers | None:
    ends = replace(relation, predicates=relation.between, merge=True)
    for holder, _, rows in look_up(hop, [subject], ends):
        figures = [float(row.object) for row in rows]
        start, end = min(figures), max(figures)
        span = f"between about {amount(start, relation.unit)} and" if start < end else "in about"
        says = f"{called(holder)} was built {span} {{0}}"
        name = f"the {relation.label} of {called(holder)}"
        return Numbers((end,), relation.unit, (holder,), earliest=start, name=name, says=says)
    return None


def _dated_by_map(hop: Hop, subject: Thing, relation: Relation) -> Numbers | None:
    """OpenStreetMap's start date, if it is a plain one. It may be when a shop opened, so it is not "completed"."""
    for holder, _, rows in look_up(hop, [subject], replace(relation, predicates=["gs:startDate"], by_class={})):
        if year := re.fullmatch(r"(\d{4})(?:-\d\d){0,2}", rows[0].object):
            name, says = f"the {relation.label} of {called(holder)}", f"the map dates {called(holder)} to {{0}}"
            return Numbers((int(year[1]),), relation.unit, (holder,), name=name, says=says)
    return None


def _stand_ins(hop: Hop, subject: Thing, relation: Relation) -> Words:
    others = [RELATIONS[name] for name in relation.otherwise]
    together = replace(relation, predicates=[other.predicates[0] for other in others], merge=True)
    for holder, _, rows in look_up(hop, [subject], together):
        labels = {expand(other.predicates[0]): other.label for other in others}
        each = listed(f"the {labels[row.predicate]} is {row.object}" for row in rows)
        words = tuple(dict.fromkeys(row.object for row in rows))
        return Words(
            words, name=listed(words), says=f"I know of no single {relation.label} in {called(holder)}; {each}"
        )
    raise DeadEndError("not_covered", f"I do not know the {relation.label} of {called(subject)}")
