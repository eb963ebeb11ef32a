"""The time to a first result beside transformers' pipeline, the gain from cores, and an hour's memory."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lmdecode import Recognizer, pretrained, read_audio, read_manifest

RATE = 16_000
CLIP = Path(__file__).parents[2] / "examples/clip.flac"
PIPELINE = """
import sys, soundfile, transformers
pipe = transformers.pipeline("automatic-speech-recognition", sys.argv[2], dtype=sys.argv[3])
print(pipe(soundfile.read(sys.argv[1], dtype="float32")[0])["text"])
"""
TRANSCRIBE = ["-m", "lmdecode", "transcribe"]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost(*arguments: object) -> Cost:
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, *map(str, arguments)], **quiet)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise SystemExit(f"failed: {arguments}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def first_result(model: str, runs: int) -> None:
    programs = {
        "transformers' pipeline, as it loads the model": ["-c", PIPELINE, CLIP, model, "auto"],
        "transformers' pipeline, float32": ["-c", PIPELINE, CLIP, model, "float32"],
        "lmdecode transcribe": [*TRANSCRIBE, CLIP, "--model", model, "--lm", "none"],
    }
    rounds = [[cost(*program) for program in programs.values()] for _ in range(runs)]
    print("| Program | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|")
    for name, least in zip(programs, np.min(rounds, axis=0), strict=True):
        print(f"| {name} | {least[0]:.1f} | {least[1]:.1f} | {least[2]:.0f} |")


def cores(data: Path, runs: int) -> None:
    """Whole commands, with their loading."""
    clips = [item.file for item in read_manifest(data / "mini-librispeech/test.tsv")[::6]]
    jobs = {
        f"{len(clips)} clips": clips,
        "503 line images": [data / "copiste/test.tsv"],
        "15 pages": [data / "collections/trudelle", "--segmenter", "rapidocr"],
    }
    print("| Input | `--threads 1` (s) | Every core, in turn (s) | Default (s) |\n|---|--:|--:|--:|")
    ways = (["--threads", 1], ["--threads", os.cpu_count()], [])
    for name, job in jobs.items():
        rounds = [[cost(*TRANSCRIBE, *job, *way).seconds for way in ways] for _ in range(runs)]
        print(f"| {name} | {' | '.join(f'{least:.1f}' for least in np.min(rounds, axis=0))} |", flush=True)


def memory(data: Path, model: str, minutes: int) -> None:
    """Through the library, in a program that has already run a convolution. It reads Linux's /proc."""
    import torch

    torch.conv1d(torch.zeros(2, 16, 4000), torch.zeros(16, 16, 3))
    clips = [read_audio(item.file, RATE) for item in read_manifest(data / "mini-librispeech/dev.tsv")]
    recognizer, random = Recognizer.load(model), np.random.default_rng(0)
    stream, heard = recognizer.stream(step=None), 0
    print("| Minutes | Resident MB |\n|--:|--:|")
    for minute in range(5, minutes + 1, 5):
        while heard < 60 * minute * RATE:
            # Each utterance gets a length of its own, as in a real recording.
            clip = clips[random.integers(len(clips))][: -random.integers(1, RATE)]
            stream.push(part := np.pad(clip, (0, random.integers(RATE // 4, 2 * RATE))))
            heard += len(part)
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        print(f"| {minute} | {pages * os.sysconf('SC_PAGE_SIZE') / 2**20:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("first-result", "cores", "memory"))
    parser.add_argument("data", type=Path, nargs="?", help="the data folder, for cores and memory")
    parser.add_argument("--model", default=pretrained.SPEECH)
    parser.add_argument("--minutes", type=int, default=60, help="for memory")
    parser.add_argument("--runs", type=int, default=3, help="of those that are timed; the least time counts")
    arguments = parser.parse_args()
    if arguments.measure == "first-result":
        first_result(arguments.model, arguments.runs)
    elif not arguments.data:
        parser.error(f"{arguments.measure} needs the data folder")
    elif arguments.measure == "cores":
        cores(arguments.data, arguments.runs)
    else:
        memory(arguments.data, arguments.model, arguments.minutes)


if __name__ == "__main__":
    main()
