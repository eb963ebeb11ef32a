"""The index, in blocks that are small enough for a test."""

import random
import shutil
import sqlite3
import string
from contextlib import closing

import pytest

from lmdecode import InputError, search
from lmdecode.collection.search import index, ranking
from lmdecode.collection.search.scanning import Scanner
from lmdecode.collection.store import Collection
from tests.search.test_finding import MISREAD
from tests.search.toys import collect, document, found

PLANTED = {
    3: MISREAD,
    40: "le Veuil-",
    41: "lot dit",
    63: "et Veuil-",
    64: "lot",
    300: "Veuillot",
    399: "Veuillot",
}
EXPECTED = ["p0#3", "p15#0", "p19#19", "p2#0", "p3#3"]


@pytest.fixture(scope="module", autouse=True)
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "BLOCK_SEGMENTS", 32)
        patch.setattr(ranking, "ROUND_LINES", 8)
        yield


@pytest.fixture(scope="module")
def built(small_blocks, tmp_path_factory):
    """400 lines of random words, added a page at a time. Every fifth begins with "dans"."""
    generator, path = random.Random(0), tmp_path_factory.mktemp("index") / "built.collection"
    words = ["".join(generator.choices(string.ascii_lowercase, k=6)) for _ in range(2000)]
    lines = [
        PLANTED.get(number, "dans " * (number % 5 == 1) + " ".join(generator.sample(words, 4)))
        for number in range(400)
    ]
    for number in range(20):
        collect(path, document(f"p{number}", lines[20 * number :][:20]))
    return path


@pytest.fixture
def source(built, tmp_path):
    return shutil.copy(built, tmp_path / "copy.collection")


@pytest.fixture
def scanned(monkeypatch):
    """The segments that are scanned."""
    segments, scan = [], Scanner.scan
    monkeypatch.setattr(
        Scanner, "scan", lambda self, ids, queries: segments.extend(ids) or scan(self, ids, queries)
    )
    return segments


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def indexed_below(path):
    with Collection(path) as collection:
        return index.indexed_below(collection)


def test_it_grows_with_the_collection_and_spares_most_lines(source, scanned):
    before = source.read_bytes()
    assert indexed_below(source) == 384
    assert found(source, "Veuillot") == EXPECTED
    assert len(scanned) < 50
    assert source.read_bytes() == before


def test_a_common_word_is_found_everywhere_unless_fewer_hits_are_wanted(source, scanned):
    assert len(found(source, "dans", top=None)) == 79
    scanned.clear()
    assert len(found(source, "dans", top=3)) == 3
    assert len(scanned) < 50


def test_a_prefix_too_short_for_a_trigram(source):
    assert set(found(source, "v*", top=None)) >= {"p0#3", "p15#0", "p19#19"}


@pytest.mark.parametrize(
    "damage",
    ["DROP TABLE search_postings", "DROP TABLE search_blocks", "UPDATE search_blocks SET version = 0"],
)
def test_it_is_rebuilt(source, damage):
    execute(source, damage)
    assert found(source, "Veuillot") == EXPECTED
    assert indexed_below(source) == 384


def test_a_collection_that_cannot_be_written_is_searched_without_it(source, monkeypatch, caplog):
    execute(source, "DROP TABLE search_blocks")
    connect = sqlite3.connect
    # Permissions would not stop root.
    monkeypatch.setattr(
        sqlite3,
        "connect",
        lambda path, *more, **named: connect(f"file:{path}?mode=ro", *more, uri=True, **named),
    )
    assert found(source, "Veuillot") == EXPECTED
    assert "cannot be written" in caplog.text


def test_a_page_that_is_read_again_is_found_as_it_is_now(source):
    collect(source, *(document(f"p{number}", ["autre chose"] * 20) for number in range(4)))
    assert found(source, "Veuillot") == ["p15#0", "p19#19"]
    assert len(found(source, "autre chose", top=None)) == 80
    with Collection(source) as collection:
        assert collection.value("SELECT min(first) FROM search_blocks") == 64


def test_a_failed_addition_leaves_the_index_as_it_was(source):
    def documents():
        yield document("new", ["Veuillot"] * 40)
        raise KeyboardInterrupt

    with Collection(source) as collection, pytest.raises(KeyboardInterrupt):
        collection.add(documents())
    assert (indexed_below(source), found(source, "Veuillot")) == (384, EXPECTED)


def test_a_folder_of_collections_is_searched_as_one(source):
    collect(source.parent / "more" / "small.collection", document("q", ["Veuillot", MISREAD]))
    hits = search(source.parent, "Veuillot")
    assert sorted(hit.id for hit in hits) == [*EXPECTED, "q#0", "q#1"]
    assert [hit.probability for hit in hits] == sorted((hit.probability for hit in hits), reverse=True)
    assert {hit.collection.name for hit in hits[-2:]} == {"copy.collection", "small.collection"}


@pytest.mark.parametrize(
    "cell", ["emissions SET packed", "search_postings SET list", "search_blocks SET offsets"]
)
def test_damage_is_one_line_that_names_the_file(source, cell):
    execute(source, f"UPDATE {cell} = x'ffffffffffffffff'")
    with pytest.raises(InputError, match=r"copy\.collection: is damaged"):
        search(source, "Veuillot")
