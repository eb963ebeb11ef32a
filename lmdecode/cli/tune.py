"""`lmdecode tune`."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lmdecode.cli.options import (
    DecodingOptions,
    EmissionsOptions,
    ModelOptions,
    RunOptions,
    describe,
    with_option_groups,
)
from lmdecode.errors import InputError

if TYPE_CHECKING:
    from lmdecode.text.error_rates import Metric

logger = logging.getLogger(__name__)


@with_option_groups
def tune_command(
    inputs: Annotated[list[Path], Argument(help="A dev set: anything that `transcribe` or `decode` takes.")],
    output: Annotated[Path, Option("--output", "-o", help="The decoder folder to write.", metavar="DIR")],
    model: ModelOptions,
    emissions: EmissionsOptions,
    decoding: DecodingOptions,
    run: RunOptions,
    references: Annotated[
        Path | None, Option(help="The right texts by id, if the inputs do not carry them.", metavar="FILE")
    ] = None,
    metric: Annotated[str | None, Option(help="wer or cer.  [default: cer for images, else wer]")] = None,
) -> None:
    """Fit the weights and bonuses on a dev set, and save the decoder."""
    from lmdecode.cli.sources import labelled_documents, open_source
    from lmdecode.decoding.storage import MARKER
    from lmdecode.decoding.tuning import tune
    from lmdecode.storage.files import check_folder
    from lmdecode.text.error_rates import error_rate

    if unused := [
        name for name in ("greedy", "hotword", "hotwords", "confidence") if getattr(decoding, name)
    ]:
        raise InputError(f"--{unused[0]} is no part of a saved decoder; pass it to `transcribe` or `decode`")
    if metric is not None and metric.lower() not in ("wer", "cer"):
        raise InputError(f"--metric is wer or cer, not {metric!r}")
    check_folder(output, MARKER)
    source = open_source(inputs, model, emissions, run, decoding)
    transcriber = source.transcriber(decoding)
    measure: Metric = (
        "cer" if (metric or "").lower() == "cer" or (not metric and source.origin.images) else "wer"
    )
    documents = labelled_documents(source, references)

    # A line's context is the result for the line before, never its reference.
    matrices, texts, contexts, before = [], [], [], []
    for document, result in zip(documents, transcriber(documents), strict=True):
        if result.error:
            raise InputError(result.error)
        transcripts = [segment.transcript for segment in result.segments]
        for line, utterance in enumerate(document.utterances):
            if utterance.text is not None:
                matrices.append(utterance.emissions)
                texts.append(utterance.text)
                contexts.append(transcriber.context_after(document, transcripts[:line]))
                before.append(transcripts[line].text)
    logger.info("tuning on %d utterances", len(texts))
    tuned = tune(transcriber.decoder, matrices, texts, metric=measure, context=contexts, threads=run.threads)
    tuned.save(output)

    after = [
        segment.transcript.text
        for document, result in zip(documents, replace(transcriber, decoder=tuned)(documents), strict=True)
        for utterance, segment in zip(document.utterances, result.segments, strict=True)
        if utterance.text is not None
    ]
    greedy = [tuned.greedy(matrix).text for matrix in matrices]
    # As in tuning, a recogniser that writes one case is not wrong about case.
    fold = str.casefold if "".join(greedy).isupper() or "".join(greedy).islower() else str
    for name, hypotheses in (("greedy", greedy), ("before", before), ("tuned", after)):
        rate = error_rate(map(fold, texts), map(fold, hypotheses), measure)
        print(f"{name:<7}{measure.upper()} {rate:.2%}")
    logger.info("%s; use it with --decoder %s", describe(tuned), output)
