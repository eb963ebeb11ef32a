"""Fusion of a pretrained LM against rescoring, on LibriSpeech: python -m recipes.fusion.run DATA"""

import time
from collections.abc import Callable, Sequence

import numpy as np
import torch
from transformers import AutoModelForCTC

from lmdecode import Decoder, NgramLM, Transcript, tune
from lmdecode.formats.files import read_lines, write_text
from lmdecode.lm.neural.loading import PRECISIONS, load_neural_lm
from lmdecode.text.error_rates import bootstrap_interval, count_edits, error_rate
from recipes.common.tasks import RECOGNIZER, Split, Task, argument_parser, speech

FRAMES_A_SECOND = 50
SAMPLE = 20  # utterances on which the recogniser is timed
ROWS = ("fusion", "rescoring", "fusion-no-context")

# Chosen on dev-other.
NGRAM_WEIGHT, NGRAM_BONUSES = 0.65, {"word_bonus": -1.9, "token_bonus": 0.9}
WEIGHTS, BONUSES = (0.25, 0.8), {"word_bonus": -1.5, "token_bonus": 0.7}
SEARCH = {"beam_size": 64, "beam_threshold": 16.0, "label_threshold": 10.0}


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


def recognizer_seconds(split: Split) -> float:
    """The CPU time of the recogniser's forward pass in float32, scaled up from a sample of the lengths.

    That time does not depend on what is said, so noise stands in for the audio.
    """
    model = AutoModelForCTC.from_pretrained(RECOGNIZER, dtype=torch.float32).eval()
    lengths = sorted(map(len, split.emissions))
    sample = [lengths[int((index + 0.5) * len(lengths) / SAMPLE)] for index in range(SAMPLE)]
    with torch.inference_mode():
        model(torch.randn(1, 16_000))
        start = time.process_time()
        for frames in sample:
            model(torch.randn(1, frames * 16_000 // FRAMES_A_SECOND))
    return (time.process_time() - start) * split.frames / sum(sample)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--neural", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--precision", choices=PRECISIONS, default="auto")
    parser.add_argument("--split", default="test-other")
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=ROWS[:2])
    parser.add_argument("--every", type=int, default=1, help="decode only every Nth utterance, for a trial")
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
    print(f"{fused}, word bonus {fused.word_bonus}, token bonus {fused.token_bonus}, {neural.precision}")

    whole = task.split(arguments.split)
    start = time.process_time()
    first_pass = plain.decode_batch(whole.emissions, threads=1)
    first_pass_seconds = (time.process_time() - start) / arguments.every
    context = contexts(task, arguments.split, first_pass)[:: arguments.every]
    split = whole.every(arguments.every)
    budget = recognizer_seconds(split)
    print(f"{split.frames / FRAMES_A_SECOND:,.0f} s of audio; {RECOGNIZER} needs {budget:,.0f} CPU seconds\n")
    print("| Decoding | WER | 95% interval | CPU seconds | Share of wav2vec2's time |\n|---|--:|--:|--:|--:|")

    def row(name: str, decode: Callable[[list[np.ndarray]], Sequence[Transcript]], extra: float = 0) -> None:
        start = time.process_time()
        texts = [result.text for result in decode(split.emissions)]
        seconds = time.process_time() - start + extra
        write_text(task.work / f"{arguments.split}-{name}.txt", "\n".join(texts) + "\n")
        low, high = bootstrap_interval(list(map(count_edits, split.references, texts)))
        rate = error_rate(split.references, texts)
        cells = (
            f"{100 * rate:.2f} | {100 * low:.2f} to {100 * high:.2f} | {seconds:.1f} | {seconds / budget:.3f}"
        )
        print(f"| {name} | {cells} |", flush=True)

    row("greedy", lambda batch: [plain.greedy(matrix) for matrix in batch])
    row("n-gram", lambda batch: plain.decode_batch(batch, threads=1))
    ways = {
        "fusion": (lambda batch: fused.decode_batch(batch, threads=1, context=context), first_pass_seconds),
        "rescoring": (lambda batch: rescore(plain, fused, batch, context), first_pass_seconds),
        "fusion-no-context": (lambda batch: fused.decode_batch(batch, threads=1), 0.0),
    }
    for name in arguments.rows:
        row(name, *ways[name])


if __name__ == "__main__":
    main()
