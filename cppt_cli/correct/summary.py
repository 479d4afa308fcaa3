"""Counts of what a run did, for the lines on stderr."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cppt_cli.records.patterns import Pattern
from cppt_cli.records.record import Record
from cppt_cli.records.scores import Note
from cppt_cli.records.span_edits import SpanEdit

if TYPE_CHECKING:
    # They bring in NumPy, which `diff` and `undo` do not wait for.
    from cppt_cli.judge.error_rate import Rate
    from cppt_cli.metrics.span_noise import SpanNoise

_EXAMPLES = 3


@dataclass
class Summary:
    records: int = 0
    bad_lines: int = 0
    mentions: int = 0
    suspicious: int = 0
    changed: int = 0
    """Records."""
    emptied: int = 0
    disputed: int = 0
    by_hand: int = 0
    """Places where a person's edit, or their taking back of one, was left standing."""
    unknown: Counter[str] = field(default_factory=Counter)
    kinds: Counter[str] = field(default_factory=Counter)
    """The edits by kind."""
    edits: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The changes of type, by what was removed and what was added."""
    suspected: Counter[Pattern] = field(default_factory=Counter)
    """The edits that are likely, but were not made."""
    examples: dict[object, list[str]] = field(default_factory=dict)
    """A few for each key of the three counts above."""
    before: Rate | SpanNoise | None = None
    after: Rate | SpanNoise | None = None
    """The estimated error rates, where checked records allow them."""
    remarks: list[str] = field(default_factory=list)

    def count(self, record: Record, notes: Sequence[Note]) -> None:
        self.records += 1
        self.bad_lines += record.problem is not None
        self.mentions += len(notes)
        for note in notes:
            self.suspicious += note.get("suspicion", 0) > 0.5
            self.disputed += "disputed" in note
            if "unknown" in note:
                self.unknown.update(note["unknown"])

    def count_edits(
        self, text: str, applied: Sequence[SpanEdit], suspected: Iterable[SpanEdit]
    ) -> None:
        self.changed += bool(applied)
        for edit in applied:
            self.kinds[edit.kind] += 1
            self._note(edit.kind, described(edit, text))
            if edit.kind == "retype":
                _, removed, added, _ = pattern_of(edit)
                self.edits[pair := (" ".join(removed), " ".join(added))] += 1
                self._note(pair, text[slice(*edit.extent)])
        for edit in suspected:
            self.suspected[pattern := pattern_of(edit)] += 1
            moves = edit.before and edit.after and edit.kind != "retype"
            self._note(pattern, described(edit, text) if moves else text[slice(*edit.extent)])

    def _note(self, key: object, example: str) -> None:
        examples = self.examples.setdefault(key, [])
        if len(examples) < _EXAMPLES and example not in examples:
            examples.append(example)


def pattern_of(edit: SpanEdit) -> Pattern:
    """Of a mention's labels, only those that change."""
    if edit.kind != "retype":
        return Pattern.of_edit(edit)
    return Pattern.of_labels(*([span.type for span in side] for side in (edit.before, edit.after)))


def described(edit: SpanEdit, text: str) -> str:
    """As in "[York]LOC -> [New York]LOC"."""
    sides = (side for side in (edit.before, edit.after) if side)
    return " -> ".join(
        " ".join(f"[{text[start:end]}]{name}" for start, end, name in side[:_EXAMPLES])
        for side in sides
    )
