import math

import numpy as np
import pytest

import lmdecode
from lmdecode import Decoder
from lmdecode.records import Document
from lmdecode.report.analysis import Explainer
from lmdecode.report.summary import paired_p_value, summarize
from lmdecode.text.forms import composed, decomposed
from lmdecode.transcription.transcriber import Transcriber
from tests.decoding.toys import LABELS, TableLM, frames, unigrams
from tests.segments import segment
from tests.text.test_other_scripts import said

CLOSE = "a; c.6/b.4"


def explained(decoder, script, reference, **options):
    explainer = Explainer(Transcriber(decoder, **options))
    [item] = explainer([Document("x", [segment("x", frames(script), text=reference)])])
    return item, summarize(explainer, [item])


@pytest.mark.parametrize(("reference", "verdict"), [("ab", "fixed"), ("AC", "broken"), (None, "changed")])
def test_a_change_has_a_verdict_and_margins(lm, reference, verdict):
    decoder = Decoder(LABELS, {lm: 0.5})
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


def test_each_lm_is_credited_with_the_changes_that_it_brings(tmp_path):
    even = dict.fromkeys(["a", "ab", "ac", "ba", "bc", "ca", "cb"], -1)
    weights = {
        TableLM({"ab ba cb": 5, "ab a ba a cb": 5}, otherwise=0): 1,
        unigrams(tmp_path / "first.arpa", even | {"ac": -3}): 1,
        unigrams(tmp_path / "other.arpa", even | {"bc": -3}): 1,
    }
    scripts = [CLOSE, "b; c.6/a.4", "c; a.6/b.4"]
    np.savez(tmp_path / "x.npz", x=frames("; ␣; ".join(scripts)))
    (tmp_path / "x.tsv").write_text("id\ttext\nx\tab ba cb\n")
    decoder = Decoder(LABELS, weights)
    report = lmdecode.explain(tmp_path / "x.npz", decoder=decoder, references=tmp_path / "x.tsv")
    assert [(step.name, step.detail) for step in report.findings.steps] == [
        ("Recogniser alone", "(3 errors)"),
        ("With first.arpa", "(2 errors, 1 fewer)"),
        ("With other.arpa too", "(1 error, 1 fewer)"),
        ("With TableLM too", "(0 errors, 1 fewer)"),
    ]
    item, _ = explained(decoder, "; ␣; a; ␣; ".join(scripts), None)
    assert [change.author for change in item.changes] == ["first.arpa", "other.arpa", "TableLM"]


def test_an_lm_that_does_harm_is_not_praised(explain):
    out = explain({f"n{index}": (CLOSE, "ac") for index in range(9)}).out
    assert out.startswith("The language model added 9 errors") and "Some of the fixes" not in out


@pytest.mark.parametrize("seed", range(10))
def test_margins_from_nearby_frames_equal_those_of_whole_texts(lm, seed):
    random = np.random.default_rng(seed)
    script = "; _; ␣; _; ".join(random.choice([CLOSE, "a", "b; _; c.1/_.9", "b.45/c.55", "c.6/_.4; a"], 9))
    decoder = Decoder(LABELS, {lm: 0.5}, word_bonus=0.3, token_bonus=0.2)
    item, _ = explained(decoder, script, None)
    words = item.result.text.split()
    assert item.changes
    for change in item.changes:
        undone = " ".join([*words[: change.words.start], change.before, *words[change.words.stop :]])
        gap = (
            decoder.align(frames(script), item.result.text).score
            - decoder.align(frames(script), undone).score
        )
        assert sum(change.margins.values()) == pytest.approx(gap, abs=1e-3)


def test_a_long_input_is_shown_in_parts_that_end_at_pauses(lm):
    sentence = f"{CLOSE}; ␣; " + "b; ␣; " * 19 + "_; " * 9
    whole = segment("x", frames(sentence * 10 + "_"), "seconds", 0.5, ("ac " + "b " * 19) * 10)
    document = Document("x", [whole])
    items = list(Explainer(Transcriber(Decoder(LABELS, {lm: 0.5})))([document]))
    assert [item.utterance.id for item in items] == [f"x#{number}" for number in range(1, 11)]
    assert {item.utterance.reference for item in items} == {"ac" + " b" * 19}
    assert all([change.verdict for change in item.changes] == ["broken"] for item in items)
    assert [item.utterance.start + item.result.words[0].start / 2 for item in items] == [
        25 * n for n in range(10)
    ]


def test_a_script_without_spaces_goes_by_characters():
    labels = ["", "小", "猫", "描", "睡"]
    utterance = segment("x", frames("小; _; 描.6/猫.4; _; 睡", labels), text="小猫睡")
    [item] = Explainer(Transcriber(Decoder(labels)))([Document("x", [utterance])])
    assert [(word.text, word.start) for word in item.result.words] == [("小", 0), ("描", 2), ("睡", 4)]
    assert [[other.text for other in word.alternatives] for word in item.result.words] == [[], ["猫"], []]
    assert [doubt > 0.1 for doubt in item.doubts] == [False, True, False]
    assert [(m.written, m.expected, m.cause) for m in item.mistakes] == [("描", "猫", "model")]
    assert item.edits["wer"][-1].rate == item.edits["cer"][-1].rate == pytest.approx(1 / 3)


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
    _, summary = explained(Decoder(LABELS, {lm: 0.5}, **options), CLOSE, reference)
    assert {name: count for name, count in summary.causes.items() if count} == {cause: 1}


@pytest.mark.parametrize("direction", ["ltr", "rtl"])
def test_a_long_input_is_scored_near_each_change(lm, direction):
    script = "a; ␣; _; _;" * 300 + "b.4/c.6;" + "␣; a; _; _;" * 300
    utterance = segment("x", frames(script), text="a " * 300 + "b" + " a" * 300)
    items = Explainer(Transcriber(Decoder(LABELS, {lm: 0.5}, direction=direction)))(
        [Document("x", [utterance])]
    )
    [change] = [change for item in items for change in item.changes]
    assert change.verdict == "fixed"
    assert change.margins["recogniser"] == pytest.approx(math.log(0.4 / 0.6), abs=1e-3)


def test_confusions_and_unknown_words(lm):
    _, summary = explained(Decoder(LABELS, {lm: 0.5}), f"{CLOSE}; ␣; b; ␣; {CLOSE}; ␣; c", "ac b ac c")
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
    assert out.startswith("The language model removed 50% of the errors.")
    assert "With toy.arpa     33.3% of words wrong (1 error, 1 fewer)" in out
    assert "b [ac → ab]  (by toy.arpa)" in out
    assert "may be luck" in out and "p =" not in out
    assert out[out.index("\none\n") + 1 :].splitlines()[:4] == [
        "one",
        "  greedy     *· b *ac",
        "  n-gram     *· b ab",
        "  reference  a  b ab",
    ]
    assert "fixed      ac → ab  (recogniser -0.4, toy.arpa +" in out


def test_statistics_come_on_request(explain):
    out = explain({"one": (CLOSE, "ab")}, "--statistics").out
    assert "greedy  WER 100.00%" in out and "word errors fixed: 1; made: 0" in out


def test_the_terminal_obeys_nothing_in_a_text(explain):
    status, out, _ = explain({"[bold]x\x1b[2J": (CLOSE, None)})
    assert status == 0
    assert "[bold]x" in out and "\x1b" not in out
    assert "changed 1 of 1 word." in out


@pytest.mark.parametrize(
    ("options", "message"), [(["--greedy"], "--greedy"), (["-o", "texts.tsv"], "report.html")]
)
def test_refusals(explain, options, message):
    status, _, err = explain({"one": (CLOSE, "ab")}, *options)
    assert status == 2 and message in err


@pytest.mark.parametrize(
    ("known", "unknown", "direction"),
    [
        ("हिंदी", "किताब", "ltr"),
        ("שלום", "צה״ל", "rtl"),
        ("کتاب", "می\u200cرود", "rtl"),
        ("été", "e\u0301cu", "ltr"),
    ],
)
def test_the_words_to_teach_are_whole_and_unknown(tmp_path, known, unknown, direction):
    order = lmdecode.reorder if direction == "rtl" else str
    shown = order(decomposed(f"{known} {unknown}"))
    labels = ["", *sorted(set(shown))]
    lm = unigrams(tmp_path / "words.arpa", {order(known): -1, order(known + known): -2})
    explainer = Explainer(Transcriber(Decoder(labels, {lm: 0.01}, direction=direction)))
    items = list(explainer([Document("x", [segment("x", said(labels, shown))])]))
    assert [composed(word) for word, _, _ in summarize(explainer, items).additions] == [composed(unknown)]


@pytest.mark.parametrize(("phrases", "parts"), [(30, 1), (60, 5)])
def test_long_thai_is_parted_by_its_length_in_words_and_keeps_its_spaces(phrases, parts):
    text = " ".join(["เรามาหา"] * phrases)
    labels = ["", *sorted(set(text))]
    items = list(Explainer(Transcriber(Decoder(labels)))([Document("x", [segment("x", said(labels, text))])]))
    assert len(items) == parts and " ".join(item.result.text for item in items) == text
