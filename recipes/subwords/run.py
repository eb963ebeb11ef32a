"""Decoding time at equal error with 1,024 and 5,000 subword labels: python -m recipes.subwords.run DATA"""

import logging
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from safetensors.torch import load_file

from lmdecode import Decoder, error_rate, fit, write_json
from lmdecode.lm import read_text, train_tokenizer
from recipes.common import tasks
from recipes.common.systems import CtcBeamDecoder
from recipes.speed.equal_error import choose, print_equal_error
from recipes.subwords.recognizer import WEIGHTS, Network, Training

TRAIN = ("dev-clean", "test-clean")
STEPS = {"dev-other": 2, "test-other": 4}
"""The step between the utterances that are kept. With 5,000 labels, a minute of speech takes 15 MB."""
THRESHOLDS = (3, 5, 8)


def make_emissions(speech: tasks.Task, text: Path, folder: Path, size: int, minutes: float) -> None:
    lines = (line.upper() for line in islice(read_text(text), 0, None, 20))
    tokenizer = train_tokenizer(lines, size)
    # The blank takes the place of <unk>.
    labels = ["", *map(tokenizer.id_to_token, range(1, size))]
    first, second = map(speech.split, TRAIN)
    train = tasks.Split(first.emissions + second.emissions, first.references + second.references)
    network = Network(len(speech.labels), labels)
    fit(Training(network, labels, tokenizer, train, speech.dev.every(10)), folder / "model", minutes=minutes)
    network.load_state_dict(load_file(folder / "model" / WEIGHTS))
    for name, step in STEPS.items():
        emissions, references = speech.split(name).every(step)
        rows = zip(map(str, range(len(references))), network.emissions(emissions), references, strict=True)
        tasks.write_split(folder, name, list(rows))
    write_json(folder / "labels.json", labels)


def describe(task: tasks.Task) -> str:
    decoder, test = Decoder(task.labels), task.test
    greedy = error_rate(test.references, [decoder.greedy(matrix).text for matrix in test.emissions])
    counts = sum(
        np.array([(matrix >= matrix.max(1, keepdims=True) - nats).sum() for nats in THRESHOLDS])
        for matrix in test.emissions
    )
    candidates = ", ".join(
        f"{count / test.frames:.1f} within {nats}" for count, nats in zip(counts, THRESHOLDS, strict=True)
    )
    return (
        f"{len(test.emissions):,} inputs, {test.frames:,} frames, greedy WER {100 * greedy:.2f}. "
        f"Mean candidates a frame, by nats below the best: {candidates}.\n"
    )


def main() -> None:
    parser = tasks.argument_parser(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1024, 5000], help="numbers of labels")
    parser.add_argument("--minutes", type=float, default=3, help="of training, for each size")
    parser.add_argument("--stop-after", choices=("emissions", "dev"))
    parser.add_argument("--retune", action="store_true", help="forget lmdecode's runs on dev")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("lmdecode.training").setLevel(logging.INFO)
    speech = tasks.speech(arguments, (*TRAIN, "test-other"))
    for size in arguments.sizes:
        name = f"subwords{size}"
        task = replace(speech, name=name, folder=arguments.work / name, more_dev=None)
        if not (task.folder / "labels.json").is_file():
            text = tasks.english_text(arguments.data, arguments.work)
            make_emissions(speech, text, task.folder, size, arguments.minutes)
        if arguments.stop_after == "emissions":
            continue
        choices = choose(CtcBeamDecoder(task), arguments.retune)
        if not arguments.stop_after:
            print(f"## {size:,} labels\n\n{describe(task)}")
            print_equal_error(choices)


if __name__ == "__main__":
    main()
