"""The guide "Your own collection", with its commands as they are printed and a browser between them."""

import re
import shlex
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFont

from lmdecode.pages.page import read_page
from lmdecode.training.adaptation import steps
from tests.pages.test_new_xml import validate

GUIDE = (Path(__file__).parents[2] / "docs" / "your-collection.md").read_text("utf-8")
WORDS = ["my", "dear", "friend", "the", "letter", "came", "today", "and", "we", "were", "glad", "to", "hear"]
PAGES, LINES = 3, 11


def commands(title):
    section = GUIDE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]
    return [shlex.split(line) for line in re.findall(r"^ {4,}lmdecode (.*)", section, re.MULTILINE)]


def write_scans(folder):
    folder.mkdir()
    for number in range(PAGES):
        image = Image.new("L", (260, 30 + 40 * LINES), 255)
        for line in range(LINES):
            text = " ".join((2 * WORDS)[(5 * number + line) % len(WORDS) :][:2])
            ImageDraw.Draw(image).text((20, 15 + 40 * line), text, 0, ImageFont.load_default(24))
        image.save(folder / f"{number}.png")


def proofread(page, document, word, accept):
    """Retype the first line of a page to end in `word`, and go through the others with Ctrl+Enter."""
    page.select_option("#order", "input")
    page.select_option("#document", label=document)
    card = page.locator("article").first
    card.get_by_text("Retype").click()
    page.keyboard.press("End")
    page.keyboard.type(f" {word}")
    for _ in range(page.locator("article").count() if accept else 0):
        page.keyboard.press("Control+Enter")


@pytest.mark.parametrize(
    ("title", "alto"), [("From scans to corrected text", "alto"), ("With ALTO or PAGE files", "better")]
)
def test_the_guide_ends_with_corrected_alto_and_pdf(title, alto, tmp_path, monkeypatch, cli, visit):
    monkeypatch.chdir(tmp_path)
    # The steps are all taken, but with little training and with small LMs.
    for name in ("KNOWN", "ROUND", "LAST"):
        monkeypatch.setattr(steps, name, getattr(steps, name)._replace(epochs=0.3))
    monkeypatch.setattr(steps, "OPTIONAL_SECONDS", 1e9)
    monkeypatch.setattr(steps, "general_lm", lambda *_: None)
    monkeypatch.setattr(steps, "tune", lambda decoder, *_, **__: decoder)
    monkeypatch.setattr("lmdecode.pages.layout.detector.MIN_SIDE", 32)
    write_scans(tmp_path / "scans")
    rounds, typed = [[("0", "alpha", True), ("1", "bravo", True)], [("2", "charlie", False)]], {}
    for command in commands(title):
        result = cli(*command)
        assert result.status == 0, (command, result.err)
        again = "my-model" in command and "letters.collection" in command and command[0] == "transcribe"
        assert ("replacing the machine's text" in result.err) == again
        if command[0] == "adapt":
            assert "held-out CER" in result.out
        if command[0] == "explain":
            assert str(tmp_path) not in (tmp_path / "report.html").read_text("utf-8")
            assert "errors" not in result.out.partition("\n")[0]
            assert ("has learnt 22 lines" in " ".join(result.out.split())) == bool(typed)
            page = visit(tmp_path / "report.html")
            for document, word, accept in rounds.pop(0):
                proofread(page, document, word, accept)
                typed[document] = word
            with page.expect_download() as download:
                page.click("#save-corrections")
            download.value.save_as(tmp_path / download.value.suggested_filename)
    for document, word in typed.items():
        validate((path := tmp_path / alto / f"{document}.xml").read_text("utf-8"), "alto")
        line = read_page(path).lines[0]
        assert line.text.endswith(f" {word}") and read_page(path).find_image()
        assert (line.reference is None) == (word == "charlie")
        assert (
            line.text
            in pypdfium2.PdfDocument(tmp_path / "pdf" / f"{document}.pdf")[0].get_textpage().get_text_range()
        )
    assert str(tmp_path) not in (tmp_path / "my-model" / "adaptation.json").read_text()
