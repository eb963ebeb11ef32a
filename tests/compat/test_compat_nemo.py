import itertools
import json
import math
from pathlib import Path

import kenlm
import numpy as np
import pytest

from lmdecode import Decoder

PAIRS = ["".join(pair) for pair in itertools.product("abcdefgh", repeat=2)]
VOCABULARY = ["<unk>", "▁", *PAIRS, *(f"▁{pair}" for pair in PAIRS)]
# NeMo writes these as U+0085 and U+00A0, which Python takes for spaces and KenLM does not.
NEXT_LINE, NO_BREAK_SPACE = VOCABULARY[33], VOCABULARY[60]


def encoded(*tokens):
    return " ".join(chr(100 + VOCABULARY.index(token)) for token in tokens)


@pytest.fixture
def lm(write_arpa, tmp_path):
    scores = {encoded(token): -2 - number / 100 for number, token in enumerate(VOCABULARY)}
    pairs = {encoded("▁ab", NO_BREAK_SPACE): -0.1, encoded(NO_BREAK_SPACE, NEXT_LINE): -0.2}
    return write_arpa(tmp_path / "nemo.arpa", scores | pairs)


@pytest.fixture
def logprobs(frames):
    doubtful = {"aa": 0.6, NO_BREAK_SPACE: 0.4}
    return frames([*VOCABULARY, ""], "▁ab", "", doubtful, NEXT_LINE, "▁", "cc", "▁ba")


@pytest.mark.parametrize("binary", [False, True])
def test_scores_are_kenlms(lm, logprobs, binary, cli, tmp_path):
    if binary:
        assert cli("lm", "convert", lm, "-o", tmp_path / "nemo.bin").status == 0
    best = Decoder(VOCABULARY, tmp_path / "nemo.bin" if binary else lm).decode(logprobs)
    expected = kenlm.Model(lm).score(encoded("▁ab", NO_BREAK_SPACE, NEXT_LINE, "▁", "cc", "▁ba"))
    assert best.text == f"ab{NO_BREAK_SPACE}{NEXT_LINE} cc ba"
    assert list(best.scores.values())[1] == pytest.approx(expected * math.log(10), abs=1e-4)


def test_the_pages_example(examples, lm, logprobs):
    Path("vocabulary.json").write_text(json.dumps(VOCABULARY))
    np.save("logprobs.npy", logprobs)
    found, expected = examples("nemo.md"), f"ab{NO_BREAK_SPACE}{NEXT_LINE} cc ba"
    assert found["printed"] == [expected + "\n"]
    assert found["decoder"].decode(logprobs).text == expected != found["decoder"].greedy(logprobs).text
