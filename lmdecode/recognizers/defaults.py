"""The decoder that goes with a recogniser, and the changes that a user asks for."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lmdecode import pretrained
from lmdecode.decoding.decoder import Decoder
from lmdecode.decoding.lms.automatic import Automatic, is_auto
from lmdecode.decoding.lms.weighted import listed
from lmdecode.errors import InputError
from lmdecode.lm.languages.names import language_code
from lmdecode.lm.languages.word_lists import is_installed
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.lm.ngram.pricing import offset_pricing
from lmdecode.recognizers.partners import read_partners
from lmdecode.records import RecognizerInfo
from lmdecode.storage import pyctcdecode_folder
from lmdecode.storage.files import StrPath
from lmdecode.storage.hub import is_hub_name, model_files
from lmdecode.storage.onnx import EXPORTED
from lmdecode.storage.paddle import installed_model
from lmdecode.text.alphabet import is_special_label

DECODER_FOLDER = "decoder"
"""A model folder may carry its default decoder under this name."""


def model_source(model: StrPath) -> str:
    """The place of a bundled model or of RapidOCR's, and any other source as it is. A model on disk wins."""
    on_disk = any((Path(model) / name).is_file() for name in ("config.json", EXPORTED))
    if model == pretrained.RAPIDOCR and not on_disk:
        return str(installed_model("rec"))
    bundled = None if on_disk else pretrained.BUNDLED_MODELS.get(str(model))
    return str(bundled or model)


def build_decoder(
    origin: RecognizerInfo, lm: Any = None, *, saved: StrPath | None = None, **options: Any
) -> Decoder:
    """A decoder for the emissions of `origin`: the one in the folder `saved`, or else the model's default.

    A model that has no LMs of its own gets "auto". An `lm` replaces all the LMs,
    and `[]` leaves none. The other options are `Decoder`'s.
    """
    is_default = saved is None and lm is None
    if is_default and origin.members:
        origin = replace(origin, model=lm_owner(origin.members))
    if is_default and (folder := _model_folder(origin.model)):
        if (folder / DECODER_FOLDER).is_dir():
            saved = folder / DECODER_FOLDER
        elif (folder / pyctcdecode_folder.LM_FOLDER).is_dir():
            options = _carried_lm(folder / pyctcdecode_folder.LM_FOLDER) | options
    may_choose = is_default and options.get("lexicon") is None and is_installed()
    told = language_code(origin.language or "")
    if lm is not None:
        options["lm"] = [(_told(source, weight, told), weight) for source, weight in listed(lm)]
    if saved is not None:
        decoder = _saved_decoder(saved, origin, options)
        if may_choose and (own := pretrained.OWN_LANGUAGES.get(origin.model)):
            lms = zip(decoder.lms.values(), decoder.weights.values(), strict=True)
            return decoder.replace(lm=[*lms, Automatic(own=own, told=told)])
        return decoder
    defaults = pretrained.DECODERS.get(_hub_name(origin.model), {}) if lm is None else {}
    # A language that has no word list should get no other's.
    if may_choose and (told or not origin.language):
        defaults = {"lm": Automatic(told=told)} | defaults
    # A handwritten line is not a sentence.
    known: dict[str, Any] = {"blank": origin.blank, "sentence_boundaries": not origin.images}
    known["direction"] = origin.direction
    labels = origin.labels if options.get("lexicon") is None else _undelimited(origin.labels)
    return Decoder(labels, **(known | defaults | options))


def _told(source: Any, weight: float | None, language: str | None) -> Any:
    return Automatic(weight, told=language) if language and is_auto(source) else source


def paddle_direction(labels: Sequence[str]) -> str:
    """PaddleOCR's models read every script from the left. Those for Arabic list Latin letters too."""
    classes = Counter(unicodedata.bidirectional(label) for label in labels if len(label) == 1)
    return "rtl" if 3 * (classes["R"] + classes["AL"]) > classes["L"] else "ltr"


def _undelimited(labels: Sequence[str]) -> list[str]:
    """Without the space that each of a phoneme model's labels begins with, so that they can spell words."""
    delimited = all(label[:1] in " |" or is_special_label(label) for label in labels)
    return [label.strip() or label for label in labels] if delimited else list(labels)


def _hub_name(model: str) -> str:
    return model.partition("@")[0]


def lm_owner(models: Sequence[str]) -> str:
    """Of several that read together, the one whose default LMs they take."""
    return next(filter(_has_lms, models), models[0])


def has_partners(model: str) -> bool:
    return bool((folder := _model_folder(model)) and read_partners(folder))


def _has_lms(model: str) -> bool:
    folder = _model_folder(model)
    carried = folder and any(
        (folder / name).is_dir() for name in (DECODER_FOLDER, pyctcdecode_folder.LM_FOLDER)
    )
    return bool(carried) or _hub_name(model) in pretrained.DECODERS


def _model_folder(model: str) -> Path | None:
    """Saved emissions may name a folder that is gone."""
    if model in ("", pretrained.PRINT, pretrained.RAPIDOCR):
        return None
    source = model_source(model)
    if Path(source).is_dir():
        return Path(source)
    if is_hub_name(source) and _hub_name(source) not in pretrained.DECODERS:
        patterns = ("config.json", f"{DECODER_FOLDER}/*", *pyctcdecode_folder.HUB_PATTERNS)
        return model_files(source, patterns)
    return None


def _carried_lm(folder: Path) -> dict[str, Any]:
    """The `Decoder` arguments for the LM of a "with-lm" model."""
    carried = pyctcdecode_folder.read_lm_folder(folder)
    unigrams = carried.unigrams()
    lm = NgramLM(carried.path, vocabulary=unigrams)
    if lm.unit == "word" and lm.words is not None:
        known = [word for word in unigrams or () if word in lm]
        lm = lm.priced(offset_pricing(carried.unk_score_offset, known))
    return {
        "lm": {lm: carried.alpha},
        "word_bonus": carried.beta,
        "token_bonus": 0.0,
        "sentence_boundaries": carried.score_boundary,
    }


def _saved_decoder(folder: StrPath, origin: RecognizerInfo, options: dict[str, Any]) -> Decoder:
    decoder = Decoder.load(folder, device=options.pop("device", "cpu"))
    if origin.members and decoder.labels != origin.labels:  # it is that of one of them
        options = {"labels": origin.labels, "blank": origin.blank, "literal": ()} | options
        return decoder.replace(**options)
    ours, theirs = _undelimited(origin.labels), _undelimited(decoder.labels)
    # A tokenizer may list tokens beyond the model's last column.
    shared = min(len(ours), len(theirs))
    if ours and (ours[:shared] != theirs[:shared] or abs(len(ours) - len(theirs)) > 2):
        raise InputError(
            f"{folder}: made for other labels ({len(theirs)}: {''.join(theirs):.40}) than those of "
            f"{origin.model or 'the emissions'} ({len(ours)}: {''.join(ours):.40}); tune one for this model"
        )
    return decoder.replace(**options) if options else decoder
