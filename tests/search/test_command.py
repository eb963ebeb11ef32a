"""`lmdecode search`, over a collection and over saved emissions."""

import json

import numpy as np
import pytest

from lmdecode import search
from lmdecode.cli.search import search_command
from tests.search.test_finding import MISREAD
from tests.search.toys import LATIN, written


@pytest.fixture
def letters(page):
    return page([MISREAD, "la defla-", "gration, cher Veuillot"])


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def test_the_terminal_ranks_the_hits_in_their_context(cli, letters):
    status, out, err = cli("search", letters, "Veuillot", "deflagration", "Zola")
    assert (status, err) == (0, "")
    assert [line.split("%")[-1].strip() for line in out.splitlines()] == [
        "Veuillot: 2 hits",
        "p#2  gration, cher [Veuillot]",
        "p#0  M. [Venillol] dit",
        "deflagration: 1 hit",
        "p#1  la [defla- / gration,] cher Veuillot",
        "Zola: no hits",
    ]


def test_json_lines_from_a_file_of_queries(cli, letters, tmp_path):
    (tmp_path / "queries.txt").write_bytes("\ufeffdéflagration\r\n\r\n Veuillot \r\n".encode())
    out = cli("search", letters, "--queries", tmp_path / "queries.txt", "--format", "jsonl", "--top", 1).out
    first, second = records(out)
    assert (first["query"], first["id"], first["text"]) == ("déflagration", "p#1", "la defla-")
    assert (first["start"], first["continuation"]["id"]) == (6, "p#2")
    assert (second["query"], second["span"], second["collection"]) == ("Veuillot", [14, 22], str(letters))
    cli("search", letters, "déflagration", "Veuillot", "--top", 1, "-o", tmp_path / "hits.jsonl")
    assert (tmp_path / "hits.jsonl").read_text("utf-8") == out


def test_only_earlier_hits_are_replaced(cli, letters, tmp_path):
    (tmp_path / "corrections.jsonl").write_text('{"id": "p#0"}')
    assert cli("search", letters, "cher", "-o", tmp_path / "corrections.jsonl").status == 2
    assert (tmp_path / "corrections.jsonl").read_text() == '{"id": "p#0"}'
    for name in ["hits.html", "hits.jsonl"] * 2:
        assert cli("search", letters, "cher", "-o", tmp_path / name).status == 0


def test_it_says_how_to_see_more(cli, letters):
    assert "raise --top" in cli("search", letters, "Veuillot", "--top", 1).err
    advice = cli("search", letters, "Venillot", "--min-probability", 0.999).err
    least = advice.split("--min-probability ")[1].split()[0]
    assert "p#0" in cli("search", letters, "Venillot", "--min-probability", least).out


def test_saved_emissions_with_the_blank_last(cli, tmp_path):
    matrices = {"one": written("rien"), "two": written(MISREAD)}
    np.savez(tmp_path / "set.npz", **{key: np.roll(matrix, -1, 1) for key, matrix in matrices.items()})
    (tmp_path / "labels.json").write_text(json.dumps(LATIN[1:]))
    options = "--labels", tmp_path / "labels.json", "--blank", len(LATIN) - 1, "--frame-rate", 10
    status, out, err = cli("search", tmp_path / "set.npz", "Veuillot", *options, "--format", "jsonl")
    [hit] = records(out)
    assert (status, err, hit["id"], hit["start"], hit["end"]) == (0, "", "two", 0.6, 2.1)
    assert "collection" not in hit
    assert "--labels" in cli("search", tmp_path / "set.npz", "Veuillot").err


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "no query"),
        ([""], "empty"),
        (["Ελλάδα"], "cannot spell"),
        (["a", "--format", "pdf"], "text or jsonl"),
        (["a", "--min-probability", "30"], "from 0 to 1"),
        (["a", "-o", "hits.pdf"], ".html"),
        (["--queries", "absent.txt"], "absent.txt"),
    ],
)
def test_bad_arguments_get_one_line(cli, letters, arguments, cause):
    status, out, err = cli("search", letters, *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_a_source_that_is_missing_or_no_collection(cli, tmp_path):
    (tmp_path / "notes.collection").write_text("notes")
    assert "no such file" in cli("search", tmp_path / "absent.collection", "a").err
    assert "not an lmdecode collection" in cli("search", tmp_path / "notes.collection", "a").err


def test_a_terminal_is_sent_no_control_characters(cli, letters):
    assert "\x1b" not in cli("search", letters, "cher\x1b[2J").out


def test_the_command_has_the_defaults_of_the_function():
    defaults = {name: part.default for name, part in search_command.__signature__.parameters.items()}
    assert {name: defaults[name] for name in search.__kwdefaults__} == search.__kwdefaults__
