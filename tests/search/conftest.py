from itertools import count

import pytest

from tests.search.toys import collect, document


@pytest.fixture
def page(tmp_path):
    """page(lines, labels, **info) is a new collection with the one document "p"."""
    numbers = count()
    return lambda *content, **info: collect(
        tmp_path / f"{next(numbers)}.collection", document("p", *content, **info)
    )
