"""A lexicon over labels that have no word boundary."""

from lmdecode import Decoder
from tests.decoding.toys import frames, write_arpa

PHONEMES = ["", "DH", "AH", "K", "AE", "T", "S"]
LEXICON = {"the": "DH AH", "cat": "K AE T", "cats": "K AE T S", "sat": "S AE T", "at": "AE T"}
EMISSIONS = frames("DH; AH; K; AE; T; S; AE; T", PHONEMES)


def test_the_lm_chooses_where_words_end(tmp_path):
    for text in ("the cat sat", "the cats at"):
        scores = {word: -1 if word in text.split() else -3 for word in LEXICON}
        lm = tmp_path / f"{text}.arpa"
        write_arpa(lm, scores | {"<s>": -99, "</s>": -1, "<unk>": -4})
        decoder = Decoder(PHONEMES, lm, lexicon=LEXICON)
        result = decoder.decode(EMISSIONS, confidence=True)
        assert result.text == text
        assert [word.text for word in result.words] == text.split()
    assert [(word.start, word.end) for word in result.words] == [(0, 2), (2, 6), (6, 8)]
    stream = decoder.stream()
    stream.push(EMISSIONS)
    assert stream.finish().text == text


def test_no_lm_is_needed():
    assert Decoder(PHONEMES, lexicon=LEXICON).decode(EMISSIONS[:5]).text == "the cat"


def test_a_list_of_words_over_letters_still_gives_one_word():
    labels = ["", "a", "b"]
    emissions = frames("a; b; a.6/_.4", labels)
    assert Decoder(labels, lexicon=["ab", "a"]).decode(emissions).text == "ab"
