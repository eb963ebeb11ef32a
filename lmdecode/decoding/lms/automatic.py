"""`lm="auto"`: the LMs of whatever language a document turns out to be in."""

from dataclasses import dataclass
from pathlib import Path

from lmdecode import pretrained
from lmdecode.lm.contract import LanguageModel
from lmdecode.lm.languages.identifying import identify_language
from lmdecode.lm.languages.names import AUTO, LANGUAGES, language_code
from lmdecode.lm.ngram.model import NgramLM

# The bundled n-grams know which words follow which, and the word lists know more words. A recogniser of
# English speech gains nothing from the list.
_WRITTEN = {"en": ("english", "en"), "fr": ("french", "fr")}
_SPOKEN = {"en": ("english",), "fr": ("fr",)}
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
    return isinstance(lm, NgramLM) and lm.name == (bundled.name if bundled else f"{name}.bin")


def language_of_lm(lm: LanguageModel) -> str | None:
    """If it is a language's word list or a bundled n-gram."""
    if not isinstance(lm, NgramLM):
        return None
    return lm.path.stem if lm.spelling and lm.path.stem in LANGUAGES else _BUNDLED.get(lm.name)
