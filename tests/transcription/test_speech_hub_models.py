import json
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import save_file

from lmdecode import InputError, Recognizer
from lmdecode.errors import MissingExtraError

SOUND = np.random.default_rng(0).uniform(-0.5, 0.5, 8000).astype(np.float32)


def test_a_stated_blank_wins_over_the_pad_token(make_speech_model):
    folder = make_speech_model(blank_token_id=6)
    (folder / "tokenizer_config.json").write_text('{"pad_token": "[PAD]"}')
    recognizer = Recognizer.load(folder)
    assert recognizer.blank == recognizer.decoder([]).blank == 6


def test_language_adapters(make_speech_model):
    folder = make_speech_model(adapter_attn_dim=4, do_stable_layer_norm=True, feat_extract_norm="layer")
    french = {"[PAD]": 0, "|": 1, "é": 2, "a": 3, "b": 4, "c": 5, "d": 6, "e": 7, "f": 8}
    vocabularies = {"fra": french, "eng": json.loads((folder / "vocab.json").read_text()), "swh": french}
    (folder / "vocab.json").write_text(json.dumps(vocabularies))
    (folder / "tokenizer_config.json").write_text('{"pad_token": "[PAD]", "target_lang": "eng"}')
    network = transformers.AutoModelForCTC.from_pretrained(folder)
    adapter = {name: torch.randn_like(value) for name, value in network._get_adapters().items()}
    adapter |= {"lm_head.weight": torch.randn(9, 16), "lm_head.bias": torch.randn(9)}
    save_file(adapter, folder / "adapter.fra.safetensors")
    network.load_adapter("fra")
    inputs = transformers.AutoFeatureExtractor.from_pretrained(folder)(
        SOUND, sampling_rate=16000, return_tensors="pt"
    )

    recognizer = Recognizer.load(folder, language="fra")
    assert (recognizer.labels, recognizer.blank) == (list(french), 0)
    expected = network(**inputs).logits[0].log_softmax(-1).detach()
    np.testing.assert_allclose(recognizer.emissions((SOUND, 16000))[0], expected, atol=1e-4)
    for name in ("fr", "French", "fr-CA"):
        assert Recognizer.load(folder, language=name).info == recognizer.info
    with pytest.warns(match="3 languages and reads eng; choose one with --language"):
        assert Recognizer.load(folder).labels == Recognizer.load(folder, language="eng").labels
    for model, language, cause in [
        (folder, "fry", "no language 'fry'; its codes include fra$"),
        (folder, "swh", r"no adapter\.swh\.safetensors"),
    ]:
        with pytest.raises(InputError, match=cause):
            Recognizer.load(model, language=language)


@pytest.mark.parametrize(
    ("card", "language", "cause"),
    [
        ("language: en", "German", "knows English, not German; use --model ibm-granite/granite-speech"),
        ("language: [multilingual, en, no]", "nl", "not Dutch; .* --model facebook/mms-1b-all"),
        ("license: mit", "ru", "no labels for the script of Russian"),
        ("license: mit", "Klingonese", "is not a language"),
    ],
)
def test_a_model_that_cannot_have_the_language_is_refused(make_speech_model, card, language, cause):
    folder = make_speech_model()
    (folder / "README.md").write_text(f"---\n{card}\n---\n")
    with pytest.raises(InputError, match=cause):
        Recognizer.load(folder, language=language)


def test_any_model_takes_a_language_and_its_results_carry_it(make_speech_model, line_model):
    folder = make_speech_model()
    for card in ("language: [deu, en]", "language: [unclosed"):
        (folder / "README.md").write_text(f"---\n{card}\n---\n")
        [result] = Recognizer.load(folder, language="de-AT").results((SOUND, 16000), greedy=True)
        assert result.language == "de"
    assert Recognizer.load(line_model, language="french").info.language == "fr"
    with pytest.raises(InputError, match="script of Chinese; use --model rapidocr"):
        Recognizer.load(line_model, language="zh")


def test_a_gated_model_names_its_licence(monkeypatch, tmp_path):
    class Gate(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(403)
            self.send_header("X-Error-Code", "GatedRepo")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Gate) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        here = {"endpoint": f"http://127.0.0.1:{server.server_port}", "cache_dir": tmp_path, "token": False}
        monkeypatch.setattr(
            huggingface_hub, "snapshot_download", partial(huggingface_hub.snapshot_download, **here)
        )
        try:
            with pytest.raises(InputError, match="owner/name: a gated model; accept its licence"):
                Recognizer.load("owner/name")
        finally:
            server.shutdown()


def test_a_package_that_transformers_lacks_is_named(speech_model, monkeypatch):
    from transformers.utils.import_utils import LIBROSA_IMPORT_ERROR

    def refuse(*_, **__):
        raise ImportError(LIBROSA_IMPORT_ERROR.format("ParakeetFeatureExtractor"))

    monkeypatch.setattr(transformers.AutoFeatureExtractor, "from_pretrained", refuse)
    with pytest.raises(MissingExtraError, match=r"run: pip install librosa$"):
        Recognizer.load(speech_model)
