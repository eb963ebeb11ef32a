"""The LMs of a decoder: loaded, named, weighted and fitted to the alphabet."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lmdecode.decoding.defaults import Term, choose_weight, shared
from lmdecode.decoding.lexicon import Lexicon
from lmdecode.decoding.lms.automatic import Automatic, in_frame_order, is_auto
from lmdecode.decoding.lms.delayed import DelayedLM
from lmdecode.decoding.lms.native import NativeLM, compile_ngram
from lmdecode.decoding.options import check_weight
from lmdecode.lm.contract import LanguageModel, meets, traits
from lmdecode.lm.languages.word_lists import check_installed
from lmdecode.lm.loading import load_lm
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.text.alphabet import Alphabet

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class WeightedLM:
    name: str
    lm: LanguageModel
    weight: float
    adapter: NativeLM | DelayedLM
    chosen: bool = False
    """Whether the weight was left to the decoder."""

    @property
    def given(self) -> float | None:
        return None if self.chosen else self.weight

    @property
    def term(self) -> Term:
        return Term(self.lm, self.weight, isinstance(self.adapter, NativeLM) and self.adapter.unit == "token")


def default_weight(lm: LanguageModel) -> float:
    """For a speech recogniser that writes letters. `defaults.choose_weight` knows others."""
    return choose_weight(lm, Alphabet(["", " ", "a"]))


def listed(lm: Any) -> list[tuple[Any, float | None]]:
    """The `lm` argument as sources and their weights."""
    if lm is None:
        return []
    if isinstance(lm, Mapping) and not meets(lm, LanguageModel):
        return list(lm.items())
    if isinstance(lm, list | tuple) and not meets(lm, LanguageModel):
        return [entry if type(entry) is tuple and len(entry) == 2 else (entry, None) for entry in lm]
    return [(lm, None)]


def without_automatic(lm: Any) -> tuple[list[tuple[Any, float | None]], Automatic | None]:
    """The `lm` argument as its real sources, and "auto" if it is among them."""
    sources, automatic = [], None
    for source, weight in listed(lm):
        if isinstance(source, Automatic):
            automatic = source
        elif is_auto(source):
            automatic = Automatic(None if weight is None else check_weight("the weight of auto", weight))
        else:
            sources.append((source, weight))
    if automatic:
        check_installed()
    return sources, automatic


def gather(
    lm: Any,
    alphabet: Alphabet,
    lexicon: Lexicon | None,
    device: str,
    direction: str,
    known: Sequence[WeightedLM] = (),
) -> list[WeightedLM]:
    """`known` are members for the same alphabet and lexicon, whose work is reused."""
    sources = listed(lm)
    members: list[WeightedLM] = []
    for source, weight in sources:
        old = next((member for member in known if _is_source(source, member)), None)
        model = in_frame_order(old.lm if old else load_lm(source, device=device), direction)
        name = base = traits(model).name
        taken = {"acoustic", *(member.name for member in members)}
        for number in range(2, len(taken) + 2):
            name = f"{base}#{number}" if name in taken else name
        adapter = old.adapter if old and old.lm is model else _adapt(model, name, alphabet, lexicon)
        given = 0.0 if weight is None else check_weight(f"the weight of {name}", weight)
        members.append(WeightedLM(name, model, given, adapter, weight is None))
    if not any(member.chosen for member in members):
        return members
    alone = [choose_weight(m.lm, alphabet, m.adapter.unit) * (m.given != 0) for m in members]
    weights = shared((member.lm for member in members), alone)
    return [
        replace(member, weight=check_weight(f"the weight of {member.name}", weight))
        if member.chosen
        else member
        for member, weight in zip(members, weights, strict=True)
    ]


def _is_source(source: Any, member: WeightedLM) -> bool:
    if isinstance(source, str):
        return source == (traits(member.lm).source or "").partition("@")[0]
    return source is member.lm


def _adapt(lm: LanguageModel, name: str, alphabet: Alphabet, lexicon: Lexicon | None) -> NativeLM | DelayedLM:
    native = compile_ngram(lm, alphabet, lexicon) if isinstance(lm, NgramLM) else None
    adapter = native or DelayedLM(lm, name, alphabet)
    if native and native.notice:
        # At this level Python shows it without any logging set up; the command line prints it as a notice.
        logger.warning("%s: %s", name, native.notice, extra={"notice": True})
    return adapter
