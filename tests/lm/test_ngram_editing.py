import math

import kenlm
import pytest

from lmdecode import InputError, NgramLM
from lmdecode.lm.corpus import read_text
from lmdecode.lm.ngram.editing import convert_ngram, mix_ngrams, prune_ngram
from lmdecode.lm.ngram.training import train_ngram
from lmdecode.lm.perplexity import evaluate, fit_weights, score_lines
from tests.lm.ngram_helpers import arpa_text, distribution, made_up_lines, parse_arpa, write_lines

pytestmark = pytest.mark.filterwarnings("ignore:the counts leave")

GENERAL = made_up_lines(3000)
DOMAIN = [" ".join(reversed(line.replace("w1", "x1").split())) for line in made_up_lines(600, seed=1)]
HELD_OUT = made_up_lines(300, seed=2)


@pytest.fixture
def train(tmp_path):
    def run(lines, name, **options):
        return train_ngram(write_lines(tmp_path / "text.txt", lines), tmp_path / name, **options)

    return run


def assert_sums_to_one(path, lines):
    lm = NgramLM(path)
    for line in lines:
        for end in range(0, len(line), 3):
            assert sum(distribution(lm, line[:end]).values()) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("name", ["word4", "word4-pruned"])
def test_converting_gives_the_bytes_that_build_binary_does(data, tmp_path, name):
    ours = convert_ngram(data / f"kenlm/{name}.arpa.gz", tmp_path / "lm.bin")
    theirs = data / f"kenlm/{name}.probing.bin"
    # The one difference is the sign of the zero that is <unk>'s back-off.
    assert sum(a != b for a, b in zip(ours.read_bytes(), theirs.read_bytes(), strict=True)) <= 1


@pytest.mark.parametrize("name", ["lm.arpa", "lm.ARPA.gz", "lm.arpa.xz", "lm.lm.bz2"])
def test_converting_to_arpa_keeps_every_entry(train, tmp_path, name):
    source = train(GENERAL[:100], "source.arpa")
    before, after = parse_arpa(source), parse_arpa(convert_ngram(source, tmp_path / name, decimals=2))
    assert before.keys() == after.keys()
    assert all(after[ngram] == pytest.approx(before[ngram], abs=0.0051) for ngram in before)
    assert all(round(value, 2) == value for values in after.values() for value in values)


def test_a_mixture_lists_exact_probabilities_and_sums_to_one(train, tmp_path):
    models = [train(GENERAL[:500], "a.arpa", order=3), train(DOMAIN, "b.arpa.gz", order=2)]
    assert mix_ngrams(models, tmp_path / "mixed.arpa", weights=[3, 1]) == [0.75, 0.25]
    mixed, (first, second) = parse_arpa(tmp_path / "mixed.arpa"), map(NgramLM, models)
    assert mixed.keys() == parse_arpa(models[0]).keys() | parse_arpa(models[1]).keys()

    def probability(lm, ngram):
        state = lm.native.empty_state
        for word in ngram:
            (logprob,), (state,) = lm.score([state], [word])
        return math.exp(logprob) * (ngram[-1] in lm)

    for ngram, (logprob, _) in mixed.items():
        expected = 0.75 * probability(first, ngram) + 0.25 * probability(second, ngram)
        assert 10**logprob == pytest.approx(expected, rel=1e-5)
    assert_sums_to_one(tmp_path / "mixed.arpa", GENERAL[:5] + DOMAIN[:5])


def test_by_history_the_last_words_choose_the_model(cli, train, tmp_path):
    texts = {"en.arpa": ["your kind letter"] * 9 + ["votre"], "fr.arpa": ["votre lettre"] * 9 + ["your kind"]}
    english, french = (train(lines, name, unit="char", order=8) for name, lines in texts.items())

    def preferences(*options):
        assert (
            cli("lm", "mix", f"{english}=1", f"{french}=3", "-o", tmp_path / "m.arpa", *options).status == 0
        )
        lm = NgramLM(tmp_path / "m.arpa")
        lines = ["your kind letter", "your kind lettre", "votre lettre", "votre letter"]
        scores = list(score_lines(lm, lines))
        return scores[0] - scores[1], scores[2] - scores[3]

    plain, by_history = preferences(), preferences("--by-history")
    assert plain[0] < 0 < by_history[0]
    assert by_history[1] > plain[1] > 0


def test_a_mixture_by_history_sums_to_one(train, tmp_path):
    models = [train(GENERAL[:500], "a.arpa", order=3), train(DOMAIN, "b.arpa", order=2)]
    mix_ngrams(models, tmp_path / "mixed.arpa", weights=[3, 1], by_history=True)
    assert_sums_to_one(tmp_path / "mixed.arpa", GENERAL[:5] + DOMAIN[:5])


@pytest.mark.parametrize("unit", ["word", "char", "subword"])
def test_fitted_weights_follow_the_dev_text(train, tmp_path, unit):
    options = {"unit": unit}
    if unit == "subword":
        train(GENERAL + DOMAIN, "both.arpa", unit=unit, vocabulary_size=60)
        options["tokenizer"] = tmp_path / "both.arpa.tokenizer.json"
    models = [train(GENERAL[:500], "a.arpa", **options), train(DOMAIN[:500], "b.arpa", **options)]
    lines = HELD_OUT[:25] + DOMAIN[500:]
    weights = mix_ngrams(models, tmp_path / "mixed.bin", dev=write_lines(tmp_path / "dev.txt", lines))
    assert weights == pytest.approx(fit_weights(models, lines), abs=1e-4)
    assert weights[1] > 0.6
    exact = evaluate(dict(zip(models, weights, strict=True)), lines).perplexity
    assert evaluate(tmp_path / "mixed.bin", lines).perplexity == pytest.approx(exact, rel=0.05)
    assert NgramLM(tmp_path / "mixed.bin").unit == NgramLM(models[0]).unit


def test_models_of_different_units_do_not_mix(train, tmp_path):
    models = [train(DOMAIN, "a.arpa"), train(DOMAIN, "b.arpa", unit="char")]
    with pytest.raises(InputError, match=r"b\.arpa \(char\) and .*a\.arpa \(word\)"):
        mix_ngrams(models, tmp_path / "mixed.bin", weights=[1, 1])


@pytest.mark.parametrize("unit", ["word", "char"])
def test_pruning_keeps_as_many_as_asked_and_a_proper_model(train, tmp_path, unit):
    source = train(GENERAL, "full.arpa", unit=unit)
    full = parse_arpa(source)
    for count in (310, 2000, len(full) - 1, len(full) + 5):
        kept = parse_arpa(prune_ngram(source, tmp_path / "pruned.arpa", ngrams=count))
        assert len(kept) == min(count, len(full))
        assert all(kept[ngram][0] == pytest.approx(full[ngram][0], abs=1e-6) for ngram in kept)
        assert all(ngram[1:] in kept and ngram[:-1] in kept for ngram in kept if len(ngram) > 1)
        assert_sums_to_one(tmp_path / "pruned.arpa", GENERAL[:3])
        assert kenlm.Model(str(tmp_path / "pruned.arpa")).order >= 2


def test_entropy_pruning_beats_count_pruning_of_the_same_size(data, tmp_path):
    lines = list(read_text(data / "text/ptb-train.txt.xz"))[:8000]
    text, held_out = (
        write_lines(tmp_path / "text.txt", lines),
        list(read_text(data / "text/ptb-valid.txt.xz")),
    )
    by_count = train_ngram(text, tmp_path / "count.arpa", order=3, prune=[0, 2, 2])
    full = train_ngram(text, tmp_path / "full.arpa", order=3)
    by_entropy = prune_ngram(full, tmp_path / "entropy.bin", ngrams=len(parse_arpa(by_count)))
    perplexities = [evaluate(lm, held_out).perplexity for lm in (full, by_entropy, by_count)]
    assert perplexities == sorted(perplexities)


def test_pruning_drops_first_what_backing_off_gives_anyway(tmp_path):
    quarter, log = math.log10(0.25), math.log10
    entries = {
        **{(word,): (quarter, 0) for word in ("<unk>", "</s>", "cat")},
        ("<s>",): (-99, 0),
        ("dog",): (quarter, log(0.1 / 0.75)),
        ("cat", "dog"): (quarter, 0),
        ("dog", "cat"): (log(0.9), 0),
    }
    repeated = arpa_text(entries).replace("\n\n\\end", "\n-3\tdog cat\n\n\\end").replace("2=2", "2=3")
    (tmp_path / "lm.arpa").write_text(repeated)
    kept = parse_arpa(prune_ngram(tmp_path / "lm.arpa", tmp_path / "pruned.arpa", ngrams=6))
    assert kept.keys() == entries.keys() - {("cat", "dog")}
    assert all(kept[ngram] == pytest.approx(entries[ngram], abs=1e-6) for ngram in kept)


@pytest.mark.parametrize(("name", "size"), [("lm.bin", 100_000), ("lm.arpa", 50_000), ("lm.arpa.gz", 20_000)])
def test_pruning_to_a_file_size_comes_just_under_it(train, tmp_path, name, size):
    pruned = prune_ngram(train(GENERAL, "full.arpa"), tmp_path / name, size=f"{size // 1000} kB")
    assert 0.98 * size <= pruned.stat().st_size <= size


def test_a_model_that_fits_already_is_kept_whole(train, tmp_path):
    source = train(DOMAIN, "full.arpa")
    pruned = prune_ngram(source, tmp_path / "lm.bin", size="1G")
    assert score_lines(pruned, HELD_OUT) == score_lines(source, HELD_OUT)


@pytest.mark.parametrize("limit", [{"size": "1k"}, {"ngrams": 10}])
def test_a_size_below_the_vocabulary_is_refused(train, tmp_path, limit):
    with pytest.raises(InputError, match="--vocabulary-size"):
        prune_ngram(train(DOMAIN, "full.arpa"), tmp_path / "lm.bin", **limit)
