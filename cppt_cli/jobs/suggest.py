"""`extract --suggest`: mark spans that are likely missing, spurious or mis-bounded."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from cppt_cli.errors import InputError
from cppt_cli.extract.extractor import text_key
from cppt_cli.extract.suggestions import Suggestion, from_edits, from_scores
from cppt_cli.jobs import span_exports, span_fit
from cppt_cli.jobs.extract import described, open_trained, whole_document
from cppt_cli.models.folder import read_card
from cppt_cli.models.settings import Settings
from cppt_cli.monitor import Monitor
from cppt_cli.records import notes
from cppt_cli.records.annotate import own_places
from cppt_cli.records.documents import Span
from cppt_cli.records.exact_json import dump_line
from cppt_cli.records.record import Record
from cppt_cli.records.sentence import sentence_of
from cppt_cli.records.shapes.base import Json
from cppt_cli.records.tokens import Place
from cppt_cli.spans.model import SpanModel

if TYPE_CHECKING:
    from cppt_cli.neural.extractors.folder import Trained
    from cppt_cli.neural.extractors.global_pointer import GlobalPointer

KEY = "suggestions"


Adviser = Callable[[Sequence[Record], Counter[str]], Iterable[Iterable[Suggestion]]]
"""From records with spans to the suggestions for each. It may add to the summary's counts."""


def open_adviser(folder: Path, device: str) -> Adviser:
    kind = read_card(folder).kind
    if kind == "tagger":
        return advised_by(span_fit.open_model(folder, device))
    if kind == "global-pointer":
        return partial(_pointed, open_trained(folder, device))
    raise InputError(
        f"{folder}: --suggest needs a span model or a GlobalPointer. Drop --model to fit one on "
        "the input."
    )


def fitted(
    records: Iterable[Record], settings: Settings, folds: int, keep: Path | None, monitor: Monitor
) -> Adviser:
    sentences = [sentence for r in records if whole_document(r) and (sentence := sentence_of(r))]
    if reason := span_fit.shortfall(sentences):
        raise InputError(f"the input is too small to learn from: {reason}. Add records.")
    model = span_exports.fit_to_score(sentences, settings, monitor, folds)
    if keep:
        span_fit.save(model, keep)
    return advised_by(model)


def advised_by(model: SpanModel) -> Adviser:
    def advise(records: Sequence[Record], counts: Counter[str]) -> Iterable[Iterable[Suggestion]]:
        found = model.assess(list(filter(None, map(sentence_of, records))))
        return (from_edits(assessment.edits) for assessment in found)

    return advise


def _pointed(
    trained: Trained, records: Sequence[Record], counts: Counter[str]
) -> Iterator[list[Suggestion]]:
    pointer = cast("GlobalPointer", trained.network)
    documents = list(filter(None, map(whole_document, records)))
    keys = {document.text: text_key(document.text) for document in documents}
    new = [text for text, key in keys.items() if key not in trained.held_out]
    fresh = dict(zip(new, pointer.candidates(new), strict=True))
    counts["memorised"] += sum(keys[text] in trained.seen for text in new)
    for given in documents:
        scored = fresh[given.text] if given.text in fresh else trained.held_out[keys[given.text]]
        yield from_scores(given.spans, scored, pointer.chosen(scored), pointer.types)


def with_suggestions(
    records: Iterable[Record], advise: Adviser, least: float, counts: Counter[str], monitor: Monitor
) -> Iterator[bytes]:
    with monitor.progress("Comparing", None) as advance:
        for run in described(records):
            counts["records"] += len(run)
            advice = iter(advise([record for record, given in run if given], counts))
            for record, given in run:
                if given is None:
                    counts["passed"] += 1
                    yield record.as_it_came()
                    continue
                found = [one for one in next(advice) if one.confidence >= least]
                found.sort(key=lambda one: one.given or one.proposed or ())
                counts.update(suggestion.kind for suggestion in found)
                yield dump_line(_noted(record, given.text, found))
            advance(len(run))


def _noted(record: Record, text: str, found: list[Suggestion]) -> Json:
    """Whatever else `cppt` holds stays, since corrections are undone from it."""
    convert = own_places(record)
    entries = [
        {"kind": kind, "confidence": round(confidence, 4)}
        | ({"given": _span(given, text, convert)} if given else {})
        | ({"proposed": _span(proposed, text, convert)} if proposed else {})
        for kind, confidence, given, proposed in found
    ]
    own = record.data.get(notes.KEY)
    return record.data | {notes.KEY: (own if isinstance(own, dict) else {}) | {KEY: entries}}


def _span(span: Span, text: str, convert: Callable[[Place], Place]) -> dict[str, Any]:
    start, end = convert(span[:2])
    return {"start": start, "end": end, "text": text[span.start : span.end], "label": span.type}
