"""What cutting a long file and listening live cost in errors, against the same clips alone."""

import argparse
import time
from pathlib import Path

import numpy as np

from lmdecode import Recognizer, read_audio, read_manifest
from recipes.earnings.run import MODELS, word_error_rate

RATE = 16_000
NOISES = (0, 0.003, 0.03)
"""Between the clips, in turn: digital silence, hiss at -50 dB, and white noise at -30 dB."""
CHUNK = RATE // 10


def joined(clips: list[np.ndarray]) -> np.ndarray:
    random = np.random.default_rng(0)
    gaps = [random.normal(0, NOISES[n % 3], round(random.uniform(1, 5) * RATE)) for n in range(len(clips))]
    return np.concatenate([part for pair in zip(clips, gaps, strict=True) for part in pair], dtype=np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--model", default=MODELS["granite"])
    parser.add_argument("--lm")
    parser.add_argument("--first", type=int, default=0, help="the first clip to take")
    parser.add_argument("--every", type=int, default=1, help="take only every n-th clip")
    arguments = parser.parse_args()
    items = read_manifest(arguments.data / "earnings22/dev.tsv")[arguments.first :: arguments.every]
    clips, reference = [read_audio(item.file, RATE) for item in items], " ".join(item.text for item in items)
    recognizer = Recognizer.load(arguments.model)
    decoder, call = recognizer.decoder(arguments.lm or []), joined(clips)
    print(f"{len(clips)} clips of {sum(map(len, clips)) / RATE:.0f} s, {len(reference.split())} words")
    print("| Input | WER | CPU seconds |\n|---|--:|--:|")
    delays: dict[str, list[float]] = {"shown": [], "settled": []}

    def files(*signals: np.ndarray) -> str:
        return " ".join(part.text for part in recognizer.transcribe([(x, RATE) for x in signals], decoder))

    def live() -> str:
        stream, reached = recognizer.stream(decoder, sample_rate=RATE), []
        for end in range(CHUNK, len(call) + CHUNK, CHUNK):
            settled, tentative = stream.push(call[end - CHUNK : end])
            delays["settled"] += [end / RATE - word.end / recognizer.frame_rate for word in settled]
            reached += [(word.end, end / RATE) for word in (settled + tentative)[-1:]]
        transcript = stream.finish()
        for word in transcript.words:
            times = (now for frame, now in reached if frame > word.start)
            delays["shown"].append(next(times, len(call) / RATE) - word.end / recognizer.frame_rate)
        return transcript.text

    for name, text in {
        "clips alone": lambda: files(*clips),
        "one file": lambda: files(call),
        "live": live,
    }.items():
        start = time.process_time()
        rate = word_error_rate([reference], [text()])
        print(f"| {name} | {rate:.1f} | {time.process_time() - start:.0f} |", flush=True)
    for name, seconds in delays.items():
        median, most = np.quantile(seconds, [0.5, 0.95])
        print(f"A word is {name} {median:.1f} s of sound after its end; 95% within {most:.1f} s.")


if __name__ == "__main__":
    main()
