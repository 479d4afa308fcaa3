"""`diff`: the edits of corrected records."""

from collections import Counter
from collections.abc import Iterable, Iterator

from cppt_cli.correct.listing import ListedEdit
from cppt_cli.correct.mentions import suspected_edit
from cppt_cli.correct.selection import Selection
from cppt_cli.records.history import applied_edits, lists_edits, was_corrected
from cppt_cli.records.record import Record
from cppt_cli.records.sentence import Sentence
from cppt_cli.records.sentence_notes import noted_edits
from cppt_cli.records.span_edits import SpanEdit


def diff(
    records: Iterable[Record], selection: Selection, suspected: bool, counts: Counter[str]
) -> Iterator[ListedEdit]:
    """The edits that were made and still stand, or those that were only `suspected`."""
    for record in records:
        counts["records"] += 1
        if not was_corrected(record):
            continue
        counts["corrected"] += 1
        if not (suspected or lists_edits(record)):
            continue
        sentence, edits = applied_edits(record)
        edits = _suspected(record, sentence) if suspected else edits
        chosen = [ListedEdit(record, sentence, edit) for edit in edits if selection(edit)]
        counts.update(edits=len(edits), chosen=len(chosen))
        yield from chosen


def _suspected(record: Record, sentence: Sentence) -> list[SpanEdit]:
    if "edits" in record.own:
        return noted_edits(record, sentence, "suspected")
    pairs = zip(record.mentions, record.notes, strict=True)
    return [edit for m, note in pairs if note and (edit := suspected_edit(m, m.labels, note))]
