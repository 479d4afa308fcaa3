"""`undo`: corrected records without their edits."""

from collections import Counter
from collections.abc import Iterable, Iterator

from cppt_cli.correct.selection import Selection
from cppt_cli.records import history
from cppt_cli.records.record import Output, Record


def undo(records: Iterable[Record], selection: Selection, counts: Counter[str]) -> Iterator[Output]:
    """Without a condition, the correction's notes go too. With one, they say what was undone."""
    for record in records:
        counts["records"] += 1
        if not history.was_corrected(record):
            yield Output(record)
            continue
        edits = history.applied_edits(record)[1] if history.lists_edits(record) else []
        chosen = sum(map(selection, edits))
        counts["corrected"] += 1
        counts["edits"] += len(edits)
        counts["chosen"] += chosen
        if selection.is_all:
            yield Output(record, history.original(record))
        else:
            yield Output(record, history.without_edits(record, selection) if chosen else None)
