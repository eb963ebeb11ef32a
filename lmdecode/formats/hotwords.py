"""Lists of words and phrases to favour."""

import math
import re

from lmdecode.errors import InputError
from lmdecode.formats.files import StrPath, read_lines

# A space alone does not set off a weight, since "apollo 13" is a phrase.
_WEIGHTED = re.compile(r"(.+?)\s*(?:\t|[;=]|[,:](?<!\d[,:])|[,:]\s)\s*([-+]?(?:\d+[.,]?\d*|\.\d+))")


def read_hotwords(path: StrPath) -> dict[str, float | None]:
    """A phrase a line, with its weight after a tab, comma, semicolon, colon or "=" where it has its own."""
    hotwords: dict[str, float | None] = {}
    for number, raw in enumerate(read_lines(path), 1):
        line = raw.strip().rstrip(",;\t ")
        if not line or line.startswith("# "):
            continue
        match = _WEIGHTED.fullmatch(line)
        phrase, weight = (match[1], float(match[2].replace(",", "."))) if match else (line, None)
        if not hotwords and re.fullmatch(r".*[\t,;]\s*\"?(weight|boost|score)\"?", line, re.IGNORECASE):
            continue
        if "\t" in phrase or not math.isfinite(weight or 0):
            raise InputError(f"{path}: line {number}: expected a phrase, or a phrase, a tab and a weight")
        if len(phrase) > 2 and phrase[0] == phrase[-1] == '"':
            phrase = phrase[1:-1]
        hotwords[" ".join(phrase.split())] = weight
    return hotwords
