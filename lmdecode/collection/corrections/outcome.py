"""What became of the corrections for one file."""

from dataclasses import dataclass, field
from pathlib import Path

from lmdecode.collection.corrections.rows import Correction

BACKUP_SUFFIX = ".orig"


@dataclass
class Outcome:
    placed: list[Correction] = field(default_factory=list)
    """Those whose text the file now has, whether or not it had it before."""
    overtaken: list[Correction] = field(default_factory=list)
    """Those whose line somebody has changed since."""
    content: str | None = None
    """The new content of a file of text. None if nothing changes."""


def backup_of(path: Path) -> Path:
    """Where the file is kept as it was before it was first corrected."""
    return path.with_name(path.name + BACKUP_SUFFIX)
