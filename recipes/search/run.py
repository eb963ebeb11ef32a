"""Average precision beside exact and fuzzy search of the transcript, and the default threshold's figures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from lmdecode import _core
from lmdecode.collection.search.folding import SPACE, fold
from lmdecode.collection.search.queries import Query
from lmdecode.collection.search.ranking import rank
from lmdecode.collection.search.scanning import Scanner
from lmdecode.collection.search.searching import MIN_PROBABILITY
from lmdecode.collection.search.spotter import BY_HYPHEN, SPOT
from lmdecode.collection.store import Collection
from lmdecode.text.alphabet import Alphabet
from recipes.search.sets import DEV, HELD_OUT, Set, argument_parser, first_lines, load_set

ROWS = [
    *(("Dev, French", DEV, recognizer) for recognizer in ("handwriting", "ppocr")),
    *(("Held out, French", HELD_OUT, recognizer) for recognizer in ("handwriting", "ppocr")),
    ("English letters", ("stanford",), "ppocr"),
    ("Typescripts", ("czech", "danish", "german"), "ppocr"),
    ("Earnings calls", ("earnings22",), "wav2vec2"),
]
BINS = (0.2, 0.5, 0.8, 0.9, 1)
Ranked = list[list[int]]
"""For each query, the lines of its hits, the best first."""


def exact(own: Set, queries: Sequence[str]) -> Ranked:
    return [[line for line, word in own.read if word == query] for query in queries]


def fuzzy(own: Set, queries: Sequence[str]) -> Ranked:
    lines, words = zip(*own.read, strict=True)
    distances = cdist(queries, words, scorer=Levenshtein.normalized_distance)
    return np.array(lines)[distances.argsort(kind="stable")].tolist()


def plain_sum(own: Set, queries: Sequence[str]) -> Ranked:
    """The sum of the CTC paths that spell the word exactly."""
    with Collection(own.path) as collection:
        info = collection.recognizers()[0]
        rows = collection.rows("SELECT segment, packed FROM emissions ORDER BY segment")
    pieces = Alphabet(info.labels, info.blank).pieces
    labels = [(SPACE * opens + fold(text)).encode("utf-32", "surrogatepass")[4:] for text, opens, _ in pieces]
    edits = dict.fromkeys(["changed", "added", "dropped", "joined", "split", "punctuated", "unmarked"], 0.0)
    patterns = [_core.Pattern(f" {query} ".encode("utf-32")[4:], unlisted=0.01, **edits) for query in queries]
    joins = bytes([BY_HYPHEN] * len(rows))
    scanned = _core.Folding(labels, {}, 1.0).scan(
        patterns, [-100] * len(queries), [row[1] for row in rows], joins, 1
    )
    segments = np.array([row[0] for row in rows])
    ranked = (
        spots[np.argsort(-spots["score"])] for spots in (np.frombuffer(found, SPOT) for found in scanned)
    )
    return [(segments[spots["line"]] - (spots["start"] < 0)).tolist() for spots in ranked]


BASELINES: dict[str, Callable[[Set, Sequence[str]], Ranked]] = {
    "exact": exact,
    "fuzzy": fuzzy,
    "sum": plain_sum,
}


def average_precision(own: Set, query: str, lines: Sequence[int]) -> float:
    """Over the lines that hold the query."""
    truth = own.occurrences(query)
    right = np.isin(list(dict.fromkeys(lines)), list(truth))
    return float((right.cumsum() / np.arange(1, len(right) + 1))[right].sum() / len(truth))


@dataclass
class Tally:
    precisions: dict[str, list[float]] = field(default_factory=dict)
    occurrences: int = 0
    probabilities: list[float] = field(default_factory=list)
    right: list[bool] = field(default_factory=list)

    def right_between(self, low: float, high: float) -> np.ndarray:
        probabilities = np.array(self.probabilities)
        return np.array(self.right)[(probabilities >= low) & (probabilities < high)]


def measure(sets: Sequence[Set], every: int = 1) -> dict[str, Tally]:
    tallies = {"words": Tally(), "names": Tally()}
    for own in sets:
        words = own.words[::every]
        queries = sorted({*words, *own.names})
        with Collection(own.path) as collection:
            rankings = list(
                rank([Scanner(collection)], [*map(Query.parse, queries)], top=None, min_probability=0)
            )
        ranked = {name: method(own, queries) for name, method in BASELINES.items()}
        ranked["lmdecode"] = [first_lines(ranking.matches) for ranking in rankings]
        for tally, chosen in zip(tallies.values(), (set(words), set(own.names)), strict=True):
            for at, query in enumerate(queries):
                if query not in chosen:
                    continue
                for name, lines in ranked.items():
                    tally.precisions.setdefault(name, []).append(average_precision(own, query, lines[at]))
                tally.occurrences += own.occurrences(query).total()
                tally.probabilities += rankings[at].probabilities.tolist()
                tally.right += own.judged(query, ranked["lmdecode"][at]).tolist()
    return tallies


def row(*cells: object) -> str:
    return f"| {' | '.join(f'{cell:.3f}' if isinstance(cell, float) else str(cell) for cell in cells)} |"


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--dev", action="store_true", help="the collections that settings are chosen on")
    parser.add_argument("--every", type=int, default=1, help="take only every N-th word, and all names")
    arguments = parser.parse_args()
    for title, names, recognizer in ROWS:
        if arguments.dev != (names == DEV):
            continue
        for kind, tally in measure(
            [load_set(arguments, name, recognizer) for name in names], arguments.every
        ).items():
            means = [float(np.mean(values)) for values in tally.precisions.values()]
            hits = tally.right_between(MIN_PROBABILITY, 1)
            shares = [hits.sum() / tally.occurrences, hits.mean()]
            bins = [tally.right_between(*pair) for pair in pairwise(BINS)]
            counted = [f"{part.sum()}/{len(part)}" for part in bins]
            count = f"{len(tally.precisions['lmdecode'])} {kind}"
            print(
                row(title, recognizer, count, *means, *(f"{share:.0%}" for share in shares), *counted),
                flush=True,
            )


if __name__ == "__main__":
    main()
