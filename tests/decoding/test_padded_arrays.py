import numpy as np
import pytest

from lmdecode import Decoder

LABELS = ["a", "b", " ", "<blank>"]
DECODER = Decoder(LABELS)


def spelt(text):
    return np.eye(4, dtype=np.float32)[[n for letter in text for n in (LABELS.index(letter), 3)]]


def padded(matrices, filler):
    return np.stack([np.pad(m, ((0, 12 - len(m)), (0, 0)), constant_values=filler) for m in matrices])


@pytest.mark.parametrize(("scale", "filler"), [(1, 0), (9, 0), (9, -100)])
def test_frames_of_padding_add_nothing(scale, filler):
    matrices = [scale * spelt(text) for text in ("ab b", "b")]
    batch = padded(matrices, filler)
    assert DECODER.decode_batch(batch) == DECODER.decode_batch(matrices)
    assert DECODER.greedy(batch[1]).text == DECODER.decode(batch[1], hotwords=["ba"]).text == "b"


def test_time_first_is_read_where_the_shape_or_the_lengths_show_it_and_named_elsewhere():
    batch = padded([spelt("ab b"), spelt("b")], 0).swapaxes(0, 1)
    assert DECODER.decode(batch[:, :1]).text == "ab b"
    assert [found.text for found in DECODER.decode_batch(batch, [8, 2])] == ["ab b", "b"]
    with pytest.warns(match="if it is time-major"):
        DECODER.decode_batch(batch)
