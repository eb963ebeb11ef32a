import json

import numpy as np
import pytest

from lmdecode import Decoder, InputError
from lmdecode.datasets.hotwords import read_hotwords
from lmdecode.datasets.labels import read_labels
from tests.text.test_other_scripts import said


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
        ("sp.vocab", "<unk>\t0\n▁да\t-0\n7\t-2.5\n", ["<unk>", "▁да", "7"]),
        ("l.txt", "<blk>\na\n  \t\n", ["<blk>", "a"]),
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
        ("sp.model", "text", "not a SentencePiece model"),
    ],
    ids=range(8),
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


@pytest.mark.parametrize(
    ("content", "columns", "script", "options"),
    [
        ("д\nа\nн\n", ["", *"дан "], "да на", []),
        ("д\nа\nн\n", ["", *"дан"], "дана", []),
        ("д\nа\nн\n \n", ["", *"дан"], "дана", ["--blank", "0"]),
        ("д\nа\nн\n \n", ["", *"дан"], "дана", []),
        ("_\nд\nа\n \n", [*"_да "], "да да", ["--blank", "0"]),
        ("<blk>\n|\nд\nа\n \n", ["", *" да"], "да да", []),
        ("<blk> 0\n▁д 1\nа 2\n#0 3\n#1 4\n#2 5\n", ["", " д", "а"], [" д", "а", " д"], []),
        ("д\n|\n{\n}\n~\n\\\n^\n", ["", *"д|{}~\\^"], "д|д", []),
    ],
)
def test_a_file_is_fitted_to_the_columns(cli, tmp_path, content, columns, script, options):
    np.save(tmp_path / "a.npy", said(columns, script))
    outcome = cli("decode", tmp_path / "a.npy", "--labels", saved(tmp_path, "l.txt", content), *options)
    assert (outcome.status, outcome.out.strip()) == (0, "".join(script).strip())


def test_a_sentencepiece_model_with_byte_fallback_and_a_last_blank(cli, tmp_path):
    from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

    prefix = tmp_path / "sp"
    options = {"vocab_size": 280, "byte_fallback": True, "hard_vocab_limit": False, "minloglevel": 2}
    SentencePieceTrainer.train(sentence_iterator=iter(["καλή μέρα"] * 9), model_prefix=prefix, **options)
    labels = read_labels(f"{prefix}.model").labels
    pieces = SentencePieceProcessor(f"{prefix}.model").encode("καλή 夜", out_type=str)
    np.save(tmp_path / "a.npy", np.roll(said(["", *labels], pieces), -1, 1))
    for suffix in (".model", ".vocab"):
        assert cli("decode", tmp_path / "a.npy", "--labels", f"{prefix}{suffix}").out == "καλή 夜\n"


def test_the_decoder_names_the_cure_for_labels_that_do_not_fit():
    labels, emissions = [*"дан"], said(["", *"дан"], "дана")
    with pytest.warns(UserWarning, match=r'pass \["", \*labels\]'):
        Decoder(labels).decode(emissions)
    with pytest.raises(InputError, match="insert an empty label at its column, 0"):
        Decoder(labels, blank=0).decode(emissions)
    with pytest.raises(InputError, match="PaddleOCR"):
        Decoder(labels[:2]).stream().push(emissions)
    assert Decoder(["<blk>", *labels, "#0", "#1"]).decode(emissions).text == "дана"


def test_a_phoneme_model_keeps_its_delimiter(cli, tmp_path):
    saved(tmp_path, "vocab.json", {"<pad>": 0, "t": 1, "ʃ": 2, "tʃ": 3, "<unk>": 4})
    saved(tmp_path, "tokenizer_config.json", {"tokenizer_class": "Wav2Vec2PhonemeCTCTokenizer"})
    assert Decoder(read_labels(tmp_path).labels).decode(said(range(5), [1, 2, 3])).text == "t ʃ tʃ"
    np.save(tmp_path / "a.npy", said(range(5), [3, 1]))
    lexicon = saved(tmp_path, "words.txt", "cht tʃ t\n")
    assert cli("decode", tmp_path / "a.npy", "--labels", tmp_path, "--lexicon", lexicon).out == "cht\n"


@pytest.mark.parametrize(
    ("name", "content", "expected", "warning"),
    [
        (
            "h.txt",
            "Köln, 50667\nBonn, 3\nUlm\t2024\n",
            {"Köln, 50667": None, "Bonn": 3, "Ulm": 2024},
            "one phrase",
        ),
        ("h.csv", "phrase,weight\nBonn,2\nUlm,1.5\nTotal,3.5\n", {"Bonn": 2, "Ulm": 1.5}, "a sum"),
        ("h.txt", "Städte\n\nBonn,2\nA 7,1\nUlm,3\n", {"Bonn": 2, "A 7": 1, "Ulm": 3}, "a title"),
        ("h.txt", "```text\nBonn\nShell\nTotal\n```\n", dict.fromkeys(["Bonn", "Shell", "Total"]), ""),
        ("h.md", "```\n| Phrase | Weight |\n|---|--:|\n| Bonn | 2 |\n```\n", {"Bonn": 2}, ""),
        ("h.csv", "Keyword,Note\nBonn,city\n", {"Bonn": None}, ""),
    ],
)
def test_what_is_no_weight_or_no_phrase(tmp_path, recwarn, name, content, expected, warning):
    assert read_hotwords(saved(tmp_path, name, content)) == expected
    assert [warning in str(caught.message) for caught in recwarn] == [True] * bool(warning)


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
