import csv
import gzip

import pytest

from lmdecode import InputError
from lmdecode.datasets.manifest import as_cell, by_id, read_manifest
from lmdecode.datasets.references import read_texts

CLEAN = [("a", "x/a.wav", '"Oh, no" she said'), ("b", "b.wav", "")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.tsv", 'id\tpath\ttext\na\tx/a.wav\t"Oh, no" she said\nb\tb.wav\t\n'),
        (
            "m.tsv",
            '\ufeffTitle\r\n\r\nID\t Path\tTEXT\r\na\tx\\a.wav\t"Oh, no" she said\r\n\t\t\r\nb\tb.wav\r\n',
        ),
        ("m.tsv", '"id"\t"path"\t"text"\n"a"\t"x/a.wav"\t"""Oh, no"" she said"\n"b"\t"b.wav"\t""\n'),
        ("m.tsv", 'id\tpath\ttext\na\tx/a.wav\t"""Oh, no"" she said"\nb\tb.wav\t\n'),
        ("m.csv", 'id,path,text\na,x/a.wav,"""Oh, no"" she said"\nb,b.wav,\n'),
        ("m.CSV", 'sep=;\ntext;id;path;\n"""Oh, no"" she said";a;x/a.wav;\n;b;b.wav;\n'),
        (
            "m.jsonl",
            '{"id": "a", "audio_filepath": "x/a.wav", "text": "\\"Oh, no\\" she said"}\n\n'
            '{"id": "b", "path": "b.wav", "text": ""}',
        ),
    ],
)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    rows = [(item.id, item.path, item.text) for item in read_manifest(tmp_path / name)]
    assert rows == [(key, tmp_path / path, text) for key, path, text in CLEAN]


def test_ids_default_to_paths_and_other_columns_are_kept(tmp_path):
    (tmp_path / "m.tsv.gz").write_bytes(gzip.compress(b"path\tGroup\n./x/a.1.wav\tann\n"))
    [item] = read_manifest(tmp_path / "m.tsv.gz")
    assert (item.id, item.text, item.extra) == ("x/a.1", None, {"group": "ann"})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.tsv", b"a.wav\thello\n", "no header row"),
        ("m.tsv", b"", "no header row"),
        ("m.csv", b"path,text\na.wav,oh, no\n", "line 2 has 3 cells"),
        ("m.csv", b'path,text\na.wav,"oh no\nb.wav,yes\n', "line 2.*quotation mark"),
        ("m.tsv", b"id\tpath\ttext\na a.wav hello\n", "line 2 has 1 cell"),
        ("m.tsv", b"path\ttext\ttext\n", "two columns named 'text'"),
        ("m.tsv", "path\ttext\na.wav\tété\n".encode("latin-1"), "not UTF-8"),
        ("m.jsonl", b'{"path": "a.wav"}\n{"path": ', "line 2 is not a JSON object"),
        ("m.jsonl", b'{"path": ["a.wav"]}', "must be a string"),
    ],
)
def test_faults_name_the_file_and_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_manifest(tmp_path / name)


def test_repeated_ids_are_refused_where_they_matter(tmp_path):
    (tmp_path / "m.tsv").write_text("id\ttext\na\tone\na\ttwo\n")
    with pytest.raises(InputError, match="'a' occurs twice"):
        by_id(read_manifest(tmp_path / "m.tsv"), "m.tsv")


@pytest.mark.parametrize(
    "texts",
    [
        ["=1+1", "+33 1 42", "-a, b", "@home", '"yes he said', "'=quoted", "''-", "'tis", "plain", ""],
        ['"Oh, no"', "none of the others has a comma"],
        ['"a ""b"" c"'],
    ],
)
def test_a_cell_stays_text_in_a_spreadsheet_and_reads_back_the_same(tmp_path, texts):
    expected = {f"-{number}": text for number, text in enumerate(texts)}
    lines = [f"{as_cell(key)}\t{as_cell(text)}\n" for key, text in expected.items()]
    cells = list(csv.reader(lines, dialect="excel-tab"))
    assert len(cells) == len(texts)
    assert not any(cell.startswith(tuple("=+-@")) for row in cells for cell in row)
    (tmp_path / "ours.tsv").write_text("".join(["id\ttext\n", *lines]))
    (tmp_path / "no-header.txt").write_text("".join(lines))
    for name, dialect in (("saved.tsv", "excel-tab"), ("saved.csv", "excel")):
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file, dialect).writerows([["id", "text"], *cells])
    for path in tmp_path.iterdir():
        assert read_texts(path) == expected, path.name
    assert {item.id: item.text for item in read_manifest(tmp_path / "ours.tsv")} == expected


def test_a_line_break_in_a_spreadsheets_cell_makes_no_row(tmp_path):
    (tmp_path / "m.tsv").write_text('id\ttext\na\t"one ""1""\n\ntwo"\nb\t"open\nc\tshut"\nd\t"last\n')
    assert read_texts(tmp_path / "m.tsv") == {"a": 'one "1"  two', "b": '"open', "c": 'shut"', "d": '"last'}
