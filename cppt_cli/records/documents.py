"""A text with all that is annotated in it, apart from the shape of its records."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from cppt_cli.errors import InputError
from cppt_cli.records.problems import BadRecord
from cppt_cli.records.record import Record
from cppt_cli.records.shapes.one_mention import OneMention
from cppt_cli.records.shapes.text_spans import TextSpans, is_set_aside
from cppt_cli.records.tokens import Place, mover, without_spaces
from cppt_cli.records.triples import Triple, read_triples

Task = Literal["entities", "relations"]
Item = tuple[Hashable, str]
"""What is annotated (a span's place, or a subject and an object), and its type."""


class Span(NamedTuple):
    start: int
    end: int
    """Character offsets; `end` is exclusive."""
    type: str


@dataclass(frozen=True, slots=True)
class Document:
    text: str
    spans: tuple[Span, ...] = ()
    """A mention with several labels is one span for each."""
    triples: tuple[Triple, ...] = ()
    unlabelled: tuple[Place, ...] = ()
    """Mentions that have no label."""
    where: str = field(default="", compare=False)
    """The file and line of its first record."""
    by_mention: bool = field(default=False, compare=False)
    """It came from one-mention records, a shape that cannot hold a text without mentions."""

    def items(self, task: Task) -> set[Item]:
        """What scores and kappas count. Triples match by their words, wherever those stand."""
        if task == "entities":
            return {((start, end), name) for start, end, name in self.spans}
        return {
            ((without_spaces(triple.subject), without_spaces(triple.object)), triple.relation)
            for triple in self.triples
        }

    def on(self, text: str) -> Document:
        """The same annotation on a text that differs only in white space."""
        if text == self.text:
            return self
        move = mover(self.text, text)
        spans = (Span(*move((start, end)), name) for start, end, name in self.spans)
        triples = (
            Triple(t.subject, t.relation, t.object, *(at and move(at) for at in t[3:]))
            for t in self.triples
        )
        blank = tuple(map(move, self.unlabelled))
        return Document(text, tuple(spans), tuple(triples), blank, self.where, self.by_mention)


def says_something(record: Record) -> bool:
    """A bad line, or a record that was set aside, says nothing about its text."""
    set_aside = isinstance(record.shape, TextSpans) and is_set_aside(record.data)
    return record.shape is not None and not set_aside


def document_of(record: Record) -> Document | None:
    shape, data = record.shape, record.data
    if shape is None or not says_something(record):
        return None
    text = record.text
    try:
        triples = tuple(read_triples(data, shape, text))
    except BadRecord as error:
        raise InputError(f"{record.where}: {error}") from None
    spans = tuple(Span(m.start, m.end, name) for m in record.mentions for name in m.labels)
    blank = tuple((m.start, m.end) for m in record.mentions if not m.labels)
    return Document(text, spans, triples, blank, record.where, isinstance(shape, OneMention))


def documents_of(records: Iterable[Record]) -> list[Document]:
    """The one-mention records of a sentence become one document, wherever they stand.

    A mention that comes again belongs to another copy of the sentence.
    """
    documents: list[Document] = []
    copies: dict[str, list[int]] = {}
    seen: dict[tuple[str, int, int], int] = {}
    for record, document in _described(records):
        if document.by_mention:
            key = document.text, record.mentions[0].start, record.mentions[0].end
            copy = seen[key] = seen.get(key, -1) + 1
            indexes = copies.setdefault(document.text, [])
            if copy < len(indexes):
                documents[indexes[copy]] = _joined(documents[indexes[copy]], document)
                continue
            indexes.append(len(documents))
        documents.append(document)
    return documents


def _described(records: Iterable[Record]) -> Iterator[tuple[Record, Document]]:
    return ((record, found) for record in records if (found := document_of(record)))


def _joined(first: Document, second: Document) -> Document:
    return replace(
        first,
        spans=first.spans + second.spans,
        triples=tuple(dict.fromkeys(first.triples + second.triples)),
        unlabelled=first.unlabelled + second.unlabelled,
    )
