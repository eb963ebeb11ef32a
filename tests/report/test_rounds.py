"""Random rounds of proofreading in Chromium: after each `correct`, a file has what the page shows."""

import random
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from lxml import etree
from PIL import Image

import lmdecode
from lmdecode import Decoder, Recognizer, correct, explain, transcribe
from lmdecode.collection.store import Collection
from lmdecode.pages.page import read_page
from lmdecode.pages.xml.filling import Reading, filled_xml
from lmdecode.text.known import Status
from tests.decoding.toys import LABELS, frames
from tests.pages.test_new_xml import validate
from tests.training.toys import draw, random_texts

STORED = Path(__file__).parents[1] / "stored" / "recognizer"
ALTO = """<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#"><Layout>
<Page ID="p" PHYSICAL_IMG_NR="1" WIDTH="320" HEIGHT="200">
<PrintSpace><TextBlock ID="b">{}</TextBlock></PrintSpace>
</Page></Layout></alto>"""
TYPED = ["the", "hat eth", "", "<é&>", "a b c", "l’été,"]
# Clicks go straight to the page's handlers, which is many times faster than through the pointer.
STEP = """([action, at, word, text]) => {
  const card = document.querySelectorAll("article")[at];
  const press = (key) =>
    byId("entry").dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }));
  const type = (value) => Object.assign(byId("entry"), { value }).dispatchEvent(new Event("input"));
  const words = card.querySelectorAll(".word");
  if (action === "undo") return byId("undo").click();
  if (action === "accept") return card.querySelector(".accept").click();
  if (action === "retype") {
    [...card.querySelectorAll("button")].find((button) => button.textContent === "Retype").click();
    const typed = byId("entry").value.split(" ");
    typed.splice(word % typed.length, word % 2, text);
    return type(typed.join(" ")), press("Enter");
  }
  words[word % words.length].click();
  const choices = card.querySelectorAll(".choice");
  if (action === "choose" && choices.length) return choices[word % choices.length].click();
  if (action !== "keep") type(text);
  if (action !== "leave") press(action === "drop" ? "Escape" : "Enter");
}"""
ACTIONS = ["type", "type", "retype", "keep", "choose", "accept", "undo", "undo", "drop", "leave"]


def scan_with_xml(folder, dialect):
    """A page that lmdecode has read."""
    texts = [f"{text} the" for text in random_texts(5, 1)]
    image = Image.new("L", (320, 40 * len(texts)), 255)
    lines = ""
    for at, text in enumerate(texts):
        image.paste(line := draw(text), (0, 40 * at))
        lines += f'<TextLine ID="l{at}" HPOS="0" VPOS="{40 * at}" WIDTH="{line.width}" HEIGHT="32"/>'
    folder.mkdir()
    image.save(folder / "p.png")
    (folder / "p.xml").write_text(ALTO.format(lines))
    transcribe(folder / "p.xml", model=STORED, output=folder.parent / "p.xml", format=dialect)
    shutil.copyfile(folder / "p.png", folder.parent / "p.png")
    return folder.parent / "p.xml"


class Pages:
    def __init__(self, folder, dialect):
        self.dialect, self.path = dialect, scan_with_xml(folder / "source", dialect)
        self.model = Recognizer.load(STORED)
        # Another recogniser read it, so the file's text is not the one that the report reads.
        page = read_page(self.path)
        self.path.write_text(filled_xml(page, [Reading(f"X{line.text} y") for line in page.lines]))

    def report(self, output):
        explain(self.path, model=self.model, output=output)

    def lines(self):
        validate(self.path.read_text("utf-8"), self.dialect)
        return [(line.text or "", line.status is Status.ACCEPTED) for line in read_page(self.path).lines]

    def parts(self):
        """Each line's markup, and then all else."""
        root = etree.parse(self.path).getroot()
        lines = [etree.tostring(line) for line in root.iter("{*}TextLine")]
        etree.strip_elements(
            root, "{*}TextLine", "{*}TextEquiv", "{*}processingStepSettings", "{*}Processing"
        )
        return [*lines, re.sub(rb"\s+", b"", etree.tostring(root))]


class Stored(Pages):
    def __init__(self, folder):
        super().__init__(folder, "alto")
        self.source, self.path = folder / "source" / "p.xml", folder / "p.collection"
        transcribe(self.source, model=self.model, output=self.path)

    def report(self, output):
        transcribe(self.source, model=self.model, output=self.path)
        explain(self.path, output=output)

    def segments(self):
        with Collection(self.path) as collection:
            return collection.document("p").segments

    def lines(self):
        lmdecode.export(self.path, output=(exported := self.path.with_name("exported.xml")), format="alto")
        assert [line.text or "" for line in read_page(exported).lines] == [
            each.text for each in self.segments()
        ]
        return [(each.text, each.reference is not None) for each in self.segments()]

    def parts(self):
        return [*((each.transcript.text, each.correction) for each in self.segments()), None]


class Subtitles:
    """One long utterance, which the page shows in parts that do not end where the cues do."""

    def __init__(self, folder):
        rng, self.folder, self.path = random.Random(0), folder, folder / "talk.srt"
        words = ["; _; ".join(rng.choices(["a", "b", "c", "a.6/b.4"], k=4)) for _ in range(125)]
        np.save(folder / "talk.npy", frames("; ␣; ".join(words)))
        self.options = {"decoder": Decoder(LABELS), "frame_rate": 25}
        lmdecode.decode(folder / "talk.npy", output=self.path, **self.options)
        self.path.write_bytes(b"\xef\xbb\xbf" + self.path.read_bytes().replace(b"\n", b"\r\n"))
        self.times = re.findall(r".*-->.*", self.path.read_text("utf-8"))

    def report(self, output):
        explain(self.folder / "talk.npy", output=output, **self.options)

    def text(self):
        content = self.path.read_bytes().decode()
        assert content.startswith("\ufeff1\r\n") and not re.search("(?<!\r)\n", content)
        assert re.findall(r".*-->[^\r]*", content) == self.times
        return " ".join(re.sub(r"\d+\r\n.*-->.*|[\ufeff\u2060]", "", content).split())


def on_show(page):
    cards = page.eval_on_selector_all(
        "article",
        "cards => cards.map(card => [card.querySelector('.words').textContent, card.matches('.accepted')])",
    )
    return [(" ".join(text.replace("∅", " ").split()), accepted) for text, accepted in cards]


@pytest.mark.parametrize("kind", ["alto", "page", "srt", "collection"])
def test_each_file_has_what_the_page_shows(kind, tmp_path, visit):
    rng, report, saved = (
        random.Random(f"{kind}0"),
        tmp_path / "report.html",
        tmp_path / "corrections.jsonl",
    )
    target = {"srt": Subtitles, "collection": Stored}.get(kind, lambda folder: Pages(folder, kind))(tmp_path)
    target.report(report)
    page = visit(report, "#order=input")
    touched, first = set(), None if kind == "srt" else target.parts()
    count = len(on_show(page))
    for _ in range(6):
        for _ in range(rng.randint(2, 7)):
            at = rng.randrange(count - 1)
            touched.add(at)
            page.evaluate(
                STEP, [rng.choice(ACTIONS), at, rng.choice([0, 1, 2, rng.randrange(30)]), rng.choice(TYPED)]
            )
        if page.is_disabled("#save-corrections"):
            continue
        with page.expect_download() as download:
            page.dispatch_event("#save-corrections", "click")
        download.value.save_as(saved)
        if saved.read_text("utf-8"):
            correct(saved, target.path)
            assert correct(saved, target.path) == []
        shown = on_show(page)
        if kind == "srt":
            assert target.text() == " ".join(" ".join(text for text, _ in shown).split())
        else:
            assert target.lines() == shown
            pairs = enumerate(zip(first, target.parts(), strict=True))
            assert all(old == new for at, (old, new) in pairs if at not in touched)
        if rng.random() < 0.4:
            target.report(report)
            # A file's own corrections are in its new report, whichever browser opens that.
            page.reload() if kind == "srt" or rng.random() < 0.5 else (page := visit(report, "#order=input"))
            assert on_show(page) == shown
