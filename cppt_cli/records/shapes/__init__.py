"""The four record shapes, and how a record's fields tell them apart."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from cppt_cli.records.fields import Fields, first_key
from cppt_cli.records.problems import BadRecord, shown
from cppt_cli.records.shapes.base import Json, Shape, label_checker, missing
from cppt_cli.records.shapes.one_mention import OneMention
from cppt_cli.records.shapes.text_spans import TextSpans
from cppt_cli.records.shapes.token_mentions import TokenMentions
from cppt_cli.records.shapes.token_tags import TokenTags
from cppt_cli.records.tags import OUTSIDE

# Prodigy leaves `spans` out where nothing was marked, and a relation record needs none.
_IN_PLACE_OF_SPANS = ("answer", "_input_hash", "triples")


class Shapes:
    def __init__(self, renamed: Mapping[str, str], tag_names: Sequence[str]) -> None:
        self.fields = Fields(renamed)
        check_labels = label_checker()
        self.mention = OneMention(self.fields, check_labels)
        self.spans = TextSpans(self.fields, check_labels)
        self.afet = TokenMentions(self.fields, check_labels)
        self.tags = TokenTags(self.fields, check_labels, tag_names)

    def of(self, data: Json) -> Shape:
        fields = self.fields
        if fields.mention in data:
            return self.mention
        if fields.tokens in data:
            if fields.mentions in data:
                return self.afet
            if first_key(data, fields.tags_over_spans):
                return self.tags
            if first_key(data, fields.tags) and not self._has_spans(data):
                return self.tags
        if fields.text in data and first_key(data, fields.spans + _IN_PLACE_OF_SPANS):
            return self.spans
        raise self._no_shape(data)

    def with_room_for_labels(self, data: Json) -> Json:
        fields = self.fields
        with suppress(BadRecord):
            self.of(data)
            return data
        if fields.text in data:
            return {**data, fields.spans[0]: []}
        tokens = data.get(fields.tokens)
        return {**data, fields.tags[0]: [OUTSIDE] * len(tokens)} if type(tokens) is list else data

    def _has_spans(self, data: Json) -> bool:
        key = first_key(data, self.fields.spans)
        return self.fields.text in data and key is not None and key not in self.fields.tags

    def _no_shape(self, data: Json) -> BadRecord:
        fields = self.fields
        if first_key(data, (fields.left, fields.right, fields.y_str)):
            return missing(fields.mention)
        if fields.text in data:
            return missing(fields.spans[0])
        if fields.tokens in data:
            return missing(fields.tags[0])
        if first_key(data, fields.spans[:3]):
            return missing(fields.text)
        return BadRecord(
            f"the record has no mention_span, text or tokens, only {shown(list(data))}. "
            "Give your names for the fields, as in --field text=sentence."
        )
