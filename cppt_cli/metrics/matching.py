"""Match up the documents of several annotations of the same texts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cppt_cli.errors import InputError
from cppt_cli.records.documents import Document
from cppt_cli.records.problems import shown
from cppt_cli.records.tokens import without_spaces

_Key = tuple[str, int]


@dataclass
class Matched:
    documents: dict[str, list[Document]]
    """By annotation. An index is the same text, to the character, in all of them."""
    left_out: int


def match_documents(
    annotations: Mapping[str, Sequence[Document]], remedy: str | None = None
) -> Matched:
    """Order and white space may differ. With a `remedy`, a text that one lacks is an error."""
    keyed = {name: _by_text(documents) for name, documents in annotations.items()}
    every: dict[_Key, Document] = {}
    for own in keyed.values():
        every |= {key: document for key, document in own.items() if key not in every}
    silent = {n for n, own in keyed.items() if own and all(d.by_mention for d in own.values())}
    matched = Matched({name: [] for name in keyed}, 0)
    for key, first in every.items():
        # One-mention records say that a text has no mentions by leaving it out.
        excused = silent if len(silent) < len(keyed) else set()
        if lacking := [n for n, own in keyed.items() if key not in own and n not in excused]:
            if remedy:
                raise InputError(
                    f"{first.where}: {shown(lacking[0])} has no record of the text "
                    f"{shown(first.text)}. {remedy}"
                )
            matched.left_out += 1
            continue
        for name, own in keyed.items():
            found = own[key].on(first.text) if key in own else Document(first.text)
            matched.documents[name].append(found)
    return matched


def _by_text(documents: Sequence[Document]) -> dict[_Key, Document]:
    copies, keyed = Counter[str](), {}
    for document in documents:
        text = without_spaces(document.text)
        copies[text] += 1
        keyed[text, copies[text]] = document
    return keyed
