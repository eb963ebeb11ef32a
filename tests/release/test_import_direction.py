"""A folder imports only from those above it, in the order of docs/architecture.md."""

import ast
from pathlib import Path

import lmdecode

ROOT = Path(lmdecode.__file__).parent
ORDER = [
    *(
        "errors",
        "progress",
        "_core",
        "pretrained",
        "text",
        "storage",
        "emissions",
        "audio",
        "pages",
        "records",
    ),
    *("datasets", "lm", "decoding", "recognizers", "collection", "transcription", "training", "report"),
    *("compat", "server", "cli"),
]
LISTS_OF_EXPORTS = (Path("__init__.py"), Path("lm/__init__.py"))


def imports():
    """Each file with each module or name of ours that it imports, inside functions too."""
    for path in ROOT.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (start + alias.name for alias in node.names):
                    if name.startswith("lmdecode."):
                        yield path.relative_to(ROOT), name.removeprefix("lmdecode.")


def test_no_folder_imports_from_one_below_it():
    rank = {name: place for place, name in enumerate(ORDER)}
    own = [(path, path.parts[0].removesuffix(".py"), name) for path, name in imports()]
    upward = [
        f"{path}: {name}"
        for path, folder, name in own
        if path not in LISTS_OF_EXPORTS
        and folder != "__main__"
        and rank.get(name.partition(".")[0], len(ORDER)) > rank[folder]
    ]
    assert not upward
