"""lmdecode and its peers behind one interface, with the settings that each offers."""

import importlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from lmdecode import Decoder, NgramLM, tune, write_text
from recipes.common.tasks import Task

Settings = dict[str, Any]
Decode = Callable[[np.ndarray], str]
DecodeAll = Callable[[list[np.ndarray]], list[str]]

BEAMS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 50, 70, 100, 150, 250, 500)
THRESHOLDS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 35, 50)
LABEL_THRESHOLDS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12)


def one_by_one(decode: Decode) -> DecodeAll:
    return lambda matrices: list(map(decode, matrices))


class System(ABC):
    name: str
    start: Settings
    """Where the search for settings begins."""
    steps: dict[str, float]
    """The step by which each weight is searched."""
    switches: ClassVar[tuple[str, ...]] = ()
    ladders: dict[str, tuple[float, ...]]
    """The values of each pruning option, from the cheapest. The beam size comes first."""

    def __init__(self, task: Task) -> None:
        self.task = task

    @abstractmethod
    def build(self, settings: Settings) -> Decode:
        """A fresh decoder."""

    def build_batch(self, settings: Settings) -> DecodeAll:
        """The same with its call for batches, on one thread, or a loop if it has none."""
        return one_by_one(self.build(settings))

    def first_guess(self) -> Settings:
        return self.start

    @cached_property
    def recase(self) -> Callable[[str], str]:
        """The peers look words up as the labels spell them, so they get labels in the LM's case."""
        return str.lower if sum(map(str.islower, self.task.words)) > len(self.task.words) / 2 else str.upper


class Lmdecode(System):
    name = "lmdecode"
    switches = ("sentence_boundaries",)

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        logging.getLogger("lmdecode").setLevel(logging.ERROR)
        self.steps = {"weight": 0.05, "word_bonus": 0.5, "token_bonus": 0.25}
        self.ladders = {"beam_size": BEAMS, "beam_threshold": THRESHOLDS, "label_threshold": LABEL_THRESHOLDS}
        self.start = {
            "beam_size": 32,
            "beam_threshold": 12,
            "label_threshold": 8,
            "sentence_boundaries": True,
        }

    def first_guess(self) -> Settings:
        tuned = tune(self.decoder(self.start), *self.task.tuning, metric=self.task.metric, threads=1)
        (weight,) = tuned.weights.values()
        found = {"weight": weight, "word_bonus": tuned.word_bonus, "token_bonus": tuned.token_bonus}
        return {name: round(value, 2) for name, value in found.items()} | self.start

    def decoder(self, settings: Settings) -> Decoder:
        """A pruning option that is None keeps its default."""
        options = {name: value for name, value in settings.items() if value is not None}
        return self.untuned.replace(lm={self.lm: options.pop("weight", None)}, **options)

    @cached_property
    def lm(self) -> NgramLM:
        return NgramLM(self.task.lm)

    @cached_property
    def untuned(self) -> Decoder:
        """A decoder remembers nothing of its inputs, so all settings may share what this one has loaded."""
        return Decoder(self.task.labels, self.lm)

    def build(self, settings: Settings) -> Decode:
        decoder = self.decoder(settings)
        return lambda matrix: decoder.decode(matrix).text

    def build_batch(self, settings: Settings) -> DecodeAll:
        decoder = self.decoder(settings)
        return lambda matrices: [result.text for result in decoder.decode_batch(matrices, threads=1)]


class CtcBeamDecoder(System):
    name = "ctc-beam-decoder"

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.steps = {"alpha": 0.1, "beta": 0.5, "unk_score_offset": 2.5}
        self.ladders = {
            "beam_width": BEAMS,
            "beam_prune_logp": tuple(-value for value in THRESHOLDS),
            "token_min_logp": tuple(-value for value in LABEL_THRESHOLDS),
        }
        self.start = {"alpha": 0.4, "beta": 0.0, "unk_score_offset": -10.0}
        self.start |= {"beam_width": 100, "beam_prune_logp": -10, "token_min_logp": -5}

    def build(self, settings: Settings) -> Decode:
        module = importlib.import_module(self.name.replace("-", "_"))
        labels = [label if label.startswith("<") else self.recase(label) for label in self.task.labels]
        weights = {name: settings[name] for name in self.steps}
        pruning = {name: settings[name] for name in self.ladders}
        decoder = module.build_ctcdecoder(labels, str(self.task.lm), self.task.words, **weights)
        return lambda matrix: decoder.decode(matrix, **pruning).upper()


class Pyctcdecode(CtcBeamDecoder):
    """It gives the same text as its C++ copy, so it takes the settings that were found with that."""

    name = "pyctcdecode"

    def build(self, settings: Settings) -> Decode:
        import pyctcdecode

        logging.getLogger("pyctcdecode").setLevel(logging.ERROR)
        pyctcdecode.BeamSearchDecoderCTC.clear_class_models()
        return super().build(settings)


class Torchaudio(System):
    """With a lexicon for a word LM. For a character LM it has none, and needs `lm_dict` and `log_add`."""

    name = "torchaudio"
    switches = ("log_add",)

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        tokens = (2, 3, 4, 5, 6, 8, 12, 16, 24, 32)
        self.ladders = {"beam_size": BEAMS, "beam_threshold": THRESHOLDS, "beam_size_token": tokens}
        if task.metric == "wer":
            self.steps = {"lm_weight": 0.2, "word_score": 0.5}
            self.start = {"lm_weight": 1.0, "word_score": -0.5, "log_add": False}
            self.start |= {"beam_size": 50, "beam_threshold": 15, "beam_size_token": 6}
        else:
            self.steps = {"lm_weight": 0.15, "sil_score": 0.5}
            self.start = {"lm_weight": 1.2, "sil_score": 0.7, "log_add": True}
            self.start |= {"beam_size": 32, "beam_threshold": 10, "beam_size_token": 8}

    @cached_property
    def arguments(self) -> Settings:
        """What `ctc_decoder` needs besides the settings."""
        task = self.task
        if task.metric == "wer":
            tokens = [label if label.startswith("<") else self.recase(label) for label in task.labels]
            words = [word for word in task.words if set(word) <= set(tokens) - {"|"}]
            write_text(task.cache / "lexicon.txt", "".join(f"{word} {' '.join(word)} |\n" for word in words))
            files = {"lexicon": str(task.cache / "lexicon.txt")}
            return files | {"tokens": tokens, "lm": str(task.lm), "blank_token": "<pad>", "sil_token": "|"}
        space = NgramLM(task.lm).space
        tokens = [{"": "<blank>", " ": space}.get(label, label) for label in task.labels]
        write_text(task.cache / "tokens.txt", "".join(f"{token}\n" for token in [*tokens, "<unk>"]))
        files = {"lexicon": None, "lm_dict": str(task.cache / "tokens.txt")}
        return files | {"tokens": tokens, "lm": str(task.lm), "blank_token": "<blank>", "sil_token": space}

    def build(self, settings: Settings) -> Decode:
        decode_all = self.build_batch(settings)
        return lambda matrix: decode_all([matrix])[0]

    def build_batch(self, settings: Settings) -> DecodeAll:
        import torch
        from torchaudio.models.decoder import ctc_decoder

        torch.set_num_threads(1)
        decoder = ctc_decoder(**self.arguments, **settings)
        labels, has_lexicon = self.task.labels, self.arguments["lexicon"] is not None

        def decode_all(matrices: list[np.ndarray]) -> list[str]:
            tensors = list(map(torch.from_numpy, matrices))
            if len(tensors) == 1:
                found = decoder(tensors[0][None])
            else:
                padded = torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True)
                found = decoder(padded, torch.tensor(list(map(len, tensors))))
            if has_lexicon:
                return [" ".join(best.words).upper() for best, *_ in found]
            return ["".join(labels[token] for token in best.tokens.tolist()) for best, *_ in found]

        return decode_all
