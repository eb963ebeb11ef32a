import json
import random

import numpy as np
import pytest

from lmdecode import InputError
from lmdecode.lm.loading import load_lm
from lmdecode.lm.perplexity import evaluate
from lmdecode.training.lm import transfer
from lmdecode.training.lm.adaptation import adapt_lm
from lmdecode.training.lm.classifier import Classifier, train_classifier
from lmdecode.training.lm.embeddings import read_vectors
from lmdecode.training.lm.trainable import open_trainable

DOMAIN = random.Random(0).choices(
    [f"the {who} fed {whom}" for who in ("vet", "cat") for whom in ("us", "them")], k=200
)


def labelled(sentences):
    return [(text, "animal" if "cat" in text or "dog" in text else "person") for text in sentences]


def write(path, lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def test_adapt_learns_the_domain_and_its_words_and_shows_the_forgetting(cli, trained, sentences, tmp_path):
    text, general = write(tmp_path / "domain.txt", DOMAIN), write(tmp_path / "general.txt", sentences[:100])
    options = ["--general", general, "--batch-size", 1, "--learning-rate", 0.02, "--epochs", 3, "--json"]
    outcome = cli("lm", "adapt", trained("lstm"), text, "-o", tmp_path / "lm", *options)
    report = json.loads(outcome.out)
    assert report["domain_after"] < report["domain_before"] / 3
    assert report["general_after"] > report["general_before"]
    assert (
        evaluate(tmp_path / "lm", DOMAIN[:9]).oov_rate == 0 < evaluate(trained("lstm"), DOMAIN[:9]).oov_rate
    )


def test_a_hugging_face_model_adapts_into_a_folder_that_loads(pretrained, tmp_path):
    report = adapt_lm(
        pretrained("llama"), DOMAIN, tmp_path / "lm", learning_rate=0.01, epochs=1, batch_size=2
    )
    assert report.domain_after < report.domain_before / 3 and np.isfinite(report.general_after)
    assert (
        evaluate(tmp_path / "lm", DOMAIN[:9]).perplexity
        < evaluate(pretrained("llama"), DOMAIN[:9]).perplexity
    )


def test_adapt_leaves_the_original_alone(trained):
    with pytest.raises(InputError, match="original stays"):
        adapt_lm(trained("lstm"), DOMAIN, trained("lstm"))


def test_layers_thaw_from_the_top_and_learn_more_slowly_below(pretrained):
    network = open_trainable(pretrained("llama")).network
    groups = transfer.layer_groups(network)
    assert sum(map(len, groups)) == len(list(network.parameters()))
    assert groups[1][0] is next(network.stack()[-1].parameters())
    for progress, thawed in [(0, [True, False, False]), (0.2, [True, True, False]), (0.4, [True] * 3)]:
        transfer.unfreeze(groups, progress)
        assert [group[0].requires_grad for group in groups] == thawed
    rates = [group["lr"] for group in transfer.discriminative_optimizer(groups, 1.0).param_groups]
    assert rates == pytest.approx([1, 1 / 2.6, 1 / 2.6**2])
    assert [transfer.slanted_triangle(x) for x in (0, 0.1, 1)] == pytest.approx([1 / 32, 1, 1 / 32])


@pytest.mark.parametrize("kind", ["transformer", "llama"])
def test_a_classifier_learns_and_padding_changes_nothing(trained, pretrained, sentences, tmp_path, kind):
    lm = pretrained(kind) if kind == "llama" else trained(kind)
    train_classifier(lm, labelled(sentences[:100]), tmp_path, lm_weight=0.3, epochs=10)
    classifier, texts = Classifier.load(tmp_path), sentences[100:130]
    found = classifier.classify([*texts, "", " ".join(sentences)])[: len(texts)]
    assert [label for label, _ in found] == [label for _, label in labelled(texts)]
    assert [p for _, p in found] == pytest.approx(
        [classifier.classify([text])[0][1] for text in texts], abs=1e-4
    )


@pytest.mark.parametrize(("dev", "evaluations"), [(49, 1), (50, 2)])
def test_only_a_dev_set_of_some_size_chooses_the_classifier(trained, sentences, tmp_path, dev, evaluations):
    examples = labelled(sentences)
    run = train_classifier(trained("lstm"), examples[:64], tmp_path, dev=examples[-dev:], epochs=4)
    assert min(len(run.history), 2) == evaluations


def test_a_new_head_sees_only_what_tells_texts_apart(trained, sentences, tmp_path):
    texts = sentences[:64]
    train_classifier(trained("lstm"), labelled(texts), tmp_path, dev=labelled(texts[:4]), epochs=1e-9)
    classifier = Classifier.load(tmp_path)
    inputs = []
    classifier.head[0].register_forward_hook(lambda module, _, output: inputs.append(output))
    classifier(texts)
    assert inputs[0].mean(0).abs().mean() < inputs[0].std(0).mean() / 10


def test_classify_trains_then_sorts(cli, trained, sentences, tmp_path):
    table = write(tmp_path / "labels.csv", ["Text;Label", *map(";".join, labelled(sentences[:100]))])
    assert cli("lm", "classify", trained("lstm"), table, "-o", tmp_path / "sorter", "--epochs", 6).status == 0
    texts = write(tmp_path / "new.txt", ["a dog saw Paris", "", "my aunt liked the boat"])
    rows = [
        line.split("\t")[:2] for line in cli("lm", "classify", tmp_path / "sorter", texts).out.splitlines()
    ]
    assert rows == [["id", "label"], ["1", "animal"], ["3", "person"]]
    assert "give -o FOLDER" in cli("lm", "classify", trained("lstm"), table).err
    for lines, message in [
        (["text", "a dog"], "lacks a text or a label"),
        (["text,label", "a,b"], "two labels"),
    ]:
        outcome = cli("lm", "classify", trained("lstm"), write(table, lines), "-o", tmp_path / "other")
        assert outcome.status == 2 and message in outcome.err


@pytest.mark.parametrize("kind", ["lstm", "transformer"])
def test_exported_embeddings_start_another_model(cli, trained, sentences, tmp_path, kind):
    vectors, text = tmp_path / "chars.vec.gz", write(tmp_path / "text.txt", sentences[:200])
    assert cli("lm", "embeddings", trained("lstm", "char"), "-o", vectors).status == 0
    options = [
        "--kind",
        kind,
        "--unit",
        "char",
        "--preset",
        "tiny",
        "--epochs",
        0.01,
        "--embeddings",
        vectors,
    ]
    assert cli("lm", "train", text, "-o", tmp_path / "lm", *options).status == 0
    old, new = open_trainable(trained("lstm", "char")), open_trainable(tmp_path / "lm")
    for unit in "a t":
        rows = [model.network.embedding[model.vocabulary.index(unit)].detach() for model in (old, new)]
        assert np.corrcoef(*rows)[0, 1] > 0.99
    assert np.isfinite(evaluate(load_lm(tmp_path / "lm"), sentences[:3]).perplexity)


@pytest.mark.parametrize(
    "content",
    ["2 2\ncat 1 2 \nParis 3 4 \n", "\ufeffcat\t1\t2\r\n\r\nparis\t3\t4\r\n", "Cat 9 9\ncat 1 2\nPARIS 3 4"],
)
def test_vector_files_as_people_save_them(tmp_path, content):
    (tmp_path / "words.vec").write_bytes(content.encode())
    rows, vectors = read_vectors(tmp_path / "words.vec", ["dog", "cat", "Paris"])
    assert rows == [1, 2] and vectors.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("content", "message"), [("dog 1 2\ncat 1", "line 2"), ("cat 1,5 2", "line 1"), ("chat 1 2", "none of")]
)
def test_bad_vector_files_are_named(tmp_path, content, message):
    with pytest.raises(InputError, match=f"words.vec.*{message}"):
        read_vectors(write(tmp_path / "words.vec", [content]), ["cat"])
