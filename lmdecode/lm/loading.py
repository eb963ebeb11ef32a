"""Finding out what kind of language model a user named."""

import os
import re
from pathlib import Path
from typing import Any

from lmdecode import pretrained
from lmdecode.errors import InputError, needs_extra
from lmdecode.lm.contract import LanguageModel
from lmdecode.lm.languages.building import language_model
from lmdecode.lm.languages.names import AUTO, language_code, listed_languages
from lmdecode.lm.ngram.model import NgramLM

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(@[\w.-]+)?")
# A few of the hub's oldest models have no owner. Any other bare word is taken for a mistyped language.
_OWNERLESS = re.compile(r"(distil)?gpt2(-\w+)?|openai-gpt|ctrl")
_NGRAM_SUFFIXES = {".arpa", ".bin", ".binary", ".klm", ".lm", ".trie", ".gz", ".xz", ".bz2"}


def load_lm(source: Any, *, device: str = "cpu") -> LanguageModel:
    """An LM from an n-gram file, a model folder, a hub name, a `kenlm.Model` or an object that is one.

    "english" and "french" name the bundled n-grams, and any other language's code or English name its word
    list, unless a file or a model's folder has that name.
    """
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if path.is_file():
            return NgramLM(path)
        if str(source).lower() in pretrained.BUNDLED_LMS and not (path / "config.json").is_file():
            return NgramLM(pretrained.BUNDLED_LMS[str(source).lower()])
        if (code := language_code(str(source))) and not (path / "config.json").is_file():
            return language_model(code)
        if str(source).lower() == AUTO and not path.is_dir():
            raise InputError(f"{source}: only a decoder can choose a language; name one here, such as de")
        if not path.is_dir() and not _may_be_hub_name(source):
            raise InputError(
                f"{source}: no such language model file, folder or language; a hub name has the form "
                f"OWNER/NAME, and the languages are {listed_languages()}"
            )
        with needs_extra("speech", f"the neural language model {source}"):
            from lmdecode.lm.neural.loading import load_neural_lm
        return load_neural_lm(str(path) if path.is_dir() else str(source), device=device)
    if type(source).__module__ == "kenlm":
        return NgramLM(os.fsdecode(source.path))
    missing = [name for name in ("unit", "start", "score", "finish") if not hasattr(source, name)]
    if missing:
        raise InputError(
            f"a {type(source).__name__} is not a language model: it has no {', '.join(missing)}; "
            "give a file, a folder, a hub name or an object that meets the LM contract"
        )
    if source.unit not in ("word", "char", "token"):
        raise InputError(f"a language model's unit is 'word', 'char' or 'token', not {source.unit!r}")
    return source


def _may_be_hub_name(source: str | os.PathLike[str]) -> bool:
    return (
        isinstance(source, str)
        and _HUB_NAME.fullmatch(source) is not None
        and ("/" in source or _OWNERLESS.fullmatch(source.partition("@")[0]) is not None)
        and Path(source).suffix.lower() not in _NGRAM_SUFFIXES
    )
