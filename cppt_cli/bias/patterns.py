"""Names for the ways in which two datasets' spans commonly differ."""

import re

_TITLES = (
    "mr|mrs|ms|miss|dr|prof|professor|sir|dame|lord|lady|saint|st|king|queen|prince|princess|pope|"
    "emperor|president|premier|chancellor|minister|secretary|senator|sen|rep|gov|governor|mayor|"
    "judge|justice|general|gen|colonel|col|major|maj|captain|capt|lieutenant|lt|sergeant|sgt|"
    "admiral|rev|reverend|father|bishop|sheikh|chairman|coach|uncle|aunt"
)
_BEFORE = {
    rf"(.* )?({_TITLES}) ?\.?": "a title before the name",
    r"[@#]": "a leading @ or #",
    r".+,": "a part before a comma",
}
_AFTER = {
    r"['\u2019] ?s?": "a possessive ending",
    r"\(.*": "a part in brackets",
    r",.+": "a part after a comma",
}
_WHOLE = {
    r"[@#].+": "handles and hashtags",
    r"[a-z][a-z' -]*": "names in lower case",
    r"[A-Z][A-Z' -]{4,}": "names in capitals",
}


def added_words(before: str, after: str) -> str:
    """What a longer span has on each side of a shorter one."""
    parts = []
    for words, known, side in ((before, _BEFORE, "leading"), (after, _AFTER, "trailing")):
        if words := words.strip().casefold():
            named = (name for pattern, name in known.items() if re.fullmatch(pattern, words))
            other = f"several {side} words" if " " in words else f'a {side} "{words}"'
            parts.append(next(named, other))
    return " and ".join(parts) or "white space"


def kind_of_name(text: str, start: int, end: int) -> str:
    name = text[start:end]
    if "(" in text[max(start - 2, 0) : start] and ")" in text[end : end + 2]:
        return "names in brackets"
    named = (kind for pattern, kind in _WHOLE.items() if re.fullmatch(pattern, name))
    return next(named, f'"{name}"')
