"""What a program for pyctcdecode or torchaudio gains when only its import changes, and what threads gain."""

import logging
import statistics
import time
from functools import partial
from importlib import import_module

from lmdecode import Decoder
from recipes.common import tasks
from recipes.common.systems import Torchaudio
from recipes.common.trials import measure
from recipes.drop_in import programs

PROGRAMS = (
    ("pyctcdecode, `decode`", programs.pyctcdecode_text, "pyctcdecode"),
    ("pyctcdecode, `decode_beams`", programs.pyctcdecode_beams, "pyctcdecode"),
    ("torchaudio, with a lexicon", programs.torchaudio_words, "torchaudio.models.decoder"),
)
RUNS = 7


def compare_imports(task: tasks.Task) -> None:
    files = Torchaudio(task)
    print("| Program | WER before | WER after | CPU seconds before | CPU seconds after | Times as fast |")
    print("|---|---|---|---|---|---|")
    for name, program, peer in PROGRAMS:
        before, after = (
            measure(partial(program, import_module(module), files), task.dev, "wer", budget=3)
            for module in (peer, f"lmdecode.compat.{peer.partition('.')[0]}")
        )
        print(
            f"| {name} | {before.error:.2f} | {after.error:.2f} | {before.seconds:.1f} | {after.seconds:.2f} "
            f"| {before.seconds / after.seconds:.1f} |",
            flush=True,
        )


def compare_threads(task: tasks.Task) -> None:
    decoder = Decoder(task.labels, task.lm)

    def seconds(threads: int) -> float:
        start = time.perf_counter()
        decoder.decode_batch(task.test.emissions, threads=threads)
        return time.perf_counter() - start

    seconds(2)
    one, two = map(statistics.median, zip(*((seconds(1), seconds(2)) for _ in range(RUNS)), strict=True))
    print(f"One thread takes {one:.3f} s and two take {two:.3f} s: {one / two:.2f} times as fast.")


def main() -> None:
    parser = tasks.argument_parser(__doc__)
    parser.add_argument("--only", choices=("imports", "threads"))
    arguments = parser.parse_args()
    for name in ("pyctcdecode", "lmdecode.decoding.lms.weighted"):
        logging.getLogger(name).setLevel(logging.ERROR)
    task = tasks.speech(arguments)
    if arguments.only != "threads":
        compare_imports(task)
    if arguments.only != "imports":
        compare_threads(task)


if __name__ == "__main__":
    main()
