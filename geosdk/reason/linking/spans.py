"""The mentions that are found with no gazetteer: times, kinds of place, conditions and numbers."""

from collections.abc import Callable, Sequence

from geosdk.reason.linking.kinds import find_kinds
from geosdk.reason.linking.mentions import Mention, find_numbers
from geosdk.reason.linking.times import find_times


def find_spans(question: str, kinds: Callable[[str], Sequence[Mention]] = find_kinds) -> list[Mention]:
    """In order. Of two that overlap, the longer wins: "24 hours" is a condition, and "9 pm" is no number."""
    found: list[Mention] = []
    candidates = (*find_times(question), *kinds(question), *find_numbers(question))
    for mention in sorted(candidates, key=lambda mention: mention.start - mention.end):
        if not any(other.overlaps(mention.start, mention.end) for other in found):
            found.append(mention)
    return sorted(found, key=lambda mention: mention.start)
