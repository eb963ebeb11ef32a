"""From audio to text, beside transformers' greedy pipeline with the same model, and what rounding costs."""

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import torch
import transformers

from lmdecode import Recognizer, error_rate, normalize_english, pretrained, read_audio, read_manifest

RATE = 16_000
LMS = {"`english`": "english", "`english` and SmolLM2": ["english", pretrained.ENGLISH_NEURAL]}
T = TypeVar("T")


def timed(call: Callable[..., T], *arguments: object) -> tuple[T, float]:
    start = time.process_time()
    return call(*arguments), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--model", default=pretrained.SPEECH)
    parser.add_argument("--every", type=int, default=5, help="take only every n-th clip")
    parser.add_argument("--dtype", default="float32", help="of the pipeline")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    items = read_manifest(arguments.data / "mini-librispeech/test.tsv")[:: arguments.every]
    clips = [read_audio(item.file, RATE) for item in items]
    pipe = transformers.pipeline("automatic-speech-recognition", arguments.model, dtype=arguments.dtype)
    recognizer = Recognizer.load(arguments.model)
    ways = {"greedy": recognizer.decoder([]).greedy}
    ways |= {name: recognizer.decoder(lm).decode for name, lm in LMS.items()}

    baseline, ours = f"transformers, {arguments.dtype}, greedy", f"lmdecode, {recognizer.backend.precision}"
    texts: dict[str, list[str]] = defaultdict(list)
    seconds: Counter[str] = Counter()
    for clip in clips:  # the two take turns, so that a busy moment slows both
        result, took = timed(pipe, clip)
        texts[baseline].append(result["text"])
        seconds[baseline] += took
        [emissions], recognising = timed(recognizer.emissions, (clip, RATE))
        for name, decode in ways.items():
            transcript, took = timed(decode, emissions)
            texts[f"{ours}, {name}"].append(transcript.text)
            seconds[f"{ours}, {name}"] += recognising + took

    references, length = [normalize_english(item.text) for item in items], sum(map(len, clips)) / RATE
    words = sum(len(text.split()) for text in references)
    print(
        f"{arguments.model} at {recognizer.info.revision}: {len(clips)} clips, {length:.0f} s, {words} words"
    )
    print("| Program | WER | CPU seconds a second | Ratio |\n|---|--:|--:|--:|")
    for name, found in texts.items():
        rate, ratio = error_rate(references, map(normalize_english, found)), seconds[name] / seconds[baseline]
        print(f"| {name} | {100 * rate:.2f} | {seconds[name] / length:.3f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
