"""The verifier: it scores each fact of a step, so that the search can prune (GeoVQA, section 2.2)."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from geosdk.knowledge.terms import expand
from geosdk.reason.answer.wording import called, exact_amount
from geosdk.reason.linking.mentions import MARK
from geosdk.reason.program.execute import Link
from geosdk.reason.program.queries import DISTANCE
from geosdk.reason.program.step import Hop, Row
from geosdk.reason.program.syntax import Call, Symbol
from geosdk.reason.program.values import Sort
from geosdk.reason.text_encoder import TextEncoder
from geosdk.reason.vocabulary import KINDS, RELATIONS
from geosdk.results import Fact
from geosdk.storage.reader import Part
from geosdk_runtime.onnx.session import Compute

HEAD_FILE = "head.safetensors"
SEPARATOR = "[SEP]"
# Equation 7's weight of BM25 against BERT.
LEXICAL_WEIGHT = 0.3
# A fact with no word in common with the question scores 0.15 from BM25 alone; unrelated texts add about 0.05.
MIN_RELEVANCE = 0.25
BM25_SATURATION = 1.2
BM25_LENGTH_WEIGHT = 0.75
# The paper's three clues a query. The facts of a longer list are alike, so their mean stands for the rest.
CLUES = 3
LONGEST_LITERAL = 120
_RELATIONS = {expand(name): it for it in reversed(RELATIONS.values()) for name in it.predicates[:1]}
_CLASSES = {expand(kind.iri): kind.label for kind in KINDS.values()}


def pair_text(masked_question: str, program: Sequence[Call]) -> str:
    """The question with its mentions numbered, then the steps in words. A whole chain ends in ``stop``."""
    numbers = count(1)
    question = re.sub(MARK, lambda _: f"{MARK}{next(numbers)}", masked_question)
    return f"{question} {SEPARATOR} {' ; '.join(' '.join(map(_word, call.symbols)) for call in program)}"


def pair_ids(tokenizer: Tokenizer, text: str) -> list[int]:
    """A tokenizer without BERT's separator, such as RoBERTa's, joins the halves in its own way."""
    halves = text.rsplit(f" {SEPARATOR} ", 1) if tokenizer.token_to_id(SEPARATOR) is None else [text]
    return list(tokenizer.encode(*halves).ids)


def _word(symbol: Symbol) -> str:
    if symbol.index is not None:
        return str(symbol)
    if symbol.sort == Sort.CLASS:
        return KINDS[symbol.name].label
    return RELATIONS[symbol.name].label if "RELATION" in str(symbol.sort.name) else symbol.name.replace("_", " ")


class CorrectnessModel:
    """A linear head on the mean state. An exported classifier gives its score as one state, which the head scales."""

    def __init__(self, part: Part, compute: Compute, reader: TextEncoder | None = None) -> None:
        self._encoder = TextEncoder(part, compute, reader)
        self._head = load_file(part.file(HEAD_FILE))

    def __call__(self, masked_question: str, program: Sequence[Call]) -> float:
        return self.of_pair(pair_text(masked_question, program))

    def of_pair(self, text: str) -> float:
        states = self._encoder.states(pair_ids(self._encoder.tokenizer, text))
        score = states.mean(axis=0) @ self._head["weight"][0] + self._head["bias"][0]
        return float((1 + np.tanh(score / 2)) / 2)


class Verifier:
    def __init__(self, reader: TextEncoder, model: CorrectnessModel | None) -> None:
        self._reader = reader
        self._model = model

    def correctness(self, masked_question: str, program: Sequence[Call]) -> float:
        return self._model(masked_question, program) if self._model else 1.0

    def relevance(self, question: str, passage: str) -> float:
        asked, said = self._reader.embed([question, passage])
        return float(_relevance(question, [passage], np.clip([asked @ said], 0, 1))[0])

    def scored(self, question: str, link: Link, correctness: float) -> Link:
        """Relevance is equation 7, to the question or the sub-question. A fact is kept if the result rests on it."""
        hop = link.hop
        if not hop.rows:
            return link
        texts = [worded(hop, row) for row in hop.rows]
        order = sorted(range(len(texts)), key=lambda index: hop.rows[index] not in hop.used)[:CLUES]
        vectors = self._reader.embed([question, link.question, *(texts[index] for index in order)])
        similarity = (vectors[2:] @ vectors[:2].T).max(axis=1).clip(0, 1)
        semantic = np.full(len(texts), similarity.mean())
        semantic[order] = similarity
        relevance = _relevance(f"{question} {link.question}", texts, semantic)
        # A set is kept or pruned as one: dropping a member would falsify a count or a rank.
        is_relevant = any(
            score >= MIN_RELEVANCE for row, score in zip(hop.rows, relevance, strict=True) if row in hop.used
        )
        facts = tuple(
            Fact(
                **row._asdict(),
                text=text,
                relevance=round(float(score), 3),
                correctness=round(correctness, 3),
                kept=row in hop.used,
            )
            for row, text, score in zip(hop.rows, texts, relevance, strict=True)
        )
        closest = float((vectors[2:] @ vectors[0]).max())
        return replace(link, facts=facts, is_relevant=is_relevant or not hop.used, similarity=closest)


def _relevance(query: str, texts: Sequence[str], semantic: NDArray[np.floating]) -> NDArray[np.float64]:
    return np.asarray(LEXICAL_WEIGHT / (1 + np.exp(-bm25(query, texts))) + (1 - LEXICAL_WEIGHT) * semantic)


def bm25(query: str, documents: Sequence[str]) -> NDArray[np.float64]:
    """Okapi BM25, with a step's facts as the corpus."""
    counts = [Counter(re.findall(r"\w+", document.lower())) for document in documents]
    lengths = np.array([count.total() for count in counts])
    damping = BM25_SATURATION * (1 - BM25_LENGTH_WEIGHT + BM25_LENGTH_WEIGHT * lengths / max(lengths.mean(), 1))
    scores = np.zeros(len(documents))
    for word in sorted(set(re.findall(r"\w+", query.lower()))):
        found = np.array([count[word] for count in counts])
        holding = np.count_nonzero(found)
        rarity = math.log(1 + (len(documents) - holding + 0.5) / (holding + 0.5))
        scores += rarity * found * (BM25_SATURATION + 1) / (found + damping)
    return scores


def worded(hop: Hop, row: Row) -> str:
    """A triple in plain words."""
    subject, value = hop.knowledge.gazetteer.things([row.subject, row.object])
    kind = next((kind.label for kind in KINDS.values() if kind.holds(subject)), "place")
    if row.predicate == expand(DISTANCE):
        gap_km = float(row.object) / 1000
        where = f"is {exact_amount(gap_km, 'km')} from" if gap_km else "contains or touches"
        return f"{called(subject)} ({kind}) {where} {hop.origin}"
    if row.predicate == expand("rdf:type"):
        return f"{called(subject)} is a {_CLASSES.get(row.object, kind)}"
    relation = _RELATIONS.get(row.predicate)
    local_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.split(r"[/#:]", row.predicate)[-1]).lower()
    shown = called(value) if value.name else row.object[:LONGEST_LITERAL]
    if relation and relation.range == "number":
        shown = exact_amount(float(row.object) / relation.scale, relation.unit)
    return f"{called(subject)}, {relation.label if relation else local_name}: {shown}"
