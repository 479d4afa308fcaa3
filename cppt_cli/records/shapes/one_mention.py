"""The papers' shape: a left context, a mention, a right context and its labels."""

from typing import Any

from cppt_cli.records.mention import Mention
from cppt_cli.records.shapes.base import Changes, Json, Shape, missing, wrong_kind
from cppt_cli.records.tokens import Place, join_tokens, without_surrogates


class OneMention(Shape):
    name = "mention"

    def read(self, data: Json) -> tuple[list[Mention], list[Place]]:
        fields = self.fields
        try:
            left = _text(data[fields.left], fields.left)
            span = _text(data[fields.mention], fields.mention)
            right = _text(data[fields.right], fields.right)
            given = data[fields.y_str]
        except KeyError as error:
            raise missing(error.args[0]) from None
        head = left + " " if left else ""
        sentence = f"{head}{span} {right}" if right else head + span
        start = len(head)
        if not sentence.isascii():
            at = 1 if left else 0
            parts = [left] * at + [span] + ([right] if right else [])
            sentence, [(start, _)] = join_tokens(parts, [(at, at + 1)])
            sentence = without_surrogates(sentence)
        end = start + len(span)
        labels = self.read_labels(given, fields.y_str)
        return [Mention(sentence, start, end, labels, type(given) is str)], [(start, end)]

    def relabel(self, data: Json, changes: Changes) -> Json:
        field = self.fields.y_str
        return {**data, field: labels_like(data[field], changes[0])}

    def own_keys(self, data: Json) -> tuple[str, ...]:
        return self.fields.left, self.fields.mention, self.fields.right, self.fields.y_str


def labels_like(given: object, labels: tuple[str, ...]) -> str | list[str]:
    """A label that came as a bare string goes out as one."""
    return "".join(labels) if isinstance(given, str) else list(labels)


def _text(value: Any, field: str) -> str:
    if isinstance(value, str):
        return value
    try:
        if not isinstance(value, dict):
            text = " ".join(value)
            return text if text.isascii() else join_tokens(value)[0]
    except TypeError:
        pass
    raise wrong_kind(field, value, "a string or a list of strings")
