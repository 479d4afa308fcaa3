"""spaCy's binary `.spacy` files, through spaCy."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from io import BufferedReader
from itertools import pairwise
from typing import Any

from spacy import blank
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from cppt_cli.errors import InputError
from cppt_cli.formats.conversion import Conversion, Row
from cppt_cli.formats.kept import DOCBIN
from cppt_cli.formats.links import holdable
from cppt_cli.formats.marked import MarkedText, marked_texts, token_starts
from cppt_cli.formats.reshape import flat_spans
from cppt_cli.records.record import Record
from cppt_cli.records.shapes.base import Json
from cppt_cli.records.source import open_unzipped
from cppt_cli.records.tokens import join_tokens, without_surrogates

_USUAL_GROUP = "sc"
_ANALYSES = ("TAG", "POS", "MORPH", "LEMMA", "DEP")


def _open(stream: BufferedReader, name: str) -> tuple[DocBin, Iterator[Doc]]:
    try:
        stored = DocBin(store_user_data=True).from_bytes(stream.read())
    except ValueError, LookupError, TypeError, zlib.error:
        raise InputError(f"{name}: not a whole .spacy file. Write it again.") from None
    return stored, stored.get_docs(Vocab())


def _group(doc: Doc, conversion: Conversion) -> str | None:
    """The span group that holds the labels; None if the entities do."""
    usual = _USUAL_GROUP if _USUAL_GROUP in doc.spans and not doc.ents else None
    return conversion.read.fields.get("spans", usual)


def read_docbin(stream: BufferedReader, name: str, conversion: Conversion) -> Iterator[Row]:
    for number, doc in enumerate(_open(stream, name)[1], 1):
        group = _group(doc, conversion)
        spans = doc.spans.get(group, ()) if group else doc.ents
        tokens = [{"text": t.text, "start": t.idx, "end": t.idx + len(t), "id": t.i} for t in doc]
        record: Json = {"text": doc.text, "spans": list(map(_span, spans)), "tokens": tokens}
        annotated = group in doc.spans if group else doc.has_annotation("ENT_IOB")
        if not (annotated or conversion.read.bare):
            record["answer"] = "ignore"
        elif annotated and not group and (unknown := sum(not token.ent_iob for token in doc)):
            conversion.left_out("the mark of tokens whose entity label is unknown", unknown)
        record |= {"cats": doc.cats} if doc.cats else {}
        record |= {DOCBIN: {"group": group}} if group else {}
        conversion.left_out("other span groups", len(doc.spans.keys() - {group}))
        analysed = any(map(doc.has_annotation, _ANALYSES)) or doc.user_data or (group and doc.ents)
        conversion.left_out("documents' tags, parses, lemmas and user data", bool(analysed))
        yield number, record


def _span(span: Span) -> Json:
    ids = {name: value for name, value in (("kb_id", span.kb_id_), ("id", span.id_)) if value}
    return {"start": span.start_char, "end": span.end_char, "label": span.label_, **ids}


def write_docbin(records: Iterable[Record], conversion: Conversion) -> Iterator[bytes]:
    language, stored = blank("xx"), DocBin()
    for marked in marked_texts(records, conversion):
        marked.count_losses(conversion, ["cats"], ["id", "kb_id"])
        doc = _new_doc(marked, language)
        if isinstance(cats := marked.fields.get("cats"), dict):
            doc.cats = cats
        own = marked.record.data.get(DOCBIN)
        _mark(doc, marked, own.get("group") if isinstance(own, dict) else None, conversion)
        stored.add(doc)
    yield stored.to_bytes()


def _new_doc(marked: MarkedText, language: Any) -> Doc:
    """With the record's own tokens if it has any, and a token edge at each span's edge."""
    text, places = marked.as_text()
    text = without_surrogates(text)
    if isinstance(tokens := marked.content, list):
        each = join_tokens(tokens, [(at, at + 1) for at in range(len(tokens))])[1]
        starts = [start for start, _ in each]
    else:
        starts = token_starts(marked.record) or [t.idx for t in language.tokenizer(text)]
    starts += [start for start, _ in places] + [
        end + (text[end : end + 1] == " ") for _, end in places
    ]
    cuts = sorted({0, len(text), *(min(start, len(text)) for start in starts)})
    pieces = [text[start:end] for start, end in pairwise(cuts)]
    ends = {end for _, end in places}
    spaces = [
        len(p) > 1 and p[-1] == " " and at not in ends
        for p, at in zip(pieces, cuts[1:], strict=True)
    ]
    words = [piece[:-1] if space else piece for piece, space in zip(pieces, spaces, strict=True)]
    return Doc(language.vocab, words, spaces)


def _mark(doc: Doc, marked: MarkedText, group: str | None, conversion: Conversion) -> None:
    placed = holdable(marked, marked.as_text()[1], conversion)
    fields = {(*place, label): mark.fields for place, mark in placed for label in mark.labels}
    spans = []
    for start, end, label in fields if group else flat_spans(marked, placed, conversion):
        own = fields[start, end, label]
        ids: Json = {"kb_id": str(own.get("kb_id", "")), "span_id": str(own.get("id", ""))}
        if span := doc.char_span(start, end, label, **ids):
            spans.append(span)
        else:
            conversion.left_out("spans with an edge inside one of spaCy's tokens")
    if group:
        doc.spans[group] = spans
    elif doc.has_annotation("ENT_IOB"):
        # Tokens whose label was unknown stay so.
        doc.set_ents([], outside=list(doc.ents), default="unmodified")
        doc.set_ents(spans, default="unmodified")
    else:
        doc.set_ents(spans)


def rewrite_docbin(
    path: str, changes: Mapping[int, Record], conversion: Conversion
) -> Iterator[bytes]:
    with open_unzipped(path) as stream:
        old, docs = _open(stream, path)
    stored = DocBin(old.attrs, store_user_data=True)
    for index, doc in enumerate(docs):
        for marked in marked_texts([changes[index]] if index in changes else (), conversion):
            _mark(doc, marked, _group(doc, conversion), conversion)
        stored.add(doc)
    yield stored.to_bytes()
