"""What was chosen on dev-other."""

from typing import NamedTuple


class Ngram(NamedTuple):
    weight: float
    bonuses: dict[str, float]


class Setting(NamedTuple):
    neural: str
    weights: tuple[float, float]
    """The n-gram's, and the neural LM's."""
    options: dict[str, float]
    context: int
    """The utterances before this one that the LMs are shown."""


NGRAM = Ngram(0.65, {"word_bonus": -1.9, "token_bonus": 0.9})
_OPTIONS = {
    "word_bonus": -1.5,
    "token_bonus": 1.2,
    "beam_size": 192,
    "beam_threshold": 16.0,
    "label_threshold": 12.0,
}
SETTINGS = {
    "main": Setting("HuggingFaceTB/SmolLM2-135M", (0.2, 0.9), _OPTIONS, 1),
    "accurate": Setting("HuggingFaceTB/SmolLM2-360M", (0.2, 0.9), _OPTIONS | {"beam_size": 256}, 3),
}
