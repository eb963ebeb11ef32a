"""From the scores of the scan to the probability that a match is the query.

Both steps are logistic regressions, which `python -m recipes.search.calibrate` fits.
"""

import numpy as np
import numpy.typing as npt

from lmdecode.collection.search.spotter import Spots

Floats = npt.NDArray[np.float64]
MATCH = np.dtype(
    [
        ("source", "i4"),  # which of the collections
        ("segment", "i8"),  # the one in which it ends
        ("start", "f4"),  # as in a spot
        ("end", "f4"),
        ("logit", "f8"),
    ]
)
Matches = npt.NDArray[np.void]

SPOT_WEIGHTS = (-0.3, 1.84, -1.27, -0.79)
"""For `spot_features`."""
MATCH_WEIGHTS = (-0.42, 1.11, 1.3)
"""For `match_features`."""
HIGHEST = 0.999
"""Only a person's text is certain."""

# The share of the best path's own cost that a query is spared. More would suit the bundled handwriting model,
# and less PP-OCR, which is in doubt mostly where it has lost the text.
_EXCUSED = 0.25
# A word with less doubt than this, in nats, was read clearly.
_CLEAR = 0.5
# A word of fewer letters counts as having this many, as far as the recogniser is sure of it.
_SHORT = 4
# With this many other matches expected, a match has lost about half of the credit for standing alone.
_COMPANY = 0.1


def spot_features(spots: Spots, letters: int) -> Floats:
    """A query may cost more if it is long, and if the recogniser is in doubt there.

    The last column counts only in a clear reading. It keeps "administration" from "administrations".
    """
    cost, doubt = -spots["score"].astype(np.float64), spots["doubt"].astype(np.float64)
    length = np.log(letters) + max(np.log(_SHORT / letters), 0) * np.exp(-cost)
    excess = (cost - _EXCUSED * doubt) / np.sqrt(letters)
    contradiction = np.log((cost + _CLEAR) / (doubt + _CLEAR)) * np.exp(-doubt)
    return np.stack([np.ones(len(spots)), length, excess, length * contradiction], 1)


def merged(matches: Matches) -> Matches:
    """Of the matches in emissions that overlap, only the best.

    They may be of two forms of a query, or of a word that ends with its line or perhaps in the next.
    """
    if not len(matches):
        return matches
    matches = matches[
        np.lexsort((2 * matches["segment"] + matches["start"] + matches["end"], matches["source"]))
    ]
    starts, ends = (matches["segment"] + matches[edge] for edge in ("start", "end"))
    shared = np.minimum(ends[:-1], ends[1:]) - np.maximum(starts[:-1], starts[1:])
    shorter = np.minimum((ends - starts)[:-1], (ends - starts)[1:])
    groups = np.concatenate([[0], (np.diff(matches["source"]) != 0) | (2 * shared <= shorter)]).cumsum()
    order = np.lexsort((-matches["logit"], groups))
    return matches[order[np.unique(groups[order], return_index=True)[1]]]


def expected_count(matches: Matches) -> float:
    return float(_sigmoid(matches["logit"]).sum())


def match_features(matches: Matches, expected: float) -> Floats:
    """People mostly search for what is there, so a match gains if the search has no better one to offer.

    `expected` is the `expected_count` of all the query's matches.
    """
    others = np.maximum(expected - _sigmoid(matches["logit"]), 0)
    return np.stack([np.ones(len(matches)), matches["logit"], np.log((1 + others) / (_COMPANY + others))], 1)


def probabilities(matches: Matches, expected: float) -> Floats:
    """An infinite logit stands for a person's text."""
    logits = match_features(matches, expected) @ MATCH_WEIGHTS
    return np.where(matches["logit"] == np.inf, 1, HIGHEST * _sigmoid(logits))


def _sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))
