import json
import re
import shutil
from itertools import product

import numpy as np
import pytest

from lmdecode import Decoder, InputError, correct, decode, explain
from lmdecode.pages.page import read_page
from lmdecode.pages.xml.parsing import line_words, parse_page
from lmdecode.text.known import KnownText, Status
from tests.decoding.toys import LABELS, frames

ALTO = """<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#"><Layout><Page WIDTH="400" HEIGHT="200">
<TextLine ID="one" HPOS="0" VPOS="0" WIDTH="400" HEIGHT="40">
  <String CONTENT="le" HPOS="0" VPOS="0" WIDTH="50" HEIGHT="40" WC="0.9"/><SP/>
  <String CONTENT="petitchat" HPOS="100" VPOS="0" WIDTH="180" HEIGHT="40" WC="0.2"/><SP/>
  <String CONTENT="dart" HPOS="300" VPOS="0" WIDTH="100" HEIGHT="40" WC="0.4"/>
</TextLine>
<TextLine ID="two" HPOS="0" VPOS="100" WIDTH="400" HEIGHT="40">
  <String CONTENT="sur la table" HPOS="0" VPOS="100" WIDTH="400" HEIGHT="40" STYLE="bold"/>
</TextLine>
</Page></Layout></alto>"""
PAGE = """<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
<Page imageFilename="p.png" imageWidth="400" imageHeight="200"><TextRegion id="r">
<TextLine id="one"><Coords points="0,0 400,0 400,40 0,40"/>
<TextEquiv><Unicode>le petitchat dart</Unicode></TextEquiv></TextLine>
<TextEquiv><Unicode>le petitchat dart</Unicode></TextEquiv></TextRegion></Page></PcGts>"""
SRT = """1
00:00:01,000 --> 00:00:03,000
the night drew
<i>his sword</i>

2
00:00:03,000 --> 00:00:06,000
and road on so the

3
00:00:06,000 --> 00:00:07,000
night fell

"""
LINE = {"line": "one", "read": "le petitchat dart"}
FIRST = {"read": "the night drew his sword and road on", "offset": 0.8, "duration": 4}
SECOND = {"id": "p#2", "read": "so the night fell", "offset": 4.8, "duration": 3}


@pytest.fixture
def saved(tmp_path):
    """saved(row, ...) writes a file of corrections."""

    def write(*rows):
        common = {
            "format": "lmdecode-corrections",
            "version": 1,
            "id": "p#1",
            "document": "p",
            "accepted": True,
        }
        (tmp_path / "corrections.jsonl").write_text("".join(json.dumps(common | row) + "\n" for row in rows))
        return tmp_path / "corrections.jsonl"

    return write


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")
    return path


def texts(path):
    return [line.text for line in read_page(path).lines]


def test_words_keep_or_share_their_boxes(saved, tmp_path, cli):
    path = put(tmp_path / "p.xml", ALTO)
    row = LINE | {"text": "le petit chat dart", "accepted": False, "path": str(path)}
    assert cli("correct", saved(row)).out == f"{path}\n"
    assert line_words(parse_page(path.read_bytes(), path).lines[0].element) == [
        ("le", (0, 0, 50, 40), 0.9),
        ("petit", (100, 0, 200, 40), 1),
        ("chat", (200, 0, 280, 40), 1),
        ("dart", (300, 0, 400, 40), 0.4),
    ]
    assert 'STYLE="bold"' in path.read_text()
    correct(saved(row | {"text": "oh le dort"}))
    assert texts(path) == ["oh le dort", "sur la table"]
    assert (tmp_path / "p.xml.orig").read_text() == ALTO


@pytest.mark.parametrize("content", [ALTO, PAGE])
@pytest.mark.parametrize("text", ['<b a="1">&amp; ]]>', "", "שלום עולם זה כאן", "小猫睡了"])
def test_any_text_comes_back_from_the_page(saved, tmp_path, content, text):
    path = put(tmp_path / "p.xml", content)
    correct(saved(LINE | {"text": text}), path)
    assert (texts(path)[0] or "") == text and "petitchat" not in path.read_text("utf-8")


def test_a_line_that_was_not_accepted_changes_only_the_corrected_words(saved, tmp_path):
    path = put(tmp_path / "p.xml", ALTO)
    row = {"line": "two", "read": "sun lo table", "text": "sun lo grande table", "accepted": False}
    assert correct(saved(row), path) == [path]
    assert texts(path)[1] == "sur la grande table"
    assert correct(saved(row), path) == []


def test_score_takes_an_accepted_line_of_a_page_as_the_reference(saved, tmp_path, cli):
    path = put(tmp_path / "p.xml", ALTO)
    file = saved(LINE | {"id": "p#one", "text": "le petitchat dort", "accepted": True, "path": str(path)})
    assert json.loads(cli("score", file, path, "--json").out)["wer"] == pytest.approx(1 / 3)


def test_a_detected_line_is_found_by_its_place(saved, tmp_path):
    path = put(tmp_path / "out" / "book" / "0002.xml", ALTO)
    other = put(tmp_path / "out" / "book" / "0001.xml", ALTO)
    place = {"document": "book/0002", "path": "/scans/book.pdf", "polygon": [[5, 98], [390, 98], [390, 143]]}
    correct(saved(LINE | place | {"text": "sous la table"}), tmp_path / "out", output=tmp_path / "new")
    assert texts(tmp_path / "new" / "book" / "0002.xml") == ["le petitchat dart", "sous la table"]
    assert path.read_text() == other.read_text() == ALTO


def test_subtitles_keep_their_times_styles_and_neighbours(saved, tmp_path):
    path = put(tmp_path / "talk.srt", "\ufeff" + SRT.replace("\n", "\r\n"))
    file = saved(FIRST | {"text": "the brave knight drew his sword and rode"})
    correct(file, path)
    wanted = SRT.replace("night drew", "brave knight drew").replace("road on", "rode")
    assert path.read_bytes() == ("\ufeff" + wanted.replace("\n", "\r\n")).encode()
    assert correct(file, path) == []


def test_a_cue_may_go_and_one_may_come(saved, tmp_path):
    path = put(tmp_path / "p.srt", SRT)
    correct(
        saved(SECOND | {"text": "so"}, {"read": "", "text": "<b>oh", "offset": 0.1, "duration": 0.5}), path
    )
    cues = path.read_text("utf-8").strip().split("\n\n")
    assert cues[0] == "1\n00:00:00,100 --> 00:00:00,600\n<\u2060b>oh"
    assert cues[2:] == ["3\n00:00:03,000 --> 00:00:06,000\nand road on so"]


def test_webvtt_keeps_its_notes_and_settings(saved, tmp_path):
    content = "WEBVTT\n\nNOTE night\n\nc1\n00:01.000 --> 00:03.000 align:left\n<v Ann>R&amp;D night 小描\n\n"
    path = put(tmp_path / "p.vtt", content)
    correct(saved({"read": "R&D night 小描", "text": "R&D <knight> 小猫"}), path)
    assert path.read_text("utf-8") == content.replace("night 小描", "&lt;knight&gt; 小猫")


def test_a_line_with_no_place_is_reported(saved, tmp_path, cli):
    path = put(tmp_path / "p.srt", SRT)
    rows = (
        FIRST | {"read": "quite other speech", "text": "other speech"},
        SECOND | {"text": "so the knight fell"},
    )
    status, _, err = cli("correct", saved(*rows), path)
    assert status == 0 and "no place in those files for 1 id (p#1)" in err
    assert path.read_text() == SRT.replace("night fell", "knight fell")


@pytest.mark.parametrize(
    ("row", "target", "output", "message"),
    [
        ({"format": "other"}, "p.xml", None, "line 1 is no correction"),
        ({"version": 3}, "p.xml", None, "upgrade lmdecode"),
        ({"text": None}, "p.xml", None, "line 1 lacks a value or has a faulty one"),
        ({"line": "three"}, "p.xml", None, "none of its lines"),
        ({}, "corrections.jsonl", None, "corrections go into"),
        ({}, "q.xml", None, "no such file"),
        ({}, None, None, "name the XML or subtitles"),
        ({}, "p.xml", "mine.xml", "mine.xml: exists"),
    ],
)
def test_refusals_change_nothing(saved, tmp_path, row, target, output, message):
    files = [put(tmp_path / name, ALTO) for name in ("p.xml", "mine.xml")]
    with pytest.raises(InputError, match=message):
        correct(
            saved(LINE | {"text": "x"} | row),
            [tmp_path / target] if target else [],
            output=output and tmp_path / output,
        )
    assert all(file.read_text() == ALTO for file in files)


@pytest.mark.parametrize("source", ["archive/{}/p.xml", "scans/{}/p.jpg"])
def test_books_whose_pages_share_names_get_their_own_corrections(saved, tmp_path, source):
    pages = {book: put(tmp_path / "archive" / book / "p.xml", ALTO) for book in "abc"}
    rows = [LINE | {"text": book, "path": str(tmp_path / source.format(book))} for book in "ab"]
    assert correct(saved(*rows), tmp_path / "archive") == [pages["a"], pages["b"]]
    assert [texts(page)[0] for page in pages.values()] == ["a", "b", "le petitchat dart"]


def test_files_that_fit_equally_are_refused(saved, tmp_path):
    pages = [put(tmp_path / book / "p.xml", ALTO) for book in "ab"]
    with pytest.raises(InputError, match="could both be 'p'; name only one"):
        correct(saved(LINE | {"text": "x", "path": "/scans/p.jpg"}), tmp_path)
    assert all(page.read_text() == ALTO for page in pages)


def test_stretches_of_one_recording_share_its_subtitles(saved, tmp_path):
    paths = [put(tmp_path / "talk.srt", SRT), put(tmp_path / "vtt" / "talk.vtt", f"WEBVTT\n\n{SRT}")]
    rows = [
        row | {"text": row["read"].replace("night", "knight"), "path": "/talk.wav", "document": name}
        for row, name in ((FIRST, "one"), (SECOND, "two"))
    ]
    assert correct(saved(*rows), tmp_path) == paths
    assert all(path.read_text().count("knight") == 2 for path in paths)


def newer(row, *earlier, time="2999-01-01T00:00:00Z", **keys):
    """A row of version 2."""
    states = [{"text": text, "accepted": False} for text in earlier]
    return row | {"version": 2, "accepted": False, "earlier": states, "time": time} | keys


def test_the_machines_other_words_stay_out_of_a_file_with_its_own_text(saved, tmp_path):
    path = put(tmp_path / "p.xml", ALTO.replace("sur la table", "1866-62-Plantier (mgr) -"))
    row = {
        "line": "two",
        "read": "1866-62. Mantier (Res) e",
        "text": "1866-62. Mantier (Mgr) e",
        "accepted": False,
    }
    correct(saved(row), path)
    assert texts(path)[1] == "1866-62-Plantier (Mgr) -"


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("name", "content", "row"), [("p.xml", ALTO, LINE), ("p.srt", SRT, SECOND)], ids=["alto", "srt"]
)
def test_a_correction_is_changed_again_and_taken_back(saved, tmp_path, name, content, row, version):
    path, (first, *middle, last), earlier = put(tmp_path / name, content), row["read"].split(), []
    for words in (["A", *middle, "B", "C"], [first, *middle, "D"], [first, *middle, last]):
        own = row | {"text": " ".join(words), "accepted": False}
        status = "machine" if own["text"] == row["read"] else "edited"
        correct(saved(newer(own, *earlier, status=status) if version == 2 else own), path)
        earlier.append(own["text"])
        held = texts(path)[0] if name == "p.xml" else re.sub(r"\n\n3\n.*\n", " ", path.read_text())
        assert held.strip().endswith(own["text"])
    assert version == 1 or re.sub("<Description>.*</Description>", "", path.read_text()) == content


def test_a_confirmed_word_reaches_the_file_and_ground_truth_stays_so(saved, tmp_path):
    path = put(tmp_path / "p.xml", ALTO)
    kept = newer(LINE | {"read": "le petitchat dort", "text": "le petitchat dort"}, confirmed=[[13, 17]])
    truth = newer(
        {"id": "p#2", "line": "two", "read": "sur la table", "text": "sur table"}, status="reference"
    )
    correct(saved(kept, truth), path)
    edited, reference = read_page(path).lines
    assert edited.known == KnownText("le petitchat dort", Status.EDITED, (2,))
    assert reference.reference == "sur table" and reference.known.proofread
    assert path.read_text().count('CS="true"') == 1


def test_an_older_file_does_not_undo_newer_work(saved, tmp_path, cli):
    path = put(tmp_path / "p.xml", ALTO)
    correct(saved(newer(LINE | {"text": "le petitchat dort"})), path)
    old = newer(LINE | {"text": "le petitchat part"}, time="2001-01-01T00:00:00Z")
    assert "had newer corrections, which stay" in cli("correct", saved(old), path).err
    correct(saved(old | {"text": "un petitchat dart"}), path)
    assert texts(path)[0] == "un petitchat dort"


@pytest.mark.parametrize("written", ["pages/p.xml", "project/pages/p.xml", "{}/project/pages/p.xml"])
def test_in_a_copy_the_copy_is_corrected(saved, tmp_path, monkeypatch, written):
    original, copy = (put(tmp_path / name / "project/pages/p.xml", ALTO) for name in (".", "copy"))
    monkeypatch.chdir(copy.parents[1])
    file = shutil.move(saved(LINE | {"text": "le chat", "path": written.format(tmp_path)}), ".")
    correct(file)
    assert (texts(copy)[0], original.read_text()) == ("le chat", ALTO)


def test_another_books_page_of_the_same_name_is_left_alone(saved, tmp_path):
    path = put(tmp_path / "other" / "p.xml", ALTO)
    put(tmp_path / "other" / "p.png", "another scan")
    rows = [
        {"read": "Minutes of the council", "text": "Minutes of this council"},
        {"text": "le chat", "fingerprint": "0"},
    ]
    for row in rows:
        with pytest.raises(InputError, match="none of its lines"):
            correct(saved(LINE | row | {"path": "book/p.xml"}), path)
    assert path.read_text() == ALTO


def test_an_added_word_goes_into_the_cue_where_it_was_typed(saved, tmp_path):
    text = "the night drew his sword up then and road on"
    for confirmed, wanted in (
        ([[19, 27], [28, 36]], ("sword up</i>", "\nthen and")),
        ([], ("sword</i>", "\nup then and")),
    ):
        correct(
            saved(newer(FIRST | {"text": text}, confirmed=confirmed)), path := put(tmp_path / "p.srt", SRT)
        )
        assert all(part in path.read_text() for part in wanted)


def test_channels_keep_their_names_and_their_own_words(saved, tmp_path):
    cues = [
        (1, 3, "[channel 0] so"),
        (2, 4, "[channel 1] yes yes"),
        (3, 5, "good mourning"),
        (4, 6, "bye now"),
    ]

    def srt(cues):
        return "".join(
            f"{n}\n00:00:0{a},000 --> 00:00:0{b},000\n{text}\n\n" for n, (a, b, text) in enumerate(cues, 1)
        )

    path = put(tmp_path / "p.srt", srt(cues))
    left = {"read": "so good mourning", "text": "good morning", "offset": 0.9, "duration": 4.2, "channel": 0}
    right = {
        "id": "p#2",
        "read": "yes yes bye now",
        "text": "yes bye",
        "offset": 1.9,
        "duration": 4.2,
        "channel": 1,
    }
    correct(saved(left, right), path)
    assert path.read_text() == srt(
        [(2, 4, "[channel 1] yes"), (3, 5, "[channel 0] good morning"), (4, 6, "bye")]
    )


def test_pages_that_were_checked_elsewhere_are_accepted(tmp_path, cli):
    path = put(tmp_path / "pages" / "p.xml", ALTO)
    put(tmp_path / "pages" / "mets.xml", "<mets/>")
    assert cli("correct", "--accept", path.parent).out == f"{path}\n"
    assert [line.status for line in read_page(path).lines] == [Status.ACCEPTED, Status.REFERENCE]


def test_the_parts_of_a_long_utterance_go_into_its_collection(saved, tmp_path):
    words = ["".join(letters) for letters in product("abc", repeat=5)][:130]
    np.save(tmp_path / "talk.npy", frames("; ␣; ".join("; _; ".join(word) for word in words)))
    path, decoder = tmp_path / "talk.collection", Decoder(LABELS)
    decode(tmp_path / "talk.npy", decoder=decoder, output=path)
    parts = explain(path, decoder=decoder).items
    texts = [parts[0].shown.text + " added", "first " + parts[1].shown.text.partition(" ")[2]]
    rows = [
        newer(
            {"id": part.utterance.id, "document": "talk", "read": part.shown.text, "text": text},
            frames=part.frames,
        )
        | {"accepted": True}
        for part, text in zip(parts, texts, strict=False)
    ]
    assert correct(saved(*rows), path) == [path] and correct(saved(*rows), path) == []
    again = explain(path, decoder=decoder).items
    assert " ".join(part.shown.text for part in again) == " ".join(
        texts + [part.shown.text for part in parts[2:]]
    )
    assert all(part.utterance.reference is None for part in again)
