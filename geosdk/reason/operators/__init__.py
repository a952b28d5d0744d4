"""The operator table. A new operator is a new row, and questions that teach it to the policy."""

from collections.abc import Callable
from dataclasses import dataclass

from geosdk.reason.operators import (
    calendar,
    climate,
    clocks,
    containment,
    contents,
    description,
    directions,
    latitude,
    logic,
    matching,
    nearness,
    relations,
    selection,
)
from geosdk.reason.program.values import Result, Sort

THINGS, NUMBER, TEXT, TRUTH, MONTH, CLASS = (Sort.THINGS, Sort.NUMBER, Sort.TEXT, Sort.TRUTH, Sort.MONTH, Sort.CLASS)
ORDER, COMPARISON, DIRECTION, MEASURED = Sort.ORDER, Sort.COMPARISON, Sort.DIRECTION, Sort.NUMBER_RELATION
RELATION = Sort.THINGS_RELATION | MEASURED | Sort.TEXT_RELATION | Sort.TRUTH_RELATION
COUNTED = Sort.THINGS_RELATION | CLASS
RESULT = THINGS | NUMBER | TEXT | TRUTH
VALUE = RESULT | Sort.WORD | MONTH | Sort.ORDINAL


@dataclass(frozen=True)
class Operator:
    """``gives`` is ``None`` where the relation decides it. ``asks`` is the sub-question, with the arguments' names.

    ``run`` fills a template of ``queries``, and words the result.
    """

    name: str
    takes: tuple[Sort, ...]
    gives: Sort | None
    asks: str
    run: Callable[..., Result]


_ROWS = (
    ("decline", (Sort.REASON,), TEXT, "Can that be answered?", logic.decline),
    ("at", (CLASS, THINGS), THINGS, "Which {0} is {1} in or at?", containment.at),
    ("whereis", (THINGS,), THINGS, "Where is {0}?", containment.whereis),
    ("all", (CLASS, THINGS), THINGS, "What is each {0} in {1}?", contents.all_in),
    ("inside", (THINGS, THINGS), TRUTH, "Is {0} in {1}?", containment.inside),
    ("hemisphere", (THINGS,), TEXT, "In which hemisphere is {0}?", latitude.hemisphere),
    ("follow", (THINGS, RELATION), None, "What is the {1} of {0}?", relations.follow),
    ("where", (THINGS, RELATION, VALUE), THINGS, "Which of {0} have {2} as their {1}?", selection.where),
    ("filter", (THINGS, MEASURED, COMPARISON, NUMBER), THINGS, "Which of {0} have a {1} {2} {3}?", selection.filter_by),
    ("rank", (THINGS, MEASURED, ORDER), THINGS, "Which of {0} has the {2} {1}?", selection.rank),
    ("nth", (THINGS, MEASURED, ORDER, Sort.ORDINAL), THINGS, "Which of {0} has the {3} {2} {1}?", selection.rank),
    ("top", (THINGS, MEASURED, ORDER, NUMBER), THINGS, "Which {3} of {0} have the {2} {1}?", selection.top),
    ("rank_count", (THINGS, COUNTED, ORDER), THINGS, "Which of {0} has the {2} number of {1}?", selection.rank_count),
    ("total", (THINGS, MEASURED), NUMBER, "What is the total {1} of {0}?", selection.total),
    ("describe", (THINGS,), THINGS, "What are the main facts about {0}?", description.describe),
    ("nearest", (CLASS, THINGS), THINGS, "Which {0} is nearest to {1}?", nearness.nearest),
    ("within", (CLASS, THINGS, NUMBER), THINGS, "Which {0} is within {2} of {1}?", nearness.within),
    ("around", (CLASS, THINGS), THINGS, "Which {0} is near {1}?", nearness.around),
    ("closest", (THINGS, THINGS, ORDER), THINGS, "Which of {0} has the {2} nearness to {1}?", nearness.closest),
    ("toward", (THINGS, DIRECTION, THINGS), THINGS, "Which of {0} lie {1} of {2}?", directions.toward),
    ("distance", (THINGS, THINGS), NUMBER, "How far is it from {0} to {1}?", nearness.distance),
    ("direction", (THINGS, THINGS), TEXT, "In which direction from {0} is {1}?", directions.direction),
    ("lies", (THINGS, DIRECTION, THINGS), TRUTH, "Does {0} lie {1} of {2}?", directions.lies),
    ("tropical", (THINGS,), TRUTH, "Is {0} in the tropics?", latitude.tropical),
    ("from_equator", (THINGS,), NUMBER, "How far is {0} from the equator?", latitude.from_equator),
    ("both", (THINGS, THINGS), THINGS, "What are {0} and {1} together?", logic.both),
    ("intersect", (THINGS, THINGS), THINGS, "Which are among both {0} and {1}?", logic.intersect),
    ("exclude", (THINGS, THINGS), THINGS, "Which of {0} are not {1}?", logic.exclude),
    ("count", (THINGS,), NUMBER, "How many are {0}?", logic.count),
    ("exists", (THINGS,), TRUTH, "Are there any of {0}?", logic.exists),
    ("is", (VALUE, VALUE), TRUTH, "Is {0} the same as {1}?", logic.same),
    ("not", (TRUTH,), TRUTH, "Is the opposite true?", logic.negate),
    ("compare", (NUMBER, COMPARISON, NUMBER), TRUTH, "Is {0} {1} {2}?", logic.compare),
    ("difference", (NUMBER, NUMBER), NUMBER, "By how much do {0} and {1} differ?", logic.difference),
    ("choose", (NUMBER, NUMBER, ORDER), THINGS, "Which is the {2}, {0} or {1}?", logic.choose),
    ("also", (RESULT, RESULT), Sort.PAIR, "What are both answers?", logic.also),
    ("temperature", (THINGS, MONTH), NUMBER, "What is the usual temperature of {0} in {1}?", climate.temperature),
    ("rain", (THINGS, MONTH), NUMBER, "How much rain does {0} usually get in {1}?", climate.rain),
    ("weather", (THINGS, MONTH), TEXT, "What is the usual weather of {0} in {1}?", climate.weather),
    ("feels", (THINGS, MONTH, Sort.FEELING), TRUTH, "Is {0} usually {2} in {1}?", climate.feels),
    ("peak_month", (THINGS, Sort.MEASURE, ORDER), TEXT, "In which month has {0} the {2} {1}?", climate.peak_month),
    ("season", (THINGS, MONTH), TEXT, "Which season is {1} at {0}?", climate.season),
    ("utc_offset", (THINGS,), NUMBER, "What is the time zone of {0}?", clocks.utc_offset),
    ("local_time", (THINGS,), TEXT, "What time is it at {0}?", clocks.local_time),
    ("daylight_saving", (THINGS,), TRUTH, "Do the clocks change at {0}?", clocks.daylight_saving),
    ("time_difference", (THINGS, THINGS), NUMBER, "How do the clocks of {0} and {1} differ?", clocks.time_difference),
    ("during", (THINGS, MONTH), THINGS, "Which of {0} fall in {1}?", calendar.during),
    ("when", (THINGS,), TEXT, "When is {0}?", calendar.when),
    ("upcoming", (THINGS,), THINGS, "Which of {0} comes next?", calendar.upcoming),
    ("age", (THINGS,), NUMBER, "How old is {0}?", calendar.age),
    ("century", (THINGS,), TEXT, "In which century was {0} built?", calendar.century),
    ("matching", (THINGS,), THINGS, "Which of {0} fits the description?", matching.matching),
)  # fmt: skip
OPERATORS = {row[0]: Operator(*row) for row in _ROWS}
