import json
import pickle
import shutil
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from lmdecode import InputError
from lmdecode.lm.loading import load_lm
from lmdecode.lm.neural.architecture import KINDS, PRESETS, Architecture, Dropout, Regime, choose
from lmdecode.lm.neural.networks import build_network
from lmdecode.lm.neural.recurrence import HORIZON
from lmdecode.lm.perplexity import evaluate, score_lines
from lmdecode.lm.sampling import sample
from lmdecode.training.lm.loss import SampledSoftmax, mean_cross_entropy
from lmdecode.training.lm.task import AveragedNextToken, NextToken, hold_out, windows
from lmdecode.training.lm.trainable import open_trainable
from lmdecode.training.lm.trainer import train_neural_lm

MODELS = [*((kind, "word") for kind in KINDS), ("lstm", "char"), ("transformer", "char"), ("gru", "subword")]
TEXTS = st.lists(st.sampled_from(["the", "cat", "sailor", "Paris", "saw", "a"]), min_size=1, max_size=6).map(
    " ".join
)
STORED = Path(__file__).parents[2] / "stored" / "neural-lm"

opened, trainable = cache(load_lm), cache(open_trainable)


def plain_score(folder, text):
    model = trainable(folder)
    tokens = model.stream([text]).long()
    with torch.no_grad():
        logprobs = model.network(tokens[None, :-1]).logits[0].log_softmax(1)
    return float(logprobs.gather(1, tokens[1:, None]).sum())


def total(lm, text, context=""):
    return float(lm.extend([lm.start(context)], [text])[0][0])


@pytest.mark.parametrize(("kind", "unit"), MODELS)
def test_every_kind_learns_the_toy_language(trained, sentences, kind, unit):
    lm = opened(trained(kind, unit))
    # A sentence carries ln 64 = 4.2 nats; a unigram model needs about 17 in words, and 70 in characters.
    assert -np.mean(score_lines(lm, sentences[:50])) < (15 if unit == "char" else 9)
    assert sample(lm, prompt="the old", temperature=0)[0].startswith("the old sailor ")


@pytest.mark.parametrize(("kind", "unit"), MODELS)
@settings(max_examples=10)
@given(texts=st.lists(TEXTS, min_size=1, max_size=5), cuts=st.lists(st.integers(0, 30), max_size=3))
def test_incremental_scores_equal_a_plain_forward_pass(trained, kind, unit, texts, cuts):
    lm, expected = opened(trained(kind, unit)), [plain_score(trained(kind, unit), text) for text in texts]
    states, sums = [lm.start("")] * len(texts), np.zeros(len(texts))
    for first, last in pairwise([0, *sorted(cuts), None]):
        scores, states = lm.extend(states, [text[first:last] for text in texts])
        sums += scores
    assert sums + lm.finish(states) == pytest.approx(expected, abs=2e-3)
    assert score_lines(lm, texts) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_deep_networks_go_on_from_their_state(kind):
    network = build_network(Architecture(kind, 6, 10, 3, tied=True, window=3), 7).eval()
    tokens, state, steps = torch.randint(7, (2, 9)), None, []
    for part in tokens.split([4, 1, 4], 1):
        _, logits, state, _ = network(part, state)
        steps.append(logits)
    assert torch.allclose(torch.cat(steps, 1), network(tokens).logits, atol=1e-5)


def test_a_long_text_does_not_keep_its_past(trained, sentences):
    lm = load_lm(trained("lstm", "char"))
    state = lm.start("")
    for sentence in sentences[:50]:
        (state,) = lm.extend([state], [" " + sentence])[1]
    assert state.node.depth > 4 * HORIZON and len(lm._tree) <= HORIZON + 10


def test_text_is_looked_up_the_way_the_vocabulary_writes_it(trained):
    lm = opened(trained("lstm"))
    expected = total(lm, "the cat saw Paris")
    assert total(lm.for_labels(list("ABC|")), "THE CAT SAW PARIS") == pytest.approx(expected)
    assert total(lm, 'The cat, saw "Paris".') == pytest.approx(expected)
    assert total(lm, "saw Paris", "the cat") == pytest.approx(expected - total(lm, "the cat"), abs=1e-4)
    assert total(lm, "a dog", "the cat saw Paris\n") > total(lm, "a dog", "the cat saw Paris") + 2


def test_an_unknown_word_pays_for_its_spelling(trained):
    lm = opened(trained("lstm"))
    assert total(lm, "the catsawtheboat") < total(lm, "the cats") < total(lm, "the cat")
    assert evaluate(lm, ["the zebra saw Paris"]).oov_rate == 0.25


def test_weight_dropping_zeroes_the_gradient_of_the_dropped_weights():
    torch.manual_seed(0)
    network = build_network(Architecture("awd-lstm", 16, 16, 2, tied=True), 7)
    network.dropout = Dropout(weights=0.5)
    output = network(torch.randint(7, (4, 8)))
    (output.logits.square().sum() + output.penalty).backward()
    assert 0.4 < (network.layers[0].weight_hh_l0.grad == 0).float().mean() < 0.6
    assert output.penalty > 0 and network.output is None


def test_averaged_sgd_saves_the_mean_of_the_late_weights(trained, sentences, tmp_path):
    model = open_trainable(trained("awd-lstm"))
    text, regime = model.stream(sentences), choose("awd-lstm", "tiny", characters=False, tokens=1)[1]
    task = AveragedNextToken(model, text, text, regime, 0)
    for progress, value in [(0.1, 9.0), (0.8, 1.0), (0.9, 2.0)]:
        model.network.bias.data.fill_(value)
        task.schedule(progress)
    task.save(tmp_path)
    assert open_trainable(tmp_path).network.bias[0] == 1.5 and model.network.bias[0] == 2


def test_every_preset_is_valid_and_the_published_one_has_24_million_parameters():
    for kind in KINDS:
        for preset in PRESETS[:-1]:
            for characters in (False, True):
                architecture, regime = choose(kind, preset, characters=characters, tokens=10**6)
                assert Architecture.parse(vars(architecture), "") == architecture and regime.batch_size > 0
    with torch.device("meta"):
        network = build_network(choose("awd-lstm", "published", characters=False, tokens=10**6)[0], 10_000)
    assert round(sum(value.numel() for value in network.parameters()) / 1e6) == 24


def test_steps_predict_each_token_once_and_held_out_lines_are_apart():
    targets = torch.cat([step[:, 1:] for step in windows(torch.arange(101), 4, 7)], 1)
    assert targets.flatten().tolist() == list(range(1, 101))
    for count in (2, 9, 35, 1000):
        train, dev = hold_out(list(range(count)), run=10, most=50)
        assert 0 < len(dev) <= 50 and sorted(train + dev) == list(range(count))


@pytest.mark.parametrize("kind", ["gru", "awd-lstm"])
def test_training_resumes_and_refuses_another_text(sentences, tmp_path, kind):
    options = {"kind": kind, "preset": "tiny", "device": "cpu"}
    first = train_neural_lm(sentences[:200], tmp_path, epochs=1, **options)
    second = train_neural_lm(sentences[:200], tmp_path, epochs=2, **options)
    assert second.steps == 2 * first.steps and second.history[: len(first.history)] == first.history
    with pytest.raises(InputError, match="different"):
        train_neural_lm(sentences[200:], tmp_path, epochs=3, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "cnn"}, "kind is one of"),
        ({"unit": "byte"}, "unit is one of"),
        ({"preset": "published"}, "AWD-LSTM"),
        ({"batch_size": 0}, "batch size"),
        ({"minutes": -1}, "minutes"),
        ({"dev": [" "]}, "dev text is empty"),
        ({"lines": ["one line"]}, "too little text"),
        ({"lines": "a string"}, "list of lines"),
    ],
)
def test_bad_training_options_are_refused(sentences, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train_neural_lm(**{"lines": sentences, "output": tmp_path / "lm", "kind": "lstm"} | options)
    assert not (tmp_path / "lm").exists()


def test_a_model_saved_by_the_first_release_opens_and_scores():
    lm = pickle.loads(pickle.dumps(load_lm(STORED)))
    assert score_lines(lm, ["the cat saw Paris", "teh cat"]) == pytest.approx([-4.4338, -22.7243], abs=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda config: config.update(version=99), "upgrade"),
        (lambda config: config.update(format="lmdecode-recognizer"), "expected the format"),
        (lambda config: config.pop("architecture"), "architecture"),
        (lambda config: config["architecture"].update(layers=10**9), "layers"),
        (lambda config: config["architecture"].update(hidden="wide"), "hidden"),
        (lambda config: config["architecture"].update(hidden=60_000), "does not fit"),
        (lambda config: config["vocabulary"].update(units=["a"]), "vocabulary"),
    ],
)
def test_a_damaged_folder_is_refused(tmp_path, change, message):
    folder = shutil.copytree(STORED, tmp_path / "lm")
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match=message):
        load_lm(folder)


def test_the_training_loss_and_its_gradient_equal_torchs():
    logits, targets = torch.randn(3, 5, 11, requires_grad=True), torch.randint(11, (3, 5))
    ours, theirs = mean_cross_entropy(logits, targets), torch.nn.functional.cross_entropy(logits.mT, targets)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(3 * loss, logits) for loss in (ours, theirs)))


def test_the_sampled_softmax_is_level_at_each_context_s_true_distribution():
    torch.manual_seed(0)
    counts = 1000 / torch.arange(1.0, 41)
    loss = SampledSoftmax(counts, 10)
    assert loss.chances.sum() == pytest.approx(10) and loss.chances[0] == 1 and loss.chances[-1] < 0.15
    # The second context favours the units that are seldom drawn.
    truth = torch.stack([counts, counts.flip(0)]) / counts.sum()
    hidden = torch.eye(2)[:, None].expand(2, 100, 2)

    def slope(distributions):
        weight = distributions.log().T.requires_grad_()
        for _ in range(1000):
            loss(hidden, weight, torch.zeros(40), torch.multinomial(truth, 100, replacement=True)).backward()
        return weight.grad.norm() / 1000

    assert slope(truth) < 0.01 < 0.03 < slope(truth * loss.chances)


@pytest.mark.parametrize("task_type", [NextToken, AveragedNextToken])
def test_training_samples_the_softmax_and_ends_on_the_exact_one(trained, sentences, task_type):
    model = open_trainable(trained("lstm"))
    text, regime = model.stream(sentences), Regime(Dropout(), 1, 2, 0.01, candidates=3)
    task, rows = task_type(model, text, text, regime, 0), []
    for progress in (0.5, 0.95):
        task.schedule(progress)
        (gradient,) = torch.autograd.grad(task(text[None, :3]), model.network.bias)
        rows.append(int(gradient.count_nonzero()))
    assert 0 < rows[0] < rows[1] == len(model.network.bias)
