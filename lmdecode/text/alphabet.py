"""What a recogniser's labels mean: the blank, word boundaries, special tokens and text."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from lmdecode.errors import InputError
from lmdecode.text import byte_labels

MAX_LABELS = 1_000_000

_BLANKS = ("", "<blank>", "<blk>", "<ctc>", "[blank]", "<ctc_blank>")
_PADS = ("<pad>", "[pad]")
_SPACES = ("<space>", "<sp>", "[space]")
_SPECIAL = re.compile(r"</?\|?[A-Za-z][\w/|-]*>|\[[A-Z]{3,}\]|\[unused\d+\]|\[(?:unk|pad|blank|space)\]|⁇")
# Marks that begin a word, that continue the one before, that end one, and that continue into the next.
_OPENERS, _JOINS_LEFT, _CLOSER, _JOINS_RIGHT = ("▁", "Ġ"), "##", "</w>", "@@"
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1b\x7f]")


class Piece(NamedTuple):
    """What a label adds to the text. Without text it is a space if it opens a word, and else silent.

    The text of a byte label may be part of a character: see `byte_labels`.
    """

    text: str
    opens: bool = False
    closes: bool = False


_SILENT, _SPACE = Piece(""), Piece("", opens=True)


class Alphabet:
    """`blank` may be one past the last label: the emissions then have an extra last column.

    Special labels such as <unk> are silent, except those in `literal`, which are written as they stand.
    """

    def __init__(
        self,
        labels: Iterable[str] | Mapping[str, int],
        blank: int | str | None = None,
        boundary: str | None = None,
        *,
        literal: Collection[str] = (),
    ) -> None:
        self.labels = _label_list(labels)
        if isinstance(literal, str):
            raise InputError(f"literal is a list of labels, not the string {literal!r:.60}")
        self.literal = frozenset(literal)
        self.blank_given = blank is not None
        self.blank = self._find_blank() if blank is None else self._check_blank(blank)
        real = self.labels[: len(self.labels) - count_disambiguators(self.labels)]
        spoken = [label for column, label in enumerate(real) if column != self.blank]
        fallback = {label: text for label in spoken if (text := byte_labels.fallback_text(label))}
        plain = [label for label in spoken if label not in fallback and not is_special_label(label)]
        table = byte_labels.find_table(plain)
        if boundary is not None:
            self.boundary = _check_boundary(boundary, spoken)
        else:
            self.boundary = _find_boundary(spoken, byte_level=table is byte_labels.GPT2)

        def piece(label: str) -> Piece:
            if label in fallback:
                return _written(_CONTROLS.sub("", fallback[label]), "")
            if label.lower() in _SPACES or label.isspace() or "" != label == self.boundary != _JOINS_LEFT:
                return _SPACE
            if is_special_label(label) and label not in self.literal:
                return _SILENT
            text = _CONTROLS.sub("", byte_labels.table_text(label, table)) if table else label
            return _written(text, "" if table and self.boundary in _OPENERS else self.boundary)

        self.pieces = [*map(piece, real), *[_SILENT] * (len(self.labels) - len(real))]
        self.pieces[self.blank : self.blank + 1] = [_SILENT]
        written = set("".join(piece.text for piece in self.pieces))
        self.spells_bytes = byte_labels.has_parts("".join(written))
        """Whether several labels may make one character."""
        self._writable = written
        usual = set(plain).difference(self.literal)
        own = {c for label, p in zip(real, self.pieces, strict=False) if label in usual for c in p.text}
        self.characters = "".join(sorted(char for char in own or written if not byte_labels.has_parts(char)))
        """Those that the recogniser has labels for, which leaves out what it can only spell in bytes."""
        self.has_boundaries = any(piece.opens or piece.closes for piece in self.pieces)
        self.space = self.pieces.index(_SPACE) if _SPACE in self.pieces else None
        if not written:
            raise InputError(f"none of the labels {self.labels[:8]} writes any text")

    def can_write(self, char: str) -> bool:
        return char in self._writable or (self.spells_bytes and not char.isascii())

    def encoded_pieces(self) -> list[tuple[bytes, bool, bool]]:
        """The pieces as the core takes them."""
        return [(byte_labels.to_bytes(text), opens, closes) for text, opens, closes in self.pieces]

    def _find_blank(self) -> int:
        found = named_blanks(self.labels)
        if len(found) > 1:
            named = " and ".join(f"{self.labels[column]!r} ({column})" for column in found[:3])
            raise InputError(f"the blank could be {named}; pass blank= with its column")
        return found[0] if found else len(self.labels)

    def _check_blank(self, blank: int | str) -> int:
        count = len(self.labels)
        if isinstance(blank, str) and blank in self.labels:
            return self.labels.index(blank)
        if isinstance(blank, Integral) and -count <= int(blank) <= count:
            return int(blank) + (count if int(blank) < 0 else 0)
        raise InputError(f"blank={blank!r} is neither a label nor a column from 0 to {count}")

    def check_columns(self, columns: int) -> None:
        """Accept a width other than that of `pieces` only if it lacks just a final <s> </s>, or #0 #1 ..."""
        count = len(self.labels)
        unused = 2 if set(self.labels[-2:]) == {"<s>", "</s>"} else count_disambiguators(self.labels)
        if unused and columns == count - unused and self.blank < columns:
            return
        if columns == count:
            raise InputError(
                f"emissions have {columns} columns for {count} labels, and no label is a known blank; "
                "pass blank= with the blank's column"
            )
        named = named_blanks(self.labels)
        cure = "is this the label file of the same model?"
        if columns == count + 1 and named and not self.blank_given:
            cure = f"if the blank is the last column, not {self.labels[self.blank]!r}, pass blank={count}"
        elif columns == count + 1 and self.blank < count:
            cure = f"if they lack the blank, insert an empty label at its column, {self.blank}"
        elif columns == count + 2 and not named:
            cure = 'if they are a PaddleOCR dictionary, add its blank and its space: ["", *labels, " "]'
        elif columns == count - 1 and self.labels[-1].isspace():
            cure = "if the last one, which is white space, is there by accident, remove it"
        raise InputError(f"emissions have {columns} columns but there are {count} labels; {cure}")

    def write(self, columns: Iterable[int], gap: bool = False) -> tuple[str, bool]:
        """The text of some labels, and whether a space is due after it. `gap` says that one is due before."""
        parts = []
        for column in columns:
            text, opens, closes = self.pieces[column]
            gap = gap or opens
            if text:
                parts.append(" " + text if gap else text)
                gap = closes
        return "".join(parts), gap


def is_special_label(label: str) -> bool:
    """Whether it names something, as <unk> and <space> do, and does not spell it."""
    return label in ("", "\0") or label.lower() in _SPACES or _SPECIAL.fullmatch(label) is not None


def named_blanks(labels: Sequence[str]) -> list[int]:
    """The columns whose labels are names for the blank or, failing that, for padding."""
    blanks = [column for column, label in enumerate(labels) if label.lower() in _BLANKS]
    return blanks or [column for column, label in enumerate(labels) if label.lower() in _PADS]


def seems_blank(emissions: npt.NDArray[Any], column: int) -> bool:
    """Whether the first column (0) or the last (-1) wins frames as a blank does: many, in several runs."""
    # This test settles the usual case without a pass over the whole matrix.
    if 3 * np.count_nonzero(emissions[:, column] > emissions[:, -1 - column]) < max(len(emissions), 1):
        return False
    winners = emissions.argmax(1)
    wins = np.bincount(winners, minlength=emissions.shape[1])
    runs = np.count_nonzero(np.diff(winners == column % len(wins), prepend=False, append=False)) // 2
    often = 3 * wins[column] >= len(winners) and wins[column] == wins.max()
    return bool(often and runs >= 2 and wins[column] > wins[-1 - column])


def count_disambiguators(labels: Sequence[str]) -> int:
    """How many of the last labels are #0, #1 and so on, which Kaldi and icefall list for their graphs."""
    tail = list(labels[labels.index("#0") :]) if "#0" in labels else []
    return len(tail) if tail == [f"#{number}" for number in range(len(tail))] else 0


def _label_list(labels: Iterable[str] | Mapping[str, int]) -> list[str]:
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise InputError(f"labels are a list of strings or a mapping to columns, not {labels!r:.60}")
    listed = list(labels)
    if isinstance(labels, Mapping):
        if set(labels.values()) != set(range(len(listed))):
            raise InputError(f"a mapping of labels must use each column from 0 to {len(listed) - 1} once")
        listed.sort(key=labels.__getitem__)
    if not 1 <= len(listed) <= MAX_LABELS:
        raise InputError(f"there are {len(listed):,} labels; a decoder takes from 1 to {MAX_LABELS:,}")
    for column, label in enumerate(listed):
        if not isinstance(label, str) or re.search("[\ud800-\udfff]", label):
            raise InputError(f"label {column} is {label!r:.40}, which is not text")
    return [str(label) for label in listed]


def _find_boundary(labels: list[str], *, byte_level: bool) -> str:
    """The label or mark that sets words apart, or "" if there is none."""
    long = [label for label in labels if len(label) > 1]
    marked = {mark: [x for x in long if x.startswith(mark)] for mark in (*_OPENERS, _JOINS_LEFT)}
    marked |= {mark: [x for x in long if x.endswith(mark)] for mark in (_CLOSER, _JOINS_RIGHT)}
    counts = {mark: sum(x != mark and x.strip(mark[0]) != "" for x in xs) for mark, xs in marked.items()}
    # A large vocabulary holds other marks by chance, such as Maltese words in Ġ.
    found = [mark for mark, count in counts.items() if count > max(counts.values()) / 10]
    if len(found) > 1:
        raise InputError(f"the labels mark words with both {found[0]!r} and {found[1]!r}; pass boundary=")
    if byte_level:
        return found[0] if found else "Ġ" * ("Ġ" in labels)
    # A bar is only a character where the alphabet has a real space, or is the whole keyboard, as in OCR.
    spaces = [label for label in labels if label == " " or label.lower() in _SPACES]
    keyboard = {*"{}~\\^"} <= {*labels} and not any(map(is_special_label, long))
    return [*found, *spaces, *(label for label in ("▁", "|") if label in labels and not keyboard), ""][0]


def _check_boundary(boundary: str, labels: list[str]) -> str:
    if not isinstance(boundary, str) or not any(
        label.startswith(boundary) or label.endswith(boundary) for label in labels
    ):
        raise InputError(f"boundary={boundary!r} is neither a label nor a mark that begins or ends one")
    return boundary


def _written(label: str, boundary: str) -> Piece:
    if not label:
        return _SILENT
    if boundary == _JOINS_LEFT:
        joined = label.startswith(boundary) and label != boundary
        return Piece(label[2:] if joined else label, opens=not joined)
    if boundary == _JOINS_RIGHT:
        return Piece(label.removesuffix(boundary), closes=not label.endswith(boundary))
    spaced = label.replace(boundary, " ") if boundary else label
    text = "".join(spaced.split())
    return Piece(text, spaced[0].isspace(), spaced[-1].isspace()) if text else _SPACE
