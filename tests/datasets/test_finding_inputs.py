import pytest

from lmdecode import InputError
from lmdecode.datasets.finding import find_inputs

SUFFIXES = {".wav", ".flac", ".png", ".xml"}
PAGE = '<PcGts><Page imageFilename="scan.png"/></PcGts>'


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(*names, content=""):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)

    return make


def ids(*sources, **options):
    return [item.id for item in find_inputs(sources, SUFFIXES, **options)]


def test_a_folder_is_listed_in_natural_order_without_hidden_files_or_results(tree, tmp_path):
    tree("d/a10.wav", "d/a2.WAV", "d/sub/b.1.flac", "d/.x.wav", "d/notes.txt", "d/out/a.xml")
    (tmp_path / "d/sub/loop").symlink_to(tmp_path / "d")
    assert ids("d", skip="d/out") == ["a2", "a10", "sub/b.1"]


def test_ids_that_would_clash_become_paths(tree):
    tree("x/a.wav", "y/a.wav", "y/b.wav", "y/c.wav", "y/c.flac")
    assert ids("x", "y", "y/b.wav") == ["x/a", "y/a", "b", "y/c.flac", "y/c.wav"]


def test_a_page_stands_for_its_image_and_other_xml_is_left_out(tree):
    tree("d/scan.png", "d/line.png")
    tree("d/page/one.xml", content=PAGE)
    tree("d/METS.xml", content="<mets/>")
    tree("d/broken.xml", content="<alto")
    assert ids("d") == ["broken", "line", "page/one"]
    assert ids("d/scan.png", "d/page/one.xml") == ["one"]


def test_a_manifest_may_list_one_file_under_two_ids(tree):
    tree("m.tsv", content="id\tpath\nfirst\ta.wav\nsecond\ta.wav\n")
    assert ids("m.tsv", "b.wav") == ["first", "second", "b"]


def test_what_cannot_be_used_is_named(tree):
    tree("d/photo.heic")
    tree("texts.tsv", content="id\ttext\na\tb\n")
    tree("gap.tsv", content="id\tpath\na\ta.wav\nb\t\n")
    with pytest.warns(match="photo.heic"), pytest.raises(InputError, match="d: holds no input"):
        ids("d")
    with pytest.raises(InputError, match=r"texts\.tsv: has no path column"):
        ids("texts.tsv")
    with pytest.raises(InputError, match="the row 'b' has no path"):
        ids("gap.tsv")


def test_a_forbidden_subfolder_costs_the_others_nothing(tmp_path, monkeypatch):
    (tmp_path / "lost+found").mkdir()
    (tmp_path / "talk.wav").touch()
    listed = type(tmp_path).iterdir

    def guarded(folder):
        if folder.name == "lost+found":
            raise PermissionError(13, "Permission denied")
        return listed(folder)

    monkeypatch.setattr(type(tmp_path), "iterdir", guarded)
    with pytest.warns(UserWarning, match="found: left out, since it cannot be read"):
        assert [item.id for item in find_inputs([tmp_path], {".wav"})] == ["talk"]
