"""pyctcdecode's language model classes, over `NgramLM`."""

import math
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from lmdecode.compat.notices import warn, warn_unused
from lmdecode.compat.pyctcdecode import constants, kenlm_objects
from lmdecode.compat.pyctcdecode.hotwords import HotwordScorer, Words
from lmdecode.errors import InputError
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.storage.files import OPENERS, StrPath, atomic_folder, opener, reading, write_json
from lmdecode.storage.pyctcdecode_folder import ATTRIBUTES, UNIGRAMS, read_lm_folder

__all__ = [
    "AbstractLanguageModel",
    "HotwordScorer",
    "LMState",
    "LanguageModel",
    "MultiLanguageModel",
    "load_unigram_set_from_arpa",
]

_KEPT_WORDS = 64
_MODEL_SUFFIXES = (".arpa", ".bin", ".binary")


@dataclass(frozen=True, slots=True)
class LMState:
    """The last words of a text. It serves any LM, and can be pickled."""

    text: str = ""
    origin: Any = None
    """The state before the text, if the search began from one of an LM class of your own."""

    def after(self, text: str) -> "LMState":
        words = f"{self.text} {text}".rsplit(None, _KEPT_WORDS)
        return LMState(" ".join(words[-_KEPT_WORDS:]), self.origin if len(words) <= _KEPT_WORDS else None)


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

    @classmethod
    def load_from_dir(cls, filepath: StrPath) -> Self:
        raise NotImplementedError(f"a {cls.__name__} has no saved form")

    def reset_params(self, **params: Any) -> None:
        """Change weights in place."""
        warn_unused(f"a {type(self).__name__} has no reset_params", **dict.fromkeys(params, True))


class LanguageModel(AbstractLanguageModel):
    """`kenlm_model` is a `kenlm.Model`, an `NgramLM`, or the path of a KenLM file.

    `score` and `score_partial_token` give pyctcdecode's values. The search calls them only if a subclass
    changes them, or if a `kenlm.Model` has no file any more. Otherwise it reads `ngram` natively.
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
        given = [] if unigrams is None else list(unigrams)
        self._holds_kenlm = hasattr(kenlm_model, "BaseScore")
        self.ngram: NgramLM | None
        if self._holds_kenlm:
            self._kenlm_model = kenlm_model
            self.ngram = kenlm_objects.as_ngram(kenlm_model)
        elif isinstance(kenlm_model, NgramLM):
            self.ngram = kenlm_model
        else:
            self.ngram = NgramLM(os.fsdecode(getattr(kenlm_model, "path", kenlm_model)))
        knows = self.ngram.native.index if self.ngram else kenlm_model.__contains__
        self._unigram_set = set(filter(knows, given))
        if 10 * len(self._unigram_set) < len(given):
            warn(f"the model knows only {len(self._unigram_set):,} of the {len(given):,} unigrams")
        if self.ngram is None:
            warn("the kenlm model cannot be read from its file, so it is called, which is far slower")
        elif self.ngram.words is None and self._unigram_set:
            self.ngram = NgramLM(self.ngram.path, vocabulary=self._unigram_set)
        self.alpha = alpha
        self.beta = beta
        self.unk_score_offset = unk_score_offset
        self.score_boundary = score_boundary

    def reset_params(self, **params: Any) -> None:
        others = {name: name not in self.JSON_ATTRS for name in params}
        warn_unused(f"the parameters are {', '.join(self.JSON_ATTRS)}", **others)
        for name in self.JSON_ATTRS:
            if (value := params.get(name)) is not None:
                try:
                    setattr(self, name, bool(value) if name == "score_boundary" else float(value))
                except (TypeError, ValueError):
                    raise InputError(f"{name} is a number, not {value!r}") from None

    @property
    def order(self) -> int:
        return (self.ngram or self._kenlm_model).order

    @property
    def serializable_attrs(self) -> dict[str, Any]:
        numbers = {name: float(getattr(self, name)) for name in ("alpha", "beta", "unk_score_offset")}
        return numbers | {"score_boundary": bool(self.score_boundary)}

    @cached_property
    def known_words(self) -> list[str]:
        """The unigrams that the model has, sorted. Without any, all its words count as known."""
        return sorted(self._unigram_set)

    def get_start_state(self) -> Any:
        """A `kenlm.State` if the model was given as a `kenlm.Model`, and otherwise an `LMState`."""
        if not self._holds_kenlm:
            return LMState()
        model, state = self._kenlm_model, kenlm_objects.new_state()
        (model.BeginSentenceWrite if self.score_boundary else model.NullContextWrite)(state)
        return state

    def score(self, prev_state: Any, word: str, is_last_word: bool = False) -> tuple[float, Any]:
        """`prev_state` is of either kind, and so is the state that follows."""
        units = [word, "</s>"] if is_last_word and self.score_boundary else [word]
        if isinstance(prev_state, LMState):
            before = prev_state.text.split()[-self.order :]
            log10, state = sum(self._log10s([*before, *units])[len(before) :]), prev_state.after(word)
        else:
            steps = self._kenlm_steps(prev_state, units)
            log10, state = sum(score for score, _ in steps), steps[0][1]
        known = self.ngram.native.index(word) if self.ngram else word in self._kenlm_model
        if not known or (self._unigram_set and word not in self._unigram_set):
            log10 += self.unk_score_offset
        return self.alpha * log10 * math.log(10) + self.beta, state

    def score_partial_token(self, partial_token: str) -> float:
        """0 if it begins one of the unigrams. Otherwise `unk_score_offset`, and more if it is long."""
        if self._char_trie.has_node(partial_token):
            return 0.0
        return self.unk_score_offset * max(len(partial_token) / constants.AVG_TOKEN_LEN, 1)

    def as_text(self, state: Any) -> LMState:
        """The words that a `kenlm.State` of this model stands for."""
        if self.ngram is None:
            return LMState(origin=state)
        words = kenlm_objects.history(state, self._kenlm_model, self.ngram)
        # A text follows the start of a sentence, unless an unknown word cuts it off.
        return LMState(" ".join(words[1:] if words[:1] == ["<s>"] else ["<unk>", *words]))

    def save_to_dir(self, filepath: StrPath, unigram_encoding: str | None = None) -> None:
        if self.ngram is None:
            raise InputError("the kenlm model cannot be read from its file, so there is none to save")
        # pyctcdecode opens only a folder of three files, the model's name ending in .arpa, .bin or .binary.
        source = self.ngram.path
        name = Path(source.stem if source.suffix.lower() in OPENERS else source.name)
        with opener(source)(source, "rb") as model:
            if name.suffix not in _MODEL_SUFFIXES:
                name = Path(f"{name}.bin" if model.read(7) == b"mmap lm" else f"{name}.arpa")
                model.seek(0)
            ours = (ATTRIBUTES, UNIGRAMS, str(name))
            if others := [p.name for p in Path(filepath).glob("[!.]*") if p.name not in ours]:
                raise InputError(f"{filepath}: already holds {others[0]}; give a new or empty folder")
            with atomic_folder(filepath, ATTRIBUTES) as folder, (folder / name).open("wb") as copy:
                shutil.copyfileobj(model, copy)
                words = "".join(f"{word}\n" for word in self.known_words)
                (folder / UNIGRAMS).write_text(words, encoding=unigram_encoding or "utf-8")
                write_json(folder / ATTRIBUTES, self.serializable_attrs)

    @staticmethod
    def parse_directory_contents(filepath: StrPath) -> dict[str, str]:
        """The paths of a folder that is just as pyctcdecode wants it. `load_from_dir` asks for less."""
        names = visible_names(filepath)
        models = [name for name in names if name.endswith(_MODEL_SUFFIXES)]
        if len(models) != 1 or set(names) != {ATTRIBUTES, UNIGRAMS, *models}:
            raise InputError(
                f"{filepath}: expected {ATTRIBUTES}, {UNIGRAMS} and one KenLM file, found {names}"
            )
        files = {"json_attrs": ATTRIBUTES, "unigrams": UNIGRAMS, "kenlm": models[0]}
        return {role: str(Path(filepath, name)) for role, name in files.items()}

    @classmethod
    def load_from_dir(cls, filepath: StrPath, unigram_encoding: str | None = None) -> Self:
        saved = read_lm_folder(filepath)
        if unigram_encoding and saved.unigrams_path.is_file():
            with reading(saved.unigrams_path):
                words: list[str] | None = saved.unigrams_path.read_text(unigram_encoding).split()
        else:
            words = saved.unigrams()
        return cls(saved.path, words, saved.alpha, saved.beta, saved.unk_score_offset, saved.score_boundary)

    @cached_property
    def _kenlm_model(self) -> Any:
        """Opened only for a program that works with kenlm's own objects."""
        assert self.ngram is not None
        return kenlm_objects.open_model(self.ngram.path)

    @cached_property
    def _char_trie(self) -> Words:
        return Words(self._unigram_set)

    def _log10s(self, words: Sequence[str]) -> list[float]:
        """Of each word, from the start state."""
        if self.ngram is None:
            return [score for score, _ in self._kenlm_steps(LanguageModel.get_start_state(self), words)]
        native, scores = self.ngram.native, []
        state = self.ngram.start() if self.score_boundary else native.empty_state
        for word in words:
            (score,), (state,) = native.score([state], [native.index(word)])
            scores.append(score)
        return scores

    def _kenlm_steps(self, state: Any, words: Sequence[str]) -> list[tuple[float, Any]]:
        steps = []
        for word in words:
            before, state = state, kenlm_objects.new_state()
            steps.append((self._kenlm_model.BaseScore(before, word, state), state))
        return steps


class MultiLanguageModel(AbstractLanguageModel):
    """The mean of several models' scores."""

    def __init__(self, language_models: Sequence[AbstractLanguageModel]) -> None:
        if len(language_models) < 2:
            raise InputError(f"a MultiLanguageModel takes two models or more, not {len(language_models)}")
        self._language_models = list(language_models)

    @property
    def language_models(self) -> list[AbstractLanguageModel]:
        return self._language_models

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


def visible_names(folder: StrPath) -> list[str]:
    with reading(folder):
        return sorted(path.name for path in Path(folder).iterdir() if not path.name.startswith((".", "__")))
