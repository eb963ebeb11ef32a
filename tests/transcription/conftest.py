"""Tiny recognisers with random weights, and inputs for them."""

import json

import numpy as np
import pytest
import soundfile
import torch
from PIL import Image, ImageDraw

VOCABULARY = {"a": 0, "b": 1, "c": 2, "|": 3, "[UNK]": 4, "[PAD]": 5}
WAV2VEC2 = {
    "conv_dim": (8, 8, 8),
    "conv_kernel": (10, 8, 8),
    "conv_stride": (5, 8, 8),
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
    "num_conv_pos_embeddings": 4,
    "num_conv_pos_embedding_groups": 2,
}


@pytest.fixture(scope="session")
def make_speech_model(tmp_path_factory):
    """A Hugging Face folder whose added tokens give two columns more than its vocab.json."""

    def make(kind="wav2vec2", extractor=None, settings=WAV2VEC2, **changes):
        from transformers import AutoConfig, AutoModelForCTC, Wav2Vec2FeatureExtractor

        folder = tmp_path_factory.mktemp(kind)
        torch.manual_seed(0)
        config = AutoConfig.for_model(kind, vocab_size=8, pad_token_id=5, **settings | changes)
        network = AutoModelForCTC.from_config(config)
        head = getattr(network, "lm_head", None) or network.ctc_head
        head.weight.data *= 60
        network.save_pretrained(folder)
        (extractor or Wav2Vec2FeatureExtractor()).save_pretrained(folder)
        (folder / "vocab.json").write_text(json.dumps(VOCABULARY))
        (folder / "added_tokens.json").write_text('{"<s>": 6, "</s>": 7}')
        return folder

    return make


@pytest.fixture(scope="session")
def speech_model(make_speech_model):
    return make_speech_model()


@pytest.fixture(scope="session")
def line_model(tmp_path_factory):
    from lmdecode.recognizers.bilstm.architecture import PRESETS
    from lmdecode.recognizers.bilstm.model import Model
    from lmdecode.recognizers.bilstm.network import Network

    folder = tmp_path_factory.mktemp("lines")
    torch.manual_seed(0)
    network = Network(PRESETS["tiny"]["image"], 5)
    # Normalisation is fitted to ink, so that the output follows the image.
    with torch.no_grad():
        for _ in range(30):
            network((torch.rand(2, 32, 64) > 0.9).float(), torch.tensor([64, 64]))
        network.output.weight *= 30
    Model(network.eval(), ["", " ", "a", "b", "c"]).save(folder)
    return folder


@pytest.fixture(scope="session")
def arpa(tmp_path_factory):
    words = {"<s>": -99, "</s>": -1, "<unk>": -2, "a": -1, "b": -1, "ab": -1}
    path = tmp_path_factory.mktemp("lm") / "toy.arpa"
    unigrams = "".join(f"{score}\t{word}\t0\n" for word, score in words.items())
    path.write_text(
        f"\\data\\\nngram 1=6\nngram 2=1\n\n\\1-grams:\n{unigrams}\n\\2-grams:\n-0.01\tab b\n\n\\end\\\n"
    )
    return path


@pytest.fixture
def clips(tmp_path):
    """clips(n) is a folder of n short recordings, named 0.wav and so on."""

    def make(count):
        (tmp_path / "clips").mkdir(exist_ok=True)
        for index in range(count):
            noise = np.random.default_rng(index).uniform(-0.5, 0.5, 8000 + 400 * (index % 7))
            soundfile.write(tmp_path / "clips" / f"{index}.wav", noise, 16000)
        return tmp_path / "clips"

    return make


@pytest.fixture
def scribble():
    def draw(seed, width=300):
        image = Image.new("L", (width, 40), 240)
        points = np.random.default_rng(seed).integers((5, 2), (width - 5, 38), size=(40, 2))
        ImageDraw.Draw(image).line([tuple(point) for point in sorted(points.tolist())], fill=20, width=2)
        return image

    return draw


@pytest.fixture
def pages(tmp_path, scribble):
    """A folder with a page of three lines in ALTO, and one of two in PAGE XML."""
    folder = tmp_path / "book"
    (folder / "part").mkdir(parents=True)
    boxes = [f"50,{top} 350,{top} 350,{top + 40} 50,{top + 40}" for top in (20, 80, 140)]
    alto = "".join(
        f'<TextLine ID="l{n}"><Shape><Polygon POINTS="{box}"/></Shape><String CONTENT="ab b"/></TextLine>'
        for n, box in enumerate(boxes)
    )
    page = "".join(
        f'<TextLine id="l{n}"><Coords points="{box}"/></TextLine>' for n, box in enumerate(boxes[:2])
    )
    (folder / "one.xml").write_text(
        f"<alto><Layout><Page><TextBlock>{alto}</TextBlock></Page></Layout></alto>"
    )
    (folder / "part/two.xml").write_text(f"<PcGts><Page><TextRegion>{page}</TextRegion></Page></PcGts>")
    for seed, name in ((0, "one.png"), (10, "part/two.png")):
        image = Image.new("L", (400, 200), 240)
        for line, top in enumerate((20, 80, 140)):
            image.paste(scribble(seed + line), (50, top))
        image.save(folder / name)
    return folder
