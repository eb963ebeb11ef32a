"""Labels that stand for UTF-8 bytes: SentencePiece's byte fallback, and byte-level BPE.

A byte that is only part of a character is held in a string as a surrogate escape, as in Python's file names.
"""

import codecs
import re
import unicodedata
from collections.abc import Mapping, Sequence

_FALLBACK = re.compile(r"<0x([0-9A-Fa-f]{2})>")
# The end of one character, whole characters, and the start of another.
_POSSIBLE = re.compile("[\udc80-\udcbf]{0,3}[^\udc80-\udcff]*(?:[\udcc2-\udcf4][\udc80-\udcbf]{0,2})?")
_PART = re.compile("[\udc80-\udcff]")


def _table(kept: Sequence[int], stand_ins: Sequence[int]) -> dict[str, int]:
    """The byte of each character. Those in `kept` stand for themselves, and the rest take the stand-ins."""
    moved = [byte for byte in range(256) if byte not in kept]
    return {chr(byte): byte for byte in kept} | dict(zip(map(chr, stand_ins), moved, strict=False))


GPT2 = _table([*range(33, 127), *range(161, 173), *range(174, 256)], range(256, 324))
# icefall skips the letters that SentencePiece's normalisation would change.
ICEFALL = _table(
    range(32, 127), [code for code in range(256, 423) if unicodedata.is_normalized("NFKC", chr(code))]
) | {"▁": 0x20}


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def has_parts(text: str) -> bool:
    """Whether some bytes of the text are not whole characters."""
    return _PART.search(text) is not None


def assembled(text: str) -> str:
    """With its bytes joined into characters. Those that make none become U+FFFD."""
    return to_bytes(text).decode(errors="replace")


def split_unfinished(text: str) -> tuple[str, str]:
    """The assembled text, and the bytes at its end that may yet become a character."""
    data = to_bytes(text)
    whole, used = codecs.utf_8_decode(data, "replace", False)
    return whole, data[used:].decode(errors="surrogateescape")


def completed_by_each(texts: Sequence[str]) -> list[str]:
    """For each of the texts in a row, the characters that end in it."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    spaced = [*(text == " " for text in texts[1:]), True]
    return [decoder.decode(to_bytes(text), last) for text, last in zip(texts, spaced, strict=False)]


def fallback_text(label: str) -> str | None:
    """What a label such as <0xE2> writes."""
    match = _FALLBACK.fullmatch(label)
    return match and bytes.fromhex(match[1]).decode(errors="surrogateescape")


def table_text(label: str, table: Mapping[str, int]) -> str:
    """What a label of byte-level BPE writes. An added token that is not in the table writes itself."""
    if not all(char in table for char in label):
        return label
    return bytes(table[char] for char in label).decode(errors="surrogateescape")


def find_table(labels: Sequence[str]) -> Mapping[str, int] | None:
    """The table of byte-level BPE that the labels, special ones aside, are written in."""
    used = set("".join(labels))
    for table in (GPT2, ICEFALL):
        if not used <= table.keys():
            continue
        high = sum(table[char] >= 0x80 for char in used)
        if high >= 120:
            return table
        # Both tables are made of Latin letters, but words of a language do not read as UTF-8.
        texts = [table_text(label, table) for label in labels if len(label) > 1]
        spells = any(not _PART.sub("", text).isascii() for text in texts)
        marked = table is GPT2 and any(text.startswith(" ") for text in texts)
        if (spells or marked) and all(map(_POSSIBLE.fullmatch, texts)):
            return table
    return None
