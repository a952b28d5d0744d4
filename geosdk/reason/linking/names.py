"""Finding the spans of a question that are names, with or without capitals, and spelt well or badly."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rapidfuzz import process
from rapidfuzz.distance import OSA

from geosdk.knowledge.gazetteer import Gazetteer, NameMatch
from geosdk.knowledge.names import name_key
from geosdk.reason.linking.mentions import Mention
from geosdk.reason.vocabulary import KINDS

LONGEST_NAME_WORDS = 8
# These are written in lower case even by those who capitalise names.
COMMON_NOUNS = ("dbo:Currency", "gs:Script", "gs:PlugType", "gs:Climate", "dbo:Food", "dbo:Language")
# These are meant only when the question has one of their cues: "continental" is seldom a climate.
CUES = {"gs:Climate": {"climate"}, "dbo:Airport": {"airport", "flight", "fly", "flying", "land", "code"}}
# The score that a name needs: as a capitalised everyday word, as any English word in lower case, as a phrase of
# everyday words, as an everyday word that lacks its "Sea" or "River", and to be guessed from a typo.
MIN_AS_CAPITALISED = 4.6
MIN_AS_WORD = 5.0
MIN_AS_PHRASE = 5.5
MIN_AS_SHORT = 7.5
MIN_FOR_TYPOS = 5.2
# A shorter word is one slip away from too many others.
SHORTEST_TYPO = 5
TWO_SLIPS_FROM = 9
CLASS_WORDS = {name_key(label): kind for kind in KINDS.values() for pair in kind.labels for label in pair}
_TOKEN = re.compile(r"(?:[^\W\d_]\.){2,}|['’]s\b|\w+(?:['’](?!s\b)\w+)*")
_BREAK = re.compile(r"[?!;]|\w{4}\. ")
_PARTS_OF_REGIONS = re.compile(r"(north|south|east|west|central)\w*|great|upper|lower")


@dataclass(frozen=True)
class Token:
    """``capitalised`` only where that is a choice: not at a sentence's start, nor in a question of capitals."""

    start: int
    end: int
    key: str
    capitalised: bool
    shouted: bool


@dataclass(frozen=True)
class Span:
    """Tokens ``first`` up to ``last``, with all that bears the name; nothing does if the name is unknown."""

    first: int
    last: int
    matches: tuple[NameMatch, ...] = ()


Scorer = Callable[[NameMatch], float]


def tokens_of(question: str) -> list[Token]:
    found = list(_TOKEN.finditer(question))
    is_cased = len(found) <= 2 or any(match[0][0].islower() for match in found)
    tokens = []
    for match in found:
        word, before = match[0], question[: match.start()].rstrip(' "“(')
        opens = not before or (before[-1] in ".?!:" and not re.search(r"\b(St|Mt|Ft|[A-Z])\.$", before))
        shouted = is_cased and word.isupper() and len(word) > 1
        is_chosen = is_cased and word[0].isupper() and not opens and word[:2] not in ("I", "I'", "I’")
        tokens.append(Token(*match.span(), name_key(word), shouted or is_chosen, shouted))
    return tokens


class NameSpotter:
    """``ordinary`` are everyday words of questions; ``is_word`` knows common English, names included."""

    def __init__(self, gazetteer: Gazetteer, ordinary: frozenset[str], is_word: Callable[[str], bool]) -> None:
        self._gazetteer = gazetteer
        self._ordinary = ordinary
        self._spellings = sorted(ordinary)
        self._is_word = is_word

    def respelt(self, question: str) -> str:
        """Mend typos in everyday words, which the policy would see as nonsense."""
        for token in reversed(tokens_of(question)):
            if self._is_strange(token) and not token.capitalised and len(token.key) >= SHORTEST_TYPO:
                near = process.extractOne(token.key, self._spellings, scorer=OSA.distance, score_cutoff=1)
                if near and not token.key.startswith(near[0]) and not self._gazetteer.named([token.key]):
                    question = question[: token.start] + near[0] + question[token.end :]
        return question

    def spans(self, question: str, tokens: Sequence[Token], constants: Sequence[Mention], score: Scorer) -> list[Span]:
        """``score`` says how likely a match is meant; it is infinite for one that always is."""
        numeric = {
            at
            for at, token in enumerate(tokens)
            if any(constant.overlaps(token.start, token.end) for constant in constants)
        }
        spans = self._known(question, tokens, numeric, score)
        taken = numeric | {index for span in spans for index in range(span.first, span.last + 1)}
        for index, token in enumerate(tokens):
            if index in taken:
                continue
            if self._is_strange(token) and (span := self._misspelt(tokens, index, taken)):
                spans.append(span)
                taken |= set(range(span.first, span.last + 1))
            elif token.capitalised and not token.shouted and self._extends_or_is_name(tokens, index, spans):
                spans.append(Span(index, index))
        return _unknown_joined(question, tokens, sorted(spans, key=lambda span: span.first))

    def _is_strange(self, token: Token) -> bool:
        return token.key not in self._ordinary and token.key.isalpha() and not self._is_word(token.key)

    def _extends_or_is_name(self, tokens: Sequence[Token], index: int, spans: Sequence[Span]) -> bool:
        """An everyday word can still make a name of its neighbour: "West Africa", "Arctic Circle"."""
        key = tokens[index].key
        follows_short = any(
            span.last == index - 1 and span.matches and span.matches[0].kind == "short" for span in spans
        )
        precedes = index + 1 < len(tokens) and tokens[index + 1].capitalised and _PARTS_OF_REGIONS.fullmatch(key)
        is_region = precedes and tokens[index + 1].key != "hemisphere"
        return key not in self._ordinary or bool(is_region) or (follows_short and key not in CLASS_WORDS)

    def _known(self, question: str, tokens: Sequence[Token], numeric: set[int], score: Scorer) -> list[Span]:
        """The longest names that the gazetteer has, without overlap."""
        keys = {}
        for first, token in enumerate(tokens):
            for last in range(first, min(first + LONGEST_NAME_WORDS, len(tokens))):
                text = question[token.start : tokens[last].end]
                if _BREAK.search(text) or token.key in ("the", "s", "of"):
                    break
                if not numeric >= set(range(first, last + 1)):
                    keys[first, last] = name_key(text)
        bearers = defaultdict(list)
        for match in self._gazetteer.named({form for key in keys.values() for form in (key, key.removesuffix("s"))}):
            bearers[match.key].append(match)
        spans: list[Span] = []
        for (first, last), key in sorted(keys.items(), key=lambda item: item[0][0] - item[0][1]):
            if any(span.first <= last and first <= span.last for span in spans):
                continue
            matches = bearers[key]
            if tokens[last].key == "s":  # "Peru's" is not the town of Perus
                owners = bearers[keys.get((first, last - 1), "")]
                matches = [
                    match for match in matches if not owners or match.thing.prominence >= owners[0].thing.prominence
                ]
            elif key.endswith("s"):
                matches = matches + [bearer for bearer in bearers[key[:-1]] if _has_plural(bearer, score(bearer))]
            if kept := tuple(
                match for match in matches if self._is_name(tokens, Span(first, last), match, score(match))
            ):
                spans.append(Span(first, last, kept))
        return spans

    def _is_name(self, tokens: Sequence[Token], span: Span, match: NameMatch, score: float) -> bool:
        """Whether the words mean this thing. The more ordinary they look, the better known it must be."""
        if match.key in CLASS_WORDS or len(match.key) < 2 or score < 0:
            return False
        if score == float("inf"):
            return True
        words, thing, said = tokens[span.first : span.last + 1], match.thing, {token.key for token in tokens}
        everyday, single = all(word.key in self._ordinary for word in words), len(words) == 1
        lacks_cue = any(thing.is_a(name) and not said & cues for name, cues in CUES.items())
        if lacks_cue and not (match.kind == "label" and words[0].capitalised):
            return False
        if everyday and match.kind == "short":
            return score >= MIN_AS_SHORT
        if single and words[0].shouted:  # an abbreviation: "UK" is one of a country, "SIM" is no town
            return match.kind != "label" or len(match.key) > 4
        if words[-1].capitalised or (words[0].capitalised and len(words) > 2):
            return not (everyday and single) or score >= MIN_AS_CAPITALISED
        if words[0].capitalised and thing.is_a("dbo:City") and words[-1].key in CLASS_WORDS:
            return match.key.endswith(" city")  # "a Spanish town" is not Spanish Town
        if everyday and single:
            return match.key == "us" and span.first > 0 and tokens[span.first - 1].key == "the"
        if thing.is_a(*COMMON_NOUNS):
            return len(match.key) > 3 or thing.is_a("dbo:Currency", "dbo:Food")
        if everyday:
            return words[0].capitalised or (score >= MIN_AS_PHRASE and not thing.is_a("dbo:Holiday"))
        if single and (self._is_word(match.key) or len(match.key) <= 3):
            return score >= MIN_AS_WORD or thing.is_a("dbo:Holiday")
        return True

    def _misspelt(self, tokens: Sequence[Token], index: int, taken: set[int]) -> Span | None:
        """A well-known name a slip or two away from this word, alone or with a neighbour."""
        for first, last in ((index - 1, index), (index, index + 1), (index, index)):
            if first < 0 or last >= len(tokens) or taken & {first, last}:
                continue
            key = " ".join(token.key for token in tokens[first : last + 1])
            if len(key) >= SHORTEST_TYPO:
                known = self._gazetteer.keys_starting(key[0], least_prominence=MIN_FOR_TYPOS)
                alike = [it for it in known if it.count(" ") == last - first]
                slips = 1 + (len(key) >= TWO_SLIPS_FROM)
                if near := process.extractOne(key, alike, scorer=OSA.distance, score_cutoff=slips):
                    return Span(first, last, tuple(self._gazetteer.named([near[0]])))
        return None


def _has_plural(match: NameMatch, score: float) -> bool:
    return match.kind == "demonym" or match.thing.is_a(*COMMON_NOUNS) or score == float("inf")


def _unknown_joined(question: str, tokens: Sequence[Token], spans: Sequence[Span]) -> list[Span]:
    """A known name that touches an unknown one ("Paris Hilton") is part of it."""
    joined: list[Span] = []
    for span in spans:
        previous = joined[-1] if joined else None
        if previous and not (previous.matches and span.matches) and tokens[span.first].capitalised:
            gap = question[tokens[previous.last].end : tokens[span.first].start]
            if gap in (" ", "-"):
                joined[-1] = Span(previous.first, span.last)
                continue
        joined.append(span)
    return joined
