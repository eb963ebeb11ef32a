"""The steps of adapting, their order, and the time that each gets."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from lmdecode.decoding.decoder import Decoder
from lmdecode.decoding.fitting.tuning import tune
from lmdecode.errors import InputError
from lmdecode.lm.languages.names import LANGUAGES
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.text.error_rates import Metric
from lmdecode.training.adaptation.collection import LEAST_LINES
from lmdecode.training.adaptation.language import (
    between,
    first_lines,
    general_lm,
    lm_name,
    mixed_lm,
    with_language_of,
    with_lm,
)
from lmdecode.training.adaptation.reading import Line
from lmdecode.training.adaptation.record import Adaptation, Journal, Step
from lmdecode.training.adaptation.self_training import pages_to_correct, surest_stretches
from lmdecode.training.adaptation.system import Start, System
from lmdecode.training.adaptation.trials import Trials
from lmdecode.training.domain_lm import Text, Unit, quiet, unit_for

T = TypeVar("T")


class Regime(NamedTuple):
    epochs: float
    """The most. A run ends sooner if its time does."""
    learning_rate: float
    masking: float = 0.0
    pull: float = 0.0
    """The share of the change that is taken back, so that a few pages do not undo what the network knew."""


KNOWN = Regime(25, 1e-3, pull=0.15)
ROUND = Regime(8, 5e-4, 0.25)
LAST = Regime(10, 5e-4)
ROUND_SHARES = (0.6, 0.7, 0.8, 0.8)
"""Of the unlabelled text, the surest that each round trains on."""
LEAST_SECONDS = 3.0
"""A run of training gets this much, however little of the budget is left."""
OPTIONAL_SECONDS = 20.0
"""A further round, or a second LM, is tried only with this much to spare."""
SECONDS_A_LINE = 0.04
"""What recognising and decoding one takes on a CPU, with a neural LM."""
TRUSTED_LINES = 60
"""Weights that are tuned on so many lines count as much as those that came with a network that trains."""
_KINDS: dict[Unit, str] = {"char": "character", "word": "word"}


@dataclass(frozen=True)
class Collection:
    train: list[Line]
    """Empty if the network does not train."""
    train_texts: list[str]
    held: list[Line]
    unlabelled: list[Line]
    """From the inputs in random order."""
    texts: Sequence[Path]


@dataclass
class Adapter:
    start: Start
    data: Collection
    journal: Journal
    seed: int
    greedy_labels: bool
    report: Callable[[str], None]
    on_step: Callable[[Step, str], None] | None

    def __post_init__(self) -> None:
        held, unlabelled = self.data.held, self.data.unlabelled
        self.self_trains = self.start.trains and len(unlabelled) >= LEAST_LINES
        # Without known lines, some of the unlabelled ones judge the rounds.
        step = max(4, min(8, len(unlabelled) // 16), len(unlabelled) // 200) if self.self_trains else 1
        self.pool = unlabelled if held else [line for place, line in enumerate(unlabelled) if place % step]
        self.sample = [line.text or "" for line in held] or self.start.greedy(unlabelled[:300])
        """Text of the collection that no LM learns from."""
        self.unit = unit_for(self.sample or first_lines(self._texts()), images=self.start.images)
        metric: Metric = "cer" if self.unit == "char" else "wer"
        self.trials = Trials(self.start, self.journal, held or unlabelled[::step], metric, self.on_step)

    @property
    def best(self) -> System:
        return self.trials.best

    def run(self) -> Adaptation:
        data, trained = self.data, False
        self._attempt("out of the box", lambda: self.best)
        if data.train:
            seconds = (0.3 if self.self_trains else 0.5) * self.journal.left
            name = f"fine-tuned on {len(data.train):,} known lines"
            trained = self._attempt(name, partial(self._trained, data.train, [], KNOWN, seconds))
        self._fit_language()
        rounds = 0
        while self.self_trains and rounds < len(ROUND_SHARES) and (not rounds or self._has_time()):
            name = f"trained on model-labelled lines, round {rounds + 1}"
            if not self._attempt(name, partial(self._round, rounds)):
                break
            rounds += 1
        if data.held:
            if rounds:
                self._attempt("weights tuned again", lambda: self._tuned(self.best.decoder))
            last = partial(self._with_held_out, trained or bool(rounds), bool(rounds))
            self._attempt(f"the {len(data.held):,} held-out lines learnt too", last, judged=False)
        self.report("looking for the pages most worth correcting")
        rated = data.unlabelled[: _affordable(0.05 * self.journal.budget)]
        pages = pages_to_correct(rated, self.best.transcribe(rated, confidence=True))
        held_out = list(dict.fromkeys(line.page for line in data.held))
        return Adaptation(self.trials.metric, held_out, self.journal.steps, pages)

    def _attempt(self, name: str, make: Callable[[], System], *, judged: bool = True) -> bool:
        self.report(name)
        # The weights that a trial starts from are not the ones that it ends with.
        with quiet("lmdecode.decoding"), quiet("lmdecode.decoding.decoder", logging.ERROR):
            return self.trials.attempt(name, make, judged=judged)

    def _decided(self, question: str, answer: T) -> T:
        """What the clock or the system says now, or said when a killed run came here."""
        return self.journal.note(f"{question} step {self.trials.number}", answer)

    def _spare(self) -> float:
        """The seconds left, but for those that the last steps need."""
        return max(self.journal.left - self.journal.budget * (0.22 if self.data.held else 0.06), 0)

    def _has_time(self, step: str = "a round") -> bool:
        return self._decided(f"time for {step} as", self._spare() > OPTIONAL_SECONDS)

    def _fit_language(self) -> None:
        own = chosen = self.best.decoder
        if own.automatic:
            chosen = self.best.joint_decoder.for_document(self.best.emissions(self.trials.judges))
            chosen = self.best.with_joint_decoder(chosen).decoder
        if own.automatic and not chosen.lms:
            chosen = with_language_of(own, first_lines(self._texts()))
        if is_other := chosen.lms.keys() != own.lms.keys():
            self._attempt(f"general LM of {LANGUAGES[str(chosen.language)]}", lambda: self._tuned(chosen))
        if self._texts():
            self._attempt(f"{_KINDS[self.unit]} LM of the collection", partial(self._with_own_lm, self.unit))
            has_words = unit_for(self.sample, images=False) == "word"
            if self.unit == "char" and has_words and self.data.held and self._has_time("a word LM"):
                self._attempt("word LM of the collection", partial(self._with_own_lm, "word"))
        elif is_other:
            return
        elif not self.start.system.decoder.lms:
            self._attempt(f"general {_KINDS[self.unit]} LM", self._with_general_lm)
        elif not self.start.trains:
            self._attempt("weights tuned", lambda: self._tuned(self.best.decoder))

    def _with_general_lm(self) -> System:
        if (general := general_lm(self.best.decoder, self.unit, self.sample)) is None:
            raise InputError(
                f"{self.start.source}: has no language model, and no bundled one knows the language that it "
                f"reads here ({' '.join(self.sample)!r:.60}); give text in that language with --text"
            )
        return self._tuned(with_lm(self.best.decoder, general))

    def _with_own_lm(self, unit: Unit) -> System:
        decoder, texts = self.best.decoder, self._texts()
        general = general_lm(decoder, unit, first_lines(texts))
        lm, shares = mixed_lm(decoder, texts, unit, general, self.trials.folder("lm"), sample=self.sample)
        self.journal.notes[lm.name] = {"general": general and str(general.path), "shares": shares}
        replaced = next((name for name, model in decoder.lms.items() if model is general), None)
        return self._tuned(with_lm(decoder, lm, replaced))

    def _tuned(self, decoder: Decoder) -> System:
        """A network that trains is tuned only to references: a guess from its own text would feed back."""
        judges, system = self.trials.judges, replace(self.best, decoder=decoder)
        if self.data.held or (len(judges) >= LEAST_LINES and not self.start.trains):
            references = [line.text or "" for line in judges] if self.data.held else None
            tuned = tune(
                system.joint_decoder, system.emissions(judges), references, metric=self.trials.metric
            )
            if self.start.trains:
                tuned = between(system.joint_decoder, tuned, len(judges) / (len(judges) + TRUSTED_LINES))
            return system.with_joint_decoder(tuned)
        return system

    def _round(self, index: int) -> System:
        seconds = self._spare() / min(len(ROUND_SHARES) - index, 3)
        count = min(self.journal.note("lines a round", _affordable(0.2 * seconds)), len(self.pool))
        # Of a large collection, each round labels the next part.
        lines = (2 * self.pool)[index * count % len(self.pool) :][:count]
        labelled = self._model_labelled(lines, ROUND_SHARES[index])
        return self._trained(self.data.train, labelled, ROUND, 0.75 * seconds)

    def _model_labelled(self, lines: list[Line], share: float) -> list[Line]:
        teacher = self.best
        if self.greedy_labels:
            teacher = replace(teacher, decoder=teacher.decoder.replace(lm=[], word_bonus=0, token_bonus=0))
        readings = teacher.transcribe(lines, confidence=True)
        labelled = surest_stretches(lines, readings, share, set(teacher.backend.labels))
        self._decided("model-labelled in", len({line.place for line in labelled}))
        return labelled

    def _with_held_out(self, trained: bool, self_trained: bool) -> System:
        """What helped, done again with every known line. Nothing is left to measure it on."""
        system, texts = self.best, self._texts([line.text or "" for line in self.data.held])
        if trained:
            lines = self.data.train + self.data.held
            more = self.pool[: min(len(lines), _affordable(0))] if self_trained else []
            labelled = self._model_labelled(more, ROUND_SHARES[1])
            system = self._trained(
                lines, labelled, LAST, max(self.journal.left - 30, 0.4 * self.journal.left)
            )
        decoder = system.decoder
        for unit in _KINDS:
            if lm_name(unit) in decoder.lms and (noted := self.journal.notes.get(lm_name(unit))):
                general = NgramLM(noted["general"]) if noted["general"] else None
                lm, _ = mixed_lm(
                    decoder, texts, unit, general, self.trials.folder("lm"), shares=noted["shares"]
                )
                decoder = with_lm(decoder, lm, lm_name(unit))
        return replace(system, decoder=decoder)

    def _trained(self, known: list[Line], labelled: list[Line], regime: Regime, seconds: float) -> System:
        from lmdecode.training.adaptation.fine_tuning import fine_tune  # only this step needs torch

        backend, decoder = self.best.backend, self.best.decoder
        whole, stretches = (
            [(line.image, decoder.in_frame_order(line.text or "")) for line in part]
            for part in (known, labelled)
        )
        model = fine_tune(
            backend,
            whole,
            stretches,
            self.trials.folder("training"),
            seconds=self._decided("seconds for", max(seconds, LEAST_SECONDS)),
            seed=self.seed + self.trials.number,
            on_progress=lambda _, status: self.report(f"{self.trials.name}: {status}"),
            **regime._asdict(),
        )
        if model.labels != decoder.labels:
            decoder = decoder.replace(labels=model.labels, blank=model.blank)
        return System(model, decoder, self.best.partners)

    def _texts(self, more: Sequence[str] = ()) -> list[Text]:
        """What the LMs learn from. Model-labelled text is never among it."""
        known = [*self.data.train_texts, *more]
        return [*([known] if known else []), *self.data.texts]


def _affordable(seconds: float) -> int:
    """How many lines to decode in that time. A few pages' worth always are."""
    return max(round(seconds / SECONDS_A_LINE), 20 * LEAST_LINES)
