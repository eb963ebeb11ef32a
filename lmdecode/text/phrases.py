"""The other ways in which a recogniser may write a name or a term."""

import regex

from lmdecode.text.numbers import is_spoken, spoken_forms

# Punctuation inside a word, except between digits: "3.5" is neither "3 5" nor "35".
_INNER_MARK = regex.compile(r"(?<=\p{L})[\p{P}--[&@#%]](?=[\p{L}\d])|(?<=\d)-(?=\p{L})", regex.VERSION1)
_HUMP = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")
_LETTER_AND_DIGIT = regex.compile(r"(?<=\p{Cased})(?=\d)|(?<=\d)(?=\p{Cased})")
_MOST_INITIALS = 5
_INITIALS = regex.compile(rf"\b\p{{Lu}}{{2,{_MOST_INITIALS}}}\b")
_DOT = regex.compile(r"\.(?=\p{L}{2})")


def phrase_forms(phrase: str) -> list[str]:
    """The phrase itself, and then its variants. Case is left to the caller.

    "COVID-19" gives "COVID 19", "COVID19" and "COVID nineteen"; "TeamViewer" gives "Team Viewer"; "ABB" gives
    "A B B"; and "Node.js" gives "Node dot js".
    """
    if phrase.isalpha() and (phrase.islower() or phrase.istitle()):
        return [phrase]
    if phrase.isalpha() and phrase.isupper():
        return [phrase, " ".join(phrase)] if len(phrase) <= _MOST_INITIALS else [phrase]
    apart = _INNER_MARK.sub(" ", phrase)
    forms = [phrase, apart, _INNER_MARK.sub("", phrase), _LETTER_AND_DIGIT.sub(" ", apart)]
    forms.append(_DOT.sub(" dot ", phrase).strip())
    if any(map(is_spoken, phrase)):
        forms += [_INNER_MARK.sub(" ", form) for form in spoken_forms(phrase)]
    forms += [_HUMP.sub(" ", form) for form in forms]
    forms += [_INITIALS.sub(lambda letters: " ".join(letters[0]), form) for form in forms]
    return list(dict.fromkeys(forms))
