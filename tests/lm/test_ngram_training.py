import gzip
import logging
import math
import subprocess
import sys
from collections import Counter

import kenlm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lmdecode import InputError, NgramLM
from lmdecode.lm.corpus import read_text
from lmdecode.lm.ngram.editing import convert_ngram
from lmdecode.lm.ngram.training import SMOOTHINGS, train_ngram
from lmdecode.lm.perplexity import evaluate, score_lines
from tests.lm.ngram_helpers import distribution, made_up_lines, parse_arpa, write_lines

pytestmark = pytest.mark.filterwarnings("ignore:the counts leave")

FOUR_LINES = ["the cat sat", "the dog sat", "a cat ran", "the cat ran away"]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def train(tmp_path):
    def run(lines, name="lm.arpa", **options):
        return NgramLM(train_ngram(write_lines(tmp_path / "text.txt", lines), tmp_path / name, **options))

    return run


@pytest.mark.parametrize(
    ("reference", "text", "options"),
    [
        ("word4", "corpus.txt", {"order": 4}),
        ("word4-pruned", "corpus.txt", {"order": 4, "prune": [0, 0, 1]}),
        ("char8", "corpus-chars.txt", {"order": 8, "unit": "char"}),
        ("char8", "corpus-chars.txt", {"order": 8}),
    ],
)
def test_kneser_ney_equals_lmplz(data, tmp_path, reference, text, options):
    ours = parse_arpa(train_ngram(data / "kenlm" / text, tmp_path / "lm.arpa", **options))
    theirs = parse_arpa(data / "kenlm" / f"{reference}.arpa.gz")
    assert ours.keys() == theirs.keys()
    assert max(abs(a - b) for ngram in ours for a, b in zip(ours[ngram], theirs[ngram], strict=True)) < 1e-5


def test_penn_treebank_5_gram(data, tmp_path):
    lm = train_ngram(data / "text/ptb-train.txt.xz", tmp_path / "ptb.bin", order=5)
    result = evaluate(lm, read_text(data / "text/ptb-test.txt.xz"))
    assert (round(result.perplexity, 2), result.tokens, result.oov_rate) == (141.19, 82_430, 0)


@settings(max_examples=150)
@given(
    lines=st.lists(st.lists(st.sampled_from(["aa", "bb", "cc", "dd", "<unk>"]), min_size=1), min_size=1),
    smoothing=st.sampled_from(SMOOTHINGS),
    order=st.integers(1, 5),
    prune=st.lists(st.integers(0, 2), max_size=5).map(sorted),
    size=st.none() | st.integers(1, 3),
    name=st.sampled_from(["lm.arpa", "lm.bin"]),
)
def test_every_model_sums_to_one(tmp_path, lines, smoothing, order, prune, size, name):
    text = write_lines(tmp_path / "text.txt", map(" ".join, lines))
    dev = write_lines(tmp_path / "dev.txt", ["aa bb ee", "cc aa"]) if smoothing == "interpolation" else None
    options = {"order": order, "smoothing": smoothing, "prune": prune[:order], "vocabulary_size": size}
    lm = NgramLM(train_ngram(text, tmp_path / name, dev=dev, **options), unit="word")
    for words in [*lines[:3], ["dd", "ee", "aa", "aa"]]:
        for end in range(len(words) + 1):
            assert sum(distribution(lm, " ".join(words[:end])).values()) == pytest.approx(1, abs=1e-5)


def trigram_counts(lines):
    counts = Counter()
    for line in lines:
        words = ("<s>", *line.split(), "</s>")
        counts.update(words[start:end] for end in range(2, len(words) + 1) for start in range(end)[-3:])
    return counts


@pytest.mark.parametrize("context", ["", "w0", "w0 w1", "w1 w0", "w3 nothing"])
def test_the_classic_estimators_follow_their_textbook_formulas(train, context):
    lines = made_up_lines(200, words=12)
    counts, size = trigram_counts(lines), 12 + 2
    history = ("<s>", *context.split())[-2:]

    def after(history):
        return Counter({ngram[-1]: count for ngram, count in counts.items() if ngram[:-1] == history})

    def witten_bell(word, history):
        shorter, seen = witten_bell(word, history[1:]) if history else 1 / size, after(history)
        return (seen[word] + len(seen) * shorter) / (seen.total() + len(seen)) if seen else shorter

    seen = after(history)
    formulas = {
        "uniform": lambda word: 1 / size,
        "additive": lambda word: (seen[word] + 0.3) / (seen.total() + 0.3 * size),
        "witten-bell": lambda word: witten_bell(word, history),
    }
    if seen:
        formulas["maximum-likelihood"] = lambda word: seen[word] / seen.total()
    for smoothing, formula in formulas.items():
        lm = train(lines, order=3, smoothing=smoothing, alpha=0.3 if smoothing == "additive" else None)
        found = distribution(lm, context)
        assert found.pop("<s>") == 0
        assert found == pytest.approx({word: formula(word) for word in found}, rel=1e-5), smoothing


def test_an_unseen_event_has_infinite_perplexity_under_maximum_likelihood(train):
    lm = train(FOUR_LINES, "lm.bin", order=2, smoothing="maximum-likelihood")
    assert score_lines(lm, ["the cat sat"]) == pytest.approx([math.log(3 / 4 * 2 / 3 * 1 / 3)])
    assert evaluate(lm, ["the cat sat", "cat the"]).perplexity == math.inf


def test_interpolation_finds_the_weights_that_fit_held_out_text_best(train, tmp_path, caplog):
    lines, held_out = made_up_lines(900, words=40), made_up_lines(60, seed=1, words=42)
    with caplog.at_level(logging.INFO):
        lm = train(lines, order=3, smoothing="interpolation", dev=write_lines(tmp_path / "dev.txt", held_out))
    fitted = [float(weight) for weight in caplog.text.split("unigrams up: ")[1].split()[:3]]
    counts, totals = trigram_counts(lines), Counter()
    for ngram, count in counts.items():
        totals[ngram[:-1]] += count

    def likelihood(weights):
        total = 0
        for words in (("<s>", *line.split(), "</s>") for line in held_out):
            for end in range(2, len(words) + 1):
                probability = 1 / (len(lm.vocabulary) - 1)
                for n, weight in enumerate(weights[:end], 1):
                    if seen := totals[words[end - n : end - 1]]:
                        probability += weight * (counts[words[end - n : end]] / seen - probability)
                total += math.log(probability)
        return total

    assert sum(score_lines(lm, held_out)) == pytest.approx(likelihood(fitted), rel=1e-4)
    for level in range(3):
        for step in (-0.02, 0.02):
            moved = [min(max(weight + step * (at == level), 0), 1) for at, weight in enumerate(fitted)]
            assert likelihood(moved) < likelihood(fitted) + 1e-2


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("options", [{}, {"prune": [1]}, {"smoothing": "additive"}, {"vocabulary_size": 50}])
def test_kenlm_loads_both_formats_and_agrees(train, order, options):
    lines, queries = made_up_lines(400), made_up_lines(40, seed=1, words=320)
    expected = score_lines(train(lines, order=order, **options), queries)
    for name in ("lm.arpa", "lm.bin"):
        lm = train(lines, name, order=order, **options)
        oracle = kenlm.Model(str(lm.path))
        assert lm.order == order
        assert score_lines(lm, queries) == pytest.approx(expected, abs=1e-4)
        assert [oracle.score(line) * math.log(10) for line in queries] == pytest.approx(expected, abs=1e-3)


def test_a_trained_binary_holds_what_a_converted_one_does(train, tmp_path):
    """The buckets may be filled in another order, but the flags that end a look-up early must agree."""
    lines = made_up_lines(2000)
    trained = train(lines, "lm.bin", prune=[0, 0, 1])
    converted = NgramLM(convert_ngram(train(lines, prune=[0, 0, 1]).path, tmp_path / "converted.bin"))
    assert trained.path.stat().st_size == converted.path.stat().st_size
    for line in lines[:200]:
        kept_words = trained.order * 4
        assert trained.start(line)[:kept_words] == converted.start(line)[:kept_words]
    assert score_lines(trained, lines) == pytest.approx(score_lines(converted, lines), abs=1e-4)


def test_the_library_behind_torchaudio_loads_our_binary(train):
    from flashlight.lib.text.decoder.kenlm import KenLM
    from flashlight.lib.text.dictionary import Dictionary

    lm = train(FOUR_LINES, "lm.bin", order=3)
    words = Dictionary(lm.vocabulary)
    theirs = KenLM(str(lm.path), words)
    _, score = theirs.score(theirs.start(False), words.get_index("the"))
    assert 10**score == pytest.approx(distribution(lm, "")["the"])


@pytest.mark.parametrize(("name", "options"), [("lm.bin", {}), ("lm.arpa", {"unit": "char", "order": 9})])
def test_little_memory_spills_and_gives_the_same_bytes(train, caplog, name, options):
    lines = made_up_lines(12_000, words=5000)
    with caplog.at_level(logging.DEBUG):
        roomy = train(lines, name, **options).path.read_bytes()
        assert "spilled" not in caplog.text
        tight = train(lines, name, memory="1M", **options)
        assert "spilled" in caplog.text
    assert tight.path.read_bytes() == roomy
    assert names_in(tight.path.parent) == [name, "text.txt"]


@pytest.mark.parametrize("unit", ["word", "char"])
def test_four_short_lines_give_a_model_and_a_notice(tmp_path, unit):
    text = write_lines(tmp_path / "text.txt", FOUR_LINES)
    with pytest.warns(UserWarning, match="fallback discounts"):
        lm = NgramLM(train_ngram(text, tmp_path / "lm.bin", unit=unit))
    assert lm.unit == unit
    seen, unseen = score_lines(lm, ["the cat sat", "sat cat the"])
    assert seen > unseen > -math.inf


@pytest.mark.parametrize("order", [20, 32])
def test_a_long_character_model_uses_its_whole_context(train, order):
    filler = "abcdefghijklmnopqrstuvwxyz012345"[: order - 2]
    lm = train([f"é{filler}!", f"猫{filler}?"] * 5, "lm.bin", unit="char", order=order)
    assert lm.order == order
    assert distribution(lm, f"é{filler}")["!"] > 0.8 > 0.2 > distribution(lm, f"猫{filler}")["!"]


def test_a_vocabulary_limit_equals_writing_the_rare_words_as_unk(train):
    limited = parse_arpa(train(FOUR_LINES, vocabulary_size=2).path)
    rewritten = [" ".join(w if w in ("the", "cat") else "<unk>" for w in line.split()) for line in FOUR_LINES]
    assert limited == parse_arpa(train(rewritten).path)
    assert ("the", "cat", "<unk>") in limited


def test_a_given_vocabulary_adds_unseen_words_and_drops_others(train, tmp_path):
    lm = train(
        FOUR_LINES, vocabulary=write_lines(tmp_path / "words.txt", ["the\tDH AH", "cat 12", "", "bird"])
    )
    assert set(lm.vocabulary) == {"<unk>", "<s>", "</s>", "the", "cat", "bird"}
    assert 0 < distribution(lm, "the")["bird"] < distribution(lm, "the")["<unk>"]


def test_a_subword_model_carries_its_tokenizer(train, tmp_path):
    lines = [*FOUR_LINES * 3, "the cats scatter"]
    lm = train(lines, "lm.bin", unit="subword", vocabulary_size=30)
    assert lm.unit == "token"
    assert lm.tokenize("the  cat") == ["▁the", "▁cat"]
    assert lm.detokenize(lm.tokenize("a dog scats")) == "a dog scats"
    assert evaluate(lm, ["a dog scats"]).oov_rate == 0
    again = train(lines, "again.bin", unit="subword", tokenizer=lm.files[1])
    assert again.path.read_bytes() == lm.path.read_bytes()
    assert train(lines, "lm.bin").unit == "word"


def test_text_as_people_save_it_gives_the_clean_model(train, tmp_path):
    clean = train(FOUR_LINES).path.read_bytes()
    variants = {
        "windows.txt": "\ufeff" + "\r\n".join(FOUR_LINES),
        "mac.txt": "\r".join(FOUR_LINES),
        "spaced.txt": "\n \n\n".join(" " + line.replace(" ", "\t\u00a0 ") for line in FOUR_LINES),
        "marked.txt": "\n".join(f"<s> {line} </s>" for line in FOUR_LINES),
        "lines.tsv": "path\ttext\n" + "".join(f"{n}.wav\t{line}\n" for n, line in enumerate(FOUR_LINES)),
        "lines.jsonl": "".join(f'{{"text": "{line}"}}\n' for line in FOUR_LINES),
        "packed.txt.gz": "\n".join(FOUR_LINES),
    }
    for name, content in variants.items():
        (tmp_path / name).write_bytes((gzip.compress if name.endswith(".gz") else bytes)(content.encode()))
        assert train_ngram(tmp_path / name, tmp_path / "other.arpa").read_bytes() == clean, name
    halves = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for path, lines in zip(halves, (FOUR_LINES[:2], FOUR_LINES[2:]), strict=True):
        path.write_text("\n".join(lines))
    assert train_ngram(halves, tmp_path / "other.arpa").read_bytes() == clean


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n \n", "has no text"),
        ("café\n".encode("latin-1"), "not UTF-8"),
        ("the cat\n".encode("utf-16-le"), "not UTF-8"),
        (b"a" * 10_001, "over 10000 bytes long.*--unit char"),
        (b"short\n" + b"ab " * 3_333_334, "line of over 10,000,000"),
    ],
    ids=lambda _: "",
)
def test_bad_text_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "bad.txt").write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.txt: .*{cause}"):
        train_ngram(tmp_path / "bad.txt", tmp_path / "lm.bin")
    assert names_in(tmp_path) == ["bad.txt"]


@pytest.mark.parametrize("stage", ["reading", "counting", "smoothing", "writing 3"])
def test_ctrl_c_leaves_the_previous_model_whole(train, tmp_path, stage):
    def interrupt(now):
        if now.startswith(stage):
            raise KeyboardInterrupt

    before = train(FOUR_LINES, "lm.bin").path.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        train(made_up_lines(100), "lm.bin", on_progress=interrupt)
    assert (tmp_path / "lm.bin").read_bytes() == before
    assert names_in(tmp_path) == ["lm.bin", "text.txt"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("memory", ["1M", "1G"])
def test_a_full_disk_leaves_the_previous_model_whole(train, tmp_path, memory):
    before = train(FOUR_LINES, "lm.bin").path.read_bytes()
    write_lines(tmp_path / "text.txt", made_up_lines(3000))
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000));"
        "from lmdecode.cli.app import main; main()"
    )
    arguments = ["lm", "train", tmp_path / "text.txt", "-o", tmp_path / "lm.bin", "--memory", memory]
    done = subprocess.run([sys.executable, "-B", "-c", script, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "lm.bin: cannot be written" in done.stderr
    assert (tmp_path / "lm.bin").read_bytes() == before
    assert names_in(tmp_path) == ["lm.bin", "text.txt"]
