"""The library's groups of options as the flags of a command."""

import inspect
from collections.abc import Callable
from typing import Annotated, get_args

from typer import Option

from lmdecode.transcription.options import (
    Flag,
    with_keywords,
)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the fields of a command's dataclass parameters as options of its own."""
    run = with_keywords(command)
    flat = list(map(_offered, inspect.signature(run).parameters.values()))
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {part.name: part.annotation for part in flat}
    return run


def _offered(part: inspect.Parameter) -> inspect.Parameter:
    kind, flag = get_args(part.annotation)
    if not isinstance(flag, Flag):
        return part
    option = Option(*flag.names, help=flag.help, metavar=flag.metavar, min=flag.min, max=flag.max)
    return part.replace(annotation=Annotated[flag.parsed or kind, option])
