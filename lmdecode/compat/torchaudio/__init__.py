"""The interface of `torchaudio.models.decoder`. docs/integrations/torchaudio.md lists what differs."""

from lmdecode.compat.torchaudio.decoder import CTCDecoder, CTCHypothesis, ctc_decoder
from lmdecode.compat.torchaudio.language_model import CTCDecoderLM, CTCDecoderLMState
from lmdecode.compat.torchaudio.pretrained import download_pretrained_files

__all__ = [
    "CTCDecoder",
    "CTCDecoderLM",
    "CTCDecoderLMState",
    "CTCHypothesis",
    "ctc_decoder",
    "download_pretrained_files",
]
