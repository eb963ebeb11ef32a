"""Making n-gram models from others: mixing, pruning and converting ARPA files."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lmdecode import _core
from lmdecode.errors import InputError
from lmdecode.lm.corpus import Files, read_text
from lmdecode.lm.mixture import checked_weights, fit_mixture
from lmdecode.lm.ngram.files import describe, is_binary_name, read_arpa, tokenizer_path, writing_model
from lmdecode.lm.ngram.sizes import parse_amount
from lmdecode.lm.ngram.subwords import spell_in_tokens
from lmdecode.lm.ngram.units import SPACE, find_space, guess_unit, load_tokenizer
from lmdecode.storage.files import StrPath, read_lines

logger = logging.getLogger(__name__)

_ALL_DECIMALS = 7
_FULL_ENOUGH = 0.98
"""The share of the wanted file size at which pruning stops searching."""


def convert_ngram(model: StrPath, output: StrPath, *, decimals: int | None = None) -> Path:
    """Write an ARPA file as a probing binary, or as an ARPA file with another compression or precision."""
    _check_output(output, decimals)
    return _save(read_arpa(model), output, decimals, _tokenizer_of(model))


def mix_ngrams(
    models: Sequence[StrPath],
    output: StrPath,
    *,
    dev: Files | None = None,
    weights: Sequence[float] | None = None,
    by_history: bool = False,
) -> list[float]:
    """Interpolate ARPA files into one model, with `weights` or those that fit `dev` best. Returns them.

    With `by_history`, a model counts for more after the words that it finds likelier than the others do.
    """
    _check_output(output, None)
    if len(models) < 2:
        raise InputError("mixing needs two or more models")
    if (weights is None) == (not dev):
        raise InputError("give either --dev, the text to fit the weights on, or a weight for each model")
    shares = None if weights is None else checked_weights(weights, len(models))
    lines = list(read_text(dev or []))
    if dev and not lines:
        raise InputError("--dev has no text to fit the weights on")

    mixer, kinds = _core.NgramMixer(), []
    for model in models:
        tables = read_arpa(model)
        kinds.append(_kind(tables, model))
        if kinds[-1] != kinds[0]:
            raise InputError(
                f"{model} ({kinds[-1][0]}) and {models[0]} ({kinds[0][0]}) do not split text alike; "
                "train them with the same --unit and --tokenizer"
            )
        mixer.add(tables)
    unit, space, tokenizer = kinds[0]
    if shares is None:
        if tokenizer:
            lines = spell_in_tokens(load_tokenizer(tokenizer_path(models[0])), "\n".join(lines)).split("\n")
        elif unit == "char":
            plain = read_text(dev or [], characters=True)
            lines = [
                " ".join(space if character == " " else character for character in line) for line in plain
            ]
        probabilities = mixer.probabilities("".join(f"{line}\n" for line in lines))
        shares = fit_mixture(np.reshape(probabilities, (-1, len(models))).T)
    logger.info("weights: %s", ", ".join(f"{model} {w:.3f}" for model, w in zip(models, shares, strict=True)))
    _save(mixer.mix(shares, by_history), output, None, tokenizer)
    return shares


def prune_ngram(
    model: StrPath,
    output: StrPath,
    *,
    size: int | str | None = None,
    ngrams: int | str | None = None,
    decimals: int | None = None,
) -> Path:
    """Keep the n-grams of an ARPA file that matter most: `ngrams` of them, or as many as fit `size` bytes."""
    _check_output(output, decimals)
    if (size is None) == (ngrams is None):
        raise InputError("give either --size, the largest file to write, or --ngrams, how many to keep")
    limit = parse_amount(size, "--size") if size is not None else parse_amount(ngrams or 0, "--ngrams")
    tables = read_arpa(model)
    words, total = tables.counts[0], sum(tables.counts)
    if size is None and limit < words:
        raise _too_small(model, f"its {words:,} words are more than {limit:,} n-grams")
    pruner = _core.NgramPruner(tables)
    if size is not None:
        with tempfile.TemporaryDirectory() as folder:
            trial = Path(folder, Path(output).name)
            limit = _most_that_fit(pruner, range(words, total + 1), limit, trial, decimals, model)
    return _save(pruner.keep(limit), output, decimals, _tokenizer_of(model))


def _most_that_fit(
    pruner: _core.NgramPruner, counts: range, size: int, trial: Path, decimals: int | None, model: StrPath
) -> int:
    """A number of n-grams whose file comes just under `size`. Files grow almost in proportion to it."""

    def measure(count: int) -> int:
        _write(pruner.keep(count), trial, decimals, None)
        return trial.stat().st_size

    fitting, fitting_size, too_many = counts.start, measure(counts.start), counts.stop
    if fitting_size > size:
        raise _too_small(model, f"its {fitting:,} words alone take {fitting_size:,} bytes")
    last, last_size, bytes_each = fitting, fitting_size, 20.0
    while fitting + 1 < too_many and fitting_size < _FULL_ENOUGH * size:
        count = last + round((size * (1 + _FULL_ENOUGH) / 2 - last_size) / bytes_each)
        if too_many == counts.stop:
            count = min(count, too_many - 1)
        if not fitting < count < too_many:
            count = (fitting + too_many) // 2
        found = measure(count)
        last, last_size, bytes_each = count, found, max((found - last_size) / (count - last), 1)
        if found <= size:
            fitting, fitting_size = count, found
        else:
            too_many = count
    return fitting


def _too_small(model: StrPath, cause: str) -> InputError:
    return InputError(f"{model}: {cause}, and pruning keeps them all; train with a lower --vocabulary-size")


def _check_output(output: StrPath, decimals: int | None) -> None:
    binary = is_binary_name(output)
    if decimals is not None and (binary or not 1 <= decimals <= _ALL_DECIMALS):
        raise InputError(f"--decimals is from 1 to {_ALL_DECIMALS}, and only for an ARPA file")


def _kind(tables: _core.NgramTables, model: StrPath) -> tuple[str, str, str | None]:
    """A model's unit, its token for a space, and its tokenizer."""
    words = tables.word_list.decode(errors="replace").split("\0")[:-1]
    tokenizer = _tokenizer_of(model)
    unit = "token" if tokenizer else guess_unit(words)
    return unit, (unit == "char" and find_space(words.__contains__)) or SPACE, tokenizer


def _tokenizer_of(model: StrPath) -> str | None:
    return "\n".join(read_lines(tokenizer_path(model))) if tokenizer_path(model).is_file() else None


def _write(tables: _core.NgramTables, output: StrPath, decimals: int | None, tokenizer: str | None) -> None:
    with writing_model(output, tokenizer=tokenizer) as file:
        if is_binary_name(output):
            _core.write_probing(tables, file)
        else:
            _core.write_arpa(tables, file, decimals or _ALL_DECIMALS)


def _save(tables: _core.NgramTables, output: StrPath, decimals: int | None, tokenizer: str | None) -> Path:
    _write(tables, output, decimals, tokenizer)
    logger.info("wrote %s", describe(output, tables.counts))
    return Path(output)
