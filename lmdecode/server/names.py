"""The name that a client gives a file is only text. This makes a file's name of it."""

import re
import unicodedata
from pathlib import PurePosixPath

_UNSAFE = re.compile(r'[<>:"/\\|?*]')
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
"""Windows keeps these names for itself."""
_STEM_BYTES, _SUFFIX_BYTES = 180, 12
"""Most file systems allow 255, and a number and an export's suffix may be added."""
_JOINERS = "\u200c\u200d"
"""Invisible, but part of the spelling in Persian and the scripts of India."""


def safe_part(text: str) -> str:
    """One visible name, with no folder in it and nothing that any system forbids."""
    composed = unicodedata.normalize("NFC", " ".join(text.split()))
    printable = "".join(char for char in composed if char.isprintable() or char in _JOINERS)
    name = _cut(_UNSAFE.sub("_", printable), _STEM_BYTES).strip(". ") or "file"
    return f"_{name}" if _DEVICES.fullmatch(name) else name


def stem_and_suffix(name: str) -> tuple[str, str]:
    """("Letter 3", ".jpg") for "C:\\scans\\Letter 3.JPG"."""
    path = PurePosixPath(name.replace("\\", "/"))
    if re.fullmatch(rf"\.[A-Za-z0-9]{{1,{_SUFFIX_BYTES}}}", path.suffix):
        return safe_part(path.stem), path.suffix.lower()
    return safe_part(path.name), ""


def _cut(text: str, most_bytes: int) -> str:
    return text.encode()[:most_bytes].decode(errors="ignore")
