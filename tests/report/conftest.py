import json

import numpy as np
import pytest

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
            "explain", tmp_path / "set.npz", "--labels", tmp_path / "labels.json", "--lm", lm, *options
        )

    return run
