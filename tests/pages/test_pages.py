import pickle
import re

import numpy as np
import pytest
from lxml import etree
from PIL import Image, ImageDraw

from lmdecode import InputError
from lmdecode.pages import page as pages
from lmdecode.pages.page import read_page
from lmdecode.pages.xml.filling import Reading, Word, filled_xml

ALTO = """<?xml version="1.0" encoding="UTF-8"?>
<!-- kept -->
<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">
  <Description><sourceImageInformation><fileName>scan.png</fileName></sourceImageInformation></Description>
  <Layout><Page WIDTH="400" HEIGHT="200"><PrintSpace><TextBlock ID="b">
    <TextLine ID="one" TAGREFS="t"><Shape><Polygon POINTS="20 20 380 20 380 60 20 60"/></Shape>
      <String CONTENT="old"/><SP/><String CONTENT="wor"/><HYP CONTENT="-"/></TextLine>
    <TextLine ID="two" HPOS="20" VPOS="100" WIDTH="360" HEIGHT="40"><String CONTENT=""/></TextLine>
  </TextBlock></PrintSpace></Page></Layout>
</alto>"""
PAGE = """<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
  <Page imageFilename="C:\\scans\\scan.png" imageWidth="400" imageHeight="200">
    <ReadingOrder><OrderedGroup id="g">
      <RegionRefIndexed index="10" regionRef="low"/><RegionRefIndexed index="2" regionRef="high"/>
    </OrderedGroup></ReadingOrder>
    <TextRegion id="low">
      <TextLine id="two"><Coords points="20,100 380,100 380,140 20,140"/></TextLine></TextRegion>
    <TextRegion id="high"><TextLine id="one"><Coords points="20,20 380,20 380,60 20,60"/>
      <TextEquiv><Unicode>old wor-</Unicode></TextEquiv><TextStyle bold="true"/></TextLine>
      <TextEquiv><Unicode>old wor-</Unicode></TextEquiv></TextRegion>
  </Page>
</PcGts>"""


def saved(folder, xml, scale=1):
    image = Image.new("L", (400 * scale, 200 * scale), 230)
    ImageDraw.Draw(image).rectangle([edge * scale for edge in (100, 30, 150, 50)], fill=0)
    image.save(folder / "scan.png")
    (folder / "page.xml").write_text(xml)
    return folder / "page.xml"


def ink_columns(image):
    columns = np.flatnonzero((np.asarray(image) < 100).any(axis=0))
    return columns[0], columns[-1] + 1


@pytest.mark.parametrize("scale", [1, 2])
@pytest.mark.parametrize("xml", [ALTO, PAGE], ids=["alto", "page"])
def test_lines_are_cut_in_reading_order_and_found_again(tmp_path, xml, scale):
    page = read_page(saved(tmp_path, xml, scale))
    assert [(line.id, line.text) for line in page.lines] == [("one", "old wor-"), ("two", None)]
    first, second = page.cut_lines()
    assert (first.size, second.getextrema()) == ((360 * scale, 40 * scale), (230, 230))
    assert page.box(page.cuts[0], *ink_columns(first)) == pytest.approx((100, 20, 150, 60), abs=1)


def test_a_slanted_line_is_levelled_and_masked(tmp_path):
    slanted = '"60,0 300,120 280,160 40,40"/><Baseline points="45,30 285,150"'
    page = read_page(saved(tmp_path, PAGE.replace('"20,20 380,20 380,60 20,60"', slanted)))
    line = next(page.cut_lines())
    assert line.size == pytest.approx((269, 45), abs=2)
    left, top, right, bottom = page.box(page.cuts[0], *ink_columns(line))
    assert 70 < left <= 100 and 150 <= right < 170 and top < 30 and 50 < bottom < 100


@pytest.mark.parametrize("xml", [ALTO, PAGE], ids=["alto", "page"])
def test_text_is_written_back_as_text(tmp_path, xml):
    page = read_page(saved(tmp_path, xml))
    words = [Word('<a>&"\x01', (20, 20, 90, 60), 0.5), Word("é", (100, 20, 150, 60), 1.0)]
    filled = filled_xml(page, [Reading('<a>&"\x01 é', words), Reading("", [])])
    (tmp_path / "new.xml").write_text(filled)
    assert [line.text for line in read_page(tmp_path / "new.xml").lines] == ['<a>&" é', None]
    assert "old" not in filled.replace("bold", "")
    if xml is ALTO:
        assert 'CONTENT="é" HPOS="100" VPOS="20" WIDTH="50" HEIGHT="40" WC="1.0000"' in filled
        assert "<!-- kept -->" in filled
    else:
        order = [
            etree.QName(child).localname
            for child in etree.fromstring(filled.encode()).find(".//*[@id='one']")
        ]
        assert order == ["Coords", "Word", "Word", "TextEquiv", "TextStyle"]
        assert '<Coords points="100,20 150,20 150,60 100,60"/>' in filled


def test_all_but_the_text_of_real_pages_is_preserved(data):
    def skeleton(root):
        etree.strip_elements(root, "{*}String", "{*}SP", "{*}HYP", "{*}Word", "{*}TextEquiv")
        etree.strip_elements(root, "{*}Processing")
        etree.strip_attributes(root, "custom")
        return [(node.tag, dict(node.attrib), (node.text or "").strip()) for node in root.iter()]

    paths = sorted((data / "pages").rglob("*.xml"))
    assert len(paths) == 5
    for path in paths:
        page = read_page(path)
        filled = filled_xml(page, [Reading("a", [Word("a", (0, 0, 1, 1), 0.5)])] * len(page.lines))
        assert skeleton(etree.fromstring(filled.encode())) == skeleton(etree.parse(path).getroot())


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (ALTO[:300], "not well-formed"),
        ("<mets/>", "neither ALTO nor PAGE"),
        ("<alto>" + "<a>" * 300 + "</a>" * 300 + "</alto>", "depth"),
        ('<!DOCTYPE alto [<!ENTITY e SYSTEM "scan.png">]><alto><Page>&e;</Page></alto>', "never resolved"),
        ('<!DOCTYPE alto [<!ENTITY e "text">]><alto><Page ID="&e;"/></alto>', "never resolved"),
        ("<alto><Page>" + "<TextLine/>" * 10_001 + "</Page></alto>", "over the limit of 10,000"),
        (ALTO.replace("380 60 20 60", "380 60 20"), "line one has faulty coordinates"),
        (ALTO.replace("scan.png", "other.png"), "cannot find its image"),
        (ALTO.replace('WIDTH="400" HEIGHT="200"', 'WIDTH="200" HEIGHT="400"'), "turned or cropped"),
    ],
    ids=range(9),
)
def test_faults_and_limits_name_the_file(tmp_path, xml, message):
    with pytest.raises(InputError, match=f"page.xml: .*{message}"):
        list(read_page(saved(tmp_path, xml)).cut_lines())


def test_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="over the limit"):
        read_page(saved(tmp_path, ALTO))


@pytest.mark.parametrize("xml", [ALTO, PAGE], ids=["alto", "page"])
def test_a_page_is_pickled_and_filled_without_being_changed(tmp_path, xml):
    page = pickle.loads(pickle.dumps(read_page(saved(tmp_path, xml))))
    assert page.box(page.cuts[0], 80, 130) == pytest.approx((100, 20, 150, 60))
    assert "wor" not in filled_xml(page, [Reading("new", [Word("new", (0, 0, 1, 1), None)]), None])
    assert "wor" in filled_xml(page, [None, None])


def page_of(regions):
    return f"<PcGts><Page>{regions}</Page></PcGts>"


def alto_of(*blocks):
    """Each block is its id, and that of the next. It holds one line, named like it."""
    links = [(block[0], f'IDNEXT="{block[1].upper()}"' if block[1:] else "") for block in blocks]
    return "".join(
        f'<TextBlock ID="{key.upper()}" {link}><TextLine ID="{key}"/></TextBlock>' for key, link in links
    )


def transkribus(index):
    return f'custom="structure {{type:x;}} readingOrder {{index:{index};}}"'


ORDERS = {
    "index": page_of(
        '<TextRegion><TextLine id="c"/><TextLine id="b" index="10"/><TextLine id="a" index="2"/></TextRegion>'
        '<TextRegion><TextLine id="d" index="0"/></TextRegion>'
    ),
    "transkribus": page_of(
        f'<TextRegion {transkribus(1)}><TextLine id="d" {transkribus(1)}/><TextLine id="c" {transkribus(0)}/>'
        f'</TextRegion><TextRegion {transkribus(0)}><TextLine id="a"/><TextLine id="b"/></TextRegion>'
    ),
    "the page's order wins": page_of(
        '<ReadingOrder><OrderedGroup><RegionRef regionRef="r"/></OrderedGroup></ReadingOrder>'
        f'<TextRegion {transkribus(0)}><TextLine id="c"/><TextLine id="d"/></TextRegion>'
        f'<TextRegion id="r" {transkribus(1)}><TextLine id="b" index="1"/><TextLine id="a" index="0"/>'
        "</TextRegion>"
    ),
    "idnext": f"<alto><Page>{alto_of('c', 'ab', 'dz', 'bc')}</Page></alto>",
    "idnext in a circle": f"<alto><Page>{alto_of('ab', 'cd', 'bc', 'da')}</Page></alto>",
    "idnext between composed blocks": (
        f'<alto><Page><ComposedBlock ID="Y">{alto_of("c", "d")}</ComposedBlock>'
        f'<ComposedBlock ID="X" IDNEXT="Y">{alto_of("a", "b")}</ComposedBlock></Page></alto>'
    ),
}


@pytest.mark.parametrize("name", ORDERS)
def test_every_way_of_stating_the_order_is_followed(tmp_path, name):
    assert [line.id for line in read_page(saved(tmp_path, ORDERS[name])).lines] == list("abcd")


def test_tags_at_offsets_go_with_the_old_text(tmp_path):
    tags = "readingOrder {index:0;} person {offset:0; length:3;firstname:A;} structure {type:heading;}"
    page = read_page(saved(tmp_path, PAGE.replace('id="one"', f'id="one" custom="{tags}"')))
    rewritten = filled_xml(page, [Reading("new", [Word("new", (0, 0, 1, 1), None)]), None])
    assert 'custom="readingOrder {index:0;} structure {type:heading;} lmdecode {' in rewritten
    assert tags in filled_xml(page, [Reading("old wor-", []), None])
    assert tags.replace("offset:0", "offset:3") in filled_xml(page, [Reading("an old wor-"), None])


def test_a_rewritten_line_no_longer_claims_to_be_checked(tmp_path):
    page = read_page(saved(tmp_path, re.sub(r'( ID="\w+")', r'\1 CS="true"', ALTO)))
    assert re.findall(r'ID="(\w+)" CS', filled_xml(page, [Reading("new", []), None])) == ["two"]
