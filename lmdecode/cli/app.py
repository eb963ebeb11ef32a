"""The `lmdecode` command. Commands import the library inside their functions, so that `--help` is quick."""

import logging
import sys
import warnings
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

import lmdecode
from lmdecode.cli.console import show_notices
from lmdecode.errors import InputError, MissingExtraError

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
lm_app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Train, measure and sample language models."
)

for group, module, names in [
    (app, "transcribe", ["transcribe"]),
    (app, "decode", ["decode"]),
    (app, "tune", ["tune"]),
    (app, "score", ["score"]),
    (app, "explain", ["explain"]),
    (app, "train", ["train"]),
    (app, "synth", ["synth"]),
    (lm_app, "lm_train", ["train"]),
    (lm_app, "lm_query", ["eval", "score", "sample"]),
    (lm_app, "lm_ngram", ["mix", "prune", "convert"]),
    (lm_app, "lm_neural", ["adapt", "classify", "embeddings"]),
]:
    if find_spec(f"lmdecode.cli.{module}"):
        for name in names:
            if command := getattr(import_module(f"lmdecode.cli.{module}"), f"{name}_command", None):
                group.command(name, cls=getattr(command, "cls", None))(command)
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
    logger = logging.getLogger("lmdecode")
    show_notices()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: logger.warning("%s", message)
            app(arguments, prog_name="lmdecode")
    except (InputError, MissingExtraError, OSError) as error:
        logger.error("%s", " ".join(str(error).splitlines()))
        sys.exit(2)
