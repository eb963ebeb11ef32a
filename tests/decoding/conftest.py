import pytest

from tests.decoding.toys import sentences, train, unigrams


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """The words a, b and ab at log10 -1, and <unk> at -2, with the weight 0.5."""
    return {unigrams(tmp_path_factory.mktemp("toy") / "toy.arpa", {"a": -1, "b": -1, "ab": -1}): 0.5}


@pytest.fixture(scope="session")
def words(tmp_path_factory):
    return train(tmp_path_factory.mktemp("words"), "words.arpa", sentences(), order=3)


@pytest.fixture(scope="session")
def chars(tmp_path_factory):
    return train(tmp_path_factory.mktemp("chars"), "chars.arpa", sentences(), order=4, unit="char")
