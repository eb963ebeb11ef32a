"""An n-gram of a domain's text, written as a recogniser writes and mixed with a general one."""

import logging
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import regex

from lmdecode.decoding.decoder import Decoder
from lmdecode.errors import InputError
from lmdecode.lm.corpus import normalizer_for, read_text
from lmdecode.lm.ngram.editing import mix_ngrams
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.lm.ngram.training import train_ngram
from lmdecode.storage.files import StrPath, write_text
from lmdecode.text.scripts import is_unspaced

Unit = Literal["word", "char"]
Text = StrPath | list[str]
"""A file, or its lines."""
ORDERS: dict[Unit, int] = {"word": 4, "char": 8}
PRUNED_FROM: dict[Unit, int] = {"word": 3, "char": 6}
"""Runs of this length or more that occur once are left out. With them, a model would recite its text from a
few letters on. Without them the error rate is the same; from one order lower, it tends to rise."""
WHAT_IT_HOLDS = "an n-gram of your text, which gives away its words and its short or repeated phrases"
KNOWN_SHARE: dict[Unit, float] = {"word": 0.6, "char": 0.9}
"""A general LM that knows less of a text than this is of another language or script."""
SAMPLE_LINES = 2000


def unit_for(sample: Iterable[str], *, images: bool) -> Unit:
    """Words for speech in a script with spaces, and otherwise characters."""
    letters = [letter for line in islice(sample, SAMPLE_LINES) for letter in line if letter.isalpha()]
    return "char" if images or 2 * sum(map(is_unspaced, letters)) > len(letters) else "word"


def can_mix(general: NgramLM, unit: Unit, sample: Iterable[str]) -> bool:
    """Whether `general` is an ARPA file of this unit that knows the language of `sample`."""
    if general.unit != unit or ".arpa" not in general.path.suffixes:
        return False
    units = regex.findall(r"\p{L}+" if unit == "word" else r"\p{L}", " ".join(islice(sample, SAMPLE_LINES)))
    return sum(part in general or part.lower() in general for part in units) > KNOWN_SHARE[unit] * len(units)


def build_domain_lm(
    texts: Sequence[Text],
    decoder: Decoder,
    unit: Unit,
    output: Path,
    *,
    general: NgramLM | None = None,
    sample: list[str] | None = None,
    shares: Sequence[float] | None = None,
) -> list[float]:
    """Write the mixture of an n-gram for each of `texts` and of `general`, and return their shares in it.

    Those are `shares`, or else what fits `sample` best, or else equal.
    """
    labels = decoder.labels
    if general is not None and unit == "word":
        # The words of all parts must be spelt alike: without case or punctuation, if the general ones are.
        labels = ["", " ", *sorted(set("".join(w for w in general.vocabulary if not w.startswith("<"))))]
    output.parent.mkdir(parents=True, exist_ok=True)
    alone = len(texts) == 1 and general is None
    with TemporaryDirectory(dir=output.parent) as folder, quiet("lmdecode.lm"):
        parts = []
        for number, text in enumerate(texts):
            spelt = _respell(text, labels, decoder, unit, Path(folder, f"{number}.txt"))
            part = output if alone else spelt.with_suffix(".arpa")
            prune = [0] * (PRUNED_FROM[unit] - 1) + [1]
            parts.append(train_ngram(spelt, part, order=ORDERS[unit], unit=unit, prune=prune))
        if alone:
            return [1.0]
        parts += [general.path] if general else []
        if shares is None and sample and any(sample):
            return mix_ngrams(
                parts, output, dev=_respell(sample, labels, decoder, unit, Path(folder, "dev.txt"))
            )
        return mix_ngrams(parts, output, weights=shares or [1] * len(parts))


def _respell(text: Text, labels: list[str], decoder: Decoder, unit: Unit, output: Path) -> Path:
    """Write `text` in the characters of `labels`, and in the order of the frames."""
    name, normalizer = "the transcripts" if isinstance(text, list) else text, normalizer_for(labels, unit)
    if isinstance(text, list):
        write_text(output.with_suffix(".given"), "\n".join(text) + "\n")
        text = output.with_suffix(".given")
    lines = read_text(text, characters=unit == "char", normalizer=normalizer)
    with output.open("w", encoding="utf-8") as file:
        file.writelines(f"{decoder.in_frame_order(line)}\n" for line in lines)
    try:
        assert normalizer is not None
        normalizer.report()
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    if not output.stat().st_size:
        raise InputError(f"{name}: has no text to learn from; write a sentence or a paragraph a line")
    return output


@contextmanager
def quiet(name: str, least: int = logging.WARNING) -> Iterator[None]:
    """Hold back the notices of a step that is only a part of a longer job."""
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(least)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the counts leave the Kneser-Ney discounts")
            yield
    finally:
        logger.setLevel(level)
