"""AFET's shape: tokens, and mentions with token offsets and labels."""

from typing import Any

from cppt_cli.records.fields import first_key
from cppt_cli.records.mention import Mention
from cppt_cli.records.problems import BadRecord, shown
from cppt_cli.records.shapes.base import Changes, Json, Shape, check_offsets, list_field, missing
from cppt_cli.records.shapes.one_mention import labels_like
from cppt_cli.records.tokens import Place, without_spaces, without_surrogates


class TokenMentions(Shape):
    name = "afet"

    def read(self, data: Json) -> tuple[list[Mention], list[Place]]:
        field = self.fields.labels
        length = len(list_field(data, self.fields.tokens))
        items = list_field(data, self.fields.mentions)
        if not items:
            self.join(data, [])  # Only to check the tokens.
            return [], []
        places = [self._place(item, length) for item in items]
        text, offsets = self.join(data, places)
        mentions = []
        for item, (start, end) in zip(items, offsets, strict=True):
            if field not in item:
                raise missing(field, "a mention")
            if isinstance(item.get("text"), str):
                _check_own_text(item["text"], text[start:end])
            labels = self.read_labels(item[field], field)
            mentions.append(Mention(text, start, end, labels, type(item[field]) is str))
        return mentions, places

    def _place(self, item: Any, length: int) -> Place:
        if not isinstance(item, dict):
            raise BadRecord(f"the mention {shown(item)} must be an object: start, end, labels.")
        start, end = first_key(item, self.fields.start), first_key(item, self.fields.end)
        if start is None or end is None:
            raise missing("end" if start else "start", "a mention")
        check_offsets(item[start], item[end], length, "tokens")
        return item[start], item[end]

    def relabel(self, data: Json, changes: Changes) -> Json:
        field = self.fields.labels
        items = list(data[self.fields.mentions])
        for index, labels in changes.items():
            items[index] = {**items[index], field: labels_like(items[index][field], labels)}
        return {**data, self.fields.mentions: items}

    def own_keys(self, data: Json) -> tuple[str, ...]:
        return self.fields.tokens, self.fields.mentions


def _check_own_text(own: str, found: str) -> None:
    if without_spaces(without_surrogates(own)) != without_spaces(found):
        raise BadRecord(
            f"the mention {shown(own)} has offsets that point at {shown(found)}. Count tokens "
            "from 0, with the end exclusive."
        )
