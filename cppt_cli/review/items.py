"""What the reviewer decides on: a whole sentence, or one mention."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cppt_cli.correct.rules import confidence
from cppt_cli.judge.noise_rates import type_suspicions
from cppt_cli.records.documents import Span
from cppt_cli.records.mention import Mention
from cppt_cli.records.patterns import Pattern
from cppt_cli.records.record import Record
from cppt_cli.records.scores import Note
from cppt_cli.records.sentence import Sentence
from cppt_cli.records.shapes.base import Labels
from cppt_cli.records.span_edits import SpanEdit


@dataclass(slots=True, eq=False)
class Item:
    """A sentence. Its spans are the given ones, even in a corrected file."""

    where: str
    sentence: Sentence
    current: Sequence[Span]
    """The spans that the file holds now."""
    edits: Sequence[SpanEdit]
    """The backed ones are those that `correct` makes or has made."""
    span_suspicions: Sequence[float]
    suspicion: float
    checked: bool

    def key(self) -> bytes:
        return self.sentence.key()

    def pattern(self, edit: SpanEdit) -> Pattern:
        return Pattern.of_edit(edit)


@dataclass(slots=True, eq=False)
class MentionItem(Item):
    """One mention, as a sentence that has a span for each of its labels and no other."""

    record: Record = field(kw_only=True)
    mention: Mention = field(kw_only=True)
    note: Note = field(kw_only=True)

    @classmethod
    def of(
        cls,
        record: Record,
        mention: Mention,
        note: Note,
        current: Labels,
        applied: Labels,
        suspected: Labels | None,
    ) -> MentionItem:
        """`applied` are the labels after correction, and `suspected` a further step from those."""

        def spans(labels: Labels) -> tuple[Span, ...]:
            return tuple(Span(mention.start, mention.end, name) for name in labels)

        steps = (mention.labels, applied, True), (applied, suspected or applied, False)
        edits = [
            SpanEdit("retype", spans(old), spans(new), _confidence(note, old, new), backed=backed)
            for old, new, backed in steps
            if set(old) != set(new)
        ]
        return cls(
            record.where,
            Sentence(mention.sentence, (), spans(mention.labels)),
            spans(current),
            edits,
            type_suspicions(mention.labels, note),
            note["suspicion"],
            "checked" in note,
            record=record,
            mention=mention,
            note=note,
        )

    def key(self) -> bytes:
        return self.mention.key()

    def pattern(self, edit: SpanEdit) -> Pattern:
        return Pattern.of_labels(labels_of(edit.before), labels_of(edit.after))

    @property
    def suggested(self) -> Labels:
        return labels_of(self.edits[-1].after if self.edits else self.current)


def labels_of(spans: Sequence[Span]) -> Labels:
    return tuple(span.type for span in spans)


def _confidence(note: Note, old: Labels, new: Labels) -> float:
    """That of the least certain label which comes or goes."""
    if "suspected_confidence" in note and set(new) == set(note.get("suspected") or ()):
        return note["suspected_confidence"]
    if "scores" in note:
        return confidence(old, new, note)
    changed = set(old) ^ set(new)
    noted = [*(note.get("added") or ()), *(note.get("removed") or ())]
    stated = [
        edit["confidence"] for edit in noted if edit["type"] in changed and "confidence" in edit
    ]
    return min(stated, default=note["suspicion"])
