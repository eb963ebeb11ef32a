"""LMs that score one unit at a time: a label, a character, a word or a subword."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from lmdecode.decoding.lms.kinds.base import Adapter, Scores, Stretch
from lmdecode.lm.contract import LanguageModel, State, SubwordLM, vocabulary_of
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.orthography import Orthography, is_special


class UnitAdapter(Adapter):
    @abstractmethod
    def units(self, stretch: Stretch) -> Sequence[str]: ...

    def extend(self, states: Sequence[State], stretches: Sequence[Stretch]) -> tuple[Scores, Sequence[State]]:
        plans, reached = list(map(self.units, stretches)), list(states)
        totals = np.zeros(len(plans))
        for step in range(max(map(len, plans), default=0)):
            rows = [row for row, units in enumerate(plans) if step < len(units)]
            logprobs, following = self.lm.score(
                [reached[row] for row in rows], [plans[row][step] for row in rows]
            )
            totals[rows] += self.checked(logprobs, len(rows))
            for row, state in zip(rows, following, strict=True):
                reached[row] = state
        return totals, reached


class LabelAdapter(UnitAdapter):
    def __init__(self, lm: LanguageModel, name: str, alphabet: Alphabet) -> None:
        super().__init__(lm, name, alphabet)
        self.needs_words = False

    def units(self, stretch: Stretch) -> Sequence[str]:
        return [self.alphabet.labels[label] for label in stretch.labels]


class SpellingAdapter(UnitAdapter):
    """Writes the text the way that the LM's vocabulary is written, if it has one."""

    WORD_MARKS = ""

    def __init__(self, lm: LanguageModel, name: str, alphabet: Alphabet) -> None:
        super().__init__(lm, name, alphabet)
        self._orthography: Orthography | None = None
        self._entries: dict[str, str] = {}
        if (vocabulary := vocabulary_of(lm)) is not None:
            units = [unit for unit in vocabulary if not is_special(unit)]
            common = [(unit.strip(self.WORD_MARKS), 1.0) for unit in units[:20_000]]
            self._orthography = Orthography(
                alphabet.characters, common, splits=lm.unit == "word", spells_bytes=alphabet.spells_bytes
            )
            self._orthography.check_overlap(name)
            self._entries = {self._orthography.key(unit): unit for unit in reversed(units)}

    def spelled(self, text: str) -> str:
        return self._orthography.respell(text) if self._orthography else text

    def entries(self, units: Sequence[str]) -> list[str]:
        if self._orthography is None:
            return list(units)
        return [self._entries.get(self._orthography.key(unit), unit) for unit in units]


class WordAdapter(SpellingAdapter):
    def start(self, context: str, spaced: bool) -> tuple[State, str]:
        return self.lm.start(" ".join(self.units(Stretch((), context)))), ""

    def units(self, stretch: Stretch) -> Sequence[str]:
        return self.entries(self.spelled(stretch.text).split())


class CharacterAdapter(SpellingAdapter):
    def start(self, context: str, spaced: bool) -> tuple[State, str]:
        context = self.spelled(context)
        return self.lm.start(context), " " if spaced and context.strip() else ""

    def units(self, stretch: Stretch) -> Sequence[str]:
        return self.entries(self.spelled(stretch.text))


class SubwordAdapter(SpellingAdapter):
    WORD_MARKS = "▁Ġ#"
    lm: SubwordLM

    def start(self, context: str, spaced: bool) -> tuple[State, str]:
        return self.lm.start(self.spelled(context)), ""

    def units(self, stretch: Stretch) -> Sequence[str]:
        return self.lm.tokenize(self.spelled(stretch.text).strip())
