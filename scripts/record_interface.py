"""Print the public interface of the lmdecode that Python imports, for tests/release to hold later ones to.

At a release: python scripts/record_interface.py > tests/stored/interface-VERSION.json
"""

import ast
import dataclasses
import inspect
import json
import pkgutil
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import lmdecode

# Elsewhere a constant is a setting of the implementation.
_CONSTANTS_IN = ("lmdecode.compat", "lmdecode.formats", "lmdecode.pretrained")


def parameters(function: Any) -> list[str] | None:
    """Each as `name`, with `*` in front if it is only a keyword, and `=` behind if it has a default."""
    try:
        parts = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    marks = {"KEYWORD_ONLY": "*", "VAR_POSITIONAL": "...", "VAR_KEYWORD": "**"}
    return [marks.get(p.kind.name, "") + p.name + "=" * (p.default is not p.empty) for p in parts]


def flags() -> dict[str, list[str]]:
    """The spellings of each command's options."""
    from typer.main import get_command

    from lmdecode.cli.app import app

    def visit(command: Any, name: str) -> Iterator[tuple[str, list[str]]]:
        yield (
            name,
            [flag for part in command.params for flag in part.opts + part.secondary_opts if flag[0] == "-"],
        )
        for word, below in getattr(command, "commands", {}).items():
            yield from visit(below, f"{name} {word}")

    return dict(visit(get_command(app), "lmdecode"))


def _defined(module: Any) -> Iterator[str]:
    yield from getattr(module, "__all__", ())
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign) and module.__name__.startswith(_CONSTANTS_IN):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from (
                name.id for target in targets for name in ast.walk(target) if isinstance(name, ast.Name)
            )


def _names(module: Any) -> Iterator[tuple[str, list[str] | None]]:
    for name in _defined(module):
        if name.startswith("_") or name == "logger":
            continue
        value = getattr(module, name)
        ours = getattr(value, "__module__", "").startswith("lmdecode")
        yield name, parameters(value) if ours and callable(value) else None
        if ours and inspect.isclass(value):
            fields = (
                [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
            )
            for member in vars(value):
                if not member.startswith("_") and member not in fields:
                    found = getattr(value, member)
                    if not member.isupper():
                        yield f"{name}.{member}", parameters(found) if inspect.isroutine(found) else None


if __name__ == "__main__":
    listed = [module.name for module in pkgutil.walk_packages(lmdecode.__path__, "lmdecode.")]
    modules = {name: dict(_names(import_module(name))) for name in ["lmdecode", *listed] if "._" not in name}
    sections = (
        f'"{title}": {{\n'
        + ",\n".join(f" {json.dumps(key)}: {json.dumps(row)}" for key, row in rows.items())
        + "\n}"
        for title, rows in (("flags", flags()), ("modules", modules))
    )
    print("{" + ",\n".join(sections) + "}")
