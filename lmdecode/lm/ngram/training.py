"""Training an n-gram model on text."""

import logging
import math
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from lmdecode import _core
from lmdecode.errors import InputError
from lmdecode.lm.corpus import Files, as_paths, normalizer_for, read_blocks, read_text
from lmdecode.lm.ngram import subwords
from lmdecode.lm.ngram.files import describe, is_binary_name, writing_model
from lmdecode.lm.ngram.sizes import parse_amount
from lmdecode.lm.ngram.units import load_tokenizer
from lmdecode.storage.files import Protected, StrPath, paths_among
from lmdecode.text.direction import to_frame_order
from lmdecode.text.forms import composed

logger = logging.getLogger(__name__)

SMOOTHINGS = tuple(name.replace("_", "-") for name in _core.Smoothing.__members__)
_DEFAULT_ORDERS = {"word": 4, "char": 6, "subword": 5}
_LEAST_MEMORY = 1_000_000


def train_ngram(
    files: Files,
    output: StrPath,
    *,
    order: int | None = None,
    unit: str = "word",
    smoothing: str = "kneser-ney",
    alpha: float | None = None,
    dev: Files | None = None,
    prune: Sequence[int] = (),
    vocabulary_size: int | None = None,
    vocabulary: StrPath | None = None,
    tokenizer: StrPath | None = None,
    labels: Sequence[str] | StrPath | None = None,
    numbers: str = "auto",
    direction: str = "ltr",
    memory: int | str = "1G",
    on_progress: Callable[[str], None] | None = None,
) -> Path:
    """Train on text files or manifests and write `output`: .bin, or .arpa, perhaps compressed.

    The options are those of `lmdecode lm train`. `on_progress` is told what stage the work is in. The model
    may be larger than memory, so the result is its path, for `NgramLM` or `Decoder` to open.
    """
    paths, binary = as_paths(files), is_binary_name(output)
    Protected(paths_among([paths, dev, vocabulary, tokenizer])).refuse(output)
    _check_unit(unit, vocabulary_size, vocabulary, tokenizer)
    _check_smoothing(smoothing, alpha, dev)
    if direction not in ("ltr", "rtl"):
        raise InputError(f"--direction is ltr or rtl, not {direction!r}")
    default_order = 1 if smoothing == "uniform" else _DEFAULT_ORDERS[unit]
    thresholds = _thresholds(default_order if order is None else order, prune)
    if (memory_bytes := parse_amount(memory, "--memory")) < _LEAST_MEMORY:
        raise InputError(f"--memory {memory} is too little; give its unit, as in 256M or 4G")
    report_stage = on_progress or (lambda stage: None)
    normalizer = normalizer_for(labels, unit, numbers)

    def written(text: str) -> str:
        # Two forms of a word would share out its counts. A character model may be meant to count the parts.
        text = composed(text) if unit == "word" and labels is None else text
        return to_frame_order(text) if direction == "rtl" else text

    splitter = load_tokenizer(tokenizer) if tokenizer else None
    if unit == "subword" and splitter is None:
        report_stage("learning subwords")
        lines = read_text(paths, normalizer=normalizer_for(labels, unit, numbers))
        splitter = subwords.train_tokenizer(map(written, lines), vocabulary_size or subwords.DEFAULT_SIZE)

    def blocks(path: StrPath) -> Iterator[str]:
        for block in map(written, read_blocks(path, characters=unit == "char", normalizer=normalizer)):
            yield subwords.spell_in_tokens(splitter, block) if splitter else block

    held_out = "\n".join(block for path in as_paths(dev or []) for block in blocks(path))
    if dev and not held_out.strip():
        raise InputError(f"{_names(as_paths(dev))}: has no text to fit the weights on")

    # The spill file lies beside the output, because the system's temporary folder is often in memory.
    with (
        writing_model(output, tokenizer=splitter and splitter.to_str()) as file,
        tempfile.TemporaryFile(dir=Path(output).parent) as spill,
    ):
        estimator = _core.NgramEstimator(unit == "char", memory_bytes, spill, report_stage)
        if splitter:
            estimator.close_vocabulary(" ".join(sorted(splitter.get_vocab())))
        elif vocabulary:
            estimator.close_vocabulary(written(_listed_words(vocabulary, unit, labels)))
        for path in paths:
            for block in blocks(path):
                report_stage(f"reading {Path(path).name}: {estimator.words:,} {unit}s")
                _add(estimator, block, path)
        if normalizer:
            logger.info("%s", normalizer.report())
        if not estimator.sentences:
            raise InputError(f"{_names(paths)}: has no text to train on; write a sentence a line")
        if vocabulary_size and not splitter:
            estimator.limit_vocabulary(vocabulary_size)
        method = _core.Smoothing[smoothing.replace("-", "_")]
        report = estimator.write(file, binary, method, thresholds, alpha or 1.0, held_out)
    _tell(estimator, report, unit, output)
    return Path(output)


def _check_unit(unit: str, size: int | None, vocabulary: StrPath | None, tokenizer: StrPath | None) -> None:
    if unit not in _DEFAULT_ORDERS:
        raise InputError(f"--unit is word, char or subword, not {unit!r}")
    if size is not None and not 1 <= size < 2**32:
        raise InputError(f"--vocabulary-size must be from 1 to 4 billion, not {size}")
    if tokenizer and (unit != "subword" or size):
        raise InputError("--tokenizer goes with --unit subword, and fixes the vocabulary's size")
    if vocabulary and unit == "subword":
        raise InputError("a subword model takes its vocabulary from --tokenizer, not from --vocabulary")


def _check_smoothing(smoothing: str, alpha: float | None, dev: Files | None) -> None:
    if smoothing not in SMOOTHINGS:
        raise InputError(f"--smoothing is one of {', '.join(SMOOTHINGS)}, not {smoothing!r}")
    if alpha is not None and not (smoothing == "additive" and 0 < alpha < math.inf):
        raise InputError("--alpha is what --smoothing additive adds to each count, and must be above 0")
    if smoothing == "interpolation" and not dev:
        raise InputError("--smoothing interpolation fits its weights on held-out text; give that as --dev")
    if smoothing != "interpolation" and dev:
        warnings.warn(f"{smoothing} smoothing has nothing to fit, so --dev is not used", stacklevel=3)


def _thresholds(order: int, prune: Sequence[int]) -> list[int]:
    """A count threshold for each order. As in lmplz, the last one given holds for the higher orders."""
    if not 1 <= order <= _core.MAX_NGRAM_ORDER:
        raise InputError(f"--order must be from 1 to {_core.MAX_NGRAM_ORDER}, not {order}")
    given = list(prune) or [0]
    if len(given) > order or given != sorted(given) or not 0 <= given[0] <= given[-1] < 2**63:
        raise InputError(
            f"--prune takes up to {order} counts, one for each order, that never fall, as in 0,0,1; "
            f"not {','.join(map(str, given))}"
        )
    return given + given[-1:] * (order - len(given))


def _listed_words(path: StrPath, unit: str, labels: Sequence[str] | StrPath | None) -> str:
    """The first field of each line, so that a lexicon or a list with counts will do."""
    words = "\n".join(line.split()[0] for line in read_text(path))
    if not words:
        raise InputError(f"{path}: has no words; write one a line")
    normalizer = normalizer_for(labels, unit, "keep")
    return normalizer(words) if normalizer else words


def _add(estimator: _core.NgramEstimator, block: str, path: StrPath) -> None:
    try:
        estimator.add(block)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _names(paths: Sequence[StrPath]) -> str:
    return ", ".join(map(str, paths)) or "the list of files"


def _tell(
    estimator: _core.NgramEstimator, report: _core.EstimationReport, unit: str, output: StrPath
) -> None:
    if orders := ", ".join(map(str, report.fallback_orders)):
        warnings.warn(
            f"the counts leave the Kneser-Ney discounts of order {orders} undefined, as is usual for "
            "characters or little text; using the fallback discounts 0.5, 1 and 1.5",
            stacklevel=3,
        )
    if report.weights:
        logger.info("fitted weights, from unigrams up: %s", " ".join(f"{w:.3f}" for w in report.weights))
    unknown = f", {estimator.unknown_words:,} of them <unk>" if estimator.unknown_words else ""
    logger.info(
        "read %s lines of %s %ss%s", f"{estimator.sentences:,}", f"{estimator.words:,}", unit, unknown
    )
    if estimator.spilled_bytes:
        logger.debug("spilled %d bytes to disk", estimator.spilled_bytes)
    logger.info("wrote %s", describe(output, report.counts))
