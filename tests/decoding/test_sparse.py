"""Sparse emissions give what the matrix gives, through every entry point, and are never made dense."""

import pickle

import numpy as np
import pytest

from lmdecode import Decoder, InputError, NgramLM, SparseEmissions, tune
from tests.decoding.toys import EXACT, LABELS, Wrapped, noise

WIDE = [*LABELS, *map(chr, range(0x4E00, 0x4E00 + 3000))]


def wide(seed, length=40):
    """Five likely labels a frame, among thousands."""
    matrix = np.full((length, len(WIDE)), -30, np.float32)
    matrix[:, :5] = noise(seed, length)
    return matrix


def same(ours, theirs):
    assert [(w.text, w.start, w.end) for w in ours.words] == [(w.text, w.start, w.end) for w in theirs.words]
    assert ours.scores == pytest.approx(theirs.scores, abs=1e-3)
    assert [w.confidence for w in ours.words] == pytest.approx([w.confidence for w in theirs.words], abs=1e-3)


@pytest.fixture
def never_dense(monkeypatch):
    monkeypatch.setattr(SparseEmissions, "__array__", lambda *_, **__: pytest.fail("made dense"))


@pytest.mark.parametrize("delayed", [False, True])
def test_every_entry_point_takes_them(words, chars, delayed, never_dense):
    decoder = Decoder(WIDE, {words: 0.5, (Wrapped(NgramLM(chars)) if delayed else chars): 0.2}, beam_size=8)
    dense = [wide(0), wide(1, 7), wide(2, 0)]
    sparse = [SparseEmissions.from_dense(matrix, 20) for matrix in dense]
    for ours, theirs in zip(sparse, dense, strict=True):
        same(result := decoder.decode(ours, confidence=True), decoder.decode(theirs, confidence=True))
        same(decoder.greedy(ours), decoder.greedy(theirs))
        same(decoder.align(ours, result.text), decoder.align(theirs, result.text))
        stream = decoder.stream(confidence=True)
        for start in range(0, len(ours), 6):
            stream.push(ours[start : start + 6])
        assert stream.finish() == result
    assert decoder.decode_batch(sparse, [9, 7, 0]) == [decoder.decode(item[:9]) for item in sparse]


def test_tuning_takes_them(words, never_dense):
    decoder, dense = Decoder(WIDE, {words: 0.5}), [wide(seed, 12) for seed in range(6)]
    references = [decoder.decode(matrix).text or "a" for matrix in dense]
    tuned = tune(decoder, [SparseEmissions.from_dense(matrix, 20) for matrix in dense], references)
    assert tuned.weights == pytest.approx(tune(decoder, dense, references).weights, abs=0.05)


def test_without_pruning_only_the_kept_labels_are_summed():
    sparse = SparseEmissions.from_dense(dense := noise(3, 6), most=2)
    dense[dense < np.sort(dense, 1)[:, -2:-1]] = -np.inf
    lost, decoder = np.logaddexp.reduce(dense, 1).sum(), Decoder(LABELS, **EXACT)
    expected = {t.text: t.score + lost for t in decoder.nbest(dense, 100)}
    assert {t.text: t.score for t in decoder.nbest(sparse, 100)} == pytest.approx(expected, abs=1e-4)


def test_a_label_that_was_left_out_can_still_be_aligned():
    assert Decoder(WIDE).align(SparseEmissions.from_dense(wide(0)), "a丁").text == "a丁"


def test_they_are_small_and_behave_like_their_matrix():
    dense = wide(0, 400)
    for form in (dense, dense + 7, np.exp(dense), dense.astype(np.float16)):
        sparse = pickle.loads(pickle.dumps(SparseEmissions.from_dense(form)))
        assert sparse.shape == dense.shape and sparse.nbytes < dense.nbytes / 200
        assert np.allclose(np.exp(sparse), np.exp(dense), atol=2e-3)
    joined = SparseEmissions.concatenate([sparse[:150], sparse[150:150], sparse[150:]])
    assert np.array_equal(joined[::-3], np.asarray(sparse)[::-3])
    assert np.array_equal(sparse.take([7, 2, 2]), np.asarray(sparse)[:, [7, 2, 2]])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (([0, 0], [], [], [0], 5), "must rise from 0"),
        (([0, 2], [1], [0], [0], 5), "2 numbers each"),
        (([0, 1], [5], [0], [0], 5), "stay below 5"),
        (([0, 2], [1, 1], [0, 0], [0], 5), "columns of a frame must rise"),
        (([0, 1], [1], [np.nan], [0], 5), "NaN"),
    ],
)
def test_unsound_fields_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        SparseEmissions(*fields)


def test_a_bad_frame_and_a_wrong_width_are_named():
    dense = wide(0, 400)
    with pytest.raises(InputError, match="3005 columns but there are 5 labels"):
        Decoder(LABELS).decode(SparseEmissions.from_dense(dense))
    dense[333, 2] = np.nan
    with pytest.raises(InputError, match="frame 333"):
        SparseEmissions.from_dense(dense)
