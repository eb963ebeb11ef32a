"""Collections of lines whose emissions are known."""

import string

import numpy as np

from lmdecode import Decoder, Document, Place, RecognizerInfo, Segment, search
from lmdecode.collection.store import Collection

LATIN = ["", " ", *string.ascii_letters, *"éèÉçœ0123456789-.,'"]


def written(pieces, labels=LATIN):
    """Two frames for each piece: a label, or a mapping of labels to their probabilities."""
    rows = np.full((2 * len(pieces), len(labels)), 1e-8)
    rows[1::2, 0] = 1
    for row, piece in zip(rows[::2], pieces, strict=True):
        for label, probability in (piece if isinstance(piece, dict) else {piece: 1}).items():
            row[labels.index(label)] = probability
    return np.log(rows / rows.sum(1, keepdims=True)).astype(np.float32)


def document(name, lines, labels=LATIN, **info):
    """Its lines are named 0, 1 and so on."""
    info = RecognizerInfo(labels, 0, **({"images": "frame_rate" not in info} | info))
    decoder = Decoder(labels, blank=0, direction=info.direction)
    segments = []
    for number, line in enumerate(lines):
        emissions = line if isinstance(line, np.ndarray) else written(line, labels)
        segment = Segment(Place(name, str(number)), decoder.decode(emissions), emissions=emissions)
        segments.append(segment.timed(1 / info.frame_rate) if info.frame_rate else segment)
    return Document(name, segments, recognizer=info)


def collect(path, *documents):
    with Collection(path, create=True) as collection:
        collection.add(documents)
    return path


def found(source, query, **options):
    """The ids of the hits, in the order of the ids."""
    return sorted(hit.id for hit in search(source, query, **options))
