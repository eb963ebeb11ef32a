"""One way to transcribe, for sources that each had their own."""

import unicodedata
from collections.abc import Collection

_REWRITTEN = str.maketrans(
    {
        # Typography, and letter forms that a reader does not tell apart.
        "’": "'", "‘": "'", "“": '"', "”": '"', "¬": "-", "ſ": "s", "ẜ": "s", "⁊": "&", "đ": "d",
        "ꝙ": "q", "ꝑ": "p", "ꝓ": "p", "ᗅ": "A", "ᗞ": "D", "ᑕ": "C", "С": "C",
        # Editors' marks, which are not on the page.
        "⎀": None, "⋎": None, "⟦": None, "⟧": None,
    }
)  # fmt: skip


def conventional(text: str, labels: Collection[str]) -> str | None:
    """`text` in `labels`, without the marks of abbreviation. None if it has a letter that they lack.

    Struck text stays `>word<`, and raised letters stay after `^`: the sources agree on those.
    """
    letters = [
        letter if letter in labels else unicodedata.normalize("NFD", letter)[0]
        for letter in unicodedata.normalize("NFC", text).translate(_REWRITTEN)
        if not unicodedata.combining(letter)
    ]
    result = " ".join("".join(letters).split())
    return result if all(letter in labels for letter in result) else None
