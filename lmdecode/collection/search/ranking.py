"""The likeliest matches of each query over several collections, scanning as few lines as the index allows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lmdecode.collection.search.evidence import Floats, Matches, expected_count, merged, probabilities
from lmdecode.collection.search.queries import Query
from lmdecode.collection.search.scanning import Scanner

# The indexed lines are scanned in rounds, the most promising first. The first has this many, or this share
# of them if that is more. Where the index has no more lines than two such rounds, it is not consulted.
ROUND_LINES, _ROUND_SHARE = 2048, 0.002
# Each later round is at least this share of all before it.
_GROWTH = 0.5
# The last round is the one that adds no more than this share to the hits.
_NEGLIGIBLE = 0.005
# Once there are as many hits as are wanted, a new one counts only if it beats the last by this much.
_BETTER = 0.02
# So many queries share one pass over the lines that are not indexed.
_QUERIES_AT_ONCE = 64


@dataclass(frozen=True)
class Ranking:
    query: Query
    matches: Matches
    """All that were seen, the likeliest first."""
    probabilities: Floats


def rank(
    scanners: Sequence[Scanner],
    queries: Sequence[Query],
    *,
    top: int | None,
    min_probability: float,
    use_index: bool = True,
) -> Iterator[Ranking]:
    """`top` and `min_probability` say which matches are wanted, so that the scan can stop early."""
    use_index = use_index and sum(len(scanner.index.segments) for scanner in scanners) > 2 * ROUND_LINES
    swept = [
        scanner.unindexed if use_index else np.concatenate([scanner.index.segments, scanner.unindexed])
        for scanner in scanners
    ]
    for first in range(0, len(queries), _QUERIES_AT_ONCE):
        some = queries[first : first + _QUERIES_AT_ONCE]
        scanned = [scanner.scan(segments, some) for scanner, segments in zip(scanners, swept, strict=True)]
        for query, found in zip(some, zip(*scanned, strict=True), strict=True):
            certain = _joined([scanner.certain(query) for scanner in scanners])
            matches = np.concatenate([certain, _joined(found)])
            if use_index:
                matches, expected = _with_indexed(matches, scanners, query, top, min_probability)
            else:
                expected = expected_count(matches)
            order = np.lexsort((matches["start"], matches["segment"], matches["source"], -matches["logit"]))
            chances = probabilities(matches[order], expected)
            likeliest = np.argsort(-chances, kind="stable")
            yield Ranking(query, matches[order][likeliest], chances[likeliest])


def _joined(by_source: Sequence[Matches]) -> Matches:
    for source, matches in enumerate(by_source):
        matches["source"] = source
    return np.concatenate(by_source)


def _with_indexed(
    matches: Matches, scanners: Sequence[Scanner], query: Query, top: int | None, min_probability: float
) -> tuple[Matches, float]:
    """And their expected count after the first round, so that no probability depends on what is wanted."""
    segments = np.concatenate([scanner.index.segments for scanner in scanners])
    ends = np.cumsum([len(scanner.index.segments) for scanner in scanners])
    # Bytes are sorted in linear time.
    ratings = np.ceil(255 * np.concatenate([scanner.rate(query) for scanner in scanners])).astype(np.uint8)
    order = np.argsort(~ratings, kind="stable")
    order = order[: max(np.count_nonzero(ratings), ROUND_LINES)]

    done, size, expected = 0, max(ROUND_LINES, round(_ROUND_SHARE * len(segments))), 0.0
    while done < len(order):
        chosen = order[done : done + max(size, round(_GROWTH * done))]
        sources = np.searchsorted(ends, chosen, "right")
        new = _joined(
            [scanner.scan(segments[chosen[sources == at]], [query])[0] for at, scanner in enumerate(scanners)]
        )
        if not done:
            expected = expected_count(matches) + expected_count(new)
        known = np.sort(probabilities(matches, expected))[::-1]
        hits = known[known >= min_probability][:top]
        is_full = len(hits) == top
        gained = np.count_nonzero(
            probabilities(new, expected) >= (hits[-1] + _BETTER if is_full else min_probability)
        )
        matches, done = np.concatenate([matches, new]), done + len(chosen)
        # A round says nothing of the next if the index could not tell their lines apart.
        is_tied = done < len(order) and ratings[order[done]] == ratings[chosen[0]]
        if gained <= _NEGLIGIBLE * len(hits) and (is_full or not is_tied):
            break
    in_text = matches["logit"] == np.inf
    return np.concatenate([matches[in_text], merged(matches[~in_text])]), expected
