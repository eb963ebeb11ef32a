import struct
import zlib

import numpy as np
import pytest

from lmdecode import Decoder, InputError, SparseEmissions
from lmdecode.emissions.checking import log_softmax
from lmdecode.emissions.packing import pack, unpack


def logits(frames, width, spread=4.0, seed=0):
    random = np.random.default_rng(seed)
    matrix = random.normal(0, spread, (frames, width)).astype(np.float32)
    matrix[np.arange(frames), random.integers(width, size=frames)] += 5 * spread
    return matrix


def sealed(body):
    return bytes(body) + struct.pack("<I", zlib.crc32(body))


@pytest.mark.parametrize(
    "width, blank", [(2, 1), (30, 0), (256, 255), (257, 100), (18_000, 0), (70_000, 69_999)]
)
def test_likely_labels_keep_their_probabilities(width, blank):
    original = log_softmax(logits(20, width))
    restored = np.asarray(unpack(pack(original, blank)))
    likely = original > -5
    assert restored.shape == original.shape
    assert np.abs(restored - original)[likely].max() < 0.04
    assert np.exp(restored).sum(1) == pytest.approx(1, abs=0.03)


def test_every_form_of_emissions_packs_alike():
    scores = logits(40, 50)
    forms = [log_softmax(scores), np.exp(log_softmax(scores)), SparseEmissions.from_dense(scores)]
    for form in forms:
        assert np.allclose(unpack(pack(form, 3)), unpack(pack(scores, 3)), atol=0.13)


def test_no_frames():
    assert unpack(pack(np.empty((0, 7)), 0)).shape == (0, 7)


@pytest.mark.parametrize("width", [40, 16_384])
def test_an_hour_of_speech_fits_ten_megabytes_even_if_the_model_is_unsure(width):
    second = pack(logits(50, width, spread=0.5), 0)
    assert len(second) * 3600 < 10e6
    assert unpack(second).best()[1] == pytest.approx(
        log_softmax(logits(50, width, spread=0.5)).max(1), abs=0.06
    )


def test_a_frame_with_more_entries_than_a_byte_counts():
    even = SparseEmissions([0, 400], np.arange(400), np.full(400, -np.log(400)), [-30], 401)
    silence = SparseEmissions(np.arange(201), np.full(200, 400), np.zeros(200), np.full(200, -30), 401)
    assert len(unpack(pack(SparseEmissions.concatenate([even, silence]), 400))[:1].columns) == 256


def test_a_blank_outside_the_columns_is_refused():
    with pytest.raises(InputError, match="blank at 5"):
        pack(logits(3, 5), 5)


def test_any_damage_is_noticed():
    packed = pack(logits(5, 12), 0)
    for place in range(len(packed)):
        changed = bytearray(packed)
        changed[place] ^= 0x41
        for damaged in (packed[:place], bytes(changed)):
            with pytest.raises(InputError, match="damaged"):
                unpack(damaged)


def test_nonsense_with_a_right_checksum_is_refused_or_sound():
    body, random = pack(logits(5, 12), 0)[:-4], np.random.default_rng(0)
    refused = 0
    for _ in range(500):
        changed = bytearray(body)
        changed[random.integers(len(body))] = random.integers(256)
        try:
            assert len(unpack(sealed(changed))) == 5
        except InputError:
            refused += 1
    assert refused > 50


def test_the_format_is_stable():
    # Two frames over four labels, with the blank at 1.
    stored = sealed(struct.pack("<BIII", 1, 2, 4, 1) + bytes([2, 0, 128, 0, 255, 255, 32, 64, 0, 3]))
    emissions = unpack(stored)
    assert emissions.columns.tolist() == [0, 1, 3, 1]
    assert emissions.logprobs.tolist() == [-0.25, -4, -1, 0]
    assert Decoder(["a", "", "b", "c"]).decode(emissions).text == "a"
