"""Span errors by kind, which types are confused, and scores that forgive an edge or a type."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any, Literal, get_args

from cppt_cli.metrics.tally import ratio
from cppt_cli.metrics.typing import with_f1
from cppt_cli.records.documents import Span
from cppt_cli.records.span_edits import Region

ErrorKind = Literal["missing", "spurious", "wrong_type", "wrong_edge"]
ERROR_KINDS: tuple[ErrorKind, ...] = get_args(ErrorKind)
NO_SPAN = "(none)"

Texts = Sequence[Collection[Span]]
"""The spans of each text."""

# Spans can pair up if they overlap and agree in this.
_PARTIAL_MATCHES: dict[str, Callable[[Span], Hashable]] = {
    "any_type": lambda span: span[:2],
    "any_edge": lambda span: span.type,
    "any_type_or_edge": lambda span: None,
}


def span_errors(given: Collection[Span], right: Collection[Span]) -> set[tuple[ErrorKind, Span]]:
    """An error is a right span that is not given, or a wrong span that touches no such span."""
    given, right = set(given), set(right)
    if given == right:
        return set()
    places = {span[:2] for span in given - right}
    wrong = Region(places)
    errors: set[tuple[ErrorKind, Span]] = set()
    for span in right - given:
        place = span[:2]
        near: ErrorKind = "wrong_type" if place in places else "wrong_edge"
        errors.add((near if wrong.overlaps(place) else "missing", span))
    lacking = Region(span[:2] for span in right - given)
    errors.update(("spurious", span) for span in given - right if not lacking.overlaps(span[:2]))
    return errors


def error_counts(gold: Texts, predicted: Texts) -> dict[str, int]:
    found = map(span_errors, predicted, gold, strict=True)
    counts = Counter(kind for errors in found for kind, _ in errors)
    return {kind: counts[kind] for kind in ERROR_KINDS}


def changes_by_kind(gold: Texts, before: Texts, after: Texts) -> dict[str, dict[str, int]]:
    """An error that turns into another kind is fixed as the one and made as the other."""
    table = {kind: dict.fromkeys(("before", "fixed", "made", "after"), 0) for kind in ERROR_KINDS}
    for right, first, second in zip(gold, before, after, strict=True):
        old, new = span_errors(first, right), span_errors(second, right)
        columns = {"before": old, "fixed": old - new, "made": new - old, "after": new}
        for column, errors in columns.items():
            for kind, _ in errors:
                table[kind][column] += 1
    return {str(kind): row for kind, row in table.items()}


def confusion_matrix(gold: Texts, predicted: Texts) -> dict[str, dict[str, int]]:
    """By gold type and then predicted type. Spans pair up by the closest match that is left."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for truth, guesses in zip(map(set, gold), map(set, predicted), strict=True):
        pairs = [(span, span) for span in truth & guesses]
        truth, guesses = truth - guesses, guesses - truth
        for alike in _PARTIAL_MATCHES.values() if truth and guesses else ():
            found = list(_pairs(truth, guesses, alike))
            truth.difference_update(right for right, _ in found)
            guesses.difference_update(guess for _, guess in found)
            pairs += found
        for right, guess in pairs:
            counts[right.type][guess.type] += 1
        for span in truth:
            counts[span.type][NO_SPAN] += 1
        for span in guesses:
            counts[NO_SPAN][span.type] += 1
    return {name: dict(sorted(counts[name].items())) for name in sorted(counts)}


def partial_scores(gold: Texts, predicted: Texts) -> dict[str, Any]:
    """Micro scores in which each span matches at most one other."""
    hits, wanted, found = Counter[str](), 0, 0
    for truth, guesses in zip(map(set, gold), map(set, predicted), strict=True):
        wanted, found = wanted + len(truth), found + len(guesses)
        exact = truth & guesses
        for name, alike in _PARTIAL_MATCHES.items():
            hits[name] += len(exact) + sum(1 for _ in _pairs(truth - exact, guesses - exact, alike))
    return {
        name: with_f1(ratio(hits[name], found), ratio(hits[name], wanted))
        for name in _PARTIAL_MATCHES
    }


def _pairs(
    gold: Iterable[Span], predicted: Iterable[Span], alike: Callable[[Span], Hashable]
) -> Iterator[tuple[Span, Span]]:
    waiting: defaultdict[Hashable, list[Span]] = defaultdict(list)
    for span in sorted(predicted, reverse=True):
        waiting[alike(span)].append(span)
    for span in sorted(gold):
        guesses = waiting[alike(span)]
        while guesses and guesses[-1].end <= span.start:
            guesses.pop()
        if guesses and guesses[-1].start < span.end:
            yield span, guesses.pop()
