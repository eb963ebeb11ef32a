"""torchaudio's `lm` and `lm_dict` arguments, as an LM and the numbers of its words."""

import os
import sys
from collections.abc import Sequence

from lmdecode.compat.notices import warn
from lmdecode.compat.torchaudio.dictionary import Dictionary
from lmdecode.compat.torchaudio.language_model import CTCDecoderLM, KenLM, ZeroLM
from lmdecode.errors import InputError
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.storage.files import StrPath
from lmdecode.text.forms import composed, decomposed
from lmdecode.text.orthography import is_special

LMSource = StrPath | CTCDecoderLM | None

_NEMO_OFFSET = 100


def word_model(
    lm: LMSource, lm_dict: StrPath | None, lexicon: StrPath, words: Sequence[str], unk_word: str
) -> tuple[CTCDecoderLM, Dictionary]:
    """For a lexicon of these words."""
    own = _own(lm)
    word_dict = Dictionary(lm_dict, "lm_dict") if lm_dict else _numbered(lexicon if own else None)
    missing = [word for word in dict.fromkeys(words) if not word_dict.contains(word)]
    if own and lm_dict and missing:
        raise InputError(f"{lm_dict}: lacks {missing[:6]} of the lexicon, so the LM has no index for them")
    for word in missing:
        word_dict.add_entry(word)
    if not word_dict.contains(unk_word):
        word_dict.add_entry(unk_word, word_dict.get_index("<unk>") if word_dict.contains("<unk>") else None)
    if not lm_dict:
        word_dict.set_default_index(word_dict.get_index(unk_word))
    if not isinstance(lm, str | os.PathLike):
        return own or ZeroLM(), word_dict
    ngram = NgramLM(lm, "word")
    return KenLM(ngram, _as_written(ngram, word_dict.entries, "words of the lexicon")), word_dict


def token_model(
    lm: LMSource, lm_dict: StrPath | None, tokens: Dictionary, silence: int, unk_word: str
) -> tuple[CTCDecoderLM, Dictionary | None]:
    """Without a lexicon. An n-gram knows a token by the entry of `lm_dict` that has its index."""
    word_dict = Dictionary(lm_dict, "lm_dict") if lm_dict else None
    if not isinstance(lm, str | os.PathLike):
        return _own(lm) or ZeroLM(), word_dict
    word_dict = word_dict or Dictionary(dict.fromkeys([*tokens.entries, unk_word]), "tokens")
    if word_dict.index_size() < tokens.index_size():
        raise InputError(
            f"{lm_dict}: has {word_dict.index_size()} entries for {tokens.index_size()} tokens; "
            "list the LM's name for each token, in the order of the tokens"
        )
    ngram = NgramLM(lm, "token")
    names = _as_written(ngram, word_dict.entries, "tokens")
    if names[silence] not in ngram and "<space>" in ngram:
        names[silence] = "<space>"
    units = [unit for unit in ngram.words or () if len(unit) > 1 and not is_special(unit)]
    if 2 * len(set(units).difference(names)) > len(ngram.words or ()) - 3 > 0:
        warn(
            f"{lm}: seems to be of words, but without a lexicon each token is scored as a word; give lexicon="
        )
    return KenLM(ngram, names), word_dict


def _own(lm: LMSource) -> CTCDecoderLM | None:
    if lm is None or isinstance(lm, str | os.PathLike):
        return None
    if not all(hasattr(lm, name) for name in ("start", "score", "finish")):
        raise InputError(f"lm is a {type(lm).__name__}; give the path of a KenLM file, or a CTCDecoderLM")
    return lm


def _numbered(lexicon: StrPath | None) -> Dictionary:
    """Empty, unless the program has flashlight loaded: its LM may then expect flashlight's own order."""
    flashlight = sys.modules.get("flashlight.lib.text.dictionary")
    if flashlight is None or not isinstance(lexicon, str | os.PathLike):
        return Dictionary((), "the lexicon")
    try:
        theirs = flashlight.create_word_dict(flashlight.load_words(os.fspath(lexicon)))
    except (RuntimeError, ValueError):  # a file that only we read
        return Dictionary((), "the lexicon")
    return Dictionary(map(theirs.get_entry, range(theirs.index_size())), "the lexicon")


def _as_written(ngram: NgramLM, entries: list[str], what: str) -> list[str]:
    """As they are or, if the model knows far more of them so, in another case or form."""

    def known(names: list[str]) -> int:
        return sum(ngram.native.index(name) != 0 for name in names)

    if 2 * (count := known(entries)) >= len(entries):
        return entries
    namings = [list(map(form, entries)) for form in (str.lower, str.upper, composed, decomposed)]
    nemo = [chr(_NEMO_OFFSET + index) for index in range(len(entries) if ngram.unit == "token" else 0)]
    if nemo and ngram.words and all(map(is_special, set(ngram.words).difference(nemo))):
        namings.append(nemo)
    best = max(namings, key=known)
    if known(best) > 2 * count:
        return best
    if not count:
        warn(f"{ngram.path}: knows none of the {what}, such as {entries[:6]}, so all are scored as <unk>")
    return entries
