"""Scoring answers' sentences against reference sentences, by the metrics of GeoVQA's table 2."""

import logging
import re
import statistics
from collections.abc import Iterable, Sequence

from anyascii import anyascii
from pydantic import BaseModel

from geosdk._extras import require
from geosdk.errors import InputError, ModelError

BERTSCORE_MODEL = "distilbert/distilbert-base-uncased"
# The layer that BERTScore's authors tuned for this model.
BERTSCORE_LAYER = 5


class SentenceScores(BaseModel):
    """Means over ``n`` sentences, from 0 to 1. ROUGE-2 and ROUGE-4 are recalls, as in the paper."""

    n: int
    rouge_2: float
    rouge_4: float
    rouge_l: float
    meteor: float
    bertscore: float
    f1: float

    def table(self) -> str:
        rows = (
            (self.rouge_2, "ROUGE-2"),
            (self.rouge_4, "ROUGE-4"),
            (self.rouge_l, "ROUGE-L"),
            (self.meteor, "METEOR, without synonyms"),
            (self.bertscore, f"BERTScore, by {BERTSCORE_MODEL}"),
            (self.f1, "F1 of words"),
        )
        lines = (f"{100 * score:6.1f} {name}" for score, name in rows)
        return "\n".join([f"Against {self.n} reference sentences:", *lines])


class _Words:
    """rouge-score's own tokenizer cuts "São Paulo" at the accent and "8,849" at the comma."""

    def tokenize(self, text: str) -> list[str]:
        return re.findall(r"\d+(?:[.,]\d+)+|[a-z\d]+", anyascii(text).lower())


class _NoSynonyms:
    """In WordNet's place, which NLTK only offers as a download of its own."""

    def synsets(self, word: str) -> list[object]:
        return []


def score_sentences(texts: Sequence[str], references: Sequence[str]) -> SentenceScores:
    """Score each text against its reference. The first call downloads BERTScore's model."""
    if not texts or len(texts) != len(references) or not all(map(str.strip, [*texts, *references])):
        raise InputError("The sentences cannot be scored; give one reference for each, and none empty.")
    require("metrics", by="Scoring sentences")
    from nltk.translate.meteor_score import single_meteor_score
    from rouge_score.rouge_scorer import RougeScorer

    words, pairs = _Words(), list(zip(references, texts, strict=True))
    scorer = RougeScorer(["rouge1", "rouge2", "rouge4", "rougeL"], tokenizer=words)
    rouges = [scorer.score(*pair) for pair in pairs]
    return SentenceScores(
        n=len(pairs),
        rouge_2=_mean(rouge["rouge2"].recall for rouge in rouges),
        rouge_4=_mean(rouge["rouge4"].recall for rouge in rouges),
        rouge_l=_mean(rouge["rougeL"].fmeasure for rouge in rouges),
        meteor=_mean(single_meteor_score(*map(words.tokenize, pair), wordnet=_NoSynonyms()) for pair in pairs),
        bertscore=_mean(_bertscores(texts, references)),
        f1=_mean(rouge["rouge1"].fmeasure for rouge in rouges),
    )


def _bertscores(texts: Sequence[str], references: Sequence[str]) -> list[float]:
    # Not torchmetrics: its 1.9 pairs the sentences of a batch wrongly when their lengths differ.
    from bert_score import score

    # Loading warns at length that the checkpoint's language-model head goes unused.
    logger = logging.getLogger("transformers")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        *_, f1 = score(list(texts), list(references), model_type=BERTSCORE_MODEL, num_layers=BERTSCORE_LAYER)
    except (OSError, ValueError) as error:  # the latter for a name that the hub cannot have
        raise ModelError(
            f"BERTScore's model {BERTSCORE_MODEL} could not be loaded; run this once with a network."
        ) from error
    finally:
        logger.setLevel(level)
    return [float(value) for value in f1]


def _mean(scores: Iterable[float]) -> float:
    return round(statistics.fmean(scores), 4)
