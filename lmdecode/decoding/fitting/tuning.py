"""Fitting a decoder's weights, bonuses and confidences to a dev set.

Each round decodes n-best lists, adds them to a pool, and moves the weights to minimise the pool's expected
errors. The decoder that made the fewest real errors wins, so tuning never does worse on dev than its start.
"""

import logging
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from lmdecode.decoding.decoder import BatchContext, Decoder
from lmdecode.decoding.defaults import choose_weight
from lmdecode.decoding.fitting.calibrating import fit_calibration
from lmdecode.decoding.fitting.minimizing import Floats, minimize
from lmdecode.decoding.fitting.self_tuning import tune_without_references
from lmdecode.decoding.hypothesis import Hypothesis
from lmdecode.emissions.checking import EmissionsLike, as_batch
from lmdecode.errors import InputError
from lmdecode.text.english import scoring_form
from lmdecode.text.error_rates import Metric, comparable, count_errors, units
from lmdecode.text.forms import composed, is_turkic
from lmdecode.text.normalization import Normalizer
from lmdecode.text.scripts import mostly_unspaced

# Rounds and the length of the lists, without and with a neural LM, whose lists are dear.
_NATIVE_PLAN, _NEURAL_PLAN = (5, 40), (2, 12)
# Scores are multiplied by these in turn: the first smooths the error surface, the last follows it closely.
_SHARPNESS = (0.5, 1.5)
_LARGEST_WEIGHT, _LARGEST_BONUS = 3.0, 10.0
_LONGEST_WORD = 8  # characters, on average, in a script without spaces that has been segmented

logger = logging.getLogger(__name__)

Pool = dict[str, tuple[int, list[float]]]
"""For each text of one input: its errors, and its acoustic score, LM scores, words and tokens."""


def tune(
    decoder: Decoder,
    emissions: Iterable[EmissionsLike],
    references: Iterable[str] | None = None,
    *,
    metric: Metric = "wer",
    context: BatchContext = None,
    threads: int | None = None,
    normalize: str | None = None,
) -> Decoder:
    """A decoder whose LM weights and bonuses minimise `metric`, with calibrated confidences.

    Without `references` they are estimated from the emissions, and the confidences are left as they are.
    With `normalize="english"`, errors are counted as leaderboards count them.

    A real dev set has a few hundred utterances. This one has a single one, which ends in a rare word.

    >>> reference = "THE BRAVE KNIGHT DREW HIS SWORD AND RODE HIS MARE THROUGH THE REIN"
    >>> lmdecode.tune(decoder, [emissions], [reference]).decode(emissions).text == reference
    True
    """
    alphabet = decoder.alphabet
    matrices = as_batch(emissions, None, alphabet)
    if decoder.automatic:
        decoder = decoder.for_document(matrices)
    if references is None:
        return tune_without_references(
            decoder, matrices, lambda trial, n: trial.hypotheses(matrices, n, None, threads, context=context)
        )
    references = list(references)
    if len(matrices) != len(references) or not matrices:
        raise InputError(
            f"tuning needs a reference for each input; got {len(references)} for {len(matrices)}"
        )
    if not all(isinstance(reference, str) for reference in references):
        raise InputError("references are strings")
    # A recogniser that writes one case cannot be wrong about case.
    fold = alphabet.characters in (alphabet.characters.lower(), alphabet.characters.upper())
    form = scoring_form(normalize)
    # Confidences are fitted word by word, to references that are written as the labels can write them.
    spell = Normalizer(alphabet.characters, whole_words=False, numbers="auto") if normalize else str
    whole = composed("".join(references))
    plain = partial(comparable, ignore_case=fold, turkic=is_turkic(whole))
    written = [plain(spell(reference)) for reference in references]
    references = [plain(form(reference)) for reference in references]
    length = sum(len(units(reference, metric)) for reference in references)
    if not length:
        raise InputError("every reference is empty, so there is nothing to tune on")
    if metric == "wer" and mostly_unspaced(whole) and len(whole) > _LONGEST_WORD * length:
        message = 'the references do not part their words, so WER counts phrases; use the metric "cer"'
        logger.warning(message, extra={"notice": True})

    def search(candidate: Decoder, n: int) -> list[list[Hypothesis]]:
        return candidate.hypotheses(matrices, n, None, threads, context=context, confidence=n == 1)

    def errors(reference: str, text: str) -> int:
        return count_errors(reference, plain(form(text)), metric)

    delayed = decoder.delayed_lms
    rounds, n = _NEURAL_PLAN if delayed else _NATIVE_PLAN
    # A delayed LM of weight 0 gives no scores to learn from.
    raised = {
        name: choose_weight(decoder.lms[name], alphabet) for name in delayed if not decoder.weights[name]
    }
    candidate = decoder.replace(weights=raised) if raised else decoder
    pools: list[Pool] = [{} for _ in matrices]
    trials = []
    for number in range(rounds + 1):
        found = search(candidate, n if number < rounds else 1)
        total = 0
        for pool, reference, scored in zip(pools, references, found, strict=True):
            transcripts = [entry.transcript for entry in scored]
            for entry, transcript in zip(scored, transcripts, strict=True):
                text, scores = transcript.text, transcript.scores
                parts = [scores[name] for name in ("acoustic", *candidate.weights)]
                counts = [entry.word_count, entry.token_count]
                if text not in pool or parts[0] > pool[text][1][0]:
                    pool[text] = errors(reference, text), parts + counts
            total += pool[transcripts[0].text][0]
        logger.info("%s %.2f%% with %s", metric.upper(), 100 * total / length, _describe(candidate))
        trials.append((total, -number, candidate))
        if number < rounds:
            candidate = _fit_weights(candidate, pools)
    # A search for lists keeps more than `decode` does, so its errors only nominate the start's rival.
    finalists = {
        finalist: [scored[0] for scored in (found if finalist is candidate else search(finalist, 1))]
        for finalist in dict.fromkeys((min(trials)[2], decoder))
    }

    def real_errors(finalist: Decoder) -> int:
        texts = (entry.transcript.text for entry in finalists[finalist])
        return sum(map(errors, references, texts))

    best = min(finalists, key=real_errors)
    return best.replace(calibration=fit_calibration(best, finalists[best], written, fold))


def _describe(decoder: Decoder) -> str:
    values = decoder.weights | {"word_bonus": decoder.word_bonus, "token_bonus": decoder.token_bonus}
    return ", ".join(f"{name}={value:.3g}" for name, value in values.items())


def _fit_weights(decoder: Decoder, pools: Sequence[Pool]) -> Decoder:
    sizes = [len(pool) for pool in pools]
    firsts = np.cumsum([0, *sizes[:-1]])
    errors = np.array([count for pool in pools for count, _ in pool.values()], np.float64)
    table = np.array([row for pool in pools for _, row in pool.values()])
    table -= np.repeat(table[firsts], sizes, 0)
    start = np.array([*decoder.weights.values(), decoder.word_bonus, decoder.token_bonus])

    def risk(weights: Floats, sharpness: float) -> tuple[float, Floats]:
        scores = sharpness * (table[:, 0] + table[:, 1:] @ weights)
        shares = np.exp(scores - np.repeat(np.maximum.reduceat(scores, firsts), sizes))
        shares /= np.repeat(np.add.reduceat(shares, firsts), sizes)
        expected = np.add.reduceat(shares * errors, firsts)
        slope = sharpness * (shares * (errors - np.repeat(expected, sizes))) @ table[:, 1:]
        # The pool says little about weights far from those that filled it.
        step = weights - start
        return expected.sum() + 0.05 * step @ step, slope + 0.1 * step

    # A delayed LM keeps a little weight, so that later rounds still have its scores.
    bounds = [(1e-3 * (name in decoder.delayed_lms), _LARGEST_WEIGHT) for name in decoder.weights]
    bounds += [(-_LARGEST_BONUS, _LARGEST_BONUS)] * 2
    weights, (low, high) = start, np.transpose(bounds)
    for sharpness in _SHARPNESS:
        weights = minimize(partial(risk, sharpness=sharpness), weights, low, high)
    *lm_weights, word_bonus, token_bonus = weights.round(3).tolist()
    named = dict(zip(decoder.weights, lm_weights, strict=True))
    return decoder.replace(weights=named, word_bonus=word_bonus, token_bonus=token_bonus)
