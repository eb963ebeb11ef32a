import io
import json

import numpy as np
import pikepdf
import pypdfium2
import pytest
from PIL import Image

from lmdecode.collection.formats.layouts import searchable_pdf, text_layer
from lmdecode.pages.geometry import corners
from lmdecode.pages.page import Line, Page
from lmdecode.pages.scans import open_scan
from lmdecode.records import Document
from lmdecode.text.transcript import Span, Transcript
from tests.segments import segment

SCAN = Image.fromarray(np.random.default_rng(0).integers(100, 255, (20, 40), np.uint8)).resize((400, 200))


def layer(scan, words, number=None, joiner=" ", rtl=False):
    """One line at the top of the page, with 100 pixels to a word."""
    size = open_scan(scan, number).size
    line = Line("one", None, corners((20, 20, 20 + 100 * len(words), 50)), np.zeros((0, 2)))
    places = range(len(words))[:: -1 if rtl else 1]
    spans = [Span(word, 10 * place + 1, 10 * place + 9) for word, place in zip(words, places, strict=True)]
    line_read = segment("one", Transcript(joiner.join(words), words=spans), "pixels", 10)
    return text_layer(Document("scan", [line_read], page=Page(scan, [line], "", size, None, number, size)))


def written(scan, *layers):
    searchable_pdf(scan, layers, target := scan.with_name(f"{scan.stem}+.pdf"))
    return target


def texts(path):
    with pypdfium2.PdfDocument(path) as document:
        return [page.get_textpage().get_text_bounded() for page in document]


def place(path, word):
    """Where a reader finds the word's first letter, in the pixels of the page as it is shown."""
    with pypdfium2.PdfDocument(path) as document:
        text = (page := document[0]).get_textpage()
        left, bottom, right, top = text.get_charbox(text.search(word).get_next()[0])
        size = open_scan(path).size
        return pypdfium2.PdfPosConv(page, (0, 0, *size, 0)).to_bitmap((left + right) / 2, (bottom + top) / 2)


@pytest.mark.parametrize(
    ("words", "options"),
    [
        (["déjà", "(a\\b)", "<œuf>"], {}),
        (["Привет", "κόσμε", "नमस्ते"], {}),
        (["你好", "𠮷野家"], {"joiner": ""}),
        (["שלום", "עולם"], {"rtl": True}),
        (["בָרָא", "(עם)", "גר,"], {"rtl": True}),
    ],
    ids=["latin", "others", "unspaced", "rtl", "marks and brackets"],
)
def test_text_in_any_script_is_found_and_the_jpeg_is_untouched(tmp_path, words, options):
    SCAN.save(scan := tmp_path / "scan.jpg")
    result = written(scan, layer(scan, words, **options))
    assert texts(result) == [options.get("joiner", " ").join(words)]
    with pikepdf.open(result) as pdf:
        assert pdf.pages[0].Resources.XObject.image.read_raw_bytes() == scan.read_bytes()
        assert not pdf.check_pdf_syntax()


def test_a_number_far_out_in_the_margin_does_not_break_the_lines(tmp_path):
    SCAN.resize((1000, 200)).save(scan := tmp_path / "scan.jpg")
    number, runs = json.loads(layer(scan, ["one", "a", "three"]))
    runs = [[text, [x, y + row / 8], *sides] for row in range(6) for text, (x, y), *sides in runs]
    runs.append(["96", [0.9, 0.2], [0.05, 0], [0, -0.1]])
    with pypdfium2.PdfDocument(written(scan, json.dumps([number, runs]))) as document:
        assert document[0].get_textpage().get_text_range().splitlines() == ["one a three"] * 6 + ["96"]


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_words_lie_invisibly_on_a_turned_and_cropped_page(tmp_path, turn):
    SCAN.resize((400, 400)).save(buffer := io.BytesIO(), "PDF")
    with pikepdf.open(buffer) as pdf:
        pdf.pages[0].Rotate, pdf.pages[0].CropBox = turn, [30, 10, 390, 300]
        pdf.save(scan := tmp_path / "scan.pdf")
    result = written(scan, layer(scan, ["first", "second"], 1))
    assert np.array_equal(open_scan(result), open_scan(scan))
    assert place(result, "second") == pytest.approx((130, 35), abs=4)


def test_a_second_run_replaces_the_text_of_the_first(tmp_path):
    SCAN.save(scan := tmp_path / "scan.png")
    once = written(scan, layer(scan, ["old", "words"]))
    assert texts(written(once, layer(once, ["new"], 1))) == ["new"]


def test_a_pdf_that_only_restricts_editing_is_read_and_stays_so(tmp_path):
    SCAN.save(buffer := io.BytesIO(), "PDF")
    with pikepdf.open(buffer) as pdf:
        pdf.save(scan := tmp_path / "scan.pdf", encryption=pikepdf.Encryption(user="", owner="secret"))
    result = written(scan, layer(scan, ["word"], 1))
    assert texts(result) == ["word"]
    with pikepdf.open(result) as pdf:
        assert pdf.is_encrypted


@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
def test_each_page_of_a_tiff_gets_its_own_text(tmp_path, mode):
    first, *others = (SCAN.convert(mode) for _ in range(7))
    first.save(scan := tmp_path / "scan.tif", save_all=True, append_images=others, dpi=(200, 200))
    result = written(scan, *(layer(scan, [f"page{number}"], number) for number in range(1, 8)))
    assert texts(result) == [f"page{number}" for number in range(1, 8)]
    with pikepdf.open(result) as pdf:
        assert pdf.pages[6].mediabox == [0, 0, 144, 72]


def test_a_long_tiff_keeps_the_order_and_turn_of_its_pages(tmp_path):
    first, *others = (Image.new("L", (10, 10 + number), 255) for number in range(210))
    first.save(scan := tmp_path / "scan.tif", save_all=True, append_images=others, tiffinfo={0x112: 6})
    result = written(scan, *(f"[{number}, []]" for number in range(1, 211)))
    with pikepdf.open(result) as pdf:
        assert [page.Resources.XObject.image.Width for page in pdf.pages] == list(range(10, 220))
