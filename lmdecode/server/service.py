"""What all the parts of a server share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from lmdecode.server import limits
from lmdecode.server.models import Models
from lmdecode.server.refusals import Discretion, Refusal
from lmdecode.server.worker import Worker


@dataclass
class Service:
    models: Models
    discretion: Discretion
    worker: Worker = field(default_factory=lambda: Worker("models"))
    """All use of `models` is on it."""
    requests: int = 0
    """Those in hand."""

    @contextmanager
    def admitted(self) -> Iterator[None]:
        """Hold a place in the queue, or refuse at once."""
        if self.requests >= limits.REQUESTS:
            raise Refusal(429, f"the server has {limits.REQUESTS} requests in hand; try again shortly")
        self.requests += 1
        try:
            yield
        finally:
            self.requests -= 1
