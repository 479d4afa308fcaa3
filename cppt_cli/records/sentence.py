"""A record as a text with words and spans, whichever shape it came in."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from operator import itemgetter

from cppt_cli.records.documents import Span, says_something
from cppt_cli.records.mention import text_key
from cppt_cli.records.problems import BadRecord
from cppt_cli.records.record import Record
from cppt_cli.records.shapes.one_mention import OneMention
from cppt_cli.records.shapes.relations import relations_of
from cppt_cli.records.shapes.text_spans import TextSpans
from cppt_cli.records.tokens import Place, touched, without_spaces
from cppt_cli.records.triples import Triple, read_triples

_START, _END = itemgetter(0), itemgetter(1)


@dataclass(frozen=True, slots=True)
class Sentence:
    """Offsets count characters. The text can be as long as a document."""

    text: str
    words: tuple[Place, ...]
    """The record's own tokens if it has any. A given span's edge can lie inside a word."""
    spans: tuple[Span, ...] = ()
    """Sorted. A mention with several labels is one span for each."""
    rejected: tuple[Span, ...] = ()
    """Spans that an annotator has turned down."""
    linked: frozenset[Place] = frozenset()
    """The places of the spans that a relation uses."""

    def key(self) -> bytes:
        """Sixteen bytes that identify the text."""
        return text_key(self.text)

    def word_range(self, place: Place) -> Place:
        """The first word that `place` touches, and the one after the last."""
        return touched(self.words, place)

    def place(self, first: int, past: int) -> Place:
        """The characters of the words from `first` to just before `past`."""
        return self.words[first][0], self.words[past - 1][1]


def marks_spans(record: Record) -> bool:
    """False for a one-mention record, a bad line, and a record that an annotator set aside."""
    return says_something(record) and not isinstance(record.shape, OneMention)


def spans_of(record: Record) -> tuple[Span, ...]:
    return tuple(sorted({Span(m.start, m.end, name) for m in record.mentions for name in m.labels}))


def sentence_of(record: Record) -> Sentence | None:
    """None unless the record `marks_spans`."""
    shape, data = record.shape, record.data
    if shape is None or not marks_spans(record):
        return None
    text, words = shape.words(data)
    rejected = (
        [Span(*span) for span in shape.rejected(data)] if isinstance(shape, TextSpans) else []
    )
    return Sentence(text, tuple(words), spans_of(record), tuple(rejected), _linked(record, text))


def _linked(record: Record, text: str) -> frozenset[Place]:
    """A relation without offsets may mean any span of that name."""
    if (triples := relations_in(record, text)) == []:
        return frozenset()
    places = [(mention.start, mention.end) for mention in record.mentions]
    if triples is None:
        return frozenset(places)
    ends = [
        end for t in triples for end in ((t.subject_place, t.subject), (t.object_place, t.object))
    ]
    used = {place for place, _ in ends}
    names = {without_spaces(name) for place, name in ends if place is None}
    return frozenset(
        at for at in places if at in used or (names and without_spaces(text[slice(*at)]) in names)
    )


def relations_in(record: Record, text: str) -> list[Triple] | None:
    """None if it has relations in a form that cppt cannot follow."""
    assert record.shape
    try:
        triples = read_triples(record.data, record.shape, text)
    except BadRecord:
        return None
    return triples if triples or not relations_of(record.data) else None


class Units:
    """Between characters and a record's own unit, which is tokens in two of the shapes."""

    def __init__(self, record: Record, sentence: Sentence) -> None:
        self._sentence = sentence
        self._tokens = not isinstance(record.shape, (TextSpans, OneMention))

    def own(self, place: Place) -> Place:
        """A place inside a token takes all of it."""
        if not self._tokens:
            return place
        words = self._sentence.words
        # An empty token touches nothing, but can stand at the edge of a span.
        first = bisect_right(words, place[0], key=_START) - 1
        past = bisect_left(words, place[1], key=_END) + 1
        if first >= 0 and past <= len(words) and self._sentence.place(first, past) == place:
            return first, past
        return self._sentence.word_range(place)

    def characters(self, place: Place) -> Place | None:
        """None if the record has no such place."""
        length = len(self._sentence.words if self._tokens else self._sentence.text)
        if not 0 <= place[0] < place[1] <= length:
            return None
        return self._sentence.place(*place) if self._tokens else place
