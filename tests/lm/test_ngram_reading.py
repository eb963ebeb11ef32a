import bz2
import gzip
import lzma
import math
import pickle
import random
import warnings

import kenlm
import numpy as np
import pytest

from lmdecode import InputError, NgramLM
from lmdecode.lm.corpus import read_text
from lmdecode.lm.loading import load_lm
from lmdecode.lm.perplexity import evaluate, score_lines
from lmdecode.pretrained import ENGLISH_NGRAM
from tests.lm.ngram_helpers import arpa_text, back_off, parse_arpa

LN10 = math.log(10)
WORD_MODELS = [
    "word4.arpa.gz",
    "word4-pruned.arpa.gz",
    "word4-pruned.probing.bin",
    "word4.probing.bin",
    "word4.probing-novocab.bin",
    "word4.trie.bin",
    "word4.trie-a22.bin",
    "word4.trie-q8.bin",
    "word4.trie-q8-a22.bin",
]
TOY = {
    ("<unk>",): (-2, 0),
    ("<s>",): (-99, -0.25),
    ("</s>",): (-1, 0),
    ("cat",): (-0.5, -0.5),
    ("sat",): (-0.75, 0),
    ("<s>", "cat"): (-0.125, 0),
    ("cat", "sat"): (-0.25, 0),
}
TOY_TEXT = arpa_text(TOY)
CAT_SAT = (-0.125 - 0.25 - 1) * LN10


def log10_scores(lm, words):
    state, scores = lm.start(), []
    for word in words:
        (logprob,), (state,) = lm.score([state], [word])
        scores.append(logprob / LN10)
    return [*scores, lm.finish([state])[0] / LN10]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="model.arpa"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def test_every_kenlm_file_gives_its_expected_perplexity(data):
    folder = data / "kenlm"
    rows = [line.split("\t") for line in (folder / "expected.tsv").read_text().splitlines()[1:]]
    assert {row[0] for row in rows} == {path.name for path in [*folder.glob("*.bin"), *folder.glob("*.gz")]}
    for model, text, expected in rows:
        lm = NgramLM(folder / model)
        assert lm.unit == ("char" if model.startswith("char") else "word")
        lines = read_text(folder / text, characters=lm.unit == "char")
        assert evaluate(lm, lines).perplexity == pytest.approx(float(expected), rel=1e-6), model


@pytest.mark.parametrize("name", WORD_MODELS)
def test_each_word_scores_as_in_kenlm(data, name, saved):
    path = data / "kenlm" / name
    lm = NgramLM(path)
    # The kenlm package decompresses only if zlib's headers were there when it was built.
    oracle = kenlm.Model(str(saved(gzip.decompress(path.read_bytes())) if path.suffix == ".gz" else path))
    lines = [*read_text(data / "kenlm/queries.txt"), *list(read_text(data / "kenlm/corpus.txt"))[::5]]
    for line in lines:
        expected = list(oracle.full_scores(line))
        assert log10_scores(lm, line.split()) == pytest.approx([score for score, _, _ in expected], abs=2e-6)
        assert [word not in lm for word in line.split()] == [oov for _, _, oov in expected[:-1]]


@pytest.mark.parametrize("name", ["char8.arpa.gz", "char8.trie.bin"])
def test_characters_back_off_as_the_arpa_file_says(data, name):
    entries, lm = parse_arpa(data / "kenlm/char8.arpa.gz"), NgramLM(data / "kenlm" / name)
    for line in list(read_text(data / "kenlm/queries.txt"))[:30]:
        tokens = ("<s>", *(unit if unit in lm else "<unk>" for unit in line), "</s>")
        tokens = tuple("<space>" if token == " " else token for token in tokens)
        expected = [back_off(entries, tokens[max(end - 8, 0) : end]) for end in range(2, len(tokens) + 1)]
        assert log10_scores(lm, line) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("order", [1, 2, 7, 20, 32])
def test_any_order_with_gaps_follows_the_back_off_rule(order, saved):
    draw = random.Random(order)
    text = tuple(draw.choices("abc", k=80))
    entries = {(word,): (-1, 0) for word in ("<unk>", "<s>", "</s>")}
    for n in range(1, order + 1):
        for start in range(len(text) - n + 1):
            # As after SRILM's pruning, an n-gram may lack its context or its shorter form.
            if n in (1, order) or draw.random() < 0.7:
                entries[text[start : start + n]] = (-draw.random(), -draw.random() * (n < order))
    lm = NgramLM(saved(arpa_text(entries)))
    assert lm.order == order
    query = ("<s>", *text[:60], *draw.choices("abc", k=10), *text[5:50], "</s>")
    expected = [back_off(entries, query[max(end - order, 0) : end]) for end in range(2, len(query) + 1)]
    assert log10_scores(lm, query[1:-1]) == pytest.approx(expected, abs=1e-4)


def test_an_order_past_the_limit_is_refused(saved):
    path = saved("\\data\\\n" + "".join(f"ngram {n}=1\n" for n in range(1, 34)))
    with pytest.raises(InputError, match=r"model\.arpa: line 34 .* highest order, 32"):
        NgramLM(path)


@pytest.mark.parametrize(
    "content",
    [
        TOY_TEXT.replace("\n", "\r\n"),
        "\ufeff" + TOY_TEXT,
        "Made by another toolkit\n\n" + TOY_TEXT,
        TOY_TEXT.replace("\t", "  "),
        TOY_TEXT.replace("\n", " \n\n"),
        TOY_TEXT.replace("ngram 1=5", "ngram  1=      5"),
        TOY_TEXT.replace("-0.125", "-1.25e-01"),
        TOY_TEXT.replace("<unk>", "<UNK>"),
        TOY_TEXT.rstrip(),
        gzip.compress(TOY_TEXT.encode(), mtime=0),
        lzma.compress(TOY_TEXT.encode()),
        bz2.compress(TOY_TEXT.encode()),
    ],
    ids=lambda _: "",
)
def test_arpa_files_as_tools_write_them(content, saved):
    with warnings.catch_warnings(action="error"):
        lm = NgramLM(saved(content, "lm.bin"))
    assert score_lines(lm, ["cat sat", "dog"]) == pytest.approx([CAT_SAT, (-0.25 - 2 - 1) * LN10])


@pytest.mark.parametrize("count", [1, 3, 10**18])
def test_a_wrong_header_count_loads_with_a_warning(count, saved):
    with pytest.warns(UserWarning, match=rf"model\.arpa: the header counts {count} 2-grams, but 2"):
        lm = NgramLM(saved(TOY_TEXT.replace("ngram 2=2", f"ngram 2={count}")))
    assert score_lines(lm, ["cat sat"]) == pytest.approx([CAT_SAT])


def test_a_model_without_an_end_of_sentence_loads_with_a_warning(saved):
    with pytest.warns(UserWarning, match="has no </s>"):
        lm = NgramLM(saved(arpa_text({ngram: TOY[ngram] for ngram in TOY if ngram != ("</s>",)})))
    assert log10_scores(lm, ["cat", "sat"]) == pytest.approx([-0.125, -0.25, -2])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "neither a KenLM binary nor an ARPA"),
        ("the cat sat\n", "lm train"),
        (TOY_TEXT.encode("utf-16"), "UTF-8"),
        (TOY_TEXT[:-20], "cut off"),
        (TOY_TEXT.replace("-0.75", "nan"), "line 10 .* should be a log-probability"),
        (TOY_TEXT.replace("cat sat", "cat dog"), "not among the 1-grams"),
        (TOY_TEXT.replace("\\2-grams:", "\\3-grams:"), "2-grams"),
        (TOY_TEXT.replace("sat", "s" * 2**21), "over 1 MB"),
        (gzip.compress(TOY_TEXT.encode())[:-20], "ended before"),
        (gzip.compress(TOY_TEXT.encode())[:-8] + bytes(8), "CRC"),
        (lzma.compress(TOY_TEXT.encode())[:40] + bytes(200), "Corrupt"),
        (gzip.compress(b"mmap lm http://kheafield.com/code"), "decompress it"),
        (b"mmap lm http://kheafield.com/code incomplete\n" + bytes(200), "did not finish"),
        (b"mmap lm http://kheafield.com/code format version 4\n" + bytes(200), "version 5"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    ],
    ids=lambda _: "",
)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(content, cause, saved):
    with pytest.raises(InputError, match=rf"^\S*model\.arpa: .*{cause}.*$"):
        NgramLM(saved(content))


@pytest.mark.parametrize("name", [name for name in WORD_MODELS if name.endswith(".bin")])
def test_a_cut_off_binary_is_refused_wherever_it_ends(data, name, saved):
    whole = (data / "kenlm" / name).read_bytes()
    for size in [8, 60, 107, 120, 150, *np.linspace(1000, len(whole) - 1, 12, dtype=int)]:
        with pytest.raises(InputError, match=r"^\S*cut\.bin: .*cut off.*$"):
            NgramLM(saved(whole[:size], "cut.bin"))


def test_damage_that_shows_only_in_use_names_the_file(data, saved):
    content = bytearray((data / "kenlm/word4.probing.bin").read_bytes())
    content[60_000:-30_000] = b"\x7f\xff" * ((len(content) - 90_000) // 2) + b"\xff" * (len(content) % 2)
    lm = NgramLM(saved(bytes(content), "bad.bin"))
    with pytest.raises(InputError, match=r"bad\.bin: .*damaged"):
        evaluate(lm, read_text(data / "kenlm/queries.txt"))


def test_a_binary_without_words_takes_them_from_the_user(data):
    path, listed = data / "kenlm/word4.probing-novocab.bin", NgramLM(data / "kenlm/word4.probing.bin")
    assert not hasattr(NgramLM(path), "vocabulary")
    assert NgramLM(path, vocabulary=data / "kenlm/corpus.txt").vocabulary == listed.vocabulary
    with pytest.raises(InputError, match="knows none of the words"):
        NgramLM(path, vocabulary=["THE", "CROWD"])


def test_pickling_keeps_the_options_and_not_the_model(data):
    lm = NgramLM(data / "kenlm/word4.trie.bin", unit="token")
    pickled = pickle.dumps(lm)
    assert len(pickled) < 1000
    assert pickle.loads(pickled).unit == "token"
    assert score_lines(pickle.loads(pickled), ["the crowd"]) == score_lines(lm, ["the crowd"])


def test_a_kenlm_model_is_taken_as_an_lm(saved):
    assert score_lines(load_lm(kenlm.Model(str(saved(TOY_TEXT)))), ["cat sat"]) == pytest.approx([CAT_SAT])


def test_the_bundled_english_model_is_small_and_knows_english():
    assert ENGLISH_NGRAM.stat().st_size <= 10_000_000
    right, wrong = score_lines(ENGLISH_NGRAM, ["they went to their house", "they went two there house"])
    assert right > wrong + 5


def test_states_are_values_that_forget_what_cannot_matter(saved):
    lm = NgramLM(saved(TOY_TEXT))
    assert lm.start("sat cat") == lm.start("cat") != lm.start("sat") == lm.start("dog")
    for foreign in (None, b"", b"\xff" * len(lm.start())):
        with pytest.raises(InputError, match="not a state"):
            lm.score([foreign], ["cat"])
