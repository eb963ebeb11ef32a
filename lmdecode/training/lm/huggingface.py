"""A Hugging Face causal model as something to train and to save."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from lmdecode.lm.neural.huggingface import quiet, read_pretrained, window_of, wrap_tokenizer
from lmdecode.lm.neural.networks import Network, Output
from lmdecode.storage.model_folder import CONFIG


class PretrainedNetwork(Network):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.width = model.get_output_embeddings().weight.shape[1]
        self.window = window_of(model)

    def stack(self) -> list[nn.Module]:
        lists = (module for module in self.model.modules() if isinstance(module, nn.ModuleList))
        return list(next(lists, []))

    def forward(self, tokens: Tensor, state: Tensor | None = None, *, predict: bool = True) -> Output:
        if not predict:
            return Output(self.model.base_model(input_ids=tokens, use_cache=False)[0], None)
        result = self.model(input_ids=tokens, use_cache=False, output_hidden_states=True)
        return Output(result.hidden_states[-1], result.logits)


class PretrainedModel:
    def __init__(self, folder: Path, name: str) -> None:
        model, self._raw = read_pretrained(folder, name)
        self._tokenizer = wrap_tokenizer(model, self._raw, name)
        self.network = PretrainedNetwork(model)

    def encode(self, line: str) -> list[int]:
        return [self._tokenizer.begin, *self._tokenizer.encode(line, True)]

    def stream(self, lines: Iterable[str]) -> Tensor:
        tokens = [self._tokenizer.begin]
        for line in lines:
            tokens += self._tokenizer.encode(line + "\n", len(tokens) == 1)
        return torch.tensor(tokens, dtype=torch.int32)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as staging, quiet():
            self.network.model.save_pretrained(staging)
            self._raw.save_pretrained(staging)
            for path in sorted(Path(staging).iterdir(), key=lambda path: path.name == CONFIG):
                if path.is_file():
                    path.replace(folder / path.name)
