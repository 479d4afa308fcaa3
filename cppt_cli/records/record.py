"""One line of input: its mentions, and the way back to a line of the same shape."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cppt_cli.errors import InputError
from cppt_cli.records import notes as notation
from cppt_cli.records.exact_json import dump_line
from cppt_cli.records.label_ids import LabelIds, with_ids
from cppt_cli.records.mention import Mention
from cppt_cli.records.problems import BadRecord, shown
from cppt_cli.records.shapes.base import Changes, Json, Shape
from cppt_cli.records.shapes.one_mention import OneMention
from cppt_cli.records.tokens import Place


@dataclass(slots=True)
class Record:
    file: str
    line: int
    data: Json
    """The parsed object; empty for a bad line that holds none."""
    mentions: list[Mention]
    places: list[Place]
    """Each mention's offsets in the shape's own unit: tokens or characters."""
    shape: Shape | None
    raw: bytes | None = None
    problem: str | None = None
    """Why the line could not be read, if it was kept all the same. It then has no shape."""

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def text(self) -> str:
        """Tokens are joined by spaces. Empty for a bad line."""
        if self.mentions:
            return self.mentions[0].sentence
        return self.shape.text(self.data) if self.shape else ""

    @property
    def own(self) -> Json:
        """The incoming `cppt` key."""
        own = self.data.get(notation.KEY)
        return own if isinstance(own, dict) else {}

    @property
    def notes(self) -> list[Json | None]:
        """What the incoming `cppt` key says about each mention."""
        own = self.data.get(notation.KEY)
        if not isinstance(own, dict):
            return [None] * len(self.mentions)
        if isinstance(self.shape, OneMention):
            return [own]
        return notation.match_entries(self.data, self.places)

    def dump(
        self, labels: Sequence[Sequence[str]] | None = None, notes: Sequence[Json] | None = None
    ) -> bytes:
        """`edited` as one line. A record without mentions comes out as it came in."""
        if not self.mentions:
            return self.as_it_came()
        return dump_line(self.edited(labels, notes))

    def as_it_came(self) -> bytes:
        if self.raw is None:
            return dump_line(self.data)
        return self.raw.removeprefix(BOM_UTF8).rstrip(b"\r\n") + b"\n"

    def edited(
        self,
        labels: Sequence[Sequence[str]] | None = None,
        notes: Sequence[Json] | None = None,
        ids: LabelIds | None = None,
    ) -> Json:
        """A copy of `data` with these labels (None: the same) and notes (None: no `cppt`).

        The notes take the place of the old scores. Without `ids`, only the record's own are known.
        """
        if self.shape is None or not self.mentions:
            return dict(self.data)
        changes = {} if labels is None else self.changes(labels)
        try:
            data = self.shape.relabel(self.data, changes) if changes else dict(self.data)
        except BadRecord as error:
            raise InputError(f"{self.where}: {error}") from None
        data.pop(notation.KEY, None)
        if notes is None:
            return data
        if not isinstance(self.shape, OneMention):
            return data | {notation.KEY: self._span_notes(self.shape, notes, changes)}
        note = notation.over(self.own, notes[0])
        if changes:
            ids = ids or LabelIds([(self.data, self.mentions[0].labels)])
            data, old = with_ids(data, changes[0], ids)
            key = "original_ids" if notation.is_corrected(note) else notation.STALE_IDS
            note = note | {key: old} if old else note
        data[notation.KEY] = note
        return data

    def changes(self, labels: Sequence[Sequence[str]]) -> Changes:
        changes = {}
        for index, (mention, names) in enumerate(zip(self.mentions, labels, strict=True)):
            new = tuple(dict.fromkeys(names))
            if mention.single and len(new) > 1:
                raise InputError(
                    f"{self.where}: the record holds one label a span, not {shown(new)}. Choose "
                    "one, or use `cppt convert --to spans`."
                )
            if new != mention.labels:
                changes[index] = new
        return changes

    def _span_notes(self, shape: Shape, notes: Sequence[Json], changes: Changes) -> Json:
        triples = zip(self.places, self.notes, notes, strict=True)
        entries = [notation.span_entry(at, notation.over(old, new)) for at, old, new in triples]
        emptied = [index for index, labels in changes.items() if not labels]
        remains = shape.remains(self.data, [self.places[at] for at in emptied]) if emptied else ()
        for index, kept in zip(emptied, remains, strict=False):
            entries[index][notation.EMPTIED] = kept
        return notation.over(self.own, notation.gather(entries + self.other_entries()))

    def other_entries(self) -> list[Json]:
        """What is worth keeping of the entries whose spans are not in the record."""
        return notation.telling(
            entry if notation.EMPTIED in entry else notation.without(entry, notation.SCORES)
            for _, entry in self.absent_entries()
        )

    def absent_entries(self) -> list[tuple[Place, Json]]:
        entries = notation.span_entries(self.data)
        places = set(self.places) if entries else ()
        return [(place, entry) for place, entry in entries if place not in places]

    def set_aside(self) -> list[tuple[Place, Json]]:
        """The entries of spans that `cppt label` found no label for."""
        return [(at, entry) for at, entry in self.absent_entries() if notation.is_set_aside(entry)]

    def holding(self, data: Json) -> Record:
        """The record of this line with other content of the same shape."""
        assert self.shape
        return Record(self.file, self.line, data, *self.shape.read(data), self.shape)

    def with_note(self, own: Json) -> Record:
        return replace(self, data={**self.data, notation.KEY: own}, raw=None)


class Output(NamedTuple):
    """What a filter makes of a record."""

    record: Record
    data: Json | None = None
    """None for a record that passes through as it came."""

    def as_json(self) -> Json:
        return self.record.data if self.data is None else self.data

    def as_line(self) -> bytes:
        return self.record.as_it_came() if self.data is None else dump_line(self.data)
