"""Time and memory at ten times the frames, beam, LM size and batch: python -m recipes.speed.scaling DATA"""

from itertools import islice

from lmdecode import write_text
from lmdecode.lm import read_text, train_ngram
from recipes.common import tasks
from recipes.speed.footprint import watch

# The share of the text that gives a tenth of the n-grams; they grow more slowly than the text.
TEXT_STEP = 13


def main() -> None:
    arguments = tasks.argument_parser(__doc__).parse_args()
    task = tasks.speech(arguments)
    if not (small := arguments.work / "small.bin").is_file():
        lines = islice(read_text(tasks.english_text(arguments.data, arguments.work)), 0, None, TEXT_STEP)
        write_text(text := small.with_suffix(".txt"), "\n".join(lines) + "\n")
        train_ngram(text, small, order=4, labels=task.labels)

    usual = {"lm": task.lm, "beam": 32, "inputs": 290, "frames": 0}
    sizes = [f"{path.stat().st_size / 1e6:.0f} MB" for path in (small, task.lm)]
    cases = {
        "Frames of one input, 6 to 60 minutes": [{"inputs": 1, "frames": n} for n in (18_000, 180_000)],
        "Frames of one input, 1 to 10 hours": [{"inputs": 1, "frames": n} for n in (180_000, 1_800_000)],
        "Beam, 32 to 320": [{}, {"beam": 320}],
        f"LM, {sizes[0]} to {sizes[1]}": [{"lm": small}, {}],
        "Batch, 290 to 2,900 inputs": [{}, {"inputs": 2900}],
    }
    print("| Ten times the | Loading (s) | Decoding (s) | Ratio | Peak memory (MB) | Of which input |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, pair in cases.items():
        runs = [watch("recipes.speed.workload", task.folder, *(usual | case).values()) for case in pair]
        (before, low), (after, high) = runs
        print(
            f"| {name} | {before['load']:.2f} to {after['load']:.2f} "
            f"| {before['decode']:.3f} to {after['decode']:.3f} | {after['decode'] / before['decode']:.1f} "
            f"| {low:.0f} to {high:.0f} | {before['input']:.0f} to {after['input']:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
