"""The commands and Python blocks of the manual, as they are printed.

Each page runs from top to bottom in a folder of its own, with examples/ and the files of `inputs.py`.
"""

import doctest
import re
import shlex
import shutil
import subprocess

import pytest

import lmdecode
from lmdecode import pretrained
from lmdecode.recognizers import huggingface
from lmdecode.storage import paddle
from lmdecode.training import loop
from lmdecode.training.adaptation import steps
from scripts.api_reference import MAIN
from tests.manual.inputs import write_inputs
from tests.manual.markdown import ROOT, blocks

RUN_ELSEWHERE = {
    "your-collection.md": "tests/report/test_your_collection.py, with a browser",
    "server.md": "tests/server, which starts servers of its own",
}
"""The pages of docs/integrations need other tools' files, and run in tests/compat."""
SELF_CONTAINED = ("README.md", "api.md", "installing.md", "models.md")
"""These get nothing but examples/, as a reader has it."""
PAGES = [
    page
    for page in [ROOT / "README.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if page.name not in RUN_ELSEWHERE
    and any(block.language in ("sh", "console", "python", "pycon") for block in blocks(page))
]
NOT_RUN = (
    r"^(uv )?pip install ",
    r"scripts/test\.sh",  # it is what runs this test
    r"^arecord ",  # a microphone
    r"--segmenter kraken",  # it needs an environment of its own
)
TRAINING_STEPS = 2
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.fixture(scope="module", autouse=True)
def shortcuts(hub, tmp_path_factory):
    """Every step is taken, but each speech model is loaded once, and training ends after a moment."""
    for name in (pretrained.GRANITE, pretrained.WAV2VEC2, pretrained.ENGLISH_NEURAL):
        hub(name)
    load, loaded = huggingface.load, {}

    def load_once(model, device, **options):
        key = str(model.source), repr(sorted(options.items()))
        if key not in loaded:
            loaded[key] = load(model, device, **options)
        return loaded[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(huggingface, "load", load_once)
        patch.setattr(loop._Loop, "progress", property(lambda self: min(1, self.run.steps / TRAINING_STEPS)))
        patch.setattr(steps, "general_lm", lambda *_: None)
        patch.setattr("lmdecode.pages.layout.detector.MIN_SIDE", 32)
        patch.setattr(paddle, "model_files", lambda name, _: copy_of(name, tmp_path_factory))
        yield


def copy_of(name, tmp_path_factory):
    """RapidOCR's copy of one of PaddleOCR's models stands in for the one on the hub."""
    task = {pretrained.DETECTOR: "det", pretrained.PRINT: "rec"}[name]
    folder = tmp_path_factory.mktemp(task)
    (folder / "inference.onnx").symlink_to(paddle.installed_model(task))
    return folder


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, shortcuts):
    write_inputs(folder := tmp_path_factory.mktemp("inputs"))
    return folder


def run_command(command, cli):
    """Its output, or None if it is not run. lmdecode runs in this process, and the rest of a pipe in bash."""
    if any(re.search(pattern, command) for pattern in NOT_RUN):
        return None
    piped = ""
    if command.startswith("lmdecode "):
        ours, _, rest = command.partition(" | ")
        outcome = cli(*shlex.split(ours, comments=True)[1:])
        assert outcome.status == 0, f"{command}\n{outcome.err}"
        piped, command = outcome.out, rest
    if not command:
        return piped
    return subprocess.run(
        ["bash", "-c", command], input=piped, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def run_script(script, shown, cli):
    """`shown` is what the page says that the last command prints."""
    for command in re.split(r"\n| && ", script.replace("\\\n", " ").strip()):
        printed = run_command(command.strip(), cli)
    if shown and printed is not None:
        assert doctest.OutputChecker().check_output(shown, printed, LOOSELY), f"{command}\n{printed}"


def run_session(block, page, names):
    session = doctest.DocTestParser().get_doctest(block.code, names, page.name, str(page), block.line)
    report = []
    doctest.DocTestRunner(verbose=False, optionflags=LOOSELY).run(
        session, out=report.append, clear_globs=False
    )
    assert not report, "".join(report)
    names.update(session.globs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_page_runs_as_it_is_printed(page, inputs, tmp_path, monkeypatch, cli):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    if page.name not in SELF_CONTAINED:
        shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    is_reference = page.name == "api.md"  # its `python` blocks are signatures
    names = {"lmdecode": lmdecode} if is_reference else {}
    for block in blocks(page):
        if block.language == "sh":
            run_script(block.code, block.shown, cli)
        elif block.language == "console":
            for entry in re.split(r"^\$ ", block.code, flags=re.MULTILINE)[1:]:
                run_script(*entry.split("\n", 1), cli)
        elif block.language == "pycon":
            run_session(block, page, names)
        elif block.language == "python" and not is_reference:
            exec(compile("\n" * block.line + block.code, page, "exec"), names)


@pytest.mark.parametrize("name", MAIN)
def test_each_main_name_has_an_example(name):
    assert ">>> " in getattr(lmdecode, name).__doc__
