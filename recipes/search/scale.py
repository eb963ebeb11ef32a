"""The time and memory of a query in a large collection, and the hits that the index loses."""

import multiprocessing
import random
import re
import statistics
import struct
import time
import zlib
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import lmdecode
from lmdecode.collection.search.evidence import expected_count, probabilities
from lmdecode.collection.search.index import update_index
from lmdecode.collection.search.queries import Query
from lmdecode.collection.search.ranking import rank
from lmdecode.collection.search.scanning import Scanner
from lmdecode.collection.search.searching import MIN_PROBABILITY
from lmdecode.collection.store import Collection
from lmdecode.emissions.packing import FORMAT, read_header
from recipes.search.sets import DEV, HELD_OUT, Set, argument_parser, load_set

PIECES, PIECE_FRAMES = 5, (10, 26)
QUERIES, SAMPLED_LINES = 40, 50_000
_HEADER = struct.Struct("<BIII")
_BATCH_LINES = 20_000


def spliced_lines(real: Sequence[bytes], seed: int) -> Iterator[bytes]:
    """Without end. Each joins some stretches of frames from random places in the real lines."""
    fields: list[list[bytes]] = [[], [], [], [], []]
    for packed in real:
        frames, width, blank = read_header(packed)
        entries = sum(packed[_HEADER.size :][:frames])
        edges = _HEADER.size + np.cumsum([0, frames, frames, frames, entries, entries])
        for parts, start, end in zip(fields, edges, edges[1:], strict=False):
            parts.append(packed[start:end])
    *by_frame, costs, labels = map(b"".join, fields)
    firsts = [0, *np.frombuffer(by_frame[0], np.uint8).cumsum().tolist()]
    generator = np.random.default_rng(seed)
    while True:
        starts = generator.integers(len(firsts) - PIECE_FRAMES[1], size=(_BATCH_LINES, PIECES))
        ends = starts + generator.integers(*PIECE_FRAMES, size=starts.shape)
        for pieces in np.stack([starts, ends], 2).tolist():
            parts = [_HEADER.pack(FORMAT, sum(end - start for start, end in pieces), width, blank)]
            parts += [field[start:end] for field in by_frame for start, end in pieces]
            parts += [
                field[firsts[start] : firsts[end]] for field in (costs, labels) for start, end in pieces
            ]
            body = b"".join(parts)
            yield body + struct.pack("<I", zlib.crc32(body))


def build(sets: Sequence[Set], path: Path, lines: int) -> None:
    """Copies of the real pages' rows, each line with new emissions. An interrupted build goes on."""
    pages, real = [], []
    for own in sets:
        with Collection(own.path) as source:
            info = source.recognizers()[0]
            real += [row[0] for row in source.rows("SELECT packed FROM emissions")]
            for page in source.rows("SELECT * FROM documents"):
                pages.append(
                    (
                        dict(page),
                        [*map(dict, source.rows("SELECT * FROM segments WHERE document = ?", page["id"]))],
                    )
                )
    with Collection(path, create=True) as collection:
        count = collection.rows("SELECT count(*) FROM segments")[0][0]
        emissions, indexing = spliced_lines(real, seed=count), 0.0
        while count < lines:
            with collection.transaction():
                key = collection.interned("recognizers", "info", vars(info))
                for page, segments in islice(cycle(pages), _BATCH_LINES // 30):
                    if count < lines:
                        copy = page | {
                            "id": None,
                            "name": f"page{count}",
                            "run": None,
                            "recognizer": key,
                            "xml": None,
                        }
                        document = collection.insert("documents", copy)
                        for segment in segments:
                            new = collection.insert("segments", segment | {"id": None, "document": document})
                            collection.insert(
                                "emissions", {"segment": new, "recognizer": key, "packed": next(emissions)}
                            )
                        count += len(segments)
                start = time.process_time()
                update_index(collection, collection.recognizer)
                indexing += time.process_time() - start
        lists = collection.rows("SELECT sum(length(list)) FROM search_postings")[0][0]
    print(
        f"{count:,} lines in {path.stat().st_size / 1e6:,.0f} MB, {lists / 1e6:.0f} MB of them posting lists"
    )
    if indexing:
        print(f"indexing took {indexing:.0f} CPU seconds")


def time_queries(path: Path, queries: Sequence[str]) -> None:
    """In a process of its own, whose peak memory is that of searching."""
    seconds = []
    for query in queries:
        lmdecode.search(path, query, threads=1)
        start = time.process_time()
        lmdecode.search(path, query, threads=1)
        seconds.append(time.process_time() - start)
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000
    slowest = queries[int(np.argmax(seconds))]
    print(f"median {statistics.median(seconds):.2f} s, most {max(seconds):.2f} s ({slowest}), {peak:.0f} MB")


def measure_loss(path: Path, texts: Sequence[str]) -> None:
    """The full scan takes a random sample of the lines, and the indexed search takes them all."""
    queries = [*map(Query.parse, texts)]
    with Collection(path) as collection:
        scanner = Scanner(collection)
        every = scanner.index.segments
        sample = np.random.default_rng(0).choice(
            every[::10], min(SAMPLED_LINES, len(every)) // 10, replace=False
        )
        sample = np.add.outer(sample, range(10)).ravel()
        losses = []
        indexed = rank([scanner], queries, top=None, min_probability=MIN_PROBABILITY)
        for matches, ranking in zip(scanner.scan(sample, queries), indexed, strict=True):
            hits = matches[
                probabilities(matches, expected_count(matches) * len(every) / len(sample)) >= MIN_PROBABILITY
            ]
            found = ranking.matches["segment"][ranking.probabilities >= MIN_PROBABILITY]
            losses.append((np.isin(hits["segment"], found, invert=True).sum(), len(hits)))
    lost, total = np.sum(losses, 0)
    mean = np.mean([part / whole for part, whole in losses if whole])
    print(
        f"the index loses {lost} of {total} hits ({lost / total:.1%}), and {mean:.1%} of a query's on average"
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--lines", type=int, default=1_000_000)
    arguments = parser.parse_args()
    sets = [load_set(arguments, name, "handwriting") for name in (*DEV, *HELD_OUT)]
    path = arguments.work / f"spliced-{arguments.lines}.collection"
    build(sets, path, arguments.lines)
    queries = random.Random(0).sample(sorted({word for own in sets for word in own.words}), QUERIES)
    timing = multiprocessing.get_context("spawn").Process(target=time_queries, args=(path, queries))
    timing.start()
    timing.join()
    measure_loss(path, queries)


if __name__ == "__main__":
    main()
