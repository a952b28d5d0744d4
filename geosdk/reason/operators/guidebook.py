"""A traveller's small questions: what to say, what money is taken, and whether an appliance suits the mains."""

from collections.abc import Iterator, Sequence

from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.terms import DBR, expand
from geosdk.reason.answer.wording import amount, called, listed, names_of
from geosdk.reason.operators.holders import country_of
from geosdk.reason.operators.relations import look_up
from geosdk.reason.program import queries
from geosdk.reason.program.step import Hop, Row, one, some
from geosdk.reason.program.values import DeadEndError, Numbers, Things, Truth, Words
from geosdk.reason.vocabulary import RELATIONS

PHRASES = {
    "hello": "hello",
    "goodbye": "goodbye",
    "please": "please",
    "thanks": "thank you",
    "yes_word": "yes",
    "no_word": "no",
    "sorry": "sorry",
    "help": "help!",
    "how_much": "how much is it?",
    "toilet": "where is the toilet?",
    "speak_english": "do you speak English?",
    "cheers": "cheers!",
    "bill": "the bill, please",
}
# An appliance bears mains this far from its rating: 110 V runs on Mexico's 127, and 120 V, weakly, on Japan's 100.
LOWEST_SHARE, HIGHEST_SHARE = 0.8, 1.16
FULL_POWER_SHARE = 0.9
_ENGLISH = DBR + "English_language"
# What a visitor most often means by a word that the country's own money bears too.
_BEST_KNOWN = (DBR + "US_dollar", DBR + "British_pound")


def phrase(hop: Hop, word: str, target: Things) -> Words:
    """How to say one of ``PHRASES`` in a language, or at a place. "French" is the language before it is France."""
    first = some(target)[0]
    named = [thing for thing in (target.members if target.meanings else [one(target)]) if thing.is_a("dbo:Language")]
    spoken = [(named[0], None)] if named else list(_spoken_at(hop, first))
    predicate = "gs:phrase" + word.removesuffix("_word").title().replace("_", "")
    predicates = [predicate, f"{predicate}Romanised", f"{predicate}Note"]
    subjects = dict.fromkeys(thing.iri for pair in spoken for thing in pair if thing)
    rows = hop.fetch(queries.facts(queries.one_of("subject", subjects), predicates)) if subjects else []
    for language, country in spoken:
        for holder in filter(None, (country, language)):
            stated = {row.predicate: row for row in rows if row.subject == holder.iri}
            if expand(predicate) in stated:
                hop.keep(stated.values())
                text, romanised, note = (stated[it].object if it in stated else "" for it in map(expand, predicates))
                return _said(PHRASES[word], language, text, romanised, note)
    where = f"in {called(spoken[0][0])}" if spoken else f"in {target.name}"
    raise DeadEndError("not_covered", f'I do not know how to say "{PHRASES[word]}" {where}')


def accepts(hop: Hop, place: Things, currency: Things) -> Truth:
    """Whether a currency is the country's own or is widely taken there. Any meaning of "dollars" will do."""
    some(currency)
    if not (meant := [thing for thing in currency.members if thing.is_a("dbo:Currency")]):
        raise DeadEndError("not_understood", f"{currency.name} is no currency that I know")
    country, others = _country(hop, place), RELATIONS["other_currencies"]
    rows = _facts(hop, country, ["dbo:currency", *others.predicates, *others.notes])
    own, taken = (hop.things(row.object for row in rows[name]) for name in ("dbo:currency", "gs:otherCurrency"))
    where, is_listed = called(country), any(rows[name] for name in others.predicates)
    if foreign := [thing for thing in taken if thing in meant]:
        notes = [row.object for row in rows["gs:otherCurrencyNote"] if row.source == rows["gs:otherCurrency"][0].source]
        says = f"people in {where} widely take {names_of(foreign)} as well as {names_of(own) or 'their own money'}"
        return Truth(True, says="; ".join([says, *notes]))
    if local := [thing for thing in own if thing in meant]:
        says = f"{names_of(local)} is the currency of {where}"
        if namesakes := [thing for thing in meant if thing.iri in _BEST_KNOWN and thing not in own]:
            verdict = "isn't widely taken" if is_listed else "may not be taken"
            return Truth(True, says=f"{says}, but {called(namesakes[0])} {verdict} there")
        hop.keep(rows["dbo:currency"])
        return Truth(True, says=says)
    name = called(meant[0]) if len(meant) == 1 else currency.name
    if not is_listed:
        instead = f"; its own money is {names_of(own)}" if own else ""
        raise DeadEndError("not_covered", f"I do not know whether people in {where} widely take {name}{instead}")
    return Truth(False, says=f"few places in {where} take {name}; pay with {listed(map(called, (*own, *taken)), 'or')}")


def works_at(hop: Hop, place: Things, volts: Numbers) -> Truth:
    """Whether an appliance rated for a voltage, or for a range of them, suits the mains."""
    if volts.unit not in ("V", None) or len(volts.numbers) != 1:
        raise DeadEndError("not_understood", f"{volts.name} is no voltage")
    lowest, highest = volts.earliest or volts.numbers[0], volts.numbers[0]
    country = _country(hop, place)
    rows = _facts(hop, country, ["gs:localVoltage", "gs:voltage"])
    hop.keep(stated := rows["gs:localVoltage"] or rows["gs:voltage"])
    if not (mains := sorted(float(row.object) for row in stated)):
        raise DeadEndError("not_covered", f"I do not know the mains voltage of {called(country)}")
    supply = f"the mains in {called(country)} is {listed((amount(it, 'V') for it in mains), 'or')}"
    appliance = f"an appliance for {f'{lowest:g}-' * (lowest < highest)}{amount(highest, 'V')}"
    verdicts = {LOWEST_SHARE * lowest <= it <= HIGHEST_SHARE * highest for it in mains}
    if len(verdicts) > 1:
        raise DeadEndError("unsure", f"{supply}, depending on the place, so ask before you plug in {appliance}")
    if not verdicts.pop():
        harm = "would damage" if mains[0] > highest else "is too low for"
        return Truth(False, says=f"{supply}, which {harm} {appliance}: you need a voltage converter")
    weakly = ", though with less power" * (mains[0] < FULL_POWER_SHARE * lowest)
    return Truth(True, says=f"{supply}, so {appliance} will work{weakly}; you may still need a plug adapter")


def _spoken_at(hop: Hop, place: Thing) -> Iterator[tuple[Thing, Thing | None]]:
    """The main language, then the other widely spoken ones; the country comes with the one that is its own.

    A country's own wording, such as Brazil's, is in its main language. English is no help as a second choice.
    """
    country = country_of(hop, place)
    national = _languages(hop, country, "language") if country else []
    main = _languages(hop, place, "language")
    others = _languages(hop, place, "languages") + (_languages(hop, country, "languages") if country else [])
    for language in dict.fromkeys([*main, *(it for it in others if it.iri != _ENGLISH)]):
        yield language, country if language in national else None


def _languages(hop: Hop, place: Thing, relation: str) -> list[Thing]:
    return list(hop.things(row.object for _, _, rows in look_up(hop, [place], RELATIONS[relation]) for row in rows))


def _said(meaning: str, language: Thing, text: str, romanised: str, note: str) -> Words:
    if language.iri == _ENGLISH:
        says = f'in English, you just say "{text}"'
    else:
        says = f'in {called(language)}, "{meaning}" is "{text}"' + f" ({romanised})" * bool(romanised)
    words = tuple(filter(None, (text, romanised)))
    return Words(words, name=text, says="; ".join(filter(None, (says, note))))


def _country(hop: Hop, place: Things) -> Thing:
    if (country := country_of(hop, one(place))) is None:
        raise DeadEndError("not_covered", f"that depends on the country, and I cannot tie {place.name} to one")
    return country


def _facts(hop: Hop, country: Thing, predicates: Sequence[str]) -> dict[str, list[Row]]:
    rows = hop.fetch(queries.facts(queries.one_of("subject", [country.iri]), predicates))
    return {name: [row for row in rows if row.predicate == expand(name)] for name in predicates}
