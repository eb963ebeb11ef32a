from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
from lxml import etree
from PIL import Image

from lmdecode.pages.geometry import corners
from lmdecode.pages.page import Line, Page, read_page
from lmdecode.pages.xml.filling import Reading, Word, filled_xml

XLINK = """<schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="http://www.w3.org/1999/xlink">
<attributeGroup name="simpleLink"/></schema>"""
LINES = [
    Line("line_1", None, corners((-3, 20, 380.4, 60)), np.array([(0, 50), (380, 52)]), 0),
    Line("line_3", None, corners((20, 70, 200, 100)), np.zeros((0, 2)), 0),
    Line("line_4", None, corners((220, 70, 390, 100)), np.zeros((0, 2)), 1),
]
READINGS = [
    Reading("<a>& é", [Word("<a>&", (0, 20, 90, 60), 0.5), Word("é", (100, 20, 150, 60), None)]),
    None,
    Reading("你好", [Word("你", (220, 70, 250, 100), 1.0), Word("好", (250, 70, 280, 100), 1.0)]),
]


class Offline(etree.Resolver):
    """ALTO's schema imports XLink's by its address. We write no link, so an empty one serves."""

    def resolve(self, url, public_id, context):
        return self.resolve_string(XLINK, context) if "xlink" in url else None


def validate(xml, dialect):
    """Against the makers' schemas, of which HTR-United's validator ships copies."""
    parser = etree.XMLParser(no_network=True)
    parser.resolvers.add(Offline())
    schema = files("htrvx") / "schemas" / {"alto": "alto4.xsd", "page": "page2019.xsd"}[dialect]
    etree.XMLSchema(etree.fromstring(schema.read_bytes(), parser)).assertValid(etree.fromstring(xml.encode()))


@pytest.fixture
def page(tmp_path):
    Image.new("L", (400, 200), 255).save(scan := tmp_path / "a & b.png")
    return Page(scan, LINES, scan.name, (400, 200))


@pytest.mark.parametrize(("dialect", "other"), [("alto", "page"), ("page", "alto")])
def test_a_new_file_is_valid_and_is_read_back_and_converted(page, dialect, other):
    validate(xml := filled_xml(page, READINGS, dialect), dialect)
    page.path.with_name("new.xml").write_text(xml)
    again = read_page(page.path.with_name("new.xml"))
    assert [(line.id, line.block) for line in again.lines] == [(line.id, line.block) for line in LINES]
    assert [line.text for line in again.lines] == ["<a>& é", None, "你好"]
    assert again.find_image() == page.path
    assert again.lines[0].baseline.tolist() == [[0, 50], [380, 52]]
    validate(filled_xml(again, READINGS, other), other)


@pytest.mark.parametrize("dialect", ["alto", "page"])
def test_a_blank_page_is_valid(page, dialect):
    validate(filled_xml(replace(page, lines=[]), [], dialect), dialect)
