"""What signs say of the country: script, language, web address, phone number and brand, by ``sign_data``."""

import csv
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.names import name_key
from geosdk.locate.evidence import CountryEvidence
from geosdk.locate.signs.ocr import Lettering
from geosdk.results import VisualClue

FOLDER = Path(__file__).parents[1] / "sign_data"
# Shorter words belong to too many languages, and are what a misreading looks like.
MIN_LETTERS = 4
HINT_KINDS = ("script", "letters", "language", "word", "english", "domain", "phone", "brand", "region")
# A bare "name.de" must fill its line, or "St.No" and the end of a sentence would count.
DOMAIN = re.compile(
    r"(?:(?:www\.?|@|//)[a-z\d.-]{3,}|^[a-z\d-]{4,}|[a-z\d]\.(?:com?|org|net|gov|edu|ac))\.([a-z]{2})(?![a-z\d.])"
)
PHONE = re.compile(r"(?:\+|(?<![\d-])(?<!\d )00)\s?\(?([1-9][\d ().-]{8,})")
# One character of a script is what the reader makes of a window frame.
MIN_OF_A_SCRIPT = 2


@dataclass(frozen=True)
class Speaks:
    """A language, a script or a brand, and the countries that it speaks for."""

    name: str
    countries: frozenset[str]


@dataclass(frozen=True)
class SignTables:
    """Words, brands and names are held as name keys."""

    words: dict[str, list[Speaks]]
    brands: dict[str, Speaks]
    letters: dict[str, frozenset[str]]
    scripts: dict[str, Speaks]
    borrowers: frozenset[str]
    greetings: frozenset[str]
    everyday: frozenset[str]
    worldwide_domains: frozenset[str]


@cache
def sign_tables() -> SignTables:
    wording = tomllib.loads((FOLDER / "wording.toml").read_text(encoding="utf-8"))
    words: dict[str, list[Speaks]] = {}
    for row in _rows("languages.csv"):
        language = Speaks(row["language"], _set(row["countries"]))
        for key in {name_key(word) for word in row["words"].split("|") if is_latin(word)}:
            if len(key) >= MIN_LETTERS:
                words.setdefault(key, []).append(language)
    brands = {name_key(row["brand"]): Speaks(row["brand"], _set(row["countries"])) for row in _rows("brands.csv")}
    everyday = {name_key(name) for name in wording["everyday"].replace("\n", "|").split("|")}
    return SignTables(
        words,
        brands,
        {letter: _set(codes) for letters, codes in wording["letters"].items() for letter in letters},
        {script: Speaks(it["name"], _set(it["countries"])) for script, it in wording["scripts"].items()},
        _set(wording["borrowers"]),
        _set(wording["greetings"]),
        frozenset(everyday | words.keys() | brands.keys()),
        _set(wording["worldwide_domains"]),
    )


def is_latin(text: str) -> bool:
    return all(letter < "\u0370" or "\u1e00" <= letter < "\u1f00" for letter in text if letter.isalpha())


def phrases(key: str, longest: int = 5) -> Iterator[str]:
    """Every run of words of a name key, the longest first."""
    words = key.split()
    for length in range(min(longest, len(words)), 0, -1):
        yield from (" ".join(words[start : start + length]) for start in range(len(words) - length + 1))


def _rows(name: str) -> list[dict[str, str]]:
    with (FOLDER / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(line for line in file if not line.startswith("#")))


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


class SignHints:
    def __init__(self, knowledge: KnowledgeBase) -> None:
        self._knowledge = knowledge

    def of(self, letterings: Sequence[Lettering]) -> list[CountryEvidence]:
        """At most one hint of a kind, from the tallest line that gives one: a street's signs repeat each other."""
        signs = [lettering for lettering in letterings if lettering.text and not lettering.is_overlay]
        hints: dict[str, CountryEvidence] = {}
        for hint in (*_language(signs), *(hint for sign in signs for hint in self._of_line(sign))):
            held = hints.setdefault(hint.kind, hint)
            if hint.countries < held.countries:
                hints[hint.kind] = hint
        return list(hints.values())

    def _of_line(self, sign: Lettering) -> Iterator[CountryEvidence]:
        tables, text = sign_tables(), sign.text.lower()
        scripts = Counter(tables.scripts.get(unicodedata.name(letter, "?").split()[0]) for letter in set(text))
        for script, count in scripts.items():
            if script and count >= MIN_OF_A_SCRIPT:
                yield hint_of("script", script.countries, sign, f"is in {script.name} script")
        if (domain := DOMAIN.search(text)) and domain[1] not in tables.worldwide_domains:
            if countries := self._domains.get(f".{domain[1]}"):
                yield hint_of("domain", countries, sign, f"is a web address in .{domain[1]}")
        elif phone := PHONE.search(text):
            digits = re.sub(r"\D", "", phone[1])
            for code in (f"+{digits[:length]}" for length in (3, 2, 1) if len(digits) >= 9):
                if code in self._calling_codes:
                    yield hint_of("phone", self._calling_codes[code], sign, f"has the calling code {code}")
                    break
        if is_latin(text) and len(key := name_key(text)) >= MIN_LETTERS:
            for letter in filter(tables.letters.__contains__, text):
                yield hint_of("letters", tables.letters[letter], sign, f"has the letter {letter}")
            for brand in (tables.brands.get(phrase) for phrase in phrases(key) if len(phrase) >= MIN_LETTERS):
                if brand:
                    yield hint_of("brand", brand.countries, sign, f"names the brand {brand.name}")

    @cached_property
    def _domains(self) -> dict[str, set[str]]:
        return self._countries_by("dbo:topLevelDomain")

    @cached_property
    def _calling_codes(self) -> dict[str, set[str]]:
        return self._countries_by("gs:callingCode")

    def _countries_by(self, predicate: str) -> dict[str, set[str]]:
        countries: dict[str, set[str]] = {}
        for row in self._knowledge.store.select(f"SELECT ?code ?o {{ ?s gs:countryCode ?code; {predicate} ?o }}"):
            countries.setdefault(row["o"], set()).add(row["code"])
        return countries


def hint_of(kind: str, countries: Iterable[str], sign: Lettering, says: str) -> CountryEvidence:
    return CountryEvidence(kind, frozenset(countries), sign_clue(sign, says))


def sign_clue(sign: Lettering, says: str) -> VisualClue:
    box, snippet = sign.view.on_photo(sign.box), f"“{sign.text}” {says}."
    return VisualClue(kind="sign", label=sign.text, view=sign.view.number, box=box, snippet=snippet, weight=0)


def _language(signs: Sequence[Lettering]) -> Iterator[CountryEvidence]:
    """The languages with the most words. English is written everywhere, so it counts only where it is alone."""
    words = sign_tables().words
    seen = {phrase: sign for sign in signs[::-1] if is_latin(sign.text) for phrase in phrases(name_key(sign.text))}
    known = {word: words[word] for word in seen if word in words}
    foreign = {word: its for word, its in known.items() if all(language.name != "English" for language in its)}
    counts: Counter[Speaks] = Counter(language for its in (foreign or known).values() for language in its)
    if not counts:
        return
    best = sorted((count for count in counts if counts[count] == max(counts.values())), key=lambda it: it.name)
    if not foreign:
        best = [language for language in counts if language.name == "English"]
    word = next(word for word, its in (foreign or known).items() if best[0] in its)
    kind = "english" if not foreign else "language" if counts[best[0]] > 1 else "word"
    countries = [code for language in best for code in language.countries]
    yield hint_of(kind, countries, seen[word], f"reads as {' or '.join(language.name for language in best[:3])}")
