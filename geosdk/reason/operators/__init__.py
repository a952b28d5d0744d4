"""The operator table. A new operator is a new row, and questions that teach it to the policy."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto

from geosdk.reason.operators import (
    borders,
    calendar,
    climate,
    clocks,
    conditions,
    containment,
    contents,
    description,
    directions,
    guidebook,
    hours,
    latitude,
    logic,
    matching,
    nearness,
    relations,
    routes,
    selection,
    sights,
    sun,
)
from geosdk.reason.program.values import Result, Sort
from geosdk.reason.vocabulary import Kind

THINGS, NUMBER, TEXT, TRUTH, MONTH, CLASS = (Sort.THINGS, Sort.NUMBER, Sort.TEXT, Sort.TRUTH, Sort.MONTH, Sort.CLASS)
ORDER, COMPARISON, DIRECTION, MEASURED = Sort.ORDER, Sort.COMPARISON, Sort.DIRECTION, Sort.NUMBER_RELATION
RELATION = Sort.THINGS_RELATION | MEASURED | Sort.TEXT_RELATION | Sort.TRUTH_RELATION
COUNTED = Sort.THINGS_RELATION | CLASS
RESULT = THINGS | NUMBER | TEXT | TRUTH
VALUE = RESULT | Sort.WORD | MONTH | Sort.ORDINAL


class Trait(Flag):
    """What the rest of the code needs to know of an operator."""

    NONE = 0
    SEARCH = auto()  # searches the map around a place
    OFFER = auto()  # gives one place, which "another one" then leaves out
    CHOICE = auto()  # picks one of many, so the answer says why that one
    RANK = auto()  # takes a superlative
    PLACING = auto()  # says where a thing is, which stays what the conversation is about
    HOURS = auto()  # reads opening hours
    SYMMETRIC = auto()  # its arguments may change places
    ITSELF = auto()  # asks about a thing itself, so "this castle" is more than a position to it
    GUESSABLE = auto()  # is often right by chance


SEARCH, OFFER, CHOICE, RANK, PLACING, HOURS, SYMMETRIC, ITSELF, GUESSABLE = Trait


@dataclass(frozen=True)
class Operator:
    """``gives`` is ``None`` where the relation decides it. ``asks`` is the sub-question, with the arguments' names.

    ``run`` fills a template of ``queries``, and words the result.
    """

    name: str
    takes: tuple[Sort, ...]
    gives: Sort | None
    asks: str
    run: Callable[..., Result | Kind]
    traits: Trait = Trait.NONE


_ROWS = (
    ("decline", (Sort.REASON,), TEXT, "Can that be answered?", logic.decline),
    ("at", (CLASS, THINGS), THINGS, "Which {0} is {1} in or at?", containment.at),
    ("whereis", (THINGS,), THINGS, "Where is {0}?", containment.whereis, PLACING),
    ("all", (CLASS, THINGS), THINGS, "What is each {0} in {1}?", contents.all_in, ITSELF),
    ("inside", (THINGS, THINGS), TRUTH, "Is {0} in {1}?", containment.inside, ITSELF),
    ("hemisphere", (THINGS,), TEXT, "In which hemisphere is {0}?", latitude.hemisphere),
    ("follow", (THINGS, RELATION), None, "What is the {1} of {0}?", relations.follow, ITSELF),
    ("where", (THINGS, RELATION, VALUE), THINGS, "Which of {0} have {2} as their {1}?", selection.where, CHOICE),
    ("filter", (THINGS, MEASURED, COMPARISON, NUMBER), THINGS, "Which of {0} have a {1} {2} {3}?", selection.filter_by),
    ("rank", (THINGS, MEASURED, ORDER), THINGS, "Which of {0} has the {2} {1}?", selection.rank,
     CHOICE | RANK),
    ("nth", (THINGS, MEASURED, ORDER, Sort.ORDINAL), THINGS, "Which of {0} has the {3} {2} {1}?", selection.rank,
     CHOICE | RANK),
    ("top", (THINGS, MEASURED, ORDER, NUMBER), THINGS, "Which {3} of {0} have the {2} {1}?", selection.top,
     RANK),
    ("rank_count", (THINGS, COUNTED, ORDER), THINGS, "Which of {0} has the {2} number of {1}?", selection.rank_count,
     RANK),
    ("total", (THINGS, MEASURED), NUMBER, "What is the total {1} of {0}?", selection.total),
    ("describe", (THINGS,), THINGS, "What are the main facts about {0}?", description.describe, ITSELF),
    ("nearest", (CLASS, THINGS), THINGS, "Which {0} is nearest to {1}?", nearness.nearest, SEARCH | OFFER | CHOICE),
    ("within", (CLASS, THINGS, NUMBER), THINGS, "Which {0} is within {2} of {1}?", nearness.within, SEARCH),
    ("around", (CLASS, THINGS), THINGS, "Which {0} is near {1}?", nearness.around, SEARCH),
    ("closest", (THINGS, THINGS, ORDER), THINGS, "Which of {0} has the {2} nearness to {1}?", nearness.closest, CHOICE),
    ("toward", (THINGS, DIRECTION, THINGS), THINGS, "Which of {0} lie {1} of {2}?", directions.toward, CHOICE),
    ("distance", (THINGS, THINGS), NUMBER, "How far is it from {0} to {1}?", nearness.distance, SYMMETRIC),
    ("direction", (THINGS, THINGS), TEXT, "In which direction from {0} is {1}?", directions.direction),
    ("side", (THINGS, DIRECTION, THINGS), TEXT, "Is {2} to the {1} of {0}, or the other way?", directions.side,
     GUESSABLE),
    ("lies", (THINGS, DIRECTION, THINGS), TRUTH, "Does {0} lie {1} of {2}?", directions.lies),
    ("tropical", (THINGS,), TRUTH, "Is {0} in the tropics?", latitude.tropical),
    ("from_equator", (THINGS,), NUMBER, "How far is {0} from the equator?", latitude.from_equator),
    ("both", (THINGS, THINGS), THINGS, "What are {0} and {1} together?", logic.both, SYMMETRIC | ITSELF),
    ("intersect", (THINGS, THINGS), THINGS, "Which are among both {0} and {1}?", logic.intersect, SYMMETRIC),
    ("exclude", (THINGS, THINGS), THINGS, "Which of {0} are not {1}?", logic.exclude, ITSELF),
    ("count", (THINGS,), NUMBER, "How many are {0}?", logic.count, GUESSABLE),
    ("exists", (THINGS,), TRUTH, "Are there any of {0}?", logic.exists),
    ("is", (VALUE, VALUE), TRUTH, "Is {0} the same as {1}?", logic.same, SYMMETRIC | ITSELF),
    ("not", (TRUTH,), TRUTH, "Is the opposite true?", logic.negate),
    ("compare", (NUMBER, COMPARISON, NUMBER), TRUTH, "Is {0} {1} {2}?", logic.compare),
    ("difference", (NUMBER, NUMBER), NUMBER, "By how much do {0} and {1} differ?", logic.difference, SYMMETRIC),
    ("choose", (NUMBER, NUMBER, ORDER), THINGS, "Which is the {2}, {0} or {1}?", logic.choose, RANK | GUESSABLE),
    ("also", (RESULT, RESULT), Sort.PAIR, "What are both answers?", logic.also, ITSELF),
    ("temperature", (THINGS, MONTH), NUMBER, "What is the usual temperature of {0} in {1}?", climate.temperature),
    ("rain", (THINGS, MONTH), NUMBER, "How much rain does {0} usually get in {1}?", climate.rain),
    ("weather", (THINGS, MONTH), TEXT, "What is the usual weather of {0} in {1}?", climate.weather),
    ("feels", (THINGS, MONTH, Sort.FEELING), TRUTH, "Is {0} usually {2} in {1}?", climate.feels),
    ("peak_month", (THINGS, Sort.MEASURE, ORDER), TEXT, "In which month has {0} the {2} {1}?", climate.peak_month),
    ("season", (THINGS, MONTH), TEXT, "Which season is {1} at {0}?", climate.season),
    ("utc_offset", (THINGS,), NUMBER, "What is the time zone of {0}?", clocks.utc_offset),
    ("local_time", (THINGS,), TEXT, "What time is it at {0}?", clocks.local_time),
    ("daylight_saving", (THINGS,), TRUTH, "Do the clocks change at {0}?", clocks.daylight_saving),
    ("time_difference", (THINGS, THINGS), NUMBER, "How do the clocks of {0} and {1} differ?", clocks.time_difference,
     SYMMETRIC),
    ("during", (THINGS, MONTH), THINGS, "Which of {0} fall in {1}?", calendar.during),
    ("when", (THINGS,), TEXT, "When is {0}?", calendar.when),
    ("upcoming", (THINGS,), THINGS, "Which of {0} comes next?", calendar.upcoming),
    ("age", (THINGS,), NUMBER, "How old is {0}?", calendar.age, ITSELF),
    ("century", (THINGS,), TEXT, "In which century was {0} built?", calendar.century, ITSELF),
    ("matching", (THINGS, Sort.DESCRIPTION), THINGS, "Which of {0} fits the description?", matching.matching),
    ("having", (CLASS, Sort.CONDITION), CLASS, "Which {0} {1}?", conditions.having),
    ("meets", (THINGS, Sort.CONDITION), TRUTH, "Is it true that {0} {1}?", conditions.meets),
    ("nearest_toward", (CLASS, DIRECTION, THINGS), THINGS, "Which {0} is nearest {1} of {2}?", nearness.nearest_toward,
     SEARCH | OFFER | CHOICE),
    ("nth_nearest", (CLASS, THINGS, Sort.ORDINAL), THINGS, "Which {0} is {2} nearest to {1}?", nearness.nth_nearest,
     SEARCH | OFFER | CHOICE),
    ("sights", (THINGS,), THINGS, "What is there to see around {0}?", sights.sights),
    ("open_at", (CLASS, MONTH), CLASS, "Which {0} is open then?", hours.open_at, HOURS),
    ("is_open", (THINGS, MONTH), TRUTH, "Is {0} open then?", hours.is_open, HOURS),
    ("opens", (THINGS, MONTH), TEXT, "When does {0} open?", hours.opens, HOURS),
    ("closes", (THINGS, MONTH), TEXT, "When does {0} close?", hours.closes, HOURS),
    ("hours", (THINGS, MONTH), TEXT, "What are the opening hours of {0}?", hours.hours, HOURS),
    ("route", (THINGS, THINGS), THINGS, "Which way from {0} is {1}, and how far?", routes.route),
    ("coordinates", (THINGS,), TEXT, "What are the coordinates of {0}?", routes.coordinates),
    ("sun", (THINGS, Sort.SUN_EVENT, MONTH), TEXT, "When is {1} at {0}?", sun.sun),
    ("day_length", (THINGS, MONTH), NUMBER, "How long is the day at {0}?", sun.day_length),
    ("is_dark", (THINGS, MONTH), TRUTH, "Is it dark at {0}?", sun.is_dark),
    ("border_distance", (THINGS,), NUMBER, "How far is the nearest border from {0}?", borders.border_distance),
    ("border_with", (THINGS, THINGS), NUMBER, "How far from {0} is the border of {1}?", borders.border_with),
    ("time_in", (THINGS, MONTH, THINGS), TEXT, "At {1} in {0}, what time is it at {2}?", clocks.time_in),
    ("local_date", (THINGS,), TEXT, "What day is it at {0}?", clocks.local_date),
    ("is_holiday", (THINGS, MONTH), TRUTH, "Is that day a public holiday at {0}?", calendar.is_holiday),
    ("phrase", (Sort.PHRASE, THINGS), TEXT, "How is it said in {1}?", guidebook.phrase),
    ("accepts", (THINGS, THINGS), TRUTH, "Is {1} taken at {0}?", guidebook.accepts),
    ("works_at", (THINGS, NUMBER), TRUTH, "Does the mains at {0} suit {1}?", guidebook.works_at),
)  # fmt: skip
OPERATORS = {row[0]: Operator(*row) for row in _ROWS}


def named_with(trait: Trait) -> frozenset[str]:
    return frozenset(name for name, operator in OPERATORS.items() if trait in operator.traits)
