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
        ("recognizer", "i4"),
        ("readers", "i4"),  # how many recognisers read the segment
    ]
)
Matches = npt.NDArray[np.void]

SPOT_WEIGHTS = (0.79, 1.45, -1.17, -0.74, -2.65)
"""For `spot_features`."""
MATCH_WEIGHTS = {"one": (-0.7, 1.1, 1.6), "several": (0.0, 1.5, 1.6)}
"""For `match_features`, by how many recognisers read the line."""
HIGHEST = 0.999
"""Only a person's text is certain."""

# Many paths add up, so a spot may score above the best path. More than this many nats of that tell nothing.
_MOST_GAIN = 3.0
# What a recogniser that misses a match counts against another that finds it. It may have lost the whole line.
_MISSED = -7.0
# With this many other matches expected, a match has lost about half of the credit for standing alone.
_COMPANY = 0.1


def spot_features(spots: Spots, letters: int) -> Floats:
    """A query may be further from the best path if it is long, and if the recogniser is in doubt there."""
    doubt = spots["doubt"].astype(np.float64)
    gap = np.maximum(-spots["score"] - doubt, -_MOST_GAIN)
    one = np.ones(len(spots))
    return np.stack(
        [one, one * np.log(letters), gap / np.sqrt(letters), gap / (1 + doubt), doubt / letters], 1
    )


def merged(matches: Matches) -> Matches:
    """One match for those that overlap, with the mean of the recognisers' logits, each for its best form."""
    if not len(matches):
        return matches
    matches = matches[np.lexsort((matches["start"] + matches["end"], matches["segment"]))]
    earlier, later = matches[:-1], matches[1:]
    shared = np.minimum(earlier["end"], later["end"]) - np.maximum(earlier["start"], later["start"])
    shorter = np.minimum(earlier["end"] - earlier["start"], later["end"] - later["start"])
    groups = np.concatenate(
        [[0], (earlier["segment"] != later["segment"]) | (2 * shared <= shorter)]
    ).cumsum()

    order = np.lexsort((-matches["logit"], groups))
    matches, groups = matches[order], groups[order]
    best = matches[np.unique(groups, return_index=True)[1]]
    _, own_best = np.unique(
        groups * (matches["recognizer"].max() + 1) + matches["recognizer"], return_index=True
    )
    gains = np.bincount(groups[own_best], np.maximum(matches["logit"][own_best] - _MISSED, 0))
    # Among matches that every recogniser all but misses, the order is still that of the best one's logit.
    mean = np.minimum(_MISSED + gains / best["readers"], best["logit"])
    best["logit"] = np.where(best["readers"] > 1, mean, best["logit"])
    return best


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
    features = match_features(matches, expected)
    logits = np.where(
        matches["readers"] > 1, features @ MATCH_WEIGHTS["several"], features @ MATCH_WEIGHTS["one"]
    )
    return np.where(matches["logit"] == np.inf, 1, HIGHEST * _sigmoid(logits))


def _sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))
