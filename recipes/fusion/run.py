"""Fusion of a pretrained LM against rescoring, on LibriSpeech: python -m recipes.fusion.run DATA"""

import hashlib
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypedDict

import numpy as np
import torch
from transformers import AutoModelForCTC

from lmdecode import Decoder, NgramLM, Transcript, tune
from lmdecode.lm.neural.loading import PRECISIONS, load_neural_lm
from lmdecode.storage.files import read_json, read_lines, write_json
from lmdecode.text.error_rates import bootstrap_interval, count_edits, error_rate
from recipes.common.tasks import RECOGNIZER, Split, Task, argument_parser, speech

FRAMES_A_SECOND = 50
PARTS = 16  # part k is every 16th utterance from the kth on
SAMPLE = 2  # utterances of each part on which the recogniser is timed
ROWS = ("fusion", "rescoring", "fusion-no-context")
NEED_CONTEXT = {"fusion", "rescoring"}  # these are charged for the n-gram pass that gives it

# Chosen on dev-other.
NGRAM_WEIGHT, NGRAM_BONUSES = 0.65, {"word_bonus": -1.9, "token_bonus": 0.9}
WEIGHTS, BONUSES = (0.25, 0.8), {"word_bonus": -1.5, "token_bonus": 0.7}
SEARCH = {"beam_size": 64, "beam_threshold": 16.0, "label_threshold": 10.0}

Way = Callable[[list[np.ndarray], list[str]], Sequence[Transcript]]
"""Decodes emissions, given the context of each."""


class Part(TypedDict):
    recognizer: float
    texts: dict[str, list[str]]
    seconds: dict[str, float]


def contexts(task: Task, name: str, results: Sequence[Transcript]) -> list[str]:
    """For each utterance, the result of the one before it in its chapter."""
    ids = [line.split("\t")[0] for line in read_lines(task.folder / f"{name}.tsv")][1:]
    texts = {key: result.text for key, result in zip(ids, results, strict=True)}
    parts = (key.rsplit("-", 1) for key in ids)
    return [texts.get(f"{chapter}-{int(number) - 1:04d}", "") for chapter, number in parts]


def rescore(plain: Decoder, fused: Decoder, batch: list[np.ndarray], context: list[str]) -> list[Transcript]:
    """16-best rescoring. Unlike `Decoder.rescore`'s, these lists come from the n-gram at its best weights."""
    (ngram, ngram_weight), (name, weight) = fused.weights.items()
    lm = fused.lms[name].for_labels(fused.labels)
    lists, best = plain.replace(**SEARCH).nbest_batch(batch, 16, threads=1), []
    for first in range(0, len(lists), 16):
        group = lists[first : first + 16]
        pairs = [
            (before, entry) for before, found in zip(context[first:], group, strict=False) for entry in found
        ]
        scores, states = lm.extend(
            [lm.start(before) for before, _ in pairs], [entry.text for _, entry in pairs]
        )
        neural = iter(scores + lm.finish(states))
        for found in group:
            totals = [
                entry.scores["acoustic"]
                + ngram_weight * entry.scores[ngram]
                + weight * next(neural)
                + fused.word_bonus * len(entry.words)
                + fused.token_bonus * len(entry.tokens)
                for entry in found
            ]
            best.append(found[np.argmax(totals)])
    return best


def recognizer_seconds(model: torch.nn.Module, split: Split) -> float:
    """The CPU time of the recogniser's forward pass in float32, scaled up from a sample of the lengths.

    That time does not depend on what is said, so noise stands in for the audio.
    """
    lengths = sorted(map(len, split.emissions))
    sample = [lengths[int((index + 0.5) * len(lengths) / SAMPLE)] for index in range(SAMPLE)]
    with torch.inference_mode():
        model(torch.randn(1, 16_000))
        start = time.process_time()
        for frames in sample:
            model(torch.randn(1, frames * 16_000 // FRAMES_A_SECOND))
    return (time.process_time() - start) * split.frames / sum(sample)


def decode_part(ways: dict[str, Way], split: Split, context: list[str], model: torch.nn.Module) -> Part:
    part: Part = {"recognizer": recognizer_seconds(model, split), "texts": {}, "seconds": {}}
    for name, decode in ways.items():
        start = time.process_time()
        part["texts"][name] = [result.text for result in decode(split.emissions, context)]
        part["seconds"][name] = time.process_time() - start
    for name in part["seconds"].keys() & NEED_CONTEXT:
        part["seconds"][name] += part["seconds"]["n-gram"]
    return part


def print_table(parts: list[Part], references: list[str]) -> None:
    budget = sum(part["recognizer"] for part in parts)
    print(f"{len(references):,} utterances, for which {RECOGNIZER} needs {budget:,.0f} CPU seconds\n")
    print("| Decoding | WER | 95% interval | CPU seconds | Share of wav2vec2's time |\n|---|--:|--:|--:|--:|")
    for name in parts[0]["texts"]:
        texts = [text for part in parts for text in part["texts"][name]]
        seconds = sum(part["seconds"][name] for part in parts)
        low, high = bootstrap_interval(list(map(count_edits, references, texts)))
        rates = f"{100 * error_rate(references, texts):.2f} | {100 * low:.2f} to {100 * high:.2f}"
        print(f"| {name} | {rates} | {seconds:.1f} | {seconds / budget:.3f} |")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--neural", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--precision", choices=PRECISIONS, default="auto")
    parser.add_argument("--split", default="test-other")
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=ROWS[:2])
    parser.add_argument("--parts", type=int, nargs="+", choices=range(PARTS), default=range(PARTS))
    parser.add_argument("--tune", action="store_true", help="fit the weights on dev-other first")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    task = speech(arguments, (arguments.split,))
    ngram = NgramLM(task.lm)
    neural = load_neural_lm(arguments.neural, device=arguments.device, precision=arguments.precision)
    plain = Decoder(task.labels, {ngram: NGRAM_WEIGHT}, **NGRAM_BONUSES)
    fused = plain.replace(lm=dict(zip((ngram, neural), WEIGHTS, strict=True)), **BONUSES, **SEARCH)
    if arguments.tune:
        earlier = contexts(task, task.dev_name, plain.decode_batch(task.dev.emissions))
        fused = tune(fused, *task.dev, context=earlier)
    settings = f"{fused}, word bonus {fused.word_bonus}, token bonus {fused.token_bonus}, {neural.precision}"
    print(settings, flush=True)

    ways: dict[str, Way] = {
        "greedy": lambda batch, _: [plain.greedy(matrix) for matrix in batch],
        "n-gram": lambda batch, _: plain.decode_batch(batch, threads=1),
        "fusion": lambda batch, context: fused.decode_batch(batch, threads=1, context=context),
        "rescoring": partial(rescore, plain, fused),
        "fusion-no-context": lambda batch, _: fused.decode_batch(batch, threads=1),
    }
    ways = {name: ways[name] for name in ("greedy", "n-gram", *arguments.rows)}
    whole = task.split(arguments.split)
    context = contexts(task, arguments.split, plain.decode_batch(whole.emissions))
    model = AutoModelForCTC.from_pretrained(RECOGNIZER, dtype=torch.float32).eval()
    identity = f"{arguments.split} {arguments.neural} {settings} {SEARCH} {list(ways)}"
    folder = task.cache / f"fusion-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
    parts, references = [], []
    for number in arguments.parts:
        split = Split(whole.emissions[number::PARTS], whole.references[number::PARTS])
        if not (path := folder / f"{number}.json").is_file():
            write_json(path, decode_part(ways, split, context[number::PARTS], model))
        parts.append(read_json(path))
        references += split.references
    print_table(parts, references)


if __name__ == "__main__":
    main()
