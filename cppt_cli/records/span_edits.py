"""Edits to a sentence's spans, and the edits that turn one set of spans into another."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Literal, NamedTuple, get_args

from cppt_cli.records.documents import Span
from cppt_cli.records.tokens import Place

Kind = Literal["add", "remove", "move", "retype", "split", "merge"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True, slots=True)
class SpanEdit:
    """The spans `before` give way to those `after`. Offsets count characters."""

    kind: Kind
    before: tuple[Span, ...]
    after: tuple[Span, ...]
    confidence: float = 1.0
    reason: str = ""
    backed: bool = True
    """The file's evidence or the checks support this kind of edit, so `correct` applies it."""

    @classmethod
    def of(
        cls,
        before: Iterable[Span],
        after: Iterable[Span],
        confidence: float = 1.0,
        reason: str = "",
        backed: bool = True,
    ) -> SpanEdit:
        """The kind follows from the spans. A move can change the type too."""
        old, new = tuple(sorted(before)), tuple(sorted(after))
        return cls(_kind(old, new), old, new, confidence, reason, backed)

    @property
    def places(self) -> set[Place]:
        return {span[:2] for span in (*self.before, *self.after)}

    @property
    def extent(self) -> Place:
        starts, ends = zip(*self.places, strict=True)
        return min(starts), max(ends)

    def inverse(self) -> SpanEdit:
        return SpanEdit.of(self.after, self.before, self.confidence, self.reason, self.backed)


class Assessment(NamedTuple):
    """What a span model makes of one sentence."""

    edits: tuple[SpanEdit, ...]
    """They never conflict, and each can be applied alone."""
    span_suspicions: tuple[float, ...]
    """For each of the sentence's spans, the chance that it is not exactly right."""
    suspicion: float
    """The chance that the sentence needs an edit."""


def _kind(before: Iterable[Span], after: Iterable[Span]) -> Kind:
    old, new = {span[:2] for span in before}, {span[:2] for span in after}
    if not old or not new:
        return "remove" if old else "add"
    if len(old) == len(new):
        return "retype" if old == new else "move"
    return "split" if len(old) < len(new) else "merge"


def edits_between(given: Iterable[Span], right: Iterable[Span], reason: str = "") -> list[SpanEdit]:
    """In the order of the text. Wrong and right spans that overlap belong to one edit."""
    old, new = by_place(given), by_place(right)
    edits = [
        SpanEdit.of(old[place], new[place], reason=reason)
        for place in old.keys() & new.keys()
        if old[place] != new[place]
    ]
    for run in overlapping_runs(old.keys() ^ new.keys()):
        before = [span for place in run for span in old.get(place, ())]
        after = [span for place in run for span in new.get(place, ())]
        if before and after:
            edits.append(SpanEdit.of(before, after, reason=reason))
        else:
            edits += [SpanEdit.of(old.get(at, ()), new.get(at, ()), reason=reason) for at in run]
    return sorted(edits, key=lambda edit: (edit.extent, edit.kind))


def with_edits(spans: Iterable[Span], edits: Iterable[SpanEdit]) -> tuple[Span, ...]:
    """Sorted."""
    gone, new = set[Span](), set[Span]()
    for edit in edits:
        gone.update(edit.before)
        new.update(edit.after)
    return tuple(sorted(set(spans) - gone | new))


def by_place(spans: Iterable[Span]) -> dict[Place, list[Span]]:
    return {at: list(same) for at, same in groupby(sorted(set(spans)), lambda span: span[:2])}


def labels_by_place(spans: Iterable[Span]) -> dict[Place, tuple[str, ...]]:
    return {at: tuple(span.type for span in same) for at, same in by_place(spans).items()}


def overlapping_runs(places: Iterable[Place]) -> Iterator[list[Place]]:
    """Each run holds the places that overlap, directly or by way of others."""
    run: list[Place] = []
    reach = 0
    for place in sorted(places):
        if run and place[0] >= reach:
            yield run
            run = []
        run.append(place)
        reach = max(reach, place[1])
    if run:
        yield run


class Region:
    """Some places, to ask quickly what overlaps them."""

    def __init__(self, places: Iterable[Place]) -> None:
        ordered = sorted(places)
        self._starts = [start for start, _ in ordered]
        self._reach = [0, *accumulate((end for _, end in ordered), max)]

    def overlaps(self, place: Place) -> bool:
        return self._reach[bisect_left(self._starts, place[1])] > place[0]

    def touched_by(self, edit: SpanEdit) -> bool:
        return any(map(self.overlaps, edit.places))
