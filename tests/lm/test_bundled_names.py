from lmdecode import pretrained
from lmdecode.lm import load_lm
from tests.decoding.toys import train


def test_a_file_hides_a_bundled_lm_but_a_folder_of_results_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "french").mkdir()
    (tmp_path / "french" / "letter.txt").write_text("bonjour")
    assert load_lm("French").path == load_lm("french").path == pretrained.FRENCH_NGRAM
    (tmp_path / "english").write_bytes(train(tmp_path, "own.arpa", ["a b"], order=2).read_bytes())
    assert "the" not in load_lm("english")
