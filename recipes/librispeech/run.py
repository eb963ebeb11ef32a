"""Word error rates on LibriSpeech with one n-gram: lmdecode beside its peers, each tuned on dev."""

from functools import partial

from lmdecode import Decoder
from recipes.common import tasks
from recipes.common.systems import CtcBeamDecoder, Decode, Lmdecode, Pyctcdecode, Torchaudio
from recipes.common.trials import Trials, describe, measure

TESTS = ("test-clean", "test-other")


def greedy(labels: list[str]) -> Decode:
    decoder = Decoder(labels)
    return lambda matrix: decoder.greedy(matrix).text


def main() -> None:
    parser = tasks.argument_parser(__doc__)
    parser.add_argument("--dev-only", action="store_true", help="choose the settings, and stop")
    parser.add_argument("--retune", action="store_true", help="forget lmdecode's runs on dev")
    arguments = parser.parse_args()
    task = tasks.speech(arguments, TESTS)

    ours, copy, torchaudio = Lmdecode(task), CtcBeamDecoder(task), Torchaudio(task)
    rows = [("greedy", partial(greedy, task.labels), ""), ("lmdecode, untuned", partial(ours.build, {}), "")]
    for trials, systems in (
        (Trials(ours, afresh=arguments.retune), [ours]),
        (Trials(copy), [Pyctcdecode(task), copy]),
        (Trials(torchaudio), [torchaudio]),
    ):
        settings = trials.most_accurate()
        rows += [(system.name, partial(system.build, settings), describe(settings)) for system in systems]
    if arguments.dev_only:
        return

    splits = [task.tuning, *map(task.split, TESTS)]
    print("| Decoder | dev | test-clean | test-other | Thousand frames a second | Settings |")
    print("|---|---|---|---|---|---|")
    for name, build, described in rows:
        results = [measure(build, split, "wer", 2 if split is splits[-1] else 0) for split in splits]
        errors = " | ".join(f"{result.error:.2f}" for result in results)
        speed = splits[-1].frames / results[-1].seconds / 1000
        print(f"| {name} | {errors} | {speed:,.0f} | {described} |", flush=True)


if __name__ == "__main__":
    main()
