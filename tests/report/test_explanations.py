import math

import pytest

from lmdecode import Decoder
from lmdecode.inputs.emissions import Document, Utterance
from lmdecode.recognizers.transcription import Transcriber
from lmdecode.report.analysis import Explainer
from lmdecode.report.summary import paired_p_value, summarize
from tests.decoding.toys import LABELS, TableLM, frames

CLOSE = "a; c.6/b.4"


def explained(decoder, script, reference, **options):
    explainer = Explainer(Transcriber(decoder, **options))
    [item] = explainer([Document("x", [Utterance("x", frames(script), text=reference)])])
    return item, summarize(explainer, [item])


@pytest.mark.parametrize(("reference", "verdict"), [("ab", "fixed"), ("AC", "broken"), (None, "changed")])
def test_a_change_has_a_verdict_and_margins(lm, reference, verdict):
    decoder = Decoder(LABELS, lm)
    [change] = explained(decoder, CLOSE, reference)[0].changes
    assert (change.before, change.after, change.verdict) == ("ac", "ab", verdict)
    assert change.margins["recogniser"] == pytest.approx(math.log(0.4 / 0.6), abs=1e-4)
    best, second = decoder.nbest(frames(CLOSE), 2)
    assert sum(change.margins.values()) == pytest.approx(best.score - second.score, abs=1e-4)


def test_each_lm_has_a_stage_and_a_margin(lm):
    decoder = Decoder(LABELS, {lm: 0.5, TableLM({"aa": 0}, otherwise=-20): 0.5})
    item, summary = explained(decoder, "a; _; c.5/b.3/a.2", "aa")
    assert summary.stages == ["greedy", "n-gram", "fused"]
    assert [row[0][:2] for row in item.rows] == [
        ("ac", "wrong"),
        ("ab", "wrong"),
        ("aa", "fixed"),
        ("aa", ""),
    ]
    assert item.changes[0].margins["TableLM"] == pytest.approx(10)
    assert [rate.value for rate in summary.rates["wer"]] == [1, 1, 0]


def test_hotwords_show_as_bonuses():
    item, _ = explained(Decoder(LABELS), CLOSE, None, hotwords={"ab": 3})
    assert item.changes[0].margins["bonuses"] == pytest.approx(3, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "reference", "cause"),
    [
        ({"label_threshold": 0}, "ab", "search"),
        ({}, "ac", "model"),
        ({}, "az", "unwritable"),
        ({"lexicon": ["ab"]}, "ac", "unwritable"),
    ],
)
def test_the_cause_of_an_error(lm, options, reference, cause):
    _, summary = explained(Decoder(LABELS, lm, **options), CLOSE, reference)
    assert {name: count for name, count in summary.causes.items() if count} == {cause: 1}


@pytest.mark.parametrize("direction", ["ltr", "rtl"])
def test_a_long_input_is_scored_near_each_change(lm, direction):
    script = "a; ␣; _; _;" * 300 + "b.4/c.6;" + "␣; a; _; _;" * 300
    item, _ = explained(Decoder(LABELS, lm, direction=direction), script, "a " * 300 + "b" + " a" * 300)
    [change] = item.changes
    assert change.verdict == "fixed"
    assert change.margins["recogniser"] == pytest.approx(math.log(0.4 / 0.6), abs=1e-3)


def test_confusions_and_unknown_words(lm):
    _, summary = explained(Decoder(LABELS, lm), f"{CLOSE}; ␣; b; ␣; {CLOSE}; ␣; c", "ac b ac c")
    assert summary.confusions == [("ac", "ab", 2)]
    assert summary.additions == [("ac", 2, 2)]


def test_the_paired_test_agrees_with_the_exact_one():
    assert paired_p_value([1] * 5 + [0] * 9) == pytest.approx(2 / 2**5, abs=0.005)
    assert paired_p_value([3, -1, -1]) == 1
    assert paired_p_value([0, 0]) == 1
    assert paired_p_value([-1] * 50) < 0.001


def test_the_terminal_view(explain):
    status, out, _ = explain({"one": (f"b; ␣; {CLOSE}", "a b ab"), "silent": ("_", ""), "none": ("", None)})
    assert status == 0
    assert out.splitlines()[:4] == [
        "one",
        "  greedy     *· b *ac",
        "  n-gram     *· b ab",
        "  reference  a  b ab",
    ]
    assert "fixed      ac → ab  (recogniser -0.4, toy.arpa +" in out
    assert "word errors fixed: 1; made: 0" in out


def test_the_terminal_obeys_nothing_in_a_text(explain):
    status, out, _ = explain({"[bold]x\x1b[2J": (CLOSE, None)})
    assert status == 0
    assert "[bold]x" in out and "\x1b" not in out
    assert "changes to the greedy text: 1" in out


@pytest.mark.parametrize(
    ("options", "message"), [(["--greedy"], "--greedy"), (["-o", "texts.tsv"], "report.html")]
)
def test_refusals(explain, options, message):
    status, _, err = explain({"one": (CLOSE, "ab")}, *options)
    assert status == 2 and message in err
