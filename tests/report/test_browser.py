"""The page in Chromium: on toy emissions whose readings are known, and on real handwriting and speech."""

import json
import re
import shutil

import numpy as np
import pytest
import soundfile
from axe_playwright_python.sync_playwright import Axe

from lmdecode import Decoder, Recognizer, explain, read_utterances, transcribe
from lmdecode.datasets.manifest import read_manifest
from lmdecode.decoding.confidence import Calibration
from lmdecode.pages.page import read_page
from lmdecode.records import Document
from lmdecode.report.analysis import Explainer
from lmdecode.report.page import render_page
from lmdecode.report.summary import summarize
from lmdecode.transcription.transcriber import Transcriber
from tests.decoding.toys import LABELS, frames, unigrams
from tests.segments import segment

MARKUP = "</script><img src=x onerror=alert(1)><!--"
# The confidences are the posteriors, so the lines expect 0.05, 0.4 and 0.45 + 0.4 + 0.4 errors.
SCRIPTS = {
    "sure": "a.95/b.05; ␣; b",
    "one": "c; ␣; a.6/b.3/c.1",
    "joined": "b.55/c.45; ␣; c; ␣; a; ␣.6/_.4; b",
}


def toy_report(folder, scripts=SCRIPTS, **options):
    np.savez(folder / "toy.npz", **{key: frames(script) for key, script in scripts.items()})
    decoder = Decoder(LABELS, calibration=Calibration(posterior=1, evidence=0, unknown=0, bias=0))
    explain(folder / "toy.npz", decoder=decoder, output=folder / "report.html", **options)
    return folder / "report.html"


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return toy_report(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="module")
def handwriting(data, tmp_path_factory):
    """A folder with a page, its ALTO and its report."""
    folder = tmp_path_factory.mktemp("handwriting")
    for path in (data / "pages" / "alto").glob("wikitexte_0296.*"):
        shutil.copyfile(path, folder / f"page{path.suffix}")
    explain(folder / "page.xml", output=folder / "report.html")
    return folder


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def shown(page):
    return page.locator(".words").all_inner_texts()


def ids(page):
    return page.eval_on_selector_all("article", "cards => cards.map(card => card.dataset.id)")


def saved(page, button, path):
    with page.expect_download() as download:
        page.click(button)
    download.value.save_as(path)
    return path


def rows_of(path):
    return [json.loads(row) for row in path.read_text("utf-8").splitlines()]


def check_accessible(page):
    """With every fold of the findings and of the current line open."""
    page.eval_on_selector_all(
        "section > * > details, section > details, .current details",
        "all => all.forEach(one => one.open = true)",
    )
    page.wait_for_selector(".current canvas")
    # Twenty cards of one kind would only make the check slower.
    page.eval_on_selector_all(
        "article:not(.current)", "cards => cards.slice(2).forEach(card => card.remove())"
    )
    results = Axe().run(page, options={"resultTypes": ["violations"]})
    assert not results.violations_count, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_keyboard_alone_corrects_accepts_and_undoes(toy, visit):
    page = visit(toy)
    assert ids(page) == ["joined", "one", "sure"]
    press(page, "Tab", "Tab", "Enter")
    assert "Read as b · 55% likely to be right" in page.inner_text(".editor label")
    press(page, "ArrowDown", "Enter")
    assert "for a b" in page.inner_text(".choice")
    press(page, "ArrowDown", "Enter")
    assert shown(page)[0] == "c c ab ∅" and page.inner_text(".current h3") == "one"
    page.keyboard.type("typed words")
    press(page, "Control+Enter")
    assert shown(page)[1] == "c typed words" and page.inner_text("#progress") == "1 accepted, 2 corrected"
    assert page.inner_text(".current h3") == "sure"
    press(page, "Control+z")
    assert shown(page)[1] == "c a" and page.input_value("#entry") == "a"
    press(page, "Escape", "2", "ArrowUp")
    assert shown(page)[1] == "c c" and page.inner_text(".current h3") == "joined"
    press(page, "u", "u", "u")
    assert shown(page) == ["b c a b", "c a", "a b"]
    press(page, "n", "n", "p", "ArrowLeft")
    assert page.evaluate("document.activeElement.textContent") == "c"
    press(page, "a")
    assert page.locator("article.accepted").get_attribute("data-id") == "joined"


def test_the_forecast_counts_the_errors_in_the_next_words(tmp_path, visit):
    page = visit(toy_report(tmp_path, {f"n{index}": "a.6/b.4; ␣; c.9/b.1" for index in range(50)}))
    page.fill("#ahead", "25")
    assert "hold about 10 of the 25 errors" in page.inner_text("#holds")
    page.select_option("#limit", "0.97")
    assert "hold about 6 of the 25 errors" in page.inner_text("#holds")
    page.select_option("#limit", "0.7")
    page.locator("article").last.locator(".word").first.click()
    press(page, "Enter")
    assert page.inner_text("#range") == "21 to 40 of 50" and page.inner_text(".current h3") == "n20"


def test_work_survives_a_reload_and_travels_in_a_file(toy, visit, tmp_path, cli):
    page = visit(toy)
    page.locator("article").nth(1).get_by_text("Retype").click()
    page.fill("#entry", f"c  {MARKUP}\ta")
    page.get_by_text("Keep and accept").click()
    page.locator(".words .doubtful").first.click()
    page.keyboard.type("unfinished")
    page.reload()
    assert shown(page) == ["unfinished c a b", f"c {MARKUP} a", "a b"] and not page.locator("img").count()
    assert (
        saved(page, "#save-text", tmp_path / "a.txt").read_text() == f"a b\nc {MARKUP} a\nunfinished c a b\n"
    )
    file = saved(page, "#save-corrections", tmp_path / "corrections.jsonl")
    assert [(row["id"], row["accepted"]) for row in rows_of(file)] == [("one", True), ("joined", False)]
    assert [(item.id, item.text) for item in read_manifest(file)] == [("one", f"c {MARKUP} a")]
    (tmp_path / "results.tsv").write_text(f"id\ttext\none\tc {MARKUP} a\njoined\tb c a b\n")
    assert re.search(r"WER +0\.00%", cli("score", file, tmp_path / "results.tsv").out)

    elsewhere = visit(toy)
    elsewhere.set_input_files("#load", tmp_path / "a.txt")
    elsewhere.get_by_text("a.txt is not a file that").wait_for()
    elsewhere.set_input_files("#load", file)
    elsewhere.get_by_text("Loaded 2 lines").wait_for()
    assert shown(elsewhere) == shown(page) and elsewhere.inner_text("#progress") == "1 accepted, 2 corrected"


def test_a_browser_that_keeps_nothing_says_so(toy, visit):
    page = visit(toy)
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    page.locator(".accept").first.click()
    assert "not keeping your work" in page.inner_text("#notice")


def test_filters_search_and_markup(tmp_path, visit, lm):
    scripts = {f"n{index}": "a; c.6/b.4" for index in range(60)} | {MARKUP: "a; c.6/b.4; ␣; b"}
    np.savez(tmp_path / "set.npz", **{key: frames(script) for key, script in scripts.items()})
    texts = [{"id": key, "text": "ab" if at % 2 else "ac"} for at, key in enumerate(scripts)]
    texts[-1]["text"] = f"ac b {MARKUP}"
    (tmp_path / "texts.jsonl").write_text("\n".join(map(json.dumps, texts)))
    options = {"references": tmp_path / "texts.jsonl", "output": tmp_path / "report.html"}
    explain(tmp_path / "set.npz", decoder=Decoder(LABELS, {lm: 0.5}), **options)
    page = visit(tmp_path / "report.html", "#show=broken&order=errors")
    assert page.inner_text("#count") == "31 of 61 lines" and len(ids(page)) == 20
    assert page.locator("article").first.inner_text().count(MARKUP) == 2
    page.fill("#query", "N1")
    assert ids(page) == ["n10", "n12", "n14", "n16", "n18"]
    page.locator(".examples button").first.click()
    assert "✓ better" in page.inner_text(".current") and page.input_value("#query") == ""
    page.get_by_text("Why errors remain").click()
    page.get_by_role("button", name=MARKUP).click()
    assert ids(page) == [MARKUP] and not page.locator("img").count()


def test_handwriting_goes_from_the_page_to_its_alto_and_to_training(
    handwriting, visit, tmp_path, cli, monkeypatch
):
    page = visit(handwriting / "report.html", viewport={"width": 1280, "height": 720})
    for part in ("#headline", ".steps", ".examples"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= 720
    first_screen = page.inner_text("#findings")
    assert (
        "an n-gram LM" in first_screen
        and "a neural LM" in first_screen
        and not re.search(r"p [<=]|WER|interval|weight", first_screen)
    )

    page.select_option("#order", "input")
    lines = read_page(handwriting / "page.xml")
    card = page.locator("article").nth(3)
    places = []
    for word in (card.locator(".word").first, card.locator(".word").last):
        word.click()
        image, mark = card.locator(".trace img").bounding_box(), card.locator(".mark.here").bounding_box()
        places.append((mark["x"] + mark["width"] / 2 - image["x"]) / image["width"])
    assert 0 < places[0] < 0.3 and 0.7 < places[1] < 1
    sheet, outline = (card.locator(part).bounding_box() for part in (".sheet img", ".sheet polygon"))
    middle = (outline["y"] + outline["height"] / 2 - sheet["y"]) / sheet["height"]
    assert middle == pytest.approx(lines.lines[3].polygon[:, 1].mean() / lines.size[1], abs=0.02)

    page.keyboard.type("<corrigé>")
    press(page, "Control+Enter")
    file = saved(page, "#save-corrections", tmp_path / "corrections.jsonl")
    [row] = rows_of(file)
    assert row["text"].endswith(" <corrigé>")
    assert cli("correct", file, handwriting, "-o", tmp_path / "out").status == 0
    expected = [row["text"] if at == 3 else line.text for at, line in enumerate(lines.lines)]
    assert [line.text for line in read_page(tmp_path / "out" / "page.xml").lines] == expected
    monkeypatch.chdir(handwriting)
    [utterance] = read_utterances(file)
    assert (utterance.id, utterance.text) == (row["id"], row["text"])


@pytest.mark.parametrize(("scheme", "width"), [("light", 1100), ("dark", 360)])
def test_handwriting_is_accessible(handwriting, visit, scheme, width):
    page = visit(handwriting / "report.html", color_scheme=scheme, viewport={"width": width, "height": 740})
    page.locator(".accept").nth(1).click()
    page.click("#start")
    press(page, "x", "Enter")
    mark = page.locator(".mark.here").bounding_box()
    assert 0 <= mark["x"] + mark["width"] / 2 <= width and 0 <= mark["y"] <= 740
    check_accessible(page)


def test_a_long_recording_goes_from_its_utterances_to_its_subtitles(data, hub, visit, tmp_path, cli):
    clips = [
        soundfile.read(item.file)[0] for item in read_manifest(data / "mini-librispeech" / "dev.tsv")[:12]
    ]
    talk = np.concatenate([part for clip in clips for part in (clip, np.zeros(16_000))])[: 16_000 * 40]
    soundfile.write(tmp_path / "talk.wav", talk, 16_000)
    options = {"model": Recognizer.load(hub("facebook/wav2vec2-base-960h")), "lm": "english"}
    explain(tmp_path / "talk.wav", output=tmp_path / "report.html", **options)
    transcribe(tmp_path / "talk.wav", output=tmp_path / "talk.srt", **options)
    before = (tmp_path / "talk.srt").read_text()

    page = visit(tmp_path / "report.html", "#order=input", color_scheme="dark")
    assert len(ids(page)) > 1 and page.locator(".when").first.inner_text().startswith("0:0")
    card = page.locator("article").nth(1)
    page.evaluate(
        "player.addEventListener('playing', () => (window.began = player.currentTime / player.duration))"
    )
    card.locator(".word").last.click()
    page.wait_for_function("() => window.began !== undefined")
    page.wait_for_selector(".current path[d]", state="attached")
    start = card.locator(".mark.here").evaluate("mark => parseFloat(mark.style.left)")
    assert start > 60 and 100 * page.evaluate("began") == pytest.approx(start, abs=25)
    word = page.input_value("#entry")
    check_accessible(page)
    page.fill("#entry", "ZEBRA")
    page.get_by_text("Keep and go on", exact=True).click()
    assert (
        cli("correct", saved(page, "#save-corrections", tmp_path / "c.jsonl"), tmp_path / "talk.srt").status
        == 0
    )
    after = (tmp_path / "talk.srt").read_text()
    assert after.count("ZEBRA") == 1 and after.replace("ZEBRA", word) == before


def test_shortcuts_work_on_a_russian_keyboard(toy, visit):
    page = visit(toy)
    page.locator(".words .word").first.dispatch_event("keydown", {"key": "ф", "code": "KeyA"})
    assert page.inner_text("#progress").startswith("1 accepted")
    page.locator(".words .word").first.dispatch_event(
        "keydown", {"key": "я", "code": "KeyZ", "ctrlKey": True}
    )
    assert page.inner_text("#progress").startswith("0 accepted")


def test_work_does_not_pass_to_other_speech_with_the_same_id(tmp_path, visit):
    def report(start):
        labels = ["", "小", "猫", "描"]
        emissions = frames("小; _; 描.6/猫.4; _; 小", labels)
        lines = [segment("x#1", emissions, "seconds", 1, "小猫小", start=start)]
        explainer = Explainer(Transcriber(Decoder(labels)))
        items = list(explainer([Document("x", lines)]))
        content = render_page("x", explainer, items, summarize(explainer, items), {})
        (tmp_path / "report.html").write_text(content, "utf-8")
        return tmp_path / "report.html"

    page = visit(report(0))
    assert page.inner_text(".rows div") == "小猫小"
    page.click(".accept")
    file = saved(page, "#save-corrections", tmp_path / "corrections.jsonl")
    for start, accepted in ((0.1, 1), (3, 0)):
        page.goto(report(start).as_uri())
        assert page.locator(".accepted").count() == accepted
    page.set_input_files("#load", file)
    page.get_by_text("Loaded 0 lines, and left out 1").wait_for()


def test_alternatives_are_taken_by_their_keys_and_taken_back_whole(toy, visit):
    page = visit(toy)
    word = page.locator(".words").first.locator(".word").nth(2)
    word.click()
    assert page.inner_text(".choice kbd") == "Alt 1"
    press(page, "Alt+1")
    assert shown(page)[0] == "b c ab ∅"
    word.click()
    page.get_by_text("as read").click()
    assert shown(page)[0] == "b c a b"


def test_typing_is_kept_at_once_and_an_older_file_leaves_it(toy, visit, tmp_path):
    page = visit(toy)
    page.click("#start")
    page.keyboard.type("old")
    other = page.context.new_page()
    other.goto(toy.as_uri())
    assert shown(other)[0] == "old c a b"
    other.close()
    file = saved(page, "#save-corrections", tmp_path / "old.jsonl")
    assert rows_of(file)[0]["text"] == "old c a b"
    page.fill("#entry", "new")
    page.set_input_files("#load", file)
    page.get_by_text("Kept the newer work on 1 line").wait_for()
    assert shown(page)[0] == "new c a b"


def test_whole_words_are_found_beside_punctuation_and_a_reload_keeps_the_place(toy, visit):
    page = visit(toy)
    page.locator("article").nth(2).get_by_text("Retype").click()
    page.fill("#entry", "(l'ami), amie")
    for query, found in (('"ami"', ["sure"]), ('"am"', []), ("“L’ami”", ["sure"])):
        page.fill("#query", query)
        assert ids(page) == found
    page.locator(".words .word").last.click()
    page.reload()
    assert ids(page) == ["sure"] and page.input_value("#query") == "“L’ami”"
    assert page.locator(".words .word").last.evaluate("word => word.matches('.here')")


def test_each_lm_is_judged_against_the_stage_before_it(tmp_path, visit):
    first = unigrams(tmp_path / "first.arpa", {"ab": -1, "ac": -3, "b": -1, "c": -1})
    second = unigrams(tmp_path / "second.arpa", {"ab": -7, "ac": -1, "b": -1, "c": -4})
    np.savez(tmp_path / "set.npz", undone=frames("a; c.6/b.4"), helped=frames("c.6/b.4"))
    (tmp_path / "texts.tsv").write_text("id\ttext\nundone\tab\nhelped\tb\n")
    options = {"references": tmp_path / "texts.tsv", "output": tmp_path / "report.html"}
    explain(tmp_path / "set.npz", decoder=Decoder(LABELS, {first: 0.5, second: 0.5}), **options)
    page = visit(tmp_path / "report.html", "#show=broken")
    assert ids(page) == ["undone"] and "✗ worse (second.arpa)" in page.inner_text("article")
    page.select_option("#show", "fixed")
    assert ids(page) == ["helped"]
    page.select_option("#lm", label="first.arpa")
    assert ids(page) == ["undone"]


def test_a_phone_keeps_the_buttons_in_view_and_enlarges_to_the_line(handwriting, visit):
    page = visit(handwriting / "report.html", "#order=input", viewport={"width": 360, "height": 740})
    page.locator("article").nth(9).locator(".word").first.click()
    page.get_by_text("Enlarge the page").click()
    for part in ("#undo", "#save-corrections", ".sheet polygon"):
        box = page.locator(part).bounding_box()
        assert 0 <= box["x"] < 360 and 0 <= box["y"] < box["y"] + box["height"] <= 740


def test_another_keeper_gets_the_work(tmp_path, visit):
    toy_report(tmp_path)
    report = explain(tmp_path / "toy.npz", decoder=Decoder(LABELS))
    keeper = """const keeper = { warning: "Offline.", watch() {},
      load: async () => [{ id: "one", text: "c kept", read: "c a", confirmed: [[2, 6]] }],
      async save(rows) { window.last = rows[0].text; if (window.fails) throw new Error(); } };"""
    content = render_page("x", report.explainer, report.items, report.summary, {}, keeper=keeper)
    (tmp_path / "report.html").write_text(content, "utf-8")
    page = visit(tmp_path / "report.html")
    page.get_by_text("kept", exact=True).click()
    page.keyboard.type("x")
    assert page.evaluate("last") == "c x" and not page.evaluate("localStorage.length")
    page.evaluate("window.fails = true")
    press(page, "Escape")
    assert page.evaluate("last") == "c kept" and "Offline." in page.inner_text("#notice")
