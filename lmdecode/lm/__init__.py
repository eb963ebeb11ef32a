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
    from lmdecode.lm.neural.training.adaptation import adapt_lm as adapt_lm
    from lmdecode.lm.neural.training.classifier import Classifier as Classifier
    from lmdecode.lm.neural.training.classifier import train_classifier as train_classifier
    from lmdecode.lm.neural.training.embeddings import export_embeddings as export_embeddings
    from lmdecode.lm.neural.training.trainer import train_neural_lm as train_neural_lm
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

# Exports load on first use, since the neural ones import torch.
_HOMES = {
    "Classifier": "neural.training.classifier",
    "GenerativeLM": "contract",
    "LabelAwareLM": "contract",
    "LanguageModel": "contract",
    "NgramLM": "ngram.model",
    "Pricing": "ngram.pricing",
    "SubwordLM": "contract",
    "TextLM": "contract",
    "adapt_lm": "neural.training.adaptation",
    "convert_ngram": "ngram.editing",
    "evaluate": "perplexity",
    "export_embeddings": "neural.training.embeddings",
    "fit_weights": "perplexity",
    "load_lm": "loading",
    "load_neural_lm": "neural.loading",
    "mix_ngrams": "ngram.editing",
    "normalizer_for": "corpus",
    "prune_ngram": "ngram.editing",
    "read_text": "corpus",
    "sample": "sampling",
    "score_lines": "perplexity",
    "train_classifier": "neural.training.classifier",
    "train_neural_lm": "neural.training.trainer",
    "train_ngram": "ngram.training",
    "train_tokenizer": "ngram.subwords",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lmdecode.lm' has no attribute {name!r}")
    with needs_extra("models", name):
        return getattr(import_module(f"lmdecode.lm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
