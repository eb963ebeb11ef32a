"""An LM in Python, adapted once to the recogniser's labels."""

from collections.abc import Sequence

import numpy as np

from lmdecode.decoding.lms.kinds import adapt
from lmdecode.decoding.lms.kinds.base import Scores, Stretch
from lmdecode.lm.contract import LanguageModel, State, traits
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.byte_labels import assembled
from lmdecode.text.orthography import running_context
from lmdecode.text.settling import Settler


class DelayedLM:
    """A state here is the LM's own, and any end of the context or text that is scored with what follows."""

    def __init__(self, lm: LanguageModel, name: str, alphabet: Alphabet) -> None:
        self._adapter = adapt(lm, name, alphabet)
        self.unit = lm.unit
        self.cost = traits(lm).cost
        self.needs_words = self._adapter.needs_words
        self._settle = _whole if self.needs_words else Settler(alphabet)

    def start(self, context: str) -> State:
        running = running_context(context)
        broken = ""
        if running and not running.endswith(" ") and running != " ".join(context.split()):
            # The first half of a hyphenated word goes with its second half.
            context, _, broken = running.rpartition(" ")
        state, gap = self._adapter.start(context, bool(broken) or running.endswith(" "))
        return state, gap + broken

    def extend(self, states: Sequence[State], stretches: Sequence[Stretch]) -> tuple[Scores, list[State]]:
        parts = [
            self._settle(before + stretch.text)
            for (_, before), stretch in zip(states, stretches, strict=True)
        ]
        settled = [Stretch(stretch.labels, text) for stretch, (text, _) in zip(stretches, parts, strict=True)]
        scores, following = self._adapter.extend([state for state, _ in states], settled)
        # Only what a stretch left over is owed at the end of the text; the context's end is not.
        return scores, [(state, _Owed(rest)) for state, (_, rest) in zip(following, parts, strict=True)]

    def finish(self, states: Sequence[State], ends_sentence: bool = True) -> Scores:
        """What the end of the text adds: its last character, if that was waiting, and the sentence's end."""
        own, scores = [state for state, _ in states], np.zeros(len(states))
        if rows := [row for row, (_, rest) in enumerate(states) if rest and isinstance(rest, _Owed)]:
            rests = [Stretch((), assembled(states[row][1])) for row in rows]
            scores[rows], following = self._adapter.extend([own[row] for row in rows], rests)
            for row, state in zip(rows, following, strict=True):
                own[row] = state
        return scores + self._adapter.finish(own) if ends_sentence else scores


class _Owed(str):
    """Text that the recogniser wrote and the LM has not seen."""


def _whole(words: str) -> tuple[str, str]:
    return assembled(words), ""
