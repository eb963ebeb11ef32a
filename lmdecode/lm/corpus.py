"""Reading the text that language models are trained and measured on: a sentence a line."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from lmdecode.datasets.finding import walk
from lmdecode.datasets.labels import Labels, read_labels
from lmdecode.datasets.transcripts import has_machine_text, transcripts_in
from lmdecode.errors import InputError
from lmdecode.lm.ngram.units import SPACE
from lmdecode.pages.page import is_page_file
from lmdecode.storage.files import StrPath, opener, plain_suffix, reading
from lmdecode.text.alphabet import Alphabet
from lmdecode.text.known import ONLY_MACHINE_TEXT
from lmdecode.text.normalization import Normalizer

Files = StrPath | Iterable[StrPath]

MAX_LINE_LENGTH = 10_000_000
"""In characters."""

_BLOCK_LENGTH = 1 << 20
# The white space beyond ASCII, at which `str.split` splits and the core does not.
_WIDE_SPACES = [space for space in map(chr, range(0x80, 0x3001)) if space.isspace()]
_SENTENCE_MARKER = re.compile(r"(?<!\S)</?s>(?!\S)")


def as_paths(files: Files) -> list[StrPath]:
    return [files] if isinstance(files, str | os.PathLike) else list(files)


def normalizer_for(
    labels: Sequence[str] | StrPath | None, unit: str, numbers: str = "auto"
) -> Normalizer | None:
    """What rewrites text for a recogniser's labels, which are a list or a source for `read_labels`."""
    if labels is None and numbers not in ("auto", "keep"):
        raise InputError("numbers are spelt out for a recogniser; name it with --labels")
    if labels is None:
        return None
    found = read_labels(labels) if isinstance(labels, str | os.PathLike) else Labels(list(labels))
    alphabet = Alphabet(found.labels, found.blank)
    return Normalizer(
        alphabet.characters, whole_words=unit == "word", spells_bytes=alphabet.spells_bytes, numbers=numbers
    )


def read_text(
    files: Files, *, characters: bool = False, normalizer: Normalizer | None = None, keep_empty: bool = False
) -> Iterator[str]:
    """The lines of text files (plain or compressed) and the texts of manifests, pages and folders.

    With `characters`, a file that is spelled out for `lmplz` ("a <space> c a t") is read as its plain text.
    """
    for path in as_paths(files):
        for block in read_blocks(path, characters=characters, normalizer=normalizer):
            lines = (" ".join(line.split()) for line in block.removesuffix("\n").split("\n"))
            yield from lines if keep_empty else filter(None, lines)


def read_blocks(
    path: StrPath, *, characters: bool = False, normalizer: Normalizer | None = None
) -> Iterator[str]:
    """The same text as `read_text`, many whole lines at a time, with any ASCII white space."""
    spelled_out = None
    for block in _blocks_of_people(Path(path)):
        if "\0" in block:
            raise InputError(f"{path}: not UTF-8 text (it has zero bytes); save it as UTF-8")
        if not block.isascii():
            block = block.replace("\ufeff", "")
            for space in _WIDE_SPACES:
                block = block.replace(space, " ")
        if "<" in block and "s>" in block:
            block = _SENTENCE_MARKER.sub("", block)
        if spelled_out is None:
            spelled_out = characters and f" {SPACE} " in block
        if spelled_out:
            block = block.replace(" ", "").replace(SPACE, " ")
        yield normalizer(block) if normalizer else block


def _blocks_of_people(path: Path) -> Iterator[str]:
    """An LM that learnt a recogniser's mistakes would favour them, so pages give only their checked lines."""
    is_empty = True
    for block in _blocks(path):
        is_empty = False
        yield block
    if is_empty and any(map(has_machine_text, walk(path) if path.is_dir() else [path])):
        raise InputError(f"{path}: {ONLY_MACHINE_TEXT}")


def _blocks(path: Path) -> Iterator[str]:
    if (texts := transcripts_in(path)) is not None:
        for start in range(0, len(texts), 10_000):
            block = "".join(" ".join(text.split()) + "\n" for text in texts[start : start + 10_000])
            yield block.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair
    elif path.is_dir():
        for file in walk(path):
            if plain_suffix(file) == ".txt" or (is_page_file(file) and transcripts_in(file)):
                # A file's last line need not end.
                yield from (block.removesuffix("\n") + "\n" for block in _blocks(file))
    else:
        yield from _text_blocks(path)


def _text_blocks(path: StrPath) -> Iterator[str]:
    with reading(path), opener(path)(path, "rt", encoding="utf-8-sig") as file:
        while block := file.read(_BLOCK_LENGTH):
            room = MAX_LINE_LENGTH - (len(block) - block.rfind("\n") - 1)
            rest = file.readline(room + 1)
            if len(rest.removesuffix("\n")) > room:
                raise InputError(
                    f"{path}: has a line of over {MAX_LINE_LENGTH:,} characters; "
                    "write a sentence or a paragraph a line"
                )
            yield block + rest
