"""The options with which a decoder scores as other decoders do."""

import itertools
import json
import math
import pickle

import numpy as np
import pytest

from lmdecode import Decoder, InputError, NgramLM
from lmdecode.lm import Pricing

LABELS = ["", " ", "a", "b"]
ARPA = (
    "\\data\\\nngram 1=6\nngram 2=1\n\n\\1-grams:\n-3\t<unk>\t0\n-99\t<s>\t0\n-1\t</s>\t0\n"
    "-1\ta\t-0.2\n-1.2\tb\t0\n-1\tab\t0\n\n\\2-grams:\n-0.1\ta b\n\n\\end\\\n"
)


@pytest.fixture
def lm(tmp_path):
    (tmp_path / "toy.arpa").write_text(ARPA)
    return NgramLM(tmp_path / "toy.arpa")


def logprobs(seed, frames=6):
    return np.log(np.random.default_rng(seed).dirichlet([0.6] * len(LABELS), frames)).astype(np.float32)


def texts(emissions, join):
    scores = {}
    for path in itertools.product(range(len(LABELS)), repeat=len(emissions)):
        text = " ".join("".join(LABELS[label] for label, _ in itertools.groupby(path)).split())
        scores[text] = join(scores.get(text, -math.inf), emissions[range(len(path)), path].sum())
    return scores


def priced(lm, text, pricing):
    state, total = lm.start(), 0.0
    for word in text.split():
        (score,), (state,) = lm.score([state], [word])
        if word not in lm:
            score += pricing.unknown * (max(len(word) / pricing.span, 1) if pricing.span else 1)
        elif pricing.known is not None and word not in pricing.known:
            score += pricing.unknown
        total += score
    return total + lm.finish([state])[0]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("paths", "join"), [("sum", np.logaddexp), ("best", max)])
@pytest.mark.parametrize("pricing", [Pricing(-1.0), Pricing(-3.0, 2, known=["a", "ab"])])
def test_the_search_equals_brute_force(lm, pricing, paths, join, seed):
    emissions = logprobs(seed, 5)
    expected = {t: s + 0.1 * priced(lm, t, pricing) for t, s in texts(emissions, join).items()}
    unpruned = {"beam_size": 10_000, "beam_threshold": math.inf, "label_threshold": math.inf}
    decoder = Decoder(LABELS, {lm.priced(pricing): 0.1}, word_bonus=0, token_bonus=0, paths=paths, **unpruned)
    found = {transcript.text: transcript.score for transcript in decoder.nbest(emissions, 1000)}
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_recombination_never_loses_the_best_path(seed):
    emissions = logprobs(seed, 40)
    decoder = Decoder(LABELS, paths="best")
    best, greedy = decoder.decode(emissions), decoder.greedy(emissions)
    assert (best.text, best.score) == (greedy.text, pytest.approx(greedy.score, abs=1e-3))


def test_the_better_of_the_two_prices_counts(lm):
    def score(model, text):
        decoder = Decoder(LABELS, {model: 1}, word_bonus=0, token_bonus=0)
        return decoder.decode(np.eye(4)[[LABELS.index(char) for char in text]]).score

    for text in ("ba", "a bab aba", "babababababa"):
        assert score(lm.priced(Pricing(-500, spelled=0)), text) == pytest.approx(score(lm, text), abs=1e-3)
    assert score(lm.priced(Pricing(-500, spelled=-2)), "ba") == pytest.approx(score(lm, "ba") - 2, abs=1e-3)
    assert score(lm.priced(Pricing(-1, spelled=0)), "baba") == pytest.approx(-4 * math.log(10) - 1, abs=1e-3)


def test_the_floor_is_absolute_and_spares_the_best_label():
    frame = np.array([[0.05, 0.05, 0.5, 0.4]])
    for floor, kept in ((-1.0, ["a", "b"]), (-0.8, ["a"]), (0, ["a"])):
        found = Decoder(LABELS, label_floor=floor).nbest(frame)
        assert [transcript.text for transcript in found] == kept
        assert found[0].score == pytest.approx(math.log(0.5), abs=1e-4)


def test_the_options_survive_replace_pickle_and_save(lm, tmp_path):
    labels, emissions = [*LABELS, "<laugh>"], np.eye(5)[[2, 1, 4]]
    options = {"literal": ["<laugh>"], "paths": "best", "label_floor": -3}
    decoder = Decoder(
        labels, {lm.priced(Pricing(-7.0, known=["b"])): 1}, word_bonus=0, token_bonus=0, **options
    )
    decoder.save(tmp_path / "saved")
    expected = decoder.decode(emissions)
    assert (expected.text, expected.score) == ("a <laugh>", pytest.approx(-5.2 * math.log(10) - 14, abs=1e-3))
    copies = (
        decoder.replace(boundary=" "),
        pickle.loads(pickle.dumps(decoder)),
        Decoder.load(tmp_path / "saved"),
    )
    for copy in copies:
        assert (copy.decode(emissions), copy.paths, copy.label_floor) == (expected, "best", -3)
    assert decoder.replace(literal=()).decode(emissions).text == "a"
    assert lm.pricing is None


def test_options_that_are_not_used_are_not_saved(tmp_path):
    Decoder(LABELS).save(tmp_path)
    saved = json.loads((tmp_path / "decoder.json").read_text())["options"]
    assert saved.keys().isdisjoint({"literal", "paths", "label_floor"})


@pytest.mark.parametrize("mistake", [{"paths": "max"}, {"label_floor": 5}, {"literal": "<laugh>"}])
def test_mistakes_are_named(mistake):
    with pytest.raises(InputError, match=f"{min(mistake)} is "):
        Decoder(LABELS, **mistake)
