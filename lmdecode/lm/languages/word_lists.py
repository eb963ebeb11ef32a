"""wordfreq's lists, as the words that a recogniser would write."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from typing import Literal

import regex

from lmdecode.errors import needs_extra

# Numbers, emoji and abbreviations with stops are left out: the search prices those itself.
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}\u200c]*(?:'[\p{L}\p{M}]+)*")
# wordfreq counts l'homme as l and homme, but dell'arte as one word. Here both are cut after the apostrophe.
_ELIDED = {
    "fr": {"c", "d", "j", "l", "m", "n", "qu", "s", "t"},
    "it": {"c", "d", "l", "m", "n", "s", "t", "un", "v"},
    "ca": {"d", "l", "m", "n", "s", "t"},
}
_AFTER_APOSTROPHE = regex.compile(r"(?<=')")
_SERBIAN_LATIN = ("lj", "nj", "dž", *"abcčćdđefghijklmnoprsštuvzž")
# Other ways to write a language, which wordfreq either merges with the usual one or is too recent to have.
_RESPELLINGS = {
    "da": {"å": "aa"},
    "nb": {"å": "aa"},
    "ro": {"ș": "ş", "ț": "ţ"},
    "sh": dict(zip(_SERBIAN_LATIN, "љњџабцчћдђефгхијклмнопрсштувзж", strict=True)),
}
_MOST_TRADITIONAL_FORMS = 4


def is_installed() -> bool:
    return find_spec("wordfreq") is not None


def check_installed() -> None:
    with needs_extra("languages", "a language's model"):
        if not is_installed():
            raise ModuleNotFoundError(name="wordfreq")


def word_list(code: str, size: Literal["small", "best"], most: int) -> dict[str, float]:
    """The share of running text that each of about the `most` commonest words has. They are in lower case."""
    import wordfreq

    # The list at index i holds the words whose frequency is i centibels below 1.
    bands = wordfreq.read_cBpack(wordfreq.available_languages(size)[code])
    listed = ((word, 10 ** (-index / 100)) for index, band in enumerate(bands) for word in band)
    shares: dict[str, float] = defaultdict(float)
    for word, share in itertools.islice(listed, most):
        if word.isalpha() or _WORD.fullmatch(word):
            for form in _forms(word, code):
                shares[form] += share
    return shares


def _forms(word: str, code: str) -> Iterator[str]:
    if code in _ELIDED:
        yield from _AFTER_APOSTROPHE.split(word)
        if word in _ELIDED[code]:
            yield word + "'"
    elif code == "zh":
        forms = itertools.product(*(_traditional().get(char, char) for char in word))
        yield from {word, *map("".join, itertools.islice(forms, _MOST_TRADITIONAL_FORMS))}
    else:
        respelt = word
        for old, new in _RESPELLINGS.get(code, {}).items():
            respelt = respelt.replace(old, new)
        yield from dict.fromkeys([word, respelt])


@cache
def _traditional() -> dict[str, str]:
    """The traditional characters that wordfreq counts as each simplified one, which may be one of them."""
    import gzip

    import msgpack
    from wordfreq.util import data_path

    # `wordfreq.chinese` has this table too, but cannot be imported without the jieba package.
    with gzip.open(data_path("_chinese_mapping.msgpack.gz")) as file:
        simplified = msgpack.load(file, strict_map_key=False)
    forms: dict[str, str] = defaultdict(str)
    for code_point, char in sorted(simplified.items()):
        forms[char] += chr(code_point)
    return {char: others + char for char, others in forms.items()}
