"""Fusion of a pretrained LM against rescoring, on LibriSpeech: python -m recipes.fusion.run DATA"""

import hashlib
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import torch

from lmdecode import Decoder, NgramLM, Transcript, count_edits, read_json, read_lines, tune, write_json
from lmdecode.lm import load_neural_lm
from recipes.common.tasks import RECOGNIZER, Split, Task, argument_parser, speech
from recipes.fusion.rescoring import has_search_error, rescore
from recipes.fusion.settings import NGRAM, SETTINGS

FRAMES_A_SECOND = 50
PARTS = 16  # part k is every 16th utterance from the kth on
ROWS = ("fusion", "rescoring", "streams")


class Record(TypedDict):
    """One way of decoding, on one part."""

    texts: list[str]
    scores: list[dict[str, float]]
    seconds: float


class TimedRecognizer:
    @cached_property
    def model(self) -> torch.nn.Module:
        from transformers import AutoModelForCTC

        model = AutoModelForCTC.from_pretrained(RECOGNIZER, dtype=torch.float32).eval()
        model(torch.randn(1, 16_000))
        return model

    @torch.inference_mode()
    def seconds(self, split: Split) -> float:
        """The CPU time of the forward pass, scaled up from noise of the mean length."""
        frames, model = split.frames // len(split.emissions), self.model
        start = time.process_time()
        model(torch.randn(1, frames * 16_000 // FRAMES_A_SECOND))
        return (time.process_time() - start) * split.frames / frames


def contexts(task: Task, name: str, results: list[Transcript], count: int) -> list[str]:
    """For each utterance, the results of the `count` before it in its chapter."""
    ids = [line.split("\t")[0] for line in read_lines(task.folder / f"{name}.tsv")][1:]
    texts = {key: result.text for key, result in zip(ids, results, strict=True)}
    return [
        " ".join(texts.get(f"{chapter}-{int(number) - back:04d}", "") for back in range(count, 0, -1)).strip()
        for chapter, number in (key.rsplit("-", 1) for key in ids)
    ]


def streamed(decoder: Decoder, matrix: np.ndarray, context: str) -> Transcript:
    stream = decoder.stream(context=context)
    for start in range(0, len(matrix), FRAMES_A_SECOND // 5):
        stream.push(matrix[start : start + FRAMES_A_SECOND // 5])
    return stream.finish()


def timed(decode: Callable[[], list[Transcript]]) -> Record:
    start = time.process_time()
    results = decode()
    seconds = time.process_time() - start
    return {"texts": [r.text for r in results], "scores": [r.scores for r in results], "seconds": seconds}


def kept(path: Path, compute: Callable[[], object]) -> Any:
    if not path.is_file():
        write_json(path, compute())
    return read_json(path)


def decode_part(
    plain: Decoder, fused: Decoder, split: Split, context: list[str], rows: list[str], folder: Path
) -> tuple[dict[str, Record], list[bool]]:
    """The records of a part, and which of fusion's texts are search errors."""
    batch = split.emissions
    ways = {
        "greedy": lambda: [plain.greedy(matrix) for matrix in batch],
        "4-gram": lambda: plain.decode_batch(batch, threads=1),
        "rescoring": lambda: rescore(plain, fused, batch, context),
        "fusion": lambda: fused.decode_batch(batch, threads=1, context=context),
        "streams": lambda: [streamed(fused, *pair) for pair in zip(batch, context, strict=True)],
    }
    records = {
        name: kept(folder / f"{name}.json", lambda decode=decode: timed(decode))
        for name, decode in ways.items()
        if name in rows or name not in ROWS
    }
    if "fusion" not in records:
        return records, []
    rivals = [name for name in ("4-gram", "rescoring") if name in records]
    return records, kept(
        folder / f"search-errors-{'-'.join(rivals)}.json",
        lambda: has_search_error(fused, batch, context, records["fusion"], [records[n] for n in rivals]),
    )


def interval(errors: np.ndarray, words: np.ndarray) -> str:
    """95%, by resampling utterances."""
    draws = np.random.default_rng(0).integers(len(words), size=(1000, len(words)))
    low, high = np.percentile(100 * errors[draws].sum(1) / words[draws].sum(1), [2.5, 97.5])
    return f"{low:.2f} to {high:.2f}"


def print_table(parts: list[dict[str, Record]], references: list[str], budget: float) -> None:
    print(f"{len(references):,} utterances, for which {RECOGNIZER} needs {budget:,.0f} CPU seconds\n")
    print("| Decoding | WER | 95% interval | CPU seconds | Share of wav2vec2's time |\n|---|--:|--:|--:|--:|")
    words, errors = np.array([len(text.split()) for text in references]), {}
    for name in parts[0]:
        texts = [text for part in parts for text in part[name]["texts"]]
        errors[name] = np.array([edits.errors for edits in map(count_edits, references, texts)])
        # The 4-gram's pass gives the others their context.
        seconds = sum(part[row]["seconds"] for part in parts for row in [name] + ["4-gram"] * (name in ROWS))
        rate = f"{100 * errors[name].sum() / words.sum():.2f} | {interval(errors[name], words)}"
        print(f"| {name} | {rate} | {seconds:.1f} | {seconds / budget:.3f} |")
    if errors.keys() >= {"fusion", "rescoring"}:
        lead = errors["rescoring"] - errors["fusion"]
        print(f"\nFusion leads rescoring by {lead.sum()} words: {interval(lead, words)} points, at 95%")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--setting", choices=SETTINGS, default="main")
    parser.add_argument("--neural", help="another LM than the setting's")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--split", default="test-other")
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=ROWS[:2])
    parser.add_argument("--parts", type=int, nargs="+", choices=range(PARTS), default=range(PARTS))
    parser.add_argument("--tune", action="store_true", help="fit the weights on dev-other first")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    task, setting = speech(arguments, (arguments.split,)), SETTINGS[arguments.setting]
    ngram, name = NgramLM(task.lm), arguments.neural or setting.neural
    neural = load_neural_lm(name, device=arguments.device, precision=arguments.precision)
    plain = Decoder(task.labels, {ngram: NGRAM.weight}, **NGRAM.bonuses)
    fused = plain.replace(lm=dict(zip((ngram, neural), setting.weights, strict=True)), **setting.options)
    if arguments.tune:
        earlier = contexts(task, task.dev_name, plain.decode_batch(task.dev.emissions), setting.context)
        fused = tune(fused, *task.dev, context=earlier)
    identity = (
        f"{arguments.split}, {name}, {neural.precision}, {torch.backends.cpu.get_cpu_capability()}, {NGRAM}, "
        f"{setting}, {fused}, word bonus {fused.word_bonus}, token bonus {fused.token_bonus}"
    )
    print(identity, flush=True)

    whole, recognizer = task.split(arguments.split), TimedRecognizer()
    context = contexts(task, arguments.split, plain.decode_batch(whole.emissions, threads=1), setting.context)
    parts, references, lost, budget = [], [], [], 0.0
    for number in arguments.parts:
        folder = task.cache / f"fusion-{hashlib.sha256(identity.encode()).hexdigest()[:8]}" / str(number)
        split = Split(whole.emissions[number::PARTS], whole.references[number::PARTS])
        budget += kept(folder / "recognizer.json", lambda split=split: recognizer.seconds(split))
        records, errors = decode_part(plain, fused, split, context[number::PARTS], arguments.rows, folder)
        parts.append(records)
        references += split.references
        lost += errors
    print_table(parts, references, budget)
    if lost:
        print(f"Search errors: {sum(lost)} of {len(lost):,} utterances")


if __name__ == "__main__":
    main()
