"""The search's guarantees, as seeded properties."""

import itertools
import math
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lmdecode import Decoder, NgramLM
from lmdecode.decoding.alignment import greedy_path
from lmdecode.decoding.engine import HORIZON
from lmdecode.lm import Pricing
from tests.decoding.oracles import enumerate_texts, lm_score, prefix_search, spelling_model
from tests.decoding.toys import EXACT, LABELS, Extending, Wrapped, noise, spelled

seeds = st.integers(0, 2**32)
bonuses = st.floats(-2, 2)
some = settings(max_examples=30)

SUBWORDS = {
    "prefix": (["", "▁a", "b", "▁", "ab", "a"], lambda label: label.replace("▁", " ")),
    "wordpiece": (["", "a", "##b", "ab", "##a"], lambda label: label[2:] if "#" in label else " " + label),
    "suffix": (["", "a</w>", "b", "ab</w>", "a"], lambda label: label.replace("</w>", " ")),
    "continuation": (["", "a@@", "b", "ab", "a"], lambda label: label[:-2] if "@" in label else label + " "),
    "specials": (["<pad>", "<unk>", "|", "a", "b"], lambda label: {"<unk>": "", "|": " "}.get(label, label)),
    "two spaces": (["", " ", "<space>", "a", "b"], lambda label: label.replace("<space>", " ")),
    "no spaces": (["", "a", "b", "c"], str),
}


def word_oracle(path):
    lm = NgramLM(path)
    spelling = spelling_model([word for word in lm.words if not word.startswith("<")])
    return lambda text, **options: lm_score(lm, text, spelling, **options)


def occurrences(phrase, text):
    return sum(f" {text} ".startswith(f" {phrase} ", at) for at in range(len(text)))


def assert_ranking(decoder, emissions, expected, **options):
    found = decoder.nbest(emissions, 8, **options)
    assert [t.score for t in found] == pytest.approx(sorted(expected.values(), reverse=True)[:8], abs=2e-4)
    assert [t.score for t in found] == pytest.approx([expected[t.text] for t in found], abs=2e-4)
    assert decoder.decode(emissions, **options) == found[0]
    for transcript in found:
        assert decoder.align(emissions, transcript.text, **options).score == pytest.approx(
            transcript.score, abs=2e-4
        )


@some
@given(seeds, st.integers(0, 5), st.floats(0, 2), st.floats(0, 2), bonuses, bonuses, bonuses)
def test_without_pruning_the_result_is_brute_force(
    words, chars, seed, length, w, c, word_bonus, token_bonus, hot
):
    emissions, by_words, by_chars = noise(seed, length), word_oracle(words), NgramLM(chars)
    hotwords = {"a b": 1.5, "ca": hot, "b": 0.25}
    expected = {
        text: acoustic
        + w * by_words(text)
        + c * lm_score(by_chars, text)
        + word_bonus * len(text.split())
        + token_bonus * len(text)
        + sum(weight * occurrences(phrase, text) for phrase, weight in hotwords.items())
        for text, acoustic in enumerate_texts(
            emissions, lambda path: "".join(LABELS[i] for i in path)
        ).items()
    }
    decoder = Decoder(LABELS, {words: w, chars: c}, word_bonus=word_bonus, token_bonus=token_bonus, **EXACT)
    assert_ranking(decoder, emissions, expected, hotwords=hotwords)


@pytest.mark.parametrize("kind", SUBWORDS)
@pytest.mark.parametrize("delayed", [False, True])
@settings(max_examples=8)
@given(seed=seeds, word_bonus=bonuses)
def test_every_kind_of_alphabet_sums_over_its_spellings(words, chars, kind, delayed, seed, word_bonus):
    labels, write = SUBWORDS[kind]
    emissions, by_words, by_chars = noise(seed, 4, len(labels)), word_oracle(words), NgramLM(chars)
    texts = enumerate_texts(emissions, lambda path: "".join(write(labels[i]) for i in path))
    expected = {
        text: acoustic
        + 0.5 * by_words(text)
        + 0.3 * lm_score(by_chars, text)
        + word_bonus * len(text.split())
        for text, acoustic in texts.items()
    }
    lms = {words: 0.5, (Wrapped(by_chars) if delayed else chars): 0.3}
    assert_ranking(Decoder(labels, lms, word_bonus=word_bonus, token_bonus=0, **EXACT), emissions, expected)


@settings(max_examples=15)
@given(seeds, st.sampled_from(["", "ab a"]))
def test_the_python_search_agrees_on_longer_inputs(words, seed, context):
    emissions, by_words = noise(seed, 9), word_oracle(words)
    emissions[emissions < np.sort(emissions, 1)[:, -2:-1]] = -np.inf
    emissions -= np.logaddexp.reduce(emissions, 1, keepdims=True)
    plain = NgramLM(words)
    expected = {
        text: acoustic + 0.7 * by_words(text, context=context) + 0.2 * lm_score(plain, text, context=context)
        for text, acoustic in prefix_search(emissions, LABELS).items()
    }
    decoder = Decoder(LABELS, {words: 0.7, Wrapped(plain): 0.2}, word_bonus=0, token_bonus=0, **EXACT)
    assert_ranking(decoder, emissions, expected, context=context)


@some
@given(seeds)
def test_recombination_keeps_the_best_texts(words, seed):
    emissions = noise(seed, 7, scale=3)
    exact = Decoder(LABELS, words, **EXACT)
    found = exact.replace(beam_threshold=60.0).nbest(emissions, 5)
    assert found[0].text == exact.decode(emissions).text
    assert len({t.text for t in found}) == 5
    # A text that was merged into another borrows its later frames, so its acoustic score is an estimate.
    aligned = [exact.align(emissions, transcript.text) for transcript in found]
    assert [t.scores["words.arpa"] for t in found] == pytest.approx([t.scores["words.arpa"] for t in aligned])
    assert np.median([abs(t.score - a.score) for t, a in zip(found, aligned, strict=True)]) < 0.7


@some
@given(seeds)
def test_weight_zero_is_no_lm(words, chars, seed):
    emissions = noise(seed, 60)
    silent = Decoder(LABELS, {words: 0, chars: 0, Wrapped(NgramLM(words)): 0}, beam_size=4).decode(emissions)
    plain = Decoder(LABELS, beam_size=4).decode(emissions)
    assert (silent.text, silent.score, silent.tokens) == (plain.text, plain.score, plain.tokens)


@pytest.mark.parametrize(
    "names",
    [("word4.arpa.gz", "word4.probing.bin", "word4.trie-a22.bin"), ("char8.arpa.gz", "char8.trie.bin")],
)
def test_arpa_and_binaries_agree(data, names):
    labels = ["", *" 'abcdefghijklmnopqrstuvwxyz"]
    batch = [noise(seed, 50, len(labels), 4) for seed in range(20)]
    first, *others = (Decoder(labels, data / "kenlm" / name).decode_batch(batch) for name in names)
    for other in others:
        assert [t.text for t in other] == [t.text for t in first]
        assert [t.score for t in other] == pytest.approx([t.score for t in first], abs=1e-3)


def mixes(words, chars):
    table = Extending({"a": -0.1, "a b": -3.0})
    return [None, words, [words, chars], Wrapped(NgramLM(chars)), [words, table]]


@some
@given(seeds, st.lists(st.integers(0, 120), max_size=6), st.integers(0, 4), st.booleans(), st.booleans())
def test_any_chunking_equals_offline(words, chars, seed, cuts, mix, subwords, confidence):
    labels = SUBWORDS["prefix"][0] if subwords else LABELS
    decoder = Decoder(labels, mixes(words, chars)[mix], beam_size=6)
    emissions = noise(seed, 120, len(labels), 4)
    options = {"hotwords": ["ab a"], "context": "b", "confidence": confidence}
    stream, finals = decoder.stream(**options), []
    for start, end in itertools.pairwise([0, *sorted(cuts), 120]):
        finals += stream.push(emissions[start:end])[0]
    result = stream.finish()
    assert result == decoder.decode(emissions, **options)
    assert [(w.text, w.start, w.end) for w in finals] == [
        (w.text, w.start, w.end) for w in result.words[: len(finals)]
    ]


@settings(max_examples=15)
@given(seeds, st.lists(st.integers(0, 70), max_size=7), st.integers(0, 4), st.integers(1, 5))
def test_a_batch_equals_one_by_one_on_any_number_of_threads(words, chars, seed, lengths, mix, threads):
    decoder = Decoder(LABELS, mixes(words, chars)[mix], beam_size=5)
    batch = [noise(seed + i, length) for i, length in enumerate(lengths)]
    assert decoder.decode_batch(batch, threads=threads) == [decoder.decode(item) for item in batch]


@some
@given(seeds, st.sampled_from([5, 13, 70]))
def test_logits_logprobs_and_probabilities_agree(words, seed, width):
    labels = [*LABELS, *(f"a{'b' * n}" for n in range(1, width - 4))]
    decoder, logprobs = Decoder(labels, words), noise(seed, 30, width, 3)
    expected = decoder.decode(logprobs)
    for form in (logprobs + np.arange(30)[:, None], np.exp(logprobs), logprobs.astype(np.float64) + 50):
        found = decoder.decode(form)
        assert (found.text, found.score) == (expected.text, pytest.approx(expected.score, abs=0.01))


def test_the_portable_softmax_agrees_with_the_vectorised_one():
    script = """
from lmdecode import Decoder
from tests.decoding.toys import noise
for width in (8, 11, 64, 77):
    for kind in ("float16", "float32"):
        decoder = Decoder(["", *map(chr, range(0x4E00, 0x4DFF + width))])
        result = decoder.decode(noise(1, 20, width, 6).astype(kind))
        print(ascii(result.text), round(result.score, 2))
"""
    outputs = [
        subprocess.run(
            [sys.executable, "-c", script], env=os.environ | extra, capture_output=True, check=True
        ).stdout
        for extra in ({}, {"LMDECODE_PORTABLE": "1"})
    ]
    assert outputs[0] == outputs[1] and outputs[0].count(b"\n") == 8


@some
@given(seeds, st.floats(0.1, 200), st.integers(1, 8))
def test_an_unfinished_hotword_leaves_no_bonus(words, seed, weight, beam_size):
    emissions = noise(seed, 25)
    emissions[:, LABELS.index("c")] = -np.inf
    result = Decoder(LABELS, {words: 0.5}, beam_size=beam_size, word_bonus=0, token_bonus=0).decode(
        emissions, hotwords={"ab ac": weight}
    )
    assert result.score == pytest.approx(
        result.scores["acoustic"] + 0.5 * result.scores["words.arpa"], abs=1e-3
    )


LETTERS = ["", *" -abcdefghijklmnopqrstuvwxyz"]
letters = st.text("abcdefghijklmnopqrstuvwxyz", min_size=1, max_size=40)
contexts = st.builds("{} {}{}".format, letters, letters, st.sampled_from(["", "-"]))


@pytest.fixture(scope="module")
def readers(words, chars):
    english = Decoder(LETTERS, "english", sentence_boundaries=False)
    priced = english.lms["english.arpa.xz"].priced(Pricing(unknown=-10, spelled=0))
    others = [priced, words, chars, "da", [words, Wrapped(NgramLM(chars))]]
    return [english, *(english.replace(lm=lm) for lm in others)]


@settings(max_examples=150)
@given(seeds, contexts, st.integers(0, 4), st.integers(1, 4), st.floats(0, 5), st.floats(0, 3))
def test_the_result_never_scores_below_the_greedy_text(readers, seed, context, lm, size, threshold, weight):
    """Under `paths="best"` the greedy text scores as the greedy path, so pruning loses none of its mass."""
    weights = dict.fromkeys(readers[lm].weights, weight)
    decoder = readers[lm].replace(weights=weights, beam_size=size, beam_threshold=threshold, paths="best")
    decoder = decoder.replace(fallback=seed % 2)
    emissions = noise(seed, 40, len(LETTERS), 4)
    tokens, acoustic = greedy_path(emissions, decoder.alphabet)
    ((greedy,),) = decoder.score_paths([[(tokens, acoustic)]], [context])
    for paths in ("best", "sum"):
        assert decoder.replace(paths=paths).decode(emissions, context=context).score > greedy.score - 1e-3


@settings(max_examples=100)
@given(
    contexts,
    st.sampled_from(["sident on the first of may", "a cab", "cab ab", "oberverwaltungsgericht"]),
    st.integers(0, 5),
)
def test_sure_text_is_never_dropped(readers, context, text, lm):
    emissions = np.exp(spelled(text, LETTERS))
    emissions[::2] *= 0.999
    emissions[::2, 0] = 0.001
    found = readers[lm].decode(emissions, context=context).text
    # A fixed price for unknown words, as other decoders have, pays for gluing two together.
    assert found == text or (lm == 1 and found.replace(" ", "") == text.replace(" ", ""))


def test_text_beyond_the_horizon_is_final():
    """Without recombination, only the horizon keeps rivals from living for ever."""
    decoder = Decoder(LABELS, beam_size=8, beam_threshold=math.inf)
    emissions, stream, finals = noise(0, 20_000, scale=3), decoder.stream(), []
    for start in range(0, len(emissions), 250):
        final, tentative = stream.push(emissions[start : start + 250])
        finals += final
        assert all(word.end > start - 2 * HORIZON for word in tentative)
    result = stream.finish()
    assert result == decoder.decode(emissions)
    assert finals == result.words[: len(finals)] and len(finals) > 0.9 * len(result.words)
