"""The panel, as the recipes that use it open it."""

import argparse
import logging
from collections.abc import Collection
from functools import cache
from pathlib import Path

from lmdecode import Decoder
from lmdecode.lm import load_lm
from recipes.panel.lms import lm_source
from recipes.panel.samples import Sample, sample


class Panel:
    """It reads the command line. `groups` are those that were asked for."""

    def __init__(self, description: str | None, groups: Collection[str]) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="the data folder")
        parser.add_argument("--work", type=Path, default=Path("work/panel"))
        parser.add_argument("--groups", nargs="+", choices=list(groups), default=list(groups))
        arguments = parser.parse_args()
        self.groups, self._data, self._work = arguments.groups, arguments.data, arguments.work
        self._work.mkdir(parents=True, exist_ok=True)
        self._load = cache(lambda name: load_lm(lm_source(name, self._data, self._work)))
        logging.getLogger("lmdecode").setLevel(logging.ERROR)

    def sample(self, name: str) -> Sample:
        return sample(name, self._data, self._work)

    def decoder(self, part: Sample, lms: str) -> Decoder:
        """With nothing given. `lms` are names joined by +."""
        return Decoder(part.labels, list(map(self._load, lms.split("+"))), sentence_boundaries=part.speech)
