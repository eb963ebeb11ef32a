"""The names, arguments and flags that the manual shows exist."""

import ast
import inspect
import re
import typing
from pathlib import Path

import pytest
from typer.main import get_command

import lmdecode
import lmdecode.lm
from lmdecode.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES.remove(ROOT / "docs/api.md")  # made from the code


def flags(command=None, name="lmdecode"):
    """The spellings of each command's options."""
    command = command or get_command(app)
    found = {name: {flag for part in command.params for flag in part.opts + part.secondary_opts} | {"--help"}}
    for word, below in getattr(command, "commands", {}).items():
        found |= flags(below, f"{name} {word}")
    return found


def keywords(function):
    """None if it takes any."""
    names = set()
    for part in inspect.signature(function).parameters.values():
        if part.kind is not part.VAR_KEYWORD:
            names.add(part.name)
        elif typing.get_origin(part.annotation) is typing.Unpack:
            names |= typing.get_args(part.annotation)[0].__annotations__.keys()
        else:
            return None
    return names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_have_the_flags_that_are_shown(page):
    known = flags()
    for line in re.findall(r"(?:^|[|&] )\s*(lmdecode [a-z].*)", page.read_text("utf-8"), re.MULTILINE):
        words = re.split(r"\s[#|]", line)[0].split()
        name = max((name for name in known if words[: name.count(" ") + 1] == name.split()), key=len)
        used = {word.partition("=")[0].strip("[]") for word in words if re.match(r"\[?--?[a-z]", word)}
        assert used <= known[name], line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_use_names_and_keywords_that_exist(page):
    exports = {name: package for package in (lmdecode.lm, lmdecode) for name in package._HOMES}
    for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        imported = set()
        for node in ast.walk(ast.parse(block)):
            if isinstance(node, ast.ImportFrom) and node.module in ("lmdecode", "lmdecode.lm"):
                imported |= {alias.name for alias in node.names}
                assert imported <= {*exports, "InputError"}
            elif isinstance(node, ast.Call) and "(" not in ast.unparse(node.func):
                first, *rest = (name := ast.unparse(node.func)).removeprefix("lmdecode.").split(".")
                if first != "lm" and (name.startswith("lmdecode.") or first in imported & exports.keys()):
                    function = getattr(exports[first], first)
                    taken = (
                        keywords(getattr(function, rest[0]) if rest else function) if len(rest) < 2 else None
                    )
                    assert taken is None or {word.arg for word in node.keywords} - {None} <= taken, name


@pytest.mark.parametrize(
    ("command", "name"),
    [("transcribe", "transcribe"), ("decode", "decode"), ("tune", "tune_files"), ("explain", "explain")],
)
def test_every_flag_is_a_keyword(command, name):
    """But for those of standard input and of the terminal."""
    spelt = {flag[2:].replace("-", "_") for flag in flags()[f"lmdecode {command}"] if flag[:2] == "--"}
    lacking = spelt - keywords(getattr(lmdecode, name))
    assert {word for word in lacking if not word.startswith("no_")} <= {"sample_rate", "statistics", "help"}
