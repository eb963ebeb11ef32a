"""Fit the weights of lmdecode/collection/search/evidence.py, and print them."""

import random
from collections.abc import Sequence

import numpy as np

from lmdecode.collection.search import scanning
from lmdecode.collection.search.evidence import expected_count, match_features, spot_features
from lmdecode.collection.search.queries import Query
from lmdecode.collection.search.ranking import rank
from lmdecode.collection.search.spotter import RUNNING_ON, spotter_for
from lmdecode.collection.store import Collection
from recipes.search.sets import DEV, Set, argument_parser, first_lines, load_set

_WORDS = 400
Examples = tuple[np.ndarray, np.ndarray]
"""Features, and whether each row is right."""


def mixed_queries(own: Set, strangers: Sequence[str]) -> list[str]:
    """Mostly words and phrases that are there. A fifth are not, and half of those are nearly there."""
    generator = random.Random(0)
    known = sorted(word for word in own.places if len(word) > 1)

    def phrase() -> list[str]:
        start = generator.randrange(len(own.truth) - 4)
        return [word for _, word in own.truth[start : start + generator.randint(2, 4)]]

    present = generator.sample(known, _WORDS) + [" ".join(phrase()) for _ in range(_WORDS // 5)]
    inflected = [word[:-1] if word.endswith("s") else word + "s" for word in own.words]
    absent = [
        *generator.sample(sorted(set(strangers) - set(known)), _WORDS * 3 // 20),
        *generator.sample(sorted(set(inflected) - set(known)), _WORDS // 10),
        *(" ".join([*phrase()[:-1], generator.choice(known)]) for _ in range(_WORDS // 20)),
    ]
    return present + absent


def _rivals(own: Set, query: str) -> int:
    """How many of a query's best matches are fitted on. Nobody looks at the others."""
    return 20 + 3 * own.occurrences(query).total()


def spot_examples(own: Set, queries: Sequence[str]) -> list[Examples]:
    with Collection(own.path) as collection:
        spotter = spotter_for(collection.recognizers()[0])
        rows = collection.rows("SELECT segment, packed FROM emissions ORDER BY segment")
    forms = [(query, form) for query in queries for form in spotter.forms(Query.parse(query), [query])]
    segments, lines = np.array([row[0] for row in rows]), [row[1] for row in rows]
    scanned = spotter.scan([form for _, form in forms], lines, bytes([RUNNING_ON] * len(lines)))
    examples = []
    for (query, form), found in zip(forms, scanned, strict=True):
        spots = found[np.argsort(-found["score"])][: _rivals(own, query)]
        right = own.judged(query, (segments[spots["line"]] - (spots["start"] < 0)).tolist())
        examples.append((spot_features(spots, form.letters), right))
    return examples


def match_examples(own: Set, queries: Sequence[str]) -> list[Examples]:
    with Collection(own.path) as collection:
        rankings = rank(
            [scanning.Scanner(collection)], [*map(Query.parse, queries)], top=None, min_probability=0
        )
        examples = []
        for ranking in rankings:
            best = ranking.matches[: _rivals(own, ranking.query.text)]
            right = own.judged(ranking.query.text, first_lines(best))
            examples.append((match_features(best, expected_count(ranking.matches)), right))
    return examples


def logistic_regression(examples: Sequence[Examples]) -> tuple[float, ...]:
    """By Newton's method."""
    features, right = (np.concatenate(part) for part in zip(*examples, strict=True))
    weights = np.zeros(features.shape[1])
    for _ in range(30):
        chances = np.exp(-np.logaddexp(0, -features @ weights))
        curvature = (features.T * chances * (1 - chances)) @ features
        weights += np.linalg.solve(curvature, features.T @ (right - chances))
    return tuple(weights.round(2).tolist())


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    sets = [load_set(arguments, name, recognizer) for name in DEV for recognizer in ("handwriting", "ppocr")]
    sets.append(load_set(arguments, "librispeech", "wav2vec2"))
    strangers = [word for own in sets for word in own.words]
    queries = {own.name: mixed_queries(own, strangers) for own in sets}

    weights = logistic_regression([part for own in sets for part in spot_examples(own, queries[own.name])])
    print("SPOT_WEIGHTS =", weights)
    scanning.SPOT_WEIGHTS = weights
    examples = [part for own in sets for part in match_examples(own, queries[own.name])]
    print("MATCH_WEIGHTS =", logistic_regression(examples))


if __name__ == "__main__":
    main()
