import json
import random
import re

import numpy as np
import pytest

from lmdecode import InputError
from lmdecode.lm.corpus import read_text
from lmdecode.pages.geometry import corners
from lmdecode.pages.page import Line, Page, read_page
from lmdecode.pages.xml.filling import Reading, Word, filled_xml
from lmdecode.pages.xml.parsing import line_words, parse_page
from lmdecode.text.known import KnownText, Status
from lmdecode.text.scripts import words_of
from tests.pages.test_new_xml import validate

MACHINE, REFERENCE, EDITED, ACCEPTED = Status
DIALECTS = pytest.mark.parametrize("dialect", ["alto", "page"])


def reading(text):
    return Reading(
        text, [Word(word, (50 * at, 0, 50 * at + 40, 20), 0.5) for at, word in enumerate(text.split())]
    )


@pytest.fixture
def saved(tmp_path):
    def save(xml, name="p.xml"):
        (tmp_path / name).write_bytes(xml.encode())
        return read_page(tmp_path / name)

    return save


def own_xml(tmp_path, dialect, *texts):
    lines = [
        Line(f"line_{at}", None, corners((0, 30 * at, 400, 30 * at + 20)), np.zeros((0, 2)))
        for at in range(len(texts))
    ]
    return filled_xml(Page(tmp_path / "p.png", lines, "p.png", (400, 200)), [*map(reading, texts)], dialect)


def statuses(page):
    return [line.status for line in page.lines]


def alto(inner, head="", page="p"):
    return (
        f"<alto><Description>{head}</Description>"
        f'<Layout><Page ID="{page}"><TextLine ID="l">{inner}</TextLine></Page></Layout></alto>'
    )


def page_xml(inner, head=""):
    return f'<PcGts><Metadata>{head}</Metadata><Page><TextLine id="l">{inner}</TextLine></Page></PcGts>'


def equiv(text, attributes=""):
    return f"<TextEquiv {attributes}><Unicode>{text}</Unicode></TextEquiv>"


PYLAIA = "<Creator>prov=READ-COOP:name=PyLaia@TranskribusPlatform</Creator>"


@pytest.mark.parametrize(
    ("xml", "status"),
    [
        (alto('<String CONTENT="a b"/>'), REFERENCE),
        (alto('<String CONTENT="a" WC="1.0"/>'), REFERENCE),
        (alto('<String CONTENT="a"/>', "<softwareName>Transkribus</softwareName>"), REFERENCE),
        (alto('<String CONTENT="a b" WC="0.9"/>', page="eSc_dummypage_"), REFERENCE),
        (alto('<String CONTENT="a" WC="0.9"/>'), MACHINE),
        (alto('<String CONTENT="a"/>', "<softwareName>tesseract 5.3.0</softwareName>"), MACHINE),
        (alto('<String CONTENT="a"/>', "<softwareName>lmdecode</softwareName>"), MACHINE),
        (alto('<String ID="l_w1" CONTENT="a"/>'), MACHINE),
        (alto('<String ID="l_w1" CONTENT="a" WC="1.0000"/><String ID="l_w2" CONTENT="b" WC=".5"/>'), EDITED),
        (alto('<String ID="l_w1" CONTENT="a" WC="1.0000"/>'), ACCEPTED),
        (alto('<String CONTENT="a" WC="0.3" CS="true"/><String CONTENT="b" WC="0.5"/>'), EDITED),
        (alto('<String CONTENT="a" WC="0.3"/>').replace('ID="p"', 'CS="true"'), ACCEPTED),
        (page_xml(equiv("a")), REFERENCE),
        (page_xml(equiv("a", 'conf="0.8"')), MACHINE),
        (page_xml(equiv("a"), "<Creator>lmdecode</Creator>"), MACHINE),
        (page_xml(equiv("a"), PYLAIA), MACHINE),
        (page_xml(equiv("a"), PYLAIA + '<TranskribusMetadata status="GT"/>'), REFERENCE),
        (page_xml(equiv("o", 'index="1" conf="0.8"') + equiv("a", 'index="0"'), PYLAIA), REFERENCE),
    ],
    ids=range(18),
)
def test_what_a_file_says_of_its_text(saved, xml, status):
    assert statuses(saved(xml)) == [status]


def test_real_ground_truth_stays_so_until_a_machine_fills_a_line(data, saved):
    paths = [path for name in ("pages", "collections", "languages") for path in (data / name).rglob("*.xml")]
    assert {status for path in paths for status in statuses(read_page(path))} == {REFERENCE}
    for path in (data / "pages").rglob("*.xml"):
        page = read_page(path)
        others = [None] * (len(page.lines) - 1)
        assert statuses(saved(filled_xml(page, [reading("a b"), *others]))) == [MACHINE] + [REFERENCE] * len(
            others
        )
        assert filled_xml(page, [None, *others]).encode() == path.read_bytes()


@DIALECTS
def test_marks_are_valid_and_survive_conversion(tmp_path, saved, dialect):
    page = saved(own_xml(tmp_path, dialect, "a b", "c d", "e f", "g h"))
    assert statuses(page) == [MACHINE] * 4
    readings = [Reading("c x", (), EDITED, (1,)), Reading("e f", (), ACCEPTED), Reading("", (), ACCEPTED)]
    validate(xml := filled_xml(page, [None, *readings]), dialect)
    wanted = [KnownText("a b", MACHINE), *(KnownText(r.text, r.status, r.confirmed) for r in readings)]
    assert [line.known for line in saved(xml).lines] == wanted
    other = "page" if dialect == "alto" else "alto"
    validate(converted := filled_xml(saved(xml), [None] * 4, other), other)
    assert [line.known for line in saved(converted).lines] == wanted


@DIALECTS
def test_a_line_that_is_changed_in_another_editor_is_a_persons(tmp_path, saved, dialect):
    xml = own_xml(tmp_path, dialect, "dear mather", "i am well")
    assert statuses(saved(xml.replace("mather", "mother"))) == [ACCEPTED, MACHINE]
    read_again = xml.replace("mather", "matter").replace("line_0_w", "word")
    assert statuses(saved(read_again)) == [MACHINE, MACHINE]


RICH = """<?xml version='1.0' encoding='utf-8'?>\r
<alto xmlns="http://www.loc.gov/standards/alto/ns-v3#"><Layout><Page><TextBlock CS='false'>\r
  <TextLine ID='a'>\r
    <String ID='s1' CONTENT='l&#x27;ami' STYLE='bold'><ALTERNATIVE>lami</ALTERNATIVE></String><SP  />\r
    <String ID='s2' CONTENT='ob'><Glyph CONTENT='o' GC='.9'/><Glyph CONTENT='b' GC='.2'/></String><SP></SP>\r
    <String ID='s3' CONTENT='yestor' SUBS_TYPE='HypPart1' SUBS_CONTENT='yestorday'/><HYP CONTENT='-'/>\r
  </TextLine>\r
  <TextLine ID='b'><String CONTENT='day' SUBS_TYPE='HypPart2' SUBS_CONTENT='yestorday'/></TextLine>\r
</TextBlock></Page></Layout></alto>"""


def test_a_patch_changes_no_byte_outside_the_words_that_differ(saved):
    patched = filled_xml(saved(RICH), [Reading("l'ami of yester-", (), ACCEPTED), None])
    changed = re.findall(r'<\w+ [^>]*"[^>]*>', patched)[1:]
    assert changed == [
        '<TextLine ID="a" CS="true">',
        '<String ID="s2" CONTENT="of">',
        '<Glyph CONTENT="f"/>',
        '<String ID="s3" CONTENT="yester" SUBS_TYPE="HypPart1" SUBS_CONTENT="yesterday"/>',
        '<String CONTENT="day" SUBS_TYPE="HypPart2" SUBS_CONTENT="yesterday"/>',
    ]
    pieces = [re.split("(<[^>]*>)", xml) for xml in (RICH, patched)]
    assert [new for old, new in zip(*pieces, strict=True) if old != new] == changed


@DIALECTS
def test_any_patch_reads_back_and_spares_the_other_words(tmp_path, saved, dialect):
    rng = random.Random(0)
    vocabulary = ["a", "bb", "c,", "-", "<&>", "小", "猫睡", "d-", "של"]
    start = RICH if dialect == "alto" else own_xml(tmp_path, dialect, "a bb c,", "d")
    for _ in range(30):
        page = saved(start)
        for _ in range(5):
            words = (page.lines[0].text or "").split()
            at = rng.randint(0, len(words))
            words[at : at + rng.randint(0, 2)] = rng.choices(vocabulary, k=rng.randint(0, 2))
            text = rng.choice([" ", " ", ""]).join(words)
            confirmed = tuple(at for at in range(len(words_of(text))) if rng.random() < 0.5)
            page = saved(filled_xml(page, [Reading(text, (), EDITED, confirmed), None]))
            assert page.lines[0].known == KnownText(text, EDITED, confirmed)
    page = saved(own_xml(tmp_path, dialect, "one two three four"))
    validate(xml := filled_xml(page, [Reading("oh one t wo three", (), ACCEPTED)]), dialect)
    words = line_words(parse_page(xml.encode(), "p").lines[0].element)
    assert [word[0] for word in words] == ["oh", "one", "t", "wo", "three"]
    assert (words[1], words[4]) == (("one", (0, 0, 40, 20), 0.5), ("three", (100, 0, 140, 20), 0.5))


def test_only_checked_lines_are_scored_against_or_learnt(tmp_path, saved, cli):
    from lmdecode.training.recognizer.corpus import list_entries

    machine = saved(own_xml(tmp_path, "alto", "a b", "c d"), "machine.xml")
    for use in (lambda path: list(read_text(path)), lambda path: list_entries([path])):
        with pytest.raises(InputError, match=r"machine\.xml: has only text that a machine read"):
            use(machine.path)
    assert "no ground truth" in cli("score", machine.path, machine.path).err
    (tmp_path / "checked").mkdir()
    page = saved(filled_xml(machine, [None, Reading("c x", (), ACCEPTED)]), "checked/machine.xml")
    assert json.loads(cli("score", page.path, machine.path, "--json").out)["wer"] == 0.5
    assert list(read_text(page.path.parent)) == ["c x"]
    assert [entry.text for entry in list_entries([page.path])] == ["", "c x"]
