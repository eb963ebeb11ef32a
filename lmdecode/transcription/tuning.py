"""The run of `tune`: from a dev set in files to a saved decoder."""

import logging
from dataclasses import dataclass, replace
from typing import Unpack

from lmdecode.datasets.finding import Sources
from lmdecode.decoding.decoder import Decoder
from lmdecode.decoding.fitting.tuning import tune
from lmdecode.decoding.storage import MARKER
from lmdecode.errors import InputError
from lmdecode.storage.files import StrPath, check_folder
from lmdecode.text.english import scoring_form
from lmdecode.text.error_rates import Metric, error_rate
from lmdecode.transcription.inputs import any_inputs
from lmdecode.transcription.labelled import labelled_documents
from lmdecode.transcription.options import Options, checked

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuned:
    decoder: Decoder
    metric: Metric
    error_rates: dict[str, float]
    """On the dev set: "greedy", "before" and "tuned". Empty if it has no references."""


def tune_files(
    inputs: Sources,
    *,
    output: StrPath | None = None,
    references: StrPath | None = None,
    metric: str | None = None,
    normalize: str | None = None,
    **options: Unpack[Options],
) -> Tuned:
    """What `lmdecode tune` does: fit a decoder, and save it to any `output`. Its flags are the keywords."""
    if unused := [name for name in ("greedy", "hotword", "hotwords", "confidence") if options.get(name)]:
        raise InputError(f"--{unused[0]} is no part of a saved decoder; pass it to `transcribe` or `decode`")
    if metric is not None and metric.lower() not in ("wer", "cer"):
        raise InputError(f"--metric is wer or cer, not {metric!r}")
    form = scoring_form(normalize)
    if output:
        check_folder(output, MARKER)
    found = any_inputs(inputs, checked(options, Options))
    transcriber = found.transcriber()
    measure: Metric = (
        "cer" if (metric or "").lower() == "cer" or (not metric and transcriber.reader.info.images) else "wer"
    )
    documents = labelled_documents(found, transcriber.reader, references)
    labelled = any(line.reference is not None for document in documents for line in document.segments)

    # A line's context is the result for the line before, never its reference.
    matrices, texts, contexts, before = [], [], [], []
    for document, result in zip(documents, transcriber(documents), strict=True):
        if result.error:
            raise InputError(result.error)
        transcripts = [segment.transcript for segment in result.segments]
        for line, utterance in enumerate(document.segments):
            if utterance.reference is not None or not labelled:
                matrices.append(utterance.matrix)
                texts.append(utterance.reference or "")
                contexts.append(transcriber.context_after(document, transcripts[:line]))
                before.append(transcripts[line].text)
    logger.info("tuning on %d utterances%s", len(texts), "" if labelled else ", which have no references")
    tuned = tune(
        transcriber.decoder,
        matrices,
        texts if labelled else None,
        metric=measure,
        context=contexts,
        threads=options.get("threads"),
        normalize=normalize,
    )
    if output:
        tuned.save(output)
    if not labelled:
        return Tuned(tuned, measure, {})

    after = [
        segment.transcript.text
        for document, result in zip(documents, replace(transcriber, decoder=tuned)(documents), strict=True)
        for utterance, segment in zip(document.segments, result.segments, strict=True)
        if utterance.reference is not None
    ]
    greedy = [tuned.greedy(matrix).text for matrix in matrices]
    # As in tuning, a recogniser that writes one case is not wrong about case.
    one_case = "".join(greedy).isupper() or "".join(greedy).islower()
    fold = str.casefold if one_case and not normalize else form
    stages = {"greedy": greedy, "before": before, "tuned": after}
    rates = {name: error_rate(map(fold, texts), map(fold, read), measure) for name, read in stages.items()}
    return Tuned(tuned, measure, rates)
