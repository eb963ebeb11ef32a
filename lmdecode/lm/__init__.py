"""Language models: the contract, n-gram and neural models, and what can be done with any of them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lmdecode.errors import needs_extra

if TYPE_CHECKING:
    from lmdecode.lm.contract import GenerativeLM as GenerativeLM
    from lmdecode.lm.contract import LabelAwareLM as LabelAwareLM
    from lmdecode.lm.contract import LanguageModel as LanguageModel
    from lmdecode.lm.contract import SubwordLM as SubwordLM
    from lmdecode.lm.contract import TextLM as TextLM
    from lmdecode.lm.corpus import normalizer_for as normalizer_for
    from lmdecode.lm.corpus import read_text as read_text
    from lmdecode.lm.loading import load_lm as load_lm
    from lmdecode.lm.neural.loading import load_neural_lm as load_neural_lm
    from lmdecode.lm.ngram.editing import convert_ngram as convert_ngram
    from lmdecode.lm.ngram.editing import mix_ngrams as mix_ngrams
    from lmdecode.lm.ngram.editing import prune_ngram as prune_ngram
    from lmdecode.lm.ngram.model import NgramLM as NgramLM
    from lmdecode.lm.ngram.pricing import Pricing as Pricing
    from lmdecode.lm.ngram.subwords import train_tokenizer as train_tokenizer
    from lmdecode.lm.ngram.training import train_ngram as train_ngram
    from lmdecode.lm.perplexity import evaluate as evaluate
    from lmdecode.lm.perplexity import fit_weights as fit_weights
    from lmdecode.lm.perplexity import score_lines as score_lines
    from lmdecode.lm.sampling import sample as sample
    from lmdecode.training.lm.adaptation import adapt_lm as adapt_lm
    from lmdecode.training.lm.classifier import Classifier as Classifier
    from lmdecode.training.lm.classifier import train_classifier as train_classifier
    from lmdecode.training.lm.embeddings import export_embeddings as export_embeddings
    from lmdecode.training.lm.trainer import train_neural_lm as train_neural_lm

# Exports load on first use, since the neural ones import torch.
_HOMES = {
    "Classifier": "training.lm.classifier",
    "GenerativeLM": "lm.contract",
    "LabelAwareLM": "lm.contract",
    "LanguageModel": "lm.contract",
    "NgramLM": "lm.ngram.model",
    "Pricing": "lm.ngram.pricing",
    "SubwordLM": "lm.contract",
    "TextLM": "lm.contract",
    "adapt_lm": "training.lm.adaptation",
    "convert_ngram": "lm.ngram.editing",
    "evaluate": "lm.perplexity",
    "export_embeddings": "training.lm.embeddings",
    "fit_weights": "lm.perplexity",
    "load_lm": "lm.loading",
    "load_neural_lm": "lm.neural.loading",
    "mix_ngrams": "lm.ngram.editing",
    "normalizer_for": "lm.corpus",
    "prune_ngram": "lm.ngram.editing",
    "read_text": "lm.corpus",
    "sample": "lm.sampling",
    "score_lines": "lm.perplexity",
    "train_classifier": "training.lm.classifier",
    "train_neural_lm": "training.lm.trainer",
    "train_ngram": "lm.ngram.training",
    "train_tokenizer": "lm.ngram.subwords",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lmdecode.lm' has no attribute {name!r}")
    with needs_extra("models", name):
        return getattr(import_module(f"lmdecode.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
