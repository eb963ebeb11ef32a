"""Error rate against decoding time, for speech and handwriting: lmdecode beside the fastest peer of each."""

import itertools
from functools import partial
from pathlib import Path

from recipes.common import tasks
from recipes.common.systems import CtcBeamDecoder, Lmdecode, System, Torchaudio
from recipes.common.trials import describe, measure
from recipes.speed.equal_error import Choice, choose, print_equal_error
from recipes.speed.footprint import measure_footprint
from recipes.speed.plot import Curve, draw

OUR_BEAMS = (2, 4, 8, 16, 32, 64, 128, 256)
PEER_BEAMS = (4, 8, 16, 32, 64, 128)


def sweep(choice: Choice, beams: tuple[int, ...]) -> list[Curve]:
    """Beam sizes, at the other settings of each choice."""
    system, task = choice.system, choice.system.task
    beam_option = next(iter(system.ladders))
    curves = []
    for tight, settings in ((False, choice.accurate), (True, choice.fast)):
        if settings is None or (tight and settings | {beam_option: 0} == choice.accurate | {beam_option: 0}):
            continue
        builds = {beam: partial(system.build, settings | {beam_option: beam}) for beam in beams}
        points = {beam: measure(build, task.test, task.metric, 0.5) for beam, build in builds.items()}
        curves.append(Curve(system.name, tight, points))
    return curves


def print_curves(curves: list[Curve]) -> None:
    names = [curve.system + ", tight" * curve.tight for curve in curves]
    print(f"| Beam | {' | '.join(names)} |\n|{'---|' * (len(curves) + 1)}")
    for beam in OUR_BEAMS:
        points = [curve.points.get(beam) for curve in curves]
        cells = [f"{point.error:.2f} in {point.seconds:.2f} s" if point else "" for point in points]
        print(f"| {beam} | {' | '.join(cells)} |")
    rise = max(
        wider.error - narrower.error
        for curve in curves
        if curve.system == Lmdecode.name
        for narrower, wider in itertools.combinations(curve.points.values(), 2)
    )
    print(f"\nA wider beam of lmdecode is at most {max(rise, 0):.3f} points worse than a narrower one.\n")


def main() -> None:
    parser = tasks.argument_parser(__doc__)
    parser.add_argument("--character-lm", type=Path, help="for handwriting; by default a 6-gram is trained")
    parser.add_argument("--only", choices=("speech", "handwriting"))
    parser.add_argument("--dev-only", action="store_true", help="choose the settings, and stop")
    parser.add_argument("--retune", action="store_true", help="forget lmdecode's runs on dev")
    parser.add_argument("--plot", type=Path, help="by default speed.png in the work folder")
    arguments = parser.parse_args()
    peers: list[System] = []
    if arguments.only != "handwriting":
        peers.append(CtcBeamDecoder(tasks.speech(arguments)))
    if arguments.only == "handwriting" or (not arguments.only and (arguments.data / "emissions").is_dir()):
        peers.append(Torchaudio(tasks.handwriting(arguments)))

    panels = {}
    for peer in peers:
        task, choices = peer.task, choose(peer, arguments.retune)
        print(f"## {task.name.capitalize()}\n")
        if arguments.dev_only:
            for choice in (choice for choice in choices if choice.fast):
                error, seconds = choice.trials(choice.fast)
                print(f"{choice.system.name}: {error:.2f}% in {seconds:.3f} s; {describe(choice.fast)}")
            continue
        print(f"{len(task.test.emissions):,} inputs, {task.test.frames:,} frames.\n")
        print_equal_error(choices)
        curves = sweep(choices[0], OUR_BEAMS) + sweep(choices[1], PEER_BEAMS)
        print_curves(curves)
        panels[f"{task.name.capitalize()} ({task.test_name})", task.metric.upper()] = curves
        if task.name == "speech":
            used = measure_footprint(task.folder / "labels.json", task.lm, task.folder / "test-other.npz")
            print(
                f"The LM is {task.lm.stat().st_size / 1e6:.0f} MB. Imports take {used.import_seconds:.2f} s, "
                f"and loading with the first utterance {used.load_seconds:.2f} s. "
                f"Memory besides mapped files peaks at {used.megabytes:.0f} MB.\n",
                flush=True,
            )
    if panels:
        draw(panels, arguments.plot or arguments.work / "speed.png")


if __name__ == "__main__":
    main()
