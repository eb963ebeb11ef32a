import pytest

from tests.training.toys import random_texts, write_corpus


@pytest.fixture(scope="session")
def toy_lines(tmp_path_factory):
    """The training and dev manifests of a corpus of printed lines."""
    folder = tmp_path_factory.mktemp("lines")
    train = write_corpus(folder / "train.tsv", random_texts(48, 0))
    return train, write_corpus(folder / "dev.tsv", random_texts(8, 1))
