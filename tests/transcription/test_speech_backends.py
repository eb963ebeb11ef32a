import json
import os
import shutil
import tracemalloc
from itertools import groupby

import numpy as np
import pytest
import soundfile
import torch
import transformers

from lmdecode import InputError, Recognizer
from lmdecode.audio.reading import read_audio
from lmdecode.recognizers import heap, huggingface
from lmdecode.recognizers.long_audio import continuation, long_emissions


def test_emissions_are_those_of_transformers(speech_model, clips):
    recognizer = Recognizer.load(speech_model)
    assert recognizer.labels == ["a", "b", "c", "|", "[UNK]", "[PAD]", "<s>", "</s>"]
    assert (recognizer.blank, recognizer.frame_rate) == (5, 50)
    network = transformers.AutoModelForCTC.from_pretrained(speech_model)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(speech_model)
    paths = [clips(3) / f"{index}.wav" for index in (2, 0, 2)]
    for path, matrix in zip(paths, recognizer.emissions(paths), strict=True):
        inputs = extractor(read_audio(path, 16000), sampling_rate=16000, return_tensors="pt")
        np.testing.assert_allclose(matrix, network(**inputs).logits[0].log_softmax(-1).detach(), atol=1e-4)


def test_freed_memory_goes_back_without_an_environment_variable(speech_model, clips, monkeypatch):
    before, trimmed = dict(os.environ), []
    monkeypatch.setattr(heap, "_trim", trimmed.append)
    Recognizer.load(speech_model).emissions(clips(3))
    assert len(trimmed) == 3
    assert dict(os.environ) == before


SMALL = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}


@pytest.mark.parametrize(
    ("kind", "extractor", "settings", "frame_rate"),
    [
        ("hubert", None, None, 50),
        ("wav2vec2-bert", "SeamlessM4T", SMALL | {"add_adapter": True}, 25),
        ("parakeet_ctc", "Parakeet", {"encoder_config": SMALL | {"subsampling_conv_channels": 4}}, 12.5),
    ],
)
def test_other_families_give_their_frame_rate(
    make_speech_model, tmp_path, kind, extractor, settings, frame_rate
):
    options = (
        {"extractor": getattr(transformers, f"{extractor}FeatureExtractor")(), "settings": settings}
        if extractor
        else {}
    )
    recognizer = Recognizer.load(make_speech_model(kind, **options))
    for name, samples in (("0", 0), ("1", 5), ("2", 4 * 8000)):
        soundfile.write(tmp_path / f"{name}.wav", np.random.default_rng(0).uniform(-1, 1, samples), 8000)
    empty, click, long = recognizer.emissions(tmp_path)
    assert recognizer.frame_rate == frame_rate
    assert empty.shape == (0, 8)
    assert np.isfinite(click).all()
    assert len(long) == pytest.approx(4 * frame_rate, abs=1)


@pytest.mark.parametrize(("norm", "passes"), [("layer", 1), ("group", 7)])
def test_batches_as_on_a_gpu_change_no_result(make_speech_model, clips, monkeypatch, norm, passes):
    recognizer = Recognizer.load(make_speech_model(feat_extract_norm=norm))
    alone = recognizer.emissions(clips(9))
    monkeypatch.setattr(huggingface, "BATCH_SECONDS", {})
    calls = []
    recognizer.backend.network.register_forward_hook(lambda *_: calls.append(1))
    for one, batched in zip(alone, recognizer.emissions(clips(9)), strict=True):
        np.testing.assert_allclose(batched, one, atol=1e-3)
    assert len(calls) == passes


def test_faulty_model_folders_name_the_cause(speech_model, tmp_path):
    from safetensors.torch import load_file, save_file

    def refused(message):
        with pytest.raises(InputError, match=message):
            Recognizer.load(folder)

    folder = shutil.copytree(speech_model, tmp_path / "model")
    path = folder / "model.safetensors"
    weights = load_file(speech_model / path.name)
    save_file({name: value for name, value in weights.items() if "lm_head" not in name}, path)
    refused("fine-tuned for CTC")
    path.write_bytes(path.read_bytes()[:500])
    refused("is a file damaged")
    path.unlink()
    torch.save(weights, folder / "pytorch_model.bin")
    refused("pickled weights are never loaded")
    (folder / "config.json").write_text(json.dumps({"model_type": "whisper"}))
    refused("'whisper' has no CTC output; .* --model ibm-granite/")
    (folder / "config.json").unlink()
    refused(r"has no config\.json")
    with pytest.raises(InputError, match="unknown device"):
        Recognizer.load(speech_model, device="gpu")


class Echo:
    """Emits the label that a frame's first sample names: a frame late in every other window."""

    modality, labels, blank, resolution, stride = "audio", ("", "a", "b"), 0, 1000, 20

    def __init__(self, jitter):
        self.jitter, self.calls = jitter, 0

    def emissions(self, signals):
        self.calls += 1
        paths = [np.roll(signal[:: self.stride], self.jitter * (self.calls % 2)) for signal in signals]
        return [np.log(np.eye(3, dtype=np.float32)[path.astype(int)] * 0.97 + 0.01) for path in paths]


@pytest.mark.parametrize("seconds", [0, 36, 37, 57, 600])
def test_windows_lose_and_double_no_letter(seconds):
    path = np.random.default_rng(0).choice(3, size=50 * seconds, p=[0.6, 0.2, 0.2])
    path[-1:] = 0
    blocks = np.array_split(path.repeat(20).astype(np.float32), 7)
    assert long_emissions(blocks, Echo(0)).argmax(1).tolist() == path.tolist()
    jittered = long_emissions(blocks, Echo(1)).argmax(1)
    assert [x for x, _ in groupby(jittered) if x] == [x for x, _ in groupby(path) if x]


@pytest.mark.parametrize("drift", range(-3, 4))
def test_a_window_that_places_tokens_early_or_late_continues_the_text(drift):
    path = np.zeros(40, int)
    path[[5, 9, 10, 13, 16, 18, 30]] = 1, 2, 2, 3, 4, 5, 6
    first, second = (np.log(np.eye(7)[labels] * 0.93 + 0.01) for labels in (path, np.roll(path, drift)))
    for seam in range(8, 20):
        joined = np.concatenate([first[:seam], continuation(first[:seam], second, 0)]).argmax(1)
        assert len(joined) == 40
        assert [label for label, _ in groupby(joined) if label] == [1, 2, 3, 4, 5, 6]


def test_an_hour_is_never_in_memory_at_once(tmp_path):
    backend = Echo(0)
    backend.resolution, backend.stride = 16000, 320
    with soundfile.SoundFile(tmp_path / "hour.flac", "w", 16000, 1) as file:
        for _ in range(60):
            file.write(np.zeros(60 * 16000, np.int16))
    tracemalloc.start()
    [matrix] = Recognizer(backend).emissions(tmp_path / "hour.flac")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(matrix) == 180_000
    assert peak < 40e6  # the samples take 230 MB
