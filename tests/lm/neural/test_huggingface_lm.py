import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from lmdecode import InputError, LanguageModel
from lmdecode.lm.loading import load_lm
from lmdecode.lm.neural.attention import AttentionTree
from lmdecode.lm.neural.loading import load_neural_lm

WORDS = st.sampled_from(["the", "cat", "sailor", "Paris", "zebra", "don't", "été", "<|end|>"])
TEXTS = st.lists(WORDS, min_size=1, max_size=6).map(" ".join)
CAPITALS = list("ABCDEFGHIJKLMNOPQRSTUVWXYZ'|")

# BLOOM adds positions inside its attention, so it takes the path that needs nothing of the architecture.
KINDS = {"llama": True, "gpt2": True, "gpt_neox": True, "qwen3": True, "bloom": False}


@cache
def exact(folder):
    return load_neural_lm(folder, precision="float32")


@cache
def original(folder):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder).eval()
    return model, transformers.AutoTokenizer.from_pretrained(folder)


def plain_score(folder, text):
    model, tokenizer = original(folder)
    tokens = torch.tensor([0, *tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)])
    with torch.no_grad():
        logprobs = model(tokens[None]).logits[0, :-1].log_softmax(1)
    return float(logprobs.gather(1, tokens[1:, None]).sum())


def total(lm, text, context=""):
    return float(lm.extend([lm.start(context)], [text])[0][0])


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=10)
@given(texts=st.lists(TEXTS, min_size=1, max_size=5), cuts=st.lists(st.integers(0, 30), max_size=3))
def test_cached_scores_equal_a_plain_forward_pass_wherever_the_text_is_cut(pretrained, kind, texts, cuts):
    lm = exact(pretrained(kind))
    assert isinstance(lm._tree, AttentionTree) == KINDS[kind]
    states, sums = [lm.start("")] * len(texts), np.zeros(len(texts))
    for first, last in pairwise([0, *sorted(cuts), None]):
        scores, states = lm.extend(states, [text[first:last] for text in texts])
        sums += scores
    assert sums == pytest.approx([plain_score(pretrained(kind), text) for text in texts], abs=1e-3)


@pytest.mark.parametrize("kind", ["llama", "bloom"])
def test_token_by_token_scores_and_distributions_agree(pretrained, kind):
    lm, text = exact(pretrained(kind)), "the cat saw a zebra"
    assert isinstance(lm, LanguageModel) and lm.detokenize(lm.tokenize(text)) == text
    state, score = lm.start(""), 0.0
    for unit in lm.tokenize(text):
        row = lm.next_logprobs([state])[0]
        (logprob,), (state,) = lm.score([state], [unit])
        assert np.exp(row).sum() == pytest.approx(1, abs=1e-4)
        assert row[lm.vocabulary.index(unit)] == pytest.approx(logprob, abs=1e-4)
        score += logprob
    assert score == pytest.approx(plain_score(pretrained(kind), text), abs=1e-3)


def test_context_conditions_the_text(pretrained):
    folder = pretrained("llama")
    expected = plain_score(folder, "my aunt saw Paris") - plain_score(folder, "my aunt")
    assert total(exact(folder), "saw Paris", "my aunt") == pytest.approx(expected, abs=1e-3)


def test_any_full_stop_ends_a_text_and_only_once(pretrained):
    lm = exact(pretrained("llama"))
    _, (unfinished, ended) = lm.extend([lm.start("")] * 2, ["the cat", "the cat."])
    stop = lm.score([unfinished], ["."])[0][0]
    scores = lm.finish([unfinished, ended])
    assert stop < scores[0] < 0 == scores[1]


def test_shared_prefixes_run_once(pretrained, monkeypatch):
    lm = load_neural_lm(pretrained("llama"), precision="float32")
    counts, body = [], lm._tree._body
    monkeypatch.setattr(
        lm._tree, "_body", lambda tokens, *rest: counts.append(len(tokens)) or body(tokens, *rest)
    )
    starts = [lm.start("") for _ in range(3)]
    _, states = lm.extend(starts, ["the cat saw the", "the cat saw a", "the cat saw some"])
    lm.extend(starts[:1], ["the cat liked"])
    # The start and three words; a last token is not run until something follows it.
    assert counts == [4] and len(states) == 3


def test_a_long_text_slides_the_window_and_frees_its_past(pretrained, sentences):
    lm = load_neural_lm(pretrained("gpt2", positions=32), precision="float32")
    state, score = lm.start("my aunt"), 0.0
    for sentence in sentences[:40]:
        (step,), (state,) = lm.extend([state], [" " + sentence])
        score += step
        assert len(lm._tree) <= 64 and lm._tree._pool().size <= 64
    assert score == pytest.approx(total(lm, " ".join(sentences[:40]), "my aunt"), rel=1e-5)
    assert np.isfinite(total(lm, "the cat", " ".join(sentences)))
    del state
    assert len(lm._tree) == 0 and lm._tree._pool() is None


def test_capitals_are_read_as_ordinary_writing(pretrained):
    lm = exact(pretrained("llama"))
    view = lm.for_labels(["<pad>", *CAPITALS])
    assert total(view, "THE CAT I SAW LIKED PARIS") == pytest.approx(total(lm, "The cat I saw liked Paris"))
    assert total(view, "A DOG", "MY AUNT") == pytest.approx(total(lm, "A dog", "My aunt."))
    mixed = lm.for_labels([*CAPITALS, "a"])
    assert total(mixed, "THE CAT") == pytest.approx(total(lm, "THE CAT"))


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
@pytest.mark.parametrize("kind", ["llama", "gpt2"])
@pytest.mark.filterwarnings("ignore:int8 needs")
def test_low_precision_stays_close(pretrained, sentences, kind, precision):
    lm, texts = load_neural_lm(pretrained(kind), precision=precision), sentences[:20]
    scores = lm.extend([lm.start("")] * len(texts), texts)[0]
    assert scores == pytest.approx([total(exact(pretrained(kind)), text) for text in texts], abs=0.25)


def test_threads_share_a_model_and_it_pickles(pretrained, sentences):
    lm = exact(pretrained("llama")).for_labels(CAPITALS)
    texts = [sentence.upper() for sentence in sentences[:24]]
    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(lambda text: total(lm, text), texts))
    copy = pickle.loads(pickle.dumps(lm))
    assert scores == pytest.approx([total(copy, text) for text in texts], abs=1e-3)


def test_a_forked_pool_scores_as_its_parent_does(trained):
    script = """
import multiprocessing, sys, torch
from lmdecode.lm import load_lm
torch.set_num_threads(2)
lm = load_lm(sys.argv[1])
def score(_):
    torch.ones(1 << 20).exp()  # large enough for OpenMP's threads
    return float(lm.extend([lm.start("")], ["the cat"])[0][0])
expected = score(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert abs(pool.map_async(score, [0]).get(60)[0] - expected) < 1e-4
"""
    subprocess.run([sys.executable, "-c", script, trained("lstm")], check=True)


LINEAR = {"linear_num_key_heads": 2, "linear_num_value_heads": 2, "head_dim": 16}
LINEAR |= {"linear_key_head_dim": 16, "linear_value_head_dim": 16}
HYBRIDS = {
    "qwen3_5_text": LINEAR | {"layer_types": ["linear_attention", "full_attention"]},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "mamba": {"state_size": 4},
}


@pytest.mark.parametrize("kind", HYBRIDS)
def test_models_with_recurrent_layers_score_as_their_own_forward_pass(pretrained, kind):
    folder = pretrained(kind, **HYBRIDS[kind])
    lm, texts = load_neural_lm(folder), ["the cat saw Paris", "the cat liked a dog", "my aunt"]
    expected = [plain_score(folder, text) for text in texts]
    assert lm.extend([lm.start("")] * 3, texts)[0] == pytest.approx(expected, abs=1e-3)


def test_the_text_half_of_a_vision_model_is_a_language_model(pretrained, tmp_path):
    text_only = pretrained("qwen3_5_text", **HYBRIDS["qwen3_5_text"])
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 64}
    text_model, tokenizer = original(text_only)
    config = transformers.AutoConfig.for_model(
        "qwen3_5", text_config=text_model.config.to_dict(), vision_config=vision
    )
    model = transformers.AutoModelForImageTextToText.from_config(config)
    model.model.language_model.load_state_dict(text_model.model.state_dict())
    model.lm_head.load_state_dict(text_model.lm_head.state_dict())
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert total(load_lm(tmp_path), "a dog saw") == pytest.approx(
        plain_score(text_only, "a dog saw"), abs=1e-3
    )


def edit_config(folder, **changes):
    (folder / "config.json").write_text(
        json.dumps(json.loads((folder / "config.json").read_text()) | changes)
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "config.json").unlink(), "has no config.json"),
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "pickled"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "cannot load"),
        (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "tokenizer"),
        (lambda folder: edit_config(folder, num_hidden_layers=3), "weights lack"),
        (lambda folder: edit_config(folder, model_type="wav2vec2"), "not a causal language model"),
        (lambda folder: edit_config(folder, model_type="bert"), "not a causal language model"),
        (lambda folder: edit_config(folder, model_type="whisper", is_encoder_decoder=True), "not a causal"),
        (lambda folder: edit_config(folder, model_type="new", auto_map={}), "its own code"),
    ],
)
def test_a_bad_folder_is_named_with_the_cause(pretrained, tmp_path, damage, message):
    folder = shutil.copytree(pretrained("llama"), tmp_path / "model")
    damage(folder)
    with pytest.raises(InputError, match=message) as caught:
        load_lm(folder)
    assert str(folder) in str(caught.value)


def test_unknown_options_are_refused(pretrained):
    with pytest.raises(InputError, match="precision"):
        load_neural_lm(pretrained("llama"), precision="int4")
    with pytest.raises(InputError, match="device"):
        load_neural_lm(pretrained("llama"), device="cuda:99")


def test_a_real_model_is_pinned_and_knows_english(hub):
    lm = load_lm(hub("HuggingFaceTB/SmolLM2-135M")).for_labels(CAPITALS)
    assert lm.name == "SmolLM2-135M" and len(lm.source.partition("@")[2]) == 40
    texts = ["SHE WENT TO LONDON BY SEA", "SHE WENT TO LONDON BY SEE", "SHE WENT TWO LONDON BY SEA"]
    scores, states = lm.extend([lm.start("")] * 3, texts)
    scores += lm.finish(states)
    assert scores[0] > max(scores[1:]) + 3
