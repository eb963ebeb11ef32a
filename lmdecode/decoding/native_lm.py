"""An n-gram model as the core's scorer for one alphabet."""

import itertools
import re
import string
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lmdecode import _core
from lmdecode.decoding.lexicon import Lexicon
from lmdecode.errors import InputError
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.scripts import is_punctuation
from lmdecode.text.writing import APOSTROPHES, Writing, is_special

_COMMON_WORDS = 20_000
_NEMO_OFFSET = 100
# The flags of a symbol in core/search/unforeseen.h.
_DIGIT, _PUNCTUATION = 1 << 30, 1 << 29


@dataclass(frozen=True)
class NativeLM:
    scorer: Any
    symbols: Callable[[str], list[int]]
    """A context as the scorer reads it."""
    unit: str
    notice: str | None = None


def code_points(text: str) -> list[int]:
    return [_core.BREAK if char == " " else ord(char) for char in text]


def _flags(char: str) -> int:
    """What the scorers need to know of a character, to price text that a model could not foresee."""
    return _DIGIT if char.isdigit() else _PUNCTUATION if char and is_punctuation(char) else 0


def utf32(entries: Iterable[str]) -> bytes:
    return "\0".join([*entries, ""]).encode("utf-32-le", "replace")


def compile_ngram(lm: NgramLM, alphabet: Alphabet, lexicon: Lexicon | None) -> NativeLM | None:
    """None if the model has subwords of its own, which are not the labels."""
    if names := _token_names(lm, alphabet):
        return _token_model(lm, alphabet, names)
    if lm.unit == "token":
        if lm.tokenizer is not None:
            return None
        raise InputError(
            f"{lm.path}: its tokens, such as {(lm.words or [])[3:9]}, are not the labels, such as "
            f"{alphabet.labels[-6:]}; a token model must be trained on the recogniser's own subwords"
        )
    common = _common_units(lm, alphabet)
    writing = Writing(alphabet.characters, common, splits=lm.unit == "word")
    if lm.unit == "word" and lexicon and lexicon.respellings:
        return _word_model(lm, alphabet, writing, lexicon)
    writing.check_overlap(str(lm.path))
    if lm.unit == "char":
        return _character_model(lm, alphabet, writing, [unit for unit, _ in common])
    if lm.words is None:
        return _unlisted_word_model(lm, alphabet, writing)
    return _word_model(lm, alphabet, writing, None)


def _common_units(lm: NgramLM, alphabet: Alphabet) -> list[tuple[str, float]]:
    """Likeliest first. Without a word list, they are the short strings that the model turns out to know."""
    scores = np.empty(lm.native.vocabulary_size, np.float32)
    lm.native.score_all(lm.native.empty_state, scores)
    if lm.words is not None:
        top = np.argsort(-scores, kind="stable")[: _COMMON_WORDS if lm.unit == "word" else None]
        return [
            (lm.words[i], mass) for i, mass in zip(top.tolist(), (10.0 ** scores[top]).tolist(), strict=True)
        ]
    probes = set(map(chr, range(0x21, 0x3000))) | set(alphabet.characters)
    if lm.unit == "word":
        letters = sorted({char for char in alphabet.characters.lower() if char.isalpha()})[:60]
        short = ["".join(pair) for pair in itertools.product(letters or string.ascii_lowercase, repeat=2)]
        short += [
            f"{a}{mark}{b}" for a in ("it", "i", "c") for mark in APOSTROPHES for b in ("s", "m", "est")
        ]
        probes |= {form for word in short for form in (word, word.upper(), word.capitalize())}
    known = [
        (word, 10.0 ** float(scores[index])) for word in sorted(probes) if (index := lm.native.index(word))
    ]
    return sorted(known, key=lambda pair: -pair[1])


def _recased(text: str, writing: Writing) -> str:
    return unicodedata.normalize("NFC", text.upper() if writing.fold and writing.case == "upper" else text)


def _word_model(lm: NgramLM, alphabet: Alphabet, writing: Writing, lexicon: Lexicon | None) -> NativeLM:
    if lexicon:
        # The recogniser spells by the lexicon, and the model knows the words as they are written.
        rewrite: Callable[[str], str] = lexicon.key
        words = list(lexicon.words)
        written = [lexicon.respellings.get(spelling, spelling) for spelling in words]
        ids = [
            lm.native.index(w) or lm.native.index(w.lower()) or lm.native.index(w.upper()) for w in written
        ]
        listed = utf32(words)
    else:
        rewrite = writing.rewrite
        words = list(lm.words or [])
        for special in ("<unk>", "<s>", "</s>"):
            words[lm.native.index(special)] = ""
        ids = list(range(len(words)))
        listed = utf32([writing.key("\0".join(words))])

    def symbols(text: str) -> list[int]:
        return [_core.BREAK if char == " " else ord(char) | _flags(char) for char in rewrite(text)]

    scorer = _core.word_scorer(lm.native, listed, ids, [symbols(piece.text) for piece in alphabet.pieces])
    return NativeLM(scorer, symbols, "word", None if lexicon else writing.notice)


def _unlisted_word_model(lm: NgramLM, alphabet: Alphabet, writing: Writing) -> NativeLM:
    def symbols(text: str) -> list[int]:
        return [
            _core.BREAK if char == " " else byte | _flags(char)
            for char in _recased(writing.rewrite(text), writing)
            for byte in char.encode(errors="replace")
        ]

    scorer = _core.unlisted_word_scorer(lm.native, [symbols(piece.text) for piece in alphabet.pieces])
    notice = (
        "it has no word list, so the search cannot look ahead; NgramLM(path, vocabulary=...) gives it one"
    )
    return NativeLM(scorer, symbols, "word", notice)


def _character_model(lm: NgramLM, alphabet: Alphabet, writing: Writing, units: list[str]) -> NativeLM:
    ids = {writing.key(unit): lm.native.index(unit) for unit in reversed(units) if not is_special(unit)}
    ids.pop(lm.space or "", None)
    # A mark that is a label of its own needs a symbol even where the model knows it only in composed letters.
    marks = sorted(
        {char for piece in alphabet.pieces for char in piece.text[:1] if unicodedata.combining(char)}
    )
    ids = {mark: lm.native.vocabulary_size + i for i, mark in enumerate(marks)} | ids
    compositions = [
        (ids[unit[:-1]], ids[unit[-1]], index)
        for unit, index in ids.items()
        if len(unit) > 1 and unit[-1] in marks and unit[:-1] in ids
    ]

    def symbols(text: str) -> list[int]:
        text = writing.rewrite(text)
        if text in ids:
            return [ids[text] | _flags(text[:1])]
        found: list[int] = []
        for char in unicodedata.normalize("NFC", text):
            key = writing.key(char)
            if char == " " or key in ids:
                found.append(ids.get(key, _core.BREAK) | _flags(char))
            else:
                found += [ids[part] for part in key] if all(part in ids for part in key) else [_flags(char)]
        return found

    space = lm.native.index(lm.space) if lm.space else _core.BREAK
    spellings = [symbols(piece.text) for piece in alphabet.pieces]
    scorer = _core.unit_scorer(lm.native, spellings, space, False, compositions)
    return NativeLM(scorer, symbols, "char", writing.notice)


def _token_names(lm: NgramLM, alphabet: Alphabet) -> list[str] | None:
    """What a model of the labels themselves calls each of them, if it is one."""
    spoken = [column for column, piece in enumerate(alphabet.pieces) if piece.text]
    subwords = sum(len(alphabet.pieces[column].text) > 1 for column in spoken) > len(spoken) / 4
    candidates = []
    if lm.unit == "token":
        candidates += [list(map(case, alphabet.labels)) for case in (str, str.lower, str.upper)]
    if lm.unit != "word" and (subwords or lm.unit == "token") and lm.space != "<space>":
        # NeMo writes token i as the code point 100 + i, so no other character can be in its models.
        nemo = [chr(_NEMO_OFFSET + column) for column in range(len(alphabet.labels))]
        if lm.words is None or all(is_special(word) for word in set(lm.words) - {"", *nemo}):
            candidates.append(nemo)
    for names in candidates:
        known = sum(names[column] in lm for column in spoken)
        sizes = len(spoken), lm.native.vocabulary_size - 3
        needed = 0.9 * max(sizes) if lm.tokenizer else 0.5 * min(sizes)
        if known >= max(needed, 1):
            return names
    return None


def _token_model(lm: NgramLM, alphabet: Alphabet, names: list[str]) -> NativeLM:
    ids = [lm.native.index(name) for name in names] + [0]
    spellings = [
        [ids[column] | _flags(piece.text[:1])] if piece.text else []
        for column, piece in enumerate(alphabet.pieces)
    ]
    space = _core.BREAK
    if alphabet.space is not None:
        space = ids[alphabet.space] or lm.native.index("<space>") or _core.BREAK
    by_text = {
        " " * p.opens + p.text + " " * p.closes: ids[i] for i, p in enumerate(alphabet.pieces) if p.text
    }
    longest = re.compile("|".join(map(re.escape, sorted([*by_text, " "], key=len, reverse=True))))

    def symbols(text: str) -> list[int]:
        return [by_text.get(token, _core.BREAK) for token in longest.findall(" " + text)]

    return NativeLM(_core.unit_scorer(lm.native, spellings, space, True, []), symbols, "token")
