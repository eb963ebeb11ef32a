"""Numbers as they are spoken, for recognisers that write only letters."""

import re
from collections import Counter
from functools import lru_cache
from itertools import islice, product

from lmdecode.errors import InputError

_MAX_DIGITS = 15
"""A longer number is a code, and is read digit by digit."""
_MAX_FORMS = 12

_CURRENCIES = {"$": "dollar", "£": "pound", "€": "euro", "¥": "yen", "₹": "rupee"}
_SCALES = {
    "k": "thousand",
    "m": "million",
    "mn": "million",
    "b": "billion",
    "bn": "billion",
    "tn": "trillion",
}
_FRACTIONS = {
    "½": "a half", "¼": "a quarter", "¾": "three quarters", "⅓": "a third", "⅔": "two thirds",
    "1/2": "a half", "1/4": "a quarter", "3/4": "three quarters", "1/3": "a third", "2/3": "two thirds",
}  # fmt: skip
_SIGNS = {"&": "and", "+": "plus", "@": "at", "%": "percent", "#": "sharp", "°": "degrees", "=": "equals"}
_MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"
_FIXED_SPACES = "\u00a0\u2009\u202f"
_BY_COMMAS = (
    r"[1-9]\d{0,2}(?:,\d{3})+(?!\d)|[1-9]\d?(?:,\d\d)+,\d{3}(?!\d)"  # 1,000,000 and India's 10,00,000
)
# An ordinary space also parts numbers, as in "Q3 200 people" and "555 123 4567".
_BY_SPACES = (
    rf"[1-9]\d{{0,2}}(?:[{_FIXED_SPACES}]\d{{3}})+(?!\d)"
    r"|(?<![\w.,:])(?<!\d\ )[1-9]\d{0,2}(?:\ \d{3})+(?!\ ?\d)"
)
_AMOUNT = rf"(?:{_BY_COMMAS}|{_BY_SPACES}|\d+)(?:\.\d+)*|(?<![\w.])\.\d+"
_SCALE = r"(?i:\ (?:thousand|million|billion|trillion)|[kmb]|[mbt]n)\b"
_ENGLISH = re.compile(
    rf"""(?=[-−–.\d$£€¥₹½¼¾⅓⅔])(?:
        (?P<minus>(?<![^\s(])[-−](?=[$£€¥₹]?\d))
      | (?P<to>(?<=\d)–(?=[$£€¥₹]?\d) | (?<=%)[-–](?=\d)
          | (?<=\d)-(?=[$£€¥₹]\d | [\d.]+(?:%|\ (?:thousand|[mb]illion|trillion)\b)))
      | (?P<currency>[$£€¥₹])\ ?
        (?:(?P<least>{_AMOUNT})(?P<least_scale>{_SCALE})?  # a range, whose sign is said once, at its end
          (?:[-–](?P=currency)? | \ [-–]\ (?:(?P=currency)|(?=[\d.,]+{_SCALE}))
            | \ to\ (?P=currency)?(?=[\d.,]+{_SCALE})
            | \ (?P<between>and)\ (?P=currency)(?=[\d.,]+{_SCALE}))
          (?![\d.]+%)
        )?
        (?P<sum>{_AMOUNT})(?P<scale>{_SCALE})?
        (?i:\ (?:dollar|pound|euro)s?\b)?
      | (?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?![\d:])
      | (?P<fraction>[½¼¾⅓⅔] | (?<![\d/])(?:1/[234]|2/3|3/4)(?![\d/]))
      | (?P<ordinal>\d{{1,{_MAX_DIGITS}}})(?i:st|nd|rd|th)\b
      | (?P<decade>\d{{1,3}}0)['’]?s\b
      | (?P<number>{_AMOUNT})(?:\ ?(?P<unit>[%°¢]|[$£€¥₹](?!\ ?\d)) | (?P<size>[mbt]n)\b)?
    )""",
    re.VERBOSE | re.ASCII,
)
_INITIALS = re.compile(r"\b[A-Z]{2,4}\b")
_AFTER_MONTH = re.compile(rf"\b(?:{_MONTH}) $")

# The words for the decimal mark, per cent, and the euro and dollar signs, which num2words does not give.
_WORDS = {
    "de": ("Komma", "Prozent", "Euro", "Dollar"),
    "es": ("coma", "por ciento", "euros", "dólares"),
    "fr": ("virgule", "pour cent", "euros", "dollars"),
    "it": ("virgola", "per cento", "euro", "dollari"),
    "nl": ("komma", "procent", "euro", "dollar"),
    "pt": ("vírgula", "por cento", "euros", "dólares"),
}
_COMMON = {
    "en": "the of and to is that it was for with we you this are have",
    "de": "der und das ist nicht mit den von ein eine zu auf ich sich",
    "es": "de el los las y que en por una con es del para",
    "fr": "de le les des et que en une est dans pour pas du",
    "it": "di il che e per una con del della non è gli sono",
    "nl": "de het een van en dat is niet op voor zijn met ik",
    "pt": "de o os que e do da em um uma não para com",
}
_SAMPLE_LENGTH, _COMMON_SHARE, _TELLING_WORDS = 20_000, 0.08, 1_000
# The languages that write 1,000.5 as English does, by Unicode's CLDR.
_DECIMAL_POINT = {"ar", "bn", "ce", "cy", "es_GT", "es_NI", "fa", "he", "ja", "kn", "ko", "te", "th"}
# The word for the decimal mark, where num2words has none or gets the decimals wrong (2.05 as 2.5 or 2.4).
_MARKS = {"ar": "فاصلة", "bn": "দশমিক", "fa": "ممیز", "tr": "virgül", "vi": "phẩy"}
# These say "five hundredths", which num2words knows for short decimals only.
_MARKS_BEFORE_DIGITS = {"hu": "egész", "ru": "запятая"}
_SHORT_DECIMALS, _SHORT_WHOLE = 3, 9
"""With more digits than these, a float may be inexact or be written 1e-05."""


def _number_pattern(separator: str, mark: str) -> re.Pattern[str]:
    """A number whose thousands are parted by `separator`, and its decimals by `mark`.

    Whatever cannot be such a number is read the other way round, as 1.5 or 1,000,000 must be in German.
    """
    head, group = r"(?![0٠۰০０])\d{1,3}", r"\d{3}(?!\d)"
    wholes = [
        rf"{head}(?:[{separator}]{group})+",
        rf"{head}(?:[{mark}]{group}){{2,}}",
        rf"{head}[{mark}]{group}(?=[{separator}]\d)",
        rf"{head}(?:[{_FIXED_SPACES} '’٬]{group})+",
        rf"{head}(?:,\d\d)+,{group}",  # India's 10,00,000
        r"\d+",
    ]
    return re.compile(
        rf"(?P<whole>{'|'.join(wholes)})"
        r"(?:[.,٫．](?P<decimals>\d+)|(?P<ordinal>ème|eme|er|e|º)\b)?(?:\s?(?P<unit>[%€$]))?"
    )


_WITH_DECIMAL_POINT = _number_pattern(",，", ".")
_WITH_DECIMAL_COMMA = _number_pattern(".", ",")


def spell_numbers(text: str, language: str = "en") -> str:
    """`text` with its numbers in words, each in its commonest reading: "$5m" gives "five million dollars".

    English covers years, decades, ordinals, sums, percentages, ranges and times. The other languages of
    num2words get cardinals and decimals, and the larger European ones percentages and sums too.
    """
    check_language(language)
    if language.startswith("en"):
        return _ENGLISH.sub(lambda match: _apart(match, _english(match)[0]), text)
    pattern = _WITH_DECIMAL_POINT if language in _DECIMAL_POINT else _WITH_DECIMAL_COMMA
    return pattern.sub(lambda match: _apart(match, _other(match, language)), text)


def guess_language(text: str, *, english_letters: bool) -> str | None:
    """The language of `text` by its commonest words, if it is one whose sums and percentages are known.

    Text too short to tell is English if the recogniser has `english_letters`.
    """
    words = Counter(text[:_SAMPLE_LENGTH].lower().split())
    counts = {language: sum(words[word] for word in common.split()) for language, common in _COMMON.items()}
    best = max(counts, key=counts.__getitem__)
    if counts[best] >= max(2, _COMMON_SHARE * words.total()):
        return best
    return "en" if english_letters and words.total() < _TELLING_WORDS else None


def spoken_forms(phrase: str) -> list[str]:
    """The ways to say an English name or term that has digits or signs, commonest first."""
    parts: list[list[str]] = []
    end = 0
    for match in _ENGLISH.finditer(phrase):
        parts += [[phrase[end : match.start()]], [_apart(match, words) for words in _english(match)]]
        end = match.end()
    signs = {ord(sign): f" {word} " for sign, word in _SIGNS.items()}
    forms = ("".join(choice) + phrase[end:] for choice in islice(product(*parts), _MAX_FORMS))
    said = [" ".join(form.translate(signs).split()) for form in forms]
    spelled = [_INITIALS.sub(lambda match: " ".join(match[0]), form) for form in said]
    return list(dict.fromkeys(said + spelled))


def is_spoken(char: str) -> bool:
    """Whether `spoken_forms` has words for a character."""
    return char in _SIGNS or char in _CURRENCIES or char in _FRACTIONS or "0" <= char <= "9"


def check_language(language: str) -> None:
    if language not in languages():
        raise InputError(f"cannot spell numbers in the language {language!r}; use {', '.join(languages())}")


def languages() -> list[str]:
    from num2words import CONVERTER_CLASSES

    return sorted(set(CONVERTER_CLASSES) - {"am"})  # Amharic never returns from a number in the millions


def _apart(match: re.Match[str], words: str) -> str:
    """With a space towards a word or number that touches it, as in "Q3"."""
    text, (start, end) = match.string, match.span()
    before, after = text[start - 1 : start], text[end : end + 1]
    return " " * before.isalpha() + words + " " * (after.isalnum() or after in _CURRENCIES)


@lru_cache(maxsize=1 << 14, typed=True)
def _said(number: float, language: str = "en", kind: str = "cardinal") -> str:
    from num2words import num2words

    return str(num2words(number, lang=language, to=kind)).replace(",", "").replace("-", " ")


def _digits(digits: str, language: str = "en") -> str:
    return " ".join(_said(int(digit), language) for digit in digits)


def _whole(digits: str, language: str = "en") -> str:
    if len(digits) > _MAX_DIGITS or (int(digits[0]) == 0 and len(digits) > 1):
        return _digits(digits, language)
    return _said(int(digits), language)


def _amount(written: str) -> str:
    whole, *decimals = re.sub(r"[^\d.]", "", written).split(".")
    return " point ".join([_whole(whole) if whole else "", *map(_digits, decimals)]).strip()


def _plural(noun: str, amount: str) -> str:
    return noun if amount == "1" or noun == "yen" else noun + "s"


def _english(match: re.Match[str]) -> list[str]:
    """The readings of a match, commonest first."""
    if match["minus"]:
        return ["minus"]
    if match["to"]:
        return [" to"]
    if match["currency"]:
        return [_sum_or_range(match)]
    if match["hour"]:
        hour, minute = _said(int(match["hour"])), int(match["minute"])
        return [f"{hour} {'oh ' * (minute < 10)}{_said(minute)}"] if minute else [hour, f"{hour} o'clock"]
    if match["fraction"]:
        return ["and " * match.string[match.start() - 1 : match.start()].isdigit() + _FRACTIONS[match[0]]]
    if match["ordinal"]:
        return [_said(int(match["ordinal"]), kind="ordinal")]
    if match["decade"]:
        return [re.sub("y$", "ie", _readings(match["decade"])[0]) + "s"]
    written, unit = match["number"], match["unit"]
    if unit in _CURRENCIES:
        return [_money(written, unit, None)]
    if unit:
        noun = "percent" if unit == "%" else _plural("cent" if unit == "¢" else "degree", written)
        return [f"{_amount(written)} {noun}"]
    if match["size"]:
        return [f"{_amount(written)} {_SCALES[match['size']]}"]
    is_day = len(written) <= 2 and written.isdigit() and 1 <= int(written) <= 31
    if is_day and _AFTER_MONTH.search(match.string, max(0, match.start() - 12), match.start()):
        return [_said(int(written), kind="ordinal"), _said(int(written))]
    return _readings(written)


def _readings(written: str) -> list[str]:
    """A bare number as a quantity, a year, or a name, like "three sixty five" and "seven three seven"."""
    plain = _amount(written)
    forms = [plain, plain.replace(" and ", " ")]
    if written.isdigit() and 3 <= len(written) <= 4 and written[0] != "0":
        head, tail = divmod(int(written), 100)
        if len(written) == 4:
            forms.insert(0 if 11 <= head <= 20 else 2, _said(int(written), kind="year"))
        elif tail:
            forms.append(f"{_said(head)} {'oh ' * (tail < 10)}{_said(tail)}")
    if written.isdigit() and len(written) <= _MAX_DIGITS:
        forms.append(_digits(written))
    if "zero" in forms[-1]:
        forms.append(forms[-1].replace("zero", "oh"))
    return list(dict.fromkeys(forms))


def _scale(written: str | None) -> str | None:
    scale = (written or "").strip().lower()
    return _SCALES.get(scale, scale) or None


def _sum_or_range(match: re.Match[str]) -> str:
    """ "$5-10 million" is five to ten million dollars, but "$5 and $10 million" are two sums."""
    least, least_scale, sign = match["least"], _scale(match["least_scale"]), match["currency"]
    most = _money(match["sum"], sign, _scale(match["scale"]))
    if not least:
        return most
    is_range = not match["between"] or match.string.endswith(("between ", "Between "), 0, match.start())
    has_cents = not match["scale"] and len(least.partition(".")[2]) == 2
    if is_range and not has_cents:
        start = f"{_amount(least)} {least_scale or ''}".strip()
    else:
        start = _money(least, sign, least_scale)
    return f"{start} {match['between'] or 'to'} {most}"


def _money(written: str, sign: str, scale: str | None) -> str:
    noun = _CURRENCIES[sign]
    if scale:
        return f"{_amount(written)} {scale} {_plural(noun, scale)}"
    whole, _, cents = written.partition(".")
    if len(cents) != 2 or sign not in "$£€":
        return f"{_amount(written)} {_plural(noun, written)}"
    parts = [f"{_amount(whole)} {_plural(noun, whole)}"] if whole.strip("0") else []
    if int(cents):
        parts.append(f"{_said(int(cents))} {'pence' if sign == '£' else _plural('cent', str(int(cents)))}")
    return " and ".join(parts) or f"zero {noun}s"


def _decimal(whole: str, decimals: str, language: str) -> str:
    """As num2words says it where that is right, and else with the decimals digit by digit."""
    short = len(decimals) <= _SHORT_DECIMALS and len(whole) <= _SHORT_WHOLE
    if short and language not in _MARKS:
        return _said(float(f"{whole}.{decimals}"), language)
    mark = (_MARKS | _MARKS_BEFORE_DIGITS).get(language)
    if mark is None:
        mark = _said(7.5, language).removeprefix(_said(7, language)).removesuffix(_said(5, language)).strip()
    words = f"{_whole(whole, language)} {mark} {_digits(decimals, language)}"
    return words.replace(" ", "") if language in ("ja", "th") else words


def _other(match: re.Match[str], language: str) -> str:
    whole, decimals, unit = re.sub(r"\D", "", match["whole"]), match["decimals"], match["unit"]
    point, percent, euros, dollars = _WORDS.get(language[:2], ("", "%", "€", "$"))
    try:
        if match["ordinal"] and len(whole) <= _MAX_DIGITS:
            words = _said(int(whole), language, "ordinal")
        elif decimals and point and language not in _DECIMAL_POINT:
            words = f"{_whole(whole, language)} {point} {_whole(decimals, language)}"
        elif decimals:
            words = _decimal(whole, decimals, language)
        else:
            words = _whole(whole, language)
    except (ArithmeticError, LookupError, NotImplementedError, TypeError, ValueError):  # num2words' gaps
        return match[0]
    return f"{words} {dict(zip('%€$', (percent, euros, dollars), strict=True))[unit]}" if unit else words
