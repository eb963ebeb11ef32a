"""What a recogniser's labels mean: the blank, word boundaries, special tokens and text."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import NamedTuple

from lmdecode.errors import InputError

MAX_LABELS = 1_000_000

_BLANKS = ("", "<blank>", "<blk>", "<ctc>", "[blank]", "<ctc_blank>")
_PADS = ("<pad>", "[pad]")
_SPACES = ("<space>", "<sp>", "[space]")
_SPECIAL = re.compile(r"</?\|?[A-Za-z][\w/|-]*>|\[[A-Z]{3,}\]|\[unused\d+\]|\[(?:unk|pad|blank|space)\]|⁇")
# Marks that begin a word, that continue the one before, that end one, and that continue into the next.
_OPENERS, _JOINS_LEFT, _CLOSER, _JOINS_RIGHT = ("▁", "Ġ"), "##", "</w>", "@@"


class Piece(NamedTuple):
    """What a label adds to the text. Without text it is a space if it opens a word, and else silent."""

    text: str
    opens: bool = False
    closes: bool = False


_SILENT, _SPACE = Piece(""), Piece("", opens=True)


class Alphabet:
    """`blank` may be one past the last label: the emissions then have an extra last column."""

    def __init__(
        self,
        labels: Iterable[str] | Mapping[str, int],
        blank: int | str | None = None,
        boundary: str | None = None,
    ) -> None:
        self.labels = _label_list(labels)
        self.blank_given = blank is not None
        self.blank = self._find_blank() if blank is None else self._check_blank(blank)
        spoken = [label for column, label in enumerate(self.labels) if column != self.blank]
        self.boundary = _find_boundary(spoken) if boundary is None else _check_boundary(boundary, spoken)
        self.pieces = [_piece(label, self.boundary) for label in self.labels]
        self.pieces[self.blank : self.blank + 1] = [_SILENT]
        self.characters = "".join(sorted({char for piece in self.pieces for char in piece.text}))
        self.has_boundaries = any(piece.opens or piece.closes for piece in self.pieces)
        self.space = self.pieces.index(_SPACE) if _SPACE in self.pieces else None
        if not self.characters:
            raise InputError(f"none of the labels {self.labels[:8]} writes any text")

    def _find_blank(self) -> int:
        for names in (_BLANKS, _PADS):
            found = [column for column, label in enumerate(self.labels) if label.lower() in names]
            if len(found) > 1:
                named = " and ".join(f"{self.labels[column]!r} ({column})" for column in found[:3])
                raise InputError(f"the blank could be {named}; pass blank= with its column")
            if found:
                return found[0]
        return len(self.labels)

    def _check_blank(self, blank: int | str) -> int:
        count = len(self.labels)
        if isinstance(blank, str) and blank in self.labels:
            return self.labels.index(blank)
        if isinstance(blank, Integral) and -count <= int(blank) <= count:
            return int(blank) + (count if int(blank) < 0 else 0)
        raise InputError(f"blank={blank!r} is neither a label nor a column from 0 to {count}")

    def check_columns(self, columns: int) -> None:
        """Accept a width other than that of `pieces` only if it lacks nothing but a final <s> and </s>."""
        count = len(self.labels)
        if columns == count - 2 and set(self.labels[-2:]) == {"<s>", "</s>"} and self.blank < columns:
            return
        if columns == count:
            raise InputError(
                f"emissions have {columns} columns for {count} labels, and no label is a known blank; "
                "pass blank= with the blank's column"
            )
        if columns == count + 1 and not self.blank_given:
            raise InputError(
                f"emissions have {columns} columns but there are {count} labels, {self.labels[self.blank]!r} "
                f"among them; if the extra last column is the blank, pass blank={count}"
            )
        raise InputError(
            f"emissions have {columns} columns but there are {count} labels; "
            "is this the label file of the same model?"
        )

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


def _find_boundary(labels: list[str]) -> str:
    """The label or mark that sets words apart, or "" if there is none."""

    def marks(mark: str, test: str) -> bool:
        return any(getattr(label, test)(mark) and label.strip(mark[0]) for label in labels if label != mark)

    found = [mark for mark in _OPENERS if marks(mark, "startswith")]
    found += [_JOINS_LEFT] * marks(_JOINS_LEFT, "startswith")
    found += [mark for mark in (_CLOSER, _JOINS_RIGHT) if marks(mark, "endswith")]
    if len(found) > 1:
        raise InputError(f"the labels mark words with both {found[0]!r} and {found[1]!r}; pass boundary=")
    # A bar is only a character where the alphabet has a real space.
    spaces = [label for label in labels if label == " " or label.lower() in _SPACES]
    return [*found, *spaces, *(label for label in ("▁", "|") if label in labels), ""][0]


def _check_boundary(boundary: str, labels: list[str]) -> str:
    if not isinstance(boundary, str) or not any(
        label.startswith(boundary) or label.endswith(boundary) for label in labels
    ):
        raise InputError(f"boundary={boundary!r} is neither a label nor a mark that begins or ends one")
    return boundary


def _piece(label: str, boundary: str) -> Piece:
    if label and (label.isspace() or label.lower() in _SPACES or (label == boundary != _JOINS_LEFT)):
        return _SPACE
    if not label or label == "\0" or _SPECIAL.fullmatch(label):
        return _SILENT
    if boundary == _JOINS_LEFT:
        joined = label.startswith(boundary) and label != boundary
        return Piece(label[2:] if joined else label, opens=not joined)
    if boundary == _JOINS_RIGHT:
        return Piece(label.removesuffix(boundary), closes=not label.endswith(boundary))
    spaced = label.replace(boundary, " ") if boundary else label
    text = "".join(spaced.split())
    return Piece(text, spaced[0].isspace(), spaced[-1].isspace()) if text else _SPACE
