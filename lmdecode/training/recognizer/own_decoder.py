"""The LM and the tuned decoder with which training ends."""

import hashlib
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from lmdecode.decoding.decoder import Decoder
from lmdecode.decoding.fitting.tuning import tune
from lmdecode.decoding.storage import MARKER
from lmdecode.recognizers.bilstm.model import Model
from lmdecode.recognizers.defaults import DECODER_FOLDER
from lmdecode.storage.files import read_lines, write_text
from lmdecode.storage.model_folder import WEIGHTS
from lmdecode.text.direction import to_reading_order
from lmdecode.text.error_rates import Metric, error_rate
from lmdecode.training.checkpoint import SUBFOLDER
from lmdecode.training.domain_lm import WHAT_IT_HOLDS, build_domain_lm, quiet, unit_for
from lmdecode.training.recognizer.corpus import Sample

logger = logging.getLogger(__name__)

TUNING_SAMPLES = 1000
_RECORD = "decoder.sha256"
"""The digests of the decoder that training wrote, and of the weights that it was tuned for."""


def add_decoder(folder: Path, texts: list[str], dev: Sequence[Sample], device: str) -> None:
    """Give the model in `folder` an n-gram of `texts`, tuned on `dev`.

    `texts` are in reading order, and those of `dev` in the order of the frames. A decoder that the user put
    there, or changed, is left alone.
    """
    target, record = folder / DECODER_FOLDER, folder / SUBFOLDER / _RECORD

    def digests() -> list[str]:
        return [hashlib.sha256(path.read_bytes()).hexdigest() for path in (target / MARKER, folder / WEIGHTS)]

    if target.exists():
        written = list(read_lines(record)) if record.is_file() else []
        if not (target / MARKER).is_file() or written[:1] != digests()[:1]:
            logger.info("%s is not from training, so it stays; `lmdecode tune` fits it to this model", target)
            return
        if written == digests():
            return

    model = Model.load(folder, device)
    images, direction = model.modality == "image", model.direction
    dev = dev[:: -(-len(dev) // TUNING_SAMPLES)]
    emissions = model.run([sample.features for sample in dev])
    references = [to_reading_order(sample.text) if direction == "rtl" else sample.text for sample in dev]
    unit = unit_for(texts, images=images)
    metric: Metric = "cer" if unit == "char" else "wer"
    # A handwritten line is not a sentence.
    build = partial(Decoder, model.labels, blank=0, sentence_boundaries=not images, direction=direction)
    plain = build()
    with TemporaryDirectory(dir=folder / SUBFOLDER) as work, quiet("lmdecode.decoding"):
        build_domain_lm([texts], plain, unit, ngram := Path(work, f"training-{unit}s.arpa.gz"))
        decoder = tune(build(ngram), emissions, references, metric=metric)
        decoder.save(target)
    write_text(record, "\n".join(digests()) + "\n")
    logger.info("%s holds %s", target, WHAT_IT_HOLDS)
    greedy = error_rate(references, [plain.greedy(matrix).text for matrix in emissions], metric)
    fused = error_rate(references, [result.text for result in decoder.decode_batch(emissions)], metric)
    logger.info(
        "with an n-gram of the training text, dev %s goes from %.2f%% to %.2f%%",
        metric.upper(),
        100 * greedy,
        100 * fused,
    )
