import pytest

from lmdecode import InputError
from lmdecode.storage.files import atomic_file, atomic_folder, read_versioned, write_json


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_file(tmp_path / "a.txt") as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a.txt": "old"}


def test_a_name_of_the_greatest_length_can_be_written(tmp_path):
    write_json(tmp_path / ("a" * 250 + ".json"), 1)
    assert contents(tmp_path) == {"a" * 250 + ".json": "1\n"}


def test_a_folder_is_replaced_only_by_a_whole_one_and_keeps_other_files(tmp_path):
    with atomic_folder(tmp_path / "m", "marker") as folder:
        (folder / "marker").write_text("1")
    (tmp_path / "m" / "notes").write_text("mine")
    with pytest.raises(OSError, match="full"), atomic_folder(tmp_path / "m", "marker") as folder:
        (folder / "marker").write_text("2")
        raise OSError("full")
    assert contents(tmp_path) == {"m/marker": "1", "m/notes": "mine"}
    with atomic_folder(tmp_path / "m", "marker") as folder:
        (folder / "marker").write_text("3")
    assert contents(tmp_path) == {"m/marker": "3", "m/notes": "mine"}
    with pytest.raises(InputError, match="has no other"), atomic_folder(tmp_path / "m", "other"):
        pass


def test_a_newer_format_version_asks_for_an_upgrade(tmp_path):
    write_json(tmp_path / "a.json", {"format": "thing", "version": 2})
    with pytest.raises(InputError, match="upgrade lmdecode"):
        read_versioned(tmp_path / "a.json", "thing", 1)
