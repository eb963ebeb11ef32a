"""`lmdecode lm train`."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lmdecode.errors import InputError, needs_extra
from lmdecode.progress import progress_bar


def train_command(
    text: Annotated[
        list[Path], Argument(help="Text with a sentence a line, plain or compressed, or manifests.")
    ],
    output: Annotated[
        Path,
        Option("--output", "-o", help="NAME.bin, NAME.arpa or NAME.arpa.gz; a folder for a neural model."),
    ],
    kind: Annotated[
        str, Option(help="ngram, feedforward, rnn, gru, lstm, awd-lstm or transformer.")
    ] = "ngram",
    unit: Annotated[str, Option(help="word, char or subword.")] = "word",
    labels: Annotated[
        str | None,
        Option(help="Normalise the text to this recogniser's labels: a file, folder or hub name."),
    ] = None,
    vocabulary_size: Annotated[
        int | None, Option(help="Keep the commonest units, and make the others <unk>; or how many subwords.")
    ] = None,
    dev: Annotated[
        list[Path] | None, Option(help="Held-out text, for --smoothing interpolation and neural models.")
    ] = None,
    order: Annotated[
        int | None, Option(help="N-gram: its length.  [default: 4 words, 6 characters or 5 subwords]")
    ] = None,
    smoothing: Annotated[
        str | None,
        Option(
            help="N-gram: kneser-ney, witten-bell, interpolation, additive, maximum-likelihood or uniform.  "
            "[default: kneser-ney]"
        ),
    ] = None,
    alpha: Annotated[float | None, Option(help="N-gram: what additive smoothing adds.  [default: 1]")] = None,
    prune: Annotated[
        str | None,
        Option(
            help="N-gram: for each order, drop those seen this often or less, as in 0,0,1.", metavar="COUNTS"
        ),
    ] = None,
    vocabulary: Annotated[
        Path | None, Option(help="N-gram: the words to know, one a line. Others become <unk>.")
    ] = None,
    tokenizer: Annotated[
        Path | None, Option(help="N-gram: a tokenizer.json that gives the subwords.  [default: learn them]")
    ] = None,
    memory: Annotated[
        str | None, Option(help="N-gram: spill to disk past this much.  [default: 1G]", metavar="SIZE")
    ] = None,
    preset: Annotated[str | None, Option(help="Neural: its size: tiny, cpu, gpu or published.")] = None,
    minutes: Annotated[float | None, Option(help="Neural: the time budget.  [default: 20]")] = None,
    epochs: Annotated[float | None, Option(help="Neural: a budget in passes over the text.")] = None,
    embeddings: Annotated[
        Path | None, Option(help="Neural: start from word2vec or fastText vectors (.vec).")
    ] = None,
    batch_size: Annotated[int | None, Option(help="Neural: sequences a step and device.")] = None,
    learning_rate: Annotated[float | None, Option(help="Neural: the peak learning rate.")] = None,
    device: Annotated[str | None, Option(help="Neural: auto, cpu, cuda or cuda:N.  [default: auto]")] = None,
    devices: Annotated[int | None, Option(help="Neural: GPUs, or CPU processes.  [default: 1]")] = None,
    seed: Annotated[int | None, Option(help="Neural: seeds the weights and the order.  [default: 0]")] = None,
    numbers: Annotated[
        str,
        Option(
            help="With --labels: the language to spell numbers in (en, fr, ...), or keep. "
            "auto spells them in the text's language if the labels lack digits.",
            metavar="LANGUAGE",
        ),
    ] = "auto",
    direction: Annotated[
        str | None,
        Option(help="N-gram: rtl counts the text as it stands on the page, for decoding with rtl."),
    ] = None,
) -> None:
    """Train an n-gram or neural language model on text."""
    ngram = _given(
        order=order,
        smoothing=smoothing,
        alpha=alpha,
        prune=None if prune is None else _counts(prune),
        vocabulary=vocabulary,
        tokenizer=tokenizer,
        memory=memory,
        direction=direction,
    )
    neural = _given(
        preset=preset,
        minutes=minutes,
        epochs=epochs,
        embeddings=embeddings,
        batch_size=batch_size,
        learning_rate=learning_rate,
        device=device,
        devices=devices,
        seed=seed,
    )
    if misplaced := neural if kind == "ngram" else ngram:
        raise InputError(f"--{next(iter(misplaced)).replace('_', '-')} does not apply to --kind {kind}")
    shared: dict[str, Any] = {"unit": unit, "labels": labels, "dev": dev, "vocabulary_size": vocabulary_size}
    shared["numbers"] = numbers
    if kind == "ngram":
        _train_ngram(text, output, **shared, **ngram)
    else:
        _train_neural(text, output, kind=kind, **shared, **neural)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _counts(text: str) -> list[int]:
    try:
        return [int(count) for count in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"--prune takes a count for each order, as in 0,0,1; not {text!r}") from None


def _train_ngram(text: list[Path], output: Path, **options: Any) -> None:
    from rich.markup import escape

    from lmdecode.lm.ngram.training import train_ngram

    with progress_bar() as bar:
        row = bar.add_task("starting", total=None)
        train_ngram(
            text, output, on_progress=lambda stage: bar.update(row, description=escape(stage)), **options
        )


def _train_neural(
    text: list[Path],
    output: Path,
    *,
    unit: str,
    labels: str | None,
    numbers: str,
    dev: list[Path] | None,
    **options: Any,
) -> None:
    from lmdecode.lm.corpus import normalizer_for, read_text

    with needs_extra("models", "training a neural language model"):
        from lmdecode.training.hardware import is_first_process
        from lmdecode.training.lm.trainer import train_neural_lm

    logger = logging.getLogger(__name__)
    normalizer = normalizer_for(labels, unit, numbers)
    lines = list(read_text(text, characters=unit == "char", normalizer=normalizer))
    held_out = list(read_text(dev, characters=unit == "char", normalizer=normalizer)) if dev else None
    if normalizer and is_first_process():
        logger.info("%s", normalizer.report())
    bar = progress_bar()
    bar.disable = bar.disable or not is_first_process()
    with bar:
        row = bar.add_task("starting", total=1)
        run = train_neural_lm(
            lines,
            output,
            unit=unit,
            dev=held_out,
            on_progress=lambda done, status: bar.update(row, completed=done, description=status),
            **options,
        )
    if is_first_process():
        logger.info("the best model, at a dev perplexity of %.2f, is in %s", run.best, output)
