"""Following on from the answer before: what "it", "there" and "which of them" may mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from geosdk.knowledge.gazetteer import Gazetteer, Thing
from geosdk.knowledge.geodesy import Position
from geosdk.reason.answer.wording import UNKNOWN_NAME, called
from geosdk.reason.context import Context
from geosdk.reason.follow_ups import Linking, asks_for_another, completed
from geosdk.reason.linking.entities import mask_of
from geosdk.reason.linking.mentions import EARLIER, MARK, Mention, earlier_mask
from geosdk.reason.operators import Trait
from geosdk.reason.program.execute import Link
from geosdk.reason.program.values import HERE, WORLD, Result, Sort, Things, Truth
from geosdk.results import Entity, Topic

# The values of a relation, which "it" seldom means: after "the currency of Kenya", "there" is Kenya.
_NO_SUBJECTS = {"language", "currency", "script", "plug", "climate"}
_OF_A_LIST = re.compile(r"\b(?:which|of (?:them|those|these)|how many|the \w+est(?: one|\W*$))", re.I)
_PRONOUN = re.compile(r"\b(?:it|its|they|their|them|that|(?<!\bis )(?<!\bare )there)\b", re.I)
_DEICTIC = re.compile(r"\b(?:this|these|here)\b", re.I)
_OF_THE_LOCALS = re.compile(r"(?:what|which) (?:\w+ ){1,3}do (?:they \w+|(?:i|we) need)\W*", re.I)
# One clause that ends in it, so that nothing in the question itself can be meant.
_THERE = re.compile(r"[\w' ]+(?<!\bis)(?<!\bare)(?<!\bwas)(?<!\bwere)(?<!\bup) there\W*", re.I)
# A name that no snapshot holds is still what the next "there" means.
UNKNOWN = "urn:geosdk:unknown"
# With more than this, a conversation of "another one" has gone on long enough.
MAX_OFFERED = 50


@dataclass(frozen=True)
class Turn:
    """A question made whole. ``earlier`` is what its pronouns may mean, and ``excluded`` what was already offered."""

    question: str
    earlier: tuple[Thing, ...] = ()
    excluded: frozenset[str] = frozenset()


def take_turn(question: str, topic: Topic | None, gazetteer: Gazetteer, link: Linking) -> Turn:
    """A question that only changes the last one ("what about Sunday?", "another one") is that one, changed."""
    if topic is None:
        return Turn(question)
    subject, referent = ((_thing(it, gazetteer),) if it else () for it in (topic.subject, topic.referent))
    if topic.offered and asks_for_another(question):
        return Turn(topic.search or topic.question, () if topic.search else referent, frozenset(topic.offered))
    if topic.listed and _OF_A_LIST.search(question):
        return Turn(question, tuple(_thing(entity, gazetteer) for entity in topic.listed))
    if whole := completed(question, topic, link):
        return Turn(whole, referent)
    return Turn(question, subject)


def earlier_mention(things: Sequence[Thing]) -> Mention:
    """It takes up no words. The policy sees it before the question, and may point at it or not."""
    first = things[0]
    if len(things) > 1:
        return Mention(0, 0, earlier_mask("list"), Sort.THINGS, Things(tuple(things), name="those"))
    if first.iri == UNKNOWN:
        unknown = Things((), meanings=True, name=first.name or "", says=f'{UNKNOWN_NAME}place called "{first.name}"')
        return Mention(0, 0, earlier_mask("city"), Sort.THINGS, unknown)
    return Mention(0, 0, earlier_mask(mask_of(first)), Sort.THINGS, Things((first,), meanings=True, name=called(first)))


def with_here(question: str) -> str | None:
    """With no place named, what "they" use and what "I need" are asked of the user's own position."""
    return f"{question.rstrip('?!. ')} here" if _OF_THE_LOCALS.fullmatch(question) else None


def dangles(question: str, links: Sequence[Link], situation: Context) -> bool:
    """Whether a pronoun was taken for the user's position, which has no hours or telephone, and is not "there"."""
    calls = [link.call for link in links]
    symbols = {symbol.name for call in calls for symbol in call.arguments}
    is_of_a_venue = any(Trait.HOURS in call.traits for call in calls) or bool(symbols & {"phone", "website"})
    is_named = any(symbol.name == MARK and symbol.sort != Sort.MONTH for call in calls for symbol in call.arguments)
    is_shown = any(link.hop.from_photo or Trait.SEARCH in link.call.traits for link in links)
    is_pointing = any(call.name in ("at", "describe") for call in calls)  # "what is that tower over there?"
    is_elsewhere = (
        bool(_THERE.fullmatch(question)) and not is_pointing and not situation.has_photo and situation.topic is None
    )
    return (is_of_a_venue or is_elsewhere) and not (is_named or is_shown or _DEICTIC.search(question))


def topic_of(turn: Turn, mentions: Sequence[Mention], links: Sequence[Link], before: Topic | None) -> Topic:
    """The next question's "it" is the one place in the answer, else the one that the chain was about."""
    taken = [mentions[at.index or 0] for link in links for at in link.call.arguments if at.name == MARK]
    is_referred = any(mention.mask.startswith(EARLIER) for mention in taken)
    last = links[-1].result if links else None
    listed = last.members if isinstance(last, Things) and 1 < len(last.meant) <= MAX_OFFERED else ()
    subject = _subject(turn.question, mentions, links)
    if listed and isinstance(last, Things) and last.reached:
        subject = listed[0]  # of what is nearby, the nearest
    offered = [iri for link in links if Trait.OFFER in link.call.traits for iri in sorted(link.result.keys)]
    topic = Topic(
        question=turn.question,
        subject=_entity(subject) if subject else None,
        referent=_entity(turn.earlier[0]) if is_referred and len(turn.earlier) == 1 else None,
        listed=list(map(_entity, listed)),
        offered=[*sorted(turn.excluded), *offered][-MAX_OFFERED:],
    )
    # After "is it open?", "another one" still goes on with the search before it.
    if before and before.offered and not offered and topic.subject == before.subject:
        return topic.model_copy(update={"offered": before.offered, "search": before.search or before.question})
    return topic


def _subject(question: str, mentions: Sequence[Mention], links: Sequence[Link]) -> Thing | None:
    results: list[Result] = []
    for link in links:
        results += [mentions[symbol.index or 0].value for symbol in link.call.arguments if symbol.name == MARK]
        results += [] if _is_placing(link, links) else [link.result]
    if not links:  # a question that was declined may still have named a place, or been about the same one
        results = [it.value for it in mentions if _PRONOUN.search(question) or not it.mask.startswith(EARLIER)]
    sets = [result for result in results if isinstance(result, Things)]
    if sets and sets[-1].meanings and not sets[-1].members:
        return Thing(UNKNOWN, sets[-1].name)
    things = [found.meant[0] for found in sets if len(found.meant) == 1]
    subjects = [thing for thing in things if thing.iri not in (HERE, WORLD) and mask_of(thing) not in _NO_SUBJECTS]
    is_claim = bool(links) and isinstance(links[-1].result, Truth)  # "is Norway in the EU?" is about Norway
    return subjects[0 if is_claim else -1] if subjects else None


def _is_placing(link: Link, links: Sequence[Link]) -> bool:
    """After "which country is Ghent in?", "there" is still Ghent."""
    is_level = link.call.name == "at" and link.call.arguments[0].name in ("county", "state", "country", "continent")
    return Trait.PLACING in link.call.traits or (is_level and len(links) == 1 and link.call.arguments[1].name == MARK)


def _thing(entity: Entity, gazetteer: Gazetteer) -> Thing:
    """What the bundle does not hold, such as typed coordinates, is still a position."""
    if entity.iri == UNKNOWN:
        return Thing(UNKNOWN, entity.name)
    (thing,) = gazetteer.things([entity.iri])
    if thing.name or thing.position or entity.lat is None or entity.lon is None:
        return thing
    return Thing(entity.iri, entity.name, Position(entity.lat, entity.lon))


def _entity(thing: Thing) -> Entity:
    lat, lon = thing.position or (None, None)
    return Entity(iri=thing.iri, name=thing.name, lat=lat, lon=lon)
