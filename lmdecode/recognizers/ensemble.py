"""Several recognisers that read together, as one back end."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lmdecode import _core
from lmdecode.decoding.alignment import greedy_path
from lmdecode.emissions.combining import Combiner
from lmdecode.emissions.sparse import SparseEmissions
from lmdecode.errors import InputError
from lmdecode.recognizers import shares
from lmdecode.recognizers.backend import Backend, PreparesLines
from lmdecode.records import Emissions, Signal
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.byte_labels import assembled
from lmdecode.text.direction import to_reading_order

if TYPE_CHECKING:
    from PIL.Image import Image

SAMPLE_LINES = 6
"""All the recognisers read so many of a document's lines at a time,"""
SAMPLE_CHARACTERS = 150
"""until they have read this much. Then those that add nothing stop."""
FRAME_RATE = 100
"""Of combined speech. A character takes two frames, and quick speech has 25 a second."""
_DRIFT_FRAMES = 30
"""How far apart two recognisers place a character of speech. A word piece has one place for all its own."""
_DRIFT_COARSE_FRAMES = 4
"""The same in a line of writing, in frames of the recogniser that has the longest."""
_NOTHING_IN_WRITING = 0.5
"""How much a vote for no character counts. A recogniser that cannot make out a letter tends to write none."""
_HARD_LINE = 0.1
"""A line with more expected errors a character than this may be widened. Clear print is left as it is."""
_MOST_WIDENING = 1.7


def short_names(models: Sequence[str]) -> list[str]:
    """What results call them: without the folders above one on disk, and numbered if they are then alike."""
    names = [Path(model).name if Path(model).is_absolute() else model for model in models]
    return [name if names.count(name) == 1 else f"{name} {number}" for number, name in enumerate(names, 1)]


class Member:
    """One of the recognisers."""

    def __init__(self, name: str, backend: Backend) -> None:
        self.name, self.backend = name, backend
        self.alphabet = Alphabet(backend.labels, backend.blank)
        self.direction = getattr(backend, "direction", "ltr")
        self.frames_per_character: float = getattr(backend, "frames_per_character", 0)

    def sound(self, samples: Signal, rate: int) -> Signal:
        import soxr

        own = self.backend.resolution
        return samples if rate == own else soxr.resample(samples, rate, own)

    def line(self, pixels: Signal, characters: float) -> Signal:
        """Its input for the image of a line, which is widened if so many characters would be crowded."""
        from lmdecode.pages.images import Image, read_line

        backend = self.backend
        image = Image.fromarray(pixels if pixels.ndim == 2 else pixels.transpose(1, 2, 0))
        frame_width = backend.stride * image.height / backend.resolution
        width = round(min(characters * self.frames_per_character * frame_width, _MOST_WIDENING * image.width))
        if width > image.width:
            image = image.resize((width, image.height))
        if isinstance(backend, PreparesLines):
            return backend.prepare_line(image)
        return read_line(image, backend.resolution)

    def can_write(self, letter: str) -> bool:
        """In either case."""
        return any(map(self.alphabet.can_write, (letter.lower(), letter.upper())))

    def greedy(self, emissions: Emissions) -> str:
        tokens, _ = greedy_path(emissions, self.alphabet)
        text = assembled(self.alphabet.write(token[0] for token in tokens)[0]).strip()
        return to_reading_order(text) if self.direction == "rtl" else text


class Ensemble:
    """Its emissions are over the characters of all its members."""

    blank = 0

    def __init__(self, backends: Mapping[str, Backend]) -> None:
        kinds = {backend.modality: name for name, backend in backends.items()}
        if len(kinds) > 1:
            raise InputError(
                f"{kinds['audio']} reads audio and {kinds['image']} reads images, so they cannot be paired"
            )
        self.sources = list(backends)
        self.members = list(map(Member, short_names(self.sources), backends.values()))
        self.combiner = Combiner([member.alphabet for member in self.members])
        self.labels = self.combiner.labels
        self.modality = next(iter(kinds))
        self.direction = "rtl" if any(member.direction == "rtl" for member in self.members) else "ltr"
        self.resolution = max(backend.resolution for backend in backends.values())
        # The frames of a line have no fixed width. Together they span it.
        self.stride = self.resolution // FRAME_RATE if self.modality == "audio" else 1

    def prepare_line(self, image: "Image") -> np.ndarray:
        """Its pixels as they are, width last, since each member scales them in its own way."""
        pixels = np.asarray(image)
        return pixels if pixels.ndim == 2 else pixels.transpose(2, 0, 1)

    def emissions(self, signals: Sequence[Signal]) -> list[Any]:
        """Each signal counts as a document of its own."""
        return [DocumentEnsemble(self).emissions([signal])[0] for signal in signals]


class Opinion(NamedTuple):
    """What one member made of one line or utterance."""

    slots: _core.Slots
    emissions: Emissions
    text: str

    @property
    def is_hard(self) -> bool:
        return self.slots.errors > _HARD_LINE * self.slots.length


class Account(NamedTuple):
    """What went into the combined emissions of one line or utterance."""

    emissions: Emissions
    readings: dict[str, str]
    """Each member's greedy text."""
    stretch: float
    """The length of a frame, in strides."""


@dataclass
class _Voter:
    number: int
    member: Member
    tally: shares.Tally


class DocumentEnsemble:
    """An ensemble at work on one document. It learns from call to call how far to trust each member."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble
        self.modality, self.labels, self.blank = ensemble.modality, ensemble.labels, ensemble.blank
        self.resolution, self.stride = ensemble.resolution, ensemble.stride
        self._voters = [
            _Voter(number, member, shares.Tally(member.can_write))
            for number, member in enumerate(ensemble.members)
        ]
        # Those that need the characters counted read last.
        self._voters.sort(key=lambda voter: voter.member.frames_per_character)
        self._sampling = True
        self.accounts: dict[int, Account] = {}
        """Of the emissions that it gave, by their `id()`."""

    @property
    def shares(self) -> dict[str, float]:
        """By the names of the members that add something. They sum to 1."""
        found = shares.shares([voter.tally for voter in self._voters])
        return {voter.member.name: share for voter, share in zip(self._voters, found, strict=True)}

    def emissions(self, signals: Sequence[Signal]) -> list[Any]:
        opinions: dict[int, dict[int, Opinion]] = {}
        # Each sample is spread over the whole document, whose top may be a printed letterhead.
        step = -(-len(signals) // SAMPLE_LINES)
        for first in range(step):
            if self._sampling:
                opinions |= self._read(signals, range(first, len(signals), step))
                self._drop_needless()
        opinions |= self._read(signals, [line for line in range(len(signals)) if line not in opinions])
        self._drop_needless()
        opinions |= self._read(signals, [line for line in opinions if self._was_widened(opinions[line])])
        found = self.shares
        return [
            self._combined(signal.shape[-1], opinions[line], found) for line, signal in enumerate(signals)
        ]

    def separately(self, signals: Sequence[Signal]) -> list[list[Emissions]]:
        """For each signal, the emissions of every member."""
        opinions = self._read(signals, range(len(signals))).values()
        return [[line[number].emissions for number in sorted(line)] for line in opinions]

    def together(self, lines: Sequence[Sequence[Emissions]], lengths: Sequence[int]) -> list[Emissions]:
        """What `emissions` gives, from those of every member and the lengths of the signals."""
        opinions = [
            {voter.number: self._opinion(voter, line[voter.number]) for voter in self._voters}
            for line in lines
        ]
        self._drop_needless()
        found = self.shares
        return [self._combined(length, line, found) for length, line in zip(lengths, opinions, strict=True)]

    def _read(self, signals: Sequence[Signal], lines: Sequence[int]) -> dict[int, dict[int, Opinion]]:
        """By line, and then by the member's number."""
        opinions: dict[int, dict[int, Opinion]] = {line: {} for line in lines}
        for voter in self._voters:
            inputs = [self._input(voter.member, signals[line], opinions[line].values()) for line in lines]
            matrices = voter.member.backend.emissions(inputs)
            for line, matrix in zip(lines, matrices, strict=True):
                opinions[line][voter.number] = self._opinion(voter, matrix)
        return opinions

    def _opinion(self, voter: _Voter, matrix: Emissions) -> Opinion:
        """It goes into the member's tally."""
        slots, text = self._ensemble.combiner.slots(voter.number, matrix), voter.member.greedy(matrix)
        voter.tally.characters += slots.length
        voter.tally.errors += slots.errors
        voter.tally.letters.update(filter(str.isalpha, text))
        return Opinion(slots, matrix, text)

    def _input(self, member: Member, signal: Signal, earlier: Iterable[Opinion]) -> Signal:
        if self.modality == "audio":
            return member.sound(signal, self.resolution)
        hard = (opinion.slots.length for opinion in earlier if opinion.is_hard)
        return member.line(signal, max(hard, default=0))

    def _was_widened(self, opinions: dict[int, Opinion]) -> bool:
        """Whether the only member that is left got a line widened on the word of one that was dropped."""
        [first, *others] = self._voters
        hard = any(opinion.is_hard for number, opinion in opinions.items() if number != first.number)
        return hard and not others and first.member.frames_per_character > 0

    def _drop_needless(self) -> None:
        tallies = [voter.tally for voter in self._voters]
        if max(tally.characters for tally in tallies) >= SAMPLE_CHARACTERS:
            self._sampling = False
            needed = shares.needed(tallies)
            self._voters = [voter for voter, stays in zip(self._voters, needed, strict=True) if stays]

    def _combined(self, length: int, opinions: dict[int, Opinion], found: dict[str, float]) -> Emissions:
        counted = [opinions[voter.number] for voter in self._voters]
        combine = partial(self._ensemble.combiner.combine, [one.slots for one in counted], [*found.values()])
        emissions: Emissions
        if self.modality == "audio":
            emissions, stretch = np.asarray(combine(-(-length // self.stride), _DRIFT_FRAMES)), 1.0
        else:
            lengths = [len(opinion.emissions) for opinion in counted]
            frames = 2 * max(lengths)
            drift = _DRIFT_COARSE_FRAMES * frames / max(min(lengths), 1)
            emissions = self._unmixed(counted) or combine(frames, drift, _NOTHING_IN_WRITING)
            stretch = length / max(len(emissions), 1)
        readings = {name: opinion.text for name, opinion in zip(found, counted, strict=True)}
        self.accounts[id(emissions)] = Account(emissions, readings, stretch)
        return emissions

    def _unmixed(self, counted: Sequence[Opinion]) -> SparseEmissions | None:
        """A member that is left alone reads a line just as it would without the others."""
        if len(counted) > 1:
            return None
        return self._ensemble.combiner.relabelled(self._voters[0].number, counted[0].emissions)
