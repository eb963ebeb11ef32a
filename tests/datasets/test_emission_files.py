import pickle
import struct

import numpy as np
import pytest

from lmdecode import InputError
from lmdecode.datasets.shards import ShardWriter, read_recognizer, read_shards
from lmdecode.emissions.files import count_matrices, read_matrices
from lmdecode.emissions.kaldi import read_ark
from lmdecode.records import Document, RecognizerInfo
from tests.datasets.arks import write_ark
from tests.segments import segment

A, B = np.random.default_rng(0).normal(size=(2, 5, 3)).astype(np.float32)


def matrices(path):
    return {key: found.tolist() for key, found in read_matrices(path) if not isinstance(found, InputError)}


def test_numpy_files(tmp_path):
    np.save(tmp_path / "one.npy", A)
    np.save(tmp_path / "batch.npy", [A, B])
    np.savez_compressed(tmp_path / "set.npz", a=A, b=B[None], lengths=np.arange(2))
    assert matrices(tmp_path / "one.npy") == {"one": A.tolist()}
    assert matrices(tmp_path / "batch.npy") == {"batch-0": A.tolist(), "batch-1": B.tolist()}
    assert matrices(tmp_path / "set.npz") == {"a": A.tolist(), "b": B.tolist()}
    assert "'lengths' is an array of int" in str(dict(read_matrices(tmp_path / "set.npz"))["lengths"])
    assert [count_matrices(tmp_path / name) for name in ("one.npy", "batch.npy", "set.npz")] == [1, 2, 3]


@pytest.mark.parametrize("text", [False, True])
def test_kaldi_archives(tmp_path, text):
    write_ark(tmp_path / "m.ark", {"page/a": A, "b": B.astype(np.float64)}, text=text)
    found = matrices(tmp_path / "m.ark")
    assert list(found) == ["page/a", "b"]
    np.testing.assert_allclose(list(found.values()), [A, B], rtol=1e-6)


def compressed(kind, rows, columns, body):
    """An entry whose values run from -10 to 0."""
    return f"{kind} \0B{kind} ".encode() + struct.pack("<ffii", -10, 10, rows, columns) + body


# The columns' percentiles are -10, -8, -4, 0 and -6, -6, -4, -2.
PERCENTILES = struct.pack("<8H", *(65535 // 5 * fifths for fifths in (0, 1, 3, 5, 2, 2, 3, 4)))
COMPRESSED = {
    "CM": compressed("CM", 3, 2, PERCENTILES + bytes([32, 128, 255, 0, 192, 213])),
    "CM2": compressed("CM2", 2, 2, struct.pack("<4H", 0, 13107, 26214, 65535)),
    "CM3": compressed("CM3", 1, 3, bytes([0, 51, 255])),
}


def test_compressed_kaldi_matrices(tmp_path):
    (tmp_path / "m.ark").write_bytes(b"empty \0BCM " + bytes(20) + b"".join(COMPRESSED.values()))
    found = dict(read_ark(tmp_path / "m.ark"))
    assert found["empty"].shape == (0, 0)
    np.testing.assert_allclose(found["CM"], [[-9, -6], [-6, -4], [0, -10 / 3]], atol=1e-6)
    np.testing.assert_allclose(found["CM2"], [[-10, -8], [-6, 0]], atol=1e-6)
    np.testing.assert_allclose(found["CM3"], [[-10, -8, 0]], atol=1e-6)


def test_pickles_are_refused(tmp_path):
    np.save(tmp_path / "p.npy", np.array([{"a": 1}], dtype=object))
    (tmp_path / "p.ark").write_bytes(b"a PKL" + pickle.dumps(A))
    for name in ("p.npy", "p.ark"):
        with pytest.raises(InputError, match=name):
            matrices(tmp_path / name)


@pytest.mark.parametrize("name", ["m.npy", "m.npz", "m.ark", "compressed.ark"])
def test_a_cut_or_damaged_file_never_gives_another_error(tmp_path, name):
    np.save(tmp_path / "m.npy", A)
    np.savez_compressed(tmp_path / "m.npz", a=A)
    write_ark(tmp_path / "m.ark", {"a": A})
    (tmp_path / "compressed.ark").write_bytes(COMPRESSED["CM"])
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
    page = Document(
        "p", [segment("p#1", A, "pixels", 4.5, "ab"), segment("p#2", B, "pixels", 4.0)], recognizer=origin
    )
    ShardWriter(tmp_path / "e").write([page, Document("bad", error="unreadable")])
    with pytest.raises(InputError, match="--resume"):
        ShardWriter(tmp_path / "e")
    writer = ShardWriter(tmp_path / "e", resume=True)
    assert writer.done == {"p"}
    writer.write([page, Document("file", [segment("file", A)], context="before", recognizer=origin)])
    with pytest.raises(InputError, match="holds emissions of handwriting"):
        writer.write([Document("q", recognizer=RecognizerInfo(["", "a", "b"], 0, None, "other"))])

    assert read_recognizer(tmp_path / "e") == origin
    first, second = read_shards(tmp_path / "e")
    assert [(line.id, line.frame_size, line.reference) for line in first.segments] == [
        ("p#1", 4.5, "ab"),
        ("p#2", 4.0, None),
    ]
    assert (second.id, second.context) == ("file", "before")
    assert [line.emissions.tolist() for line in first.segments + second.segments] == [
        A.tolist(),
        B.tolist(),
        A.tolist(),
    ]
