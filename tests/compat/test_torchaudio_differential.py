"""The same calls through torchaudio and through its adapter, argument by argument."""

import itertools
import math
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from flashlight.lib.text import dictionary as flashlight
from torchaudio.models import decoder as real

from lmdecode import InputError, NgramLM
from lmdecode.compat import torchaudio as ours
from lmdecode.compat.torchaudio.dictionary import Dictionary

TOKENS = ["-", "|", "a", "b", "c", "<unk>", "<laugh>"]
WORDS = ["a", "b", "ab", "ba", "cab"]
SPELLED = {word: [*word, "|"] for word in WORDS}


@pytest.fixture
def write(tmp_path):
    """write(lines), or write({word: tokens}) for a lexicon."""
    names = (tmp_path / f"{number}.txt" for number in itertools.count())

    def make(lines):
        if isinstance(lines, dict):
            lines = [" ".join([word, *spelling]) for word, spelling in lines.items()]
        (path := next(names)).write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return str(path)

    return make


@pytest.fixture
def token_lm(write_arpa, write, tmp_path):
    scores = {"a": -1, "b": -1.2, "|": -0.7, "<laugh>": -2, "| b": -0.1, "a b": -0.3, "| |": -1.5}
    return {"lm": write_arpa(tmp_path / "tokens.arpa", scores), "lm_dict": write(TOKENS)}


@pytest.fixture
def batch(frames):
    return lambda *rows: torch.from_numpy(frames(TOKENS, *rows))[None]


def noise(items=8, length=10):
    """A blank comes first and a silence last, where the two differ on purpose."""
    emissions = 2 * torch.randn(items, length, len(TOKENS), generator=torch.Generator().manual_seed(0))
    emissions[:, 0, 0] += 15
    emissions[:, -1, 1] += 15
    return emissions


def own_lm(module):
    class Bigrams(module.CTCDecoderLM):
        def __init__(self):
            module.CTCDecoderLM.__init__(self)
            self.last = {}

        def start(self, start_with_nothing):
            return module.CTCDecoderLMState()

        def score(self, state, index):
            self.last[child := state.child(index)] = index
            return child, torch.tensor(-0.3 - 0.27 * ((7 * index + 3 * self.last.get(state, 0)) % 5))

        def finish(self, state):
            return state.child(-1), -0.1 * self.last.get(state, 0)

    return Bigrams()


def agreed(emissions, lexicon, tokens=TOKENS, lm=None, **options):
    """Our best hypothesis for the first item, once all items are found equal to torchaudio's."""
    mine, theirs = (
        module.ctc_decoder(lexicon, tokens, lm(module) if callable(lm) else lm, **options)(emissions)
        for module in (ours, real)
    )
    for (found, *_), (expected, *_) in zip(mine, theirs, strict=True):
        assert found.words == expected.words
        assert found.tokens.tolist() == expected.tokens.tolist()
        assert found.timesteps.tolist() == expected.timesteps.tolist()
        assert found.score == pytest.approx(expected.score, abs=1e-3)
    return mine[0][0]


@pytest.mark.parametrize("options", [{}, {"lm_weight": 0.6, "word_score": 0.7, "sil_score": -0.2}])
def test_noise_with_a_lexicon(write, toy_lm, options):
    assert agreed(noise(), write(SPELLED), lm=toy_lm, beam_size=500, **options).words


@pytest.mark.parametrize("options", [{}, {"beam_size_token": 2}, {"lm_weight": 0.4, "sil_score": 0.5}])
def test_noise_without_a_lexicon(token_lm, options):
    assert len(agreed(noise(), None, beam_size=500, **token_lm, **options).tokens) > 2


@pytest.mark.parametrize("numbered", [True, False])
def test_noise_with_an_lm_of_the_users(write, numbered):
    lm_dict = write([*WORDS, "<unk>"]) if numbered else None
    assert agreed(noise(4), write(SPELLED), lm=own_lm, lm_dict=lm_dict, lm_weight=0.8, word_score=0.5).words


def test_spare_columns_and_spare_tokens(write, toy_lm, batch):
    emissions = batch("a", "b", "|", {"a": 0.6, "b": 0.4}, "|")
    with pytest.warns(UserWarning, match="7 columns for 5 tokens"):
        assert agreed(emissions, write(SPELLED), TOKENS[:5], toy_lm).words == ["ab", "b"]
    with pytest.warns(UserWarning, match="5 columns for 7 tokens"):
        assert agreed(emissions[..., :5].contiguous(), write(SPELLED), lm=toy_lm).words == ["ab", "b"]


def test_a_word_lm_without_a_lexicon_scores_tokens_as_words(write_arpa, write, batch, tmp_path):
    lm = write_arpa(tmp_path / "words.arpa", {"a": -2, "b": -1, "abba": -1, "baba": -1, "cab": -1, "b a": -1})
    with pytest.warns(UserWarning, match="seems to be of words"):
        best = agreed(batch("-", {"a": 0.6, "b": 0.4}, "c"), None, lm=lm, lm_dict=write(TOKENS))
    assert best.tokens.tolist() == [1, 3, 4, 1]


def test_lm_dict_gives_the_lms_names_for_the_tokens(token_lm, write, batch):
    swapped = write(["-", "|", "b", "a", *TOKENS[4:]])
    either = batch("-", "|", {"a": 0.5, "b": 0.5})
    assert agreed(either, None, **token_lm).tokens[-2] == 3
    assert agreed(either, None, lm=token_lm["lm"], lm_dict=swapped).tokens[-2] == 2


def test_words_that_the_lm_lacks_cost_its_unk_and_stay_apart(write, toy_lm, batch):
    lexicon = write({word: [*word, "|"] for word in ("a", "cab", "cac", "cabcac")})
    emissions = batch(*"cab", {"|": 0.99, "-": 0.01}, *"cac|")
    assert agreed(emissions, lexicon, lm=toy_lm, lm_weight=1).words == ["cab", "cac"]


@pytest.mark.parametrize("lm", [None, "toy", own_lm])
@pytest.mark.parametrize(
    ("lexicon", "spoken", "words"),
    [
        ({"ab": "ab", "ba": "ba", "cab": "cab"}, "ab-ba-cab", ["ab", "ba", "cab"]),
        ({"ab": "ab", "ba": "ba"}, "|ab|-|ba", ["ab", "ba"]),
        ({"a": "a|", "b": "b", "ab": "c|c|"}, "a|bc|c|-|b", ["a", "b", "ab", "b"]),
        ({"a": "|a", "b": "|b"}, "-|a|b-", ["a", "b"]),
        ({"a": "a|", "[laughter]": ["<laugh>", "|"]}, [*"a|", "<laugh>", "|"], ["a", "[laughter]"]),
    ],
)
def test_a_word_ends_where_its_spelling_does(lexicon, spoken, words, lm, write, toy_lm, batch):
    options = {"lm": toy_lm if lm == "toy" else lm, "lm_weight": 0.5 if lm else 2}
    assert agreed(batch(*spoken), write(lexicon), **options).words == words


def test_subwords_with_the_blank_for_silence(write, toy_lm, frames):
    tokens = ["<blk>", "▁a", "▁b", "b", "<0x41>"]
    emissions = torch.from_numpy(frames(tokens, "▁a", "b", "<blk>", {"▁a": 0.6, "▁b": 0.4}))[None]
    lexicon = write({"a": ["▁a"], "b": ["▁b"], "ab": ["▁a", "b"]})
    best = agreed(emissions, lexicon, tokens, toy_lm, blank_token="<blk>", sil_token="<blk>")
    assert best.words == ["ab", "b"]


def test_words_without_silences_equal_brute_force(write, toy_lm):
    """torchaudio is no oracle here, since it cannot hold the last token of such a word."""
    lm, words = NgramLM(toy_lm), ["a", "b", "ab", "ba"]
    emissions = 2 * torch.randn(6, 5, 4, generator=torch.Generator().manual_seed(1))

    def splits(text):
        if not (text := text.lstrip("|")):
            return [[]]
        return [[w, *rest] for w in words if text.startswith(w) for rest in splits(text[len(w) :])]

    def language(sentence):
        state, total = lm.start(), 0.9 * len(sentence)
        for word in [*sentence, "</s>"]:
            (score,), (state,) = lm.score([state], [word])
            total += 0.5 * score / math.log(10)
        return total

    paths = np.array(list(itertools.product(range(4), repeat=5)))
    texts = ["".join(TOKENS[token] for token, _ in itertools.groupby(path) if token) for path in paths]
    gains = {text: max(map(language, splits(text))) for text in set(texts)}
    decoder = ours.ctc_decoder(
        write({w: w for w in words}), TOKENS[:4], toy_lm, lm_weight=0.5, word_score=0.9
    )
    for matrix, (best,) in zip(emissions.numpy(), decoder(emissions), strict=True):
        totals = matrix[np.arange(5), paths].sum(1) + [gains[text] for text in texts]
        assert best.score == pytest.approx(totals.max(), abs=1e-3)


def test_special_tokens_and_repeated_silences_keep_their_places(write, batch):
    best = agreed(batch("-", "<unk>", "|", "-", "|", "<laugh>", "a", "-"), None)
    assert (best.tokens.tolist(), best.timesteps.tolist()) == ([1, 5, 1, 1, 6, 2, 1], [0, 2, 3, 5, 6, 7, 9])
    assert agreed(batch(*"-|-a|-||-b|-|-"), write(SPELLED)).tokens.tolist() == [1, 1, 2, 1, 1, 3, 1, 1, 1]


@pytest.mark.parametrize("ending", ["|", ""])
@pytest.mark.parametrize("lm", [None, "toy", own_lm])
@pytest.mark.parametrize(("unk_score", "last"), [(-1.0, "<unk>"), (-12.0, "b"), (-math.inf, "b")])
def test_unk_score_is_the_price_of_an_unknown_word(unk_score, last, lm, ending, write, toy_lm, batch):
    lexicon = write({word: word + ending for word in ("a", "b", "cab")})
    options = {"lm": toy_lm if lm == "toy" else lm, "lm_weight": 0.5 if lm else 2, "word_score": -0.3}
    emissions = batch("a", "|", {"c": 0.999, "b": 0.001}, "|")
    assert agreed(emissions, lexicon, unk_score=unk_score, **options).words == ["a", last]


@pytest.mark.parametrize(("count", "last"), [(1, "a"), (2, "b")])
def test_beam_size_token_limits_the_tokens_of_a_frame(count, last, write, toy_lm, batch):
    emissions = batch(*"ab|", {"a": 0.6, "b": 0.4}, "|")
    assert agreed(emissions, write(SPELLED), lm=toy_lm, beam_size_token=count).words == ["ab", last]


@pytest.mark.parametrize("with_lexicon", [True, False])
@pytest.mark.parametrize(("log_add", "tokens"), [(False, [1, 1, 1]), (True, [1, 2, 1, 1])])
def test_log_add_sums_the_paths(log_add, tokens, with_lexicon, write, batch):
    emissions = batch({"-": 0.55, "a": 0.45}, {"-": 0.8, "a": 0.2}, "|", "-")
    best = agreed(emissions, write(SPELLED) if with_lexicon else None, log_add=log_add)
    assert best.tokens.tolist() == tokens
    assert math.exp(best.score) == pytest.approx(0.56 if log_add else 0.44, abs=1e-4)


def test_the_decoders_lm_scores_alike(write, toy_lm):
    def scores(module, lm):
        decoder = module.ctc_decoder(write(SPELLED), TOKENS, lm)
        state, found = decoder.lm.start(False), []
        for word in ("ab", "b", "cab", "never seen"):
            state, score = decoder.lm.score(state, decoder.word_dict.get_index(word))
            found.append(score)
        return [*found, decoder.lm.finish(state)[1]]

    for lm in (toy_lm, None):
        assert scores(ours, lm) == pytest.approx(scores(real, lm))
    assert ours.ctc_decoder(None, TOKENS, lm := own_lm(ours)).lm is lm


def test_the_dictionary_has_flashlights_methods():
    def use(dictionary):
        dictionary.add_entry("c")
        dictionary.add_entry("A", 0)
        found = [dictionary.is_contiguous()]
        dictionary.add_entry("e", 4)
        found += [dictionary.is_contiguous(), dictionary.entry_size(), dictionary.index_size()]
        dictionary.add_entry("f")
        for mistake in (lambda: dictionary.add_entry("a"), lambda: dictionary.get_entry(3)):
            with pytest.raises(ValueError, match=r"'a'|3"):
                mistake()
        dictionary.set_default_index(1)
        found += [dictionary.contains("z"), dictionary.map_entries_to_indices(["A", "c", "f", "z"])]
        return [*found, dictionary.map_indices_to_entries([0, 4])]

    assert use(Dictionary(["a", "b"])) == use(flashlight.Dictionary(["a", "b"]))
    assert {name for name in dir(flashlight.Dictionary) if name[0] != "_"} <= set(dir(Dictionary))


def test_a_token_added_later_does_not_disturb_decoding(batch):
    decoder = ours.ctc_decoder(None, TOKENS)
    decoder.tokens_dict.add_entry("<star>")
    assert decoder.idxs_to_tokens([*decoder(batch("a"))[0][0].tokens, 7]) == ["|", "a", "|", "<star>"]


@pytest.mark.parametrize(("model", "count"), [("librispeech", 2), ("librispeech-4-gram", 3)])
def test_pretrained_files_are_torchaudios(model, count, tmp_path, monkeypatch):
    fetched = []

    def download(url, path, **_):
        fetched.append(url)
        Path(path).touch()

    monkeypatch.setattr("torch.hub.download_url_to_file", download)
    monkeypatch.setattr("torchaudio.utils.download.download_url_to_file", download)
    monkeypatch.setattr("torch.hub.get_dir", lambda: str(tmp_path / "theirs"))
    expected = real.download_pretrained_files(model)
    assert ours.download_pretrained_files(model)._asdict() == expected._asdict()
    assert len(fetched) == count
    monkeypatch.setattr("torch.hub.get_dir", lambda: str(tmp_path / "ours"))
    ours.download_pretrained_files(model)
    assert fetched[count:] == fetched[:count]
    with pytest.raises(InputError, match="librispeech-3-gram"):
        ours.download_pretrained_files("timit")


@pytest.mark.parametrize(
    "unused", [{"word_score": 1}, {"unk_score": -3}, {"unk_word": "?"}, {"lm_weight": 3}]
)
def test_an_argument_without_effect_is_warned_about_at_the_callers_line(unused):
    with pytest.warns(UserWarning, match=f"{min(unused)}: no effect") as caught:
        ours.ctc_decoder(None, TOKENS, **unused)
    assert caught[0].filename == __file__


def test_an_ordinary_program_hears_nothing(write, toy_lm, token_lm, batch, caplog):
    with warnings.catch_warnings(action="error"):
        ours.ctc_decoder(write(SPELLED), TOKENS, toy_lm)(batch(*"ab|"))
        ours.ctc_decoder(None, TOKENS, **token_lm)(batch(*"ab|"))
    assert not caplog.records


def test_an_lm_in_another_case_is_used(write, toy_lm, batch):
    lexicon = write({word.upper(): spelling for word, spelling in SPELLED.items()})
    (best,) = ours.ctc_decoder(lexicon, TOKENS, toy_lm)(batch(*"ab|", {"a": 0.6, "b": 0.4}))[0]
    assert best.words == ["AB", "B"]


@pytest.mark.parametrize("lm", ["toy", own_lm])
def test_input_that_fits_no_word_still_has_a_finite_result(lm, write, toy_lm, batch):
    decoder = ours.ctc_decoder(
        write({"cab": "cab|", "ba": "ba|"}), TOKENS, toy_lm if lm == "toy" else lm(ours)
    )
    for emissions in (batch(*"cab|ca"), batch(*"cab|b|"), batch(*"cab|b|").exp().round().log()):
        (best,) = decoder(emissions)[0]
        assert best.words == ["cab"]
        assert math.isfinite(best.score)
