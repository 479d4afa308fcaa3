"""`extract`: records in, the same records with an extractor's spans and triples out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from cppt_cli.errors import InputError
from cppt_cli.extract.datasets import choose_task
from cppt_cli.extract.extractor import Extraction, Extractor
from cppt_cli.models.folder import read_card
from cppt_cli.models.settings import Settings
from cppt_cli.monitor import Monitor
from cppt_cli.records.annotate import annotated
from cppt_cli.records.documents import Document, Task, document_of
from cppt_cli.records.exact_json import dump_line
from cppt_cli.records.record import Record
from cppt_cli.records.sentence import Sentence
from cppt_cli.records.shapes.one_mention import OneMention
from cppt_cli.records.tokens import word_places

if TYPE_CHECKING:
    from cppt_cli.neural.extractors.folder import Trained
    from cppt_cli.spans.model import SpanModel

_RECORDS_AT_ONCE = 1024


def open_extractor(folder: Path, adapter: str | None, device: str) -> Extractor:
    kind = read_card(folder, "global-pointer", "rere", "generative", "tagger").kind
    if kind == "generative":
        from cppt_cli.neural import generative

        return generative.open_extractor(folder, adapter, device)
    if adapter is not None:
        raise InputError(
            f"{folder}: only a model from `cppt bias tune` has adapters. Drop --adapter."
        )
    if kind == "tagger":
        from cppt_cli.jobs import span_fit

        return _Tagger(span_fit.open_model(folder, device))
    return open_trained(folder, device).network


class _Tagger:
    """A span model as an extractor."""

    tasks: Sequence[Task] = ("entities",)

    def __init__(self, model: SpanModel) -> None:
        self._model = model

    def extract(self, texts: Sequence[str]) -> Extraction:
        found = self._model.predict([Sentence(text, tuple(word_places(text))) for text in texts])
        spans = (tuple(span for span, _ in own) for own in found)
        return Extraction(list(map(Document, texts, spans, strict=True)))


def open_trained(folder: Path, device: str) -> Trained:
    from cppt_cli.neural.extractors.folder import Trained

    return Trained.load(folder, device)


def train(
    documents: Sequence[Document], task: Task | None, settings: Settings, monitor: Monitor
) -> Trained:
    from cppt_cli.neural.extractors.folder import Trained

    task = choose_task(task, [documents])
    monitor.say(f"Training on the {task} of {len(documents):,} texts.")
    return Trained.on(documents, task, settings, monitor)


def described(records: Iterable[Record]) -> Iterator[list[tuple[Record, Document | None]]]:
    """Runs of records, each with its document, or with None if it is to pass through."""
    rest = iter(records)
    while run := list(islice(rest, _RECORDS_AT_ONCE)):
        yield [(record, whole_document(record)) for record in run]


def whole_document(record: Record) -> Document | None:
    if isinstance(record.shape, OneMention):
        raise InputError(
            f"{record.where}: a one-mention record cannot hold the other spans of its text. "
            "Run `cppt convert --to spans` first."
        )
    return document_of(record)


def extract(
    records: Iterable[Record], extractor: Extractor, counts: Counter[str], monitor: Monitor
) -> Iterator[bytes]:
    with monitor.progress("Extracting", None) as advance:
        for run in described(records):
            extraction = extractor.extract([document.text for _, document in run if document])
            found = iter(extraction.documents)
            counts.update(records=len(run), malformed=extraction.malformed)
            for record, given in run:
                if given is None:
                    counts["passed"] += 1
                    yield record.as_it_came()
                    continue
                document = next(found)
                data, left_out = annotated(record, document, extractor.tasks)
                counts.update(spans=len(document.spans) - left_out, left_out=left_out)
                counts.update(triples=len(document.triples))
                yield dump_line(data)
            advance(len(run))


def extracted_from(
    texts: Sequence[str], extractor: Extractor, monitor: Monitor
) -> tuple[list[Document], int]:
    """What an extractor finds in `texts`, and its malformed generations."""
    documents, malformed = [], 0
    with monitor.progress("Extracting", len(texts)) as advance:
        for at in range(0, len(texts), _RECORDS_AT_ONCE):
            extraction = extractor.extract(texts[at : at + _RECORDS_AT_ONCE])
            documents += extraction.documents
            malformed += extraction.malformed
            advance(len(extraction.documents))
    return documents, malformed
