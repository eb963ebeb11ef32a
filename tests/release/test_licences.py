import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PAGE = (ROOT / "docs/licences.md").read_text(encoding="utf-8")


def test_the_page_of_licences_names_every_dependency():
    extras = [
        line for name, lines in PROJECT["optional-dependencies"].items() if name != "test" for line in lines
    ]
    names = {re.match(r"[\w-]+", line)[0] for line in PROJECT["dependencies"] + extras} - {"lmdecode"}
    assert {name for name in names if f"`{name}`" not in PAGE} == set()


def test_every_bundled_model_has_its_licence_on_the_page_and_in_the_metadata():
    listed = {path for pattern in PROJECT["license-files"] for path in ROOT.glob(pattern)}
    for folder in (ROOT / "lmdecode/pretrained").glob("[a-z]*/"):
        assert folder / "README.md" in listed
        assert f"pretrained/{folder.name}/README.md" in PAGE
    assert PROJECT["license"] in PAGE
