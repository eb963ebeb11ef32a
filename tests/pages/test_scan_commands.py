import io
import json
from contextlib import suppress

import numpy as np
import pikepdf
import pypdfium2
import pytest
from PIL import Image

import lmdecode
from lmdecode import InputError, Recognizer
from lmdecode.pages.page import read_page
from lmdecode.storage.locks import locked
from lmdecode.transcription import network

LEFT, RIGHT = (
    ["the first of these", "lines is followed", "by two others"],
    ["and only then", "comes the column", "on the right"],
)


@pytest.fixture
def transcribe(cli, rec, det, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: cli(
        "transcribe", *arguments, "--model", rec, "--segmenter", det, "--threads", 1
    )


def book(path, printed, count):
    first, *others = (printed([f"page {number}"]) for number in range(1, count + 1))
    first.save(path, save_all=True, append_images=others)
    return path


def text_of(reader, source):
    return [line.text for line in reader.transcribe(source, greedy=True)]


@pytest.mark.parametrize("degrees", [0, 4, 90, 180, 270])
def test_columns_are_read_in_order_whichever_way_the_page_lies(reader, printed, degrees):
    page = printed(LEFT, RIGHT).rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    assert text_of(reader, page) == LEFT + RIGHT


def test_boxes_are_those_of_a_photograph_as_its_exif_turns_it(transcribe, printed):
    (exif := Image.Exif())[0x112] = 6
    printed(["hello world"]).rotate(90, expand=True).save("photo.jpg", exif=exif, quality=95)
    page = json.loads(transcribe("photo.jpg", "--format", "jsonl").out)
    assert (page["text"], page["size"]) == ("hello world", [260, 86])
    assert page["lines"][0]["box"] == pytest.approx([18, 25, 130, 50], abs=8)
    assert page["words"][1]["box"] == pytest.approx([72, 25, 130, 50], abs=8)


def test_images_in_memory(reader, printed):
    (page := printed(["hello"])).save(buffer := io.BytesIO(), "PNG")
    assert (
        text_of(reader, [np.asarray(page), buffer.getvalue(), io.BytesIO(buffer.getvalue())]) == ["hello"] * 3
    )


@pytest.mark.parametrize("name", ["book.pdf", "book.tif"])
def test_a_book_becomes_a_searchable_pdf(transcribe, printed, name):
    assert transcribe(book(name, printed, 2), "-o", "out.pdf").status == 0
    with pypdfium2.PdfDocument("out.pdf") as document:
        assert [page.get_textpage().get_text_bounded() for page in document] == ["page 1", "page 2"]


@pytest.mark.parametrize(("dialect", "root"), [("alto", "<alto"), ("page", "<PcGts")])
def test_new_xml_is_read_again_without_a_segmenter(transcribe, printed, rec, tmp_path, dialect, root):
    assert transcribe(book("book.pdf", printed, 2), "--format", dialect, "-o", "./").status == 0
    assert root in (second := tmp_path / "book/0002.xml").read_text()
    assert [line.text for line in read_page(second).lines] == ["page 2"]
    assert text_of(Recognizer.load(rec, threads=1), second) == ["page 2"]


def test_blank_locked_and_damaged_inputs_cost_the_others_nothing(transcribe, printed, tmp_path):
    (folder := tmp_path / "in").mkdir()
    with pikepdf.open(book(folder / "good.pdf", printed, 1)) as pdf:
        pdf.save(folder / "locked.pdf", encryption=pikepdf.Encryption(user="a", owner="b"))
    (folder / "cut.pdf").write_bytes((folder / "good.pdf").read_bytes()[:300])
    Image.new("L", (100, 140), 240).save(folder / "blank.png")
    outcome = transcribe("in", "--format", "text", "-o", "out/")
    assert outcome.status == 2
    assert (
        "locked.pdf: the PDF is encrypted" in outcome.err
        and "cut.pdf: not a PDF, or a damaged" in outcome.err
    )
    assert {path.name: path.read_text() for path in (tmp_path / "out").glob("[!.]*")} == {
        "blank.txt": "",
        "good.txt": "page 1\n",
    }


@pytest.mark.parametrize("output", ["out.pdf", "out.tsv"])
def test_a_book_resumes_at_the_page_where_it_stopped(reader, printed, tmp_path, monkeypatch, output):
    source, read, cut = book(tmp_path / "book.pdf", printed, 3), [], network.cut

    def stopping(item, cutting):
        read.append(item.page)
        if read == [1, 2, 3]:
            raise KeyboardInterrupt
        return cut(item, cutting)

    options = {"model": reader, "greedy": True, "batch_size": 1}
    lmdecode.transcribe(source, output=tmp_path / f"whole-{output}", **options)
    monkeypatch.setattr(network, "cut", stopping)
    with pytest.raises(KeyboardInterrupt):
        lmdecode.transcribe(source, output=tmp_path / output, **options)
    lmdecode.transcribe(source, output=tmp_path / output, resume=True, **options)
    assert read == [1, 2, 3, 3]
    assert (tmp_path / output).read_bytes() == (tmp_path / f"whole-{output}").read_bytes()


def test_saved_emissions_are_small_and_decode_to_the_same_text(transcribe, cli, printed, tmp_path):
    printed(LEFT).save("scan.png")
    assert transcribe("scan.png", "--emissions", "saved").out.splitlines() == LEFT
    assert json.loads(cli("decode", "saved", "--format", "jsonl").out)["text"].splitlines() == LEFT
    assert (tmp_path / "saved/shard-000000.npz").stat().st_size < 60_000


def test_an_emissions_folder_resumes_only_with_its_segmenter(transcribe, cli, rec, printed):
    printed(["hello"]).save("scan.png")
    arguments = "scan.png", "--emissions", "saved", "--resume", "-o"
    assert [transcribe(*arguments, name).status for name in ("a.tsv", "b.tsv")] == [0, 0]
    refusal = cli("transcribe", *arguments, "c.tsv", "--model", rec)
    assert "saved: was made with another --segmenter" in refusal.err


def test_the_text_of_a_whole_scan_is_shared_among_its_lines(reader, printed, tmp_path):
    printed(LEFT).save(tmp_path / "scan.png")
    (tmp_path / "list.tsv").write_text(
        "path\ttext\nscan.png\tThe first of those lines is followed by 2 others\n"
    )
    lines = lmdecode.read_utterances(tmp_path / "list.tsv", model=reader)
    assert [line.text for line in lines] == ["The first of those", "lines is followed", "by 2 others"]


def test_a_manifest_names_a_line_by_its_polygon(reader, printed, tmp_path):
    row = {"path": "book.pdf", "page": 2, "polygon": [[10, 20], [120, 20], [120, 56], [10, 56]]}
    book(tmp_path / "book.pdf", printed, 2)
    (tmp_path / "lines.jsonl").write_text(json.dumps(row))
    assert text_of(reader, tmp_path / "lines.jsonl") == ["page 2"]


def test_wrong_models_are_named(rec, det, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(b"not a model")
    cases = [
        (det, None, "a text detector; pass it as --segmenter"),
        (rec, rec, "not a PaddleOCR text detector"),
        (rec, "tesseract", "not a segmenter"),
        (rec, "models/det.onnx", "no such file"),
        ("models/rec.onnx", None, "no such file"),
        (tmp_path / "cut.onnx", None, "not an ONNX model"),
    ]
    for model, segmenter, message in cases:
        with pytest.raises(InputError, match=message):
            Recognizer.load(model, segmenter=segmenter)


def test_kraken_finds_lines_too(rec, printed):
    reader = Recognizer.load(rec, segmenter="kraken", threads=1)
    # Its network scales every page to a height of 1,800 pixels, so a narrow one is quick.
    (page := Image.new("RGB", (260, 1800), "white")).paste(printed(LEFT), (0, 200))
    assert text_of(reader, page) == LEFT


@pytest.mark.parametrize(("output", "killed"), [("out.txt", False), ("out.txt", True), ("out/", True)])
def test_the_pages_of_two_books_are_never_joined(reader, printed, tmp_path, monkeypatch, output, killed):
    monkeypatch.chdir(tmp_path)
    options, cut = {"model": reader, "greedy": True, "batch_size": 1, "format": "text"}, network.cut

    def stopping(item, cutting):
        if killed and item.page == 2:
            raise KeyboardInterrupt
        return cut(item, cutting)

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(network, "cut", stopping)
        lmdecode.transcribe(book("one.pdf", printed, 2), output=output, **options)
    other = book("one.pdf" if output == "out/" else "two.pdf", printed, 3)
    before = files()
    with pytest.raises(InputError, match="3 of 3 inputs failed"):
        lmdecode.transcribe(other, output=output, resume=True, **options)
    assert files() == before


def test_a_pdf_that_cannot_be_copied_costs_the_others_nothing(reader, printed, tmp_path, monkeypatch, caplog):
    sources, opened = [book(tmp_path / name, printed, 1) for name in ("bad.pdf", "good.pdf")], pikepdf.open

    def failing(path):
        if path == sources[0]:
            raise pikepdf.PdfError("no trailer")
        return opened(path)

    monkeypatch.setattr(pikepdf, "open", failing)
    with pytest.raises(InputError, match="1 of 2 inputs failed"):
        lmdecode.transcribe(sources, model=reader, greedy=True, format="pdf", output=tmp_path / "out")
    assert caplog.text.count("bad.pdf: too damaged") == 1
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["good.pdf"]


def test_a_page_and_an_image_cannot_share_an_id(transcribe, printed, tmp_path):
    (tmp_path / "in/book").mkdir(parents=True)
    book("in/book.pdf", printed, 1)
    printed(["other"]).save("in/book/0001.png")
    assert "book.pdf, page 1: has the id 'book/0001', as in/book/0001.png does" in transcribe("in").err


def test_runs_of_one_book_each_share_a_folder(transcribe, printed):
    book("book.pdf", printed, 2)
    with locked("out/book"):
        assert "another run is writing it" in transcribe("book.pdf", "-o", "out/").err
    with locked("out/other"):
        assert transcribe("book.pdf", "-o", "out/").status == 0
