"""What a question can require of a place. A test has three outcomes, as a place may not be tagged either way."""

import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.names import name_key
from geosdk.knowledge.opening_hours import read_hours
from geosdk.reason.vocabulary.tag_rules import Rule, Tags

Test = Callable[[Thing, Tags], bool | None]
TABLE = tomllib.loads((Path(__file__).parent / "catalogue" / "conditions.toml").read_text(encoding="utf-8"))
_BRAND_KEYS = ("brand", "brand:en", "operator", "alt_name")
LAST_LATIN = "\u02ff"
# Fewer consonants than this are shared by unrelated names.
MIN_CONSONANTS = 4
_SOUNDS = str.maketrans("eiouycqwzl", "aaaaakkvsr")
_DOUBLED = re.compile(r"([a-z])\1+")
# The word for a cathedral, as name keys spell it. A Russian "sobor" may be any great church, and is called one too.
_CATHEDRAL = re.compile(
    r"[ck]at+h?[ei]dr|tuomiokirkko|domk[iy]r[kc]|toomkirik|szekesegyhaz|\b(?:duomo|sobor)\b|"
    r"(?<!king)(?<!wis)(?<!free)dom$|^dom (?:saint|sankt|zu)\b"
)


@dataclass(frozen=True, eq=False)
class Condition:
    """``test`` is given a thing and its tags of ``keys``, and gives True, False, or None for unknown.

    ``narrows`` words a kind with it (``"{} with wifi"``); ``affirmed`` and ``denied`` follow a place's name.
    If ``is_open_ended``, a place that fails is passed over but never said not to have it: a menu is not a cuisine tag.
    ``detail`` gives a further sentence on a place that passes, such as until when it is open.
    """

    name: str
    keys: tuple[str, ...]
    test: Test
    narrows: str
    affirmed: str
    denied: str
    is_open_ended: bool = False
    relation: str | None = None
    detail: Callable[[Thing, Tags], str] | None = None

    @property
    def is_need(self) -> bool:
        """Whether a person cannot do without it: a diet, or access with a wheelchair."""
        return any(key == "wheelchair" or key.startswith("diet:") for key in self.keys)

    def negated(self) -> "Condition":
        def test(thing: Thing, tags: Tags) -> bool | None:
            return None if (verdict := self.test(thing, tags)) is None else not verdict

        narrows = f"{{}} that {self.denied}"
        return replace(
            self, name=f"not_{self.name}", test=test, narrows=narrows, affirmed=self.denied, denied=self.affirmed
        )


def listed_words(text: str) -> list[str]:
    """The entries of a list in a data file."""
    return [" ".join(word.split()) for word in text.split(",") if word.strip()]


def brand_condition(brand: str, *other_spellings: str) -> Condition:
    """A chain's shops are tagged with the brand, or only named after it ("Lidl Kamppi"), maybe in another script."""
    wanted, spellings = chain_key(brand), set(map(chain_key, (brand, *other_spellings)))
    short = chain_key(re.sub(r" (?:Coffee|Bank|Hotels?|Pizza)$", "", brand))  # "Costa"

    def test(thing: Thing, tags: Tags) -> bool:
        # Among the other names of a shop are those of the shops that were there before it.
        keys = _BRAND_KEYS if is_other_script(thing.name or "") else _BRAND_KEYS[:-1]
        for name in (*";".join(tags.get(key, "") for key in keys).split(";"), thing.name or ""):
            if chain_key(name) == short:
                return True
            words = name_key(name).split()
            runs = [
                chain_key("".join(words[start:end])) for start in (0, 1) for end in range(start + 1, len(words) + 1)
            ]
            if spellings.intersection(runs) or (
                is_other_script(name) and any(_sounds_like(run, wanted) for run in runs)
            ):
                return True
        return False

    escaped = brand.replace("{", "{{").replace("}", "}}")
    return Condition(f"brand:{brand}", _BRAND_KEYS, test, f"{escaped} {{}}", f"is a {brand}", f"is no {brand}")


def chain_key(name: str) -> str:
    """The form in which chains are compared: "Caffè Nero's" and "cafe nero" are one."""
    return _DOUBLED.sub(r"\1", name_key(name).replace(" ", "")).removesuffix("s")


def is_other_script(name: str) -> bool:
    return any(letter.isalpha() and letter > LAST_LATIN and not "\u1e00" <= letter <= "\u1eff" for letter in name)


def _sounds_like(transliterated: str, english: str) -> bool:
    """Scripts differ on the vowels of a foreign name, and on some consonants: "Starbaks", "Makudonarudo"."""
    first, second = (
        _DOUBLED.sub(r"\1", key.replace("ph", "f").translate(_SOUNDS)) for key in (transliterated, english)
    )
    consonants = first.replace("a", "")
    is_long = len(consonants) >= MIN_CONSONANTS
    return (is_long and consonants == second.replace("a", "")) or (first == second and len(first) > MIN_CONSONANTS)


def _by_rules(name: str, yes: Sequence[str], no: Sequence[str], *wording: str, **others: Any) -> Condition:
    passing, failing = [Rule.parse(row) for row in yes], [Rule.parse(row) for row in no]

    def test(thing: Thing, tags: Tags) -> bool | None:
        if any(rule.fits(tags) for rule in passing):
            return True
        return False if any(rule.fits(tags) for rule in failing) else None

    keys = tuple(dict.fromkeys(key for rule in (*passing, *failing) for key in rule.keys))
    narrows, affirmed, denied = wording
    return Condition(name, keys, test, narrows, affirmed, denied, **others)


def _is_always_open(thing: Thing, tags: Tags) -> bool | None:
    schedule = read_hours(tags.get("opening_hours", ""))
    return schedule.is_always_open() if schedule else None


def _is_cathedral(thing: Thing, tags: Tags) -> bool:
    key = name_key(thing.name or "")
    return thing.is_a("gs:Cathedral") or bool(_CATHEDRAL.search(key))


def _of_row(name: str, row: dict[str, Any]) -> Condition:
    wording = row["narrows"], row["is"], row["is_not"]
    if name == "all_hours":
        return Condition(name, ("opening_hours",), _is_always_open, *wording)
    return _by_rules(name, row["yes"], row["no"], *wording, relation=row.get("relation"))


def _by_value(name: str, key: str, values: Sequence[str], label: str, affirmed: str) -> Condition:
    denied = "is not mapped as one that " + affirmed
    rules = [f"{key}={'|'.join(values)}"], [f"{key}=*"]
    return _by_rules(name, *rules, f"{label} {{}}", affirmed, denied, is_open_ended=True)


def _foods(rows: dict[str, str], served: str) -> dict[str, tuple[Condition, list[str]]]:
    foods = {}
    for name, row in rows.items():
        said, _, values = row.partition("=")
        words = listed_words(said)
        foods[name] = _by_value(name, "cuisine", [name, *values.split()], words[0], served.format(words[0])), words
    return foods


def _plain(name: str) -> dict[str, str]:
    return {word.lower().replace(" ", "_"): word for word in listed_words(TABLE["plain"][name])}


def _faiths(key: str) -> dict[str, tuple[Condition, list[str]]]:
    within = {
        "catholic": ["roman_catholic", "greek_catholic"],
        "orthodox": ["greek_orthodox", "russian_orthodox", "serbian_orthodox", "romanian_orthodox"],
        "protestant": ["anglican", "baptist", "evangelical", "lutheran", "methodist", "presbyterian", "reformed"],
    }
    return {
        name: (_by_value(name, key, [name, *within.get(name, ())], word, f"is {word}"), [word])
        for name, word in _plain(f"{key}s").items()
    }


# Each with the words that state it.
DISHES = _foods(TABLE["dishes"], "serves {}")
CUISINES = _foods(TABLE["cuisines"] | _plain("cuisines"), "serves {} food")
FAITHS = _faiths("denomination") | _faiths("religion")
EMBASSIES = {
    f"of_{code}": (_by_value(f"of_{code}", "country", [code], words[0], f"is {words[0]}"), words)
    for code, row in TABLE["embassies"].items()
    if (words := listed_words(row))
}
CONDITIONS = {name: _of_row(name, row) for name, row in TABLE["conditions"].items()} | {
    name: condition for name, (condition, _) in (DISHES | CUISINES | FAITHS | EMBASSIES).items()
}
CONDITIONS["cathedral"] = Condition(
    "cathedral", (), _is_cathedral, "cathedral", "is a cathedral", "is not mapped as a cathedral", is_open_ended=True
)


def condition_named(name: str) -> Condition:
    """The condition whose ``name`` this is."""
    if name.startswith("brand:"):
        return brand_condition(name.removeprefix("brand:"))
    return condition_named(name.removeprefix("not_")).negated() if name.startswith("not_") else CONDITIONS[name]
