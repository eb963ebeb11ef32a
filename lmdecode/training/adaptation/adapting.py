"""`adapt`: from its arguments to the folder of the adapted model."""

import hashlib
import logging
import math
import random
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, filterfalse
from pathlib import Path
from typing import Any

from lmdecode.collection.store import is_collection
from lmdecode.collection.texts import line_items
from lmdecode.datasets.excerpts import place_of
from lmdecode.datasets.finding import Sources, as_sources
from lmdecode.datasets.media import find_media
from lmdecode.errors import InputError
from lmdecode.recognizers.backends import find_backend, model_modality
from lmdecode.recognizers.loading import Models, listed
from lmdecode.records import Item, Modality
from lmdecode.storage.files import StrPath, atomic_folder, check_folder, hidden_beside
from lmdecode.storage.locks import locked
from lmdecode.storage.model_folder import WEIGHTS
from lmdecode.training.adaptation.collection import (
    LEAST_HELD_OUT,
    LEAST_LINES,
    hold_out,
    identity_of,
    page_of,
    shuffled,
    sorted_lines,
)
from lmdecode.training.adaptation.default_start import default_start
from lmdecode.training.adaptation.language import first_lines, lm_name
from lmdecode.training.adaptation.learnt import learnt_by, marks_of
from lmdecode.training.adaptation.reading import Line, read_known, read_unlabelled
from lmdecode.training.adaptation.record import RECORD, Adaptation, Journal, Step
from lmdecode.training.adaptation.steps import Adapter, Collection
from lmdecode.training.adaptation.system import Start, System
from lmdecode.training.domain_lm import ORDERS, WHAT_IT_HOLDS

logger = logging.getLogger(__name__)

DEFAULT_MINUTES = 10.0
READING_SHARES = {True: 0.2, False: 0.5}
"""Of the budget, for reading unlabelled inputs, by whether the network will train afterwards."""
MOST_UNLABELLED = {True: 20_000, False: 1000}
"""Lines in memory, likewise."""


def adapt(
    known: Sources = (),
    *,
    output: StrPath,
    unlabelled: Sources = (),
    text: StrPath | Sequence[StrPath] = (),
    start_from: Models | None = None,
    minutes: float = DEFAULT_MINUTES,
    segmenter: StrPath | None = None,
    dictionary: StrPath | None = None,
    language: str | None = None,
    greedy_labels: bool = False,
    device: str = "auto",
    seed: int = 0,
    on_step: Callable[[Step, str], None] | None = None,
    on_progress: Callable[[float, str], None] | None = None,
) -> Adaptation:
    """Fit a recogniser and its LMs to one collection, and write them to `output` as one model.

    `known` are inputs with their text, and `unlabelled` are more of the collection; both are anything that
    `transcribe` takes. `text` are files of the collection's language. Of a list of models to `start_from`,
    the first is adapted and the others are its partners. The other arguments are the flags of `lmdecode
    adapt`. `greedy_labels` trains on greedy text instead of the LMs', to measure what they add.
    `on_step` gets each step as it ends, and the metric. Calling it again after a kill resumes the run.

    >>> record = lmdecode.adapt(text="examples/line.tsv", start_from="handwriting", output="my-model")
    >>> lmdecode.Recognizer.load("my-model").transcribe("examples/line.png")[0].text
    'Le petit village est situé au bord de la rivière'
    """
    if not 0 < minutes < math.inf:
        raise InputError(f"minutes must be a number above 0, not {minutes}")
    if not 0 <= seed < 1 << 63:
        raise InputError(f"the seed must be a whole number from 0 up, not {seed}")
    folder, texts = Path(output).expanduser().resolve(), [Path(path) for path in _listed(text)]
    modality = None if start_from is None else model_modality(listed(start_from)[0])
    given, more = _found(_listed(known), _listed(unlabelled), modality)
    if not (given or more or texts):
        raise InputError(
            "nothing to adapt to; give corrected pages or recordings, --unlabelled ones, or --text"
        )
    if start_from is None and not (given or more):
        raise InputError("text alone does not say which recogniser to adapt; name it with --from")
    if missing := [item.path for item in (*given[:1], *more[:1]) if item.path and not item.path.exists()]:
        raise InputError(f"{missing[0]}: no such file or folder")
    for path in texts:
        if not first_lines([path]):
            raise InputError(f"{path}: has no text to learn from; write a sentence or a paragraph a line")
    if start_from is None:
        collections = [*filter(is_collection, _listed(known) + _listed(unlabelled))]
        start_from = default_start(given + more, collections, segmenter, language)
    model, *partners = listed(start_from)
    if Path(model).expanduser().resolve() == folder:
        raise InputError(f"{output}: is the model to adapt; give a new folder, so that the original stays")
    check_folder(output, RECORD)

    lines, unchecked = sorted_lines(given)
    asked_for_more, more = bool(_listed(unlabelled)), [*more, *unchecked]
    if 0 < len(lines) < LEAST_LINES:
        _too_few(f"{given[0].name} and any other known input have {len(lines)} in all", bool(more or texts))
    files = find_backend(model)[1]
    marks, learnt = marks_of(lines), learnt_by(files.named_by or files.path)
    train, held = _split(lines, [learnt is None or mark in learnt for mark in marks], model, seed)
    options = {"dictionary": dictionary and str(Path(dictionary).absolute()), "language": language}
    settings = (
        " + ".join(map(str, (model, *partners))),
        minutes,
        str(segmenter),
        options,
        greedy_labels,
        seed,
    )
    identity = _identity(settings, lines, more, [*texts, Path(model), Path(model, WEIGHTS)])

    with locked(folder):
        work = hidden_beside(folder, "adapting")
        if record := Adaptation.finished(folder, identity):
            logger.info("%s is already adapted to these inputs", output)
            for step in record.steps if on_step else ():
                on_step(step, record.metric)  # type: ignore[misc]
        else:
            journal = Journal(work, identity, 60 * minutes)

            def report(status: str) -> None:
                journal.tick()
                if on_progress:
                    on_progress(min(journal.spent / journal.budget, 1.0), status)

            report("loading the recogniser")
            start = Start.load([model, *partners], device, segmenter, options)
            collection = _read(start, train, held, more, texts, journal, seed, report)
            _check_unlabelled(collection, more, asked_for_more)
            journal.note("unlabelled lines", len(collection.unlabelled))
            adapter = Adapter(start, collection, journal, seed, greedy_labels, report, on_step)
            sources = [
                Path(each) for each in _listed(known) + _listed(unlabelled) if isinstance(each, str | Path)
            ]
            record = adapter.run().shareable(sources)
            with atomic_folder(folder, RECORD) as staged:
                start.save(adapter.best, staged)
                record.save(staged, identity, None if learnt is None else {*learnt, *marks})
            if not start.is_ours:
                (folder / WEIGHTS).unlink(missing_ok=True)
            _say_what_it_holds(output, start, adapter.best)
        shutil.rmtree(work, ignore_errors=True)
    return record


def _listed(sources: Any) -> list[Any]:
    return [] if sources is None else list(as_sources(sources))


def _found(
    known: list[Any], unlabelled: list[Any], modality: Modality | None
) -> tuple[list[Item], list[Item]]:
    """Of a collection that is known, the lines with no ground truth count as unlabelled."""
    given, more = (
        find_media(files, modality) if (files := [*filterfalse(is_collection, part)]) else []
        for part in (known, unlabelled)
    )
    for path in dict.fromkeys(map(Path, filter(is_collection, known + unlabelled))):
        is_known = path in map(Path, filter(is_collection, known))
        lines = line_items(path)
        if is_known and lines and not any(line.text for line in lines):
            raise InputError(
                f"{path}: has no accepted line to learn from; proofread some, or give it after --unlabelled"
            )
        for line in lines:
            (given if is_known and line.text else more).append(line)
    return given, more


def _split(
    lines: list[Item], is_learnt: Sequence[bool], model: StrPath, seed: int
) -> tuple[list[Item], list[Item]]:
    if len(lines) < LEAST_LINES:
        return lines, []
    train, held = hold_out(lines, seed, {page_of(line) for line in compress(lines, is_learnt)})
    if not held:
        logger.warning(
            "%s may have learnt all of these pages, so going on without an error rate; "
            "for one, correct a new page or leave out --from",
            model,
        )
    return train, held


def _say_what_it_holds(output: StrPath, start: Start, system: System) -> None:
    parts = ["the network"] if start.is_ours else ["a copy of the recogniser"] if start.is_copied else []
    if any(name in system.decoder.lms for name in map(lm_name, ORDERS)):
        parts.append(WHAT_IT_HOLDS)
    parts.append("the names of some pages; and no image or sound")
    logger.info("before you pass %s on, know that it holds %s", output, "; ".join(parts))


def _too_few(found: str, can_go_on: bool) -> None:
    message = f"it takes {LEAST_LINES} lines or utterances with a text to hold some out, and {found}"
    if not can_go_on:
        raise InputError(f"{message}; correct more, or add --unlabelled inputs or --text")
    logger.warning("%s; going on without an error rate", message)


def _identity(settings: object, known: list[Item], unlabelled: list[Item], files: list[Path]) -> str:
    """A digest of all that decides the result."""

    def stamp(path: Path | None) -> object:
        return path and path.is_file() and (str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns)

    items = [
        (item.id, item.text, item.offset, item.duration, stamp(item.path)) for item in known + unlabelled
    ]
    # Objects in memory cannot be told from others, so a run on them is never taken for an earlier one.
    unique = random.random() if any(item.path is None for item in known + unlabelled) else None
    return hashlib.sha256(
        ascii((settings, len(known), items, [*map(stamp, files)], unique)).encode()
    ).hexdigest()


def _read(
    start: Start,
    train: list[Item],
    held: list[Item],
    unlabelled: list[Item],
    texts: list[Path],
    journal: Journal,
    seed: int,
    report: Callable[[str], None],
) -> Collection:
    recognizer, trains = start.together, start.trains

    def counted(lines: Iterator[Line], name: str) -> Iterator[Line]:
        for number, line in enumerate(lines, 1):
            report(f"reading {name}: {number:,}")
            yield line

    held_lines = list(counted(read_known(recognizer, held, images=trains), "held-out lines"))
    learnt = read_known(start.recognizer, train if trains else [], images=True)
    train_lines = list(counted(learnt, "known lines"))
    if held and len(held_lines) < LEAST_HELD_OUT / 2:
        raise InputError(f"{held[0].name}: most of the held-out inputs cannot be read; fix them first")

    known_places = {identity_of(place_of(item)) for item in train + held}
    pool: list[Line] = []
    items = [replace(item, text=None) for item in shuffled(unlabelled, seed)]
    deadline = journal.spent + READING_SHARES[trains] * journal.left
    limit = journal.notes.get("unlabelled lines", MOST_UNLABELLED[trains])
    for line in counted(read_unlabelled(recognizer, items, images=trains), "unlabelled lines"):
        late = "unlabelled lines" not in journal.notes and journal.spent > deadline
        if len(pool) >= limit or (late and len(pool) >= 5 * LEAST_LINES):
            logger.info("read %s unlabelled lines, which is all that fits the budget", f"{len(pool):,}")
            break
        if line.place not in known_places:
            known_places.add(line.place)
            pool.append(line)
    return Collection(train_lines, [item.text or "" for item in train], held_lines, pool, texts)


def _check_unlabelled(collection: Collection, items: Sequence[Item], asked_for: bool) -> None:
    """The few unchecked lines among known pages are nothing to warn of."""
    if not items or (count := len(collection.unlabelled)) >= LEAST_LINES:
        return
    found = f"{items[0].name}: the unlabelled inputs hold only {count} new lines or utterances"
    if not (collection.held or collection.texts or len(collection.train_texts) >= LEAST_LINES):
        raise InputError(f"{found}, and it takes {LEAST_LINES}, about a page, to learn from; give more")
    if asked_for:
        logger.warning("%s, too few to learn from; it takes %d", found, LEAST_LINES)
