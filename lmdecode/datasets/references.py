"""Texts by id: references, and hypotheses in the formats that we and other tools write."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lmdecode.datasets.finding import walk
from lmdecode.datasets.manifest import NoHeaderError, by_id, read_manifest
from lmdecode.datasets.text_lines import line_items, shared_ids
from lmdecode.datasets.timed_references import (
    TIMED_SUFFIXES,
    Timed,
    TimedText,
    by_channel,
    choices_in,
    timed_items,
)
from lmdecode.errors import InputError
from lmdecode.pages.page import is_page_file, read_page
from lmdecode.pages.xml.parsing import LINE_MARK, NotAPageError
from lmdecode.records import CHANNEL_MARK, Item
from lmdecode.storage.files import StrPath, plain_suffix, read_lines, refuse_pipe
from lmdecode.text.alternatives import Alternatives
from lmdecode.text.forms import composed
from lmdecode.text.known import ONLY_MACHINE_TEXT, Status
from lmdecode.text.scripts import join_words, without_word_gaps

logger = logging.getLogger(__name__)

_TABLES = {".tsv", ".csv", ".jsonl", ".ndjson", ".json"}
UNCHECKED = "unchecked line"
_NOT_TRUTH = (Status.MACHINE, Status.EDITED)


@dataclass(frozen=True)
class Texts:
    """Texts that were read from `path` already. They serve wherever the path of a file of texts does."""

    path: StrPath
    items: list[Item]

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__


class _Texts(dict[str, str]):
    unchecked: Collection[str] = ()
    """The ids of the lines of pages that a machine read and nobody accepted."""


class _Numbered(dict[str, str]):
    """Texts that came without ids, by their place in the file."""

    spare = 0
    """Empty lines at the end of the file, which are texts only if the other side has that many."""

    def padded(self, count: int) -> "_Numbered":
        fits = len(self) < count <= len(self) + self.spare
        return _Numbered({str(n): self.get(str(n), "") for n in range(1, count + 1)}) if fits else self


def read_texts(source: StrPath, known_ids: Collection[str] = ()) -> dict[str, str]:
    """The texts in a manifest, a page, CTM or STM, a file of lines with or without ids, or a folder of those.

    `known_ids` are those of the other side, which show that lines begin with an id. Lines without one are
    numbered from 1. Of a page, only the lines that are ground truth count.
    """
    texts = _read_all(source, known_ids)
    return _checked(texts, _unchecked(texts), source)


def _unchecked(texts: dict[str, str]) -> Collection[str]:
    return texts.unchecked if isinstance(texts, _Texts) else ()


def _checked(texts: dict[str, str], unchecked: Collection[str], source: StrPath) -> dict[str, str]:
    """Without the unchecked lines, and the pages that were joined from any of them."""
    if not unchecked:
        return texts
    dropped = {*unchecked, *map(_whole, unchecked)}
    checked = {key: text for key, text in texts.items() if key not in dropped}
    if not any(checked.values()):
        raise InputError(f"{source}: {ONLY_MACHINE_TEXT}")
    return checked


def _read_all(source: StrPath, known_ids: Collection[str] = ()) -> dict[str, str]:
    refuse_pipe(path := Path(source))
    known_ids = () if isinstance(known_ids, _Numbered) else known_ids
    if isinstance(source, Texts):
        items: Iterable[Item] = source.items
    else:
        items = _folder_items(path, known_ids) if path.is_dir() else _file_items(path, path.stem, known_ids)
    rows = by_id(items, path)
    texts = _Texts({key: "" if item.text is None else item.text for key, item in rows.items()})
    texts.unchecked = [key for key, item in rows.items() if item.extra.get(UNCHECKED)]
    if not texts:
        raise InputError(f"{path}: holds no text; give a table with the columns id and text")
    if not all(item.numbered for item in rows.values()):
        return texts
    numbered = _Numbered(texts)
    while numbered and not numbered[next(reversed(numbered))].strip():
        numbered.popitem()
        numbered.spare += 1
    return numbered


def match_ids(wanted: Collection[str], texts: Mapping[str, str], source: StrPath) -> dict[str, str]:
    """`texts` under the ids of `wanted`. Where no id is shared, "clips/a.wav" may stand for "a"."""
    if isinstance(texts, _Numbered) or isinstance(wanted, _Numbered):
        texts = texts.padded(len(wanted)) if isinstance(texts, _Numbered) else texts
        if len(wanted) != len(texts):
            raise InputError(
                f"{source}: has {len(texts)} texts for {len(wanted)}, and without ids on both sides they are "
                "paired in order; give both files the columns id and text"
            )
        return dict(zip(wanted, texts.values(), strict=True))
    for name in (_plain, _bare):
        names = {name(key): key for key in wanted}
        renamed = {names.get(name(key), key): text for key, text in texts.items()}
        if len(names) == len(wanted) and len(renamed) == len(texts) and any(key in renamed for key in wanted):
            return renamed
        if any(key in texts for key in wanted):
            return dict(texts)
    raise InputError(
        f"{source}: none of its ids (such as {next(iter(texts))!r}) is on the other side "
        f"(such as {next(iter(wanted))!r}); are they of the same inputs?"
    )


def _plain(key: str) -> str:
    """macOS decomposes the accents in file names, and CTM has no room for a space in an id."""
    return "_".join(composed(key).split())


def _bare(key: str) -> str:
    return re.sub(r"\.[A-Za-z]\w{2,3}$", "", _plain(key).rpartition("/")[2])


def read_pair(references: StrPath, hypotheses: StrPath) -> tuple[dict[str, str], dict[str, str]]:
    """Both sides under the same ids. If one side has no ids, the two are paired in order."""
    found = _read_all(hypotheses)
    expected = _read_all(references, found)
    if isinstance(expected, _Numbered) and isinstance(found, _Numbered):
        if ids := shared_ids(expected.values(), found.values()):
            expected, found = _read_all(references, ids), _read_all(hypotheses, ids)
    elif not found.keys() <= expected.keys() or isinstance(found, _Numbered):
        found = _read_all(hypotheses, expected)
    if isinstance(expected, _Numbered):
        expected = expected.padded(len(found))
    if not expected:
        raise InputError(f"{references}: holds no text; give a table with the columns id and text")
    if is_page_file(Path(references)) or is_page_file(Path(hypotheses)):
        found = _named_like(found, expected)
    unchecked = _unchecked(expected)
    expected, found = _rejoined(expected, found), _rejoined(found, expected)
    found = _without_ignored(match_ids(expected, found, hypotheses), hypotheses, expected)
    expected = _checked(expected, unchecked, references)
    return _spaced_like(expected, references, found), _spaced_like(found, hypotheses, expected)


def _named_like(page: dict[str, str], other: dict[str, str]) -> dict[str, str]:
    """Two sides of one page each are the same page, whatever their files are called."""
    ours, theirs = (set(map(_whole, side)) for side in (page, other))
    if len(ours) != 1 or len(theirs) != 1 or isinstance(page, _Numbered) or isinstance(other, _Numbered):
        return page
    [old], [new] = ours, theirs
    return {new + key.removeprefix(old): text for key, text in page.items()}


def _without_ignored(texts: dict[str, str], source: StrPath, references: Mapping[str, str]) -> dict[str, str]:
    """Without the words that fall in an STM's ignored segments."""
    kept, untimed = dict(texts), False
    for key, reference in references.items():
        if isinstance(reference, TimedText) and reference.ignored and (text := texts.get(key)):
            if isinstance(text, TimedText):
                kept[key] = text.outside(reference.ignored)
            else:
                untimed = True
    if untimed:
        logger.warning(
            "%s: has no times, so words in ignored segments count as inserted; score CTM or JSON Lines",
            source,
        )
    return kept


def _rejoined(texts: dict[str, str], others: Mapping[str, str]) -> dict[str, str]:
    """The utterances or lines "talk#1", "talk#2" and so on as one text, unless the others have them too."""
    if isinstance(texts, _Numbered) or (isinstance(others, _Numbered) and len(others) == len(texts)):
        return texts
    names = set(map(_bare, others))
    # Two segmenters find different lines on one page.
    wholes = names | {_bare(_whole(key)) for key in others if not _is_utterance(key)}
    apart = {_whole(key) for key in texts if _bare(key) in names}
    parts: dict[str, list[str]] = {}
    for key, text in texts.items():
        whole = _whole(key)
        known = _is_utterance(key) if isinstance(others, _Numbered) else _bare(whole) in wholes
        parts.setdefault(whole if known and whole not in apart else key, []).append(text)
    return {key: lines[0] if len(lines) == 1 else join_words(lines) for key, lines in parts.items()}


def _whole(key: str) -> str:
    return key.rpartition(LINE_MARK)[0] or key


def _is_utterance(key: str) -> bool:
    return LINE_MARK in key and key.rpartition(LINE_MARK)[2].partition(CHANNEL_MARK)[0].isdecimal()


def _spaced_like(texts: dict[str, str], source: StrPath, others: Mapping[str, str]) -> dict[str, str]:
    """CTM does not say whether spaces part its words, which in Chinese, say, is up to the other side."""
    if plain_suffix(source) != ".ctm" or any(without_word_gaps(text) != text for text in others.values()):
        return texts
    return {key: without_word_gaps(text) for key, text in texts.items()}


def _folder_items(folder: Path, known_ids: Collection[str]) -> Iterator[Item]:
    paths = [
        path for path in walk(folder) if path.suffix.lower() in (".txt", ".xml", *TIMED_SUFFIXES, *_TABLES)
    ]
    # LibriSpeech lists a chapter's texts in one file, and keeps other text files beside those.
    for path in [path for path in paths if path.name.endswith(".trans.txt")] or paths:
        name = path.relative_to(folder).with_suffix("").as_posix().removesuffix(".gt")
        if path.suffix.lower() == ".txt" and not path.name.endswith(".trans.txt"):
            yield Item(name, text=" ".join(read_lines(path)))
            continue
        try:
            yield from _file_items(path, name, known_ids)
        except NotAPageError:
            continue


def _file_items(path: Path, name: str, known_ids: Collection[str] = ()) -> Iterable[Item]:
    if is_page_file(path):
        return _page_items(path, name)
    suffix = plain_suffix(path)
    if suffix in TIMED_SUFFIXES:
        return timed_items(path, known_ids)
    if suffix in (".srt", ".vtt"):
        raise InputError(f"{path}: subtitles have no ids; write the results as jsonl, tsv, text or ctm")
    try:
        rows = read_manifest(path)
    except NoHeaderError:
        if suffix == ".csv":
            raise
        rows = None
    if rows is None or (suffix not in _TABLES and _are_prose(rows)):
        items = line_items(path, list(read_lines(path)), known_ids, tabbed=suffix == ".tsv")
        if suffix != ".trn":
            return items
        return [
            replace(item, text=Alternatives.of(choices_in(item.text or "", path, item.id))) for item in items
        ]
    return [item for row in rows for item in _row_items(row, path, known_ids)]


def _are_prose(rows: list[Item]) -> bool:
    """Whether a line that passed for a header, such as "file, text", is only a line among others."""
    return 2 * sum(" " in row.id and not (row.path and row.path.suffix) for row in rows) > len(
        rows
    ) or not any(row.text or (row.path and row.path.suffix) for row in rows)


def _page_items(path: Path, name: str) -> list[Item]:
    page = read_page(path)
    if page.whole_text:
        return [Item(name, text=join_words(page.whole_text.splitlines()))]
    return [
        Item(name + LINE_MARK + line.id, text=line.text, extra={UNCHECKED: line.status in _NOT_TRUTH})
        for line in page.lines
    ]


def _row_items(row: Item, path: Path, known_ids: Collection[str]) -> list[Item]:
    if isinstance(lines := row.extra.get("lines"), list):
        try:
            # The lines of a recording are the stretches that it was cut into, which few references share.
            if row.extra.get("unit") == "seconds" and not any(line["id"] in known_ids for line in lines):
                return by_channel(_utterances(row, lines), known_ids)
            return [Item(str(line["id"]), text=str(line["text"])) for line in lines]
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(f"{path}: each of the lines of {row.id!r} needs an id and a text") from error
    if row.path and is_page_file(row.path) and not row.line:
        return _page_items(row.path, row.id)
    if row.text is None:
        raise InputError(f"{path}: {row.id!r} has no text; name the column of transcripts 'text'")
    if row.extra.get("unit") == "seconds" and isinstance(row.extra.get("words"), list):
        text = TimedText(row.text)
        with suppress(
            AttributeError, KeyError, TypeError
        ):  # another program's words, which may have no times
            text.parts = _utterances(row, [{"text": row.text}])
            return [replace(row, text=text)]
    return [row]


def _utterances(row: Item, lines: list[dict[str, Any]]) -> list[Timed]:
    """The lines of a recording in our JSON Lines, in their order, with the times of their words."""
    words = defaultdict(list)
    for word in row.extra.get("words") or ():
        words[word.get("line")].append(Timed(row.id, "", word["start"], word["end"], word["text"]))
    return [
        Timed(row.id, str(line.get("channel", 0) + 1), 0, 0, str(line["text"]), words=words[line.get("id")])
        for line in lines
    ]
