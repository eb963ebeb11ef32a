import json

import numpy as np
import pytest

from recipes.report.browser import chromium, find_chromium
from tests.conftest import unavailable
from tests.decoding.toys import LABELS, frames, unigrams


@pytest.fixture
def lm(tmp_path):
    return unigrams(tmp_path / "toy.arpa", {"a": -1, "b": -1, "ab": -1})


@pytest.fixture
def explain(cli, lm, tmp_path):
    """explain({id: (script, reference)}, *options) runs the command on those emissions."""

    def run(items, *options, labels=LABELS):
        np.savez(tmp_path / "set.npz", **{key: frames(script, labels) for key, (script, _) in items.items()})
        (tmp_path / "labels.json").write_text(json.dumps(labels))
        rows = [json.dumps({"id": key, "text": text}) for key, (_, text) in items.items() if text is not None]
        if rows:
            (tmp_path / "texts.jsonl").write_text("\n".join(rows))
            options += ("--references", tmp_path / "texts.jsonl")
        return cli(
            "explain", tmp_path / "set.npz", "--labels", tmp_path / "labels.json", f"--lm={lm}=0.5", *options
        )

    return run


# Playwright runs an event loop in this thread, which must end before the tests of other files.
@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        unavailable("no chromium on the PATH")
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """visit(path, **settings) opens a report in a new profile. It must raise no error and load nothing."""
    contexts, faults = [], []

    def open_page(path, fragment="", **settings):
        contexts.append(browser.new_context(**{"viewport": {"width": 1100, "height": 800}} | settings))
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(("file:", "data:")) or faults.append(sent.url))
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
