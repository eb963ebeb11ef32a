"""Hugging Face causal language models."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from torch import Tensor
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)

from lmdecode.errors import InputError
from lmdecode.lm.neural.attention import AttentionTree, Pool, TreeAttention
from lmdecode.lm.neural.huggingface_text import PretrainedTokenizer
from lmdecode.lm.neural.quantization import quantize
from lmdecode.lm.neural.tree import ROWS_PER_PASS, Floats, Head, Node, PrefixTree

logger = logging.getLogger(__name__)

WINDOW = 256

# Shows the quantiser which channels are large. That depends little on the text.
_SAMPLE = (
    "When the rain had stopped she walked down to the harbour and asked whether the boat from Lisbon was in. "
    '"I don\'t think so," said Mr. Hale, who had been mending nets since 6:30. '
    "well you know we were going to talk about the budget but nobody had the numbers so it was put off\n"
    "Le conseil a décidé de rouvrir la bibliothèque. Cells divide more slowly as the temperature falls, "
    "and yet he could not believe that all his labour had been in vain"
)

_attention: ContextVar[TreeAttention] = ContextVar("attention")


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, *_: Any, scaling: float | None = None, **__: Any
) -> tuple[Tensor, None]:
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    return _attention.get()(query, key, value, scaling)[None], None


transformers.AttentionInterface.register("lmdecode_tree", _attend)


def _packed_body(body: Any, tokens: Tensor, positions: Tensor, attention: TreeAttention) -> Tensor:
    previous = _attention.set(attention)
    try:
        return body(input_ids=tokens[None], position_ids=positions[None], use_cache=False)[0][0]
    finally:
        _attention.reset(previous)


class PlainTree(PrefixTree):
    """For any architecture: whole prefixes go through the model's own forward pass, and nothing is cached."""

    def __init__(self, model: Any, window: int) -> None:
        super().__init__(window)
        self._model = model

    def _rows(self, nodes: Sequence[Node]) -> Iterator[tuple[list[int], Tensor]]:
        """For each distinct node, its places in `nodes` and its next-token log-probabilities."""
        places: dict[Node, list[int]] = {}
        for place, node in enumerate(nodes):
            places.setdefault(node, []).append(place)
        inner = {node.parent for node in places}
        leaves = sorted((node for node in places if node not in inner), key=lambda node: -node.depth)
        while leaves:
            length = leaves[0].depth + 1
            count = max(1, ROWS_PER_PASS // length)
            batch, leaves = leaves[:count], leaves[count:]
            # No token sees the padding to its right.
            tokens = [leaf.last_tokens(length) + [leaf.token] * (length - 1 - leaf.depth) for leaf in batch]
            logits = self._model(
                input_ids=torch.tensor(tokens, device=self._model.device), use_cache=False
            ).logits
            for row, leaf in enumerate(batch):
                ancestor: Node | None = leaf
                while ancestor and ancestor in places:
                    yield places.pop(ancestor), logits[row, ancestor.depth].float().log_softmax(0).cpu()
                    ancestor = ancestor.parent

    @torch.inference_mode()
    def logprobs(self, nodes: Sequence[Node], tokens: Sequence[int]) -> Floats:
        scores = np.empty(len(nodes), np.float32)
        for places, row in self._rows(nodes):
            scores[places] = row.numpy()[[tokens[place] for place in places]]
        return scores

    @torch.inference_mode()
    def distributions(self, nodes: Sequence[Node], columns: Tensor | None = None) -> Tensor:
        rows = {}
        for places, row in self._rows(nodes):
            rows.update(dict.fromkeys(places, row if columns is None else row[columns]))
        return torch.stack([rows[place] for place in range(len(nodes))])


@contextmanager
def quiet() -> Iterator[None]:
    """Keep transformers' progress bars and reports off the terminal."""
    logs = transformers.utils.logging
    verbosity, bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        yield
    finally:
        logs.set_verbosity(verbosity)
        if bars:
            logs.enable_progress_bar()


def check_causal(config: dict[str, Any], name: str) -> None:
    """Refuse another kind of model, going by its config.json."""
    kind, found = config.get("model_type"), config.get("architectures") or []
    expected = MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(kind) if isinstance(kind, str) else None
    if expected is None and "auto_map" in config:
        raise InputError(f"{name}: needs its own code, which is never run; use a model that transformers has")
    # AutoModelForCausalLM would also open BERT, or half of Whisper, but neither has learnt to predict text.
    reads_both_ways = str(kind) in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not config.get("is_decoder")
    if expected is None or (expected not in found and (reads_both_ways or config.get("is_encoder_decoder"))):
        raise InputError(
            f"{name}: is a {found[0] if found else kind or 'model of unknown type'}, not a causal language "
            "model; give one such as HuggingFaceTB/SmolLM2-135M"
        )


def read_pretrained(folder: Path, name: str, dtype: torch.dtype = torch.float32) -> tuple[Any, Any]:
    """The model and the tokenizer in `folder`."""
    if not any(folder.glob("*.safetensors")):
        raise InputError(
            f"{name}: has no model.safetensors, and pickled weights are never loaded; "
            "convert them with save_pretrained"
        )
    options = {"trust_remote_code": False, "local_files_only": True}
    try:
        with quiet():
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **options)
            model, report = transformers.AutoModelForCausalLM.from_pretrained(
                folder, use_safetensors=True, dtype=dtype, output_loading_info=True, **options
            )
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name}: cannot load this model ({cause}); is the folder complete?") from error
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name}: the weights lack {missing[0]}; are they those of this config.json?")
    if not tokenizer.encode("the", add_special_tokens=False):
        raise InputError(f"{name}: has no tokenizer; save it into the same folder with save_pretrained")
    return model.eval(), tokenizer


def wrap_tokenizer(model: Any, tokenizer: Any, name: str) -> PretrainedTokenizer:
    begin = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
    size = model.get_output_embeddings().weight.shape[0]
    if begin is None or begin >= size or tokenizer.vocab_size > size:
        raise InputError(f"{name}: the tokenizer has no start or end token, or is not this model's")
    return PretrainedTokenizer(tokenizer, size, begin)


def window_of(model: Any) -> int:
    config = model.config.get_text_config()
    names = ("max_position_embeddings", "sliding_window", "attention_chunk_size")
    limits = [getattr(config, name, None) for name in names]
    return min([WINDOW, *(limit for limit in limits if isinstance(limit, int) and limit > 0)])


def build_tree(model: Any, tokenizer: PretrainedTokenizer, name: str, *, int8: bool) -> PrefixTree:
    """The cached tree if it reproduces the model's own forward pass, and the plain one otherwise."""
    config, output, window = model.config.get_text_config(), model.get_output_embeddings(), window_of(model)
    head = Head(
        output.weight,
        getattr(output, "bias", None),
        scale=(getattr(config, "logit_scale", None) or 1.0)
        / (getattr(config, "logits_scaling", None) or 1.0),
        cap=getattr(config, "final_logit_softcapping", None),
    )
    sample = [tokenizer.begin, *tokenizer.encode(_SAMPLE, True)][:window]
    body, plain = model.base_model, PlainTree(model, window)
    tree = AttentionTree(partial(_packed_body, body), head, window)
    expected, implementation = _probe(plain, sample), model.config._attn_implementation
    tolerance = 1e-4 if model.dtype == torch.float32 else 0.25
    with quiet():
        try:
            model.set_attn_implementation("lmdecode_tree")
            agrees = (
                _only_attends(config)
                and model.config._attn_implementation == "lmdecode_tree"
                and (float((_probe(tree, sample) - expected).abs().mean()) < tolerance)
            )
        except Exception:  # An architecture can fail in any way when it is given packed tokens.
            logger.debug("packed attention failed for %s", name, exc_info=True)
            agrees = False
        if not agrees:
            model.set_attn_implementation(implementation)
            logger.info("%s: this architecture cannot share cached prefixes, so it will be slow", name)
            return plain
    if int8:
        # The first token's activations are thousands of times the others', and every token attends to it.
        tree.freeze_root(tokenizer.begin)
        chain = TreeAttention(pool := Pool(), [tuple(range(pool.take() + 1)) for _ in sample], model.device)
        run = partial(_packed_body, body, torch.tensor(sample), torch.arange(len(sample)), chain)
        tree.head = quantize(body, head, run)
    return tree


def _only_attends(config: Any) -> bool:
    """A recurrent or convolutional layer mixes the packed tokens, perhaps too little for the probe to see."""
    layers = getattr(config, "layer_types", None) or ()
    return set(layers) <= {"full_attention", "sliding_attention", "chunked_attention", "attention"}


def _probe(tree: PrefixTree, sample: list[int]) -> Tensor:
    """Distributions on a small branching tree, of which a part is cached first."""
    trunk = tree.descend(tree.child(None, sample[0]), sample[1:3])
    branches = [tree.descend(trunk, sample[3:5]), tree.descend(trunk, sample[5:7])]
    return torch.cat([tree.distributions([trunk]), tree.distributions(branches)])
