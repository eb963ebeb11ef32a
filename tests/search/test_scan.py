"""The core's scan, against the sum over all paths."""

import itertools
import re

import numpy as np
import pytest

from lmdecode import InputError, _core
from lmdecode.collection.search.spotter import RUNNING_ON, SPOT
from lmdecode.emissions.packing import pack, unpack
from tests.decoding.toys import noise

NO_EDITS = dict.fromkeys(
    ["changed", "added", "dropped", "unlisted", "joined", "split", "punctuated", "unmarked"], 0
)


def utf32(text):
    return text.encode("utf-32")[4:]


def scan(labels, symbols, lines, threads=1, edits=NO_EDITS):
    folding = _core.Folding(list(map(utf32, labels)), {}, 1.0)
    pattern = _core.Pattern(utf32(symbols), **edits)
    [spots] = folding.scan([pattern], [-40], lines, bytes([RUNNING_ON] * len(lines)), threads)
    return np.frombuffer(spots, SPOT)


@pytest.mark.parametrize("labels", [["", " ", "a", "b"], ["", " a", "b", "ab "], ["", " ", "a", "a"]])
@pytest.mark.parametrize("symbols", [" ab ", " aa ", " a b ", " ab"])
def test_the_scores_sum_to_the_expected_number_of_occurrences(labels, symbols):
    packed = pack(noise(len(symbols), 6, 4, scale=1.0), 0)
    probabilities = np.exp(np.asarray(unpack(packed)))
    probabilities /= probabilities.sum(1, keepdims=True)
    expected = 0
    for path in itertools.product(range(4), repeat=6):
        text = re.sub(" +", " ", f" {''.join(labels[label] for label, _ in itertools.groupby(path))} ")
        expected += len(re.findall(f"(?={symbols})", text)) * probabilities[range(6), path].prod()
    assert np.exp(scan(labels, symbols, [packed])["score"]).sum() == pytest.approx(
        expected, rel=1e-3, abs=1e-9
    )


def test_threads_change_nothing():
    lines = [pack(noise(seed, 12, 4), 0) for seed in range(300)]
    alone, together = (scan(["", " ", "a", "b"], " a b ", lines, threads) for threads in (1, 3))
    assert (alone["start"] < 0).any()
    assert np.array_equal(alone, together)


def test_any_bytes_are_refused_or_read():
    random, packed, refused = np.random.default_rng(0), pack(noise(0, 8, 4), 0), 0
    labels = ["", " ", "a", "\udcc3"]
    folding = _core.Folding([text.encode("utf-32", "surrogatepass")[4:] for text in labels], {}, 0.7)
    pattern = _core.Pattern(utf32(" aa "), **dict.fromkeys(NO_EDITS, 0.01))
    for _ in range(2000):
        changed = bytearray(packed)
        changed[random.integers(len(packed))] = random.integers(256)
        lines = [bytes(changed[: random.choice([len(packed), random.integers(len(packed))], p=[0.9, 0.1])])]
        try:
            [spots] = folding.scan([pattern], [-40], lines, b"\0", 1)
            slots, lists = folding.index(lines)
            assert np.isfinite(np.frombuffer(spots, SPOT)["score"]).all()
            pattern.rate_lines(slots, [random.bytes(2), *(posting for _, posting in lists)])
        except InputError:
            refused += 1
    assert 100 < refused < 2000
