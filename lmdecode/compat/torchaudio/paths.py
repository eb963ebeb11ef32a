"""The path, frame by frame, behind a transcript."""

import numpy as np
import numpy.typing as npt

from lmdecode.decoding.alignment import frame_path
from lmdecode.emissions.checking import Matrix
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.transcript import Transcript

Path = npt.NDArray[np.int64]


def find_path(
    transcript: Transcript, logprobs: Matrix, alphabet: Alphabet, silence: int, log_add: bool
) -> tuple[Path, float]:
    """The token of each frame, and the score of that path or, with `log_add`, of all like it.

    A transcript has one space between two words and none around them. A path has the silences as they come.
    """
    spans = [(int(span.label or 0), span.start) for span in transcript.tokens]
    tokens: list[tuple[int, int]] = []
    gaps = [0]
    for place, (label, start) in enumerate(spans):
        if label != alphabet.space:
            tokens.append((label, start))
            continue
        # A silence that is part of a spelling beside it parts the words already.
        if alphabet.space == silence or silence not in (spans[place - 1][0], spans[place + 1][0]):
            tokens.append((silence, start))
        gaps.append(len(tokens))
    gaps = [] if alphabet.space is None else [*gaps, len(tokens)]
    if found := frame_path(logprobs, alphabet.blank, tokens, silence, gaps, log_add):
        return found
    # The lexicon allowed no token of some frame, and the search passed over it.
    path = np.full(len(logprobs), alphabet.blank, np.int64)
    for span in transcript.tokens:
        path[span.start : span.end] = silence if span.label == alphabet.space else span.label or 0
    return path, transcript.scores["acoustic"]
