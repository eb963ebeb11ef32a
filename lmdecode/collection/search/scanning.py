"""The matches of queries in some or all of the lines of one collection."""

import json
import logging
import sqlite3
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import numpy.typing as npt

from lmdecode.collection.search.evidence import MATCH, SPOT_WEIGHTS, Matches, merged, spot_features
from lmdecode.collection.search.index import Ids, Index, update_index
from lmdecode.collection.search.proofread import Proofread
from lmdecode.collection.search.queries import Query
from lmdecode.collection.search.spotter import APART, BY_HYPHEN, RUNNING_ON, Form, Spotter, spotter_for
from lmdecode.collection.store import Collection
from lmdecode.errors import InputError
from lmdecode.text.numbers import guess_language

# So many lines are in memory at a time.
_CHUNK_LINES = 2048
_LINES = """
SELECT segment, emissions.recognizer, packed, document, channel FROM emissions JOIN segments ON id = segment
WHERE segment IN (SELECT value FROM json_each(?)) ORDER BY segment
"""
_SAMPLE_LINES = 500

logger = logging.getLogger(__name__)


class Scanner:
    """For one search: it does not see what is added to the collection after it is made."""

    def __init__(self, collection: Collection, threads: int = 1) -> None:
        self.collection, self._threads = collection, threads
        try:
            update_index(collection, collection.recognizer)
        except InputError as error:
            logger.warning("%s; without its index, it is searched slowly", error)
        with collection.transaction(writing=False), collection.parsing():
            self.index = Index(collection)
            rest = collection.rows("SELECT id FROM segments WHERE id >= ? ORDER BY id", self.index.below)
            self.unindexed: Ids = np.array([row["id"] for row in rest], np.int64)
            self._proofread = Proofread(collection)
            keys = [row["id"] for row in collection.rows("SELECT id FROM recognizers")]
            self._recognizers = {key: collection.recognizer(key) for key in keys}
        self.spotters: dict[int, Spotter] = {
            key: spotter_for(info) for key, info in self._recognizers.items()
        }
        self._forms: dict[tuple[Query, int], list[Form]] = {}

    def forms(self, query: Query, recognizer: int) -> list[Form]:
        """Empty if the recogniser's labels cannot spell the query."""
        if (query, recognizer) not in self._forms:
            phrases = self._phrases(query, spoken=not self._recognizers[recognizer].images)
            self._forms[query, recognizer] = self.spotters[recognizer].forms(query, phrases)
        return self._forms[query, recognizer]

    def _phrases(self, query: Query, *, spoken: bool) -> list[str]:
        return query.phrases(self._languages if spoken and query.has_numbers else ())

    @cached_property
    def _languages(self) -> list[str]:
        """Those in which numbers may have been spoken."""
        stated = [row[0] for row in self.collection.rows("SELECT DISTINCT language FROM documents")]
        if all(stated):
            return stated
        sample = self.collection.rows("SELECT text FROM segments ORDER BY id LIMIT ?", _SAMPLE_LINES)
        guessed = guess_language(" ".join(row["text"] for row in sample), english_letters=True)
        return [*filter(None, stated), guessed or "en"]

    def _all_phrases(self, query: Query) -> list[str]:
        return self._phrases(query, spoken=not all(info.images for info in self._recognizers.values()))

    def certain(self, query: Query) -> Matches:
        """The matches in the text of proofreaders."""
        return self._proofread.matches(query, self._all_phrases(query))

    def rate(self, query: Query) -> npt.NDArray[np.float32]:
        """For each segment of the index."""
        with self.collection.parsing():
            return self.index.rate(lambda key: [form.pattern for form in self.forms(query, key)])

    def scan(self, segments: Ids, queries: Sequence[Query]) -> list[Matches]:
        """For each query, the matches in the emissions that end in these segments."""
        found: list[list[Matches]] = [[np.empty(0, MATCH)] for _ in queries]
        segments = np.sort(segments)
        for first in range(0, len(segments), _CHUNK_LINES):
            with self.collection.parsing():
                chunk = self._scan_chunk(segments[first : first + _CHUNK_LINES], queries)
            for query, parts, matches in zip(queries, found, chunk, strict=True):
                parts.append(self._proofread.uncontradicted(matches, self._all_phrases(query)))
        return [merged(np.concatenate(parts)) for parts in found]

    def _scan_chunk(self, wanted: Ids, queries: Sequence[Query]) -> list[Matches]:
        # A match may begin in the line before.
        rows = self.collection.rows(_LINES, json.dumps(np.union1d(wanted, wanted - 1).tolist()))
        found: list[list[Matches]] = [[np.empty(0, MATCH)] for _ in queries]
        for key in sorted({row["recognizer"] for row in rows}):
            own = [row for row in rows if row["recognizer"] == key]
            segments = np.array([row["segment"] for row in own], np.int64)
            is_wanted = np.isin(segments, wanted)
            forms = [
                (number, form) for number, query in enumerate(queries) for form in self.forms(query, key)
            ]
            joins = bytes([APART, *(_join(*pair) for pair in pairwise(own))])
            lines = [row["packed"] for row in own]
            scanned = self.spotters[key].scan([form for _, form in forms], lines, joins, self._threads)
            for (number, form), spots in zip(forms, scanned, strict=True):
                spots = spots[is_wanted[spots["line"]]]
                matches = np.zeros(len(spots), MATCH)
                matches["segment"] = segments[spots["line"]]
                matches["start"], matches["end"] = spots["start"], spots["end"]
                matches["logit"] = spot_features(spots, form.letters) @ SPOT_WEIGHTS
                found[number].append(matches)
        return [np.concatenate(parts) for parts in found]


def _join(before: sqlite3.Row, line: sqlite3.Row) -> int:
    if before["segment"] + 1 != line["segment"] or before["channel"] != line["channel"]:
        return APART
    return RUNNING_ON if before["document"] == line["document"] else BY_HYPHEN
