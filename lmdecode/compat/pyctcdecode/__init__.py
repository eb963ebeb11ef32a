"""The interface of pyctcdecode 0.5.0. docs/integrations/pyctcdecode.md lists where results differ."""

from lmdecode.compat.pyctcdecode.alphabet import Alphabet
from lmdecode.compat.pyctcdecode.decoder import BeamSearchDecoderCTC, build_ctcdecoder
from lmdecode.compat.pyctcdecode.language_model import LanguageModel, MultiLanguageModel

__all__ = ["Alphabet", "BeamSearchDecoderCTC", "LanguageModel", "MultiLanguageModel", "build_ctcdecoder"]
