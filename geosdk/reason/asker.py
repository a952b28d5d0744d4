"""``ask``: link the names, search the tree, and answer only if enough of it agrees."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.geodesy import Position
from geosdk.reason.answer.border_doubt import with_border_doubt
from geosdk.reason.answer.compose import compose, unknown, values_of
from geosdk.reason.answer.confidence import place_confidence
from geosdk.reason.answer.wording import statement
from geosdk.reason.context import Context
from geosdk.reason.language.passages import with_passage
from geosdk.reason.language.policy import LanguagePolicy
from geosdk.reason.language.prompting import Prompter
from geosdk.reason.language.rewording import reworded
from geosdk.reason.language.splitting import split_answer
from geosdk.reason.linking.entities import Linker, Whereabouts
from geosdk.reason.linking.mentions import Mention
from geosdk.reason.linking.names import NameSpotter
from geosdk.reason.policy import MAX_TOKENS, Policy
from geosdk.reason.program.step import Setting
from geosdk.reason.program.values import DeadEndError, Period, Things
from geosdk.reason.search import UNCLEAR, Leaf, Tree, other_branches
from geosdk.reason.text_encoder import TextEncoder
from geosdk.reason.verifier import CorrectnessModel, Verifier
from geosdk.reason.vocabulary.imported import ImportedTerms
from geosdk.results import Answer, Location
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.llama.model import MODEL_FILE
from geosdk_runtime.onnx.session import Compute

# An answer must be likelier right than wrong, all doubts together.
MIN_CONFIDENCE = 0.5
# The verifier learned on as many wrong chains as right ones, and most that reach it are right, so its doubt is
# tempered. Chosen on held-out questions, for the most right answers less three times the wrong ones.
VERIFIER_WEIGHT = 0.3


class Asker:
    def __init__(self, bundle: OpenBundle, knowledge: KnowledgeBase, compute: Compute) -> None:
        self._reader = reader = TextEncoder(bundle.part("reader"), compute, MAX_TOKENS)
        has_verifier = "verifier" in bundle.manifest.parts
        self._knowledge = knowledge
        policy = bundle.part("policy")
        kind = LanguagePolicy if MODEL_FILE in policy.record.files else Policy
        self.policy: Policy | LanguagePolicy = kind(policy, compute, reader)
        self.verifier = Verifier(reader, CorrectnessModel(bundle.part("verifier"), compute) if has_verifier else None)
        self._prompter = Prompter(bundle.part("lm"), compute) if "lm" in bundle.manifest.parts else None
        self._spotter = NameSpotter(knowledge.gazetteer, self.policy.ordinary_words, self.policy.is_word)
        self._linker = Linker(self._spotter, ImportedTerms(knowledge.store))

    def ask(self, question: str, situation: Context) -> Answer:
        """The graph answers. A language model helps only where the graph is silent, and with the wording."""
        answer, is_open = self._from_graph(question, situation)
        if self._prompter is None:
            return answer
        if answer.reason == "not_understood" and "splitting" not in situation.without:
            respelt, _, mentions = self.read(question, situation)
            split = split_answer(respelt, mentions, self._prompter, lambda it: self._from_graph(it, situation)[0])
            if split and split.confidence >= MIN_CONFIDENCE:
                return split.model_copy(update={"question": question})
        if is_open and "passages" not in situation.without:
            return with_passage(answer, self._prompter, self.verifier, may_answer=situation.allow_llm_answers)
        is_worded = answer.status == "answered" and "wording" not in situation.without
        return reworded(answer, self._prompter) if is_worded else answer

    def _from_graph(self, question: str, situation: Context) -> tuple[Answer, bool]:
        """The answer, and whether the question is left open."""
        question, setting, mentions = self.read(question, situation)
        leaves = Tree(self.policy, self.verifier, situation.without).search(question, mentions, setting)
        pools = _pools(question, leaves)
        answer = _decide(question, pools, mentions, situation.location)
        answer = with_border_doubt(answer, pools[0][0].links if pools else (), mentions)
        context = {"location": situation.location, "question": setting.question, "branches": other_branches(pools)}
        return answer.model_copy(update=context), _is_open(answer, pools[0][0] if pools else None)

    def read(self, question: str, situation: Context) -> tuple[str, Setting, list[Mention]]:
        """Mend the question's typos, and settle what "here", "now" and each name mean."""
        typed, question, location, position = question, self._spotter.respelt(question), situation.location, None
        if location and location.lat is not None and location.lon is not None:
            position = Position(location.lat, location.lon)
        guessed = location.place if location and location.is_estimate else None
        setting = Setting(self._knowledge, situation.moment, position, guessed, situation.look)
        country = setting.around.country if position else None
        mentions = self._linker.mentions(question, Whereabouts(position, country.iri if country else None))
        setting.clock_moment = _moment_named(situation.moment, mentions, position)
        setting.question, setting.likeness = typed, partial(self._likeness, typed)
        return question, setting, mentions

    def _likeness(self, question: str, texts: Sequence[str]) -> list[float]:
        vectors = self._reader.embed([question, *texts])
        return list(map(float, vectors[1:] @ vectors[0]))


def _pools(question: str, leaves: Sequence[Leaf]) -> list[list[Leaf]]:
    """Chains that reach the same values, or the same kind of dead end, pool their probability. Best pool first."""
    pools: dict[object, list[Leaf]] = defaultdict(list)
    for leaf in leaves:
        try:
            outcome = leaf.dead_end.reason if leaf.dead_end else repr(values_of(leaf.links[-1].result, question))
        except DeadEndError as dead_end:
            leaf, outcome = replace(leaf, dead_end=dead_end), dead_end.reason
        pools[outcome].append(leaf)
    return sorted(pools.values(), key=_support, reverse=True)


def _decide(question: str, pools: list[list[Leaf]], mentions: Sequence[Mention], location: Location | None) -> Answer:
    if not pools:
        return unknown(DeadEndError("not_understood", UNCLEAR))
    leaf, understood = pools[0][0], min(1.0, _support(pools[0]))
    if leaf.dead_end:
        return unknown(leaf.dead_end, leaf.links)
    if understood < MIN_CONFIDENCE:
        return unknown(DeadEndError("not_understood", UNCLEAR), leaf.links, confidence=understood)
    trust = math.prod(link.result.trust for link in leaf.links)
    placed = place_confidence(question, leaf, mentions, location)
    confidence = understood * trust * placed
    if confidence >= MIN_CONFIDENCE:
        return compose(question, leaf.links, confidence)
    if location and placed < min(trust, understood):
        doubt = f"that depends on where the photo was taken, which may or may not be {location.candidates[0].place}"
    else:
        doubt = f"I cannot be sure, but {statement(leaf.links[-1].result)}"
    return unknown(DeadEndError("unsure", doubt), leaf.links, confidence=confidence)


def _is_open(answer: Answer, leaf: Leaf | None) -> bool:
    """Not where the graph found that there is none, nor for what is nearby or needs a place that is in doubt."""
    if answer.reason not in ("not_understood", "not_covered"):
        return False
    if answer.location and answer.location.status != "located":
        return False
    if leaf is None:
        return True
    is_local = any(call.name in ("nearest", "within", "around") for call in leaf.program)
    found = (link.result for link in leaf.links)
    return not is_local and not any(isinstance(it, Things) and it.whole and not it.members for it in found)


def _support(pool: Sequence[Leaf]) -> float:
    return sum(leaf.probability * leaf.correctness**VERIFIER_WEIGHT for leaf in pool)


def _moment_named(now: datetime, mentions: Sequence[Mention], position: Position | None) -> datetime:
    """A question about clocks "in July" is about the middle of the next July."""
    periods = [mention.value for mention in mentions if isinstance(mention.value, Period)]
    if len(periods) != 1:
        return now
    months = periods[0].months_at(position.lat if position else 0)
    month = months[len(months) // 2]
    return now if month == now.month else now.replace(now.year + (month < now.month), month, 15)
