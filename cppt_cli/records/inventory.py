"""Type names: the file that lists them, their words and their parents."""

import re
from collections.abc import Iterable

from cppt_cli.errors import InputError
from cppt_cli.records.limits import MAX_TYPES
from cppt_cli.records.problems import did_you_mean, shown
from cppt_cli.records.source import open_input, text_lines

_ABBREVIATIONS = {
    "corp": "corporation",
    "eve": "event",
    "evt": "event",
    "fac": "facility",
    "geo": "geographic location",
    "gpe": "country city state",
    "grp": "group",
    "loc": "location",
    "misc": "miscellaneous",
    "nam": "name",
    "nom": "noun",
    "norp": "nationality religious political group",
    "org": "organization",
    "peop": "person",
    "per": "person",
    "pers": "person",
    "prod": "product",
    "tim": "time",
    "veh": "vehicle",
    "wea": "weapon",
}
_BETWEEN_WORDS = re.compile(r"[\s/_.:|\\-]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_BEFORE_WORDS = re.compile(r"\t| = ")


def read_types(path: str) -> dict[str, str | None]:
    """Each type with its words, if the line gives any after a tab or " = "."""
    types: dict[str, str | None] = {}
    with open_input(path) as stream:
        for line in filter(None, map(str.strip, text_lines(stream, path))):
            name, *words = (part.strip() for part in _BEFORE_WORDS.split(line, maxsplit=1))
            types[name] = words[0] if words else types.get(name)
            if len(types) > MAX_TYPES:
                raise InputError(f"{path}: more than {MAX_TYPES:,} types. List fewer.")
    if not types:
        raise InputError(f"{path}: the file lists no types. Write one type a line.")
    return types


def type_words(name: str) -> str:
    """What a type's name says in plain words: "/person/ORG_head" is "person organization head"."""
    words = [word.lower() for word in _BETWEEN_WORDS.split(name) if word]
    # In a lower-case phrase, such as "new_year_eve" or "per_diem", these are ordinary words.
    if len(words) == 1 or not name.islower():
        words = [_ABBREVIATIONS.get(word, word) for word in words]
    return " ".join(words) or name


def path_parents(name: str) -> list[str]:
    """The ancestors of a path-like type, outermost first: "/a/b/c" has "/a" and "/a/b"."""
    inner = name.rstrip("/")
    return [inner[:at] for at in range(1, len(inner)) if inner[at] == "/"]


def unknown_type(name: str, known: Iterable[str], source: str) -> str:
    remedy = did_you_mean(name, known) or " Add it there, or correct the label."
    return f"type {shown(name)} is not in {source}.{remedy}"


def unknown_type_message(where: str, name: str, known: Iterable[str], source: str) -> str:
    return f"{where}: {unknown_type(name, known, source)}"
