"""Texts by id: references, and hypotheses in the formats that we and other tools write."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from lmdecode.errors import InputError
from lmdecode.inputs.finding import walk
from lmdecode.inputs.manifest import Item, NoHeaderError, by_id, plain_suffix, read_manifest
from lmdecode.media.pages import LINE_MARK, NotAPageError, is_page_file, read_page
from lmdecode.storage.files import StrPath, read_lines

_TABLES = {".tsv", ".csv", ".jsonl", ".ndjson", ".json"}
_LIKE_AN_ID = re.compile(r"\S*(?:[A-Za-z_-][0-9]|_)\S*")


class _Numbered(dict[str, str]):
    """Texts that came without ids, by their place in the file."""


def read_texts(source: StrPath, known_ids: Collection[str] = ()) -> dict[str, str]:
    """The texts in a manifest, a page, a CTM file, a file of lines with or without ids, or a folder of those.

    `known_ids` are those of the other side, which show that lines begin with an id. Lines without one are
    numbered from 1.
    """
    path = Path(source)
    items = _folder_items(path) if path.is_dir() else _file_items(path, path.stem, known_ids)
    rows = by_id(items, path)
    texts = {key: item.text or "" for key, item in rows.items()}
    if not texts:
        raise InputError(f"{path}: holds no text; give a table with the columns id and text")
    return _Numbered(texts) if all(item.numbered for item in rows.values()) else texts


def match_ids(wanted: Collection[str], texts: Mapping[str, str], source: StrPath) -> dict[str, str]:
    """`texts` under the ids of `wanted`. Where no id is shared, "clips/a.wav" may stand for "a"."""
    if isinstance(texts, _Numbered) or isinstance(wanted, _Numbered):
        if len(wanted) != len(texts):
            raise InputError(
                f"{source}: has {len(texts)} texts for {len(wanted)}, and without ids on both sides they are "
                "paired in order; give both files the columns id and text"
            )
        return dict(zip(wanted, texts.values(), strict=True))
    if any(key in texts for key in wanted):
        return dict(texts)
    names = {_bare(key): key for key in wanted}
    renamed = {names.get(_bare(key), key): text for key, text in texts.items()}
    if len(names) < len(wanted) or len(renamed) < len(texts) or not any(key in renamed for key in wanted):
        raise InputError(
            f"{source}: none of its ids (such as {next(iter(texts))!r}) is on the other side "
            f"(such as {next(iter(wanted))!r}); are they of the same inputs?"
        )
    return renamed


def _bare(key: str) -> str:
    return re.sub(r"\.[A-Za-z]\w{2,3}$", "", key.rpartition("/")[2])


def read_pair(references: StrPath, hypotheses: StrPath) -> tuple[dict[str, str], dict[str, str]]:
    """Both sides under the same ids. If one side has no ids, the two are paired in order."""
    expected = read_texts(references)
    found = read_texts(hypotheses, expected)
    if isinstance(expected, _Numbered):
        expected = read_texts(references, found)
    return expected, match_ids(expected, found, hypotheses)


def _folder_items(folder: Path) -> Iterator[Item]:
    paths = [path for path in walk(folder) if path.suffix.lower() in (".txt", ".xml", ".ctm", *_TABLES)]
    # LibriSpeech lists a chapter's texts in one file, and keeps other text files beside those.
    for path in [path for path in paths if path.name.endswith(".trans.txt")] or paths:
        name = path.relative_to(folder).with_suffix("").as_posix().removesuffix(".gt")
        if path.suffix.lower() == ".txt" and not path.name.endswith(".trans.txt"):
            yield Item(name, text=" ".join(read_lines(path)))
            continue
        try:
            yield from _file_items(path, name)
        except NotAPageError:
            continue


def _file_items(path: Path, name: str, known_ids: Collection[str] = ()) -> Iterable[Item]:
    if is_page_file(path):
        return _page_items(path, name)
    suffix = plain_suffix(path)
    if suffix == ".ctm":
        return _ctm_items(path)
    if suffix in (".srt", ".vtt"):
        raise InputError(f"{path}: subtitles have no ids; write the results as jsonl, tsv, text or ctm")
    try:
        rows = read_manifest(path)
    except NoHeaderError:
        if suffix == ".csv":
            raise
        return _line_items(path, known_ids, tabbed=suffix == ".tsv")
    return [item for row in rows for item in _row_items(row, path)]


def _page_items(path: Path, name: str) -> list[Item]:
    return [Item(name + LINE_MARK + line.id, text=line.text) for line in read_page(path).lines]


def _row_items(row: Item, path: Path) -> list[Item]:
    if isinstance(lines := row.extra.get("lines"), list):
        try:
            return [Item(str(line["id"]), text=str(line["text"])) for line in lines]
        except (KeyError, TypeError) as error:
            raise InputError(f"{path}: each of the lines of {row.id!r} needs an id and a text") from error
    if row.path and is_page_file(row.path):
        return _page_items(row.path, row.id)
    if row.text is None:
        raise InputError(f"{path}: {row.id!r} has no text; name the column of transcripts 'text'")
    return [row]


def _ctm_items(path: Path) -> list[Item]:
    words = defaultdict(list)
    for number, line in enumerate(read_lines(path), 1):
        if line.strip() and not line.startswith(";;"):
            try:
                key, _, start, _, word, *_ = line.split()
                words[key].append((float(start), word))
            except ValueError as error:
                raise InputError(
                    f"{path}: line {number}: expected an id, a channel, a start, a duration and a word"
                ) from error
    return [
        Item(key, text=" ".join(word for _, word in sorted(timed, key=lambda pair: pair[0])))
        for key, timed in words.items()
    ]


def _line_items(path: Path, known_ids: Collection[str], *, tabbed: bool) -> list[Item]:
    lines = list(read_lines(path))
    while lines and not lines[-1].strip():
        lines.pop()
    filled = [line for line in lines if line.strip()]
    if sum("\t" in line.strip() for line in filled) > len(filled) / 2 or tabbed:
        rows = [line.rstrip().split("\t") for line in filled]
        if any(len(row) > 2 for row in rows) or all(len(row) == 1 for row in rows):
            raise InputError(f"{path}: has no header row; name its columns id and text, separated by a tab")
        return [Item(row[0].strip(), text="".join(row[1:])) for row in rows]
    firsts = [line.split()[0] for line in filled]
    known = sum(first in known_ids for first in firsts) > len(firsts) / 2
    if known or (len(set(firsts)) == len(firsts) and all(map(_LIKE_AN_ID.fullmatch, firsts))):
        return [Item(key, text=line.strip()[len(key) :]) for key, line in zip(firsts, filled, strict=True)]
    return [Item(str(number), text=line, numbered=True) for number, line in enumerate(lines, 1)]
