"""A subword CTC recogniser that trains in minutes, because its input is wav2vec2's character emissions."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from lmdecode import Decoder, Muon, Task, error_rate
from recipes.common.tasks import Split

WEIGHTS = "model.safetensors"
STRIDE = 4  # 80 ms a frame, as in a FastConformer
WIDTH = 160
PLACES = 12
BATCH_FRAMES = 4000
FLOOR = -20.0


class Network(nn.Module):
    """A label's output weights are its own plus those of its letters, so that rare labels are learnt too."""

    def __init__(self, characters: int, labels: list[str]) -> None:
        super().__init__()
        self.front = nn.Conv1d(2 * characters, WIDTH, 3 * STRIDE, STRIDE, padding=STRIDE)
        self.lstm = nn.LSTM(WIDTH, WIDTH, batch_first=True, bidirectional=True)
        self.top = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.LayerNorm(WIDTH))
        known: dict[tuple[str, Any], int] = {}
        parts = [[known.setdefault(part, len(known) + 1) for part in _parts(label)] for label in labels]
        self.parts = nn.Buffer(pad_sequence(list(map(torch.tensor, parts)), batch_first=True))
        self.part_weights = nn.EmbeddingBag(len(known) + 1, WIDTH, mode="sum", padding_idx=0)
        nn.init.normal_(self.part_weights.weight, std=0.01)
        self.bias = nn.Parameter(torch.zeros(len(labels)))
        self.bias.data[0] = np.log(len(labels))

    def forward(self, emissions: Tensor) -> Tensor:
        features = torch.cat([4 * emissions.exp(), 1 - emissions / FLOOR], 2)
        values = functional.gelu(self.front(features.mT)).mT
        values = self.top(self.lstm(values)[0])
        return functional.linear(values, self.part_weights(self.parts), self.bias).float().log_softmax(2)

    @torch.no_grad()
    def emissions(self, matrices: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [self(torch.from_numpy(matrix)[None])[0].half().numpy() for matrix in matrices]


def _parts(label: str) -> list[tuple[str, Any]]:
    """The label itself, its length, and each letter by its place from either end."""
    places = [*enumerate(label[:PLACES]), *((-1 - i, letter) for i, letter in enumerate(label[:-4:-1]))]
    return [("label", label), ("length", len(label)), *(("letter", place) for place in places)]


class Training(Task):
    metric = "dev WER %"

    def __init__(self, network: Network, labels: list[str], tokenizer: Any, train: Split, dev: Split) -> None:
        super().__init__()
        self.network, self._decoder, self._dev = network, Decoder(labels), dev
        self.identity = {"labels": len(labels), "frames": train.frames}
        targets = [torch.tensor(found.ids) for found in tokenizer.encode_batch(train.references)]
        pairs = sorted(zip(train.emissions, targets, strict=True), key=lambda pair: len(pair[0]))
        self._batches: list[list[tuple[Tensor, Tensor]]] = [[]]
        for matrix, target in pairs:
            if len(self._batches[-1]) * len(matrix) > BATCH_FRAMES:
                self._batches.append([])
            self._batches[-1].append((torch.from_numpy(matrix), target))

    def batches(self, epoch: int, rank: int, processes: int) -> Sequence[Any]:
        # Short utterances come first at the start, where CTC has yet to find the alignment.
        return random.Random(epoch).sample(self._batches, len(self._batches)) if epoch else self._batches

    def forward(self, batch: list[tuple[Tensor, Tensor]]) -> Tensor:
        shift = random.randrange(STRIDE)
        inputs, targets = [matrix[shift:] for matrix, _ in batch], [target for _, target in batch]
        output = self.network(pad_sequence(inputs, batch_first=True, padding_value=FLOOR))
        lengths = [len(matrix) // STRIDE for matrix in inputs], list(map(len, targets))
        return functional.ctc_loss(output.transpose(0, 1), torch.cat(targets), *lengths, zero_infinity=True)

    def optimizer(self) -> torch.optim.Optimizer:
        parts = self.network.part_weights.weight
        matrices = {value: None for value in self.parameters() if value.ndim > 1 and value is not parts}
        others = [value for value in self.parameters() if value not in matrices]
        return Muon(matrices, others, lr=5e-3, weight_decay=0.05)

    def evaluate(self) -> float:
        texts = [self._decoder.greedy(matrix).text for matrix in self.network.emissions(self._dev.emissions)]
        return 100 * error_rate(self._dev.references, texts)

    def save(self, folder: Path) -> None:
        save_file(self.network.state_dict(), folder / WEIGHTS)
