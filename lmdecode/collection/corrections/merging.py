"""What a correction makes of the text that a file has for its line.

If that is a text that the page has had, the file gets the page's text. Otherwise it keeps its own words
wherever the proofreader touched none: with the file's "a B c", the page's "a b x" and the correction "a b z",
it gets "a B z".
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel, Levenshtein

from lmdecode.collection.corrections.rows import Correction
from lmdecode.text.error_rates import comparable
from lmdecode.text.known import KnownText, Status
from lmdecode.text.scripts import UNIT, join_words, words_of
from lmdecode.text.splicing import spliced

_ALIKE = 0.5
"""Two readings of one line have this share of their letters in common, and two lines of a language fewer."""
_UNLIKE_WORDS = 0.6
"""The share of differing words at which a stretch of text is taken for other speech than the line's."""
_CHANGE = 0.5
"""What pairing two words costs if they differ at all, beside the share of their letters that do."""


class Standing(NamedTuple):
    """What a file has for a line."""

    known: KnownText
    original: str | None = None
    """Its text before the file was first corrected."""
    changed: float | None = None
    """When the file was last changed, if this text is a person's work."""


class Merged(NamedTuple):
    known: KnownText
    replacements: list[list[str]]
    """For each word that the file had, those that now stand in its place."""


@dataclass
class _Slot:
    """A word of the correction, or the gap where an older text had one."""

    word: str | None
    spellings: set[str] = field(default_factory=set)
    run: range | None = None
    may_lack: bool = False
    """Whether some text of the page has no word here."""

    @property
    def is_touched(self) -> bool:
        return self.run is not None or self.may_lack or len(self.spellings) > 1


def merged(row: Correction, standing: Standing) -> Merged | None:
    """None if somebody has changed the same words since, whose work must stay."""
    present, versions = words_of(standing.known.text), list(map(words_of, row.versions))
    if row.earlier is None and standing.original == row.read and standing.changed is not None:
        versions.append(present)  # it can only have come from an earlier round
    slots = _slots(row, versions)
    pairs = list(_aligned(slots, present))
    is_ours = present in versions
    overrules = is_ours or not present or row.status is Status.ACCEPTED
    if not is_ours and row.time is not None and (standing.changed or 0) > row.time:
        disputed = (
            slot and at is not None and slot.is_touched and present[at] not in slot.spellings
            for slot, at in pairs
        )
        if overrules or any(disputed):
            return None
    words: list[tuple[str, int | None, _Slot | None]] = []
    for slot, at in pairs:
        if slot and (overrules or slot.is_touched):
            words += [] if slot.word is None else [(slot.word, at, slot)]
        elif at is not None and not overrules:
            words.append((present[at], at, None))
    replacements = _replacements(words, len(present))
    if [word for word, _, _ in words] == words_of(row.text):
        text = row.text
    else:
        spans = [unit.span() for unit in regex.finditer(UNIT, standing.known.text)]
        text = spliced(standing.known.text, list(zip(spans, replacements, strict=True)))

    def is_confirmed(word: str, at: int | None, slot: _Slot | None) -> bool:
        if slot and slot.run is not None:
            return True
        if row.earlier is not None and is_ours:
            return False
        return word == (None if at is None else present[at]) and at in standing.known.confirmed

    confirmed = tuple(index for index, word in enumerate(words) if is_confirmed(*word))
    return Merged(_known(row, standing.known, text, confirmed), replacements)


def _known(row: Correction, old: KnownText, text: str, confirmed: tuple[int, ...]) -> KnownText:
    """A line that a person made or accepted stays ground truth, unless the proofreader takes that back."""
    if row.status is Status.ACCEPTED or (old.status is Status.ACCEPTED and not row.was_accepted):
        return KnownText(text, Status.ACCEPTED)
    if row.status is Status.REFERENCE or (old.status is Status.REFERENCE and old.text):
        if text == row.read and not confirmed:
            return KnownText(text)
        # A confirmed word is what shows that a proofreader has been at it.
        return (
            KnownText(text, Status.REFERENCE, confirmed or (0,)) if text else KnownText(text, Status.ACCEPTED)
        )
    is_undone = row.status is Status.MACHINE and not confirmed and (text == row.text or not old.proofread)
    return KnownText(text, Status.MACHINE if is_undone else Status.EDITED, confirmed)


def _slots(row: Correction, versions: Sequence[Sequence[str]]) -> list[_Slot]:
    slots = [_Slot(word, {word}) for word in words_of(row.text)]
    for run in row.runs:
        for slot in slots[run.start : run.stop]:
            slot.run = run
    for number, version in enumerate(versions):
        pairs, slots = list(_aligned(slots, version)), []
        for own, at in pairs:
            slots.append(slot := own or _Slot(None, may_lack=True))
            slot.may_lack |= at is None
            slot.spellings |= set() if at is None else {version[at]}
            if row.earlier is None and number == 0 and slot.word is not None and slot.is_touched:
                slot.run = range(len(slots), len(slots))  # version 1 does not list the words that were typed
    return slots


def _aligned(slots: Sequence[_Slot], words: Sequence[str]) -> Iterator[tuple[_Slot | None, int | None]]:
    """Each slot and the index of each word, in order, paired where that costs less than leaving both."""

    def pairing(slot: _Slot, word: str) -> float:
        if word in slot.spellings:
            return 0
        return _CHANGE + min(Levenshtein.normalized_distance(word, other) for other in slot.spellings)

    # costs[i][j] is that of the slots from i on and the words from j on.
    costs = [[float(len(words) - j) for j in range(len(words) + 1)] for _ in range(len(slots) + 1)]
    for i, slot in reversed(list(enumerate(slots))):
        own, below = costs[i], costs[i + 1]
        own[-1] = below[-1] + (not slot.may_lack)
        for j in reversed(range(len(words))):
            own[j] = min(
                below[j + 1] + pairing(slot, words[j]), below[j] + (not slot.may_lack), own[j + 1] + 1
            )
    i = j = 0
    while i < len(slots) or j < len(words):
        both = i < len(slots) and j < len(words)
        if both and costs[i][j] == costs[i + 1][j + 1] + pairing(slots[i], words[j]):
            yield slots[i], j
            i, j = i + 1, j + 1
        elif j == len(words) or (both and costs[i][j] != costs[i][j + 1] + 1):
            yield slots[i], None
            i += 1
        else:
            yield None, j
            j += 1


def _replacements(words: Sequence[tuple[str, int | None, _Slot | None]], count: int) -> list[list[str]]:
    """An added word goes with the word that it was typed beside, and else with the one after it."""
    replacements: list[list[str]] = [[] for _ in range(count)]
    waiting: list[str] = []
    last, last_run = -1, None
    for word, at, slot in words if count else ():
        if at is not None:
            last, last_run = at, slot and slot.run
            replacements[at] += [*waiting, word]
            waiting = []
        elif slot and slot.run and slot.run is last_run:
            replacements[last].append(word)
        else:
            waiting.append(word)
    if waiting:
        replacements[min(last + 1, count - 1)] += waiting
    return replacements


def _key(text: str) -> str:
    return comparable(text, ignore_case=True, ignore_punctuation=True)


def is_alike(row: Correction, text: str) -> bool:
    """Whether `text` may be another reading of the row's line."""
    return any(Indel.normalized_similarity(_key(text), _key(own)) >= _ALIKE for own in row.versions)


def locate(row: Correction, words: Sequence[str], early: int, late: int) -> range | None:
    """Which of `words` are the row's line, given that up to `early` before it and `late` after it are not."""
    keys = [_key(word) or word for word in words]
    best, least = None, (len(keys) + 1.0, 0)
    for text in row.versions:
        wanted = [_key(word) or word for word in words_of(text)]
        for first, last in product(range(early + 1), range(len(keys) - late, len(keys) + 1)):
            distance = Levenshtein.distance(keys[first:last], wanted)
            # Of two that fit as well the longer is right, since a correction may drop the words at an end.
            cost = (distance, first - last)
            if first > last or cost >= least:
                continue
            if distance <= _UNLIKE_WORDS * len(wanted) or is_alike(row, join_words(keys[first:last])):
                best, least = range(first, last), cost
    return best
