"""The panel, as the recipes that use it open it."""

import argparse
import logging
from collections.abc import Collection
from functools import cache
from pathlib import Path

from lmdecode import Decoder, Transcript
from lmdecode.lm import load_lm
from recipes.panel.lms import lm_source
from recipes.panel.samples import Sample, sample


def by_document(
    decoder: Decoder, part: Sample, *, context: bool = False, confidence: bool = False
) -> list[Transcript]:
    """With each document's own LMs and weights. With `context` too, it is what the commands do."""
    results: list[Transcript] = []
    for lines in (part.emissions[page] for page in part.documents):
        own, before = decoder.for_document(lines), None
        for line in lines:
            results.append(own.decode(line, context=before, confidence=confidence))
            before = (results[-1].text or before) if context else None
    return results


class Panel:
    """It reads the command line. `groups` are those that were asked for."""

    def __init__(self, description: str | None, groups: Collection[str]) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="the data folder")
        parser.add_argument("--work", type=Path, default=Path("work/panel"))
        parser.add_argument("--groups", nargs="+", choices=list(groups), default=list(groups))
        arguments = parser.parse_args()
        self.groups, self._data, self.work = arguments.groups, arguments.data, arguments.work
        self.work.mkdir(parents=True, exist_ok=True)
        self._load = cache(
            lambda name: name if name == "auto" else load_lm(lm_source(name, self._data, self.work))
        )
        logging.getLogger("lmdecode").setLevel(logging.ERROR)

    def sample(self, name: str) -> Sample:
        return sample(name, self._data, self.work)

    def decoder(self, part: Sample, lms: str) -> Decoder:
        """With nothing given. `lms` are names joined by +."""
        return Decoder(part.labels, list(map(self._load, lms.split("+"))), sentence_boundaries=part.speech)
