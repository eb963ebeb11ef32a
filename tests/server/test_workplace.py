"""A collection behind the server, through its addresses: the queue, corrections and exports."""

import io
import json
import signal
import sqlite3
import zipfile
from contextlib import closing
from urllib.parse import quote

import pypdfium2
import pytest

import lmdecode
from lmdecode.collection.store import Collection
from lmdecode.server import limits
from lmdecode.server.workplace.uploads import Uploads
from recipes.serve.serving import serving
from tests.server.conftest import LETTER, Address, book, saved, scan, until
from tests.server.tones import wav


@pytest.fixture
def path(tmp_path):
    return tmp_path / "City Archive" / "letters.collection"


def upload(server, name, content):
    return server.ask(f"/uploads?name={quote(name)}", content)


def states(server):
    return {row["file"]: row["state"] for row in server.ask("/uploads").json["uploads"]}


def settled(server):
    until(lambda: not {"waiting", "reading"} & set(states(server).values()))
    return {row["file"]: row for row in server.ask("/uploads").json["uploads"]}


def texts(path):
    with Collection(path) as collection:
        return {document.id: document.text for document in collection.documents()}


def test_uploads_are_read_and_never_replace_one_another(serve, path):
    server = serve(path)
    for name, said in [
        ("talk.wav", "one"),
        ("../Talk.WAV", "two"),
        ("talk.mp3", "three"),
        ("talk.wav", "one"),
    ]:
        assert upload(server, name, wav(said)).status == 202
    upload(server, "bad.wav", b"no sound")
    rows = settled(server)
    assert texts(path) == {"talk": "one", "Talk (2)": "two", "talk (3)": "three"}
    assert rows["bad.wav"]["state"] == "failed"
    assert rows["bad.wav"]["message"].startswith("cannot read it as audio")
    server.ask("/uploads/remove", b"")
    assert states(server) == {"bad.wav": "failed"}
    server.ask(f"/uploads/remove?key={rows['bad.wav']['key']}", b"")
    kept = sorted(file.name for file in path.with_suffix(".uploads").iterdir())
    assert kept == ["Talk (2).wav", "talk (3).mp3", "talk.wav"]


def test_what_is_not_taken(serve, path, network, monkeypatch, tmp_path):
    (tmp_path / "known.wav").write_bytes(wav("known"))
    lmdecode.transcribe(tmp_path / "known.wav", model=lmdecode.Recognizer(network), lm="none", output=path)
    server = serve(path)
    assert upload(server, "known.wav", wav("known")).status == 409
    for name in ("list.tsv", "page.xml", "other.collection", ""):
        assert upload(server, name, b"path\n/etc/hostname\n").status == 415
    assert "cannot read scans" in upload(server, "page.png", b"").message
    assert server.ask("/uploads?name=a.wav", wav("a"), {"Origin": "http://other.example"}).status == 403
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 100)
    assert server.ask("/uploads?name=a.wav", iter([wav("a")])).status == 413
    monkeypatch.setattr(limits, "WAITING_UPLOADS", 0)
    assert upload(server, "a.wav", b"a").status == 429
    assert states(server) == {} and not list(path.with_suffix(".uploads").iterdir())
    for address, status in [
        ("/documents/9", 404),
        (f"/documents/{10**30}", 404),
        ("/documents/1/picture", 404),
        ("/lines/99/sound", 404),
        ("/lines/1/cutout?start=nan&end=1", 400),
        ("/?page=-1", 400),
        ("/export?format=pdf", 400),
        ("/static/..%2Fviews.py", 404),
        ("/search?q=***", 200),
        (f"/?page={10**17}", 200),
    ]:
        reply = server.ask(address, headers={"Accept": "text/html"})
        assert reply.status == status and "City Archive" not in reply.text
    with pytest.raises(lmdecode.InputError, match="another server has it open"):
        serve(path)
    with pytest.raises(lmdecode.InputError, match=r"give a name such as scans\.collection"):
        serve(tmp_path / "scans")


def test_cancelling_and_trying_again(serve, path, network):
    server = serve(path)
    network.may_go_on.clear()
    keys = [upload(server, f"{word}.wav", wav(word)).json["key"] for word in ("one", "two", "three")]
    until(lambda: network.calls)
    assert states(server) == {"one.wav": "reading", "two.wav": "waiting", "three.wav": "waiting"}
    for key in keys[:2]:
        server.ask(f"/uploads/cancel?key={key}", b"")
    network.may_go_on.set()
    assert settled(server)["one.wav"]["state"] == "cancelled" and texts(path) == {"three": "three"}
    server.ask("/uploads/retry", b"")
    settled(server)
    assert list(texts(path)) == ["three", "one", "two"]


def test_work_goes_on_after_sigterm(serve, path, print_model):
    """The command itself. It is stopped while it loads its model, or reads the first page."""
    with serving(path, "--segmenter", "rapidocr", "--model", "rapidocr", "--lm", "none") as process:
        assert upload(Address(process.url), "two.pdf", book(LETTER[:1], LETTER[2:])).status == 202
        process.process.send_signal(signal.SIGTERM)
        assert process.process.wait(120) == 0
    assert len(texts(path)) < 2
    assert settled(serve(path, model=print_model))["two.pdf"]["state"] == "done"
    assert texts(path) == {"two/0001": LETTER[0], "two/0002": LETTER[2]}


def test_a_file_that_keeps_killing_the_server_is_given_up(path):
    uploads = Uploads(path)
    uploads.recover()
    (partial := uploads.new_partial()).write_bytes(b"sound")
    uploads.add(partial, "fatal", ".wav")
    uploads.new_partial().write_bytes(b"half of anoth")
    for _ in range(3):
        assert uploads.begin_next().file == "fatal.wav"
        uploads.recover()
    [row], _ = uploads.overview(10)
    assert uploads.begin_next() is None and row.state == "failed" and "stopped 3 times" in row.message
    assert [file.name for file in uploads.folder.iterdir()] == ["fatal.wav"]


def test_a_correction_is_refused_unless_its_tab_has_seen_the_last(serve, path):
    server = serve(path)
    upload(server, "talk.wav", wav("the c?t sat"))
    settled(server)
    with Collection(path) as collection:
        fingerprint = collection.source_fingerprint("talk")

    def save(text, revision, *earlier, reading=1):
        row = {"format": "lmdecode-corrections", "version": 2, "id": "talk", "fingerprint": fingerprint}
        row |= {"read": "the cat sat", "text": text, "confirmed": [[4, 7]], "revision": revision}
        row["earlier"] = [{"text": old, "accepted": False} for old in earlier]
        return server.ask(f"/documents/1/corrections?reading={reading}", json.dumps([row]))

    assert save("the cot sat", 0).json == {"saved": {"talk": 1}, "changed": []}
    theirs = {"id": "talk", "revision": 1, "text": "the cot sat", "accepted": False, "confirmed": [[4, 7]]}
    assert save("the cut sat", 0).json == {"saved": {}, "changed": [theirs]}
    assert server.ask("/documents/1/corrections?reading=1&since=0").json["changed"] == [theirs]
    assert texts(path) == {"talk": "the cot sat"}
    assert save("the cut sat", 1, "the cot sat").json["saved"] == {"talk": 2}
    assert "read again" in save("the kit sat", 2, reading=7).message
    for body in ("{", "[1]", "[" * 100_000, json.dumps([{"format": "lmdecode-corrections", "version": 2}])):
        assert server.ask("/documents/1/corrections?reading=1", body).status == 400
    assert server.ask("/export?format=srt").text.splitlines()[2] == "the cut sat"


def test_exports_are_the_commands_and_no_reply_has_a_path(serve, path, print_model, tmp_path):
    server = serve(path, model=print_model)
    upload(server, "letter.png", saved(scan()))
    upload(server, "two.pdf", book(LETTER[:1], LETTER[2:]))
    settled(server)

    def zipped(query):
        archive = zipfile.ZipFile(io.BytesIO(server.ask(f"/export?{query}").content))
        return {name: archive.read(name) for name in archive.namelist()}

    for name in ("tsv", "jsonl"):
        [file] = lmdecode.export(path, tmp_path / f"all.{name}")
        assert server.ask(f"/export?format={name}").content == file.read_bytes()
    files = lmdecode.export(path, tmp_path / "texts", "text")
    assert zipped("format=text") == {file.name: file.read_bytes() for file in files}
    assert server.ask("/export?format=text&document=3").text == LETTER[2] + "\n"
    assert list(zipped("format=page&document=3&whole=1")) == ["two/0001.xml", "two/0002.xml"]
    whole = server.ask("/export?format=pdf&document=3")
    assert whole.headers["Content-Disposition"].endswith("''two.pdf")
    assert "Margaret" in pypdfium2.PdfDocument(whole.content)[0].get_textpage().get_text_range()
    replies = [*zipped("format=alto").values(), server.ask("/documents/1/proofread").content]

    (path.with_suffix(".uploads") / "letter.png").unlink()
    rest = zipped("format=pdf")
    assert (
        list(rest) == ["two.pdf", "NOT EXPORTED.txt"] and b"letter.png: no such" in rest["NOT EXPORTED.txt"]
    )
    pages = [server.ask(f"/documents/1{ending}") for ending in ("", "/proofread", "/picture")]
    assert [reply.status for reply in pages] == [200, 200, 400]
    assert all("letter.png: no such file" in reply.text for reply in pages)
    for content in (*replies, *rest.values(), *(reply.content for reply in pages)):
        assert b"Archive" not in content and b"letters.uploads" not in content


def test_a_long_list_is_shown_in_parts_and_narrowed_by_name(serve, path):
    server = serve(path)
    upload(server, "talk.wav", wav("a"))
    settled(server)
    with closing(sqlite3.connect(path)) as database, database:
        copy = "INSERT INTO documents (name, details) SELECT ?, details FROM documents WHERE id = 1"
        database.executemany(copy, [(f"Été {number}",) for number in range(120)])
    assert [server.ask(f"/?page={number}").text.count('class="name"') for number in (1, 3)] == [50, 21]
    assert server.ask(f"/?name={quote('éTÉ 11')}").text.count('class="name"') == 11
