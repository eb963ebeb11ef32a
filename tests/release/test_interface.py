"""A program written against a release keeps working: its modules, names, arguments and flags."""

import inspect
import json
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest

from scripts.record_interface import flags, parameters

RELEASE = json.loads((Path(__file__).parents[1] / "stored" / "interface-0.1.0.json").read_text())


def faults(old, new):
    """How a call that fitted the parameters `old` could fail with `new`."""

    old = [part for part in old if not part.startswith("_")]

    def positional(parts):
        return [part.strip("=") for part in parts if part[0] not in "*."]

    before, now = (
        {part.strip("*=") for part in parts if not part.startswith(("**", "."))} for parts in (old, new)
    )
    if not any(part.startswith("**") for part in new):
        yield from (f"lost {name}" for name in before - now)
    if positional(new)[: len(positional(old))] != positional(old) and not any(p[0] == "." for p in new):
        yield f"takes {positional(new)} by position, not {positional(old)}"
    needed = {part.lstrip("*") for part in old}
    for part in new:
        if not part.endswith("=") and not part.startswith(("**", ".")) and part.lstrip("*") not in needed:
            yield f"now needs {part}"


@pytest.mark.parametrize(
    ("new", "count"),
    [("a b= *c= *d=", 0), ("a b= c=", 0), ("a *c=", 2), ("b= a *c=", 1), ("a b *c=", 1), ("a b= *c= *d", 1)],
)
def test_what_counts_as_a_break(new, count):
    assert len(list(faults(["a", "b=", "*c="], new.split()))) == count


@pytest.mark.parametrize("name", RELEASE["modules"])
def test_a_module_keeps_its_names_and_their_arguments(name):
    module, broken = import_module(name), []
    for path, old in RELEASE["modules"][name].items():
        try:
            value = reduce(getattr, path.split("."), module)
        except AttributeError:
            broken.append(f"{path} is gone")
            continue
        # A command is held to its flags. A function that takes options as keywords also takes their groups.
        if old is not None and not path.endswith("_command"):
            forms = [list(faults(old, parameters(form))) for form in (value, inspect.unwrap(value))]
            broken += [f"{path} {fault}" for fault in min(forms, key=len)]
    assert not broken


def test_every_command_keeps_its_flags():
    now = flags()
    lost = {name: set(old) - set(now.get(name, [])) for name, old in RELEASE["flags"].items()}
    assert lost.keys() <= now.keys()
    assert not any(lost.values()), lost
