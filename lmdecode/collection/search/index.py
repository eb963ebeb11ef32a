"""A collection's index of trigrams, which tells the lines that are worth scanning for a query.

Segments are indexed a block of ids at a time, once the block is complete, so adding a page takes as long in a
large collection as in a small one. The segments after the last block are scanned by every search. The tables
hold nothing that the emissions do not: where they are missing or of another version, they are built again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from lmdecode import _core
from lmdecode.collection.database import Database
from lmdecode.collection.search.spotter import spotter_for
from lmdecode.records import RecognizerInfo

BLOCK_SEGMENTS = 2048
VERSION = 1
"""Of the posting lists, which core/spotting/index.h describes, and of the folding that they depend on."""

GIVEN_PROOFREAD = """(instr(given, '"accepted"') OR instr(given, '"edited"'))"""
"""Holds for the segments that came with a proofreader's text, and for few others."""
_SCHEMA = f"""
CREATE TABLE search_blocks (
    id INTEGER PRIMARY KEY, version INTEGER NOT NULL, first INTEGER NOT NULL, recognizer INTEGER NOT NULL,
    offsets BLOB NOT NULL, slots BLOB NOT NULL
);
CREATE TABLE search_postings (
    block INTEGER NOT NULL, trigram INTEGER NOT NULL, list BLOB NOT NULL, PRIMARY KEY (block, trigram)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS search_proofread ON segments (id) WHERE {GIVEN_PROOFREAD}
"""
_TABLES = ("search_blocks", "search_postings")
_HIGHEST_LEVEL = 7

Ids = npt.NDArray[np.int64]


def indexed_below(database: Database) -> int:
    """The id of the first segment that the index does not cover."""
    present = database.value("SELECT count(*) FROM sqlite_master WHERE name IN (?, ?)", *_TABLES)
    if present != len(_TABLES):
        return 0
    last = database.rows("SELECT first, version FROM search_blocks ORDER BY id DESC LIMIT 1")
    return last[0]["first"] + BLOCK_SEGMENTS if last and last[0]["version"] == VERSION else 0


def next_block(database: Database) -> int | None:
    """The first id of the next block to index, if there is a complete one."""
    query = "SELECT min(segment) FROM emissions WHERE segment >= ?"
    if (segment := database.rows(query, indexed_below(database))[0][0]) is None:
        return None
    first = segment - segment % BLOCK_SEGMENTS
    complete = database.rows("SELECT 1 FROM segments WHERE id >= ? LIMIT 1", first + BLOCK_SEGMENTS - 1)
    return first if complete else None


def update_index(database: Database, recognizer: Callable[[int], RecognizerInfo]) -> None:
    """Index every complete block, within the caller's transaction or else in one for each block."""
    if next_block(database) is None:
        return
    with database.transaction():
        _drop_unused(database)
    while True:
        with database.transaction(), database.parsing():
            if (first := next_block(database)) is None:
                return
            _index_block(database, first, recognizer)


def _drop_unused(database: Database) -> None:
    """An index that is partial or of another version, or else the blocks whose lines were all read again."""
    if not indexed_below(database):
        for statement in [*(f"DROP TABLE IF EXISTS {table}" for table in _TABLES), *_SCHEMA.split(";")]:
            database.rows(statement)
    in_use = "SELECT 1 FROM segments WHERE segments.id >= first AND segments.id < first + ?"
    for (block,) in database.rows(
        f"SELECT id FROM search_blocks WHERE NOT EXISTS ({in_use})", BLOCK_SEGMENTS
    ):
        database.rows("DELETE FROM search_postings WHERE block = ?", block)
        database.rows("DELETE FROM search_blocks WHERE id = ?", block)


def _index_block(database: Database, first: int, recognizer: Callable[[int], RecognizerInfo]) -> None:
    query = "SELECT segment, recognizer, packed FROM emissions WHERE segment >= ? AND segment < ? ORDER BY 1"
    rows = database.rows(query, first, first + BLOCK_SEGMENTS)
    for key in sorted({row["recognizer"] for row in rows}):
        own = [row for row in rows if row["recognizer"] == key]
        slots, lists = spotter_for(recognizer(key)).core.index([row["packed"] for row in own])
        cells = {
            "version": VERSION,
            "first": first,
            "recognizer": key,
            "offsets": np.array([row["segment"] - first for row in own], "<u2").tobytes(),
            "slots": np.frombuffer(slots, np.uint32).astype("<u4").tobytes(),
        }
        block = database.insert("search_blocks", cells)
        database.sql.executemany(
            "INSERT INTO search_postings VALUES (?, ?, ?)", [(block, *pair) for pair in lists]
        )


@dataclass(frozen=True)
class _Block:
    key: int
    recognizer: int
    places: Ids
    """Of its lines, in `Index.segments`."""
    slots: bytes


class Index:
    """The index as it is when this is made."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.below = indexed_below(database)
        rows = database.rows("SELECT * FROM search_blocks ORDER BY id") if self.below else []
        firsts = sorted({row["first"] for row in rows})
        starts = {first: number * BLOCK_SEGMENTS for number, first in enumerate(firsts)}
        self.segments: Ids = np.add.outer(np.array(firsts, np.int64), np.arange(BLOCK_SEGMENTS)).ravel()
        """The ids that the blocks cover. Some may have no segment any more."""
        self._blocks = [
            _Block(
                row["id"],
                row["recognizer"],
                np.frombuffer(row["offsets"], "<u2").astype(np.int64) + starts[row["first"]],
                np.frombuffer(row["slots"], "<u4").astype(np.uint32).tobytes(),
            )
            for row in rows
        ]

    def rate(self, patterns: Callable[[int], Sequence[_core.Pattern]]) -> npt.NDArray[np.float32]:
        """For each of `segments`, from 0 to 1, how much of a query's trigrams it seems to hold.

        `patterns` gives the query's for a recogniser. A pattern that is too short for a trigram rates 1.
        """
        ratings = np.zeros(len(self.segments), np.float32)
        for block in self._blocks:
            for pattern in patterns(block.recognizer):
                ratings[block.places] = np.maximum(ratings[block.places], self._rate_block(block, pattern))
        return ratings

    def _rate_block(self, block: _Block, pattern: _core.Pattern) -> npt.NDArray[np.floating]:
        if not (trigrams := pattern.trigrams):
            return np.ones(len(block.places))
        marks = ", ".join("?" * len(trigrams))
        query = f"SELECT list FROM search_postings WHERE block = ? AND trigram IN ({marks})"
        lists = [row[0] for row in self._database.rows(query, block.key, *trigrams)]
        return np.frombuffer(pattern.rate_lines(block.slots, lists), np.uint16) / (
            _HIGHEST_LEVEL * len(trigrams)
        )
