"""The model's wording of an answer (GeoVQA, section 2.3), thrown away unless it is faithful."""

import re

from geosdk.reason.language.prompting import Prompter, labelled
from geosdk.results import Answer

LONGEST_STATEMENT = 240
MAX_TOKENS = 96
_GRAMMAR = r"""root ::= " "? [A-Z0-9] [^\x00-\x1f<>]{4,300} "." """
_TOKEN = re.compile(r"[-+−]?\d+(?:[.,:]\d+)*|[^\W\d_]+(?:['’][^\W\d_]+)?|[°%²]")
_FIGURE = re.compile(r"[-+−]?\d+(?:[.,:]\d+)*(?: ?(?:°[CF]?|%|(?:km|m|mm|ft|feet|miles?|hours?|years?|V|Hz)\b²?))?")
_ABBREVIATED = re.compile(r"\b[A-Z][a-z]{0,2}\.$")
_BEARING = re.compile(r"(?:north|south)?(?:east|west)?(?:ern)?|left|right|ahead|behind|nearest")
# Words that a wording may add or drop freely. Any other must come from the question or the statement.
_PLAIN = frozenset("the a an is are it its it's of in at has have there they you which with".split())  # noqa: SIM905
# A statement with one of these says more than its values do, so it stays as the operator wrote it.
_QUALIFIES = re.compile(
    r"\b(?:no|not|none|never|only|but|about|usually|mostly|some|may|know|at least|at most|or|than|more|\w+n't)\b|[;:]",
    re.I,
)


def reworded(answer: Answer, prompter: Prompter) -> Answer:
    """Only the first sentence is reworded: the reasons and the sources after it stay."""
    statement, gap, rest = answer.text.partition(". ")
    statement += gap.strip()
    # A stop after an initial or "St" may not end the sentence.
    is_plain = not _ABBREVIATED.search(statement) and not _QUALIFIES.search(statement)
    if (
        not is_plain
        or answer.parts
        or len(statement) > LONGEST_STATEMENT
        or any(isinstance(value, bool) for value in answer.values)
    ):
        return answer
    data = labelled({"Question": answer.question, "Statement": statement})
    wording = prompter.reply("wording", data, _GRAMMAR, MAX_TOKENS)
    if not is_faithful(wording, statement, answer):
        return answer
    return answer.model_copy(update={"text": f"{wording} {rest}".strip()})


def is_faithful(wording: str, statement: str, answer: Answer) -> bool:
    """It has each value and name, the same figures in the same order, and no word or qualifier of its own."""
    said, stated, asked = (_TOKEN.findall(text) for text in (wording, statement, answer.question))
    lowered = {word.lower() for word in said}
    names = {word.lower() for word in stated if word[0].isupper() or _BEARING.fullmatch(word)} - _PLAIN
    values = [value for value in answer.values if isinstance(value, str)]
    return (
        wording.endswith(".")
        and ". " not in wording
        and not _QUALIFIES.search(wording)
        and _FIGURE.findall(wording) == _FIGURE.findall(statement)
        and all(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", wording, re.I) for value in values)
        and names <= lowered <= _PLAIN | {word.lower() for word in (*stated, *asked)}
        and _keeps_roles(said, stated, asked, values)
    )


def _keeps_roles(said: list[str], stated: list[str], asked: list[str], values: list[str]) -> bool:
    """Two names may not change places: a name keeps a word that stood before it, or is a value."""

    def leading(words: list[str]) -> set[tuple[str, str]]:
        return {(before.lower(), word) for before, word in zip(["", *words], words, strict=False) if word[0].isupper()}

    free = {word for value in values for word in _TOKEN.findall(value)}
    known = leading(stated) | leading(asked)
    return all(pair in known or pair[1] in free or pair[1].lower() in _PLAIN for pair in leading(said))
