import kaldiio
import numpy as np
import pytest

from lmdecode import InputError
from lmdecode.datasets.emissions import ShardWriter, count_emissions, read_emissions, read_origin
from lmdecode.records import Document, RecognizerInfo, Utterance

A, B = np.random.default_rng(0).normal(size=(2, 5, 3)).astype(np.float32)


def matrices(path):
    return {line.id: line.emissions.tolist() for found in read_emissions(path) for line in found.utterances}


def test_numpy_files(tmp_path):
    np.save(tmp_path / "one.npy", A)
    np.save(tmp_path / "batch.npy", [A, B])
    np.savez_compressed(tmp_path / "set.npz", a=A, b=B[None], lengths=np.arange(2))
    assert matrices(tmp_path / "one.npy") == {"one": A.tolist()}
    assert matrices(tmp_path / "batch.npy") == {"batch-0": A.tolist(), "batch-1": B.tolist()}
    assert matrices(tmp_path / "set.npz") == {"a": A.tolist(), "b": B.tolist()}
    assert "'lengths' is an array of int" in list(read_emissions(tmp_path / "set.npz"))[2].error
    assert [count_emissions(tmp_path / name) for name in ("one.npy", "batch.npy", "set.npz")] == [1, 2, 3]


@pytest.mark.parametrize("text", [False, True])
def test_kaldi_archives(tmp_path, text):
    kaldiio.save_ark(str(tmp_path / "m.ark"), {"page/a": A, "b": B.astype(np.float64)}, text=text)
    found = matrices(tmp_path / "m.ark")
    assert list(found) == ["page/a", "b"]
    np.testing.assert_allclose(list(found.values()), [A, B], rtol=1e-6)


def test_pickles_are_refused(tmp_path):
    np.save(tmp_path / "p.npy", np.array([{"a": 1}], dtype=object))
    kaldiio.save_ark(str(tmp_path / "p.ark"), {"a": A}, write_function="pickle")
    for name in ("p.npy", "p.ark"):
        with pytest.raises(InputError, match=name):
            matrices(tmp_path / name)


@pytest.mark.parametrize("name", ["m.npy", "m.npz", "m.ark"])
def test_a_cut_or_damaged_file_never_gives_another_error(tmp_path, name):
    np.save(tmp_path / "m.npy", A)
    np.savez_compressed(tmp_path / "m.npz", a=A)
    kaldiio.save_ark(str(tmp_path / "m.ark"), {"a": A})
    whole = (tmp_path / name).read_bytes()
    for size in range(1, len(whole)):
        (tmp_path / name).write_bytes(whole[:size])
        with pytest.raises(InputError, match=name):
            matrices(tmp_path / name)
    for place in range(len(whole)):
        (tmp_path / name).write_bytes(whole[:place] + b"\x7f" + whole[place + 1 :])
        try:
            matrices(tmp_path / name)
        except InputError as error:
            assert name in str(error)


def test_shards_keep_pages_units_and_references(tmp_path):
    origin = RecognizerInfo(["", "a", "b"], 0, None, "handwriting", images=True)
    page = Document("p", [Utterance("p#1", A, "pixels", 4.5, "ab"), Utterance("p#2", B, "pixels", 4.0)])
    ShardWriter(tmp_path / "e").write([page, Document("bad", error="unreadable")], origin)
    with pytest.raises(InputError, match="--resume"):
        ShardWriter(tmp_path / "e")
    writer = ShardWriter(tmp_path / "e", resume=True)
    assert writer.done == {"p"}
    writer.write([page, Document("file", [Utterance("file", A)], context="before")], origin)
    with pytest.raises(InputError, match="holds emissions of handwriting"):
        writer.write([page], RecognizerInfo(["", "a", "b"], 0, None, "other"))

    assert read_origin(tmp_path / "e") == origin
    first, second = read_emissions(tmp_path / "e")
    assert [(line.id, line.frame_size, line.text) for line in first.utterances] == [
        ("p#1", 4.5, "ab"),
        ("p#2", 4.0, None),
    ]
    assert (second.id, second.context) == ("file", "before")
    assert matrices(tmp_path / "e") == {"p#1": A.tolist(), "p#2": B.tolist(), "file": A.tolist()}
