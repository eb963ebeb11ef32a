import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmdecode.text.error_rates import Edits, bootstrap_interval, comparable, count_edits, error_rate

sentences = st.lists(st.sampled_from(["a", "ab", "b", "é"]), min_size=1, max_size=8).map(" ".join)


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=4))
def test_rates_equal_jiwers(pairs):
    references, hypotheses = map(list, zip(*pairs, strict=True))
    assert error_rate(references, hypotheses) == pytest.approx(jiwer.wer(references, hypotheses))
    assert error_rate(references, hypotheses, "cer") == pytest.approx(jiwer.cer(references, hypotheses))


def test_edits_are_told_apart():
    assert count_edits("a b c d e f", "a x c e f g") == Edits(1, 1, 1, 6)
    assert count_edits("", "a b") == Edits(0, 0, 2, 0)
    assert count_edits("e\u0301  t", " é t", "cer") == Edits(0, 0, 0, 3)


def test_case_and_punctuation_can_be_ignored():
    assert (
        comparable("“Don’t,” she—Ann—said.", ignore_case=True, ignore_punctuation=True) == "dont she ann said"
    )


def test_interval_matches_the_binomial_one():
    low, high = bootstrap_interval([Edits(1, 0, 0, 1)] * 100 + [Edits(0, 0, 0, 1)] * 300)
    assert (low, high) == pytest.approx((0.25 - 0.0424, 0.25 + 0.0424), abs=0.006)
