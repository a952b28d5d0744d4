"""Accounting for every word: a chain that leaves part of the question out answers another question."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from geosdk.knowledge.geodesy import distance_km
from geosdk.knowledge.names import name_key
from geosdk.reason.linking.entities import mask_of
from geosdk.reason.linking.mentions import MARK, Mention
from geosdk.reason.linking.needs import bears_on
from geosdk.reason.linking.ranker import lies_in
from geosdk.reason.linking.words import CLASS_WORDS, GRAMMAR_WORDS, english_words, word_set
from geosdk.reason.operators import Trait, named_with
from geosdk.reason.program.syntax import Call
from geosdk.reason.program.values import Sort, Things
from geosdk.reason.vocabulary import Kind
from geosdk.reason.vocabulary.conditions import Condition

# From this probability, the tagger's word is taken that a stretch of the question means something.
MIN_MEANING = 0.5
# The words beside such a stretch are quoted with it from this probability.
MIN_QUOTED = 0.2
_QUOTED_GAP = re.compile(r"\s*(?:\w+\s+){0,2}")
SAME_VILLAGE_KM = 2.0
_WITHIN = re.compile(r" in (?:the )?$", re.I)
_SET_AGAINST = re.compile(r"\b(?:than|or|and|vs|versus|compared?|from|to|between|outside|not)\b", re.I)
# In "I need cash, nearest bank?" the first kind only gives the reason for the second.
_WANTING = re.compile(r"\b(?:need|want|fancy|like|love|craving|get|buy|for|of)(?: an?| some)? $", re.I)
_COMPASS = "(?:north|south|east|west)"
# Words that a search of the map must not pass over, and the symbols that take them.
_TAKEN_BY = (
    (re.compile(rf"\b(?:north|south)[- ]?(?:east|west)(?= of\b|\W*$)|\bto the {_COMPASS}[- ]?{_COMPASS}", re.I), set()),
    *(
        (re.compile(rf"\b{way}(?:(?= of\b|\W*$)|wards?\b|bound\b)|\b(?:the|going|heading) {way}\b", re.I), {way})
        for way in ("north", "south", "east", "west")
    ),
    (re.compile(r"\b(?:open|closed)\b(?![- ]air)", re.I), named_with(Trait.HOURS)),
    (
        re.compile(r"\b(?:high|tall|bigg|larg|small|old|new|long|deep)est\b", re.I),
        named_with(Trait.RANK) | {"highest_point"},
    ),
)
_PLACE_MASKS = ("country", "state", "city", "island", "continent")
_CHATTY = re.compile(r"\b(?:i|im|ive|me|my|we|our|us|you|u|here|this|these)\b|[,.;:!?] ", re.I)
_PART_OF = re.compile(r"(?<!\w)(north|south|east|west|upper|lower|upstate|inner|outer)(?:ern)? $", re.I)
# Two letters after a name are a state's code, unless they are a word.
_CODE_AFTER = re.compile(
    r",? (?!a[mnst]|b[ey]|do|eh|go|h[ei]|i[fnst]|m[ey]|no|o[fhknr]|p[lm]|rn|so|t[ox]|u[hmps]|vs|we|y[ao]|km|ft|mm)"
    r"[a-z]{2}(?=\W*$| (?:located|in)\b)",
    re.I,
)
_WHERE_IS = re.compile(r"where(?:'?s| is| are) (?:the )?", re.I)
_NOUN_AFTER = re.compile(r" ([^\W\d]{3,})(?: (?:located|found|situated))?\W*", re.I)
_PLACING = word_set("""
    located locate location situated found exactly precisely roughly approximately geographically actually really again
    anyway then now today here pls plz thanks thx mate lol map area region district""")
_QUALIFIED = re.compile(r"(?: \w+)?, ")
_NARROWED_RANK = re.compile(r"\b\w+est ([^\W\d]+) (\w+)")
_GREETING = re.compile(r"\b(?:say|for|is) \W?(good (?:morning|afternoon|evening|night))\b", re.I)


@dataclass(frozen=True)
class Word:
    """A word of the question, or a whole mention. ``meaning`` is the tagger's probability.

    For a mention, that is the chance that it matters to the answer. For a plain word, it is the chance that it
    matters and that no step of the language can say it.
    """

    start: int
    end: int
    meaning: float
    mention: int | None = None


def words_of(question: str, mentions: Sequence[Mention], meanings: Sequence[float]) -> list[Word]:
    """Lay the tagger's probabilities, one for each word of the masked question, over the question as it was typed."""
    plain, words, cursor, turn = question.replace(MARK, " "), [], 0, iter(meanings)
    for index, mention in enumerate([*mentions, None]):
        for match in re.finditer(r"\S+", plain[cursor : mention.start if mention else None]):
            meaning = next(turn, 0.0) * any(map(str.isalnum, match[0]))
            words.append(Word(cursor + match.start(), cursor + match.end(), meaning))
        if mention:
            meaning, *_ = [next(turn, 0.0) for _ in range(1 + len(mention.mask.split()))]
            if mention.end > mention.start:
                words.append(Word(mention.start, mention.end, meaning, index))
            cursor = mention.end
    return words


def left_out(question: str, words: Sequence[Word], mentions: Sequence[Mention], program: Sequence[Call]) -> list[Word]:
    """The words that no step of the program takes, small talk among them."""
    taken = {symbol.index or 0 for call in program for symbol in call.arguments if symbol.name == MARK}
    said = taken | {
        index
        for index, mention in enumerate(mentions)
        if any(_restates(question, mention, mentions[other]) for other in taken)
    }
    return [word for word in words if word.mention not in said]


def is_echoed(words: str, program: Sequence[Call], said: str) -> bool:
    """Whether the fact that was found speaks of them itself, as that on vignettes does of "motorways"."""
    keys, sentence = ({word.removesuffix("s") for word in name_key(text).split()} for text in (words, said))
    is_one_fact = len(program) == 1 and program[0].name == "follow"
    return is_one_fact and all(key.isalpha() for key in keys) and keys <= sentence


def unaccounted(
    question: str, loose: Sequence[Word], mentions: Sequence[Mention], program: Sequence[Call]
) -> list[str]:
    """The stretches of the question that mean something and that the program does not say."""
    runs: list[list[Word]] = []
    for word in (word for word in loose if word.meaning >= MIN_QUOTED):
        if runs and _QUOTED_GAP.fullmatch(question, runs[-1][-1].end, word.start):
            runs[-1].append(word)
        else:
            runs.append([word])
    tagged = [question[run[0].start : run[-1].end] for run in runs if max(word.meaning for word in run) >= MIN_MEANING]
    missed = tagged or [
        *_passed_over(question, mentions, program),
        *_loose_names(question, loose, mentions, program),
        *_loose_wants(question, loose, mentions, program),
        *_loose_qualifiers(question, loose, mentions, program),
    ]
    return [text.strip("?!.,;: ") for text in missed]


def _restates(question: str, mention: Mention, taken: Mention) -> bool:
    """Whether it adds nothing to what a step took: "a pint" to a pub, or "in Paris" to the Louvre."""
    match mention.value, taken.value:
        case Kind() as kind, Kind() as other:
            conditions = [{condition.name for condition in each.conditions} for each in (kind, other)]
            is_reason = _WANTING.search(question, 0, mention.start) and re.search(
                r"[.,;?!]", question[mention.end : taken.start]
            )
            is_reason = is_reason if other.name != "shop" else None  # what is wanted says which shop
            return bool(is_reason or set(kind.iris) & set(other.iris)) and conditions[0] <= conditions[1]
        case Condition() as condition, Kind() as other:
            return any(condition.name == held.name for held in other.conditions)
        case Things(members=(thing, *_)), Things(members=(other, *_)):
            if thing.iri == other.iri:
                return True
            gap_km = distance_km(thing.position, other.position) if thing.position and other.position else math.inf
            is_around = lies_in(other, thing) or (mask_of(other) == "landmark" and gap_km <= SAME_VILLAGE_KM)
            is_country = mention.mask in ("country", "nationality") and not _SET_AGAINST.search(question)
            return is_around and (is_country or bool(_WITHIN.search(question, 0, mention.start)))
    return False


def _loose_names(
    question: str, loose: Sequence[Word], mentions: Sequence[Mention], program: Sequence[Call]
) -> Iterator[str]:
    """A bare query has no small talk for a name to belong to, and a linked name may be part of a longer one."""
    symbols, untaken = {symbol.name for call in program for symbol in call.symbols}, {word.mention for word in loose}
    for index, mention in enumerate(mentions):
        if mention.sort != Sort.THINGS or mention.start == mention.end:
            continue
        name = question[mention.start : mention.end]
        if index in untaken:
            if mention.mask in _PLACE_MASKS and not _CHATTY.search(question[: mention.start] + question[mention.end :]):
                yield name
        elif (part := _PART_OF.search(question, 0, mention.start)) and not symbols & {part[1].casefold(), "side"}:
            yield part[0] + name
        elif mention.mask != "name" and (code := _CODE_AFTER.match(question, mention.end)):
            yield name + code[0]
        elif "whereis" in symbols and (noun := _noun_after(question, mentions, mention)):
            yield f"{name} {noun}"


def _noun_after(question: str, mentions: Sequence[Mention], name: Mention) -> str | None:
    """In "where is the Arctic fox found?", the name only qualifies what is asked about."""
    match = _NOUN_AFTER.fullmatch(question, name.end)
    if not match or not _WHERE_IS.fullmatch(question, 0, name.start) or mentions[-1] is not name:
        return None
    key = name_key(match[1])
    return None if key in GRAMMAR_WORDS | _PLACING or key in CLASS_WORDS else match[1]


def _loose_wants(
    question: str, loose: Sequence[Word], mentions: Sequence[Mention], program: Sequence[Call]
) -> Iterator[str]:
    """A diet or a wheelchair is never small talk in a search, and just any shop will not do for what was wanted."""
    taken = (mentions[at.index or 0].value for call in program for at in call.arguments if at.name == MARK)
    kinds = [kind for kind in taken if isinstance(kind, Kind)]
    is_search = any(Trait.SEARCH in call.traits for call in program)
    for word in loose:
        match None if word.mention is None else mentions[word.mention].value:
            case Kind() if any(kind.name == "shop" for kind in kinds):
                yield question[word.start : word.end]
            case Condition(is_need=True) as need if is_search and all(bears_on(need, kind) for kind in kinds):
                yield question[word.start : word.end]


def _loose_qualifiers(
    question: str, loose: Sequence[Word], mentions: Sequence[Mention], program: Sequence[Call]
) -> Iterator[str]:
    """Half of "Lake Nowhere, Ohio", a strange word that narrows a rank, or a greeting that is not held."""
    untaken = {word.mention for word in loose}
    if len(mentions) > 1 and mentions[-1].mask in ("state", "country") and mentions[-2].sort == Sort.THINGS:
        name, region = mentions[-2:]
        is_last = not any(map(str.isalnum, question[region.end :]))
        is_half = len(untaken & {len(mentions) - 2, len(mentions) - 1}) == 1
        if is_half and is_last and name.end > name.start and _QUALIFIED.fullmatch(question, name.end, region.start):
            yield question[name.start : region.end]
    for match in _NARROWED_RANK.finditer(question):
        is_strange = name_key(match[1]) not in english_words() and name_key(match[2]) in CLASS_WORDS
        if is_strange and not any(mention.overlaps(*match.span(1)) for mention in mentions):
            yield match[1]
    if program[-1].name == "phrase" and (greeting := _GREETING.search(question)):
        yield greeting[1]


def _passed_over(question: str, mentions: Sequence[Mention], program: Sequence[Call]) -> Iterator[str]:
    symbols = {symbol.name for call in program for symbol in call.symbols}
    if not any(Trait.SEARCH in call.traits for call in program):
        return
    for pattern, takers in _TAKEN_BY:
        for match in pattern.finditer(question):
            if not symbols & takers and not any(mention.overlaps(*match.span()) for mention in mentions):
                yield match[0]
                return
