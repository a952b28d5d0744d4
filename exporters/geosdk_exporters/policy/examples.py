"""Expanding templates into masked questions with their programs."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from geosdk.reason.linking.mentions import MARK, find_constants, masked
from geosdk.reason.operators import OPERATORS
from geosdk.reason.program.syntax import (
    MAX_MENTIONS,
    MAX_STEPS,
    RELATION_SORTS,
    Call,
    Symbol,
    fixed_symbols,
    labelled_symbols,
    mention_symbol,
    result_symbol,
)
from geosdk.reason.program.values import Sort
from geosdk.reason.vocabulary import KINDS, RELATIONS
from geosdk_exporters.policy.templates import Template, Tree, leaves, substitute

# The share of the examples that each file gives; a file that is not named gets DEFAULT_SHARE.
FILE_SHARES = {
    "practical": 0.16,
    "spatial": 0.18,
    "climate-time": 0.08,
    "world": 0.13,
    "declined": 0.13,
    "imported": 0.015,
    "contrasts": 0.06,
    "street": 0.07,
    "onlooker": 0.2,
    "everyday": 0.2,
}
DEFAULT_SHARE = 0.12
PLACES = [
    "country",
    "state",
    "city",
    "river",
    "lake",
    "sea",
    "range",
    "desert",
    "island",
    "mountain",
    "airport",
    "landmark",
]
CONSTANTS = {
    "month": ("month", Sort.MONTH),
    "season": ("season", Sort.MONTH),
    "ordinal": ("ordinal", Sort.ORDINAL),
    "Property": ("property", Sort.THINGS_RELATION),
    "Detail": ("property", Sort.TEXT_RELATION),
    "Feature": ("property", Sort.TRUTH_RELATION),
    "Quantity": ("quantity", Sort.NUMBER_RELATION),
    "Kind": ("kind", Sort.CLASS),
    "metres": ("length", Sort.NUMBER),
    "degrees": ("temperature", Sort.NUMBER),
    **{name: (name, Sort.NUMBER) for name in ("distance", "area", "hours", "number", "year")},
}
# Masks that the linker gives for the same slot: "Spanish" is a nationality, and "UK" a country.
OTHER_MASKS = {
    "language": ["nationality"] * 2,
    "nationality": ["nationality", "country"],
    "distance": ["distance", "length"],
    "length": ["length", "length", "number"],
    "number": ["number"] * 6 + ["year"],
}
PLACE_MIX = {
    "here": 0.36,
    "city": 0.27,
    "country": 0.22,
    "state": 0.04,
    "landmark": 0.08,
    "Island": 0.02,
    "Mountain": 0.01,
}
PREPOSITIONS = {"in": ["in"], "from": ["from"], "to": ["to"], "near": ["near", "around", "close to", "next to"]}
PHRASE_SHARES = (0.4, 0.25, 0.0)  # how often a slot gets a noun phrase rather than a name, by depth
SIMPLE_PHRASE_SHARE = 0.65
WRONG_TYPE_SHARE = 0.05
OWN_LABEL_SHARE = 0.06
SMALL_TALK_SHARES = (0.2, 0.1)
TYPO_SHARE = 0.15
_SLOT = re.compile(r"\{(?:(\w+):)?([A-Za-z]+)(\d?)\}")
_SYMBOLS: dict[str, list[Symbol]] = defaultdict(list)
for _symbol in (*fixed_symbols(), *labelled_symbols()):
    _SYMBOLS[_symbol.name].append(_symbol)


class IllTypedError(ValueError):
    """A program does not fit the operator table, or is too long for the policy."""


@dataclass(frozen=True)
class Example:
    text: str
    mention_sorts: tuple[Sort, ...]
    program: tuple[Call, ...]


class Expander:
    """Draws examples. A mention stands in the text as ``\\0N\\0`` until the question is complete."""

    def __init__(self, questions: Iterable[Template], phrases: Iterable[Template], seed: int) -> None:
        self._random = random.Random(seed)
        self._questions = list(questions)
        self._phrases: dict[str | None, list[Template]] = defaultdict(list)
        for phrase in phrases:
            self._phrases[phrase.kind].append(phrase)
        # A line with alternatives stands for several questions, so it is drawn more often.
        weights = [(1 + template.text.count("|")) ** 0.4 for template in self._questions]
        totals: dict[str, float] = defaultdict(float)
        for template, weight in zip(self._questions, weights, strict=True):
            totals[template.file] += weight
        shares = (FILE_SHARES.get(it.file, DEFAULT_SHARE) / totals[it.file] for it in self._questions)
        self._cumulative = list(accumulate(weight * share for weight, share in zip(weights, shares, strict=True)))
        self._mentions: list[tuple[str, Sort]] = []

    def draw(self, count: int) -> list[Example]:
        examples: list[Example] = []
        while len(examples) < count:
            try:
                examples.append(self.expand(self._template()))
            except IllTypedError:
                continue
        return examples

    def expand(self, template: Template) -> Example:
        self._mentions = []
        text, program = self._own_label(*self._fill(template, depth=0))
        before, after = (
            self._fill(self._random.choice(self._phrases[kind]), depth=2)[0] if self._chance(share) else ""
            for kind, share in zip(("before", "after"), SMALL_TALK_SHARES, strict=True)
        )
        pieces = f"{before} {text} {after}".split("\0")
        words, sorts, places = [], list[Sort](), {}
        for index, piece in enumerate(pieces):
            if index % 2:
                mask, sort = self._mentions[int(piece)]
                places[f"@{piece}"] = mention_symbol(sort, len(sorts))
                words.append(f"{MARK} {mask}")
                sorts.append(sort)
            else:
                constants = find_constants(piece)
                for constant in constants:  # a season that is spelled out is a mention all the same
                    places.setdefault(constant.value.name, mention_symbol(constant.sort, len(sorts)))
                    sorts.append(constant.sort)
                words.append(masked(piece, constants))
        if len(sorts) > MAX_MENTIONS:
            raise IllTypedError("too many mentions")
        return Example(self._roughen(" ".join(" ".join(words).split())), tuple(sorts), flatten(program, places))

    def _template(self) -> Template:
        return self._random.choices(self._questions, cum_weights=self._cumulative)[0]

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _fill(self, template: Template, depth: int) -> tuple[str, Tree]:
        values: dict[str, Tree] = {}

        def fill_slot(slot: re.Match[str]) -> str:
            preposition, kind, number = slot.groups()
            text, value = self._placed(preposition, depth) if preposition else self._slot(kind, depth)
            values.setdefault("$class" if kind == "classes" else f"${kind.lower()}{number}", value)
            return text

        chosen = re.sub(r"\(([^()]*\|[^()]*)\)", lambda group: self._random.choice(group[1].split("|")), template.text)
        return _SLOT.sub(fill_slot, chosen), substitute(template.program, values)

    def _placed(self, preposition: str, depth: int) -> tuple[str, Tree]:
        if self._chance(0.55):
            return "" if self._chance(0.12) else self._fill(self._random.choice(self._phrases[preposition]), 2)[
                0
            ], "here"
        text, value = self._slot(self._place_kind(named=True), depth)
        return f"{self._random.choice(PREPOSITIONS[preposition])} {text}", value

    def _place_kind(self, *, named: bool) -> str:
        kinds = [kind for kind in PLACE_MIX if not (named and kind == "here")]
        return self._random.choices(kinds, [PLACE_MIX[kind] for kind in kinds])[0]

    def _slot(self, kind: str, depth: int) -> tuple[str, Tree]:
        if kind in CONSTANTS:
            return self._mention(*CONSTANTS[kind])
        if kind in ("class", "classes"):
            local = self._random.choice([it for it in KINDS.values() if it.reach_km or it.link == "dbo:city"])
            return self._random.choice(local.labels)[kind == "classes"], local.name
        if kind == "place" and (kind := self._place_kind(named=False)) == "here":
            return self._fill(self._random.choice(self._phrases["place"]), depth + 1)
        if kind.islower() and self._chance(PHRASE_SHARES[depth]):
            phrases = self._phrases[kind]
            if self._chance(SIMPLE_PHRASE_SHARE):
                simplest = {phrase.program: None for phrase in phrases}
                favoured = list(simplest)[: 2 if kind == "city" else 1]
                phrases = [phrase for phrase in phrases if phrase.program in favoured]
            return self._fill(self._random.choice(phrases), depth + 1)
        return self._name(kind)

    def _name(self, kind: str) -> tuple[str, Tree]:
        mask = self._random.choice(PLACES + ["city"] * 6 + ["country"] * 4) if kind == "Place" else kind.lower()
        if self._chance(WRONG_TYPE_SHARE):
            mask = self._random.choice([*PLACES, "name", "name", "name", "name"])
        text, value = self._mention(mask, Sort.THINGS)
        return f"the {text}" if mask in ("landmark", "country") and self._chance(0.1) else text, value

    def _mention(self, mask: str, sort: Sort) -> tuple[str, Tree]:
        self._mentions.append((self._random.choice([mask, *OTHER_MASKS.get(mask, [])]), sort))
        return f"\0{len(self._mentions) - 1}\0", f"@{len(self._mentions) - 1}"

    def _own_label(self, text: str, program: Tree) -> tuple[str, Tree]:
        """Now and then, mask a relation or a class as the linker does one that only a user's snapshot has."""
        name = self._random.choice(leaves(program))
        if leaves(program).count(name) > 1 or not self._chance(OWN_LABEL_SHARE * len(leaves(program))):
            return text, program
        if name in RELATIONS:
            relation = RELATIONS[name]
            labels = relation.labels
            mask, sort = ("quantity" if relation.range == "number" else "property", RELATION_SORTS[relation.range])
        elif name in KINDS and not KINDS[name].link:
            labels, mask, sort = [label for pair in KINDS[name].labels for label in pair], "kind", Sort.CLASS
        else:
            return text, program
        found = list(re.finditer(rf"\b(?:{'|'.join(sorted(map(re.escape, labels), key=len, reverse=True))})\b", text))
        if len(found) != 1:
            return text, program
        marker, value = self._mention(mask, sort)
        return text[: found[0].start()] + marker + text[found[0].end() :], substitute(program, {name: value})

    def _roughen(self, text: str) -> str:
        """Drop punctuation and make typos, as people do."""
        if self._chance(0.2):
            text = re.sub(r"[?.!]+$", "", text)
        if self._chance(0.08):
            text = re.sub(r"[?.!,']", "", text)
        words = text.split()
        index = self._random.randrange(len(words)) if words else 0
        if self._chance(TYPO_SHARE) and words and len(word := words[index]) > 4 and words[index - 1] != MARK:
            cut = self._random.randrange(1, len(word) - 2)
            slip = self._random.choice([word[cut + 1] + word[cut], word[cut], word[cut] + word[cut : cut + 2]])
            words[index] = word[:cut] + slip + word[cut + 2 :]
        return " ".join(words)


def flatten(tree: Tree, mentions: dict[str, Symbol]) -> tuple[Call, ...]:
    """The steps of a program, innermost first; a step that stands twice is run once."""
    calls: list[Call] = []

    def symbol_of(part: Tree, accepted: Sort) -> Symbol:
        if isinstance(part, str):
            options: Sequence[Symbol] = [mentions[part]] if part in mentions else _SYMBOLS.get(part, [])
        else:
            operator = OPERATORS.get(str(part[0]))
            if operator is None or len(operator.takes) != len(part) - 1:
                raise IllTypedError(f"{part} is no step of the operator table")
            head = symbol_of(part[0], Sort.OPERATOR | Sort.DECLINE)
            call = Call((head, *map(symbol_of, part[1:], operator.takes)))
            if len(set(call.symbols)) < len(call.symbols):
                raise IllTypedError(f"{call} takes the same argument twice")
            if call not in calls:
                calls.append(call)
            options = [result_symbol(call.gives, calls.index(call))]
        for symbol in options:
            if symbol.sort & accepted:
                return symbol
        raise IllTypedError(f"{part} is not one of {accepted!r}")

    symbol_of(tree, ~Sort(0))
    if not 0 < len(calls) <= MAX_STEPS:
        raise IllTypedError(f"a program has 1 to {MAX_STEPS} steps")
    return tuple(calls)
