"""The interface of `torchaudio.models.decoder`. docs/integrations/torchaudio.md lists what differs."""

from lmdecode.compat.torchaudio.decoder import CTCDecoder, CTCHypothesis, ctc_decoder
from lmdecode.compat.torchaudio.language_model import CTCDecoderLM, CTCDecoderLMState

__all__ = ["CTCDecoder", "CTCDecoderLM", "CTCDecoderLMState", "CTCHypothesis", "ctc_decoder"]
