"""The `lmdecode` command. Commands import the library inside their functions, so that `--help` is quick."""

import atexit
import functools
import gc
import logging
import os
import sys
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer

import lmdecode
from lmdecode.cli import (
    adapt,
    correct,
    decode,
    explain,
    export,
    lm_neural,
    lm_ngram,
    lm_query,
    lm_train,
    score,
    search,
    serve,
    synth,
    train,
    transcribe,
    tune,
)
from lmdecode.cli.console import show_notices
from lmdecode.errors import InputError, MissingExtraError
from lmdecode.storage.files import Protected, paths_among
from lmdecode.storage.onnx import turn_off_telemetry

_OBJECTS_BETWEEN_COLLECTIONS = 20_000

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
lm_app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Train, measure and sample language models."
)

_COMMANDS: dict[typer.Typer, list[Callable[..., None]]] = {
    app: [
        transcribe.transcribe_command,
        decode.decode_command,
        export.export_command,
        tune.tune_command,
        score.score_command,
        explain.explain_command,
        search.search_command,
        correct.correct_command,
        serve.serve_command,
        adapt.adapt_command,
        train.train_command,
        synth.synth_command,
    ],
    lm_app: [
        lm_train.train_command,
        lm_query.eval_command,
        lm_query.score_command,
        lm_query.sample_command,
        lm_ngram.mix_command,
        lm_ngram.prune_command,
        lm_ngram.convert_command,
        lm_neural.adapt_command,
        lm_neural.classify_command,
        lm_neural.embeddings_command,
    ],
}


def _sparing_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """No command's `-o` may replace a file that another of its arguments names."""

    @functools.wraps(command)
    def run(**values: Any) -> None:
        # A collection is added to, and not replaced.
        if (output := values.get("output")) and not str(output).lower().endswith(".collection"):
            others = paths_among(value for name, value in values.items() if name not in ("output", "format"))
            # A model may have a weight after its name.
            Protected(name for path in others for name in (path, str(path).rpartition("=")[0])).refuse(output)
        command(**values)

    return run


for group, commands in _COMMANDS.items():
    for command in commands:
        name = command.__name__.removesuffix("_command")
        summary = (command.__doc__ or "").partition("\n")[0]  # otherwise the list of commands cuts it short
        group.command(name, cls=getattr(command, "cls", None), short_help=summary)(_sparing_inputs(command))
app.add_typer(lm_app, name="lm")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"lmdecode {lmdecode.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Transcribe speech and handwriting, with language models to fix the spelling."""


def main(arguments: list[str] | None = None) -> None:
    """Without `arguments`, the process is the command's own."""
    if arguments is not None:
        return _run(arguments)
    # Importing torch and transformers makes a million lasting objects. Searching them for cycles again and
    # again would slow a short run, and so would freeing them one by one at the end.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(_leave_at_once)  # before the libraries register theirs, so that it runs after them
    try:
        _run(None)
    except BaseException as stop:
        if not isinstance(stop, SystemExit) or stop.code:
            atexit.unregister(_leave_at_once)
        raise


def _leave_at_once() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def _run(arguments: list[str] | None) -> None:
    logger = logging.getLogger("lmdecode")
    show_notices()
    turn_off_telemetry()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: logger.warning("%s", message)
            app(arguments, prog_name="lmdecode")
    except (InputError, MissingExtraError, OSError) as error:
        logger.error("%s", " ".join(str(error).splitlines()))
        sys.exit(2)
