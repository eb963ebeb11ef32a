"""`lmdecode lm adapt`, `classify` and `embeddings`."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lmdecode.errors import InputError, needs_extra
from lmdecode.progress import progress_bar

logger = logging.getLogger(__name__)

Minutes = Annotated[float | None, Option(help="A time budget.  [default: 20 at most]")]
Epochs = Annotated[float | None, Option(help="A budget in passes over the data.")]
LearningRate = Annotated[float | None, Option(help="The peak learning rate of the top layers.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Seed = Annotated[int, Option(help="Seeds the order and the dropout.")]


@contextmanager
def _progress() -> Iterator[Callable[[float, str], None]]:
    with progress_bar() as bar:
        row = bar.add_task("starting", total=1)
        yield lambda done, status: bar.update(row, completed=done, description=status)


def adapt_command(
    lm: Annotated[str, Argument(help="A neural LM: a folder or a hub name.")],
    text: Annotated[list[Path], Argument(help="The domain's text, a sentence a line, or manifests.")],
    output: Annotated[Path, Option("--output", "-o", help="The new model's folder. A run in it is resumed.")],
    dev: Annotated[
        list[Path] | None, Option(help="Held-out text of the domain.  [default: a tenth of TEXT]")
    ] = None,
    general: Annotated[
        list[Path] | None, Option(help="Text on which to measure forgetting.  [default: sampled from LM]")
    ] = None,
    minutes: Minutes = None,
    epochs: Epochs = None,
    batch_size: Annotated[int | None, Option(help="Sequences a step.")] = None,
    learning_rate: LearningRate = None,
    device: Device = "auto",
    seed: Seed = 0,
    as_json: Annotated[bool, Option("--json", help="Print the perplexities as one JSON object.")] = False,
) -> None:
    """Fit a neural language model to a domain, from a little text."""
    from lmdecode.lm.corpus import read_text

    with needs_extra("models", "adapting a language model"):
        from lmdecode.training.lm.adaptation import adapt_lm

    with _progress() as on_progress:
        result = adapt_lm(
            lm,
            read_text(text),
            output,
            dev=read_text(dev) if dev else None,
            general=read_text(general) if general else None,
            minutes=minutes,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            device=device,
            seed=seed,
            on_progress=on_progress,
        )
    if as_json:
        print(json.dumps(asdict(result)))
    else:
        print(f"{'perplexity':12}{'before':>10}{'after':>10}")
        print(f"{'domain':12}{result.domain_before:10.2f}{result.domain_after:10.2f}")
        print(f"{'general':12}{result.general_before:10.2f}{result.general_after:10.2f}")
    logger.info("the adapted model is in %s", output)


def classify_command(
    model: Annotated[str, Argument(help="A classifier's folder; with -o, the neural LM to make one from.")],
    texts: Annotated[
        Path, Argument(help="A text a line, or a manifest; with -o, a manifest with text and label columns.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="Train a classifier, and write it to this folder.")
    ] = None,
    dev: Annotated[Path | None, Option(help="Held-out labelled texts.  [default: a tenth of TEXTS]")] = None,
    lm_weight: Annotated[float, Option(help="Add this much of the LM's own loss to the class loss.")] = 0.0,
    minutes: Minutes = None,
    epochs: Epochs = None,
    learning_rate: LearningRate = None,
    device: Device = "auto",
    seed: Seed = 0,
) -> None:
    """Train a classifier on a neural language model, or print each text's id, label and probability."""
    with needs_extra("models", "a classifier"):
        from lmdecode.training.lm.classifier import Classifier, train_classifier

    if output is None:
        if dev or lm_weight or minutes or epochs or learning_rate or not (Path(model) / "lm").is_dir():
            raise InputError(
                f"{model}: to train a classifier, give -o FOLDER; to use one, give only its folder"
            )
        rows = _texts(texts)
        found = Classifier.load(model, device=device).classify([text for _, text in rows])
        print("id\tlabel\tprobability")
        for (key, _), (label, probability) in zip(rows, found, strict=True):
            print(f"{' '.join(key.split())}\t{label}\t{probability:.4f}")
        return
    with _progress() as on_progress:
        run = train_classifier(
            model,
            _examples(texts),
            output,
            dev=_examples(dev) if dev else None,
            lm_weight=lm_weight,
            minutes=minutes,
            epochs=epochs,
            learning_rate=learning_rate,
            device=device,
            seed=seed,
            on_progress=on_progress,
        )
    logger.info("the best classifier, at %.1f%% dev error, is in %s", run.best, output)


def _texts(path: Path) -> list[tuple[str, str]]:
    """Ids and texts. In a plain file, a text's id is its line number."""
    from lmdecode.datasets.manifest import MANIFEST_SUFFIXES, read_manifest
    from lmdecode.storage.files import plain_suffix, read_lines

    if plain_suffix(path) not in MANIFEST_SUFFIXES - {".txt"}:
        return [
            (str(number), line.strip()) for number, line in enumerate(read_lines(path), 1) if line.strip()
        ]
    items = read_manifest(path)
    if any(item.text is None for item in items):
        raise InputError(f"{path}: has no text column; add one, or name a file of plain text .txt")
    return [(item.id, item.text or "") for item in items]


def _examples(path: Path) -> list[tuple[str, str]]:
    from lmdecode.datasets.manifest import read_manifest

    examples = []
    for item in read_manifest(path):
        label = item.extra.get("label")
        if item.text is None or label is None or not str(label).strip():
            raise InputError(
                f"{path}: row {item.id} lacks a text or a label; fill the columns text and label"
            )
        examples.append((item.text, " ".join(str(label).split())))
    return examples


def embeddings_command(
    lm: Annotated[str, Argument(help="A neural LM made by `lm train` or `lm adapt`.")],
    output: Annotated[Path, Option("--output", "-o", help="The .vec file to write.")],
) -> None:
    """Export a neural language model's embeddings in word2vec's text format."""
    with needs_extra("models", "exporting embeddings"):
        from lmdecode.training.lm.embeddings import export_embeddings

    export_embeddings(lm, output)
