import json
import os
from itertools import chain, product
from random import Random

import pytest

from lmdecode import InputError
from lmdecode.datasets.hotwords import read_hotwords
from lmdecode.datasets.references import read_texts
from lmdecode.text.alternatives import Alternatives, Choice
from lmdecode.text.error_rates import count_errors

REFERENCES = "id\tgroup\ttext\nu1\tx\tthe cat sat\nu2\tx\ton the mat\n"


@pytest.fixture
def score(cli, tmp_path):
    def run(references, hypotheses, *options):
        paths = []
        for side, files in (("ref", references), ("hyp", hypotheses)):
            for name, content in files.items():
                (tmp_path / side / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / side / name).write_bytes(content.encode())
            paths.append(tmp_path / side / (name if len(files) == 1 else ""))
        return cli("score", *paths, *options)

    return run


@pytest.mark.parametrize(
    "hypotheses",
    [
        {"h.tsv": "id\ttext\nu2\ton mat\nu1\tthe bat sat up\n"},
        {"h.tsv": "u2\ton mat\nu1\tthe bat sat up\n"},
        {"h.txt": "\ufeffu2\ton mat\r\n\r\nu1\tthe bat sat up\r\n"},
        {"text": "u2 on mat\nu1 the bat sat up\n"},
        {"h.txt": "the bat sat up\non mat\n"},
        {"h.csv": "path;Text\nclips/u1.wav;the bat sat up\nclips/u2.wav;on mat\n"},
        {"h.jsonl": '{"id": "u1", "text": "the bat sat up"}\n{"id": "u2", "text": "on mat"}\n'},
        {
            "h.ctm": ";; note\nu1 1 0 1 the\nu1 1 2 1 sat\nu1 1 1 1 bat\nu1 1 3 1 up\n"
            "u2 1 0 1 on\nu2 1 1 1 mat 0.5\n"
        },
        {"u1.gt.txt": "the bat\nsat up\n", "u2.txt": "on mat"},
        {"1/a.trans.txt": "u1 the bat sat up\nu2 on mat\n", "README.TXT": "a corpus"},
    ],
)
def test_every_form_of_hypotheses_scores_the_same(score, hypotheses):
    outcome = score({"r.tsv": REFERENCES}, hypotheses, "--json")
    record = json.loads(outcome.out)
    assert (outcome.status, outcome.err, record["wer"]) == (0, "", 0.5)
    assert [record["words"][key] for key in ("substitutions", "deletions", "insertions")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("references", "hypotheses", "rate"),
    [
        ({"r": "007 der hund\n012 die katze\n"}, {"h": "012 die tatze\n007 der hund\n"}, 1 / 4),
        ({"r": "17 der hund\n52 die katze\n"}, {"h": "17 der mund\n52 die katze\n"}, 1 / 4),
        ({"r": "eins der hund\nzwei die katze\n"}, {"h": "zwei die tatze\neins der hund\n"}, 1 / 4),
        ({"r.trn": "der hund (a1)\ndie katze (a2)\n"}, {"h": "a2|die tatze\na1|der hund\n"}, 1 / 4),
        ({"r.txt": "ja\nid; text\nso ist es\n"}, {"h.txt": "da\nid; text\nso ist es\n"}, 1 / 6),
        ({"r.tsv": 'id\ttext\na\t"ja, so"\nb\tnein\n'}, {"h.tsv": "a\tja, so\nb\tnein\n"}, 0),
        ({"r.tsv": 'a\t"ja, so"\nb\tna, gut\n'}, {"h.tsv": "a\tja, so\nb\tna, gut\n"}, 2 / 4),
        ({"r.tsv": "한\t가\nb\t나\n"}, {"h.tsv": "\u1112\u1161\u11ab\t가\nb\t나\n"}, 0),
        ({"r.txt": "der hund\ndie katze\n"}, {"h.txt": "der hund\n\n"}, 2 / 4),
        ({"r.txt": "der hund\n\n"}, {"h.txt": "der hund\näh\n"}, 1 / 2),
        ({"r.txt": "der hund\n"}, {"h.txt": "\n"}, 1),
        ({"r.tsv": "id\ttext\na\tder hund\n"}, {"h.tsv": "a\t\n"}, 1),
        (
            {"r.tsv": "Show #1\ta b\nShow #2\tc d\n"},
            {"h.tsv": "Show #1#1\ta\nShow #1#2\tb\nShow #2\tc\n"},
            1 / 4,
        ),
        ({"r.tsv": "p.jpg\ta b c d\n"}, {"h.tsv": "p#line_1\ta b\np#line_2\tc\n"}, 1 / 4),
        ({"r.tsv": "p#x\ta\np#y\tb c d\n"}, {"h.tsv": "p#line_1\ta b\np#line_2\tc\n"}, 1 / 4),
        ({"r.tsv": "p#x\ta\np#y\tb c d\n"}, {"h.tsv": "p\ta b c\n"}, 1 / 4),
        ({"r.tsv": "p#x\ta\np#y\tb c d\n"}, {"h.tsv": "p#x\ta b\np#y\tc d\n"}, 2 / 4),
        ({"r.tsv": "my call\t天气好\n"}, {"h.ctm": "my_call 1 0 1 天气\nmy_call 1 1 1 好\n"}, 0),
    ],
)
def test_ordinary_files_are_read_as_they_are_meant(score, references, hypotheses, rate):
    outcome = score(references, hypotheses, "--json")
    assert (outcome.err, json.loads(outcome.out)["wer"]) == ("", pytest.approx(rate))


CALL = {"r.ctm": "call A 0 1 yes\ncall B 0.1 1 no\ncall A 2 1 sir\n"}
SPOKEN = [{"id": "call#1", "text": "no", "channel": 1}, {"id": "call#2", "text": "yes sir", "channel": 0}]


@pytest.mark.parametrize(
    ("hypotheses", "rate", "utterances"),
    [
        ({"h.ctm": "call 2 0 1 no\ncall 1 0.1 1 yes\ncall 1 2 1 sir\n"}, 0, 2),
        ({"h.ctm": "call 2 0 1 yes\ncall 1 0.1 1 no\ncall 1 2 1 sir\n"}, 2 / 3, 2),
        ({"h.stm": "call B bo 0 1 <o,f0,male> no\ncall A al 0 3 yes sir\n"}, 0, 2),
        ({"h.jsonl": json.dumps({"id": "call", "text": "", "unit": "seconds", "lines": SPOKEN})}, 0, 2),
        ({"h.tsv": "call\tyes no sir\n"}, 0, 1),
    ],
)
def test_ctm_goes_by_file_and_channel(score, hypotheses, rate, utterances):
    record = json.loads(score(CALL, hypotheses, "--json").out)
    assert (record["wer"], record["utterances"]) == (pytest.approx(rate), utterances)


@pytest.mark.parametrize(
    ("reference", "hypothesis"),
    [
        ("「はい」、iPhoneです。 そう…", "はいiphoneですそう"),
        ("สวัสดี, ครับ!", "สวัสดี ครับ"),
        ("Ինչպե՞ս ես", "ինչպես ես"),
        ("İKİ IRMAK", "iki ırmak"),
        ("STRASSE ΟΔΟΣ", "straße οδος"),
    ],
)
def test_ignoring_case_and_punctuation_in_other_scripts(score, reference, hypothesis):
    outcome = score({"r": reference}, {"h": hypothesis}, "--json", "--ignore-case", "--ignore-punctuation")
    assert json.loads(outcome.out)["cer"] == 0


STM = """;; LABEL "O" "Overall" "All segments"
call A one 0 2 <O> good { morning / evening } all
call A one 2 4 IGNORE_TIME_SEGMENT_IN_SCORING
call A one 4 6 <O,F0> (uh) thank you
"""
HEARD = [(0, "GOOD"), (0.5, "EVENING"), (1, "ALL"), (1.9, "EDGE"), (2.5, "NOISE"), (3.9, "THANK"), (5, "YOU")]
WORDS = [{"text": word, "start": start, "end": start + 0.4} for start, word in HEARD]
WHOLE = {"id": "call", "text": " ".join(word for _, word in HEARD), "unit": "seconds", "words": WORDS}
CUT = WHOLE | {"lines": [WHOLE | {"id": "call#1"}], "words": [word | {"line": "call#1"} for word in WORDS]}


@pytest.mark.parametrize(
    "hypotheses",
    [
        {"h.ctm": "".join(f"call 1 {start} 0.4 {word}\n" for start, word in HEARD)},
        {"h.jsonl": json.dumps(WHOLE)},
        {"h.jsonl": json.dumps(CUT)},
    ],
)
def test_the_markup_of_stm_is_not_words(score, hypotheses):
    record = json.loads(score({"r.stm": STM}, hypotheses, "--json", "--ignore-case").out)
    assert (record["wer"], record["cer"], record["words"]["length"]) == (0, 0, 6)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "errors", "length"),
    [  # The counts are those of `sclite -D`.
        ("{ uh / um / @ } we { do not / don't } (know) (th-) it", "we don't the it", 1, 5),
        ("x {a/b} y", "x b y", 0, 3),
        ("x (uh) y", "x foo y", 1, 3),
        ("x { a b c / @ } y { p / { q / r } s }", "x y r s", 0, 4),
        ("x and/or (two words) y", "x and/or y", 2, 5),
    ],
)
def test_alternatives_count_as_in_sclite(score, reference, hypothesis, errors, length):
    for references in ({"r.stm": f"u1 A one 0 9 {reference}"}, {"r.trn": f"{reference} (u1)"}):
        record = json.loads(score(references, {"h.tsv": f"u1\t{hypothesis}"}, "--json").out)
        assert (record["wer"], record["words"]["length"]) == (errors / length, length)


def test_the_closest_wording_is_that_of_brute_force():
    random = Random(0)

    def words(most):
        return tuple(random.choices("abc", k=random.randint(0, most)))

    for _ in range(200):
        choices = [Choice(tuple(words(2) for _ in range(random.randint(1, 3)))) for _ in range(4)]
        heard = " ".join(words(7))
        wordings = (" ".join(chain(*parts)) for parts in product(*(choice.wordings for choice in choices)))
        least = min(count_errors(wording, heard) for wording in wordings)
        assert count_errors(*Alternatives.of(choices).closest(heard, str)) == least


def test_stm_that_cannot_be_followed_says_so(score, tmp_path):
    assert "has no times" in score({"r.stm": STM}, {"h.tsv": "call\tgood noise"}).err
    assert read_texts(tmp_path / "ref/r.stm") == {"call": "good morning all uh thank you"}
    assert "line 1: a { is not closed" in score({"r.stm": "call A one 0 2 { a / b"}, {"h.txt": "a"}).err


@pytest.mark.parametrize("ids", ["ab", "xy"])
def test_two_single_pages_are_compared_whatever_their_names(score, ids):
    def page(*lines):
        body = "".join(f'<TextLine ID="{key}"><String CONTENT="{text}"/></TextLine>' for key, text in lines)
        return f"<alto><Page>{body}</Page></alto>"

    truth = {"gt.xml": page(("a", "one"), ("b", "two"))}
    for read in (
        {"ocr.xml": page((ids[0], "one"), (ids[1], "too"))},
        {"h.tsv": f"scan#{ids[0]}\tone\nscan#{ids[1]}\ttoo"},
    ):
        outcome = score(truth, read, "--json")
        assert (outcome.err, json.loads(outcome.out)["wer"]) == ("", 0.5)


def test_the_table_and_the_missing_ids(score):
    outcome = score({"r.tsv": REFERENCES}, {"h.txt": "u1\tthe cat sat\nu3\tmore\n"})
    assert outcome.out.splitlines()[1].split() == [
        "WER",
        "50.00%",
        "0.00%",
        "to",
        "100.00%",
        "0",
        "3",
        "0",
        "6",
    ]
    assert "no hypothesis for 1 id (u2)" in outcome.err
    assert "no reference for 1 id (u3)" in outcome.err


def test_case_and_punctuation_count_unless_ignored(score):
    sides = {"r.txt": "Well, it’s here.\n"}, {"h.txt": "WELL IT'S HERE\n"}
    assert "--ignore-case" in score(*sides).err
    assert json.loads(score(*sides, "--json", "--ignore-case").out)["wer"] == 1
    assert json.loads(score(*sides, "--json", "--ignore-case", "--ignore-punctuation").out)["cer"] == 0


def test_lines_that_merely_begin_with_a_number_have_no_ids(score):
    sides = {"r.txt": "1858 was a year\n"}, {"h.txt": "1853 was a year\n"}
    assert json.loads(score(*sides, "--json").out)["wer"] == 0.25


@pytest.mark.parametrize(
    ("hypotheses", "message"),
    [
        ({"h.txt": "one line\n"}, "has 1 texts for 2"),
        ({"h.tsv": "id\ttext\nv1\ta\n"}, "none of its ids (such as 'v1')"),
        ({"h.tsv": "id\tguess\nu1\ta\n"}, "name the column of transcripts 'text'"),
        ({"h.txt": "u1\ta\nu1\tb\n"}, "'u1' occurs twice"),
        ({"h.txt": ""}, "holds no text"),
    ],
)
def test_files_that_cannot_be_joined(score, hypotheses, message):
    outcome = score({"r.tsv": REFERENCES}, hypotheses)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("read", [read_texts, read_hotwords])
def test_a_pipe_is_refused_rather_than_read_in_part(tmp_path, read):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="is a pipe"):
        read(tmp_path / "pipe")
