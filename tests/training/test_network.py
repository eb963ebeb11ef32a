import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from lmdecode import InputError
from lmdecode.pages.images import read_line
from lmdecode.pages.page import read_page
from lmdecode.recognizers.bilstm.architecture import PRESETS
from lmdecode.recognizers.bilstm.model import Model
from lmdecode.recognizers.bilstm.network import Network
from lmdecode.text.error_rates import comparable
from lmdecode.training.recognizer.corpus import Sample, list_entries, load_samples
from lmdecode.training.recognizer.task import PAIRED_FROM, RecognizerTask, Settings, disagreement

STORED = Path(__file__).parents[1] / "stored" / "recognizer"
SHAPES = {f"{name}-{kind}": shape for name, both in PRESETS.items() for kind, shape in both.items()}
SHAPES["gru"] = replace(SHAPES["tiny-image"], cell="gru")


def random_model(shape):
    torch.manual_seed(0)
    network = Network(shape, 3).eval()
    # Without offsets, padding would stay zero by itself.
    for block in network.convolutions:
        torch.nn.init.normal_(block.norm.bias)
    return Model(network, ["", "a", "b"])


@pytest.mark.parametrize("name", SHAPES)
def test_a_result_does_not_depend_on_the_batch(name):
    model = random_model(SHAPES[name])
    features = [torch.rand(model.architecture.rows, columns) for columns in (61, 1, 130, 8, 29)]
    for item, batched in zip(features, model.run(features), strict=True):
        with torch.no_grad():
            alone, frames = model.network(item[None], torch.tensor([item.shape[1]]))
        assert len(batched) == frames == -(-item.shape[1] // model.architecture.reduction)
        np.testing.assert_allclose(batched, alone[:frames, 0], atol=1e-4)


def test_empty_and_silent_recordings():
    model = random_model(SHAPES["cpu-audio"])
    empty, click, silence = model.emissions([np.zeros(count, np.float32) for count in (0, 1, 16000)])
    assert (len(empty), len(click), len(silence)) == (0, 1, 16000 // model.stride + 1)
    assert np.isfinite(silence).all()


@pytest.mark.parametrize(("half", "tolerance"), [(False, 1e-5), (True, 0.02)])
def test_a_saved_model_gives_the_same_emissions(tmp_path, half, tolerance):
    model = random_model(SHAPES["cpu-audio"])
    model.save(tmp_path, half=half)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["config.json", "model.safetensors"]
    features = [torch.randn(48, 50)]
    np.testing.assert_allclose(Model.load(tmp_path).run(features)[0], model.run(features)[0], atol=tolerance)


def test_a_model_loads_by_its_hub_name(monkeypatch):
    requests = []
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda **kw: requests.append(kw) or str(STORED))
    assert Model.load("someone/lines@v2").modality == "image"
    assert (requests[-1]["repo_id"], requests[-1]["revision"]) == ("someone/lines", "v2")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda config: config.update(version=99), "upgrade lmdecode"),
        (lambda config: config.update(labels="abc"), "must be a list"),
        (lambda config: config["labels"].pop(), "does not fit"),
        (lambda config: config.pop("architecture"), "incomplete or damaged"),
        (lambda config: config["architecture"].update(hidden=10**9), "out of range"),
        (lambda config: config["architecture"].update(upsampling=3), "out of range"),
        (lambda config: config["architecture"].update(hidden=8192, layers=64), "does not fit"),
    ],
)
def test_a_damaged_config_is_refused(tmp_path, change, message):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    config = json.loads((STORED / "config.json").read_text())
    change(config)
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match=message):
        Model.load(tmp_path)


def test_cut_off_or_pickled_weights_are_refused(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    weights = tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        Model.load(tmp_path)
    torch.save(Model.load(STORED).network.state_dict(), weights)
    with pytest.raises(InputError, match="damaged"):
        Model.load(tmp_path)


def task_of(name, *, augment, extra=0):
    model = random_model(SHAPES[name])
    rows = model.architecture.rows
    samples = [Sample(torch.rand(rows, 60 + 9 * index).half(), "ab" * (index + 1)) for index in range(30)]
    others = [Sample(torch.rand(rows, 90).half(), "b")] * extra
    return RecognizerTask(model, samples, others, samples, Settings(4, 1e-3, augment, 0))


def test_processes_split_an_epoch_into_batches_of_like_length():
    task = task_of("tiny-image", augment=False, extra=100)
    task.epoch_start = 0.5  # where the share of extra data is at its height
    first, second = (list(task.batches(0, rank, 2)) for rank in range(2))
    assert len(first) == len(second)
    sizes = {tuple(batch[3].tolist()) for batch in first + second}
    assert {size for batch in sizes for size in batch} == {1, *range(2, 61, 2)}
    assert all(lengths.min() > 0.6 * lengths.max() for _, lengths, _, _ in first + second)
    assert sum(int((batch[3] == 1).sum()) for batch in task.batches(0, 0, 1)) == 10


@pytest.mark.parametrize("name", ["tiny-image", "tiny-audio"])
def test_augmentation_is_seeded_and_leaves_ctc_room(name):
    task = task_of(name, augment=True)
    assert torch.equal(task.batches(1, 0, 1)[2][0], task.batches(1, 0, 1)[2][0])
    widths = [sorted(torch.cat([batch[1] for batch in task.batches(epoch, 0, 1)])) for epoch in range(2)]
    assert widths[0] != widths[1]
    for features, lengths, _, characters in task.batches(0, 0, 1):
        assert features.isfinite().all()
        assert (lengths >= characters * task.model.architecture.reduction).all()


@pytest.mark.parametrize("name", ["tiny-image", "tiny-audio"])
def test_late_epochs_show_two_views_of_each_sample(name):
    task = task_of(name, augment=True)
    assert sum(len(batch[1]) for batch in task.batches(PAIRED_FROM - 1, 0, 1)) == 30
    batches = list(task.batches(PAIRED_FROM, 0, 1))
    assert sum(len(batch[1]) for batch in batches) == 60
    for features, *rest in batches:
        assert not torch.equal(*features.chunk(2))
        assert all(torch.equal(*values.chunk(2)) for values in rest)
    paired = task.eval()(batches[0])
    task.paired = False
    assert paired > task(batches[0])


def test_disagreement_is_both_divergences_inside_each_sample():
    first, second = torch.randn(2, 5, 2, 4).log_softmax(3)
    expected = sum(
        torch.nn.functional.kl_div(a[:frames, item], b[:frames, item], reduction="sum", log_target=True)
        for a, b in [(first, second), (second, first)]
        for item, frames in enumerate([5, 3])
    )
    found = disagreement(torch.cat([first, second], 1), torch.tensor([5, 3, 5, 3]))
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("kind", ["alto", "page"])
def test_pages_serve_as_training_data(data, tmp_path, kind):
    page = min((data / "pages" / kind).glob("*.xml"))
    for path in (page, page.with_suffix(".jpg")):
        shutil.copy(path, tmp_path)
    (tmp_path / "METS.xml").write_text("<mets/>")
    entries = list_entries([tmp_path])
    samples, _ = load_samples(entries, SHAPES["cpu-image"], for_training=True)
    read = read_page(page)
    lines = [
        (line.text, image) for line, image in zip(read.lines, read.cut_lines(), strict=True) if line.text
    ]
    assert len(samples) == len(lines) > 5
    for sample, (text, image) in zip(samples, lines, strict=True):
        assert sample.text == comparable(text)
        np.testing.assert_allclose(sample.features, read_line(image, len(sample.features)), atol=0.01)
