import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import lmdecode
from lmdecode import InputError, Item, NgramLM, Recognizer, Span, Transcript, adapt
from lmdecode.lm.ngram.training import train_ngram
from lmdecode.text.error_rates import error_rate
from lmdecode.training.adaptation import steps
from lmdecode.training.adaptation.collection import hold_out, page_of
from lmdecode.training.adaptation.reading import Line, Reading
from lmdecode.training.adaptation.self_training import surest_stretches
from lmdecode.training.domain_lm import build_domain_lm
from tests.training.toys import draw, random_texts, write_corpus

STORED = Path(__file__).parents[1] / "stored" / "recognizer"
QUICK = {"minutes": 0.3, "device": "cpu"}


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """A model that reads a, e, h and t, with an LM of such words."""
    folder = tmp_path_factory.mktemp("start")
    model = shutil.copytree(STORED, folder / "model", copy_function=shutil.copyfile)
    (folder / "words.txt").write_text("\n".join(random_texts(200, 9)))
    with pytest.warns(UserWarning, match="discounts"):
        ngram = train_ngram(folder / "words.txt", folder / "general.arpa", unit="char", order=4)
    Recognizer.load(model).decoder({ngram: 0.3}).save(model / "decoder")
    return model


def collection(folder, name, texts):
    """A manifest of pages of six lines."""
    manifest = write_corpus(folder / f"{name}.tsv", texts)
    header, *rows = manifest.read_text().splitlines()
    manifest.write_text(
        f"{header}\tpage\n" + "".join(f"{row}\t{name}{i // 6}\n" for i, row in enumerate(rows))
    )
    return manifest


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    return collection(tmp_path_factory.mktemp("known"), "known", random_texts(48, 3, "aehtK"))


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    return collection(tmp_path_factory.mktemp("more"), "more", random_texts(30, 4, "aehtK"))


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(steps, "KNOWN", steps.Regime(14, 4e-3))
    monkeypatch.setattr(steps, "ROUND", steps.ROUND._replace(epochs=1))
    monkeypatch.setattr(steps, "LAST", steps.LAST._replace(epochs=1))
    monkeypatch.setattr(steps, "LEAST_SECONDS", 600)


def errors(model, texts):
    return error_rate(
        texts, [found.text for found in Recognizer.load(model).transcribe([*map(draw, texts)])], "cer"
    )


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_known_pages_give_a_model_that_reads_a_new_letter(cli, start, known, unlabelled, tmp_path):
    before, output = contents(start), tmp_path / "mine"
    arguments = known, "--unlabelled", unlabelled, "--from", start, "-o", output, "--device", "cpu"
    result = cli("adapt", *arguments)
    assert result.status == 0, result.err
    printed = result.out.splitlines()
    assert printed[0].startswith("out of the box") and "held-out CER" in printed[0]
    assert printed[1].startswith("fine-tuned on 36 known lines") and "dropped" not in printed[1]
    assert "most worth correcting next" in result.out and "  more" in result.out
    assert "added 1 labels to the alphabet: 'K'" in result.err

    record = json.loads((output / "adaptation.json").read_text())
    assert len(record["held_out"]) == 2 and record["version"] == 1
    rates = [
        step["error_rate"] for step in record["steps"] if step["kept"] and step["error_rate"] is not None
    ]
    assert rates == sorted(rates, reverse=True) and rates[-1] < rates[0] / 2
    unseen = random_texts(12, 5, "aehtK")
    assert errors(output, unseen) < errors(start, unseen) / 2
    assert contents(start) == before
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]

    written = contents(output)
    again = cli("adapt", *arguments)
    assert "already adapted" in again.err and again.out == result.out and contents(output) == written


def test_an_adapted_model_is_not_measured_on_what_it_has_learnt(start, known, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(steps, "KNOWN", steps.Regime(0.3, 1e-4))
    monkeypatch.setattr(steps, "tune", lambda decoder, *_, **__: decoder)
    adapt(known, start_from=start, output=tmp_path / "first", **QUICK)
    assert str(known.parent) not in (tmp_path / "first/adaptation.json").read_text()
    copy = shutil.copytree(known.parent, tmp_path / "copy") / known.name
    record = adapt(copy, start_from=tmp_path / "first", output=tmp_path / "second", **QUICK)
    assert not record.held_out and {step.error_rate for step in record.steps} == {None}
    assert "may have learnt all of these pages" in caplog.text
    new = collection(tmp_path, "new", [f"{text} hat eth tea" for text in random_texts(12, 8)])
    record = adapt([known, new], start_from=tmp_path / "second", output=tmp_path / "third", **QUICK)
    assert sorted(record.held_out) == ["new0", "new1"]


def test_a_killed_run_leaves_the_older_model_whole_and_resumes(start, known, tmp_path, caplog):
    (text := tmp_path / "text.txt").write_text("hat eth\n")
    adapt(text=text, start_from=start, output=(output := tmp_path / "mine"), **QUICK)
    older = contents(output)

    def kill(step, metric):
        if step.name.startswith("fine-tuned"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        adapt(known, start_from=start, output=output, on_step=kill, **QUICK)
    assert contents(output) == older
    first = json.loads((tmp_path / ".mine.adapting/journal.json").read_text())["steps"]

    statuses = []
    record = adapt(
        known, start_from=start, output=output, on_progress=lambda _, s: statuses.append(s), **QUICK
    )
    assert not [status for status in statuses if status.startswith("fine-tuned") and "epoch" in status]
    assert [step.error_rate for step in record.steps[:2]] == [step["error_rate"] for step in first]
    assert "K" in Recognizer.load(output).labels
    assert not (tmp_path / ".mine.adapting").exists()


def test_unlabelled_lines_are_model_labelled_and_their_own_text_is_never_read(start, tmp_path, monkeypatch):
    from lmdecode.training.adaptation import fine_tuning

    texts = random_texts(32, 6)
    manifest = write_corpus(tmp_path / "lines.tsv", texts)
    manifest.write_text("path\ttext\n" + "".join(f"lines{index}.png\tsecret\n" for index in range(32)))
    taught, real = [], fine_tuning.fine_tune

    def watched(base, lines, stretches, *arguments, **options):
        assert not lines
        taught.append([text for _, text in stretches])
        return real(base, lines, stretches, *arguments, **options)

    monkeypatch.setattr(fine_tuning, "fine_tune", watched)
    record = adapt(unlabelled=manifest, start_from=start, output=tmp_path / "mine", **QUICK)
    assert all(step.error_rate is None and step.lm_cost > 0 for step in record.steps)
    # A quarter of the lines judge, and the surest words of the others teach.
    assert 10 <= record.steps[1].model_labelled <= min(24, len(taught[0]))
    assert all(any(stretch in text for text in texts) for stretch in taught[0])
    assert list(Recognizer.load(tmp_path / "mine").decoder().lms) == ["general.arpa"]


@pytest.mark.parametrize("reading", [1, -1])
def test_runs_of_sure_words_are_cut_between_the_words(reading):
    words = [
        Span("one", 1, 4, 0.9),
        Span("two", 6, 9, 0.8),
        Span("bad", 11, 14, 0.1),
        Span("four", 18, 22, 0.7),
    ]
    line = Line("page", 0, None, np.arange(150, dtype=np.uint8)[None])
    readings = [Reading(Transcript("", words=words[::reading]), 25)]
    found = surest_stretches([line], readings, 0.7, set("abdefnortuw"))
    assert [(part.text, part.image[0, 0], part.image[0, -1]) for part in found] == [
        (" ".join(["one", "two"][::reading]), 0, 59),
        ("four", 96, 149),
    ]
    assert [part.text for part in surest_stretches([line], readings, 0.7, set("abdefnortu"))] == [
        "one",
        "four",
    ]


def test_a_step_that_does_harm_is_dropped(start, tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "KNOWN", steps.Regime(1, 0.5))
    manifest = collection(tmp_path, "known", random_texts(24, 7))
    record = adapt(manifest, start_from=start, output=tmp_path / "mine", **QUICK)
    assert not record.steps[1].kept and record.steps[1].error_rate > record.steps[0].error_rate
    assert errors(tmp_path / "mine", random_texts(6, 2)) == 0


def test_text_is_mixed_with_the_general_lm(start, tmp_path):
    (text := tmp_path / "text.txt").write_bytes("\ufeffTeeth, heath\r\n\r\n".encode() * 50)
    adapt(text=[text], start_from=start, output=tmp_path / "mine", **QUICK)
    ((name, mixed),) = Recognizer.load(tmp_path / "mine").decoder().lms.items()
    general = NgramLM(start / "decoder/lm1/general.arpa")

    def score(lm, context, letter):
        return lm.score([lm.start(context)], [letter])[0][0]

    assert name == "collection-chars.bin"
    assert score(mixed, "te", "e") > score(general, "te", "e") + 1
    assert score(mixed, "hat", " ") > score(general, "hat", " ") - 1


@pytest.mark.parametrize(
    ("unit", "once", "twice"),
    [("word", "eth hat tea", "the heat hate"), ("char", "h h a t t e", "e h e a t h")],
)
def test_a_models_ngram_leaves_out_long_runs_that_occur_once(tmp_path, unit, once, twice):
    join = str if unit == "word" else lambda run: run.replace(" ", "")
    texts = [join(once), join(twice), join(twice)]
    build_domain_lm([texts], lmdecode.Decoder(["", " ", *"aeht"]), unit, tmp_path / "lm.arpa")
    content = (tmp_path / "lm.arpa").read_text()
    assert twice in content and once not in content


def test_an_onnx_recogniser_is_named_and_gets_an_lm(cli, tmp_path):
    import rapidocr

    (model,) = Path(rapidocr.__file__).parent.glob("models/*rec*.onnx")
    (text := tmp_path / "text.txt").write_text("河边的房子\n" * 20)
    assert cli("adapt", "--text", text, "--from", model, "-o", tmp_path / "mine").status == 0
    assert json.loads((tmp_path / "mine/config.json").read_text())["recognizer"] == f"recognizer/{model.name}"
    assert str(model.parent) not in (tmp_path / "mine/config.json").read_text()
    draw("the hat").save(line := tmp_path / "line.png")
    result = cli("transcribe", line, "--model", tmp_path / "mine")
    assert result.out == "the hat\n" and "collection-chars.bin" in result.err

    config = tmp_path / "mine/config.json"
    config.write_text(config.read_text().replace(model.name, "gone.onnx"))
    assert "gone.onnx, which is not there" in cli("transcribe", line, "--model", tmp_path / "mine").err


def test_the_general_lm_is_that_of_the_language_of_the_text(cli, tmp_path):
    (text := tmp_path / "text.txt").write_text(
        "vi har været på landet, og det var meget godt\n" * 20, "utf-8"
    )
    assert cli("adapt", "--text", text, "--from", "rapidocr", "-o", tmp_path / "mine").status == 0
    assert list(Recognizer.load(tmp_path / "mine").decoder().lms) == ["da.bin", "collection-chars.bin"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to adapt to"),
        ({"known": "few.tsv"}, "it takes 20 lines or utterances with a text.* have 5 in all"),
        ({"unlabelled": "few.tsv"}, "hold only 5 new lines or utterances, and it takes 20"),
        ({"known": "few0.png"}, "has no transcription"),
        ({"known": "absent.xml"}, "absent.xml: no such file"),
        ({"text": "empty.txt"}, "empty.txt: has no text"),
        ({"text": "few.tsv", "start_from": None}, "name it with --from"),
        ({"text": "few.tsv", "minutes": 0}, "minutes must be a number above 0"),
        ({"text": "few.tsv", "output": "."}, "already exists and has no adaptation.json"),
    ],
)
def test_refusals(start, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_corpus(tmp_path / "few.tsv", random_texts(5, 0))
    (tmp_path / "empty.txt").write_text("\n")
    with pytest.raises(InputError, match=message):
        lmdecode.adapt(**{"start_from": start, "output": "mine", "device": "cpu"} | arguments)
    assert not [path for path in tmp_path.iterdir() if "mine" in path.name]


def test_the_model_to_adapt_is_not_replaced(start, known):
    with pytest.raises(InputError, match="is the model to adapt"):
        adapt(known, start_from=start, output=start)


@pytest.mark.parametrize("sizes", [(30, 30), (25, 4, 31, 18), (12,) * 40])
def test_whole_pages_are_held_out(sizes):
    lines = [
        Item(f"p{page}#{line}", Path(f"p{page}.xml"), "text", {"line": str(line)})
        for page, size in enumerate(sizes)
        for line in range(size)
    ]
    train, held = hold_out(lines, 0)
    assert 8 <= len(held) <= len(train) and len(held) + len(train) == len(lines)
    assert not set(map(page_of, train)) & set(map(page_of, held))


def test_a_single_page_holds_out_some_of_its_lines():
    train, held = hold_out([Item(f"letter_{line}", Path(f"{line}.png"), "text") for line in range(23)], 0)
    assert 8 <= len(held) <= len(train)
