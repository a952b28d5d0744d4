"""What an object's tags say, by ``tags.toml``."""

import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from geosdk.reason.vocabulary import tag_rules
from geosdk.reason.vocabulary.catalogue import PLACES
from geosdk.reason.vocabulary.conditions import CONDITIONS
from geosdk.reason.vocabulary.tag_rules import Tags

from ..dbpedia.ontology import resource
from ..statements import ALIAS, LABEL, SAME_AS, WIKIDATA, Facts, term, text, typed

USUAL_MUNICIPAL_LEVEL = 8
STATE_LEVEL = 4
_TABLE = tomllib.loads(Path(__file__).with_name("tags.toml").read_text(encoding="utf-8"))
_NAME_KEY = re.compile(
    r"(?:(?:alt|old|official|short|int|loc|nat|reg)_|nick)?name(?:_\d)?"
    r"(?::(?P<language>[a-z]{2,3}(?:-[A-Z][a-z]{3})?(?:-[A-Z]{2})?)|:[\d-]+)?"
)
_FORMER = re.compile(r"(?:disused|abandoned|was|closed|demolished|razed|removed|construction|proposed):(\w+)")
# Of two stand-ins for a tag, the later one here wins.
_STAND_INS = [(key, other) for key, others in _TABLE["text"].items() for other in reversed(others)]
_METRES = re.compile(r"(-?\d{1,4}(?:\.\d+)?) ?m?", re.ASCII)


@dataclass(frozen=True)
class Rule:
    """A row of ``tags.toml`` or of the catalogue, and the classes that it gives."""

    section: str
    test: tag_rules.Rule
    classes: tuple[str, ...]


def _section(section: str) -> list[Rule]:
    return [Rule(section, tag_rules.Rule.parse(row), tuple(classes)) for row, classes in _TABLE[section].items()]


RULES = [
    *_section("complete"),
    *(Rule("complete", tag_rules.Rule.parse(place["tags"]), (place["class"],)) for place in PLACES),
    *(rule for section in ("points", "partial", "besides", "lines") for rule in _section(section)),
]
COMPLETE = sorted({name for rule in RULES if rule.section in ("complete", "besides") for name in rule.classes})
KEPT_TAGS = sorted({*_TABLE["text"], *(key for condition in CONDITIONS.values() for key in condition.keys)})
_GONE, _CLOSED = ([tag_rules.Rule.parse(row) for row in _TABLE[name]] for name in ("gone", "closed"))
_WITHHELD = _section("withheld")
_SEEN_FROM_OUTSIDE = set(_TABLE["seen_from_outside"].split())
_PREDICATES = {key: term(tag_rules.predicate_of(key)) for key in KEPT_TAGS}
_BY_TAG: dict[tuple[str, str], list[int]] = defaultdict(list)
for _number, _rule in enumerate(RULES):
    for _value in _rule.test.tests[0][1] or "*":
        _BY_TAG[_rule.test.keys[0], _value].append(_number)
_LEADING_KEYS = {key for key, _ in _BY_TAG}
# Every object of interest has one of these. A building counts only with a wikidata tag, which is far rarer.
KEYS = sorted(_LEADING_KEYS - {"building"} | {"wikidata", "boundary"})


def rules_for(tags: Tags) -> list[Rule]:
    """The rows that an object meets, in the table's order, less those that offer what cannot be used."""
    rules = _met(tags)
    if not rules or _fits_any(_GONE, tags):
        return []
    withheld = {
        name for rule in _WITHHELD if rule.test.tests[0][0] in tags and rule.test.fits(tags) for name in rule.classes
    }
    # disused:amenity=pharmacy outweighs a healthcare=pharmacy left behind, but not the café that is there now.
    former = {match[1]: value for key, value in tags.items() if ":" in key and (match := _FORMER.fullmatch(key))}
    ceased = _met({key: value for key, value in former.items() if key not in tags}) if former else []
    withheld.update(name for rule in ceased if rule.section == "complete" for name in rule.classes)
    is_vacant = bool(ceased) and all(rule.section == "besides" and rule.test.keys[0] != "shop" for rule in rules)
    if is_vacant or _fits_any(_CLOSED, tags):
        withheld.update(name for rule in rules for name in rule.classes if name not in _SEEN_FROM_OUTSIDE)
    return [rule for rule in rules if withheld.isdisjoint(rule.classes)]


def _fits_any(rules: list[tag_rules.Rule], tags: Tags) -> bool:
    """A row begins with a tag that must be there."""
    return any(rule.fits(tags) for rule in rules if rule.tests[0][0] in tags)


def _met(tags: Tags) -> list[Rule]:
    tried = {
        number
        for key in _LEADING_KEYS.intersection(tags)
        for value in (*tag_rules.values_of(key, tags[key]), "*")
        for number in _BY_TAG.get((key, value), ())
    }
    return [RULES[number] for number in sorted(tried) if RULES[number].test.fits(tags)]


def admin_level(tags: Tags) -> int | None:
    level = tags.get("admin_level", "")
    is_area = tags.get("boundary") == "administrative" and "name" in tags
    return int(level) if is_area and re.fullmatch(r"[2-9]|1[01]", level) else None


def admin_classes(tags: Tags, level: int, country_code: str | None) -> tuple[str, ...]:
    if level == 2:
        return "dbo:Country", "gs:SurveyedArea"
    is_state = level == STATE_LEVEL or "ISO3166-2" in tags
    is_municipal = level == _TABLE["municipal_levels"].get(country_code, USUAL_MUNICIPAL_LEVEL)
    classes = ["dbo:AdministrativeRegion"] * is_state + ["gs:Municipality"] * is_municipal
    return *(classes or ["gs:Subdivision"]), "gs:SurveyedArea"


def facts_of(tags: Tags) -> Facts:
    facts = _names(tags)
    stand_ins = {key: tags[other] for key, other in _STAND_INS if other in tags}
    for key, value in (stand_ins | dict(tags)).items():
        if key in _PREDICATES:
            items = [item.replace("_", " ") for item in _items(value)] if key == "cuisine" else [value]
            facts[_PREDICATES[key]] = [text(item) for item in items]
    if match := _METRES.fullmatch(tags.get("ele", "")):
        facts[term("dbo:elevation")] = [typed(float(match[1]), "xsd:double")]
    if re.fullmatch(r"[1-9][0-9]{0,9}", tags.get("population", "")):
        facts[term("dbo:populationTotal")] = [typed(tags["population"], "xsd:integer")]
    if level := admin_level(tags):
        facts[term("gs:adminLevel")] = [typed(level, "xsd:integer")]
    links = [f"<{WIKIDATA}{tags['wikidata']}>"] if re.fullmatch(r"Q[0-9]+", tags.get("wikidata", "")) else []
    # A link to a section is to an article about something else.
    if article := re.fullmatch(r"([a-z]{2,3}):\s*([^#/][^#]*)", tags.get("wikipedia", "")):
        links.append(resource(article[2].strip(), article[1]))
    return facts | {SAME_AS: links}


def _names(tags: Tags) -> Facts:
    """The label is the name on the sign; every other name is an alias, in its language."""
    name = tags.get("name") or tags.get("name:en") or tags.get("brand")
    aliases = []
    for key, value in tags.items():
        if "name" in key and (match := _NAME_KEY.fullmatch(key)):
            language = (match["language"] or "").lower()
            names = _items(value) if key != "name" or ";" in value else []
            aliases += [
                text(other, language) if language else text(other) for other in names if language or other != name
            ]
    return {LABEL: [text(name)] if name else [], ALIAS: sorted(set(aliases))}


def _items(value: str) -> list[str]:
    return list(dict.fromkeys(item.strip() for item in value.split(";") if item.strip()))
