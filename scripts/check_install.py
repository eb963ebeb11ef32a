"""Checks that an installed lmdecode has a working core and its bundled n-gram. It needs no extras."""

import numpy as np

from lmdecode import Decoder
from lmdecode.pretrained import ENGLISH_NGRAM

labels = ["", " ", *"abcdefghijklmnopqrstuvwxyz"]
emissions = np.eye(len(labels))[[labels.index(char) for char in "the kat sat"]]
emissions[4, [labels.index("k"), labels.index("c")]] = 0.6, 0.4
texts = [result.text for result in Decoder(labels, ENGLISH_NGRAM).decode_batch([emissions] * 2, threads=2)]
if texts != ["the cat sat"] * 2:
    raise SystemExit(f"expected 'the cat sat' twice, got {texts}")
print("lmdecode works")
