"""The names that a file uses for the fields of the four shapes."""

from collections.abc import Mapping

from cppt_cli.errors import InputError
from cppt_cli.records.problems import shown

NAMES = (
    *("left_context_token", "mention_span", "right_context_token", "y_str"),
    *("text", "spans", "entities", "tokens", "mentions", "ner_tags", "tags"),
    *("start", "end", "label", "labels"),
)


class Fields:
    """A tuple holds alternatives, of which the first that a record has is used."""

    def __init__(self, renamed: Mapping[str, str]) -> None:
        for name, theirs in renamed.items():
            if name not in NAMES:
                raise InputError(
                    f"--field {name}={theirs}: {shown(name)} is not a field that cppt reads. "
                    f"Write NAME=YOURS, where NAME is one of {', '.join(NAMES)}."
                )

        def one(name: str) -> str:
            return renamed.get(name, name)

        def chosen(*names: str) -> tuple[str, ...]:
            return tuple(renamed[name] for name in names if name in renamed)

        self.left, self.right = one("left_context_token"), one("right_context_token")
        self.mention, self.y_str = one("mention_span"), one("y_str")
        self.text, self.tokens, self.mentions = one("text"), one("tokens"), one("mentions")
        self.start = chosen("start") or ("start", "start_offset")
        self.end = chosen("end") or ("end", "end_offset")
        self.label = chosen("label") or ("label", "type")
        self.labels = one("labels")
        self.usual_in_span = self.start[0], self.end[0], self.label[0]

        spans, tags = chosen("spans", "entities"), chosen("ner_tags", "tags")
        self.spans = spans or ("spans", "entities", one("label"), one("labels"))
        self.tags = tags or (*chosen("labels"), "ner_tags", "tags", "labels")
        # A record can hold both spans and tags. Naming one of the two chooses it.
        self.tags_over_spans = tags or (() if spans else ("ner_tags",))


def first_key(data: Mapping[str, object], keys: tuple[str, ...]) -> str | None:
    for key in keys:
        if key in data:
            return key
    return None
