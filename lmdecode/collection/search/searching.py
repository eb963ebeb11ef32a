"""A search of open collections, from the user's words to hits."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from lmdecode.collection.search.hits import Hit, hit_from
from lmdecode.collection.search.queries import Query
from lmdecode.collection.search.ranking import Ranking, rank
from lmdecode.collection.search.scanning import Scanner
from lmdecode.collection.store import Collection
from lmdecode.decoding.engine import available_threads
from lmdecode.errors import InputError

TOP = 100
MIN_PROBABILITY = 0.5

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answer:
    """The hits of one query, the likeliest first."""

    query: str
    hits: list[Hit]
    has_more: bool = False
    """Whether `top` cut off some that are likely enough."""
    next_probability: float = 0.0
    """That of the best match that is not among the hits."""


def parse_queries(queries: str | Sequence[str]) -> list[Query]:
    """Each once. Raises InputError for one that is empty, too long, or has nothing to search for."""
    parsed = list(dict.fromkeys(map(Query.parse, [queries] if isinstance(queries, str) else queries)))
    if not parsed:
        raise InputError("there is no query; give a word or a phrase to search for")
    return parsed


def check_limits(top: int | None, min_probability: float) -> None:
    if top is not None and not (isinstance(top, Integral) and top >= 1):
        raise InputError(f"top is {top!r}; give a whole number from 1 up")
    if not (isinstance(min_probability, Real) and 0 <= min_probability <= 1):
        raise InputError(f"the least probability is {min_probability!r}; give a number from 0 to 1")


def answers(
    collections: Sequence[Collection],
    queries: str | Sequence[str],
    *,
    top: int | None = TOP,
    min_probability: float = MIN_PROBABILITY,
    threads: int | None = None,
) -> Iterator[Answer]:
    """An answer for each query in turn, with the collections searched as one.

    A query that no recogniser can spell and no proofreader wrote is logged. If all are, InputError is raised.
    """
    parsed = parse_queries(queries)
    check_limits(top, min_probability)
    scanners = [Scanner(collection, threads or available_threads()) for collection in collections]
    refusals = list(filter(None, (_refusal(scanners, query) for query in parsed)))
    if len(refusals) == len(parsed):
        raise InputError(refusals[0])
    for refusal in refusals:
        logger.warning("%s", refusal)
    for ranking in rank(scanners, parsed, top=top, min_probability=min_probability):
        yield _answer(collections, ranking, top, min_probability)


def _refusal(scanners: Sequence[Scanner], query: Query) -> str | None:
    if any(scanner.forms(query, key) for scanner in scanners for key in scanner.spotters):
        return None
    if any(len(scanner.certain(query)) for scanner in scanners):
        return None
    lacking = [
        spotter.unwritable(query.phrase) for scanner in scanners for spotter in scanner.spotters.values()
    ]
    if not lacking:
        return f"{scanners[0].collection.path}: holds no emissions; add to it with `lmdecode transcribe`"
    characters = ", ".join(map(repr, min(lacking, key=len)[:8]))
    return (
        f"the labels cannot spell the query {query.text!r}, since they lack {characters}; "
        "write it as the recogniser would"
    )


def _answer(
    collections: Sequence[Collection], ranking: Ranking, top: int | None, min_probability: float
) -> Answer:
    likely = int(np.count_nonzero(ranking.probabilities >= min_probability))
    count = min(likely, top or likely)
    hits = (
        hit_from(collections[match["source"]], ranking.query, match, float(probability))
        for match, probability in zip(ranking.matches[:count], ranking.probabilities[:count], strict=True)
    )
    following = float(ranking.probabilities[count:].max(initial=0))
    return Answer(ranking.query.text, list(filter(None, hits)), count < likely, following)
