"""An LM in Python, adapted once to the recogniser's labels."""

from collections.abc import Sequence

from lmdecode.decoding.lm_kinds import adapt
from lmdecode.decoding.lm_kinds.base import Scores, Stretch
from lmdecode.lm.contract import LanguageModel, State, traits
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.orthography import running_context


class DelayedLM:
    """A state here is the LM's own, and any end of the context that must be scored with the text."""

    def __init__(self, lm: LanguageModel, name: str, alphabet: Alphabet) -> None:
        self._adapter = adapt(lm, name, alphabet)
        self.unit = lm.unit
        self.cost = traits(lm).cost
        self.needs_words = self._adapter.needs_words
        self.notice = self._adapter.notice

    def start(self, context: str) -> State:
        running = running_context(context)
        broken = ""
        if running and not running.endswith(" ") and running != " ".join(context.split()):
            # The first half of a hyphenated word goes with its second half.
            context, _, broken = running.rpartition(" ")
        state, gap = self._adapter.start(context, bool(broken) or running.endswith(" "))
        return state, gap + broken

    def extend(self, states: Sequence[State], stretches: Sequence[Stretch]) -> tuple[Scores, list[State]]:
        joined = [
            Stretch(stretch.labels, before + stretch.text) if before else stretch
            for (_, before), stretch in zip(states, stretches, strict=True)
        ]
        scores, following = self._adapter.extend([state for state, _ in states], joined)
        return scores, [(state, "") for state in following]

    def finish(self, states: Sequence[State]) -> Scores:
        return self._adapter.finish([state for state, _ in states])
