"""Expanding templates into masked questions with their programs."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

from geosdk.reason.linking.mentions import MARK, Mention, earlier_mask
from geosdk.reason.linking.spans import find_spans
from geosdk.reason.operators import Trait, named_with
from geosdk.reason.program.syntax import (
    MAX_MENTIONS,
    RELATION_SORTS,
    mention_symbol,
)
from geosdk.reason.program.values import Sort
from geosdk.reason.vocabulary import KINDS, RELATIONS
from geosdk_exporters.policy.examples import Example, IllTypedError, flatten
from geosdk_exporters.policy.templates import Template, Tree, leaves, steps_in, substitute

# The share of the examples that each file gives; a file that is not named gets DEFAULT_SHARE.
FILE_SHARES = {
    "practical": 0.16,
    "spatial": 0.18,
    "climate-time": 0.08,
    "world": 0.13,
    "declined": 0.16,
    "imported": 0.015,
    "trivia": 0.07,
    "contrasts": 0.06,
    "street": 0.07,
    "onlooker": 0.2,
    "everyday": 0.2,
    "nearby": 0.36,
    "followups": 0.16,
    "guidebook": 0.3,
    "searches": 0.16,
    "hurried": 0.3,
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
    "Condition": ("condition", Sort.CONDITION),
    "day": ("day", Sort.MONTH),
    "time": ("time", Sort.MONTH),
    "volts": ("voltage", Sort.NUMBER),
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
    "county": ["state"] * 30,
    "day": ["day"] * 3 + ["month"],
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
# How often words are added that no step takes, and words that change nothing.
UNTAKEN_SHARE = 0.13
HARMLESS_SHARE = 0.08
# How often a slot becomes "it" or "there", and how often there is an earlier answer that the question is not about.
REFERENCE_SHARE = 0.09
BYSTANDER_SHARE = 0.15
PRONOUNS = {
    "in": ["there", "there", "there", "over there", "in that place"],
    "from": ["from there", "from there", "from it"],
    "to": ["to there", "there", "to it", "to that"],
    "near": ["near there", "near it", "around there", "close to it", "next to that"],
    **{kind: ["it", "it", "it", "that", "that place", f"that {kind}"] for kind in ("city", "country", "place")},
    **{
        kind: ["it", "it", "it", "that", "that one"] for kind in ("landmark", "airport", "mountain", "dish", "festival")
    },
}
EARLIER_PLACES = ["city", "city", "city", "country", "country", "landmark", "landmark", "state", "airport", "mountain"]
BOUND_SHARE = 0.45
ROUGHLY = ["about {}", "about {}", "around {}", "roughly {}", "approximately {}", "{} or so"]
BOUNDS = {
    "more": (
        "at_least",
        ["at least {}", "at least {}", "no less than {}", "no fewer than {}", "{} or more", "a minimum of {}"],
        re.compile(r"at least \0|\0(?: \w+)? (?:or more|at least|minimum|and up|plus)\b"),
    ),
    "less": (
        "at_most",
        ["at most {}", "at most {}", "no more than {}", "up to {}", "{} or less", "{} or fewer", "{} max"],
        re.compile(r"(?:at most|no more than) \0|\0(?: \w+)? or (?:less|fewer)\b"),
    ),
}
_STRICT = {
    "more": re.compile(r"(?<!no )\b(?:more than|over|above) (\0\d+\0)"),
    "less": re.compile(r"(?<!no )\b(?:less than|fewer than|under|below) (\0\d+\0)"),
}
SEARCHES = named_with(Trait.SEARCH)
BEGIN, END = "[[", "]]"
_SAYS_HERE = re.compile(r"\b(?:here|me|my|this|nearby|am i|i am|i'm)\b", re.I)
_LISTING = re.compile(r"\b(?:list|all|every|each|which|what|are|show|name|some|several|few|options?)\b", re.I)
_PRONOUN = re.compile(r"\b(?:it|its|they|their|that|(?<!\bis )(?<!\bare )there)\b", re.I)
_SLOT = re.compile(r"\{(?:(\w+):)?([A-Za-z]+)(\d?)\}")
_LOCAL = [kind for kind in KINDS.values() if kind.reach_km or kind.link == "dbo:city"]
_MASKED = {kind.name for kind in _LOCAL if find_spans(f"the nearest {kind.label}")}
_LOCAL_LABEL = re.compile(rf"\b(?:{'|'.join(label for kind in _LOCAL for pair in kind.labels for label in pair)})\b")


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
        self._earlier = ""
        self._may_refer = False

    def draw(self, count: int) -> list[Example]:
        examples: list[Example] = []
        while len(examples) < count:
            try:
                examples.append(self.expand(self._template()))
            except IllTypedError:
                continue
        return examples

    def expand(self, template: Template) -> Example:
        self._mentions, self._earlier = [], ""
        is_declined = template.program[0] == "decline"
        self._may_refer = "{earlier:" not in template.text and self._chance(REFERENCE_SHARE)
        text, program = self._own_label(*self._fill(template, depth=0))
        self._may_refer = False
        text, program = self._bounded(*self._spotted(text, program))
        # A mask hides the plural, so "cafés near me" must be read as "café near me" is.
        if program[0] == "around" and str(program[1]).startswith(MARK) and not _LISTING.search(text):
            program = ("nearest", *program[1:])
        if not self._earlier and self._chance(BYSTANDER_SHARE) and self._is_self_contained(text, program):
            self._refer("place")
        if not is_declined and BEGIN not in text and self._chance(UNTAKEN_SHARE):
            text = self._with_untaken(text, program)
        elif self._chance(HARMLESS_SHARE):
            before_kind = self._before_kind(text, self._phrase("harmless_adjective")) if self._chance(0.4) else None
            text = before_kind or _with_tail(text, self._phrase("harmless"))
        before, after = (
            self._phrase(kind) if self._chance(share) else ""
            for kind, share in zip(("before", "after"), SMALL_TALK_SHARES, strict=True)
        )
        return self._example(f"{self._earlier} {before} {text} {after}", program, is_tagged=not is_declined)

    def _example(self, text: str, program: Tree, *, is_tagged: bool) -> Example:
        """Number the mentions, and mark those that the program takes, and the words in brackets, as meaning."""
        words, sorts, places, meaning = list[str](), list[Sort](), {}, set()
        taken, is_bracketed = set(leaves(program)), False
        for piece in re.sub(r"\0\d+\0|\[\[|\]\]", r" \g<0> ", self._roughen(text)).split():
            first = len(words)
            if piece in (BEGIN, END):
                is_bracketed = piece == BEGIN
            elif piece.startswith("\0"):
                mask, sort = self._mentions[int(piece[1:-1])]
                places[name := f"@{piece[1:-1]}"] = mention_symbol(sort, len(sorts))
                words += [MARK, *mask.split()]
                sorts.append(sort)
                meaning |= {first} if name in taken else set()
            else:
                words.append(piece)
            meaning |= set(range(first, len(words))) if is_bracketed else set()
        if len(sorts) > MAX_MENTIONS or not words:
            raise IllTypedError("too many mentions, or no words")
        return Example(
            " ".join(words), tuple(sorts), flatten(program, places), frozenset(meaning) if is_tagged else None
        )

    def _spotted(self, text: str, program: Tree = "none") -> tuple[str, Tree]:
        """Mask what the linker would find in the words that a line spells out, and let the program point at it."""
        found: list[tuple[Mention, Tree]] = []
        text = text.replace(MARK, " ")
        # A slot stands in as a word that means nothing. Small talk is never the whole question.
        plain = re.sub(r"\0\d+\0", lambda slot: "q" * len(slot[0]), text).replace(BEGIN, "  ").replace(END, "  ")
        for span in reversed(find_spans(plain + " qq" * (program == "none"))):
            if re.search(r"[\0\[\]]", text[span.start : span.end]):
                continue
            marker, mention = self._mention(span.mask, span.sort, is_exact=True)
            if text.count(BEGIN, 0, span.start) == text.count(END, 0, span.start):
                found.append((span, mention))
            text = text[: span.start] + marker + text[span.end :]
        return text, program if program == "none" else _pointing(program, found)

    def _bounded(self, text: str, program: Tree) -> tuple[str, Tree]:
        """Now and then, say "at least", "at most" or "about" for "over" or "under". Any of them sets the comparison."""
        comparisons = [leaf for leaf in leaves(program) if leaf in BOUNDS]
        if len(comparisons) != 1:
            return text, program
        strict, (inclusive, wordings, said) = comparisons[0], BOUNDS[comparisons[0]]
        if (stated := _STRICT[strict].search(text)) and self._chance(BOUND_SHARE):
            is_rough = self._chance(1 / 3)
            wording = self._random.choice(ROUGHLY if is_rough else wordings).format(stated[1])
            text = text[: stated.start()] + wording + text[stated.end() :]
            return text, substitute(program, {strict: "about" if is_rough else inclusive})
        return text, substitute(program, {strict: inclusive}) if said.search(text) else program

    def _phrase(self, kind: str) -> str:
        return self._spotted(self._fill(self._random.choice(self._phrases[kind]), depth=2)[0])[0]

    def _with_untaken(self, text: str, program: Tree) -> str:
        """Add words that change the question into one that no program answers."""
        known, is_search = len(self._mentions), bool(steps_in(program) & SEARCHES)
        labels = [label for name in leaves(program) if name in RELATIONS for label in RELATIONS[name].labels]
        label = next((match for it in labels if (match := re.search(rf"(?<=the ){re.escape(it)}\b", text))), None)
        if is_search and self._chance(0.4):
            text = self._before_kind(text, f"{BEGIN}{self._phrase('untaken_adjective')}{END}") or text
        elif label and self._chance(0.4):
            text = f"{text[: label.start()]}{BEGIN}{self._phrase('untaken_prefix')}{END} {text[label.start() :]}"
        else:
            text = _with_tail(text, f"{BEGIN}{self._phrase('untaken_place' if is_search else 'untaken_fact')}{END}")
        # A step might have taken these after all.
        takeable = Sort.CONDITION | (Sort.MONTH if is_search or {"now", "all_year"} & {*leaves(program)} else Sort(0))
        if any(sort in takeable or mask == "distance" for mask, sort in self._mentions[known:]):
            raise IllTypedError("the added words are of the language")
        return text

    def _before_kind(self, text: str, adjective: str) -> str | None:
        kinds = (match for match in re.finditer(r"\0(\d+)\0", text) if self._mentions[int(match[1])][0] == "kind")
        match = next(kinds, None) or _LOCAL_LABEL.search(text)
        return match and f"{text[: match.start()]}{adjective} {text[match.start() :]}"

    def _refer(self, kind: str) -> Tree:
        """What the answer before was about."""
        mask = kind if kind != "place" else self._random.choice(EARLIER_PLACES)
        self._earlier, value = self._mention(earlier_mask(mask), Sort.THINGS)
        self._may_refer = False
        return value

    def _is_self_contained(self, text: str, program: Tree) -> bool:
        """Whether the question would mean the same after an answer about another place."""
        if "here" not in leaves(program):
            return not (program[0] == "decline" and _PRONOUN.search(text))
        return not _PRONOUN.search(text) and bool(_SAYS_HERE.search(text) or steps_in(program) & SEARCHES)

    def _template(self) -> Template:
        return self._random.choices(self._questions, cum_weights=self._cumulative)[0]

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _fill(self, template: Template, depth: int) -> tuple[str, Tree]:
        values: dict[str, Tree] = {}

        def fill_slot(slot: re.Match[str]) -> str:
            preposition, kind, number = slot.groups()
            if preposition == "earlier":
                values["$earlier"] = self._refer(kind)
                return ""
            if self._may_refer and (preposition or kind) in PRONOUNS:
                text, value = self._random.choice(PRONOUNS[preposition or kind]), self._refer(kind)
            else:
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
            local = self._random.choice(_LOCAL)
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

    def _mention(self, mask: str, sort: Sort, *, is_exact: bool = False) -> tuple[str, Tree]:
        self._mentions.append((mask if is_exact else self._random.choice([mask, *OTHER_MASKS.get(mask, [])]), sort))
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
        if self._chance(TYPO_SHARE) and words and len(word := words[index]) > 4 and word.isalpha():
            cut = self._random.randrange(1, len(word) - 2)
            slip = self._random.choice([word[cut + 1] + word[cut], word[cut], word[cut] + word[cut : cut + 2]])
            words[index] = word[:cut] + slip + word[cut + 2 :]
        return " ".join(words)


def _with_tail(text: str, tail: str) -> str:
    body = text.rstrip("?!. ")
    return f"{body} {tail}{text[len(body) :]}"


def _pointing(program: Tree, found: Sequence[tuple[Mention, Tree]]) -> Tree:
    """The program, with each word that was masked in its question replaced by that mention."""
    if program[0] == "decline":
        return program
    for span, mention in found:
        if span.sort == Sort.CONDITION:
            program = _meeting(program, span.value.name, mention)
    words = set(leaves(program))
    classes = words & _MASKED
    named = {span.value.name: mention for span, mention in found if span.value.name in words}
    others = [(span, mention) for span, mention in found if span.value.name not in words]
    kinds = [mention for span, mention in others if span.sort == Sort.CLASS]
    if len(kinds) == len(classes - named.keys()) == 1:  # "a coffee" is a café
        named[min(classes - named.keys())] = kinds[0]
    times = [mention for span, mention in others if span.mask in ("day", "time")]
    if len(times) == 1 and "now" in words:
        named["now"] = times[0]
    conditions = [mention for span, mention in others if span.sort == Sort.CONDITION]
    if conditions and program[0] == "follow" and program[2] == "wheelchair":
        program = ("meets", program[1], conditions[0])
    elif conditions and steps_in(program) & SEARCHES:
        raise IllTypedError("the program leaves out a condition")
    return substitute(program, named)


def _meeting(program: Tree, relation: str, condition: Tree) -> Tree:
    """Where the words for a relation are masked as a condition ("pay by card"), the step asks whether it is met."""
    if isinstance(program, str):
        return program
    if program[0] == "follow" and program[2] == relation:
        return ("meets", program[1], condition)
    return tuple(_meeting(part, relation, condition) for part in program)
