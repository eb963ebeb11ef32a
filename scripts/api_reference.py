"""Write docs/api.md from the docstrings of what `lmdecode` and `lmdecode.lm` export."""

import ast
import dataclasses
import inspect
import textwrap
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
PACKAGES = ("lmdecode", "lmdecode.lm")
_WIDTH = 110


def _call(name: str, function: Any) -> str:
    """The parameters with their defaults. Types are left to the source, whose spelling varies with Python."""
    signature = inspect.signature(function)
    parts = [
        part.replace(annotation=part.empty, default=_shown(part.default))
        for part in signature.parameters.values()
        if part.name not in ("self", "cls")
    ]
    text = name + str(signature.replace(parameters=parts, return_annotation=signature.empty))
    return (
        "```python\n"
        + textwrap.fill(text, _WIDTH, subsequent_indent="    ", break_on_hyphens=False)
        + "\n```"
    )


class _Elided:
    def __repr__(self) -> str:
        return "..."


def _shown(default: Any) -> Any:
    plain = default is inspect.Parameter.empty or isinstance(default, str | int | float | tuple | None)
    return default if plain else _Elided()


def _doc(value: Any) -> str:
    text = inspect.cleandoc(value.__doc__ or "")
    return "" if inspect.isclass(value) and text.startswith(f"{value.__name__}(") else text


def _field_notes(kind: type) -> dict[str, str]:
    """The strings that stand under attributes in a class body."""
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
    return {
        ast.unparse(field.target): " ".join(str(note.value.value).split())
        for field, note in pairwise(getattr(definition, "body", []))
        if isinstance(field, ast.AnnAssign)
        and isinstance(note, ast.Expr)
        and isinstance(note.value, ast.Constant)
    }


def _members(name: str, kind: type) -> Iterator[str]:
    public = {key: value for key, value in vars(kind).items() if not key.startswith("_")}
    notes = (
        dict.fromkeys((field.name for field in dataclasses.fields(kind)), "")
        if dataclasses.is_dataclass(kind)
        else {}
    )
    notes |= _field_notes(kind)
    for key, value in public.items():
        if isinstance(value, property):
            notes[key] = " ".join(_doc(value).split())
    plain = ", ".join(f"`{key}`" for key, note in notes.items() if not note)
    rows = [plain] * bool(plain) + [f"`{key}`: {note}" for key, note in notes.items() if note]
    yield "\n".join(textwrap.fill(f"- {row}", _WIDTH, subsequent_indent="  ") for row in rows)
    for key in public:
        if inspect.isroutine(method := getattr(kind, key)) and getattr(method, "__name__", "") == key:
            yield _call(f"{name}.{key}", method)
            yield _doc(method)


def _entry(name: str, value: Any) -> Iterator[str]:
    yield f"### {name}"
    if inspect.isfunction(value):
        yield _call(name, value)
    elif inspect.isclass(value) and "__init__" in vars(value) and not getattr(value, "_is_protocol", False):
        yield _call(name, value.__init__)
    if inspect.isfunction(value) or inspect.isclass(value):
        yield _doc(value)
    if inspect.isclass(value):
        yield from _members(name, value)


def reference() -> str:
    blocks = ["# API reference", "Made from the docstrings by `python scripts/api_reference.py`."]
    seen: set[int] = set()
    for package in map(import_module, PACKAGES):
        values = {
            name: getattr(package, name)
            for name in sorted({*package.__all__, *package._HOMES}, key=lambda name: (name.lower(), name))
        }
        new = {name: value for name, value in values.items() if id(value) not in seen}
        seen |= set(map(id, new.values()))
        blocks += [
            f"## {package.__name__}",
            textwrap.fill(", ".join(f"[{n}](#{n.lower()})" for n in values), _WIDTH),
        ]
        blocks += [block for name, value in new.items() for block in _entry(name, value)]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
