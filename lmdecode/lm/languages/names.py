"""The languages that have a word list, by code and by English name."""

LANGUAGES = {
    "ar": "Arabic",
    "bg": "Bulgarian",
    "bn": "Bengali",
    "ca": "Catalan",
    "cs": "Czech",
    "da": "Danish",
    "de": "German",
    "el": "Greek",
    "en": "English",
    "es": "Spanish",
    "fa": "Persian",
    "fi": "Finnish",
    "fil": "Filipino",
    "fr": "French",
    "he": "Hebrew",
    "hi": "Hindi",
    "hu": "Hungarian",
    "id": "Indonesian",
    "is": "Icelandic",
    "it": "Italian",
    "ja": "Japanese",
    "ko": "Korean",
    "lt": "Lithuanian",
    "lv": "Latvian",
    "mk": "Macedonian",
    "ms": "Malay",
    "nb": "Norwegian",
    "nl": "Dutch",
    "pl": "Polish",
    "pt": "Portuguese",
    "ro": "Romanian",
    "ru": "Russian",
    "sh": "Serbo-Croatian",
    "sk": "Slovak",
    "sl": "Slovenian",
    "sv": "Swedish",
    "ta": "Tamil",
    "tr": "Turkish",
    "uk": "Ukrainian",
    "ur": "Urdu",
    "vi": "Vietnamese",
    "zh": "Chinese",
}
AUTO = "auto"
"""In the place of an LM, it asks for that of each document's language."""

_OTHER_NAMES = {
    "fa": ("farsi",),
    "fil": ("tl", "tagalog"),
    "nb": ("no", "bokmål", "bokmal"),
    "sh": ("bs", "hr", "sr", "bosnian", "croatian", "serbian"),
    "sl": ("slovene",),
    "zh": ("mandarin",),
}
_CODES = {
    name: code
    for code, english in LANGUAGES.items()
    for name in (code, english.lower(), *_OTHER_NAMES.get(code, ()))
}


def language_code(name: str) -> str | None:
    """The code for "de", "German" or "de-AT", or None if no such language has a word list."""
    name = name.strip().lower()
    language, *subtags = name.replace("_", "-").split("-")
    is_tag = len(language) <= 3 and all(2 <= len(tag) <= 4 and tag.isalnum() for tag in subtags)
    return _CODES.get(name) or (_CODES.get(language) if is_tag else None)


def listed_languages() -> str:
    return ", ".join(f"{code} ({name})" for code, name in LANGUAGES.items())
