import os

import pytest

from lmdecode import InputError, Item, Place, Segment, Span, Transcript
from lmdecode.collection.outputs.destinations import Destination
from lmdecode.records import Document
from tests.segments import segment

WORDS = Transcript("é b", words=[Span("é", 0, 1), Span("b", 2, 3)])
RESULTS = [
    Document("one a", [segment("one a", WORDS, "seconds")]),
    Document("take#2", [Segment(Place("take#2"), WORDS, "seconds")]),
    Document("take", [segment("take", WORDS, "seconds")]),
]
PAGES = [Document(key, [segment(f"{key}#{line}", WORDS) for line in "xy"]) for key in ("p", "q")]


def run(path, form=None, results=RESULTS, *, finish=True, resume=False):
    """Write what is not done yet, and return its ids."""
    with Destination.named(path, form).open(single=False, resume=resume) as output:
        left = [*filter(None, map(output.pending, results))]
        for result in left:
            output.write([result])
        if finish:
            output.finish()
    return [result.id for result in left]


@pytest.mark.parametrize(
    ("suffix", "results"),
    [("txt", RESULTS), ("tsv", RESULTS), ("jsonl", RESULTS), ("ctm", RESULTS), ("tsv", PAGES)],
)
@pytest.mark.parametrize("journal", [False, True])
def test_a_file_cut_anywhere_resumes_to_the_same_file(tmp_path, monkeypatch, suffix, results, journal):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    path = tmp_path / f"out.{suffix}"
    run(path, results=results)
    whole = path.read_bytes()
    assert run(path, results=results, resume=True) == []
    for size in range(len(whole)):
        if not journal:
            path.with_name(f".{path.name}.lmdecode").unlink(missing_ok=True)
            if whole[:size].endswith(b"\n") and (suffix == "ctm" or results is PAGES):
                continue  # only the journal knows that a result had more rows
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
    assert {file.name for file in tmp_path.glob("[!.]*")} == {"out.tsv", "out.tsv.bak"}
    assert (tmp_path / "out.tsv.bak").read_text() == "older"


def test_silence_replaces_an_older_file_too(tmp_path):
    (tmp_path / "out.ctm").write_text("older")
    run(tmp_path / "out.ctm", results=[Document("a", [segment("a", Transcript(""), "seconds")])])
    assert (tmp_path / "out.ctm").read_text() == ""


def test_a_full_disk_leaves_the_finished_results(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    run(tmp_path / "out.txt", results=RESULTS[:1])
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*out\.txt"):
        run(tmp_path / "out.txt", resume=True)
    assert (tmp_path / "out.txt").read_text() == "one a\té b\n"


def test_a_folder_mirrors_the_ids_and_none_leads_out_of_it(tmp_path):
    results = [Document(key, [segment(key, WORDS)]) for key in ("a/b.1", "../../up", "/root/c")]
    run(tmp_path / "out", results=results[:1])
    assert run(tmp_path / "out", results=results, resume=True) == ["../../up", "/root/c"]
    written = {path.relative_to(tmp_path).as_posix(): path.read_text() for path in tmp_path.rglob("*.txt")}
    assert written == dict.fromkeys(["out/a/b.1.txt", "out/up.txt", "out/root/c.txt"], "é b\n")
    with pytest.raises(InputError, match="would hold both"):
        run(tmp_path / "out", results=[Document("a"), Document("../a")])


@pytest.mark.parametrize(
    ("name", "form", "options", "message"),
    [
        ("out.srt", None, {}, "a file for each input"),
        ("out.docx", None, {}, "names no format"),
        ("out", "yaml", {}, "unknown format"),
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
        destination = Destination.named(name and tmp_path / name, form)
        with destination.open(single=False, resume="resume" in options, inputs=inputs):
            pass
    assert (tmp_path / "m.tsv").read_text() == "id\tpath\n"


@pytest.mark.parametrize("name", ["out.tsv", "out.jsonl", "out.ctm"])
def test_a_file_is_copied_only_if_it_was_edited_or_would_lose_results(tmp_path, name):
    path, copy = tmp_path / name, tmp_path / f"{name}.bak"
    run(path)
    run(path, results=RESULTS[:2])
    assert not copy.exists()

    path.write_text(edited := path.read_text().replace("é", "e", 1))
    run(path, resume=True)
    assert not copy.exists()
    run(path)
    assert copy.read_text().startswith(edited)

    whole = path.read_text()
    with Destination.named(path, None).open(single=False) as output:
        output.write(RESULTS[:1])
        output.finish(["take#2", "take"])
    assert (tmp_path / f"{name}.bak1").read_text() == whole


def test_an_edited_file_of_one_input_is_copied(tmp_path):
    def write():
        with Destination.named(tmp_path / "talk.srt", None).open(single=True) as output:
            output.write(RESULTS[:1])

    write()
    write()
    (tmp_path / "talk.srt").write_text("edited")
    write()
    assert [file.read_text() for file in tmp_path.glob("*.bak*")] == ["edited"]


def test_the_journal_holds_no_text_and_no_path_of_the_machine(tmp_path):
    run(
        tmp_path / "out.tsv", results=[Document("a", RESULTS[0].segments, item=Item("a", tmp_path / "a.wav"))]
    )
    journal = (tmp_path / ".out.tsv.lmdecode").read_bytes()
    assert b"a.wav" in journal
    assert "é b".encode() not in journal and bytes(tmp_path) not in journal
