"""The known texts that come with inputs, without the inputs."""

from contextlib import suppress
from pathlib import Path

from lmdecode.datasets.kaldi import read_kaldi
from lmdecode.datasets.listings import is_listing
from lmdecode.datasets.manifest import MANIFEST_SUFFIXES, read_manifest
from lmdecode.errors import InputError
from lmdecode.pages.page import is_page_file, read_page
from lmdecode.pages.xml.parsing import NotAPageError
from lmdecode.storage.files import plain_suffix, read_lines


def has_machine_text(path: Path) -> bool:
    """Whether it is a page with text that is no ground truth."""
    with suppress(NotAPageError):
        return is_page_file(path) and any(line.text and not line.reference for line in read_page(path).lines)
    return False


def transcripts_in(path: Path) -> list[str] | None:
    """Those of a manifest, a page, a Kaldi folder or a LibriSpeech chapter. None for anything else.

    Of a page, only the lines that a person made or accepted.
    """
    if is_page_file(path):
        with suppress(NotAPageError):
            page = read_page(path)
            texts = (page.whole_text or "").splitlines() or [line.reference or "" for line in page.lines]
            return [text for text in texts if text]
        return None
    if path.name.endswith(".trans.txt"):
        return [line.partition(" ")[2] for line in read_lines(path)]
    if path.is_dir() and is_listing(path):
        items = read_kaldi(path)
    elif not path.is_dir() and plain_suffix(path) in MANIFEST_SUFFIXES - {".txt"}:
        items = read_manifest(path)
    else:
        return None
    pages = {item.id: item.file for item in items if not item.text and item.path and is_page_file(item.path)}
    if items and not pages and all(item.text is None for item in items):
        raise InputError(f"{path}: has no text column; add one, or name a file of plain text .txt")
    return [
        text
        for item in items
        for text in (item.id in pages and transcripts_in(item.file)) or [item.text or ""]
    ]
