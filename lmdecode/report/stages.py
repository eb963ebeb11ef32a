"""The runs that a report compares: the recogniser alone, and then with one more language model each."""

from dataclasses import dataclass, replace

from lmdecode.decoding.decoder import Decoder
from lmdecode.lm.contract import LanguageModel
from lmdecode.lm.ngram.model import NgramLM
from lmdecode.transcription.transcriber import Transcriber

_UNITS = {"word": "words", "char": "characters", "token": "word pieces"}


@dataclass(frozen=True)
class Stage:
    key: str
    """Its name in `Summary.stages`."""
    title: str
    description: str
    transcriber: Transcriber
    lm: str | None = None
    """The name of the LM that it adds."""


def plan_stages(transcriber: Transcriber, decoder: Decoder) -> list[Stage]:
    """A stage for each LM of `decoder`, the n-grams first. The last is `transcriber`, with confidences."""
    lms, weights = decoder.lms, {name: weight for name, weight in decoder.weights.items() if weight}
    names = sorted(weights, key=lambda name: not isinstance(lms[name], NgramLM))
    ngrams = [name for name in names if isinstance(lms[name], NgramLM)]
    greedy = replace(transcriber, greedy=True)
    title = "Recognisers together" if transcriber.reader.info.members else "Recogniser alone"
    stages = [Stage("greedy", title, "takes the likeliest symbol at each step", greedy)]
    final = replace(transcriber, confidence=True)
    if not names:
        return [*stages, Stage("search", "With the search", "compares whole readings", final)]
    for count, name in enumerate(names, 1):
        run = final
        if count < len(names):
            # The bonuses suit the LMs' total weight, so those present share it.
            scale = sum(map(abs, weights.values())) / sum(abs(weights[lm]) for lm in names[:count])
            shares = {lm: scale * weights[lm] * (lm in names[:count]) for lm in names}
            run = replace(transcriber, decoder=decoder.replace(weights=shares), confidence=False)
        key = "n-gram" if count == len(ngrams) else "fused" if count == len(names) else f"+ {name}"
        title = f"With {name}" if count == 1 else f"With {name} too"
        stages.append(Stage(key, title, _describe(lms[name]), run, name))
    return stages


def _describe(lm: LanguageModel) -> str:
    units = _UNITS[lm.unit]
    if isinstance(lm, NgramLM):
        return (
            f"an n-gram LM, which has counted runs of {lm.order} {units}"
            if lm.order > 1
            else f"an n-gram LM, which has counted {units}"
        )
    if type(lm).__module__.startswith("lmdecode.lm.neural"):
        return f"a neural LM, which weighs all the {units} so far"
    return f"an LM of {units}"
