"""``ask``: link the names, search the tree, and answer only if enough of it agrees."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, tzinfo
from functools import partial

from geosdk.knowledge.base import KnowledgeBase
from geosdk.knowledge.gazetteer import Thing
from geosdk.knowledge.geodesy import Position
from geosdk.knowledge.zones import zone_at
from geosdk.locate.calibration import Logistic
from geosdk.reason.answer.border_doubt import with_border_doubt
from geosdk.reason.answer.compose import compose, steps_of, unknown, values_of
from geosdk.reason.answer.confidence import (
    CONFIDENCE_FILE,
    UNFITTED,
    features_of,
    name_confidence,
    place_confidence,
    trust_of,
)
from geosdk.reason.answer.wording import AMBIGUOUS_NAME, listed, sentence, statement
from geosdk.reason.context import Ablation, Context
from geosdk.reason.conversation import dangles, earlier_mention, take_turn, topic_of, with_here
from geosdk.reason.language.passages import with_passage
from geosdk.reason.language.policy import LanguagePolicy
from geosdk.reason.language.prompting import Prompter
from geosdk.reason.language.rewording import reworded
from geosdk.reason.language.splitting import split_answer
from geosdk.reason.linking.entities import Linker, Whereabouts
from geosdk.reason.linking.kind_guesses import KindFinder
from geosdk.reason.linking.languages import other_language
from geosdk.reason.linking.mentions import Mention
from geosdk.reason.linking.names import NameSpotter
from geosdk.reason.linking.shorthand import written_out
from geosdk.reason.operators import Trait
from geosdk.reason.policy import Policy
from geosdk.reason.program.execute import spoken
from geosdk.reason.program.step import Setting
from geosdk.reason.program.syntax import MAX_MENTIONS
from geosdk.reason.program.values import DeadEndError, Description, Period, Things
from geosdk.reason.search import UNCLEAR, Leaf, Tree, other_branches
from geosdk.reason.text_encoder import TextEncoder
from geosdk.reason.verifier import CorrectnessModel, Verifier
from geosdk.results import Answer, Location
from geosdk.storage.reader import OpenBundle
from geosdk_runtime.llama.model import MODEL_FILE
from geosdk_runtime.onnx.session import Compute

# An answer must be likelier right than wrong, all doubts together.
MIN_CONFIDENCE = 0.5
# A wrong answer costs a traveller about twice what a right one gains, so the question must be this well understood.
MIN_UNDERSTOOD = 0.65
# The verifier learned on as many wrong chains as right ones, and most that reach it are right, so its doubt is
# tempered when outcomes are ranked. It was chosen on held-out questions.
VERIFIER_WEIGHT = 0.3


class Asker:
    def __init__(self, bundle: OpenBundle, knowledge: KnowledgeBase, compute: Compute) -> None:
        self._reader = reader = TextEncoder(bundle.part("reader"), compute)
        has_verifier = "verifier" in bundle.manifest.parts
        self._knowledge = knowledge
        policy = bundle.part("policy")
        kind = LanguagePolicy if MODEL_FILE in policy.record.files else Policy
        self.policy: Policy | LanguagePolicy = kind(policy, compute, reader)
        correctness = CorrectnessModel(bundle.part("verifier"), compute, reader) if has_verifier else None
        self.verifier = Verifier(reader, correctness)
        self._confidence = UNFITTED
        if CONFIDENCE_FILE in policy.record.files:
            self._confidence = Logistic.model_validate_json(policy.file(CONFIDENCE_FILE).read_bytes())
        self._prompter = Prompter(bundle.part("lm"), compute) if "lm" in bundle.manifest.parts else None
        self._spotter = NameSpotter(knowledge, self.policy.ordinary_words, self.policy.is_word)
        self.linker = Linker(self._spotter, KindFinder(knowledge, self.policy.is_word, reader.embed))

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
        """The stages in order. Gives the answer, and whether the question is left open."""
        link = partial(self._link, situation=situation)
        turn = take_turn(written_out(question), situation.topic, self._knowledge.gazetteer, link)
        text, setting, mentions = self.read(turn.question, situation, turn.earlier)
        setting.excluded = turn.excluded
        if language := other_language(text, mentions):
            refusal = unknown(DeadEndError("not_understood", f"that looks like {language}, and I only read English"))
            return refusal.model_copy(update={"location": situation.location, "question": question}), False
        pools = self.search(text, mentions, setting, situation.without)
        if setting.position and not mentions and _is_refused(pools) and (placed := with_here(text)):
            text, pools = placed, self.search(placed, mentions, setting, situation.without)
        answer = _decide(text, pools, mentions, situation.location, self._confidence)
        best = pools[0][0] if pools else None
        answer = with_border_doubt(text, answer, best.links if best else (), mentions)
        if best and dangles(text, best.links, situation):
            answer = unknown(DeadEndError("not_understood", "I cannot tell which place you mean; give its name"))
        is_understood = best is not None and (answer.reason != "not_understood" or bool(best.unaccounted))
        links = best.links if best and is_understood else ()
        topic = topic_of(replace(turn, question=text), mentions, links, situation.topic)
        context = {"location": situation.location, "question": question, "branches": other_branches(pools)}
        return answer.model_copy(update={**context, "topic": topic}), _is_open(answer, best)

    def read(
        self, question: str, situation: Context, earlier: Sequence[Thing] = ()
    ) -> tuple[str, Setting, list[Mention]]:
        """Mend the question's typos, and settle what "here", "now" and each name mean."""
        typed, question, location, position = question, self._spotter.respelt(question), situation.location, None
        if location and location.lat is not None and location.lon is not None:
            position = Position(location.lat, location.lon)
        guessed = location.place if location and location.is_estimate else None
        zone = partial(_zone_of, self._knowledge, location)
        setting = Setting(self._knowledge, situation.when, position, guessed, situation.look, zone)
        country = setting.around.country if position else None
        last = earlier[0] if earlier else None
        mentions = self.linker.mentions(question, Whereabouts(position, country.iri if country else None, last))
        if earlier and len(mentions) < MAX_MENTIONS:
            mentions.insert(0, earlier_mention(earlier))
        setting.clock_moment = _moment_named(setting, mentions)
        setting.description = Description(typed, partial(self._likeness, typed), name="the description")
        return question, setting, mentions

    def search(
        self, question: str, mentions: Sequence[Mention], setting: Setting, without: frozenset[Ablation] = frozenset()
    ) -> list[list[Leaf]]:
        """The chains of the tree, pooled by their outcome. The best pool is first."""
        return _pools(question, Tree(self.policy, self.verifier, without).search(question, mentions, setting))

    def _link(self, question: str, situation: Context) -> list[Mention]:
        return self.read(question, situation)[2]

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


def _is_refused(pools: list[list[Leaf]]) -> bool:
    return bool(pools) and pools[0][0].dead_end is not None and pools[0][0].dead_end.reason == "not_understood"


def _decide(
    question: str, pools: list[list[Leaf]], mentions: Sequence[Mention], location: Location | None, fitted: Logistic
) -> Answer:
    if not pools:
        return unknown(DeadEndError("not_understood", UNCLEAR))
    leaf = pools[0][0]
    if leaf.unaccounted:
        return _with_offer(leaf, location)
    if leaf.dead_end:
        return unknown(leaf.dead_end, leaf.links)
    understood, trust = fitted(features_of(pools[0])), trust_of(leaf)
    if understood < MIN_UNDERSTOOD:
        return unknown(DeadEndError("not_understood", UNCLEAR), leaf.links, confidence=understood)
    named, placed = name_confidence(question, leaf, mentions), place_confidence(question, leaf, mentions, location)
    confidence = min(understood, trust) * named * placed
    if confidence >= MIN_CONFIDENCE:
        return compose(question, leaf.links, confidence)
    if location and placed < min(trust, understood, named):
        doubt = f"that depends on where the photo was taken, which may or may not be {location.candidates[0].place}"
    elif named < trust:
        doubt = _ambiguous(question, mentions)
    else:
        doubt = f"I cannot be sure, but {said}" if (said := statement(leaf.links[-1].result)) else UNCLEAR
    return unknown(DeadEndError("unsure", doubt), leaf.links, confidence=confidence)


def _with_offer(leaf: Leaf, location: Location | None) -> Answer:
    """Name the words that could not be checked, and give the simpler answer if it is otherwise sure."""
    text, said = sentence(str(leaf.dead_end)), statement(leaf.links[-1].result)
    is_sure = min(leaf.probability, leaf.correctness, trust_of(leaf)) >= MIN_UNDERSTOOD
    if said and is_sure and not (location and location.is_estimate):
        text += " " + sentence(f"leaving that aside, {said}")
    return Answer(status="unknown", text=text, reason="not_understood", steps=steps_of(leaf.links))


def _ambiguous(question: str, mentions: Sequence[Mention]) -> str:
    mention = min(mentions, key=lambda mention: mention.probability)
    meanings = [spoken(meaning.value) for meaning in (mention, *mention.others)]
    others = ["another place"] * (len(meanings) == 1)
    return f'"{question[mention.start : mention.end]}" may be {listed([*meanings, *others], "or")}; {AMBIGUOUS_NAME}'


def _is_open(answer: Answer, leaf: Leaf | None) -> bool:
    """Not where the graph found that there is none, nor for what is nearby or needs a place that is in doubt."""
    if answer.reason not in ("not_understood", "not_covered"):
        return False
    if answer.location and answer.location.status != "located":
        return False
    if leaf is None:
        return True
    is_local = any(Trait.SEARCH in call.traits for call in leaf.program)
    found = (link.result for link in leaf.links)
    return not is_local and not any(isinstance(it, Things) and it.whole and not it.members for it in found)


def _support(pool: Sequence[Leaf]) -> float:
    return sum(leaf.probability * leaf.correctness**VERIFIER_WEIGHT for leaf in pool)


def _zone_of(knowledge: KnowledgeBase, location: Location | None) -> tzinfo | None:
    """A guess that the locator does not stand behind may be on any continent, so it sets no clock."""
    if location is None or location.status != "located" or location.lat is None or location.lon is None:
        return None
    return zone_at(knowledge, Position(location.lat, location.lon))


def _moment_named(setting: Setting, mentions: Sequence[Mention]) -> datetime | None:
    """A question about clocks "in July" is about the middle of the next July."""
    periods = [mention.value for mention in mentions if isinstance(mention.value, Period)]
    if len(periods) != 1:
        return None
    now, position = setting.moment, setting.position
    with suppress(DeadEndError):  # a date that does not exist fails the step that takes it
        if moment := periods[0].moment(now):
            return moment
    months = periods[0].months_at(position.lat if position else 0)
    month = months[len(months) // 2]
    return now if month == now.month else now.replace(now.year + (month < now.month), month, 15)
