import json

import pytest

from lmdecode import InputError
from lmdecode.inputs.hotwords import read_hotwords
from lmdecode.inputs.labels import read_labels


def saved(folder, name, content):
    (folder / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return folder / name


@pytest.mark.parametrize(
    ("name", "content", "labels"),
    [
        ("l.json", ["", " ", "a"], ["", " ", "a"]),
        ("l.json", {"a": 2, "<pad>": 0, "|": 1}, ["<pad>", "|", "a"]),
        ("l.json", {"1": "|", "0": "<pad>", "2": "a"}, ["<pad>", "|", "a"]),
        ("l.JSON", {"labels": ["", "a"], "is_bpe": False}, ["", "a"]),
        ("l.txt", "\n \na\n7\n", ["", " ", "a", "7"]),
        ("l.txt", "\ufeff<blk>\r\n|\r\na \r\n\r\n", ["<blk>", "|", "a"]),
        ("syms.txt", "<ctc> 0\n<space> 1\n7 3\na 2\n", ["<ctc>", "<space>", "a", "7"]),
        ("syms.txt", "<ctc>\t0\n\n \t1\n", ["<ctc>", " "]),
    ],
)
def test_every_form_of_label_file(tmp_path, name, content, labels):
    assert read_labels(saved(tmp_path, name, content)).labels == labels


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("l.json", {"a": 0, "b": 2}, "no label has the index 1"),
        ("l.json", [1, 2], "expected a JSON list"),
        ("l.json", "[", "not valid JSON"),
        ("l.json", "[" * 100_000, "not valid JSON"),
        ("l.txt", '["", "a"]', "holds 1 labels"),
        ("l.txt", "\na\n\nb\n", "several empty lines"),
        ("syms.txt", "Symbols\n<ctc> 0\na 1\n", "'Symbols' is not a symbol and its index"),
    ],
    ids=range(7),
)
def test_faults_in_label_files(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_labels(saved(tmp_path, name, content))


def test_a_model_folder_gives_its_added_tokens_and_padding_id(tmp_path):
    saved(tmp_path, "vocab.json", {"a": 0, "|": 1, "[UNK]": 2, "[PAD]": 3})
    saved(tmp_path, "added_tokens.json", {"</s>": 5, "<s>": 4})
    saved(tmp_path, "config.json", {"vocab_size": 6, "pad_token_id": 3})
    found = read_labels(tmp_path)
    assert (found.labels, found.blank) == (["a", "|", "[UNK]", "[PAD]", "<s>", "</s>"], 3)
    saved(tmp_path, "config.json", {"vocab_size": 4, "pad_token_id": 3})
    assert read_labels(tmp_path).labels == ["a", "|", "[UNK]", "[PAD]"]


def test_hotwords_with_and_without_weights(tmp_path):
    content = "\ufeff# names\r\nnew  york\t2.5\r\n\r\n"
    content += 'apollo 13\r\n"oh, no",3\r\nÉtienne; 1,5\r\n1,000\r\n'
    assert read_hotwords(saved(tmp_path, "h.txt", content)) == {
        "new york": 2.5,
        "apollo 13": None,
        "oh, no": 3,
        "Étienne": 1.5,
        "1,000": None,
    }
    with pytest.raises(InputError, match=r"h\.txt: line 2"):
        read_hotwords(saved(tmp_path, "h.txt", "a\t1\nb\theavy\n"))


def test_hotwords_in_a_spreadsheet(tmp_path):
    table = 'Names\n\nBoost;Term;Note\n"2,5";new york;city\n;apollo 13;\n'
    assert read_hotwords(saved(tmp_path, "h.csv", table)) == {"new york": 2.5, "apollo 13": None}
    with pytest.raises(InputError, match=r"h\.csv: line 6"):
        read_hotwords(saved(tmp_path, "h.csv", table + "n/a;paris;\n"))
