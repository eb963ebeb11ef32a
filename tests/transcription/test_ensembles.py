"""Several recognisers that read together, from their shares to the commands."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import lmdecode
from lmdecode import InputError, Recognizer
from lmdecode.collection.store import Collection
from lmdecode.recognizers.ensemble import SAMPLE_LINES, DocumentEnsemble, Ensemble

PAGE = Path(__file__).parents[2] / "examples" / "page.png"
TEXT = "the cat and the rat read a note on the red chart"


class Scripted:
    """It reads its text in every signal, and gives `doubt` of each letter to an x."""

    modality, blank, resolution, stride = "audio", 0, 16000, 160

    def __init__(self, text, doubt):
        self.labels = ["", "x", *sorted(set(text))]
        matrix = np.full((100, len(self.labels)), 1e-9, np.float32)
        matrix[:, 0] = 1
        for place, char in enumerate(text):
            matrix[2 * place, [0, 1, self.labels.index(char)]] = 1e-9, doubt, 1 - doubt
        self.matrix, self.read = np.log(matrix), 0

    def emissions(self, signals):
        self.read += len(signals)
        return [self.matrix] * len(signals)


def shares_of(lines=30, **backends):
    ensemble = DocumentEnsemble(Ensemble(backends))
    assert len(ensemble.emissions([np.zeros(16000, np.float32)] * lines)) == lines
    return ensemble.shares


def test_the_surer_recogniser_counts_for_more():
    shares = shares_of(sure=Scripted(TEXT, 0.1), unsure=Scripted(TEXT, 0.2))
    assert shares == pytest.approx({"sure": 2 / 3, "unsure": 1 / 3}, abs=0.01)


@pytest.mark.parametrize(
    ("text", "doubt"),
    [(TEXT, 0.4), (TEXT[:9], 0.01), (TEXT.replace("c", "e"), 0.11)],
    ids=["unsure", "sure of blanks", "lacks a letter"],
)
def test_one_that_adds_nothing_reads_only_a_sample(text, doubt):
    good, needless = Scripted(TEXT, 0.1), Scripted(text, doubt)
    assert shares_of(needless=needless, good=good) == {"good": 1}
    assert (good.read, needless.read) == (30, SAMPLE_LINES)


def test_the_only_one_that_punctuates_goes_on_reading():
    assert shares_of(plain=Scripted(TEXT, 0.01), rich=Scripted(TEXT + ".", 0.2)).keys() == {"plain", "rich"}


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    path = tmp_path_factory.mktemp("pair") / "page.collection"
    lmdecode.transcribe(PAGE, segmenter="rapidocr", output=path, emissions=path.with_name("saved"), threads=1)
    return path


def test_a_page_is_read_by_both_and_its_words_have_their_boxes(cli, collection):
    page = json.loads(cli("export", collection, "--format", "jsonl").out)
    assert page["text"].splitlines()[:2] == ["Hôtel du Grand Cerf, Alençon", "Merci pour votre lettre."]
    assert page["shares"].keys() == {"handwriting", "rapidocr"}
    left, _, right, _ = next(word["box"] for word in page["words"] if word["text"] == "Grand")
    assert (left, right) == pytest.approx((315, 412), abs=15)


@pytest.mark.parametrize("name", ["page.collection", "saved"])
def test_what_is_kept_decodes_to_the_same_text(cli, collection, name):
    [again] = lmdecode.decode(collection.with_name(name), output=collection.with_name(f"{name}.txt"))
    assert again.text + "\n" == cli("export", collection).out
    assert again.shares.keys() == again.segments[0].readings.keys() == {"handwriting", "rapidocr"}


def test_a_collection_is_searched_explained_and_tuned(cli, collection, tmp_path):
    assert lmdecode.search(collection, ["jardin"])[0].probability > 0.5
    explained = cli("explain", collection, "--lm", "french").out
    assert all(step in explained for step in ("handwriting alone", "rapidocr alone", "Recognisers together"))
    assert cli("tune", collection, "--lm", "french", "-o", tmp_path / "tuned").status == 0
    assert "jardin" in cli("decode", collection, "--decoder", tmp_path / "tuned").out


def test_on_clean_print_the_handwriting_model_and_its_lms_are_left_out():
    codes = [f"Item {row} QX{row}7-K9Z{row} WRT/{row}48 costs {row}3.50" for row in range(1, 8)]
    page = Image.new("L", (460, 280), "white")
    ImageDraw.Draw(page).text((20, 20), "\n".join(codes), "black", ImageFont.load_default(20), spacing=14)
    [read] = Recognizer.load(["handwriting", "rapidocr"], segmenter="rapidocr", threads=1).results(page)
    assert (read.text.splitlines(), read.shares) == (codes, {"rapidocr": 1})
    assert "french-lstm" not in read.provenance.models


def test_two_speech_models_read_together(cli, speech_model, make_speech_model, clips):
    from transformers import Wav2Vec2FeatureExtractor

    slower = make_speech_model(extractor=Wav2Vec2FeatureExtractor(sampling_rate=8000))
    outcome = cli("transcribe", clips(1), "--model", speech_model, "--model", slower, "--format", "jsonl")
    result = json.loads(outcome.out)
    assert sum(result["shares"].values()) == pytest.approx(1, abs=0.01)
    assert 0.3 < result["words"][-1]["end"] <= 0.5


def test_a_collection_moves_with_models_of_one_name(line_model, scribble, tmp_path):
    models = [shutil.copytree(line_model, tmp_path / "old" / side / "model") for side in "ab"]
    scribble(0).save(line := tmp_path / "old" / "line.png")
    lmdecode.transcribe(line, model=models, output=line.with_suffix(".collection"))
    moved = (tmp_path / "old").rename(tmp_path / "new")
    with Collection(moved / "line.collection") as collection:
        [document] = collection.documents()
    assert document.shares == {"model 1": 0.5, "model 2": 0.5}
    assert document.recognizer.members == [str(moved / side / "model") for side in "ab"]


def test_models_that_cannot_read_together_are_refused(speech_model, line_model):
    with pytest.raises(InputError, match=r"reads audio and .* reads images"):
        Recognizer.load([speech_model, line_model])
    with pytest.raises(InputError, match="one recogniser twice"):
        Recognizer.load([line_model, line_model])
    with pytest.raises(InputError, match="a list of those"):
        Recognizer.load([])
