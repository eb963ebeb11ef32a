"""A language's model: a unigram of its words, and a character n-gram that spells the words it lacks."""

import math
import tempfile
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path

from lmdecode import _core
from lmdecode.errors import InputError
from lmdecode.lm.languages.word_lists import check_installed, word_list
from lmdecode.lm.ngram.files import spelling_path
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.storage.cache import cache_folder
from lmdecode.storage.files import atomic_file
from lmdecode.text.forms import decomposed

RIGHT_TO_LEFT = ("ar", "fa", "he", "ur")
TURNED = ".rtl.bin"
_FORMAT = 1
"""Raise it when the files would come out differently, so that cached ones are built again."""
_MOST_WORDS = 300_000
_SPELLING_WORDS, _SPELLING_ORDER = 150_000, 5
_ESTIMATOR_BYTES = 1 << 28
_NAMES = 0.02
"""The share of a text that is names and other words which no general list has, on top of its rare words."""
_NOT_WORDS = 0.025
"""The share of wordfreq's counts that is numbers and signs."""
_SENTENCE_LENGTH = 15


def language_model(code: str, *, turned: bool = False) -> NgramLM:
    """It is built on first use, which takes a few seconds, and then comes from the cache.

    A `turned` one has its words as they lie on the page of a right-to-left script, from the left.
    """
    name = f"{code}{TURNED}" if turned else f"{code}.bin"
    return NgramLM(cached_file(name, lambda path: _build(code, path, turned)), "word")


def cached_file(name: str, build: Callable[[Path], None]) -> Path:
    """A file made from wordfreq's data. Where the cache cannot be written, it lasts for this process."""
    check_installed()
    edition = f"wordfreq-{version('wordfreq')}-{_FORMAT}"

    def built_in(folder: Path) -> Path:
        if not (folder / name).is_file():
            folder.mkdir(parents=True, exist_ok=True)
            build(folder / name)
        return folder / name

    try:
        return built_in(cache_folder() / "languages" / edition)
    except (OSError, InputError):
        return built_in(Path(_temporary_folder().name))


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="lmdecode-", ignore_cleanup_errors=True)


def _build(code: str, path: Path, turned: bool) -> None:
    shares = word_list(code, "best", _MOST_WORDS)
    if turned:
        # A word with no Latin letter is simply reversed, which is far quicker than the whole algorithm.
        shares = {word if word.isascii() else word[::-1]: share for word, share in shares.items()}
    # The words come last, since their file says that the model is whole.
    _write_spelling(list(shares)[:_SPELLING_WORDS], spelling_path(path))
    _write_unigram(shares, path)


def _write_spelling(words: Iterable[str], path: Path) -> None:
    """Each word counts once, since unknown words resemble rare ones more than common ones."""
    with (
        atomic_file(path) as temporary,
        temporary.open("wb") as file,
        tempfile.TemporaryFile(dir=path.parent) as spill,
    ):
        estimator = _core.NgramEstimator(True, _ESTIMATOR_BYTES, spill, lambda stage: None)
        estimator.add(decomposed("".join(f"{word}\n" for word in words)))
        estimator.write(file, True, _core.Smoothing.kneser_ney, [0] * _SPELLING_ORDER, 1.0, "")


def _write_unigram(shares: Mapping[str, float], path: Path) -> None:
    unlisted = max(1 - _NOT_WORDS - sum(shares.values()), 0) + _NAMES
    entries = {"<unk>": unlisted, "<s>": 1e-99, "</s>": 1 / _SENTENCE_LENGTH, **shares}
    rows = "".join(f"{math.log10(share):.3f}\t{word}\n" for word, share in entries.items())
    reader = _core.ArpaReader(path.name)
    reader.feed(f"\\data\\\nngram 1={len(entries)}\n\n\\1-grams:\n{rows}\n\\end\\\n".encode())
    with atomic_file(path) as temporary, temporary.open("wb") as file:
        _core.write_probing(reader.finish(), file)
