from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from torch import nn

from lmdecode import InputError, Recognizer
from lmdecode.lm.neural.quantization import instructions
from lmdecode.recognizers import devices, huggingface, int8

needs_int8 = pytest.mark.skipif(instructions() is None, reason="this processor has no int8 products")
SOUND = np.random.default_rng(0).uniform(-0.5, 0.5, 24_000).astype(np.float32), 16_000
WIDE = {"hidden_size": 128, "intermediate_size": 128, "conv_dim": (128, 128, 128)}
GRANITE = {
    "hidden_size": 128,
    "intermediate_size": 128,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 64,
    "num_hidden_layers": 3,
    "context_size": 16,
    "vocab_size": 8,
}


@pytest.fixture(scope="module")
def granite(make_speech_model):
    extractor = transformers.GraniteSpeech5FeatureExtractor()
    return make_speech_model("granite_speech5_ctc", extractor, {"encoder_config": GRANITE})


def difference(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected - expected.mean())


@pytest.mark.parametrize("samples", [3000, 20_480, 24_000])
def test_granite_without_padding_equals_transformers(granite, samples):
    inputs = transformers.AutoFeatureExtractor.from_pretrained(granite)(
        SOUND[0][:samples], sampling_rate=16_000, return_tensors="pt"
    )
    expected = transformers.AutoModelForCTC.from_pretrained(granite)(**inputs).logits[0].log_softmax(-1)
    [found] = Recognizer.load(granite, precision="float32").emissions((SOUND[0][:samples], 16_000))
    np.testing.assert_allclose(found, expected.detach(), atol=1e-3)


@pytest.mark.parametrize("precision", [pytest.param("int8", marks=needs_int8), "bfloat16"])
@pytest.mark.parametrize("kind", ["wav2vec2", "wavlm", "granite"])
def test_a_lower_precision_is_close_to_float32(make_speech_model, granite, kind, precision):
    folder = granite if kind == "granite" else make_speech_model(kind, **WIDE)
    if kind == "wavlm":  # its attention reads the weights of layers that it never calls
        transformers.AutoModelForCTC.from_pretrained(folder).half().save_pretrained(folder)
    [expected] = Recognizer.load(folder, precision="float32").emissions(SOUND)
    [found] = Recognizer.load(folder, precision=precision).emissions(SOUND)
    assert found.dtype == np.float32
    assert 0 < difference(found, expected) < 0.08


@needs_int8
def test_a_layer_that_rounding_spoils_stays_in_float32():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv1d(128, 128, 3, 2), nn.Flatten(0, 1), nn.Linear(128, 128))
    # The last layer reads only a faint difference between two loud channels.
    spoilt = nn.Linear(128, 128, bias=False)
    network.extend([nn.Linear(128, 128), spoilt]).requires_grad_(False)
    network[3].weight[1], network[3].bias[1] = 1.001 * network[3].weight[0], network[3].bias[0]
    spoilt.weight.zero_()[:, :2] = torch.tensor([1.0, -1.0])
    sound = torch.randn(2, 128, 257)
    expected = network[:4](sound)
    int8.quantize(network, lambda: network(torch.randn(1, 128, 257)))
    assert [isinstance(layer, int8.Int8Layer) for layer in network] == [True, False, True, True, False]
    assert difference(network[:4](sound).numpy(), expected.numpy()) < 0.05


@pytest.mark.parametrize(
    ("bfloat16", "products", "chosen"),
    [(True, "vnni", "bfloat16"), (False, "avx2", "int8"), (False, None, "float32")],
)
def test_auto_is_the_fastest_that_the_processor_has(monkeypatch, bfloat16, products, chosen):
    monkeypatch.setattr(devices, "has_bfloat16", lambda accelerator: bfloat16 and accelerator == "cpu")
    monkeypatch.setattr(devices, "instructions", lambda: products)
    assert devices.choose_precision("auto", "cpu") == chosen
    assert devices.choose_precision("auto", "mps") == "float32"
    with pytest.raises(InputError, match="int8 needs an x86-64 CPU"):
        devices.choose_precision("int8", "cuda:0")


def test_the_handwriting_model_takes_bfloat16_where_the_processor_has_it(monkeypatch):
    line, found = Path(__file__).parents[2] / "examples/line.png", {}
    exact = Recognizer.load("handwriting", precision="float32")
    monkeypatch.setattr(devices, "has_bfloat16", lambda accelerator: False)
    for recognizer in (Recognizer.load("handwriting"), Recognizer.load("handwriting", precision="bfloat16")):
        found[recognizer.backend.precision] = np.exp(recognizer.emissions(line)[0])
    np.testing.assert_array_equal(found["float32"], np.exp(exact.emissions(line)[0]))
    assert 0 < np.abs(found["bfloat16"] - found["float32"]).max() < 0.1
    monkeypatch.setattr(devices, "has_bfloat16", lambda accelerator: True)
    assert Recognizer.load("handwriting").backend.precision == "bfloat16"


def test_small_networks_stay_in_float32(speech_model, line_model, monkeypatch):
    monkeypatch.setattr(devices, "has_bfloat16", lambda accelerator: True)
    assert Recognizer.load(speech_model).backend.precision == "float32"
    monkeypatch.setattr(huggingface, "SMALL_MODEL_BYTES", 0)
    assert Recognizer.load(speech_model).backend.precision == "bfloat16"
    assert Recognizer.load(line_model).backend.precision == "float32"
    with pytest.raises(InputError, match="takes no --precision"):
        Recognizer.load("rapidocr", precision="int8")
    with pytest.raises(InputError, match="a BiLSTM has no int8"):
        Recognizer.load(line_model, precision="int8")
    with pytest.raises(InputError, match="one of auto, float32, bfloat16, int8, not 'fp8'"):
        Recognizer.load(speech_model, precision="fp8")
