"""Scripts without spaces: the search finds the word breaks for a word LM or a lexicon."""

import itertools
import random

import numpy as np
import pytest

from lmdecode import Decoder, NgramLM
from tests.decoding.oracles import enumerate_texts, lm_score, spelling_model, splittings
from tests.decoding.toys import EXACT, Wrapped, frames, noise, spelled, train

KANA = ["", "あ", "い", "う"]
WORDS = ["あ", "い", "あい", "いあ", "あいう", "うあ"]
THAI = ["", " ", *sorted(set("ตากลมผ้านี้เย็นโตแดด"))]


@pytest.fixture(scope="module")
def lms(tmp_path_factory):
    folder, chooser = tmp_path_factory.mktemp("kana"), random.Random(0)
    lines = [chooser.choices(WORDS, k=chooser.randint(1, 4)) for _ in range(60)]
    by_words = train(folder, "words.arpa", map(" ".join, lines), order=3, unit="word")
    return NgramLM(by_words, "word"), NgramLM(
        train(folder, "chars.arpa", map("".join, lines), order=3, unit="char")
    )


@pytest.mark.parametrize("labels", [KANA, ["", " ", "あ", "い", "う"]])
@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_result_is_brute_force_over_texts_and_their_breaks(lms, labels, closed, seed):
    (words, chars), emissions, bonus = lms, noise(seed, 5, len(labels)), seed - 0.7
    spelling, expected, breaks = spelling_model(WORDS), {}, {}
    for text, acoustic in enumerate_texts(emissions, lambda path: "".join(labels[i] for i in path)).items():
        scores = {
            parts: 0.6 * lm_score(words, " ".join(parts), spelling) + bonus * len(parts)
            for parts in splittings(text)
            if not closed or set(parts) <= set(WORDS)
        }
        if scores:
            breaks[text] = max(scores, key=scores.get)
            expected[text] = acoustic + scores[breaks[text]] + 0.1 * len(text) + 0.8 * text.count("いう")
            if " " not in labels:
                expected[text] += 0.3 * lm_score(chars, text)
    weights = {words: 0.6, (Wrapped(chars) if seed == 2 else chars): 0.3 * (" " not in labels)}
    decoder = Decoder(
        labels, weights, word_bonus=bonus, token_bonus=0.1, lexicon=WORDS if closed else None, **EXACT
    )
    found = decoder.nbest(emissions, 8, hotwords={"いう": 0.8})
    assert [t.score for t in found] == pytest.approx(sorted(expected.values())[::-1][:8], abs=2e-4)
    for transcript in found:
        assert transcript.score == pytest.approx(expected[transcript.text], abs=2e-4)
        assert tuple(word.text for word in transcript.words) == breaks[transcript.text]
        aligned = decoder.align(emissions, transcript.text, hotwords={"いう": 0.8})
        assert aligned.score == pytest.approx(transcript.score, abs=2e-4)


def test_the_next_word_decides_a_thai_letter_and_real_spaces_stay(tmp_path):
    lm = train(tmp_path, "thai.arpa", ["ตาก ผ้า นี้", "ตา กลม โต", "ลม เย็น"] * 5, order=2, unit="word")
    decoder = Decoder(THAI, {NgramLM(lm, "word"): 0.5})
    emissions = np.concatenate([spelled("ตาก", THAI), frames("ด.6/ล.4", THAI), spelled("มโต ลมเย็น", THAI)])
    result = decoder.decode(emissions, confidence=True)
    assert result.text == "ตากลมโต ลมเย็น"
    assert [word.text for word in result.words] == ["ตา", "กลม", "โต", "ลม", "เย็น"]
    assert all(0 < word.confidence <= 1 for word in result.words)


def test_without_words_a_letter_keeps_its_marks_and_latin_stays_whole():
    labels = [*THAI, "o", "k"]
    result = Decoder(labels).decode(spelled("ผ้านี้okเย็น", labels))
    assert result.text == "ผ้านี้okเย็น"
    assert [word.text for word in result.words] == ["ผ้า", "นี้", "ok", "เย็", "น"]


def test_a_lexicon_of_a_spaced_script_still_gives_one_word():
    labels = ["", "a", "b"]
    assert Decoder(labels, lexicon=["ab", "ba"]).decode(np.logaddexp(spelled("abba", labels), -5)).text in (
        "ab",
        "ba",
    )


@pytest.mark.parametrize("kind", ["none", "chars", "words", "lexicon"])
def test_streams_settle(lms, kind):
    options = {"none": {}, "chars": {"lm": lms[1]}, "words": {"lm": lms[0]}, "lexicon": {"lexicon": WORDS}}
    decoder = Decoder(KANA, **options[kind])
    text = "".join(random.Random(1).choices(WORDS, k=100))
    emissions = np.logaddexp(spelled(text, KANA), noise(0, 2 * len(text), 4) - 4)
    stream, finals = decoder.stream(), []
    for start, end in itertools.pairwise([*range(0, len(emissions), 7), len(emissions)]):
        finals += stream.push(emissions[start:end])[0]
    result = stream.finish()
    assert result == decoder.decode(emissions) and " " not in result.text
    assert finals == result.words[: len(finals)] and len(finals) > 0.8 * len(result.words) > 50
