"""Tree search over programs, and the record of the branches that lost."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import Any, Protocol, TypeVar

from geosdk.reason.accounting import Word, is_echoed, left_out, unaccounted, words_of
from geosdk.reason.answer.wording import listed, sentence, statement
from geosdk.reason.context import Ablation
from geosdk.reason.linking.mentions import Mention, masked
from geosdk.reason.misreadings import is_misread, wrong_type
from geosdk.reason.program.execute import Link, run_step
from geosdk.reason.program.step import Setting
from geosdk.reason.program.syntax import STOP, Call
from geosdk.reason.program.values import DeadEndError, Sort
from geosdk.reason.verifier import Verifier
from geosdk.results import Branch, BranchStep, Outcome

# The paper's three queries a step.
BRANCHES = 3
# A chain this unlikely cannot change the outcome; it also bounds the tree at 25 leaves.
MIN_PROBABILITY = 0.04
MIN_CORRECTNESS = 0.05
UNCLEAR = "I am not sure what is being asked; try a shorter question"
P = TypeVar("P")
# Together they hold the branches to a few kilobytes of JSON; a step over "all towns" has thousands of facts.
MAX_BRANCHES = 6
MAX_FACTS = 2
LONGEST_RESULT = 200


class Proposer(Protocol[P]):
    """A policy. Its plans each have a ``program``, a ``probability`` and the words' ``meanings``."""

    def begin(self, masked_question: str, mention_sorts: Sequence[Sort]) -> P: ...

    def next_steps(self, plan: P, most: int, least_probability: float) -> list[P]: ...


@dataclass(frozen=True)
class Leaf:
    """The end of a branch: a whole chain, or the links that ran before a dead end.

    ``probability`` is the policy's, and ``correctness`` the verifier's.
    """

    program: tuple[Call, ...]
    links: tuple[Link, ...]
    probability: float
    dead_end: DeadEndError | None = None
    correctness: float = 1.0
    is_pruned: bool = False
    doubt: float = 0.0  # the highest meaning among the words that it leaves out
    unaccounted: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tree:
    policy: Proposer[Any]
    verifier: Verifier
    without: frozenset[Ablation] = frozenset()

    def search(self, question: str, mentions: Sequence[Mention], setting: Setting) -> list[Leaf]:
        """Grow the likeliest branch first, and back up to the next at a dead end. Leaves come likeliest first."""
        seen = masked(question, mentions)
        root = self.policy.begin(seen, [mention.sort for mention in mentions])
        turn = count()
        waiting: list[tuple[float, int, Any, tuple[Link, ...]]] = [(-1.0, next(turn), root, ())]
        leaves = []
        while waiting:
            _, _, plan, links = heapq.heappop(waiting)
            for longer in self.policy.next_steps(plan, 1 if "tree" in self.without else BRANCHES, MIN_PROBABILITY):
                if longer.program[-1] == STOP:
                    correctness = self._correctness(seen, longer.program)
                    leaves.append(Leaf(plan.program, links, longer.probability, correctness=correctness))
                    continue
                try:
                    link = self._run(longer.program[-1], links, mentions, setting)
                except DeadEndError as dead_end:
                    is_declined = longer.program[0].name == "decline"
                    correctness = 1.0 if is_declined else self._correctness(seen, longer.program)
                    leaves.append(Leaf(longer.program, links, longer.probability, dead_end, correctness))
                    continue
                correctness = self._correctness(seen, longer.program) if link.hop.rows else 1.0
                link = self.verifier.scored(question, link, correctness)
                if "pruning" in self.without or (link.is_relevant and correctness >= MIN_CORRECTNESS):
                    heapq.heappush(waiting, (-longer.probability, next(turn), longer, (*links, link)))
                else:
                    link = replace(link, facts=tuple(fact.model_copy(update={"kept": False}) for fact in link.facts))
                    stopped = DeadEndError("not_understood", UNCLEAR)
                    ran = (*links, link)
                    leaves.append(Leaf(longer.program, ran, longer.probability, stopped, correctness, is_pruned=True))
        if "accounting" not in self.without:
            words = words_of(question, mentions, root.meanings)
            leaves = [_accounted(question, words, mentions, leaf) for leaf in leaves]
        return sorted(leaves, key=lambda leaf: -leaf.probability)

    def _correctness(self, masked_question: str, program: Sequence[Call]) -> float:
        return 1.0 if "correctness" in self.without else self.verifier.correctness(masked_question, program)

    def _run(self, call: Call, links: Sequence[Link], mentions: Sequence[Mention], setting: Setting) -> Link:
        link = run_step(call, links, mentions, setting)
        if "iteration" in self.without and link.hop.sparql and any(earlier.hop.sparql for earlier in links):
            raise DeadEndError("not_covered", "that takes more than one query")
        sources = setting.knowledge.sources
        if "model-written" in self.without and any(sources[row.source].model_written for row in link.hop.used):
            raise DeadEndError("not_covered", "only model-written data says so")
        return link


def _accounted(question: str, words: Sequence[Word], mentions: Sequence[Mention], leaf: Leaf) -> Leaf:
    """A whole chain fails if it leaves out words that mean something, or gives another type than was asked for."""
    if leaf.dead_end:
        return leaf
    loose = left_out(question, words, mentions, leaf.program)
    leaf = replace(leaf, doubt=max((word.meaning for word in loose), default=0.0))
    said = statement(result := leaf.links[-1].result)
    if missed := [
        it for it in unaccounted(question, loose, mentions, leaf.program) if not is_echoed(it, leaf.program, said)
    ]:
        quoted = listed((f'"{text}"' for text in missed), "or")
        dead_end = DeadEndError("not_understood", f"I can't check {quoted}")
        return replace(leaf, dead_end=dead_end, unaccounted=tuple(missed))
    if is_misread(question, mentions, leaf.program, result):
        return replace(leaf, dead_end=DeadEndError("not_understood", UNCLEAR))
    if asked := wrong_type(question, result):
        return replace(leaf, dead_end=DeadEndError("not_covered", f"that asks for {asked}, and I found none"))
    return leaf


def other_branches(pools: Sequence[Sequence[Leaf]]) -> list[Branch]:
    """``pools`` are the leaves grouped by their outcome; the first leaf of the first pool is the answer's."""
    if not pools:
        return []
    others = [(leaf, pool is pools[0]) for pool in pools for leaf in pool][1:]
    others.sort(key=lambda other: -other[0].probability)
    return [_branch(leaf, pools[0][0], agrees) for leaf, agrees in others[:MAX_BRANCHES]]


def _branch(leaf: Leaf, chosen: Leaf, agrees: bool) -> Branch:
    shared = len(list(takewhile(lambda pair: pair[0] is pair[1], zip(leaf.links, chosen.links, strict=False))))
    steps = [_branch_step(link) for link in leaf.links[shared:]]
    if leaf.dead_end and leaf.dead_end.asked:
        steps.append(BranchStep(question=leaf.dead_end.asked))
    outcome, why = _fate(leaf, agrees)
    return Branch(
        after_step=sum(bool(link.hop.sparql) for link in leaf.links[:shared]),
        steps=steps,
        probability=round(leaf.probability, 3),
        correctness=round(leaf.correctness, 3),
        outcome=outcome,
        why=why,
    )


def _branch_step(link: Link) -> BranchStep:
    result = sentence(statement(link.result))
    return BranchStep(
        question=link.question,
        result=result if len(result) <= LONGEST_RESULT else f"{result[:LONGEST_RESULT]}…",
        facts=sorted(link.facts, key=lambda fact: not fact.kept)[:MAX_FACTS],
    )


def _fate(leaf: Leaf, agrees: bool) -> tuple[Outcome, str]:
    if leaf.is_pruned and not leaf.links[-1].is_relevant:
        return "pruned", "The verifier found its facts beside the point."
    if leaf.is_pruned:
        return "pruned", "The verifier found that it does not ask what the question asks."
    if leaf.dead_end:
        return "dead_end", sentence(str(leaf.dead_end))
    if agrees:
        return "agrees", "It reaches the same answer, and adds to its confidence."
    return "outvoted", "Another outcome had more support."
