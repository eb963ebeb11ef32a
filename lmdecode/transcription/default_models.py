"""Which recognisers read the inputs of a run that names none."""

import logging
from importlib.util import find_spec

from lmdecode import pretrained
from lmdecode.errors import InputError
from lmdecode.recognizers.languages import usual_script
from lmdecode.records import Modality
from lmdecode.storage.paddle import exported_folder
from lmdecode.transcription.options import Options

logger = logging.getLogger(__name__)


def default_models(modality: Modality, options: Options, *, pages: bool) -> str | list[str]:
    """`pages` says that some input is a whole page, with its lines or without."""
    default = pretrained.DEFAULT_MODELS[modality]
    if modality == "audio":
        return default
    is_named = options.get("segmenter") == pretrained.RAPIDOCR
    printed = pretrained.RAPIDOCR if is_named else pretrained.PRINT
    language = options.get("language")
    if not find_spec("torch") or (language and usual_script(language) != "Latn"):
        return printed
    if pages and (is_named or _has_print_model()):
        return [default, printed]
    return default


def _has_print_model() -> bool:
    if not find_spec("rapidocr"):
        return False
    try:
        exported_folder(pretrained.PRINT)
    except InputError as error:
        logger.warning(
            "reading with the handwriting model alone, as the hub did not give %s; to read with both, "
            "pass --segmenter rapidocr",
            pretrained.PRINT,
        )
        logger.debug("%s", error)
        return False
    return True
