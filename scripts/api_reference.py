"""Write docs/api.md from the signatures and docstrings of what `lmdecode` and `lmdecode.lm` export."""

import ast
import dataclasses
import inspect
import re
import textwrap
import typing
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
MAIN = (
    *("transcribe", "decode", "export", "search", "explain", "correct", "adapt", "score_files"),
    *("Recognizer", "Document", "Decoder", "Transcript", "tune"),
)
"""What most programs need. Each has an example in its docstring."""
HELPERS = (
    *("atomic_file", "read_json", "read_lines", "write_json", "write_text", "reorder", "spell_numbers"),
    *("comparable", "count_edits", "count_errors", "bootstrap_interval", "fit", "Task", "Muon"),
)
MADE_BY_US = ("Hypothesis", "LiveStream", "Report", "Stream")
"""Their constructors, and these members, take only lmdecode's internal objects."""
INTERNAL = (
    *("Report.explainer", "Report.media", "Document.unfinished", "Document.fingerprint", "Document.content"),
    *("Document.keeping"),
    *("Document.renamed", "Document.without_emissions", "Segment.timed", "Segment.matrix", "Place.item"),
)
_WIDTH = 110
_INTRODUCTION = """# API reference

This page is made from the source by `python scripts/api_reference.py`. After `import lmdecode`, the examples
run in order in lmdecode's own folder. A `StrPath` is a string or a path. `Sources` are files, folders,
manifests or [objects in memory](recordings.md#from-memory), alone or in a list. `EmissionsLike` is a
(frames, labels) array, tensor or `SparseEmissions`, and `BatchLike` a list of those or one padded array.
An `LM` is a language, a file, a folder, a hub name or a `LanguageModel`, and `LMs` one, a list, or a mapping
to weights. A keyword of `**options` is
the [flag](transcribing.md) of the same name."""


def _source(value: Any) -> Any:
    """Types are taken as they are written, since their spelling at run time varies with Python."""
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def _code(text: str) -> str:
    text = re.sub(r"(?<=[\w\]])=", "\0=\0", text).replace(" -> ", " ->\0")
    lines = textwrap.fill(text.replace(": ", ":\0").replace(" | ", "\0|\0"), _WIDTH, subsequent_indent="    ")
    return "```python\n" + lines.replace("\0", " ") + "\n```"


def _call(name: str, function: Any, *, returns: bool = True) -> Iterator[str]:
    function = inspect.unwrap(function)
    node, parameters = _source(function), inspect.signature(function).parameters
    node.args.args = [part for part in node.args.args if part.arg not in ("self", "cls")]
    parts = ast.unparse(node.args)
    for part in parameters.values():
        if isinstance(part.default, str | int | float):  # the value of a constant, and not its name
            parts = re.sub(rf"(\b{part.name}: [^=]*=)[\w.]*[A-Z_]{{3,}}\b", rf"\g<1>{part.default!r}", parts)
    result = f" -> {ast.unparse(node.returns)}" if returns and node.returns else ""
    yield _code(re.sub(r"'([A-Z][\w\[\] |]*)'(?=[,=)]|$)", r"\1", f"{name}({parts}){result}"))
    for part in parameters.values():
        if typing.get_origin(part.annotation) is typing.Unpack:
            keys = ", ".join(f"`{key}`" for key in typing.get_args(part.annotation)[0].__annotations__)
            yield textwrap.fill(f"Options: {keys}.", _WIDTH)


def _doc(value: Any) -> str:
    text = inspect.cleandoc(value.__doc__ or "")
    if inspect.isclass(value) and text.startswith(f"{value.__name__}("):
        return ""
    return re.sub(r"(?ms)^>>> .*?(?=\n\n|\Z)", lambda example: f"```pycon\n{example[0]}\n```", text)


def _attributes(kind: type) -> dict[str, tuple[str, str]]:
    """The type and the description of each field and property."""
    found = {}
    for node, following in pairwise([*_source(kind).body, None]):
        if isinstance(node, ast.AnnAssign):
            is_note = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            found[ast.unparse(node.target)] = (
                ast.unparse(node.annotation),
                following.value.value if is_note else "",
            )
        elif isinstance(node, ast.FunctionDef) and any(
            "property" in ast.unparse(d) for d in node.decorator_list
        ):
            found[node.name] = ast.unparse(node.returns).strip("'"), ast.get_docstring(node) or ""
    return found


def _members(name: str, kind: type) -> Iterator[str]:
    def is_shown(key: str) -> bool:
        return not key.startswith("_") and f"{name}.{key}" not in INTERNAL

    rows = [
        f"- `{key}: {annotation}`" + f": {' '.join(note.split())}" * bool(note)
        for key, (annotation, note) in _attributes(kind).items()
        if is_shown(key)
    ]
    yield "\n".join(textwrap.fill(row, _WIDTH, subsequent_indent="  ") for row in rows)
    for key in filter(is_shown, vars(kind)):
        if inspect.isfunction(method := getattr(getattr(kind, key), "__func__", getattr(kind, key))):
            yield from _call(f"{name}.{key}", method)
            yield _doc(method)


def _entry(name: str, value: Any) -> Iterator[str]:
    yield f"### {name}"
    if inspect.isfunction(value):
        yield from _call(name, value)
        yield _doc(value)
    elif inspect.isclass(value) and value.__name__ != name:
        yield f"The same as [{value.__name__}](#{value.__name__.lower()})."
    elif inspect.isclass(value):
        is_built = not (dataclasses.is_dataclass(value) or getattr(value, "_is_protocol", False))
        if is_built and "__init__" in vars(value) and name not in MADE_BY_US:
            yield from _call(name, value.__init__, returns=False)
        yield _doc(value)
        yield from _members(name, value)
    else:
        yield f"`{value}`".replace("typing.", "")


def _section(title: str, package: Any, names: list[str]) -> Iterator[str]:
    yield f"## {title}"
    yield textwrap.fill(", ".join(f"[{name}](#{name.lower()})" for name in names), _WIDTH)
    for name in names:
        yield from _entry(name, getattr(package, name))


def reference() -> str:
    top, lm = import_module("lmdecode"), import_module("lmdecode.lm")
    exported = sorted({*top.__all__, *top._HOMES}, key=lambda name: (name.lower(), name))
    blocks = [
        _INTRODUCTION,
        *_section("The main names", top, list(MAIN)),
        *_section("More in lmdecode", top, [name for name in exported if name not in (*MAIN, *HELPERS)]),
        *_section(
            "In lmdecode.lm", lm, [name for name in sorted(lm.__all__, key=str.lower) if name not in exported]
        ),
        *_section("Helpers in lmdecode", top, list(HELPERS)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
