"""`lm="auto"`: the LMs of whatever language a document turns out to be in."""

from dataclasses import dataclass
from pathlib import Path

from lmdecode import pretrained
from lmdecode.errors import InputError
from lmdecode.lm.contract import LanguageModel
from lmdecode.lm.languages.building import RIGHT_TO_LEFT, TURNED, language_model
from lmdecode.lm.languages.identifying import identify_language
from lmdecode.lm.languages.names import AUTO, LANGUAGES, language_code
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.text.direction import reading_order_evidence

# The bundled n-grams know which words follow which, and the word lists know more words. A recogniser of
# English speech gains nothing from the list.
_WRITTEN = {"en": ("english", "en"), "fr": ("french", "fr")}
_SPOKEN = {"en": ("english",), "fr": ("fr",)}
_SAMPLED_WORDS, _CLEAR_WORDS = 2000, 10
"""Among that many of an n-gram's words, this many more must show reading order than show the reverse."""
_BUNDLED = {path.name: language_code(name) for name, path in pretrained.BUNDLED_LMS.items()}


@dataclass(frozen=True)
class Automatic:
    """What stands among a decoder's LMs for those of each document's language."""

    weight: float | None = None
    """Of those together."""
    own: str | None = None
    """The language of the decoder's other LMs, if they serve alone for it and give way for any other."""
    told: str | None = None
    """The language of every document, if the user has said it."""

    def language_of(self, text: str) -> str | None:
        return self.told or identify_language(text, self.own)


def is_auto(source: object) -> bool:
    return isinstance(source, str) and source.lower() == AUTO and not Path(source).is_file()


def lms_for(language: str, *, written: bool) -> tuple[str, ...]:
    return (_WRITTEN if written else _SPOKEN).get(language, (language,))


def is_named(lm: LanguageModel, name: str) -> bool:
    """Whether it is what one of the names that `lms_for` gives would open."""
    bundled = pretrained.BUNDLED_LMS.get(name)
    names = [bundled.name] if bundled else [f"{name}.bin", name + TURNED]
    return isinstance(lm, NgramLM) and lm.name in names


def language_of_lm(lm: LanguageModel) -> str | None:
    """If it is a language's word list or a bundled n-gram."""
    if not isinstance(lm, NgramLM):
        return None
    code = lm.name.partition(".")[0]
    return code if lm.spelling and code in LANGUAGES else _BUNDLED.get(lm.name)


def in_frame_order(lm: LanguageModel, direction: str) -> LanguageModel:
    """The search meets a right-to-left line from the left, so its LM must have the words turned."""
    if not isinstance(lm, NgramLM):
        return lm
    turned = direction == "rtl"
    if (code := language_of_lm(lm)) in RIGHT_TO_LEFT:
        return lm if lm.name.endswith(TURNED) == turned else language_model(code, turned=turned)
    if (
        turned
        and lm.unit == "word"
        and reading_order_evidence(lm.vocabulary[:_SAMPLED_WORDS]) >= _CLEAR_WORDS
    ):
        raise InputError(
            f"{lm.path}: has its words in reading order, but the frames of a right-to-left line run from the "
            "left; train it again with `lmdecode lm train --direction rtl`"
        )
    return lm
