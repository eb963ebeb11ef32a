"""The decoder that users hold."""

import logging
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy.typing as npt

from lmdecode.decoding import storage
from lmdecode.decoding.alignment import forced_path, greedy_path
from lmdecode.decoding.confidence import Calibration, usual_calibration
from lmdecode.decoding.defaults import choose_bonuses, choose_pruning, kind_of
from lmdecode.decoding.documents import Chooser, Weigher
from lmdecode.decoding.engine import Engine, Job, Scored, SearchSpace
from lmdecode.decoding.hotwords import Hotwords
from lmdecode.decoding.hypothesis import Hypothesis
from lmdecode.decoding.lexicon import Lexicon, LexiconSource
from lmdecode.decoding.lms.automatic import Automatic, is_named, language_of_lm
from lmdecode.decoding.lms.delayed import DelayedLM
from lmdecode.decoding.lms.weighted import WeightedLM, gather, without_automatic
from lmdecode.decoding.options import MAX_BEAM, Options, check_count
from lmdecode.decoding.rendering import Token
from lmdecode.decoding.stream import Stream
from lmdecode.emissions.checking import BatchLike, EmissionsLike, Tensor, as_batch, as_logits
from lmdecode.errors import InputError
from lmdecode.lm.contract import LanguageModel, LMs, traits
from lmdecode.storage.files import StrPath
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.transcript import Transcript

BatchHotwords = Hotwords | Sequence[Hotwords | None] | None
BatchContext = str | Sequence[str | None] | None
BatchConfidence = bool | Sequence[bool]

_MAX_THREADS = 4096
_BONUSES = ("word_bonus", "token_bonus")

logger = logging.getLogger(__name__)


class Decoder:
    """A CTC beam search with language models. It is immutable, so threads may share it.

    `labels` is a list, or a mapping from label to column. `lm` is one LM, a list, or a mapping to weights;
    an LM is a language such as "de", "auto", a file, a folder, a hub name, or an object that meets the LM
    contract. Weights and bonuses that are not given are chosen for these labels and LMs. Thresholds are nats
    below the best, and inf turns one off. Scores are in natural log. docs/decoding.md describes every
    argument.

    >>> import numpy as np
    >>> emissions = np.load("examples/logits.npy")
    >>> decoder = lmdecode.Decoder(lmdecode.read_labels("examples/vocab.json").labels, lm="english")
    >>> decoder.decode(emissions).text
    'THE BRAVE KNIGHT DREW HIS SWORD AND RODE HIS MARE THROUGH THE RAIN'
    """

    _announced = False

    def __init__(
        self,
        labels: Iterable[str] | Mapping[str, int],
        lm: LMs | None = None,
        *,
        blank: int | str | None = None,
        boundary: str | None = None,
        beam_size: int | None = None,
        beam_threshold: float | None = None,
        label_threshold: float | None = None,
        word_bonus: float | None = None,
        token_bonus: float | None = None,
        sentence_boundaries: bool = True,
        lexicon: LexiconSource | None = None,
        direction: str = "ltr",
        calibration: Calibration | None = None,
        device: str = "cpu",
        literal: Collection[str] = (),
        paths: str = "sum",
        label_floor: float = -math.inf,
        adaptive_pruning: bool | None = None,
        fallback: bool | None = None,
    ) -> None:
        alphabet = Alphabet(labels, blank, boundary, literal=literal)
        space = SearchSpace(alphabet, None if lexicon is None else Lexicon(lexicon, alphabet, direction))
        lm, automatic = without_automatic(lm)
        members = gather(lm, alphabet, space.lexicon, device, direction)
        usual = choose_pruning([member.term for member in members], alphabet)
        if adaptive_pruning is None:
            adaptive_pruning = usual.adaptive and beam_threshold is None and label_threshold is None
        options = Options(
            usual.beam_size if beam_size is None else beam_size,
            usual.beam_threshold if beam_threshold is None else beam_threshold,
            usual.label_threshold if label_threshold is None else label_threshold,
            0.0,
            0.0,
            sentence_boundaries,
            direction,
            paths,
            label_floor,
            adaptive_pruning,
        )
        given = {"word_bonus": word_bonus, "token_bonus": token_bonus, "fallback": fallback}
        self._assemble(space, members, options, given, calibration, device, automatic)
        self._announce()

    def _assemble(
        self,
        space: SearchSpace,
        members: list[WeightedLM],
        options: Options,
        given: dict[str, Any],
        calibration: Calibration | None,
        device: str,
        automatic: Automatic | None,
    ) -> None:
        """`given` has the bonuses and `fallback` as the user gave them. They replace those in `options`."""
        terms = [member.term for member in members]
        bonuses = choose_bonuses(terms, space.alphabet, given["word_bonus"], given["token_bonus"])
        fallback = given["fallback"]
        if fallback is None:
            # With a lexicon, the user has said what the words are.
            fallback = bool(members) and all(member.chosen for member in members) and not space.lexicon
        options = Options(**(asdict(options) | bonuses._asdict() | {"fallback": fallback}))
        self._given = given
        self._space = space
        self._members = members
        self._options = options
        self._given_calibration = calibration
        delayed = any(isinstance(member.adapter, DelayedLM) and member.weight for member in members)
        self._calibration = calibration or usual_calibration(kind_of(space.alphabet), fused=delayed)
        self._device = device
        self._automatic = automatic
        self._language: str | None = None
        self._engine = Engine(space, members, options, self._calibration)

    @property
    def labels(self) -> list[str]:
        return list(self._space.alphabet.labels)

    @property
    def blank(self) -> int:
        return self._space.alphabet.blank

    @property
    def alphabet(self) -> Alphabet:
        """What the labels mean."""
        return self._space.alphabet

    @property
    def lexicon(self) -> Lexicon | None:
        return self._space.lexicon

    @property
    def delayed_lms(self) -> list[str]:
        """The names of the LMs that are called from Python, and not by the core at every frame."""
        return [member.name for member in self._members if isinstance(member.adapter, DelayedLM)]

    @property
    def lms(self) -> dict[str, LanguageModel]:
        """By the names that they have in `Transcript.scores`."""
        return {member.name: member.lm for member in self._members}

    @property
    def weights(self) -> dict[str, float]:
        return {member.name: member.weight for member in self._members}

    @property
    def chosen(self) -> dict[str, float]:
        """The weights, by name, and the bonuses that were not given, with the values chosen for them."""
        weights = {member.name: member.weight for member in self._members if member.chosen}
        left = [name for name in _BONUSES if self._members and self._given[name] is None]
        return weights | {name: getattr(self, name) for name in left}

    @property
    def automatic(self) -> bool:
        """Whether it takes the LMs of each document's language, as `lm="auto"` asks."""
        return self._automatic is not None

    @property
    def language(self) -> str | None:
        """The code of the language that `for_document` found, or else of the one that names its LMs."""
        named = {language_of_lm(member.lm) for member in self._members if member.weight > 0} - {None}
        return self._language or (named.pop() if len(named) == 1 else None)

    def for_document(self, lines: Iterable[EmissionsLike]) -> "Decoder":
        """The decoder for one page or recording, from the emissions of its lines or utterances.

        With `lm="auto"` it has the LMs of the document's language. Each weight that was not given is fitted
        to the document, and is 0 for an LM that does not apply. Documents that get the same share a decoder.
        """
        fits = self.fallback and any(member.chosen for member in self._members)
        return self._chooser(list(lines)) if fits or self._automatic else self

    def describe(self) -> str:
        """The LMs and their weights, and on a second line the bonuses."""
        if not self._members:
            return (
                "language models: those of each document's language"
                if self.automatic
                else "no language model"
            )
        named = ", ".join(f"{name} (weight {weight:.3g})" for name, weight in self.weights.items())
        bonuses = f"word bonus {self.word_bonus:.3g}, token bonus {self.token_bonus:.3g}"
        return f"language models: {named}\n{bonuses}"

    beam_size = property(lambda self: self._options.beam_size)
    beam_threshold = property(lambda self: self._options.beam_threshold)
    label_threshold = property(lambda self: self._options.label_threshold)
    word_bonus = property(lambda self: self._options.word_bonus)
    token_bonus = property(lambda self: self._options.token_bonus)
    sentence_boundaries = property(lambda self: self._options.sentence_boundaries)
    direction = property(lambda self: self._options.direction)
    paths = property(lambda self: self._options.paths)
    label_floor = property(lambda self: self._options.label_floor)
    adaptive_pruning = property(lambda self: self._options.adaptive_pruning)
    fallback = property(lambda self: self._options.fallback)
    calibration = property(lambda self: self._calibration)

    def decode(
        self,
        emissions: EmissionsLike,
        *,
        hotwords: Hotwords | None = None,
        context: str | None = None,
        confidence: bool = False,
    ) -> Transcript:
        """The best text for a (frames, labels) matrix of logits, log-probabilities or probabilities."""
        engine = self._for_input(emissions)._engine
        job = engine.job(hotwords, context, confidence)
        return engine.transcript(
            engine.search([as_logits(emissions, engine.alphabet)], [job], 1, False)[0][0]
        )

    def nbest(
        self,
        emissions: EmissionsLike,
        n: int = 10,
        *,
        hotwords: Hotwords | None = None,
        context: str | None = None,
        confidence: bool = False,
    ) -> list[Transcript]:
        """Up to `n` distinct texts, best first."""
        engine = self._for_input(emissions)._engine
        job = engine.job(hotwords, context, confidence, check_count("n", n, MAX_BEAM))
        return _listed(
            engine, engine.search([as_logits(emissions, engine.alphabet)], [job], 1, False)[0], job
        )

    def decode_batch(
        self,
        batch: BatchLike,
        lengths: npt.ArrayLike | Tensor | None = None,
        threads: int | None = None,
        *,
        hotwords: BatchHotwords = None,
        context: BatchContext = None,
        confidence: BatchConfidence = False,
    ) -> list[Transcript]:
        """Decode a list of matrices, or one padded array. The options are for all items, or lists by item."""
        found = self._search(batch, lengths, threads, hotwords, context, confidence, 1)
        return [decoder._engine.transcript(scored[0]) for decoder, scored, _ in found]

    def nbest_batch(
        self,
        batch: BatchLike,
        n: int = 10,
        lengths: npt.ArrayLike | Tensor | None = None,
        threads: int | None = None,
        *,
        hotwords: BatchHotwords = None,
        context: BatchContext = None,
        confidence: BatchConfidence = False,
    ) -> list[list[Transcript]]:
        found = self._search(batch, lengths, threads, hotwords, context, confidence, n)
        return [_listed(decoder._engine, scored, job) for decoder, scored, job in found]

    def hypotheses(
        self,
        batch: BatchLike,
        n: int = 10,
        lengths: npt.ArrayLike | Tensor | None = None,
        threads: int | None = None,
        *,
        hotwords: BatchHotwords = None,
        context: BatchContext = None,
        confidence: BatchConfidence = False,
    ) -> list[list[Hypothesis]]:
        """Like `nbest_batch`, with each term of the score. Only the best of a list gets confidences."""
        lists = []
        for decoder, scored, _ in self._search(batch, lengths, threads, hotwords, context, confidence, n):
            shared = decoder._engine, decoder.weights, decoder._options
            lists.append([Hypothesis(entry, *shared) for entry in scored])
        return lists

    def rescore(
        self,
        batch: BatchLike,
        n: int = 16,
        lengths: npt.ArrayLike | Tensor | None = None,
        threads: int | None = None,
        *,
        hotwords: BatchHotwords = None,
        context: BatchContext = None,
        confidence: BatchConfidence = False,
    ) -> list[Transcript]:
        """Like `decode_batch`, but only the n-grams steer; the other LMs choose among the `n` best."""
        matrices = as_batch(batch, lengths, self.alphabet)
        whole = self.for_document(matrices) if self._chooses_language else self
        found = whole._first_pass()._search(matrices, None, threads, hotwords, context, confidence, n)
        lists = whole._engine.rescored([scored for _, scored, _ in found], [job for *_, job in found])
        return [whole._engine.transcript(scored[0]) for scored in lists]

    def stream(
        self, *, hotwords: Hotwords | None = None, context: str | None = None, confidence: bool = False
    ) -> Stream:
        return Stream(self._engine, self._engine.job(hotwords, context, confidence))

    def greedy(self, emissions: EmissionsLike) -> Transcript:
        """The likeliest label of each frame, with no LM or lexicon. Its score is that one path's."""
        engine = self._engine
        tokens, score = greedy_path(as_logits(emissions, engine.alphabet), engine.alphabet)
        reading = engine.settings.account(engine.job(None, None, False).request, tokens, score)
        return engine.renderer.unconstrained().transcript(
            reading, reading.summary[0], score, {"acoustic": score}
        )

    def align(
        self,
        emissions: EmissionsLike,
        text: str,
        *,
        hotwords: Hotwords | None = None,
        context: str | None = None,
    ) -> Transcript:
        """The frames of a known text, and the scores that the search would give it."""
        engine = self._engine
        if not isinstance(text, str):
            raise InputError(f"the text to align is a string, not {text!r:.60}")
        tokens, score = forced_path(
            as_logits(emissions, engine.alphabet), engine.alphabet, engine.to_frame_order(text), may_skip=True
        )
        scored = engine.account(tokens, score, engine.job(hotwords, context, False))
        return engine.transcript(scored, engine.renderer.unconstrained())

    def score_texts(
        self,
        emissions: EmissionsLike,
        texts: Iterable[str],
        *,
        hotwords: Hotwords | None = None,
        context: str | None = None,
    ) -> dict[str, Transcript]:
        """Rival texts for one input, with one call to each neural LM. One that no path spells is left out."""
        engine = self._engine
        logits, job = as_logits(emissions, engine.alphabet), engine.job(hotwords, context, False)
        found = {}
        for text in dict.fromkeys([texts] if isinstance(texts, str) else texts):
            with suppress(InputError):
                tokens, acoustic = forced_path(logits, engine.alphabet, self.in_frame_order(text))
                found[text] = [Scored(engine.settings.account(job.request, tokens, acoustic))]
        scored = engine.rescored(list(found.values()), [job] * len(found))
        renderer = engine.renderer.unconstrained()
        return {text: engine.transcript(one, renderer) for text, (one,) in zip(found, scored, strict=True)}

    def score_paths(
        self,
        groups: Sequence[Sequence[tuple[Sequence[Token], float]]],
        contexts: Sequence[str | None],
        *,
        hotwords: Hotwords | None = None,
    ) -> list[list[Transcript]]:
        """Paths that are aligned already, as tokens and an acoustic score, in groups that share a context."""
        engine = self._engine
        jobs = [engine.job(hotwords, context, False) for context in contexts]
        given = [
            [Scored(engine.settings.account(job.request, *path)) for path in paths]
            for paths, job in zip(groups, jobs, strict=True)
        ]
        scored = {id(one.reading): one for ranked in engine.rescored(given, jobs) for one in ranked}
        renderer = engine.renderer.unconstrained()
        return [[engine.transcript(scored[id(one.reading)], renderer) for one in group] for group in given]

    def in_frame_order(self, text: str) -> str:
        """A text in the order in which the frames spell it. That differs only for right-to-left scripts."""
        return self._engine.to_frame_order(text)

    def replace(self, *, weights: Mapping[str, float] | None = None, **changes: Any) -> Self:
        """A decoder with other arguments, sharing this one's loaded LMs. `weights` changes some, by name.

        What was chosen is chosen again, for the new arguments.
        """
        if unknown := changes.keys() - {*self._arguments(), "lm", "device"}:
            raise TypeError(f"replace() got an unexpected keyword argument {min(unknown)!r}")
        device = changes.pop("device", self._device)
        if changes.keys() & {"beam_threshold", "label_threshold"}:
            changes.setdefault("adaptive_pruning", False)
        other_lms = "lm" in changes
        own = [(self._on_device(member.lm, device), member.given) for member in self._members]
        lm = changes.pop("lm", own + self._automatic_entry)
        given = {name: changes.pop(name, value) for name, value in self._given.items()}
        turns_lexicon = self.lexicon and "direction" in changes
        if turns_lexicon or changes.keys() & {"labels", "blank", "boundary", "literal", "lexicon"}:
            guessed: dict[str, Any] = {"blank": None, "boundary": None} if "labels" in changes else {}
            decoder = type(self)(lm=lm, device=device, **(self._arguments() | guessed | given | changes))
            return decoder.replace(weights=weights) if weights else decoder
        space = self._space
        lm, automatic = without_automatic(lm)
        known = (
            self._members if device == self._device else [m for m in self._members if not traits(m.lm).source]
        )
        direction = changes.get("direction", self.direction)
        members = gather(lm, space.alphabet, space.lexicon, device, direction, known)
        if weights:
            names = [member.name for member in members]
            if unknown := weights.keys() - set(names):
                raise InputError(f"this decoder has no LM named {min(unknown)!r}; it has {names}")
            lm = [(member.lm, weights.get(member.name, member.given)) for member in members]
            members = gather(lm, space.alphabet, space.lexicon, device, direction, members)
        calibration = changes.pop("calibration", self._given_calibration)
        decoder = object.__new__(type(self))
        options = Options(**(asdict(self._options) | changes))
        decoder._assemble(space, members, options, given, calibration, device, automatic)
        if other_lms:
            decoder._announce()
        return decoder

    def save(self, folder: StrPath) -> None:
        """Write a folder that holds the local LMs, and pins those from the hub to their commits."""
        automatic = self._automatic if self._chooses_language else None
        # The bonuses of LMs that are yet to be chosen cannot be numbers.
        storage.save(folder, self._arguments() | (self._given if automatic else {}), self._members, automatic)

    @classmethod
    def load(cls, folder: StrPath, *, device: str = "cpu") -> Self:
        arguments = storage.load(folder, device)
        try:
            return cls(**arguments, device=device)
        except (InputError, TypeError) as error:
            raise InputError(f"{folder}: {error}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        lm = [(member.lm, member.given) for member in self._members] + self._automatic_entry
        arguments: dict[str, Any] = self._arguments() | self._given | {"calibration": self._given_calibration}
        return _unpickled, (type(self), arguments | {"lm": lm, "device": self._device}, self._language)

    def __repr__(self) -> str:
        return f"Decoder({len(self.labels)} labels, lm={self.weights}, beam_size={self.beam_size})"

    def _arguments(self) -> dict[str, Any]:
        alphabet, lexicon = self._space.alphabet, self._space.lexicon
        return asdict(self._options) | {
            "labels": alphabet.labels,
            "blank": alphabet.blank if alphabet.blank_given else None,
            "boundary": alphabet.boundary,
            "literal": sorted(alphabet.literal),
            "lexicon": lexicon and lexicon.entries,
            "calibration": self._calibration,
        }

    @property
    def _automatic_entry(self) -> list[tuple[Any, float | None]]:
        return [(self._automatic, None)] if self._automatic else []

    @property
    def _chooses_language(self) -> bool:
        """Whether it lacks the LM that it is meant to have until it has seen an input."""
        return self._automatic is not None and self._automatic.own is None

    def _for_input(self, emissions: Any) -> "Decoder":
        return self.for_document([emissions]) if self._chooses_language else self

    @cached_property
    def _chooser(self) -> Chooser["Decoder"]:
        return Chooser(self._weigher, self._automatic, self.alphabet, self.direction)

    def _weigher(self, added: list[tuple[str, float | None]]) -> Weigher["Decoder"]:
        """For the documents that get these LMs of their language."""
        members, given, calibration = self._members, self._given, self._given_calibration
        if added:
            kept = [(member.lm, member.given) for member in members]
            if self._automatic and self._automatic.own:
                # The bonuses and the calibration were fitted to the LMs that give way.
                kept, given, calibration = [], dict.fromkeys(given), None
            added = [
                (name, weight) for name, weight in added if not any(is_named(lm, name) for lm, _ in kept)
            ]
            members = gather(kept + added, self.alphabet, self.lexicon, self._device, self.direction, members)

        def assembled(members: list[WeightedLM], given: dict[str, Any]) -> Decoder:
            decoder = object.__new__(type(self))
            decoder._assemble(self._space, members, self._options, given, calibration, self._device, None)
            return decoder

        fallback = assembled(members, given).fallback

        def with_weights(weights: Sequence[float], language: str | None) -> Decoder:
            pairs = zip(members, weights, strict=True)
            fixed = [replace(member, weight=weight, chosen=False) for member, weight in pairs]
            decoder = assembled(fixed, given | {"fallback": fallback})
            decoder._language = language
            return decoder

        judge = assembled(members, given | {"fallback": False})._engine
        return Weigher(members, judge if fallback else None, with_weights)

    def _on_device(self, lm: LanguageModel, device: str) -> Any:
        return lm if device == self._device else traits(lm).source or lm

    def _first_pass(self) -> Self:
        weights = self.weights | dict.fromkeys(self.delayed_lms, 0)
        return self.replace(weights=weights, **{name: getattr(self, name) for name in self._given})

    def _announce(self) -> None:
        if not self._announced and self.chosen and any(self.weights.values()):
            hint = "the defaults were chosen for these labels, and `tune` fits them to your data"
            logger.warning("%s; %s", self.describe(), hint, extra={"notice": True})

    def _search(
        self,
        batch: Any,
        lengths: Any,
        threads: int | None,
        hotwords: Any,
        context: Any,
        confidence: Any,
        n: int,
    ) -> list[tuple["Decoder", list[Scored], Job]]:
        """For each item, the decoder that searched it, its readings and its job."""
        matrices = as_batch(batch, lengths, self.alphabet)
        n = check_count("n", n, MAX_BEAM)
        threads = None if threads is None else check_count("threads", threads, _MAX_THREADS)
        if not isinstance(hotwords, Mapping | str | None):
            hotwords = list(hotwords)
        by_item = {
            "hotwords": isinstance(hotwords, list) and any(not isinstance(entry, str) for entry in hotwords),
            "context": isinstance(context, Iterable) and not isinstance(context, str),
            "confidence": isinstance(confidence, Iterable),
        }
        columns = []
        for (name, varies), value in zip(by_item.items(), (hotwords, context, confidence), strict=True):
            columns.append(list(value) if varies else [value] * len(matrices))
            if len(columns[-1]) != len(matrices):
                raise InputError(f"{name} has {len(columns[-1])} entries for {len(matrices)} items")
        if self._chooses_language:
            found = []
            for matrix, a, b, c in zip(matrices, *columns, strict=True):
                decoder = self.for_document([matrix])
                job = decoder._engine.job(a, b, c, n)
                found.append((decoder, decoder._engine.search([matrix], [job], 1, False)[0], job))
            return found
        engine = self._engine
        if any(by_item.values()):
            jobs = [engine.job(a, b, c, n) for a, b, c in zip(*columns, strict=True)]
        else:
            jobs = [engine.job(hotwords, context, confidence, n)] * len(matrices)
        return list(zip(repeat(self), engine.search(matrices, jobs, threads, True), jobs))


def _unpickled(kind: type[Decoder], arguments: dict[str, Any], language: str | None) -> Decoder:
    """What was chosen is chosen again, so that the copy too can fit it to a document, but not announced."""
    decoder = kind.__new__(kind)
    decoder._announced = True
    kind.__init__(decoder, **arguments)
    decoder._language = language
    return decoder


def _listed(engine: Engine, scored: list[Scored], job: Job) -> list[Transcript]:
    if job.confidence:
        for index in range(1, len(scored)):
            engine.compare(scored, index)
    # A lexicon or a hotword can write two spellings alike.
    distinct: dict[str, Transcript] = {}
    for transcript in map(engine.transcript, scored):
        distinct.setdefault(transcript.text, transcript)
    return list(distinct.values())
