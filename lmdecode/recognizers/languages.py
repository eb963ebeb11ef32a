"""Whether a recogniser can have the language that a user names, and which one to use if not."""

from collections.abc import Sequence
from contextlib import suppress

import langcodes
import regex

from lmdecode import pretrained
from lmdecode.errors import InputError
from lmdecode.lm.languages.names import LANGUAGES, language_code
from lmdecode.recognizers.backend import Backend
from lmdecode.records import Modality
from lmdecode.text.alphabet import Alphabet

_SCRIPTS = {"Hans": "Han", "Hant": "Han", "Jpan": "Hiragana", "Kore": "Hangul"}
"""Writing systems that Unicode has no one script for, and a script that each needs."""
_SEVERAL_SCRIPTS = ("az", "bs", "kk", "ku", "mn", "pa", "sr", "uz")
_FEWEST_LETTERS = 3


def standard_code(name: str) -> str | None:
    """The code "de" for "German", "de-AT" or "deu". None if it names no language."""
    code = name.strip().lower().replace("_", "-").partition("-")[0]
    known = code if 2 <= len(code) <= 3 and langcodes.tag_is_valid(code) else language_code(name)
    return known and langcodes.standardize_tag(known, macro=True).partition("-")[0]


def checked_code(name: str) -> str:
    if (code := standard_code(name)) is None:
        raise InputError(f"{name!r:.40} is not a language; give a code such as de, or a name such as German")
    return code


def check_among(source: str, language: str, known: Sequence[str]) -> None:
    """`known` are the languages that a speech model's makers list. With none, any is accepted."""
    codes = list(dict.fromkeys(filter(None, map(standard_code, known))))
    if codes and checked_code(language) not in codes:
        names = ", ".join(map(_name, codes[:12])) + " and more" * (len(codes) > 12)
        raise InputError(
            f"{source}: knows {names}, not {_name(language)}; {_cure(language, 'audio', source)}"
        )


def usual_script(language: str) -> str:
    """Its code in ISO 15924, such as "Latn"."""
    return langcodes.get(checked_code(language)).maximize().script or ""


def check_script(source: str, language: str, backend: Backend) -> None:
    """The labels must have letters of the script that the language is usually written in."""
    code, alphabet = checked_code(language), Alphabet(backend.labels, backend.blank)
    if alphabet.spells_bytes or code in _SEVERAL_SCRIPTS:
        return
    script = usual_script(code)
    with suppress(regex.error):  # a script that Unicode does not have
        letters = regex.findall(rf"\p{{Script={_SCRIPTS.get(script, script)}}}", alphabet.characters)
        if len(letters) < _FEWEST_LETTERS:
            cure = _cure(language, backend.modality, source)
            raise InputError(f"{source}: has no labels for the script of {_name(language)}; {cure}")


def find_adapter(source: str, language: str, adapters: Sequence[str]) -> str:
    """The one that is meant. They are named as in MMS: "fra", "srp-script_latin"."""
    if language in adapters:
        return language
    code = standard_code(language)
    same = [adapter for adapter in adapters if code and standard_code(adapter) == code]
    if len(same) == 1:
        return same[0]
    if same:
        raise InputError(
            f"{source}: has several kinds of {_name(language)}; choose one: {', '.join(same[:12])}"
        )
    near = [adapter for adapter in adapters if adapter.startswith(language[:2].lower())] or adapters
    raise InputError(f"{source}: has no language {language!r}; its codes include {', '.join(near[:12])}")


def _name(language: str) -> str:
    return LANGUAGES.get(standard_code(language) or "", language)


def _cure(language: str, modality: Modality, source: str) -> str:
    if modality == "image":
        if checked_code(language) in ("zh", "ja"):
            return "use --model rapidocr"
        return "give --model the .onnx file of PaddleOCR's recogniser for that script"
    if checked_code(language) in pretrained.GRANITE_LANGUAGES and not source.startswith(pretrained.GRANITE):
        return f"use --model {pretrained.GRANITE}"
    return f"use a model of that language, or --model {pretrained.MMS}, which is for non-commercial use"
