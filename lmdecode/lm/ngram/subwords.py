"""The tokenizer of a subword n-gram model."""

from collections.abc import Iterable
from typing import Any

from lmdecode.errors import needs_extra
from lmdecode.lm.ngram.units import UNKNOWN

DEFAULT_SIZE = 1000


def train_tokenizer(lines: Iterable[str], size: int) -> Any:
    """Byte-pair encoding over characters, in which ▁ begins a word. It has every character of the text."""
    with needs_extra("models", "a subword n-gram model"):
        from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
    tokenizer = Tokenizer(models.BPE(unk_token=UNKNOWN))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    trainer = trainers.BpeTrainer(vocab_size=size, special_tokens=[UNKNOWN], show_progress=False)
    tokenizer.train_from_iterator(lines, trainer)
    return tokenizer


def spell_in_tokens(tokenizer: Any, block: str) -> str:
    """The lines of `block`, with spaces between their tokens."""
    lines = [" ".join(line.split()) for line in block.split("\n")]
    return "\n".join(
        " ".join(line.tokens) for line in tokenizer.encode_batch(lines, add_special_tokens=False)
    )
