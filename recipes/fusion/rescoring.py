"""Scoring whole texts with the neural LM: the baseline, and the check for search errors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lmdecode import Decoder, Transcript

LIST = 16
GROUP = 24  # inputs that share a call


def neural_scores(
    fused: Decoder, context: Sequence[str], lists: Sequence[Sequence[str]]
) -> list[list[float]]:
    """With the context and prefix cache that fusion has."""
    lm, scores = list(fused.lms.values())[1].for_labels(fused.labels), []
    for first in range(0, len(lists), GROUP):
        group = lists[first : first + GROUP]
        starts = map(lm.start, context[first : first + GROUP])
        states = [start for start, texts in zip(starts, group, strict=True) for _ in texts]
        logprobs, states = lm.extend(states, [text for texts in group for text in texts])
        totals = iter((logprobs + lm.finish(states)).tolist())
        scores += [[next(totals) for _ in texts] for texts in group]
    return scores


def rescore(plain: Decoder, fused: Decoder, batch: list[np.ndarray], context: list[str]) -> list[Transcript]:
    """Unlike `Decoder.rescore`'s, these lists come from the n-gram at its own best weights."""
    (ngram, ngram_weight), (name, weight) = fused.weights.items()
    search = {name: getattr(fused, name) for name in ("beam_size", "beam_threshold", "label_threshold")}
    lists = plain.replace(**search).hypotheses(batch, LIST, threads=1, context=context)
    bonuses = {"word_bonus": fused.word_bonus, "token_bonus": fused.token_bonus}
    texts, best = [[entry.spelling for entry in entries] for entries in lists], []
    for entries, neural in zip(lists, neural_scores(fused, context, texts), strict=True):
        others = [entry.score_at({ngram: ngram_weight}, **bonuses) for entry in entries]
        index = np.argmax(others + weight * np.array(neural))
        best.append(Transcript(entries[index].spelling, scores={name: neural[index]}))
    return best


def has_search_error(
    fused: Decoder,
    batch: list[np.ndarray],
    context: list[str],
    found: Mapping[str, Any],
    rivals: Sequence[Mapping[str, Any]],
) -> list[bool]:
    """For each input, whether another decoder's text beats fusion's by fusion's own score.

    Every text is aligned afresh, so that each has the sum of all its paths.
    """
    name, weight = list(fused.weights.items())[1]
    neural: list[dict[str, float | None]] = [{} for _ in batch]
    for record in [*rivals, found]:
        for known, text, scores in zip(neural, record["texts"], record["scores"], strict=True):
            known[text] = scores.get(name, known.get(text))
    missing = {
        i: texts for i, known in enumerate(neural) if (texts := [t for t in known if known[t] is None])
    }
    computed = neural_scores(fused, [context[i] for i in missing], list(missing.values()))
    for (i, texts), scores in zip(missing.items(), computed, strict=True):
        neural[i].update(zip(texts, scores, strict=True))

    rest = fused.replace(weights={name: 0})

    def is_beaten(matrix: np.ndarray, before: str, own: str, known: dict[str, Any]) -> bool:
        if len(known) == 1:
            return False
        aligned = rest.score_texts(matrix, known, context=before)
        totals = {text: result.score + weight * known[text] for text, result in aligned.items()}
        return max(totals.values()) > totals[own]

    return list(map(is_beaten, batch, context, found["texts"], neural))
