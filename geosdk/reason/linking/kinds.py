"""Finding the kinds of place, needs, brands and conditions in a question. No bundle is needed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from geosdk.reason.linking.kind_words import Role, Senses, Word, lexicon, words_of
from geosdk.reason.linking.mentions import Mention
from geosdk.reason.program.values import Sort
from geosdk.reason.vocabulary.catalogue import CATALOGUE, EVERYDAY, kind_named
from geosdk.reason.vocabulary.conditions import TABLE, condition_named

MAX_PHRASE_WORDS = 6
MAX_CHAIN_WORDS = 3
MAX_LEAD_WORDS = 12
_TAGGED = EVERYDAY["tagged"].split()
SERVES_FOOD = {"eatery", "restaurant", "fast_food", "cafe", "bar", "pub", "bakery"}
# The kinds that each sort of word narrows.
_NARROWED = {
    Role.DISH: SERVES_FOOD,
    Role.CUISINE: SERVES_FOOD,
    Role.FAITH: {"church", "temple", "place_of_worship"},
    Role.EMBASSY: {"embassy"},
}
# These narrow a kind from just after it too: "cafe wifi", "restaurant italian".
_RUN_ON = (Role.CONDITION, Role.CUISINE, Role.DISH)
# After a dish or a diet, these say only that it is served there: "pizza place".
_VENUES = {"place", "places", "joint", "joints", "spot", "spots", "shop", "shops", "bar", "bars", "house", "stand"}
_ANYWHERE = {"somewhere", "anywhere", "someplace", "place", "places"}
_LACKED = {"nut", "peanut", "sugar", "dairy", "egg", "wheat", "alcohol", "commission", "duty", "child", "allergen"}
_FARE = {
    "food",
    "foods",
    "cuisine",
    "option",
    "options",
    "meal",
    "meals",
    "dishes",
    "menu",
    "lunch",
    "dinner",
    "cooking",
    "grub",
}

# Patterns on the words before a phrase, or after it, joined by spaces.
_FILLER = (
    r"(?: (?:a|an|the|some|any|my|me|us|good|nice|decent|quick|more|open|other|public|local|little|new|main|next))*"
)
_NEAREST = re.compile(
    r"(?:^|\b(?:the|my|our|wheres|where|where is|whats|find|me|to|and|about|next|second|third|2nd|3rd|\d+|please) )"
    r"(?:nearest|closest)(?: open| public)?$|\b(?:nearby|another)$"
)
_SEEKING = {"nearest", "closest", "nearby", "another", "near", "around", "close"}
# "Do I need a coat?" wants no coat.
_NOT_ASKED = "".join(
    rf"(?<!\b{verb} {who} )" for verb in ("do", "will", "would") for who in ("i", "we", "you", "u", "people")
)
_WANTED = re.compile(
    rf"(?:{_NOT_ASKED}\bneed|"
    r"\b(?:(?:he|she|kid|son|daughter|wife|husband|friend) (?:needs|wants)|could do with|id love|time for|"
    r"lets (?:get|have|grab)|want|wanna|fancy|craving|crave|id like|feel like|"
    r"looking for|look for|searching for|hungry for|up for|pick up|purchase|(?:car|bike|van) needs|"
    r"buy|grab|withdraw|take out|out of|low on|sells|selling|serves|serving|find|somewhere (?:to|for)|"
    r"(?:place|places|anywhere) (?:to|for|do|does|doing)|who (?:does|has)|"
    r"(?:need|want|like) to|go for|mood for|dying for|kill for|could use|could murder|"
    r"where (?:can|could|do|should) (?:i|we|you)(?: go(?: to| for)?)?|where to|where for)"
    r"(?: (?:get|have|eat|buy|find))?"
    rf"|^(?:can i |can we )?get){_FILLER}$"
)
_BOUGHT = re.compile(
    rf"^(?!.*\b(?:should|must|have to|do i need)\b).*\b(?:buy|purchase|sells?|selling){_FILLER}(?: new)?$"
)
_LOOKED_FOR = re.compile(
    r"\b(?:wheres|where is|where are|where|is there|are there|any|how many|how far is|how far to|how far away is|"
    r"how close is|way to|directions to|take me to|get to|distance to|"
    rf"(?:near|next to|close to|from)(?= the$)|what about|how about|list|show|^and){_FILLER}$"
)
_ANY = re.compile(r"\b(?:any|is there(?: an?| some)?)(?: good| decent| nice)?$")
_ONE_IS_WANTED = re.compile(
    rf"(?:\b(?:is there|{_NOT_ASKED}need|want|find|find me|fancy|looking for|wheres|where is|to|got|"
    r"(?:what|how) about) an?|\bany|\bhow many)$"
)
_CLOSE_BY = re.compile(
    r"(?:near|nearby|nearest|closest|around here|round here|around me|close by|close to|within|in walking distance|"
    r"open|opens|opening|would be (?:nice|great|good))\b"
)
_ENDS_NAME = re.compile(
    r"$|(?:near|nearby|to|from|in|at|on|around|within|with|that|thats|which|is|open|please|pls|and|or|north|south|east|"
    r"west|here|close|for|of|now|today|tonight|tomorrow|branch|location|outlet|whats|wheres|what|asap)\b"
)
_SMALL_TALK = re.compile(rf"(?:please|pls|plz|asap|now|urgent|urgently|help|hi|hey|ok|quick|some| )*{_FILLER}")
_JOINS = re.compile(
    r"(?:and|with|(?P<no>without|with no)|serving|selling|offering|doing|for|accepting|taking|allowing|"
    r"(?:(?:that|which|and) )?(?:has|have|serves?|sells?|offers?|does|do|takes?|accepts?|allows?))(?: (?:a|an|some))?"
)
_ASKED_OF_IT = re.compile(
    r"\b(?:(?:they|it|one|place|that|which|who)(?: also)? (?:have|has|got|serves?|sells?|do|does|offers?|allows?)|"
    r"takes?|accepts?|with|(?P<no>without))(?: (?:a|an|any))?$"
)
_SERVED_THERE = re.compile(r"^does .+ (?:serve|do)(?P<no>)$")
_SAID_OF_IT = re.compile(r"\b(?:it|its|they|theyre|one|ones|that|thats|is|are|any|there a|entry|admission)$")
_A_DURATION = re.compile(r"\b(?:in|within|than|last|next|past|over|about|only|got|have|after|every|spend)(?: the)?$")
# The question is about custom or language, not about a place to go to.
_NOT_ABOUT_PLACES = re.compile(
    r"\b(?:(?:i|we|you|to|people|locals) tip|leave a tip|tip (?:in|at|the)|tipping|gratuity|"
    r"(?:do (?:i|you|they|we)|would (?:i|you)|how to) (?:say|ask)|translate|word for|phrase for)\b"
)
# What may follow a condition. In "with a pool table" and "with free refills", it is only part of another.
_ENDS_CONDITION = re.compile(
    rf"{_ENDS_NAME.pattern}|(?:nearest|closest|available|too|as|but|where|if|by|not|so|i|we|there|today|tonight|"
    r"tomorrow|anywhere|somewhere|under|less|thanks|plz|asap|just|right|cos|because|my|can|have|has|do|does|are|\d)"
)


@dataclass(frozen=True)
class Phrase:
    """The words from ``first`` up to ``stop``."""

    first: int
    stop: int
    senses: Senses


def find_kinds(text: str) -> list[Mention]:
    """The kinds and the conditions in a text, in order. A kind's span takes in the conditions that are next to it."""
    return kinds_in(words_of(text))


def kinds_in(words: Sequence[Word], guessed: Sequence[Phrase] = ()) -> list[Mention]:
    """``guessed`` phrases take the place of the catalogue's that they overlap."""
    phrases = [
        phrase
        for phrase in _phrases([word.key for word in words])
        if not any(phrase.first < guess.stop and guess.first < phrase.stop for guess in guessed)
    ]
    phrases = sorted([*phrases, *guessed], key=lambda phrase: phrase.first)
    return list(_Reading(words, phrases).mentions()) if phrases else []


def sought_spans(keys: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The stretches of words that stand where only a place that is looked for can, the longest first."""
    for first in range(len(keys)) if _SEEKING.intersection(keys) else ():
        for stop in range(min(first + MAX_PHRASE_WORDS, len(keys)), first, -1):
            is_one_phrase = not any(key != "of" and _ENDS_NAME.match(key) for key in keys[first + 1 : stop])
            if is_one_phrase and _is_sought(keys, first, stop) and not _ENDS_NAME.match(keys[first]):
                yield first, stop


def chain_spans(keys: Sequence[str]) -> Iterator[tuple[int, int, bool]]:
    """The stretches that may name a chain, the longest first, each with whether an article makes it one of many."""
    for first in range(min(len(keys), MAX_LEAD_WORDS)):
        before = " ".join(keys[:first])
        is_one_of_many = bool(_ONE_IS_WANTED.search(before))
        if is_one_of_many or re.fullmatch(r"(?:(?:and |ok )?(?:what|how) about|and)?", before):
            for stop in range(min(first + MAX_CHAIN_WORDS, len(keys)), first, -1):
                after = " ".join(keys[stop:])
                if _SMALL_TALK.fullmatch(f" {after}".rstrip()) or (is_one_of_many and _ENDS_NAME.match(after)):
                    yield first, stop, is_one_of_many


def _phrases(keys: Sequence[str]) -> Iterator[Phrase]:
    """The longest known phrase at each word. A little-known brand gives way to any other reading."""
    first = 0
    while first < len(keys):
        found = _longest_at(keys, first)
        # In "where can I park my bike", the verb belongs to what follows it.
        errand = _longest_at(keys, found.stop - 1) if found and found.stop - first > 2 else None
        if errand and errand.stop - errand.first > 2 and Role.KIND in errand.senses:
            found = errand
        if found:
            yield found
        first = found.stop if found else first + 1


def _longest_at(keys: Sequence[str], first: int) -> Phrase | None:
    known, found, joined = lexicon(), None, ""
    for stop, key in enumerate(keys[first : first + MAX_PHRASE_WORDS], first + 1):
        joined += key
        senses = known.get(joined)
        if senses and (Role.DOUBTFUL_BRAND not in senses or _is_sought(keys, first, stop)):
            found = Phrase(first, stop, senses)
    return found


def _is_sought(keys: Sequence[str], first: int, stop: int) -> bool:
    """Whether words stand where only a place that is looked for can: "the nearest Shell", "Boots near me"."""
    before, after = " ".join(keys[:first]), " ".join(keys[stop:])
    if not _NEAREST.search(before):
        is_one_of_many = re.search(r"^$|\b(?:a|an|any)$", before)
        return bool(is_one_of_many and re.match(r"near me|nearby|near here|around here|close by", after))
    following = (lexicon().get("".join(keys[stop : stop + count]), {}) for count in (1, 2))
    is_followed_by_kind = any(Role.KIND in senses or Role.DOUBTFUL_KIND in senses for senses in following)
    return is_followed_by_kind or bool(_ENDS_NAME.match(after))


def _may_be(brand: str, name: str) -> bool:
    """Whether a chain has places of a kind: Smart sells cars, so a "smart restaurant" is not one of them."""
    if name not in CATALOGUE:
        return False
    outlets, kind = kind_named(brand).searched, CATALOGUE[name]
    is_shop = name in ("supermarket", "grocery", "convenience_store") or name.startswith("shop/")
    is_station = name == "station" and CATALOGUE["fuel_station"].iri in outlets
    return kind.iri in outlets or is_station or (is_shop and CATALOGUE["shop"].iri in outlets)


class _Reading:
    def __init__(self, words: Sequence[Word], phrases: Sequence[Phrase]) -> None:
        self._words, self._phrases = words, phrases
        self._keys = [word.key for word in words]

    def mentions(self) -> Iterator[Mention]:
        if _NOT_ABOUT_PLACES.search(self._text(0)):
            return
        index, has_kind = 0, False
        while index < len(self._phrases):
            phrase = self._phrases[index]
            if self._is_lack(phrase):
                index += 1
                continue
            before = self._text(0, phrase.first)
            asked = _ASKED_OF_IT.search(before) or _SERVED_THERE.search(before)
            if not has_kind and (anywhere := self._anywhere_with(phrase)):
                first, name, stop = anywhere
                yield self._mention(first, stop, "kind", Sort.CLASS, kind_named(name))
                has_kind = True
            elif not (asked and self._is_attribute(phrase)) and (found := self._kind_from(index)):
                name, stop = found
                first = phrase.first - (phrase.first > 0 and self._keys[phrase.first - 1] == "public")
                yield self._mention(first, stop, "kind", Sort.CLASS, kind_named(name))
                has_kind = True
            elif name := self._apart(phrase, is_asked=bool(asked), has_kind=has_kind) or "":
                stop = phrase.stop + (self._text(phrase.stop, phrase.stop + 1) in _FARE)
                is_negated = bool(asked and asked["no"])
                condition = condition_named("not_" * is_negated + name)
                yield self._mention(phrase.first - is_negated, stop, "condition", Sort.CONDITION, condition)
            else:
                stop = phrase.stop
            index = next((at for at, later in enumerate(self._phrases) if later.first >= stop), len(self._phrases))

    def _is_lack(self, phrase: Phrase) -> bool:
        """Whether it is the "free" of "nut-free"."""
        if self._text(phrase.first, phrase.stop) != "free" or phrase.first == 0:
            return False
        return self._words[phrase.first].is_hyphenated or self._keys[phrase.first - 1] in _LACKED

    def _anywhere_with(self, phrase: Phrase) -> tuple[int, str, int] | None:
        """The span and kind of "somewhere with wifi" or "a place that serves pizza"."""
        condition = self._condition(phrase, "eatery")
        for first in range(max(phrase.first - 4, 0), phrase.first) if condition else ():
            if self._keys[first] in _ANYWHERE and self._text(first - 1, first) not in ("this", "that"):
                senses = phrase.senses
                seller = TABLE["conditions"].get(condition, {"kind": "eatery"}).get("kind", "hotspot")
                name, stop = self._with_attributes(seller, first + 1)
                if stop > first + 1:
                    is_kind = Role.KIND in senses and Role.CONDITION not in senses and condition != "takeaway"
                    return first, senses[Role.KIND] if is_kind else name, stop
        return None

    def _is_attribute(self, phrase: Phrase) -> bool:
        """After "do they have", a toilet is something that a place has. After "where", it is the place."""
        return bool(self._condition(phrase, "eatery")) and self._keys[0] not in ("where", "who")

    def _kind_from(self, index: int) -> tuple[str, int] | None:
        """The name of the kind whose span starts with this phrase, and where the span stops."""
        run = [self._phrases[index]]
        for phrase in self._phrases[index + 1 : index + 4]:
            if phrase.first != run[-1].stop:
                break
            run.append(phrase)
        for count in range(len(run), 0, -1):
            *before, head = run[:count]
            name, stop = self._head(head, run[0].first, is_narrowed=bool(before))
            if name and (narrowed := self._with_modifiers(name, before)):
                narrowed, stop = self._with_attributes(narrowed, stop)
                if narrowed not in _TAGGED:
                    return narrowed, stop
        return None

    def _head(self, phrase: Phrase, first: int, *, is_narrowed: bool) -> tuple[str | None, int]:
        """The kind that a phrase names where it stands, in a span that starts at ``first``."""
        senses, stop = phrase.senses, phrase.stop
        following = self._text(stop, stop + 1)
        if Role.GOODS in senses and _BOUGHT.search(self._text(0, first)) and _ENDS_NAME.match(self._text(stop)):
            return senses[Role.GOODS], stop
        for role in (Role.BRAND, Role.KIND):
            if role in senses:
                return senses[role], stop
        if Role.DOUBTFUL_BRAND in senses:
            return (senses[Role.DOUBTFUL_BRAND] if _ENDS_NAME.match(self._text(stop)) else None), stop
        if senses.get(Role.WORLD_CLASS) in _TAGGED:
            return senses[Role.WORLD_CLASS], stop
        condition = senses.get(Role.DISH) or senses.get(Role.CUISINE) or senses.get(Role.CONDITION)
        seller = TABLE["conditions"].get(condition, {"kind": "eatery"}).get("kind") if condition else None
        if seller == "eatery" and following in _VENUES:
            return f"eatery+{condition}", stop + 1
        if Role.DOUBTFUL_KIND in senses and Role.DISH not in senses:
            is_meant = is_narrowed or self._is_wanted(first, stop) or _LOOKED_FOR.search(self._text(0, first))
            # "Where is Fort William" goes on into a name.
            return (senses[Role.DOUBTFUL_KIND] if is_meant and _ENDS_NAME.match(self._text(stop)) else None), stop
        if seller:
            stop += following in _FARE
            is_wanted = self._is_wanted(first, stop) and _ENDS_NAME.match(self._text(stop))
            is_fare = stop > phrase.stop or Role.DISH in senses
            is_looked_for = _ANY.search(self._text(0, first)) or {"nearest", "closest"} & set(self._keys[stop:])
            is_asked_for = is_fare and is_looked_for and _ENDS_NAME.match(self._text(stop))
            return (f"{seller}+{condition}" if is_wanted or is_asked_for else None), stop
        if Role.NEED in senses and self._is_wanted(first, stop) and not self._goes_on(phrase):
            return senses[Role.NEED], stop
        return None, stop

    def _goes_on(self, phrase: Phrase) -> bool:
        """Whether a need is only the verb of what follows: "where can I eat sushi"."""
        is_verb = self._keys[phrase.first] in (
            "eat",
            "drink",
            "sleep",
            "swim",
            "sit",
            "feed",
            "pray",
            "bike",
            "bicycle",
            "seat",
        )
        following = self._text(phrase.stop)
        is_for_meal = self._keys[phrase.first] == "sit" and following.startswith(("for ", "and "))
        return is_for_meal or (is_verb and not _ENDS_NAME.match(following))

    def _is_wanted(self, first: int, stop: int) -> bool:
        before, after = self._text(0, first), self._text(stop)
        is_alone = _SMALL_TALK.fullmatch(f" {before} {after}".rstrip())
        return bool(is_alone or _NEAREST.search(before) or _WANTED.search(before) or _CLOSE_BY.match(after))

    def _with_modifiers(self, name: str, before: Sequence[Phrase]) -> str | None:
        """The kind as the words before it narrow it, or None if one of them cannot."""
        for phrase in reversed(before):
            brand = phrase.senses.get(Role.BRAND) or phrase.senses.get(Role.DOUBTFUL_BRAND)
            if brand and Role.BRAND not in phrase.senses and not _may_be(brand, name):
                return None
            if brand and name in CATALOGUE:
                # "Tesco petrol station" is not the shop, but "Lidl supermarket" is any Lidl.
                is_same = name in ("shop", "supermarket", "grocery", "station") or name in SERVES_FOOD | {"hotel"}
                name = brand if is_same else f"{name}@{brand.partition('@')[2]}"
            elif condition := self._condition(phrase, name):
                is_snack = Role.DISH in phrase.senses and name in ("bar", "fast_food")
                name = f"{'eatery' if is_snack else name}+{condition}"
            else:
                return None
        return name

    def _with_attributes(self, name: str, stop: int) -> tuple[str, int]:
        """Take in "with wifi and outdoor seating"."""
        for phrase in self._phrases:
            if phrase.first < stop:
                continue
            between = self._text(stop, phrase.first)
            joined = _JOINS.fullmatch(between)
            # "A cafe and a toilet" are two places, and in "does the cafe have wifi" it is the question.
            is_second = between.startswith("and") and "+" not in name
            is_asked = between.startswith(("have", "serve", "sell", "offer", "do", "take", "accept", "allow"))
            is_run_on = not between and not phrase.senses.keys().isdisjoint(_RUN_ON) and not self._is_question()
            is_run_on |= name == "embassy" and between in ("of", "of the") and Role.EMBASSY in phrase.senses
            condition = self._condition(phrase, name)
            if not condition or not (
                is_run_on or (joined and not is_second and not (is_asked and self._is_question()))
            ):
                break
            end = phrase.stop + (self._text(phrase.stop, phrase.stop + 1) in _FARE)
            if Role.CONDITION not in phrase.senses and not _ENDS_CONDITION.match(self._text(end)):
                break
            name += f"+{'not_' * bool(joined and joined['no'])}{condition}"
            stop = end
        return name, stop

    def _is_question(self) -> bool:
        """Whether it asks yes or no of one place."""
        first = self._phrases[0]
        if first.first == 1 and self._keys[0] in ("is", "does", "do") and Role.BRAND in first.senses:
            return True
        return bool(re.search(r"\b(?:is|are|does|do) (?:the|this|that|it)\b", self._text(0))) and not re.search(
            r"\b(?:where|which|what|how)\b", self._text(0)
        )

    def _condition(self, phrase: Phrase, kind: str) -> str | None:
        """The condition that a phrase puts on a kind."""
        base = re.split("[+@]", kind)[0]
        roles = [Role.CONDITION, Role.CONDITION_BESIDE, *(role for role, kinds in _NARROWED.items() if base in kinds)]
        name = next((phrase.senses[role] for role in roles if role in phrase.senses), None)
        return None if name == "food" and base not in ("bar", "pub", "cafe") else name

    def _apart(self, phrase: Phrase, *, is_asked: bool, has_kind: bool) -> str | None:
        """The condition that a phrase states with no kind next to it."""
        senses, before = phrase.senses, self._text(0, phrase.first)
        if name := senses.get(Role.CONDITION):
            return None if name == "all_hours" and _A_DURATION.search(before) else name
        is_last = bool(_ENDS_NAME.match(self._text(phrase.stop + (self._text(phrase.stop, phrase.stop + 1) in _FARE))))
        is_served = self._text(phrase.stop, phrase.stop + 1) in _FARE or before.endswith((" do", "serve", "serves"))
        if is_asked and is_last and (Role.CUISINE not in senses or is_served):
            return self._condition(phrase, "pub" if is_served else "eatery")
        name = senses.get(Role.CONDITION_BESIDE)
        if name in ("free", "wheelchair", "fee") and self._keys[phrase.first] != "pay":
            is_of_one = re.match(r"(?:is|are) ", before) and phrase.stop == len(self._keys)
            is_narrowing = self._text(phrase.stop, phrase.stop + 1) in ("one", "ones")
            return name if is_narrowing or (is_last and (has_kind or is_of_one or _SAID_OF_IT.search(before))) else None
        return None

    def _text(self, first: int, stop: int | None = None) -> str:
        return " ".join(self._keys[first:stop])

    def _mention(self, first: int, stop: int, mask: str, sort: Sort, value: object) -> Mention:
        return Mention(self._words[first].start, self._words[stop - 1].end, mask, sort, value)
