"""ALTO and PAGE files that are turned, measured in lengths, written on regions, or cover part of a book."""

import json

import numpy as np
import pytest
from PIL import Image

from lmdecode.datasets.finding import find_inputs
from lmdecode.datasets.transcripts import transcripts_in
from lmdecode.pages.page import read_page
from lmdecode.pages.xml.filling import Reading, Word, filled_xml
from lmdecode.pages.xml.parsing import line_words, parse_page

SQUARE = '<Coords points="0,0 100,0 100,100 0,100"/>'
BOX = 'HPOS="0" VPOS="0" WIDTH="100" HEIGHT="100"'


def page_xml(content, attributes=""):
    return f'<PcGts><Page imageFilename="scan.png" {attributes}>{content}</Page></PcGts>'


def alto_xml(block="", image="scan.png", unit="pixel", side=100):
    return (
        f"<alto><Description><MeasurementUnit>{unit}</MeasurementUnit><sourceImageInformation>"
        f"<fileName>{image}</fileName></sourceImageInformation></Description><Layout>"
        f'<Page WIDTH="{side}" HEIGHT="{side}"><TextBlock {block}><TextLine ID="l" {BOX}/></TextBlock></Page>'
        "</Layout></alto>"
    )


def region(text, inside="", attributes=""):
    return f"<TextRegion {attributes}>{inside}<TextEquiv><Unicode>{text}</Unicode></TextEquiv></TextRegion>"


def line(text="", baseline=""):
    return f"<TextLine>{SQUARE}{baseline}<TextEquiv><Unicode>{text}</Unicode></TextEquiv></TextLine>"


TURNED = {
    "region": lambda degrees: page_xml(region("", line(), f'orientation="{degrees}"')),
    "page": lambda degrees: page_xml(region("", line()), f'orientation="{degrees}"'),
    "reading": lambda degrees: page_xml(region("", line(), f'readingOrientation="{degrees}"')),
    "alto": lambda degrees: alto_xml(f'ROTATION="{degrees}"'),
}


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("kind", TURNED)
def test_a_line_is_cut_the_way_that_its_file_says_it_lies(tmp_path, kind, degrees):
    (upright := Image.new("L", (100, 100), 255)).paste(0, (10, 10, 40, 20))
    upright.rotate(degrees).save(tmp_path / "scan.png")
    (tmp_path / "scan.xml").write_text(TURNED[kind](degrees))
    [cut] = read_page(tmp_path / "scan.xml").cut_lines()
    assert np.argwhere(np.asarray(cut) < 100).mean(axis=0) == pytest.approx((15, 25), abs=1.5)


@pytest.mark.parametrize("points", ["80,0 80,100", "80,100 80,0"])
def test_a_baseline_is_kept_and_runs_the_way_of_its_region(points):
    xml = page_xml(region("", line(baseline=f'<Baseline points="{points}"/>'), 'orientation="90"'))
    assert parse_page(xml.encode(), "scan.xml").lines[0].baseline.tolist() == [[80, 100], [80, 0]]


def test_alto_in_lengths_becomes_page_in_pixels(tmp_path):
    Image.new("L", (600, 600), 255).save(tmp_path / "scan.png")
    (tmp_path / "scan.xml").write_text(alto_xml(unit="mm10", side=200))
    readings = [Reading("word", [Word("word", (10, 20, 30, 40), None)])]
    written = parse_page(filled_xml(read_page(tmp_path / "scan.xml"), readings, "page").encode(), "new.xml")
    assert (written.size, written.lines[0].polygon.max()) == ((600, 600), 300)
    assert line_words(written.lines[0].element) == [("word", (30, 60, 90, 120), None)]


ORDER = (
    '<ReadingOrder><OrderedGroup><RegionRefIndexed index="0" regionRef="first"/></OrderedGroup>'
    "</ReadingOrder>"
)
ON_REGIONS = {
    "no lines": region("one two\nthree") + region("four"),
    "empty lines": region("one two\nthree", line() + line()) + region("four", line()),
    "some lines": region("old", line("one two") + line("three")) + region("four"),
    "nested": region("one two three four", region("one two\nthree") + region("four")),
    "ordered": ORDER + region("four") + region("one two\nthree", attributes='id="first"'),
}


@pytest.mark.parametrize("kind", ON_REGIONS)
def test_text_on_regions_is_ground_truth(cli, tmp_path, kind):
    (truth := tmp_path / "scan.xml").write_text(page_xml(ON_REGIONS[kind]))
    (found := tmp_path / "found.tsv").write_text("id\ttext\nscan#line_1\tone\nscan#line_2\ttwo three for\n")
    assert json.loads(cli("score", truth, found, "--json").out)["wer"] == pytest.approx(0.25)
    assert transcripts_in(truth) == ["one two", "three", "four"]


@pytest.mark.parametrize("book", ["book.pdf", "book.tif"])
@pytest.mark.parametrize("described", [[2], [1, 3], [1, 2, 3]])
def test_xml_stands_for_its_own_page_of_a_book(tmp_path, book, described):
    sheet = Image.new("L", (100, 100), 255)
    sheet.save(tmp_path / book, save_all=True, append_images=[sheet, sheet])
    (tmp_path / "book").mkdir()
    for number in described:
        (tmp_path / f"book/000{number}.xml").write_text(alto_xml(image=f"{book}#page={number}"))
    items = find_inputs([tmp_path], {".xml", ".pdf", ".tif"})
    assert [item.id for item in items] == ["book/0001", "book/0002", "book/0003"]
    assert [item.page for item in items] == [None if number in described else number for number in (1, 2, 3)]
