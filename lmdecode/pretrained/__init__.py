"""The default recognisers, and the language models that belong to each. It imports nothing of ours."""

from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent

GRANITE = "ibm-granite/granite-speech-5.0-470m-turboctc"
GRANITE_LANGUAGES = ("en", "fr", "de", "es", "pt", "it", "ja")
MMS = "facebook/mms-1b-all"
WAV2VEC2 = "facebook/wav2vec2-base-960h"
SPEECH = GRANITE
HANDWRITING = "handwriting"
"""The name of the bundled model. Its LMs and weights are the `decoder` folder inside it."""
PRINT = "PaddlePaddle/PP-OCRv6_small_rec_onnx"
DETECTOR = "PaddlePaddle/PP-OCRv6_small_det_onnx"
RAPIDOCR = "rapidocr"
"""The name of that package's copy of either of the last two. It is used only when it is named."""

ENGLISH_NGRAM = FOLDER / "english" / "english.arpa.xz"
FRENCH_NGRAM = FOLDER / "french" / "french-chars.arpa.xz"
HANDWRITING_NGRAM = FOLDER / "handwriting" / "decoder" / "lm1" / "english-french-chars.arpa.xz"
CALIBRATION_SPEECH = FOLDER / "calibration" / "speech.flac"
ENGLISH_NEURAL = "HuggingFaceTB/SmolLM2-135M"

DEFAULT_MODELS = {"audio": SPEECH, "image": HANDWRITING}
BUNDLED_MODELS = {HANDWRITING: FOLDER / "handwriting"}
BUNDLED_LMS = {"english": ENGLISH_NGRAM, "french": FRENCH_NGRAM}
OWN_LANGUAGES = {HANDWRITING: "fr"}
"""The language that a bundled model's own LMs serve. A document in another gets that one's instead."""

DECODERS: dict[str, dict[str, Any]] = {
    GRANITE: {},
    WAV2VEC2: {"lm": {ENGLISH_NGRAM: 0.2, ENGLISH_NEURAL: 0.9}, "word_bonus": -1.5, "token_bonus": 1.2},
}
"""The `Decoder` arguments of hub models that carry no LM of their own. Any other LM replaces the bonuses too.

Granite gets the LM of each recording's language. wav2vec2's numbers were chosen on LibriSpeech dev-other,
beside an unpruned 4-gram, and checked on earnings calls.
"""
