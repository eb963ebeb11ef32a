"""Amounts as people type them."""

import re

from lmdecode.errors import InputError

_AMOUNT = re.compile(r"(\d{1,18}(?:\.\d*)?)\s*(?:([kmgt])(i?))?b?", re.IGNORECASE)


def parse_amount(amount: int | str, option: str) -> int:
    """A number of bytes or n-grams. "256M" and "256 MB" are 256 million; "256MiB" counts in powers of two."""
    match = _AMOUNT.fullmatch(str(amount).strip())
    if match is None:
        raise InputError(f"{option} is an amount such as 500k, 256M or 1.5G, not {amount!r}")
    number, prefix, binary = match.groups()
    scale = (1024 if binary else 1000) ** ("kmgt".index(prefix.lower()) + 1) if prefix else 1
    return min(round(float(number) * scale), 2**62)
