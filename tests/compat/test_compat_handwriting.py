import gzip
import json
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest
import torch
from kraken.lib.codec import PytorchCodec
from kraken.lib.ctc_decoder import greedy_decoder
from kraken.lib.vgsl import TorchVGSLModel
from kraken.models import write_safetensors
from PIL import Image

from lmdecode import InputError
from lmdecode.compat.kraken import BeamDecoder, codec_labels

CHARACTERS = {"a": -0.5, "b": -1, "c": -3, "<space>": -1, "<space> b": -0.1}


@pytest.fixture
def character_lm(write_arpa, tmp_path):
    plain = Path(write_arpa(tmp_path / "model.arpa", CHARACTERS))
    (tmp_path / "model.arpa.gz").write_bytes(gzip.compress(plain.read_bytes()))
    return tmp_path / "model.arpa.gz"


def test_pylaias_files(examples, character_lm, frames, cli):
    symbols = ["<ctc>", "a", "b", "c", "<unk>", "<space>"]
    Path("syms.txt").write_text("".join(f"{symbol} {index}\n" for index, symbol in enumerate(symbols)))
    lines = {"page/1.jpg": ("a", "<ctc>", "a", "<space>", {"c": 0.6, "b": 0.4}), "page/2.jpg": ("b", "<unk>")}
    with Path("matrix.ark").open("wb") as archive:
        for name, rows in lines.items():
            matrix = frames(symbols, *rows)
            shape = struct.pack("<bibi", 4, len(matrix), 4, len(symbols))
            archive.write(name.encode() + b" \0BFM " + shape + matrix.tobytes())
    assert examples("handwriting.md", "PyLaia")["printed"] == ["page/1.jpg\taa b\npage/2.jpg\tb\n"]
    assert "aa c" in cli("decode", "matrix.ark", "--labels", "syms.txt").out


def test_cuts_are_those_of_krakens_own_decoder():
    # Label 3 is not in the codec, and the network has one output more than the codec has labels.
    codec = PytorchCodec({"a": [1], "ch": [2], " ": [4], "b": [5]})
    paths = torch.tensor([[0, 1, 1, 0, 1, 4, 2, 2, 5, 0], [5, 0, 4, 4, 2, 1, 1, 1, 5, 5]])
    torch.manual_seed(0)
    outputs = (9 * torch.nn.functional.one_hot(paths, 7) + torch.rand(2, 10, 7)).softmax(2).transpose(1, 2)
    decoder, lengths = pickle.loads(pickle.dumps(BeamDecoder(codec))), torch.tensor([10, 5])
    assert decoder(outputs, lengths) == greedy_decoder(outputs, lengths)
    assert decoder(outputs[0].numpy()) == greedy_decoder(outputs[0].numpy())
    with pytest.raises(InputError, match="is the codec that of this model"):
        decoder(outputs[:, :4], lengths)
    with pytest.raises(InputError, match="writes 'x' as 2 labels"):
        BeamDecoder(PytorchCodec({"a": [1], "x": [2, 3]}))


@pytest.mark.parametrize("direction", ["ltr", "rtl"])
def test_kraken_gets_the_lms_choice_in_frame_order(character_lm, frames, direction):
    codec = PytorchCodec("abc ")
    outputs = np.exp(frames(codec_labels(codec), "a", " ", {"c": 0.6, "b": 0.4})).T
    (cuts,) = BeamDecoder(codec, character_lm, direction=direction)(outputs)
    assert codec.decode(cuts) == [("a", 0, 0, 1), (" ", 1, 1, 1), ("b", 2, 2, pytest.approx(0.4))]


def test_krakens_recognition_calls_it(examples, character_lm):
    """The network reads a dark column as c, or less likely as a, and a light one as the blank."""
    model = TorchVGSLModel(
        vgsl="[1,4,0,3 Mp4,1,4,1 O1c5]", model_type=["recognition"], codec=PytorchCodec("abc ").c2l
    )
    weight, bias = model.parameters()
    weight.data = torch.tensor([[-30.0], [0], [29.5], [0], [30]]).repeat(1, 3) / 3
    bias.data = torch.tensor([15.0, -30, 0, -30, 0])
    write_safetensors([model], "model.safetensors")
    pixels = np.full((4, 60), 255, np.uint8)
    pixels[:, [10, 30, 50]] = 0
    Image.fromarray(pixels).save("line.png")

    found = examples("handwriting.md", "kraken")
    assert found["records"][0].prediction == "aaa"
    found["model"].prepare_for_inference(
        found["RecognitionInferenceConfig"](accelerator="cpu", num_line_workers=0)
    )
    (greedy,) = found["model"].predict(found["image"], found["page"])
    assert (greedy.prediction, greedy.cuts) == ("ccc", found["records"][0].cuts)


def test_right_to_left(examples, frames, cli):
    Path("hebrew.txt").write_text("שלום עולם 1948\nשלום לכם\nעולם של שלום\n", "utf-8")
    labels = ["", " ", *"שלוםעכס1948"]
    Path("hebrew.json").write_text(json.dumps(labels))
    np.save("hebrew.npy", frames(labels, *"1948 םלוע ", {"ס": 0.6, "ם": 0.4}, *"ולש"))
    assert examples("handwriting.md", "Right-to-left scripts")["printed"][-1] == "שלום עולם 1948\n"
    assert (
        cli("decode", "hebrew.npy", "--labels", "hebrew.json", "--direction", "rtl").out == "שלוס עולם 1948\n"
    )
