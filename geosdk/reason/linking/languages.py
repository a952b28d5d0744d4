"""Telling a question in another language from an English one with foreign names in it."""

import tomllib
from collections.abc import Sequence
from functools import cache
from typing import Any

from geosdk.reason.linking.approximate import MIN_FOR_TYPOS
from geosdk.reason.linking.mentions import Mention
from geosdk.reason.linking.words import DATA, Sentence, english_words, word_set
from geosdk.reason.program.values import Sort, Things

_LANGUAGES: dict[str, dict[str, str]] = tomllib.loads((DATA / "languages.toml").read_text(encoding="utf-8"))
_MARKERS = {code: word_set(row.get("words", "")) for code, row in _LANGUAGES.items()}
_ANY_MARKER = frozenset[str]().union(*_MARKERS.values())
# One of these makes a question English. Those that other languages share are left out: "is", "in", "was", "me", "a".
_ONLY_ENGLISH = word_set("""
    what whats where wheres when which who why how the there here near nearest nearby closest does you they from
    with and any this that it its please many much far open about should could would people population time hours
    number address website directions distance weather height close mean means say""")
# With no word that marks a language, a question needs this many strange words, as a street's name can have three.
MIN_FOREIGN_WORDS = 4
MIN_FOREIGN_SHARE = 0.6
MIN_PROBABILITY = 0.5
LAST_LATIN_LETTER = "\u1eff"
_OTHER_SCRIPTS = ("\u0370", "\u1dff")
MIN_OTHER_LETTERS = 3


def other_language(question: str, mentions: Sequence[Mention]) -> str | None:
    """The language of a question that is plainly not in English. The model loads only once a question looks so."""
    sentence = Sentence(question, [mention for mention in mentions if _is_surely_name(question, mention)])
    tokens = [token for index, token in enumerate(sentence.tokens) if index not in sentence.readings]
    said, words = {token.key for token in tokens}, [question[token.start : token.end].lower() for token in tokens]
    if _is_english(said):
        return None
    marked = [code for code, markers in _MARKERS.items() if len(sentence.tokens) > 1 and markers & said]
    foreign = [token for token in tokens if token.is_strange(frozenset()) and not token.capitalised]
    is_wordy = len(foreign) >= max(MIN_FOREIGN_WORDS, MIN_FOREIGN_SHARE * len(tokens)) and "to" not in said
    is_other_script = sum(map(_is_other_script, "".join(words))) >= MIN_OTHER_LETTERS
    is_other_script &= sum(word in english_words() for word in words) < 2
    if is_other_script:
        words, marked = [word for word in words if any(map(_is_other_script, word))], []
    elif not (marked or is_wordy):
        return None
    shares = dict(_identifier().rank(" ".join(words)))
    code = max(marked or _LANGUAGES, key=shares.__getitem__)
    is_sure = is_other_script or shares[code] >= (shares["en"] if marked else MIN_PROBABILITY)
    return _LANGUAGES[code]["name"] if is_sure else None


def looks_foreign(sentence: Sentence) -> bool:
    """A quick look, by which the words of another language are not mended into English ones."""
    return not _ANY_MARKER.isdisjoint(sentence.said) and not _is_english(sentence.said)


def _is_english(said: set[str] | frozenset[str]) -> bool:
    """Norwegian has a "far" and a "time" too, so one such word does not outweigh two of another language."""
    return len(_ONLY_ENGLISH & said) >= max(len(_ANY_MARKER & said), 1)


def _is_other_script(letter: str) -> bool:
    return letter.isalpha() and (letter > LAST_LATIN_LETTER or _OTHER_SCRIPTS[0] <= letter <= _OTHER_SCRIPTS[1])


def _is_surely_name(question: str, mention: Mention) -> bool:
    """Many a foreign word is also a village somewhere, so only a known or a long name counts."""
    if not isinstance(mention.value, Things):
        return mention.sort != Sort.CLASS
    if not mention.value.members:
        return False
    is_long = " " in question[mention.start : mention.end]
    return is_long or mention.mask == "dish" or mention.value.members[0].prominence >= MIN_FOR_TYPOS


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(["en", *_LANGUAGES])
    return identifier
