"""The recipes' readers of public corpus layouts, on miniatures of them."""

import shutil
from functools import partial

import pytest
from PIL import Image

from lmdecode.datasets.manifest import read_manifest
from recipes.an4 import run as an4
from recipes.common.corpora import prepare
from recipes.copiste.prepare import prepare_copiste
from recipes.mini_librispeech import run as mini_librispeech


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def texts(manifests):
    parts = {part: read_manifest(path) for part, path in manifests.items()}
    assert all(item.path.is_file() for items in parts.values() for item in items)
    return {part: [item.text for item in items] for part, items in parts.items()}


def test_an4(tmp_path):
    files = {
        "etc/an4_train.transcription": "<s> YES </s> (an251-fash-b)\n<s> X I </s> (an1-mblw-b)\n",
        "etc/an4_test.transcription": "RUBOUT G (an406-fcaw-b)\n",
        "wav/an4_clstk/fash/an251-fash-b.wav": "",
        "wav/an4_clstk/mblw/an1-mblw-b.wav": "",
        "wav/an4test_clstk/fcaw/an406-fcaw-b.wav": "",
    }
    lay_out(tmp_path, files)
    manifests = prepare(tmp_path, tmp_path / "work", partial(an4.list_part, tmp_path))
    assert texts(manifests) == {"train": ["X I"], "dev": ["YES"], "test": ["RUBOUT G"]}


def test_mini_librispeech(tmp_path):
    for name in ("train-clean-5", "dev-clean", "test-clean"):
        files = {"1-2.trans.txt": f"1-2-0 IN {name}\n1-2-1 AND\n", "1-2-0.flac": "", "1-2-1.flac": ""}
        lay_out(tmp_path / "LibriSpeech" / name / "1/2", files)
    manifests = prepare(tmp_path, tmp_path / "work", partial(mini_librispeech.list_part, tmp_path))
    expected = {"train": ["IN train-clean-5", "AND"], "dev": ["IN dev-clean"], "test": ["IN test-clean"]}
    assert texts(manifests) == expected


def test_copiste(data, tmp_path):
    names = ["wikitexte_0296", "wikitexte_0008_2", "wikitexte_0003"]
    for page, name in zip(sorted((data / "pages/alto").glob("*.xml")), names, strict=True):
        for folder, suffix in (("alto", ".xml"), ("jpg", ".jpg")):
            (tmp_path / folder).mkdir(exist_ok=True)
            shutil.copy(page.with_suffix(suffix), tmp_path / folder / f"{name}{suffix}")
    manifests = prepare_copiste(tmp_path, tmp_path / "work")
    assert "sigle pour Nova Ljubljanska banka." in texts(manifests)["train"]
    for name, manifest in zip(names, manifests.values(), strict=True):
        assert {item.id.rpartition("-")[0] for item in read_manifest(manifest)} == {name}
        assert Image.open(read_manifest(manifest)[0].path).height == 64


def test_a_folder_in_neither_layout_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="no train data in the public layout"):
        prepare(tmp_path, tmp_path / "work", partial(an4.list_part, tmp_path))
