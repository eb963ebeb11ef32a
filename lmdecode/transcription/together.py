"""Running several recognisers over each document, with shares of its own."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from lmdecode.recognizers.ensemble import DocumentEnsemble, Ensemble
from lmdecode.records import Document, Segment
from lmdecode.transcription.network import Advance, Network


@dataclass(frozen=True)
class Together(Network):
    backend: Ensemble

    def read(self, batch: Iterable[Document], advance: Advance) -> Iterator[list[Document]]:
        done: list[Document] = []
        for unread in batch:
            ensemble = DocumentEnsemble(self.backend)
            for [document] in Network(ensemble, self.cutting, self.info, self.device).read([unread], advance):
                done.append(_accounted(document, ensemble))
                ensemble.accounts.clear()
                if document.unfinished:
                    yield done
                    done = []
        yield done


def _accounted(document: Document, ensemble: DocumentEnsemble) -> Document:
    def accounted(segment: Segment) -> Segment:
        if (account := ensemble.accounts.get(id(segment.emissions))) is None:
            return segment
        return replace(segment, readings=account.readings, frame_size=segment.frame_size * account.stretch)

    return replace(document, segments=list(map(accounted, document.segments)), shares=ensemble.shares)
