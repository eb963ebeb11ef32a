import lzma

import pytest

from lmdecode import NgramLM, pretrained
from lmdecode.lm.ngram import files

ARPA = "\\data\\\nngram 1=4\n\n\\1-grams:\n-99\t<s>\n-1\t</s>\n-2\t<unk>\n{}\tcat\n\n\\end\\\n"


def score(path):
    lm = NgramLM(path)
    assert (lm.path, lm.words[-1]) == (path, "cat")
    return round(float(lm.score([lm.start()], ["cat"])[0][0]) / 2.302585, 3)


@pytest.fixture
def bundled(tmp_path, monkeypatch):
    monkeypatch.setenv("LMDECODE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(pretrained, "FOLDER", tmp_path / "bundled")
    path = pretrained.FOLDER / "toy.arpa.xz"
    path.parent.mkdir()
    path.write_bytes(lzma.compress(ARPA.format(-1.5).encode()))
    return path


def test_a_bundled_model_is_unpacked_once(bundled, monkeypatch):
    assert score(bundled) == -1.5
    monkeypatch.setattr(files, "read_arpa", None)
    assert score(bundled) == -1.5


def test_a_stale_or_damaged_copy_is_not_used(bundled, tmp_path):
    score(bundled)
    [binary] = (tmp_path / "cache").rglob("*.bin")
    whole = binary.read_bytes()
    for size in (0, len(whole) // 2, len(whole) - 2):
        binary.write_bytes(whole[:size])
        assert score(bundled) == -1.5
        assert binary.read_bytes() == whole
    bundled.write_bytes(lzma.compress(ARPA.format(-0.5).encode()))
    assert score(bundled) == -0.5


def test_a_cache_that_cannot_be_written_is_done_without(bundled, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    assert score(bundled) == -1.5


def test_a_users_model_is_never_copied(bundled, tmp_path):
    assert score(bundled.rename(tmp_path / "own.arpa.xz")) == -1.5
    assert not (tmp_path / "cache").exists()
