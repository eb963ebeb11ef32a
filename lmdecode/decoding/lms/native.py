"""An n-gram model as the core's scorer for one alphabet."""

import itertools
import re
import string
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from lmdecode import _core
from lmdecode.decoding.lexicon import Lexicon
from lmdecode.decoding.lms.assembly import build_scorer
from lmdecode.decoding.lms.character_units import CharacterUnits
from lmdecode.errors import InputError
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.lm.ngram.pricing import Pricing
from lmdecode.lm.ngram.profile import lists_morphemes
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.forms import APOSTROPHES, case_of, composed, decomposed
from lmdecode.text.orthography import Orthography, is_special
from lmdecode.text.scripts import is_punctuation, mostly_unspaced

_COMMON_WORDS, _SAMPLE_WORDS = 20_000, 1000
_NEMO_OFFSET = 100
# The flags of a symbol in core/search/unforeseen.h.
_DIGIT, _PUNCTUATION, _CAPITAL, _SMALL = 1 << 30, 1 << 29, 1 << 28, 1 << 27


@dataclass(frozen=True, eq=False)
class NativeLM:
    scorer: _core.Scorer
    symbols: Callable[[str], list[int]]
    """A context as the scorer reads it."""
    unit: str
    notice: str | None = None
    unspaced: bool = False
    """Whether it is a model of words in a script without spaces."""


def code_points(text: str) -> list[int]:
    return [_core.BREAK if char == " " else ord(char) for char in text]


def _flags(char: str, cased: bool = False) -> int:
    """What the scorers need to know of a character, to price text that a model could not foresee."""
    if cased and char.isupper():
        return _CAPITAL
    return _DIGIT if char.isdigit() else _PUNCTUATION if char and is_punctuation(char) else 0


def utf32(entries: Iterable[str]) -> bytes:
    return "\0".join([*entries, ""]).encode("utf-32-le", "replace")


def compile_ngram(lm: NgramLM, alphabet: Alphabet, lexicon: Lexicon | None) -> NativeLM | None:
    """None if the model has subwords of its own, which are not the labels."""
    if lm.pricing and lm.pricing.names is not None:
        return _named_model(lm, alphabet, lm.pricing.names, lm.pricing)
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
    orthography = Orthography(
        alphabet.characters, common, splits=lm.unit == "word", spells_bytes=alphabet.spells_bytes
    )
    if lm.unit == "word" and lexicon and lexicon.respellings:
        return _word_model(lm, alphabet, orthography, lexicon)
    orthography.check_overlap(str(lm.path))
    if lm.unit == "char":
        return _character_model(lm, alphabet, orthography, [unit for unit, _ in common])
    if lm.words is None:
        model = _unlisted_word_model(lm, alphabet, orthography)
    elif lm.pricing:
        model = _priced_word_model(lm, alphabet, orthography, lm.pricing)
    elif lm.spelling:
        model = _word_list_model(lm, lm.spelling, alphabet, orthography)
    else:
        model = _word_model(lm, alphabet, orthography, None)
    words = "".join(word for word, _ in common[:_SAMPLE_WORDS] if not is_special(word))
    return replace(model, unspaced=mostly_unspaced(words))


def _common_units(lm: NgramLM, alphabet: Alphabet) -> list[tuple[str, float]]:
    """Likeliest first. Without a word list, they are the short strings that the model turns out to know."""
    scores = np.empty(lm.native.vocabulary_size, np.float32)
    lm.native.score_all(lm.native.empty_state, scores)
    if lm.words is not None:
        top = np.argsort(-scores, kind="stable")[: _COMMON_WORDS if lm.unit == "word" else None]
        return [
            (lm.words[i], mass) for i, mass in zip(top.tolist(), (10.0 ** scores[top]).tolist(), strict=True)
        ]
    probes = set(_possible_characters(alphabet))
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


def _possible_characters(alphabet: Alphabet) -> str:
    """Those that a model without a word list may turn out to know: with byte labels, up to Hangul's last."""
    return "".join(map(chr, range(0x21, 0xD7A4 if alphabet.spells_bytes else 0x3000))) + alphabet.characters


def _word_id(lm: NgramLM, word: str, orthography: Orthography) -> int:
    cases = (word, orthography.respell(word), word.lower(), word.upper())
    ids = (lm.native.index(form(cased)) for cased in cases for form in (str, composed, decomposed))
    return next(filter(None, ids), 0)


def _word_model(
    lm: NgramLM, alphabet: Alphabet, orthography: Orthography, lexicon: Lexicon | None
) -> NativeLM:
    if lexicon:
        # The recogniser spells by the lexicon, and the model knows the words as they are written.
        rewrite: Callable[[str], str] = lexicon.key
        words = list(lexicon.words)
        ids = [_word_id(lm, lexicon.respellings.get(spelling, spelling), orthography) for spelling in words]
        keys = "\0".join(words)
    else:
        rewrite = orthography.rewrite
        words = list(lm.words or [])
        for special in ("<unk>", "<s>", "</s>"):
            words[lm.native.index(special)] = ""
        ids = list(range(len(words)))
        keys = orthography.key("\0".join(words))

    cased = case_of(alphabet.characters) == "mixed"

    def symbols(text: str) -> list[int]:
        return [_core.BREAK if char == " " else ord(char) | _flags(char, cased) for char in rewrite(text)]

    def build(texts: list[str]) -> _core.Scorer:
        return _core.word_scorer(lm.native, utf32([keys]), ids, list(map(symbols, texts)))

    scorer = build_scorer(alphabet, build, [keys])
    return NativeLM(scorer, symbols, "word")


def _word_list_model(
    lm: NgramLM, spelling: _core.NgramModel, alphabet: Alphabet, orthography: Orthography
) -> NativeLM:
    words = list(lm.words or [])
    for special in ("<unk>", "<s>", "</s>"):
        words[lm.native.index(special)] = ""
    keys = orthography.key("\0".join(words))
    scores = lm.next_logprobs([lm.native.empty_state])[0].tolist()
    letter_ids = [(ord(letter), spelling.index(letter)) for letter in set(keys) - {"\0"}]
    cased = case_of(alphabet.characters) == "mixed"

    def symbols(text: str) -> list[int]:
        found = []
        for char in text:
            case = cased * (_CAPITAL * char.isupper() | _SMALL * char.islower())
            for part in orthography.rewrite(char):
                found.append(_core.BREAK if part == " " else ord(part) | _flags(part) | case)
                case = 0
        return found

    def build(texts: list[str]) -> _core.Scorer:
        spellings = list(map(symbols, texts))
        return _core.word_list_scorer(
            utf32([keys]), scores, scores[0], spelling, letter_ids, spellings, lists_morphemes(lm)
        )

    return NativeLM(build_scorer(alphabet, build, [keys]), symbols, "word")


def _priced_word_model(
    lm: NgramLM, alphabet: Alphabet, orthography: Orthography, pricing: Pricing
) -> NativeLM:
    marks = {"<s>", "</s>"} - alphabet.literal | {"<unk>"}
    words = ["" if word in marks else word for word in lm.words or ()]
    known = set(words if pricing.known is None else pricing.known)
    ids = [index if word in known else index | _core.UNLISTED for index, word in enumerate(words)]
    keys = orthography.key("\0".join(words))
    pieces = zip(alphabet.labels, alphabet.pieces, strict=False)
    literal = {"<unk>", "<s>", "</s>", *(piece.text for label, piece in pieces if label in alphabet.literal)}

    def symbols(text: str) -> list[int]:
        parts = ((orthography.key if p in literal else orthography.rewrite)(p) for p in text.split(" "))
        return code_points(" ".join(parts))

    def build(texts: list[str]) -> _core.Scorer:
        spellings = list(map(symbols, texts))
        return _core.priced_word_scorer(lm.native, utf32([keys]), ids, spellings, pricing[:3])

    return NativeLM(build_scorer(alphabet, build, [keys]), symbols, "word")


def _named_model(lm: NgramLM, alphabet: Alphabet, names: Mapping[str, str], pricing: Pricing) -> NativeLM:
    if lm.unit == "word":
        ids = [lm.native.index(name) for name in names.values()]
        spellings = [code_points(piece.text) for piece in alphabet.pieces]
        scorer = _core.priced_word_scorer(lm.native, utf32(names), ids, spellings, pricing[:3])
        return NativeLM(scorer, code_points, "word")
    return _token_model(lm, alphabet, [names.get(label, "<unk>") for label in alphabet.labels], limited=False)


def _unlisted_word_model(lm: NgramLM, alphabet: Alphabet, orthography: Orthography) -> NativeLM:
    def symbols(text: str) -> list[int]:
        return [
            _core.BREAK if char == " " else byte | _flags(char)
            for char in orthography.respell(text)
            for byte in char.encode(errors="replace")
        ]

    def build(texts: list[str]) -> _core.Scorer:
        return _core.unlisted_word_scorer(lm.native, list(map(symbols, texts)))

    # This scorer compares composed words, so letters are not taken apart to put their marks in order.
    scorer = build_scorer(alphabet, build, [_possible_characters(alphabet)], rank=lambda char: 0)
    notice = (
        "it has no word list, so the search cannot look ahead; NgramLM(path, vocabulary=...) gives it one"
    )
    return NativeLM(scorer, symbols, "word", notice)


def _character_model(lm: NgramLM, alphabet: Alphabet, orthography: Orthography, units: list[str]) -> NativeLM:
    characters = CharacterUnits(lm, alphabet, orthography, units)
    space = lm.native.index(lm.space) if lm.space else _core.BREAK
    cased = case_of(alphabet.characters) == "mixed"

    def symbols(text: str) -> list[int]:
        return [
            _core.BREAK if unit is None else unit | _flags(char, cased)
            for unit, char in characters.spell(text)
        ]

    def build(texts: list[str]) -> _core.Scorer:
        spellings = list(map(symbols, texts))
        return _core.unit_scorer(lm.native, spellings, space, False, characters.compositions, True)

    scorer = build_scorer(alphabet, build, characters.ids, characters.rank)
    return NativeLM(scorer, symbols, "char")


def _counts_labels(lm: NgramLM, alphabet: Alphabet) -> bool:
    """Whether what passes for a model's words are the labels themselves, as phonemes are."""
    if lm.words is None or len(lm.words) > 2 * len(alphabet.labels) + 3:
        return False
    if any(piece.text and (piece.opens or piece.closes) for piece in alphabet.pieces):
        return False
    labels = {label.lower() for label in alphabet.labels}
    words = {word.lower() for word in lm.words if word and not is_special(word)}
    if len(words & labels) < 0.9 * len(words) or all(len(word) == 1 for word in words):
        return False
    # Labels for some letters and for a few short words could also spell a small vocabulary.
    spelled = all(labels.issuperset(word) for word in words)
    return not spelled or alphabet.space is None or alphabet.labels[alphabet.space] in lm


def _token_names(lm: NgramLM, alphabet: Alphabet) -> list[str] | None:
    """What a model of the labels themselves calls each of them, if it is one."""
    spoken = [column for column, piece in enumerate(alphabet.pieces) if piece.text]
    subwords = sum(len(alphabet.pieces[column].text) > 1 for column in spoken) > len(spoken) / 4
    candidates = []
    if lm.unit == "token" or (lm.unit == "word" and _counts_labels(lm, alphabet)):
        labels = [label.strip() or label for label in alphabet.labels]
        candidates += [list(map(case, labels)) for case in (str, str.lower, str.upper)]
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


def _token_model(lm: NgramLM, alphabet: Alphabet, names: list[str], *, limited: bool = True) -> NativeLM:
    ids = [lm.native.index(name) for name in names] + [0]
    spellings = [
        [ids[column] | _flags(piece.text[:1]) * limited] if piece.text else []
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

    return NativeLM(_core.unit_scorer(lm.native, spellings, space, True, [], limited), symbols, "token")
