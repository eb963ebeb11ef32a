"""Letting an n-gram stand down within a text. core/search/fallback.h explains how."""

from collections.abc import Sequence
from functools import lru_cache

from lmdecode import _core
from lmdecode.decoding.defaults import faint_letter_bonus, kind_of, ordinary_cost, repaid, typical_cost
from lmdecode.decoding.lms.native import NativeLM
from lmdecode.decoding.lms.weighted import WeightedLM
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.forms import case_of
from lmdecode.text.scripts import is_unspaced

# Written text leaves these out, so an LM of it would delete them.
_FILLERS = ("uh", "um", "uhm", "er", "erm", "ah", "eh", "hm", "hmm", "mm", "mhm", "äh", "ähm", "euh", "ehm")
# The flags of a label in core/search/fallback.h.
_DIGIT, _CAPITAL, _UNSPACED, _UNREAD = 1, 2, 4, 8
# Without the LM a label costs this many times what a good LM charges, or what this one does if that is more.
# Handwriting is often read so badly that, at the rate for speech, even the right LM would stand down.
_OF_TYPICAL, _OF_OWN = {"speech": 2.45, "writing": 2.9, "subwords": 2.45}, 1.5


def scorers(members: Sequence[WeightedLM], alphabet: Alphabet, fallback: bool) -> list[_core.Scorer]:
    """The core's scorer for each n-gram."""
    total = sum(member.weight for member in members if member.weight > 0)
    flat = _OF_TYPICAL[kind_of(alphabet)] * typical_cost(alphabet)
    found = []
    for member in members:
        if not isinstance(lm := member.adapter, NativeLM):
            continue
        if not fallback or member.weight <= 0:
            found.append(lm.scorer)
            continue
        word, label = repaid(member.term, alphabet)
        # A reader of writing drops spaces as it does faint letters, so a space keeps that bonus.
        faint = faint_letter_bonus(alphabet, total) / total
        without = max(flat, _OF_OWN * (ordinary_cost(member.term, alphabet) or 0))
        table = _label_table(lm, alphabet)
        found.append(
            _core.with_fallback(
                lm.scorer, table, token=-label - faint, space=-label, word=-word, without=-without
            )
        )
    return found


@lru_cache(maxsize=8)
def _label_table(lm: NativeLM, alphabet: Alphabet) -> _core.FallbackTable:
    cased = case_of(alphabet.characters) == "mixed"
    labels = []
    for piece in alphabet.pieces:
        letters = "".join(filter(str.isalpha, piece.text))
        flags = _DIGIT * any(map(str.isdigit, piece.text)) | _UNSPACED * any(map(is_unspaced, letters))
        # Labels of one case cannot show a code by its capitals.
        flags |= _CAPITAL * (any(map(str.isupper, letters)) if cased else bool(letters))
        if not letters and lm.unit != "token" and set(lm.symbols(piece.text)) <= {_core.BREAK}:
            flags |= _UNREAD
        labels.append((flags, letters.lower()))
    return _core.FallbackTable(labels, _FILLERS)
