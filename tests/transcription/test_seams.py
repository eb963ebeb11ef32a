"""Punctuation at the cuts of a recording, with a network that takes any input for a whole sentence."""

import numpy as np
import pytest

from lmdecode import Decoder
from lmdecode.datasets.excerpts import Excerpt
from lmdecode.recognizers.seams import Seams
from lmdecode.records import Place

LABELS = ["", "▁a", "▁A", "▁but", "▁But", "▁so", "▁So", ",", "."]
SOUNDS = {"a": 1, "but": 3, "so": 5}


class Punctuating:
    """Each sample is a frame. It puts a comma before "but" and a full stop before "so", as late as it can."""

    modality, labels, blank, resolution, stride = "audio", LABELS, 0, 10, 1

    def __init__(self):
        self.heard = 0

    def emissions(self, signals):
        [path] = [signal.astype(int) for signal in signals]
        self.heard += len(path)
        for number, frame in enumerate(np.flatnonzero(path)):
            if number:
                path[frame - 1] = {3: 7, 5: 8}.get(path[frame], 0)
            path[frame] += not number or path[frame] == 5
        path[-1] = 8
        return [np.log(np.eye(len(LABELS), dtype=np.float32)[path] * 0.991 + 0.001)]


def excerpt(words, start, channel=None):
    signal = np.array([frame for word in words.split() for frame in (0, 0, SOUNDS[word], 0, 0)], np.float32)
    return Excerpt(Place("talk", "1", start=start, channel=channel), signal, 0.1)


def texts(*excerpts):
    read = list(Seams(Punctuating()).read(excerpts))
    assert [(one, len(matrix)) for one, matrix in read] == [(one, len(one.signal)) for one in excerpts]
    return [Decoder(LABELS).decode(matrix).text for _, matrix in read]


@pytest.mark.parametrize("gap", [0, 0.3, 1.4])
def test_what_the_network_writes_across_a_cut_replaces_its_full_stop(gap):
    parts = [excerpt(words, (1 + gap) * place) for place, words in enumerate(["a a", "a a", "but a", "so a"])]
    assert texts(*parts) == ["A a", "a a,", "but a.", "So a."]


def test_a_long_pause_ends_a_sentence():
    assert texts(excerpt("a a", 0), excerpt("a a", 3)) == ["A a.", "A a."]


def test_each_channel_continues_its_own_sentence():
    parts = excerpt("a a", 0, 0), excerpt("a", 0.5, 1), excerpt("but a", 1.2, 0), excerpt("a", 9, 1)
    assert texts(*parts) == ["A a,", "A.", "but a.", "A."]


def test_a_network_without_punctuation_hears_nothing_twice():
    backend = Punctuating()
    backend.labels = LABELS[:-2]
    assert [matrix for _, matrix in Seams(backend).read([excerpt("a", 0), excerpt("a", 0.5)])] == [None, None]
    assert backend.heard == 0
