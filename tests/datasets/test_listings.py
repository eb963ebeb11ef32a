from pathlib import Path

import numpy as np
import pytest
import soundfile

from lmdecode import InputError
from lmdecode.datasets.listings import read_listing
from lmdecode.datasets.media import find_media
from lmdecode.datasets.recordings import item_blocks
from lmdecode.lm.corpus import read_text


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(files):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content.encode())

    return make


def found(source, *fields):
    return [tuple(getattr(item, name) for name in fields) for item in find_media([source])]


def test_common_voice_keeps_its_recordings_in_clips(tree):
    tree({"cv/dev.tsv": 'client_id\tpath\tsentence\nx\ta.mp3\t"Oui\n', "cv/clips/a.mp3": ""})
    assert found("cv/dev.tsv", "id", "path", "text") == [("a", Path("cv/clips/a.mp3"), '"Oui')]


@pytest.mark.parametrize("source", ["egs/data/dev", "egs/data/dev/wav.scp", "egs/data/dev/segments"])
def test_a_kaldi_folder(tree, tmp_path, source):
    tree(
        {
            "egs/wav/my call.wav": "",
            "egs/data/dev/wav.scp": "r1 wav/my call.wav\r\n\r\nr2\tsph2pipe -f wav -p -c 2 /b.sph |\n",
            "egs/data/dev/segments": "\ufeffu1 r1 0.5 2.1\nu2  r1 3 -1\nu3 r2 0 1\n",
            "egs/data/dev/text": "u1 good day\nu2\n",
        }
    )
    call = tmp_path / "egs/wav/my call.wav"
    assert found(source, "id", "path", "text", "offset", "duration", "channel") == [
        ("u1", call, "good day", 0.5, 1.6, None),
        ("u2", call, "", 3, None, None),
        ("u3", Path("/b.sph"), None, 0, 1, 1),
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"d/wav.scp": "r sox a.wav -t wav - speed 0.9 |\n"}, "line 1: is a command"),
        ({"d/wav.scp": "r a.wav\nr b.wav\n"}, "occurs twice"),
        ({"d/wav.scp": "r a.wav\n", "d/segments": "u r 2 1\n"}, "a later end"),
        ({"d/wav.scp": "r a.wav\n", "d/segments": "u q 1 2\n"}, "no recording 'q'"),
        ({"m.tsv": "path\toffset\na.wav\tsoon\n"}, "the offset of 'a' is 'soon'"),
        ({"m.txt": "a.wav\nand so on\n"}, "line 2 is not the path"),
        ({"m.txt": "just some words\n"}, "no header row"),
    ],
)
def test_what_cannot_be_read_is_named(tree, files, message):
    tree(files)
    with pytest.raises(InputError, match=message):
        find_media([next(iter(files))])


def test_a_list_of_paths(tree):
    tree(
        {
            "lists/todo.lst": 'To do\n\n"in/a b.wav"\r\nin\\c.WAV \n',
            "in/a b.wav": "",
            "gt.txt": "1.png\tun mot\n",
        }
    )
    assert found("lists/todo.lst", "path") == [(Path("in/a b.wav"),), (Path("in/c.WAV"),)]
    assert found("gt.txt", "id", "text") == [("1", "un mot")]


def test_stretches_as_they_are_typed(tree):
    tree(
        {
            "nemo.csv": "path;offset;duration\na.wav;0;1,5\na.wav;1:02.5;\nb.wav;;unknown\n```\n",
            "ends.tsv": "path\tStart (s)\tend_ms\na.wav\t1\t2500\na.wav\t3\t4000\nclip.wav\t60\t62000\n",
        }
    )
    fields = "id", "offset", "duration"
    assert found("nemo.csv", *fields) == [("a@0", 0, 1.5), ("a@62.5", 62.5, None), ("b", None, None)]
    assert found("ends.tsv", *fields) == [("a@1", 1, 1.5), ("a@3", 3, 1), ("clip", None, None)]


def test_channels(tree):
    tree({"m.csv": "path,channel\ntwo.wav,A\ntwo.wav,1\none.wav,1\nx.wav,BBC\n"})
    for name, channels in (("one.wav", 1), ("two.wav", 2)):
        soundfile.write(name, np.zeros((10, channels)), 8000)
    assert found("m.csv", "id", "channel") == [("two-0", 0), ("two-1", 1), ("one", None), ("x", None)]


def test_language_models_read_the_texts_of_what_the_other_commands_take(tree):
    page = '<alto><Page><TextLine ID="l"><String CONTENT="sur la page"/></TextLine></Page></alto>'
    tree({"d/a.xml": page, "d/METS.xml": "<mets/>", "d/b.txt": "plain", "d/c.trans.txt": "1-2 A BOOK\n"})
    tree(
        {"k/wav.scp": "r a.wav\n", "k/text": "r said so\n", "m.tsv": "path\ttext\nd/a.xml\t\nx.png\ta line\n"}
    )
    assert list(read_text(["d", "k", "m.tsv"])) == [
        "sur la page",
        "plain",
        "A BOOK",
        "said so",
        "sur la page",
        "a line",
    ]


def test_a_spreadsheets_quotes_around_commas_are_no_part_of_a_text(tree):
    tree({"m.tsv": 'path\ttext\na.png\t"oui, madame"\nb.png\tnon\n'})
    assert found("m.tsv", "text") == [("oui, madame",), ("non",)]


def test_a_recording_with_a_single_stretch_is_told_from_a_clip(tree):
    tree({"m.csv": "path,start,end\ntalk.wav,1,3\nclip.wav,60,64\nfirst.wav,0.2,4\ndated.wav,May,June\n"})
    for name in ("talk", "clip", "first", "dated"):
        soundfile.write(f"{name}.wav", np.zeros(4 * 8000), 8000)
    assert found("m.csv", "offset", "duration") == [(1, 2), *[(None, None)] * 3]


@pytest.mark.parametrize(
    ("offset", "duration", "read", "announced"),
    [("", 4, 4.9, False), ("", 4.85, 4.9, False), ("", 5, 4.9, False), (0, 4, 4, False), ("", 2, 2, True)],
)
def test_a_rounded_duration_stands_for_the_whole_file(tree, caplog, offset, duration, read, announced):
    tree({"m.csv": f"path,offset,duration\na.wav,{offset},{duration}\n"})
    soundfile.write("a.wav", np.zeros(49 * 800), 8000)
    [item] = read_listing(Path("m.csv"))
    assert sum(map(len, item_blocks(item, 8000, None))) == read * 8000
    assert ("only the first 2 s of 4.9 s" in caplog.text) == announced


def test_saved_emissions_are_not_cut_by_a_rounded_duration(tree, cli):
    tree({"labels.json": '["", "a", "b"]', "m.tsv": "path\tduration\na.npy\t1\n"})
    np.save("a.npy", np.eye(3, dtype=np.float32)[[1, *[0] * 17, 2]])
    assert cli("decode", "m.tsv", "--labels", "labels.json", "--frame-rate", 10).out.split()[-1] == "ab"
