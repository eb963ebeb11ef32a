"""Measuring and sampling through the LM contract, and the `lm` commands."""

import json
import math
from collections import Counter

import numpy as np
import pytest

from lmdecode import InputError, NgramLM
from lmdecode.lm.ngram.training import train_ngram
from lmdecode.lm.perplexity import evaluate, fit_weights, score_lines
from lmdecode.lm.sampling import sample
from tests.lm.ngram_helpers import made_up_lines, write_lines

pytestmark = pytest.mark.filterwarnings("ignore:the counts leave")

LINES = ["the cat sat", "the dog sat", "a cat ran", "the cat ran away"]


class Unigram:
    """A user's own model."""

    unit = "word"

    def __init__(self, end, **words):
        self.probabilities = {"</s>": end, "<unk>": 1 - end - sum(words.values()), **words}
        self.vocabulary = list(self.probabilities)

    def start(self, context):
        return ()

    def score(self, states, units):
        logprobs = [math.log(self.probabilities.get(unit, self.probabilities["<unk>"])) for unit in units]
        return logprobs, [(*state, unit) for state, unit in zip(states, units, strict=True)]

    def finish(self, states):
        return self.score(states, ["</s>"] * len(states))[0]

    def next_logprobs(self, states):
        return np.log([list(self.probabilities.values())] * len(states))


class Remembering(Unigram):
    """Is sure of a word that it has seen before."""

    def score(self, states, units):
        logprobs, following = super().score(states, units)
        seen = [unit in state and unit != "</s>" for state, unit in zip(states, units, strict=True)]
        return np.where(seen, 0, logprobs), following


def test_the_figures_of_a_model_by_hand():
    result = evaluate(Unigram(1 / 4, a=1 / 2, b=1 / 8), ["a b", "", "a zebra a"])
    assert (result.tokens, result.oov_rate) == (7, 1 / 5)
    assert result.cross_entropy_bits == pytest.approx((1 + 3 + 2 + 1 + 3 + 1 + 2) / 7)
    assert result.perplexity == pytest.approx(2**result.cross_entropy_bits)


def test_batches_keep_each_score_with_its_line():
    lines = [" ".join(["a"] * (index * 37 % 101)) for index in range(400)]
    expected = [len(line.split()) * math.log(1 / 2) + math.log(1 / 4) for line in lines]
    assert score_lines(Unigram(1 / 4, a=1 / 2), lines) == pytest.approx(expected)


def test_continuous_lets_a_model_remember_earlier_lines_but_an_ngram_restarts(tmp_path):
    lm, lines = Remembering(1 / 2, a=1 / 4), ["a"] * 100
    assert evaluate(lm, lines).cross_entropy_bits == pytest.approx((2 + 1) / 2)
    assert evaluate(lm, lines, continuous=True).cross_entropy_bits == pytest.approx((10 * 2 + 100) / 200)
    ngram = train_ngram(write_lines(tmp_path / "text.txt", LINES), tmp_path / "lm.bin")
    assert evaluate(ngram, LINES * 9, continuous=True) == evaluate(ngram, LINES * 9)


def test_interpolation_gives_a_word_only_to_the_models_that_know_it():
    first, second = Unigram(1 / 4, a=1 / 2), Unigram(1 / 2, b=1 / 8)
    result = evaluate({first: 3, second: 1}, ["a b zebra"])
    probabilities = [3 / 8, 1 / 32, 3 / 16 + 3 / 32, 3 / 16 + 1 / 8]
    assert result.perplexity == pytest.approx(math.prod(probabilities) ** (-1 / 4))
    assert result.oov_rate == pytest.approx(1 / 3)


def test_fitted_weights_recover_the_mixture_behind_a_text():
    models = [Unigram(0.1, a=0.8, b=0.05), Unigram(0.1, a=0.05, b=0.8)]
    assert fit_weights(models, ["a " * 65 + "b " * 20]) == pytest.approx([0.8, 0.2], abs=1e-3)


@pytest.mark.parametrize("temperature", [0.5, 1, 2])
def test_samples_follow_the_tempered_distribution(temperature):
    lm = Unigram(0.1, a=0.6, b=0.25)
    drawn = Counter(sample(lm, count=4000, max_length=1, temperature=temperature, seed=0))
    tempered = np.array([0.1, 0.05, 0.6, 0.25]) ** (1 / temperature)
    found = [drawn[text] / 4000 for text in ("", "<unk>", "a", "b")]
    assert found == pytest.approx(tempered / tempered.sum(), abs=0.025)


@pytest.mark.parametrize("unit", ["word", "char", "subword"])
def test_sampling_continues_a_prompt_and_repeats_with_a_seed(tmp_path, unit):
    text = write_lines(tmp_path / "text.txt", LINES)
    lm = NgramLM(train_ngram(text, tmp_path / "lm.bin", unit=unit, order=20, smoothing="maximum-likelihood"))
    assert set(sample(lm, prompt="the ", count=60, seed=1)) == {LINES[0], LINES[1], LINES[3]}
    assert sample(lm, count=9, seed=1) == sample(lm, count=9, seed=1) != sample(lm, count=9, seed=2)
    assert sample(lm, prompt="a", temperature=0) == ["a cat ran"]


def test_a_string_is_not_taken_for_lines():
    with pytest.raises(InputError, match="list of lines"):
        evaluate(Unigram(0.5), "test.txt")


@pytest.fixture
def folder(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "a.txt", LINES)
    write_lines(tmp_path / "b.txt", made_up_lines(200))
    write_lines(tmp_path / "empty.txt", [""])
    for name in "ab":
        assert cli("lm", "train", f"{name}.txt", "-o", f"{name}.arpa", "--order", 3).status == 0
    return tmp_path


def test_the_commands_in_a_row(folder, cli):
    def perplexity(*arguments):
        return json.loads(cli("lm", "eval", *arguments, "--json").out)["perplexity"]

    assert (
        cli("lm", "mix", "a.arpa", "b.arpa", "--dev", "a.txt", "--dev", "b.txt", "-o", "m.arpa").status == 0
    )
    assert cli("lm", "mix", "a.arpa=1", "b.arpa=0", "-o", "only-a.bin").status == 0
    assert cli("lm", "prune", "m.arpa", "--ngrams", "1k", "-o", "p.arpa.xz").status == 0
    assert cli("lm", "convert", "p.arpa.xz", "-o", "p.bin").status == 0
    assert perplexity("m.arpa", "b.txt") < perplexity("p.bin", "b.txt") == perplexity("p.arpa.xz", "b.txt")
    alone = perplexity("a.arpa", "a.txt")
    assert perplexity("only-a.bin", "a.txt") == pytest.approx(alone, rel=1e-4)
    assert perplexity("b.arpa", "a.txt", "--with", "a.arpa", "--dev", "a.txt") == pytest.approx(
        alone, rel=1e-3
    )
    assert alone < perplexity("b.arpa", "a.txt", "--with", "a.arpa=0.5") < 2 * alone

    assert cli("lm", "eval", "a.arpa", "a.txt").out.split()[:2] == ["perplexity", f"{alone:.2f}"]
    write_lines(folder / "candidates.txt", ["sat the cat", "", "the cat sat"])
    rows = [line.split("\t") for line in cli("lm", "score", "a.arpa", "candidates.txt").out.splitlines()]
    assert [text for _, text in rows] == ["sat the cat", "", "the cat sat"]
    assert float(rows[0][0]) < float(rows[2][0]) < 0
    drawn = cli("lm", "sample", "p.bin", "--prompt", "w0", "-n", 3, "--seed", 5).out.splitlines()
    assert drawn == sample("p.bin", prompt="w0", count=3, seed=5)


def test_a_neural_kind_trains_and_interpolates_with_an_ngram(folder, cli):
    def measure(*arguments):
        return json.loads(cli("lm", "eval", *arguments, "--json", "--continuous").out)

    options = ["--kind", "gru", "--preset", "tiny", "--epochs", 1, "--device", "cpu", "--dev", "b.txt"]
    assert cli("lm", "train", "b.txt", "--vocabulary-size", 1000, "-o", "gru", *options).status == 0
    write_lines(folder / "test.txt", [*made_up_lines(200)[:20], "w0 zebra"])
    neural, ngram = measure("gru", "test.txt"), measure("b.arpa", "test.txt")
    assert (neural["tokens"], neural["oov_rate"]) == (ngram["tokens"], ngram["oov_rate"])
    mixed = measure("gru", "test.txt", "--with", "b.arpa=0.5")
    assert mixed["perplexity"] < math.sqrt(neural["perplexity"] * ngram["perplexity"])
    assert cli("lm", "sample", "gru", "--prompt", "w0").out.startswith("w0")


def test_infinite_perplexity_is_valid_json(folder, cli):
    cli("lm", "train", "a.txt", "-o", "ml.bin", "--smoothing", "maximum-likelihood")
    result = json.loads(cli("lm", "eval", "ml.bin", "b.txt", "--json").out, parse_constant=pytest.fail)
    assert result.keys() == {"perplexity", "cross_entropy_bits", "oov_rate", "tokens"}
    assert (result["perplexity"], result["oov_rate"]) == (math.inf, 1)


def test_training_for_labels_normalises_and_reports(folder, cli):
    write_lines(folder / "raw.txt", ["“Don’t go,” said Zoë in 1984."])
    (folder / "vocab.json").write_text(json.dumps(["<pad>", "<unk>", "|", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ'"]))
    done = cli("lm", "train", "raw.txt", "-o", "lm.bin", "--labels", "vocab.json")
    assert "spelt out the numbers (en); dropped 4 characters" in done.err
    assert NgramLM("lm.bin").vocabulary[3:] == [
        "DON'T",
        "GO",
        "SAID",
        "ZOE",
        "IN",
        "NINETEEN",
        "EIGHTY",
        "FOUR",
    ]
    assert '"oov_rate": 0.0' in cli("lm", "eval", "lm.bin", "raw.txt", "--labels", "vocab.json", "--json").out


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train missing.txt -o lm.bin", "missing.txt: No such file"),
        ("train a.txt -o lm.txt", "end the name with .bin"),
        ("train a.txt -o a.txt/lm.bin", "cannot be written"),
        ("train a.txt -o lm.bin --order 33", "from 1 to 32"),
        ("train a.txt -o lm.bin --order 0", "from 1 to 32"),
        ("train a.txt -o lm.bin --unit letter", "word, char or subword"),
        ("train a.txt -o lm.bin --smoothing katz", "one of kneser-ney"),
        ("train a.txt -o lm.bin --smoothing interpolation", "--dev"),
        ("train a.txt -o lm.bin --smoothing interpolation --dev empty.txt", "empty.txt: has no text"),
        ("train a.txt -o lm.bin --smoothing additive --alpha 0", "above 0"),
        ("train a.txt -o lm.bin --prune 0,2,1", "never fall"),
        ("train a.txt -o lm.bin --prune some", "as in 0,0,1"),
        ("train a.txt -o lm.bin --memory 256", "give its unit"),
        ("train a.txt -o lm.bin --memory lots", "such as 500k"),
        ("train a.txt -o lm.bin --vocabulary-size 0", "from 1 to"),
        ("train a.txt -o lm.bin --minutes 3", "--minutes does not apply to --kind ngram"),
        ("train a.txt -o lm --kind lstm --order 3", "--order does not apply to --kind lstm"),
        ("eval a.arpa empty.txt", "no text"),
        ("eval a.txt a.arpa", "a.txt: neither a KenLM binary"),
        ("eval a.arpa a.txt --with b.arpa", "--dev"),
        ("eval a.arpa a.txt --with b.arpa=1.5", "at most 1"),
        ("eval a.arpa a.txt --with b.arpa=half", "not a weight"),
        ("sample a.arpa --temperature -1", "0 or more"),
        ("mix a.arpa -o lm.bin --dev a.txt", "two or more"),
        ("mix a.arpa b.arpa -o lm.bin", "--dev"),
        ("mix a.arpa=1 b.arpa -o lm.bin", "every model"),
        ("mix a.arpa=-1 b.arpa=2 -o lm.bin", "0 or more"),
        ("prune a.arpa -o lm.bin", "either --size"),
        ("convert a.arpa -o lm.bin --decimals 2", "only for an ARPA file"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(folder, cli, command, cause):
    before = set(folder.iterdir())
    status, out, err = cli("lm", *command.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert set(folder.iterdir()) == before
