"""Giving a decoder the LMs of a collection."""

from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

from lmdecode import pretrained
from lmdecode.decoding.decoder import Decoder
from lmdecode.decoding.defaults import kind_of
from lmdecode.decoding.lms.automatic import lms_for
from lmdecode.lm.corpus import read_text
from lmdecode.lm.languages.identifying import identify_language
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.training.domain_lm import SAMPLE_LINES, Text, Unit, build_domain_lm, can_mix

GENERAL: dict[Unit, Path] = {"word": pretrained.ENGLISH_NGRAM, "char": pretrained.HANDWRITING_NGRAM}


def first_lines(texts: Sequence[Text]) -> list[str]:
    parts = (text if isinstance(text, list) else read_text(text) for text in texts)
    return list(chain.from_iterable(islice(part, SAMPLE_LINES // len(texts) + 1) for part in parts))


def general_lm(decoder: Decoder, unit: Unit, sample: list[str]) -> NgramLM | None:
    """The LM to mix a collection's own with: the decoder's of this unit, or else a bundled one."""
    own = [lm for lm in decoder.lms.values() if isinstance(lm, NgramLM) and lm.unit == unit]
    return next((lm for lm in own or [NgramLM(GENERAL[unit])] if can_mix(lm, unit, sample)), None)


def with_language_of(decoder: Decoder, sample: list[str]) -> Decoder:
    """`decoder` with the LMs of a text's language, if that has any."""
    if (language := identify_language("\n".join(sample))) is None:
        return decoder
    return decoder.replace(lm=list(lms_for(language, written=kind_of(decoder.alphabet) == "writing")))


def mixed_lm(
    decoder: Decoder,
    texts: Sequence[Text],
    unit: Unit,
    general: NgramLM | None,
    folder: Path,
    *,
    sample: list[str] | None = None,
    shares: Sequence[float] | None = None,
) -> tuple[NgramLM, list[float]]:
    path = folder / lm_name(unit)
    found = build_domain_lm(texts, decoder, unit, path, general=general, sample=sample, shares=shares)
    return NgramLM(path, unit), found


def lm_name(unit: Unit) -> str:
    return f"collection-{unit}s.bin"


def with_lm(decoder: Decoder, lm: NgramLM, replaced: str | None = None) -> Decoder:
    """`decoder` with `lm` in the place of the LM named `replaced`, or else beside the others."""
    members = {name: (model, decoder.weights[name]) for name, model in decoder.lms.items()}
    if replaced in members:
        return decoder.replace(lm=list((members | {replaced: (lm, decoder.weights[replaced])}).values()))
    if members:
        return decoder.replace(lm=[*members.values(), (lm, None)])
    return decoder.replace(lm=lm, word_bonus=None, token_bonus=None)


def between(before: Decoder, tuned: Decoder, share: float) -> Decoder:
    """`tuned`, with only this share of the change in its weights and bonuses."""

    def moved(start: float, end: float) -> float:
        return round(start + share * (end - start), 3)

    return tuned.replace(
        weights={
            name: moved(before.weights.get(name, weight), weight) for name, weight in tuned.weights.items()
        },
        word_bonus=moved(before.word_bonus, tuned.word_bonus),
        token_bonus=moved(before.token_bonus, tuned.token_bonus),
    )
