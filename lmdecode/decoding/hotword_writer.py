"""Writing the hotwords in a result as the user spelt them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from lmdecode.text.forms import APOSTROPHES, Case, composed, upper_case
from lmdecode.text.numbers import spoken_forms
from lmdecode.text.phrases import phrase_forms
from lmdecode.text.scripts import UNSPACED, join_words
from lmdecode.text.speller import UNWRITABLE, Speller
from lmdecode.text.transcript import Alternative, Span

# Korean attaches particles to a name, so its syllables stand alone as the characters of Chinese do.
_ALONE = rf"[{UNSPACED}\p{{Hangul}}]"
_LETTER = rf"[[\p{{L}}\p{{M}}]--{_ALONE}--[{APOSTROPHES}]]"
_ATOM = regex.compile(rf"{_LETTER}+|\d+(?:[.,:/-]\d+)*|{_ALONE}\p{{M}}*|[\p{{S}}\p{{N}}&@#%]", regex.VERSION1)
"""What a phrase is matched by: a run of letters, a number, or a sign. Punctuation lies between atoms."""
_NEEDS_NO_WRITING = regex.compile(rf"[{_ALONE}\p{{M}}\s]*", regex.VERSION1)
_WORD_GOES_ON = regex.compile(rf"{_LETTER}|\d|[{APOSTROPHES}](?![sS]\b){_LETTER}", regex.VERSION1)
_WORD_HAS_BEGUN = regex.compile(rf"(?<={_LETTER}|\d)", regex.VERSION1)
_CONTRACTION = regex.compile(rf"(?<=\w[{APOSTROPHES}])\w\w?\b")
_BEGINS_SENTENCE = regex.compile(r"(?<=(?:^|[.?!…])\W*)")
_BETWEEN_ATOMS = " -‐‑–"

_ORDINARY = regex.compile(
    "a|all|am|an|and|are|as|at|be|by|can|do|for|go|he|i|if|in|is|it|may|me|my|no|now|of|on|one|or|so|the|to|"
    "up|us|was|we|who|will|you"
)
"""Words that are also initials or names. The hotword "US" must not respell every "us"."""


class _Match(NamedTuple):
    """The characters [start, end) of a text, and what replaces them."""

    start: int
    end: int
    text: str


class _Group(NamedTuple):
    """The words [first, last) of a reading, and those that replace them."""

    first: int
    last: int
    texts: list[str]


class HotwordWriter:
    """`case` is that of the labels."""

    def __init__(self, phrases: Iterable[str], speller: Speller, case: Case | None) -> None:
        self._given = list(phrases)
        self._speller = speller
        self._case = case

    @cached_property
    def _phrases(self) -> dict[tuple[str, ...], list[str]]:
        """The phrases that each sequence of atoms stands for. Those that it spells outright come first."""
        wanted = [" ".join(phrase.split()) for phrase in self._given if self._may_differ(phrase)]
        variants = [(form, phrase) for phrase in wanted for form in phrase_forms(phrase)[1:]]
        phrases: dict[tuple[str, ...], list[str]] = {}
        for form, phrase in [*zip(wanted, wanted, strict=True), *variants]:
            for spelling in self._speller.spellings(form):
                if UNWRITABLE not in spelling and not _ORDINARY.fullmatch(spelling):
                    phrases.setdefault(tuple(_ATOM.findall(spelling)), []).append(phrase)
        return phrases

    def _may_differ(self, phrase: str) -> bool:
        """Long lists are often plain words in the labels' own case, which come out right as they are."""
        if phrase.isascii() and phrase.isalpha():
            own_case = phrase.islower() or (self._case == "upper" and phrase.isupper())
            return self._case == "mixed" or not own_case or len(phrase_forms(phrase)) > 1
        return not _NEEDS_NO_WRITING.fullmatch(phrase)

    @cached_property
    def _beginnings(self) -> set[tuple[str, ...]]:
        return {atoms[:length] for atoms in self._phrases for length in range(1, len(atoms) + 1)}

    def text(self, text: str) -> str:
        return _replaced(text, self._matches(text), 0, len(text))

    def words(self, words: list[Span], before: str = "") -> list[Span]:
        """A written word has the frames of the words that it replaces. `before` is the word before them."""
        groups = self._groups(words, before)
        places = [0, *accumulate(len(group.texts) for group in groups)]
        group_of = [index for index, group in enumerate(groups) for _ in range(group.first, group.last)]

        def moved(other: Alternative, word: int, place: int) -> Alternative:
            """The rival of an old word as that of a new one, widened to whole groups."""
            first, last = max(word - other.before, 0), min(word + other.after + 1, len(words))
            left, right = group_of[first], group_of[last - 1]
            lead, rest = words[groups[left].first : first], words[last : groups[right].last]
            text = join_words([*(w.text for w in lead), other.text, *(w.text for w in rest)])
            return Alternative(
                self.text(text), other.probability, place - places[left], places[right + 1] - place - 1
            )

        written: list[Span] = []
        for group in groups:
            old = words[group.first : group.last]
            for span in _retimed(old, group.texts):
                rivals = [
                    moved(other, group.first + offset, len(written))
                    for offset, word in enumerate(old)
                    for other in word.alternatives
                ]
                written.append(replace(span, alternatives=_distinct(rivals, join_words(group.texts))))
        return written

    def settled(self, words: list[Span]) -> int:
        """How many of these words are written alike, whatever words follow them."""
        text, starts = _joined(words, "")
        atoms = list(_ATOM.finditer(text))
        keys = [self._speller.key(atom[0]) for atom in atoms]
        waiting = (atom.start() for at, atom in enumerate(atoms) if tuple(keys[at:]) in self._beginnings)
        open_from = next(waiting, len(text))
        whole = sum(start + len(word.text) <= open_from for start, word in zip(starts, words, strict=True))
        return max((group.last for group in self._groups(words, "") if group.last <= whole), default=0)

    def _groups(self, words: list[Span], before: str) -> list[_Group]:
        """Every word is in one group, alone unless a hotword changes where words part."""
        text, starts = _joined(words, before)
        ends = [start + len(word.text) for start, word in zip(starts, words, strict=True)]
        matches = self._matches(text, len(before))
        groups, first = [], 0
        while first < len(words):
            last, inside = first + 1, []
            while matches and matches[0].start < ends[last - 1]:
                inside.append(matches.pop(0))
                while ends[last - 1] < inside[-1].end:
                    last += 1
            groups.append(_Group(first, last, _replaced(text, inside, starts[first], ends[last - 1]).split()))
            first = last
        return groups

    def _matches(self, text: str, start: int = 0) -> list[_Match]:
        """From the left, and the longest at each place."""
        if not self._phrases:
            return []
        atoms = list(_ATOM.finditer(text, start))
        keys = [self._speller.key(atom[0]) for atom in atoms]
        matches, first = [], 0
        while first < len(atoms):
            last = first
            while last < len(atoms) and tuple(keys[first : last + 1]) in self._beginnings:
                last += 1
            for end in range(last, first, -1):
                phrases = self._phrases.get(tuple(keys[first:end]))
                if phrases and (match := self._match(text, atoms[first:end], phrases)):
                    matches.append(match)
                    first = end - 1
                    break
            first += 1
        return matches

    def _match(self, text: str, atoms: Sequence[regex.Match[str]], phrases: list[str]) -> _Match | None:
        start, end = atoms[0].start(), atoms[-1].end()
        phrase = text[start:end] if text[start:end] in phrases else phrases[0]
        if _is_part_of_a_word(text, start, end) or _is_interrupted(text, atoms, phrase):
            return None
        # The phrase's own outer punctuation, as in ".NET" and "Yahoo!", is not written twice.
        own = list(_ATOM.finditer(phrase))
        opening, closing = phrase[: own[0].start()], phrase[own[-1].end() :]
        if opening and text.endswith(opening, 0, start):
            start -= len(opening)
        elif opening == "." and len(atoms) == len(own):
            return None
        if text.startswith(closing, end):
            end += len(closing)
        written = self._cased(phrase, text, start, end)
        # Marks stay in the form and the order that the labels give them, as in the rest of the text.
        same = composed(written) == composed(text[start:end])
        return _Match(start, end, text[start:end] if same else written)

    def _cased(self, phrase: str, text: str, start: int, end: int) -> str:
        """A phrase in lower case says nothing about capitals, and a heading in capitals keeps them."""
        turkic = "İ" in text[start:end]
        if self._case == "upper" and phrase.islower():
            return upper_case(phrase, turkic)
        if self._case != "mixed":
            return phrase
        if text[start:end].isupper() and _beside_capitals(text, start, end):
            return upper_case(phrase, turkic)
        if phrase.islower() and text[start].isupper() and _BEGINS_SENTENCE.match(text, start):
            return upper_case(phrase[0], turkic) + phrase[1:]
        return phrase


class RunningWriter:
    """For a stream. It holds back the final words that may turn out to be part of a hotword."""

    def __init__(self, writer: HotwordWriter) -> None:
        self._writer = writer
        self._held: list[Span] = []
        self._before = ""

    def push(self, final: list[Span], tentative: list[Span]) -> tuple[list[Span], list[Span]]:
        words = self._held + final
        count = self._writer.settled(words)
        written = self._writer.words(words + tentative, self._before)
        self._held = words[count:]
        if not count:
            return [], written
        self._before, end = words[count - 1].text, words[count - 1].end
        return [word for word in written if word.end <= end], [word for word in written if word.end > end]


def _is_part_of_a_word(text: str, start: int, end: int) -> bool:
    """As "Don" is of "don't", and "RE" of "we're". A possessive and an elided article do not count."""
    begins_inside = _WORD_HAS_BEGUN.match(text, start) and _WORD_GOES_ON.match(text, start)
    ends_inside = _WORD_HAS_BEGUN.match(text, end) and _WORD_GOES_ON.match(text, end)
    return bool(begins_inside or ends_inside or _CONTRACTION.match(text, start))


def _is_interrupted(text: str, atoms: Sequence[regex.Match[str]], phrase: str) -> bool:
    """By punctuation that the phrase lacks, as in "our team. Viewer numbers". Initials may have stops."""
    return any(
        text[left.end() : right.start()].strip(_BETWEEN_ATOMS + phrase + "." * (len(left[0]) == 1))
        for left, right in pairwise(atoms)
    )


def _beside_capitals(text: str, start: int, end: int) -> bool:
    """Whether the words on either side, as far as there are any, are in capitals too."""
    previous = text[: text.rfind(" ", 0, start) + 1].rsplit(maxsplit=1)[-1:]
    following = text[end:].split(" ", 2)[1:2]
    neighbours = "".join(previous + following)
    return neighbours.isupper() and len(neighbours) > 1


def _joined(words: Sequence[Span], before: str) -> tuple[str, list[int]]:
    """The text, and where each word starts in it."""
    text = join_words([before, *(word.text for word in words)])
    starts, end = [], len(before)
    for word in words:
        starts.append(text.index(word.text, end))
        end = starts[-1] + len(word.text)
    return text, starts


def _replaced(text: str, matches: Iterable[_Match], start: int, end: int) -> str:
    parts = []
    for match in matches:
        parts += [text[start : match.start], match.text]
        start = match.end
    return "".join(parts) + text[start:end]


def _retimed(old: Sequence[Span], texts: Sequence[str]) -> Iterator[Span]:
    """A new word is as sure as the least sure of those that it covers."""
    if len(old) < len(texts):
        start, frames = old[0].start, old[-1].end - old[0].start
        cuts = [start + frames * index // len(texts) for index in range(len(texts) + 1)]
        for text, bounds in zip(texts, pairwise(cuts), strict=True):
            yield Span(text, *bounds, _least_confidence(old))
        return
    for text, (first, last) in zip(texts, pairwise(_cuts(old, texts)), strict=True):
        yield Span(text, old[first].start, old[last - 1].end, _least_confidence(old[first:last]))


def _cuts(old: Sequence[Span], texts: Sequence[str]) -> list[int]:
    """Shares the old words among fewer new ones, by the length of each new one as it is said."""
    if len(texts) in (1, len(old)):
        return [*range(len(texts)), len(old)]
    said = list(accumulate(len(spoken_forms(text)[0]) + 1 for text in texts))
    read = [0, *accumulate(len(word.text) + 1 for word in old)]
    cuts = [0]
    for index, length in enumerate(said[:-1], 1):
        free = range(cuts[-1] + 1, len(old) - len(texts) + index + 1)
        cuts.append(min((abs(read[cut] / read[-1] - length / said[-1]), cut) for cut in free)[1])
    return [*cuts, len(old)]


def _least_confidence(words: Sequence[Span]) -> float | None:
    return min((word.confidence for word in words if word.confidence is not None), default=None)


def _distinct(rivals: Iterable[Alternative], written: str) -> tuple[Alternative, ...]:
    """Likeliest first, without those that have become the result itself."""
    kept: dict[tuple[str, int, int], Alternative] = {}
    for rival in sorted(rivals, key=lambda rival: -rival.probability):
        if rival.text != written:
            kept.setdefault((rival.text, rival.before, rival.after), rival)
    return tuple(kept.values())
