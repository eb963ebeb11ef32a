"""The LibriSpeech lexicon, tokens and n-grams that torchaudio publishes."""

from pathlib import Path
from typing import NamedTuple

from lmdecode.errors import InputError, needs_extra

_SITE = "https://download.pytorch.org"
_MODELS = ("librispeech-3-gram", "librispeech-4-gram", "librispeech")


class PretrainedFiles(NamedTuple):
    lexicon: str
    tokens: str
    lm: str | None


def download_pretrained_files(model: str) -> PretrainedFiles:
    """They are kept where torchaudio keeps them, so neither fetches what the other has."""
    if model not in _MODELS:
        raise InputError(f"there are no pretrained files named {model!r}; give one of {', '.join(_MODELS)}")
    lexicon, tokens = _fetch(model, "lexicon.txt"), _fetch(model, "tokens.txt")
    return PretrainedFiles(lexicon, tokens, _fetch(model, "lm.bin") if model.endswith("-gram") else None)


def _fetch(model: str, name: str) -> str:
    with needs_extra("models", "download_pretrained_files"):
        from torch import hub
    place = f"torchaudio/decoder-assets/{model}/{name}"
    path = Path(hub.get_dir(), place)
    if not path.exists():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            hub.download_url_to_file(f"{_SITE}/{place}", str(path))
        except OSError as error:
            raise InputError(f"{_SITE}/{place}: cannot be fetched ({error}); put a copy at {path}") from error
    return str(path)
