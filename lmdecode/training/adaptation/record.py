"""What adapting did: its steps, and the journal from which a killed run goes on."""

import logging
import shutil
import time
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from lmdecode.datasets.shared_paths import shareable_path
from lmdecode.errors import InputError
from lmdecode.storage.files import read_versioned, write_json

logger = logging.getLogger(__name__)

RECORD = "adaptation.json"
FORMAT, VERSION = "lmdecode-adaptation", 1


@dataclass(frozen=True)
class Step:
    name: str
    kept: bool
    error_rate: float | None = None
    """On the held-out known lines, if there are any and the step did not learn from them."""
    lm_cost: float | None = None
    """Without known lines: what the LM charges a character of held-out greedy text, in nats."""
    model_labelled: int = 0
    """The lines that it trained on, whole or in part, with the decoder's own text."""


@dataclass(frozen=True)
class PageToCorrect:
    page: str
    expected_errors: float
    """In words, going by their confidences."""
    words: int


@dataclass(frozen=True)
class Adaptation:
    """What `adapt` returns. The model's folder keeps it as adaptation.json."""

    metric: str
    held_out: list[str]
    """The pages or recordings that the steps were judged on."""
    steps: list[Step]
    pages_to_correct: list[PageToCorrect]
    """Unlabelled ones, with the most expected errors first."""

    def save(self, folder: Path, identity: str, learnt: Collection[str] | None) -> None:
        """`learnt` is what `learnt_by` will give."""
        content = {"identity": identity, **asdict(self), "learnt": None if learnt is None else sorted(learnt)}
        write_json(folder / RECORD, {"format": FORMAT, "version": VERSION, **content})

    def shareable(self, given: Sequence[Path]) -> "Adaptation":
        """With its pages named without the folders above the `given` inputs."""

        def short(page: str) -> str:
            return shareable_path(Path(page), None, given) if Path(page).is_absolute() else page

        pages = [replace(page, page=short(page.page)) for page in self.pages_to_correct]
        return replace(self, held_out=list(map(short, self.held_out)), pages_to_correct=pages)

    @classmethod
    def finished(cls, folder: Path, identity: str) -> "Adaptation | None":
        """The record in `folder`, if the same inputs and options made it."""
        if not (folder / RECORD).is_file():
            return None
        content = read_versioned(folder / RECORD, FORMAT, VERSION)
        try:
            steps = [Step(**step) for step in content["steps"]]
            pages = [PageToCorrect(**page) for page in content["pages_to_correct"]]
            found = cls(content["metric"], content["held_out"], steps, pages)
            return found if content["identity"] == identity else None
        except (KeyError, TypeError) as error:
            raise InputError(f"{folder / RECORD}: damaged ({error!r:.80})") from error


class Journal:
    """The steps that are done, the time that they took, and what later steps need to know of them."""

    def __init__(self, folder: Path, identity: str, seconds: float) -> None:
        self.folder, self.budget = folder, seconds
        self._path = folder / "journal.json"
        content = read_versioned(self._path, FORMAT, VERSION) if self._path.is_file() else {}
        if content.get("identity") == identity:
            logger.info("resuming, %.1f minutes in", content["seconds"] / 60)
        else:
            if content:
                logger.info("the unfinished run had other inputs or options; starting afresh")
            shutil.rmtree(folder, ignore_errors=True)
            content = {"identity": identity, "seconds": 0.0, "steps": [], "notes": {}}
        self.identity = identity
        self.steps = [Step(**step) for step in content["steps"]]
        self.notes: dict[str, Any] = content["notes"]
        self._start = time.monotonic() - content["seconds"]
        self._written = time.monotonic()

    @property
    def spent(self) -> float:
        return time.monotonic() - self._start

    @property
    def left(self) -> float:
        return max(self.budget - self.spent, 0.0)

    def note(self, name: str, value: Any) -> Any:
        """The value first noted under `name`, so that a resumed run decides as the killed one did."""
        if name not in self.notes:
            self.notes[name] = value
            self.write()
        return self.notes[name]

    def tick(self) -> None:
        """Keep the time, so that a killed run is charged for nearly all that it took."""
        if time.monotonic() > self._written + 30:
            self.write()

    def write(self) -> None:
        content = {"identity": self.identity, "seconds": self.spent, "notes": self.notes}
        steps = [asdict(step) for step in self.steps]
        write_json(self._path, {"format": FORMAT, "version": VERSION, **content, "steps": steps})
        self._written = time.monotonic()
