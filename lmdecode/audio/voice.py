"""How loud each moment of a recording is, and how likely it is to be speech, by Silero's detector."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from lmdecode.audio.memory import Samples
from lmdecode.audio.reading import Resampler
from lmdecode.errors import needs_extra
from lmdecode.storage.onnx import open_session

_MODEL = "silero_vad_16k_sequence.onnx"
_RATE, _HOP, _OVERLAP = 16_000, 512, 64
HOP_SECONDS = _HOP / _RATE


@cache
def _session() -> Any:
    # Found and not imported: importing the package would leave torch with one thread.
    with needs_extra("speech", "finding speech"):
        if (package := find_spec("silero_vad")) is None:
            raise ModuleNotFoundError(name="silero-vad")
    return open_session(Path(str(package.origin)).with_name("data") / _MODEL, threads=1)


class VoiceDetector:
    """Takes consecutive blocks of any size."""

    def __init__(self, rate: int) -> None:
        self._resample = Resampler(rate, _RATE)
        self._held = np.zeros(_OVERLAP, np.float32)
        self._state = dict.fromkeys("hc", np.zeros((1, 1, 128), np.float32))

    def __call__(self, samples: Samples, *, last: bool = False) -> list[tuple[float, float]]:
        """For each hop that is now complete: the probability of speech, and the level in dB of full scale."""
        held = np.concatenate([self._held, self._resample(samples, last=last)])
        count = (len(held) - _OVERLAP) // _HOP
        self._held = held[count * _HOP :]
        if not count:
            return []
        hops = np.lib.stride_tricks.sliding_window_view(held, _OVERLAP + _HOP)[::_HOP].copy()
        speech, *state = _session().run(["speech_probs", "hn", "cn"], {"input": hops, **self._state})
        self._state = dict(zip("hc", state, strict=True))
        levels = 10 * np.log10(np.square(hops).mean(axis=1) + 1e-12)
        return list(zip(speech.ravel().tolist(), levels.tolist(), strict=True))
