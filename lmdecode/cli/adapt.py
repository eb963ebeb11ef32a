"""`lmdecode adapt`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lmdecode.progress import progress_bar

if TYPE_CHECKING:
    from lmdecode.training.adaptation.record import Step

SHOWN_PAGES = 10


def adapt_command(
    output: Annotated[Path, Option("--output", "-o", help="The model folder to write.", metavar="MODEL")],
    known: Annotated[
        list[Path] | None,
        Argument(
            help="A proofread collection, ALTO or PAGE files, manifests with text, or a report's corrections."
        ),
    ] = None,
    unlabelled: Annotated[
        list[Path] | None,
        Option("--unlabelled", "--unlabeled", help="More of the collection, without text. Repeat for more."),
    ] = None,
    text: Annotated[
        list[Path] | None, Option(help="Text in the collection's language. Repeat for more.", metavar="FILE")
    ] = None,
    start_from: Annotated[
        list[str] | None,
        Option(
            "--from",
            help="The recogniser to adapt. Repeat to name its partners.  [default: those of `transcribe`]",
            metavar="MODEL",
        ),
    ] = None,
    minutes: Annotated[float, Option(help="The time budget.")] = 10.0,
    segmenter: Annotated[
        str | None, Option(help="Find the lines of unlabelled scans and PDFs.", metavar="SEGMENTER")
    ] = None,
    dictionary: Annotated[
        Path | None, Option(help="The characters of an ONNX recogniser that lacks them.", metavar="FILE")
    ] = None,
    language: Annotated[
        str | None, Option(help="The language, for a model with an adapter for each.", metavar="CODE")
    ] = None,
    device: Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    seed: Annotated[int, Option(help="Seeds the choice of held-out pages, and the training.")] = 0,
) -> None:
    """Fit a recogniser and its language models to your own collection."""
    from lmdecode.training.adaptation.adapting import adapt

    with progress_bar() as bar:
        row = bar.add_task("starting", total=1)
        record = adapt(
            known or (),
            output=output,
            unlabelled=unlabelled or (),
            text=text or (),
            start_from=start_from or None,
            minutes=minutes,
            segmenter=segmenter,
            dictionary=dictionary,
            language=language,
            device=device,
            seed=seed,
            on_step=_print_step,
            on_progress=lambda done, status: bar.update(row, completed=done, description=status),
        )
    if record.pages_to_correct:
        print("\nmost worth correcting next:")
    for page in record.pages_to_correct[:SHOWN_PAGES]:
        print(f"  {page.page}: about {page.expected_errors:.0f} of {page.words} words wrong")
    logging.getLogger(__name__).info("use it with --model %s", output)


def _print_step(step: "Step", metric: str) -> None:
    if step.error_rate is not None:
        measure = f"held-out {metric.upper()} {step.error_rate:6.2%}"
    else:
        measure = "not measured" if step.lm_cost is None else f"held-out LM cost {step.lm_cost:.3f}"
    print(f"{step.name:<50} {measure}{'' if step.kept else '  (no gain; dropped)'}", flush=True)
