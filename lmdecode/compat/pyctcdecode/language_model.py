"""pyctcdecode's language model classes, over `NgramLM`."""

import logging
import math
import os
import shutil
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from lmdecode.compat.pyctcdecode import constants
from lmdecode.errors import InputError
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.storage.files import OPENERS, StrPath, atomic_folder, opener, write_json
from lmdecode.storage.pyctcdecode_folder import ATTRIBUTES, UNIGRAMS, SavedLM, read_lm_folder

_KEPT_WORDS = 64
_USUAL_WORD_LENGTH = 6
_SPECIAL_WORDS = frozenset(("", "<s>", "</s>", "<unk>"))

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class LMState:
    """The last words of a text. It serves any LM, and can be pickled."""

    text: str = ""

    def after(self, text: str) -> "LMState":
        return LMState(" ".join(f"{self.text} {text}".rsplit(None, _KEPT_WORDS)[-_KEPT_WORDS:]))


class AbstractLanguageModel(ABC):
    """The base of a word LM of your own. Its scores are added as they are, so they include its weight."""

    @property
    @abstractmethod
    def order(self) -> int: ...

    @abstractmethod
    def get_start_state(self) -> Any: ...

    @abstractmethod
    def score_partial_token(self, partial_token: str) -> float: ...

    @abstractmethod
    def score(self, prev_state: Any, word: str, is_last_word: bool = False) -> tuple[float, Any]: ...

    def save_to_dir(self, filepath: StrPath) -> None:
        raise NotImplementedError(f"a {type(self).__name__} has no saved form")

    def reset_params(self, **params: Any) -> None:  # noqa: B027
        """Change weights in place."""


class LanguageModel(AbstractLanguageModel):
    """`kenlm_model` is a `kenlm.Model`, an `NgramLM`, or the path of a KenLM file.

    `score` and `score_partial_token` give pyctcdecode's values. The search does not call them: it reads the
    n-gram natively, with `alpha`, `beta` and `score_boundary`.
    """

    JSON_ATTRS = ("alpha", "beta", "unk_score_offset", "score_boundary")

    def __init__(
        self,
        kenlm_model: Any,
        unigrams: Collection[str] | None = None,
        alpha: float = constants.DEFAULT_ALPHA,
        beta: float = constants.DEFAULT_BETA,
        unk_score_offset: float = constants.DEFAULT_UNK_LOGP_OFFSET,
        score_boundary: bool = constants.DEFAULT_SCORE_LM_BOUNDARY,
    ) -> None:
        self._unigrams = [] if unigrams is None else list(unigrams)
        if not isinstance(kenlm_model, NgramLM):
            path = os.fsdecode(getattr(kenlm_model, "path", kenlm_model))
            kenlm_model = NgramLM(path, vocabulary=self._unigrams or None)
        self.ngram: NgramLM = kenlm_model
        self.alpha = alpha
        self.beta = beta
        self.unk_score_offset = unk_score_offset
        self.score_boundary = score_boundary
        if unk_score_offset != constants.DEFAULT_UNK_LOGP_OFFSET:
            logger.warning("unk_score_offset does not steer the search: an unknown word costs its spelling")

    def reset_params(self, **params: Any) -> None:
        for name in self.JSON_ATTRS:
            if (value := params.get(name)) is not None:
                try:
                    setattr(self, name, bool(value) if name == "score_boundary" else float(value))
                except (TypeError, ValueError):
                    raise InputError(f"{name} is a number, not {value!r}") from None

    @property
    def order(self) -> int:
        return self.ngram.order

    @property
    def serializable_attrs(self) -> dict[str, Any]:
        numbers = {name: float(getattr(self, name)) for name in ("alpha", "beta", "unk_score_offset")}
        return numbers | {"score_boundary": bool(self.score_boundary)}

    def get_start_state(self) -> LMState:
        return LMState()

    def score(self, prev_state: LMState, word: str, is_last_word: bool = False) -> tuple[float, LMState]:
        state = self.ngram.start() if self.score_boundary else self.ngram.native.empty_state
        for unit in (*prev_state.text.split()[-self.order :], word):
            (logprob,), (state,) = self.ngram.score([state], [unit])
        if word not in self.ngram or (self._words and self._first_from(word) != word):
            logprob += self.unk_score_offset * math.log(10)
        if is_last_word and self.score_boundary:
            logprob += self.ngram.finish([state])[0]
        return float(self.alpha * logprob + self.beta), prev_state.after(word)

    def score_partial_token(self, partial_token: str) -> float:
        if self._first_from(partial_token).startswith(partial_token):
            return 0.0
        return self.unk_score_offset * max(len(partial_token) / _USUAL_WORD_LENGTH, 1)

    def save_to_dir(self, filepath: StrPath, unigram_encoding: str | None = None) -> None:
        # pyctcdecode opens only a folder of three files, the model's name ending in .arpa, .bin or .binary.
        source = self.ngram.path
        name = Path(source.stem if source.suffix.lower() in OPENERS else source.name)
        with opener(source)(source, "rb") as model:
            if name.suffix not in (".arpa", ".bin", ".binary"):
                name = Path(f"{name}.bin" if model.read(7) == b"mmap lm" else f"{name}.arpa")
                model.seek(0)
            ours = (ATTRIBUTES, UNIGRAMS, str(name))
            if others := [p.name for p in Path(filepath).glob("[!.]*") if p.name not in ours]:
                raise InputError(f"{filepath}: already holds {others[0]}; give a new or empty folder")
            with atomic_folder(filepath, ATTRIBUTES) as folder, (folder / name).open("wb") as copy:
                shutil.copyfileobj(model, copy)
                words = "".join(f"{word}\n" for word in self._words)
                (folder / UNIGRAMS).write_text(words, encoding=unigram_encoding or "utf-8")
                write_json(folder / ATTRIBUTES, self.serializable_attrs)

    @classmethod
    def load_from_dir(cls, filepath: StrPath, unigram_encoding: str | None = None) -> Self:
        return cls._from_saved(read_lm_folder(filepath), unigram_encoding)

    @classmethod
    def _from_saved(cls, saved: SavedLM, encoding: str | None) -> Self:
        words = saved.unigrams_path.read_text(encoding).split() if encoding else saved.unigrams()
        return cls(saved.path, words, saved.alpha, saved.beta, saved.unk_score_offset, saved.score_boundary)

    @cached_property
    def _words(self) -> list[str]:
        """The known unigrams, sorted."""
        given = {word for word in self._unigrams if word in self.ngram}
        return sorted((given or set(self.ngram.words or ())) - _SPECIAL_WORDS)

    def _first_from(self, text: str) -> str:
        place = bisect_left(self._words, text)
        return self._words[place] if place < len(self._words) else ""


class MultiLanguageModel(AbstractLanguageModel):
    """The mean of several models' scores."""

    def __init__(self, language_models: Sequence[AbstractLanguageModel]) -> None:
        if len(language_models) < 2:
            raise InputError(f"a MultiLanguageModel takes two models or more, not {len(language_models)}")
        self._language_models = list(language_models)

    @property
    def order(self) -> int:
        return max(model.order for model in self._language_models)

    def get_start_state(self) -> list[Any]:
        return [model.get_start_state() for model in self._language_models]

    def score_partial_token(self, partial_token: str) -> float:
        return fmean(model.score_partial_token(partial_token) for model in self._language_models)

    def score(self, prev_state: list[Any], word: str, is_last_word: bool = False) -> tuple[float, list[Any]]:
        pairs = zip(self._language_models, prev_state, strict=True)
        scores, states = zip(*(model.score(state, word, is_last_word) for model, state in pairs), strict=True)
        return fmean(scores), list(states)

    def reset_params(self, **params: Any) -> None:
        for model in self._language_models:
            model.reset_params(**params)


def load_unigram_set_from_arpa(arpa_path: StrPath) -> set[str]:
    return set(NgramLM(arpa_path).words or ())
