from urllib.parse import unquote, urlsplit

import pytest

from tests.manual.markdown import ROOT, anchors, links

FOLDERS = ("docs", "recipes", "examples", "lmdecode/pretrained")
PAGES = sorted([*ROOT.glob("*.md"), *(page for name in FOLDERS for page in (ROOT / name).rglob("*.md"))])


def local_links(page):
    """Each link within the project, with the file and the anchor that it names."""
    for link in links(page):
        if not (parts := urlsplit(link)).scheme:
            target = page.parent / unquote(parts.path) if parts.path else page
            yield link, target.resolve(), unquote(parts.fragment)


def broken_links(page):
    return [
        link
        for link, target, anchor in local_links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_to_files_and_headings_that_exist(page):
    assert broken_links(page) == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# What `it` does\n\n[a](#what-it-does) [b](page.md#what) ![c](c.png) `[d](d.md)`")
    assert broken_links(page) == ["page.md#what", "c.png"]


def test_every_page_of_the_manual_is_linked_from_another():
    linked = {target for page in PAGES for _, target, _ in local_links(page) if target != page.resolve()}
    assert [page.name for page in (ROOT / "docs").rglob("*.md") if page.resolve() not in linked] == []
