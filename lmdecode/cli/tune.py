"""`lmdecode tune`."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lmdecode.cli.options import DECODING, EMISSIONS, MODEL, RUN, with_flags

logger = logging.getLogger(__name__)


@with_flags(MODEL, EMISSIONS, DECODING, RUN)
def tune_command(
    inputs: Annotated[list[Path], Argument(help="A sample: anything that `transcribe` or `decode` takes.")],
    output: Annotated[Path, Option("--output", "-o", help="The decoder folder to write.", metavar="DIR")],
    references: Annotated[
        Path | None, Option(help="The right texts by id, if the inputs do not carry them.", metavar="FILE")
    ] = None,
    metric: Annotated[str | None, Option(help="wer or cer.  [default: cer for images, else wer]")] = None,
    normalize: Annotated[
        str | None, Option(help="Count errors as `score --normalize` does.", metavar="english")
    ] = None,
    **options: Any,
) -> None:
    """Fit the weights and bonuses to a sample, with or without references, and save the decoder."""
    from lmdecode.transcription.options import describe
    from lmdecode.transcription.tuning import tune_files

    tuned = tune_files(
        inputs, output=output, references=references, metric=metric, normalize=normalize, **options
    )
    for name, rate in tuned.error_rates.items():
        print(f"{name:<7}{tuned.metric.upper()} {rate:.2%}")
    logger.info("%s; use it with --decoder %s", describe(tuned.decoder), output)
