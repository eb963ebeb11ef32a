"""LMs that read whole stretches of text, as neural ones do."""

from collections.abc import Sequence

from lmdecode.decoding.lms.kinds.base import Adapter, Scores, Stretch
from lmdecode.lm.contract import State, TextLM


class TextAdapter(Adapter):
    lm: TextLM

    def extend(self, states: Sequence[State], stretches: Sequence[Stretch]) -> tuple[Scores, Sequence[State]]:
        logprobs, following = self.lm.extend(states, [stretch.text for stretch in stretches])
        return self.checked(logprobs, len(states)), following
