import os

import pytest

from lmdecode import InputError, Span, Transcript
from lmdecode.collection.outputs.destinations import open_output
from lmdecode.collection.outputs.streams import Rendered
from lmdecode.collection.results import Result, Segment

WORDS = Transcript("é b", words=[Span("é", 0, 1), Span("b", 2, 3)])
RESULTS = [
    Result("one a", [Segment("one a", WORDS, "seconds")]),
    Result("take#2", [Segment("take#2", WORDS, "seconds")]),
    Result("take", [Segment("take", WORDS, "seconds")]),
]
PAGES = [Result(key, [Segment(f"{key}#{line}", WORDS) for line in "xy"]) for key in ("p", "q")]


def run(path, form=None, results=RESULTS, *, finish=True, resume=False):
    """Write what is not done yet, and return its ids."""
    output = open_output(str(path), form, single=False, resume=resume)
    left = [result for result in results if not output.is_done(result.id, page=result.has_lines)]
    for result in left:
        output.write([Rendered(result.id, output.format.render(result))])
    if finish:
        output.finish()
    return [result.id for result in left]


@pytest.mark.parametrize(
    ("suffix", "results"),
    [("txt", RESULTS), ("tsv", RESULTS), ("jsonl", RESULTS), ("ctm", RESULTS), ("tsv", PAGES)],
)
def test_a_file_cut_anywhere_resumes_to_the_same_file(tmp_path, monkeypatch, suffix, results):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    path = tmp_path / f"out.{suffix}"
    run(path, results=results)
    whole = path.read_bytes()
    assert run(path, results=results, resume=True) == []
    for size in range(len(whole)):
        if whole[:size].endswith(b"\n") and (suffix == "ctm" or results is PAGES):
            continue  # a batch is one write, so only a torn one ends inside a result
        path.write_bytes(whole[:size])
        redone = run(path, results=results, resume=True)
        assert path.read_bytes() == whole
        assert results[0].id not in redone or size < len(whole) - 1


def test_an_older_file_stays_until_the_new_one_is_complete(tmp_path):
    path = tmp_path / "out.tsv"
    path.write_text("older")
    run(path, results=RESULTS[:1], finish=False)
    assert path.read_text() == "older"
    assert run(path, resume=True) == ["take#2", "take"]
    assert path.read_text() == "id\ttext\none a\té b\ntake#2\té b\ntake\té b\n"
    assert list(tmp_path.iterdir()) == [path]


def test_silence_replaces_an_older_file_too(tmp_path):
    (tmp_path / "out.ctm").write_text("older")
    run(tmp_path / "out.ctm", results=[Result("a", [Segment("a", Transcript(""), "seconds")])])
    assert [path.read_text() for path in tmp_path.iterdir()] == [""]


def test_a_full_disk_leaves_the_finished_results(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    run(tmp_path / "out.txt", results=RESULTS[:1])
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*out\.txt"):
        run(tmp_path / "out.txt", resume=True)
    assert (tmp_path / "out.txt").read_text() == "one a\té b\n"


def test_a_folder_mirrors_the_ids_and_none_leads_out_of_it(tmp_path):
    results = [Result(key, [Segment(key, WORDS)]) for key in ("a/b.1", "../../up", "/root/c")]
    run(tmp_path / "out", results=results[:1])
    assert run(tmp_path / "out", results=results, resume=True) == ["../../up", "/root/c"]
    written = {path.relative_to(tmp_path).as_posix(): path.read_text() for path in tmp_path.rglob("*.txt")}
    assert written == dict.fromkeys(["out/a/b.1.txt", "out/up.txt", "out/root/c.txt"], "é b\n")
    with pytest.raises(InputError, match="would hold both"):
        run(tmp_path / "out", results=[Result("a"), Result("../a")])


@pytest.mark.parametrize(
    ("name", "form", "options", "message"),
    [
        ("out.srt", None, {}, "a file for each input"),
        ("out.docx", None, {}, "names no format"),
        ("out", "yaml", {}, "unknown format"),
        ("out", "xml", {}, "give only those"),
        ("m.tsv", None, {"inputs": True}, "is an input"),
        ("m.tsv", "jsonl", {"resume": True}, "line 1 is not in the format jsonl"),
        ("m.tsv", None, {"resume": True}, "line 1 is not in the format tsv"),
        (None, None, {"resume": True}, "pass -o"),
    ],
)
def test_mistakes_are_refused_before_any_work(tmp_path, name, form, options, message):
    (tmp_path / "m.tsv").write_text("id\tpath\n")
    inputs = [tmp_path / "m.tsv"] * options.get("inputs", 0)
    with pytest.raises(InputError, match=message):
        open_output(
            name and str(tmp_path / name), form, single=False, resume="resume" in options, inputs=inputs
        )
    assert (tmp_path / "m.tsv").read_text() == "id\tpath\n"
