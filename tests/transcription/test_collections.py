"""From inputs into a collection, and out of it in every format."""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from threading import Event

import numpy as np
import pypdfium2
import pytest
from PIL import Image

import lmdecode
from lmdecode import InputError, KnownText, Recognizer, read_page
from lmdecode.collection import database
from lmdecode.collection.store import Collection
from lmdecode.errors import Cancelled
from lmdecode.pages.geometry import corners
from lmdecode.pages.page import Line
from lmdecode.records import Item
from lmdecode.text.known import Status
from lmdecode.transcription.network import unread
from lmdecode.transcription.transcriber import Transcriber

NAME = "letters.collection"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def add(cli, line_model, pages):
    def run(*arguments, inputs="book", output=NAME):
        outcome = cli("transcribe", inputs, "--model", line_model, "-o", output, *arguments)
        assert outcome.status == 0, outcome.err
        return outcome.err

    return run


def correct(name, line, text, status=Status.ACCEPTED, path=NAME):
    with Collection(path) as collection:
        collection.correct(collection.document(name).segments[line].place, text and KnownText(text, status))


def stored(path=NAME):
    with Collection(path) as collection:
        return {document.id: document for document in collection.documents(emissions=True)}


def pdf_text(path):
    with pypdfium2.PdfDocument(path) as document:
        return [" ".join(page.get_textpage().get_text_range().split()) for page in document]


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("[!.]*.*")}


@pytest.mark.parametrize("form", ["text", "jsonl", "tsv", "xml", "alto", "page", "pdf"])
def test_an_export_of_pages_is_what_transcribe_writes(cli, add, form):
    add()
    add("--format", form, "--confidence", output="direct/")
    assert cli("export", NAME, "--format", form, "-o", "out/").status == 0
    assert len(files("out")) == 2
    assert files("out") == files("direct")


@pytest.mark.parametrize("form", ["ctm", "srt", "vtt", "jsonl"])
def test_and_so_is_one_of_recordings(speech_model, clips, form):
    lmdecode.transcribe(clips(2), model=speech_model, output=NAME)
    lmdecode.transcribe(clips(2), model=speech_model, output="direct/", format=form, confidence=True)
    assert len(lmdecode.export(NAME, output="out/", format=form)) == 2
    assert files("out") == files("direct")


def test_the_advice_for_too_many_documents_keeps_the_format(cli, add):
    add()
    advice = cli("export", NAME, "-o", "all.pdf").err.partition("; pass ")[2].split()
    assert cli("export", NAME, *advice).status == 0
    assert {path.suffix for path in Path("FOLDER").rglob("[!.]*.*")} == {".pdf"}


def test_corrections_reach_every_export(cli, add):
    add()
    correct("one", 1, "Dear Sir <b>")
    assert "one#l1\tDear Sir <b>\n" in cli("export", NAME).out
    for form in ("xml", "page", "pdf"):
        lmdecode.export(NAME, output=f"{form}/", format=form)
    assert "Dear Sir <b>" in pdf_text("pdf/one.pdf")[0]
    for form in ("xml", "page"):
        page = read_page(f"{form}/one.xml")
        assert [line.reference for line in page.lines] == [None, "Dear Sir <b>", None]
        assert page.find_image().samefile("book/one.png")
    correct("one", 1, None)
    assert "Dear" not in cli("export", NAME).out


def test_new_xml_says_what_made_it(cli, add, arpa, line_model):
    add("--lm", arpa)
    for form, name in (("page", "one"), ("alto", "part/two")):
        lmdecode.export(NAME, output="out/", format=form)
        xml, made = Path(f"out/{name}.xml").read_text(), stored()[name].provenance
        assert all(part in xml for part in (lmdecode.__version__, made.date, f"{line_model.name}, toy.arpa"))
        assert str(line_model) not in xml


def test_a_second_run_adds_what_is_new_or_changed_and_keeps_a_persons_text(add, scribble):
    add()
    correct("one", 0, "ab b")
    correct("one", 2, "typed", Status.EDITED)
    assert "recogniser" not in add()

    scribble(5).save("book/line.png")
    Path("book/one.xml").write_text(Path("book/one.xml").read_text() + "\n")
    assert "skipped 1 " in add()
    assert "skipped" not in add("--greedy")
    documents = stored()
    assert list(documents) == ["one", "part/two", "line"]
    assert [part.correction and part.text for part in documents["one"].segments] == ["ab b", None, "typed"]


def test_a_proofread_line_whose_image_became_another_is_kept_apart(cli, add, scribble):
    scribble(1).save("line.png")
    add(inputs="line.png")
    correct("line", 0, "typed by hand")
    Image.new("L", (300, 40), 255).save("line.png")
    assert "kept as 'line~1'" in add(inputs="line.png")
    assert {name: "typed" in document.text for name, document in stored().items()} == {
        "line~1": True,
        "line": False,
    }


def test_inputs_of_one_name_are_kept_apart_and_one_of_two_names_is_not(add, scribble):
    for seed, year in enumerate(("1905", "1906")):
        Path(year).mkdir()
        scribble(seed).save(f"{year}/p1.png")
        add(inputs=year)
    assert "skipped 1 " in add(inputs="1906")
    add(inputs="book/part/two.xml")
    assert "skipped 1 " in add()
    assert list(stored()) == ["p1", "1906/p1", "two", "one"]


def test_it_can_be_moved_or_copied_with_its_sources(cli, add, tmp_path, monkeypatch):
    add()
    assert bytes(tmp_path) not in Path(NAME).read_bytes()
    Path("copy").mkdir()
    shutil.move("book", "copy")
    shutil.move(NAME, "copy")
    assert cli("export", f"copy/{NAME}", "--format", "pdf", "-o", "pdf/").status == 0
    monkeypatch.chdir("copy")
    Path("book").rename("renamed")
    assert "along with its sources" in cli("export", NAME, "--format", "pdf", "-o", "pdf/").err
    assert cli("export", NAME).out.count("\n") == 5
    assert "skipped 2 " in add(inputs="renamed")
    assert cli("export", NAME, "--format", "pdf", "-o", "pdf/").status == 0


def test_no_text_is_laid_over_a_scan_that_has_changed(cli, add):
    add()
    Image.new("L", (400, 200), 255).save("book/one.png")
    assert "one.png: has changed" in cli("export", NAME, "--format", "pdf", "-o", "pdf/").err
    lmdecode.export(NAME, output="copy.collection")
    assert "one.png: has changed" in cli("decode", "copy.collection", "--format", "pdf", "-o", "pdf/").err
    assert list(files("pdf")) == ["part/two.pdf"]


def test_a_line_that_was_accepted_in_xml_outlasts_that_xml(cli, add):
    original = Path("book/one.xml").read_text()
    Path("book/accepted.xml").write_text(
        original.replace('ID="l1"', 'ID="l1" CS="true"').replace(
            "<Layout>",
            "<Description><sourceImageInformation><fileName>one.png</fileName></sourceImageInformation>"
            "</Description><Layout>",
        )
    )
    add(inputs="book/accepted.xml")
    add(inputs="book/one.xml")
    [document] = stored().values()
    assert [segment.proofread and segment.text for segment in document.segments] == [None, "ab b", None]


def test_pages_that_a_book_no_longer_has_go(cli, line_model, scribble, monkeypatch):
    line = Line("line_1", None, corners((0, 0, 300, 40)), np.zeros((0, 2)))
    recognizer = Recognizer.load(line_model)
    cutting = replace(recognizer.network.cutting, segmenter=lambda image: [line])
    recognizer.network, recognizer.segmented = replace(recognizer.network, cutting=cutting), True
    for count in (4, 2):
        first, *others = map(scribble, range(count))
        first.save("book.tif", save_all=True, append_images=others)
        lmdecode.transcribe("book.tif", model=recognizer, output=NAME)
        if count == 4:
            correct("book/0004", 0, "typed")
    assert list(stored()) == ["book/0001", "book/0002", "book/0004~1"]


def test_decode_explain_tune_and_score_take_a_collection(cli, add, arpa, line_model):
    add("--greedy")
    direct = cli("transcribe", "book", "--model", line_model, "--lm", arpa).out
    assert cli("decode", NAME, "--lm", arpa).out == direct

    correct("part/two", 0, "b ab")
    assert cli("decode", NAME, "--lm", arpa, "-o", NAME).status == 0
    assert cli("decode", NAME, "--lm", arpa, "-o", "other.collection").status == 0
    assert cli("export", NAME).out == cli("export", "other.collection").out != direct
    assert stored()["part/two"].segments[0].text == "b ab"

    assert "tuning on 4 utterances" in cli("tune", NAME, "--lm", arpa, "-o", "tuned").err
    report = lmdecode.explain(NAME, lm=arpa)
    assert [item.utterance.reference for item in report.items] == [*["ab b"] * 3, "b ab", None]
    assert "data:image/webp" in report.html()
    Path("direct.tsv").write_text(direct)
    scores = [json.loads(cli("score", NAME, *other, "--json").out) for other in ([], [NAME], ["direct.tsv"])]
    assert [(score["utterances"], score["cer"]) for score in scores] == [(4, scores[2]["cer"])] * 3
    assert scores[0]["cer"] > 0


def test_a_machines_text_is_no_reference(cli, add):
    add(inputs="book/part")
    assert "no ground truth" in cli("score", NAME).err
    assert [line.text for line in lmdecode.read_utterances(NAME)] == [None, None]


def test_the_emissions_of_other_tools_go_in_too(cli):
    np.savez("set", x=np.eye(3, dtype=np.float32)[[1, 0, 2]], y=np.zeros((0, 3), np.float32))
    lmdecode.decode("set.npz", labels=["", "a", "b"], frame_rate=10, output=NAME)
    assert cli("decode", NAME, "--format", "ctm").out.startswith("x 1 0.000 0.300 ab")
    assert "is for whole pages" in cli("export", NAME, "--format", "pdf", "-o", "pdf/").err


def test_pages_with_their_own_text_become_one_pdf_a_book(cli, pages):
    scan = Image.open("book/one.png")
    scan.save("scan.pdf", save_all=True, append_images=[scan], resolution=100)
    Path("scan").mkdir()
    for number in (1, 2):
        image = (
            f"<sourceImageInformation><fileName>scan.pdf#page={number}</fileName></sourceImageInformation>"
        )
        xml = (
            Path("book/one.xml")
            .read_text()
            .replace("<Layout>", f"<Description>{image}</Description><Layout>")
        )
        Path(f"scan/{number}.xml").write_text(xml.replace("ab b", f"page {number}"))
    assert lmdecode.export("scan", output="out/", format="pdf") == [Path("out/scan.pdf")]
    assert cli("export", "scan", "-o", "named.pdf").status == 0
    expected = [" ".join([f"page {number}"] * 3) for number in (1, 2)]
    assert pdf_text("out/scan.pdf") == pdf_text("named.pdf") == expected
    assert cli("export", "scan/1.xml").out == "page 1\n" * 3


def test_a_file_that_is_not_a_sound_collection_gets_one_line(cli, add, monkeypatch):
    def complaint(name):
        before = Path(name).read_bytes()
        outcomes = cli("export", name), cli("decode", name, "-o", name)
        assert [(outcome.status, outcome.err.count("error:")) for outcome in outcomes] == [(2, 1)] * 2
        assert Path(name).read_bytes() == before
        return outcomes[0].err

    def changed(statement):
        with closing(sqlite3.connect(shutil.copy(NAME, "changed.collection"), isolation_level=None)) as other:
            other.execute(statement)
        return complaint("changed.collection")

    add(inputs="book/one.xml")
    Path("text.collection").write_text("a list of things\n" * 20)
    assert "text.collection: is not an lmdecode collection" in complaint("text.collection")
    assert "is not an lmdecode collection" in changed("PRAGMA application_id = 0")
    assert "upgrade lmdecode" in changed("PRAGMA user_version = 2")
    assert "is damaged" in changed("UPDATE segments SET transcript = x'00'")
    Path("cut.collection").write_bytes(Path(NAME).read_bytes()[:20_000])
    assert "is damaged" in complaint("cut.collection")

    monkeypatch.setattr(database, "WAIT_SECONDS", 0.01)
    with closing(sqlite3.connect(NAME, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert "is locked by another program" in complaint(NAME)


def test_a_full_disk_or_a_kill_leaves_it_whole(cli, add):
    add()
    before = cli("export", NAME, "--format", "jsonl").out
    with Collection(NAME) as collection:
        copies = [stored()["one"].renamed(f"copy{number}") for number in range(50)]
        collection.rows(f"PRAGMA max_page_count = {collection.value('PRAGMA page_count') + 2}")
        with pytest.raises(InputError, match="the disk is full"):
            collection.add(copies)
    script = (
        "import os, signal; from lmdecode.collection.store import Collection\n"
        f"c = Collection({NAME!r}); c.rows('PRAGMA cache_size = 1'); d = c.document('one', emissions=True)\n"
        "c.add(d.renamed(str(n)) if n < 99 else os.kill(os.getpid(), signal.SIGKILL) for n in range(100))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert Path(f"{NAME}-journal").exists()
    assert cli("export", NAME, "--format", "jsonl").out == before


def test_adding_a_page_reads_no_more_of_a_large_collection_than_of_a_small_one(add, scribble, monkeypatch):
    steps, prepare = [], database.Database._prepare

    def counting(self, create):
        self.sql.set_progress_handler(lambda: steps.append(1), 1)
        prepare(self, create)

    add()
    costs = []
    for size in (10, 300):
        with Collection(NAME) as collection:
            page = collection.document("one", emissions=True)
            collection.add(page.renamed(f"{size}/{number}") for number in range(size))
        scribble(size).save(f"{size}.png")
        with monkeypatch.context() as patch:
            patch.setattr(database.Database, "_prepare", counting)
            add(inputs=f"{size}.png")
        costs.append(len(steps))
        steps.clear()
    assert costs[1] < 1.2 * costs[0]


def test_work_can_be_cancelled(line_model, pages):
    recognizer, cancel = Recognizer.load(line_model), Event()
    transcriber = Transcriber(recognizer.decoder([]), reader=recognizer.network, batch_size=1)
    batches = transcriber.batches(unread([Item(name, pages / "one.xml") for name in "ab"]), cancel=cancel)
    assert [document.id for document in next(batches)] == ["a"]
    cancel.set()
    with pytest.raises(Cancelled):
        next(batches)


def test_a_run_of_one_input_and_a_run_of_the_folder_keep_each_other_out(cli, line_model, pages):
    from lmdecode.storage.locks import locked, locked_within

    with locked("out", folder=True):
        assert "another run" in cli("transcribe", "book/one.xml", "--model", line_model, "-o", "out/").err
    with locked_within(Path("out"), "one"):
        assert "another run" in cli("transcribe", "book", "--model", line_model, "-o", "out/").err


@pytest.mark.parametrize("change", ["image", "sample", "reference"])
def test_resume_sees_any_change_of_an_input(cli, line_model, pages, change):
    large = Image.open("book/one.png").crop((0, 0, 400, 70)).resize((4000, 700))
    large.save("line.bmp")
    Path("list.tsv").write_text("path\ttext\nbook/one.xml\t\nline.bmp\ta\n")
    command = "transcribe", "list.tsv", "--model", line_model, "-o", "out.tsv", "--resume"
    assert cli(*command).status == 0
    if change == "image":
        shutil.copy("book/part/two.png", "book/one.png")
    elif change == "sample":
        large.putpixel((0, 690), 0)
        large.save("line.bmp")
    else:
        Path("list.tsv").write_text("path\ttext\nbook/one.xml\t\nline.bmp\tb\n")
    assert "has changed since" in cli(*command).err
