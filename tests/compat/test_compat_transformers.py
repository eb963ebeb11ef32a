import inspect
import json
import shutil
import sys
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyctcdecode
import pytest
import soundfile
import torch
import transformers

from lmdecode import InputError, Recognizer
from lmdecode.compat.pyctcdecode import build_ctcdecoder
from lmdecode.compat.transformers import Wav2Vec2ProcessorWithLM

LABELS = ["<pad>", "<s>", "</s>", "<unk>", "|", "a", "b", "c"]
AUDIO = np.random.default_rng(0).uniform(-0.5, 0.5, 48_000).astype(np.float32)
NETWORK = {"conv_dim": (8, 8, 8), "conv_kernel": (10, 8, 8), "conv_stride": (5, 8, 8), "hidden_size": 16}
NETWORK |= {"intermediate_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
# transformers would fork a pool of its own; it decodes in this process when given a spawning one.
NO_POOL = SimpleNamespace(_ctx=get_context("spawn"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, write_arpa):
    """A "with-lm" model with random weights, saved by transformers and pyctcdecode."""
    root = tmp_path_factory.mktemp("hub")
    (root / "vocab.json").write_text(json.dumps({label: column for column, label in enumerate(LABELS)}))
    lm = write_arpa(root / "toy.arpa", {"a": -1, "b": -1.2, "ab": -1, "ab b": -0.01})
    transformers.Wav2Vec2ProcessorWithLM(
        transformers.Wav2Vec2FeatureExtractor(),
        transformers.Wav2Vec2CTCTokenizer(root / "vocab.json"),
        pyctcdecode.build_ctcdecoder(LABELS, lm, alpha=0.8, beta=0.25),
    ).save_pretrained(root / "model")
    torch.manual_seed(0)
    network = transformers.Wav2Vec2ForCTC(transformers.Wav2Vec2Config(vocab_size=8, **NETWORK))
    network.lm_head.weight.data *= 60
    network.save_pretrained(root / "model")
    return root / "model"


def original(folder):
    """Put together from its parts, because its `from_pretrained` fails in transformers 5.27."""
    return transformers.Wav2Vec2ProcessorWithLM(
        transformers.AutoFeatureExtractor.from_pretrained(folder),
        transformers.AutoTokenizer.from_pretrained(folder),
        pyctcdecode.BeamSearchDecoderCTC.load_from_dir(str(folder)),
    )


@pytest.fixture
def padded(frames):
    batch = np.full((2, 4, len(LABELS)), -100.0, np.float32)
    batch[0] = frames(LABELS, "a", "b", "|", {"a": 0.6, "b": 0.4})
    batch[1, :2] = frames(LABELS, "<pad>", {"a": 0.6, "b": 0.4})
    return batch


def test_signatures_are_those_of_transformers():
    for method in ("decode", "batch_decode"):
        mine, theirs = (
            [(p.name, p.default) for p in inspect.signature(getattr(owner, method)).parameters.values()]
            for owner in (Wav2Vec2ProcessorWithLM, transformers.Wav2Vec2ProcessorWithLM)
        )
        assert mine == theirs


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_best": 2, "output_word_offsets": True},
        {"alpha": 0.01},
        {"beta": 3.0, "lm_score_boundary": False},
        {"token_min_logp": -0.7},
        {"n_best": 2, "beam_width": 1, "alpha": 0.01},
        {"n_best": 2, "beam_prune_logp": -0.01, "alpha": 0.0},
        {"hotwords": ["b"], "hotword_weight": 2.0},
    ],
)
def test_outputs_are_those_of_transformers(folder, padded, options):
    mine = Wav2Vec2ProcessorWithLM.from_pretrained(folder)
    theirs = original(folder)
    for found, expected in (
        (mine.decode(padded[0], **options), theirs.decode(padded[0], **options)),
        (mine.batch_decode(padded, **options), theirs.batch_decode(padded, NO_POOL, **options)),
    ):
        assert list(found) == list(expected)
        assert (found.text, found.word_offsets) == (expected.text, expected.word_offsets)
        for name in ("logit_score", "lm_score"):
            np.testing.assert_allclose(found[name], expected[name], atol=1e-4)


@pytest.mark.parametrize("special", ["<s>", "</s>", "<unk>"])
def test_special_tokens_are_in_the_text_and_the_offsets(folder, frames, special):
    logits = frames(LABELS, "a", "|", special, special, "|", "b")
    mine, theirs = (
        processor.decode(logits, output_word_offsets=True, unk_score_offset=-1.0)
        for processor in (Wav2Vec2ProcessorWithLM.from_pretrained(folder), original(folder))
    )
    assert mine.text == theirs.text == f"a {special.replace('<unk>', '⁇')} b"
    assert mine.word_offsets == theirs.word_offsets
    assert mine.lm_score == pytest.approx(theirs.lm_score, abs=1e-3)


def test_the_lm_is_where_transformers_looks_for_it(folder, padded):
    processor = Wav2Vec2ProcessorWithLM.from_pretrained(folder, beta=3, unk_score_offset=-4)
    model = processor.decoder.model_container[processor.decoder._model_key]
    assert model is processor.language_model
    assert (model.beta, model.unk_score_offset) == (3, -4)
    assert model._unigram_set == original(folder).language_model._unigram_set
    transformers.Wav2Vec2ProcessorWithLM._set_language_model_attribute(processor.decoder, "alpha", 0.0)
    assert processor.decode(padded[0]).text == "ab a"


def test_a_pool_overrules_num_processes_with_a_warning(folder, padded):
    processor = Wav2Vec2ProcessorWithLM.from_pretrained(folder)
    with pytest.warns(UserWarning, match="num_processes: no effect"):
        assert processor.batch_decode(padded, NO_POOL, 2).text == ["ab b", "a"]


@pytest.mark.parametrize("cached", [False, True])
def test_a_subfolder_and_an_encoding_are_used(folder, padded, tmp_path, cached):
    commit = "0" * 40
    root = tmp_path / "models--owner--model" / "snapshots" / commit
    shutil.copytree(folder, root / "inner")
    (root / "inner/language_model/unigrams.txt").write_text("a\nab\n", "utf-16")
    hub = {"cache_dir": tmp_path, "revision": commit, "local_files_only": True} if cached else {}
    processor = Wav2Vec2ProcessorWithLM.from_pretrained(
        "owner/model" if cached else root, subfolder="inner", unigram_encoding="utf-16", **hub
    )
    assert processor.decode(padded[0]).text == "ab a"


def test_features_and_labels_are_those_of_transformers(folder):
    def prepared(processor):
        inputs = processor(AUDIO[:50], sampling_rate=16_000, text="ab c")
        rows = [{"input_values": [0.5] * size} for size in (1, 2)]
        batch = processor.pad(rows, labels=[{"input_ids": [5]}, {"input_ids": [5, 6]}], return_tensors="np")
        results = inputs, batch, processor.pad(rows, "max_length", 4)
        return [{name: np.array(value).tolist() for name, value in found.items()} for found in results]

    assert prepared(Wav2Vec2ProcessorWithLM.from_pretrained(folder)) == prepared(original(folder))


def test_transformers_opens_what_we_save(folder, padded, tmp_path):
    Wav2Vec2ProcessorWithLM.from_pretrained(folder, alpha=0.6).save_pretrained(tmp_path)
    loaded = original(tmp_path)
    assert (loaded.language_model.alpha, loaded.language_model.beta) == (0.6, 0.25)
    assert loaded.decode(padded[0]).text == "ab b"


def test_it_needs_neither_pyctcdecode_nor_kenlm(folder, padded, monkeypatch):
    for name in list(sys.modules):
        if name.startswith("lmdecode.compat."):
            monkeypatch.delitem(sys.modules, name)
        elif name.partition(".")[0] in ("pyctcdecode", "kenlm"):
            monkeypatch.setitem(sys.modules, name, None)
    processor = import_module("lmdecode.compat.transformers").Wav2Vec2ProcessorWithLM.from_pretrained(folder)
    assert processor.batch_decode(padded).text == ["ab b", "a"]


def test_a_decoder_for_other_labels_is_refused(folder):
    parts = Wav2Vec2ProcessorWithLM.from_pretrained(folder)
    with pytest.raises(InputError, match=r"the tokenizer has \['c'\]"):
        Wav2Vec2ProcessorWithLM(parts.feature_extractor, parts.tokenizer, build_ctcdecoder(LABELS[:-1]))


def test_the_pages_examples_agree(examples, folder, cli):
    Path("model-with-lm").symlink_to(folder)
    soundfile.write("clip.wav", AUDIO, 16_000, "FLOAT")
    found = examples("transformers.md")
    processor, recognize = found["processor"], found["recognize"]
    assert recognize.decoder is processor.decoder

    pruning = {"beam_width": 32, "beam_prune_logp": -12, "token_min_logp": -8}
    expected = processor.decode(found["logits"][0], output_word_offsets=True, **pruning)
    carried = Recognizer.load(folder).decoder()
    assert (carried.weights, carried.word_bonus, carried.token_bonus) == ({"toy.arpa": 0.8}, 0.25, 0)
    assert found["printed"] == [carried.decode(found["logits"][0]).text + "\n"]
    assert cli("transcribe", "clip.wav", "--model", folder, "--greedy").out != found["printed"][0]
    whole = recognize(AUDIO, return_timestamps="word", decoder_kwargs=pruning)
    assert [(chunk["text"], *chunk["timestamp"]) for chunk in whole["chunks"]] == [
        (word["word"], pytest.approx(word["start_offset"] / 50), pytest.approx(word["end_offset"] / 50))
        for word in expected.word_offsets
    ]

    chunked = recognize(AUDIO, chunk_length_s=1, stride_length_s=0.2, return_timestamps="word")
    times = [time for chunk in chunked["chunks"] for time in chunk["timestamp"]]
    assert chunked["text"].split() == [chunk["text"] for chunk in chunked["chunks"]]
    assert times == sorted(times)
    assert 2.5 < times[-1] <= 3.1
