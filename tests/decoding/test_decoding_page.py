import re
from pathlib import Path


def test_the_examples_of_the_decoding_page_run():
    page = (Path(__file__).parents[2] / "docs" / "decoding.md").read_text(encoding="utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["tuned"].decode(names["emissions"]).text == "the cat sat"
