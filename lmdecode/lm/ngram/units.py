"""Telling what an n-gram model counts: words, characters or subword tokens."""

import string
from collections.abc import Callable, Sequence
from typing import Any

from lmdecode import _core
from lmdecode.errors import InputError, needs_extra
from lmdecode.lm.contract import Unit
from lmdecode.storage.files import StrPath, read_lines
from lmdecode.text.scripts import graphemes, is_unspaced

BEGIN = "<s>"
UNKNOWN = "<unk>"
SPACE = "<space>"
_SPACES = (SPACE, "<SPACE>", "<sp>", "<SP>", "[SPACE]", "⎵", "␣", "|", "▁", "_")
_SAMPLE_SIZE = 10_000


def guess_unit(words: Sequence[str]) -> Unit:
    """The unit of a model with these words."""
    sample = [word for word in words[:: len(words) // _SAMPLE_SIZE + 1] if word and not _is_special(word)]
    long = [word for word in sample if not _is_character(word)]
    if (
        sum(word.startswith(("▁", "##", "Ġ")) or word.endswith(("@@", "</w>")) for word in long)
        > len(long) / 20
    ):
        return "token"
    has_space = SPACE in words
    # Chinese has thousands of words of one character, among which some English or longer ones look rare.
    if not has_space and long and sum(map(is_unspaced, sample)) > len(sample) / 2:
        return "word"
    # A few labels of a handwriting model may be ligatures or digraphs.
    return "char" if len(long) <= len(sample) * (0.5 if has_space else 0.05) else "word"


def probe_unit(native: _core.NgramModel) -> Unit:
    """The unit of a model without a word list, from the strings that it knows."""
    if native.index(SPACE):
        return "char"
    if any(native.index(mark + letter) for mark in ("▁", "##") for letter in string.ascii_letters):
        return "token"
    characters = sum(native.index(chr(code)) != 0 for code in range(0x21, 0xD800))
    return "char" if characters >= 0.9 * (native.vocabulary_size - 3) else "word"


def find_space(knows: Callable[[str], object]) -> str | None:
    """The token that stands for a space in a character model."""
    return next((token for token in _SPACES if knows(token)), None)


def load_tokenizer(path: StrPath) -> Any:
    with needs_extra("models", "a subword n-gram model"):
        from tokenizers import Tokenizer
    content = "\n".join(read_lines(path))
    try:
        return Tokenizer.from_str(content)
    except Exception as error:  # tokenizers has no error class of its own
        raise InputError(f"{path}: not a tokenizer.json file ({error})") from error


def _is_special(word: str) -> bool:
    return len(word) > 2 and word[0] + word[-1] in ("<>", "[]")


def _is_character(word: str) -> bool:
    return len(word) == 1 or (not word.isascii() and len(graphemes(word)) == 1)
