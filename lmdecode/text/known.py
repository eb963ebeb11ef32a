"""Text that is known apart from the recogniser's reading, and who wrote it."""

from dataclasses import dataclass
from enum import StrEnum

ONLY_MACHINE_TEXT = (
    "has only text that a machine read, which is no ground truth; proofread it with `lmdecode explain`, "
    "or mark pages that you have checked elsewhere with `lmdecode correct --accept`"
)


class Status(StrEnum):
    MACHINE = "machine"
    """A recogniser wrote it. It is never a reference, and a new reading takes its place."""
    REFERENCE = "reference"
    """Ground truth that came with the input. The machine's reading is shown, and measured against it."""
    EDITED = "edited"
    """A proofreader changed or confirmed some of its words, and does not vouch for the rest."""
    ACCEPTED = "accepted"
    """A proofreader vouches for all of it."""


@dataclass(frozen=True, slots=True)
class KnownText:
    """The text of a line or an utterance that came with the input, or from a proofreader."""

    text: str
    status: Status = Status.REFERENCE
    confirmed: tuple[int, ...] = ()
    """In an edited text, the words that the proofreader typed or kept, by their place from 0."""

    @property
    def checked(self) -> bool:
        """Whether a person made or accepted all of it, so that it may serve as ground truth."""
        return self.status in (Status.REFERENCE, Status.ACCEPTED)

    @property
    def proofread(self) -> bool:
        """Whether it is a proofreader's work, which stands in the place of the machine's reading."""
        return self.status in (Status.EDITED, Status.ACCEPTED)
