"""Which words a PDF's page keeps, loses and gains."""

import numpy as np
import pikepdf
import pypdfium2
import pytest
from pikepdf import Dictionary, Name

from lmdecode import InputError
from lmdecode.pages.scans import open_scan
from tests.pages.pdf_making import SCAN, add_form, made, runs, scanned, searchable, typed, words

LINE, STAMP = (100, "harbour office opens"), (180, "Exhibit twelve filed")
OLD = 100, "barbonr offlce opcns"


def expected(*lines):
    return sorted(word for _, text in lines for word in text.split())


def drawn(path):
    with pypdfium2.PdfDocument(path) as document:
        return np.array(document[0].render(scale=2).to_pil())


@pytest.fixture
def after(tmp_path):
    """after(pdf, *lines) is what a search finds once those lines are read. The page must look as it did."""

    def found(pdf, *lines):
        pdf.save(scan := tmp_path / "scan.pdf")
        once = searchable(scan, (1, runs(*lines)))
        twice = searchable(once, (1, runs(*lines)))
        assert np.array_equal(drawn(twice), drawn(scan))
        assert words(twice) == words(once)
        return words(once)

    return found


@pytest.mark.parametrize("stamp", ["", typed(*STAMP)], ids=["plain", "stamped"])
@pytest.mark.parametrize(
    "content",
    [
        SCAN,
        SCAN + typed(*OLD, "3 Tr"),
        SCAN + typed(*OLD, "/Clear gs"),
        typed(*OLD) + SCAN,
        typed(*LINE, "1 g") + SCAN,
        SCAN + typed(*OLD, "3 Tr") + typed(30, "specks", "3 Tr"),
        SCAN + "q BT /F 12 Tf 3 Tr 20 112 Td 12 TL (barbonr) ' [( off) 5 (lce)] TJ () Tj ET Q ",
    ],
    ids=["none", "invisible", "clear", "under", "white", "stray", "operators"],
)
def test_earlier_ocr_is_replaced_and_a_stamp_is_found_once(after, content, stamp):
    lines = [STAMP, LINE] if stamp else [LINE]
    assert after(made(scanned(LINE), content + stamp), *lines) == expected(*lines)


def test_earlier_ocr_stays_where_writing_was_not_read(after):
    note = 40, "pencil note"
    pdf = made(scanned(LINE, note), SCAN + typed(*OLD, "3 Tr") + typed(*note, "3 Tr"))
    assert after(pdf, LINE) == expected(LINE, note)


def test_a_picture_on_a_typeset_page_gets_its_words(after):
    picture = "q 300 0 0 60 0 80 cm /Im Do Q "
    pdf = made(scanned(LINE).crop((0, 120, 600, 240)), typed(*STAMP) + picture)
    assert after(pdf, (180, "Exhlbit 12?? filed"), LINE) == expected(STAMP, LINE)


def test_a_line_that_is_half_typeset_gets_the_other_half(after):
    assert after(made(scanned((100, "harbour")), SCAN + "1 0 0 1 70 0 cm " + typed(100, "office")), LINE) == (
        expected(LINE)
    )


def test_a_stamp_across_writing_hides_none_of_it(after):
    pdf = made(scanned(LINE), typed(*OLD) + SCAN + typed(101, "VOID VOID"))
    assert after(pdf, LINE) == expected(LINE, (101, "VOID VOID"))


def test_text_that_shows_through_an_image_is_kept(after):
    pdf = made(scanned(), typed(*LINE) + SCAN)
    pdf.pages[0].Resources.XObject.Im.Mask = [255, 255]
    assert after(pdf, OLD) == expected(LINE)


def test_text_in_a_layer_that_is_turned_off_is_kept(after):
    pdf = made(scanned(LINE), SCAN + f"/OC /French BDC {typed(100, 'bureau')} EMC")
    layer = pdf.make_indirect(Dictionary(Type=Name.OCG, Name="French"))
    pdf.pages[0].Resources.Properties = Dictionary(French=layer)
    pdf.Root.OCProperties = Dictionary(OCGs=[layer], D=Dictionary(OFF=[layer]))
    assert after(pdf, LINE) == expected(LINE, (100, "bureau"))


def test_visible_text_does_not_move_when_hidden_text_led_up_to_it(after):
    pdf = made(
        scanned((100, "harbour")), SCAN + "BT /F 12 Tf 20 100 Td 3 Tr (barbonr      ) Tj 0 Tr (seen) Tj ET"
    )
    assert {"harbour", "seen"} <= set(after(pdf, (100, "harbour")))


def test_typeset_text_that_cannot_be_searched_gets_words(after):
    pdf = made(scanned(), typed(100, "harbour"))
    pdf.pages[0].Resources.Font.F.ToUnicode = pdf.make_stream(
        b"begincmap 1 begincodespacerange <00> <ff> endcodespacerange "
        b"1 beginbfrange <00> <ff> <e000> endbfrange endcmap"
    )
    assert "harbour" in after(pdf, (100, "harbour"))


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_hidden_text_is_found_on_a_turned_and_cropped_page(tmp_path, turn):
    pdf = made(scanned(LINE), typed(*OLD) + SCAN + typed(*STAMP))
    pdf.pages[0].Rotate, pdf.pages[0].CropBox = turn, [10, 50, 290, 195]
    pdf.save(scan := tmp_path / "scan.pdf")
    whole = runs(LINE)[0]._replace(text="new", corner=(0.05, 0.95), along=(0.9, 0), up=(0, -0.9))
    assert set(words(searchable(scan, (1, [whole])))) - {"new"} == set(expected(STAMP))


def test_pages_that_share_a_form_and_resources_are_changed_one_by_one(tmp_path):
    pdf = made(scanned(LINE), *["q 1 0 0 1 0 60 cm /Old Do Q " + SCAN] * 2)
    add_form(pdf, "/Old", typed(0, OLD[1]), Matrix=[1, 0, 0, 1, 0, 40])
    pdf.save(scan := tmp_path / "scan.pdf")
    once = searchable(scan, (1, runs(LINE)))
    assert [words(once, number) for number in (1, 2)] == [expected(LINE), expected(OLD)]
    twice = searchable(once, (2, runs((100, "quite other words"))))
    assert [words(twice, number) for number in (1, 2)] == [expected(LINE), ["other", "quite", "words"]]


def test_a_form_that_is_hidden_in_one_place_stays_in_the_other(after):
    pdf = made(scanned(LINE), "/Old Do " + SCAN + "1 0 0 1 0 80 cm /Old Do")
    add_form(pdf, "/Old", typed(*OLD))
    assert after(pdf, LINE) == expected(LINE, OLD)


@pytest.mark.parametrize(
    ("content", "box"),
    [
        ("q 300 0 0 200 0 0 cm q q /Im Do", None),
        ("Q 300 0 0 200 0 0 cm Q /Im Do", None),
        (SCAN, [0, 0, 0, 0]),
        (SCAN, [400, 300, -50, -50]),
    ],
    ids=["unclosed", "unopened", "empty box", "large box"],
)
def test_words_lie_in_place_on_a_faulty_page(tmp_path, content, box):
    pdf = made(scanned(LINE), content)
    if box:
        pdf.pages[0].CropBox = box
    pdf.save(scan := tmp_path / "scan.pdf")
    with pypdfium2.PdfDocument(searchable(scan, (1, runs(LINE)))) as document:
        assert document[0].get_textpage().get_text_bounded(90, 95, 145, 110).strip() == "office"


def test_a_page_that_shows_nothing_is_refused(tmp_path):
    pdf = made(scanned(), SCAN)
    pdf.pages[0].CropBox = [500, 500, 600, 600]
    pdf.save(scan := tmp_path / "scan.pdf")
    with pytest.raises(InputError, match=r"scan\.pdf: page 1 shows nothing"):
        open_scan(scan)


def test_the_resolution_counts_the_user_unit_and_the_finer_side_of_a_fax(tmp_path):
    pdf = made(scanned().resize((900, 300)), typed(*LINE), SCAN)
    pdf.pages[0].UserUnit = 2.4
    pdf.save(scan := tmp_path / "scan.pdf")
    assert [open_scan(scan, number).size for number in (1, 2)] == [(3000, 2000), (900, 600)]


def with_field(pdf, **entries):
    field = pdf.make_indirect(Dictionary(Type=Name.Annot, Subtype=Name.Widget, F=4, **entries))
    pdf.pages[0].Annots = [field]
    pdf.Root.AcroForm = Dictionary(Fields=[field], DR=Dictionary(Font=pdf.pages[0].Resources.Font))
    return field


@pytest.mark.parametrize("drawn", [True, False], ids=["with its appearance", "with only its value"])
def test_a_filled_field_is_read(reader, tmp_path, drawn):
    pdf = made(scanned((150, "Tenant")), SCAN)
    field = with_field(
        pdf, FT=Name.Tx, T="name", V="Martha Quill", Rect=[18, 90, 218, 110], DA="/F 12 Tf 0 g"
    )
    if drawn:
        look = add_form(pdf, "/Look", "BT /F 12 Tf 2 6 Td (Martha Quill) Tj ET")
        look.BBox, look.Resources = [0, 0, 200, 20], pdf.Root.AcroForm.DR
        field.AP = Dictionary(N=look)
    pdf.save(scan := tmp_path / "form.pdf")
    [page] = reader.results(scan, reader.decoder(None))
    assert page.text.splitlines() == ["Tenant", "Martha Quill"]


@pytest.mark.parametrize("content", [SCAN, typed(*LINE)], ids=["scanned", "typeset"])
def test_a_signature_is_kept_whole_or_named(tmp_path, caplog, content):
    pdf = made(scanned(LINE), content)
    with_field(pdf, FT=Name.Sig, T="approval", Rect=[0] * 4, V=Dictionary(Type=Name.Sig, Name="Registry"))
    pdf.save(scan := tmp_path / "scan.pdf", object_stream_mode=pikepdf.ObjectStreamMode.generate)
    kept = searchable(scan, (1, runs(LINE))).read_bytes() == scan.read_bytes()
    assert kept == (content != SCAN)
    assert ("signature 'approval' of 'Registry' is not valid" in caplog.text) != kept
