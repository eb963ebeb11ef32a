"""The time to a first result beside transformers' pipeline, and the memory of an hour beside ten minutes."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from lmdecode import read_audio, read_manifest
from recipes.earnings.recordings import RATE, joined
from recipes.earnings.run import MODELS

CLIP = Path(__file__).parents[2] / "examples/clip.flac"
PIPELINE = f"""
import sys, soundfile, transformers
pipe = transformers.pipeline("automatic-speech-recognition", "{MODELS["wav2vec2"]}")
print(pipe(soundfile.read(sys.argv[1], dtype="float32")[0])["text"])
"""
TRANSCRIBE = ["-m", "lmdecode", "transcribe"]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost(*arguments: object, stdin: Path | None = None) -> Cost:
    start = time.perf_counter()
    with (stdin or Path(os.devnull)).open("rb") as file:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdin=file, **quiet)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise SystemExit(f"failed: {arguments}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def first_result(runs: int) -> None:
    programs = {"transformers' pipeline": ["-c", PIPELINE, CLIP], "lmdecode transcribe": [*TRANSCRIBE, CLIP]}
    rounds = [[cost(*program) for program in programs.values()] for _ in range(runs)]
    print("| Program | Seconds | CPU seconds |\n|---|--:|--:|")
    for name, least in zip(programs, np.min(rounds, axis=0), strict=True):
        print(f"| {name} | {least[0]:.1f} | {least[1]:.1f} |")


def memory(data: Path, model: str) -> None:
    call = joined([read_audio(item.file, RATE) for item in read_manifest(data / "earnings22/dev.tsv")])
    options = ["--model", model, "--lm", "english", "--format", "jsonl"]
    print("| Minutes | File, MB | Standard input, MB |\n|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "call.wav"
        for minutes in (10, 60):
            with soundfile.SoundFile(path, "w", RATE, 1) as file:
                for _ in range(minutes // 10):
                    file.write(call[: 600 * RATE])
            costs = cost(*TRANSCRIBE, path, *options), cost(*TRANSCRIBE, "-", *options, stdin=path)
            print(f"| {minutes} |", *(f"{each.megabytes:.0f} |" for each in costs), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("first-result", "memory"))
    parser.add_argument("data", type=Path, nargs="?", help="the data folder, for memory")
    parser.add_argument("--model", default=MODELS["wav2vec2"], help="for memory")
    parser.add_argument("--runs", type=int, default=3, help="for first-result; the least time counts")
    arguments = parser.parse_args()
    if arguments.measure == "first-result":
        first_result(arguments.runs)
    elif arguments.data:
        memory(arguments.data, arguments.model)
    else:
        parser.error("memory needs the data folder")


if __name__ == "__main__":
    main()
