"""The workplace in Chromium, as an archive's staff use it."""

import io

import pypdfium2
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from lmdecode.server.workplace import editor
from tests.server.conftest import LETTER, book, saved, scan, until
from tests.server.test_workplace import settled, texts, upload
from tests.server.tones import wav

PHONE = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
DROP = """([name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(content)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
expect.set_options(timeout=120_000)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "letters.collection"


@pytest.fixture
def visit(browser):
    """visit(server, address, **settings) opens a page. It must raise no error, and ask nothing elsewhere."""
    contexts, faults = [], []

    def open_page(server, address="/", **settings):
        contexts.append(browser.new_context(**{"viewport": {"width": 1100, "height": 800}} | settings))
        page, own = contexts[-1].new_page(), (f"{server.url}/", "data:")
        page.set_default_timeout(120_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        page.on("dialog", lambda question: faults.append(question.type) or question.accept())
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(server.url + address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


def check_standards(page):
    """WCAG AA, and no scrolling sideways."""
    rules = {
        "runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"],
        "resultTypes": ["violations"],
    }
    found = Axe().run(page, options=rules)
    assert not found.violations_count, found.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def retype(page, word, text):
    page.locator(".words .word", has_text=word).first.click()
    page.keyboard.type(text)


def test_from_upload_through_search_and_correction_to_a_pdf(serve, visit, path, print_model):
    page = visit(serve(path, model=print_model))
    expect(page.locator("#documents")).to_contain_text("There are no documents yet")
    files = {
        "<b>&amp;letter.png": saved(scan()),
        "two.pdf": book(LETTER[:1], LETTER[2:]),
        "cut.png": b"\x89PNG",
    }
    files["notes.docx"] = b"PK"
    page.set_input_files("#files", [{"name": name, "mimeType": "", "buffer": files[name]} for name in files])
    expect(page.locator("#tally")).to_have_text("2 done, 2 failed")
    expect(page.locator("#uploads li", has_text="cut.png")).to_contain_text("Failed")
    expect(page.locator("#uploads li", has_text="notes.docx")).to_contain_text(
        "add images, PDFs or recordings"
    )
    expect(page.locator("#documents .name")).to_have_text(["_b_&amp;letter", "two"])
    check_standards(page)

    page.get_by_label("Search the collection").fill("bergen")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_count(2)
    until(lambda: page.eval_on_selector_all(".cutout img", "all => all.every(img => img.naturalWidth > 50)"))
    check_standards(page)
    page.get_by_role("link", name="two/0002").click()
    expect(page.locator(".text li.here")).to_have_text(LETTER[2])
    expect(page.locator("polygon.here")).to_have_count(1)
    until(lambda: page.eval_on_selector(".scan img", "img => img.naturalWidth"))
    check_standards(page)

    page.locator(".text li a").click()
    expect(page.locator(".word.here")).to_be_focused()
    retype(page, "Bergen", "Tromsø</script>")
    until(lambda: texts(path)["two/0002"] == "and no ship came from Tromsø</script>")  # with no Enter
    expect(page.locator("#saved")).to_have_text("✓ Saved")
    check_standards(page)
    page.get_by_role("link", name="Done").click()
    expect(page.locator(".text li")).to_contain_text("Tromsø</script>")
    page.get_by_label("Format").select_option("pdf")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    pdf = pypdfium2.PdfDocument(io.BytesIO(download.value.path().read_bytes()))
    assert download.value.suggested_filename == "two.pdf"
    assert pdf[1].get_textpage().get_text_range().split()[-2:] == ["from", "Tromsø</script>"]


def test_two_tabs_never_overwrite_each_other_unawares(serve, visit, path):
    server = serve(path)
    upload(server, "talk.wav", wav("the c?t sat down"))
    settled(server)
    one, other = (visit(server, "/documents/1/proofread", **own) for own in ({}, PHONE))

    def has(text):
        until(lambda: texts(path)["talk"] == text)

    other.locator(".words .word", has_text="sat").click()
    retype(one, "cat", "cot\n")
    has("the cot sat down")
    other.keyboard.type("set \n")
    expect(other.locator("#theirs")).to_have_text("the cot sat down")
    check_standards(other)
    other.keyboard.type(" \n")
    other.get_by_role("button", name="Keep what is saved").click()
    expect(other.locator("article .words")).to_have_text("the cot sat down")
    assert texts(path)["talk"] == "the cot sat down"

    # A tab that is idle follows, and its Undo no longer reaches back past the other's work.
    one.keyboard.press("Escape")
    retype(other, "down", "dawn\n")
    expect(one.locator("article .words")).to_have_text("the cot sat dawn")
    expect(one.locator("#undo")).to_be_disabled()

    one.locator(".words .word", has_text="the").click()
    other.get_by_role("button", name="Accept line").click()
    expect(other.locator("#saved")).to_have_text("✓ Saved")
    one.keyboard.type("a")
    expect(one.locator("#theirs")).to_have_text("the cot sat dawn (accepted)")
    one.get_by_role("button", name="Replace it with mine").click()
    has("a cot sat dawn")
    one.keyboard.press("Escape")
    has("the cot sat dawn")


def test_typing_outlasts_a_restart_behind_a_token(serve, visit, path, network):
    first = serve(path, token="secret")
    page = visit(first, **PHONE)
    check_standards(page)
    page.get_by_label("Token").fill("secret")
    page.keyboard.press("Enter")
    expect(page.locator("#drop")).to_be_visible()
    page.wait_for_load_state()
    network.may_go_on.clear()
    page.evaluate(DROP, ["talk.wav", list(wav("the c?t"))])
    expect(page.locator("#uploads .state")).to_have_text("Reading")
    page.get_by_role("button", name="Cancel: talk.wav").press("Enter")
    expect(page.locator("#uploads .state")).to_have_text("Cancelled")
    expect(page.locator("#queue-title")).to_be_focused()
    network.may_go_on.set()
    page.get_by_role("button", name="Try again: talk.wav").click()
    page.locator("#documents").get_by_role("link", name="talk").click()
    page.get_by_role("link", name="Proofread").click()
    expect(page.locator("#saved")).to_have_text("✓ Saved")
    first.close()
    retype(page, "cat", "cot\n")
    expect(page.locator("#saved")).to_have_text("Not saved")
    serve(path, token="secret", port=int(first.url.rpartition(":")[2]))
    expect(page.locator("#saved")).to_have_text("✓ Saved")
    assert texts(path) == {"talk": "the cot"}
    page.click("#undo")
    until(lambda: texts(path) == {"talk": "the cat"})


def test_a_recording_is_played_searched_and_proofread_in_parts(serve, visit, path, long_speech, monkeypatch):
    monkeypatch.setattr(editor, "UTTERANCES_AT_ONCE", 2)
    server = serve(path)
    upload(server, "long.wav", wav(long_speech[: 40 * 16_000]))
    upload(server, "short.wav", wav("the c?t sat"))
    settled(server)
    page = visit(server, "/search?q=cot", **PHONE)
    playing = "async audio => { await audio.play(); return audio.error }"
    page.locator("h1").click()
    assert page.locator("article", has_text="short").locator("audio").evaluate(playing) is None
    page.goto(f"{server.url}/documents/1")
    page.locator(".listen").nth(2).click()
    until(lambda: page.evaluate("player.currentTime"))
    check_standards(page)
    page.locator(".text li a").nth(2).click()
    expect(page.locator("#keeping")).to_contain_text("Part 2 of")
    expect(page.locator("article.current")).to_have_attribute("data-id", "long#3")
    page.keyboard.press("r")
    page.locator("#entry").fill("all new")
    until(lambda: texts(path)["long"].splitlines()[2] == "all new")


def test_an_utterance_that_is_shown_in_parts_is_saved_whole(serve, visit, path):
    server, words = serve(path), [first + second for first in "abcdefghijklm" for second in "nopqrstuvw"]
    upload(server, "fast.wav", wav(" ".join(words)))
    settled(server)
    page = visit(server, "/documents/1/proofread?line=1#order=input")
    assert page.locator("article").count() > 1
    for word, typed in [("an", "first"), ("mw", "last"), ("first", "very first")]:
        retype(page, word, typed)
        words[words.index(word)] = typed
        until(lambda: texts(path)["fast"] == " ".join(words))
