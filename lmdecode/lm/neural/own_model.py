"""One of our own language models, as it is kept in a folder."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from lmdecode.lm.neural.architecture import Architecture
from lmdecode.lm.neural.networks import OwnNetwork, build_network
from lmdecode.lm.neural.vocabulary import Vocabulary, parse_vocabulary
from lmdecode.storage.model_folder import CONFIG, load_network, read_config, write_model

FORMAT = "lmdecode-neural-lm"
VERSION = 1


@dataclass
class OwnModel:
    network: OwnNetwork
    vocabulary: Vocabulary

    @classmethod
    def load(cls, folder: Path) -> "OwnModel":
        config, origin = read_config(folder, FORMAT, VERSION), str(folder / CONFIG)
        architecture = Architecture.parse(config.get("architecture"), origin)
        vocabulary = parse_vocabulary(config.get("vocabulary"), origin)
        return cls(
            load_network(folder, lambda: build_network(architecture, len(vocabulary.vocabulary))), vocabulary
        )

    def encode(self, line: str) -> list[int]:
        return [self.vocabulary.begin, *self.vocabulary.encode_line(line)]

    def stream(self, lines: Iterable[str]) -> Tensor:
        return encode_lines(self.vocabulary, lines)

    def save(self, folder: Path) -> None:
        config = {"architecture": asdict(self.network.architecture), "vocabulary": self.vocabulary.describe()}
        write_model(folder, FORMAT, VERSION, config, self.network.state_dict(), half=True)


def encode_lines(vocabulary: Vocabulary, lines: Iterable[str]) -> Tensor:
    ended = ([*vocabulary.encode_line(line), vocabulary.begin] for line in lines)
    return torch.from_numpy(np.fromiter(chain([vocabulary.begin], chain.from_iterable(ended)), np.int32))
