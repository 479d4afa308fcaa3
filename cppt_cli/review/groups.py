"""A row of the page that opens some examples."""

from collections.abc import Sequence
from typing import NamedTuple

from cppt_cli.records.patterns import Pattern
from cppt_cli.records.span_edits import SpanEdit
from cppt_cli.records.tokens import Place
from cppt_cli.review.items import Item, MentionItem, labels_of

EXAMPLES = 10


class Occurrence(NamedTuple):
    item: Item
    place: Place
    caption: str

    @classmethod
    def of_edit(cls, item: Item, edit: SpanEdit) -> Occurrence:
        return cls(item, edit.extent, f"{caption(item, edit)} {edit.confidence:.0%}")


class Choice(NamedTuple):
    """One way to settle a pattern."""

    label: str
    done: str
    """What the pattern's row says once this is chosen."""
    pattern: Pattern
    accepted: bool


class Group(NamedTuple):
    title: str
    detail: str
    examples: Sequence[Occurrence]
    figure: str = ""
    choices: Sequence[Choice] = ()


def caption(item: Item, edit: SpanEdit) -> str:
    """An edit in a few words."""
    if isinstance(item, MentionItem):
        _, before, after, _ = item.pattern(edit)
        gone, new = ", ".join(before), ", ".join(after)
    elif edit.kind in ("add", "remove", "retype"):
        gone, new = (", ".join(labels_of(side)) for side in (edit.before, edit.after))
    else:
        text = item.sentence.text
        gone, new = (
            " ".join(f"[{text[start:end]}] {name}" for start, end, name in side)
            for side in (edit.before, edit.after)
        )
    if gone and new:
        return f"{gone} → {new}"
    return f"remove {gone}" if gone else f"add {new}"
